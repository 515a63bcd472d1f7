package oke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// pool is a managed or a virtual one, as OKE has it.
type pool struct {
	id, name, state, details string
	// version is its oldest node's.
	version string
	size    int
	places  []place
	// podSubnets are empty with an overlay.
	podSubnets []string
	// Exactly one of these is set.
	managed *ce.NodePool
	virtual *ce.VirtualNodePool
}

// place is where some of a pool's nodes go.
type place struct{ domain, subnet string }

func managedPool(m *ce.NodePool) pool {
	config := optional.Value(m.NodeConfigDetails)
	p := pool{
		id: optional.Value(m.Id), name: optional.Value(m.Name), state: string(m.LifecycleState), details: optional.Value(m.LifecycleDetails),
		version: cloud.Version(optional.Value(m.KubernetesVersion)), size: optional.Value(config.Size), managed: m,
	}
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n ce.Node) bool { return n.LifecycleState == ce.NodeLifecycleStateDeleted })
	for _, n := range m.Nodes {
		if runs := optional.Value(n.KubernetesVersion); cloud.Older(runs, p.version) {
			p.version = cloud.Version(runs)
		}
	}
	for _, c := range config.PlacementConfigs {
		p.places = append(p.places, place{optional.Value(c.AvailabilityDomain), optional.Value(c.SubnetId)})
	}
	if native, is := config.NodePoolPodNetworkOptionDetails.(ce.OciVcnIpNativeNodePoolPodNetworkOptionDetails); is {
		p.podSubnets = native.PodSubnetIds
	}
	return p
}

func virtualPool(v *ce.VirtualNodePool) pool {
	p := pool{
		id: optional.Value(v.Id), name: optional.Value(v.DisplayName), state: string(v.LifecycleState), details: optional.Value(v.LifecycleDetails),
		version: cloud.Version(optional.Value(v.KubernetesVersion)), size: optional.Value(v.Size), virtual: v,
		podSubnets: []string{optional.Value(optional.Value(v.PodConfiguration).SubnetId)},
	}
	for _, c := range v.PlacementConfigurations {
		p.places = append(p.places, place{optional.Value(c.AvailabilityDomain), optional.Value(c.SubnetId)})
	}
	return p
}

