package converge

import (
	"fmt"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/protocol"
)

// firstNFTables is the first minor whose kube-proxy has that mode with no feature gate.
const firstNFTables = 31

// fetch returns how the fetching of a request's snapshot has ended, if it has.
func (p *pass) fetch(work engine.Fetch) engine.Fetched {
	if p.Fetched.UID != work.UID {
		p.act(nil, work, "fetch snapshot %s", work.Restore.SnapshotName)
		return engine.Fetched{}
	}
	return p.Fetched
}

// awaitsSnapshot reports whether a cluster with no record must not be given one yet,
// since it is to begin from a snapshot, which has its keys.
func (p *pass) awaitsSnapshot() bool {
	switch r := engine.NextReset(p.Requests, nil); {
	case p.external(): // beginReset refuses it
		return false
	case r != nil && r.Restore != nil && p.Paused:
		p.wait(nil, engine.Paused, "it is paused, with work to do", "Go on with: stockman resume "+p.Name)
	case r != nil && r.Restore != nil:
		if p.fetch(engine.Fetch{UID: r.UID, Restore: *r.Restore}).Source != nil {
			return false
		}
		p.wait(nil, engine.Operating, "operation "+r.Name+", step Fetch: trying snapshot "+r.Restore.SnapshotName, "See the server's log.")
	case p.Unrestored != "":
		p.wait(nil, engine.StepFailing, "it was to begin from a snapshot, and Operation "+p.Unrestored+" has not succeeded",
			"Restore it again. To create it empty, delete its Operations of type Restore.")
	default:
		return false
	}
	for i := range p.Machines {
		p.wait(&p.Machines[i], engine.Queued, "waiting for the snapshot", "")
	}
	return true
}

// fetched reports whether the snapshot has been tried, and fits the cluster.
func (p *pass) fetched(c *engine.Cursor) bool {
	wish := c.Reset.Restore
	found := p.fetch(engine.Fetch{UID: c.UID, Restore: *wish})
	if found.Source != nil {
		found.Problem = p.misfit(found.Source, wish.Mode)
	}
	switch {
	case found.Problem != "":
		p.abandon(c, v1.PhaseFailed, found.Problem)
	case found.Source == nil:
		p.working(c, "trying snapshot "+wish.SnapshotName, "See the server's log.")
	case !restoresVersion(wish) || found.Source.Version == p.record.Pinned.Version:
		c.Reset.Source = found.Source
	case p.Next != nil:
		c.Reset.Source, c.To = found.Source, operation.Moved(p.record.Pinned, *p.Next)
		if to, _ := kubeversion.Parse(c.To.Version); to.Minor < firstNFTables {
			c.To.Born = "" // a later version's default would not run
		}
	case p.SeedProblem != "":
		p.progress(c, engine.StepFailing, p.SeedProblem, releaseRemedy)
	default:
		p.working(c, "downloading "+p.Fetching, releaseRemedy)
	}
	return c.Reset.Source != nil
}

func restoresVersion(wish *v1.Restore) bool {
	return wish.Mode == v1.RestoreVersion || wish.Mode == v1.RestoreAll
}

// refetched reports whether the server has the database, which it loses as it restarts.
func (p *pass) refetched(c *engine.Cursor) bool {
	switch found := p.fetch(engine.Fetch{UID: c.UID, Restore: *c.Reset.Restore}); {
	case found.Problem != "":
		p.abandon(c, v1.PhaseFailed, found.Problem)
	case found.Source == nil:
	case found.Source.Database != c.Reset.Source.Database:
		p.abandon(c, v1.PhaseFailed, "snapshot "+c.Reset.Restore.SnapshotName+" has been replaced since it was first read")
	default:
		return true
	}
	return false
}

// misfit says why the cluster could not run on a snapshot's data, if it could not.
func (p *pass) misfit(source *engine.Source, mode v1.RestoreMode) string {
	then, err := kubeversion.Parse(source.Version)
	now, _ := kubeversion.Parse(p.record.Pinned.Version) // a record's version has been checked
	switch gap := now.Minor - then.Minor; {
	case err != nil || !then.Supported():
		return fmt.Sprintf("the snapshot is of Kubernetes %.40q, which this Stockman cannot run", source.Version)
	case !restoresVersion(&v1.Restore{Mode: mode}) && gap != 0 && gap != 1:
		return fmt.Sprintf("the snapshot is of Kubernetes %s, whose data %s may be unable to read; restore it with its version, by --mode version", then, now)
	}
	return ""
}

// lost reports whether a deleted machine may go with no API and no member to take over
// from it. That is so once a snapshot has been tried that is to replace what it held,
// since its successor may need its name or its address. A silent member of etcd may only be out
// of touch, so that takes the user's word too; and one of the new history holds the replacement.
func (p *pass) lost(m *engine.Machine) bool {
	c := p.record.Operation
	if !c.Running() || c.Reset == nil || c.Reset.Source == nil || p.apiMachine() != nil {
		return false
	}
	// A learner may have been promoted unseen.
	votes := m != nil && (engine.Has(p.record.Etcd, m.ID) || p.record.Member != nil && p.record.Member.Peer.ID == m.ID)
	switched := c.Reset.Number > 0 && c.Reset.Number == p.record.History.Number
	return m == nil || m.Deleting && m.Link == engine.LinkDown && (!votes || m.Forced && p.healthyVoters() == 0 && !switched)
}

// takeFromSnapshot changes what a restore changes besides the data. The CAs and the
// signing keys stay, so that every machine and kubeconfig of today still works.
func (p *pass) takeFromSnapshot(r *engine.Record) {
	c := r.Operation
	source, wish := c.Reset.Source, c.Reset.Restore
	r.Restores++
	// What was parked had checked data that is now gone.
	for _, parked := range r.Parked {
		if !parked.Running() {
			continue
		}
		if step, _ := operation.Present(parked); step.Undo != nil {
			r.Operation = parked
			step.Undo(r)
			r.Operation = c
		}
		p.end(parked, v1.PhaseCancelled, title(c)+" has pre-empted it; run it again")
	}
	for _, key := range source.Keys {
		if ring := r.Keys[engine.EncryptionKey]; !slices.ContainsFunc(ring, func(held engine.Key) bool { return held.Name == key.Name }) {
			r.Keys[engine.EncryptionKey] = slices.Concat(ring, engine.Ring{key})
		}
	}
	if !restoresVersion(wish) {
		return
	}
	// A cluster that follows its minor would otherwise take the very patch that it has left.
	wentBack := r.Held != nil || c.To != nil && c.To.Version != r.Pinned.Version
	if c.To != nil {
		r.Pinned = *c.To
	}
	r.Held = &engine.Held{RestoredStatus: v1.RestoredStatus{SnapshotName: wish.SnapshotName, Mode: wish.Mode}, For: engine.Intent(p.asked, p.askedVersion)}
	if wish.Mode == v1.RestoreAll && protocol.Hash(engine.WithSettings(p.asked, source.Settings)) != protocol.Hash(p.asked) {
		r.Held.Settings = &source.Settings
	} else if operation.NextVersion(r.Pinned.Version, p.askedVersion) == "" && (!wentBack || !p.Window.Follows(p.askedVersion, r.Pinned.Version)) {
		r.Held = nil // the spec asks for nothing else
	}
}
