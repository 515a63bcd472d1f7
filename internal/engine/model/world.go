// Package model is an engine.World in memory: one cluster's Machines, agents,
// processes, etcd and Nodes. It has no clock and does no I/O, and all that
// varies in it is drawn from a seed, so a run can be replayed.
//
// It checks the engine's guarantees as it goes, by what is true in the model
// and not by what the engine was told.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Spans of time, in ticks. A tick stands for a second.
const (
	// maxLag is the longest that a report is on its way, or a dead link looks alive.
	maxLag = 3
	// pollEvery is how often an agent probes a healthy process or lists members.
	pollEvery = 3
	// notice is how long news may take to reach the engine. It is blamed for
	// nothing that is more recent.
	notice = 2*maxLag + pollEvery + 1
	// grace is how long after the server's start a silent machine is unknown.
	grace = 45
)

// World is one cluster and the server that runs it. It is not safe for
// concurrent use.
type World struct {
	// Decide is the engine under test.
	Decide func(time.Time, engine.State) engine.Decision
	// Strike, if set, is called before each side effect, and may name a crash for it or
	// bring about any other fault. saving is nil but for a save. It must change neither record.
	Strike func(action engine.Action, stored, saving *engine.Record) Crash

	seed uint64
	rand *rand.Rand
	tick int
	// began is the time of tick 0, in Unix seconds.
	began int64

	// What the store holds.
	spec                           v1.SelfManaged
	secrets                        engine.Secrets
	deleting, forgotten, hadRecord bool
	version                        string
	requests                       []*request
	paused                         bool
	window                         engine.Window
	patch                          string
	site                           engine.Site
	record                         *engine.Record
	revision, observed             int
	machines                       []*machine
	created, seeds                 int

	// What the cluster holds. etcd is the latest of ensembles.
	ensembles []*ensemble
	etcd      *ensemble
	nodes     map[string]*node
	system    string
	// sealed holds the keys that Secrets are under.
	sealed map[string]bool
	saved  map[string]*saved
	trust  trust
	offers offers
	// userEtcds are by their first URL. presumedOwner has the prefix of any that is new.
	userEtcds     map[string]*userEtcd
	presumedOwner string

	hooksSilent, noAddons bool
	// installed is the last System to be applied, less the keys, which a crash may draw anew.
	installed engine.System

	// strays are the requests on their way, and landing the one that is being carried out.
	strays  []stray
	landing *stray
	stale   *stale
	// intent is what wanted has last returned, and intentAt the count of changes then.
	intent            *v1.SelfManaged
	changes, intentAt int
	// disturbances counts the changes that were not the engine's.
	disturbances int
	// draft is the report that is being made.
	draft protocol.Report

	server server
	life   life
	judge  judge
	log    []Effect
}

// New returns a cluster that has no machines yet.
func New(seed uint64, decide func(time.Time, engine.State) engine.Decision) *World {
	return &World{
		Decide: decide, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), nodes: map[string]*node{}, sealed: map[string]bool{}, saved: map[string]*saved{},
		spec:   v1.SelfManaged{Network: v1.Network{PodCIDRs: []string{"10.42.0.0/16"}, ServiceCIDRs: []string{"10.43.0.0/16"}, Backend: v1.BackendVXLAN}},
		server: server{due: true},
	}
}

// NewRecord returns a first record whose keys and digests are plain text. Each
// private key begins with "private".
func NewRecord(id, version string) *engine.Record {
	r := &engine.Record{Format: engine.RecordFormat, ID: id, Keys: map[engine.KeyUse]engine.Ring{}, Pinned: newPin(version)}
	for _, use := range append([]engine.KeyUse{engine.ServiceAccountKey, engine.EncryptionKey}, engine.Authorities...) {
		r.Keys[use] = engine.Ring{{Name: "k-1", Pair: pki.Pair{
			Cert: fmt.Appendf(nil, "public %s of %s\n", use, id), Key: fmt.Appendf(nil, "private %s of %s\n", use, id),
		}}}
	}
	return r
}

func newPin(version string) engine.Pin {
	const other = "sha256:kube"
	kube := versioned + version
	programs := engine.Programs{
		protocol.APIServer: kube, "kube-controller-manager": kube, "kube-scheduler": kube, protocol.Kubelet: kube, protocol.Proxy: kube,
		protocol.Etcd: other, "etcdctl": other, "etcdutl": other, "kubectl": other, protocol.Containerd: other, "ctr": other,
		"coredns": other, "flannel": other, "metrics-server": other, "containerd-shim-runc-v2": "sha256:shim", "pause": "sha256:shim",
	}
	return engine.Pin{Version: version, Programs: map[string]engine.Programs{"amd64": programs}, Arch: "amd64", Renderer: render.Revision}
}

// Now is the model's time.
func (w *World) Now() time.Time { return time.Unix(w.began+int64(w.tick), 0).UTC() }

// within draws a span of 1 to n ticks.
func (w *World) within(n int) int { return 1 + w.rand.IntN(n) }

func (w *World) find(name string) *machine {
	if at := slices.IndexFunc(w.machines, func(m *machine) bool { return m.Name == name }); at >= 0 {
		return w.machines[at]
	}
	return nil
}

