// Package hub holds the server's ends of the agents' tunnels, and their latest
// reports. None of it is stored: it is all known again once agents reconnect.
package hub

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// grace is how long after the server's start a silent machine is unknown, not
// down. It is several of an agent's longest pauses between tries.
const grace = 45 * time.Second

// gracePerAgent is added for each that connects meanwhile, since a large fleet has to queue.
// No more than grace is ever left.
const gracePerAgent = 100 * time.Millisecond

// maxReport is the most bytes in one report.
const maxReport = 256 << 10

// firstReportLimit is how long a new tunnel may go without a report.
const firstReportLimit = 30 * time.Second

// Hub is the set of connected agents, by the ID of their Machine or imported Cluster.
type Hub struct {
	mu       sync.Mutex
	machines map[string]*machine
	// graceEnds moves only while it lies ahead.
	graceEnds time.Time
}

// maxStandby leaves room for a rollout of the most pods that a cluster agent has.
const maxStandby = 5

// machine has at most two tunnels and its standbys, however many its agent opens.
type machine struct {
	// up has reported. joining has not yet, and replaces up once it has, since
	// the death of that one may not have been noticed.
	up, joining     *Agent
	seen, forgotten bool
	// standby holds an imported cluster's other agents, oldest first. The newest
	// takes over when up ends. To end them would only have them come back on top.
	standby []*Agent
	// reports outlasts a tunnel, so that reconnecting earns nothing.
	reports *rate.Limiter
}

// New returns an empty hub.
func New() *Hub { return &Hub{graceEnds: time.Now().Add(grace), machines: map[string]*machine{}} }

// Lookup returns the state of a machine's link, and its agent if that is up.
func (h *Hub) Lookup(id string) (engine.Link, *Agent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch m := h.machines[id]; {
	case m != nil && m.up != nil:
		return engine.LinkUp, m.serving()
	case (m == nil || !m.seen) && time.Now().Before(h.graceEnds):
		return engine.LinkUnknown, nil
	}
	return engine.LinkDown, nil
}

// serving passes over a cluster's newest agent while that is still counting its nodes,
// or cannot reach the API, if another can. It needs the lock.
func (m *machine) serving() *Agent {
	if len(m.standby) > 0 && !m.up.healthy() {
		for _, other := range slices.Backward(m.standby) {
			if other.healthy() {
				return other
			}
		}
	}
	return m.up
}

// ErrNotConnected means that a machine has no tunnel.
var ErrNotConnected = errors.New("its agent is not connected")

// Agent returns a machine's agent, or ErrNotConnected.
func (h *Hub) Agent(id string) (*Agent, error) {
	if _, agent := h.Lookup(id); agent != nil {
		return agent, nil
	}
	return nil, ErrNotConnected
}

// Why the hub ends a tunnel.
var (
	errRemoved  = errors.New("the machine has been removed")
	errReplaced = errors.New("its agent has made a newer connection")
	errRekeyed  = errors.New("an agent with another key has enrolled")
	errSilent   = errors.New("its agent has sent no report")
)

// Forget ends a removed machine's tunnels.
func (h *Hub) Forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.machine(id)
	m.endAll(errRemoved)
	m.seen, m.forgotten = true, true
	// The entry stays to refuse a tunnel that was authenticated just before.
	time.AfterFunc(4*tunnel.HandshakeTimeout, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.machines, id)
	})
}

// Drop ends the tunnels that were made with a key which has been replaced.
func (h *Hub) Drop(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.machine(id).endAll(errRekeyed)
}

func (m *machine) endAll(why error) {
	for _, agent := range append(m.standby, m.up, m.joining) {
		agent.end(why)
	}
	m.up, m.joining, m.standby = nil, nil, nil
}

// machine needs the lock.
func (h *Hub) machine(id string) *machine {
	if h.machines[id] == nil {
		h.machines[id] = &machine{reports: rate.NewLimiter(50, 200)}
	}
	return h.machines[id]
}

// Serve runs the tunnel of an authenticated machine, and returns why it ended.
// The machine counts as connected from its first report. changed is called,
// and must not block, whenever what the hub knows of it changes.
func (h *Hub) Serve(ctx context.Context, id string, conn net.Conn, changed func()) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	// Closing is the one way to end every call, whatever the agent withholds.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	agent := &Agent{ctx: ctx, hangUp: hangUp, changed: changed, sending: map[string]bool{}}
	m := h.join(id, agent)
	defer h.detach(m, agent)
	err := h.listen(m, agent, conn)
	return cmp.Or(context.Cause(ctx), err)
}

func (h *Hub) listen(m *machine, agent *Agent, conn net.Conn) (err error) {
	silence := time.AfterFunc(firstReportLimit, func() { agent.end(errSilent) })
	defer silence.Stop()
	if agent.client, err = tunnel.Call(agent.ctx, conn); err != nil {
		return err
	}
	body, err := agent.call(agent.ctx, protocol.RouteReports, nil, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	// A Scanner would keep a buffer as large as a report, for each idle tunnel.
	limited := &io.LimitedReader{R: body}
	for lines := bufio.NewReaderSize(limited, 512); ; {
		limited.N = maxReport
		line, err := lines.ReadBytes('\n')
		if err != nil && limited.N == 0 {
			return errors.New("a report is too long")
		} else if err != nil {
			return err
		} else if err := m.reports.Wait(agent.ctx); err != nil {
			return err
		}
		var report protocol.Report
		if err := json.Unmarshal(line, &report); err != nil {
			return fmt.Errorf("a bad report: %w", err)
		}
		if agent.take(&report); silence.Stop() {
			if report.Imported != nil {
				agent.instance = report.Imported.Instance
			}
			h.attach(m, agent)
		}
		agent.changed()
	}
}

func (h *Hub) join(id string, agent *Agent) *machine {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.machine(id)
	if m.forgotten {
		agent.end(errRemoved)
	} else {
		m.joining.end(errReplaced)
		m.joining = agent
	}
	return m
}

func (h *Hub) attach(m *machine, agent *Agent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m.joining != agent {
		return
	}
	if m.up != nil {
		m.standby = append(m.standby, m.up)
	}
	surplus := len(m.standby) - maxStandby
	m.standby = slices.DeleteFunc(m.standby, func(other *Agent) bool {
		if surplus--; surplus < 0 && other.instance != agent.instance {
			return false
		}
		other.end(errReplaced)
		return true
	})
	if left := time.Until(h.graceEnds); !m.seen && left > 0 {
		h.graceEnds = h.graceEnds.Add(min(gracePerAgent, grace-left))
	}
	m.up, m.joining, m.seen = agent, nil, true
}

func (h *Hub) detach(m *machine, agent *Agent) {
	h.mu.Lock()
	wasUp, stoodBy := m.up == agent, slices.Contains(m.standby, agent)
	m.standby = slices.DeleteFunc(m.standby, func(other *Agent) bool { return other == agent })
	switch last := len(m.standby) - 1; {
	case wasUp && last >= 0:
		m.up, m.standby = m.standby[last], m.standby[:last]
	case wasUp:
		m.up = nil
	case m.joining == agent:
		m.joining = nil
	}
	h.mu.Unlock()
	if wasUp || stoodBy {
		agent.changed()
	}
}
