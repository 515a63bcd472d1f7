package oke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// template is what a managed pool's nodes should be made from, and how that differs from the pool's.
type template struct {
	actions []string
	// details lack the version and the image, which take calls to work out.
	details        ce.UpdateNodePoolDetails
	version, shape string
	upgrades       bool
	// image is empty unless it or the boot volume changes.
	image      v1.OCIResource
	bootVolume int64
}

func (t *template) act(format string, args ...any) {
	t.actions = append(t.actions, fmt.Sprintf(format, args...))
}

func (p *plan) template(want v1.OKEPool, have pool) *template {
	m := have.managed
	t := &template{version: cloud.Version(optional.Value(m.KubernetesVersion)), shape: cmp.Or(want.MachineType, optional.Value(m.NodeShape))}
	if version := p.PoolVersion(want.HostedPool, p.controlPlane); cloud.Older(t.version, version) {
		t.act("upgrade from %s to %s", t.version, version)
		t.version, t.upgrades = version, true
	}
	t.diffShape(want, m)
	t.diffSource(want, m)

	labels := map[string]string{}
	for _, label := range m.InitialNodeLabels {
		labels[optional.Value(label.Key)] = optional.Value(label.Value)
	}
	if d := p.DiffLabels(labels, want.Labels, nil); !d.Empty() {
		t.act("labels: %s", d)
		t.details.InitialNodeLabels = keyValues(d.Result)
	}
	if key := strings.TrimSpace(want.SSHPublicKey); key != strings.TrimSpace(optional.Value(m.SshPublicKey)) && (key != "" || !p.spec.Adopt) {
		t.act("change the SSH key")
		t.details.SshPublicKey = &key
	}
	p.diffUserData(t, want, m)
	return t
}

func (t *template) diffShape(want v1.OKEPool, have *ce.NodePool) {
	var ocpus, memory float32
	if config := optional.Value(have.NodeShapeConfig); v1.FlexibleShape(optional.Value(have.NodeShape)) {
		ocpus, memory = optional.Value(config.Ocpus), optional.Value(config.MemoryInGBs)
	}
	newOCPUs, newMemory := cmp.Or(float32(want.ShapeConfig.OCPUs), ocpus, v1.DefaultOCPUs), cmp.Or(float32(want.ShapeConfig.MemoryInGBs), memory)
	flexible := v1.FlexibleShape(t.shape)
	if t.shape == optional.Value(have.NodeShape) && (!flexible || want.ShapeConfig == v1.OCIShapeConfig{} || newOCPUs == ocpus && newMemory == memory) {
		return
	}
	t.details.NodeShape = &t.shape
	if !flexible {
		t.act("change the shape to %s", t.shape)
		return
	}
	if want.ShapeConfig.MemoryInGBs == 0 && newOCPUs != ocpus {
		newMemory = 0 // for OCI to choose
	}
	t.details.NodeShapeConfig = &ce.UpdateNodeShapeConfigDetails{Ocpus: &newOCPUs, MemoryInGBs: optional.Of(newMemory)}
	t.act("change the shape to %s with %g OCPUs%s", t.shape, newOCPUs, strings.TrimSuffix(fmt.Sprintf(" and %g GB", newMemory), " and 0 GB"))
}

// diffSource never picks a newer image for its own sake: that would replace nodes unasked.
func (t *template) diffSource(want v1.OKEPool, have *ce.NodePool) {
	source, _ := have.NodeSourceDetails.(ce.NodeSourceViaImageDetails)
	option, _ := have.NodeSource.(ce.NodeSourceViaImageOption)
	id, name := cmp.Or(optional.Value(source.ImageId), optional.Value(have.NodeImageId)), cmp.Or(optional.Value(option.SourceName), optional.Value(have.NodeImageName))
	outgrown := t.upgrades || hardwareOfShape(t.shape) != hardwareOfShape(optional.Value(have.NodeShape))
	switch given := want.Image; {
	case given.ID != "" && given.ID != id, given.DisplayName != "" && !isNamed(name, given.DisplayName):
		t.act("change the image to %s", cmp.Or(given.ID, given.DisplayName))
		t.image = given
	case outgrown && given.ID == "":
		t.image.DisplayName = cmp.Or(given.DisplayName, family.FindString(name))
	}
	t.bootVolume = cmp.Or(want.BootVolumeSizeInGBs, optional.Value(source.BootVolumeSizeInGBs))
	if t.bootVolume != optional.Value(source.BootVolumeSizeInGBs) {
		t.act("give boot volumes %d GB", t.bootVolume)
		t.image = cmp.Or(t.image, v1.OCIResource{ID: id})
	}
}

func (p *plan) diffUserData(t *template, want v1.OKEPool, have *ce.NodePool) {
	data, old := userData(want), have.NodeMetadata[userDataKey]
	if data == old {
		return
	}
	if p.spec.Adopt && want.UserData == "" && want.StartupScript == "" {
		theirs := old != "" && !isGenerated(old)
		if theirs && len(want.Taints) > 0 {
			p.refuse("pool "+want.Name, "set taints", "they go in its cloud-init, which is someone else's: put them there, or replace it by giving startupScript")
		}
		if theirs || want.Taints == nil {
			return
		}
	}
	t.act("change the taints or the cloud-init")
	t.details.NodeMetadata = map[string]string{}
	maps.Copy(t.details.NodeMetadata, have.NodeMetadata)
	if t.details.NodeMetadata[userDataKey] = data; data == "" {
		delete(t.details.NodeMetadata, userDataKey)
	}
}

// complete works out a template's release and image.
func (s *scene) complete(ctx context.Context, t *template) (ce.UpdateNodePoolDetails, error) {
	details, keepsImage := t.details, t.image == v1.OCIResource{}
	if keepsImage && !t.upgrades {
		return details, nil
	}
	options, err := s.poolOptions(ctx)
	if err != nil {
		return details, err
	}
	version := t.version
	if t.upgrades {
		if version, err = s.release(options, version); err != nil {
			return details, err
		}
		details.KubernetesVersion = &version
	}
	if !keepsImage {
		var image string
		image, err = s.image(ctx, options, version, t.shape, t.image)
		details.NodeSourceDetails = ce.NodeSourceViaImageDetails{ImageId: &image, BootVolumeSizeInGBs: optional.Of(t.bootVolume)}
	}
	return details, err
}
