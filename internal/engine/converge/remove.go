package converge

import (
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// removeMachines takes each deleted Machine through: out of etcd and the
// balancers (which earlier steps see to), drained, processes stopped, Node
// deleted, and only then its host given back.
func (p *pass) removeMachines() {
	for i := range p.Machines {
		m := &p.Machines[i]
		if !m.Deleting {
			continue
		}
		switch {
		case m.Released:
			p.awaitHost(m)
		case p.lost(m):
			p.release(m, engine.Release{})
		case engine.Has(p.record.APIs, m.ID) && len(p.wanted(v1.RoleControlPlane)) == 0:
			p.wait(m, engine.RemovalRefused, "it is the last control-plane machine", "Add another, or delete the cluster.")
		case engine.Has(p.record.Etcd, m.ID) && p.apisAwaitWindow():
			p.awaitWindow(m, "leave etcd")
		case p.isPeer(m.ID):
			p.wait(m, engine.Removing, "waiting for other machines to take over its roles", "See that they are healthy.")
		case m.ID != "" && m.Link == engine.LinkUnknown: // awaitUnheard says so
		case !p.cleared(m):
			p.keepInTouch(m)
		case p.isUsable(m) && m.Report.Process(protocol.APIServer).Name != "" && m.Report.Config != p.empty().Hash() && p.oldAPIsAreUsed():
			p.wait(m, engine.Queued, stillUsed, "")
		case m.Forced: // it may be unable to stop, and giving its host back sees to that
			p.dismiss(m)
		case p.isUsable(m) && m.Report.Config != "" && m.Report.Config != p.empty().Hash():
			p.configure(m, p.empty(), "stop Kubernetes")
		case p.isUsable(m) && len(m.Report.Processes) > 0:
			p.wait(m, engine.Removing, "stopping "+m.Report.Processes[0].Name, logsRemedy(m, ""))
		default:
			p.dismiss(m)
		}
	}
}

// empty is the config of a machine that should run nothing.
func (p *pass) empty() *engine.Hashed {
	if p.emptied == nil {
		p.emptied = engine.NewHashed(render.Empty(p.record))
	}
	return p.emptied
}

// dismiss deletes a machine's Node, and lets it go.
func (p *pass) dismiss(m *engine.Machine) {
	switch via := p.apiMachine(); {
	case m.ID == "" || !p.record.Formed:
		p.release(m, engine.Release{})
	case via == nil:
		p.wait(m, engine.Removing, "its Node cannot be deleted until the API answers", "Bring back the control plane, or delete the cluster.")
	default:
		p.release(m, engine.Release{Via: via.Name, Node: m.NodeName})
	}
}

// awaitsDrain reports whether a machine has been deleted, and still has pods to
// look after.
func (p *pass) awaitsDrain(m *engine.Machine) bool {
	at := p.slotOf(m.ID)
	return m.Deleting && !m.Released && p.clearsFirst(m) && (at < 0 || !spent(p.record.Slots[at]))
}

// keepInTouch tells a machine that awaits its drain of new API servers, unless
// that would restart something. Cut off from the API, it could not be drained.
func (p *pass) keepInTouch(m *engine.Machine) {
	if !p.isUsable(m) {
		return
	}
	if t := p.target(m); t.current {
		p.supply(t)
	} else if len(t.restarts) == 0 {
		p.configure(m, t.order(), engine.Update)
	}
}

// clearsFirst reports whether a deleted machine is cordoned, drained or shown to
// hooks before it stops.
func (p *pass) clearsFirst(m *engine.Machine) bool {
	idle := m.Link == engine.LinkUp && (m.Report.Config == "" || m.Report.Config == p.empty().Hash())
	return !m.Forced && m.ID != "" && p.record.Formed && !idle && p.cordons(m, engine.ForRemoval)
}

// cleared reports whether a deleted machine may stop. If not, it says why.
func (p *pass) cleared(m *engine.Machine) bool {
	if p.slotOf(m.ID) < 0 {
		if p.removalAwaitsWindow(m) {
			p.awaitWindow(m, "be removed")
			return false
		}
		if !p.clearsFirst(m) {
			return true
		}
		// A dead machine takes nothing more away, and may be what the rest wait for.
		if m.Link != engine.LinkDown {
			if p.full() {
				p.wait(m, engine.Queued, "it will be drained once etcd takes writes", "")
				return false
			}
			if ahead := p.ahead(m); ahead != nil {
				p.wait(m, engine.Queued, "it will be drained "+p.after(ahead), "")
				return false
			}
		}
		p.claim(m, engine.ForRemoval, removalReason)
	}
	return spent(p.record.Slots[p.slotOf(m.ID)])
}

func (p *pass) release(m *engine.Machine, work engine.Release) {
	p.act(m, work, "remove the machine from the cluster")
	p.awaitHost(m)
}

func (p *pass) awaitHost(m *engine.Machine) {
	if m.Problem != "" {
		p.wait(m, engine.HostProblem, m.Problem, "It is retried until it works.")
	}
	p.wait(m, engine.Removing, "removing its host", "See the server's log.")
}

// deleteCluster works from every state: it needs no record, agent or quorum.
func (p *pass) deleteCluster() {
	switch {
	case p.Site.Exists: // the Cluster holds the only key to what is left there
		if p.awaitSite(); len(p.waits) == 0 {
			p.wait(nil, engine.Provisioning, "deleting what it has in the cloud", "See the server's log.")
		}
	case len(p.Machines) == 0:
		p.act(nil, engine.Forget{}, "delete the cluster's keys")
		p.wait(nil, engine.Removing, "deleting its keys", "See the server's log.")
	}
	for i := range p.Machines {
		switch m := &p.Machines[i]; {
		case !m.Deleting:
			p.act(m, engine.DeleteMachine{}, "delete the machine with its cluster")
			p.awaitHost(m)
		case !m.Released:
			p.release(m, engine.Release{})
		default:
			p.awaitHost(m)
		}
	}
}
