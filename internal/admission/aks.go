package admission

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "stockman.dev/stockman/api/v1"
)

// azureForm is Azure's rule for some text. Names become parts of URLs, so none may hold a slash.
type azureForm struct{ pattern, advice string }

var (
	azureUUID      = azureForm{`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`, "give its ID, which is a UUID"}
	azureGroup     = azureForm{`[\pL\pN_().-]*[\pL\pN_()-]`, "use letters, digits and _().-, with no dot at the end"}
	azureNetwork   = azureForm{`[a-zA-Z0-9]([\w.-]*\w)?`, "use letters, digits and _.-, starting with a letter or digit"}
	azureWorkspace = azureForm{`[a-zA-Z0-9][a-zA-Z0-9-]{2,}[a-zA-Z0-9]`, "give the workspace's name, not its ID"}
	azureIdentity  = azureForm{`(?i)/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.ManagedIdentity/userAssignedIdentities/[^/]+`, "give the identity's whole resource ID"}
	aksName        = azureForm{`[a-zA-Z0-9]([\w-]{0,61}[a-zA-Z0-9])?`, "use up to 63 letters, digits, '-' and '_', with a letter or digit at each end"}
	aksDNSPrefix   = azureForm{`[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`, "use letters, digits and '-', with a letter or digit at each end"}
	aksUser        = azureForm{`[a-zA-Z][\w-]*`, "use letters, digits, '-' and '_', starting with a letter"}
	aksPool        = azureForm{`[a-z][a-z0-9]{0,11}`, "use up to 12 lower-case letters and digits, starting with a letter"}
	aksWindowsPool = azureForm{`[a-z][a-z0-9]{0,5}`, "for Windows, use up to 6 lower-case letters and digits, starting with a letter"}
	aksSurge       = azureForm{`[1-9][0-9]*|([1-9][0-9]?|100)%`, "write a count of at least 1, or a percentage such as 33%"}
)

const aksMaxNodes = 1000

type aksCheck struct{ errs field.ErrorList }

func (c *aksCheck) refuseIf(wrong bool, at *field.Path, format string, args ...any) {
	if wrong {
		c.errs = append(c.errs, field.Forbidden(at, fmt.Sprintf(format, args...)))
	}
}

func (c *aksCheck) need(at *field.Path, text string, form azureForm) {
	if !regexp.MustCompile(`^(?:` + form.pattern + `)$`).MatchString(text) {
		c.errs = append(c.errs, field.Invalid(at, text, "is not what Azure takes here; "+form.advice))
	}
}

func (c *aksCheck) allow(at *field.Path, text string, form azureForm) {
	if text != "" {
		c.need(at, text, form)
	}
}

// checkAKS refuses what AKS would, and changes of what it cannot change. old may be nil.
func checkAKS(spec, old *v1.AKS, path *field.Path) field.ErrorList {
	c := &aksCheck{}
	c.names(spec, path)
	c.access(spec, path)
	c.network(spec, path.Child("networkProfile"))
	c.tags(spec.Tags, path.Child("tags"))
	for i, pool := range spec.Pools {
		c.pool(spec, pool, path.Child("pools").Index(i))
	}
	if old != nil {
		c.changes(spec, old, path)
	}
	// A cluster that keeps unlisted pools may have its System pool among them.
	c.refuseIf(spec.DeletesUnlistedPools() && (!spec.Adopt || len(spec.Pools) > 0) && !slices.ContainsFunc(spec.Pools, func(p v1.AKSPool) bool {
		return p.Mode == v1.AKSPoolModeSystem || p.Mode == "" && p.UnfitForSystem() == ""
	}), path.Child("pools"), "has none that can be the System pool, which AKS needs; list a Linux pool with at least one machine, and no taint but CriticalAddonsOnly")
	return c.errs
}

