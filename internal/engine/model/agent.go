package model

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// machine is a Machine as the server sees it, and the truth about its host.
type machine struct {
	engine.Machine
	host protocol.Host
	// peerURL is where a member at peerAt would be.
	peerURL, peerAt string
	serial          int
	// enrolAt is when its agent enrols, and goneAt when its host is given back.
	enrolAt, goneAt int

	off, partitioned bool
	// agentAt is when its agent runs again. linkAt is when the link follows a
	// change, coming up or being seen to be down.
	agentAt, linkAt int
	lie             func(*protocol.Report)

	// On its disk. blobs holds when each has arrived, or will.
	held   *config
	blobs  map[string]int
	certs  map[certKey]bool
	member *member
	// plan is its backup plan, if the server has missed that.
	plan *protocol.BackupReport

	// applied is the latest config that had all its programs and certificates.
	applied   *config
	processes []*process
	// What its agent has found, and the reports that are on their way.
	refused *protocol.Refusal
	members []protocol.Member
	node    *protocol.NodeView
	system  *protocol.SystemView
	// external is what it last found at the end of sightedWay.
	external   *protocol.ExternalView
	sightedWay string
	sent       *protocol.Report
	inbox      []delivery

	// survey is the last that this connection was sent, at surveyAt.
	survey   *protocol.Survey
	surveyAt int
	// flaws are what preflight finds wrong with the host, and firewalled is true if
	// others cannot reach it.
	flaws      []string
	firewalled bool
	// task is the last Defragment that its agent took, which ends at taskAt.
	task   string
	taskAt int

	// snapshot is the last that it was asked for, which ends at snapshotAt.
	snapshot   string
	snapshotAt int
	// snapshotFault is why its snapshots fail, and snapshotProblem why that one does.
	snapshotFault, snapshotProblem string
	// fullDisk is as in its report.
	fullDisk string

	past    past
	rolling rolling
	conduct conduct
}

type delivery struct {
	at     int
	report *protocol.Report
}

var errNotConnected = errors.New("its agent is not connected")

func (m *machine) reachable() bool {
	return m.ID != "" && !m.off && !m.partitioned && !m.Released && m.agentAt == 0
}

func (m *machine) connected() bool { return m.reachable() && m.Link == engine.LinkUp }

// order has an agent do something. Its answer is a fresh report.
func (w *World) order(m *machine, do func() error) error {
	if !m.connected() {
		return errNotConnected
	}
	err := do()
	if err == nil && !w.server.answerLost {
		w.takeReport(m)
	}
	return err
}

func (m *machine) admit(cluster string, epoch int64) error {
	switch {
	case m.held == nil:
	case cluster != m.held.Cluster:
		return fmt.Errorf("this machine belongs to cluster %s, not %s", m.held.Cluster, cluster)
	case epoch < m.held.Epoch:
		return fmt.Errorf("epoch %d is older than this machine's, %d", epoch, m.held.Epoch)
	}
	return nil
}

func (w *World) configure(m *machine, work engine.Configure) error {
	given := work.Config
	if err := m.admit(given.Cluster, given.Epoch); err != nil {
		return err
	}
	hashed := work.Hashed()
	c := &config{NodeConfig: given, hash: hashed.Hash(), hashes: hashed.ProcessHashes(), blobs: given.Blobs(), intent: w.wanted()}
	if m.held != nil && c.Epoch == m.held.Epoch && c.hash != m.held.hash {
		return fmt.Errorf("this machine already holds another config of epoch %d", c.Epoch)
	}
	if m.refused = w.try(m, c); m.refused != nil {
		return nil
	}
	c.derive()
	w.checkConfig(m, c)
	m.held = c
	return nil
}

// certKey tells a certificate from those of other rounds.
type certKey struct {
	path  string
	round int
}

func (w *World) sendBlob(m *machine, digest string) {
	if _, sent := m.blobs[digest]; !sent {
		m.blobs[digest] = w.tick + w.within(2)
	}
}

func (m *machine) putCert(work engine.IssueCert) {
	if m.held != nil && slices.ContainsFunc(m.held.Certs, func(c protocol.Cert) bool {
		return c.Path == work.Wanted.Path && c.Authority == string(work.Authority) && reflect.DeepEqual(c.Request, work.Request)
	}) {
		m.certs[certKey{work.Wanted.Path, work.Request.Round}] = true
	}
}

