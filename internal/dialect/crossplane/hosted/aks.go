package hosted

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
	"stockman.dev/stockman/internal/dialect/fate"
)

const noteFirstSize = "From `initProvider` it is only the first size"

var aks = cloud{field: "aksConfigV2", native: "aks", driver: "AKS", pools: "nodePools", translate: translateAKS, observe: observeAKS, keys: []key{
	{"cloudCredentialId", "credentials", noteCredential},
	{"name", "name", noteName},
	{"resourceLocation", "location", ""},
	{"resourceGroup", "resourceGroup", ""},
	{"imported", "adopt", ""},
	{"kubernetesVersion", "spec.kubernetesVersion", ""},
	{"baseUrl", "environment", "It must be that of Azure's public, US government or Chinese cloud"},
	{"authBaseUrl", "environment", "The same"},
	{"authorizedIpRanges", "endpointAccess.publicCIDRs", noteRanges},
	{"privateCluster", "endpointAccess.private", ""},
	{"dnsPrefix", "dnsPrefix", ""},
	{"httpApplicationRouting", "httpApplicationRouting", ""},
	{"linuxAdminUsername", "linuxProfile.adminUsername", ""},
	{"linuxSshPublicKey", "linuxProfile.sshPublicKey", ""},
	{"loadBalancerSku", "networkProfile.loadBalancerSKU", "Omitted, it is standard, since Azure has retired basic"},
	{"monitoring", "monitoring.enabled", ""},
	{"logAnalyticsWorkspaceName", "monitoring.workspaceName", "The workspace must exist. Omitted, one is made"},
	{"logAnalyticsWorkspaceGroup", "monitoring.workspaceResourceGroup", ""},
	{"networkDnsServiceIp", "networkProfile.dnsServiceIP", ""},
	{"networkPlugin", "networkProfile.networkPlugin", ""},
	{"networkPodCidr", "networkProfile.podCIDR", ""},
	{"networkPolicy", "networkProfile.networkPolicy", ""},
	{"networkServiceCidr", "networkProfile.serviceCIDR", ""},
	{"outboundType", "networkProfile.outboundType", ""},
	{"nodeResourceGroup", "nodeResourceGroup", ""},
	{"subnet", "subnet", ""},
	{"virtualNetwork", "subnet.virtualNetwork", ""},
	{"virtualNetworkResourceGroup", "subnet.resourceGroup", ""},
	{"tags", "tags", ""},
	{"nodePools[].name", "pools[].name", ""},
	{"nodePools[].availabilityZones", "pools[].availabilityZones", ""},
	{"nodePools[].count", "pools[].count", "Omitted, it is 1. " + noteFirstSize},
	{"nodePools[].enableAutoScaling", "pools[].autoscaling", ""},
	{"nodePools[].minCount", "pools[].autoscaling.min", ""},
	{"nodePools[].maxCount", "pools[].autoscaling.max", ""},
	{"nodePools[].labels", "pools[].labels", ""},
	{"nodePools[].maxPods", "pools[].maxPods", "Omitted, it is 110"},
	{"nodePools[].maxSurge", "pools[].maxSurge", "Omitted, it is 1"},
	{"nodePools[].mode", "pools[].mode", "Omitted, it is System if the pool can be"},
	{"nodePools[].orchestratorVersion", "pools[].kubernetesVersion", ""},
	{"nodePools[].osDiskSizeGb", "pools[].osDiskSizeGB", "Omitted, it is 128"},
	{"nodePools[].osDiskType", "pools[].osDiskType", "Omitted, it is Managed"},
	{"nodePools[].osType", "pools[].osType", ""},
	{"nodePools[].taints", "pools[].taints", ""},
	{"nodePools[].vmSize", "pools[].machineType", ""},
}, rest: fate.Table{
	{Path: "networkDockerBridgeCidr", Fate: fate.NoEffect, Note: "AKS no longer runs Docker; remove it"},
}}