func (c *aksCheck) names(spec *v1.AKS, at *field.Path) {
	c.allow(at.Child("name"), spec.Name, aksName)
	c.allow(at.Child("subscriptionID"), spec.SubscriptionID, azureUUID)
	c.allow(at.Child("resourceGroup"), spec.ResourceGroup, azureGroup)
	c.allow(at.Child("nodeResourceGroup"), spec.NodeResourceGroup, azureGroup)
	c.refuseIf(spec.NodeResourceGroup != "" && strings.EqualFold(spec.NodeResourceGroup, cmp.Or(spec.ResourceGroup, spec.Name)),
		at.Child("nodeResourceGroup"), "is the cluster's own group, and AKS needs a new one; give another name, or remove it")
	c.allow(at.Child("dnsPrefix"), spec.DNSPrefix, aksDNSPrefix)
	c.allow(at.Child("userAssignedIdentityID"), spec.UserAssignedIdentityID, azureIdentity)
	if subnet := spec.Subnet; subnet != nil {
		c.need(at.Child("subnet", "name"), subnet.Name, azureNetwork)
		c.need(at.Child("subnet", "virtualNetwork"), subnet.VirtualNetwork, azureNetwork)
		c.allow(at.Child("subnet", "resourceGroup"), subnet.ResourceGroup, azureGroup)
	}
	if logs := spec.Monitoring; logs != nil {
		c.allow(at.Child("monitoring", "workspaceName"), logs.WorkspaceName, azureWorkspace)
		c.allow(at.Child("monitoring", "workspaceResourceGroup"), logs.WorkspaceResourceGroup, azureGroup)
		c.refuseIf(logs.WorkspaceName == "" && logs.WorkspaceResourceGroup != "", at.Child("monitoring", "workspaceResourceGroup"), "needs workspaceName; give that, or remove this")
	}
}

func (c *aksCheck) access(spec *v1.AKS, at *field.Path) {
	c.refuseIf(spec.Credentials.ServerIdentity && spec.SubscriptionID == "", at.Child("subscriptionID"), "is needed with serverIdentity; give the subscription's ID")
	private, _ := spec.Private()
	public, ranges := spec.EndpointAccess.Public, spec.EndpointAccess.PublicCIDRs
	c.refuseIf(private && public != nil && *public, at.Child("endpointAccess"), "in AKS the API is either public or private; choose one")
	c.refuseIf(private && public == nil && len(ranges) > 0, at.Child("endpointAccess", "publicCIDRs"), "a private cluster has no public address; remove one of them")
	c.refuseIf(spec.NetworkProfile.LoadBalancerSKU == "basic" && (private || len(ranges) > 0), at.Child("endpointAccess"), "cannot be limited with a basic load balancer; use standard")
	if spec.AADProfile != nil {
		for i, id := range spec.AADProfile.AdminGroupObjectIDs {
			c.need(at.Child("aadProfile", "adminGroupObjectIDs").Index(i), id, azureUUID)
		}
	}
	if linux := spec.LinuxProfile; linux != nil {
		c.allow(at.Child("linuxProfile", "adminUsername"), linux.AdminUsername, aksUser)
		// It is not quoted, in case it is a private key.
		_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(linux.SSHPublicKey))
		c.refuseIf(err != nil || strings.Contains(strings.TrimSpace(linux.SSHPublicKey), "\n"), at.Child("linuxProfile", "sshPublicKey"), "is not one public key; give the line of a .pub file")
	}
}

