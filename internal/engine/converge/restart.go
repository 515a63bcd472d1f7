package converge

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// restartTime is how long a restart is given to arrive and to show its effect.
const restartTime = time.Minute

func failing(r protocol.ProcessReport) bool { return r.State == protocol.Failing }
func unready(r protocol.ProcessReport) bool { return r.State != protocol.Ready }

// serves reports whether other machines depend on a process.
func serves(r protocol.ProcessReport) bool {
	return r.Name == protocol.Etcd || r.Name == protocol.APIServer
}

func (t target) reason() string {
	if t.reboots {
		return "reboot " + t.occasion
	}
	var names []string
	for _, r := range t.restarts {
		names = append(names, r.Name)
	}
	if len(names) == 1 && !t.runs(names[0]) {
		return "stop " + names[0]
	}
	return "restart " + strings.Join(names, ", ") + " " + t.occasion
}

func (p *pass) young(slot engine.Slot) bool { return p.now.Sub(slot.Since) < restartTime }

// restartInDoubt reports whether a connected machine may be stopping processes that
// its report shows as healthy.
func (p *pass) restartInDoubt(id string) bool { return p.orderInDoubt(id) || p.goingDown(p.byID[id]) }

// orderInDoubt reports whether a connected machine may have taken a restart
// that its report does not show yet, as when the answer to the order was lost.
func (p *pass) orderInDoubt(id string) bool {
	if _, pending := p.record.Unslotted[id]; pending {
		return true
	}
	at := p.slotOf(id)
	return at >= 0 && p.young(p.record.Slots[at]) && p.byID[id].Report.Epoch < p.record.Slots[at].Epoch
}

// settleOrders forgets the orders with no slot that have arrived, been overtaken, or had their time.
func (p *pass) settleOrders() {
	if maps.DeleteFunc(p.record.Unslotted, func(id string, order engine.Order) bool {
		m := p.byID[id]
		return m == nil || m.Link == engine.LinkUp && m.Report.Epoch >= order.Epoch || p.now.Sub(order.Sent) >= restartTime
	}); len(p.record.Unslotted) == 0 {
		p.record.Unslotted = nil
	}
}

// isBack reports whether a machine is healthy after its restart.
func (p *pass) isBack(m *engine.Machine) bool {
	return p.isUsable(m) && !p.restartInDoubt(m.ID) && !p.lostServices(m) &&
		m.Report.Node != nil && (m.Report.Node.Ready || p.lacksNetwork(m) && p.beforeNetwork()) && !slices.ContainsFunc(m.Report.Processes, unready)
}

