//go:build linux

package rig

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"testing"
)

// A fault lasts until it is mended or its host boots.

// StopSSH stops the host's sshd from taking connections.
func (h *Host) StopSSH(t testing.TB) (mend func(testing.TB)) {
	t.Helper()
	stop, start := `kill "$(cat /run/sshd.pid)"`, "/usr/sbin/sshd -E /var/log/sshd.log"
	if h.systemd {
		stop, start = "systemctl stop ssh", "systemctl start ssh"
	}
	h.Run(t, stop)
	h.awaitSSH(t, false)
	return func(t testing.TB) {
		t.Helper()
		h.Run(t, start)
		h.awaitSSH(t, true)
	}
}

// ChangeKey gives the host a new host key, for good.
func (h *Host) ChangeKey(t testing.TB) {
	t.Helper()
	start := h.StopSSH(t)
	h.Key = NewKey(t)
	h.Run(t, `printf %s "$1" >/etc/rig/host_key`, h.Key.PEM(t, ""))
	start(t)
}

// BlockPort drops what other hosts send to one of the host's "tcp" or "udp" ports.
func (h *Host) BlockPort(t testing.TB, protocol string, port int) (mend func(testing.TB)) {
	t.Helper()
	return h.filter(t, "input", fmt.Sprintf("iifname eth0 %s dport %d drop", protocol, port))
}

// BlockPeer drops what the host sends to one of another's TCP ports.
func (h *Host) BlockPeer(t testing.TB, peer *Host, port int) (mend func(testing.TB)) {
	t.Helper()
	return h.filter(t, "output", fmt.Sprintf("ip daddr %s tcp dport %d drop", peer.NodeAddress(), port))
}

// BlockServer refuses the host's connections to the server's gateway.
func (h *Host) BlockServer(t testing.TB) (mend func(testing.TB)) {
	t.Helper()
	return h.filter(t, "output", fmt.Sprintf("ip daddr %s tcp dport %d reject with tcp reset", h.network.Server, GatewayPort))
}

func (h *Host) filter(t testing.TB, hook, rule string) func(testing.TB) {
	t.Helper()
	table := "ip fault" + rand.Text()[:6]
	h.Run(t, `nft "$1"`, fmt.Sprintf("add table %[1]s; add chain %[1]s c { type filter hook %[2]s priority -10; }; add rule %[1]s c %[3]s", table, hook, rule))
	return func(t testing.TB) {
		t.Helper()
		h.Run(t, `nft "$1"`, "delete table "+table)
	}
}

// TakePort has another program listen on one of the host's TCP ports.
func (h *Host) TakePort(t testing.TB, port int) (mend func(testing.TB)) {
	t.Helper()
	number := strconv.Itoa(port)
	pid := h.Run(t, `busybox httpd -f -p "$1" -h /srv >/dev/null 2>&1 &
		until ss -Hltn sport = ":$1" | grep -q .; do kill -0 $!; sleep 0.05; done
		printf %s $!`, number)
	return func(t testing.TB) {
		t.Helper()
		h.Run(t, `kill "$1"`, pid)
	}
}

// LimitDisk gives the host an empty /var/lib with room for so many MiB, or
// resizes the one that it was given. It is in memory, so a boot loses it.
func (h *Host) LimitDisk(t testing.TB, mebibytes int) {
	t.Helper()
	h.Run(t, `if mountpoint -q /var/lib; then mount -o "remount,size=$1m" /var/lib; else mount -t tmpfs -o "mode=755,size=$1m" disk /var/lib; fi`,
		strconv.Itoa(mebibytes))
	h.fresh["mount /var/lib"] = true
}
