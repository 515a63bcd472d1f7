package converge

import (
	"fmt"
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// roster is etcd's membership as all its healthy voters report it. It only
// moves forward, but may not yet show the last task that was sent. So each step
// here must be safe whether or not that task has been done.
type roster struct {
	members []protocol.Member
	// via is a voter through which to change it; nil if the voters do not agree.
	via *engine.Machine
}

func (r roster) find(peer engine.Peer) (member protocol.Member, listed bool) {
	if at := slices.IndexFunc(r.members, func(m protocol.Member) bool { return m.PeerURL == peer.PeerURL() }); at >= 0 {
		return r.members[at], true
	}
	return protocol.Member{}, false
}

func (p *pass) roster() roster {
	var r roster
	for _, voter := range p.record.Etcd {
		if change := p.record.Member; !p.healthy(voter) || change != nil && change.Peer.ID == voter.ID {
			continue
		}
		m := p.byID[voter.ID]
		if len(m.Report.Members) == 0 || r.via != nil && !slices.Equal(r.members, m.Report.Members) {
			return roster{}
		}
		if r.via == nil {
			r = roster{m.Report.Members, m}
		}
	}
	return r
}

// memberOrder is a task for etcd, but for its epoch.
type memberOrder struct {
	via    *engine.Machine
	task   protocol.MemberTask
	reason string
}

// orderMemberChange follows the configs, since an agent that takes one of them
// first would refuse a task of the epoch before.
func (p *pass) orderMemberChange() {
	if c := p.change; c != nil {
		c.task.Cluster, c.task.Epoch = p.record.ID, p.record.Epoch
		p.act(c.via, engine.ChangeMember{Task: c.task}, "%s", c.reason)
	}
}

// changeMembership moves etcd one step towards the machines that have its role.
func (p *pass) changeMembership() {
	if p.record.Member != nil {
		p.advanceChange()
	}
	if p.record.Member != nil {
		return
	}
	// A leaving member gets a pass in which API servers are told to drop it.
	if p.beginChange(p.roster()); p.record.Member != nil && p.record.Member.Leaving {
		p.wait(p.byID[p.record.Member.Peer.ID], engine.MemberChanging, "leaving etcd", "See that the other members are healthy.")
	} else if p.record.Member != nil {
		p.advanceChange()
	}
}

// advanceChange takes the next step of the change that is under way, or ends it.
func (p *pass) advanceChange() {
	change, r := p.record.Member, p.roster()
	change.Leaving = change.Leaving || p.leaving(change.Peer)
	if r.via == nil {
		p.wait(nil, engine.MemberChanging, "etcd's members do not yet agree on who they are, so the change for "+change.Peer.Name+" waits",
			"Bring back the etcd machines that are away.")
		return
	}
	m, voter := p.byID[change.Peer.ID], engine.Has(p.record.Etcd, change.Peer.ID)
	member, listed := r.find(change.Peer)
	order := func(verb protocol.MemberVerb, reason string) {
		p.change = &memberOrder{r.via, protocol.MemberTask{Verb: verb, PeerURL: change.Peer.PeerURL()}, fmt.Sprintf(reason, change.Peer.Name)}
	}
	dead, anyDead := p.deadVoter()
	_, restarting := p.record.Unslotted[change.Peer.ID]
	switch {
	case listed && !member.Learner && !voter && restarting:
		// While the change lasts no other member pauses, and this one's order can be repeated.
		p.wait(m, engine.MemberChanging, "it has its vote in etcd, and has yet to restart", logsRemedy(m, protocol.Etcd))
	case listed && !member.Learner && !voter:
		p.record.Etcd, p.record.Member = append(p.record.Etcd, change.Peer), nil
	case change.Leaving && !listed:
		p.record.Member = nil
		p.dropVoters(func(peer engine.Peer) bool { return peer.ID == change.Peer.ID })
	case anyDead && !change.Admitted && (!voter || p.healthy(change.Peer)) && dead.ID != change.Peer.ID:
		// The dead member blocks this change, and so must go first.
		p.record.Member = nil
	case change.Leaving:
		// A learner may have been promoted unseen, and so may be part of the quorum.
		if voter && p.canSpare(change.Peer) || !voter && p.dependableVoters("") >= quorum(len(p.record.Etcd)) {
			order(protocol.RemoveMember, "remove %s from etcd")
		}
		p.wait(m, engine.MemberChanging, "leaving etcd", logsRemedy(r.via, protocol.Etcd))
	case !listed:
		// etcd takes one learner, and a stray one may only now have come to light.
		if p.tidy(r) && p.mayJoin(m) {
			order(protocol.AddLearner, "add %s to etcd as a learner")
			p.wait(m, engine.MemberChanging, "joining etcd", logsRemedy(r.via, protocol.Etcd))
		}
	default:
		change.Admitted = true
		// etcd refuses until the learner has caught up. One that has data cannot
		// make way for a dead member's removal, and its vote only adds to the quorum.
		ailing := slices.ContainsFunc(p.record.Etcd, func(peer engine.Peer) bool { return !p.healthy(peer) && !p.leaving(peer) })
		if !ailing && p.learnerMayRun(m) {
			change.Unasked = time.Time{}
			order(protocol.Promote, "give %s a vote in etcd")
		} else if change.Unasked.IsZero() {
			change.Unasked = p.now
		}
	}
}

// learnerMayRun reports whether a learner has been started with the config that
// it will keep. One that has exited twice counts as failing until it is healthy,
// which it cannot be before it has a vote.
func (p *pass) learnerMayRun(m *engine.Machine) bool {
	return p.isUsable(m) && p.target(m).current && m.Report.Process(protocol.Etcd).State != protocol.Waiting
}

func (p *pass) dropVoters(gone func(engine.Peer) bool) {
	if slices.ContainsFunc(p.record.Etcd, gone) {
		p.record.Etcd, p.record.LeftAt = slices.DeleteFunc(p.record.Etcd, gone), p.record.Epoch
	}
}

// surelyLearns reports whether a machine is a learner that cannot have been promoted unseen.
func (p *pass) surelyLearns(id string) bool {
	change := p.record.Member
	if change == nil || change.Peer.ID != id || change.Unasked.IsZero() || p.now.Sub(change.Unasked) < restartTime {
		return false
	}
	member, _ := p.roster().find(change.Peer)
	return member.Learner
}

// deadVoter returns a voter that is leaving and does not work.
func (p *pass) deadVoter() (voter engine.Peer, found bool) {
	for _, voter := range p.record.Etcd {
		if p.leaving(voter) && !p.healthy(voter) {
			return voter, true
		}
	}
	return engine.Peer{}, false
}

// mayJoin reports whether etcd would take a new member. If not, it says so.
func (p *pass) mayJoin(m *engine.Machine) bool {
	if p.healthyVoters() < len(p.record.Etcd) {
		p.wait(m, engine.QuorumAtRisk, "it cannot join etcd while a member is unhealthy", "Bring that member back, or remove its machine.")
		return false
	}
	return true
}

// beginChange picks the next change: a dead member out, so that it does not
// count against quorum; then a new one in; then a live one out.
func (p *pass) beginChange(r roster) {
	if r.via != nil && !p.tidy(r) {
		return
	}
	joining := slices.DeleteFunc(p.wanted(v1.RoleEtcd), func(m *engine.Machine) bool { return engine.Has(p.record.Etcd, m.ID) })
	next, live := slices.IndexFunc(joining, p.isBlank), slices.IndexFunc(p.record.Etcd, p.leaving)
	leave := func(voter engine.Peer) {
		p.record.Member = &engine.MemberChange{Peer: voter, Leaving: true, Since: p.now}
	}
	switch dead, anyDead := p.deadVoter(); {
	case len(joining) == 0 && live < 0 || !p.membersAreKnown(r):
	case anyDead:
		// One that is only restarting may be all that an API server knows.
		at := p.restartSlot(dead.ID)
		if p.canSpare(dead) && (at < 0 || !p.young(p.record.Slots[at]) || p.apisKnowVoters()) {
			leave(dead)
		}
	case next >= 0:
		if p.mayJoin(joining[next]) {
			p.record.Member = &engine.MemberChange{Peer: joining[next].Peer(), Since: p.now}
		}
	case len(joining) == 0 && len(p.PendingPools) == 0 && p.canSpare(p.record.Etcd[live]) && p.apisKnowVoters():
		leave(p.record.Etcd[live])
	}
}

// isBlank reports whether a machine is ready to be a new member: nothing is left
// on it of a past one, whose identity etcd would refuse.
func (p *pass) isBlank(m *engine.Machine) bool {
	return p.isUsable(m) && !m.Report.EtcdData && m.Report.Process(protocol.Etcd).Name == ""
}

// tidy deals with a task that was done, unseen, just as its change was given
// up. It reports whether nothing is left to do.
func (p *pass) tidy(r roster) bool {
	p.dropVoters(func(voter engine.Peer) bool {
		_, listed := r.find(voter)
		return !listed && p.leaving(voter) && voter.ID != r.via.ID
	})
	for _, member := range r.members {
		if member.Learner && !slices.ContainsFunc(p.record.Etcd, func(voter engine.Peer) bool { return voter.PeerURL() == member.PeerURL }) {
			p.change = &memberOrder{r.via, protocol.MemberTask{Verb: protocol.RemoveMember, PeerURL: member.PeerURL}, "remove a stray learner from etcd"}
			p.wait(nil, engine.MemberChanging, "removing the stray learner "+member.PeerURL+" from etcd", logsRemedy(r.via, protocol.Etcd))
			return false
		}
	}
	return true
}

// apisKnowVoters reports whether every API server holds the present list of
// voters, so that it keeps its way to etcd when one of them goes.
func (p *pass) apisKnowVoters() bool {
	return !slices.ContainsFunc(p.record.APIs, func(peer engine.Peer) bool {
		m := p.byID[peer.ID]
		if p.isUsable(m) {
			return !p.target(m).current
		}
		return !p.gone(peer)
	})
}

// membersAreKnown reports whether etcd has exactly the voters in the record.
func (p *pass) membersAreKnown(r roster) bool {
	if r.via == nil {
		p.wait(nil, engine.MemberChanging, "etcd's membership cannot change until a quorum of its members answers and agrees",
			"Bring back the etcd machines that are away.")
		return false
	}
	known := len(r.members) == len(p.record.Etcd)
	for _, voter := range p.record.Etcd {
		known = known && slices.Contains(r.members, protocol.Member{PeerURL: voter.PeerURL()})
	}
	if !known {
		p.wait(nil, engine.MemberChanging, fmt.Sprintf("etcd's members are not the ones that Stockman gave it: %v", r.members),
			"Undo the change that was made by hand, with etcdctl.")
	}
	return known
}
