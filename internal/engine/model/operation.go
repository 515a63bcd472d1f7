package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// request is an Operation, and ended the phase that its status shows.
type request struct {
	engine.Request
	ended v1.OperationPhase
}

// Request creates an Operation.
func (w *World) Request(name string, spec v1.OperationSpec) {
	w.requests = append(w.requests, &request{Request: engine.Request{UID: types.UID(name), Name: name, OperationSpec: spec}})
	w.disturb()
}

func (w *World) requested(name string) *request {
	return w.requests[slices.IndexFunc(w.requests, func(r *request) bool { return r.Name == name })]
}

// Cancel asks for an Operation to end.
func (w *World) Cancel(name string) {
	w.requested(name).Cancel = true
	w.disturb()
}

// Ended is how an Operation has ended, or empty.
func (w *World) Ended(name string) v1.OperationPhase { return w.requested(name).ended }

// SetVersion sets the version in the spec.
func (w *World) SetVersion(version string) {
	w.version, w.judge.upgraded = version, w.judge.upgraded || w.record != nil
	w.disturb()
}

// FailSnapshots makes a machine's later snapshots fail with a problem, or with none succeed.
func (w *World) FailSnapshots(name, problem string) {
	w.with(name, func(m *machine) { m.snapshotFault = problem })
}

// FillDisk has a machine report that a folder's disk is full, or with "" that none is.
func (w *World) FillDisk(name, folder string) {
	w.with(name, func(m *machine) { m.fullDisk = folder })
}

// Snapshots counts those that have been taken.
func (w *World) Snapshots() int { return w.judge.snapshots }

// Sealed names the keys that Secrets are under.
func (w *World) Sealed() []string { return slices.Sorted(maps.Keys(w.sealed)) }

// somePatch stands for the release that a version or a minor means.
func somePatch(version string) string {
	v, _ := kubeversion.Parse(version) // the spec's has been checked
	v.Patch = max(v.Patch, 0)
	return v.String()
}

func (w *World) observeOperations(s *engine.State) {
	s.Version, s.Chore = w.version, w.server.chore.ChoreResult
	for _, r := range w.requests {
		if r.ended == "" {
			s.Requests = append(s.Requests, r.Request)
		}
	}
	if s.Record == nil {
		return
	}
	if next := w.nextVersion(w.version); next != "" {
		w.judge.upgraded = w.judge.upgraded || w.window.Follows(w.version, s.Record.Pinned.Version)
		s.Next = new(newPin(somePatch(next)))
		for arch := range s.Record.Pinned.Programs {
			s.Next.Programs[arch] = s.Next.Programs[s.Next.Arch]
		}
	}
	if c := s.Record.Operation; c.Running() {
		if step, _ := operation.Following(c); step.Needs != nil {
			s.Fresh = engine.Fresh{}
			for _, use := range step.Needs {
				name := "new-" + cmp.Or(string(c.UID), protocol.Hash(s.Record.Keys[use]))
				s.Fresh[use] = engine.Key{Name: name, Pair: pki.Pair{Cert: fmt.Appendf(nil, "public %s %s\n", use, name), Key: fmt.Appendf(nil, "private %s %s\n", use, name)}}
			}
		}
	}
	w.trust.resealed = w.trust.resealed || w.spec.SecretsEncryption.Disabled || slices.ContainsFunc(s.Record.Keys[engine.EncryptionKey], engine.Key.Clear)
}

// noteEnds is the controller's writing of Operations' status.
func (w *World) noteEnds(record *engine.Record) {
	for _, r := range w.requests {
		switch c := cursorOf(record, r.UID); {
		case r.ended != "":
		case c != nil && !c.Running():
			r.ended, w.server.due = c.Phase, true
		case c == nil && r.Cancel:
			r.ended, w.server.due = v1.PhaseCancelled, true
		}
	}
}

// cursorOf returns an Operation's, parked or not, or nil. So may the record be.
func cursorOf(record *engine.Record, uid types.UID) *engine.Cursor {
	if record == nil {
		return nil
	} else if at := slices.IndexFunc(record.Parked, func(c *engine.Cursor) bool { return c.UID == uid }); at >= 0 {
		return record.Parked[at]
	} else if c := record.Operation; c != nil && c.UID == uid {
		return c
	}
	return nil
}

func (w *World) takeSnapshot(m *machine, task protocol.SnapshotTask) error {
	err := m.admit(task.Cluster, task.Epoch)
	if err == nil && m.snapshot != task.ID {
		m.snapshot, m.snapshotAt, m.snapshotProblem = task.ID, w.tick+w.within(4), m.snapshotFault
	}
	return err
}

func (w *World) snapshotResult(m *machine) *protocol.SnapshotResult {
	switch {
	case m.snapshot == "":
		return nil
	case w.tick < m.snapshotAt:
		return &protocol.SnapshotResult{ID: m.snapshot}
	case m.snapshotProblem != "":
		return &protocol.SnapshotResult{ID: m.snapshot, Problem: m.snapshotProblem}
	}
	return &protocol.SnapshotResult{ID: m.snapshot, Name: "snapshot-" + m.snapshot}
}

// chore is the one that the server is doing, which ends at endAt.
type chore struct {
	engine.ChoreResult
	kind  engine.Chore
	via   *machine
	endAt int
}

func (w *World) startChore(via *machine, work engine.StartChore) {
	if w.server.chore.Token != work.Token {
		w.server.chore = chore{engine.ChoreResult{Token: work.Token}, work.Chore, via, w.tick + w.within(4)}
	}
}

