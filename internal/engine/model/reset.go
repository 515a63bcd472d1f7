package model

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// saved is a snapshot that can be restored, or with a problem one that cannot.
type saved struct {
	engine.Source
	problem string
	nodes   []string
	system  string
	// installed is what system stands for.
	installed engine.System
	sealed    map[string]bool
	writes    int
}

// SaveSnapshot stores the cluster as it is, under a name.
func (w *World) SaveSnapshot(name string) {
	settings := *w.wanted()
	w.saved[name] = &saved{
		Source: engine.Source{
			Database: "sha256:" + name, Revision: w.etcd.revision(), Version: w.record.Pinned.Version, Keys: w.record.Keys[engine.EncryptionKey], Settings: settings,
		},
		nodes: w.Nodes(), system: w.system, installed: w.installed, sealed: maps.Clone(w.sealed), writes: w.etcd.writes,
	}
}

// Suppose has a preview take a snapshot, which it cannot open, for one of the cluster as it is.
func (w *World) Suppose(name string) {
	w.saved[name] = &saved{
		Source: engine.Source{Database: "sha256:" + name, Version: w.record.Pinned.Version, Settings: *w.wanted()}, nodes: w.Nodes(), system: w.system, sealed: map[string]bool{},
	}
}

// CopySnapshot takes one from another cluster.
func (w *World) CopySnapshot(name string, from *World) { w.saved[name] = from.saved[name] }

// DamageSnapshot makes one fail when it is next fetched.
func (w *World) DamageSnapshot(name, problem string) { w.saved[name].problem = problem }

// FailPreparing makes a machine unable to make a member's data, or with no problem able.
func (w *World) FailPreparing(name, problem string) {
	w.with(name, func(m *machine) { m.past.fault = problem })
}

// Writes counts those that etcd's present history holds.
func (w *World) Writes() int { return w.etcd.writes }

// Held counts the writes that a machine's member holds.
func (w *World) Held(name string) int { return w.find(name).member.writes }

// SetAside names the machines that keep an old history's data.
func (w *World) SetAside() []string { return w.names(func(m *machine) bool { return m.past.aside }) }

// wanted is the spec, or what a restore has put in its place. It must not be changed.
func (w *World) wanted() *v1.SelfManaged {
	if w.landing != nil {
		return w.landing.intent
	}
	if w.intent == nil || w.intentAt != w.changes {
		// Most checks are answered by the pointer, so it is kept for as long as it can be.
		if spec, _ := w.record.Wanted(w.spec, w.version); !reflect.DeepEqual(&spec, w.intent) {
			w.intent = &spec
		}
		w.intentAt = w.changes
	}
	return w.intent
}

// fetch is the server's, which ends at endAt.
type fetch struct {
	engine.Fetch
	endAt int
}

func (w *World) startFetch(work engine.Fetch) {
	if w.server.fetch.UID != work.UID {
		w.server.fetch = fetch{work, w.tick + w.within(4)}
	}
}

func (w *World) observeFetch(s *engine.State) {
	f := w.server.fetch
	s.Fetched.UID = f.UID
	switch found := w.saved[f.Restore.SnapshotName]; {
	case f.UID == "" || w.tick < f.endAt:
	case found == nil:
		s.Fetched.Problem = "it is missing"
	case found.problem != "":
		s.Fetched.Problem = found.problem
	default:
		s.Fetched.Source = &found.Source
		if s.Seed != nil && f.Restore.Mode != v1.RestoreData {
			s.Seed.Pinned = newPin(found.Version)
		} else if s.Record != nil && s.Record.Operation.Running() && s.Record.Operation.UID == f.UID {
			s.Next = new(newPin(found.Version))
		}
	}
}

// past is what a machine has of other histories than its config's.
type past struct {
	// number is the history of the data on its disk.
	number int64
	// aside is true while it keeps an earlier one's data, and fenced is a later one that
	// it has seen for itself.
	aside  bool
	fenced int64
	// task is its agent's latest, which ends at endAt once it has its blobs. made are
	// those whose data is on its disk.
	task  *protocol.PrepareTask
	endAt int
	made  map[string]*protocol.NewMember
	fault string
	// epoch and askedAt are those of the last task. They outlast an agent, since no request does.
	epoch   int64
	askedAt time.Time
}

func (w *World) prepare(m *machine, task protocol.PrepareTask) error {
	if err := m.admit(task.Cluster, task.Epoch); err != nil {
		return err
	} else if task.Epoch < m.past.epoch && w.Now().Sub(m.past.askedAt) < protocol.PrepareFence {
		return fmt.Errorf("epoch %d is older than that of this machine's last task, %d", task.Epoch, m.past.epoch)
	}
	switch m.past.epoch, m.past.askedAt = task.Epoch, w.Now(); {
	case task.ID == "":
		m.past.task, m.past.made = nil, nil
	case m.past.task == nil || m.past.task.ID != task.ID:
		m.past.task, m.past.endAt = &task, 0
	}
	return nil
}

