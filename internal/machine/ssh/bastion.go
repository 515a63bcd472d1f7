package ssh

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"stockman.dev/stockman/internal/protocol"
)

// refusalLife is how long a bastion's refusal answers for all who ask, so that a
// wrong key costs one failed sign-in and not one for each host.
const refusalLife = 8 * time.Second

// bastion is one connection, which all who want it at the time share. Separate
// ones would run into sshd's MaxStartups and firewalls' rate limits.
type bastion struct {
	peer
	id string
	// users is guarded by the Dialer's lock. The last to leave calls end.
	users int
	end   context.CancelFunc

	// ready is closed once client or err is set.
	ready  chan struct{}
	client *ssh.Client
	err    error
}

// acquire returns a connection, which the caller must release.
func (d *Dialer) acquire(ctx context.Context, group string, server Server) (*bastion, error) {
	id := protocol.Hash([]any{group, server})
	d.mu.Lock()
	b := d.bastions[id]
	if b == nil {
		life, end := context.WithCancel(context.WithoutCancel(ctx))
		b = &bastion{peer: peer{"bastion", server.Address}, id: id, end: end, ready: make(chan struct{})}
		if d.bastions == nil {
			d.bastions = map[string]*bastion{}
		}
		d.bastions[id] = b
		go d.hold(life, b, server)
	}
	b.users++
	d.mu.Unlock()

	var err error
	select {
	case <-b.ready:
		err = b.err
	case <-ctx.Done():
		err = b.down("no answer")
	}
	if err != nil {
		d.release(b)
		return nil, err
	}
	return b, nil
}

// hold makes the connection, and keeps it until it breaks or life ends.
func (d *Dialer) hold(life context.Context, b *bastion, server Server) {
	forget := func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.forget(b)
	}
	b.client, b.err = b.signIn(life, server, b.peer.connect)
	switch {
	case KindOf(b.err) == Refused:
		d.mu.Lock()
		b.users++
		d.mu.Unlock()
		time.AfterFunc(refusalLife, func() { forget(); d.release(b) })
	case b.err != nil:
		forget()
	default:
		context.AfterFunc(life, func() { _ = b.client.Close() })
		go func() {
			_ = b.client.Wait() // its users report why
			forget()
		}()
	}
	close(b.ready)
}

func (d *Dialer) release(b *bastion) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if b.users--; b.users == 0 {
		d.forget(b)
		b.end()
	}
}

// forget needs the lock.
func (d *Dialer) forget(b *bastion) {
	if d.bastions[b.id] == b {
		delete(d.bastions, b.id)
	}
}

// connect reaches a host, or says which of the two is at fault.
func (b *bastion) connect(ctx context.Context, host peer) (net.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	channel, err := b.client.DialContext(limited, "tcp", host.address)
	switch refusal, refused := errors.AsType[*ssh.OpenChannelError](err); {
	case err == nil:
		return detach(channel), nil
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, b.errorf(Failed, "does not forward to %s: allow that with AllowTcpForwarding and PermitOpen in its sshd_config", host)
	case refused:
		return nil, host.down(b.String() + " says: " + tame(refusal.Message))
	case ctx.Err() == nil && !answers(b.client, connectLimit):
		return nil, b.down("it has stopped answering")
	}
	return nil, host.down(b.String() + " gets no answer")
}

// detach returns a connection whose Close ends its reads and writes at once. A
// channel's own waits for the bastion to agree.
func detach(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end's close is the normal way out
		_ = to.Close()
	}
	go relay(far, channel)
	go relay(channel, far)
	return near
}
