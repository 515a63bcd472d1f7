package oke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

func placementConfigs(places []place) (configs []ce.NodePoolPlacementConfigDetails) {
	for _, at := range places {
		configs = append(configs, ce.NodePoolPlacementConfigDetails{AvailabilityDomain: &at.domain, SubnetId: &at.subnet})
	}
	return configs
}

// keyValues is never nil, since only an empty list removes the last label.
func keyValues(labels map[string]string) []ce.KeyValue {
	list := []ce.KeyValue{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		list = append(list, ce.KeyValue{Key: &key, Value: new(labels[key])})
	}
	return list
}

// eviction returns the settings that a pool should have in place of its own.
func eviction(want v1.OKEPool, have ce.NodeEvictionNodePoolSettings) (settings ce.NodeEvictionNodePoolSettings, changed bool) {
	// OKE spells an hour as PT60M or as PT1H.
	grace, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(optional.Value(have.EvictionGraceDuration), "PT")))
	if wanted := want.EvictionGracePeriod.Or(0); want.EvictionGracePeriod != "" && (err != nil || wanted != grace) {
		have.EvictionGraceDuration, changed = new(fmt.Sprintf("PT%dM", wanted/time.Minute)), true
	}
	if force := want.ForceDeleteAfterGrace; force != nil && *force != optional.Value(have.IsForceDeleteAfterGraceDuration) {
		have.IsForceDeleteAfterGraceDuration, changed = force, true
	}
	return have, changed
}

func (s *scene) createManaged(ctx context.Context, want v1.OKEPool, places []place, key string) error {
	shape := cmp.Or(want.MachineType, v1.DefaultOCIShape)
	version, image, err := s.resolve(ctx, cmp.Or(s.PoolVersion(want.HostedPool, s.version()), s.version()), shape, want.Image)
	if err != nil {
		return err
	}
	details := ce.CreateNodePoolDetails{
		CompartmentId: &s.spec.CompartmentID, ClusterId: s.cluster.Id, Name: &want.Name, KubernetesVersion: &version, FreeformTags: s.Tags(),
		NodeShape: &shape, InitialNodeLabels: keyValues(want.Labels), SshPublicKey: optional.Of(strings.TrimSpace(want.SSHPublicKey)),
		NodeSourceDetails: ce.NodeSourceViaImageDetails{ImageId: &image, BootVolumeSizeInGBs: optional.Of(want.BootVolumeSizeInGBs)},
		NodeConfigDetails: &ce.CreateNodePoolNodeConfigDetails{
			Size: new(int(sized(want, len(places)).FirstCount())), PlacementConfigs: placementConfigs(places),
			NodePoolPodNetworkOptionDetails: ce.FlannelOverlayNodePoolPodNetworkOptionDetails{},
		},
	}
	if s.cniType() == v1.OKEVCNIPNative {
		details.NodeConfigDetails.NodePoolPodNetworkOptionDetails = ce.OciVcnIpNativeNodePoolPodNetworkOptionDetails{PodSubnetIds: s.subnetIDs(v1.OCISubnetPod)}
	}
	if v1.FlexibleShape(shape) {
		details.NodeShapeConfig = &ce.CreateNodeShapeConfigDetails{
			Ocpus: new(float32(cmp.Or(want.ShapeConfig.OCPUs, v1.DefaultOCPUs))), MemoryInGBs: optional.Of(float32(want.ShapeConfig.MemoryInGBs)),
		}
	}
	if data := userData(want); data != "" {
		details.NodeMetadata = map[string]string{userDataKey: data}
	}
	if settings, given := eviction(want, ce.NodeEvictionNodePoolSettings{}); given {
		details.NodeEvictionNodePoolSettings = &settings
	}
	return s.owner.Create(key, func(token *string) error {
		return oci.Err(s.engine.CreateNodePool(ctx, ce.CreateNodePoolRequest{OpcRetryToken: token, CreateNodePoolDetails: details}))
	})
}

// send always says whether to cycle nodes, since a pool remembers that from one update to the next.
func (s *scene) send(ctx context.Context, have pool, details ce.UpdateNodePoolDetails, cycle bool) error {
	if s.enhanced() {
		cycling := optional.Value(have.managed.NodePoolCyclingDetails)
		cycling.IsNodeCyclingEnabled = &cycle
		details.NodePoolCyclingDetails = &cycling
	}
	return oci.Err(s.engine.UpdateNodePool(ctx, ce.UpdateNodePoolRequest{NodePoolId: &have.id, UpdateNodePoolDetails: details}))
}

