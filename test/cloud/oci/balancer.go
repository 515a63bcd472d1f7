package ocifake

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/oracle/oci-go-sdk/v65/core"
	nlb "github.com/oracle/oci-go-sdk/v65/networkloadbalancer"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

const (
	balancing = "network-load-balancer-api." + Region + ".oci.oraclecloud.com/20200501"
	// BalancerKind is that of a network load balancer, as in its OCID.
	BalancerKind  = "networkloadbalancer"
	balancerDelay = 30 * time.Second
)

type balancerModel = nlb.CreateNetworkLoadBalancerDetails

// FailBackendChanges has their work requests fail with a message, until that is empty.
func (f *Fake) FailBackendChanges(message string) {
	f.Lock()
	defer f.Unlock()
	f.failWork = message
}

func (f *Fake) serveBalancers() {
	f.workErrors = map[string]string{}
	url := balancing + "/networkLoadBalancers"
	f.op("GET "+url, "ListNetworkLoadBalancers", cloud.Read, func(c *call) (any, error) {
		items, err := f.listed(c, BalancerKind)
		return map[string][]*entity{"items": items}, err
	})
	f.op("GET "+url+"/{id}", "GetNetworkLoadBalancer", cloud.Read, func(c *call) (any, error) { return f.shown(c, BalancerKind) })
	f.op("POST "+url, "CreateNetworkLoadBalancer", cloud.Mutation, f.createBalancer)
	f.op("PUT "+url+"/{id}/backendSets/{set}", "UpdateBackendSet", cloud.Mutation, f.updateBackends)
	f.op("DELETE "+url+"/{id}", "DeleteNetworkLoadBalancer", cloud.Mutation, func(c *call) (any, error) {
		e, err := f.shown(c, BalancerKind)
		if err == nil && e.state != "FAILED" {
			e, err = f.target(c, BalancerKind)
		}
		if err == nil {
			f.pass(e, "DELETING", balancerDelay, "DELETED")
			c.status = http.StatusAccepted
		}
		return nil, err
	})
	f.op("GET "+balancing+"/workRequests/{id}/errors", "ListWorkRequestErrors", cloud.Read, func(c *call) (any, error) {
		var found nlb.WorkRequestErrorCollection
		if message := f.workErrors[c.PathValue("id")]; message != "" {
			found.Items = []nlb.WorkRequestError{{Code: new("InternalError"), Message: &message}}
		}
		return found, nil
	})
}

func (f *Fake) createBalancer(c *call) (any, error) {
	d, err := decode[balancerModel](c)
	if err != nil {
		return nil, err
	}
	subnet, err := f.usable("subnet", *d.SubnetId)
	if err != nil {
		return nil, err
	}
	if d.IsPrivate == nil {
		d.IsPrivate = new(true)
	}
	if !*d.IsPrivate && optional.Value(model[core.CreateSubnetDetails](subnet).ProhibitPublicIpOnVnic) {
		return nil, invalid("A public network load balancer needs a public subnet")
	}
	for name, l := range d.Listeners {
		if optional.Value(l.Name) != name || l.Port == nil || l.Protocol == "" || d.BackendSets[optional.Value(l.DefaultBackendSetName)].HealthChecker == nil {
			return nil, invalid("Listener %s needs its name, a port, a protocol and a backend set with a health checker", name)
		}
	}
	e := f.add(&entity{kind: BalancerKind, name: *d.DisplayName, compartment: *d.CompartmentId, uses: []string{subnet.id}, model: d})
	e.extra, e.detail = map[string]any{"ipAddresses": []nlb.IpAddress{}}, func() string {
		var targets []string
		for _, set := range d.BackendSets {
			for _, b := range set.Backends {
				targets = append(targets, optional.Value(b.TargetId))
			}
		}
		return "to " + f.names(targets...)
	}
	// Both kinds of address are on loopback, so that nothing which follows one leaves the host.
	number := len(f.entities)
	addresses := []nlb.IpAddress{{IpAddress: new(fmt.Sprintf("127.10.%d.%d", number/256, number%256)), IsPublic: new(false)}}
	if !*d.IsPrivate {
		addresses = append(addresses, nlb.IpAddress{IpAddress: new(fmt.Sprintf("127.20.%d.%d", number/256, number%256)), IsPublic: new(true)})
	}
	f.pass(e, "CREATING", balancerDelay, "ACTIVE")
	f.After(balancerDelay, func() {
		if e.extra["ipAddresses"] = addresses; f.hardware != nil {
			for l := range maps.Values(d.Listeners) {
				f.listen(e, *addresses[len(addresses)-1].IpAddress, l)
			}
		}
	})
	c.header.Set("Opc-Work-Request-Id", "ocid1.nlbworkrequest.oc1.iad."+strconv.Itoa(number))
	return e, nil
}

