package gke

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// defaultScopes are those that Google's console gives. The API's own default cannot pull images.
var defaultScopes = []string{
	scopePrefix + "devstorage.read_only", scopePrefix + "logging.write", scopePrefix + "monitoring",
	scopePrefix + "service.management.readonly", scopePrefix + "servicecontrol", scopePrefix + "trace.append",
}

const scopePrefix = "https://www.googleapis.com/auth/"

var effects = map[corev1.TaintEffect]string{
	corev1.TaintEffectNoSchedule: "NO_SCHEDULE", corev1.TaintEffectPreferNoSchedule: "PREFER_NO_SCHEDULE", corev1.TaintEffectNoExecute: "NO_EXECUTE",
}

// create makes the cluster with the pools that run its version, or else the last, since it
// needs one. The others are added to it.
func (p *plan) create() {
	cluster := newCluster(p.Target)
	var rest []v1.GKEPool
	for i, pool := range p.spec.Pools {
		if pool.KubernetesVersion == "" || i == len(p.spec.Pools)-1 && len(cluster.NodePools) == 0 {
			cluster.NodePools = append(cluster.NodePools, newPool(p.spec, pool, apiVersion(pool.KubernetesVersion)))
		} else {
			rest = append(rest, pool)
		}
	}
	if len(cluster.NodePools) == 0 {
		p.refuse("cluster", "create", "GKE makes no cluster without a pool; list one")
		return
	}
	if p.spec.IPAllocationPolicy.UsesRoutes() && p.spec.Network == "" && len(p.parts) > 0 && p.parts[0].have != nil && !optional.Value(p.parts[0].have.AutoCreateSubnetworks) {
		p.refuse("cluster", "create", "its network was made for IP aliases; remove useIpAliases, or delete this Cluster and make it again")
		return
	}
	call := p.clusters.Create(parentOf(p.Target), &container.CreateClusterRequest{Cluster: cluster})
	p.add("cluster", strings.TrimSpace("create "+p.Spec.KubernetesVersion), keepsNodes, func(ctx context.Context) error {
		return except(http.StatusConflict, send(ctx, call)) // The next pass sees whose it is.
	})
	for _, pool := range rest {
		p.addPool(pool, apiVersion(pool.KubernetesVersion))
	}
}

func newCluster(t cloud.Target) *container.Cluster {
	spec := t.Spec.GKE
	c := &container.Cluster{
		Name: t.CloudName(), Description: spec.Description, ResourceLabels: t.Tags(), Locations: spec.Locations,
		InitialClusterVersion: apiVersion(t.Spec.KubernetesVersion), EnableKubernetesAlpha: optional.Value(spec.EnableKubernetesAlpha),
		Network: cmp.Or(spec.Network, networkOf(t).want.Name), Subnetwork: spec.Subnetwork,
		LoggingService: spec.LoggingService, MonitoringService: spec.MonitoringService,
	}
	c.AddonsConfig, _ = wantAddons(spec, nil)
	c.ControlPlaneEndpointsConfig, _ = wantEndpoints(spec, container.IPEndpointsConfig{Enabled: true, EnablePublicEndpoint: true})
	c.MaintenancePolicy = wantWindow(spec, container.MaintenancePolicy{})
	if optional.Value(spec.NetworkPolicy) {
		c.NetworkPolicy = networkPolicy(true)
	}
	// GKE would enrol the cluster in a channel, and then refuse such pools.
	if spec.ReleaseChannel != "" || c.EnableKubernetesAlpha || slices.ContainsFunc(spec.Pools, func(p v1.GKEPool) bool { return p.Management.TurnsOff() }) {
		c.ReleaseChannel = &container.ReleaseChannel{Channel: channel(cmp.Or(spec.ReleaseChannel, v1.GKENoChannel))}
	}
	if private := spec.PrivateClusterConfig.EnablePrivateNodes; private != nil {
		c.NetworkConfig = &container.NetworkConfig{DefaultEnablePrivateNodes: *private, ForceSendFields: []string{"DefaultEnablePrivateNodes"}}
	}
	if block := spec.PrivateClusterConfig.MasterIPv4CIDRBlock; block != "" {
		c.PrivateClusterConfig = &container.PrivateClusterConfig{MasterIpv4CidrBlock: block}
	}
	if ip := spec.IPAllocationPolicy; ip.UsesRoutes() {
		c.IpAllocationPolicy, c.ClusterIpv4Cidr = &container.IPAllocationPolicy{UseRoutes: true}, ip.ClusterIPv4CIDRBlock
	} else {
		c.IpAllocationPolicy = &container.IPAllocationPolicy{
			UseIpAliases: true, CreateSubnetwork: ip.CreateSubnetwork || spec.Network == "", SubnetworkName: ip.SubnetworkName,
			NodeIpv4CidrBlock: ip.NodeIPv4CIDRBlock, ClusterIpv4CidrBlock: ip.ClusterIPv4CIDRBlock, ServicesIpv4CidrBlock: ip.ServicesIPv4CIDRBlock,
			ClusterSecondaryRangeName: ip.ClusterSecondaryRangeName, ServicesSecondaryRangeName: ip.ServicesSecondaryRangeName,
		}
	}
	return c
}

