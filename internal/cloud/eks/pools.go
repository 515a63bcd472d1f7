package eks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

const replaceIt = "give the pool a new name, which replaces it"

var (
	capacityTypes = map[v1.EKSCapacityType]types.CapacityTypes{v1.EKSOnDemand: types.CapacityTypesOnDemand, v1.EKSSpot: types.CapacityTypesSpot}
	effects       = map[corev1.TaintEffect]types.TaintEffect{
		corev1.TaintEffectNoSchedule: types.TaintEffectNoSchedule, corev1.TaintEffectNoExecute: types.TaintEffectNoExecute,
		corev1.TaintEffectPreferNoSchedule: types.TaintEffectPreferNoSchedule,
	}
)

func wireTaints(taints []v1.Taint) (all []types.Taint) {
	for _, t := range taints {
		all = append(all, types.Taint{Key: &t.Key, Value: optional.Of(t.Value), Effect: effects[t.Effect]})
	}
	return all
}

func (g *group) taints() (all []v1.Taint) {
	for _, t := range g.Taints {
		for effect, wire := range effects {
			if wire == t.Effect {
				all = append(all, v1.Taint{Key: aws.ToString(t.Key), Value: aws.ToString(t.Value), Effect: effect})
			}
		}
	}
	return all
}

// bounds are a node group's. EKS has them whether or not anything scales it.
type bounds struct{ min, max int32 }

// fixedAt leaves no room to scale, but that EKS wants a maximum of at least one.
func fixedAt(count int32) bounds { return bounds{count, max(count, 1)} }

func wireTemplate(choice *v1.EKSLaunchTemplate) *types.LaunchTemplateSpecification {
	wire := &types.LaunchTemplateSpecification{Id: optional.Of(choice.ID)}
	if choice.ID == "" {
		wire.Name = &choice.Name
	}
	if choice.Version > 0 {
		wire.Version = new(strconv.FormatInt(choice.Version, 10))
	}
	return wire
}

// addPools adds those that should be made while the control plane is at a version, and returns
// the rest. EKS makes a pool at that version only, so one that follows the cluster waits for the last.
func (p *plan) addPools(pools []v1.EKSPool, version string, last bool) (rest []v1.EKSPool) {
	for _, pool := range pools {
		switch held := cloud.Minor(pool.KubernetesVersion); {
		case cloud.Older(held, version):
			if rest = append(rest, pool); last {
				p.refuse("pool "+pool.Name, "create at "+held, fmt.Sprintf("EKS makes pools only at the control plane's version; remove the pool's kubernetesVersion, or set it to %s", version))
			}
		case last || held == version:
			p.addPool(pool)
		default:
			rest = append(rest, pool)
		}
	}
	return rest
}

func (p *plan) addPool(pool v1.EKSPool) {
	count, limits := pool.FirstCount(), fixedAt(pool.FirstCount())
	if auto := pool.Autoscaling; auto != nil {
		limits = bounds{auto.Min, auto.Max}
	}
	in := eks.CreateNodegroupInput{
		NodegroupName: &pool.Name, CapacityType: capacityTypes[pool.CapacityType], AmiType: types.AMITypes(pool.AMIType), InstanceTypes: pool.InstanceTypes,
		ScalingConfig: &types.NodegroupScalingConfig{MinSize: &limits.min, MaxSize: &limits.max, DesiredSize: &count},
		Labels:        pool.Labels, Taints: wireTaints(pool.Taints), Tags: map[string]string{},
	}
	maps.Copy(in.Tags, pool.Tags)
	in.Tags[cloud.OwnerTag] = p.ID

	// sample is the instance type by which an image is chosen, if one is to be.
	var sample string
	if pool.LaunchTemplate != nil {
		in.LaunchTemplate = wireTemplate(pool.LaunchTemplate)
		if pool.MachineType != "" {
			in.InstanceTypes = []string{pool.MachineType}
		}
	} else {
		want := machineOf(pool)
		if len(pool.InstanceTypes) == 0 {
			want.instanceType = cmp.Or(want.instanceType, defaultMachineType)
		}
		if pool.AMIType == "" && pool.ImageID == "" {
			sample = given(pool.InstanceTypes, []string{want.instanceType})[0]
		}
		if own := p.planTemplate(pool.Name, want, pool.AMIType); own != nil {
			in.LaunchTemplate = &types.LaunchTemplateSpecification{Id: &own.id, Version: &own.latest}
		}
	}
	p.add("pool "+pool.Name, fmt.Sprintf("create with a count of %d", count), func(ctx context.Context, s *session) error {
		if sample != "" {
			amiType, err := s.suitableAMIType(ctx, sample)
			if err != nil {
				return err
			}
			in.AmiType = types.AMITypes(amiType)
		}
		if in.AmiType != "" { // EKS takes no version with an image that may be the user's.
			in.Version = p.cluster.Version
		}
		in.ClusterName, in.ClientRequestToken, in.NodeRole = s.name(), s.token, &pool.NodeRoleARN
		if in.Subnets = given(pool.SubnetIDs, p.cluster.ResourcesVpcConfig.SubnetIds); pool.NodeRoleARN == "" {
			in.NodeRole = &p.nodeRole.arn
		}
		return whileRoleSpreads(second(s.eks.CreateNodegroup(ctx, &in)), pool.NodeRoleARN == "")
	})
}

