// Package ssh installs the agent on a host, and removes it, over SSH.
//
// A host is not trusted. Every call has a deadline, and an error's text is fit
// for a status: it names the host, the cause and the remedy, is bounded and
// printable, and is the same from one try to the next.
package ssh

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// connectLimit and signInLimit bound the two halves of reaching a server.
	connectLimit = 10 * time.Second
	signInLimit  = 30 * time.Second
	// A server is pinged this often, and is dead once it is silent for silenceLimit.
	pingEvery    = 10 * time.Second
	silenceLimit = 45 * time.Second
)

// Server is an SSH server, and how to sign in to it.
type Server struct {
	// Address is a host and a port.
	Address string
	Login   Login
	// HostKey is the key or fingerprint that the user has given, if any.
	HostKey string
	// Memory holds the key otherwise.
	Memory Memory `json:"-"`
}

// Dialer reaches hosts. It must not be copied once used.
type Dialer struct {
	// Program finds the agent for an architecture.
	Program func(arch string) (string, error)

	mu       sync.Mutex
	bastions map[string]*bastion
}

// Route is the way to a host.
type Route struct {
	Host    Server
	Bastion *Server
	// Group names the hosts that have the same Memory of a bastion, and so may
	// share a connection to it.
	Group string
}

// Dial signs in to a host and checks that the agent could be installed there. It
// changes nothing on the host. The caller must close the result.
func (d *Dialer) Dial(ctx context.Context, route Route) (*Host, error) {
	h := &Host{peer: peer{"host", route.Host.Address}, user: route.Host.Login.User, release: func() {}}
	connect := h.connect
	if route.Bastion != nil {
		b, err := d.acquire(ctx, route.Group, *route.Bastion)
		if err != nil {
			return nil, err
		}
		h.release = sync.OnceFunc(func() { d.release(b) })
		connect = func(ctx context.Context) (net.Conn, error) { return b.connect(ctx, h.peer) }
	}
	var err error
	if h.client, err = h.signIn(ctx, route.Host, connect); err != nil {
		h.release()
		return nil, err
	}
	if err := h.inspect(ctx, d.Program); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// peer is a server as errors name it.
type peer struct{ role, address string }

func (p peer) String() string { return p.role + " " + strings.TrimSuffix(p.address, ":22") }

func (p peer) connect(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, p.down(describe(err))
	}
	return conn, nil
}

// signIn may connect more than once: a server shows one key a connection, and a
// fingerprint does not say which type of key it is of.
func (p peer) signIn(ctx context.Context, server Server, connect func(context.Context) (net.Conn, error)) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit+signInLimit)
	defer cancel()
	keys, err := server.Login.open(ctx)
	if err != nil {
		return nil, p.errorf(Failed, "cannot be signed in to: %v", err)
	}
	pin, err := newPin(ctx, p, server)
	if err != nil {
		return nil, err
	}
	for {
		conn, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		client, err := handshake(ctx, conn, &ssh.ClientConfig{
			User: server.Login.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
			HostKeyAlgorithms: slices.Clone(pin.algorithms),
			HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return pin.check(ctx, key) },
		})
		_, noAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		switch own, isOwn := errors.AsType[*Error](err); {
		case err == nil:
			go keepAlive(client)
			return client, nil
		case errors.Is(err, errOtherType):
		case isOwn:
			return nil, own
		case noAlgorithm && len(pin.shown) > 0:
			return nil, pin.changed()
		case noAlgorithm:
			return nil, p.errorf(Failed, "has no SSH algorithm in common with Stockman: allow OpenSSH's defaults in its sshd_config")
		case ctx.Err() != nil:
			return nil, p.down("SSH does not answer in time")
		// The library has no types for these.
		case strings.Contains(err.Error(), "unable to authenticate"), strings.Contains(err.Error(), "authentication failures"):
			return nil, p.errorf(Refused, "does not let user %s in with %s: %s", server.Login.User, keys.name, keys.remedy)
		default:
			return nil, p.down(describe(err))
		}
	}
}

func handshake(ctx context.Context, conn net.Conn, config *ssh.ClientConfig) (*ssh.Client, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c, channels, requests, err := ssh.NewClientConn(conn, "", config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(c, channels, requests), nil
}

// keepAlive closes a connection that has gone silent, which ends every call on it.
func keepAlive(client *ssh.Client) {
	for answers(client, silenceLimit) {
		time.Sleep(pingEvery)
	}
}

// answers reports whether a server is still there, and hangs up if it is not.
func answers(client *ssh.Client, limit time.Duration) bool {
	defer time.AfterFunc(limit, func() { _ = client.Close() }).Stop()
	_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}
