package model

import (
	"cmp"
	"errors"
	"slices"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// Crash is a fault that strikes at one side effect.
type Crash string

// The crashes. An agent's strikes the machine that the effect names, if any.
const (
	ServerBefore Crash = "the server crashes before"
	ServerAfter  Crash = "the server crashes after"
	AgentBefore  Crash = "the agent crashes before"
	AgentAfter   Crash = "the agent crashes after"
	// AnswerLost lets the effect happen, and tells the server that it failed.
	AnswerLost Crash = "the answer is lost after"
	// RequestLost keeps it from happening.
	RequestLost Crash = "the request is lost for"
	// Late tells the server that it failed, and lets it happen a few ticks later.
	Late Crash = "the request is late for"
	// Repeated lets it happen, and again a few ticks later.
	Repeated Crash = "the request is repeated for"
)

// Crashes lists every Crash.
var Crashes = []Crash{ServerBefore, ServerAfter, AgentBefore, AgentAfter, AnswerLost, RequestLost, Late, Repeated}

// Effect is a side effect that the engine asked for. A save has no Work.
type Effect struct {
	engine.Action
	Tick int
	Err  error
}

// Effects lists every side effect so far. It must not be changed.
func (w *World) Effects() []Effect { return w.log }

// CrashAt plans a crash at the side effect that will have this index in Effects.
func (w *World) CrashAt(effect int, crash Crash) { w.server.crashAt, w.server.crash = effect, crash }

var errCrashed = errors.New("crashed")

// effect carries out one side effect, and the crash that is planned for it. saving is
// the record of a save.
func (w *World) effect(action engine.Action, saving *engine.Record, do func() error) (err error) {
	if !w.serverRuns() {
		return errCrashed
	}
	var crash Crash
	if w.server.crashAt == len(w.log) {
		crash = w.server.crash
	}
	w.checkEffect(action)
	if w.Strike != nil {
		crash = cmp.Or(w.Strike(action, w.record, saving), crash)
	}
	delayed := (crash == Late || crash == Repeated) && w.delay(action, do)
	if crash != ServerBefore && crash != AgentBefore && crash != RequestLost && (crash != Late || !delayed) {
		w.server.answerLost = crash == AnswerLost
		if err = do(); crash == Repeated && !delayed {
			err = do()
		}
	}
	switch crash {
	case ServerBefore, ServerAfter:
		w.RestartServer()
	case AgentBefore, AgentAfter:
		w.RestartAgent(action.Machine)
	case RequestLost, AnswerLost, Late, Repeated:
	}
	if crash != "" && crash != Repeated {
		err = errCrashed
	}
	w.log = append(w.log, Effect{action, w.tick, err})
	return err
}

// RestartServer kills the server. It is back in a few ticks, and knows only
// what is in the store.
func (w *World) RestartServer() {
	w.server.startAt, w.server.last, w.server.chore, w.server.fetch = w.tick+w.within(3), nil, chore{}, fetch{}
	for _, m := range w.machines {
		if m.Outcome = (engine.Outcome{}); m.ID != "" {
			w.setLink(m, engine.LinkUnknown)
		}
	}
	w.disturb()
}

// RestartAgent kills a machine's agent. Its processes run on, and the next
// agent adopts them, not knowing at first whether they are healthy.
func (w *World) RestartAgent(name string) {
	w.with(name, func(m *machine) {
		m.agentAt, m.members, m.node, m.system = w.tick+w.within(3), nil, nil, nil
		m.past.task, m.refused, m.external = nil, nil, nil
		for _, p := range m.processes {
			p.probed, p.looked, p.exits = false, false, 0
		}
		if m.Link == engine.LinkUp {
			w.setLink(m, engine.LinkDown)
		}
	})
}

// PowerOff kills a machine without warning. Its disk is kept.
func (w *World) PowerOff(name string) {
	w.with(name, func(m *machine) {
		if !m.off {
			m.off, m.conduct.struckAt = true, w.tick
			m.processes, m.members, m.node, m.system, m.task, m.taskAt = nil, nil, nil, nil, "", 0
		}
	})
}

// PowerOn boots a machine that is off.
func (w *World) PowerOn(name string) {
	w.with(name, func(m *machine) {
		if m.off {
			m.off = false
			w.RestartAgent(name)
		}
	})
}

// Partition cuts a machine off from the server, or with false ends that. It
// still reaches the other machines.
func (w *World) Partition(name string, cut bool) {
	w.with(name, func(m *machine) { m.partitioned = cut })
}

// Vanish destroys a host and takes its Machine away, finalizers and all.
func (w *World) Vanish(name string) { w.with(name, w.destroy) }

func (w *World) destroy(m *machine) {
	w.PowerOff(m.Name)
	w.machines = slices.DeleteFunc(w.machines, func(other *machine) bool { return other == m })
	w.disturb()
}

// LoseEtcdData reboots a machine with its etcd folder gone.
func (w *World) LoseEtcdData(name string) {
	w.PowerOff(name)
	w.with(name, func(m *machine) {
		if m.member != nil {
			m.member.host, m.member = nil, nil
		}
	})
	w.PowerOn(name)
}

// Lie has a machine's agent alter its reports, or with nil stop. lie may replace
// a report's fields, but not change what they point to.
func (w *World) Lie(name string, lie func(*protocol.Report)) {
	w.with(name, func(m *machine) { m.lie = lie })
}

// PutRecord replaces the stored record behind the engine's back, with an old
// one or with none.
func (w *World) PutRecord(r *engine.Record) {
	w.setRecord(r)
	w.disturb()
}

// LoseStatus makes the Cluster forget that it has had a record, as one that is
// restored from its manifest does.
func (w *World) LoseStatus() { w.hadRecord = false }
