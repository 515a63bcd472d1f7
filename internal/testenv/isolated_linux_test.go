package testenv

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

func TestIsolatedHasOnlyLoopback(t *testing.T) {
	NeedRoot(t)
	all, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	var up []string
	for _, link := range all {
		if link.Flags&net.FlagUp != 0 {
			up = append(up, link.Name)
		}
	}
	if len(up) != 1 || up[0] != "lo" {
		t.Errorf("links that are up: %v, want lo", up)
	}
	if os.Getppid() != 1 {
		t.Errorf("the parent is process %d, want the namespace's first", os.Getppid())
	}
}

func TestFootprintNoticesEachKindOfChange(t *testing.T) {
	NeedRoot(t)
	base, err := cgroup.Base()
	if err != nil {
		t.Fatal(err)
	}
	folder := base.Child("left")[0].Path
	const forwarding = "/proc/sys/net/ipv4/conf/lo/forwarding"
	for _, c := range []struct{ want, do, undo string }{
		{"new link left", "ip link add left type bridge", "ip link del left"},
		{"new address 192.0.2.1/32", "ip addr add 192.0.2.1/32 dev lo", "ip addr del 192.0.2.1/32 dev lo"},
		{"new route 192.0.2.0/24", "ip route add 192.0.2.0/24 dev lo table 7", "ip route flush table 7"},
		{"new mount /run/left", "mkdir /run/left; mount -t tmpfs tmpfs /run/left", "umount /run/left; rmdir /run/left"},
		{"new cgroup " + folder, "mkdir " + folder, "rmdir " + folder},
		{"new process", "sleep 1000 >/dev/null 2>&1 & echo $! >/run/pid", "kill $(cat /run/pid)"},
		{"new firewall line table ip left", "nft add table ip left", "nft delete table ip left"},
		{"new firewall line table ip filter", "iptables-nft -N left", "nft delete table ip filter"},
		{"changed sysctl net/ipv4/conf/lo/forwarding", "echo 1 >" + forwarding, "echo 0 >" + forwarding},
	} {
		before := Footprint(t)
		run(t, c.do)
		if diff := strings.Join(before.Diff(Footprint(t)), "\n"); !strings.Contains(diff, c.want) {
			t.Errorf("after %q: got %q, want %q", c.do, diff, c.want)
		}
		run(t, c.undo)
		AssertUnchanged(t, before)
	}
}

func run(t *testing.T, script string) {
	t.Helper()
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}