// azureClouds give the addresses of each one's resource manager and sign-in. A user's own
// would be sent the credentials, so none is taken.
var azureClouds = map[v1.AzureEnvironment]struct{ base, auth []string }{
	v1.AzurePublic:     {[]string{"https://management.azure.com"}, []string{"https://login.microsoftonline.com"}},
	v1.AzureGovernment: {[]string{"https://management.usgovcloudapi.net"}, []string{"https://login.microsoftonline.us"}},
	v1.AzureChina:      {[]string{"https://management.chinacloudapi.cn"}, []string{"https://login.chinacloudapi.cn", "https://login.partner.microsoftonline.cn"}},
}

func (t *translation) azureEnvironment(c xpv1.AKSConfig) v1.AzureEnvironment {
	var byBase, byAuth v1.AzureEnvironment
	for name, known := range azureClouds {
		if slices.Contains(known.base, strings.TrimSuffix(strings.ToLower(c.BaseURL), "/")) {
			byBase = name
		}
		if slices.Contains(known.auth, strings.TrimSuffix(strings.ToLower(c.AuthBaseURL), "/")) {
			byAuth = name
		}
	}
	const unknown = "is not that of Azure's public, US government or Chinese cloud; give one such as %s, or remove it"
	switch {
	case c.BaseURL != "" && byBase == "":
		t.refuse(t.at.to("baseUrl"), unknown, azureClouds[v1.AzurePublic].base[0])
	case c.AuthBaseURL != "" && byAuth == "":
		t.refuse(t.at.to("authBaseUrl"), unknown, azureClouds[v1.AzurePublic].auth[0])
	case byBase != "" && byAuth != "" && byBase != byAuth:
		t.refuse(t.at.to("authBaseUrl"), "is of another cloud than baseUrl; remove one of them")
	}
	return cmp.Or(byBase, byAuth)
}

func translateAKS(t *translation) {
	c, declared := block.One(t.in.Parameters.AKSConfigV2), block.One(t.in.Declared.AKSConfigV2)
	spec := &v1.AKS{
		Hosted:      t.common(c.Name, c.Imported, c.KubernetesVersion),
		Environment: t.azureEnvironment(c), ResourceGroup: c.ResourceGroup, NodeResourceGroup: c.NodeResourceGroup,
		DNSPrefix: c.DNSPrefix, HTTPApplicationRouting: c.HTTPApplicationRouting,
	}
	t.cluster.Spec.AKS = spec
	spec.Credentials = t.credential(t.at.to("cloudCredentialId"), c.CloudCredentialID, azure)
	// Azure takes West Europe for westeurope.
	spec.Location = strings.ToLower(strings.ReplaceAll(t.need(t.at.to("resourceLocation"), c.ResourceLocation, "a region, such as westeurope"), " ", ""))
	spec.Tags = c.Tags
	t.aksNetwork(c, declared, spec)
	if c.LinuxSSHPublicKey != "" {
		spec.LinuxProfile = &v1.AKSLinuxProfile{AdminUsername: c.LinuxAdminUsername, SSHPublicKey: c.LinuxSSHPublicKey}
	} else {
		t.unused(t.at, "there is no linuxSshPublicKey; give one, or remove this", map[string]bool{"linuxAdminUsername": cmp.Or(c.LinuxAdminUsername, "azureuser") != "azureuser"})
	}
	if c.Monitoring != nil {
		spec.Monitoring = &v1.AKSMonitoring{Enabled: *c.Monitoring}
	}
	if ptr.Deref(c.Monitoring, false) && c.LogAnalyticsWorkspaceName != "" {
		spec.Monitoring.WorkspaceName, spec.Monitoring.WorkspaceResourceGroup = c.LogAnalyticsWorkspaceName, c.LogAnalyticsWorkspaceGroup
	} else {
		t.unused(t.at, "a workspace of yours needs monitoring and logAnalyticsWorkspaceName; give both, or remove this",
			map[string]bool{"logAnalyticsWorkspaceName": c.LogAnalyticsWorkspaceName != "", "logAnalyticsWorkspaceGroup": c.LogAnalyticsWorkspaceGroup != ""})
	}
	for i, p := range c.NodePools {
		spec.Pools = append(spec.Pools, t.aksPool(t.at.to("nodePools").item(i), p, entry(declared.NodePools, i)))
	}
}