func (p *plan) addPool(pool v1.GKEPool, version string) {
	call := p.clusters.NodePools.Create(p.name, &container.CreateNodePoolRequest{NodePool: newPool(p.spec, pool, version)})
	p.add("pool "+pool.Name, "create", keepsNodes, func(ctx context.Context) error { return except(http.StatusConflict, send(ctx, call)) })
}

func newPool(spec *v1.GKE, want v1.GKEPool, version string) *container.NodePool {
	managed := !optional.Value(spec.EnableKubernetesAlpha)
	pool := &container.NodePool{
		Name: want.Name, Version: version, InitialNodeCount: int64(want.FirstCount()),
		Management: wantManagement(want.Management, container.NodeManagement{AutoRepair: managed, AutoUpgrade: managed}),
		Config: &container.NodeConfig{
			MachineType: want.MachineType, DiskSizeGb: int64(want.DiskSizeGB), DiskType: want.DiskType, ImageType: want.ImageType,
			LocalSsdCount: int64(optional.Value(want.LocalSSDCount)), Preemptible: optional.Value(want.Preemptible), Spot: optional.Value(want.Spot),
			ServiceAccount: want.ServiceAccount, OauthScopes: want.OAuthScopes,
			Labels: want.Labels, Taints: nodeTaints(want.Taints), Tags: want.Tags,
		},
	}
	if len(want.OAuthScopes) == 0 {
		pool.Config.OauthScopes = defaultScopes
	}
	if want.Autoscaling != nil {
		pool.Autoscaling = autoscaling(want.Autoscaling)
	}
	if want.MaxPodsPerNode != 0 {
		pool.MaxPodsConstraint = &container.MaxPodsConstraint{MaxPodsPerNode: int64(want.MaxPodsPerNode)}
	}
	return pool
}

func autoscaling(bounds *v1.PoolAutoscaling) *container.NodePoolAutoscaling {
	return &container.NodePoolAutoscaling{Enabled: true, MinNodeCount: int64(bounds.Min), MaxNodeCount: int64(bounds.Max)}
}

func wantManagement(want v1.GKENodeManagement, have container.NodeManagement) *container.NodeManagement {
	return &container.NodeManagement{
		AutoRepair: *cmp.Or(want.AutoRepair, &have.AutoRepair), AutoUpgrade: *cmp.Or(want.AutoUpgrade, &have.AutoUpgrade),
		ForceSendFields: []string{"AutoRepair", "AutoUpgrade"},
	}
}

func nodeTaints(taints []v1.Taint) (all []*container.NodeTaint) {
	for _, taint := range taints {
		all = append(all, &container.NodeTaint{Key: taint.Key, Value: taint.Value, Effect: effects[taint.Effect]})
	}
	return all
}

func taintsOf(config container.NodeConfig) (all []v1.Taint) {
	for _, taint := range config.Taints {
		for effect, spelling := range effects {
			if spelling == taint.Effect {
				all = append(all, v1.Taint{Key: taint.Key, Value: taint.Value, Effect: effect})
			}
		}
	}
	return all
}
