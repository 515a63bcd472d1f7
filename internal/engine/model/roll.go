package model

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// rolling is the truth about a machine's boots.
type rolling struct {
	// first is the boot that the model began with, and reboots counts those since.
	first   protocol.BootID
	reboots int
	// downAt is when a host that has agreed to reboot goes down, unless it has lost
	// power since it agreed, in the boot leaving.
	downAt  int
	leaving protocol.BootID
	// refusal is why its host will not reboot.
	refusal string
	// out is true from an order until the machine works again.
	out bool
}

// offers holds the digests that the server has in place of the pinned ones.
type offers engine.Programs

// built begins the digest of a component's program, and its version ends it. Any
// other digest is of FirstComponents.
const built = "sha256:built@"

// FirstComponents is the version of each component that a cluster starts with.
const FirstComponents = "v3.5.0"

// Offer has the server offer a version of each component.
func (w *World) Offer(version string, components ...engine.Component) {
	if w.offers == nil {
		w.offers = offers{}
	}
	for _, name := range slices.Concat(components...) {
		w.offers[name] = built + version
	}
	w.disturb()
}

// RefuseReboots has a host refuse them for a cause, or with none obey.
func (w *World) RefuseReboots(name, cause string) {
	w.with(name, func(m *machine) { m.rolling.refusal = cause })
}

func componentVersion(digest string) string {
	if version, ok := strings.CutPrefix(digest, built); ok {
		return version
	}
	return FirstComponents
}

func (w *World) observeRoll(s *engine.State) {
	if s.Record == nil || !w.pending(v1.OperationUpgradeComponents) {
		return
	}
	s.Offered = engine.Offered{Programs: map[string]engine.Programs{}, Versions: map[string]string{}}
	for arch, pinned := range s.Record.Pinned.Programs {
		offered := engine.Programs{}
		for name, digest := range pinned {
			offered[name] = cmp.Or(w.offers[name], digest)
		}
		s.Offered.Programs[arch] = offered
		for _, c := range engine.Components {
			for _, programs := range []engine.Programs{pinned, offered} {
				s.Offered.Versions[engine.Build(c, programs)] = componentVersion(programs[c.Name()])
			}
		}
	}
}

// boot changes with each reboot and each loss of power.
func (m *machine) boot() protocol.BootID {
	if m.rolling.first == 0 {
		m.rolling.first = max(1, cmp.Or(m.Report, &protocol.Report{}).Rebooting.Boot)
	}
	return m.rolling.first + protocol.BootID(m.rolling.reboots+m.conduct.struckAt)
}

func (m *machine) ordered() bool      { return m.held != nil && m.held.Reboot.From == m.boot() }
func (m *machine) shuttingDown() bool { return m.rolling.leaving == m.boot() }

// runRoll obeys an order to reboot. The host looks healthy until it goes down.
func (w *World) runRoll(m *machine) {
	switch r := &m.rolling; {
	case m.shuttingDown() && w.tick >= r.downAt:
		r.reboots++
		w.judge.restarts = append(w.judge.restarts, m.Name+"/reboot")
		m.processes, m.task, m.taskAt = nil, "", 0
		w.RestartAgent(m.Name)
		m.agentAt += w.within(12)
	case m.shuttingDown():
	case m.ordered() && m.applied == m.held && r.refusal == "":
		r.leaving, r.downAt = m.boot(), w.tick+w.within(12)
	case r.out && !m.ordered():
		r.out = slices.ContainsFunc(m.held.Processes, func(p protocol.Process) bool { return !m.ready(p.Name) })
	}
}

func (w *World) reportRoll(m *machine, r *protocol.Report) {
	r.Rebooting = protocol.Rebooting{Boot: m.boot(), Due: m.ordered() || m.shuttingDown()}
	if m.ordered() && !m.shuttingDown() && m.rolling.refusal != "" {
		r.Rebooting.Refused, r.Problem = true, "the host does not reboot: "+m.rolling.refusal
	}
}

// checkRoll judges a config that moves etcd, or orders a reboot.
func (w *World) checkRoll(m *machine, next *config) {
	if m.held != nil && m.held.process(protocol.Etcd) != "" && next.process(protocol.Etcd) != "" && m.held.Programs[protocol.Etcd] != next.Programs[protocol.Etcd] {
		from, to := version.MustParseGeneric(componentVersion(m.held.Programs[protocol.Etcd])), version.MustParseGeneric(componentVersion(next.Programs[protocol.Etcd]))
		if to.LessThan(from) || to.Minor() > from.Minor()+1 || w.judge.snapshots == 0 {
			w.violate(Skew, "etcd on %s went from %s to %s, after %d snapshots", m.Name, from, to, w.judge.snapshots)
		}
	}
	if next.Reboot.From != m.boot() || m.ordered() {
		return
	}
	if m.held == nil || !slices.ContainsFunc(w.requests, func(r *request) bool {
		return r.Type == v1.OperationReboot && (len(r.MachineNames) == 0 || slices.Contains(r.MachineNames, m.Name))
	}) {
		w.violate(Intent, "%s was rebooted, though nobody had asked", m.Name)
	}
	w.checkBudget(m)
	w.checkDrained(m)
	others := w.names(func(other *machine) bool { return other != m && other.rolling.out && !other.Deleting })
	// One that was cordoned under an earlier strategy is out already.
	earlier := m.conduct.upset && w.nodes[m.NodeName] != nil && w.nodes[m.NodeName].ours
	if len(others) >= w.allowance(m) && !m.conduct.stillOut && !earlier && w.judge.noAPIFor < outageAfter && !w.wasFull() {
		w.violate(Budget, "%s was rebooted while %v was not back", m.Name, others)
	}
	if m.member != nil && w.alive(m.member) {
		w.checkPause(m)
	}
	m.rolling.out = true
}

// wasRolled reports whether moving components accounts for a restart.
func (w *World) wasRolled(held, next *config, p protocol.Process) bool {
	return w.asked(v1.OperationUpgradeComponents) && slices.ContainsFunc(append([]engine.Component{{render.DNSCache}}, engine.Components...), func(c engine.Component) bool {
		return c.Name() == p.Name && slices.ContainsFunc(c, func(name string) bool { return held.Programs[name] != next.Programs[name] })
	})
}
