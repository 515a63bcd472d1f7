package release

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/testenv"
)

// The test binary stands in for a program: linked into a folder, it gives the
// version that the file beside it holds.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		text, _ := os.ReadFile(os.Args[0] + ".version")
		fmt.Println(string(text))
		return
	}
	os.Exit(m.Run())
}

func TestPin(t *testing.T) {
	programs := func(arch, digest string, names ...string) (list []v1.Program) {
		for _, name := range names {
			list = append(list, v1.Program{Name: name, Arch: arch, Digest: v1.Digest(digest)})
		}
		return list
	}
	ours := &v1.Release{Spec: v1.ReleaseSpec{Programs: programs("amd64", "ours", "kubelet", "etcd")}}
	for _, c := range []struct {
		name string
		has  []v1.Program
		want map[string]engine.Programs
	}{
		{"what it lacks is ours", programs("amd64", "its", "kubelet"), map[string]engine.Programs{"amd64": {"kubelet": "its", "etcd": "ours"}}},
		{"its own win", programs("amd64", "its", "kubelet", "etcd"), map[string]engine.Programs{"amd64": {"kubelet": "its", "etcd": "its"}}},
		{"Kubernetes is never ours", programs("amd64", "its", "etcd"), map[string]engine.Programs{}},
		{"ours suit no other architecture", programs("arm64", "its", "kubelet"), map[string]engine.Programs{}},
		{"another that is whole", programs("arm64", "its", "kubelet", "etcd"), map[string]engine.Programs{"arm64": {"kubelet": "its", "etcd": "its"}}},
	} {
		if pin := Pin(&v1.Release{Spec: v1.ReleaseSpec{Programs: c.has}}, ours); !reflect.DeepEqual(pin.Programs, c.want) || len(c.want) > 0 && c.want[pin.Arch] == nil {
			t.Errorf("%s: got %v, want %v", c.name, pin.Programs, c.want)
		}
	}
}

func elfFor(machine elf.Machine) string {
	var out bytes.Buffer
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1}
	_ = binary.Write(&out, binary.LittleEndian, header)
	return out.String()
}

func TestReadFolder(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	foreign := map[string]elf.Machine{"amd64": elf.EM_AARCH64, "arm64": elf.EM_X86_64}[runtime.GOARCH]
	for _, c := range []struct {
		name string
		// files replace those of a good folder. An empty one is left out.
		files map[string]string
		want  []string
	}{
		{"good", nil, nil},
		{"every fault at once", map[string]string{"kubelet": "", "kube-proxy": "", "etcd": "#!/bin/sh"}, []string{"has no kubelet", "has no kube-proxy", "etcd is not a Linux program"}},
		{"an unknown architecture", map[string]string{"etcd": elfFor(elf.EM_S390)}, []string{"runs on amd64 and arm64"}},
		{"two architectures", map[string]string{"etcd": elfFor(foreign)}, []string{"of one architecture"}},
		{"two versions", map[string]string{"kubelet.version": "Kubernetes v1.31.0"}, []string{"kubelet is v1.31.0"}},
		{"no version", map[string]string{"kubelet.version": "hello"}, []string{"no Kubernetes version"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var errs []error
			for _, name := range kubeversion.Programs {
				path := filepath.Join(dir, name)
				errs = append(errs, os.Symlink(self, path), os.WriteFile(path+".version", []byte("Kubernetes v1.30.4+vendor1"), 0o600))
			}
			for name, content := range c.files {
				if errs = append(errs, os.RemoveAll(filepath.Join(dir, name))); content != "" {
					errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
				}
			}
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
			folder, err := ReadFolder(t.Context(), dir, "")
			if c.want == nil && (err != nil || folder.Release.Name != "v1.30.4" || len(folder.Release.Spec.Programs) != 5 || len(folder.Files) != 1) {
				t.Errorf("got %+v, %v", folder, err)
			}
			for _, want := range c.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
		})
	}
	if _, err := ReadFolder(t.Context(), self, ""); err == nil || !strings.Contains(err.Error(), "give a folder") {
		t.Errorf("a file for a folder: %v", err)
	}
}

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

func otherArch() string { return map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH] }

func TestForeignFolderIsNotRun(t *testing.T) {
	dir := t.TempDir()
	for _, name := range kubeversion.Programs {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(elfFor(machines[otherArch()])+name+" v1.30.4"), 0o600))
	}
	for stated, want := range map[string]string{"": "give that with --kubernetes-version", "v1.30": "not a patch version", "v1.31.0": "appears nowhere in it"} {
		_, err := ReadFolder(t.Context(), dir, stated)
		wantError(t, err, want)
	}
	if folder, err := ReadFolder(t.Context(), dir, "1.30.4"); err != nil || folder.Release.Name != "v1.30.4" || len(folder.Release.ProgramsFor(otherArch())) != 5 {
		t.Errorf("got %+v, %v", folder, err)
	}
}

func TestStampedVersion(t *testing.T) {
	for want, info := range map[string]*debug.BuildInfo{
		"v1.30.4": {Settings: []debug.BuildSetting{{Key: "-ldflags", Value: "-s -X 'k8s.io/component-base/version.gitVersion=v1.30.4+vendor1'"}}},
		"v1.31.0": {Deps: []*debug.Module{{Path: "k8s.io/klog", Version: "v1.0.0"}, {Path: "k8s.io/kubernetes", Version: "v1.31.0"}}},
		"":        {Main: debug.Module{Path: "k8s.io/kubernetes", Version: "(devel)"}},
	} {
		if got := stampedVersion(info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBuiltInTakesAnotherArchitectureOnlyWhole(t *testing.T) {
	dir, blobs := t.TempDir(), blob.Dir(t.TempDir())
	find := func(arch, name string) (string, error) {
		_, err := os.Stat(filepath.Join(dir, arch+name))
		return filepath.Join(dir, arch+name), err
	}
	for i, arch := range []string{runtime.GOARCH, otherArch()} {
		for _, entry := range builtIn {
			if r, err := BuiltIn(blobs, find); (err != nil) != (i == 0) || err == nil && !strings.Contains(Lacking(r, arch), "make build-"+arch) {
				t.Fatalf("without %s for %s: %+v, %v", entry.executable, arch, r, err)
			}
			testenv.Must(t, os.WriteFile(filepath.Join(dir, arch+entry.executable), []byte(elfFor(machines[arch])+entry.executable), 0o600))
		}
	}
	r, err := BuiltIn(blobs, find)
	testenv.Must(t, err)
	if pin := Pin(r, r); len(pin.Programs) != 2 || pin.Programs["amd64"]["etcd"] == pin.Programs["arm64"]["etcd"] || Missing(blobs, r.Spec.Programs) != nil {
		t.Errorf("pinned %v", pin)
	}
	testenv.Must(t, os.WriteFile(filepath.Join(dir, otherArch()+"stockman-dns"), []byte(elfFor(machines[runtime.GOARCH])), 0o600))
	_, err = BuiltIn(blobs, find)
	wantError(t, err, "stockman-dns is for "+runtime.GOARCH)
}
