package oke

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

const defaultFamily = "Oracle-Linux-8"

// The parts of a name such as Oracle-Linux-8.10-aarch64-2025.09.16-0-OKE-1.33.1-1330.
var (
	family   = regexp.MustCompile(`^Oracle-Linux-\d+`)
	date     = regexp.MustCompile(`\d{4}\.\d\d\.\d\d-\d+`)
	builtFor = regexp.MustCompile(`-OKE-(\d+\.\d+\.\d+)`)
	armShape = regexp.MustCompile(`\.Standard\.A\d|\.GPU\.GB`)
)

// hardware is what an image must be built for.
type hardware struct{ arm, gpu bool }

func hardwareOfShape(shape string) hardware {
	return hardware{armShape.MatchString(shape), strings.Contains(shape, "GPU")}
}

// isNamed reports whether an image's name is the given one, or goes on from it.
func isNamed(name, given string) bool {
	rest, starts := strings.CutPrefix(name, given)
	return starts && (rest == "" || rest[0] == '-' || rest[0] == '.')
}

func (s *scene) poolOptions(ctx context.Context) (ce.NodePoolOptions, error) {
	answer, err := s.engine.GetNodePoolOptions(ctx, ce.GetNodePoolOptionsRequest{
		NodePoolOptionId: s.cluster.Id, CompartmentId: &s.spec.CompartmentID, ShouldListAllPatchVersions: new(true),
	})
	return answer.NodePoolOptions, oci.Explain(err)
}

// release turns a pool's version into one with a patch.
func (s *scene) release(options ce.NodePoolOptions, version string) (string, error) {
	if version == s.version() || version == cloud.Minor(s.version()) {
		return s.version(), nil
	}
	if found := newest(options.KubernetesVersions, version); found != "" {
		return found, nil
	}
	return "", cloud.Invalid.Mark(errors.New(notOffered(version, options.KubernetesVersions)))
}

// resolve returns a new pool's release, and the OCID of its image.
func (s *scene) resolve(ctx context.Context, version, shape string, want v1.OCIResource) (release, image string, err error) {
	options, err := s.poolOptions(ctx)
	if err != nil {
		return "", "", err
	}
	if release, err = s.release(options, version); err != nil {
		return "", "", err
	}
	image, err = s.image(ctx, options, release, shape, want)
	return release, image, err
}

// image prefers one that OKE has built for the release, and then the latest. What OKE does
// not list may be the tenancy's own.
func (s *scene) image(ctx context.Context, options ce.NodePoolOptions, release, shape string, want v1.OCIResource) (string, error) {
	if want.ID != "" {
		return want.ID, nil
	}
	var best, bestRank string
	for _, source := range options.Sources {
		option, _ := source.(ce.NodeSourceViaImageOption)
		name := optional.Value(option.SourceName)
		built := builtFor.FindStringSubmatch(name)
		if !isNamed(name, cmp.Or(want.DisplayName, defaultFamily)) || built != nil && "v"+built[1] != release ||
			hardwareOfShape(shape) != (hardware{strings.Contains(name, "aarch64"), strings.Contains(name, "GPU")}) {
			continue
		}
		rank := "0"
		if built != nil {
			rank = "1"
		}
		if rank += date.FindString(name) + name; rank > bestRank {
			best, bestRank = optional.Value(option.ImageId), rank
		}
	}
	if best != "" {
		return best, nil
	}
	return s.oci.Image(ctx, s.spec.CompartmentID, shape, want)
}
