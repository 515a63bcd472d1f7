package converge

import (
	"slices"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// applyObjects keeps what lives in the cluster's own API: the system objects,
// and each Node's labels and taints.
func (p *pass) applyObjects() {
	via := p.apiMachine()
	p.markNodes(via)
	// The system objects give users access, so until Formed there is no data to lose.
	if via != nil && p.record.Formed {
		p.installSystem(via)
	} else if !slices.ContainsFunc(p.waits, func(w engine.Wait) bool { return w.Reason != engine.Queued }) {
		p.wait(nil, engine.Starting, "no API server answers", "See: stockman status "+p.Name)
	}
}

func (p *pass) markNodes(via *engine.Machine) {
	for _, m := range p.usable {
		switch marks := render.Marks(m); {
		case m.Deleting || m.Report.Node == nil || m.Report.Node.Applied == protocol.Hash(marks):
		case via == nil:
			p.wait(m, engine.Queued, "its Node will get its labels and taints once the API answers", "")
		default:
			p.act(via, engine.MarkNode{Node: m.NodeName, Marks: marks}, "set the labels and taints of Node %s", m.NodeName)
			p.wait(m, engine.Configuring, "setting its Node's labels and taints", logsRemedy(via, protocol.APIServer))
		}
	}
}

func (p *pass) installSystem(via *engine.Machine) {
	machines, resolvers, away := 0, true, false
	for i := range p.Machines {
		m := &p.Machines[i]
		if m.Deleting {
			continue
		}
		if machines++; p.isUsable(m) {
			resolvers = resolvers && m.Report.Host.ResolvConf != ""
		} else {
			away = away || m.ID != ""
		}
	}

	const remedy = "See: kubectl -n kube-system describe pods -l k8s-app=kube-dns"
	system, view := render.System(&p.Spec, p.record, machines, resolvers), via.Report.System
	switch {
	case view != nil && away: // too little is known to change them
	case view == nil || view.Applied != protocol.Hash(system):
		p.act(via, engine.InstallSystem{System: system}, "install cluster DNS and access rules")
		p.wait(nil, engine.SystemNotReady, "installing cluster DNS and access rules", remedy)
	case view.DNSProblem != "":
		p.wait(nil, engine.SystemNotReady, "cluster DNS does not answer yet: "+view.DNSProblem, remedy)
	}
}
