package release

import (
	"archive/tar"
	"bytes"
	"testing"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/testenv"
)

// An archive passes only if its manifest lists nothing but what it holds.
func FuzzArchive(f *testing.F) {
	sum := digest.FromString("program")
	listing := `{"format": 1, "version": "v1.34.3", "programs": [{"name": "kubelet", "arch": "amd64", "digest": "` + sum.String() + `"}]}`
	f.Add(listing, "blobs/sha256/"+sum.Encoded(), "program")
	f.Add(listing, "blobs/sha256/"+sum.Encoded(), "another")
	f.Add(`{"format": 1, "version": "v1", "programs": [{"digest": "..:.."}]}`, "blobs/../..", "")
	f.Fuzz(func(t *testing.T, listing, name, content string) {
		var file bytes.Buffer
		out := tar.NewWriter(&file)
		for _, entry := range [][2]string{{manifestName, listing}, {name, content}} {
			if out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: entry[0], Size: int64(len(entry[1]))}) != nil {
				return
			}
			_, _ = out.Write([]byte(entry[1])) // it is in memory
		}
		testenv.Must(t, out.Close())
		got, err := CheckArchive(&file)
		if err != nil {
			return
		}
		for _, p := range got.Spec.Programs {
			if string(p.Digest) != digest.FromString(content).String() {
				t.Fatalf("it lists %+v", p)
			}
		}
	})
}
