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

// budget is how many machines may be out for a restart at once.
const budget = 1

// target is a machine and the config that it should hold.
type target struct {
	*engine.Machine
	config  protocol.NodeConfig
	current bool
	// restarts are the processes that taking up config would stop.
	restarts []protocol.ProcessReport
}

func (p *pass) target(m *engine.Machine) target {
	t := target{Machine: m, config: render.Node(&p.Spec, p.record, m)}
	if t.current = t.config.Hash() == m.Report.Config; t.current {
		return t
	}
	for _, process := range t.config.Processes {
		if old := m.Report.Process(process.Name); old.Name != "" && old.Hash != t.config.ProcessHash(process) {
			t.restarts = append(t.restarts, old)
		}
	}
	return t
}

// listAPIs keeps the list of API servers that nodes balance over. One that is
// leaving stays on it until another answers.
func (p *pass) listAPIs() {
	wanted := p.wanted(v1.RoleControlPlane)
	if len(wanted) == 0 && len(p.PendingPools) == 0 {
		p.missingRole(v1.RoleControlPlane)
	}
	for _, m := range wanted {
		if p.isUsable(m) && !engine.Has(p.record.APIs, m.ID) {
			p.record.APIs = append(p.record.APIs, m.Peer())
		}
	}
	relieved := slices.ContainsFunc(wanted, func(m *engine.Machine) bool { return m.Ready(protocol.APIServer) })
	p.record.APIs = slices.DeleteFunc(p.record.APIs, func(peer engine.Peer) bool {
		m := p.byID[peer.ID]
		return p.leaving(peer) && (relieved || m == nil || m.Link == engine.LinkDown)
	})
}

// configureMachines hands out configs: at once where that restarts nothing
// that works, and otherwise within the budget.
func (p *pass) configureMachines() {
	var targets []target
	for _, m := range p.usable {
		if !m.Deleting || engine.Has(p.peers(), m.ID) {
			targets = append(targets, p.target(m))
		}
	}
	// What others stand on goes first. Among equals the broken do, which are out
	// already and may be what the rest are waiting for.
	slices.SortStableFunc(targets, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.soundness(), b.soundness()), cmp.Compare(a.tier(), b.tier()))
	})
	p.freeSlots(targets)
	for _, t := range targets {
		switch {
		case t.current:
			p.supply(t)
			p.explain(t.Machine)
		case len(t.restarts) == 0:
			p.configure(t.Machine, t.config, "update the config")
		case p.mayRestart(t):
			p.configure(t.Machine, t.config, t.reason())
		}
	}
}

func (t target) tier() int {
	return slices.IndexFunc([]v1.Role{v1.RoleEtcd, v1.RoleControlPlane, v1.RoleWorker}, t.Roles.Has)
}

// soundness is 0 if the change touches a process that is known to be broken.
func (t target) soundness() int {
	if slices.ContainsFunc(t.restarts, func(r protocol.ProcessReport) bool {
		return r.State == protocol.Failing || r.State != protocol.Ready && serves(r)
	}) {
		return 0
	}
	return 1
}

// serves reports whether other machines depend on a process.
func serves(r protocol.ProcessReport) bool {
	return r.Name == protocol.Etcd || r.Name == protocol.APIServer
}

func (t target) reason() string {
	var names []string
	for _, r := range t.restarts {
		names = append(names, r.Name)
	}
	return "restart " + strings.Join(names, ", ") + " with new settings"
}

// freeSlots gives back the slots of machines that are healthy again, or gone.
func (p *pass) freeSlots(targets []target) {
	p.record.Slots = slices.DeleteFunc(p.record.Slots, func(slot engine.Slot) bool {
		if m := p.byID[slot.Machine]; m == nil || m.Deleting && !engine.Has(p.peers(), m.ID) || m.Deleting && m.Link == engine.LinkDown {
			return true
		}
		at := slices.IndexFunc(targets, func(t target) bool { return t.ID == slot.Machine })
		return at >= 0 && len(targets[at].restarts) == 0 && p.recovered(targets[at].Machine)
	})
}