// restart hands out a config that stops processes, claiming a slot if it needs
// one, or says why that must wait.
func (p *pass) restart(t target) {
	queue := func(until string) {
		// What the machine lacks as it is may be what the queue waits for.
		p.supply(t)
		p.explain(t.Machine)
		p.wait(t.Machine, engine.Queued, "it will "+t.reason()+" "+until, "")
	}
	var slot engine.Slot
	if at := p.slotOf(t.ID); at >= 0 {
		slot = p.record.Slots[at]
	}
	out := slot.Stage == v1.StageOut
	var ahead *engine.Machine
	behind := func() bool { ahead = p.ahead(t.Machine); return ahead != nil }
	switch {
	case p.restartAwaitsWindow(t):
		p.supply(t)
		p.explain(t.Machine)
		p.awaitWindow(t.Machine, t.reason())
	case !p.etcdCanPause(t):
		p.blocked = cmp.Or(p.blocked, t.Machine)
		p.wait(t.Machine, engine.QuorumAtRisk, "it must "+t.reason()+", and etcd has no member to spare",
			"Bring back the unhealthy etcd machines, or remove them.")
	case t.reboots && p.isLastAPI(t.Machine) && !behind() && !p.holdsUpAPIs(t):
		p.blocked = cmp.Or(p.blocked, t.Machine)
		p.wait(t.Machine, engine.QuorumAtRisk, "it must "+t.reason()+", and no other API server answers",
			"Bring back the other control-plane machines, or remove them.")
	case p.owesDrain(t, slot) && p.orderInDoubt(t.ID):
		p.supply(t)
		p.wait(t.Machine, engine.Configuring, "it will "+t.reason()+" once an earlier order can no longer arrive", logsRemedy(t.Machine, ""))
	case p.owesDrain(t, slot):
		p.claim(t.Machine, engine.ForRestart, t.reason())
		queue("next")
	case slot.Purpose == engine.ForRestart && (out || p.cannotDrain(t)):
		p.restartNow(t, slot)
	case !t.reboots && (p.onlyMends(t) || p.isLearner(t)):
		p.configure(t.Machine, t.order(), t.reason())
		p.noteOrder(t.Machine)
	case p.refuser != nil:
		queue("after " + p.refuser.Name)
	case slot.Machine != "" && !out && !p.cannotDrain(t):
		queue("next")
	case p.blocked != nil && !isServer(t.Machine):
		queue("after " + p.blocked.Name)
	case !p.slotsWaitFor(t) && behind():
		queue(p.after(ahead))
	case p.apiMachine() == nil && !p.mayMendAPI(t):
		// Nothing could tell whether the change broke it.
		queue("once the API answers")
	case p.full() && !p.makesRoom(t):
		queue("once etcd takes writes")
	case out || p.cannotDrain(t) || !p.cordons(t.Machine, engine.ForRestart):
		p.restartNow(t, slot)
	default:
		p.claim(t.Machine, engine.ForRestart, t.reason())
		queue("next")
	}
}

// outdated includes the machines whose turn in an upgrade is yet to come.
func (p *pass) outdated() map[string]bool {
	names, c := map[string]bool{}, p.record.Operation
	ahead := c.Running() && c.Type == engine.Upgrade && c.To.Version != p.record.Pinned.Version
	for _, t := range p.targets {
		if len(t.restarts) > 0 || p.restartSlot(t.ID) >= 0 || ahead && t.Report.Config != "" {
			names[t.Name] = true
		}
	}
	return names
}

// restartNow takes up the machine's slot, or a zero one, and sends the config.
func (p *pass) restartNow(t target, slot engine.Slot) {
	p.configure(t.Machine, t.order(), t.reason())
	slot.Machine, slot.Purpose, slot.Reason = t.ID, engine.ForRestart, t.reason()
	if slot.Stage != v1.StageOut || slot.Spared && slot.Rushed == 0 {
		slot.Rushed, slot.Drained = p.record.Epoch, false // an uncordon may have landed unseen
	}
	slot.Stage, slot.Epoch, slot.Since = v1.StageOut, p.record.Epoch, p.now
	p.putSlot(slot)
}

// noteOrder keeps in the record that this pass's config stops something with no slot. By the
// time that it lands, the machine may be in service or the stop no longer wanted.
func (p *pass) noteOrder(m *engine.Machine) {
	if p.record.Unslotted == nil {
		p.record.Unslotted = map[string]engine.Order{}
	}
	p.record.Unslotted[m.ID] = engine.Order{Epoch: p.record.Epoch, Sent: p.now}
}

// owesDrain reports whether a machine got its slot while no drain was possible or asked for,
// has not taken that restart, and is to be drained now.
func (p *pass) owesDrain(t target, slot engine.Slot) bool {
	return slot.Purpose == engine.ForRestart && slot.Stage == v1.StageOut && t.Report.Epoch < slot.Rushed &&
		!p.cannotDrain(t) && !p.onlyMends(t) && !p.isLearner(t) &&
		(p.evicts(t.Machine, engine.ForRestart) || !slot.Spared && p.cordons(t.Machine, engine.ForRestart))
}

func (t target) restartsEtcd() bool {
	return slices.Contains(t.restarts, t.Report.Process(protocol.Etcd))
}

// cannotDrain reports whether the API cannot be written to, and this restart may
// be what mends that.
func (p *pass) cannotDrain(t target) bool {
	return !p.record.Formed || p.makesRoom(t) || p.lastingOutage() && p.mayMendAPI(t)
}

