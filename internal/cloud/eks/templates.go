package eks

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// defaultMachineType is EKS's own default.
const defaultMachineType = "t3.medium"

// A machine is what a pool's launch template says of it. EKS can change these only by moving
// to another version of a template, so each pool gets one, even with nothing to say.
type machine struct {
	instanceType, image, key, userData string
	disk                               int32
	// tags do not include the OwnerTag.
	tags map[string]string
}

func machineOf(pool v1.EKSPool) machine {
	return machine{pool.MachineType, pool.ImageID, pool.EC2SSHKey, pool.UserData, pool.DiskSize, pool.ResourceTags}
}

// differences names the fields in which another differs. With onlyGiven, m's empty ones do not count.
func (m machine) differences(other machine, onlyGiven bool) (fields []string) {
	tags := cloud.DiffMap(other.tags, m.tags, func(key string) bool { return onlyGiven || key == cloud.OwnerTag })
	delete(tags.Set, cloud.OwnerTag)
	for _, field := range []struct {
		name           string
		given, differs bool
	}{
		{"machineType", m.instanceType != "", m.instanceType != other.instanceType},
		{"imageID", m.image != "", m.image != other.image},
		{"diskSize", m.disk != 0, m.disk != other.disk},
		{"ec2SSHKey", m.key != "", m.key != other.key},
		{"userData", m.userData != "", m.userData != other.userData},
		{"resourceTags", true, !tags.Empty()},
	} {
		if field.differs && (field.given || !onlyGiven) {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// A template is a launch template that has the OwnerTag.
type template struct {
	id, name string
	// latest is the number of its last version, and machine what that says.
	latest  string
	machine machine
}

func (v *survey) templateFor(t cloud.Target, pool string) *template {
	if at := slices.IndexFunc(v.templates, func(have *template) bool { return have.name == madeName(t, pool) }); at >= 0 {
		return v.templates[at]
	}
	return nil
}

func (s *session) listTemplates(ctx context.Context) ([]*template, error) {
	return pages(func(token *string) (page []*template, _ *string, _ error) {
		out, err := s.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{Filters: s.owned(), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, t := range out.LaunchTemplates {
			page = append(page, &template{id: aws.ToString(t.LaunchTemplateId), name: aws.ToString(t.LaunchTemplateName), latest: strconv.FormatInt(aws.ToInt64(t.LatestVersionNumber), 10)})
		}
		return page, out.NextToken, nil
	})
}

func (s *session) readMachine(ctx context.Context, id, version string) (m machine, _ error) {
	out, err := s.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: []string{version}})
	if err != nil || len(out.LaunchTemplateVersions) == 0 || out.LaunchTemplateVersions[0].LaunchTemplateData == nil {
		return m, err
	}
	data := out.LaunchTemplateVersions[0].LaunchTemplateData
	userData, _ := base64.StdEncoding.DecodeString(aws.ToString(data.UserData)) // EC2 takes nothing else.
	m = machine{instanceType: string(data.InstanceType), image: aws.ToString(data.ImageId), key: aws.ToString(data.KeyName), userData: string(userData), tags: map[string]string{}}
	for _, device := range data.BlockDeviceMappings {
		if device.Ebs != nil {
			m.disk = cmp.Or(m.disk, aws.ToInt32(device.Ebs.VolumeSize))
		}
	}
	for _, specification := range data.TagSpecifications {
		for _, tag := range specification.Tags {
			if specification.ResourceType == types.ResourceTypeInstance && aws.ToString(tag.Key) != cloud.OwnerTag {
				m.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			}
		}
	}
	return m, nil
}

// readMachines reads the templates, and those of their versions that the spec is compared with.
func (s *session) readMachines(ctx context.Context, v *survey) (err error) {
	if v.templates, err = s.listTemplates(ctx); err != nil {
		return err
	}
	for _, pool := range s.spec.Pools {
		own, g := v.templateFor(s.Target, pool.Name), v.group(pool.Name)
		if own != nil {
			if own.machine, err = s.readMachine(ctx, own.id, own.latest); err != nil {
				return err
			}
		}
		if g == nil || g.LaunchTemplate == nil {
			continue
		}
		id, version := aws.ToString(g.LaunchTemplate.Id), aws.ToString(g.LaunchTemplate.Version)
		if own != nil && own.id == id {
			g.template = own
		}
		if g.template != nil && version == own.latest {
			g.machine = own.machine
		} else if g.template != nil || len(machineOf(pool).differences(machine{}, true)) > 0 {
			// Someone may have deleted it, which is no reason to stop managing the rest.
			if g.machine, err = s.readMachine(ctx, id, version); err != nil && !absent(err) {
				return err
			}
		}
	}
	return nil
}

// diskDevice is where images of a family keep containers, or where one of the user's has its root.
func (s *session) diskDevice(ctx context.Context, image, amiType string) (string, error) {
	switch {
	case image != "":
		out, err := s.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{image}})
		if err != nil {
			return "", err
		} else if len(out.Images) == 0 {
			return "", cloud.Invalid.Mark(fmt.Errorf("this account can see no image %s in %s; check imageID", image, s.spec.Location))
		}
		return aws.ToString(out.Images[0].RootDeviceName), nil
	case strings.HasPrefix(amiType, "BOTTLEROCKET"):
		return "/dev/xvdb", nil
	case strings.HasPrefix(amiType, "WINDOWS"):
		return "/dev/sda1", nil
	}
	return "/dev/xvda", nil
}

