package hostpkg

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func putPlugins(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		put(t, filepath.Join(dir, name), "")
	}
}

// newSystem has everything but runc and nft. Its apt-get notes its arguments
// in the file "calls", and then runs script in the system's root.
func newSystem(t *testing.T, osRelease, script string) system {
	s := system{root: t.TempDir(), isRoot: true}
	put(t, s.root+"/etc/os-release", osRelease)
	putPlugins(t, s.root+"/usr/lib/cni", plugins...)
	putPlugins(t, s.root+"/usr/sbin", "iptables", "nsenter", "mount", "umount")
	put(t, s.root+"/fake/apt-get", "#!/bin/sh\ncd \"${0%/*}/..\"\necho \"$DEBIAN_FRONTEND $*\" >>calls\n"+script)
	t.Setenv("PATH", s.root+"/fake")
	return s
}

const installs = `case "$*" in *" install "*) /bin/cp usr/sbin/mount usr/sbin/runc; /bin/cp usr/sbin/mount usr/sbin/nft; exit;; esac` + "\n"

func calls(s system) string {
	text, _ := os.ReadFile(s.root + "/calls") // absent if apt-get never ran
	return string(text)
}

func TestCNIDirNeedsEveryPlugin(t *testing.T) {
	s := system{root: t.TempDir()}
	putPlugins(t, s.root+"/opt/cni/bin", "bridge", "loopback")
	if dir, ok := s.cniDir(); ok || !slices.Contains(s.missing(), cni) {
		t.Errorf("took %s, which is incomplete", dir)
	}
	for _, want := range []string{"/usr/libexec/cni", "/opt/cni/bin"} {
		putPlugins(t, s.root+want, plugins...)
		if dir, _ := s.cniDir(); dir != want {
			t.Errorf("got %q, want %s", dir, want)
		}
	}
}

func TestEnsureInstallsOnceAndSaysSo(t *testing.T) {
	// The update fails, as it does when one source is unreachable.
	s := newSystem(t, "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", installs+"exit 100")
	var progress strings.Builder
	for range 2 {
		if err := s.ensure(t.Context(), &progress); err != nil {
			t.Fatal(err)
		}
	}
	if want := "Installing host packages with apt-get: runc nftables\nInstalled runc nftables\n"; progress.String() != want {
		t.Errorf("said %q, want %q", progress.String(), want)
	}
	const common = "noninteractive -q -o DPkg::Lock::Timeout=300 "
	if want := common + "update\n" + common + "install --yes --no-install-recommends --no-remove runc nftables\n"; calls(s) != want {
		t.Errorf("ran %q, want %q", calls(s), want)
	}
}

func TestEnsureExplainsWhatItCannotDo(t *testing.T) {
	for name, c := range map[string]struct {
		osRelease, script string
		isRoot, runsApt   bool
		want              string
	}{
		"another system": {"ID=fedora\n", installs, true, false, "this host lacks runc, nft: install your system's equivalent of the Debian packages runc nftables"},
		"not root":       {"ID=debian\n", installs, false, false, `run "sudo apt-get install runc nftables"`},
		"apt-get fails":  {"ID=ubuntu\n", "echo noise; echo 'E: Unable to locate package runc'; exit 100", true, true, "apt-get install failed (Unable to locate package runc)"},
		"no effect":      {"ID=debian\n", "", true, true, "still lacks runc, nft"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSystem(t, c.osRelease, c.script)
			s.isRoot = c.isRoot
			err := s.ensure(t.Context(), &strings.Builder{})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v, want one line with %q", err, c.want)
			}
			if ran := calls(s) != ""; ran != c.runsApt {
				t.Errorf("ran apt-get: %t, want %t", ran, c.runsApt)
			}
		})
	}
}
