package oci

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oracle/oci-go-sdk/v65/core"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// NetworkPlan is the network that a cluster wants.
type NetworkPlan struct {
	Owner
	// CompartmentID is the cluster's.
	CompartmentID string
	Spec          v1.OCINetwork
	// Roles are those that a new VCN gets subnets for.
	Roles []v1.OCISubnetRole
	// PublicAPI routes a new VCN's endpoint subnet to the Internet, and APICIDRs may reach
	// port 6443 there. Omitted, they start as true and everyone, and are then left alone.
	PublicAPI *bool
	APICIDRs  []string
}

func (p NetworkPlan) compartment() *string { return new(cmp.Or(p.Spec.CompartmentID, p.CompartmentID)) }

// Network is a cluster's network as OCI has it. It can be used once it has no Changes and is not Busy.
type Network struct {
	VCNID   string
	Subnets map[v1.OCISubnetRole][]Subnet
	// Busy says what OCI is making or deleting, while no change may be made.
	Busy string
	// Changes would complete it. Only the first can be made before it is read again.
	Changes []cloud.Change
}

// Subnet is one that is ready for use.
type Subnet struct {
	ID, CIDR string
	// AvailabilityDomain is empty if it is regional.
	AvailabilityDomain string
	// Public is true if what is in it may have an address on the Internet.
	Public bool
}

func subnetOf(s core.Subnet) Subnet {
	return Subnet{optional.Value(s.Id), optional.Value(s.CidrBlock), optional.Value(s.AvailabilityDomain), !optional.Value(s.ProhibitPublicIpOnVnic)}
}

// SubnetIn returns the subnet for a role in the nth availability domain, which has the
// given name: that domain's own, or else the regional ones in turn.
func (n *Network) SubnetIn(role v1.OCISubnetRole, nth int, domain string) (Subnet, bool) {
	var regional []Subnet
	for _, s := range n.Subnets[role] {
		switch s.AvailabilityDomain {
		case "":
			regional = append(regional, s)
		case domain:
			return s, true
		}
	}
	if len(regional) == 0 {
		return Subnet{}, false
	}
	return regional[nth%len(regional)], true
}

// Network finds the VCN and subnets that a plan names, or those that have been made for it.
// It changes nothing.
func (c *Client) Network(ctx context.Context, plan NetworkPlan) (*Network, error) {
	if plan.Spec.VCN != nil {
		return c.givenNetwork(ctx, plan)
	}
	g := c.ownVCN(ctx, plan)
	if g.vcn != nil {
		// Gateways are needed only to make the route tables, and the rest comes after those.
		if g.routeTables(ctx); g.parts.routed() {
			g.securityLists(ctx)
			g.subnets(ctx)
		} else {
			g.gateways(ctx)
		}
	}
	if g.err != nil {
		return nil, g.err
	}
	return c.complete(plan, g.parts)
}

func (c *Client) givenNetwork(ctx context.Context, plan NetworkPlan) (*Network, error) {
	n := &Network{VCNID: plan.Spec.VCN.ID, Subnets: map[v1.OCISubnetRole][]Subnet{}}
	if n.VCNID == "" {
		name := plan.Spec.VCN.DisplayName
		found, err := c.listVCNs(ctx, core.ListVcnsRequest{CompartmentId: plan.compartment(), DisplayName: &name, LifecycleState: core.VcnLifecycleStateAvailable})
		if err = cmp.Or(err, exactlyOne(len(found), "VCNs", name)); err != nil {
			return nil, err
		}
		n.VCNID = optional.Value(found[0].Id)
	}
	for _, want := range plan.Spec.Subnets {
		subnet, err := c.givenSubnet(ctx, plan, n.VCNID, want.OCIResource)
		if err != nil {
			return nil, fmt.Errorf("the %s subnet: %w", want.Role, err)
		}
		if optional.Value(subnet.VcnId) != n.VCNID {
			return nil, cloud.Invalid.Mark(fmt.Errorf("the %s subnet %s is not in the VCN %s: give one that is", want.Role, want.ID, n.VCNID))
		}
		n.Subnets[want.Role] = append(n.Subnets[want.Role], subnetOf(subnet))
	}
	return n, nil
}

func (c *Client) givenSubnet(ctx context.Context, plan NetworkPlan, vcn string, want v1.OCIResource) (core.Subnet, error) {
	if want.ID != "" {
		answer, err := c.VCN.GetSubnet(ctx, core.GetSubnetRequest{SubnetId: &want.ID})
		return answer.Subnet, Explain(err)
	}
	found, err := c.listSubnets(ctx, core.ListSubnetsRequest{
		CompartmentId: plan.compartment(), VcnId: &vcn, DisplayName: &want.DisplayName, LifecycleState: core.SubnetLifecycleStateAvailable,
	})
	if err = cmp.Or(err, exactlyOne(len(found), "subnets of the VCN", want.DisplayName)); err != nil {
		return core.Subnet{}, err
	}
	return found[0], nil
}

func exactlyOne(found int, what, name string) error {
	if found == 1 {
		return nil
	}
	return cloud.Invalid.Mark(fmt.Errorf("%d %s are called %q: check the name and network.compartmentID, or give an OCID", found, what, name))
}

func (c *Client) listVCNs(ctx context.Context, request core.ListVcnsRequest) ([]core.Vcn, error) {
	return List(func(page *string) ([]core.Vcn, *string, error) {
		request.Page = page
		answer, err := c.VCN.ListVcns(ctx, request)
		return answer.Items, answer.OpcNextPage, err
	})
}

func (c *Client) listSubnets(ctx context.Context, request core.ListSubnetsRequest) ([]core.Subnet, error) {
	return List(func(page *string) ([]core.Subnet, *string, error) {
		request.Page = page
		answer, err := c.VCN.ListSubnets(ctx, request)
		return answer.Items, answer.OpcNextPage, err
	})
}

// DeleteNetwork starts the next step in deleting the network that was made for a plan,
// unless that is to be kept, even if the plan has since named another.
// It names what is left, and is called until nothing is.
func (c *Client) DeleteNetwork(ctx context.Context, plan NetworkPlan) (left []string, err error) {
	if plan.Spec.NewVCN.Keep {
		return nil, nil
	}
	g := c.ownVCN(ctx, plan)
	// A step deletes the first of these kinds that has any, and the last step the VCN.
	next, vcns := g.parts, len(g.parts)
	for _, gatherKind := range []func(context.Context){g.subnets, g.securityLists, g.routeTables, g.gateways} {
		if g.vcn == nil {
			break
		}
		if gatherKind(ctx); len(g.parts) > vcns {
			next = g.parts[vcns:]
			break
		}
	}
	if g.err != nil {
		return nil, g.err
	}
	for _, p := range slices.Backward(g.parts) {
		left = append(left, p.String())
	}
	for _, p := range next {
		if p.state != available {
			continue
		}
		if err := p.remove(ctx); err != nil {
			return left, fmt.Errorf("deleting %s: %w", p, err)
		}
	}
	return left, nil
}