func (f *Fake) updateBackends(c *call) (any, error) {
	e, err := f.target(c, BalancerKind)
	if err != nil {
		return nil, err
	}
	d, err := decode[nlb.BackendSetDetails](c)
	if err != nil {
		return nil, err
	}
	sets, name := model[balancerModel](e).BackendSets, c.PathValue("set")
	if _, exists := sets[name]; !exists {
		return nil, notFound()
	}
	for _, b := range d.Backends {
		if target := f.find("instance", optional.Value(b.TargetId)); target == nil || target.gone() || target.state == "PROVISIONING" {
			return nil, invalid("Backend %s has no private IP", optional.Value(b.TargetId))
		}
	}
	f.pass(e, "UPDATING", balancerDelay, "ACTIVE")
	work, failure := fmt.Sprint("ocid1.nlbworkrequest.oc1.iad.", e.id, e.etag), f.failWork
	f.After(balancerDelay, func() {
		if f.workErrors[work] = failure; failure == "" {
			sets[name] = *d
		}
	})
	c.header.Set("Opc-Work-Request-Id", work)
	c.status = http.StatusAccepted
	return nil, nil //nolint:nilnil // The answer has no body.
}

// listen forwards a listener's connections to the first backend that takes them.
func (f *Fake) listen(e *entity, address string, l nlb.ListenerDetails) {
	socket, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(*l.Port)))
	if err != nil {
		f.t.Errorf("load balancer %s: %v", e.name, err)
		return
	}
	f.t.Cleanup(func() { _ = socket.Close() }) // Nothing is lost with it.
	go func() {
		for near, err := socket.Accept(); err == nil; near, err = socket.Accept() {
			go forward(near, f.reachable(e, l))
		}
	}()
}

// reachable lists a listener's backends, as far as the security lists of a VCN that has any let it.
func (f *Fake) reachable(e *entity, l nlb.ListenerDetails) (addresses []string) {
	f.Lock()
	defer f.Unlock()
	d := model[balancerModel](e)
	from := model[core.CreateSubnetDetails](f.find("subnet", *d.SubnetId))
	guarded := len(from.SecurityListIds) > 0
	if e.gone() || guarded && len(f.openTo(*d.SubnetId, *l.Port)) == 0 {
		return nil
	}
	for _, b := range d.BackendSets[*l.DefaultBackendSetName].Backends {
		target := f.find("instance", *b.TargetId)
		if address := f.hardware.Address(target.id); address != "" && (!guarded || slices.Contains(f.openTo(target.uses[0], *b.Port), *from.CidrBlock)) {
			addresses = append(addresses, net.JoinHostPort(address, strconv.Itoa(*b.Port)))
		}
	}
	return addresses
}

func forward(near net.Conn, backends []string) {
	defer near.Close()
	for _, address := range backends {
		far, err := net.DialTimeout("tcp", address, 3*time.Second)
		if err != nil {
			continue
		}
		// Either end may go at any time, and that ends the connection.
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
		return
	}
}
