package converge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/protocol"
)

// rebootTime is how long a host may be away before that is a stall. Firmware is slow.
const rebootTime = 10 * time.Minute

// beginRoll fills in the cursor of a Reboot or an UpgradeComponents, or says why it
// is refused.
func (p *pass) beginRoll(c *engine.Cursor, r engine.Request) (refusal string) {
	switch c.Type {
	case v1.OperationReboot:
		return p.chooseMachines(c, r.MachineNames)
	case v1.OperationUpgradeComponents:
		return p.chooseComponents(c)
	default:
		return ""
	}
}

func (p *pass) chooseComponents(c *engine.Cursor) (refusal string) {
	c.To = new(engine.Take(p.record.Pinned, nil))
	for _, component := range engine.Components {
		if move := p.Offered.Move(p.record.Pinned, component); move.Refusal != "" {
			return move.Refusal
		} else if move.Changes {
			*c.To = engine.Take(*c.To, p.Offered.Programs, component)
		}
	}
	return ""
}

// followEtcd takes up another build of the minor that etcd is moving to. The step
// cannot be cancelled, so that is the way out if the first does not work.
func (p *pass) followEtcd() {
	c := p.record.Operation
	if !c.Running() || c.Type != v1.OperationUpgradeComponents {
		if !p.record.HasParked(v1.OperationUpgradeComponents) {
			p.record.Before = nil
		}
		return
	}
	if step, _ := operation.Present(c); step.Name != operation.EtcdStep {
		return
	}
	minor := func(version string) string { return version[:strings.LastIndex(version, ".")+1] }
	if move := p.Offered.Move(p.record.Pinned, engine.EtcdComponent); move.Changes && minor(move.From) == minor(move.To) {
		p.record.Pinned = engine.Take(p.record.Pinned, p.Offered.Programs, engine.EtcdComponent)
		c.To = new(engine.Take(*c.To, p.Offered.Programs, engine.EtcdComponent))
	}
}

// inService reports whether a machine has been given a config, and is to stay.
func inService(m *engine.Machine) bool {
	return m != nil && m.ID != "" && !m.Deleting && (m.Link != engine.LinkUp || m.Report.Config != "")
}

func (p *pass) chooseMachines(c *engine.Cursor, names []string) (refusal string) {
	for _, name := range names {
		switch at := slices.IndexFunc(p.Machines, func(m engine.Machine) bool { return m.Name == name }); {
		case at < 0:
			return fmt.Sprintf("cluster %s has no machine %q; see: stockman get machines", p.Name, name)
		case !inService(&p.Machines[at]):
			return fmt.Sprintf("machine %s is joining the cluster or leaving it; see: stockman status %s", name, p.Name)
		}
	}
	for i := range p.Machines {
		if m := &p.Machines[i]; inService(m) && (len(names) == 0 || slices.Contains(names, m.Name)) {
			c.Machines = append(c.Machines, m.ID)
		}
	}
	return ""
}

// rebootOperation returns the cursor of a Reboot that is to go on, or nil.
func (p *pass) rebootOperation() *engine.Cursor {
	if c := p.record.Operation; c.Running() && c.Type == v1.OperationReboot && !p.calledOff(c) {
		return c
	}
	return nil
}

// tendReboots forgets the orders that have been obeyed, or are no longer wanted. One
// that a host may be obeying is never taken back, so that it keeps its slot.
func (p *pass) tendReboots() {
	r, wanted := &p.record.Rolling, p.rebootOperation() != nil || p.record.HasParked(v1.OperationReboot)
	for _, slot := range p.record.Slots {
		if m := p.byID[slot.Machine]; r.Reboots[slot.Machine] != 0 && p.isUsable(m) && m.Report.Epoch < slot.Epoch && !p.young(slot) {
			p.requeueReboot(m) // it was lost, and something now keeps it from being repeated
		}
	}
	if r.Unbooted = slices.DeleteFunc(r.Unbooted, func(id string) bool { return !wanted || !inService(p.byID[id]) }); len(r.Unbooted) == 0 {
		r.Unbooted = nil
	}
	if maps.DeleteFunc(r.Reboots, func(id string, from protocol.BootID) bool {
		m := p.byID[id]
		return !inService(m) || m.Link == engine.LinkUp && (m.Report.Rebooting.Boot != from || m.Report.Rebooting.Refused && !wanted)
	}); len(r.Reboots) == 0 {
		r.Reboots = nil
	}
	rebooting := map[string]bool{}
	for id := range r.Reboots {
		rebooting[p.byID[id].Name] = true
	}
	for i, w := range p.waits {
		if w.Reason == engine.AgentAway && rebooting[w.Machine] {
			p.waits[i].Message, p.waits[i].Limit = "it is rebooting, and has not come back yet", rebootTime
			p.waits[i].Remedy = "Look at the host's console. If it is lost: stockman machine remove " + w.Machine
		}
	}
}

