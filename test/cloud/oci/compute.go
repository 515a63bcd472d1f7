package ocifake

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oracle/oci-go-sdk/v65/core"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

const (
	launchDelay    = 40 * time.Second
	terminateDelay = 30 * time.Second
	// listLag is how long a new instance or load balancer is missing from lists.
	listLag     = 5 * time.Second
	maxMetadata = 32000
)

// Hardware stands behind instances. Its methods are called with the fake's lock held, and must not block.
type Hardware interface {
	// Boot starts an instance that runs its user data.
	Boot(id, name string, userData []byte)
	// Address is an instance's, or empty until it has one.
	Address(id string) string
	Destroy(id string)
}

type computeState struct {
	hardware Hardware
	// failWork, if set, is what balancers' work requests fail with, and workErrors holds those that have.
	failWork   string
	workErrors map[string]string
}

// UseHardware puts real machines behind the instances, and real sockets behind the load
// balancers, that are made from now on.
func (f *Fake) UseHardware(h Hardware) {
	f.Lock()
	defer f.Unlock()
	f.hardware = h
}

func (f *Fake) serveCompute() {
	f.op("GET "+iaas+"/instances", "ListInstances", cloud.Read, func(c *call) (any, error) { return f.listed(c, "instance") })
	f.op("GET "+iaas+"/instances/{id}", "GetInstance", cloud.Read, func(c *call) (any, error) { return f.shown(c, "instance") })
	f.op("POST "+iaas+"/instances", "LaunchInstance", cloud.Mutation, f.launch)
	f.op("DELETE "+iaas+"/instances/{id}", "TerminateInstance", cloud.Mutation, func(c *call) (any, error) {
		e, err := f.shown(c, "instance")
		if err != nil {
			return nil, err
		}
		if c.URL.Query().Get("preserveBootVolume") == "true" {
			f.add(&entity{kind: "bootvolume", name: e.name, state: "AVAILABLE"})
		}
		f.terminate(e)
		c.status = http.StatusNoContent
		return nil, nil //nolint:nilnil // The answer has no body.
	})
}

func (f *Fake) listed(c *call, kind string) ([]*entity, error) {
	in := c.URL.Query().Get("compartmentId")
	if in == "" {
		return nil, fail(http.StatusBadRequest, "MissingParameter", "compartmentId is missing")
	}
	return paged(c, slices.DeleteFunc(slices.Clone(f.entities), func(e *entity) bool {
		return e.kind != kind || e.compartment != in || f.Now().Sub(e.created) < listLag
	})), nil
}

func (f *Fake) shown(c *call, kind string) (*entity, error) {
	if e := f.find(kind, c.PathValue("id")); e != nil {
		return e, nil
	}
	return nil, notFound()
}

func (f *Fake) launch(c *call) (any, error) {
	d, err := decode[core.LaunchInstanceDetails](c)
	if err != nil {
		return nil, err
	}
	source, fromImage := d.SourceDetails.(core.InstanceSourceViaImageDetails)
	if !fromImage || d.CreateVnicDetails == nil {
		return nil, fail(http.StatusBadRequest, "MissingParameter", "sourceDetails and createVnicDetails are needed")
	}
	subnet, err := f.usable("subnet", optional.Value(d.CreateVnicDetails.SubnetId))
	if err != nil {
		return nil, err
	}
	userData, badData := base64.StdEncoding.DecodeString(d.Metadata["user_data"])
	size, metadata := optional.Value(d.ShapeConfig), 0
	for key, text := range d.Metadata {
		metadata += len(key) + len(text)
	}
	switch in, disk := model[core.CreateSubnetDetails](subnet), optional.Value(source.BootVolumeSizeInGBs); {
	case !slices.Contains(AvailabilityDomains, *d.AvailabilityDomain):
		return nil, notFound()
	case cmp.Or(optional.Value(in.AvailabilityDomain), *d.AvailabilityDomain) != *d.AvailabilityDomain:
		return nil, invalid("The subnet is in another availability domain")
	case !slices.Contains([]string{"", "FAULT-DOMAIN-1", "FAULT-DOMAIN-2", "FAULT-DOMAIN-3"}, optional.Value(d.FaultDomain)):
		return nil, invalid("Invalid fault domain")
	case optional.Value(d.CreateVnicDetails.AssignPublicIp) && optional.Value(in.ProhibitPublicIpOnVnic):
		return nil, invalid("Public IP addresses are prohibited in this subnet")
	case disk != 0 && (disk < 50 || disk > 32768):
		return nil, invalid("bootVolumeSizeInGBs must be from 50 to 32768")
	case badData != nil || metadata > maxMetadata:
		return nil, invalid("Metadata must be at most %d bytes, with user_data in base64", maxMetadata)
	}
	if err := checkShape(optional.Value(d.Shape), optional.Value(source.ImageId), optional.Value(size.Ocpus), optional.Value(size.MemoryInGBs)); err != nil {
		return nil, err
	}
	e := f.add(&entity{kind: "instance", name: optional.Value(d.DisplayName), compartment: *d.CompartmentId, uses: []string{subnet.id}, model: d})
	e.extra, e.detail = map[string]any{"region": "iad"}, func() string { return fmt.Sprint(optional.Value(d.Shape), " in ", optional.Value(d.FaultDomain)) }
	f.pass(e, "PROVISIONING", launchDelay, "RUNNING")
	if f.hardware != nil {
		f.After(launchDelay, func() {
			if e.state == "RUNNING" {
				f.hardware.Boot(e.id, e.name, userData)
			}
		})
	}
	return e, nil
}

func (f *Fake) terminate(e *entity) {
	if e.gone() || e.state == "TERMINATING" {
		return
	}
	if f.pass(e, "TERMINATING", terminateDelay, "TERMINATED"); f.hardware != nil {
		f.hardware.Destroy(e.id)
	}
}

// Terminate ends an instance, as someone else would.
func (f *Fake) Terminate(id string) {
	f.Lock()
	defer f.Unlock()
	f.terminate(f.find("instance", id))
}

// Put puts anything in a state at once, as someone else would.
func (f *Fake) Put(kind, id, state string) {
	f.Lock()
	defer f.Unlock()
	f.find(kind, id).state = state
}

// Launched returns what an instance was launched with.
func (f *Fake) Launched(id string) core.LaunchInstanceDetails {
	f.Lock()
	defer f.Unlock()
	return *model[core.LaunchInstanceDetails](f.find("instance", id))
}

// MakeInstance makes a running one, as someone else would.
func (f *Fake) MakeInstance(name string, tags map[string]string) {
	f.Lock()
	defer f.Unlock()
	f.add(&entity{kind: "instance", name: name, compartment: Compartment, state: "RUNNING", model: &core.LaunchInstanceDetails{DisplayName: &name, FreeformTags: tags}})
}

// EverMade counts those of a kind, deleted ones too.
func (f *Fake) EverMade(kind string) int {
	f.Lock()
	defer f.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.entities), func(e *entity) bool { return e.kind != kind }))
}
