package dist

import (
	"fmt"

	"github.com/distribution/reference"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Image is the server's, for one architecture.
type Image struct {
	// Name has a tag.
	Name, Version, Arch string
	// Root is a tar file of all its files, under gzip.
	Root string
}

// WriteLayout writes the image into a folder as an OCI layout, which tar makes an archive of.
func (i Image) WriteLayout(dir string) error {
	named, err := reference.ParseNormalizedNamed(i.Name)
	tagged, ok := named.(reference.NamedTagged)
	if err != nil || !ok {
		return fmt.Errorf("%q cannot name an image; write it as registry.example.com/stockman:TAG, in lower case", i.Name)
	}
	layer, err := tarball.LayerFromFile(i.Root, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &oci.ConfigFile{
		OS: "linux", Architecture: i.Arch, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{
			Entrypoint: []string{"/usr/bin/stockman"}, Cmd: []string{"server", "--listen=:7443", "--allow-local-machines=false"},
			User: "65532:65532", Env: []string{"PATH=/usr/bin", "HOME=/tmp", "STOCKMAN_HOME=/var/lib/stockman"},
			ExposedPorts: map[string]struct{}{"7443/tcp": {}}, Volumes: map[string]struct{}{"/var/lib/stockman": {}},
			Labels: map[string]string{spec.AnnotationTitle: "Stockman", spec.AnnotationVersion: i.Version, spec.AnnotationLicenses: "Apache-2.0"},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return folder.AppendImage(image, layout.WithPlatform(oci.Platform{OS: "linux", Architecture: i.Arch}),
		layout.WithAnnotations(map[string]string{spec.AnnotationRefName: tagged.Tag(), "io.containerd.image.name": tagged.String()}))
}