// Observe implements engine.World.
func (w *World) Observe(context.Context) (engine.State, error) {
	s := w.observe()
	if w.observed = w.revision; w.stale != nil {
		s, w.observed = w.observeStale(s), w.stale.revision
	}
	return s, nil
}

func (w *World) observe() engine.State {
	s := engine.State{Name: "model", Spec: w.spec, Secrets: w.secrets, Deleting: w.deleting, Paused: w.paused, Window: w.window, HadRecord: w.hadRecord, Site: w.site}
	s.Gap, s.SpecHash = w.life.gap, w.life.specHash
	s.Machines = make([]engine.Machine, 0, len(w.machines))
	for _, m := range w.machines {
		seen := m.Machine
		if seen.Report != nil && m.lie != nil {
			report := *seen.Report
			m.lie(&report)
			seen.Report = &report
		}
		s.Machines = append(s.Machines, seen)
	}
	if s.Deleting {
		return s
	}
	if s.Record = w.Record(); s.Record == nil && !s.HadRecord {
		w.seeds++
		s.Seed = NewRecord(fmt.Sprint("c-", w.seeds), somePatch(cmp.Or(w.version, "v1.37.2")))
	}
	w.observeOperations(&s)
	w.observeRoll(&s)
	w.observeFetch(&s)
	return s
}

// ErrConflict is Save's answer if the record has changed since Observe.
var ErrConflict = errors.New("the record has changed since it was read")

// Save implements engine.World.
func (w *World) Save(_ context.Context, r *engine.Record) error {
	return w.effect(engine.Action{Reason: "save the record"}, r, func() error {
		if w.observed != w.revision {
			return ErrConflict
		}
		w.checkSave(r)
		w.checkWindow(r)
		w.setRecord(r.Clone())
		return nil
	})
}

func (w *World) setRecord(r *engine.Record) {
	w.record = r
	w.revision++
	w.changes++
}

// Record returns a copy of the stored record, or nil.
func (w *World) Record() *engine.Record {
	if w.record == nil {
		return nil
	}
	return w.record.Clone()
}

// Do implements engine.World.
func (w *World) Do(_ context.Context, action engine.Action) error {
	return w.effect(action, nil, func() error {
		m := w.find(action.Machine)
		if m == nil && action.Machine != "" {
			return errNotConnected
		}
		return w.do(m, action.Work)
	})
}

func (w *World) do(m *machine, work engine.Work) error {
	switch work := work.(type) {
	case engine.Configure:
		return w.order(m, func() error { return w.configure(m, work) })
	case engine.ChangeMember:
		return w.order(m, func() error { return w.changeMember(m, work.Task) })
	case engine.IssueCert:
		return w.order(m, func() error { m.putCert(work); return nil })
	case engine.SendBlob:
		return w.order(m, func() error { w.sendBlob(m, work.Digest); return nil })
	case engine.TakeSnapshot:
		return w.order(m, func() error { return w.takeSnapshot(m, work.Task) })
	case engine.Fetch:
		w.startFetch(work)
	case engine.Prepare:
		return w.order(m, func() error { return w.prepare(m, work.Task) })
	case engine.StartChore:
		w.startChore(m, work)
	case engine.Survey:
		return w.order(m, func() error { w.takeSurvey(m, work.Survey); return nil })
	case engine.Cordon:
		return w.cordon(m, work)
	case engine.Drain:
		return w.drain(m, work)
	case engine.MarkNode:
		if err := w.reachAPI(m); err != nil {
			return err
		}
		if w.nodes[work.Node] == nil {
			return fmt.Errorf("there is no Node %s", work.Node)
		}
		w.nodes[work.Node].marks = protocol.Hash(work.Marks)
	case engine.InstallSystem:
		if err := w.reachAPI(m); err != nil {
			return err
		}
		w.system, w.installed = work.System.Applied(), work.System
		w.installed.Metrics.CA = nil
	case engine.Release:
		return w.release(m, work)
	case engine.DeleteMachine:
		m.Deleting, w.server.due = true, true
	case engine.Forget:
		if w.site.Exists {
			return errors.New("the cloud still holds what only this cluster can find")
		} else if len(w.machines) == 0 {
			w.setRecord(nil)
			w.forgotten = true
		}
	default:
		return fmt.Errorf("unknown work %T", work)
	}
	return nil
}

func (w *World) reachAPI(via *machine) error {
	if via == nil || !via.connected() {
		return errNotConnected
	}
	if !via.ready(protocol.APIServer) {
		return errors.New("its API server does not answer")
	}
	if w.Full() {
		return errNoSpace
	}
	return nil
}

func (w *World) release(m *machine, work engine.Release) error {
	if m.Released {
		return nil
	}
	w.checkRelease(m)
	if work.Via != "" {
		if err := w.reachAPI(w.find(work.Via)); err != nil {
			return err
		}
		delete(w.nodes, work.Node)
	}
	m.Released, m.goneAt = true, w.tick+w.within(3)
	w.setLink(m, w.silentLink())
	return nil
}
