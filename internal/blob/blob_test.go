package blob_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/blob"
)

var id = digest.FromString("content").String()

func TestFailedPutLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		id      string
		content io.Reader
	}{
		"the wrong digest":    {id, strings.NewReader("other")},
		"a broken transfer":   {id, io.MultiReader(strings.NewReader("content"), iotest.ErrReader(io.ErrUnexpectedEOF))},
		"a path for a digest": {"sha256:../x", strings.NewReader("content")},
	} {
		dir := t.TempDir()
		err := blob.Dir(dir).Put(c.id, c.content)
		if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and %v is left", name, err, left)
		}
	}
}

func TestAddedBlobIsFoundAndOutlastsASweep(t *testing.T) {
	dir, source := blob.Dir(filepath.Join(t.TempDir(), "new")), filepath.Join(t.TempDir(), "source")
	if _, err := dir.Path(id); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing blob: %v", err)
	}
	if err := errors.Join(dir.Sweep(), os.WriteFile(source, []byte("content"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got, err := dir.Add(source); got != id || err != nil {
			t.Fatalf("got %s, %v", got, err)
		}
	}
	if err := errors.Join(os.WriteFile(filepath.Join(string(dir), "partial-1"), nil, 0o600), dir.Sweep()); err != nil {
		t.Fatal(err)
	}
	path, err := dir.Path(id)
	content, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(string(dir)); err != nil || string(content) != "content" || len(left) != 1 {
		t.Errorf("it holds %q (%v), in a folder of %v", content, err, left)
	}
	if _, err := dir.Path("sha256:.."); err == nil {
		t.Error("a path passed as a digest")
	}
}
