package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// node is a Node object, and its pods.
type node struct {
	ready bool
	marks string
	// ours and theirs say who has cordoned it.
	ours, theirs bool
	// emptyAt is when its evicted pods have gone, or 0 while it has pods that stay.
	emptyAt int
	// protected is true while a disruption budget refuses evictions.
	protected bool
	// election is how long a drain waits for a controller manager, and early whether its last round did.
	election time.Duration
	early    bool
	// writes counts those of our cordon, and token is that of the latest.
	writes int
	token  string
}

func (n *node) cordoned() bool { return n.ours || n.theirs }

// writtenBy reports whether a Cordon would have anything to write.
func (n *node) writtenBy(work engine.Cordon) bool {
	return work.Token != n.token || work.Undo && n.ours || !work.Undo && !n.cordoned()
}

// Cordon is the user's own cordon of a machine's Node.
func (w *World) Cordon(name string) { w.nodes[name].theirs = true }

// SlowElection makes each drain of a machine wait so long for a controller manager to lead.
func (w *World) SlowElection(name string, election time.Duration) {
	w.nodes[w.find(name).NodeName].election = election
}

// Protect puts a machine's pods under a budget that allows no eviction, or lifts it.
func (w *World) Protect(name string, on bool) {
	if n := w.nodes[name]; n != nil {
		n.protected = on
	}
}

// Cordoned names the Nodes that take no pods.
func (w *World) Cordoned() []string {
	return slices.DeleteFunc(w.Nodes(), func(name string) bool { return !w.nodes[name].cordoned() })
}

// SetDrained is the user's wish that a machine be kept empty.
func (w *World) SetDrained(name string, drained bool) {
	w.with(name, func(m *machine) { m.Drained = drained })
}

// AnswerHooks has every hook answer, in a few ticks, whatever it is asked from
// now on; or with false fall silent.
func (w *World) AnswerHooks(on bool) { w.hooksSilent = !on }

func (w *World) slot(m *machine) (engine.Slot, bool) {
	if w.record != nil {
		if at := slices.IndexFunc(w.record.Slots, func(s engine.Slot) bool { return s.Machine == m.ID }); at >= 0 {
			return w.record.Slots[at], true
		}
	}
	return engine.Slot{}, false
}

// rollout is the strategy that the user has given a machine, and whether its
// concurrency is its pool's own.
func (w *World) rollout(m *machine) (r v1.Rollout, own bool) {
	if r = w.wanted().UpgradeStrategy.Workers; m.Roles.Has(v1.RoleEtcd) || m.Roles.Has(v1.RoleControlPlane) {
		r = w.wanted().UpgradeStrategy.ControlPlane
	}
	for _, pool := range w.spec.Pools {
		if s := pool.UpgradeStrategy; pool.Name == m.Pool && s != nil {
			r, own = v1.Rollout{Concurrency: cmp.Or(s.Concurrency, r.Concurrency), Drain: cmp.Or(s.Drain, r.Drain)}, s.Concurrency != nil
		}
		if pool.Name == m.Pool && m.Deleting {
			r.Drain = cmp.Or(pool.RemovalDrain, r.Drain)
		}
	}
	r.Drain = cmp.Or(r.Drain, &v1.Drain{})
	return r, own
}

// allowance is how many machines may be out with m, itself included.
func (w *World) allowance(m *machine) int {
	r, own := w.rollout(m)
	if r.Concurrency == nil || m.Roles.Has(v1.RoleEtcd) {
		return 1
	}
	like := w.names(func(other *machine) bool {
		return (!own || other.Pool == m.Pool) && !other.Roles.Has(v1.RoleEtcd) && other.Roles.Has(v1.RoleControlPlane) == m.Roles.Has(v1.RoleControlPlane)
	})
	limit, _ := intstr.GetScaledValueFromIntOrPercent(r.Concurrency, len(like), true) // a bad one allows none
	return limit
}

func (w *World) runHooks(m *machine) {
	slot, _ := w.slot(m)
	if slot.Stage != v1.StagePreDrainHooks && slot.Stage != v1.StagePostDrainHooks {
		return
	}
	r, _ := w.rollout(m)
	hooks := r.Drain.PreDrainHooks
	if slot.Stage == v1.StagePostDrainHooks {
		hooks = r.Drain.PostDrainHooks
	}
	for _, hook := range hooks {
		if !w.hooksSilent && m.Annotations[hook.Annotation] != slot.Token() && w.Now().Sub(slot.Since) >= 2*time.Second {
			annotations := map[string]string{}
			maps.Copy(annotations, m.Annotations)
			annotations[hook.Annotation] = slot.Token()
			m.Annotations, m.conduct.hooked, w.server.due = annotations, slot.Stage, true
		}
	}
}

