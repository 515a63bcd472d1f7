package aks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"k8s.io/client-go/tools/clientcmd"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// site is where a Target lies in Azure.
type site struct {
	*session
	target      cloud.Target
	spec        *v1.AKS
	group, name string
}

func (d *driver) site(ctx context.Context, t cloud.Target) (site, error) {
	s, err := d.session(ctx, t.Spec.AKS)
	return site{s, t, t.Spec.AKS, cmp.Or(t.Spec.AKS.ResourceGroup, t.CloudName()), t.CloudName()}, err
}

// groupID is that of the named group, or of the cluster's.
func (s site) groupID(name string) string {
	return "/subscriptions/" + s.subscription + "/resourceGroups/" + cmp.Or(name, s.group)
}

func (s site) groupRef() ref { return ref{id: s.groupID(""), api: groupAPI} }

func (s site) clusterID() string {
	return s.groupID("") + "/providers/Microsoft.ContainerService/managedClusters/" + s.name
}

func (s site) poolID(name string) string { return s.clusterID() + "/agentPools/" + name }

// subnetID is empty if the spec names no subnet.
func (s site) subnetID() string {
	subnet := s.spec.Subnet
	if subnet == nil {
		return ""
	}
	return s.groupID(subnet.ResourceGroup) + "/providers/Microsoft.Network/virtualNetworks/" + subnet.VirtualNetwork + "/subnets/" + subnet.Name
}

func (s site) ours(tags map[string]string) bool { return tags[cloud.OwnerTag] == s.target.ID }

// readCluster returns nil if there is none, and otherwise one with Properties.
func (s site) readCluster(ctx context.Context) (*sdk.ManagedCluster, error) {
	found, err := s.clusters.Get(ctx, s.group, s.name, nil)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	found.Properties = cmp.Or(found.Properties, &sdk.ManagedClusterProperties{})
	return &found.ManagedCluster, nil
}

// observed is a State's Detail.
type observed struct {
	site
	// hasGroup is read only while there is no cluster.
	hasGroup bool
	cluster  *sdk.ManagedCluster
	nodes    []pool
	// failures says what became of the last operation, for each Change.Object whose last one failed.
	failures map[string]string
	grants   []grant
	logs     logs
}

type pool struct {
	name string
	sdk.ManagedClusterAgentPoolProfileProperties
}

func (p pool) version() string {
	return cloud.Version(optional.Value(cmp.Or(p.CurrentOrchestratorVersion, p.OrchestratorVersion)))
}

func (o *observed) version() string {
	p := o.cluster.Properties
	return cloud.Version(optional.Value(cmp.Or(p.CurrentKubernetesVersion, p.KubernetesVersion)))
}

func failed(state string) bool  { return state == "Failed" || state == "Canceled" }
func working(state string) bool { return state != "Succeeded" && !failed(state) }

// Observe implements cloud.Driver.
func (d *driver) Observe(ctx context.Context, t cloud.Target) (*cloud.State, error) {
	s, err := d.site(ctx, t)
	if err != nil {
		return nil, err
	}
	o := &observed{site: s, failures: map[string]string{}}
	state := &cloud.State{Detail: o}
	if err := o.read(ctx, state); err != nil {
		return nil, explain(err)
	}
	return state, nil
}