// updateManaged shrinks a pool before its nodes are replaced, and grows it afterwards.
func (p *plan) updateManaged(want v1.OKEPool, have pool) {
	object := "pool " + want.Name
	update := func(action string, replacesNodes bool, details ce.UpdateNodePoolDetails) {
		p.do(object, action, replacesNodes, func(ctx context.Context) error { return p.send(ctx, have, details, false) })
	}
	to := size(want, have)
	resize := func() {
		update(fmt.Sprintf("resize from %d to %d", have.size, to), to < have.size, ce.UpdateNodePoolDetails{NodeConfigDetails: &ce.UpdateNodePoolNodeConfigDetails{Size: &to}})
	}
	if settings, changed := eviction(want, optional.Value(have.managed.NodeEvictionNodePoolSettings)); changed {
		update("change how nodes are drained", false, ce.UpdateNodePoolDetails{NodeEvictionNodePoolSettings: &settings})
	}
	if to < have.size {
		resize()
	}
	if !have.placed(want) {
		p.do(object, "move to "+strings.Join(want.AvailabilityDomains, ", "), true, func(ctx context.Context) error {
			places, err := p.places(ctx, want)
			if err != nil {
				return err
			}
			configs := placementConfigs(places)
			for i, at := range places {
				// A domain that stays keeps its subnet, and whatever else was set for it.
				if old := slices.IndexFunc(have.places, func(was place) bool { return was.domain == at.domain }); old >= 0 {
					configs[i] = have.managed.NodeConfigDetails.PlacementConfigs[old]
				}
			}
			return p.send(ctx, have, ce.UpdateNodePoolDetails{NodeConfigDetails: &ce.UpdateNodePoolNodeConfigDetails{PlacementConfigs: configs}}, false)
		})
	}
	p.updateNodes(want, have)
	if to > have.size {
		resize()
	}
}

// updateNodes changes what a pool's nodes are made from, all in one call. OKE applies that
// to new nodes alone, unless it is told to cycle the others.
func (p *plan) updateNodes(want v1.OKEPool, have pool) {
	object, t := "pool "+want.Name, p.template(want, have)
	cycles := p.enhanced() && !strings.HasPrefix(t.shape, "BM.")
	outdated := cloud.Older(have.version, t.version) && cloud.Older(have.version, p.PoolVersion(want.HostedPool, p.controlPlane))
	switch action := strings.Join(t.actions, "; "); {
	case action != "":
		if !cycles && !outdated {
			action += " (for new nodes only)"
		}
		p.do(object, action, cycles || outdated, func(ctx context.Context) error {
			details, err := p.complete(ctx, t)
			if err != nil {
				return err
			}
			return p.send(ctx, have, details, cycles)
		})
	case cycles && (outdated || p.cyclingFailed(have)):
		p.do(object, "finish replacing its nodes", true, func(ctx context.Context) error { return p.send(ctx, have, ce.UpdateNodePoolDetails{}, true) })
	case outdated:
		p.replaceNode(have)
	}
}

func (s *scene) cyclingFailed(have pool) bool {
	return !s.spec.Adopt && optional.Value(optional.Value(have.managed.NodePoolCyclingDetails).IsNodeCyclingEnabled) &&
		slices.ContainsFunc(optional.Value(s.failed).Resources, func(r ce.WorkRequestResource) bool { return optional.Value(r.Identifier) == have.id })
}

// replaceNode upgrades a pool that OKE cannot cycle, by deleting one node while the rest are sound.
func (p *plan) replaceNode(have pool) {
	nodes, version := have.managed.Nodes, optional.Value(have.managed.KubernetesVersion)
	old := nodes[slices.IndexFunc(nodes, func(n ce.Node) bool { return cloud.Older(optional.Value(n.KubernetesVersion), version) })]
	object, action := "pool "+have.name, "replace the node "+optional.Value(old.Name)
	unsound := func(n ce.Node) bool {
		return n.LifecycleState != ce.NodeLifecycleStateActive && optional.Value(n.Id) != optional.Value(old.Id)
	}
	if have.busy() == "" && (len(nodes) < have.size || slices.ContainsFunc(nodes, unsound)) {
		p.refuse(object, action, "another of its nodes is missing or not active: the upgrade goes on once it is")
		return
	}
	p.do(object, action, true, func(ctx context.Context) error {
		return oci.Err(p.engine.DeleteNode(ctx, ce.DeleteNodeRequest{NodePoolId: &have.id, NodeId: old.Id, IsDecrementSize: new(false)}))
	})
}
