package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/containerd/containerd/v2/pkg/archive/compression"

	"stockman.dev/stockman/internal/image/archive"
)

func TestNames(t *testing.T) {
	pack := func(name, content string) []byte {
		var out bytes.Buffer
		w := tar.NewWriter(&out)
		if err := errors.Join(w.AddFS(fstest.MapFS{name: {Data: []byte(content)}, "z-layer": {Data: make([]byte, 4096)}}), w.Close()); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	docker := pack("manifest.json", `[{"RepoTags": ["b:1", "a:1"]}, {"RepoTags": ["a:1"]}]`)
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
		{"the OCI's form", pack("index.json", `{"manifests": [{"annotations": {"io.containerd.image.name": "c:1"}}]}`), "c:1", ""},
		{"gzip", zipped.Bytes(), "a:1 b:1", ""},
		{"cut in a layer", docker[:3000], "", cut},
		{"cut between entries", docker[:1024], "", cut},
		{"gzip, cut in its checksum", zipped.Bytes()[:zipped.Len()-4], "", cut},
		{"not an archive", []byte("FROM scratch\n"), "", cut},
		{"empty", nil, "", cut},
		{"no tag", pack("manifest.json", `[{}]`), "", "no image with a name"},
		{"a damaged manifest", pack("manifest.json", `{`), "", "manifest.json is damaged"},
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
