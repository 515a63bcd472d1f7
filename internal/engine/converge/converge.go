// Package converge decides how to bring a cluster to its spec. It is the only
// code that starts, restarts or removes anything. Creating, growing, shrinking
// and reconfiguring are the same function, so a spec that changes midway only
// moves the target.
package converge

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// Decide is pure: no I/O, no clock, no randomness. Fresh keys arrive in s.
func Decide(now time.Time, s engine.State) engine.Decision { return decide(now, s, nil) }

func decide(now time.Time, s engine.State, m *memo) engine.Decision {
	p := newPass(now, s)
	switch p.memo = m; {
	case s.Deleting:
		p.deleteCluster()
	case p.openRecord() && p.noAgentAhead():
		p.followHeld()
		p.awaitSecrets()
		p.pinArchitectures()
		p.screenMachines()
		p.preflight()
		if p.beginReset(); p.record.Halted {
			p.haltMachines()
		} else {
			p.converge()
		}
		if !p.reset() {
			p.operate()
			p.dropPrepared()
		}
		p.awaitUnheard()
		p.pause()
		p.explainWindow()
	}
	return p.decision()
}

func (p *pass) converge() {
	p.settleOrders()
	switch p.catchUp(); {
	case p.external():
		p.followExternal()
		p.listAPIs()
		p.configureMachines()
		p.applyObjects()
	case p.foundEtcd():
		p.explainLostQuorum()
		p.changeMembership()
		p.listAPIs()
		p.configureMachines()
		p.keepEtcd()
		p.orderMemberChange()
		p.applyObjects()
	}
	p.removeMachines()
}

// pass is one decision in the making.
type pass struct {
	engine.State
	now time.Time
	// record is the record as it will be saved; State.Record is as it was read.
	record *engine.Record
	byID   map[string]*engine.Machine
	// usable are the machines that are connected and fit to be given a config, by name.
	usable []*engine.Machine
	// moved would be usable but that their addresses have changed, and running are the
	// servers of a halted cluster that have yet to stop.
	moved, running []*engine.Machine
	// fenced names the machines that are being stopped for having missed a reset.
	fenced []string
	// asked and askedVersion are the spec's own, where Spec and Version may be a restore's.
	asked        v1.SelfManaged
	askedVersion string
	// lacking is the wait for a Secret, for which the pass is paused.
	lacking *engine.Wait
	// targets holds the configs that configureMachines has rendered, in the order of usable.
	targets []target
	// emptied and sizes are what empty and groupSize have worked out.
	emptied *engine.Hashed
	sizes   map[group]int
	// waiting is the first machine that the budget has turned away, and blocked the
	// first that etcd's quorum has.
	waiting, blocked *engine.Machine
	// queued counts the machines that have been told whom they wait for.
	queued int
	// refuser is the first machine whose programs have refused their arguments.
	refuser *engine.Machine
	// deferred says what the maintenance window holds back, if anything.
	deferred string
	// change is the step in etcd's membership or upkeep that this pass takes, if any.
	change *memberOrder
	// memo may be nil. settings is its entry for this pass's spec.
	memo     *memo
	settings *settings

	actions []engine.Action
	waits   []engine.Wait
	// explained holds the machines that already have a wait.
	explained map[string]bool
}

func newPass(now time.Time, s engine.State) *pass {
	p := &pass{State: s, now: now, byID: make(map[string]*engine.Machine, len(s.Machines)), explained: map[string]bool{}}
	for i := range s.Machines {
		if m := &s.Machines[i]; m.ID != "" {
			p.byID[m.ID] = m
		}
	}
	return p
}

func (p *pass) act(m *engine.Machine, work engine.Work, reason string, args ...any) {
	p.actions = append(p.actions, engine.Action{Machine: nameOf(m), Work: work, Reason: fmt.Sprintf(reason, args...)})
}

// wait notes what m, or the cluster if m is nil, waits for. A machine keeps
// only its first wait, so the steps ask about causes before symptoms.
func (p *pass) wait(m *engine.Machine, reason engine.Reason, message, remedy string) {
	p.await(engine.Wait{Reason: reason, Machine: nameOf(m), Message: message, Remedy: remedy})
}

func (p *pass) await(w engine.Wait) {
	if w.Machine == "" || !p.explained[w.Machine] {
		p.explained[w.Machine], p.waits = true, append(p.waits, w)
	}
}

func nameOf(m *engine.Machine) string {
	if m == nil {
		return ""
	}
	return m.Name
}

