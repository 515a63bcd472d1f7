package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/containerd/containerd/v2/pkg/archive/compression"

	"stockman.dev/stockman/internal/image/archive"
)

func pack(t testing.TB, name, content string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	if err := errors.Join(w.AddFS(fstest.MapFS{name: {Data: []byte(content)}, "z-layer": {Data: make([]byte, 4096)}}), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// An archive has names or an error, and with its first half alone it is never whole and different.
func FuzzNames(f *testing.F) {
	f.Add(pack(f, "manifest.json", `[{"RepoTags": ["b:1", "a:1"]}]`))
	f.Add(pack(f, "index.json", `{"manifests": [{"annotations": {"io.containerd.image.name": "c:1"}}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		names, err := archive.Names(bytes.NewReader(content))
		if (err == nil) == (len(names) == 0) {
			t.Fatalf("got %q, %v", names, err)
		}
		if ofHalf, err := archive.Names(bytes.NewReader(content[:len(content)/2])); err == nil && !slices.Equal(ofHalf, names) {
			t.Fatalf("its half has %q, and the whole %q", ofHalf, names)
		}
	})
}

func TestNames(t *testing.T) {
	docker := pack(t, "manifest.json", `[{"RepoTags": ["b:1", "a:1"]}, {"RepoTags": ["a:1"]}]`)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(docker); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	const cut = "not a whole image archive"
	for _, c := range []struct {
		name           string
		content        []byte
		names, problem string
	}{
		{"Docker's form", docker, "a:1 b:1", ""},
		{"the OCI's form", pack(t, "index.json", `{"manifests": [{"annotations": {"io.containerd.image.name": "c:1"}}]}`), "c:1", ""},
		{"gzip", zipped.Bytes(), "a:1 b:1", ""},
		{"cut in a layer", docker[:3000], "", cut},
		{"cut between entries", docker[:1024], "", cut},
		{"gzip, cut in its checksum", zipped.Bytes()[:zipped.Len()-4], "", cut},
		{"not an archive", []byte("FROM scratch\n"), "", cut},
		{"empty", nil, "", cut},
		{"no tag", pack(t, "manifest.json", `[{}]`), "", "no image with a name"},
		{"a damaged manifest", pack(t, "manifest.json", `{`), "", "manifest.json is damaged"},
	} {
		plain, err := compression.DecompressStream(bytes.NewReader(c.content))
		if err != nil {
			t.Fatal(err)
		}
		names, err := archive.Names(plain)
		if strings.Join(names, " ") != c.names || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: got %v, %v", c.name, names, err)
		}
	}
}
