package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"stockman.dev/stockman/internal/probe"
)

const (
	passPath = "/v1/pass"
	// passProtocol has the version of what replicas say to each other.
	passProtocol = "stockman-pass/1"

	dialLimit = 2 * time.Second
	// A connection waits for a leader for longer than an election takes, so that a caller
	// sees a pause and no error. Beyond maxWaiting, it is closed at once.
	waitLimit  = 30 * time.Second
	maxWaiting = 4096
	retryEvery = 250 * time.Millisecond
	// bufferSize is small, since a follower has two for each idle tunnel.
	bufferSize = 8 << 10
)

// accept takes the gateway's connections until the listener is closed.
func (r *Replica) accept(ctx context.Context, listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		} else if err != nil { // as when the process has no file to spare
			r.Log.Warn("cannot accept a connection", "cause", err)
			probe.Sleep(ctx, time.Second)
			continue
		}
		select {
		case r.waiting <- struct{}{}:
			go r.route(ctx, conn)
		default:
			_ = conn.Close()
		}
	}
}

// route gives a connection to the leader, whichever replica that is or comes to be.
func (r *Replica) route(ctx context.Context, conn net.Conn) {
	arrived := sync.OnceFunc(func() { <-r.waiting })
	defer arrived()
	patience, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	why := errors.New("no replica leads")
	for {
		switch leader, reign := r.current(); {
		case r.leading.Load():
			if r.gateway.admit(patience, conn) {
				return
			}
			why = errors.New("this replica leads, and is yet to serve")
		case leader.IsValid() && leader != r.Address:
			var far io.ReadWriteCloser
			if far, why = r.dial(reign, leader, conn); why == nil {
				arrived()
				splice(reign, conn, far)
				return
			}
		}
		if !probe.Sleep(patience, retryEvery) {
			if _ = conn.Close(); ctx.Err() == nil {
				r.complaints.Do(func() { r.Log.Warn("cannot pass a connection to the leader", "cause", why) })
			}
			return
		}
	}
}

func (r *Replica) dial(ctx context.Context, leader netip.AddrPort, conn net.Conn) (io.ReadWriteCloser, error) {
	ends := url.Values{"from": {conn.RemoteAddr().String()}, "to": {conn.LocalAddr().String()}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+leader.String()+passPath+"?"+ends.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {passProtocol}}
	response, err := r.peers.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", leader, err)
	}
	if far, switched := response.Body.(io.ReadWriteCloser); switched {
		return far, nil
	}
	_ = response.Body.Close()
	return nil, fmt.Errorf("%s answers %s", leader, response.Status)
}

// splice copies both ways, until either end leaves or ctx ends.
func splice(ctx context.Context, near, far io.ReadWriteCloser) {
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	carry := func(to io.Writer, from io.Reader) {
		defer hangUp()
		// The wrappers hide the methods that would bring larger buffers of their own.
		_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, bufferSize))
	}
	go carry(far, near)
	carry(near, far)
}

// servePassed takes a connection from another replica. The gateway believes what that says
// of its source, so an agent's certificate, which has the same CA, will not do.
func (r *Replica) servePassed(w http.ResponseWriter, request *http.Request) {
	from, fromErr := netip.ParseAddrPort(request.FormValue("from"))
	to, toErr := netip.ParseAddrPort(request.FormValue("to"))
	switch chains := request.TLS.VerifiedChains; {
	case len(chains) == 0 || chains[0][0].VerifyHostname(name) != nil:
		http.Error(w, "this is for the server's replicas", http.StatusForbidden)
		return
	case fromErr != nil || toErr != nil || request.Header.Get("Upgrade") != passProtocol:
		http.Error(w, "this replica speaks "+passProtocol, http.StatusBadRequest)
		return
	case !r.leading.Load():
		http.Error(w, "this replica does not lead", http.StatusServiceUnavailable)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack() // nothing is buffered, since the follower awaits the answer
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	patience, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+passProtocol+"\r\n\r\n")
	if err != nil || !r.gateway.admit(patience, passed{conn, from, to}) {
		_ = conn.Close()
	}
}

// passed has the addresses that the follower saw.
type passed struct {
	net.Conn
	from, to netip.AddrPort
}

func (p passed) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(p.from) }
func (p passed) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(p.to) }

// door is the listener of the leader's gateway.
type door struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newDoor(address net.Addr) *door {
	return &door{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

// admit reports whether the gateway took a connection, before ctx ended.
func (d *door) admit(ctx context.Context, conn net.Conn) bool {
	select {
	case d.conns <- conn:
		return true
	case <-d.closed:
	case <-ctx.Done():
	}
	return false
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.conns:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error {
	d.closing.Do(func() { close(d.closed) })
	return nil
}

func (d *door) Addr() net.Addr { return d.address }