func (p *pass) mayMendAPI(t target) bool {
	return slices.ContainsFunc(t.restarts, serves) || p.mayHaveLostEtcd(t) || t.startsAPI()
}

// startsAPI reports whether the machine is about to become a control plane.
func (t target) startsAPI() bool {
	return t.Report.Process(protocol.APIServer).Name == "" && t.runs(protocol.APIServer)
}

// mayHaveLostEtcd reports whether a machine's API server fails though etcd works. All the
// members that it knows may have gone, and only its next config names their successors.
func (p *pass) mayHaveLostEtcd(t target) bool {
	api := t.Report.Process(protocol.APIServer)
	return api.Name != "" && unready(api) && t.Report.Epoch <= p.record.LeftAt && p.healthyVoters() >= quorum(len(p.record.Etcd))
}

// makesRoom reports whether etcd refuses writes, and this restart may be what ends that. A
// mere reboot cannot be, and once every member has room the alarm is about to be lifted.
func (p *pass) makesRoom(t target) bool {
	cramped := func(m *engine.Machine) bool { return !m.Report.Database.HasRoom() }
	return t.changesEtcd && p.full() && (!t.Ready(protocol.Etcd) || slices.ContainsFunc(p.databases(), cramped))
}

func (p *pass) lastingOutage() bool {
	return !p.record.Outage.IsZero() && p.now.Sub(p.record.Outage) >= restartTime
}

// onlyMends reports whether a restart ends a crash loop and takes nothing else
// away, so that it needs no slot. Being unready is not enough: a sound process
// is that too while what it stands on restarts, or its agent does.
func (p *pass) onlyMends(t target) bool {
	return slices.ContainsFunc(t.restarts, failing) && !slices.ContainsFunc(t.restarts, func(r protocol.ProcessReport) bool {
		return r.State == protocol.Ready && (serves(r) || p.apiMachine() != nil)
	})
}

// isLearner reports whether t is joining etcd. It needs no slot, since it is not
// yet in service, and the holder of one may be waiting for it to finish.
func (p *pass) isLearner(t target) bool {
	change := p.record.Member
	return change != nil && change.Admitted && change.Peer.ID == t.ID
}

// slotsWaitFor reports whether the machines that are out may be unable to come
// back until t has restarted: they have had their time, no API has answered for
// as long, and the change has not broken on them the server that it might mend
// on t.
func (p *pass) slotsWaitFor(t target) bool {
	server := protocol.APIServer
	if at := slices.IndexFunc(t.restarts, func(r protocol.ProcessReport) bool { return serves(r) && unready(r) }); at >= 0 {
		server = t.restarts[at].Name
	} else if !p.mayHaveLostEtcd(t) && !t.startsAPI() {
		return false
	}
	return p.lastingOutage() && !slices.ContainsFunc(p.record.Slots, func(slot engine.Slot) bool {
		m := p.byID[slot.Machine]
		return p.young(slot) || m.Link == engine.LinkUp && failing(m.Report.Process(server))
	})
}

// etcdCanPause reports whether t's restart leaves etcd its quorum. Fewer than
// three members cannot keep one, and only wait until the other is healthy.
func (p *pass) etcdCanPause(t target) bool {
	own := t.Report.Process(protocol.Etcd)
	if !t.restartsEtcd() || failing(own) {
		return true
	}
	change := p.record.Member
	switch voters := len(p.record.Etcd); {
	case !engine.Has(p.record.Etcd, t.ID):
		// A learner, which may have been promoted unseen.
		return p.noVoterWorks() || p.dependableVoters("") >= min(quorum(voters+1), voters) || p.surelyLearns(t.ID)
	case p.noVoterWorks():
		return true // there is no quorum to keep
	case change != nil && (change.Leaving || change.Admitted) && own.State == protocol.Ready:
		return false // the number of voters may be changing as we count
	default:
		return p.dependableVoters(t.ID) >= min(quorum(voters), voters-1)
	}
}
