package converge

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// rollouts returns the strategy of a machine's pool, which may be empty, and
// that of its role.
func (p *pass) rollouts(m *engine.Machine) (pool, role v1.Rollout) {
	for i := range p.Spec.Pools {
		if own := &p.Spec.Pools[i]; own.Name == m.Pool && own.UpgradeStrategy != nil {
			pool = *own.UpgradeStrategy
		}
	}
	if isServer(m) {
		return pool, p.Spec.UpgradeStrategy.ControlPlane
	}
	return pool, p.Spec.UpgradeStrategy.Workers
}

func (p *pass) drainOf(m *engine.Machine) v1.Drain {
	for i := range p.Spec.Pools {
		if pool := &p.Spec.Pools[i]; m.Deleting && pool.Name == m.Pool && pool.RemovalDrain != nil {
			return *pool.RemovalDrain
		}
	}
	pool, role := p.rollouts(m)
	return *cmp.Or(pool.Drain, role.Drain, &v1.Drain{})
}

// group is the machines that share one concurrency. Groups go one after another,
// so that a change reaches no worker while it may yet break a control plane.
type group struct {
	role v1.Role
	pool string
}

func (p *pass) groupOf(m *engine.Machine) group {
	if m.Roles.Has(v1.RoleEtcd) || engine.Has(p.record.Etcd, m.ID) {
		return group{role: v1.RoleEtcd}
	}
	g := group{role: v1.RoleWorker}
	if m.Roles.Has(v1.RoleControlPlane) || engine.Has(p.record.APIs, m.ID) {
		g.role = v1.RoleControlPlane
	}
	if pool, _ := p.rollouts(m); pool.Concurrency != nil {
		g.pool = m.Pool
	}
	return g
}

// groupSize must not be asked for before the pass has settled who serves.
func (p *pass) groupSize(g group) int {
	if p.sizes == nil {
		p.sizes = map[group]int{}
		for i := range p.Machines {
			if m := &p.Machines[i]; !m.Released {
				p.sizes[p.groupOf(m)]++
			}
		}
	}
	return p.sizes[g]
}

// concurrency is how many of a machine's group may be out at once.
func (p *pass) concurrency(m *engine.Machine) int {
	pool, role := p.rollouts(m)
	g, asked := p.groupOf(m), cmp.Or(pool.Concurrency, role.Concurrency)
	if asked == nil || g.role == v1.RoleEtcd {
		return 1
	}
	limit, _ := intstr.GetScaledValueFromIntOrPercent(asked, p.groupSize(g), true) // the schema has checked its form
	if g.role == v1.RoleControlPlane {
		dead := func(peer engine.Peer) bool { return !p.serving(peer, protocol.APIServer) && p.restartSlot(peer.ID) < 0 }
		limit = min(limit, len(slices.DeleteFunc(slices.Clone(p.record.APIs), dead))-1)
	}
	return max(limit, 1)
}

// counts reports whether a slot uses up the budget, given whether etcd is full.
func (p *pass) counts(slot engine.Slot, full bool) bool {
	switch m := p.byID[slot.Machine]; {
	case m == nil || slot.Purpose == engine.ForUser || spent(slot):
		return false
	case slot.Purpose == engine.ForRemoval && m.Link == engine.LinkDown:
		return false
	case full:
		// No Node can be seen to come back until every member has a larger quota.
		return engine.Has(p.record.Etcd, m.ID) && (!m.Ready(protocol.Etcd) || p.restartInDoubt(m.ID))
	}
	return true
}

// ahead returns a machine that m must wait for before it is taken out, or nil.
func (p *pass) ahead(m *engine.Machine) *engine.Machine {
	g, full := p.groupOf(m), p.full()
	var first *engine.Machine
	out, mixed := 0, p.waiting != nil && p.groupOf(p.waiting) != g
	for _, slot := range p.record.Slots {
		if other := p.byID[slot.Machine]; other != m && p.counts(slot, full) {
			first, out, mixed = cmp.Or(first, other), out+1, mixed || p.groupOf(other) != g
		}
	}
	if first == nil || !mixed && out < p.concurrency(m) {
		return nil
	}
	p.waiting = cmp.Or(p.waiting, m)
	return first
}

// after says when a machine's turn comes. Only the front of the queue is told who is out,
// or each turn in a large cluster would change the status of all its machines.
func (p *pass) after(ahead *engine.Machine) string {
	const front = 3
	if p.queued++; p.queued > front {
		return "in its turn"
	}
	return "after " + ahead.Name
}
