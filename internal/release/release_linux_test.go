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
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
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
		if pin := Pin(&v1.Release{Spec: v1.ReleaseSpec{Programs: c.has}}, ours); !reflect.DeepEqual(pin.Programs, c.want) {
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
			for _, name := range kubernetes {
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
			folder, err := ReadFolder(t.Context(), dir)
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
	if _, err := ReadFolder(t.Context(), self); err == nil || !strings.Contains(err.Error(), "give a folder") {
		t.Errorf("a file for a folder: %v", err)
	}
}
