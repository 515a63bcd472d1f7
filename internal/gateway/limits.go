package gateway

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"stockman.dev/stockman/internal/tunnel"
)

// requestLimit bounds reading a request and writing its answer, until its
// sender has proved who it is.
const requestLimit = 30 * time.Second

// sourceOf names the sender that limits apply to. One IPv6 host has a whole /64.
func sourceOf(remote string) string {
	parsed, err := netip.ParseAddrPort(remote)
	if err != nil {
		return remote
	}
	address := parsed.Addr().Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// maxConnections is the most that one address may have open, aside from tunnels
// and those on which a user has proved who they are.
const maxConnections = 512

// connections closes those beyond maxConnections, before their handshake.
type connections struct {
	mu   sync.Mutex
	open map[string]map[net.Conn]bool
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// proved stops counting a request's connection. An ingress has one for each watch.
func (c *connections) proved(r *http.Request) {
	if conn, ok := r.Context().Value(connKey{}).(net.Conn); ok {
		c.forget(conn)
	}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if c.add(conn) > maxConnections {
			_ = conn.Close()
		}
	case http.StateHijacked, http.StateClosed:
		c.forget(conn)
	case http.StateActive, http.StateIdle:
	}
}

func (c *connections) add(conn net.Conn) (open int) {
	source := sourceOf(conn.RemoteAddr().String())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[string]map[net.Conn]bool{}
	}
	if c.open[source] == nil {
		c.open[source] = map[net.Conn]bool{}
	}
	c.open[source][conn] = true
	return len(c.open[source])
}

func (c *connections) forget(conn net.Conn) {
	source := sourceOf(conn.RemoteAddr().String())
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.open[source], conn); len(c.open[source]) == 0 {
		delete(c.open, source)
	}
}

// Limits on one address's tunnels, and on its users, that have not proved who they are.
// Success costs nothing, so a whole fleet may reconnect from behind one NAT.
const (
	failuresPerSecond = 2
	failureBurst      = 30
	maxUnproved       = 256
	addressesKept     = 4096
	tokensKept        = 16384
)

// strangers caps the work that can be caused before authentication.
type strangers struct {
	mu      sync.Mutex
	sources *lru.Cache
}

type stranger struct {
	failures *rate.Limiter
	unproved int
	// booked is the last time that one of its callers was told to come back at.
	booked time.Time
}

// bookEvery is about how long two cores take over one agent's return.
const bookEvery = 8 * time.Millisecond

// book says when a caller that admit has refused should come back. Each is given a time of
// its own: a refusal costs a handshake, so a fleet that tried at random would slow itself.
func (s *strangers) book(address string) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, _ := s.sources.Get(address)
	source, ok := known.(*stranger)
	if !ok {
		return 0
	}
	wait := min(max(time.Until(source.booked), 0)+bookEvery, tunnel.MaxRetryAfter)
	source.booked = time.Now().Add(wait)
	return wait
}

// admit reports whether an address may try, with at most so many tries under
// way. If so, settle takes the outcome.
func (s *strangers) admit(address string, most int) (settle func(proved bool), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sources == nil {
		s.sources = lru.New(addressesKept)
	}
	known, _ := s.sources.Get(address)
	source, ok := known.(*stranger)
	if !ok {
		source = &stranger{failures: rate.NewLimiter(failuresPerSecond, failureBurst)}
		s.sources.Add(address, source)
	}
	if source.failures.Tokens() < 1 || source.unproved >= most {
		return nil, false
	}
	source.unproved++
	return func(proved bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if source.unproved--; !proved {
			source.failures.Reserve()
		}
	}, true
}