// prepared is the result of a machine's task, which it also moves on.
func (w *World) prepared(m *machine) *protocol.PrepareResult {
	task := m.past.task
	if task == nil {
		return nil
	}
	result, own := &protocol.PrepareResult{ID: task.ID}, task.Inspect || task.Member != nil && task.Member.Database == ""
	for _, digest := range append(slices.Compact(slices.Sorted(maps.Values(task.Programs))), cmp.Or(task.Member, &protocol.NewMember{}).Database) {
		if at, sent := m.blobs[digest]; digest != "" && (!sent || at > w.tick) {
			result.Missing = append(result.Missing, digest)
		}
	}
	if m.past.endAt == 0 && result.Missing == nil {
		m.past.endAt = w.tick + w.within(3)
	}
	switch result.Done = m.past.endAt > 0 && w.tick >= m.past.endAt; {
	case !result.Done || m.past.made[task.ID] != nil:
	case m.past.fault != "":
		result.Problem = m.past.fault
	case own && (m.member == nil || m.process(protocol.Etcd) != nil):
		result.Problem = "it has no stopped member"
	case task.Inspect:
		result.Term, result.Index = 1, uint64(m.member.writes)
	case task.Member != nil:
		m.past.made = map[string]*protocol.NewMember{task.ID: task.Member}
	}
	return result
}

// followHistory takes up the history of the machine's config, and reports whether that
// is done, so that its processes may start.
func (w *World) followHistory(m *machine) bool {
	h := m.applied.History
	if h.Number > m.past.number {
		if slices.ContainsFunc(m.processes, func(p *process) bool { return protocol.Process{Name: p.name}.OfHistory() }) {
			return false
		}
		founder := m.past.made[h.Data]
		if h.Data != "" && founder == nil {
			w.violate(CheckFirst, "%s was told to start on data that it has not made", m.Name)
			return false
		}
		old := m.member
		if m.past.number, m.member, m.members = h.Number, nil, nil; old != nil {
			m.past.aside, old.host = true, nil
		}
		if founder != nil {
			w.refound(m, founder, old)
		}
	}
	if m.past.aside && !h.KeepOld {
		if m.past.aside = false; !w.etcd.served && w.etcd.number == h.Number {
			w.violate(CheckFirst, "%s deleted its old data before the new had served", m.Name)
		}
	}
	return m.past.fenced <= h.Number
}

// watchMembers is an agent's own look at its peers' certificates.
func (w *World) watchMembers(m *machine) {
	for _, peer := range w.machines {
		if peer.member != nil && peer.member.of.number > m.past.fenced && w.alive(peer.member) && slices.ContainsFunc(m.applied.Observe.Members, func(e protocol.Endpoint) bool {
			return strings.Contains(e.URL, "//"+peer.host.Address+":")
		}) {
			m.past.fenced = peer.member.of.number
		}
	}
}

// refound makes a machine a founder of a new history, which the first of them begins.
func (w *World) refound(m *machine, founder *protocol.NewMember, own *member) {
	origin := founder.Token + founder.InitialCluster
	at := slices.IndexFunc(w.ensembles, func(e *ensemble) bool { return e.origin == origin })
	if at < 0 {
		e := &ensemble{origin: origin, number: founder.Revision}
		for entry := range strings.SplitSeq(founder.InitialCluster, ",") {
			_, url, _ := strings.Cut(entry, "=")
			e.members = append(e.members, &member{of: e, url: url, started: true})
		}
		w.checkRefounding(e)
		if snapshot := w.saved[strings.TrimPrefix(founder.Database, "sha256:")]; snapshot != nil {
			e.writes, w.system, w.sealed, w.nodes = snapshot.writes, snapshot.system, maps.Clone(snapshot.sealed), map[string]*node{}
			w.installed = snapshot.installed
			for _, name := range snapshot.nodes {
				w.nodes[name] = &node{}
			}
		} else if e.writes = own.writes; e.writes < w.judge.surviving {
			w.violate(CheckFirst, "etcd was recovered with %d writes, though a survivor held %d", e.writes, w.judge.surviving)
		}
		at, w.etcd, w.ensembles = len(w.ensembles), e, append(w.ensembles, e)
	}
	if m.member = w.ensembles[at].find(founder.PeerURL); m.member != nil {
		m.member.host, m.member.writes = m, w.ensembles[at].writes
	}
}

// tidyUp is the chore's effect.
func (w *World) tidyUp() {
	maps.DeleteFunc(w.nodes, func(name string, n *node) bool {
		m := w.find(name)
		if m != nil && !m.Drained {
			if _, held := w.slot(m); !held {
				n.ours = false
			}
		}
		return m == nil
	})
}

