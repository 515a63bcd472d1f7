// Package kubebin lends tests the built stockman-kube, without copying or hashing it.
package kubebin

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
)

// Pin links the program into blobs, and returns a pin of etcd and the store's
// Kubernetes programs.
func Pin(t testing.TB, blobs blob.Dir) engine.Pin {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "..", "..", "..", "bin", "stockman-kube")
	id := Link(t, blobs, path)
	programs := engine.Programs{"etcd": id, "kube-apiserver": id, "kube-controller-manager": id}
	return engine.Pin{Version: buildinfo.Kubernetes, Arch: runtime.GOARCH, Programs: map[string]engine.Programs{runtime.GOARCH: programs}, Renderer: render.Revision}
}

// Link stands a program among blobs without reading it, and returns what stands for its digest.
func Link(t testing.TB, blobs blob.Dir, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		t.Fatalf(`%s has not been built: use "make test"`, path)
	}
	id := digest.FromString(path)
	if err := os.MkdirAll(string(blobs), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(path, filepath.Join(string(blobs), id.Encoded())); err != nil {
		t.Fatal(err)
	}
	return id.String()
}
