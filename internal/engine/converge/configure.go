package converge

import (
	"cmp"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// target is a machine and the config that it should hold.
type target struct {
	*engine.Machine
	hashed  *engine.Hashed
	current bool
	// occasion says what a restart is for.
	occasion string
	// restarts are the processes that taking up config would stop.
	restarts []protocol.ProcessReport
	// reboots is true if config is a new order to reboot.
	reboots bool
	// boot, if set, is the one that its next config will order it to end.
	boot protocol.BootID
	// changesEtcd is true if it gives a member of etcd other settings, or another program.
	changesEtcd bool
	// lingers is true if config keeps an API server only because others may still use it.
	lingers bool
	// rank orders the turns of a pass, the least first.
	rank [3]int
}

func (t target) config() *protocol.NodeConfig { return t.hashed.Config() }

// target leaves a former control plane its API server for as long as that may be used. The
// rest of its config cannot wait so long, since others may be waiting for just that.
func (p *pass) target(m *engine.Machine) target {
	t := p.targetAs(m, m)
	if t.dropsAPI() && p.oldAPIsAreUsed() {
		former := *m
		former.Roles = slices.Concat(m.Roles, v1.Roles{v1.RoleControlPlane})
		t = p.targetAs(m, &former)
		t.lingers = true
	}
	return t
}

// targetAs gives m the config that it would have if it were as described.
func (p *pass) targetAs(m, described *engine.Machine) target {
	r := p.render(described, false)
	t := target{Machine: m, hashed: r, occasion: p.occasion()}
	// A restart that may have arrived unseen is overtaken only by a newer epoch.
	if t.current = r.Hash() == m.Report.Config && !p.orderInDoubt(m.ID); t.current {
		return p.withReboot(t)
	}
	for i := range t.config().Processes {
		if old := m.Report.Process(t.config().Processes[i].Name); old.Name != "" && old.Hash != r.ProcessHashes()[i] {
			t.restarts, t.changesEtcd = append(t.restarts, old), t.changesEtcd || old.Name == protocol.Etcd
		}
	}
	// Unlike other processes that a config drops, pods depend on this one.
	if old := m.Report.Process(protocol.Proxy); old.Name != "" && !t.runs(old.Name) && t.runs(protocol.Kubelet) {
		t.restarts = append(t.restarts, old)
	}
	return p.withReboot(t)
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
	relieved := slices.ContainsFunc(p.record.APIs, func(peer engine.Peer) bool {
		return !p.quits(peer, v1.RoleControlPlane) && p.serving(peer, protocol.APIServer)
	})
	p.record.APIs = slices.DeleteFunc(p.record.APIs, func(peer engine.Peer) bool {
		off := p.byID[peer.ID] == nil || p.quits(peer, v1.RoleControlPlane) && relieved
		if off && !p.gone(peer) {
			p.record.Retiring = append(p.record.Retiring, peer.ID)
		}
		return off
	})
	if p.record.Retiring = slices.DeleteFunc(p.record.Retiring, func(id string) bool {
		m := p.byID[id]
		return m == nil || engine.Has(p.record.APIs, id) || m.Link == engine.LinkUp && m.Report.Process(protocol.APIServer).Name == ""
	}); len(p.record.Retiring) == 0 {
		p.record.Retiring = nil
	}
}

// configureMachines hands out configs: at once where that restarts nothing
// that works, and otherwise within the budget.
func (p *pass) configureMachines() {
	p.followEtcd()
	p.tendReboots()
	p.targets = make([]target, 0, len(p.usable))
	for _, m := range p.usable {
		if p.isTended(m) {
			p.targets = append(p.targets, p.target(m))
		}
	}
	p.tendSlots()
	// Machines that are out already go first, with a slot or broken, since they
	// may be what the rest are waiting for. Then what others stand on does.
	turns := make([]*target, len(p.targets))
	for i := range p.targets {
		t := &p.targets[i]
		turns[i], t.rank = t, [...]int{-p.restartSlot(t.ID), t.soundness(), t.tier()}
	}
	slices.SortStableFunc(turns, func(a, b *target) int { return slices.Compare(a.rank[:], b.rank[:]) })
	if at := slices.IndexFunc(turns, (*target).refused); at >= 0 {
		p.refuser = turns[at].Machine
	}
	for _, turn := range turns {
		t := *turn
		if p.Paused && !t.current {
			p.supply(t) // it keeps the config that it holds
		}
		switch {
		case t.current:
			p.supply(t)
			p.explain(t.Machine)
		case t.refused():
			p.supply(t)
			p.explainRefusal(t.Machine)
		case len(t.restarts) == 0:
			p.configure(t.Machine, t.order(), t.gentleReason())
		default:
			p.restart(t)
		}
	}
	p.awaitReboots()
	for _, t := range turns {
		if t.lingers {
			p.wait(t.Machine, engine.Queued, stillUsed, "")
		}
	}
}

// targetOf returns a machine's among targets, or nil.
func (p *pass) targetOf(m *engine.Machine) *target {
	if at, found := slices.BinarySearchFunc(p.targets, m.Name, func(t target, name string) int { return strings.Compare(t.Name, name) }); found {
		return &p.targets[at]
	}
	return nil
}

// isTended reports whether a machine is to stay, or has yet to hand over its roles.
func (p *pass) isTended(m *engine.Machine) bool { return !m.Deleting || p.isPeer(m.ID) }

// refused reports whether the machine has tried this config's arguments, and kept its own.
func (t target) refused() bool { return !t.current && t.Report.Refused.Concerns(*t.config()) }

func (p *pass) explainRefusal(m *engine.Machine) {
	r := m.Report.Refused
	p.wait(m, engine.ArgumentRefused, r.Process+" refuses its arguments: "+r.Problem,
		"Mend or remove the argument, and apply the file again. The machine runs on as it was.")
}

func (p *pass) restartSlot(id string) int {
	return slices.IndexFunc(p.record.Slots, func(slot engine.Slot) bool { return slot.Machine == id && slot.Purpose == engine.ForRestart })
}

// gentleReason describes a change that restarts nothing.
func (t target) gentleReason() string {
	var starts, stops, parts []string
	for _, process := range t.config().Processes {
		if t.Report.Process(process.Name).Name == "" {
			starts = append(starts, process.Name)
		}
	}
	for _, r := range t.Report.Processes {
		if !t.runs(r.Name) {
			stops = append(stops, r.Name)
		}
	}
	if starts != nil {
		parts = append(parts, "start "+strings.Join(starts, ", "))
	}
	if stops != nil {
		parts = append(parts, "stop "+strings.Join(stops, ", "))
	}
	return cmp.Or(strings.Join(parts, " and "), engine.Update)
}

func (t target) runs(name string) bool {
	return slices.ContainsFunc(t.config().Processes, func(process protocol.Process) bool { return process.Name == name })
}

// dropsAPI reports whether the machine is about to stop being a control plane.
func (t target) dropsAPI() bool {
	return !t.current && t.Report.Process(protocol.APIServer).Name != "" && !t.runs(protocol.APIServer)
}

const stillUsed = "its API server will stop once other machines no longer use it"

// oldAPIsAreUsed reports whether it is too soon to stop an API server for good: a connected
// machine lacks the config that names its successors, and is not past needing one.
func (p *pass) oldAPIsAreUsed() bool {
	return p.record.Formed && slices.ContainsFunc(p.usable, func(m *engine.Machine) bool {
		if !p.isTended(m) && (!p.awaitsDrain(m) || m.Report.Process(protocol.APIServer).Name != "") {
			return false
		}
		t := p.targetAs(m, m)
		return !t.current && !t.dropsAPI()
	})
}

func (t target) tier() int {
	return slices.IndexFunc([]v1.Role{v1.RoleEtcd, v1.RoleControlPlane, v1.RoleWorker}, t.Roles.Has)
}

// soundness is 0 if the change touches a process that does not work.
func (t target) soundness() int {
	if slices.ContainsFunc(t.restarts, unready) {
		return 0
	}
	return 1
}

// raiseEpoch begins a new one, which is for the whole pass.
func (p *pass) raiseEpoch() {
	if p.Record == nil || p.record.Epoch == p.Record.Epoch {
		p.record.Epoch++
	}
}

// configure hands out a config under a new epoch.
func (p *pass) configure(m *engine.Machine, hashed *engine.Hashed, reason string) {
	if m.Report.Refused.Concerns(*hashed.Config()) {
		p.explainRefusal(m)
		return
	}
	p.raiseEpoch()
	if m.Report.Config == "" {
		reason = "install Kubernetes " + p.record.Pinned.Version
	}
	next := target{hashed: hashed}
	if slices.ContainsFunc(m.Report.Processes, func(r protocol.ProcessReport) bool { return !next.runs(r.Name) }) {
		p.noteOrder(m)
	}
	p.noteReboot(m, hashed.Config())
	p.act(m, hashed.Configure(p.record.Epoch), "%s", reason)
	p.wait(m, engine.Configuring, "about to "+reason, logsRemedy(m, ""))
}

// supply sends what the machine lacks. It gets only what its own config names,
// whatever it asks for.
func (p *pass) supply(t target) {
	if len(t.Report.MissingBlobs)+len(t.Report.WantedCerts) == 0 {
		return
	}
	for _, digest := range t.config().Blobs() {
		if slices.Contains(t.Report.MissingBlobs, digest) {
			p.act(t.Machine, engine.SendBlob{Digest: digest}, "send %.19s", digest)
		}
	}
	for _, cert := range t.config().Certs {
		if at := slices.IndexFunc(t.Report.WantedCerts, func(w protocol.WantedCert) bool { return w.Path == cert.Path }); at >= 0 {
			p.act(t.Machine, engine.IssueCert{Wanted: t.Report.WantedCerts[at], Request: cert.Request, Authority: engine.KeyUse(cert.Authority)},
				"issue a certificate for %s", cert.Request.Name)
		}
	}
}
