package aks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

const routingAddon = "httpApplicationRouting"

// plan gathers Changes. No refusal holds up a change that can be made.
type plan struct {
	observed
	changes, refusals []cloud.Change
}

// Changes implements cloud.Driver.
func (d *driver) Changes(t cloud.Target, state *cloud.State) []cloud.Change {
	o, _ := state.Detail.(*observed)
	p := &plan{observed: *o}
	p.target, p.spec = t, t.Spec.AKS
	if p.cluster == nil {
		p.create()
		return append(p.changes, p.refusals...)
	}
	if have := optional.Value(p.cluster.Location); !strings.EqualFold(have, p.spec.Location) {
		p.refuse("cluster", "move to "+p.spec.Location, fmt.Sprintf("it is in %s, and AKS cannot move it; make a Cluster with that location", have))
		return p.refusals
	}
	p.access()
	p.endpoint()
	p.settings()
	p.upgrade()
	p.poolChanges()
	p.monitoring()
	p.retries()
	p.fixedSettings()
	return append(p.changes, p.refusals...)
}

func (p *plan) add(object, action string, call func(context.Context) error) {
	p.changes = append(p.changes, cloud.Change{Object: object, Action: action, Call: call})
}

// replacingNodes marks the change that was added last.
func (p *plan) replacingNodes() { p.changes[len(p.changes)-1].ReplacesNodes = true }

func (p *plan) refuse(object, action, why string) {
	p.refusals = append(p.refusals, cloud.Change{Object: object, Action: action, Refusal: why})
}

