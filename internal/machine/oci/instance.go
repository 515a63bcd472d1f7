package oci

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/core"
	"k8s.io/apimachinery/pkg/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// The tags that tie an instance to a Machine, beside the owner's.
const (
	machineTag = "stockman-machine"
	launchTag  = "stockman-launch"
)

// The states of an instance that mean something to Stockman.
const (
	Provisioning = string(core.InstanceLifecycleStateProvisioning)
	Running      = string(core.InstanceLifecycleStateRunning)
	Stopped      = string(core.InstanceLifecycleStateStopped)
	Terminating  = string(core.InstanceLifecycleStateTerminating)
	Terminated   = string(core.InstanceLifecycleStateTerminated)
)

// Instance is one that was made for the cluster.
type Instance struct {
	ID, Name, State string
	Machine         types.UID
	LaunchID        string
}

// Ending reports whether an instance in some state has been terminated, or is being.
func Ending(state string) bool { return state == Terminating || state == Terminated }

func instanceOf(i core.Instance) Instance {
	return Instance{optional.Value(i.Id), optional.Value(i.DisplayName), string(i.LifecycleState), types.UID(i.FreeformTags[machineTag]), i.FreeformTags[launchTag]}
}

// Instances lists the cluster's, with those that OCI still shows as terminated.
func (s *Site) Instances(ctx context.Context) (ours []Instance, err error) {
	all, err := oci.List(func(page *string) ([]core.Instance, *string, error) {
		answer, err := s.client.Compute.ListInstances(ctx, core.ListInstancesRequest{CompartmentId: &s.spec.CompartmentID, Page: page, Limit: new(1000)})
		return answer.Items, answer.OpcNextPage, err
	})
	for _, i := range all {
		if s.owner.Owns(i.FreeformTags) {
			ours = append(ours, instanceOf(i))
		}
	}
	return ours, err
}

// Instance looks for one that the list lacks, since that lags and leaves out other
// compartments. It returns nil if OCI does not know it.
func (s *Site) Instance(ctx context.Context, id string) (*Instance, error) {
	answer, err := s.client.Compute.GetInstance(ctx, core.GetInstanceRequest{InstanceId: &id})
	switch {
	case oci.Code(err) == oci.NotFound:
		return nil, nil
	case err != nil:
		return nil, oci.Explain(err)
	case !s.owner.Owns(answer.FreeformTags) && !Ending(string(answer.LifecycleState)):
		return nil, lostTag("instance", id, s.owner)
	}
	return new(instanceOf(answer.Instance)), nil
}

// Terminate ends an instance, and deletes its boot volume.
func (s *Site) Terminate(ctx context.Context, id string) error {
	return oci.Err(s.client.Compute.TerminateInstance(ctx, core.TerminateInstanceRequest{InstanceId: &id, PreserveBootVolume: new(false)}))
}

// Launch asks for a Machine's instance, and returns its OCID. The launch ID in the Machine's
// status is the retry token, so a repeat makes no second one.
func (s *Site) Launch(ctx context.Context, network *oci.Network, m *v1.Machine, userData []byte) (string, error) {
	spec, tags := m.Spec.OCI, s.owner.Tags()
	tags[machineTag], tags[launchTag] = string(m.UID), m.Status.OCI.LaunchID
	domain, subnet, err := s.place(ctx, network, m)
	if err != nil {
		return "", err
	}
	image, err := s.client.Image(ctx, s.spec.CompartmentID, spec.Shape, spec.Image)
	if err != nil {
		return "", err
	}
	details := core.LaunchInstanceDetails{
		CompartmentId: &s.spec.CompartmentID, AvailabilityDomain: &domain, FaultDomain: optional.Of(spec.FaultDomain),
		DisplayName: new(m.NodeName()), FreeformTags: tags, Shape: &spec.Shape,
		SourceDetails:     core.InstanceSourceViaImageDetails{ImageId: &image, BootVolumeSizeInGBs: optional.Of(int64(spec.BootVolumeSizeInGBs))},
		CreateVnicDetails: &core.CreateVnicDetails{SubnetId: &subnet.ID, AssignPublicIp: &subnet.Public, FreeformTags: tags},
		// The older endpoint answers any plain GET, such as one that a pod was tricked into.
		InstanceOptions: &core.InstanceOptions{AreLegacyImdsEndpointsDisabled: new(true)},
		Metadata:        map[string]string{"user_data": base64.StdEncoding.EncodeToString(userData)},
	}
	if spec.SSHPublicKey != "" {
		details.Metadata["ssh_authorized_keys"] = spec.SSHPublicKey
	}
	if v1.FlexibleShape(spec.Shape) {
		details.ShapeConfig = &core.LaunchInstanceShapeConfigDetails{
			Ocpus: new(float32(cmp.Or(spec.ShapeConfig.OCPUs, v1.DefaultOCPUs))), MemoryInGBs: optional.Of(float32(spec.ShapeConfig.MemoryInGBs)),
		}
	}
	answer, err := s.client.Compute.LaunchInstance(ctx, core.LaunchInstanceRequest{LaunchInstanceDetails: details, OpcRetryToken: &m.Status.OCI.LaunchID})
	return optional.Value(answer.Id), oci.Explain(err)
}

// place chooses a machine's availability domain and subnet.
func (s *Site) place(ctx context.Context, network *oci.Network, m *v1.Machine) (string, oci.Subnet, error) {
	role, want := v1.OCISubnetWorker, strings.ToUpper(m.Spec.OCI.AvailabilityDomain)
	if m.Spec.Roles.Has(v1.RoleControlPlane) || m.Spec.Roles.Has(v1.RoleEtcd) {
		role = v1.OCISubnetControlPlane
	}
	domains, err := s.client.AvailabilityDomains(ctx, s.spec.CompartmentID)
	if err != nil {
		return "", oci.Subnet{}, err
	}
	var usable []string
	for nth, domain := range domains {
		if subnet, has := network.SubnetIn(role, nth, domain); has && strings.HasSuffix(strings.ToUpper(domain), want) {
			return domain, subnet, nil
		} else if has {
			usable = append(usable, domain)
		}
	}
	return "", oci.Subnet{}, cloud.Invalid.Mark(fmt.Errorf("availabilityDomain %q is none that has a %s subnet: give one of %v", m.Spec.OCI.AvailabilityDomain, role, usable))
}
