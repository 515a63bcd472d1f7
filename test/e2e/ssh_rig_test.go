//go:build linux

package e2e

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// TestTheTestHosts checks what the tests of real hosts take for granted.
func TestTheTestHosts(t *testing.T) {
	testenv.NeedRoot(t)
	before := testenv.Footprint(t)
	t.Cleanup(func() { testenv.AssertUnchanged(t, before) })
	network := rig.NewNetwork(t)
	bastion := network.Bastion(t)
	hosts := []*rig.Host{
		network.Add(t, rig.HostSpec{Name: "plain", OtherPort: true, Internal: true}),
		network.Add(t, rig.HostSpec{Name: "full", Systemd: true}),
	}
	endpoint := func(h *rig.Host) string { return net.JoinHostPort(h.Address.String(), fmt.Sprint(h.Port)) }
	login := func(h *rig.Host, user string) *ssh.ClientConfig {
		return &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(network.Key)}, HostKeyCallback: ssh.FixedHostKey(h.Key.PublicKey())}
	}
	jump, err := ssh.Dial("tcp", endpoint(bastion), login(bastion, "root"))
	rig.Must(t, err)
	defer jump.Close()
	overSSH := func(h *rig.Host, command string) string {
		conn, err := jump.Dial("tcp", endpoint(h))
		rig.Must(t, err)
		defer conn.Close()
		inner, channels, requests, err := ssh.NewClientConn(conn, endpoint(h), login(h, rig.User))
		rig.Must(t, err)
		session, err := ssh.NewClient(inner, channels, requests).NewSession()
		rig.Must(t, err)
		out, err := session.CombinedOutput(command)
		if err != nil {
			t.Fatalf("on %s, %s: %v: %s", h.Name, command, err, out)
		}
		return string(out)
	}

	contains(t, hosts[1].Run(t, "cat /proc/1/comm; systemctl is-system-running --wait"), "systemd\nrunning")
	for _, h := range hosts {
		if conn, err := net.DialTimeout("tcp", endpoint(h), 200*time.Millisecond); err == nil {
			t.Errorf("%s is reached without the bastion, from %s", h.Name, conn.LocalAddr())
		}
		contains(t, overSSH(h, "id -un; sudo -n id -un; ! command -v stockman-agent"), rig.User+"\nroot\n")
		refusedWith(t, "Read-only")(h.Try(t, ": >>/proc/sys/fs/file-max"))
		h.StopSSH(t)(t)
		h.BlockServer(t)(t)

		h.Run(t, "mkdir -p /var/lib/left/over /mnt/left; mount -t tmpfs left /mnt/left; ip link add left type bridge; nft add table ip left")
		h.TakePort(t, 80)
		want := []string{"file /var/lib/left", "link left", "mount /mnt/left", "process busybox", "rule table ip left {"}
		if got := h.Leftovers(t); !slices.Equal(got, want) {
			t.Errorf("%s has %q left, want %q", h.Name, got, want)
		}
		h.Kill(t)
		h.Boot(t)
		if got := h.Leftovers(t); !slices.Equal(got, want[:1]) {
			t.Errorf("after a boot %s has %q left, want %q", h.Name, got, want[:1])
		}
		h.Reinstall(t)
		overSSH(h, "test ! -e /var/lib/left")
		h.LimitDisk(t, 1)
		refusedWith(t, "No space left")(h.Try(t, "head -c 2M /dev/zero >/var/lib/big"))
	}
}
