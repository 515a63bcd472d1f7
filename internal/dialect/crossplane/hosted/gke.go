package hosted

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
)

const noteOffInBlock = "Omitted from a block that is given, it is off"

var gke = cloud{field: "gkeConfigV2", native: "gke", driver: "GKE", pools: "nodePools", translate: translateGKE, observe: observeGKE, keys: []key{
	{"googleCredentialSecretSecretRef", "credentials", "It holds a key file, or a credential's ID that the annotation `" + AnnotationCredential + "` repeats"},
	{"name", "name", noteName},
	{"projectId", "projectId", ""},
	{"region", "location", ""},
	{"zone", "location", ""},
	{"locations", "locations", "With a zonal cluster's own zone"},
	{"imported", "adopt", ""},
	{"kubernetesVersion", "spec.kubernetesVersion", ""},
	{"description", "description", ""},
	{"labels", "tags", ""},
	{"enableKubernetesAlpha", "enableKubernetesAlpha", ""},
	{"loggingService", "loggingService", ""},
	{"monitoringService", "monitoringService", ""},
	{"maintenanceWindow", "maintenanceWindow", "Once it is emptied or removed, there is none"},
	{"network", "network", ""},
	{"subnetwork", "subnetwork", ""},
	{"networkPolicyEnabled", "networkPolicy", ""},
	{"clusterAddons[].horizontalPodAutoscaling", "addonsConfig.horizontalPodAutoscaling", noteOffInBlock},
	{"clusterAddons[].httpLoadBalancing", "addonsConfig.httpLoadBalancing", noteOffInBlock},
	{"clusterAddons[].networkPolicyConfig", "addonsConfig.networkPolicyConfig", ""},
	{"ipAllocationPolicy[].clusterIpv4CidrBlock", "ipAllocationPolicy.clusterIpv4CidrBlock", ""},
	{"clusterIpv4CidrBlock", "ipAllocationPolicy.clusterIpv4CidrBlock", ""},
	{"ipAllocationPolicy[].clusterSecondaryRangeName", "ipAllocationPolicy.clusterSecondaryRangeName", ""},
	{"ipAllocationPolicy[].createSubnetwork", "ipAllocationPolicy.createSubnetwork", ""},
	{"ipAllocationPolicy[].nodeIpv4CidrBlock", "ipAllocationPolicy.nodeIpv4CidrBlock", ""},
	{"ipAllocationPolicy[].servicesIpv4CidrBlock", "ipAllocationPolicy.servicesIpv4CidrBlock", ""},
	{"ipAllocationPolicy[].servicesSecondaryRangeName", "ipAllocationPolicy.servicesSecondaryRangeName", ""},
	{"ipAllocationPolicy[].subnetworkName", "ipAllocationPolicy.subnetworkName", ""},
	{"ipAllocationPolicy[].useIpAliases", "ipAllocationPolicy.useIpAliases", ""},
	{"masterAuthorizedNetworksConfig[].enabled", "masterAuthorizedNetworksConfig.enabled", noteOffInBlock},
	{"masterAuthorizedNetworksConfig[].cidrBlocks[].cidrBlock", "masterAuthorizedNetworksConfig.cidrBlocks[].cidrBlock", ""},
	{"masterAuthorizedNetworksConfig[].cidrBlocks[].displayName", "masterAuthorizedNetworksConfig.cidrBlocks[].displayName", ""},
	{"privateClusterConfig[].enablePrivateEndpoint", "endpointAccess.public", "The opposite of it"},
	{"privateClusterConfig[].enablePrivateNodes", "privateClusterConfig.enablePrivateNodes", noteOffInBlock},
	{"privateClusterConfig[].masterIpv4CidrBlock", "privateClusterConfig.masterIpv4CidrBlock", ""},
	{"nodePools[].name", "pools[].name", ""},
	{"nodePools[].version", "pools[].kubernetesVersion", ""},
	{"nodePools[].initialNodeCount", "pools[].count", "Without autoscaling, a change resizes the pool. " + noteFirstSize},
	{"nodePools[].maxPodsConstraint", "pools[].maxPodsPerNode", ""},
	{"nodePools[].autoscaling[].enabled", "pools[].autoscaling", ""},
	{"nodePools[].autoscaling[].minNodeCount", "pools[].autoscaling.min", ""},
	{"nodePools[].autoscaling[].maxNodeCount", "pools[].autoscaling.max", ""},
	{"nodePools[].management[].autoRepair", "pools[].management.autoRepair", noteOffInBlock},
	{"nodePools[].management[].autoUpgrade", "pools[].management.autoUpgrade", noteOffInBlock + ". With either off, the cluster is in no release channel"},
	{"nodePools[].config[].diskSizeGb", "pools[].diskSizeGb", ""},
	{"nodePools[].config[].diskType", "pools[].diskType", ""},
	{"nodePools[].config[].imageType", "pools[].imageType", ""},
	{"nodePools[].config[].labels", "pools[].labels", ""},
	{"nodePools[].config[].localSsdCount", "pools[].localSsdCount", ""},
	{"nodePools[].config[].machineType", "pools[].machineType", ""},
	{"nodePools[].config[].oauthScopes", "pools[].oauthScopes", ""},
	{"nodePools[].config[].preemptible", "pools[].preemptible", ""},
	{"nodePools[].config[].serviceAccount", "pools[].serviceAccount", ""},
	{"nodePools[].config[].tags", "pools[].tags", ""},
	{"nodePools[].config[].taints[].key", "pools[].taints[].key", ""},
	{"nodePools[].config[].taints[].value", "pools[].taints[].value", ""},
	{"nodePools[].config[].taints[].effect", "pools[].taints[].effect", "As GKE or Kubernetes spells it"},
}}

