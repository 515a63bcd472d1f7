package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// Adopt returns a model of a real cluster as it is now, on which changes can be
// tried. In it, what is starting gets ready, what is away or failing stays so, new
// hosts pass preflight, pods leave when asked and hooks answer.
func Adopt(now time.Time, s engine.State, decide func(time.Time, engine.State) engine.Decision) *World {
	w := New(1, decide)
	w.began, w.spec, w.record, w.hadRecord = now.Unix(), s.Spec, s.Record.Clone(), true
	w.version, w.secrets, w.life = s.Version, s.Secrets, life{s.Gap, s.SpecHash}
	for _, r := range s.Requests {
		if w.requests = append(w.requests, &request{Request: r}); r.Restore != nil {
			w.Suppose(r.Restore.SnapshotName)
		}
	}
	w.adoptExternal(s)
	if w.record.Upkeep = nil; w.record.Formed {
		w.etcd = &ensemble{number: w.record.History.Number}
		w.ensembles = append(w.ensembles, w.etcd)
		for _, voter := range w.record.Etcd {
			w.etcd.members = append(w.etcd.members, &member{of: w.etcd, url: voter.PeerURL(), started: true})
		}
		if change := w.record.Member; change != nil && change.Admitted && !engine.Has(w.record.Etcd, change.Peer.ID) {
			w.etcd.members = append(w.etcd.members, &member{of: w.etcd, url: change.Peer.PeerURL(), learner: true})
		}
	}
	for _, seen := range s.Machines {
		w.Put(seen)
		m := w.find(seen.Name)
		m.ID, m.Deleting, m.Released = seen.ID, seen.Deleting, seen.Released
		if m.off = seen.ID != "" && seen.Link != engine.LinkUp; m.off {
			w.nodes[m.NodeName] = &node{}
		} else if seen.ID != "" {
			w.adoptMachine(m, seen.Report)
		}
	}
	return w
}

func (w *World) adoptMachine(m *machine, report *protocol.Report) {
	m.Link, m.Report, m.host, m.members, m.node, m.system = engine.LinkUp, report, report.Host, report.Members, report.Node, report.System
	m.plan = report.Backup // which the engine is to judge, as a preview heeds no check
	if report.Node != nil {
		w.nodes[m.NodeName] = &node{ready: true, marks: report.Node.Applied}
	}
	if report.System != nil {
		w.system = report.System.Applied
	}
	if report.Config == "" {
		return
	}
	// The config that it holds is known only by its hashes, which are all that a
	// decision goes by. Today's stands in for the rest.
	m.past.number = report.History
	rendered := render.Node(w.wanted(), w.secrets, w.record, &m.Machine)
	held := &config{NodeConfig: rendered, hash: report.Config, intent: w.wanted()}
	held.derive()
	held.History.Number = report.History
	held.Cluster, held.Epoch, held.Processes, held.Certs = report.Cluster, report.Epoch, nil, nil
	if own := w.memberAt(m); own != nil && report.EtcdData {
		m.member, own.host, own.started = own, m, true
	}
	for _, r := range report.Processes {
		wanted := protocol.Process{Name: r.Name}
		if at := slices.IndexFunc(rendered.Processes, func(p protocol.Process) bool { return p.Name == r.Name }); at >= 0 {
			wanted = rendered.Processes[at]
		}
		p := &process{name: r.Name, hash: r.Hash, of: held, args: wanted.Args}
		if r.State == protocol.Failing {
			wanted.Args, p.exits, p.cause = []string{"--" + Poison + "=1"}, failingAfter, r.Message
		} else if r.State == protocol.Ready && (r.Name != protocol.Etcd || m.member != nil) {
			p.running, p.healthyFor, p.worked, p.probed = true, steadyAfter, true, true
		}
		held.Processes, held.hashes, m.processes = append(held.Processes, wanted), append(held.hashes, r.Hash), append(m.processes, p)
	}
	m.held, m.applied = held, held
}

// Put adds a Machine, or changes what the user has said of one.
func (w *World) Put(said engine.Machine) {
	w.Add(said.Name, said.Roles...)
	w.with(said.Name, func(m *machine) {
		m.NodeName, m.Roles, m.Marks, m.Pool, m.PublicAddress = said.NodeName, said.Roles, said.Marks, said.Pool, said.PublicAddress
		m.Drained, m.Forced, m.Stopped, m.Labels = said.Drained, said.Forced, said.Stopped, said.Labels
		m.ProviderID = said.ProviderID
	})
}

// Step is something that the engine does, to a machine or else to etcd, and that
// a user would notice.
type Step struct {
	Machine, Reason string
	// Outage is true if the API will not answer meanwhile.
	Outage bool
}

// restAfter is longer than any pause in work that is going to go on.
const restAfter = 90

// Preview runs until the engine has nothing more that it can do, or ctx ends.
// What it then waits for is in Waits.
func (w *World) Preview(ctx context.Context) []Step {
	var steps []Step
	last := map[string]string{}
	for active := w.tick; ctx.Err() == nil && w.tick-active < restAfter; {
		effects, restarts := len(w.log), len(w.judge.restarts)
		_ = w.Tick() // the checks know only histories that they have seen whole
		restarted := func(machine, process string) bool {
			return slices.Contains(w.judge.restarts[restarts:], machine+"/"+process)
		}
		// The actions of one pass have no order of their own.
		for _, e := range slices.SortedStableFunc(slices.Values(w.log[effects:]), func(a, b Effect) int { return cmp.Compare(subject(a), subject(b)) }) {
			if e.Err != nil {
				continue
			}
			if active = w.tick; noticed(e.Action) && (last[subject(e)] != e.Reason || len(w.judge.restarts) > restarts && restarted(e.Machine, protocol.APIServer)) {
				last[subject(e)] = e.Reason
				steps = append(steps, Step{subject(e), e.Reason,
					restarted(e.Machine, protocol.Etcd) && (len(w.record.Etcd) < 3 || w.record.Halted) ||
						restarted(e.Machine, protocol.APIServer) && !slices.ContainsFunc(w.Working(protocol.APIServer), func(name string) bool { return name != e.Machine })})
			}
		}
		if len(w.Waits()) == 0 && w.tick-active > notice {
			break
		}
	}
	return steps
}

// subject is the machine that an effect is about. One of etcd's is only done
// through a machine.
func subject(e Effect) string {
	if _, through := e.Work.(engine.ChangeMember); through {
		return ""
	}
	return e.Machine
}

func noticed(action engine.Action) bool {
	switch action.Work.(type) {
	case engine.Configure:
		return action.Reason != engine.Update
	case engine.Cordon, engine.Drain, engine.ChangeMember, engine.TakeSnapshot, engine.Release:
		return true
	}
	return false
}
