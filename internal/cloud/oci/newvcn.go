package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/core"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

const anywhere = "0.0.0.0/0"

// plot is a subnet of a new VCN.
type plot struct {
	role                 v1.OCISubnetRole
	name, dnsLabel, cidr string
	public               bool
}

// plots divides a VCN. A role's range does not depend on which others there are.
func plots(plan NetworkPlan, vcn netip.Prefix) (all []plot) {
	spec, base := plan.Spec.NewVCN, vcn.Addr().As4()
	add := func(role v1.OCISubnetRole, suffix, label string, third, bits int, public bool) {
		if slices.Contains(plan.Roles, role) {
			all = append(all, plot{role, string(role) + suffix, label + suffix, fmt.Sprintf("%d.%d.%d.0/%d", base[0], base[1], third, bits), public})
		}
	}
	// A subnet can never become public, so the endpoint's always is, and its routes decide.
	add(v1.OCISubnetEndpoint, "", "endpoint", 0, 28, true)
	add(v1.OCISubnetControlPlane, "", "controlplane", 1, 24, false)
	add(v1.OCISubnetServiceLB, "", cmp.Or(spec.ServiceDNSLabel, "services"), 2, 24, true)
	for i, suffix := range []string{"", "2", "3"}[:min(max(spec.WorkerSubnets, 1), 3)] {
		add(v1.OCISubnetWorker, suffix, cmp.Or(spec.WorkerDNSLabel, "workers"), 64+16*i, 20, spec.PublicWorkers)
	}
	add(v1.OCISubnetPod, "", "pods", 128, 18, false)
	return all
}

// builder lists what a new VCN lacks. Each call uses the IDs of the parts before it, which
// exist by the time that it is first in the list.
type builder struct {
	*Client
	plan    NetworkPlan
	have    parts
	in, vcn *string
	changes []cloud.Change
}

// label is what every part is made with.
type label struct {
	name, token *string
	tags        map[string]string
}

// need returns a part, and if there is none, lists its creation.
func (b *builder) need(kind partKind, name string, create func(context.Context, label) error) part {
	found := b.have.find(kind, name)
	if found.id == nil {
		tags := b.plan.Tags()
		if name != "" {
			tags[partTag] = name
		}
		object := part{kind: kind, tags: tags}.String()
		display := strings.TrimSuffix(b.plan.Name+"-"+name, "-")
		b.changes = append(b.changes, cloud.Change{Object: object, Action: "create", Call: func(ctx context.Context) error {
			return b.plan.Create(object+optional.Value(b.vcn), func(token *string) error { return create(ctx, label{&display, token, tags}) })
		}})
	}
	return found
}

func (c *Client) complete(plan NetworkPlan, have parts) (*Network, error) {
	cidr, err := netip.ParsePrefix(cmp.Or(plan.Spec.NewVCN.CIDR, v1.DefaultVCNCIDR))
	if err != nil || !cidr.Addr().Is4() || cidr.Bits() != 16 {
		return nil, cloud.Invalid.Mark(fmt.Errorf("newVCN.cidr is %s: give an IPv4 /16", plan.Spec.NewVCN.CIDR))
	}
	b := &builder{Client: c, plan: plan, have: have, in: plan.compartment()}
	b.vcn = b.need(kindVCN, "", func(ctx context.Context, l label) error {
		return Err(c.VCN.CreateVcn(ctx, core.CreateVcnRequest{OpcRetryToken: l.token, CreateVcnDetails: core.CreateVcnDetails{
			CompartmentId: b.in, DisplayName: l.name, FreeformTags: l.tags, CidrBlocks: []string{cidr.String()}, DnsLabel: new("cluster"),
		}}))
	}).id
	routes, layout := b.routes(), plots(plan, cidr)
	lists := map[v1.OCISubnetRole]*string{}
	for _, role := range plan.Roles {
		lists[role] = b.securityList(role, ingress(plan, role, cidr.String(), layout))
	}
	n := &Network{VCNID: optional.Value(b.vcn), Busy: have.busy(), Subnets: map[v1.OCISubnetRole][]Subnet{}}
	for _, p := range layout {
		if made := b.subnet(p, routes, lists[p.role]); made.id != nil {
			n.Subnets[p.role] = append(n.Subnets[p.role], subnetOf(made.subnet))
		}
	}
	n.Changes = b.changes
	return n, nil
}

