// Package release finds a Kubernetes version's programs: the built-in ones, or
// those in a folder.
package release

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/home"
)

var (
	// kubernetes lists what a release must bring itself.
	kubernetes = []string{"kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler", "kubelet"}
	// builtIn says which of our executables is which programs.
	builtIn = []struct {
		executable string
		programs   []string
	}{
		{"stockman-kube", slices.Concat(kubernetes, []string{
			"containerd", "ctr", "etcd", "etcdctl", "etcdutl", "flannel", "kubectl", "metrics-server",
		})},
		{"stockman-dns", []string{"coredns"}},
		{"stockman-shim", []string{"containerd-shim-runc-v2", "pause"}},
	}
	// fromFolder lists what else a folder may bring.
	fromFolder = []string{"containerd", "containerd-shim-runc-v2", "coredns", "ctr", "etcd", "etcdctl", "etcdutl", "kubectl", "pause", "runc"}
)

// BuiltIn stores the executables that came with this Stockman, and describes them.
func BuiltIn(blobs blob.Dir) (*v1.Release, error) {
	r := &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: buildinfo.Kubernetes}, Spec: v1.ReleaseSpec{Source: v1.SourceBuiltIn}}
	for _, entry := range builtIn {
		path, err := home.Program(entry.executable)
		if err != nil {
			return nil, err
		}
		digest, err := blobs.Add(path)
		if err != nil {
			return nil, fmt.Errorf("store %s: %w", entry.executable, err)
		}
		for _, name := range entry.programs {
			r.Spec.Programs = append(r.Spec.Programs, v1.Program{Name: name, Arch: runtime.GOARCH, Digest: v1.Digest(digest)})
		}
	}
	return r, nil
}

// Pin fixes a release's programs, with the built-in ones for what it lacks. An
// architecture that is still short of any is left out.
func Pin(r, builtInRelease *v1.Release) engine.Pin {
	pin := engine.Pin{Version: r.Name, Programs: map[string]engine.Programs{}, Renderer: render.Revision}
	for _, p := range r.Spec.Programs {
		if pin.Programs[p.Arch] == nil {
			pin.Programs[p.Arch] = engine.Programs{}
		}
		pin.Programs[p.Arch][p.Name] = string(p.Digest)
	}
	for arch, programs := range pin.Programs {
		for _, p := range builtInRelease.Spec.Programs {
			if programs[p.Name] == "" && p.Arch == arch && !slices.Contains(kubernetes, p.Name) {
				programs[p.Name] = string(p.Digest)
			}
		}
		if slices.ContainsFunc(builtInRelease.Spec.Programs, func(p v1.Program) bool { return programs[p.Name] == "" }) {
			delete(pin.Programs, arch)
		}
	}
	pin.Arch = append(slices.Sorted(maps.Keys(pin.Programs)), "")[0]
	return pin
}

// Folder is a release on the user's disk.
type Folder struct {
	Release *v1.Release
	// Files maps each digest to a file that has it.
	Files map[v1.Digest]string
}

// ReadFolder describes the programs in dir. It runs them to learn
// their version.
func ReadFolder(ctx context.Context, dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("%w; give a folder that holds %s", err, strings.Join(kubernetes, ", "))
	}
	f := &Folder{Release: &v1.Release{Spec: v1.ReleaseSpec{Source: v1.SourceFolder}}, Files: map[v1.Digest]string{}}
	var problems []error
	for _, name := range slices.Concat(kubernetes, fromFolder) {
		switch err := f.add(name, filepath.Join(dir, name)); {
		case !errors.Is(err, fs.ErrNotExist):
			problems = append(problems, err)
		case slices.Contains(kubernetes, name):
			problems = append(problems, fmt.Errorf("%s has no %s, which every release needs", dir, name))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	for _, name := range kubernetes {
		found, err := askVersion(ctx, filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if f.Release.Name != "" && found != f.Release.Name {
			return nil, fmt.Errorf("%s is %s and %s is %s; a release's programs must be of one version", kubernetes[0], f.Release.Name, name, found)
		}
		f.Release.Name = found
	}
	return f, nil
}

func (f *Folder) add(name, path string) error {
	executable, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("%s is not a Linux program: %w", path, err)
	}
	defer executable.Close()
	arch, ok := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[executable.Machine]
	if !ok {
		return fmt.Errorf("%s is for %s; Stockman runs on amd64 and arm64", path, executable.Machine)
	}
	if others := f.Release.Spec.Programs; len(others) > 0 && others[0].Arch != arch {
		return fmt.Errorf("%s is for %s and %s is for %s; a folder's programs must be of one architecture", path, arch, others[0].Name, others[0].Arch)
	}
	digest, err := blob.FileDigest(path)
	if err != nil {
		return err
	}
	f.Files[v1.Digest(digest)] = path
	f.Release.Spec.Programs = append(f.Release.Spec.Programs, v1.Program{Name: name, Arch: arch, Digest: v1.Digest(digest)})
	return nil
}

func askVersion(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("run %s --version: %w; add the release from a host that can run it", path, err)
	}
	v, err := version.ParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(out)), "Kubernetes "))
	if err != nil {
		return "", fmt.Errorf("%s --version says %q, which is no Kubernetes version", path, out)
	}
	return fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch()), nil
}
