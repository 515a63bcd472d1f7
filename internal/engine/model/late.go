package model

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

// maxDelay is the longest that a request is held up on its way, or a read is behind.
const maxDelay = 6

// stray is a request that is still on its way, though the server has stopped waiting for it.
type stray struct {
	at int
	do func() error
	// intent is what the user had asked for when it was sent.
	intent *v1.SelfManaged
	// halted is true if a reset was then stopping the cluster.
	halted bool
	// void reports whether it can no longer land.
	void func() bool
}

// delay has a request land in a few ticks. It reports false for work that is the
// server's own, and so has no way to go.
func (w *World) delay(action engine.Action, do func() error) bool {
	s := stray{at: w.tick + w.within(maxDelay), do: do, intent: w.wanted(), halted: w.record != nil && w.record.Halted, void: func() bool { return false }}
	switch work := action.Work.(type) {
	case engine.StartChore, engine.Fetch:
		return false
	case nil:
		read := w.observed
		s.void = func() bool { return w.revision != read }
		s.do = func() error { w.observed = read; return do() }
	case engine.Cordon:
		// It writes only if there is something to change, and only to the Node as it was read.
		n := w.nodes[work.Node]
		if n == nil || !n.writtenBy(work) {
			return true
		}
		read := n.writes
		s.void = func() bool { return w.nodes[work.Node] != n || n.writes != read }
	case engine.Drain:
		n, m := w.nodes[work.Node], w.find(action.Machine)
		if n == nil || m == nil || w.reachAPI(w.find(work.Via)) != nil {
			return true
		}
		w.checkEviction(m, n, work)
		// What is on its way is a cordon, as above, or else evictions. Those cannot empty a
		// Node that takes pods again.
		read, cordons := n.writes, !n.cordoned()
		s.void = func() bool {
			return w.nodes[work.Node] != n || cordons && n.writes != read || !cordons && !n.cordoned()
		}
	}
	w.strays = append(w.strays, s)
	return true
}

// runStrays lands those whose time has come. Nobody hears their answers.
func (w *World) runStrays() {
	w.strays = slices.DeleteFunc(w.strays, func(s stray) bool {
		if s.at > w.tick {
			return false
		}
		if !s.void() {
			w.landing, w.server.answerLost = &s, true
			_ = s.do()
			w.landing, w.server.due, w.judge.settledFor = nil, true, 0
		}
		return true
	})
}

// stale is the store as it was, until a tick.
type stale struct {
	state           engine.State
	revision, until int
}

// Lag has the server read the store as it is now for a few ticks more: its record, and the
// Cluster, Machines and Operations. It catches up at once if anything is changed from outside.
func (w *World) Lag() {
	if w.stale == nil {
		w.stale = &stale{w.observe(), w.revision, w.tick + 1 + w.within(maxDelay-1)}
	}
}

// observeStale is the store as it was, with what the server's own memory now holds.
func (w *World) observeStale(now engine.State) engine.State {
	s := w.stale.state
	s.Chore, s.Fetched, s.Machines = now.Chore, now.Fetched, slices.Clone(s.Machines)
	for i := range s.Machines {
		m := &s.Machines[i]
		m.Link, m.Report, m.Outcome = engine.LinkDown, nil, engine.Outcome{}
		if at := slices.IndexFunc(now.Machines, func(other engine.Machine) bool { return other.ID == m.ID }); at >= 0 && m.ID != "" {
			m.Link, m.Report, m.Outcome = now.Machines[at].Link, now.Machines[at].Report, now.Machines[at].Outcome
		}
	}
	return s
}