// recovered reports whether a restarted machine is back. With no API anywhere
// its node cannot be, and the next machine may be the one that mends that.
func (p *pass) recovered(m *engine.Machine) bool {
	if p.apiMachine() == nil {
		return !slices.ContainsFunc(m.Report.Processes, func(r protocol.ProcessReport) bool { return serves(r) && r.State != protocol.Ready })
	}
	return m.Report.Node != nil && m.Report.Node.Ready &&
		!slices.ContainsFunc(m.Report.Processes, func(r protocol.ProcessReport) bool { return r.State != protocol.Ready })
}

// mayRestart decides whether t's restart may go ahead, claiming a slot if it
// needs one. If not, it says why.
func (p *pass) mayRestart(t target) bool {
	stopsService := slices.ContainsFunc(t.restarts, func(r protocol.ProcessReport) bool { return serves(r) && r.State == protocol.Ready })
	if t.soundness() == 0 && !stopsService {
		return true
	}
	if !p.etcdCanPause(t) {
		p.wait(t.Machine, engine.QuorumAtRisk, "it must "+t.reason()+", and etcd has no member to spare",
			"Bring back the unhealthy etcd machines, or remove them.")
		return false
	}
	switch {
	case slices.ContainsFunc(p.record.Slots, func(slot engine.Slot) bool { return slot.Machine == t.ID }):
	case len(p.record.Slots) >= budget:
		p.wait(t.Machine, engine.Queued, fmt.Sprintf("it will %s once %s is back", t.reason(), p.byID[p.record.Slots[0].Machine].Name), "")
		return false
	case p.apiMachine() == nil && !slices.ContainsFunc(t.restarts, serves):
		// Nothing could tell whether the change broke it.
		p.wait(t.Machine, engine.Queued, "it will "+t.reason()+" once the API answers", "")
		return false
	default:
		p.record.Slots = append(p.record.Slots, engine.Slot{Machine: t.ID, Reason: t.reason(), Since: p.now})
	}
	return true
}

// etcdCanPause reports whether t's restart leaves etcd its quorum. Fewer than
// three members cannot keep one, and only wait until all are healthy.
func (p *pass) etcdCanPause(t target) bool {
	if !slices.ContainsFunc(t.restarts, func(r protocol.ProcessReport) bool { return r.Name == protocol.Etcd && r.State == protocol.Ready }) {
		return true
	}
	voters, healthy := len(p.record.Etcd), p.healthyVoters()
	if change := p.record.Member; change != nil && (change.Leaving || change.Admitted && p.byID[change.Peer.ID].Link == engine.LinkUp) {
		return false // the number of voters may be changing as we count
	}
	return healthy > quorum(voters) || healthy == voters
}

// configure hands out a config under a new epoch, one for the whole pass.
func (p *pass) configure(m *engine.Machine, config protocol.NodeConfig, reason string) {
	if p.Record == nil || p.record.Epoch == p.Record.Epoch {
		p.record.Epoch++
	}
	if m.Report.Config == "" {
		reason = "install Kubernetes " + p.record.Pinned.Version
	}
	config.Epoch = p.record.Epoch
	p.act(m, engine.Configure{Config: config}, "%s", reason)
	p.wait(m, engine.Configuring, "about to "+reason, logsRemedy(m, ""))
}

// supply sends what the machine lacks. It gets only what its own config names,
// whatever it asks for.
func (p *pass) supply(t target) {
	for _, digest := range t.config.Blobs() {
		if slices.Contains(t.Report.MissingBlobs, digest) {
			p.act(t.Machine, engine.SendBlob{Digest: digest}, "send %.19s", digest)
		}
	}
	for _, cert := range t.config.Certs {
		if at := slices.IndexFunc(t.Report.WantedCerts, func(w protocol.WantedCert) bool { return w.Path == cert.Path }); at >= 0 {
			p.act(t.Machine, engine.IssueCert{Wanted: t.Report.WantedCerts[at], Request: cert.Request, Authority: engine.KeyUse(cert.Authority)},
				"issue a certificate for %s", cert.Request.Name)
		}
	}
}
