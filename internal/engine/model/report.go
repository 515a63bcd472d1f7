package model

import (
	"reflect"
	"slices"

	"stockman.dev/stockman/internal/protocol"
)

// report is what a machine's agent would say now. If that is what it has last sent, it is
// the same pointer.
func (w *World) report(m *machine) *protocol.Report {
	r := &w.draft
	*r = protocol.Report{
		Host: m.host, Members: m.members, Node: m.node, System: m.system, Refused: m.refused, FullDisk: m.fullDisk, Processes: r.Processes[:0],
		Survey: w.surveyResult(m), EtcdData: m.member != nil, Database: w.database(m), Snapshot: w.snapshotResult(m), Prepared: w.prepared(m), Backup: m.plan,
	}
	if m.held != nil {
		w.reportConfig(m, r)
		w.reportRoll(m, r)
	}
	if m.sent != nil && sameReport(r, m.sent) {
		return m.sent
	}
	fresh := *r
	fresh.Processes = append([]protocol.ProcessReport(nil), r.Processes...)
	return &fresh
}

func (w *World) reportConfig(m *machine, r *protocol.Report) {
	r.Cluster, r.Epoch, r.Config, r.History = m.held.Cluster, m.held.Epoch, m.held.hash, m.held.History.Number
	if r.External = m.externalView(); m.held != m.applied {
		r.MissingBlobs, r.WantedCerts = w.lacks(m)
	} else {
		r.Certs = m.held.certs
	}
	for i := range m.held.Processes {
		entry := protocol.ProcessReport{Name: m.held.Processes[i].Name, Hash: m.held.hashes[i], State: protocol.Waiting}
		if p := m.process(entry.Name); p != nil && p.hash == entry.Hash && p.stopAt == 0 {
			entry.State, entry.Message = p.reported()
		}
		r.Processes = append(r.Processes, entry)
	}
	for _, p := range m.processes {
		if p.of != m.held && m.held.process(p.name) == "" {
			r.Processes = append(r.Processes, protocol.ProcessReport{Name: p.name, Hash: p.hash, State: protocol.Waiting, Message: "stopping"})
		}
	}
}

// sameReport compares all that report fills in. It runs for each machine in each tick, so
// it keeps reflection for the parts that are rare. Certs follow from Config.
func sameReport(a, b *protocol.Report) bool {
	return a.Config == b.Config && a.Epoch == b.Epoch && a.Cluster == b.Cluster && a.History == b.History && a.Host == b.Host &&
		a.Rebooting == b.Rebooting && a.Problem == b.Problem && a.FullDisk == b.FullDisk && a.EtcdData == b.EtcdData && len(a.Certs) == len(b.Certs) &&
		slices.Equal(a.Processes, b.Processes) && slices.Equal(a.Members, b.Members) && slices.Equal(a.MissingBlobs, b.MissingBlobs) &&
		slices.EqualFunc(a.WantedCerts, b.WantedCerts, func(a, b protocol.WantedCert) bool { return a.Path == b.Path }) &&
		same(a.Node, b.Node) && same(a.System, b.System) && same(a.Refused, b.Refused) && same(a.External, b.External) && same(a.Snapshot, b.Snapshot) &&
		sameDatabase(a.Database, b.Database) && a.Backup == b.Backup &&
		(a.Survey == b.Survey || reflect.DeepEqual(a.Survey, b.Survey)) && (a.Prepared == b.Prepared || reflect.DeepEqual(a.Prepared, b.Prepared))
}

func same[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func sameDatabase(a, b *protocol.Database) bool {
	return a == b || a != nil && b != nil && a.SizeMiB == b.SizeMiB && a.UsedMiB == b.UsedMiB && a.QuotaMiB == b.QuotaMiB &&
		a.Task == b.Task && a.Busy == b.Busy && slices.Equal(a.Alarms, b.Alarms)
}
