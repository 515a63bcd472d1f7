package converge

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
)

// removeMachines takes each deleted Machine through: out of etcd and the
// balancers (which earlier steps see to), processes stopped, Node deleted, and
// only then its host given back.
func (p *pass) removeMachines() {
	for i := range p.Machines {
		m := &p.Machines[i]
		if !m.Deleting {
			continue
		}
		empty, via := render.Empty(p.record), p.apiMachine()
		switch {
		case m.Released:
			p.awaitHost(m)
		case engine.Has(p.record.APIs, m.ID) && len(p.wanted(v1.RoleControlPlane)) == 0:
			p.wait(m, engine.RemovalRefused, "it is the last control-plane machine", "Add another, or delete the cluster.")
		case engine.Has(p.peers(), m.ID):
			p.wait(m, engine.Removing, "waiting for other machines to take over its roles", "See that they are healthy.")
		case m.ID != "" && m.Link == engine.LinkUnknown: // awaitUnheard says so
		case p.isUsable(m) && m.Report.Config != "" && m.Report.Config != empty.Hash():
			if p.othersAreCurrent(m) {
				p.configure(m, empty, "stop Kubernetes")
			}
			p.wait(m, engine.Removing, "waiting for other machines to stop using it", "See that they are healthy.")
		case p.isUsable(m) && len(m.Report.Processes) > 0:
			p.wait(m, engine.Removing, "stopping "+m.Report.Processes[0].Name, logsRemedy(m, ""))
		case m.ID == "" || !p.record.Formed:
			p.release(m, engine.Release{})
		case via == nil:
			p.wait(m, engine.Removing, "its Node cannot be deleted until the API answers", "Bring back the control plane, or delete the cluster.")
		default:
			p.release(m, engine.Release{Via: via.Name, Node: m.NodeName})
		}
	}
}

// othersAreCurrent reports whether it is safe to stop m's API server: every
// connected machine has the config that names its successors.
func (p *pass) othersAreCurrent(m *engine.Machine) bool {
	return !m.Roles.Has(v1.RoleControlPlane) || !slices.ContainsFunc(p.targets, func(t target) bool { return !t.current })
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
	if len(p.Machines) == 0 {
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
