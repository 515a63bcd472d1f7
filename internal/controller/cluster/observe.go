package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/release"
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
	if s.Record = w.record; s.Record == nil && !s.HadRecord {
		s.Seed, s.SeedProblem, err = w.seed(ctx)
	}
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

// seed makes the record that a new cluster would start from.
func (w *world) seed(ctx context.Context) (seed *engine.Record, problem string, err error) {
	var releases v1.ReleaseList
	if err := w.store.List(ctx, &releases); err != nil {
		return nil, "", err
	}
	held := []string{w.BuiltIn.Name}
	for _, r := range releases.Items {
		held = append(held, r.Name)
	}
	version, ok := kubeversion.Resolve(w.cluster.Spec.KubernetesVersion, held)
	if !ok {
		return nil, fmt.Sprintf("the server has no release %s, only %s", w.cluster.Spec.KubernetesVersion,
			strings.Join(slices.Compact(slices.Sorted(slices.Values(held))), ", ")), nil
	}
	chosen := w.BuiltIn
	if at := slices.IndexFunc(releases.Items, func(r v1.Release) bool { return r.Name == version }); at >= 0 {
		chosen = &releases.Items[at]
	}
	seed, err = record.New(release.Pin(chosen, w.BuiltIn), time.Now())
	return seed, "", err
}

func (w *world) Save(ctx context.Context, r *engine.Record) error {
	w.record = r
	return w.stored.Save(ctx, w.cache, r)
}
