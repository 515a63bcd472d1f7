package converge

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// resetPatience is how long a reset that cannot be cancelled may be at one step before
// another takes over.
const resetPatience = time.Minute

// beginReset takes up a restore or a recovery, ahead of any other operation. That one
// is only parked, since the reset may yet be refused. It also ends one that is to go no further.
func (p *pass) beginReset() {
	ended := func(c *engine.Cursor) bool { return c == nil || !c.Running() && p.request(c) == nil }
	if parked := p.record.Parked; ended(p.record.Operation) && parked != nil {
		if p.record.Operation, p.record.Parked = parked[len(parked)-1], parked[:len(parked)-1]; len(parked) == 1 {
			p.record.Parked = nil
		}
		if c := p.record.Operation; c.Running() && c.Reset != nil {
			p.working(c, "going on", "See the server's log.") // it takes its next step once this is saved
		}
	}
	c := p.record.Operation
	next := engine.NextReset(slices.DeleteFunc(slices.Clone(p.Requests), func(r engine.Request) bool {
		return slices.ContainsFunc(p.record.Parked, func(parked *engine.Cursor) bool { return parked.UID == r.UID })
	}), c)
	if c.Running() && c.Reset != nil {
		step, _ := operation.Present(c)
		if step.Undo != nil && p.calledOff(c) {
			p.abandon(c, v1.PhaseCancelled, "")
		}
		if step.Undo != nil || p.now.Sub(c.Steps[len(c.Steps)-1].At) < resetPatience {
			return
		}
	}
	if next == nil || !c.Running() && !ended(c) {
		return
	} else if c.Running() {
		p.record.Parked = append(p.record.Parked, c)
	}
	c = &engine.Cursor{UID: next.UID, Name: next.Name, Type: next.Type, Phase: v1.PhaseRunning, Reset: &engine.Reset{Restore: next.Restore}}
	refusal := p.refuseExternal(c.Type)
	if p.record.Operation = c; refusal == "" && c.Type == v1.OperationRecover {
		refusal = p.refuseRecovery(c)
	}
	if refusal != "" {
		p.end(c, v1.PhaseFailed, refusal)
		return
	}
	p.nextStep(c)
}

// reset moves a restore or a recovery on by at most one step, and reports whether
// there is one. It comes after the pass's configs.
func (p *pass) reset() bool {
	c := p.record.Operation
	if c == nil || c.Reset == nil || !c.Running() && p.request(c) == nil && reflect.DeepEqual(c, p.Record.Operation) {
		return false
	}
	switch step, _ := operation.Present(c); {
	case !c.Running():
	case p.Record == nil || p.Record.Operation == nil || p.Record.Operation.UID != c.UID: // it has only just begun
	case p.resetReached(c, step.Name):
		switch next, more := operation.Following(c); {
		case !more:
			p.record.History.KeepOld = false
			p.end(c, v1.PhaseSucceeded, cmp.Or(c.Warning, c.Message))
		case next.Name == operation.Start:
			p.switchHistory(p.record, p.founders(c))
			fallthrough
		default:
			p.nextStep(c)
		}
	}
	if !c.Running() {
		p.wait(nil, engine.Configuring, "ending "+title(c), "See the server's log.")
	}
	return true
}

// abandon ends a reset that has not switched, and leaves the cluster as it was.
func (p *pass) abandon(c *engine.Cursor, phase v1.OperationPhase, message string) {
	step, _ := operation.Present(c)
	step.Undo(p.record)
	p.end(c, phase, message)
}

func (p *pass) resetReached(c *engine.Cursor, step string) bool {
	switch step {
	case operation.Fetch:
		return p.fetched(c)
	case operation.Stop:
		// A founder may have been lost since, and the rest need data that does without it.
		return p.allStopped(c) && (c.Type == v1.OperationRecover || p.prepared(c))
	case operation.Inspect:
		return p.allStopped(c) && p.inspected(c)
	case operation.Prepare:
		return p.allStopped(c) && (c.Type == v1.OperationRestore || p.survivorsStand(c)) && p.prepared(c)
	case operation.Start:
		if p.available() {
			return true
		}
		var behind []*engine.Machine
		for _, peer := range p.peers() {
			if m := p.byID[peer.ID]; m != nil && !slices.Contains(behind, m) {
				behind = append(behind, m)
			}
		}
		p.progress(c, engine.Operating, "waiting for "+list(behind), "If it cannot start, restore another snapshot. The old data is kept until one serves.")
		return false
	}
	return p.doChore(c, engine.TidyUp)
}