func (o *observed) read(ctx context.Context, state *cloud.State) (err error) {
	if o.cluster, err = o.readCluster(ctx); err != nil {
		return err
	}
	if o.cluster == nil {
		group, err := get[progress](ctx, o.session, o.groupRef())
		if o.hasGroup = group != nil; o.hasGroup && group.Properties.ProvisioningState == "Deleting" {
			state.Busy = "resource group " + o.group + " is Deleting"
		}
		return err
	}
	state.Exists, state.Ours = true, o.ours(valMap(o.cluster.Tags))
	state.CloudID, state.Version = optional.Value(o.cluster.ID), o.version()
	if !state.Ours && !o.spec.Adopt {
		return nil
	}

	phase := optional.Value(o.cluster.Properties.ProvisioningState)
	if err := o.notePhase(ctx, state, "cluster", o.clusterID(), phase); err != nil {
		return err
	}
	stopped := optional.Value(optional.Value(o.cluster.Properties.PowerState).Code) == sdk.CodeStopped
	if stopped {
		state.Busy = "cluster is Stopped"
		state.Problems = append(state.Problems, "the cluster is stopped; start it with az aks start")
	}
	if err := o.readPools(ctx, state); err != nil || phase == "Creating" || phase == "Deleting" {
		return err
	}
	if phase == "Succeeded" && !stopped {
		if err := o.readPatch(ctx, state); err != nil {
			return err
		}
	}
	// One that is not running may have no API to describe.
	if err := o.readEndpoint(ctx, state); unlessAbsent(err) != nil && (phase == "Succeeded" && !stopped || cloud.ClassOf(explain(err)) != cloud.Invalid) {
		return err
	}
	if err := o.readGrants(ctx); err != nil {
		return err
	}
	return o.readLogs(ctx)
}

// notePhase records an operation that is under way, or has failed.
func (o *observed) notePhase(ctx context.Context, state *cloud.State, object, id, phase string) error {
	if working(phase) {
		state.Busy = cmp.Or(state.Busy, object+" is "+phase)
	}
	if !failed(phase) {
		return nil
	}
	cause, err := o.readFailure(ctx, id)
	if err != nil {
		return err
	}
	o.failures[object] = cause
	state.Problems = append(state.Problems, fmt.Sprintf("%s is %s: %s", object, phase, cause))
	return nil
}

// readFailure says why the last operation on a cluster or a pool failed.
func (s *session) readFailure(ctx context.Context, id string) (string, error) {
	found, err := get[struct {
		Status struct{ ProvisioningError *fault }
	}](ctx, s, ref{id: id, api: failureAPI})
	// A sovereign cloud may not have that version yet.
	if err != nil && cloud.ClassOf(explain(err)) != cloud.Invalid {
		return "", err
	}
	if cause := optional.Value(found).Properties.Status.ProvisioningError; cause != nil {
		return cause.Error(), nil //nolint:nilerr // it is the cloud's account of a failure, and no failure of this read
	}
	return "Azure's activity log says why", nil
}

func (o *observed) readPools(ctx context.Context, state *cloud.State) error {
	for pager := o.pools.NewListPager(o.group, o.name, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, p := range page.Value {
			o.nodes = append(o.nodes, pool{optional.Value(p.Name), optional.Value(p.Properties)})
		}
	}
	slices.SortFunc(o.nodes, func(a, b pool) int { return strings.Compare(a.name, b.name) })
	for _, p := range o.nodes {
		phase := optional.Value(p.ProvisioningState)
		state.Pools = append(state.Pools, v1.HostedPoolStatus{Name: p.name, State: phase, KubernetesVersion: p.version(), Count: p.Count})
		if err := o.notePhase(ctx, state, "pool "+p.name, o.poolID(p.name), phase); err != nil {
			return err
		}
	}
	return nil
}

// readEndpoint takes the address and the CA from a kubeconfig, which is the only place where
// AKS gives the CA. Any credentials in it are dropped.
func (o *observed) readEndpoint(ctx context.Context, state *cloud.State) error {
	found, err := o.clusters.ListClusterUserCredentials(ctx, o.group, o.name, nil)
	if err != nil {
		return err
	}
	for _, file := range found.Kubeconfigs {
		// The parser's error could quote those credentials.
		if config, err := clientcmd.Load(file.Value); err == nil {
			for _, cluster := range config.Clusters {
				state.Endpoint, state.CA = cluster.Server, cluster.CertificateAuthorityData
				return nil
			}
		}
	}
	return errors.New("AKS gave no kubeconfig that names the cluster's API")
}
