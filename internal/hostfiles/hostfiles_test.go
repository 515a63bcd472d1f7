//go:build linux

package hostfiles_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stockman.dev/stockman/internal/hostfiles"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

// tree describes everything under root.
func tree(t rapid.TB, root string) map[string]string {
	found := map[string]string{}
	testenv.Must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // a folder has none
			if target, err := os.Readlink(path); err == nil {
				content = []byte(target)
			}
			found[path] = fmt.Sprint(info.Mode(), " ", string(content))
		}
		return err
	}))
	return found
}

func TestAHostEndsAsItBegan(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir, root := t.TempDir(), t.TempDir()
		in := func(name string) string { return filepath.Join(root, name) }
		testenv.Must(r, os.WriteFile(in("theirs"), []byte("old"), 0o640), os.WriteFile(in("empty"), nil, 0o644),
			os.Symlink("theirs", in("link")), os.Symlink("nowhere", in("dangling")), os.Mkdir(in("bare"), 0o700))
		before := tree(r, root)
		for range rapid.IntRange(1, 3).Draw(r, "configs") {
			var files []protocol.File
			names := rapid.SampledFrom([]string{"theirs", "empty", "link", "dangling", "new", "bare/new", "a/b/one", "a/two"})
			for _, name := range rapid.SliceOfNDistinct(names, 0, 3, rapid.ID).Draw(r, "names") {
				files = append(files, protocol.File{
					Path: in(name), Content: []byte(rapid.SampledFrom([]string{"", "x", "old"}).Draw(r, "content")),
					Mode: rapid.SampledFrom([]uint32{0o600, 0o755}).Draw(r, "mode"),
				})
			}
			testenv.Must(r, hostfiles.Keep(dir, files), hostfiles.Release(dir, files))
			want, got := maps.Clone(before), tree(r, root)
			for _, f := range files {
				want[f.Path] = fmt.Sprint(fs.FileMode(f.Mode), " ", string(f.Content))
			}
			for path, state := range want {
				if got[path] != state {
					r.Fatalf("%s is %q, want %q", path, got[path], state)
				}
			}
		}
		if testenv.Must(r, hostfiles.Release(dir, nil)); !maps.Equal(tree(r, root), before) {
			r.Fatalf("left %v, want %v", tree(r, root), before)
		}
	})
}

func TestAnEditIsRepairedAndIsNoOriginal(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "f")
	files := []protocol.File{{Path: path, Content: []byte("ours")}}
	testenv.Must(t, hostfiles.Keep(dir, files), os.WriteFile(path, []byte("edited"), 0o600), hostfiles.Keep(dir, files))
	if got := tree(t, path)[path]; got != "-rw------- ours" {
		t.Errorf("the file is %q", got)
	}
	testenv.Must(t, hostfiles.Release(dir, nil))
	if _, err := os.Stat(path); err == nil {
		t.Error("the file is still there")
	}
}

func TestWhatCouldNotBePutBackIsNotReplaced(t *testing.T) {
	root := t.TempDir()
	large := filepath.Join(root, "large")
	testenv.Must(t, os.WriteFile(large, make([]byte, 4<<20+1), 0o600))
	for path, want := range map[string]string{root: "a folder or a device", large: "over 4 MiB", large + "/below": "not a directory"} {
		if err := hostfiles.Keep(t.TempDir(), []protocol.File{{Path: path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if info, err := os.Stat(large); err != nil || info.Size() == 0 {
		t.Errorf("the large file was touched: %v", err)
	}
}
