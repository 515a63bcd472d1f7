package release

import (
	"slices"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
)

func TestMergeAddsAnArchitectureAndReplacesOnlyItsOwn(t *testing.T) {
	folder := func(arch string, digest v1.Digest) *v1.Release {
		return &v1.Release{Spec: v1.ReleaseSpec{Source: v1.SourceFolder, Programs: []v1.Program{{Name: "kubelet", Arch: arch, Digest: digest}}}}
	}
	r := &v1.Release{}
	Want(r, "amd64", "arm64", "amd64")
	r.Spec.Programs = folder("amd64", "official").Spec.Programs
	for _, c := range []struct {
		added               *v1.Release
		replaced, downloads []string
		source              v1.ReleaseSource
	}{
		{folder("amd64", "official"), nil, []string{"amd64", "arm64"}, v1.SourceDownload},
		{folder("arm64", "own"), nil, []string{"amd64"}, v1.SourceDownload},
		{folder("amd64", "own"), []string{"amd64"}, nil, v1.SourceFolder},
	} {
		replaced, arch := Merge(r, c.added), c.added.Spec.Programs[0].Arch
		Want(r, arch)
		downloads := slices.DeleteFunc(slices.Clone(Architectures), func(arch string) bool { return !r.Downloads(arch) })
		if !slices.Equal(replaced, c.replaced) || !slices.Equal(downloads, c.downloads) || r.Spec.Source != c.source || !slices.Equal(r.ProgramsFor(arch), c.added.Spec.Programs) {
			t.Fatalf("adding %v replaced %v and left %+v", c.added.Spec.Programs, replaced, r.Spec)
		}
	}
	if len(r.Spec.Programs) != 2 || r.Spec.Download != nil {
		t.Errorf("left %+v", r.Spec)
	}
}