func (c *aksCheck) network(spec *v1.AKS, at *field.Path) {
	network := spec.NetworkProfile
	parse := func(name, text string) netip.Prefix {
		prefix, err := netip.ParsePrefix(text)
		c.refuseIf(text != "" && (err != nil || prefix != prefix.Masked()), at.Child(name), "%s is not a range; write it as 10.0.0.0/16", brief(text))
		return prefix
	}
	pods, services := parse("podCIDR", network.PodCIDR), parse("serviceCIDR", network.ServiceCIDR)
	c.refuseIf(pods.Overlaps(services), at.Child("podCIDR"), "overlaps serviceCIDR; give ranges that are apart")
	if spec.Adopt {
		return // the cloud has the rest of its network, whatever the spec omits
	}
	if network.DNSServiceIP != "" {
		dns, _ := netip.ParseAddr(network.DNSServiceIP)
		c.refuseIf(!services.Contains(dns) || dns.Compare(services.Addr().Next()) <= 0, at.Child("dnsServiceIP"), "is not a free address of serviceCIDR; give that range, and an address after its first")
	}
	azure := cmp.Or(network.NetworkPlugin, "azure") == "azure"
	c.refuseIf(!azure && network.NetworkPluginMode != "", at.Child("networkPluginMode"), "is only for the azure plugin; remove it")
	c.refuseIf(!azure && (network.NetworkPolicy == "azure" || network.NetworkPolicy == "cilium"), at.Child("networkPolicy"), "needs the azure plugin; use that, or calico")
	c.refuseIf(network.NetworkPlugin == "azure" && network.NetworkPluginMode == "" && network.PodCIDR != "", at.Child("podCIDR"),
		"is not used when pods have the subnet's addresses; remove it, or set networkPluginMode: overlay")
	c.refuseIf(spec.Subnet == nil && strings.HasPrefix(network.OutboundType, "user"), at.Child("outboundType"), "needs a subnet that has that route or gateway; give subnet")
	c.refuseIf(spec.Subnet != nil && network.OutboundType == "managedNATGateway", at.Child("outboundType"), "is only for a network that AKS makes; use userAssignedNATGateway")
}

func (c *aksCheck) tags(tags map[string]string, at *field.Path) {
	seen := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		c.refuseIf(key == "" || len(key) > 512 || strings.ContainsAny(key, `<>%&\?/`), at.Key(key), "%s", `cannot be a tag's name in Azure; use up to 512 characters, with none of <>%&\?/`)
		c.refuseIf(len([]rune(tags[key])) > 256, at.Key(key), "is too long for Azure; use up to 256 characters")
		other, twice := seen[strings.ToLower(key)]
		c.refuseIf(twice, at.Key(key), "is the same tag as %s, since Azure ignores case; remove one", brief(other))
		seen[strings.ToLower(key)] = key
	}
}

func (c *aksCheck) pool(spec *v1.AKS, pool v1.AKSPool, at *field.Path) {
	if pool.OSType == "Windows" {
		c.need(at.Child("name"), pool.Name, aksWindowsPool)
		c.refuseIf(spec.NetworkProfile.NetworkPlugin == "kubenet", at.Child("osType"), "Windows does not work with kubenet; use the azure plugin")
	} else {
		c.need(at.Child("name"), pool.Name, aksPool)
	}
	if pool.MaxSurge != nil {
		c.need(at.Child("maxSurge"), pool.MaxSurge.String(), aksSurge)
		c.refuseIf(pool.ScaleSetPriority == "Spot", at.Child("maxSurge"), "a Spot pool cannot surge; remove it")
	}
	c.refuseIf(pool.Mode == v1.AKSPoolModeSystem && pool.UnfitForSystem() != "", at.Child("mode"), "cannot be System for a pool that %s; use User, and another pool for System", pool.UnfitForSystem())
	c.refuseIf(pool.FirstCount() > aksMaxNodes || pool.Autoscaling != nil && pool.Autoscaling.Max > aksMaxNodes, at, "has more than the %d machines that AKS allows a pool; add another pool", aksMaxNodes)
	for _, key := range slices.Sorted(maps.Keys(pool.Labels)) {
		c.refuseIf(strings.HasPrefix(key, "kubernetes.azure.com/") && !spec.Adopt, at.Child("labels").Key(key), "is AKS's own to set; remove it")
	}
}

// aksFixed is a field that AKS sets for good, as the spec has it and had it.
type aksFixed struct{ name, is, was string }

// keep lets a field be added or dropped, since what was omitted may be what the cloud has. The driver can tell.
func (c *aksCheck) keep(at *field.Path, remedy string, fields []aksFixed) {
	for _, f := range fields {
		c.refuseIf(f.is != "" && f.was != "" && !strings.EqualFold(f.is, f.was), at.Child(f.name), "cannot be changed in AKS; put it back, or %s", remedy)
	}
}

