package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// Waits are those of the engine's last pass.
func (w *World) Waits() []engine.Wait {
	if w.server.last == nil {
		return nil
	}
	return w.server.last.Waits
}

// Machines names the Machines that exist.
func (w *World) Machines() []string { return w.names(func(*machine) bool { return true }) }

// ID is a machine's identity.
func (w *World) ID(name string) string { return w.find(name).ID }

// Voters names the machines that truly vote in etcd.
func (w *World) Voters() []string { return w.names(w.votes) }

// Learners names the machines that etcd has as learners, started or not.
func (w *World) Learners() []string {
	return w.names(func(m *machine) bool { member := w.memberAt(m); return member != nil && member.learner })
}

// Working names the machines on which a process truly works.
func (w *World) Working(process string) []string {
	return w.names(func(m *machine) bool { return m.ready(process) })
}

// Stranded names the wanted machines that reach no API server.
func (w *World) Stranded() []string {
	return w.names(func(m *machine) bool { return !m.Deleting && !w.reaches(m, protocol.APIServer) })
}

// ReachesAPI reports whether a machine's balancer leads to a working API server.
func (w *World) ReachesAPI(name string) bool { return w.reaches(w.find(name), protocol.APIServer) }

// Nodes names the Node objects.
func (w *World) Nodes() []string { return slices.Sorted(maps.Keys(w.nodes)) }

// Restarts lists, as "machine/process", each restart that the engine has ordered.
func (w *World) Restarts() []string { return slices.Clone(w.judge.restarts) }

