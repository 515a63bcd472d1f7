package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// maxNodeGroup and maxDNSPrefix are AKS's limits on the length of those names.
const maxNodeGroup, maxDNSPrefix = 80, 54

// create makes the cluster with one System pool. The rest follows as changes to it.
func (p *plan) create() {
	modes, sound := p.modes()
	if !sound {
		p.refuse("cluster", "create", noSystemPool)
		return
	}
	first := p.spec.Pools[slices.IndexFunc(p.spec.Pools, func(pool v1.AKSPool) bool { return modes[pool.Name] == v1.AKSPoolModeSystem })]
	if !p.hasGroup {
		p.add("resource group "+p.group, "create", func(ctx context.Context) error {
			// A PUT would put our tag on one that someone has made since.
			if found, err := get[progress](ctx, p.session, p.groupRef()); found != nil || err != nil {
				return err
			}
			return p.put(ctx, p.groupRef(), resource[progress]{Location: p.spec.Location, Tags: p.target.Tags()})
		})
	}
	p.add("cluster", "create, with pool "+first.Name, func(ctx context.Context) error {
		cluster, err := p.newCluster(first)
		if err == nil {
			_, err = p.clusters.BeginCreateOrUpdate(ctx, p.group, p.name, cluster, &sdk.ManagedClustersClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
		}
		return err
	})
	for _, pool := range p.spec.Pools {
		if pool.Name != first.Name {
			p.add("pool "+pool.Name, "add", nil)
		}
	}
	if optional.Value(p.spec.Monitoring).Enabled {
		p.add("cluster", "turn on monitoring", nil)
	}
}

func (p *plan) newCluster(first v1.AKSPool) (sdk.ManagedCluster, error) {
	// A cluster starts at the version of its first pool. If that is held back, an upgrade follows.
	version := cmp.Or(p.target.Spec.KubernetesVersion, first.KubernetesVersion)
	if cloud.Older(first.KubernetesVersion, version) {
		version = first.KubernetesVersion
	}
	// The SDK has two types for a pool, which are alike on the wire.
	profile := &sdk.ManagedClusterAgentPoolProfile{Name: &first.Name}
	wire, err := json.Marshal(p.newPool(first, v1.AKSPoolModeSystem, version))
	if err == nil {
		err = json.Unmarshal(wire, profile)
	}

	spec := p.spec
	private, _ := spec.Private()
	properties := &sdk.ManagedClusterProperties{
		KubernetesVersion:      optional.Of(bare(version)),
		DNSPrefix:              new(cmp.Or(spec.DNSPrefix, strings.Trim(strings.ReplaceAll(p.name[:min(len(p.name), maxDNSPrefix)], "_", "-"), "-"))),
		NodeResourceGroup:      optional.Of(spec.NodeResourceGroup),
		EnableRBAC:             new(true),
		AADProfile:             &sdk.ManagedClusterAADProfile{Managed: new(true), EnableAzureRBAC: new(true), AdminGroupObjectIDs: ptrs(optional.Value(spec.AADProfile).AdminGroupObjectIDs)},
		DisableLocalAccounts:   cmp.Or(spec.DisableLocalAccounts, new(true)),
		APIServerAccessProfile: &sdk.ManagedClusterAPIServerAccessProfile{EnablePrivateCluster: optional.Of(private)},
		NetworkProfile:         newNetwork(spec.NetworkProfile),
		AgentPoolProfiles:      []*sdk.ManagedClusterAgentPoolProfile{profile},
	}
	if ranges := publicRanges(spec.EndpointAccess.PublicCIDRs); ranges != nil {
		properties.APIServerAccessProfile.AuthorizedIPRanges = ptrs(ranges)
	}
	// AKS refuses a cluster when the name that it would choose is too long.
	if spec.NodeResourceGroup == "" && len("MC_"+p.group+"_"+p.name+"_"+spec.Location) > maxNodeGroup {
		properties.NodeResourceGroup = new("MC_stockman-" + p.target.ID)
	}
	if linux := spec.LinuxProfile; linux != nil {
		properties.LinuxProfile = &sdk.LinuxProfile{
			AdminUsername: new(cmp.Or(linux.AdminUsername, "azureuser")),
			SSH:           &sdk.SSHConfiguration{PublicKeys: []*sdk.SSHPublicKey{{KeyData: new(strings.TrimSpace(linux.SSHPublicKey))}}},
		}
	}
	if optional.Value(spec.HTTPApplicationRouting) {
		properties.AddonProfiles = map[string]*sdk.ManagedClusterAddonProfile{routingAddon: {Enabled: new(true)}}
	}

	cluster := sdk.ManagedCluster{
		Location: &spec.Location, Tags: ptrMap(p.target.Tags()), Properties: properties,
		SKU:      &sdk.ManagedClusterSKU{Name: new(sdk.ManagedClusterSKUNameBase), Tier: new(cmp.Or(sdk.ManagedClusterSKUTier(spec.Tier), sdk.ManagedClusterSKUTierFree))},
		Identity: &sdk.ManagedClusterIdentity{Type: new(sdk.ResourceIdentityTypeSystemAssigned)},
	}
	if id := spec.UserAssignedIdentityID; id != "" {
		cluster.Identity = &sdk.ManagedClusterIdentity{
			Type:                   new(sdk.ResourceIdentityTypeUserAssigned),
			UserAssignedIdentities: map[string]*sdk.ManagedServiceIdentityUserAssignedIdentitiesValue{id: {}},
		}
	}
	return cluster, err
}

func newNetwork(spec v1.AKSNetworkProfile) *sdk.NetworkProfile {
	if spec.NetworkPlugin == "" {
		spec.NetworkPlugin, spec.NetworkPluginMode = string(sdk.NetworkPluginAzure), string(sdk.NetworkPluginModeOverlay)
	}
	// AKS takes neither of these without the other.
	if services, err := netip.ParsePrefix(spec.ServiceCIDR); err == nil && spec.DNSServiceIP == "" {
		address := services.Masked().Addr()
		for range 10 {
			address = address.Next()
		}
		spec.DNSServiceIP = address.String()
	}
	network := &sdk.NetworkProfile{
		NetworkPlugin:     new(sdk.NetworkPlugin(spec.NetworkPlugin)),
		NetworkPluginMode: optional.Of(sdk.NetworkPluginMode(spec.NetworkPluginMode)),
		NetworkPolicy:     optional.Of(sdk.NetworkPolicy(spec.NetworkPolicy)),
		PodCidr:           optional.Of(spec.PodCIDR),
		ServiceCidr:       optional.Of(spec.ServiceCIDR),
		DNSServiceIP:      optional.Of(spec.DNSServiceIP),
		LoadBalancerSKU:   optional.Of(sdk.LoadBalancerSKU(spec.LoadBalancerSKU)),
		OutboundType:      optional.Of(sdk.OutboundType(spec.OutboundType)),
	}
	if optional.Value(network.NetworkPolicy) == sdk.NetworkPolicyCilium {
		network.NetworkDataplane = new(sdk.NetworkDataplaneCilium)
	}
	return network
}
