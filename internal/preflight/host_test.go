//go:build linux

package preflight

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

type files map[string]string

// gone takes a file out of a fit host.
const gone = "gone"

var fit = files{
	"/etc/os-release": "ID=debian", "/etc/resolv.conf": "nameserver 192.0.2.1", "/run/systemd/system/x": "",
	"/proc/swaps": "Filename Type\n", "/proc/sys/kernel/osrelease": "6.1.0", "/proc/1/comm": "systemd",
	"/sys/fs/cgroup/cgroup.controllers":  "cpuset cpu io memory pids",
	"/lib/modules/6.1.0/modules.builtin": "k/bridge.ko k/veth.ko k/nf_conntrack.ko k/nf_nat.ko k/nf_tables.ko",
	"/lib/modules/6.1.0/modules.dep":     "k/overlay.ko.xz: k/br_netfilter.ko.xz: k/vxlan.ko.xz:",
	"/sbin/runc":                         "", "/sbin/nft": "", "/sbin/iptables": "", "/bin/nsenter": "", "/bin/mount": "", "/bin/umount": "",
	"/opt/cni/bin/bridge": "", "/opt/cni/bin/host-local": "", "/opt/cni/bin/portmap": "", "/opt/cni/bin/loopback": "",
}

// fakeHost is a fit one, but for the changes.
func fakeHost(t *testing.T, changes files) host {
	h, all := host{root: t.TempDir(), dir: protocol.AgentDir}, maps.Clone(fit)
	maps.Copy(all, changes)
	for name, content := range all {
		if content != gone {
			testenv.Must(t, errors.Join(os.MkdirAll(filepath.Dir(h.path(name)), 0o755), os.WriteFile(h.path(name), []byte(content), 0o755)))
		}
	}
	return h
}

// lines shows each finding as "check: message", with a question mark for a warning.
func lines(findings []protocol.Finding) (shown []string) {
	for _, f := range findings {
		shown = append(shown, f.Check+map[bool]string{true: "?", false: ":"}[f.Warning]+" "+f.Message)
	}
	return shown
}

// shows reports whether each finding matches its "check: part of the message".
func shows(findings []protocol.Finding, want ...string) bool {
	return slices.EqualFunc(lines(findings), want, func(line, want string) bool {
		check, part, _ := strings.Cut(want, " ")
		return strings.HasPrefix(line, check) && strings.Contains(line, part)
	})
}