func (p *pass) decision() engine.Decision {
	// The less patience a wait gets, the more surely it is a cause.
	urgency := func(w engine.Wait) time.Duration {
		if limit, ok := w.Patience(); ok {
			return limit
		}
		return 24 * time.Hour
	}
	slices.SortStableFunc(p.waits, func(a, b engine.Wait) int { return int(urgency(a)/time.Second - urgency(b)/time.Second) })
	d := engine.Decision{Actions: p.actions, Waits: p.waits}
	if p.record != nil {
		d.Available, d.Outdated = p.available(), p.outdated()
		if !reflect.DeepEqual(p.record, p.Record) {
			d.Record = p.record
		}
	}
	return d
}

func (p *pass) available() bool {
	return p.apiMachine() != nil && (p.external() || p.healthyVoters() >= quorum(len(p.record.Etcd)))
}

// openRecord takes up the cluster's record, or starts its first.
func (p *pass) openRecord() bool {
	configured := slices.ContainsFunc(p.Machines, func(m engine.Machine) bool { return m.Link == engine.LinkUp && m.Report.Cluster != "" })
	switch {
	case p.Record != nil:
		p.record = p.Record.Clone()
	case p.HadRecord || configured:
		p.wait(nil, engine.RecordMissing, "the record that holds the cluster's keys is gone, and new keys would not open its data",
			"Put back the Secret in namespace stockman-system, or delete the cluster. Its machines run on untouched.")
	case p.awaitsSnapshot():
	case p.Seed == nil && p.SeedProblem == "":
		p.wait(nil, engine.Transferring, "downloading "+p.Fetching, releaseRemedy)
		for i := range p.Machines {
			p.wait(&p.Machines[i], engine.Queued, "waiting for the release", "")
		}
	case p.Seed == nil:
		p.wait(nil, engine.ReleaseMissing, p.SeedProblem, releaseRemedy)
	default:
		p.record = p.Seed.Clone()
		p.record.Halted = p.Fetched.Source != nil
	}
	return p.record != nil
}

const releaseRemedy = "See: stockman release list. With no way to download it, add it with: stockman release add FILE"

// pinArchitectures adds the programs for a kind of machine that is new to the
// cluster. What is pinned already never changes.
func (p *pass) pinArchitectures() {
	for arch, programs := range p.MorePrograms {
		if p.record.Pinned.Programs[arch] == nil {
			p.record.Pinned.Programs[arch] = programs
		}
	}
}

// noAgentAhead freezes the cluster if an agent has heard from a later server
// than this one: acting on an old record could undo a membership change.
func (p *pass) noAgentAhead() bool {
	var ahead []string
	for _, m := range p.Machines {
		// Deleting a worker is the way out if its claim is false.
		dismissed := m.Deleting && !m.Roles.Has(v1.RoleEtcd) && !m.Roles.Has(v1.RoleControlPlane)
		if m.Link == engine.LinkUp && m.Report.Cluster == p.record.ID && (m.Report.Epoch > p.record.Epoch || p.planIsAhead(&m)) && !dismissed {
			ahead = append(ahead, m.Name)
		}
	}
	if len(ahead) > 0 {
		p.wait(nil, engine.AgentAhead,
			"a newer config than this server knows of is on "+strings.Join(ahead, ", ")+", so the cluster is left as it is",
			"This server's state is old, or a second server has a copy of it. Once no other runs: stockman take-over "+p.Name)
	}
	return len(ahead) == 0
}

// planIsAhead reports whether a connected member holds a backup plan that this server knows
// nothing of. That is the only sign of a change that reached none of the machines which it
// knows, such as a new worker, or that needed no config.
func (p *pass) planIsAhead(m *engine.Machine) bool {
	plan := m.Report.Backup
	return plan != nil && m.Roles.Has(v1.RoleEtcd) && (plan.Epoch > p.record.Epoch || p.Gap.Hides(plan, p.record.Epoch, p.SpecHash))
}

// awaitUnheard calls off the pass's work while a machine may be about to
// connect. Only its report could show that the record is old, or was lost.
func (p *pass) awaitUnheard() {
	for i := range p.Machines {
		if m := &p.Machines[i]; m.ID != "" && m.Link == engine.LinkUnknown && !m.Released {
			p.wait(m, engine.AwaitingAgent, "its agent has not connected since the server started", logsRemedy(m, ""))
			p.actions, p.record = nil, p.Record
		}
	}
}

// serving reports whether a peer's process is known to work for this cluster, as it is now.
func (p *pass) serving(peer engine.Peer, process string) bool {
	m := p.byID[peer.ID]
	return m.Ready(process) && m.Report.Cluster == p.record.ID && m.Report.History == p.record.History.Number
}

// apiMachine returns a machine whose API server answers, or nil.
func (p *pass) apiMachine() *engine.Machine {
	for _, peer := range p.record.APIs {
		if p.serving(peer, protocol.APIServer) {
			return p.byID[peer.ID]
		}
	}
	return nil
}

func logsRemedy(m *engine.Machine, process string) string {
	return strings.TrimSpace(fmt.Sprintf("See: stockman machine logs %s %s", m.Name, process))
}
