//go:build linux

package rig

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/testenv"
)

//go:embed boot.sh
var bootScript []byte

const (
	// User is every host's account besides root. It has sudo with no password.
	User = "operator-1"
	// OtherPort is the SSH port of a host that does not use 22.
	OtherPort = 2222
)

// HostSpec describes a host.
type HostSpec struct {
	// Name is its host name, which is unique on its network.
	Name string
	// Systemd boots systemd as PID 1. Otherwise nothing but sshd starts at boot.
	Systemd bool
	// OtherPort moves sshd to the port of that name.
	OtherPort bool
	// Internal gives it a second address.
	Internal bool
}

// Host is made of namespaces, like a local machine, and shields the kernel's
// host-wide settings in the same way. It runs OpenSSH and nothing of Stockman's.
type Host struct {
	Name              string
	Address, Internal netip.Addr
	Port              int32
	// Key is its SSH host key.
	Key Key

	network *Network
	systemd bool
	// fresh is what the host had on it when it was installed.
	fresh map[string]bool
}

// Add installs a host, and returns once its sshd listens.
func (n *Network) Add(t testing.TB, spec HostSpec) *Host {
	t.Helper()
	h := &Host{Name: spec.Name, Port: 22, network: n, systemd: spec.Systemd}
	if spec.OtherPort {
		h.Port = OtherPort
	}
	if spec.Internal {
		h.Internal = n.SpareAddress()
	}
	n.hosts = append(n.hosts, h)
	h.install(t)
	return h
}

func (h *Host) install(t testing.TB) {
	t.Helper()
	h.Key = NewKey(t)
	h.Boot(t)
	h.Address = netip.MustParsePrefix(strings.Fields(h.Run(t, "ip -4 -brief address show dev eth0"))[2]).Addr()
	h.fresh = map[string]bool{}
	for _, thing := range h.inventory(t) {
		h.fresh[thing] = true
	}
}

// Boot starts a host that is off, and returns once its sshd listens.
func (h *Host) Boot(t testing.TB) {
	t.Helper()
	command := []string{"/bin/sh", "/etc/rig/boot.sh", "plain"}
	if h.systemd {
		command[2] = "systemd"
	}
	if h.Internal.IsValid() {
		command = append(command, h.Internal.String()+"/22")
	}
	Must(t, h.network.machines.Start(t.Context(), local.Spec{
		ID: h.Name, Hostname: h.Name, Program: Program(t, "stockman-agent"), Init: command,
		Files: map[string][]byte{
			"/etc/rig/boot.sh":         bootScript,
			"/etc/rig/host_key":        []byte(h.Key.PEM(t, "")),
			"/etc/rig/authorized_keys": []byte(h.network.Key.Public() + "\n"),
			"/etc/ssh/sshd_config": fmt.Appendf(nil, `Port %d
HostKey /etc/rig/host_key
AuthorizedKeysFile /etc/rig/authorized_keys
AuthenticationMethods publickey
`, h.Port),
		},
	}))
	h.awaitSSH(t, true)
}

func (h *Host) awaitSSH(t testing.TB, want bool) {
	t.Helper()
	testenv.Eventually(t, Patience, "sshd on "+h.Name, func() error {
		if !h.Running() {
			t.Fatalf("host %s is off", h.Name)
		}
		out, err := h.Try(t, fmt.Sprintf("ss -Hltn sport = :%d", h.Port))
		if err == nil && (out != "") != want {
			err = fmt.Errorf("listening is not yet %t", want)
		}
		return err
	})
}

// NodeAddress is the one that other nodes should use.
func (h *Host) NodeAddress() netip.Addr { return cmp.Or(h.Internal, h.Address) }

// Running reports whether the host has power.
func (h *Host) Running() bool { return h.network.machines.Running(h.Name) }

// Kill cuts the host's power: its peers get no word of it. Its disk is kept.
func (h *Host) Kill(t testing.TB) {
	t.Helper()
	if h.Running() {
		h.Run(t, "ip link set eth0 down")
	}
	Must(t, h.network.machines.Stop(t.Context(), h.Name))
}

// Reinstall boots the host from a fresh disk, with a new host key and its old address.
func (h *Host) Reinstall(t testing.TB) {
	t.Helper()
	h.Kill(t)
	Must(t, h.network.machines.Destroy(t.Context(), h.Name))
	was := h.Address
	if h.install(t); h.Address != was {
		t.Fatalf("host %s moved from %s to %s", h.Name, was, h.Address)
	}
}

// Command prepares a shell script to run as root in the host, without SSH. Its
// arguments are $1 and on.
func (h *Host) Command(t testing.TB, script string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return h.command(ctx, script, args...)
}

func (h *Host) command(ctx context.Context, script string, args ...string) *exec.Cmd {
	cmd, err := h.network.machines.Command(ctx, h.Name, append([]string{"sh", "-ec", script, "sh"}, args...))
	if err != nil {
		return &exec.Cmd{Err: err}
	}
	return cmd
}

// Try runs a script in the host.
func (h *Host) Try(t testing.TB, script string, args ...string) (string, error) {
	cmd := h.Command(t, script, args...)
	out, err := Output(cmd)
	if err != nil {
		// The way in is long, and says nothing.
		err = errors.New(strings.Replace(err.Error(), strings.Join(cmd.Args, " "), "on "+h.Name+", "+strings.Join(strings.Fields(script), " "), 1))
	}
	return out, err
}

// Run runs a script in the host, which must succeed.
func (h *Host) Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	out, err := h.Try(t, script, args...)
	Must(t, err)
	return out
}

func (h *Host) dumpLogs(t testing.TB) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	defer cancel()
	logs, _ := Output(h.command(ctx, `tail -n 25 /var/log/*.log /var/lib/stockman-agent/logs/*agent*.log || true
		[ ! -d /run/systemd/system ] || journalctl --no-pager -n 40`)) // a host that is off has less to show
	if path, err := h.network.machines.Path(h.Name, "/var/log/boot.log"); logs == "" && err == nil {
		text, _ := os.ReadFile(path)
		logs = string(text)
	}
	t.Logf("the logs of host %s:\n%s", h.Name, logs)
}
