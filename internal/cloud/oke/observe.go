package oke

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// scene is all that one round of reads has found.
type scene struct {
	site
	// cluster is nil until there is one.
	cluster *ce.Cluster
	network *oci.Network
	pools   []pool
	// deleted counts the pools of each name that have gone and are still listed.
	deleted map[string]int
	scaler  autoscaler
	// failed is the last work request to have ended, if it failed.
	failed *ce.WorkRequestSummary
}

func (s *scene) version() string { return cloud.Version(optional.Value(s.cluster.KubernetesVersion)) }

func (d driver) Observe(ctx context.Context, t cloud.Target) (*cloud.State, error) {
	at, err := d.site(t)
	if err != nil {
		return nil, err
	}
	s := &scene{site: at, network: &oci.Network{}, deleted: map[string]int{}}
	state := &cloud.State{Detail: s}
	found, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	if found != nil {
		state.Exists, state.Ours, state.CloudID = true, s.owner.Owns(found.FreeformTags), optional.Value(found.Id)
		if !state.Ours && !s.spec.Adopt {
			return state, nil
		}
		if err := s.readCluster(ctx, found.Id, state); err != nil {
			return nil, err
		}
		state.Patch = cloud.NewestPatch(state.Version, optional.Value(s.cluster).AvailableKubernetesUpgrades)
	}
	if s.spec.Adopt && s.spec.Network.VCN == nil {
		s.network = borrowedNetwork(s.pools)
	} else if s.network, err = s.oci.Network(ctx, s.networkPlan()); err != nil {
		return nil, err
	}
	state.Busy = cmp.Or(state.Busy, s.network.Busy)
	// A failure matters no more once the cluster is sound and has what the spec asks.
	if s.failed != nil && (len(state.Problems) > 0 || len(s.changes()) > 0) {
		err = s.readFailure(ctx, state)
	}
	if err != nil {
		return nil, err
	}
	return state, nil
}

