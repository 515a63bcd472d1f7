package oci

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/core"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// A rule's description tells whose it is. The cloud controller adds its own to the same lists.
const (
	ourRule     = "Stockman: "
	clientsRule = ourRule + "clients of the Kubernetes API"
)

// Protocols, by the numbers that rules give them.
const (
	icmp = "1"
	tcp  = "6"
	udp  = "17"
)

func allowAll(why, source string) core.IngressSecurityRule {
	return core.IngressSecurityRule{Description: &why, Source: &source, Protocol: new("all")}
}

func allowPorts(why, source, protocol string, first, last int) core.IngressSecurityRule {
	rule, ports := allowAll(why, source), &core.PortRange{Min: &first, Max: &last}
	rule.Protocol = &protocol
	if protocol == tcp {
		rule.TcpOptions = &core.TcpOptions{DestinationPortRange: ports}
	} else {
		rule.UdpOptions = &core.UdpOptions{DestinationPortRange: ports}
	}
	return rule
}

// ingress returns what may enter the subnets of a role. Anything may leave them.
func ingress(plan NetworkPlan, role v1.OCISubnetRole, vcn string, layout []plot) []core.IngressSecurityRule {
	rules := []core.IngressSecurityRule{{
		Description: new(ourRule + "path MTU discovery"), Source: new(anywhere), Protocol: new(icmp), IcmpOptions: &core.IcmpOptions{Type: new(3), Code: new(4)},
	}}
	ports := func(why, source, protocol string, first, last int) {
		rules = append(rules, allowPorts(ourRule+why, source, protocol, first, last))
	}
	switch role {
	case v1.OCISubnetEndpoint:
		ports("the Kubernetes API within the VCN", vcn, tcp, 6443, 6443)
		ports("nodes to the control plane", vcn, tcp, 12250, 12250)
		clients := plan.APICIDRs
		if len(clients) == 0 {
			clients = []string{anywhere}
		}
		for _, source := range slices.Compact(slices.Sorted(slices.Values(clients))) {
			rules = append(rules, allowPorts(clientsRule, source, tcp, 6443, 6443))
		}
	case v1.OCISubnetServiceLB:
		ports("HTTP", anywhere, tcp, 80, 80)
		ports("HTTPS", anywhere, tcp, 443, 443)
	case v1.OCISubnetControlPlane, v1.OCISubnetWorker, v1.OCISubnetPod:
		for _, p := range layout {
			if p.role != v1.OCISubnetServiceLB {
				rules = append(rules, allowAll(ourRule+"from "+p.name, p.cidr))
				continue
			}
			ports("node ports", p.cidr, tcp, 30000, 32767)
			ports("node ports", p.cidr, udp, 30000, 32767)
			ports("health checks", p.cidr, tcp, 10256, 10256)
		}
	}
	if role == v1.OCISubnetWorker {
		for _, source := range slices.Compact(slices.Sorted(slices.Values(plan.Spec.NewVCN.WorkerIngressCIDRs))) {
			rules = append(rules, allowAll(ourRule+"workerIngressCIDRs", source))
		}
	}
	return rules
}

// spell gives rules in a form that can be compared and shown, such as "tcp 6443 from 10.0.0.0/16".
func spell(rules []core.IngressSecurityRule) (all []string) {
	for _, r := range rules {
		what, ports := "protocol "+optional.Value(r.Protocol), (*core.PortRange)(nil)
		switch optional.Value(r.Protocol) {
		case "all":
			what = "all"
		case icmp:
			what = fmt.Sprintf("icmp %d", optional.Value(optional.Value(r.IcmpOptions).Type))
		case tcp:
			what, ports = "tcp", optional.Value(r.TcpOptions).DestinationPortRange
		case udp:
			what, ports = "udp", optional.Value(r.UdpOptions).DestinationPortRange
		}
		if ports != nil {
			what += fmt.Sprintf(" %d", optional.Value(ports.Min))
			if optional.Value(ports.Max) != optional.Value(ports.Min) {
				what += fmt.Sprintf("-%d", optional.Value(ports.Max))
			}
		}
		all = append(all, what+" from "+optional.Value(r.Source))
	}
	return all
}

// merge returns the rules that a list should have in place of those that it has.
func (b *builder) merge(role v1.OCISubnetRole, have, want []core.IngressSecurityRule) []core.IngressSecurityRule {
	keep := func(r core.IngressSecurityRule) bool {
		return !strings.HasPrefix(optional.Value(r.Description), ourRule)
	}
	switch {
	case role != v1.OCISubnetEndpoint:
	case len(b.plan.APICIDRs) > 0:
		// Anyone else's rule would let in more than the spec says.
		return want
	default:
		forClients := func(r core.IngressSecurityRule) bool { return optional.Value(r.Description) == clientsRule }
		others := keep
		keep = func(r core.IngressSecurityRule) bool { return others(r) || forClients(r) }
		want = slices.DeleteFunc(slices.Clone(want), forClients)
	}
	return slices.Concat(want, slices.DeleteFunc(slices.Clone(have), func(r core.IngressSecurityRule) bool { return !keep(r) }))
}

func (b *builder) securityList(role v1.OCISubnetRole, want []core.IngressSecurityRule) *string {
	list := b.need(kindRules, string(role), func(ctx context.Context, l label) error {
		return Err(b.VCN.CreateSecurityList(ctx, core.CreateSecurityListRequest{OpcRetryToken: l.token, CreateSecurityListDetails: core.CreateSecurityListDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags, IngressSecurityRules: want,
			EgressSecurityRules: []core.EgressSecurityRule{{Description: new(ourRule + "anything may leave"), Destination: new(anywhere), Protocol: new("all")}},
		}}))
	})
	have, merged := spell(list.rules), spell(b.merge(role, list.rules, want))
	if list.id == nil || cloud.SameSet(have, merged) {
		return list.id
	}
	var steps []string
	differences := func(verb string, these, others []string) {
		for _, rule := range these {
			if !slices.Contains(others, rule) {
				steps = append(steps, verb+rule)
			}
		}
	}
	differences("allow ", merged, have)
	differences("no longer allow ", have, merged)
	b.changes = append(b.changes, cloud.Change{Object: list.String(), Action: strings.Join(steps, "; "), Call: func(ctx context.Context) error {
		// An update replaces all the rules, so the ETag guards those that others add meanwhile.
		now, err := b.VCN.GetSecurityList(ctx, core.GetSecurityListRequest{SecurityListId: list.id})
		if err != nil {
			return Explain(err)
		}
		return Err(b.VCN.UpdateSecurityList(ctx, core.UpdateSecurityListRequest{SecurityListId: list.id, IfMatch: now.Etag,
			UpdateSecurityListDetails: core.UpdateSecurityListDetails{IngressSecurityRules: b.merge(role, now.IngressSecurityRules, want)}}))
	}})
	return list.id
}