func list(machines []*engine.Machine) string {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

func (p *pass) allStopped(c *engine.Cursor) bool {
	if len(p.running) > 0 {
		p.progress(c, engine.Queued, "waiting for "+list(p.running), "")
	}
	return len(p.running) == 0
}

// founders lists the members that the new history would begin with.
func (p *pass) founders(c *engine.Cursor) []*engine.Machine {
	var found []*engine.Machine
	for i := range p.Machines {
		if m := &p.Machines[i]; p.isReachable(m) &&
			(m.ID == c.Reset.Newest || c.Type == v1.OperationRestore && m.Roles.Has(v1.RoleEtcd) && !m.Deleting) {
			found = append(found, m)
		}
	}
	return found
}

// nextNumber is a revision past any that has been served. No etcd makes a million
// revisions in a second, so the time will do even if every record has been lost.
func (p *pass) nextNumber(c *engine.Cursor) int64 {
	last := max(p.record.History.Number, cmp.Or(c.Reset.Source, &engine.Source{}).Revision)
	if now := p.now.UnixMicro(); now > last {
		return now
	}
	return last + 1e9 // the clock has been set back
}

// task is what a machine must do before a history with these founders can begin.
func (p *pass) task(c *engine.Cursor, m *engine.Machine, founders []*engine.Machine) protocol.PrepareTask {
	task := protocol.PrepareTask{Programs: maps.Clone(cmp.Or(c.To, &p.record.Pinned).Programs[m.Report.Host.Arch]), Directories: render.Directories(&p.Spec)}
	if slices.Contains(founders, m) {
		task.Member = render.Founder(p.record.ID, c.Reset.Number, m.Peer(), peersOf(founders))
		if source := c.Reset.Source; source != nil {
			task.Member.Database, task.Member.Size = source.Database, source.Size
		}
	}
	task.ID = protocol.Hash([]any{c.UID, c.Reset.Round, task})
	return task
}

func peersOf(machines []*engine.Machine) (peers []engine.Peer) {
	for _, m := range machines {
		peers = append(peers, m.Peer())
	}
	return peers
}

// ask returns the result of a task once it has ended. Until then it sees to it.
func (p *pass) ask(c *engine.Cursor, m *engine.Machine, task protocol.PrepareTask) *protocol.PrepareResult {
	result := m.Report.Prepared
	switch {
	case result == nil || result.ID != task.ID:
		task.Cluster, task.Epoch = p.record.ID, p.record.Epoch
		p.act(m, engine.Prepare{Task: task}, "make ready for %s", title(c))
		return nil
	case result.Done:
		return result
	}
	for _, digest := range slices.Compact(slices.Sorted(maps.Values(task.Programs))) {
		if slices.Contains(result.Missing, digest) {
			p.act(m, engine.SendBlob{Digest: digest}, "send %.19s", digest)
		}
	}
	if task.Member != nil && slices.Contains(result.Missing, task.Member.Database) && p.refetched(c) {
		p.act(m, engine.SendBlob{Digest: task.Member.Database}, "send the snapshot's database")
	}
	return nil
}

// prepared reports whether every founder has its data, and every server its programs.
func (p *pass) prepared(c *engine.Cursor) bool {
	founders := p.founders(c)
	servers := filter(p.reachable(), func(m *engine.Machine) bool {
		return slices.Contains(founders, m) || m.Roles.Has(v1.RoleControlPlane) && !m.Deleting
	})
	switch {
	case !p.record.Formed && (len(p.PendingPools) > 0 || len(founders) < len(p.wanted(v1.RoleEtcd))):
		p.progress(c, engine.Operating, "waiting for "+cmp.Or(list(p.wanted(v1.RoleEtcd)), "its machines"), "See: stockman status "+p.Name)
		return false
	case len(founders) == 0:
		p.progress(c, engine.StepFailing, "no etcd machine can be reached", "Bring one back, or add one. A lost one gives up its name and address after: stockman machine remove --force")
		return false
	case c.Reset.Number == 0:
		c.Reset.Number = p.nextNumber(c)
	}
	if layout := protocol.Hash([]any{peersOf(founders), render.Directories(&p.Spec)}); layout != c.Reset.Layout {
		p.raiseEpoch()
		c.Reset.Layout, c.Reset.Round = layout, p.record.Epoch
	}
	var behind []*engine.Machine
	for _, m := range servers {
		if result := p.ask(c, m, p.task(c, m, founders)); !c.Running() {
			return false
		} else if result == nil {
			behind = append(behind, m)
		} else if result.Problem != "" {
			if result = new(*result); m.ID == c.Reset.Newest && len(c.Reset.Survivors) > 1 {
				result.Problem += "; if its data is bad, power it off and recover again, from another member"
			}
			p.abandon(c, v1.PhaseFailed, "machine "+m.Name+" cannot make ready: "+result.Problem)
			return false
		}
	}
	if at := slices.IndexFunc(behind, func(m *engine.Machine) bool { return m.Problem != "" }); at >= 0 {
		p.progress(c, engine.StepFailing, "machine "+behind[at].Name+": "+behind[at].Problem, "It is retried until it works, or is cancelled.")
	} else if len(behind) > 0 {
		p.progress(c, engine.Operating, "waiting for "+list(behind), logsRemedy(behind[0], ""))
	}
	return len(behind) == 0
}

// switchHistory is the point of no return: the record now knows only the machines
// that have stopped, and any other must be reset before it is used again.
func (p *pass) switchHistory(r *engine.Record, founders []*engine.Machine) {
	c, data := r.Operation, map[string]string{}
	for _, m := range founders {
		data[m.ID] = p.task(c, m, founders).ID
	}
	r.History = engine.History{Number: c.Reset.Number, Data: data, KeepOld: true}
	r.Etcd, r.APIs = peersOf(founders), peersOf(filter(p.reachable(), func(m *engine.Machine) bool { return m.Roles.Has(v1.RoleControlPlane) && !m.Deleting }))
	r.Formed, r.Halted, r.Member, r.Retiring, r.Slots, r.Outage, r.Upkeep = true, false, nil, nil, nil, time.Time{}, nil
	for _, parked := range r.Parked {
		if parked.Running() && parked.Reset != nil {
			p.end(parked, v1.PhaseFailed, "it had not finished, and "+title(c)+" has taken its place")
		}
	}
	if c.Type == v1.OperationRestore {
		p.takeFromSnapshot(r)
	}
}
