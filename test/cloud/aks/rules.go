package aksfake

import (
	"cmp"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"k8s.io/apimachinery/pkg/util/version"

	"stockman.dev/stockman/internal/optional"
)

// offered is in order.
var offered = []string{"1.29.9", "1.30.8", "1.31.7", "1.32.4", "1.32.6", "1.33.2", "1.33.3", "1.34.1"}

const defaultVersion = "1.33"

// resolve takes a minor alone for its newest patch. It returns 0.0.0 for what is not offered.
func resolve(asked string) string {
	for _, v := range slices.Backward(offered) {
		if v == asked || strings.HasPrefix(v, asked+".") {
			return v
		}
	}
	return "0.0.0"
}

// move is resolve for what runs already, which its own minor does not upgrade.
func move(current, asked string) string {
	if strings.HasPrefix(current, asked+".") {
		return current
	}
	return resolve(asked)
}

func older(a, b string) bool { return version.MustParse(a).LessThan(version.MustParse(b)) }
func minor(v string) uint    { return version.MustParse(v).Minor() }

// rule refuses a request of which something does not hold.
func rule(holds bool, code, words string) answer {
	if holds {
		return answer{}
	}
	return invalid(code, "%s", words)
}

func first(answers ...answer) answer {
	for _, a := range answers {
		if a.status != 0 {
			return a
		}
	}
	return answer{}
}

func unchanged(name string, was, is any) answer {
	return rule(reflect.DeepEqual(was, is), "PropertyChangeNotAllowed", "Changing property '"+name+"' is not allowed.")
}

var (
	clusterName = regexp.MustCompile(`^[a-zA-Z0-9]$|^[a-zA-Z0-9][-_a-zA-Z0-9]{0,61}[a-zA-Z0-9]$`)
	dnsPrefix   = regexp.MustCompile(`^[a-zA-Z0-9]$|^[a-zA-Z0-9][-a-zA-Z0-9]{0,52}[a-zA-Z0-9]$`)
	poolName    = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	taintForm   = regexp.MustCompile(`^[^=:]+(=[^=:]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$`)
)

func defaultCluster(c *sdk.ManagedCluster) {
	c.SKU = cmp.Or(c.SKU, &sdk.ManagedClusterSKU{Name: new(sdk.ManagedClusterSKUNameBase), Tier: new(sdk.ManagedClusterSKUTierFree)})
	n := cmp.Or(c.Properties.NetworkProfile, &sdk.NetworkProfile{})
	c.Properties.NetworkProfile = n
	n.NetworkPlugin = cmp.Or(n.NetworkPlugin, new(sdk.NetworkPluginKubenet))
	n.NetworkPolicy = cmp.Or(n.NetworkPolicy, new(sdk.NetworkPolicyNone))
	n.LoadBalancerSKU = cmp.Or(n.LoadBalancerSKU, new(sdk.LoadBalancerSKUStandard))
	n.OutboundType = cmp.Or(n.OutboundType, new(sdk.OutboundTypeLoadBalancer))
	if n.ServiceCidr == nil && n.DNSServiceIP == nil {
		n.ServiceCidr, n.DNSServiceIP = new("10.0.0.0/16"), new("10.0.0.10")
	}
	if *n.NetworkPlugin == sdk.NetworkPluginKubenet || n.NetworkPluginMode != nil {
		n.PodCidr = cmp.Or(n.PodCidr, new("10.244.0.0/16"))
	}
}

func (f *Fake) checkNewCluster(name string, c sdk.ManagedCluster) answer {
	p, n := c.Properties, c.Properties.NetworkProfile
	services, _ := netip.ParsePrefix(optional.Value(n.ServiceCidr))
	dns, _ := netip.ParseAddr(optional.Value(n.DNSServiceIP))
	azure, identity := *n.NetworkPlugin == sdk.NetworkPluginAzure, optional.Value(c.Identity)
	return first(
		rule(optional.Value(c.Location) != "", "LocationRequired", "The location property is required."),
		rule(clusterName.MatchString(name), "InvalidParameter", "The cluster's name is not valid."),
		rule(dnsPrefix.MatchString(optional.Value(p.DNSPrefix)), "InvalidDNSPrefix", "The DNS prefix is not valid."),
		rule(identity.Type != nil, "InvalidParameter", "An identity or a servicePrincipalProfile is required."),
		rule((optional.Value(identity.Type) == sdk.ResourceIdentityTypeUserAssigned) == (len(identity.UserAssignedIdentities) == 1), "InvalidParameter", "A user-assigned identity must be named."),
		rule(len(*p.NodeResourceGroup) <= 80, "InvalidParameter", "The name of the node resource group is longer than 80 characters."),
		rule(f.find(groupsPath+*p.NodeResourceGroup) == nil, "NodeResourceGroupAlreadyExists", "The node resource group exists already."),
		rule(services.Contains(dns), "InvalidParameter", "serviceCidr and dnsServiceIP must be given together, the one within the other."),
		rule(azure || n.NetworkPluginMode == nil && *n.NetworkPolicy != sdk.NetworkPolicyAzure, "InvalidParameter", "That setting needs the azure network plugin."),
		rule(!azure || n.NetworkPluginMode != nil || n.PodCidr == nil, "InvalidParameter", "podCidr cannot be set with the azure plugin, but in overlay mode."),
		rule((*n.NetworkPolicy == sdk.NetworkPolicyCilium) == (optional.Value(n.NetworkDataplane) == sdk.NetworkDataplaneCilium), "InvalidParameter", "The cilium policy goes with the cilium dataplane."),
	)
}

