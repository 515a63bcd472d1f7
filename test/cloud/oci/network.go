package ocifake

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oracle/oci-go-sdk/v65/core"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

const (
	networkDelay = time.Second / 2
	allServices  = "all-iad-services-in-oracle-services-network"
)

var (
	dnsLabel = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]{0,14}$`)
	services = []core.Service{
		{Id: new("ocid1.service.oc1.iad.objects"), Name: new("OCI IAD Object Storage"), CidrBlock: new("oci-iad-objectstorage")},
		{Id: new("ocid1.service.oc1.iad.all"), Name: new("All IAD Services In Oracle Services Network"), CidrBlock: new(allServices)},
	}
)

// servePart serves a kind of network resource, whose model is the details that it was made with.
func servePart[T any](f *Fake, noun string, check func(*T, *entity) error) {
	kind, url := strings.ToLower(noun), iaas+"/"+strings.ToLower(noun[:1])+noun[1:]+"s"
	takes := networkDelay
	if kind == "vcn" || kind == "natgateway" {
		takes *= 4
	}
	f.serveReads(url, noun, kind)
	f.op("POST "+url, "Create"+noun, cloud.Mutation, func(c *call) (any, error) {
		details, err := decode[T](c)
		if err != nil {
			return nil, err
		}
		head := must(decode[struct{ CompartmentID, VcnID, DisplayName string }](c))
		if kind != "vcn" {
			if _, err := f.usable("vcn", head.VcnID); err != nil {
				return nil, err
			}
		}
		e := &entity{kind: kind, name: head.DisplayName, compartment: head.CompartmentID, parent: head.VcnID, model: details}
		if err := check(details, e); err != nil {
			return nil, err
		}
		f.pass(f.add(e), "PROVISIONING", takes, "AVAILABLE")
		return e, nil
	})
	f.op("DELETE "+url+"/{id}", "Delete"+noun, cloud.Mutation, func(c *call) (any, error) {
		e, err := f.target(c, kind)
		if err != nil {
			return nil, err
		}
		if err := f.unused(e); err != nil {
			return nil, err
		}
		f.pass(e, "TERMINATING", takes, "TERMINATED")
		c.status = http.StatusNoContent
		return nil, nil //nolint:nilnil // The answer has no body.
	})
}

func (f *Fake) serveNetworks() {
	servePart(f, "Vcn", checkVCN)
	servePart(f, "InternetGateway", func(_ *core.CreateInternetGatewayDetails, e *entity) error { return f.onlyOne(e) })
	servePart(f, "NatGateway", func(_ *core.CreateNatGatewayDetails, e *entity) error { return f.onlyOne(e) })
	servePart(f, "ServiceGateway", func(d *core.CreateServiceGatewayDetails, e *entity) error {
		for _, want := range d.Services {
			if !slices.ContainsFunc(services, func(s core.Service) bool { return *s.Id == *want.ServiceId }) {
				return notFound()
			}
		}
		return f.onlyOne(e)
	})
	servePart(f, "RouteTable", f.checkRoutes)
	servePart(f, "SecurityList", func(d *core.CreateSecurityListDetails, e *entity) error {
		e.detail = func() string {
			return fmt.Sprint(len(d.IngressSecurityRules), " in, ", len(d.EgressSecurityRules), " out")
		}
		return checkRules(d.IngressSecurityRules)
	})
	servePart(f, "Subnet", f.checkSubnet)
	f.op("GET "+iaas+"/services", "ListServices", cloud.Read, func(c *call) (any, error) { return paged(c, services), nil })
	f.op("PUT "+iaas+"/securityLists/{id}", "UpdateSecurityList", cloud.Mutation, f.updateSecurityList)
	f.op("PUT "+iaas+"/subnets/{id}", "UpdateSubnet", cloud.Mutation, f.updateSubnet)
}

func (f *Fake) onlyOne(e *entity) error {
	if len(f.live(e.kind, e.parent)) > 0 {
		return fail(http.StatusBadRequest, "LimitExceeded", "A VCN can have only one %s", e.kind)
	}
	return nil
}

func parseRange(cidr string, widest int) (netip.Prefix, error) {
	p, err := netip.ParsePrefix(cidr)
	if err != nil || p != p.Masked() || p.Bits() < widest {
		return p, invalid("The CIDR %q is invalid", cidr)
	}
	return p, nil
}

func checkVCN(d *core.CreateVcnDetails, e *entity) error {
	if len(d.CidrBlocks) != 1 || d.DnsLabel != nil && !dnsLabel.MatchString(*d.DnsLabel) {
		return invalid("cidrBlocks or dnsLabel is invalid")
	}
	d.CidrBlock = &d.CidrBlocks[0]
	e.detail = func() string { return *d.CidrBlock }
	_, err := parseRange(*d.CidrBlock, 16)
	return err
}

// inVCN fails unless a resource is ready, and in the VCN.
func (f *Fake) inVCN(vcn, kind, id string) error {
	e, err := f.usable(kind, id)
	if err == nil && e.parent != vcn {
		return invalid("%s is in another VCN", id)
	}
	return err
}

func (f *Fake) checkRoutes(d *core.CreateRouteTableDetails, e *entity) error {
	var kinds []string
	for _, rule := range d.RouteRules {
		kind, _, _ := strings.Cut(strings.TrimPrefix(*rule.NetworkEntityId, "ocid1."), ".")
		if err := f.inVCN(e.parent, kind, *rule.NetworkEntityId); err != nil {
			return err
		}
		toServices := rule.DestinationType == core.RouteRuleDestinationTypeServiceCidrBlock
		if _, err := parseRange(optional.Value(rule.Destination), 0); toServices != (kind == "servicegateway") || toServices == (err == nil) {
			return invalid("The destination %q does not suit %s", optional.Value(rule.Destination), kind)
		}
		kinds, e.uses = append(kinds, kind), append(e.uses, *rule.NetworkEntityId)
	}
	if slices.Contains(kinds, "internetgateway") && slices.ContainsFunc(d.RouteRules, func(r core.RouteRule) bool { return optional.Value(r.Destination) == allServices }) {
		return invalid("An internet gateway cannot be used together with a service gateway for all services in one route table")
	}
	return nil
}

func checkRules(rules []core.IngressSecurityRule) error {
	if len(rules) > 200 {
		return fail(http.StatusBadRequest, "LimitExceeded", "A security list can have 200 ingress rules")
	}
	for _, r := range rules {
		if r.TcpOptions != nil && *r.Protocol != "6" || r.UdpOptions != nil && *r.Protocol != "17" || r.IcmpOptions != nil && *r.Protocol != "1" {
			return invalid("The options do not suit the protocol %s", *r.Protocol)
		}
		if _, err := parseRange(*r.Source, 0); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fake) checkSubnet(d *core.CreateSubnetDetails, e *entity) error {
	vcn := model[core.CreateVcnDetails](f.find("vcn", e.parent))
	cidr, err := parseRange(optional.Value(d.CidrBlock), 16)
	if err != nil || cidr.Bits() > 30 || !netip.MustParsePrefix(*vcn.CidrBlock).Contains(cidr.Addr()) {
		return invalid("The CIDR %q is not within the VCN's", optional.Value(d.CidrBlock))
	}
	if d.DnsLabel != nil && (vcn.DnsLabel == nil || !dnsLabel.MatchString(*d.DnsLabel)) {
		return invalid("dnsLabel is invalid, or the VCN has none")
	}
	for _, sibling := range f.live("subnet", e.parent) {
		other := model[core.CreateSubnetDetails](sibling)
		if netip.MustParsePrefix(*other.CidrBlock).Overlaps(cidr) || d.DnsLabel != nil && strings.EqualFold(*d.DnsLabel, optional.Value(other.DnsLabel)) {
			return invalid("The CIDR or the DNS label clashes with that of %s", sibling.id)
		}
	}
	for _, id := range d.SecurityListIds {
		err = cmp.Or(err, f.inVCN(e.parent, "securitylist", id))
	}
	if d.RouteTableId != nil {
		err = cmp.Or(err, f.inVCN(e.parent, "routetable", *d.RouteTableId))
	}
	e.uses, e.detail = append([]string{optional.Value(d.RouteTableId)}, d.SecurityListIds...), func() string { return *d.CidrBlock }
	return err
}

func (f *Fake) updateSecurityList(c *call) (any, error) {
	e, missing := f.target(c, "securitylist")
	d, err := decode[core.UpdateSecurityListDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return nil, err
	}
	if err := checkRules(d.IngressSecurityRules); err != nil {
		return nil, err
	}
	list := model[core.CreateSecurityListDetails](e)
	replace(&list.IngressSecurityRules, d.IngressSecurityRules)
	replace(&list.EgressSecurityRules, d.EgressSecurityRules)
	e.etag++
	return e, nil
}

// replace gives a list the value of one that was sent, even if that is empty.
func replace[T any](list *[]T, sent []T) {
	if sent != nil {
		*list = sent
	}
}

func (f *Fake) updateSubnet(c *call) (any, error) {
	e, missing := f.target(c, "subnet")
	d, err := decode[core.UpdateSubnetDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return nil, err
	}
	if d.RouteTableId != nil {
		if err := f.inVCN(e.parent, "routetable", *d.RouteTableId); err != nil {
			return nil, err
		}
		model[core.CreateSubnetDetails](e).RouteTableId, e.uses[0] = d.RouteTableId, *d.RouteTableId
	}
	f.pass(e, "UPDATING", networkDelay, "AVAILABLE")
	return e, nil
}

// openTo lists the ranges from which a subnet's security lists let TCP in to a port.
func (f *Fake) openTo(subnet string, port int) (sources []string) {
	for _, id := range model[core.CreateSubnetDetails](f.find("subnet", subnet)).SecurityListIds {
		for _, r := range model[core.CreateSecurityListDetails](f.find("securitylist", id)).IngressSecurityRules {
			ports := optional.Value(r.TcpOptions).DestinationPortRange
			if *r.Protocol == "all" || *r.Protocol == "6" && (ports == nil || *ports.Min <= port && port <= *ports.Max) {
				sources = append(sources, *r.Source)
			}
		}
	}
	return sources
}

// MakeNetwork makes a VCN in a compartment as someone else would, with a subnet NAME-ROLE
// for each role. Those of the endpoint and the load balancers are public.
func (f *Fake) MakeNetwork(compartment, name string, roles ...v1.OCISubnetRole) v1.OCINetwork {
	f.Lock()
	defer f.Unlock()
	vcn := f.add(&entity{kind: "vcn", name: name, compartment: compartment, state: "AVAILABLE", model: &core.CreateVcnDetails{
		DisplayName: &name, CidrBlock: new("10.1.0.0/16"), CidrBlocks: []string{"10.1.0.0/16"}, DnsLabel: new("theirs"),
	}})
	network := v1.OCINetwork{VCN: &v1.OCIResource{ID: vcn.id}}
	for i, role := range roles {
		details := &core.CreateSubnetDetails{
			DisplayName: new(name + "-" + string(role)), VcnId: &vcn.id, CidrBlock: new(fmt.Sprintf("10.1.%d.0/24", i)),
			ProhibitPublicIpOnVnic: new(role != v1.OCISubnetEndpoint && role != v1.OCISubnetServiceLB),
		}
		subnet := f.add(&entity{kind: "subnet", name: *details.DisplayName, compartment: compartment, parent: vcn.id, state: "AVAILABLE", model: details, uses: []string{""}})
		network.Subnets = append(network.Subnets, v1.OCISubnet{Role: role, OCIResource: v1.OCIResource{ID: subnet.id}})
	}
	return network
}

// AddRule adds an ingress rule to a security list, as the cloud controller or a person would.
func (f *Fake) AddRule(list string, rule core.IngressSecurityRule) {
	f.Lock()
	defer f.Unlock()
	e := f.named("securitylist", "", list)
	details := model[core.CreateSecurityListDetails](e)
	details.IngressSecurityRules = append(details.IngressSecurityRules, rule)
	e.etag++
}

func vcnRange(vcn *entity) string { return *model[core.CreateVcnDetails](vcn).CidrBlock }

func (f *Fake) isPrivate(subnet string) bool {
	return optional.Value(model[core.CreateSubnetDetails](f.find("subnet", subnet)).ProhibitPublicIpOnVnic)
}
