package oke

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"
	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

const defaultPodShape = "Pod.Standard.E4.Flex"

func virtualPlacements(places []place) (configs []ce.PlacementConfiguration) {
	for _, at := range places {
		configs = append(configs, ce.PlacementConfiguration{AvailabilityDomain: &at.domain, SubnetId: &at.subnet, FaultDomain: oci.FaultDomains()})
	}
	return configs
}

func virtualLabels(labels map[string]string) []ce.InitialVirtualNodeLabel {
	list := []ce.InitialVirtualNodeLabel{}
	for _, label := range keyValues(labels) {
		list = append(list, ce.InitialVirtualNodeLabel(label))
	}
	return list
}

func virtualTaints(taints []v1.Taint) []ce.Taint {
	list := []ce.Taint{}
	for _, taint := range taints {
		list = append(list, ce.Taint{Key: &taint.Key, Value: &taint.Value, Effect: new(string(taint.Effect))})
	}
	return list
}

func (s *scene) createVirtual(ctx context.Context, want v1.OKEPool, places []place, key string) error {
	pods, _ := s.network.SubnetIn(v1.OCISubnetPod, 0, "") // OKE refuses the want of one.
	details := ce.CreateVirtualNodePoolDetails{
		CompartmentId: &s.spec.CompartmentID, ClusterId: s.cluster.Id, DisplayName: &want.Name, FreeformTags: s.Tags(),
		Size: new(int(sized(want, len(places)).FirstCount())), PlacementConfigurations: virtualPlacements(places),
		PodConfiguration:         &ce.PodConfiguration{SubnetId: &pods.ID, Shape: new(cmp.Or(want.MachineType, defaultPodShape))},
		InitialVirtualNodeLabels: virtualLabels(want.Labels), Taints: virtualTaints(want.Taints),
	}
	return s.owner.Create(key, func(token *string) error {
		return oci.Err(s.engine.CreateVirtualNodePool(ctx, ce.CreateVirtualNodePoolRequest{OpcRetryToken: token, CreateVirtualNodePoolDetails: details}))
	})
}

func (p *plan) updateVirtual(want v1.OKEPool, have pool) {
	object, v := "pool "+want.Name, have.virtual
	send := func(ctx context.Context, details ce.UpdateVirtualNodePoolDetails, cycle bool) error {
		cycling := optional.Value(v.VirtualNodePoolCyclingDetails)
		cycling.IsVirtualNodeCyclingEnabled, details.VirtualNodePoolCyclingDetails = &cycle, &cycling
		return oci.Err(p.engine.UpdateVirtualNodePool(ctx, ce.UpdateVirtualNodePoolRequest{VirtualNodePoolId: &have.id, UpdateVirtualNodePoolDetails: details}))
	}
	if !have.placed(want) {
		p.do(object, "move to "+strings.Join(want.AvailabilityDomains, ", "), true, func(ctx context.Context) error {
			places, err := p.places(ctx, want)
			if err != nil {
				return err
			}
			return send(ctx, ce.UpdateVirtualNodePoolDetails{PlacementConfigurations: virtualPlacements(places)}, false)
		})
	}
	if details, actions := p.diffVirtual(want, v); len(actions) > 0 {
		p.do(object, strings.Join(actions, "; "), true, func(ctx context.Context) error { return send(ctx, details, true) })
	}
	if to := size(want, have); to != have.size {
		p.do(object, fmt.Sprintf("resize from %d to %d", have.size, to), to < have.size, func(ctx context.Context) error {
			return send(ctx, ce.UpdateVirtualNodePoolDetails{Size: &to}, false)
		})
	}
}

func (s *scene) diffVirtual(want v1.OKEPool, have *ce.VirtualNodePool) (details ce.UpdateVirtualNodePoolDetails, actions []string) {
	if pods := optional.Value(have.PodConfiguration); want.MachineType != "" && want.MachineType != optional.Value(pods.Shape) {
		pods.Shape = &want.MachineType
		details.PodConfiguration, actions = &pods, append(actions, "change the shape to "+want.MachineType)
	}
	labels := map[string]string{}
	for _, label := range have.InitialVirtualNodeLabels {
		labels[optional.Value(label.Key)] = optional.Value(label.Value)
	}
	if d := s.DiffLabels(labels, want.Labels, nil); !d.Empty() {
		details.InitialVirtualNodeLabels, actions = virtualLabels(d.Result), append(actions, "labels: "+d.String())
	}
	var taints []v1.Taint
	for _, taint := range have.Taints {
		taints = append(taints, v1.Taint{Key: optional.Value(taint.Key), Value: optional.Value(taint.Value), Effect: corev1.TaintEffect(optional.Value(taint.Effect))})
	}
	if d := s.DiffTaints(taints, want.Taints, nil); !d.Empty() {
		details.Taints, actions = virtualTaints(d.Result), append(actions, "taints: "+d.String())
	}
	return details, actions
}