// routes needs the gateways, and returns the route tables by whether they are public.
func (b *builder) routes() map[bool]*string {
	if b.have.routed() {
		return map[bool]*string{true: b.have.find(kindRoutes, "public").id, false: b.have.find(kindRoutes, "private").id}
	}
	internet := b.need(kindInternet, "", func(ctx context.Context, l label) error {
		return Err(b.VCN.CreateInternetGateway(ctx, core.CreateInternetGatewayRequest{OpcRetryToken: l.token, CreateInternetGatewayDetails: core.CreateInternetGatewayDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags, IsEnabled: new(true),
		}}))
	})
	nat := b.need(kindNAT, "", func(ctx context.Context, l label) error {
		return Err(b.VCN.CreateNatGateway(ctx, core.CreateNatGatewayRequest{OpcRetryToken: l.token, CreateNatGatewayDetails: core.CreateNatGatewayDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags,
		}}))
	})
	service := b.need(kindService, "", func(ctx context.Context, l label) error {
		all, err := b.allServices(ctx)
		if err != nil {
			return err
		}
		return Err(b.VCN.CreateServiceGateway(ctx, core.CreateServiceGatewayRequest{OpcRetryToken: l.token, CreateServiceGatewayDetails: core.CreateServiceGatewayDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags, Services: []core.ServiceIdRequestDetails{{ServiceId: all.Id}},
		}}))
	})
	table := func(ctx context.Context, l label, gateway *string, more ...core.RouteRule) error {
		rules := append([]core.RouteRule{{NetworkEntityId: gateway, Destination: new(anywhere), DestinationType: core.RouteRuleDestinationTypeCidrBlock}}, more...)
		return Err(b.VCN.CreateRouteTable(ctx, core.CreateRouteTableRequest{OpcRetryToken: l.token, CreateRouteTableDetails: core.CreateRouteTableDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags, RouteRules: rules,
		}}))
	}
	public := b.need(kindRoutes, "public", func(ctx context.Context, l label) error { return table(ctx, l, internet.id) })
	private := b.need(kindRoutes, "private", func(ctx context.Context, l label) error {
		all, err := b.allServices(ctx)
		if err != nil {
			return err
		}
		return table(ctx, l, nat.id, core.RouteRule{NetworkEntityId: service.id, Destination: all.CidrBlock, DestinationType: core.RouteRuleDestinationTypeServiceCidrBlock})
	})
	return map[bool]*string{true: public.id, false: private.id}
}

// allServices finds the entry that stands for all of Oracle's services in the region.
func (c *Client) allServices(ctx context.Context) (core.Service, error) {
	services, err := List(func(page *string) ([]core.Service, *string, error) {
		answer, err := c.VCN.ListServices(ctx, core.ListServicesRequest{Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
	for _, s := range services {
		if strings.HasPrefix(optional.Value(s.CidrBlock), "all-") {
			return s, nil
		}
	}
	return core.Service{}, cmp.Or(err, errors.New("the region offers no service gateway to all of Oracle's services: give a VCN that exists"))
}

func (b *builder) subnet(p plot, routes map[bool]*string, list *string) part {
	chosen := p.role == v1.OCISubnetEndpoint && b.plan.PublicAPI != nil
	public := p.public && (!chosen || *b.plan.PublicAPI)
	made := b.need(kindSubnet, p.name, func(ctx context.Context, l label) error {
		if suffix, ok := strings.CutPrefix(p.name, string(v1.OCISubnetWorker)); ok && b.plan.Spec.NewVCN.WorkerSubnetName != "" {
			l.name = new(b.plan.Spec.NewVCN.WorkerSubnetName + suffix)
		}
		return Err(b.VCN.CreateSubnet(ctx, core.CreateSubnetRequest{OpcRetryToken: l.token, CreateSubnetDetails: core.CreateSubnetDetails{
			CompartmentId: b.in, VcnId: b.vcn, DisplayName: l.name, FreeformTags: l.tags, CidrBlock: &p.cidr, DnsLabel: &p.dnsLabel,
			ProhibitPublicIpOnVnic: new(!p.public), RouteTableId: routes[public], SecurityListIds: []string{optional.Value(list)},
		}}))
	})
	// A table that is neither of ours was put there on purpose.
	if made.id != nil && chosen && optional.Value(made.subnet.RouteTableId) == optional.Value(routes[!public]) {
		way := map[bool]partKind{true: kindInternet, false: kindNAT}[public]
		b.changes = append(b.changes, cloud.Change{Object: made.String(), Action: "route by the " + string(way), Call: func(ctx context.Context) error {
			return Err(b.VCN.UpdateSubnet(ctx, core.UpdateSubnetRequest{SubnetId: made.id, UpdateSubnetDetails: core.UpdateSubnetDetails{RouteTableId: routes[public]}}))
		}})
	}
	return made
}