func (s site) clusters(ctx context.Context) ([]ce.ClusterSummary, error) {
	states := slices.DeleteFunc(ce.GetClusterLifecycleStateEnumValues(), func(state ce.ClusterLifecycleStateEnum) bool { return state == ce.ClusterLifecycleStateDeleted })
	slices.Sort(states)
	return oci.List(func(page *string) ([]ce.ClusterSummary, *string, error) {
		answer, err := s.engine.ListClusters(ctx, ce.ListClustersRequest{CompartmentId: &s.spec.CompartmentID, LifecycleState: states, Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
}

// find goes by name last, since in OKE a name can be changed, and need not be unique.
func (s site) find(ctx context.Context) (found *ce.ClusterSummary, err error) {
	all, err := s.clusters(ctx)
	known := optional.Value(s.Status.Hosted).CloudID
	var named []string
	for _, c := range all {
		switch {
		case s.owner.Owns(c.FreeformTags), optional.Value(c.Id) == known:
			return &c, nil
		case known == "" && optional.Value(c.Name) == s.CloudName():
			found, named = &c, append(named, optional.Value(c.Id))
		}
	}
	if len(named) > 1 && s.spec.Adopt {
		return nil, cloud.Invalid.Mark(fmt.Errorf("%s are all called %s: rename the others in OCI", strings.Join(named, " and "), s.CloudName()))
	}
	return found, err
}

func (s *scene) readCluster(ctx context.Context, id *string, state *cloud.State) error {
	// Work is read first, so that whatever is read after it shows all that has ended.
	if err := s.readWork(ctx, id, state); err != nil {
		return err
	}
	answer, err := s.engine.GetCluster(ctx, ce.GetClusterRequest{ClusterId: id})
	if err != nil {
		return oci.Explain(err)
	}
	s.cluster = &answer.Cluster
	state.Version = s.version()
	switch life := s.cluster.LifecycleState; life {
	case ce.ClusterLifecycleStateActive:
	case ce.ClusterLifecycleStateFailed:
		state.Problems = append(state.Problems, strings.TrimSuffix("the cluster is FAILED: "+optional.Value(s.cluster.LifecycleDetails), ": "))
		return nil
	case ce.ClusterLifecycleStateUpdating:
		state.Busy = "the cluster is " + string(life)
	default:
		state.Busy = "the cluster is " + string(life)
		return nil
	}
	if err := s.readEndpoint(ctx, state); err != nil {
		return err
	}
	if err := s.readPools(ctx); err != nil {
		return err
	}
	for _, p := range s.pools {
		state.Pools = append(state.Pools, v1.HostedPoolStatus{Name: p.name, State: p.state, KubernetesVersion: p.version, Count: new(int32(p.size))})
		state.Busy, state.Problems = cmp.Or(state.Busy, p.busy()), append(state.Problems, p.problems()...)
	}
	if s.cluster.Type == ce.ClusterTypeEnhancedCluster {
		s.scaler, err = s.readAutoscaler(ctx, id)
		s.scaler.report(state)
	}
	return err
}

func (s *scene) readWork(ctx context.Context, id *string, state *cloud.State) error {
	request := ce.ListWorkRequestsRequest{CompartmentId: &s.spec.CompartmentID, ClusterId: id, Status: []string{"ACCEPTED", "IN_PROGRESS", "CANCELING"}}
	running, err := oci.List(func(page *string) ([]ce.WorkRequestSummary, *string, error) {
		request.Page = page
		answer, err := s.engine.ListWorkRequests(ctx, request)
		return answer.Items, answer.OpcNextPage, err
	})
	if err != nil {
		return err
	}
	for _, work := range running {
		// OKE reconciles by itself for as long as something is amiss, which must not hold up the cure.
		if !strings.Contains(string(work.OperationType), "RECONCILE") {
			state.Busy = string(work.OperationType) + " is in progress"
		}
	}
	request.Page, request.Limit, request.Status = nil, new(1), []string{"SUCCEEDED", "FAILED"}
	request.SortBy, request.SortOrder = ce.ListWorkRequestsSortByTimeFinished, ce.ListWorkRequestsSortOrderDesc
	last, err := s.engine.ListWorkRequests(ctx, request)
	if len(last.Items) > 0 && last.Items[0].Status == ce.WorkRequestStatusFailed {
		s.failed = &last.Items[0]
	}
	return oci.Explain(err)
}

func (s *scene) readFailure(ctx context.Context, state *cloud.State) error {
	answer, err := s.engine.ListWorkRequestErrors(ctx, ce.ListWorkRequestErrorsRequest{CompartmentId: &s.spec.CompartmentID, WorkRequestId: s.failed.Id})
	problem := string(s.failed.OperationType) + " failed"
	for _, e := range answer.Items {
		problem += ": " + optional.Value(e.Code) + ": " + optional.Value(e.Message)
	}
	state.Problems = append(state.Problems, problem)
	return oci.Explain(err)
}

// readEndpoint takes only an address and a CA from the kubeconfig, and never its command.
func (s *scene) readEndpoint(ctx context.Context, state *cloud.State) error {
	details := ce.CreateClusterKubeconfigContentDetails{TokenVersion: new("2.0.0")}
	switch endpoints := optional.Value(s.cluster.Endpoints); {
	case optional.Value(endpoints.PublicEndpoint) != "":
		details.Endpoint = ce.CreateClusterKubeconfigContentDetailsEndpointPublicEndpoint
	case optional.Value(endpoints.PrivateEndpoint) != "":
		details.Endpoint = ce.CreateClusterKubeconfigContentDetailsEndpointPrivateEndpoint
	}
	answer, err := s.engine.CreateKubeconfig(ctx, ce.CreateKubeconfigRequest{ClusterId: s.cluster.Id, CreateClusterKubeconfigContentDetails: details})
	if err != nil {
		return oci.Explain(err)
	}
	defer answer.Content.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Content, 1<<20))
	var config clientcmd.Config
	if err = cmp.Or(err, yaml.Unmarshal(text, &config)); err != nil {
		return fmt.Errorf("reading the cluster's kubeconfig: %w", err)
	}
	for _, named := range config.Clusters {
		state.Endpoint, state.CA = named.Cluster.Server, named.Cluster.CertificateAuthorityData
	}
	return nil
}
