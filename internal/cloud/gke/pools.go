package gke

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// pools adds, then changes, and only then removes, so that pods always have somewhere to go.
func (p *plan) pools() {
	if optional.Value(p.cluster.Autopilot).Enabled {
		if len(p.spec.Pools) > 0 {
			p.refuse("cluster", "manage pools", "Autopilot manages its own; list none")
		}
		return
	}
	add, both, remove := cloud.DiffPools(p.Target, p.spec.Pools, p.cluster.NodePools, func(pool *container.NodePool) string { return pool.Name })
	var lacking string // a listed pool that can take no pods
	for _, pool := range add {
		if p.allowsManagement(pool, "create") {
			p.addPool(pool, p.poolVersion(pool))
		} else {
			lacking = pool.Name
		}
	}
	for _, pool := range both {
		want, have := pool.Want, pool.Have
		if have.Status == "ERROR" {
			lacking = want.Name
		}
		p.refuseFixedOfPool(want, have)
		p.management(want, have)
		p.size(want, have)
		p.marks(want, optional.Value(have.Config))
		p.upgradePool(want)
		p.machines(want, have)
	}
	for _, pool := range remove {
		switch call := p.clusters.NodePools.Delete(p.poolName(pool.Name)); {
		case optional.Value(pool.Autoscaling).Autoprovisioned: // GKE made it, and would make it again.
		case lacking != "" && pool.Status != "ERROR":
			p.refuse("pool "+pool.Name, "delete", "pool "+lacking+" is not running, so its pods may have nowhere to go; mend that pool, or drop it from the list")
		default:
			p.add("pool "+pool.Name, "delete", replacesNodes, func(ctx context.Context) error { return except(http.StatusNotFound, send(ctx, call)) })
		}
	}
}

func (p *plan) poolName(pool string) string { return p.name + "/nodePools/" + pool }

func (p *plan) updatePool(pool, action string, replaces bool, request container.UpdateNodePoolRequest) {
	p.add("pool "+pool, action, replaces, later(p.clusters.NodePools.Update(p.poolName(pool), &request)))
}

func (p *plan) refuseFixedOfPool(want v1.GKEPool, have *container.NodePool) {
	config := optional.Value(have.Config)
	// GKE adds the scopes that logging and monitoring need.
	scopes := func(all []string) string {
		return strings.Join(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(scope string) bool {
			added := scope == scopePrefix+"logging.write" || strings.HasPrefix(scope, scopePrefix+"monitoring")
			return added && !slices.Contains(want.OAuthScopes, scope)
		}), ",")
	}
	fields := []fixed{
		{"localSsdCount", given(want.LocalSSDCount), given(&config.LocalSsdCount)},
		{"preemptible", given(want.Preemptible), given(&config.Preemptible)},
		{"spot", given(want.Spot), given(&config.Spot)},
		{"serviceAccount", want.ServiceAccount, cmp.Or(config.ServiceAccount, "default")},
		{"oauthScopes", scopes(want.OAuthScopes), scopes(config.OauthScopes)},
	}
	if want.MaxPodsPerNode != 0 {
		fields = append(fields, fixed{"maxPodsPerNode", given(&want.MaxPodsPerNode), fmt.Sprint(optional.Value(have.MaxPodsConstraint).MaxPodsPerNode)})
	}
	p.refuseAny("pool "+want.Name, "give the pool another name, which replaces it", fields...)
}

// allowsManagement refuses an action that the release channel forbids.
func (p *plan) allowsManagement(pool v1.GKEPool, action string) bool {
	in := cmp.Or(channel(p.spec.ReleaseChannel), p.currentChannel())
	if pool.Management.TurnsOff() && in != noChannel {
		p.refuse("pool "+pool.Name, action, "the release channel "+in+" keeps autoRepair and autoUpgrade on; leave them on, or set releaseChannel: None")
		return false
	}
	return true
}

func (p *plan) management(pool v1.GKEPool, have *container.NodePool) {
	now := optional.Value(have.Management)
	want := wantManagement(pool.Management, now)
	action := fmt.Sprintf("set autoRepair to %t and autoUpgrade to %t", want.AutoRepair, want.AutoUpgrade)
	if (want.AutoRepair != now.AutoRepair || want.AutoUpgrade != now.AutoUpgrade) && p.allowsManagement(pool, action) {
		p.add("pool "+pool.Name, action, keepsNodes,
			later(p.clusters.NodePools.SetManagement(p.poolName(pool.Name), &container.SetNodePoolManagementRequest{Management: want})))
	}
}