func (f *Fake) checkCluster(c sdk.ManagedCluster) answer {
	p, access := c.Properties, optional.Value(c.Properties.APIServerAccessProfile)
	logs, entra, keys := optional.Value(p.AddonProfiles["omsagent"]), optional.Value(p.AADProfile), map[string]bool{}
	for key := range c.Tags {
		keys[strings.ToLower(key)] = true
	}
	return first(
		rule(slices.Contains(offered, *p.CurrentKubernetesVersion), "K8sVersionNotSupported", "Version "+*p.KubernetesVersion+" is not supported in this region."),
		rule(len(keys) == len(c.Tags) && len(keys) <= 50, "InvalidTag", "There may be 50 tags, whose names differ by more than case."),
		rule(!optional.Value(access.EnablePrivateCluster) || len(access.AuthorizedIPRanges) == 0, "InvalidParameter", "A private cluster cannot have authorized IP ranges."),
		rule(optional.Value(entra.Managed) || !optional.Value(p.DisableLocalAccounts) && !optional.Value(entra.EnableAzureRBAC), "BadRequest", "That setting needs managed Entra ID integration."),
		rule(!optional.Value(entra.Managed) || entra.ServerAppID == nil && entra.ClientAppID == nil, "BadRequest", "Managed Entra ID integration takes no applications."),
		rule(!optional.Value(logs.Enabled) || f.find(optional.Value(logs.Config["logAnalyticsWorkspaceResourceID"])) != nil, "GetLogAnalyticsWorkspaceError", "The workspace could not be found."),
	)
}

func checkClusterChange(c *cluster, sent sdk.ManagedCluster) answer {
	was, is := c.Properties, sent.Properties
	from, to := *was.CurrentKubernetesVersion, *is.CurrentKubernetesVersion
	return first(
		unchanged("location", c.Location, sent.Location),
		unchanged("identity", c.Identity, sent.Identity),
		unchanged("dnsPrefix", was.DNSPrefix, is.DNSPrefix),
		unchanged("nodeResourceGroup", was.NodeResourceGroup, is.NodeResourceGroup),
		unchanged("linuxProfile", was.LinuxProfile, is.LinuxProfile),
		unchanged("networkProfile", was.NetworkProfile, is.NetworkProfile),
		unchanged("enablePrivateCluster", optional.Value(optional.Value(was.APIServerAccessProfile).EnablePrivateCluster), optional.Value(optional.Value(is.APIServerAccessProfile).EnablePrivateCluster)),
		rule(!optional.Value(optional.Value(was.AADProfile).Managed) || optional.Value(optional.Value(is.AADProfile).Managed), "BadRequest", "Managed Entra ID integration cannot be turned off."),
		rule(!older(to, from) && minor(to) <= minor(from)+1, "OperationNotAllowed", "Upgrading from "+from+" to "+to+" is not allowed."),
		rule(!slices.ContainsFunc(is.AgentPoolProfiles, func(p *sdk.ManagedClusterAgentPoolProfile) bool { return c.pools[optional.Value(p.Name)] == nil }),
			"BadRequest", "A new agent pool was introduced. Use the agent pool operations."),
	)
}

func checkSkew(pool, controlPlane string) answer {
	return rule(!older(controlPlane, pool) && minor(pool)+3 >= minor(controlPlane), "NodePoolMcVersionIncompatible",
		"Node pool version "+pool+" and control plane version "+controlPlane+" are incompatible.")
}

const spotKey = "kubernetes.azure.com/scalesetpriority"

func defaultPool(p *pool) {
	p.Count, p.Mode, p.OSType = cmp.Or(p.Count, new(int32(1))), cmp.Or(p.Mode, new(sdk.AgentPoolModeUser)), cmp.Or(p.OSType, new(sdk.OSTypeLinux))
	p.MaxPods, p.OSDiskSizeGB, p.OSDiskType = cmp.Or(p.MaxPods, new(int32(250))), cmp.Or(p.OSDiskSizeGB, new(int32(128))), cmp.Or(p.OSDiskType, new(sdk.OSDiskTypeManaged))
}

