package dist

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"stockman.dev/stockman/internal/testenv"
)

// notices are those of a program that links a/forked and b, given these further files.
func notices(t *testing.T, more map[string]string) (string, error) {
	dir := t.TempDir()
	for _, files := range []map[string]string{more, {
		"go.mod": `module example.com/main
			go 1.26
			require (
				example.com/a v1.0.0
				example.com/b v0.2.0
			)
			replace example.com/a => ./a
			replace example.com/b => ./b`,
		"main.go":  `package main; import (_ "example.com/a/forked"; _ "example.com/b"); func main() {}`,
		"a/go.mod": "module example.com/a", "a/forked/a.go": "package forked", "a/unused/a.go": "package unused",
		"b/go.mod": "module example.com/b", "b/license.go": "package b",
	}} {
		for name, text := range files {
			testenv.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
	}
	var out strings.Builder
	err := WriteNotices(t.Context(), &out, dir, ".")
	return out.String(), err
}

func TestNoticesAreOfWhatIsLinked(t *testing.T) {
	text, err := notices(t, map[string]string{
		"LICENSE": "our own", "a/LICENSE": "shared terms\n", "a/NOTICE.txt": "a's notice", "a/forked/LICENSE-BSD": "the fork's terms",
		"a/unused/LICENSE": "unused terms", "b/COPYING": "shared terms\r\n",
	})
	testenv.Must(t, err)
	for part, want := range map[string]int{
		"example.com/a@v1.0.0: LICENSE\nexample.com/b@v0.2.0: COPYING\n": 1, "shared terms": 1, "a's notice": 1,
		"example.com/a@v1.0.0: forked/LICENSE-BSD": 1, "the fork's terms": 1, "The Go Authors": 1, "unused terms": 0, "our own": 0, "package b": 0,
	} {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", part, got, want, text)
		}
	}
}

func TestAModuleWithNoLicenceIsRefused(t *testing.T) {
	text, err := notices(t, map[string]string{"LICENSE": "our own", "a/NOTICE": "no licence", "a/unused/LICENSE": "not over it", "b/LICENSE": " \n"})
	if err == nil || text != "" || !strings.Contains(err.Error(), "example.com/a@v1.0.0, example.com/b@v0.2.0") {
		t.Errorf("got %v, and:\n%s", err, text)
	}
}

func TestTheImageIsAValidLayout(t *testing.T) {
	var root bytes.Buffer
	packer := gzip.NewWriter(&root)
	files := tar.NewWriter(packer)
	testenv.Must(t, errors.Join(files.WriteHeader(&tar.Header{Name: "empty"}), files.Close(), packer.Close()))
	dir, image := t.TempDir(), Image{Name: "stockman", Version: "v1.0.0", Arch: "arm64", Root: filepath.Join(t.TempDir(), "root.tar.gz")}
	testenv.Must(t, os.WriteFile(image.Root, root.Bytes(), 0o644))
	if err := image.WriteLayout(dir); err == nil || !strings.Contains(err.Error(), "cannot name an image") {
		t.Errorf("with no tag: %v", err)
	}
	image.Name += ":v1.0.0"
	testenv.Must(t, image.WriteLayout(dir))
	index, err := layout.ImageIndexFromPath(dir)
	testenv.Must(t, err)
	testenv.Must(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	testenv.Must(t, err)
	if got := manifest.Manifests[0]; got.Platform.Architecture != "arm64" || got.Annotations["io.containerd.image.name"] != "docker.io/library/stockman:v1.0.0" {
		t.Errorf("its index has %+v", got)
	}
}