// set changes those of the cluster's properties that are given.
func (p *plan) set(action string, sparse sdk.ManagedClusterProperties) {
	p.add("cluster", action, p.update(p.clusterID(), sdk.ManagedCluster{Properties: &sparse}))
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// publicRanges returns them as AKS takes them, where none means all.
func publicRanges(cidrs []string) (ranges []string) {
	for _, cidr := range cidrs {
		if cidr == "0.0.0.0/0" {
			return nil
		} else if !strings.Contains(cidr, "/") {
			cidr += "/32"
		}
		ranges = append(ranges, cidr)
	}
	return ranges
}

func (p *plan) endpoint() {
	have, want := optional.Value(p.cluster.Properties.APIServerAccessProfile), publicRanges(p.spec.EndpointAccess.PublicCIDRs)
	if len(p.spec.EndpointAccess.PublicCIDRs) == 0 || cloud.SameSet(publicRanges(vals(have.AuthorizedIPRanges)), want) {
		return
	}
	action := "allow its API to " + cmp.Or(strings.Join(want, ", "), "all addresses")
	if optional.Value(have.EnablePrivateCluster) {
		p.refuse("cluster", action, "a private cluster has no public address; remove endpointAccess.publicCIDRs")
		return
	}
	p.set(action, sdk.ManagedClusterProperties{APIServerAccessProfile: &sdk.ManagedClusterAPIServerAccessProfile{AuthorizedIPRanges: ptrs(want)}})
}

func (p *plan) settings() {
	// Compared in the spec's spelling, a tag is not set again for its case alone.
	has, tags := valMap(p.cluster.Tags), map[string]string{}
	for key, value := range has {
		tags[spelling(p.spec.Tags, key)] = value
	}
	if diff := p.target.DiffTags(tags, func(key string) bool { return strings.HasPrefix(key, "aks-managed-") }); !diff.Empty() {
		patch := map[string]*string{}
		for key, value := range mapPatch(diff) {
			patch[spelling(has, key)] = value
		}
		p.add("cluster", "tags: "+diff.String(), p.update(p.clusterID(), sdk.ManagedCluster{Tags: patch}))
	}
	if want := sdk.ManagedClusterSKUTier(p.spec.Tier); want != "" && want != optional.Value(optional.Value(p.cluster.SKU).Tier) {
		p.add("cluster", "move to the "+p.spec.Tier+" tier", p.update(p.clusterID(), sdk.ManagedCluster{SKU: &sdk.ManagedClusterSKU{Tier: &want}}))
	}
	if want := p.spec.HTTPApplicationRouting; want != nil && *want != optional.Value(p.addon(routingAddon).Enabled) {
		p.setAddon("turn "+onOff(*want)+" HTTP application routing", routingAddon, sdk.ManagedClusterAddonProfile{Enabled: want})
	}
}

func (o *observed) addon(name string) sdk.ManagedClusterAddonProfile {
	all := o.cluster.Properties.AddonProfiles
	return optional.Value(all[spelling(all, name)])
}

func (p *plan) setAddon(action, name string, sparse sdk.ManagedClusterAddonProfile) {
	name = spelling(p.cluster.Properties.AddonProfiles, name)
	p.set(action, sdk.ManagedClusterProperties{AddonProfiles: map[string]*sdk.ManagedClusterAddonProfile{name: &sparse}})
}

// retries sends again, as it is, what Azure failed to finish; nothing else clears that state.
// They come after the other changes, one of which may be the cure.
func (p *plan) retries() {
	for _, object := range slices.Sorted(maps.Keys(p.failures)) {
		action := "try again, after: " + p.failures[object]
		switch name, isPool := strings.CutPrefix(object, "pool "); {
		case slices.ContainsFunc(p.changes, func(c cloud.Change) bool { return c.Object == object }):
		case isPool && p.listed(name):
			p.add(object, action, p.update(p.poolID(name), sdk.AgentPool{}))
		case !isPool && !p.spec.Adopt:
			p.add(object, action, p.update(p.clusterID(), sdk.ManagedCluster{}))
		}
	}
}

// fixed is a field that AKS sets for good. want is empty if the spec omits it.
type fixed struct{ field, have, want string }

func (p *plan) refuseFixed(object, remedy string, fields []fixed) {
	for _, f := range fields {
		if f.want != "" && !strings.EqualFold(f.have, f.want) {
			p.refuse(object, fmt.Sprintf("change %s from %.200s to %.200s", f.field, cmp.Or(f.have, "none"), f.want),
				fmt.Sprintf("AKS cannot change %s in place; put it back, or %s", f.field, remedy))
		}
	}
}

func (p *plan) fixedSettings() {
	have, spec := p.cluster.Properties, p.spec
	network, wantNetwork := optional.Value(have.NetworkProfile), spec.NetworkProfile
	linux, wantLinux := optional.Value(have.LinuxProfile), optional.Value(spec.LinuxProfile)
	var key, subnet, private string
	if keys := optional.Value(linux.SSH).PublicKeys; len(keys) > 0 {
		key = optional.Value(keys[0].KeyData)
	}
	if p.inSubnet() {
		subnet = p.subnetID()
	} else if len(p.nodes) > 0 {
		subnet = optional.Value(p.nodes[0].VnetSubnetID)
	}
	if want, given := spec.Private(); given {
		private = fmt.Sprint(want)
	}
	p.refuseFixed("cluster", "make another cluster", []fixed{
		{"endpointAccess.private", fmt.Sprint(optional.Value(optional.Value(have.APIServerAccessProfile).EnablePrivateCluster)), private},
		{"dnsPrefix", optional.Value(have.DNSPrefix), spec.DNSPrefix},
		{"nodeResourceGroup", optional.Value(have.NodeResourceGroup), spec.NodeResourceGroup},
		{"userAssignedIdentityID", strings.Join(slices.Collect(maps.Keys(optional.Value(p.cluster.Identity).UserAssignedIdentities)), ", "), spec.UserAssignedIdentityID},
		{"subnet", subnet, p.subnetID()},
		{"linuxProfile.adminUsername", optional.Value(linux.AdminUsername), wantLinux.AdminUsername},
		{"linuxProfile.sshPublicKey", strings.TrimSpace(key), strings.TrimSpace(wantLinux.SSHPublicKey)},
		{"networkProfile.networkPlugin", string(optional.Value(network.NetworkPlugin)), wantNetwork.NetworkPlugin},
		{"networkProfile.networkPluginMode", string(optional.Value(network.NetworkPluginMode)), wantNetwork.NetworkPluginMode},
		{"networkProfile.networkPolicy", string(cmp.Or(optional.Value(network.NetworkPolicy), sdk.NetworkPolicyNone)), wantNetwork.NetworkPolicy},
		{"networkProfile.podCIDR", optional.Value(network.PodCidr), wantNetwork.PodCIDR},
		{"networkProfile.serviceCIDR", optional.Value(network.ServiceCidr), wantNetwork.ServiceCIDR},
		{"networkProfile.dnsServiceIP", optional.Value(network.DNSServiceIP), wantNetwork.DNSServiceIP},
		{"networkProfile.loadBalancerSKU", string(optional.Value(network.LoadBalancerSKU)), wantNetwork.LoadBalancerSKU},
		{"networkProfile.outboundType", string(optional.Value(network.OutboundType)), wantNetwork.OutboundType},
	})
}