// gkeEffects are GKE's spellings.
var gkeEffects = map[corev1.TaintEffect]string{
	corev1.TaintEffectNoSchedule: "NO_SCHEDULE", corev1.TaintEffectPreferNoSchedule: "PREFER_NO_SCHEDULE", corev1.TaintEffectNoExecute: "NO_EXECUTE",
}

// flagIn is a flag of an inner block. Terraform sends false for one that the block omits.
func flagIn[T any](t *translation, entries []T, flag *bool) *bool {
	if len(entries) == 0 {
		return nil
	}
	return orDefault(t, flag, new(false))
}

func translateGKE(t *translation) {
	c, declared := block.One(t.in.Parameters.GKEConfigV2), block.One(t.in.Declared.GKEConfigV2)
	addons, _ := only(&t.reader, t.at.to("clusterAddons"), c.ClusterAddons)
	spec := &v1.GKE{
		Hosted:    t.common(c.Name, c.Imported, c.KubernetesVersion),
		ProjectID: c.ProjectID, Description: c.Description, Locations: c.Locations, Network: c.Network, Subnetwork: c.Subnetwork,
		NetworkPolicy: c.NetworkPolicyEnabled, LoggingService: c.LoggingService, MonitoringService: c.MonitoringService,
		MaintenanceWindow: c.MaintenanceWindow, EnableKubernetesAlpha: c.EnableKubernetesAlpha,
		AddonsConfig: v1.GKEAddons{
			HTTPLoadBalancing:        flagIn(t, c.ClusterAddons, addons.HTTPLoadBalancing),
			HorizontalPodAutoscaling: flagIn(t, c.ClusterAddons, addons.HorizontalPodAutoscaling),
			NetworkPolicyConfig:      addons.NetworkPolicyConfig,
		},
	}
	t.cluster.Spec.GKE = spec
	spec.Credentials = t.googleCredential(t.at.to("googleCredentialSecretSecretRef"), c.GoogleCredentialSecretSecretRef)
	spec.Location, spec.Tags = t.need(t.at.to("region"), cmp.Or(c.Zone, c.Region), "either it or zone"), c.Labels
	if c.Zone != "" && c.Region != "" {
		t.refuse(t.at.to("zone"), "conflicts with region, since a cluster is zonal or regional; remove one of them")
	} else if c.Zone != "" && len(c.Locations) > 0 && !slices.Contains(c.Locations, c.Zone) {
		spec.Locations = append([]string{c.Zone}, c.Locations...)
	}
	stored := ptr.Deref(t.stored.GKE, v1.GKE{})
	if c.MaintenanceWindow == "" && stored.MaintenanceWindow != "" {
		spec.MaintenanceWindow = v1.GKEAnyTime
	}
	t.gkeAddresses(c, spec)
	t.gkeAccess(c, spec)
	for i, p := range c.NodePools {
		pool := t.gkePool(t.at.to("nodePools").item(i), p, entry(declared.NodePools, i), spec.IPAllocationPolicy.UsesRoutes())
		// The block has no field for a channel, and only outside of one can these be off.
		if spec.Pools = append(spec.Pools, pool); pool.Management.TurnsOff() {
			spec.ReleaseChannel = orDefault(t, "", v1.GKENoChannel)
		}
	}
}

func (t *translation) gkeAddresses(c xpv1.GKEConfig, spec *v1.GKE) {
	p, _ := only(&t.reader, t.at.to("ipAllocationPolicy"), c.IPAllocationPolicy)
	pods := cmp.Or(p.ClusterIPv4CIDRBlock, c.ClusterIPv4CIDRBlock)
	if cmp.Or(c.ClusterIPv4CIDRBlock, pods) != pods {
		t.refuse(t.at.to("clusterIpv4CidrBlock"), "differs from ipAllocationPolicy's, and both are the pods' range; remove one of them")
	}
	spec.IPAllocationPolicy = v1.GKEIPAllocationPolicy{
		UseIPAliases: p.UseIPAliases, CreateSubnetwork: ptr.Deref(p.CreateSubnetwork, false), SubnetworkName: p.SubnetworkName,
		NodeIPv4CIDRBlock: p.NodeIPv4CIDRBlock, ClusterIPv4CIDRBlock: pods, ServicesIPv4CIDRBlock: p.ServicesIPv4CIDRBlock,
		ClusterSecondaryRangeName: p.ClusterSecondaryRangeName, ServicesSecondaryRangeName: p.ServicesSecondaryRangeName,
	}
}

