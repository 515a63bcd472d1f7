//go:build linux

package rig

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/testenv"
)

// Network is a switch with hosts on it, which Stockman did not make. They reach
// each other and the test's own address, and nothing else.
type Network struct {
	// Server is the test's address on the network.
	Server netip.Addr
	// Key signs in to every host, as root or as User.
	Key Key

	machines *local.Host
	hosts    []*Host
	spare    netip.Addr
}

// NewNetwork makes one that is removed, with its hosts, when the test ends.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	testenv.NeedRoot(t)
	n := &Network{Key: NewKey(t), machines: local.Open(t.TempDir(), local.Options{})}
	t.Cleanup(func() {
		if t.Failed() {
			for _, h := range n.hosts {
				h.dumpLogs(t)
			}
		}
		if err := n.machines.Purge(context.WithoutCancel(t.Context())); err != nil {
			t.Error(err)
		}
	})
	var err error
	n.Server, err = n.machines.Network(t.Context())
	Must(t, err)
	// Hosts are numbered from the start of a subnet that has room for a thousand.
	spare := n.Server.As4()
	spare[2]++
	n.spare = netip.AddrFrom4(spare)
	return n
}

// SpareAddress returns one on the network that nothing else will be given.
func (n *Network) SpareAddress() netip.Addr {
	n.spare = n.spare.Next()
	return n.spare
}

// Bastion adds a host, and from then on drops the test's own SSH connections to
// every other.
func (n *Network) Bastion(t testing.TB) *Host {
	t.Helper()
	bastion := n.Add(t, HostSpec{Name: "bastion"})
	nft := func(script string) {
		_, err := Output(exec.Command("nft", script))
		Must(t, err)
	}
	nft(fmt.Sprintf(`add table ip bastion; add chain ip bastion out { type filter hook output priority 0; }; `+
		`add rule ip bastion out ip saddr %s ip daddr != %s tcp dport { 22, %d } drop`, n.Server, bastion.Address, OtherPort))
	t.Cleanup(func() { nft("delete table ip bastion") })
	return bastion
}

// Serve runs the site's server where the network's hosts reach it, with any
// further flags, and returns once it answers.
func (s *Site) Serve(t testing.TB, n *Network, flags ...string) {
	t.Helper()
	Must(t, os.MkdirAll(string(s.Home), 0o700))
	log, err := os.OpenFile(s.Home.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	Must(t, err)
	defer log.Close()
	listen := net.JoinHostPort(n.Server.String(), fmt.Sprint(GatewayPort))
	// It lasts until the site is purged, which is longer than a command may.
	cmd := exec.Command(Program(t, "stockman"), append([]string{"server", "--listen", listen}, flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.Environment(), log, log, &syscall.SysProcAttr{Setsid: true}
	Must(t, cmd.Start())
	for _, flag := range flags {
		if other, given := strings.CutPrefix(flag, "--listen="); given {
			listen = other
		}
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	testenv.Eventually(t, Patience, "the server", func() error {
		select {
		case err := <-ended:
			t.Fatal("the server ended: ", err)
		default:
		}
		conn, err := net.Dial("tcp", listen)
		if err != nil {
			return err
		}
		_ = conn.Close()
		_, err = s.Try(t, "get", "clusters")
		return err
	})
}

// GatewayPort is the port that Serve listens on.
const GatewayPort = 7443

// Key is an SSH key pair.
type Key struct {
	ssh.Signer
	private ed25519.PrivateKey
}

// NewKey makes one.
func NewKey(t testing.TB) Key {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	Must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	Must(t, err)
	return Key{signer, private}
}

// Public returns the key as in "ssh-ed25519 AAAA...".
func (k Key) Public() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.PublicKey())))
}

// PEM returns the private key as OpenSSH stores it, sealed if there is a passphrase.
func (k Key) PEM(t testing.TB, passphrase string) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(passphrase))
	}
	Must(t, err)
	return string(pem.EncodeToMemory(block))
}