func (t *translation) aksNetwork(c, declared xpv1.AKSConfig, spec *v1.AKS) {
	spec.NetworkProfile = v1.AKSNetworkProfile{
		NetworkPlugin:   t.choice(t.at.to("networkPlugin"), c.NetworkPlugin, "azure", "kubenet", "none"),
		NetworkPolicy:   t.choice(t.at.to("networkPolicy"), c.NetworkPolicy, "azure", "calico", "cilium", "none"),
		LoadBalancerSKU: t.choice(t.at.to("loadBalancerSku"), c.LoadBalancerSKU, "standard", "basic"),
		OutboundType:    t.choice(t.at.to("outboundType"), c.OutboundType, "loadBalancer", "managedNATGateway", "userAssignedNATGateway", "userDefinedRouting"),
		PodCIDR:         c.NetworkPodCIDR, ServiceCIDR: c.NetworkServiceCIDR, DNSServiceIP: c.NetworkDNSServiceIP,
	}
	if spec.NetworkProfile.NetworkPlugin == "azure" && !t.adopt {
		spec.NetworkProfile.PodCIDR = ""
		t.unused(t.at, "the azure plugin gives pods the subnet's addresses; remove this, or remove networkPlugin for an overlay", map[string]bool{"networkPodCidr": c.NetworkPodCIDR != ""})
	}
	spec.EndpointAccess.Private = c.PrivateCluster
	// Neither of these has ranges to take away.
	if len(c.AuthorizedIPRanges) > 0 || !ptr.Deref(c.PrivateCluster, false) && spec.NetworkProfile.LoadBalancerSKU != "basic" {
		for _, text := range ranges(c.AuthorizedIPRanges, declared.AuthorizedIPRanges) {
			if !strings.Contains(text, "/") { // Azure takes an address alone
				text += "/32"
			}
			spec.EndpointAccess.PublicCIDRs = append(spec.EndpointAccess.PublicCIDRs, text)
		}
	}
	if c.Subnet+c.VirtualNetwork+c.VirtualNetworkResourceGroup != "" {
		spec.Subnet = &v1.AKSSubnet{
			Name:           t.need(t.at.to("subnet"), c.Subnet, "the name of one in virtualNetwork"),
			VirtualNetwork: t.need(t.at.to("virtualNetwork"), c.VirtualNetwork, "the name of the network that has the subnet"),
			ResourceGroup:  c.VirtualNetworkResourceGroup,
		}
	}
}

func (t *translation) aksPool(at path, p, declared xpv1.AKSNodePool) v1.AKSPool {
	pool := v1.AKSPool{
		HostedPool: v1.HostedPool{
			Name: t.need(at.to("name"), p.Name, "the pool's name"), MachineType: p.VMSize, KubernetesVersion: version(p.OrchestratorVersion),
			Count:       orDefault(t, t.count(at.to("count"), p.Count), new(int32(1))),
			Autoscaling: t.autoscaling(at, [3]string{"enableAutoScaling", "minCount", "maxCount"}, p.EnableAutoScaling, p.MinCount, p.MaxCount),
			Labels:      labelsOr(p.Labels, declared.Labels), Taints: listOr([]v1.Taint(nil), declared.Taints),
		},
		Mode:              v1.AKSPoolMode(t.choice(at.to("mode"), p.Mode, "System", "User")),
		AvailabilityZones: p.AvailabilityZones,
		MaxPods:           orDefault(t, t.size(at.to("maxPods"), p.MaxPods), 110),
		MaxSurge:          surgeOf(orDefault(t, p.MaxSurge, "1")),
		OSDiskSizeGB:      orDefault(t, t.size(at.to("osDiskSizeGb"), p.OSDiskSizeGB), 128),
		OSDiskType:        orDefault(t, t.choice(at.to("osDiskType"), p.OSDiskType, "Managed", "Ephemeral"), "Managed"),
		OSType:            t.choice(at.to("osType"), p.OSType, "Linux", "Windows"),
	}
	for i, text := range p.Taints {
		pair, effect, ok := strings.Cut(text, ":")
		if !ok {
			t.refuse(at.to("taints").item(i), "is not a taint; write it as key=value:NoSchedule")
		}
		key, val, _ := strings.Cut(pair, "=")
		pool.Taints = append(pool.Taints, v1.Taint{Key: key, Value: val, Effect: corev1.TaintEffect(effect)})
	}
	usual := v1.AKSPoolModeSystem
	if pool.UnfitForSystem() != "" {
		usual = v1.AKSPoolModeUser
	}
	pool.Mode, pool.Count = orDefault(t, pool.Mode, usual), t.firstOnly(pool.Name, pool.Count, p.Count, declared.Count)
	return pool
}