// readPools gets each one that it lists, since a list leaves out nodes and metadata.
func (s *scene) readPools(ctx context.Context) error {
	managed, err := oci.List(func(page *string) ([]ce.NodePoolSummary, *string, error) {
		answer, err := s.engine.ListNodePools(ctx, ce.ListNodePoolsRequest{CompartmentId: &s.spec.CompartmentID, ClusterId: s.cluster.Id, Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
	if err != nil {
		return err
	}
	for _, listed := range managed {
		if listed.LifecycleState == ce.NodePoolLifecycleStateDeleted {
			s.deleted[optional.Value(listed.Name)]++
			continue
		}
		answer, err := s.engine.GetNodePool(ctx, ce.GetNodePoolRequest{NodePoolId: listed.Id})
		if err != nil {
			return oci.Explain(err)
		}
		s.pools = append(s.pools, managedPool(&answer.NodePool))
	}
	if s.cluster.Type == ce.ClusterTypeEnhancedCluster && s.cniType() == v1.OKEVCNIPNative {
		err = s.readVirtualPools(ctx)
	}
	slices.SortFunc(s.pools, func(a, b pool) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id)) })
	return err
}

func (s *scene) readVirtualPools(ctx context.Context) error {
	virtual, err := oci.List(func(page *string) ([]ce.VirtualNodePoolSummary, *string, error) {
		answer, err := s.engine.ListVirtualNodePools(ctx, ce.ListVirtualNodePoolsRequest{CompartmentId: &s.spec.CompartmentID, ClusterId: s.cluster.Id, Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
	for _, listed := range virtual {
		if listed.LifecycleState == ce.VirtualNodePoolLifecycleStateDeleted {
			s.deleted[optional.Value(listed.DisplayName)]++
			continue
		}
		answer, err := s.engine.GetVirtualNodePool(ctx, ce.GetVirtualNodePoolRequest{VirtualNodePoolId: listed.Id})
		if err != nil {
			return oci.Explain(err)
		}
		s.pools = append(s.pools, virtualPool(&answer.VirtualNodePool))
	}
	return err
}

// working reports whether a state of any resource of OKE will end by itself.
func working(state string) bool {
	return state == "CREATING" || state == "UPDATING" || state == "DELETING" || state == "DELETED"
}

func (p pool) busy() string {
	if working(p.state) {
		return "pool " + p.name + " is " + p.state
	}
	for _, n := range optional.Value(p.managed).Nodes {
		if working(string(n.LifecycleState)) && n.NodeError == nil {
			return "a node of pool " + p.name + " is " + string(n.LifecycleState)
		}
	}
	return ""
}

func (p pool) problems() (all []string) {
	if p.state != "ACTIVE" && !working(p.state) {
		all = append(all, strings.TrimSuffix("pool "+p.name+" is "+p.state+": "+p.details, ": "))
	}
	for _, n := range optional.Value(p.managed).Nodes {
		if n.NodeError != nil {
			all = append(all, fmt.Sprintf("pool %s: %s: %s", p.name, optional.Value(n.NodeError.Code), optional.Value(n.NodeError.Message)))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// serves reports whether a pool may be running pods.
func (p pool) serves() bool {
	return len(p.problems()) == 0 || slices.ContainsFunc(optional.Value(p.managed).Nodes, func(n ce.Node) bool {
		return n.LifecycleState == ce.NodeLifecycleStateActive && n.NodeError == nil
	})
}

// borrowedNetwork has an adopted cluster's new pools go where its others are.
func borrowedNetwork(pools []pool) *oci.Network {
	subnets := map[v1.OCISubnetRole][]oci.Subnet{}
	for _, p := range pools {
		for _, at := range p.places {
			subnets[v1.OCISubnetWorker] = append(subnets[v1.OCISubnetWorker], oci.Subnet{ID: at.subnet, AvailabilityDomain: at.domain})
		}
		if len(p.podSubnets) > 0 && subnets[v1.OCISubnetPod] == nil {
			subnets[v1.OCISubnetPod] = []oci.Subnet{{ID: p.podSubnets[0]}}
		}
	}
	return &oci.Network{Subnets: subnets}
}

func (s *scene) subnetIDs(role v1.OCISubnetRole) (ids []string) {
	for _, subnet := range s.network.Subnets[role] {
		ids = append(ids, subnet.ID)
	}
	return ids
}

// isDomain reports whether a domain is the one that a spec names, in full or by its end.
func isDomain(domain, given string) bool {
	domain, given = strings.ToUpper(domain), strings.ToUpper(given)
	return domain == given || strings.HasSuffix(domain, "-"+given) || strings.HasSuffix(domain, ":"+given)
}

// placed reports whether a pool is in the domains that its spec names, if that names any.
func (p pool) placed(want v1.OKEPool) bool {
	for _, given := range want.AvailabilityDomains {
		if !slices.ContainsFunc(p.places, func(at place) bool { return isDomain(at.domain, given) }) {
			return false
		}
	}
	return len(want.AvailabilityDomains) == 0 || len(p.places) <= len(want.AvailabilityDomains)
}

// places asks OCI for the region's domains, and gives each that the pool wants a subnet.
func (s *scene) places(ctx context.Context, want v1.OKEPool) (places []place, err error) {
	domains, err := s.oci.AvailabilityDomains(ctx, s.spec.CompartmentID)
	if err != nil {
		return nil, err
	}
	for i, domain := range domains {
		wanted := len(want.AvailabilityDomains) == 0 || slices.ContainsFunc(want.AvailabilityDomains, func(given string) bool { return isDomain(domain, given) })
		if subnet, has := s.network.SubnetIn(v1.OCISubnetWorker, i, domain); wanted && has {
			places = append(places, place{domain, subnet.ID})
		}
	}
	if len(places) == 0 || !(pool{places: places}).placed(want) {
		return nil, cloud.Invalid.Mark(fmt.Errorf("availabilityDomains must be among %s, and each needs a subnet with the role worker", strings.Join(domains, ", ")))
	}
	return places, nil
}

// sized is a pool's common part, with its count worked out for so many domains.
func sized(want v1.OKEPool, domains int) v1.HostedPool {
	if want.CountPerDomain != nil {
		count := *want.CountPerDomain * int32(domains)
		want.Count = new(min(count, cmp.Or(want.CountLimit, count)))
	}
	return want.HostedPool
}

// size is what a pool that exists should have. An autoscaler's choice stands within its bounds.
func size(want v1.OKEPool, have pool) int {
	if bounds := want.Autoscaling; bounds != nil {
		return min(max(have.size, int(bounds.Min)), int(bounds.Max))
	}
	if count := sized(want, cmp.Or(len(want.AvailabilityDomains), len(have.places))).Count; count != nil {
		return int(*count)
	}
	return have.size
}