// lacks returns what keeps the held config from being applied. An agent asks
// for certificates only once it has its programs.
func (w *World) lacks(m *machine) (blobs []string, certs []protocol.WantedCert) {
	for _, digest := range m.held.blobs {
		if at, sent := m.blobs[digest]; !sent || at > w.tick {
			blobs = append(blobs, digest)
		}
	}
	for i := range m.held.Certs {
		if cert := &m.held.Certs[i]; len(blobs) == 0 && cert.Signer == "" && !m.certs[certKey{cert.Path, cert.Request.Round}] {
			certs = append(certs, protocol.WantedCert{Path: cert.Path})
		}
	}
	return blobs, certs
}

// runAgent is one tick of an agent's own work, which needs no server.
func (w *World) runAgent(m *machine) {
	if w.watchExternal(m) && m.held != m.applied {
		if blobs, certs := w.lacks(m); len(blobs)+len(certs) == 0 {
			m.applied = m.held
		}
	}
	if m.applied == nil {
		return
	}
	w.watchMembers(m)
	w.supervise(m, w.followHistory(m))
	w.runRoll(m)
	if m.applied.DiscardEtcd && m.member != nil && m.process(protocol.Etcd) == nil && w.rand.IntN(3) == 0 {
		m.member.host, m.member = nil, nil
	}
	watch := &m.applied.Observe
	if (w.tick+m.serial)%pollEvery == 0 {
		if m.members = nil; watch.Etcd != nil && m.ready(protocol.Etcd) {
			m.members = m.member.of.list()
		}
	}
	m.node, m.system = nil, nil
	if n := w.nodes[m.NodeName]; n != nil && watch.Node != nil && w.reaches(m, protocol.APIServer) {
		if m.node = (&protocol.NodeView{Ready: n.ready, Applied: n.marks}); !n.ready && w.lacksNetwork() && m.ready(protocol.Kubelet) {
			m.node.Message = engine.NoNetworkPlugin
		}
	}
	if watch.System != nil && w.system != "" && m.ready(protocol.APIServer) {
		if m.system = (&protocol.SystemView{Applied: w.system}); watch.DNSServer != "" && !w.servesServices(m) {
			m.system.DNSProblem = "no answer"
		}
	}
}

// takeReport gives the server a fresh report, which overtakes those on their way.
func (w *World) takeReport(m *machine) {
	if m.sent = w.report(m); m.Link != engine.LinkUp {
		m.conduct.linkedAt = w.tick
	}
	m.Link, m.Report, m.inbox, w.server.due = engine.LinkUp, m.sent, nil, true
}

func (w *World) setLink(m *machine, link engine.Link) {
	m.Link, m.Report, m.inbox, m.linkAt, m.survey, w.server.due = link, nil, nil, 0, nil, true
}

// silentLink is the link of a machine that this server has not heard from.
func (w *World) silentLink() engine.Link {
	if w.tick < w.server.startAt+grace {
		return engine.LinkUnknown
	}
	return engine.LinkDown
}

// runLink is one tick of a machine's tunnel.
func (w *World) runLink(m *machine) {
	if m.Link == engine.LinkUnknown && w.silentLink() == engine.LinkDown {
		w.setLink(m, engine.LinkDown)
	}
	switch up := m.Link == engine.LinkUp; {
	case up == m.reachable():
		m.linkAt = 0
	case m.linkAt == 0:
		m.linkAt = w.tick + w.within(maxLag)
	case m.linkAt > w.tick:
	case up:
		w.setLink(m, engine.LinkDown)
	default:
		w.takeReport(m)
	}
	if !m.connected() {
		return
	}
	if r := w.report(m); r != m.sent {
		m.sent, m.inbox = r, append(m.inbox, delivery{w.tick + w.rand.IntN(maxLag+1), r})
	}
	for len(m.inbox) > 0 && m.inbox[0].at <= w.tick {
		m.Report, m.inbox, w.server.due = m.inbox[0].report, m.inbox[1:], true
	}
}
