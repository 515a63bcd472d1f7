package model

import (
	"fmt"
	"reflect"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// Guarantee is one of the engine's promises.
type Guarantee string

// The guarantees that the model checks.
const (
	// Quorum: no action loses the quorum of three or more members, a dead member
	// leaves before another joins, and any leaves before its host.
	Quorum Guarantee = "quorum"
	// Budget: no more machines are out than the strategy allows, each with its slot
	// saved first, and each after the drain and hooks that the strategy asks for.
	Budget Guarantee = "budget"
	// Skew: API servers are within a minor of each other, no kubelet is newer than
	// any of them, and a snapshot comes before an upgrade.
	Skew Guarantee = "skew"
	// Readable: every API server can read every Secret.
	Readable Guarantee = "readable"
	// CheckFirst: no new identity or history is made over a cluster's data.
	CheckFirst Guarantee = "check-first"
	// OneHistory: a server with an old record changes nothing, a machine that has missed
	// a reset serves nobody, and no revision is served twice.
	OneHistory Guarantee = "one-history"
	// Intent: a process stops only because of what the user changed.
	Intent Guarantee = "intent"
	// Window: while the maintenance window is closed no upgrade begins, and no machine that
	// works is taken out, unless for an Operation or to mend the cluster.
	Window Guarantee = "window"
	// Explained: whatever is amiss has a wait that can stall, and deletion finishes.
	Explained Guarantee = "explained"
	// Quiet: a settled cluster sees no save and no action.
	Quiet Guarantee = "quiet"
	// Resumable: once faults stop, work goes on to the same end.
	Resumable Guarantee = "resumable"
	// Independent: a cluster starts, and can renew its certificates, with no server.
	Independent Guarantee = "independent"
)

// Guarantees lists them all.
var Guarantees = []Guarantee{Quorum, Budget, Skew, Intent, Readable, CheckFirst, OneHistory, Resumable, Explained, Quiet, Independent, Window}

// Violation is a broken guarantee.
type Violation struct {
	Guarantee Guarantee
	Seed      uint64
	Tick      int
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("guarantee %q is broken at tick %d of seed %d: %s", v.Guarantee, v.Tick, v.Seed, v.Detail)
}

const (
	// quietAfter leaves the engine time to hear that its last action worked.
	quietAfter = notice + waitingEvery
	// outageAfter is how long the API must have been gone before mending it comes
	// before the budget.
	outageAfter = 30
)

// judge is what the checks remember of the cluster.
type judge struct {
	broken                               error
	settledFor, unexplainedFor, noAPIFor int
	// upgraded is true once the user has asked for another version, and snapshots
	// counts those that have been taken.
	upgraded  bool
	snapshots int
	restarts  []string
	// surviving is the most writes that a member held as the latest history began.
	surviving int
	// fullAt is when etcd last refused writes.
	fullAt int
	// aloneUntil is when the server comes back to a cluster that it left settled, and idleFor
	// how long some process of that has not worked.
	aloneUntil, idleFor int
}

// conduct is what the checks remember of a machine.
type conduct struct {
	// struckAt is when it last lost power, and failingAt when it was last in a
	// crash loop.
	struckAt, failingAt int
	unexplainedFor      int
	// linkedAt is when it last connected, and staleFor how long it has served an old history.
	linkedAt, staleFor int
	// out names the processes that the engine stopped and that are not back.
	out []string
	// hooked is the last stage that its hooks answered.
	hooked v1.Stage
	// excused is true if it had no Node, or no kubelet, when it was to be drained. upset is true if
	// the strategy or roles have changed while it held its slot, or a reset has come: what that slot
	// was promised is then unclear, and is not judged. Both end with the slot.
	excused, upset bool
	// stillOut is true while it holds the slot of a restart that it has taken. Whether it may go
	// out was judged then.
	stillOut bool
	// demoted is true once the user has taken a role from it.
	demoted bool
	marks   marks
	// followed is the last config whose certificates have been noted.
	followed *config
}

func (w *World) violate(g Guarantee, detail string, args ...any) {
	if w.judge.broken == nil {
		w.judge.broken = &Violation{g, w.seed, w.tick, fmt.Sprintf(detail, args...)}
	}
}

func (w *World) recent(tick int) bool { return tick > 0 && w.tick-tick <= notice }

// wasFull reports whether etcd refuses writes, or did too recently for anyone to know better.
func (w *World) wasFull() bool { return w.Full() || w.recent(w.judge.fullAt) }

// dependable reports whether the engine may count on a member: it is alive and
// has not been told to stop, or it died too recently for anyone to know.
func (w *World) dependable(m *member) bool {
	return m.host != nil && w.recent(m.host.conduct.struckAt) ||
		w.alive(m) && !w.defragmenting(m.host) && m.host.process(protocol.Etcd).hash == m.host.held.process(protocol.Etcd)
}

func (w *World) checkEffect(action engine.Action) {
	if _, renews := action.Work.(engine.IssueCert); w.paused && !w.deleting && !renews && !w.fencing(action) {
		w.violate(Intent, "a paused cluster was made to %s", action.Reason)
	}
	w.checkPlans(action)
	if w.judge.settledFor > quietAfter {
		w.violate(Quiet, "a settled cluster was made to %s", action.Reason)
	}
	for _, m := range w.machines {
		if !w.deleting && !m.Deleting && w.record != nil && m.Link != engine.LinkDown &&
			m.held != nil && m.held.Cluster == w.record.ID && m.held.Epoch > w.record.Epoch {
			w.violate(OneHistory, "%s holds epoch %d, yet a server at epoch %d went on to %s", m.Name, m.held.Epoch, w.record.Epoch, action.Reason)
		}
	}
}

func (w *World) checkSave(r *engine.Record) {
	switch {
	case w.record == nil && slices.ContainsFunc(w.machines, func(m *machine) bool { return m.held != nil && m.Link != engine.LinkDown }):
		w.violate(CheckFirst, "a new record was made for machines that hold a cluster's data")
	case w.record == nil && w.hadRecord:
		w.violate(CheckFirst, "a missing record was made anew")
	case w.record == nil:
	case r.ID != w.record.ID || r.History.Number == w.record.History.Number && (!reflect.DeepEqual(w.lasting(r.Keys), w.lasting(w.record.Keys))):
		w.violate(CheckFirst, "the cluster's identity was replaced")
	default:
		w.checkReset(r)
	}
}

// A cluster can hold a user's data once it has its system objects, since those
// are what give users access.
func (w *World) holdsData() bool { return w.system != "" && !w.deleting }

func (w *World) checkFounding() {
	if w.holdsData() {
		w.violate(CheckFirst, "a second etcd was founded")
	}
}

// checkConfig judges a config as an agent takes it.
func (w *World) checkConfig(m *machine, next *config) {
	if next.DiscardEtcd && next.History.Number == m.past.number && m.member != nil && !m.member.removed && m.member.of == w.etcd {
		w.violate(CheckFirst, "%s was told to delete its data while it is a member of etcd", m.Name)
	}
	w.checkUpgrade(m, next)
	w.checkRoll(m, next)
	if m.held == nil {
		w.checkFirstConfig(m)
		return
	}
	if resetting(m.held, next) {
		w.checkHalt(m, next)
		return
	}
	if len(next.Processes) == 0 && len(m.held.Processes) > 0 {
		w.checkDrained(m)
		w.checkStop(m)
	}
	var stops []string
	for i, p := range m.held.Processes {
		switch hash := next.process(p.Name); {
		case hash == m.held.hashes[i]:
			continue
		case hash == "" && (m.conduct.demoted && !m.Deleting || p.Name == protocol.VirtualIP):
			continue
		case hash == "" && (p.Name == render.DNSCache && next.intent.DNS.NodeLocalCache == nil || p.Name == render.MetricsServer && next.intent.MetricsServer.Disabled):
			continue
		case hash == "" && p.Name == protocol.Proxy && next.intent.Network.KubeProxyMode == v1.KubeProxyNone: // but within the budget
		case hash == "" && !m.Deleting:
			w.violate(Intent, "%s was taken off %s", p.Name, m.Name)
		case hash != "" && !w.hasCause(m.held, next, p):
			w.violate(Intent, "%s was restarted on %s, though its settings are the same", p.Name, m.Name)
		case hash != "":
			w.judge.restarts = append(w.judge.restarts, m.Name+"/"+p.Name)
		}
		if running := m.process(p.Name); w.up(running) && running.hash == m.held.hashes[i] {
			if stops = append(stops, p.Name); p.Name == protocol.Etcd {
				w.checkPause(m)
			}
		}
	}
	// A machine on its way into etcd or out of the cluster is not in service.
	joining := w.record.Member != nil && w.record.Member.Peer.ID == m.ID
	if len(stops) > 0 && !joining && !m.Deleting && !w.recent(m.conduct.failingAt) {
		w.checkBudget(m)
		w.checkDrained(m)
		m.conduct.out = append(m.conduct.out, stops...)
	}
}

func (w *World) checkPause(m *machine) {
	if m.member.learner || m.member.removed || m.member.of.quorumFor <= notice || w.recent(m.conduct.failingAt) || m.member.of != w.etcd {
		return
	}
	if voters, dependable := w.etcd.count(w.dependable); voters >= 3 && dependable == quorum(voters) && w.dependable(m.member) {
		w.violate(Quorum, "etcd was stopped on %s, with %d of %d members up", m.Name, dependable, voters)
	}
}

func (w *World) checkBudget(m *machine) {
	if _, saved := w.slot(m); !saved {
		w.violate(Budget, "%s was taken out with no slot saved", m.Name)
	}
	isOut := func(other *machine) bool {
		n := w.nodes[other.NodeName]
		slot, _ := w.slot(other)
		if other.Deleting {
			return n != nil && n.ours && n.emptyAt == 0 && slot.Purpose == engine.ForRemoval && slot.Stage != v1.StageUncordon && !other.conduct.excused && other.connected() && !other.conduct.upset
		}
		return len(other.conduct.out) > 0 || n != nil && n.ours && slot.Purpose != engine.ForUser && (slot.Machine != "" || !w.tidyingUp())
	}
	others := w.names(func(other *machine) bool { return other != m && isOut(other) })
	if len(others) >= w.allowance(m) && !isOut(m) && w.judge.noAPIFor < outageAfter && !w.wasFull() {
		w.violate(Budget, "%s was taken out while %v was out", m.Name, others)
	}
}

// tidyingUp reports whether a reset has yet to lift the cordons of the slots that it has ended.
func (w *World) tidyingUp() bool {
	return w.record != nil && w.record.Operation.Running() && w.record.Operation.Reset != nil
}

func (w *World) checkAdd(e *ensemble) {
	for _, m := range e.members {
		if !m.learner && m.host != nil && m.host.off && !w.recent(m.host.conduct.struckAt) {
			w.violate(Quorum, "a member was added while %s was dead", m.host.Name)
		}
	}
}

func (w *World) checkRemove(leaving *member) {
	if leaving.learner {
		return
	}
	if leaving.host != nil && !leaving.host.Deleting && !leaving.host.conduct.demoted && slices.Contains(w.machines, leaving.host) {
		w.violate(Intent, "%s was removed from etcd, though its Machine is wanted", leaving.host.Name)
	}
	voters, rest := leaving.of.count(func(m *member) bool { return m != leaving && w.dependable(m) })
	if rest < quorum(voters-1) {
		w.violate(Quorum, "%s was removed from etcd, leaving %d of %d members up", leaving.url, rest, voters-1)
	}
}

func (w *World) checkRelease(m *machine) {
	switch {
	case !m.Deleting:
		w.violate(Intent, "%s was released, though its Machine is wanted", m.Name)
	case !w.holdsData() || !w.votes(m) || w.record.Operation.Running() && w.record.Operation.Type == v1.OperationRestore && w.etcd.quorumFor <= notice:
	case len(w.etcd.members) == 1:
		w.violate(CheckFirst, "%s was released with the only copy of the data", m.Name)
	default:
		w.violate(Quorum, "%s was released while it votes in etcd", m.Name)
	}
}

func (w *World) checkWaits(waits []engine.Wait) {
	canStall := false
	for _, wait := range waits {
		_, ok := wait.Patience()
		if wait.Reason == engine.AwaitingWindow {
			if canStall = true; ok || !w.window.Closed { // its end is known, so it need not stall
				w.violate(Window, "a wait for the window can stall, or the window is open: %v", wait)
			}
		}
		if canStall = canStall || ok; wait.Message == "" || ok && wait.Remedy == "" {
			w.violate(Explained, "a wait lacks its cause or remedy: %v", wait)
		}
	}
	if len(waits) > 0 && !canStall {
		w.violate(Explained, "no wait can ever stall: %v", waits)
	}
}

// streak counts the ticks in a row in which something holds.
func streak(count *int, holds bool) int {
	if *count++; !holds {
		*count = 0
	}
	return *count
}

func (w *World) checkTick() {
	w.checkFences()
	w.checkServers()
	last, amiss := w.server.last, w.Unsettled()
	judged := last != nil && !w.forgotten && !last.Frozen()
	streak(&w.judge.settledFor, amiss == "")
	w.checkIndependent()
	// A server that has yet to hear from a machine saves nothing, not even the end of an outage.
	unseen := w.judge.noAPIFor > 0 && w.record != nil && !w.record.Outage.IsZero() &&
		slices.ContainsFunc(w.machines, func(m *machine) bool { return m.ID != "" && m.Link == engine.LinkUnknown })
	streak(&w.judge.noAPIFor, unseen || !slices.ContainsFunc(w.machines, func(m *machine) bool {
		p := m.process(protocol.APIServer)
		// One that has been relieved may run on, but no new config leads to it.
		relieved := w.record != nil && !engine.Has(w.record.APIs, m.ID) && (m.Deleting || m.conduct.demoted)
		return p != nil && p.healthyFor > notice && m.connected() && !relieved
	}))
	if streak(&w.judge.unexplainedFor, judged && amiss != "" && len(last.Waits) == 0) > notice {
		w.violate(Explained, "nothing is waited for, though %s", amiss)
	}
	for _, m := range w.machines {
		silent := judged && m.lie == nil && !slices.ContainsFunc(last.Waits, func(wait engine.Wait) bool { return wait.Machine == m.Name })
		if streak(&m.conduct.unexplainedFor, silent && amiss != "" && w.unready(m) != "") > notice {
			w.violate(Explained, "%s has no wait, though it %s", m.Name, w.unready(m))
		}
	}
}

// noteHealth notes which machines are in a crash loop, and which are back.
func (w *World) noteHealth() {
	if w.Full() {
		w.judge.fullAt = w.tick
	}
	for _, m := range w.machines {
		if slices.ContainsFunc(m.processes, func(p *process) bool { return p.exits >= failingAfter }) {
			m.conduct.failingAt = w.tick
		}
		slot, held := w.slot(m)
		if !held && !m.Deleting && len(w.strays) == 0 && !w.tidyingUp() {
			if m.conduct.upset {
				m.conduct.hooked = ""
			}
			m.conduct.excused, m.conduct.upset = false, false
		}
		m.conduct.stillOut = slot.Purpose == engine.ForRestart && slot.Stage == v1.StageOut && slot.Epoch > 0 &&
			(m.conduct.stillOut || m.held != nil && m.held.Epoch >= slot.Epoch)
		m.conduct.out = slices.DeleteFunc(m.conduct.out, func(name string) bool {
			return m.held.process(name) == "" && !m.Deleting || m.ready(name) && m.process(name).hash == m.held.process(name)
		})
	}
}