func (p *plan) size(pool v1.GKEPool, have *container.NodePool) {
	object, name, now := "pool "+pool.Name, p.poolName(pool.Name), optional.Value(have.Autoscaling)
	scale := func(action string, to *container.NodePoolAutoscaling) {
		p.add(object, action, keepsNodes, later(p.clusters.NodePools.SetAutoscaling(name, &container.SetNodePoolAutoscalingRequest{Autoscaling: to})))
	}
	if bounds := pool.Autoscaling; bounds != nil {
		if want := autoscaling(bounds); !now.Enabled || want.MinNodeCount != now.MinNodeCount || want.MaxNodeCount != now.MaxNodeCount {
			want.LocationPolicy, want.Autoprovisioned = now.LocationPolicy, now.Autoprovisioned
			scale(fmt.Sprintf("autoscale from %d to %d", bounds.Min, bounds.Max), want)
		}
		return
	}
	if now.Enabled && (!p.spec.Adopt || pool.Count != nil) {
		scale("turn off autoscaling", &container.NodePoolAutoscaling{ForceSendFields: []string{"Enabled"}})
	}
	sizes := p.sizes[pool.Name]
	if pool.Count == nil {
		return
	}
	if at := slices.IndexFunc(sizes, func(size int32) bool { return size != *pool.Count }); at >= 0 {
		action := fmt.Sprintf("resize from %d to %d", sizes[at], *pool.Count)
		if len(sizes) > 1 {
			action += fmt.Sprintf(" in each of %d zones", len(sizes))
		}
		p.add(object, action, slices.Max(sizes) > *pool.Count,
			later(p.clusters.NodePools.SetSize(name, &container.SetNodePoolSizeRequest{NodeCount: int64(*pool.Count), ForceSendFields: []string{"NodeCount"}})))
	}
}

// googles reports whether GKE itself puts a label or a taint on pools, as for GPUs, Arm,
// Windows and sandboxes.
func googles(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return key == "nvidia.com/gpu" || key == "kubernetes.io/arch" || key == "node.kubernetes.io/os" ||
		strings.HasSuffix("."+domain, ".gke.io") || strings.HasSuffix("."+domain, ".google.com")
}

// marks are changed on the machines that run.
func (p *plan) marks(pool v1.GKEPool, have container.NodeConfig) {
	if diff := p.DiffLabels(have.Labels, pool.Labels, googles); !diff.Empty() {
		p.updatePool(pool.Name, "labels: "+diff.String(), keepsNodes, container.UpdateNodePoolRequest{Labels: &container.NodeLabels{Labels: diff.Result}})
	}
	if diff := p.DiffTaints(taintsOf(have), pool.Taints, googles); !diff.Empty() {
		p.updatePool(pool.Name, "taints: "+diff.String(), keepsNodes, container.UpdateNodePoolRequest{Taints: &container.NodeTaints{Taints: nodeTaints(diff.Result)}})
	}
	if (pool.Tags != nil || !p.spec.Adopt) && !cloud.SameSet(pool.Tags, have.Tags) {
		p.updatePool(pool.Name, "set the network tags to "+cmp.Or(strings.Join(pool.Tags, ", "), "none"), keepsNodes,
			container.UpdateNodePoolRequest{Tags: &container.NetworkTags{Tags: pool.Tags}})
	}
}

// machines lists the changes for which GKE makes every machine anew.
func (p *plan) machines(pool v1.GKEPool, have *container.NodePool) {
	config := optional.Value(have.Config)
	var request container.UpdateNodePoolRequest
	var changed []string
	if pool.MachineType != "" && pool.MachineType != config.MachineType {
		request.MachineType, changed = pool.MachineType, append(changed, "the machine type from "+config.MachineType+" to "+pool.MachineType)
	}
	if pool.DiskType != "" && pool.DiskType != config.DiskType {
		request.DiskType, changed = pool.DiskType, append(changed, "the disk type from "+config.DiskType+" to "+pool.DiskType)
	}
	if size := int64(pool.DiskSizeGB); size != 0 && size != config.DiskSizeGb {
		request.DiskSizeGb, changed = size, append(changed, fmt.Sprintf("the disk from %d to %d GB", config.DiskSizeGb, size))
	}
	if len(changed) > 0 {
		p.updatePool(pool.Name, "change "+strings.Join(changed, ", "), replacesNodes, request)
	}
	if pool.ImageType != "" && !strings.EqualFold(pool.ImageType, config.ImageType) {
		p.updatePool(pool.Name, "change the image from "+config.ImageType+" to "+pool.ImageType, replacesNodes, container.UpdateNodePoolRequest{ImageType: pool.ImageType})
	}
	if want := p.spec.PrivateClusterConfig.EnablePrivateNodes; want != nil && *want != p.isPrivate(have) {
		p.updatePool(pool.Name, turn("private nodes", *want), replacesNodes, container.UpdateNodePoolRequest{
			NodeNetworkConfig: &container.NodeNetworkConfig{EnablePrivateNodes: *want, ForceSendFields: []string{"EnablePrivateNodes"}},
		})
	}
}

func (p *plan) isPrivate(pool *container.NodePool) bool {
	if pool.NetworkConfig == nil {
		return p.privateByDefault()
	}
	return pool.NetworkConfig.EnablePrivateNodes
}
