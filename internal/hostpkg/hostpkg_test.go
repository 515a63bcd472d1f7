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

// newSystem has everything but runc and nft. Its package managers are stand-ins
// that note their arguments in the file "calls", and then run script in the system's root.
func newSystem(t *testing.T, osRelease, script string) System {
	s := System{Root: t.TempDir(), Privileged: true}
	put(t, s.Root+"/etc/os-release", osRelease)
	putPlugins(t, s.Root+"/usr/lib/cni", plugins...)
	putPlugins(t, s.Root+"/usr/sbin", "iptables", "nsenter", "mount", "umount")
	for _, m := range managers {
		put(t, s.Root+"/fake/"+m.program, "#!/bin/sh\ncd \"${0%/*}/..\"\necho \"$DEBIAN_FRONTEND $*\" >>calls\n"+script)
	}
	t.Setenv("PATH", s.Root+"/fake")
	return s
}

const installs = `case "$*" in *" install "*) /bin/cp usr/sbin/mount usr/sbin/runc; /bin/cp usr/sbin/mount usr/sbin/nft; exit;; esac` + "\n"

func calls(s System) string {
	text, _ := os.ReadFile(s.Root + "/calls") // absent if apt-get never ran
	return string(text)
}

func TestCNIDirNeedsEveryPlugin(t *testing.T) {
	s := System{Root: t.TempDir()}
	putPlugins(t, s.Root+"/opt/cni/bin", "bridge", "loopback")
	if dir, ok := s.cniDir(); ok || !slices.Contains(s.missing(), cni) {
		t.Errorf("took %s, which is incomplete", dir)
	}
	for _, want := range []string{"/usr/libexec/cni", "/opt/cni/bin"} {
		putPlugins(t, s.Root+want, plugins...)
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
		if err := s.Ensure(t.Context(), &progress); err != nil {
			t.Fatal(err)
		}
	}
	if want := "Installing host packages with apt-get: runc nftables conntrack\nInstalled runc nftables conntrack\n"; progress.String() != want {
		t.Errorf("said %q, want %q", progress.String(), want)
	}
	const common = "noninteractive -q -o DPkg::Lock::Timeout=300 "
	if want := common + "update\n" + common + "install --yes --no-install-recommends --no-remove runc nftables conntrack\n"; calls(s) != want {
		t.Errorf("ran %q, want %q", calls(s), want)
	}
}

func TestEnsureExplainsWhatItCannotDo(t *testing.T) {
	for name, c := range map[string]struct {
		osRelease, script string
		isRoot, runsApt   bool
		want              string
	}{
		"another system": {"ID=alpine\n", installs, true, false, "this host lacks runc, nft: install your system's equivalent of the Debian packages runc nftables"},
		"not root":       {"ID=debian\n", installs, false, false, `run "sudo apt-get install runc nftables"`},
		"apt-get fails":  {"ID=ubuntu\n", "echo noise; echo 'E: Unable to locate package runc'; exit 100", true, true, "apt-get install failed (Unable to locate package runc)"},
		"dnf fails":      {"ID=fedora\n", "echo 'Error: Unable to find a match: runc' >&2; exit 1", true, true, "dnf install failed (Unable to find a match: runc)"},
		"zypper fails":   {"ID=sles\n", "echo \"No provider of 'runc' found.\"; exit 104", true, true, "zypper install failed (No provider of 'runc' found.)"},
		"no effect":      {"ID=debian\n", "", true, true, "still lacks runc, nft"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSystem(t, c.osRelease, c.script)
			s.Privileged = c.isRoot
			err := s.Ensure(t.Context(), &strings.Builder{})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v, want one line with %q", err, c.want)
			}
			if ran := calls(s) != ""; ran != c.runsApt {
				t.Errorf("ran apt-get: %t, want %t", ran, c.runsApt)
			}
		})
	}
}

func TestEachManagerGetsItsOwnNames(t *testing.T) {
	for osRelease, want := range map[string]string{
		"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n": "--assumeyes install --setopt=install_weak_deps=False runc nftables iptables-nft containernetworking-plugins conntrack-tools\n",
		"ID=opensuse-leap\nID_LIKE=\"suse opensuse\"\n":  "--non-interactive install --no-recommends runc nftables iptables cni-plugins conntrack-tools\n",
	} {
		s := newSystem(t, osRelease, "for p in runc nft iptables; do /bin/cp usr/sbin/mount usr/sbin/$p; done; /bin/mv plugins usr/lib/cni")
		if err := errors.Join(os.Remove(s.Root+"/usr/sbin/iptables"), os.Rename(s.Root+"/usr/lib/cni", s.Root+"/plugins")); err != nil {
			t.Fatal(err)
		}
		if err := s.Ensure(t.Context(), &strings.Builder{}); err != nil || !strings.HasSuffix(calls(s), want) || strings.Count(calls(s), "\n") != 1 {
			t.Errorf("ran %q (%v), want %q", calls(s), err, want)
		}
	}
}

func TestASystemWithNoConntrackPackageGetsTheRest(t *testing.T) {
	s := newSystem(t, "ID=sles\n", `case "$*" in *conntrack*) exit 104;; esac`+"\n"+installs)
	if err := s.Ensure(t.Context(), &strings.Builder{}); err != nil || s.Lack() != nil {
		t.Errorf("ran %q: %v", calls(s), err)
	}
}