// onNode does a task, and leaves its outcome unless the answer is to be lost.
func (w *World) onNode(m *machine, task engine.NodeTask, do func(*node) engine.Outcome) error {
	if err := w.reachAPI(w.find(task.Via)); err != nil {
		return err
	}
	var outcome engine.Outcome
	n := w.nodes[task.Node]
	if n != nil {
		outcome = do(n)
	} else {
		m.conduct.excused, outcome.Skipped = true, true
	}
	if outcome.Token, outcome.At = task.Token, w.Now(); n == nil || !n.early {
		outcome = outcome.After(m.Outcome)
	}
	if !w.server.answerLost {
		m.Outcome, w.server.due = outcome, w.server.due || outcome.Pending == ""
	}
	return nil
}

func (w *World) cordon(m *machine, work engine.Cordon) error {
	return w.onNode(m, work.NodeTask, func(n *node) engine.Outcome {
		if n.writtenBy(work) {
			n.writes, n.token = n.writes+1, work.Token
		}
		switch r, _ := w.rollout(m); {
		case !work.Undo:
			if slot, _ := w.slot(m); slot.Purpose != engine.ForUser && !n.ours && !m.Drained && (!m.Deleting || m.Link == engine.LinkUp) {
				w.checkBudget(m)
			} else if slot.Machine == "" {
				w.violate(Budget, "%s was cordoned with no slot saved", m.Name)
			}
			n.ours = !n.theirs
		case m.conduct.hooked == v1.StagePreDrainHooks && len(r.Drain.PostDrainHooks) > 0 && !m.conduct.upset:
			w.violate(Budget, "%s was uncordoned before its hooks had answered", m.Name)
		default:
			if n.ours, m.conduct.hooked = false, ""; !n.theirs {
				n.emptyAt = 0
			}
		}
		return engine.Outcome{}
	})
}

func (w *World) drain(m *machine, work engine.Drain) error {
	return w.onNode(m, work.NodeTask, func(n *node) engine.Outcome {
		if w.landing == nil {
			w.checkEviction(m, n, work)
		}
		if !n.cordoned() {
			n.ours, n.writes = true, n.writes+1
		}
		switch n.early = w.Now().Sub(work.Since) < n.election; {
		case !w.up(m.process(protocol.Kubelet)):
			m.conduct.excused = true
			return engine.Outcome{Skipped: true}
		case n.early:
			return engine.Outcome{Pending: "waiting to see that a controller manager leads"}
		case n.emptyAt == 0 && n.protected && !work.Options.DisableEviction:
			return engine.Outcome{Pending: "pod shop/db-0 is protected by PodDisruptionBudget shop/db"}
		case n.emptyAt == 0:
			n.emptyAt = w.tick + w.within(4)
		}
		if w.tick < n.emptyAt {
			return engine.Outcome{Pending: "pod shop/db-0 is stopping"}
		}
		return engine.Outcome{}
	})
}

// checkEviction judges a round of evictions as it lists the pods, which are all that it can touch.
func (w *World) checkEviction(m *machine, n *node, work engine.Drain) {
	if !m.conduct.upset && !m.conduct.excused && (!n.cordoned() || len(work.Options.PreDrainHooks) > 0 && m.conduct.hooked != v1.StagePreDrainHooks) {
		w.violate(Budget, "%s was drained before it was cordoned and its hooks had answered", m.Name)
	}
}

// checkDrained judges a machine as it is restarted, or stopped for good.
func (w *World) checkDrained(m *machine) {
	r, _ := w.rollout(m)
	asked := r.Drain.Enabled != nil && *r.Drain.Enabled && len(w.machines) > 1 || r.Drain.Enabled == nil && m.Deleting
	if n := w.nodes[m.NodeName]; asked && n != nil && (n.emptyAt == 0 || w.tick < n.emptyAt) && !m.conduct.stillOut &&
		!m.Forced && !m.conduct.excused && (!r.Drain.IgnoreErrors || n.early) && !m.conduct.upset && w.holdsData() && !w.wasFull() && w.judge.noAPIFor < outageAfter {
		w.violate(Budget, "%s was taken out with its pods on it", m.Name)
	}
}
