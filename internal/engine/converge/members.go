package converge

import (
	"fmt"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

func quorum(voters int) int { return voters/2 + 1 }

func (p *pass) healthy(voter engine.Peer) bool { return p.byID[voter.ID].Ready(protocol.Etcd) }

func (p *pass) healthyVoters() int {
	n := 0
	for _, voter := range p.record.Etcd {
		if p.healthy(voter) {
			n++
		}
	}
	return n
}

// foundEtcd chooses the first members, all together, and reports whether there
// are any.
func (p *pass) foundEtcd() bool {
	if len(p.record.Etcd) > 0 {
		return true
	}
	founders := p.wanted(v1.RoleEtcd)
	switch {
	case len(p.PendingPools) > 0:
	case len(founders) == 0:
		p.missingRole(v1.RoleEtcd)
	case !slices.ContainsFunc(founders, func(m *engine.Machine) bool { return !p.isUsable(m) }):
		for _, m := range founders {
			p.record.Etcd = append(p.record.Etcd, m.Peer())
		}
		return true
	}
	for _, m := range p.usable {
		if !m.Deleting {
			p.wait(m, engine.Queued, "waiting for every etcd machine to connect", "")
		}
	}
	return false
}

func (p *pass) missingRole(role v1.Role) {
	p.wait(nil, engine.RoleMissing, fmt.Sprintf("no machine has the %s role", role),
		fmt.Sprintf("Add one with: stockman machine add %s --roles %s", p.Name, role))
}

// agreedMembers returns etcd's membership and a voter through which to change
// it, once all healthy voters report the same. A single report may be stale;
// since each only moves forward, one that all have reached is not.
func (p *pass) agreedMembers() (members []protocol.Member, via *engine.Machine) {
	for _, voter := range p.record.Etcd {
		if change := p.record.Member; !p.healthy(voter) || change != nil && change.Peer.ID == voter.ID {
			continue
		}
		m := p.byID[voter.ID]
		if len(m.Report.Members) == 0 || via != nil && !slices.Equal(members, m.Report.Members) {
			return nil, nil
		}
		if via == nil {
			members, via = m.Report.Members, m
		}
	}
	return members, via
}

// changeMembership moves etcd one step towards the machines that have its role.
func (p *pass) changeMembership() {
	members, via := p.agreedMembers()
	if via != nil {
		p.record.Formed = true
	}
	if p.record.Member == nil {
		p.beginChange(members)
	}
	change := p.record.Member
	if change == nil {
		return
	}
	m := p.byID[change.Peer.ID]
	change.Leaving = change.Leaving || p.leaving(change.Peer)
	if via == nil {
		p.wait(nil, engine.MemberChanging, "etcd's members do not yet agree on who they are, so the change for "+change.Peer.Name+" waits",
			"Bring back the etcd machines that are away.")
		return
	}
	task := func(verb protocol.MemberVerb, reason string) {
		p.act(via, engine.ChangeMember{Task: protocol.MemberTask{
			Cluster: p.record.ID, Epoch: p.record.Epoch, Verb: verb, PeerURL: change.Peer.PeerURL(),
		}}, reason, change.Peer.Name)
	}
	at := slices.IndexFunc(members, func(member protocol.Member) bool { return member.PeerURL == change.Peer.PeerURL() })
	switch {
	case change.Leaving && at < 0:
		p.record.Etcd = slices.DeleteFunc(p.record.Etcd, func(voter engine.Peer) bool { return voter.ID == change.Peer.ID })
		p.record.Member = nil
	case change.Leaving:
		if !engine.Has(p.record.Etcd, change.Peer.ID) || p.canSpare(change.Peer) {
			task(protocol.RemoveMember, "remove %s from etcd")
		}
		p.wait(m, engine.MemberChanging, "leaving etcd", logsRemedy(via, protocol.Etcd))
	case at < 0:
		task(protocol.AddLearner, "add %s to etcd as a learner")
		p.wait(m, engine.MemberChanging, "joining etcd", logsRemedy(via, protocol.Etcd))
	case members[at].Learner:
		change.Admitted = true
		// etcd refuses until the learner has caught up.
		if p.isUsable(m) && m.Report.Process(protocol.Etcd).State.Runs() && p.healthyVoters() == len(p.record.Etcd) {
			task(protocol.Promote, "give %s a vote in etcd")
		}
	default:
		p.record.Etcd = append(p.record.Etcd, change.Peer)
		p.record.Member = nil
	}
	if p.record.Member == nil {
		p.changeMembership()
	}
}

// beginChange picks the next change: a dead member out, so that it does not
// count against quorum; then a new one in; then a live one out.
func (p *pass) beginChange(members []protocol.Member) {
	var joining []*engine.Machine
	for _, m := range p.wanted(v1.RoleEtcd) {
		if !engine.Has(p.record.Etcd, m.ID) {
			joining = append(joining, m)
		}
	}
	leaving := slices.DeleteFunc(slices.Clone(p.record.Etcd), func(voter engine.Peer) bool { return !p.leaving(voter) })
	dead := slices.IndexFunc(leaving, func(voter engine.Peer) bool {
		m := p.byID[voter.ID]
		return !p.healthy(voter) && (m == nil || m.Link != engine.LinkUnknown)
	})
	next := slices.IndexFunc(joining, p.isUsable)

	switch {
	case len(joining)+len(leaving) == 0 || !p.membersAreKnown(members):
	case dead >= 0:
		p.beginLeaving(leaving[dead])
	case next >= 0 && p.healthyVoters() < len(p.record.Etcd):
		p.wait(joining[next], engine.QuorumAtRisk, "it cannot join etcd while a member is unhealthy",
			"Bring that member back, or remove its machine.")
	case next >= 0:
		p.record.Member = &engine.MemberChange{Peer: joining[next].Peer(), Since: p.now}
	case len(joining) == 0 && len(p.PendingPools) == 0:
		p.beginLeaving(leaving[0])
	}
}

// membersAreKnown reports whether etcd has exactly the voters in the record.
func (p *pass) membersAreKnown(members []protocol.Member) bool {
	if members == nil {
		p.wait(nil, engine.MemberChanging, "etcd's membership cannot change until a quorum of its members answers and agrees",
			"Bring back the etcd machines that are away.")
		return false
	}
	known := len(members) == len(p.record.Etcd)
	for _, voter := range p.record.Etcd {
		known = known && slices.Contains(members, protocol.Member{PeerURL: voter.PeerURL()})
	}
	if !known {
		p.wait(nil, engine.MemberChanging, fmt.Sprintf("etcd's members are not the ones that Stockman gave it: %v", members),
			"Undo the change that was made by hand, with etcdctl.")
	}
	return known
}

func (p *pass) beginLeaving(voter engine.Peer) {
	if p.canSpare(voter) {
		p.record.Member = &engine.MemberChange{Peer: voter, Leaving: true, Since: p.now}
	}
}

// canSpare reports whether the other voters would be a quorum without this one.
// If not, it says so.
func (p *pass) canSpare(voter engine.Peer) bool {
	rest := p.healthyVoters()
	if p.healthy(voter) {
		rest--
	}
	switch {
	case len(p.record.Etcd) == 1:
		p.wait(p.byID[voter.ID], engine.RemovalRefused, "it is the last etcd member, and holds the cluster's data",
			"Add another etcd machine, or delete the cluster.")
	case rest < quorum(len(p.record.Etcd)-1):
		p.wait(p.byID[voter.ID], engine.QuorumAtRisk, "etcd would have no quorum without it",
			"Bring back the unhealthy etcd machines, or remove them first.")
	default:
		return true
	}
	return false
}
