package oke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"
	"github.com/oracle/oci-go-sdk/v65/identity"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// The add-on that sizes pools, and the settings of it that a spec decides.
const (
	addonName = "ClusterAutoscaler"
	nodesKey  = "nodes"
	authKey   = "authType"
	workload  = "workload"
)

// autoscaler is a cluster's add-on, and the IAM policies that were made for it. A policy
// is made after the add-on and deleted before it, so that IAM is read only while it is there.
type autoscaler struct {
	// addon is nil if it is not installed.
	addon    *ce.Addon
	settings map[string]string
	// home is set if policies have been read.
	home     *oci.Client
	policies []identity.Policy
}

// compartments are those in which the autoscaler acts, the cluster's first.
func (s site) compartments() []string {
	return slices.Compact([]string{s.spec.CompartmentID, cmp.Or(s.spec.Network.CompartmentID, s.spec.CompartmentID)})
}

func (s site) autoscales() bool {
	return slices.ContainsFunc(s.spec.Pools, func(p v1.OKEPool) bool { return p.Autoscaling != nil })
}

func (s site) readAutoscaler(ctx context.Context, cluster *string) (a autoscaler, err error) {
	addons, err := oci.List(func(page *string) ([]ce.AddonSummary, *string, error) {
		answer, err := s.engine.ListAddons(ctx, ce.ListAddonsRequest{ClusterId: cluster, Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
	if !slices.ContainsFunc(addons, func(a ce.AddonSummary) bool {
		return optional.Value(a.Name) == addonName && a.LifecycleState != ce.AddonLifecycleStateDeleted
	}) {
		return a, err
	}
	answer, err := s.engine.GetAddon(ctx, ce.GetAddonRequest{ClusterId: cluster, AddonName: new(addonName)})
	if err != nil {
		return a, oci.Explain(err)
	}
	a.addon, a.settings = &answer.Addon, map[string]string{}
	for _, setting := range answer.Configurations {
		a.settings[optional.Value(setting.Key)] = optional.Value(setting.Value)
	}
	if a.settings[authKey] != workload || s.spec.Adopt && !s.autoscales() {
		return a, nil
	}
	if a.home, err = s.oci.Home(ctx); err != nil {
		return a, err
	}
	for _, compartment := range s.compartments() {
		policies, err := oci.List(func(page *string) ([]identity.Policy, *string, error) {
			answer, err := a.home.Identity.ListPolicies(ctx, identity.ListPoliciesRequest{CompartmentId: &compartment, Name: new(s.policyName(compartment)), Page: page})
			return answer.Items, answer.OpcNextPage, err
		})
		if err != nil {
			return a, err
		}
		a.policies = append(a.policies, slices.DeleteFunc(policies, func(p identity.Policy) bool {
			return !s.owner.Owns(p.FreeformTags) || p.LifecycleState == identity.PolicyLifecycleStateDeleted
		})...)
	}
	return a, nil
}

func (a autoscaler) report(state *cloud.State) {
	switch {
	case a.addon == nil, a.addon.LifecycleState == ce.AddonLifecycleStateActive:
	case working(string(a.addon.LifecycleState)):
		state.Busy = cmp.Or(state.Busy, "the autoscaler is "+string(a.addon.LifecycleState))
	default:
		state.Problems = append(state.Problems, fmt.Sprintf("the autoscaler is %s: %s", a.addon.LifecycleState, optional.Value(optional.Value(a.addon.AddonError).Message)))
	}
}

func (a autoscaler) deletePolicy(ctx context.Context, policy identity.Policy) error {
	return oci.Err(a.home.Identity.DeletePolicy(ctx, identity.DeletePolicyRequest{PolicyId: policy.Id}))
}

func (s site) policyName(compartment string) string {
	if compartment == s.spec.CompartmentID {
		return "stockman-" + s.ID + "-autoscaler"
	}
	return "stockman-" + s.ID + "-autoscaler-network"
}

// createPolicy grants what Oracle lists for the add-on, to its service account in this cluster alone.
func (s *scene) createPolicy(ctx context.Context, compartment string) error {
	rights := []string{"use subnets", "read virtual-network-family", "use vnics", "inspect compartments"}
	if compartment == s.spec.CompartmentID {
		rights = append(rights, "manage cluster-node-pools", "manage instance-family")
	}
	details := identity.CreatePolicyDetails{
		CompartmentId: &compartment, Name: new(s.policyName(compartment)), FreeformTags: s.Tags(),
		Description: new("Lets the autoscaler of the cluster " + s.CloudName() + " size its pools."),
	}
	for _, right := range rights {
		details.Statements = append(details.Statements, fmt.Sprintf("Allow any-user to %s in compartment id %s where ALL {request.principal.type = 'workload', "+
			"request.principal.namespace = 'kube-system', request.principal.service_account = 'cluster-autoscaler', request.principal.cluster_id = '%s'}",
			right, compartment, optional.Value(s.cluster.Id)))
	}
	return s.owner.Create("policy "+compartment, func(token *string) error {
		return oci.Err(s.scaler.home.Identity.CreatePolicy(ctx, identity.CreatePolicyRequest{OpcRetryToken: token, CreatePolicyDetails: details}))
	})
}

// bounds returns each pool's MIN:MAX by its OCID, as the add-on has them and as it should.
// A pool that is yet to be made goes by its name, which is only ever shown.
func (p *plan) bounds(add []v1.OKEPool, both []cloud.Pair[v1.OKEPool, pool], remove []pool) (have, want map[string]string) {
	have = map[string]string{}
	for entry := range strings.SplitSeq(p.scaler.settings[nodesKey], ",") {
		if at := strings.LastIndex(entry, ":"); at >= 0 {
			have[strings.TrimSpace(entry[at+1:])] = strings.TrimSpace(entry[:at])
		}
	}
	want = maps.Clone(have)
	maps.DeleteFunc(want, func(id, _ string) bool {
		is := func(other pool) bool { return other.id == id }
		return slices.ContainsFunc(remove, is) || !p.spec.Adopt && !slices.ContainsFunc(p.pools, is)
	})
	set := func(id string, spec v1.OKEPool) {
		if spec.Autoscaling != nil {
			want[id] = fmt.Sprintf("%d:%d", spec.Autoscaling.Min, spec.Autoscaling.Max)
		} else if !p.spec.Adopt || spec.Count != nil || spec.CountPerDomain != nil {
			delete(want, id)
		}
	}
	for _, pair := range both {
		set(pair.Have.id, pair.Want)
	}
	for _, spec := range add {
		// One that has been refused will have no OCID.
		if !slices.ContainsFunc(p.refused, func(c cloud.Change) bool { return c.Object == "pool "+spec.Name }) {
			set(spec.Name, spec)
		}
	}
	return have, want
}

func (p *plan) autoscale(add []v1.OKEPool, both []cloud.Pair[v1.OKEPool, pool], remove []pool) {
	have, want := p.bounds(add, both, remove)
	if len(want) > 0 && !p.enhanced() {
		p.refuse("autoscaler", "install", "a Basic cluster has none: set type to Enhanced")
		return
	}
	auth := strings.ToLower(string(p.spec.AutoscalerAuthType))
	if auth == "" && p.spec.Adopt && p.scaler.addon != nil {
		auth = p.scaler.settings[authKey]
	} else if auth == "" {
		auth = workload
	}
	if auth != workload || len(want) == 0 {
		for _, policy := range p.scaler.policies {
			p.do("policy "+optional.Value(policy.Name), "delete", false, func(ctx context.Context) error { return p.scaler.deletePolicy(ctx, policy) })
		}
	}
	switch {
	case len(want) == 0 && len(have) > 0:
		p.do("autoscaler", "remove", false, func(ctx context.Context) error {
			return oci.Err(p.engine.DisableAddon(ctx, ce.DisableAddonRequest{ClusterId: p.cluster.Id, AddonName: new(addonName), IsRemoveExistingAddOn: new(true)}))
		})
	case len(want) > 0 && (!maps.Equal(have, want) || auth != p.scaler.settings[authKey]):
		p.configureAutoscaler(want, auth)
	}
	for _, compartment := range p.compartments() {
		made := slices.ContainsFunc(p.scaler.policies, func(policy identity.Policy) bool { return optional.Value(policy.CompartmentId) == compartment })
		if auth == workload && len(want) > 0 && p.autoscales() && !made {
			p.do("policy "+p.policyName(compartment), "create", false, func(ctx context.Context) error { return p.createPolicy(ctx, compartment) })
		}
	}
}

// configureAutoscaler keeps the add-on's other settings, since an update replaces them all.
func (p *plan) configureAutoscaler(bounds map[string]string, auth string) {
	var entries, shown []string
	for _, id := range slices.Sorted(maps.Keys(bounds)) {
		name := id
		if at := slices.IndexFunc(p.pools, func(have pool) bool { return have.id == id }); at >= 0 {
			name = p.pools[at].name
		}
		entries, shown = append(entries, bounds[id]+":"+id), append(shown, name+" between "+strings.Replace(bounds[id], ":", " and ", 1))
	}
	settings := map[string]string{}
	maps.Copy(settings, p.scaler.settings)
	if settings[nodesKey] = strings.Join(entries, ", "); auth != "" {
		settings[authKey] = auth
	}
	var list []ce.AddonConfiguration
	for _, setting := range keyValues(settings) {
		list = append(list, ce.AddonConfiguration(setting))
	}
	action := "scale " + strings.Join(shown, ", ") + ", as its " + cmp.Or(auth, "instance")
	p.do("autoscaler", action, false, func(ctx context.Context) error {
		if addon := p.scaler.addon; addon != nil {
			return oci.Err(p.engine.UpdateAddon(ctx, ce.UpdateAddonRequest{
				ClusterId: p.cluster.Id, AddonName: new(addonName), UpdateAddonDetails: ce.UpdateAddonDetails{Version: addon.Version, Configurations: list},
			}))
		}
		// A cluster can have the add-on only once, so the SDK's own retry token is enough.
		return oci.Err(p.engine.InstallAddon(ctx, ce.InstallAddonRequest{
			ClusterId: p.cluster.Id, InstallAddonDetails: ce.InstallAddonDetails{AddonName: new(addonName), Configurations: list},
		}))
	})
}