// runOperations is one tick of snapshots and chores, and of users writing Secrets.
func (w *World) runOperations() {
	for _, m := range w.machines {
		if m.snapshotAt == w.tick && m.snapshotProblem == "" {
			w.judge.snapshots++
		}
		if p := m.process(protocol.APIServer); m.ready(protocol.APIServer) && len(p.of.ring) > 0 {
			w.sealed[p.of.ring[0]] = true
		}
	}
	w.followTrust()
	c := &w.server.chore
	if c.Token == "" || c.Done || w.tick < c.endAt {
		return
	}
	c.Done, w.server.due = true, true
	switch err := w.reachAPI(c.via); {
	case c.kind == engine.VerifySecrets:
		if active := w.record.Keys[engine.EncryptionKey].Active().Name; !slices.Equal(w.Sealed(), []string{active}) {
			c.Problem = "a Secret is not under the new key"
		}
	case err != nil:
		c.Problem = err.Error()
	case c.kind == engine.RewriteSecrets:
		w.sealed = map[string]bool{c.via.process(protocol.APIServer).of.ring[0]: true}
	default:
		c.Done = w.endTrustChore(c)
	}
}

// versioned begins the digest of a Kubernetes program, and its version ends it.
const versioned = "sha256:kube@"

// version is that of one of Kubernetes' programs in a config, or empty.
func (c *config) version(program string) string {
	if version, ok := strings.CutPrefix(c.Programs[program], versioned); ok {
		return version
	}
	return ""
}

// pending reports whether an Operation of a kind has yet to end.
func (w *World) pending(kind v1.OperationType) bool {
	return slices.ContainsFunc(w.requests, func(r *request) bool { return r.Type == kind && r.ended == "" })
}

func (w *World) asked(kind v1.OperationType) bool {
	return slices.ContainsFunc(w.requests, func(r *request) bool { return r.Type == kind })
}

// hasCause reports whether the user has done anything that accounts for a restart.
func (w *World) hasCause(held, next *config, p protocol.Process) bool {
	return !sameIntent(held.intent, next.intent, p.Name) || w.wasAsked(held, next, p) || w.wasRolled(held, next, p) ||
		p.Name == protocol.APIServer && held.way() != next.way() ||
		slices.Contains(followers, p.Name) && w.hasCause(held, next, protocol.Process{Name: protocol.APIServer})
}

// followers restart with their machine's API server.
var followers = []string{"kube-controller-manager", "kube-scheduler"}

// wasAsked reports whether an upgrade or an operation accounts for a restart.
func (w *World) wasAsked(held, next *config, p protocol.Process) bool {
	return w.judge.upgraded && held.version(p.Name) != next.version(p.Name) ||
		w.asked(v1.OperationRotateCA) && p.Name != "balancer" && p.Name != protocol.Containerd ||
		w.asked(v1.OperationRotateServiceAccountKeys) && slices.Contains([]string{protocol.APIServer, "kube-controller-manager", protocol.Kubelet}, p.Name) ||
		w.resealing() && !slices.Equal(held.ring, next.ring) && p.Name == protocol.APIServer ||
		w.asked(v1.OperationRotateCertificates) && p.Name == protocol.Kubelet && w.record.Pinned.Version < "v1.32"
}

// lasting returns the rings that nobody has asked to rotate.
func (w *World) lasting(keys map[engine.KeyUse]engine.Ring) map[engine.KeyUse]engine.Ring {
	keys = maps.Clone(keys)
	maps.DeleteFunc(keys, func(use engine.KeyUse, _ engine.Ring) bool {
		return use == engine.EncryptionKey && w.resealing() || use == engine.ServiceAccountKey && w.asked(v1.OperationRotateServiceAccountKeys) ||
			slices.Contains(engine.Authorities, use) && w.asked(v1.OperationRotateCA)
	})
	return keys
}

func (w *World) resealing() bool {
	return w.trust.resealed || w.asked(v1.OperationRotateEncryptionKeys)
}

func (w *World) checkUpgrade(m *machine, next *config) {
	next.addClear()
	if m.held != nil && m.held.version(protocol.APIServer) != "" && next.version(protocol.APIServer) > m.held.version(protocol.APIServer) && w.judge.snapshots == 0 &&
		w.spec.Etcd.External == nil {
		w.violate(Skew, "%s was upgraded with no snapshot taken", m.Name)
	}
}

// checkServers judges every API server that runs, against the others, the kubelets
// and the Secrets.
func (w *World) checkServers() {
	machines := w.present()
	w.checkTrust()
	minor := func(m *machine, name string) (int, bool) {
		p := m.process(name)
		if !w.up(p) || m.Released {
			return 0, false
		}
		if p.minor == 0 {
			v, _ := kubeversion.Parse(p.of.version(name)) // a real program has none
			p.minor = v.Minor
		}
		return p.minor, p.minor > 0
	}
	for _, m := range machines {
		own, runs := minor(m, protocol.APIServer)
		if !runs {
			continue
		}
		for key := range w.sealed {
			if !slices.Contains(m.process(protocol.APIServer).of.ring, key) {
				w.violate(Readable, "%s cannot read the Secrets under key %s", m.Name, key)
			}
		}
		for _, other := range machines {
			if theirs, runs := minor(other, protocol.APIServer); runs && theirs > own+1 {
				w.violate(Skew, "the API servers of %s and %s are %d minors apart", m.Name, other.Name, theirs-own)
			}
			if theirs, runs := minor(other, protocol.Kubelet); runs && (theirs > own || theirs < own-1) {
				w.violate(Skew, "the kubelet of %s is at minor %d, and the API server of %s at %d", other.Name, theirs, m.Name, own)
			}
		}
	}
}
