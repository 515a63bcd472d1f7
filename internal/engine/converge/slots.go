package converge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

// A slot goes through these stages, skipping those that ask nothing of it:
//
//	Cordon, PreDrainHooks, Drain, Out, PostDrainHooks, Uncordon
//
// Each is saved before its work is asked for. A slot for a removal is never
// uncordoned: it rests at the last stage until its machine has gone.

const (
	removalReason = "remove it from the cluster"
	userReason    = "keep it drained, as asked"

	// askEvery is the least time between two rounds of evictions.
	askEvery = time.Second
)

func (p *pass) slotOf(id string) int {
	return slices.IndexFunc(p.record.Slots, func(slot engine.Slot) bool { return slot.Machine == id })
}

func (p *pass) putSlot(slot engine.Slot) {
	if at := p.slotOf(slot.Machine); at >= 0 {
		p.record.Slots[at] = slot
	} else {
		p.record.Slots = append(p.record.Slots, slot)
	}
}

// spent reports whether a slot's machine has been cleared for removal.
func spent(slot engine.Slot) bool {
	return slot.Purpose == engine.ForRemoval && slot.Stage == v1.StageUncordon
}

// evicts reports whether a machine's pods are moved off it for a purpose. On a
// cluster's only machine they would have nowhere to go.
func (p *pass) evicts(m *engine.Machine, purpose engine.Purpose) bool {
	enabled := p.drainOf(m).Enabled
	if purpose == engine.ForRemoval {
		return enabled == nil || *enabled
	}
	return m.Drained || enabled != nil && *enabled && len(p.Machines) > 1
}

func (p *pass) cordons(m *engine.Machine, purpose engine.Purpose) bool {
	drain := p.drainOf(m)
	return p.evicts(m, purpose) || len(drain.PreDrainHooks)+len(drain.PostDrainHooks) > 0
}

// claim gives a machine a slot, and begins with its cordon.
func (p *pass) claim(m *engine.Machine, purpose engine.Purpose, reason string) {
	slot := engine.Slot{Machine: m.ID}
	if at := p.slotOf(m.ID); at >= 0 {
		slot.Hooked = p.record.Slots[at].Hooked
	}
	p.begin(&slot, purpose, reason)
	p.putSlot(slot)
	p.onNode(&slot, m)
}

// begin turns a slot to a new purpose. One whose Node is empty need not start over.
func (p *pass) begin(slot *engine.Slot, purpose engine.Purpose, reason string) {
	if slot.Purpose, slot.Reason = purpose, reason; slot.Stage != v1.StageOut || !slot.Drained {
		slot.Stage, slot.Since, slot.Cordoned, slot.Drained = v1.StageCordon, p.now, true, false
		slot.Rushed, slot.Spared = 0, false
	}
}

// tendSlots moves each slot on as far as it can go, gives back those that are
// finished, and claims one for each drain that the user asks for.
func (p *pass) tendSlots() {
	var kept []engine.Slot
	for _, slot := range p.record.Slots {
		if m := p.byID[slot.Machine]; m != nil && p.repurpose(&slot, m) && p.advance(&slot, m) {
			kept = append(kept, slot)
		}
	}
	p.record.Slots = kept
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Drained && !m.Deleting && m.ID != "" && p.record.Formed && p.slotOf(m.ID) < 0 &&
			(m.Link != engine.LinkUp || m.Report.Node != nil) {
			p.claim(m, engine.ForUser, userReason)
		}
	}
	if len(p.record.Slots) == 0 || p.apiMachine() != nil {
		p.record.Outage = time.Time{}
	} else if p.record.Outage.IsZero() {
		p.record.Outage = p.now
	}
}

// repurpose fits a slot to a machine that has been deleted since, and reports
// whether it is still needed.
func (p *pass) repurpose(slot *engine.Slot, m *engine.Machine) bool {
	switch {
	case m.Released:
		return false
	case !m.Deleting || spent(*slot):
	case p.isPeer(m.ID):
		// Others may need the budget before they can take over its roles.
		return slot.Purpose == engine.ForRestart && m.Link != engine.LinkDown
	case !p.clearsFirst(m):
		return false
	case slot.Purpose == engine.ForUser && !slot.Drained:
		return false // it must queue for the budget
	case slot.Purpose != engine.ForRemoval:
		p.begin(slot, engine.ForRemoval, removalReason)
	case slot.Stage != v1.StageOut && slot.Stage != v1.StagePostDrainHooks && m.Link == engine.LinkUp && p.ahead(m) != nil:
		return false // while it was dead it passed the queue, or another passed it
	}
	return true
}

