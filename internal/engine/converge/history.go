package converge

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/protocol"
)

// followHeld puts what a restore brought back in place of the spec, or lets go of it
// once the spec's Intent has changed.
func (p *pass) followHeld() {
	if p.asked, p.askedVersion = p.Spec, p.Version; p.record.Held != nil && p.record.Held.For != engine.Intent(p.Spec, p.Version) {
		p.record.Held = nil
	}
	p.Spec, p.Version = p.record.Wanted(p.Spec, p.Version)
}

// reachable lists the machines that a reset can use. A new history knows no old
// addresses, so one that has moved will do.
func (p *pass) reachable() []*engine.Machine { return slices.Concat(p.usable, p.moved) }

func (p *pass) isReachable(m *engine.Machine) bool {
	return p.isUsable(m) || slices.Contains(p.moved, m)
}

// stopped reports whether a connected machine runs nothing of any history.
func stopped(m *engine.Machine) bool {
	return !slices.ContainsFunc(m.Report.Processes, func(r protocol.ProcessReport) bool { return protocol.Process{Name: r.Name}.OfHistory() })
}

// halt stops a machine, outside the budget, and reports whether it has stopped for good.
func (p *pass) halt(m *engine.Machine, reason string) bool {
	r := p.render(m, true)
	t := target{Machine: m, hashed: r}
	switch {
	case m.Report.Config == "" || m.Deleting && stopped(m):
		return true
	case m.Report.Config != r.Hash():
		p.configure(m, r, "stop Kubernetes "+reason)
	case stopped(m):
		return true
	case m.Report.Problem != "":
		p.wait(m, engine.AgentProblem, m.Report.Problem, logsRemedy(m, ""))
	default:
		p.supply(t)
		p.wait(m, engine.Configuring, "stopping Kubernetes "+reason, logsRemedy(m, ""))
	}
	return false
}

// haltMachines is all the convergence that a halted cluster gets.
func (p *pass) haltMachines() {
	reason := "until it is restored"
	if c := p.record.Operation; c.Running() {
		reason = "for " + title(c)
	} else {
		p.wait(nil, engine.StepFailing, "it was to begin from a snapshot, and that restore has not succeeded",
			"See why with: stockman get operations. Restore it again, or delete the cluster.")
	}
	for _, m := range p.reachable() {
		// A worker holds no data, so nothing waits for it.
		if !p.halt(m, reason) && p.holdsData(m) {
			p.running = append(p.running, m)
		}
	}
	if !p.record.Formed {
		p.removeMachines()
	}
	for i := range p.Machines {
		p.wait(&p.Machines[i], engine.Queued, "it runs no Kubernetes "+reason, "")
	}
}

// holdsData reports whether a machine may run etcd or an API server.
func (p *pass) holdsData(m *engine.Machine) bool {
	return isServer(m) || p.isPeer(m.ID) || slices.Contains(p.record.Retiring, m.ID)
}

// catchUp moves each machine that is on an old history to the present one. It has
// nothing to give the cluster, so it needs no slot; and it stops before all else,
// since its new config may have to wait for programs.
func (p *pass) catchUp() {
	p.usable = slices.DeleteFunc(p.usable, func(m *engine.Machine) bool {
		switch {
		case m.Report.Config == "" || m.Report.History >= p.record.History.Number || m.Deleting && m.Report.Config == p.empty().Hash():
			return false
		case !stopped(m):
			p.fenced = append(p.fenced, m.Name)
			p.halt(m, "since it has missed a restore or a recovery")
		case m.Deleting && !p.isPeer(m.ID):
			return false
		default:
			p.requeueReboot(m)
			p.configure(m, p.render(m, false), "start Kubernetes on the cluster's new data")
		}
		return true
	})
}

// dropPrepared frees the disk of what a reset made and did not use. A founder's own
// is safe only once its member has started.
func (p *pass) dropPrepared() {
	for _, m := range p.reachable() {
		if r := m.Report; r.Prepared != nil && (p.record.History.Data[m.ID] != r.Prepared.ID || p.healthy(m.Peer()) || !engine.Has(p.record.Etcd, m.ID)) {
			p.act(m, engine.Prepare{Task: protocol.PrepareTask{Cluster: p.record.ID, Epoch: p.record.Epoch}}, "delete unused data")
			p.wait(m, engine.Configuring, "deleting unused data", logsRemedy(m, ""))
		}
	}
}

// explainLostQuorum names the way out once too few members could serve.
func (p *pass) explainLostQuorum() {
	able, survivors, lost := 0, 0, 0
	for _, voter := range p.record.Etcd {
		m := p.byID[voter.ID]
		there := p.isReachable(m)
		switch {
		case there && m.Report.EtcdData:
			if survivors++; p.isUsable(m) && !failing(m.Report.Process(protocol.Etcd)) {
				able++
			}
		case there || p.gone(voter):
			lost++
		case m.Link != engine.LinkDown:
			able++
		}
	}
	needed := quorum(len(p.record.Etcd))
	if change := p.record.Member; change != nil && change.Admitted && !p.isUsable(p.byID[change.Peer.ID]) {
		needed = quorum(len(p.record.Etcd) + 1) // the learner may have been promoted unseen
	}
	// Until its history has served, a reset says for itself what is amiss.
	c := p.record.Operation
	resetting := c.Running() && c.Reset != nil && c.Steps[len(c.Steps)-1].Name != operation.TidyUp
	const message = "etcd has lost its quorum: too many of its members are away or broken"
	switch {
	case !p.record.Formed || resetting || p.healthyVoters() > 0 || able >= needed:
	case survivors > 0:
		p.wait(nil, engine.QuorumLost, message, "Bring them back. If they are lost for good, run: stockman recover "+p.Name)
	case lost == len(p.record.Etcd):
		p.wait(nil, engine.QuorumLost, "no machine has etcd's data any more", p.restoreRemedy())
	}
}

func (p *pass) restoreRemedy() string {
	if !slices.ContainsFunc(p.wanted(v1.RoleEtcd), p.isUsable) {
		return "Add an etcd machine, and run: stockman restore " + p.Name + " --snapshot SNAPSHOT"
	}
	return "Run: stockman restore " + p.Name + " --snapshot SNAPSHOT"
}
