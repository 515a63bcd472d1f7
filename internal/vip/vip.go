//go:build linux

// Package vip keeps a cluster's virtual IP on one control-plane machine.
//
// A Lease chooses the machine. Its holder has the address for holdFor from when it
// sent its last renewal, and the kernel enforces that as the address's lifetime.
// Another machine takes the Lease once it has been released, or has been seen
// unchanged for leaseFor. So no two clocks are compared. As a second guard, an
// address for which another host answers is never put up.
package vip

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

const (
	roundEvery = 500 * time.Millisecond
	renewEvery = time.Second
	holdFor    = 6 * time.Second
	// leaseFor leaves the kernel two seconds, since it expires addresses lazily.
	leaseFor = holdFor + 2*time.Second
	// roundLimit leaves a holder time for a second try.
	roundLimit = 3 * time.Second
)

// Run holds the address whenever it is this machine's turn, until ctx ends.
func Run(ctx context.Context, path string, log *slog.Logger) error {
	var config protocol.VirtualIPConfig
	if err := statefile.Load(path, protocol.ConfigFormat, &config); err != nil {
		return err
	}
	address, err := newAddress(config)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	listener, err := net.Listen("tcp", config.Health)
	if err != nil {
		return err
	}
	health := &health{problem: errors.New("it has only just started")}
	server := &http.Server{Handler: health, ReadHeaderTimeout: time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // the probe shows if it ends

	c := &candidate{config: config, address: address, api: &api{Endpoint: config.API}, log: log.With("address", config.Address)}
	for ctx.Err() == nil {
		pause := roundEvery
		if err := c.round(ctx); ctx.Err() == nil && health.note(err) {
			c.log.Info("health changed", "problem", err)
		}
		if c.holding() {
			pause = renewEvery
		}
		probe.Sleep(ctx, pause)
	}
	return c.resign(ctx)
}

// candidate is this machine's part in the election.
type candidate struct {
	config  protocol.VirtualIPConfig
	address *address
	api     *api
	log     *slog.Logger

	// version is the Lease's, which was first seen at seen.
	version string
	seen    time.Time
	// named is true while the Lease may name this machine.
	named bool
	// until is when the address lapses, and announced is how often it has been
	// announced since it was put up.
	until     time.Time
	announced int
}

func (c *candidate) holding() bool { return time.Now().Before(c.until) }

// round takes one step, and returns what keeps this machine from holding the
// address or standing by for it.
func (c *candidate) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()
	link, err := c.address.link()
	if err != nil {
		return errors.Join(err, c.resign(ctx))
	}
	if err := c.api.ready(ctx); err != nil {
		err = fmt.Errorf("this machine's API server is not ready: %w", err)
		if ctx.Err() != nil { // it may only be slow, and the address lapses by itself
			return err
		}
		return errors.Join(err, c.resign(ctx))
	}
	sent := time.Now()
	won, err := c.contend(ctx)
	if err != nil {
		return fmt.Errorf("cannot use the Lease %s/%s: %w", protocol.VirtualIPNamespace, protocol.VirtualIPLease, err)
	}
	if !won {
		return c.drop()
	}
	if !c.holding() {
		// The Lease is kept even so: no other machine would fare better.
		if err := c.address.vacant(link); err != nil {
			return err
		}
		c.announced = 0
		c.log.Info("taking the address", "interface", link.Attrs().Name)
	}
	if err := c.address.hold(link, sent.Add(holdFor)); err != nil {
		return errors.Join(err, c.resign(ctx))
	}
	c.until = sent.Add(holdFor)
	// Often at first, since one may be lost, and then for neighbours that were away.
	if c.announced++; c.announced <= 5 || c.announced%30 == 0 {
		return c.address.announce(link)
	}
	return nil
}

// contend renews or takes the Lease if it may, and reports whether it is ours.
func (c *candidate) contend(ctx context.Context) (won bool, err error) {
	l, err := c.api.getLease(ctx)
	if err != nil {
		return false, err
	}
	if l.Metadata.ResourceVersion != c.version {
		c.version, c.seen = l.Metadata.ResourceVersion, time.Now()
	}
	ours := l.Spec.Holder == c.config.Holder
	if c.named = ours || l.Spec.Holder == "" || time.Since(c.seen) >= leaseFor; !c.named {
		return false, nil
	}
	switch err := c.api.putLease(ctx, l, c.config.Holder); {
	case isFull(err):
		// No other machine can take the Lease either, and users need the address to
		// delete things. Afterwards the holder gets its whole time to renew.
		c.seen = time.Now()
		return ours, nil
	case isConflict(err) && !ours:
		return false, nil
	default:
		return err == nil, err
	}
}

func (c *candidate) drop() error {
	if c.holding() {
		c.log.Info("dropping the address")
	}
	if c.until.IsZero() && !c.named { // if named, a killed process may have left it
		return nil
	}
	if err := c.address.drop(); err != nil {
		return err
	}
	c.until = time.Time{}
	return nil
}

// resign drops the address, and only then lets another machine have it at once.
func (c *candidate) resign(ctx context.Context) error {
	if err := c.drop(); err != nil || !c.named {
		return err
	}
	c.named = false
	if err := release(context.WithoutCancel(ctx), c.config); err != nil {
		c.log.Warn("cannot release the Lease, so it will lapse", "error", err)
	}
	return nil
}

// health answers the probe. It passes while a round has gone well lately, so that
// a moment's trouble with the API is no news.
type health struct {
	mu       sync.Mutex
	problem  error
	lastGood time.Time
}

// note takes a round's result, and reports whether it differs from the last.
func (h *health) note(problem error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := fmt.Sprint(problem) != fmt.Sprint(h.problem)
	if h.problem = problem; problem == nil {
		h.lastGood = time.Now()
	}
	return changed
}

func (h *health) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.problem != nil && time.Since(h.lastGood) > holdFor {
		http.Error(w, "[-]"+h.problem.Error(), http.StatusServiceUnavailable) // as Kubernetes marks a failed check
	}
}