func observeAKS(s sighting, into *xpv1.ClusterParameters) {
	spec := s.Spec.AKS
	c := xpv1.AKSConfig{
		Name: s.CloudName(), ResourceLocation: spec.Location, ResourceGroup: cmp.Or(spec.ResourceGroup, s.CloudName()), Imported: new(spec.Adopt),
		BaseURL: block.One(azureClouds[spec.Environment].base), AuthBaseURL: block.One(azureClouds[spec.Environment].auth),
		CloudCredentialID: s.credentialID(), KubernetesVersion: bare(s.Status.KubernetesVersion),
	}
	if s.matches {
		network, subnet, linux := spec.NetworkProfile, ptr.Deref(spec.Subnet, v1.AKSSubnet{}), ptr.Deref(spec.LinuxProfile, v1.AKSLinuxProfile{})
		c.NodeResourceGroup, c.DNSPrefix, c.HTTPApplicationRouting, c.Tags = spec.NodeResourceGroup, spec.DNSPrefix, spec.HTTPApplicationRouting, spec.Tags
		c.NetworkPlugin, c.NetworkPolicy, c.LoadBalancerSKU, c.OutboundType = network.NetworkPlugin, network.NetworkPolicy, network.LoadBalancerSKU, network.OutboundType
		c.NetworkPodCIDR, c.NetworkServiceCIDR, c.NetworkDNSServiceIP = network.PodCIDR, network.ServiceCIDR, network.DNSServiceIP
		c.Subnet, c.VirtualNetwork, c.VirtualNetworkResourceGroup = subnet.Name, subnet.VirtualNetwork, subnet.ResourceGroup
		c.LinuxAdminUsername, c.LinuxSSHPublicKey = linux.AdminUsername, linux.SSHPublicKey
		c.PrivateCluster, c.AuthorizedIPRanges = cmp.Or(spec.EndpointAccess.Private, not(spec.EndpointAccess.Public)), spec.EndpointAccess.PublicCIDRs
		if logs := spec.Monitoring; logs != nil {
			c.Monitoring, c.LogAnalyticsWorkspaceName, c.LogAnalyticsWorkspaceGroup = new(logs.Enabled), logs.WorkspaceName, logs.WorkspaceResourceGroup
		}
	}
	for _, seen := range s.pools {
		pool, _ := listed(s, spec.Pools, seen.Name)
		p := xpv1.AKSNodePool{
			Name: seen.Name, OrchestratorVersion: bare(seen.KubernetesVersion), Count: number(seen.Count),
			VMSize: pool.MachineType, Mode: string(pool.Mode), AvailabilityZones: pool.AvailabilityZones, Labels: pool.Labels, MaxPods: nonZero(pool.MaxPods),
			MaxSurge: cmp.Or(pool.MaxSurge, new(intstr.FromString(""))).String(), OSDiskSizeGB: nonZero(pool.OSDiskSizeGB), OSDiskType: pool.OSDiskType, OSType: pool.OSType,
		}
		if bounds := pool.Autoscaling; bounds != nil {
			p.EnableAutoScaling, p.MinCount, p.MaxCount = new(true), number(&bounds.Min), number(&bounds.Max)
		}
		for _, taint := range pool.Taints {
			p.Taints = append(p.Taints, strings.TrimSuffix(taint.Key+"="+taint.Value, "=")+":"+string(taint.Effect))
		}
		c.NodePools = append(c.NodePools, p)
	}
	into.AKSConfigV2 = []xpv1.AKSConfig{c}
}

func surgeOf(text string) *intstr.IntOrString {
	if text == "" {
		return nil
	}
	return new(intstr.FromString(text))
}