// resetting reports whether a config stops a machine for a reset, or starts it after one.
func resetting(held, next *config) bool {
	halted := func(c *config) bool {
		return len(c.Processes) > 0 && !slices.ContainsFunc(c.Processes, protocol.Process.OfHistory)
	}
	return halted(held) || halted(next) || next.History.Number > held.History.Number
}

// checkHalt judges a config that is resetting.
func (w *World) checkHalt(m *machine, next *config) {
	m.conduct.out = nil
	for _, each := range w.machines {
		each.conduct.upset = true
	}
	for _, p := range m.held.Processes {
		if p.OfHistory() && next.process(p.Name) == "" {
			w.judge.restarts = append(w.judge.restarts, m.Name+"/"+p.Name)
		}
	}
	// One that is late cannot be recalled, but the engine must still reckon with it.
	reckoned := w.landing != nil && w.landing.halted && w.record.Unslotted[m.ID].Epoch >= next.Epoch
	if m.held.History.Number == w.record.History.Number && m.held.process(protocol.Kubelet) != "" && !w.record.Halted && !reckoned {
		w.violate(Intent, "%s was stopped with no reset under way", m.Name)
	}
}

// checkReset judges a record that takes a reset a step further.
func (w *World) checkReset(r *engine.Record) {
	if r.Halted && !w.record.Halted && r.Operation.Type == v1.OperationRestore && !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.past.made != nil }) {
		w.violate(CheckFirst, "the cluster was stopped before any machine had the snapshot's data")
	}
	if r.History.Number == w.record.History.Number {
		return
	}
	w.judge.surviving = 0
	for _, m := range w.machines {
		m.conduct.out, m.rolling.out = nil, false // a reset ends every slot
		if !m.connected() || w.tick-m.conduct.linkedAt <= notice {
			continue
		}
		if m.process(protocol.Etcd) != nil || m.process(protocol.APIServer) != nil {
			w.violate(OneHistory, "a new history began while %s served the old", m.Name)
		}
		if m.member != nil && m.member.of == w.etcd && !m.member.removed && m.past.fault == "" {
			w.judge.surviving = max(w.judge.surviving, m.member.writes)
		}
	}
	for use, ring := range w.record.Keys {
		if r.Keys[use].Active().Name != ring.Active().Name {
			w.violate(CheckFirst, "a reset replaced the key %s", use)
		}
	}
}

func (w *World) checkRefounding(e *ensemble) {
	for _, old := range w.ensembles {
		if old.revision() >= e.number {
			w.violate(OneHistory, "a history began at revision %d, though %d had been served", e.number, old.revision())
		}
	}
}

// onHistory reports whether a machine has taken up the record's.
func (w *World) onHistory(m *machine) bool {
	return w.record == nil || m.past.number == w.record.History.Number
}

// present lists the machines that have. The rest are judged by their fences.
func (w *World) present() []*machine {
	if missed := func(m *machine) bool { return !w.onHistory(m) }; slices.ContainsFunc(w.machines, missed) {
		return slices.DeleteFunc(slices.Clone(w.machines), missed)
	}
	return w.machines
}

// checkFences judges the machines that have missed a reset: once one could know, from
// the server or from a peer, it must serve nobody; and nobody else may ever use it.
func (w *World) checkFences() {
	for _, m := range w.machines {
		if w.onHistory(m) || m.applied == nil {
			m.conduct.staleFor = 0
			continue
		}
		serves := m.ready(protocol.Etcd) || m.ready(protocol.APIServer)
		if streak(&m.conduct.staleFor, serves && m.agentAt == 0 && (m.past.fenced > m.past.number || m.connected() && w.server.last != nil && !w.unheard())) > 2*notice {
			w.violate(OneHistory, "%s has missed a reset, and still serves", m.Name)
		}
		for _, other := range w.machines {
			if serves && other.applied != nil && w.onHistory(other) && other.applied.leadsTo(m) {
				w.violate(OneHistory, "%s uses %s, which has missed a reset", other.Name, m.Name)
			}
		}
	}
}

// fencing reports whether an effect may be part of stopping a machine that has missed a reset.
func (w *World) fencing(action engine.Action) bool {
	_, configures := action.Work.(engine.Configure)
	return slices.ContainsFunc(w.machines, func(m *machine) bool {
		return !w.onHistory(m) && (action.Work == nil || configures && m.Name == action.Machine)
	})
}

func (w *World) unheard() bool {
	return slices.ContainsFunc(w.machines, func(m *machine) bool { return m.Link == engine.LinkUnknown })
}

// upgradeDue reports whether the cluster should be on another version.
func (w *World) upgradeDue() bool {
	_, version := w.record.Wanted(w.spec, w.version)
	return w.nextVersion(version) != ""
}