func (f *Fake) checkNewPool(c *cluster, p *pool) answer {
	defaultPool(p)
	controlPlane := *c.Properties.CurrentKubernetesVersion
	p.OrchestratorVersion = cmp.Or(p.OrchestratorVersion, &controlPlane)
	p.CurrentOrchestratorVersion = new(resolve(*p.OrchestratorVersion))
	if optional.Value(p.ScaleSetPriority) == sdk.ScaleSetPrioritySpot {
		labels := map[string]*string{spotKey: new("spot")}
		maps.Copy(labels, p.NodeLabels)
		p.NodeLabels, p.NodeTaints = labels, append(p.NodeTaints, new(spotKey+"=spot:NoSchedule"))
	}
	windows := *p.OSType == sdk.OSTypeWindows
	return first(
		rule(poolName.MatchString(p.name) && (!windows || len(p.name) <= 6), "InvalidParameter", "The agent pool's name is not valid."),
		rule(strings.HasPrefix(strings.ToLower(optional.Value(p.VMSize)), "standard_"), "VMSizeNotSupported", "The VM size is not available in this location."),
		rule(!windows || *c.Properties.NetworkProfile.NetworkPlugin == sdk.NetworkPluginAzure, "AzureCNIOnlyForWindows", "Windows needs the azure network plugin."),
		rule(p.VnetSubnetID == nil || f.find(*p.VnetSubnetID) != nil, "InvalidParameter", "The subnet could not be found."),
		rule(!slices.ContainsFunc(c.sortedPools(), func(other *pool) bool { return (other.VnetSubnetID == nil) != (p.VnetSubnetID == nil) }),
			"InvalidParameter", "All agent pools must be in the same virtual network."),
		rule(!optional.Value(p.EnableAutoScaling) || optional.Value(p.MinCount) <= *p.Count && *p.Count <= optional.Value(p.MaxCount), "InvalidParameter", "count must be between minCount and maxCount."),
		checkSkew(*p.CurrentOrchestratorVersion, controlPlane),
		checkPool(p),
	)
}

func checkPool(p *pool) answer {
	system, scaling, taints := *p.Mode == sdk.AgentPoolModeSystem, optional.Value(p.EnableAutoScaling), vals(p.NodeTaints)
	return first(
		rule(scaling == (p.MinCount != nil) && scaling == (p.MaxCount != nil), "InvalidParameter", "minCount and maxCount go with enableAutoScaling, and only with it."), //nolint:gocritic // all three must agree
		rule(*p.Count <= 1000 && (!system || *p.Count > 0 && (!scaling || optional.Value(p.MinCount) > 0)), "InvalidParameter", "The count is out of range."),
		rule(!system || *p.OSType == sdk.OSTypeLinux && optional.Value(p.ScaleSetPriority) != sdk.ScaleSetPrioritySpot, "InvalidParameter", "A system pool must be Linux, and not Spot."),
		rule(!slices.ContainsFunc(taints, func(t string) bool { return !taintForm.MatchString(t) }), "InvalidNodeTaintConfig", "A taint is not valid."),
		rule(!system || !slices.ContainsFunc(taints, func(t string) bool {
			return !strings.HasPrefix(t, "CriticalAddonsOnly=") && !strings.HasSuffix(t, ":PreferNoSchedule")
		}), "SystemPoolHasRestrictedTaint", "Placing custom taints on a system pool is not supported."),
	)
}

func checkPoolChange(c *cluster, was, is *pool, to string) answer {
	from, resized := *was.CurrentOrchestratorVersion, *was.Count != *is.Count
	return first(
		unchanged("vmSize", was.VMSize, is.VMSize),
		unchanged("availabilityZones", was.AvailabilityZones, is.AvailabilityZones),
		unchanged("maxPods", was.MaxPods, is.MaxPods),
		unchanged("osDiskSizeGB", was.OSDiskSizeGB, is.OSDiskSizeGB),
		unchanged("osDiskType", was.OSDiskType, is.OSDiskType),
		unchanged("osType", was.OSType, is.OSType),
		unchanged("scaleSetPriority", was.ScaleSetPriority, is.ScaleSetPriority),
		unchanged("vnetSubnetID", was.VnetSubnetID, is.VnetSubnetID),
		unchanged("nodeLabels."+spotKey, was.NodeLabels[spotKey], is.NodeLabels[spotKey]),
		rule(!older(to, from), "OperationNotAllowed", "Upgrading from "+from+" to "+to+" is not allowed."),
		rule(from == to || !resized, "OperationNotAllowed", "A pool cannot be upgraded and scaled in one operation."),
		rule(!resized || !optional.Value(was.EnableAutoScaling) || !optional.Value(is.EnableAutoScaling), "OperationNotAllowed", "A pool that autoscales cannot be scaled by hand."),
		rule(optional.Value(was.EnableAutoScaling) || !optional.Value(is.EnableAutoScaling) || optional.Value(is.MinCount) <= *is.Count && *is.Count <= optional.Value(is.MaxCount), "InvalidParameter", "count must be between minCount and maxCount."),
		rule(*is.Mode == sdk.AgentPoolModeSystem || c.hasSystemPool(was), "OperationNotAllowed", "There has to be at least one system agent pool."),
		checkSkew(to, *c.Properties.CurrentKubernetesVersion),
	)
}