func (c *aksCheck) changes(spec, old *v1.AKS, at *field.Path) {
	// These say where the cluster and its role on the subnet are found, so they may not come or go either.
	where := func(s *v1.AKS) []string {
		group, subnet := cmp.Or(s.ResourceGroup, s.Name), ""
		if s.Subnet != nil && !s.Adopt {
			subnet = cmp.Or(s.Subnet.ResourceGroup, group) + "/" + s.Subnet.VirtualNetwork + "/" + s.Subnet.Name
		}
		return []string{string(s.Environment), s.SubscriptionID, group, subnet}
	}
	is, was := where(spec), where(old)
	for i, name := range []string{"environment", "subscriptionID", "resourceGroup", "subnet"} {
		// But to move from a Secret to the server's identity, the spec must take over from the Secret.
		takesOver := i < 2 && was[i] == "" && spec.Credentials.ServerIdentity && !old.Credentials.ServerIdentity
		c.refuseIf(!strings.EqualFold(is[i], was[i]) && !takesOver, at.Child(name), "cannot be changed; put it back, or make another Cluster")
	}

	private := func(s *v1.AKS) string {
		if private, given := s.Private(); given || !s.Adopt {
			return fmt.Sprint(private)
		}
		return ""
	}
	linux, oldLinux := cmp.Or(spec.LinuxProfile, &v1.AKSLinuxProfile{}), cmp.Or(old.LinuxProfile, &v1.AKSLinuxProfile{})
	network, oldNetwork := spec.NetworkProfile, old.NetworkProfile
	c.keep(at, "make another Cluster", []aksFixed{
		{"endpointAccess.private", private(spec), private(old)},
		{"nodeResourceGroup", spec.NodeResourceGroup, old.NodeResourceGroup},
		{"dnsPrefix", spec.DNSPrefix, old.DNSPrefix},
		{"userAssignedIdentityID", spec.UserAssignedIdentityID, old.UserAssignedIdentityID},
		{"linuxProfile.adminUsername", linux.AdminUsername, oldLinux.AdminUsername},
		{"linuxProfile.sshPublicKey", strings.TrimSpace(linux.SSHPublicKey), strings.TrimSpace(oldLinux.SSHPublicKey)},
		{"networkProfile.networkPlugin", network.NetworkPlugin, oldNetwork.NetworkPlugin},
		{"networkProfile.networkPolicy", network.NetworkPolicy, oldNetwork.NetworkPolicy},
		{"networkProfile.podCIDR", network.PodCIDR, oldNetwork.PodCIDR},
		{"networkProfile.serviceCIDR", network.ServiceCIDR, oldNetwork.ServiceCIDR},
		{"networkProfile.dnsServiceIP", network.DNSServiceIP, oldNetwork.DNSServiceIP},
		{"networkProfile.loadBalancerSKU", network.LoadBalancerSKU, oldNetwork.LoadBalancerSKU},
		{"networkProfile.outboundType", network.OutboundType, oldNetwork.OutboundType},
	})

	number := func(n int32) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }
	zones := func(all []string) string { return strings.Join(slices.Sorted(slices.Values(all)), ",") }
	for i, pool := range spec.Pools {
		if found := slices.IndexFunc(old.Pools, func(p v1.AKSPool) bool { return p.Name == pool.Name }); found >= 0 {
			before := old.Pools[found]
			c.keep(at.Child("pools").Index(i), "give the pool a new name, which replaces it", []aksFixed{
				{"machineType", pool.MachineType, before.MachineType},
				{"availabilityZones", zones(pool.AvailabilityZones), zones(before.AvailabilityZones)},
				{"maxPods", number(pool.MaxPods), number(before.MaxPods)},
				{"osDiskSizeGB", number(pool.OSDiskSizeGB), number(before.OSDiskSizeGB)},
				{"osDiskType", pool.OSDiskType, before.OSDiskType},
				{"osType", pool.OSType, before.OSType},
				{"scaleSetPriority", pool.ScaleSetPriority, before.ScaleSetPriority},
			})
		}
	}
}
