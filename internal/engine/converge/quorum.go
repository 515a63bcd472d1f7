package converge

import (
	"fmt"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

func quorum(voters int) int { return voters/2 + 1 }

func (p *pass) healthy(voter engine.Peer) bool { return p.serving(voter, protocol.Etcd) }

func (p *pass) healthyVoters() int {
	n := 0
	for _, voter := range p.record.Etcd {
		if p.healthy(voter) {
			n++
		}
	}
	return n
}

// noVoterWorks is false while one has yet to be probed, as when its agent has just restarted.
func (p *pass) noVoterWorks() bool {
	return p.healthyVoters() == 0 && !slices.ContainsFunc(p.record.Etcd, func(voter engine.Peer) bool {
		m := p.byID[voter.ID]
		if !p.isUsable(m) {
			return false
		}
		etcd := m.Report.Process(protocol.Etcd)
		return etcd.State == protocol.Starting && etcd.Message == ""
	})
}

// foundEtcd chooses the first members, all together, and reports whether there
// are any.
func (p *pass) foundEtcd() bool {
	p.record.Formed = p.record.Formed || p.healthyVoters() > 0
	if p.dropFailedFounders(); len(p.record.Etcd) > 0 {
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

// dropFailedFounders gives up on an etcd that has never formed and never can,
// because too many of its founders are dead and deleted. It holds no data. A
// founder remembers its peers, so none can be part of the next attempt.
func (p *pass) dropFailedFounders() {
	var staying []string
	possible := 0
	for _, founder := range p.record.Etcd {
		if !p.gone(founder) {
			staying = append(staying, founder.Name)
		}
		if m := p.byID[founder.ID]; m != nil && (!m.Deleting || m.Link != engine.LinkDown) {
			possible++
		}
	}
	switch {
	case p.record.Formed || possible >= quorum(len(p.record.Etcd)) || p.apiMachine() != nil:
	case len(staying) > 0:
		p.wait(nil, engine.RemovalRefused, "etcd has never formed, and cannot without the machines that were deleted",
			"Bring them back, or replace "+strings.Join(staying, ", ")+" too.")
	default:
		p.record.Etcd = nil
	}
}

func (p *pass) missingRole(role v1.Role) {
	p.wait(nil, engine.RoleMissing, fmt.Sprintf("no machine has the %s role", role),
		fmt.Sprintf("Add one with: stockman machine add %s --roles %s", p.Name, role))
}

// canSpare reports whether the other voters would be a quorum without this one.
// If not, it says so.
func (p *pass) canSpare(voter engine.Peer) bool {
	switch {
	case len(p.record.Etcd) == 1:
		p.wait(p.byID[voter.ID], engine.RemovalRefused, "it is the last etcd member, and holds the cluster's data",
			"Add another etcd machine, or delete the cluster.")
	case p.dependableVoters(voter.ID) < quorum(len(p.record.Etcd)-1):
		p.wait(p.byID[voter.ID], engine.QuorumAtRisk, "etcd would have no quorum without it",
			"Bring back the unhealthy etcd machines, or remove them first.")
	default:
		return true
	}
	return false
}

// dependableVoters counts the voters, but for one machine, that are healthy and
// not about to stop or pause.
func (p *pass) dependableVoters(except string) int {
	n := 0
	for _, voter := range p.record.Etcd {
		if voter.ID != except && p.healthy(voter) && !p.restartInDoubt(voter.ID) && !p.defragmenting(voter.ID) {
			n++
		}
	}
	return n
}
