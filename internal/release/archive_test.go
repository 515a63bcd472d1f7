package release

import (
	"archive/tar"
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"pgregory.net/rapid"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/testenv"
)

// exported returns a release of two architectures, one of whose programs are all one file.
func exported(t *testing.T) (*v1.Release, []byte) {
	blobs, r := blob.Dir(t.TempDir()), &v1.Release{Spec: v1.ReleaseSpec{Source: v1.SourceFile}}
	r.Name = "v1.34.3"
	for _, name := range kubeversion.Programs {
		for arch, content := range map[string]string{"amd64": name, "arm64": "all"} {
			sum := digest.FromString(content).String()
			testenv.Must(t, blobs.Put(sum, strings.NewReader(content)))
			r.Spec.Programs = append(r.Spec.Programs, v1.Program{Name: name, Arch: arch, Digest: v1.Digest(sum)})
		}
	}
	var file bytes.Buffer
	testenv.Must(t, WriteArchive(&file, r, blobs))
	return r, file.Bytes()
}

func TestArchiveCarriesARelease(t *testing.T) {
	want, file := exported(t)
	blobs, sent := blob.Dir(t.TempDir()), 0
	got, err := ReadArchive(bytes.NewReader(file), func(p v1.Program, _ int64, content io.Reader) error {
		sent++
		return blobs.Put(string(p.Digest), content)
	})
	testenv.Must(t, err)
	if err := Missing(blobs, want.Spec.Programs); err != nil || sent != 6 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v in %d entries: %v", got, sent, err)
	}
}

func TestDamagedArchiveNeverPassesAsAnother(t *testing.T) {
	want, file := exported(t)
	rapid.Check(t, func(rt *rapid.T) {
		at := rapid.IntRange(4, len(file)-1).Draw(rt, "at")
		if _, err := CheckArchive(bytes.NewReader(file[:at])); err == nil || !strings.Contains(err.Error(), "cut short") {
			rt.Fatalf("cut: %v", err)
		}
		flipped := bytes.Clone(file)
		flipped[at] ^= 1 << rapid.IntRange(0, 7).Draw(rt, "bit")
		if got, err := CheckArchive(bytes.NewReader(flipped)); err == nil && !reflect.DeepEqual(got, want) {
			rt.Fatalf("flipped: got %+v", got)
		}
	})
}

func TestArchiveRefusals(t *testing.T) {
	tarOf := func(pairs ...string) string {
		var file bytes.Buffer
		out := tar.NewWriter(&file)
		for i := 0; i < len(pairs); i += 2 {
			testenv.Must(t, out.WriteHeader(&tar.Header{Name: pairs[i], Size: int64(len(pairs[i+1]))}))
			_, err := out.Write([]byte(pairs[i+1]))
			testenv.Must(t, err)
		}
		testenv.Must(t, out.Close())
		return file.String()
	}
	sum := digest.FromString("good")
	listing := `{"format": 1, "version": "v1.34.3", "programs": [{"name": "kubelet", "arch": "amd64", "digest": "` + sum.String() + `"}]}`
	for _, c := range []struct{ file, want string }{
		{"", "not a file that"},
		{"hello", "not a file that"},
		{tarOf("manifest.json", "[]"), "not a file that"},
		{tarOf(manifestName, `{"format": 2}`), "newer Stockman"},
		{tarOf(manifestName, `{"format": 1}`), "lacks the version"},
		{tarOf(manifestName, listing), "lacks 1 of its programs"},
		{tarOf(manifestName, listing, "../etc/passwd", "x"), "does not call for"},
		{tarOf(manifestName, listing, "blobs/sha256/"+sum.Encoded(), "evil"), "kubelet for amd64 has digest"},
	} {
		_, err := CheckArchive(strings.NewReader(c.file))
		wantError(t, err, c.want)
	}
}
