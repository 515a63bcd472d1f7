//go:build linux

// Package modelled runs agents whose machines are the engine's model. They enrol at a
// real server with join tokens, and each keeps a real tunnel. Their clusters can be made,
// changed, upgraded, rebooted and deleted. They hold no data, so nothing of theirs can be
// restored or rotated, and they take no scheduled snapshots.
package modelled

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc64"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/probe"
)

const (
	defaultTick = 50 * time.Millisecond
	// maxEnrolling keeps a fleet, which has one address, within what the gateway allows one.
	maxEnrolling = 8
)

// Options are what all of a fleet's agents share.
type Options struct {
	// Server is the gateway's URL, and CA the authority to pin.
	Server string `json:"server"`
	CA     []byte `json:"ca"`
	// Versions holds the version of each kubelet, by its digest. Every machine has every
	// program from the start, so none is sent to it, and none can say its own version.
	Versions map[string]string `json:"versions"`
	// Tick is how long a second of the model takes; 50ms if zero.
	Tick time.Duration `json:"tick,omitempty"`
}

// Host is one machine that is to join.
type Host struct {
	Node  string   `json:"node"`
	Roles v1.Roles `json:"roles"`
}

// Hosts lists control planes, with etcd, and workers. With no workers, the control planes work.
func Hosts(controlPlanes, workers int) []Host {
	var hosts []Host
	for i := range controlPlanes {
		if hosts = append(hosts, Host{fmt.Sprint("control-", i+1), v1.Roles{v1.RoleEtcd, v1.RoleControlPlane}}); workers == 0 {
			hosts[i].Roles = append(hosts[i].Roles, v1.RoleWorker)
		}
	}
	for i := range workers {
		hosts = append(hosts, Host{fmt.Sprint("work-", i+1), v1.Roles{v1.RoleWorker}})
	}
	return hosts
}

// Invitation is a join token, and the hosts that are to use it.
type Invitation struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Token     string `json:"token"`
	Hosts     []Host `json:"hosts"`
}

// Fleet is the modelled clusters of one process.
type Fleet struct {
	options   Options
	log       *slog.Logger
	life      context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	enrolling chan struct{}
}

// Start returns an empty fleet, which runs until ctx ends or it is closed. It logs an error
// for each request that the model has no answer to.
func Start(ctx context.Context, options Options, log *slog.Logger) *Fleet {
	f := &Fleet{options: options, log: log, enrolling: make(chan struct{}, maxEnrolling)}
	f.life, f.stop = context.WithCancel(ctx)
	return f
}

// Close ends every agent, and waits for that.
func (f *Fleet) Close() {
	f.stop()
	f.running.Wait()
}

// Join boots one cluster's hosts, and returns at once. Their agents join it as soon as they can.
func (f *Fleet) Join(invitation Invitation) *Cluster {
	seed := crc64.Checksum([]byte(invitation.Namespace+"/"+invitation.Cluster), crc64.MakeTable(crc64.ISO))
	c := &Cluster{
		fleet: f, log: f.log.With("cluster", invitation.Cluster), stirred: make(chan struct{}, 1),
		hosts: model.NewHosts(seed, runtime.GOARCH), objects: newObjects(),
	}
	c.change(func() {
		for _, host := range invitation.Hosts {
			a := newAgent(c, invitation, host)
			c.hosts.Add(a.name, host.Node, host.Roles)
			c.agents = append(c.agents, a)
			f.running.Go(func() { a.run(f.life) })
		}
	})
	f.running.Go(func() { c.run(f.life) })
	return c
}

// Cluster is one modelled cluster. Its methods are safe for concurrent use.
type Cluster struct {
	fleet   *Fleet
	log     *slog.Logger
	stirred chan struct{}
	// enrolling has its hosts take turns, since each use of their token is a write to it.
	// It guards admitted, which is true while the cluster has one of the fleet's places.
	enrolling sync.Mutex
	admitted  bool
	queued    atomic.Int32

	// mu guards what follows, and the state of each agent.
	mu      sync.Mutex
	hosts   *model.Hosts
	agents  []*agent
	objects objects
}

// awaitTurn lets one host enrol, until it calls done. A cluster keeps its place while any
// waits, so its hosts arrive together, as they would from an address of their own.
func (c *Cluster) awaitTurn() (done func()) {
	c.queued.Add(1)
	if c.enrolling.Lock(); !c.admitted {
		c.fleet.enrolling <- struct{}{}
	}
	return func() {
		defer c.enrolling.Unlock()
		if c.admitted = c.queued.Add(-1) > 0; !c.admitted {
			<-c.fleet.enrolling
		}
	}
}

// change does something to the model, and sets its time going.
func (c *Cluster) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	poke(c.stirred)
}

// run ticks only while something is under way, so that a settled cluster costs no processor time.
func (c *Cluster) run(ctx context.Context) {
	for {
		select {
		case <-c.stirred:
		case <-ctx.Done():
			return
		}
		for resting := false; !resting && probe.Sleep(ctx, cmp.Or(c.fleet.options.Tick, defaultTick)); {
			c.mu.Lock()
			resting = c.hosts.Tick()
			for _, a := range c.agents {
				a.follow()
			}
			c.mu.Unlock()
		}
	}
}

// Power cuts the power of the host that has a Node, or gives it back.
func (c *Cluster) Power(node string, on bool) {
	c.change(func() {
		for _, a := range c.agents {
			if a.enrolment.NodeName == node && !a.wiped {
				c.hosts.Power(a.name, on)
			}
		}
	})
}

func poke(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}
