package converge

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

// screenMachines finds the machines that can be given a config, and says why
// the rest cannot.
func (p *pass) screenMachines() {
	if len(p.PendingPools) > 0 {
		p.wait(nil, engine.MachinesPending, "the Machines of pool "+strings.Join(p.PendingPools, ", ")+" do not match it yet",
			"See why with: stockman get events")
	}
	for _, problem := range p.PoolProblems {
		p.wait(nil, engine.PoolProblem, problem, "See: stockman get machines")
	}
	p.awaitSite()
	owners, peers, ranges := p.addressOwners(), p.peers(), p.ownRanges()
	p.usable = make([]*engine.Machine, 0, len(p.Machines))
	for i := range p.Machines {
		m := &p.Machines[i]
		switch {
		case m.Launching != "" && m.Problem == "" && !m.Deleting: // a Node's provider ID is fixed as it registers
			p.wait(m, engine.Provisioning, m.Launching, "See the instance in the cloud's console.")
		case m.Link == engine.LinkUp && !m.Deleting && p.record.Pinned.Programs[m.Report.Host.Arch] == nil && p.Fetching != "":
			p.wait(m, engine.Transferring, "downloading "+p.Fetching, releaseRemedy)
		case m.Link == engine.LinkUp:
			problem := p.unfit(m, owners, ranges)
			if was := formerAddress(m, peers); problem == "" && was != "" {
				p.moved, problem = append(p.moved, m), fmt.Sprintf("its address has changed to %s, and the cluster knows it as %s", m.Report.Host.Address, was)
			}
			if problem == "" && !p.lacksFamily(m) {
				p.usable = append(p.usable, m)
			} else if problem != "" && !m.Deleting {
				p.wait(m, engine.Unfit, problem, "Mend the host, or remove the machine.")
			}
			// This holds nothing back. It comes early since it is the cause of whatever else fails there.
			if m.Report.FullDisk != "" && !fresh(m) && !m.Deleting {
				p.wait(m, engine.DiskFull, "the disk of "+m.Report.FullDisk+" is full", "Free some space there. What has stopped then starts by itself.")
			}
		case m.Deleting: // removal says what it waits for
		case m.Problem != "":
			p.wait(m, engine.HostProblem, m.Problem, "It is retried until it works.")
		case m.Stopped:
			p.wait(m, engine.MachineStopped, "it is powered off", "Start it with: stockman machine start "+m.Name)
		case m.ID == "":
			p.wait(m, engine.Enrolling, "its agent has not enrolled yet", logsRemedy(m, ""))
		case m.Link == engine.LinkUnknown:
			p.wait(m, engine.AwaitingAgent, "its agent has not connected since the server started", logsRemedy(m, ""))
		default:
			p.wait(m, engine.AgentAway, "its agent is not connected", logsRemedy(m, ""))
		}
	}
}

// awaitSite holds nothing back: machines that exist are looked after whatever the cloud says.
func (p *pass) awaitSite() {
	switch {
	case p.Site.Problem != "":
		p.wait(nil, engine.CloudProblem, p.Site.Problem, "It is retried until it works.")
	case p.Site.Pending != "":
		p.wait(nil, engine.Provisioning, p.Site.Pending, "See its work requests in the cloud's console.")
	}
}

// addressOwners maps each address in the record to its holder.
func (p *pass) addressOwners() map[string]engine.Peer {
	owners, peers := make(map[string]engine.Peer, len(p.Machines)), p.peers()
	for _, peer := range peers {
		if p.byID[peer.ID] != nil || !p.lost(nil) {
			owners[peer.Address] = peer
		}
	}
	// The record has no second addresses. Those that servers report come before any worker's.
	for _, peer := range peers {
		if m := p.byID[peer.ID]; m != nil && m.Link == engine.LinkUp && m.Report.Host.Address6 != "" && owners[m.Report.Host.Address6].ID == "" {
			owners[m.Report.Host.Address6] = peer
		}
	}
	return owners
}

// peers lists every machine that the record names, some twice.
func (p *pass) peers() []engine.Peer {
	peers := slices.Concat(p.record.Etcd, p.record.APIs)
	if p.record.Member != nil {
		peers = append(peers, p.record.Member.Peer)
	}
	return peers
}

// isPeer reports whether the record names a machine.
func (p *pass) isPeer(id string) bool {
	return engine.Has(p.record.Etcd, id) || engine.Has(p.record.APIs, id) || p.record.Member != nil && p.record.Member.Peer.ID == id
}

const noCNI = "it has no CNI plugins: install containernetworking-plugins"

// unfit says why a connected machine must not be given a config. If it may, it
// claims its address in owners.
func (p *pass) unfit(m *engine.Machine, owners map[string]engine.Peer, ranges []netip.Prefix) string {
	host := m.Report.Host
	switch {
	case m.Report.Cluster != "" && m.Report.Cluster != p.record.ID:
		return "it holds the data of another cluster, " + m.Report.Cluster
	case m.Report.Epoch > p.record.Epoch:
		return "it holds a newer config than this server knows of"
	case p.record.Pinned.Programs[host.Arch] == nil:
		return strings.TrimSuffix(fmt.Sprintf("release %s has no programs for its architecture, %s: %s", p.record.Pinned.Version, host.Arch, p.ArchProblem), ": ")
	case !path.IsAbs(host.Dir):
		return fmt.Sprintf("its agent's folder, %q, is not an absolute path", host.Dir)
	case host.CNIDir == "" && !fresh(m): // preflight may install them
		return noCNI
	}
	return p.unfitAddresses(m, owners, ranges)
}

// formerAddress is the one that the record has for a machine, if it now has another.
func formerAddress(m *engine.Machine, peers []engine.Peer) string {
	for _, peer := range peers {
		if peer.ID == m.ID && peer.Address != m.Report.Host.Address {
			return peer.Address
		}
	}
	return ""
}

// wanted lists the machines that have a role and are not being deleted.
func (p *pass) wanted(role v1.Role) []*engine.Machine {
	var found []*engine.Machine
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Roles.Has(role) && !m.Deleting {
			found = append(found, m)
		}
	}
	return found
}

func (p *pass) isUsable(m *engine.Machine) bool {
	at, found := slices.BinarySearchFunc(p.usable, nameOf(m), func(other *engine.Machine, name string) int { return strings.Compare(other.Name, name) })
	return found && p.usable[at] == m
}

// gone reports whether a peer's Machine is being deleted, or has been.
func (p *pass) gone(peer engine.Peer) bool {
	m := p.byID[peer.ID]
	return m == nil || m.Deleting
}

// quits reports whether a peer is to give up a role.
func (p *pass) quits(peer engine.Peer, role v1.Role) bool {
	return p.gone(peer) || !p.byID[peer.ID].Roles.Has(role)
}

// leaving reports whether a member is to leave etcd.
func (p *pass) leaving(member engine.Peer) bool { return p.quits(member, v1.RoleEtcd) }
