package converge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// fresh reports whether a connected machine has yet to pass preflight, which
// ends with its first config.
func fresh(m *engine.Machine) bool { return m.Preparation != nil && m.Report.Config == "" }

func isServer(m *engine.Machine) bool {
	return m.Roles.Has(v1.RoleEtcd) || m.Roles.Has(v1.RoleControlPlane)
}

// preflight holds back each fresh machine until it has checked itself and its way
// to the servers, and one server, the witness, has checked the way to it.
func (p *pass) preflight() {
	if !slices.ContainsFunc(p.usable, func(m *engine.Machine) bool { return fresh(m) || probes(m) }) {
		return
	}
	live := filter(p.usable, func(m *engine.Machine) bool { return !m.Deleting })
	newcomers := filter(live, fresh)
	// Once a cluster has servers, a faulty new one must hold up nobody else.
	servers := filter(live, isServer)
	if old := filter(servers, func(m *engine.Machine) bool { return !fresh(m) }); len(old) > 0 {
		servers = old
	}
	// A control plane needs the most of others.
	witness := append(append(filter(servers, func(m *engine.Machine) bool { return m.Roles.Has(v1.RoleControlPlane) }), servers...), nil)[0]

	results := map[*engine.Machine]*protocol.SurveyResult{}
	for _, m := range live {
		var peers []*engine.Machine
		if fresh(m) {
			peers = servers
		}
		if m == witness {
			peers = slices.Concat(peers, filter(newcomers, func(other *engine.Machine) bool { return !slices.Contains(peers, other) }))
		}
		results[m] = p.survey(m, peers)
	}
	p.usable = slices.DeleteFunc(p.usable, func(m *engine.Machine) bool {
		return !m.Deleting && fresh(m) && !p.passes(m, witness, servers, results)
	})
}

// probes reports whether a connected machine goes on trying a peer that it could not reach.
func probes(m *engine.Machine) bool {
	return m.Report.Survey != nil && slices.ContainsFunc(m.Report.Survey.Findings, func(f protocol.Finding) bool { return f.Peer != "" })
}

func filter(machines []*engine.Machine, keep func(*engine.Machine) bool) []*engine.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *engine.Machine) bool { return !keep(m) })
}

// survey returns a machine's result, or asks for it and returns nil.
func (p *pass) survey(m *engine.Machine, peers []*engine.Machine) *protocol.SurveyResult {
	var s protocol.Survey
	if fresh(m) {
		reached, own := render.Ports(&p.Spec, m.Roles)
		s.Host = &protocol.HostSurvey{
			Ports: slices.Concat(reached, own), Etcd: m.Roles.Has(v1.RoleEtcd), Directories: render.Directories(&p.Spec), Packages: !m.Preparation.SkipPackages,
		}
	}
	for _, peer := range peers {
		if ports := p.portsBetween(m, peer); peer != m && len(ports) > 0 {
			s.Peers = append(s.Peers, protocol.SurveyPeer{ID: peer.ID, Name: peer.Name, Address: peer.Report.Host.Address, Ports: ports})
		}
	}
	held := m.Report.Survey
	// An empty survey is sent only to end one that would go on probing.
	if s.Host == nil && s.Peers == nil && !probes(m) {
		return &protocol.SurveyResult{}
	}
	if s.ID = protocol.Hash(s); held != nil && held.ID == s.ID {
		return held
	}
	p.act(m, engine.Survey{Survey: s}, "run preflight's checks")
	return nil
}

// portsBetween lists the ports of to that from will use, and can try now.
func (p *pass) portsBetween(from, to *engine.Machine) []protocol.Port {
	reached, _ := render.Ports(&p.Spec, to.Roles)
	return slices.DeleteFunc(reached, func(port protocol.Port) bool {
		switch {
		case port.UDP:
			return !fresh(to) // nothing else echoes
		case port.Number == p.Spec.API.Port() || port.Number == protocol.RenewalPort:
			return false
		case port.Number == engine.PeerPort:
			return !from.Roles.Has(v1.RoleEtcd)
		}
		return !from.Roles.Has(v1.RoleControlPlane)
	})
}

// passes reports whether a fresh machine may be used. If not, it names every
// problem at once. A server's failure to reach it counts as its own, not that
// server's; a worker is not believed about any machine but itself.
func (p *pass) passes(m, witness *engine.Machine, servers []*engine.Machine, results map[*engine.Machine]*protocol.SurveyResult) bool {
	own := results[m]
	if own == nil || own.Doing != "" {
		p.wait(m, engine.Checking, cmp.Or(cmp.Or(own, &protocol.SurveyResult{}).Doing, "checking its host"), logsRemedy(m, ""))
		return false
	}
	var problems []string
	for _, f := range own.Findings {
		peer := p.byID[f.Peer]
		if theirs := slices.Contains(servers, m) && peer != nil && peer.Link == engine.LinkUp && fresh(peer); !theirs && !m.Tolerates(f) {
			problems = append(problems, fmt.Sprintf("%s: %s", f.Check, f.Message))
		}
	}
	for _, server := range servers {
		for _, f := range cmp.Or(results[server], &protocol.SurveyResult{}).Findings {
			if f.Peer == m.ID && !m.Tolerates(f) {
				problems = append(problems, fmt.Sprintf("%s: from %s: %s", f.Check, server.Name, f.Message))
			}
		}
	}
	// Were one founder to pass on results that are still to come, the rest would too.
	asked := []*engine.Machine{witness}
	if slices.Contains(servers, m) {
		asked = servers
	}
	switch {
	case len(problems) > 0:
		p.wait(m, engine.PreflightFailed, strings.Join(problems, "; "),
			"Mend the host, and it goes on by itself. A check that does not apply can be listed in ignoreChecks.")
	case m.Report.Host.CNIDir == "":
		p.wait(m, engine.Unfit, noCNI, "Mend the host, or remove the machine.")
	case witness != nil && slices.ContainsFunc(asked, func(s *engine.Machine) bool { return results[s] == nil || results[s].Doing != "" }):
		p.wait(m, engine.Checking, "checking that other machines reach it", logsRemedy(witness, ""))
	default:
		return true
	}
	return false
}