func TestEachFaultIsNamed(t *testing.T) {
	const controllers, modules = "/sys/fs/cgroup/cgroup.controllers", "/lib/modules/6.1.0/modules.dep"
	for _, c := range []struct {
		changes files
		want    []string
	}{
		{nil, nil},
		{files{controllers: "cpuset cpu pids"}, []string{"cgroups: controllers memory:"}},
		{files{
			controllers: gone, "/sys/fs/cgroup/cpu/cgroup.procs": "", "/sys/fs/cgroup/cpuset/cgroup.procs": "",
			"/sys/fs/cgroup/memory/cgroup.procs": "", "/sys/fs/cgroup/pids/cgroup.procs": "",
		}, []string{"cgroups? v1"}},
		{files{modules: "k/overlay.ko:"}, []string{"kernel: br_netfilter, vxlan:"}},
		{files{modules: gone, "/boot/config-6.1.0": "CONFIG_OVERLAY_FS=y\nCONFIG_VXLAN=m", "/proc/sys/net/bridge/x": ""}, []string{"kernel: modules vxlan:"}},
		{files{"/proc/sys/kernel/osrelease": "5.4.0-1", "/sys/module/overlay/x": ""}, []string{"kernel: modules br_netfilter:", "kernel? older than 5.13"}},
		{files{"/proc/swaps": "Filename Type\n/swap file\n"}, []string{"swap? swapoff"}},
		{files{"/sys/fs/selinux/enforce": "0"}, nil},
		{files{"/proc/7/comm": "NetworkManager"}, []string{"network-manager? unmanaged-devices"}},
		{files{"/proc/7/comm": "NetworkManager", "/etc/NetworkManager/conf.d/a.conf": "[keyfile]\nunmanaged-devices=interface-name:cni0;interface-name:flannel*"}, nil},
		{files{"/etc/resolv.conf": "nameserver 192.0.2.1\nnameserver 127.0.0.53"}, []string{"resolver? stub"}},
		{files{"/etc/resolv.conf": "nameserver ::1", "/run/systemd/resolve/resolv.conf": "search a\nnameserver 192.0.2.1"}, nil},
		{files{"/etc/resolv.conf": "# nameserver 192.0.2.1"}, []string{"resolver? names no server"}},
		{files{"/run/systemd/system/x": gone}, []string{"boot? nothing starts the agent"}},
		{files{"/etc/kubernetes/manifests/.kubelet-keep": "", "/var/lib/containerd/lost+found/x": ""}, nil},
		{
			files{"/var/lib/rancher/k3s/server/token": "", "/etc/cni/net.d/10-calico.conflist": ""},
			[]string{"kubernetes: /var/lib/rancher/k3s (of k3s)", "kubernetes: delete /etc/cni/net.d/10-calico.conflist"},
		},
		{files{"/etc/cni/net.d/87-podman-bridge.conflist": ""}, nil},
		{
			files{"/proc/7/comm": "containerd", "/var/lib/etcd/member/x": "", "/sys/fs/selinux/enforce": "1", "/proc/8/comm": "firewalld", "/sbin/runc": gone},
			[]string{"kubernetes: runs containerd", "kubernetes: /var/lib/etcd", "selinux: enforcing", "firewalld: disable", "packages: apt-get install runc"},
		},
	} {
		s := newSurveyor(t, c.changes)
		want := protocol.HostSurvey{Ports: []protocol.Port{{UDP: true}}}
		if got := ours(s.checkHost(t.Context(), want, "127.0.0.1", nil)); !shows(got, c.want...) {
			t.Errorf("with %v:\ngot  %q\nwant %q", c.changes, lines(got), c.want)
		}
	}
}

// ours drops the findings about the real disk and interfaces.
func ours(findings []protocol.Finding) []protocol.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f protocol.Finding) bool { return f.Check == "disk" || f.Check == "address" })
}

func TestDiskIsJudged(t *testing.T) {
	for want, state := range map[string]unix.Statfs_t{
		"":                      {Blocks: 10 << 10, Bavail: 5 << 10},
		"disk: less than 2 GiB": {Blocks: 3 << 10, Bavail: 1 << 10},
		"disk? less than 15%":   {Blocks: 100 << 10, Bavail: 5 << 10},
		"disk: inodes":          {Blocks: 10 << 10, Bavail: 5 << 10, Files: 1 << 20, Ffree: 9},
		"disk: noexec":          {Blocks: 10 << 10, Bavail: 5 << 10, Flags: unix.ST_NOEXEC},
		"disk: read-only":       {Blocks: 10 << 10, Bavail: 5 << 10, Flags: unix.ST_RDONLY},
	} {
		state.Bsize = 1 << 20
		if got := (host{root: t.TempDir()}).judge("/var", state); !shows(got, slices.DeleteFunc([]string{want}, func(s string) bool { return s == "" })...) {
			t.Errorf("got %q, want %q", lines(got), want)
		}
	}
}

func TestEtcdsOwnDiskIsCheckedOnAMember(t *testing.T) {
	testenv.NeedRoot(t)
	h := fakeHost(t, files{protocol.AgentDir + "/etcd/x": ""})
	testenv.Must(t, unix.Mount("tmpfs", h.path(h.etcdDir()), "tmpfs", unix.MS_NOEXEC, "size=1m,nr_inodes=0"))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(h.path(h.etcdDir()), unix.MNT_DETACH)) })
	for member, want := range map[bool][]string{false: nil, true: {"disk: /etcd has less than 2 GiB"}} {
		got := slices.DeleteFunc(h.disk(member), func(f protocol.Finding) bool { return strings.Contains(f.Message, "kubelet") })
		if !shows(got, want...) {
			t.Errorf("member %t: got %q", member, lines(got))
		}
	}
}

func TestAddressMustBeTheHostsAndReachable(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1": "address: other machines can reach", "192.0.2.77": "address: none of its interfaces"} {
		if got := checkAddress(address); !shows(got, want) {
			t.Errorf("%s: got %q", address, lines(got))
		}
	}
}
