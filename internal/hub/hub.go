// Package hub holds the server's ends of the agents' tunnels, and their latest
// reports. None of it is stored: it is all known again once agents reconnect.
package hub

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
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

// maxReport is the most bytes in one report.
const maxReport = 256 << 10

// Hub is the set of connected agents, by machine ID.
type Hub struct {
	started time.Time

	mu sync.Mutex
	// agents holds nil for a machine that was connected and is no longer.
	agents map[string]*Agent
}

// New returns an empty hub.
func New() *Hub { return &Hub{started: time.Now(), agents: map[string]*Agent{}} }

// Lookup returns the state of a machine's link, and its agent if that is up.
func (h *Hub) Lookup(id string) (engine.Link, *Agent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch agent, seen := h.agents[id]; {
	case agent != nil:
		return engine.LinkUp, agent
	case !seen && time.Since(h.started) < grace:
		return engine.LinkUnknown, nil
	}
	return engine.LinkDown, nil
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

// Forget ends a removed machine's tunnel.
func (h *Hub) Forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if agent := h.agents[id]; agent != nil {
		agent.hangUp()
	}
	delete(h.agents, id)
}

// Serve runs the tunnel of an authenticated machine, and returns why it ended.
// The machine counts as connected from its first report. changed is called,
// and must not block, whenever what the hub knows of it changes.
func (h *Hub) Serve(ctx context.Context, id string, conn net.Conn, changed func()) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := tunnel.Call(ctx, conn)
	if err != nil {
		return err
	}
	defer client.Close()
	agent := &Agent{ctx: ctx, client: client, hangUp: hangUp, changed: changed, sending: map[string]bool{}}
	body, err := agent.call(ctx, protocol.RouteReports, nil, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	defer h.detach(id, agent)

	lines, limit := bufio.NewScanner(body), rate.NewLimiter(50, 200)
	lines.Buffer(nil, maxReport)
	for first := true; lines.Scan() && limit.Wait(ctx) == nil; first = false {
		var report protocol.Report
		if err := json.Unmarshal(lines.Bytes(), &report); err != nil {
			return fmt.Errorf("a bad report: %w", err)
		}
		if agent.take(&report); first {
			h.attach(id, agent)
		}
		changed()
	}
	return lines.Err()
}

// attach lets a new connection replace one whose death has not been noticed.
func (h *Hub) attach(id string, agent *Agent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.agents[id]; old != nil {
		old.hangUp()
	}
	h.agents[id] = agent
}

func (h *Hub) detach(id string, agent *Agent) {
	h.mu.Lock()
	if h.agents[id] == agent {
		h.agents[id] = nil
	}
	h.mu.Unlock()
	agent.changed()
}