func (t *translation) gkeAccess(c xpv1.GKEConfig, spec *v1.GKE) {
	private, _ := only(&t.reader, t.at.to("privateClusterConfig"), c.PrivateClusterConfig)
	spec.EndpointAccess.Public = not(flagIn(t, c.PrivateClusterConfig, private.EnablePrivateEndpoint))
	spec.PrivateClusterConfig = v1.GKEPrivateClusterConfig{
		EnablePrivateNodes: flagIn(t, c.PrivateClusterConfig, private.EnablePrivateNodes), MasterIPv4CIDRBlock: private.MasterIPv4CIDRBlock,
	}
	allowed, at := only(&t.reader, t.at.to("masterAuthorizedNetworksConfig"), c.MasterAuthorizedNetworksConfig)
	native := &spec.MasterAuthorizedNetworksConfig
	if native.Enabled = flagIn(t, c.MasterAuthorizedNetworksConfig, allowed.Enabled); ptr.Deref(not(native.Enabled), false) {
		t.unused(at, "enabled is off, so every address may reach the API; set that, or remove this", map[string]bool{"cidrBlocks": len(allowed.CIDRBlocks) > 0})
		return
	}
	for _, network := range allowed.CIDRBlocks {
		native.CIDRBlocks = append(native.CIDRBlocks, v1.GKECIDRBlock(network))
	}
}

func (t *translation) gkePool(at path, p, declared xpv1.GKENodePool, routes bool) v1.GKEPool {
	config, in := only(&t.reader, at.to("config"), p.Config)
	scaling, scalingAt := only(&t.reader, at.to("autoscaling"), p.Autoscaling)
	management, _ := only(&t.reader, at.to("management"), p.Management)
	written := block.One(declared.Config)
	pool := v1.GKEPool{
		HostedPool: v1.HostedPool{
			Name: t.need(at.to("name"), p.Name, "the pool's name"), MachineType: config.MachineType, KubernetesVersion: version(p.Version),
			Count:       t.firstOnly(p.Name, t.count(at.to("initialNodeCount"), p.InitialNodeCount), p.InitialNodeCount, declared.InitialNodeCount),
			Autoscaling: t.autoscaling(scalingAt, [3]string{"enabled", "minNodeCount", "maxNodeCount"}, scaling.Enabled, scaling.MinNodeCount, scaling.MaxNodeCount),
			Labels:      labelsOr(config.Labels, written.Labels), Taints: listOr([]v1.Taint(nil), written.Taints),
		},
		DiskSizeGB: t.size(in.to("diskSizeGb"), config.DiskSizeGB), DiskType: config.DiskType, ImageType: config.ImageType,
		LocalSSDCount: t.count(in.to("localSsdCount"), config.LocalSSDCount), Preemptible: config.Preemptible,
		ServiceAccount: config.ServiceAccount, OAuthScopes: config.OAuthScopes, Tags: listOr(config.Tags, written.Tags),
		MaxPodsPerNode: t.size(at.to("maxPodsConstraint"), p.MaxPodsConstraint),
		Management:     v1.GKENodeManagement{AutoRepair: flagIn(t, p.Management, management.AutoRepair), AutoUpgrade: flagIn(t, p.Management, management.AutoUpgrade)},
	}
	if routes {
		t.unused(at, "without useIpAliases each node has room for 110 pods; remove this", map[string]bool{"maxPodsConstraint": pool.MaxPodsPerNode != 0 && pool.MaxPodsPerNode != 110})
		pool.MaxPodsPerNode = 0
	}
	for _, taint := range config.Taints {
		effect := corev1.TaintEffect(taint.Effect)
		for native, googles := range gkeEffects {
			if strings.EqualFold(googles, taint.Effect) {
				effect = native
			}
		}
		pool.Taints = append(pool.Taints, v1.Taint{Key: taint.Key, Value: taint.Value, Effect: effect})
	}
	return pool
}

