package converge

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
)

// A closed window gives out no slot for what the spec asks, and begins no upgrade. A restart
// whose drain has not begun gives its slot back, and any other slot runs to its end, so nothing
// is remembered from one window to the next.

// restartAwaitsWindow reports whether a restart would take a machine out that is in
// service, with no call to do so now.
func (p *pass) restartAwaitsWindow(t target) bool {
	return p.Window.Closed && p.restartSlot(t.ID) < 0 && !p.mustRestartNow(t)
}

// missedWindow reports whether a restart's slot is to be given back. Its machine still has its
// pods, and a hook may take until noon to answer.
func (p *pass) missedWindow(slot *engine.Slot, t target) bool {
	return p.Window.Closed && (slot.Stage == v1.StageCordon || slot.Stage == v1.StagePreDrainHooks) && !p.mustRestartNow(t)
}

func (p *pass) mustRestartNow(t target) bool {
	return p.onlyMends(t) || p.cannotDrain(t) || t.Report.History != p.record.History.Number || p.isLearner(t) || p.operationNeeds(t)
}

// operationNeeds reports whether an Operation of the user's cannot go on until a machine
// has its config. A machine has but one, so any change that was waiting goes along.
func (p *pass) operationNeeds(t target) bool {
	c := p.record.Operation
	if !c.Running() || c.UID == "" {
		return false
	}
	switch step, begun := operation.Present(c); {
	case c.Type == v1.OperationReboot:
		return t.reboots
	case !begun || step.Until == operation.ChoreDone || step.Until == operation.SnapshotTaken:
		return false
	default:
		return step.Until != operation.ServersSettled || p.hasAPIServer(t.Machine)
	}
}

// removalAwaitsWindow reports whether a deleted machine, which has no slot, still does its work.
func (p *pass) removalAwaitsWindow(m *engine.Machine) bool {
	return p.Window.Closed && p.record.Formed && !m.Forced && p.isUsable(m) &&
		m.Report.Config != "" && m.Report.Config != p.empty().Hash() &&
		m.Report.Node != nil && m.Report.Node.Ready && !slices.ContainsFunc(m.Report.Processes, failing)
}

// apisAwaitWindow reports whether an API server cannot learn who etcd's voters are, since its
// next config holds a restart too. Until it has, no live member leaves.
func (p *pass) apisAwaitWindow() bool {
	return p.Window.Closed && slices.ContainsFunc(p.record.APIs, func(peer engine.Peer) bool {
		m := p.byID[peer.ID]
		if !p.isUsable(m) {
			return false
		}
		t := p.target(m)
		return len(t.restarts) > 0 && p.restartAwaitsWindow(t)
	})
}

// awaitWindow notes work that is held back, on a machine or else on the cluster.
func (p *pass) awaitWindow(m *engine.Machine, work string) {
	if m == nil {
		p.deferred = work
		return
	}
	if p.deferred == "" {
		p.deferred = "work on its machines"
	}
	p.wait(m, engine.AwaitingWindow, "it will "+work+" in the maintenance window", "")
}

// explainWindow says once when the window opens. If nothing else is a cause, it is the cause
// of all that is queued.
func (p *pass) explainWindow() {
	if p.deferred == "" {
		return
	}
	if !slices.ContainsFunc(p.waits, func(w engine.Wait) bool { return w.Reason != engine.Queued && w.Reason != engine.AwaitingWindow }) {
		for i := range p.waits {
			p.waits[i].Reason = engine.AwaitingWindow
		}
	}
	if c := p.record.Operation; c.Running() && c.UID == "" {
		p.deferred = "the rest of " + title(c)
	}
	p.waits = slices.Insert(p.waits, 0, engine.Wait{Reason: engine.AwaitingWindow, Message: p.deferred + " waits for " + p.Window.Awaited, Remedy: p.Window.Remedy})
}

// wantedVersion is the spec's, or the patch that a cluster which follows its minor is to take.
// One that has begun is seen through, whatever the server holds by now.
func (p *pass) wantedVersion() string {
	switch c := p.record.Operation; {
	case !p.Window.Follows(p.Version, p.record.Pinned.Version):
	case c.Running() && c.Type == engine.Upgrade && p.Window.Follows(p.Version, c.To.Version):
		return c.To.Version
	case !c.Running() && !p.Window.Closed && p.Next != nil:
		return p.Next.Version
	}
	return p.Version
}
