package converge

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// nodeAddresses lists those that the cluster would use of a connected machine, which may
// be malformed. One of a family that it lacks is left out.
func (p *pass) nodeAddresses(m *engine.Machine) []string {
	addresses := []string{m.Report.Host.Address}
	for _, cidr := range p.Spec.Network.PodCIDRs {
		if address := render.AddressIn(cidr, m.Report.Host); address != "" && address != addresses[0] {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// ownRanges are those of the cluster's pods and Services.
func (p *pass) ownRanges() []netip.Prefix {
	var ranges []netip.Prefix
	for _, cidr := range slices.Concat(p.Spec.Network.PodCIDRs, p.Spec.Network.ServiceCIDRs) {
		ranges = append(ranges, netip.MustParsePrefix(cidr))
	}
	return ranges
}

// unfitAddresses says why a machine's addresses will not do. If they will, it claims
// them in owners.
func (p *pass) unfitAddresses(m *engine.Machine, owners map[string]engine.Peer, ranges []netip.Prefix) string {
	host, addresses := m.Report.Host, p.nodeAddresses(m)
	for _, text := range addresses {
		address, err := netip.ParseAddr(text)
		if err != nil || !address.IsGlobalUnicast() || address.Is4In6() || address.Zone() != "" || address.String() != text ||
			text != host.Address && address.Is4() {
			return fmt.Sprintf("its address, %q, is not one that other nodes can reach", text)
		}
		for _, cidr := range ranges {
			if cidr.Contains(address) {
				return fmt.Sprintf("its address, %s, is inside the cluster's own range %s", address, cidr)
			}
		}
		if owner, taken := owners[text]; taken && owner.ID != m.ID {
			return fmt.Sprintf("its address, %s, is also machine %s's", address, owner.Name)
		}
	}
	for _, address := range addresses {
		owners[address] = m.Peer()
	}
	return ""
}

// lacksFamily reports whether a connected machine has no address for one of the cluster's
// families, and says so.
func (p *pass) lacksFamily(m *engine.Machine) bool {
	host := m.Report.Host
	at := slices.IndexFunc(p.Spec.Network.PodCIDRs, func(cidr string) bool { return render.AddressIn(cidr, host) == "" })
	if at < 0 || m.Deleting {
		return at >= 0
	}
	if cidr := p.Spec.Network.PodCIDRs[at]; strings.Contains(cidr, ":") {
		p.wait(m, engine.AddressMissing, "it has no IPv6 address, which the pod range "+cidr+" needs",
			"Give the interface that has "+host.Address+" a global or unique local one, and it goes on by itself.")
	} else {
		p.wait(m, engine.AddressMissing, "its address, "+host.Address+", is not IPv4, which the pod range "+cidr+" needs",
			"Remove the machine, and add it again with an IPv4 internalAddress or --address.")
	}
	return true
}

// lacksNetwork reports whether a connected machine's Node waits for an add-on to bring
// the pod network.
func (p *pass) lacksNetwork(m *engine.Machine) bool {
	node := m.Report.Node
	return p.Spec.Network.Backend == v1.BackendNone && node != nil && !node.Ready && strings.Contains(node.Message, engine.NoNetworkPlugin)
}

// beforeNetwork reports whether the pod network is left to an add-on, and no Node has it.
// Until one does, a restart cannot be asked to end with a Ready Node.
func (p *pass) beforeNetwork() bool {
	return slices.ContainsFunc(p.usable, p.lacksNetwork) &&
		!slices.ContainsFunc(p.usable, func(m *engine.Machine) bool { return m.Report.Node != nil && m.Report.Node.Ready })
}

// lostServices reports whether a connected machine has given up kube-proxy, and has not
// reached cluster DNS since, while others would lose theirs next. Only control planes can tell.
func (p *pass) lostServices(m *engine.Machine) bool {
	hasProxy := func(m *engine.Machine) bool { return m.Report.Process(protocol.Proxy).Name != "" }
	return p.Spec.Network.KubeProxyMode == v1.KubeProxyNone && !hasProxy(m) && m.Ready(protocol.APIServer) &&
		(m.Report.System == nil || m.Report.System.DNSProblem != "") && slices.ContainsFunc(p.usable, hasProxy) && !p.beforeNetwork()
}

const proxyRemedy = "Apply an Addon that replaces kube-proxy, such as the preset cilium, or choose a mode. If there is one, see its pods."

func (p *pass) awaitServices(m *engine.Machine) {
	p.wait(m, engine.AwaitingNetwork, "it has stopped kube-proxy, and waits for an add-on that serves Services; until then other machines keep theirs", proxyRemedy)
}

func (p *pass) awaitNetwork(m *engine.Machine) {
	p.wait(m, engine.AwaitingNetwork, "its Node waits for a network add-on, since network.backend is none",
		"Apply an Addon such as the preset calico or cilium, or install a network through the cluster's API. If there is one, see its pods.")
}

// dnsAwaitsAddon reports whether cluster DNS, which does not answer, depends on an add-on
// that may be missing, and says so.
func (p *pass) dnsAwaitsAddon(problem string) bool {
	switch {
	case p.beforeNetwork():
		p.wait(nil, engine.Queued, "cluster DNS will start once there is a pod network", "")
	case p.Spec.Network.KubeProxyMode == v1.KubeProxyNone:
		p.wait(nil, engine.AwaitingNetwork, "cluster DNS waits for an add-on that serves Services, since network.kubeProxyMode is none: "+problem, proxyRemedy)
	default:
		return false
	}
	return true
}
