package converge

import (
	"fmt"
	"slices"
	"time"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// A round of upkeep that did not help is repeated after this long: soon while
// etcd refuses writes, since the user may be deleting things.
const (
	retryFull     = time.Minute
	retryWasteful = 30 * time.Minute
)

// databases lists the healthy voters that report their storage.
func (p *pass) databases() []*engine.Machine {
	var found []*engine.Machine
	for _, voter := range p.record.Etcd {
		if m := p.byID[voter.ID]; p.healthy(voter) && m.Report.Database != nil {
			found = append(found, m)
		}
	}
	return found
}

// full reports whether etcd refuses writes for want of space.
func (p *pass) full() bool {
	return slices.ContainsFunc(p.record.Etcd, func(voter engine.Peer) bool { return p.healthy(voter) && p.byID[voter.ID].Report.Database.Full() })
}

func (p *pass) defragmenting(id string) bool {
	return p.record.Upkeep != nil && p.record.Upkeep.Machine == id
}

// keepEtcd defragments the members that need it, one at a time since each answers
// nobody meanwhile, and then lifts the alarm that stops writes.
func (p *pass) keepEtcd() {
	members, full := p.databases(), p.full()
	// Under any other alarm no member is healthy.
	for _, m := range filter(p.usable, func(m *engine.Machine) bool { return engine.Has(p.record.Etcd, m.ID) && m.Report.Database != nil }) {
		if at := slices.IndexFunc(m.Report.Database.Alarms, func(alarm string) bool { return alarm != protocol.NoSpace }); at >= 0 {
			p.wait(nil, engine.EtcdAlarm, "etcd has the alarm "+m.Report.Database.Alarms[at],
				`On an etcd machine, find the member with "etcdctl alarm list". Stop its host, run "etcdctl alarm disarm", and replace that machine.`)
			return
		}
	}
	if p.awaitTurn() {
		return
	}
	needy := filter(members, func(m *engine.Machine) bool {
		return m.Report.Database.Wasteful() || full && !m.Report.Database.HasRoom()
	})
	if len(needy) == 0 && len(members) > 0 {
		p.record.Upkeep = nil
	}
	round, retry := p.record.Upkeep, retryWasteful
	if full {
		retry = retryFull
	}
	if round == nil || p.now.Sub(round.Since) >= retry && p.allHadTurn(needy) {
		round = &engine.Upkeep{}
	}
	next := slices.IndexFunc(needy, func(m *engine.Machine) bool { return !slices.Contains(round.Done, m.ID) })
	cramped := slices.IndexFunc(needy, func(m *engine.Machine) bool { return !m.Report.Database.HasRoom() })
	switch {
	case p.change != nil && full:
		p.wait(nil, engine.Defragmenting, "etcd is full, and its members are changing", "See that they are healthy.")
	case full && cramped < 0:
		p.change = &memberOrder{members[0], protocol.MemberTask{Verb: protocol.Disarm}, "let etcd take writes again"}
		p.wait(nil, engine.Defragmenting, "lifting etcd's NOSPACE alarm", logsRemedy(members[0], protocol.Etcd))
	case next >= 0 && p.mayDefragment(needy[next], full):
		round.Machine, round.Since, p.record.Upkeep = needy[next].ID, p.now, round
		p.awaitTurn()
	case full:
		d := needy[cramped].Report.Database
		p.wait(nil, engine.EtcdAlarm, fmt.Sprintf("etcd refuses writes: it has filled its quota of %d MiB%s", d.QuotaMiB, failure(needy[cramped])),
			"Raise spec.selfManaged.etcd.quotaMiB, or delete objects; every member must be up. Writes then resume by themselves.")
	case next < 0 && len(needy) > 0 && failure(needy[0]) != "":
		p.wait(nil, engine.EtcdAlarm, "etcd's file is mostly waste"+failure(needy[0]), "It needs free disk space of the database's size, and is retried.")
	}
}

func (p *pass) allHadTurn(machines []*engine.Machine) bool {
	return !slices.ContainsFunc(machines, func(m *engine.Machine) bool { return !slices.Contains(p.record.Upkeep.Done, m.ID) })
}

func failure(m *engine.Machine) string {
	if problem := m.Report.Database.TaskProblem; problem != "" {
		return ", and " + m.Name + " cannot defragment: " + problem
	}
	return ""
}

// mayDefragment reports whether a member's pause would leave etcd its quorum.
// Mere waste can wait until nothing else is going on.
func (p *pass) mayDefragment(m *engine.Machine, full bool) bool {
	voters := len(p.record.Etcd)
	busy := slices.ContainsFunc(p.record.Etcd, func(voter engine.Peer) bool {
		other := p.byID[voter.ID]
		return p.isUsable(other) && other.Report.Database != nil && other.Report.Database.Busy
	})
	switch {
	case busy || p.change != nil || p.restartInDoubt(m.ID):
		return false
	case full:
		// A learner restarts with no slot, so it must be known to have no vote.
		change := p.record.Member
		return p.dependableVoters(m.ID) >= min(quorum(voters), voters-1) &&
			(change == nil || p.dependableVoters("") == voters && (!change.Admitted || p.surelyLearns(change.Peer.ID)))
	}
	return p.record.Member == nil && p.dependableVoters("") == voters && !slices.ContainsFunc(p.record.Slots, func(slot engine.Slot) bool { return p.counts(slot, false) })
}

// awaitTurn sees a member's turn through, and reports whether it goes on. One that
// has stopped answering loses its turn after a while: it is no longer counted on anyway.
func (p *pass) awaitTurn() bool {
	round := p.record.Upkeep
	if round == nil || round.Machine == "" {
		return false
	}
	m := p.byID[round.Machine]
	if m == nil || !engine.Has(p.record.Etcd, m.ID) {
		round.Machine = ""
		return false
	}
	var d *protocol.Database
	if p.isUsable(m) {
		d = m.Report.Database
	}
	switch {
	case d != nil && d.Task == round.Task():
		round.Machine, round.Done, round.Since = "", append(round.Done, m.ID), p.now
		return false
	case d != nil && d.Busy:
	case d == nil || !m.Ready(protocol.Etcd) || p.dependableVoters(m.ID) < min(quorum(len(p.record.Etcd)), len(p.record.Etcd)-1):
		// The order may have arrived unseen, so the turn is kept for a while.
		if p.now.Sub(round.Since) >= restartTime {
			round.Machine = ""
			return false
		}
	case p.change == nil:
		p.change = &memberOrder{m, protocol.MemberTask{Verb: protocol.Defragment, ID: round.Task()}, "defragment etcd"}
	}
	p.wait(nil, engine.Defragmenting, "defragmenting etcd on "+m.Name, logsRemedy(m, protocol.Etcd))
	return true
}