func observeGKE(s sighting, into *xpv1.ClusterParameters) {
	spec := s.Spec.GKE
	c := xpv1.GKEConfig{Name: s.CloudName(), ProjectID: spec.ProjectID, Imported: new(spec.Adopt), KubernetesVersion: bare(s.Status.KubernetesVersion)}
	if spec.Region() == spec.Location {
		c.Region = spec.Location
	} else {
		c.Zone = spec.Location
	}
	if s.matches {
		observeGKESettings(spec, &c)
	}
	for _, seen := range s.pools {
		p := xpv1.GKENodePool{Name: seen.Name, Version: bare(seen.KubernetesVersion), InitialNodeCount: number(seen.Count)}
		if pool, ok := listed(s, spec.Pools, seen.Name); ok {
			config := xpv1.GKENodeConfig{
				MachineType: pool.MachineType, DiskSizeGB: nonZero(pool.DiskSizeGB), DiskType: pool.DiskType, ImageType: pool.ImageType, Labels: pool.Labels,
				LocalSSDCount: number(pool.LocalSSDCount), OAuthScopes: pool.OAuthScopes, Preemptible: pool.Preemptible, ServiceAccount: pool.ServiceAccount, Tags: pool.Tags,
			}
			for _, taint := range pool.Taints {
				config.Taints = append(config.Taints, xpv1.GKETaint{Key: taint.Key, Value: taint.Value, Effect: gkeEffects[taint.Effect]})
			}
			p.Config, p.MaxPodsConstraint, p.Management = []xpv1.GKENodeConfig{config}, nonZero(pool.MaxPodsPerNode), blockOf(xpv1.GKEManagement(pool.Management))
			if bounds := pool.Autoscaling; bounds != nil {
				p.Autoscaling = []xpv1.GKEAutoscaling{{Enabled: new(true), MinNodeCount: number(&bounds.Min), MaxNodeCount: number(&bounds.Max)}}
			}
		}
		c.NodePools = append(c.NodePools, p)
	}
	into.GKEConfigV2 = []xpv1.GKEConfig{c}
}

func observeGKESettings(spec *v1.GKE, c *xpv1.GKEConfig) {
	c.Description, c.Labels, c.Locations, c.Network, c.Subnetwork = spec.Description, spec.Tags, spec.Locations, spec.Network, spec.Subnetwork
	c.LoggingService, c.MonitoringService, c.NetworkPolicyEnabled, c.EnableKubernetesAlpha = spec.LoggingService, spec.MonitoringService, spec.NetworkPolicy, spec.EnableKubernetesAlpha
	if spec.MaintenanceWindow != v1.GKEAnyTime {
		c.MaintenanceWindow = spec.MaintenanceWindow
	}
	addons, p, private := spec.AddonsConfig, spec.IPAllocationPolicy, spec.PrivateClusterConfig
	c.ClusterAddons = blockOf(xpv1.GKEClusterAddons{HTTPLoadBalancing: addons.HTTPLoadBalancing, HorizontalPodAutoscaling: addons.HorizontalPodAutoscaling, NetworkPolicyConfig: addons.NetworkPolicyConfig})
	c.PrivateClusterConfig = blockOf(xpv1.GKEPrivateClusterConfig{
		EnablePrivateEndpoint: not(spec.EndpointAccess.Public), EnablePrivateNodes: private.EnablePrivateNodes, MasterIPv4CIDRBlock: private.MasterIPv4CIDRBlock,
	})
	addresses := xpv1.GKEIPAllocationPolicy{
		UseIPAliases: p.UseIPAliases, SubnetworkName: p.SubnetworkName, NodeIPv4CIDRBlock: p.NodeIPv4CIDRBlock,
		ClusterIPv4CIDRBlock: p.ClusterIPv4CIDRBlock, ServicesIPv4CIDRBlock: p.ServicesIPv4CIDRBlock,
		ClusterSecondaryRangeName: p.ClusterSecondaryRangeName, ServicesSecondaryRangeName: p.ServicesSecondaryRangeName,
	}
	if p.CreateSubnetwork {
		addresses.CreateSubnetwork = new(true)
	}
	c.IPAllocationPolicy, c.ClusterIPv4CIDRBlock = blockOf(addresses), p.ClusterIPv4CIDRBlock
	allowed := xpv1.GKEAuthorizedNetworks{Enabled: spec.MasterAuthorizedNetworksConfig.Enabled}
	for _, network := range spec.MasterAuthorizedNetworksConfig.CIDRBlocks {
		allowed.CIDRBlocks = append(allowed.CIDRBlocks, xpv1.GKECIDRBlock(network))
	}
	for _, network := range spec.EndpointAccess.PublicCIDRs {
		if network != everywhere {
			allowed.CIDRBlocks = append(allowed.CIDRBlocks, xpv1.GKECIDRBlock{CIDRBlock: network})
		}
	}
	if len(allowed.CIDRBlocks) > 0 {
		allowed.Enabled = new(true)
	}
	if allowed.Enabled != nil {
		c.MasterAuthorizedNetworksConfig = []xpv1.GKEAuthorizedNetworks{allowed}
	}
}