// requeueReboot takes back an order that can no longer arrive, or that a reset has overtaken.
// If the host never obeyed, it takes its turn again.
func (p *pass) requeueReboot(m *engine.Machine) {
	r, boot := &p.record.Rolling, m.Report.Rebooting
	if from, ordered := r.Reboots[m.ID]; ordered && from == boot.Boot && !boot.Due {
		r.Unbooted = append(r.Unbooted, m.ID)
	}
	if delete(r.Reboots, m.ID); len(r.Reboots) == 0 {
		r.Reboots = nil
	}
}

// withReboot adds the order that is due to a machine, which stops all that it runs. A
// restart that needs no slot goes first, since the holder of one may be waiting for it.
func (p *pass) withReboot(t target) target {
	boot := t.Report.Rebooting
	if slices.Contains(p.record.Unbooted, t.ID) && p.rebootOperation() != nil && !p.onlyMends(t) && !p.isLearner(t) {
		t.boot = boot.Boot
	}
	if t.reboots = boot.Boot != 0 && cmp.Or(t.boot, t.config().Reboot.From) == boot.Boot && !boot.Due; t.reboots {
		t.current, t.restarts = false, t.Report.Processes
	}
	return t
}

// order is the config to hand out. Most machines only queue for theirs, so an order to reboot is added this late.
func (t target) order() *engine.Hashed {
	if t.boot == 0 {
		return t.hashed
	}
	config := *t.config()
	config.Reboot.From = t.boot
	return engine.NewHashed(config)
}

// noteReboot saves the order in a config that is being handed out.
func (p *pass) noteReboot(m *engine.Machine, config *protocol.NodeConfig) {
	if config.Reboot.From == 0 {
		return
	}
	r := &p.record.Rolling
	if r.Reboots == nil {
		r.Reboots = map[string]protocol.BootID{}
	}
	r.Reboots[m.ID], r.Unbooted = config.Reboot.From, slices.DeleteFunc(r.Unbooted, func(id string) bool { return id == m.ID })
}

// isLastAPI reports whether the cluster has other API servers, none of which serves.
func (p *pass) isLastAPI(m *engine.Machine) bool {
	return len(p.record.APIs) > 1 && m.Ready(protocol.APIServer) &&
		!slices.ContainsFunc(p.record.APIs, func(peer engine.Peer) bool { return peer.ID != m.ID && p.serving(peer, protocol.APIServer) })
}

// holdsUpAPIs reports whether a machine keeps its slot for a reboot that cannot be taken
// back, while another control plane needs that slot before it can serve.
func (p *pass) holdsUpAPIs(t target) bool {
	return p.goingDown(t.Machine) && slices.ContainsFunc(p.targets, func(other target) bool {
		return other.ID != t.ID && len(other.restarts) > 0 && engine.Has(p.record.APIs, other.ID)
	})
}

// goingDown reports whether a connected machine may reboot at any moment, however
// healthy it looks.
func (p *pass) goingDown(m *engine.Machine) bool {
	if m == nil || m.Link != engine.LinkUp {
		return false
	}
	boot := m.Report.Rebooting
	return boot.Due || boot.Boot != 0 && p.record.Reboots[m.ID] == boot.Boot
}

// awaitReboots ends a Reboot once its machines are back in service, or says which
// are not.
func (p *pass) awaitReboots() {
	for _, m := range p.usable {
		if p.goingDown(m) {
			p.wait(m, engine.Starting, "it is about to reboot", logsRemedy(m, ""))
		} else if m.Report.Rebooting.Boot == 0 && slices.Contains(p.record.Unbooted, m.ID) {
			p.wait(m, engine.AgentProblem, "its agent cannot tell one boot from another", "Reboot it by hand, and cancel the operation.")
		}
	}
	c := p.rebootOperation()
	if c == nil {
		return
	}
	// Those that are out come first, since only a few are named.
	var out, queued []string
	reason, remedy := engine.Queued, ""
	for _, id := range c.Machines {
		switch m := p.byID[id]; {
		case !inService(m):
			continue
		case p.record.Reboots[id] != 0 || p.restartSlot(id) >= 0:
			out = append(out, m.Name)
		case slices.Contains(p.record.Unbooted, id):
			queued = append(queued, m.Name)
		default:
			continue
		}
		if !p.explained[p.byID[id].Name] {
			reason, remedy = engine.Operating, "See: stockman status "+p.Name
		}
	}
	switch left := slices.Concat(out, queued); {
	case len(left) == 0:
		p.end(c, v1.PhaseSucceeded, "")
		p.wait(nil, engine.Configuring, "ending "+title(c), "See the server's log.")
	case len(left) > 5:
		p.progress(c, reason, "waiting for "+strings.Join(left[:5], ", ")+" and others", remedy)
	default:
		p.progress(c, reason, "waiting for "+strings.Join(left, ", "), remedy)
	}
}
