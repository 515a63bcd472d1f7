// Package balancer is the local TCP balancer through which a node reaches the
// API servers, and an API server reaches etcd. It runs as a process of its own,
// so that it outlives the agent.
package balancer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

const (
	rereadEvery = 250 * time.Millisecond
	checkEvery  = 3 * time.Second
	dialTimeout = 2 * time.Second
)

// Run serves the routes in a file, following its changes, until ctx ends.
func Run(ctx context.Context, path string, log *slog.Logger) error {
	ports := map[string]*port{}
	var applied []byte
	for {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !bytes.Equal(text, applied) {
			var routes []protocol.Route
			if err := json.Unmarshal(text, &routes); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			if err := apply(ctx, ports, routes, log); err != nil {
				return err
			}
			applied = text
		}
		if !probe.Sleep(ctx, rereadEvery) {
			return nil
		}
	}
}

func apply(ctx context.Context, ports map[string]*port, routes []protocol.Route, log *slog.Logger) error {
	for address, p := range ports {
		if !slices.ContainsFunc(routes, func(r protocol.Route) bool { return r.Listen == address }) {
			p.close()
			delete(ports, address)
		}
	}
	for _, route := range routes {
		if ports[route.Listen] == nil {
			listener, err := net.Listen("tcp", route.Listen)
			if err != nil {
				return err
			}
			p := &port{log: log.With("port", route.Listen)}
			p.ctx, p.close = context.WithCancel(ctx)
			context.AfterFunc(p.ctx, func() { _ = listener.Close() })
			go p.serve(listener)
			ports[route.Listen] = p
		}
		if err := ports[route.Listen].set(route.Backends); err != nil {
			return err
		}
	}
	return nil
}

// port balances one listener.
type port struct {
	ctx   context.Context
	close context.CancelFunc
	log   *slog.Logger

	mu       sync.Mutex
	backends []*backend
}

type backend struct {
	health  protocol.Endpoint
	address string
	healthy bool
	drop    context.CancelFunc
	conns   map[net.Conn]bool
}

func (p *port) set(endpoints []protocol.Endpoint) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var backends []*backend
	for _, e := range endpoints {
		if at := slices.IndexFunc(p.backends, func(b *backend) bool { return b.health == e }); at >= 0 {
			backends = append(backends, p.backends[at])
			continue
		}
		parsed, err := url.Parse(e.URL)
		if err != nil {
			return err
		}
		ctx, drop := context.WithCancel(p.ctx)
		b := &backend{health: e, address: parsed.Host, drop: drop, conns: map[net.Conn]bool{}}
		go probe.Monitor(ctx, e, checkEvery, func(err error) { p.checked(b, err) })
		backends = append(backends, b)
	}
	for _, b := range p.backends {
		if !slices.Contains(backends, b) {
			b.drop()
			b.hangUp()
		}
	}
	p.backends = backends
	return nil
}

// checked moves clients off an unhealthy backend once there is a better one. A
// dead host closes nothing, and they would otherwise wait minutes to find out.
func (p *port) checked(b *backend, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.healthy != (err == nil) {
		b.healthy = err == nil
		p.log.Info("health changed", "backend", b.address, "healthy", b.healthy, "error", err)
	}
	if !b.healthy && slices.ContainsFunc(p.backends, func(other *backend) bool { return other.healthy }) {
		b.hangUp()
	}
}

func (b *backend) hangUp() {
	for conn := range b.conns {
		_ = conn.Close()
	}
}

func (p *port) serve(listener net.Listener) {
	for p.ctx.Err() == nil {
		if client, err := listener.Accept(); err == nil {
			go p.forward(client)
		} else if probe.Sleep(p.ctx, rereadEvery) {
			p.log.Warn("cannot accept", "error", err)
		}
	}
}

// candidates puts the healthy first. The rest are still tried, since a check
// may be behind the times, or be what is broken.
func (p *port) candidates() []*backend {
	p.mu.Lock()
	defer p.mu.Unlock()
	var healthy, rest []*backend
	for _, b := range p.backends {
		if b.healthy {
			healthy = append(healthy, b)
		} else {
			rest = append(rest, b)
		}
	}
	return append(healthy, rest...)
}

func (p *port) forward(client net.Conn) {
	defer client.Close()
	for _, b := range p.candidates() {
		server, err := net.DialTimeout("tcp", b.address, dialTimeout)
		if err != nil {
			continue
		}
		p.mu.Lock()
		b.conns[server] = true
		p.mu.Unlock()

		// Both protocols are TLS, which has no use for a half-closed connection.
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		_, _ = io.Copy(client, server)

		p.mu.Lock()
		delete(b.conns, server)
		p.mu.Unlock()
		return
	}
}