func (w *World) names(test func(*machine) bool) []string {
	var names []string
	for _, m := range w.machines {
		if test(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (w *World) memberAt(m *machine) *member {
	if w.etcd == nil {
		return nil
	}
	if m.peerAt != m.host.Address {
		m.peerURL, m.peerAt = engine.Peer{Address: m.host.Address}.PeerURL(), m.host.Address
	}
	return w.etcd.find(m.peerURL)
}

func (w *World) votes(m *machine) bool {
	member := w.memberAt(m)
	return member != nil && !member.learner
}

// Outdated names the machines that the latest decision has called so.
func (w *World) Outdated() []string {
	return w.names(func(m *machine) bool { return w.server.last != nil && w.server.last.Outdated[m.Name] })
}

func sameIntent(a, b *v1.SelfManaged, process string) bool {
	if a == b {
		return true
	}
	one, other := Component(&a.Components, process), Component(&b.Components, process)
	return maps.Equal(one.ExtraArgs, other.ExtraArgs) && maps.EqualFunc(one.RepeatedArgs, other.RepeatedArgs, slices.Equal) && slices.Equal(one.Env, other.Env) &&
		(!render.IsComponent(process) || a.RestartGeneration == b.RestartGeneration) &&
		(process != protocol.Etcd || reflect.DeepEqual(a.Etcd, b.Etcd)) &&
		(process != protocol.APIServer || reflect.DeepEqual(a.Etcd.External, b.Etcd.External) && reflect.DeepEqual(a.Audit, b.Audit) && reflect.DeepEqual(a.Admission, b.Admission)) &&
		(process != protocol.Kubelet || reflect.DeepEqual(a.DNS.NodeLocalCache, b.DNS.NodeLocalCache)) &&
		(process != render.DNSCache || sameCache(a.DNS, b.DNS)) &&
		(process != render.MetricsServer || a.MetricsServer == b.MetricsServer && reflect.DeepEqual(a.Components.MetricsServer, b.Components.MetricsServer)) &&
		(process != protocol.VirtualIP || a.API.VirtualIP == b.API.VirtualIP)
}

func sameCache(a, b v1.DNS) bool {
	read := func(dns v1.DNS) string {
		return protocol.Hash(v1.DNS{Disabled: dns.Disabled, Upstreams: dns.Upstreams, StubDomains: dns.StubDomains, NodeLocalCache: dns.NodeLocalCache})
	}
	return read(a) == read(b)
}

// unready says how a machine truly falls short of the spec, if it does.
func (w *World) unready(m *machine) string {
	switch {
	case m.Deleting || w.deleting:
		return "is being deleted"
	case !m.connected():
		return "is not connected"
	case m.held == nil || m.applied != m.held:
		return "has not applied a config"
	case m.external != nil && m.external.State != protocol.Ours:
		return "cannot use the external etcd"
	case m.Roles.Has(v1.RoleEtcd) != w.votes(m):
		return "has the wrong place in etcd"
	case m.Roles.Has(v1.RoleControlPlane) != m.ready(protocol.APIServer):
		return "has the wrong place in the control plane"
	}
	outdated := m.held.outdatedBy(w.wanted())
	for i := range m.held.Processes {
		name := m.held.Processes[i].Name
		if p := m.process(name); p == nil || p.healthyFor == 0 || p.hash != m.held.hashes[i] || name == outdated {
			return "does not run " + name + " as it should"
		}
		if w.record == nil || w.record.Operation.Running() {
			continue
		}
		if version := m.held.version(name); version != "" && version != w.record.Pinned.Version {
			return "runs " + name + " at " + version
		}
	}
	if n := w.nodes[m.NodeName]; n == nil || !n.ready || !w.reaches(m, protocol.APIServer) || n.marks != w.marksOf(m) {
		return "has no Ready Node with its marks"
	} else if m.Drained && (n.emptyAt == 0 || w.tick < n.emptyAt) && !m.conduct.upset || n.ours != (m.Drained && !n.theirs) && !w.tidyingUp() {
		return "is not cordoned or drained as it should be"
	}
	return ""
}

// marks is the hash of those that a machine's Node should have, and what that came from.
type marks struct {
	hash, arch   string
	intent       *v1.SelfManaged
	disturbances int
}

func (w *World) marksOf(m *machine) string {
	if held := m.conduct.marks; held.hash == "" || held.intent != w.wanted() || held.disturbances != w.disturbances || held.arch != m.Report.Host.Arch {
		m.conduct.marks = marks{protocol.Hash(render.MarksOf(w.wanted(), &m.Machine)), m.Report.Host.Arch, w.wanted(), w.disturbances}
	}
	return m.conduct.marks.hash
}

// Unsettled says how the cluster truly falls short of its spec, if it does.
func (w *World) Unsettled() string {
	for _, m := range w.machines {
		if why := w.unready(m); why != "" {
			return m.Name + " " + why
		}
	}
	switch {
	case w.deleting:
		return "it is being deleted"
	case w.system == "":
		return "it has no system objects"
	case w.installed.Metrics.Awaited:
		return "its metrics API is not registered"
	case w.etcd != nil && len(w.etcd.members) != len(w.Voters()):
		return "etcd has a member with no machine"
	case w.record != nil && (w.record.Operation != nil || w.record.Parked != nil || w.upgradeDue()) ||
		slices.ContainsFunc(w.requests, func(r *request) bool { return r.ended == "" }):
		return "an operation is unfinished"
	case slices.ContainsFunc(w.machines, func(m *machine) bool { return !w.onHistory(m) || m.past.task != nil || m.past.aside }):
		return "a machine has something of another history"
	case w.cluttered():
		return "etcd's storage needs tending"
	case w.record != nil && (w.record.Member != nil || w.record.Upkeep != nil ||
		slices.ContainsFunc(w.record.Slots, func(s engine.Slot) bool { return s.Purpose != engine.ForUser || s.Stage != v1.StageOut })):
		return "its record holds unfinished work"
	}
	return ""
}

// outcome describes a settled world, but for what depends on timing.
func (w *World) outcome() []string {
	lines := []string{fmt.Sprint("voters ", w.Voters(), ", nodes ", w.Nodes(), ", cordoned ", w.Cordoned(), ", system ", w.installed.Applied(), ", forgotten ", w.forgotten)}
	for _, m := range w.machines {
		for _, p := range m.held.Processes {
			lines = append(lines, m.Name+"/"+p.Name+" "+protocol.Hash(p.Args))
		}
	}
	return append(lines, slices.Sorted(slices.Values(w.judge.restarts))...)
}