// advance reports whether the slot is still held.
func (p *pass) advance(slot *engine.Slot, m *engine.Machine) bool {
	drain := p.drainOf(m)
	for {
		var next v1.Stage
		switch stage := slot.Stage; {
		case stage == v1.StageUncordon:
			return spent(*slot) || !p.onNode(slot, m)
		case stage == v1.StagePostDrainHooks:
			if !p.hooksDone(slot, m, drain.PostDrainHooks) {
				return true
			}
			next, slot.Hooked = v1.StageUncordon, false
		case !p.stillWanted(slot, m):
			if m.Drained && !m.Deleting && slot.Cordoned {
				p.begin(slot, engine.ForUser, userReason)
				continue
			} else if !slot.Cordoned {
				return false
			}
			// Hooks that may have been asked get the chance to undo their work.
			if next = v1.StagePostDrainHooks; stage == v1.StageCordon && !slot.Hooked {
				next = v1.StageUncordon
			}
		case stage == v1.StageCordon && p.onNode(slot, m):
			next, slot.Hooked = v1.StagePreDrainHooks, true
		case stage == v1.StagePreDrainHooks && p.hooksDone(slot, m, drain.PreDrainHooks):
			next = v1.StageDrain
		case stage == v1.StageDrain && (!p.evicts(m, slot.Purpose) || p.onNode(slot, m)):
			next, slot.Drained = v1.StageOut, m.Outcome.Token == slot.Token() && m.Outcome.Pending == "" && !m.Outcome.Skipped
			slot.Spared = !p.evicts(m, slot.Purpose)
		case stage == v1.StageOut && slot.Spared && slot.Epoch == 0 && p.evicts(m, slot.Purpose):
			next = v1.StageDrain // its pods now have somewhere to go, and it has yet to be restarted
		case stage == v1.StageOut && slot.Purpose == engine.ForUser && !slot.Drained && p.isUsable(m) && m.Report.Node != nil && m.Report.Node.Ready:
			next = v1.StageDrain // its kubelet was silent, and is back
		default:
			return true
		}
		slot.Stage, slot.Since = next, p.now
	}
}

// stillWanted reports whether what a slot was claimed for is yet to be done.
func (p *pass) stillWanted(slot *engine.Slot, m *engine.Machine) bool {
	out := slot.Stage == v1.StageOut
	switch slot.Purpose {
	case engine.ForRemoval:
		return !out
	case engine.ForUser:
		return m.Drained
	case engine.ForRestart:
	}
	held := p.targetOf(m)
	if held == nil || slot.Epoch > 0 && out && !p.isBack(m) {
		return true
	}
	// A drained machine is not put back just to be drained again. But nor does it
	// hold the budget against the machines that its own restart is waiting for.
	t := *held
	return slot.Cordoned && len(t.restarts) > 0 && !t.refused() && !p.missedWindow(slot, t) && (p.etcdCanPause(t) && (!t.reboots || !p.isLastAPI(m)) || p.young(*slot))
}

// maxDrainDelay is the most that a drain's timeout is put off, for want of a first eviction.
const maxDrainDelay = time.Minute

// onNode reports whether the work of the slot's stage has been done on its Node.
// If not, it asks for it.
func (p *pass) onNode(slot *engine.Slot, m *engine.Machine) bool {
	drain, seen := p.drainOf(m), m.Outcome
	drain.IgnoreErrors = drain.IgnoreErrors && slot.Purpose != engine.ForUser // there is nothing to go on to
	timeout := drain.Timeout.Or(v1.DefaultDrainTimeout)
	if seen.Token != slot.Token() {
		seen = engine.Outcome{}
	} else if seen.Pending == "" {
		return true
	}
	if seen.Began.IsZero() { // no pod is known to have been asked to go, so none is overdue
		timeout += maxDrainDelay
	} else {
		timeout += min(seen.Began.Sub(slot.Since), maxDrainDelay)
	}
	if slot.Stage == v1.StageDrain && drain.IgnoreErrors && p.now.Sub(slot.Since) >= timeout {
		return true
	}
	via := p.apiMachine()
	if via == nil {
		if p.isUsable(m) {
			p.explain(m)
		}
		p.wait(m, engine.Queued, "its Node cannot be changed until the API answers", "")
		return false
	}
	task := engine.NodeTask{Via: via.Name, Node: m.NodeName, Token: slot.Token()}
	wait := engine.Wait{Reason: engine.Configuring, Machine: m.Name, Remedy: logsRemedy(via, "kube-apiserver")}
	switch slot.Stage {
	case v1.StageDrain:
		if p.now.Sub(seen.At) >= askEvery {
			p.act(m, engine.Drain{NodeTask: task, Options: drain, Since: slot.Since}, "drain it, to %s", slot.Reason)
		}
		wait.Reason, wait.Message, wait.Remedy = engine.Draining, "draining: "+cmp.Or(seen.Pending, "evicting its pods"), cmp.Or(seen.Remedy, wait.Remedy)
		if wait.Limit = timeout; drain.IgnoreErrors {
			wait.Limit += time.Minute // it goes on before it could stall
		}
	case v1.StageUncordon:
		p.act(m, engine.Cordon{NodeTask: task, Undo: true}, "uncordon it")
		wait.Message = "uncordoning its Node"
	default:
		p.act(m, engine.Cordon{NodeTask: task}, "cordon it, to %s", slot.Reason)
		wait.Message = "cordoning its Node"
	}
	p.await(wait)
	return false
}

// hooksDone reports whether every hook has answered this stage. If not, it says so.
func (p *pass) hooksDone(slot *engine.Slot, m *engine.Machine, hooks []v1.Hook) bool {
	var silent []string
	for _, hook := range hooks {
		if m.Annotations[hook.Annotation] != slot.Token() {
			silent = append(silent, hook.Annotation)
		}
	}
	if len(silent) > 0 {
		p.wait(m, engine.AwaitingHook, fmt.Sprintf("waiting at stage %s for %s", slot.Stage, strings.Join(silent, ", ")),
			fmt.Sprintf("To answer for a hook: stockman kubectl -- annotate --overwrite machine %s %s=%s", m.Name, silent[0], slot.Token()))
	}
	return len(silent) == 0
}