// removePools keeps unlisted pools while one that may be meant to take their place has no nodes.
func (p *plan) removePools(unlisted []*group, unmade []v1.EKSPool) {
	lacking := slices.IndexFunc(p.spec.Pools, func(pool v1.EKSPool) bool {
		g := p.group(pool.Name)
		return g != nil && g.Status == types.NodegroupStatusCreateFailed || slices.ContainsFunc(unmade, func(u v1.EKSPool) bool { return u.Name == pool.Name })
	})
	for _, g := range unlisted {
		if lacking >= 0 && g.Status != types.NodegroupStatusCreateFailed {
			p.refuse("pool "+g.name, "remove", fmt.Sprintf("its pods may have nowhere to go, since pool %s could not be made; mend that first", p.spec.Pools[lacking].Name))
		} else {
			p.deleteGroup(g)
		}
	}
}

func (p *plan) deleteGroup(g *group) {
	p.add("pool "+g.name, "remove", func(ctx context.Context, s *session) error {
		return second(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: s.name(), NodegroupName: &g.name}))
	}).ReplacesNodes = true
}

// configurePools makes the changes that keep a pool's nodes, and returns the pools that can take others.
func (p *plan) configurePools(pairs []cloud.Pair[v1.EKSPool, *group]) (pools []*standing) {
	for _, pair := range pairs {
		want, g := pair.Want, pair.Have
		if g.Status == types.NodegroupStatusCreateFailed || g.Status == types.NodegroupStatusDeleteFailed {
			p.refuse("pool "+g.name, "repair", fmt.Sprintf("EKS cannot update a pool that is %s; mend the cause, and %s", g.Status, replaceIt))
			continue
		}
		p.retag("pool "+g.name, g.NodegroupArn, cloud.DiffMap(g.Tags, want.Tags, func(key string) bool { return p.spec.Adopt || key == cloud.OwnerTag || isAmazons(key) }))
		p.scale(want, g)
		if diff := p.DiffLabels(g.Labels, want.Labels, nil); !diff.Empty() {
			labels := &types.UpdateLabelsPayload{RemoveLabels: diff.Remove}
			if len(diff.Set) > 0 {
				labels.AddOrUpdateLabels = diff.Set
			}
			p.configure(g, "labels: "+diff.String(), eks.UpdateNodegroupConfigInput{Labels: labels})
		}
		if diff := p.DiffTaints(g.taints(), want.Taints, nil); !diff.Empty() {
			p.configure(g, "taints: "+diff.String(), eks.UpdateNodegroupConfigInput{Taints: &types.UpdateTaintsPayload{AddOrUpdateTaints: wireTaints(diff.Set), RemoveTaints: wireTaints(diff.Remove)}})
		}
		pools = append(pools, p.stand(want, g))
	}
	return pools
}

func (p *plan) configure(g *group, action string, in eks.UpdateNodegroupConfigInput) *cloud.Change {
	return p.update(update{types.UpdateTypeConfigUpdate, g.name}, action, func(ctx context.Context, s *session) error {
		in.ClusterName, in.NodegroupName, in.ClientRequestToken = s.name(), &g.name, s.token
		return second(s.eks.UpdateNodegroupConfig(ctx, &in))
	})
}

func (p *plan) scale(want v1.EKSPool, g *group) {
	size := aws.ToInt32(g.ScalingConfig.DesiredSize)
	have := bounds{aws.ToInt32(g.ScalingConfig.MinSize), aws.ToInt32(g.ScalingConfig.MaxSize)}
	count := *cmp.Or(want.Count, &size)
	limits := fixedAt(count)
	switch auto := want.Autoscaling; {
	case auto != nil && want.HoldCount:
		limits = bounds{auto.Min, auto.Max}
	case auto != nil:
		count, limits = min(max(size, auto.Min), auto.Max), bounds{auto.Min, auto.Max}
	case p.spec.Adopt && have != fixedAt(size):
		// Its owner's bounds give way only as far as the count needs.
		limits = bounds{min(have.min, count), max(have.max, count)}
	}
	// The size is sent only if it must change, since an autoscaler may have moved it since it was read.
	config := &types.NodegroupScalingConfig{MinSize: &limits.min, MaxSize: &limits.max}
	action := fmt.Sprintf("allow from %d to %d machines", limits.min, limits.max)
	if count != size {
		config.DesiredSize = &count
		if resize := fmt.Sprintf("resize from %d to %d", size, count); want.Autoscaling == nil || limits == have {
			action = resize
		} else {
			action += ", and " + resize
		}
	}
	if count != size || limits != have {
		p.configure(g, action, eks.UpdateNodegroupConfigInput{ScalingConfig: config}).ReplacesNodes = count < size
	}
}
