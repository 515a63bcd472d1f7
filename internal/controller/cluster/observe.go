package cluster

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/record"
)

// world is the real one, for one pass over one cluster.
type world struct {
	*Controller
	cluster  *v1.Cluster
	machines []v1.Machine
	stored   *record.Stored
	record   *engine.Record
}

func (w *world) machine(name string) *v1.Machine {
	if at := slices.IndexFunc(w.machines, func(m v1.Machine) bool { return m.Name == name }); at >= 0 {
		return &w.machines[at]
	}
	return nil
}

func (w *world) agent(machineName string) (*hub.Agent, error) {
	return w.Hub.Agent(w.machine(machineName).ID())
}

func (w *world) Observe(ctx context.Context) (engine.State, error) {
	s := engine.State{
		Name: w.cluster.Name, Spec: *w.cluster.Spec.SelfManaged, Deleting: w.cluster.DeletionTimestamp != nil,
		// Status feeds no decision but this one, which is to do nothing.
		HadRecord: w.cluster.Status.ID != "",
	}
	// The pools are judged on the status that this pass will write, or the cluster
	// could be Ready for a moment between a machine's arrival and the deletion
	// that waited for it.
	current := slices.Clone(w.machines)
	for i := range current {
		s.Machines = append(s.Machines, w.observeMachine(&current[i]))
		current[i].Status = machineStatus(&current[i], &s.Machines[i], nil)
	}
	s.PendingPools = machine.Plan(w.cluster, current).Pools
	w.stored = record.Of(client.ObjectKeyFromObject(w.cluster))
	if s.Deleting {
		return s, nil // even a damaged record must not stop it
	}
	var err error
	if w.record, err = w.stored.Load(ctx, w.store); err != nil {
		return s, err
	}
	s.Record = w.record
	err = w.observeRelease(ctx, &s)
	return s, err
}

func (w *world) observeMachine(m *v1.Machine) engine.Machine {
	observed := engine.Machine{
		Name: m.Name, NodeName: m.NodeName(), Roles: m.Spec.Roles, Marks: m.Spec.NodeMarks, ID: m.ID(),
		Deleting: m.DeletionTimestamp != nil, Released: m.Released(),
		Stopped: m.Spec.Local != nil && m.Spec.Local.Stopped, Problem: m.Status.HostProblem,
	}
	var agent *hub.Agent
	if observed.Link, agent = w.Hub.Lookup(observed.ID); agent != nil {
		observed.Report, observed.Problem = agent.Report()
	} else if observed.Stopped || observed.ID == "" {
		observed.Link = engine.LinkDown
	}
	return observed
}

func (w *world) Save(ctx context.Context, r *engine.Record) error {
	w.record = r
	return w.stored.Save(ctx, w.cache, r)
}