func (s *session) templateData(ctx context.Context, m machine, amiType string) (*types.RequestLaunchTemplateData, error) {
	tags := map[string]string{}
	maps.Copy(tags, m.tags)
	tags[cloud.OwnerTag] = s.ID
	data := &types.RequestLaunchTemplateData{
		InstanceType: types.InstanceType(m.instanceType), ImageId: optional.Of(m.image), KeyName: optional.Of(m.key),
		UserData: optional.Of(base64.StdEncoding.EncodeToString([]byte(m.userData))),
		// One hop keeps the node's role from pods that are not on its network.
		MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{HttpTokens: types.LaunchTemplateHttpTokensStateRequired, HttpPutResponseHopLimit: new(int32(1))},
		TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: types.ResourceTypeInstance, Tags: ec2Tags(tags)}, {ResourceType: types.ResourceTypeVolume, Tags: ec2Tags(tags)},
		},
	}
	if m.disk > 0 {
		device, err := s.diskDevice(ctx, m.image, amiType)
		if err != nil {
			return nil, err
		}
		data.BlockDeviceMappings = []types.LaunchTemplateBlockDeviceMappingRequest{{
			DeviceName: &device, Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: &m.disk, VolumeType: types.VolumeTypeGp3, DeleteOnTermination: new(true)},
		}}
	}
	return data, nil
}

// planTemplate makes the latest version of a pool's template say what is wanted. It returns
// the template, which is nil until there is one.
func (p *plan) planTemplate(pool string, want machine, amiType string) *template {
	own, object := p.templateFor(p.Target, pool), "launch template of pool "+pool
	if own == nil {
		p.add(object, "create", func(ctx context.Context, s *session) error {
			data, err := s.templateData(ctx, want, amiType)
			if err != nil {
				return err
			}
			return second(s.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
				LaunchTemplateName: new(madeName(p.Target, pool)), ClientToken: s.token, LaunchTemplateData: data,
				TagSpecifications: tagged(types.ResourceTypeLaunchTemplate, p.Tags()),
			}))
		})
	} else if fields := want.differences(own.machine, false); len(fields) > 0 {
		p.add(object, "change "+list(fields), func(ctx context.Context, s *session) error {
			data, err := s.templateData(ctx, want, amiType)
			if err != nil {
				return err
			}
			// The token outlasts a crash, so that a version which is not listed yet is not made again.
			token := p.Token(own.id, own.latest, fmt.Sprint(want))
			return second(s.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateId: &own.id, ClientToken: &token, LaunchTemplateData: data}))
		})
	}
	return own
}

// removeTemplates deletes those that no pool has or is about to.
func (p *plan) removeTemplates() {
	for _, own := range p.templates {
		used := slices.ContainsFunc(p.groups, func(g *group) bool { return g.LaunchTemplate != nil && aws.ToString(g.LaunchTemplate.Id) == own.id })
		if !used && !slices.ContainsFunc(p.spec.Pools, func(pool v1.EKSPool) bool { return madeName(p.Target, pool.Name) == own.name }) {
			p.deleteTemplate(own)
		}
	}
}

func (p *plan) deleteTemplate(own *template) {
	p.add("launch template "+own.name, "delete", func(ctx context.Context, s *session) error {
		return second(s.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &own.id}))
	})
}

// suitableAMIType returns the Amazon Linux for an instance type's processor and accelerator.
func (s *session) suitableAMIType(ctx context.Context, instanceType string) (string, error) {
	out, err := s.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(instanceType)}})
	if err != nil {
		return "", err
	}
	architecture, variant := "x86_64", "STANDARD"
	for _, info := range out.InstanceTypes {
		if info.ProcessorInfo != nil && slices.Contains(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureTypeArm64) {
			architecture = "ARM_64"
		}
		if info.GpuInfo != nil && slices.ContainsFunc(info.GpuInfo.Gpus, func(g types.GpuDeviceInfo) bool { return aws.ToString(g.Manufacturer) == "NVIDIA" }) {
			variant = "NVIDIA"
		} else if info.NeuronInfo != nil {
			variant = "NEURON"
		}
	}
	return "AL2023_" + architecture + "_" + variant, nil
}
