package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/window"
)

// world is the real one, for one pass over one cluster.
type world struct {
	*Controller
	cluster *v1.Cluster
	// machines are sorted by name. Their maps and slices are the cache's own, so one is copied to be written.
	machines   []v1.Machine
	operations []v1.Operation
	stored     *record.Stored
	record     *engine.Record
	// gate is the maintenance window as Observe found it.
	gate window.Gate
	// previewing is true if observing must start nothing, not even a download.
	previewing bool
	// restoring is the request whose snapshot fetch is for.
	restoring *v1.Restore
	fetch     fetch
	// lingering are the machines that Observe has left out.
	lingering []engine.Machine
}

func (w *world) machine(name string) *v1.Machine {
	if at, found := slices.BinarySearchFunc(w.machines, name, func(m v1.Machine, name string) int { return strings.Compare(m.Name, name) }); found {
		return &w.machines[at]
	}
	return nil
}

func (w *world) agent(machineName string) (*hub.Agent, error) {
	if m := w.machine(machineName); m != nil {
		return w.Hub.Agent(m.ID())
	}
	return nil, hub.ErrNotConnected
}

func (w *world) Observe(ctx context.Context) (engine.State, error) {
	s := engine.State{
		Name: w.cluster.Name, Spec: *w.cluster.InEffect(), Deleting: w.cluster.DeletionTimestamp != nil, Paused: w.cluster.Spec.Paused,
		Version: w.cluster.Spec.KubernetesVersion, Site: siteOf(w.cluster),
		// Status feeds no decision but this one, which is to do nothing.
		HadRecord: w.cluster.Status.ID != "",
	}
	// The pools are judged on the Nodes that this pass will write of, or the cluster
	// could be Ready for a moment between a machine's arrival and the deletion
	// that waited for it.
	current := slices.Clone(w.machines)
	for i := range current {
		s.Machines = append(s.Machines, w.observeMachine(&current[i]))
		if report := s.Machines[i].Report; report != nil && report.Node != nil {
			current[i].Status.KubernetesVersion = report.Node.Version
		}
	}
	w.stored = record.Of(client.ObjectKeyFromObject(w.cluster))
	if s.Deleting {
		return s, nil // even a damaged record must not stop it
	}
	var err error
	if s.Secrets, err = w.secretsOf(ctx, w.cluster); err != nil {
		return s, err
	}
	resumed := *w.cluster // what a pause holds back is still to be done
	resumed.Spec.Paused = false
	pools, err := controller.PlanPools(ctx, w.cache, &resumed, current, time.Now())
	if err != nil {
		return s, err
	}
	s.PendingPools, s.PoolProblems = pools.Pools, pools.Problems
	// A machine that has left is no part of the cluster, though its dead host keeps
	// it listed until that can be cleaned.
	s.Machines = slices.DeleteFunc(s.Machines, func(m engine.Machine) bool {
		lingers := m.Released && machine.Uncleaned(w.machine(m.Name)) && !pools.Awaits(m.Name)
		if lingers {
			w.lingering = append(w.lingering, m)
		}
		return lingers
	})
	// The reports are older than the record, or an agent could seem to be ahead of it.
	if w.record, err = w.stored.Load(ctx, w.Records); err != nil {
		return s, err
	}
	if s.Gap = w.Gap; s.Gap.Server != "" {
		s.SpecHash = controller.SpecHash(w.cluster)
	}
	// An Operation that was created just before its Cluster may not be in the cache yet.
	if s.Record = w.record; s.Record == nil && !s.HadRecord {
		if w.operations, err = listOperations(ctx, w.store, client.ObjectKeyFromObject(w.cluster)); err != nil {
			return s, err
		}
	}
	if err := errors.Join(w.observeOperations(&s), w.observeComponents(ctx, &s)); err != nil || w.previewing {
		return s, err
	}
	// The store may have been slow to answer, so this is read last.
	w.gate = window.Check(w.cluster, time.Now())
	s.Window = windowOf(w.cluster, w.gate)
	w.observeRestore(&s)
	err = w.observeRelease(ctx, &s)
	return s, err
}

func siteOf(c *v1.Cluster) engine.Site {
	if status := c.Status.OCI; status != nil {
		return engine.Site{Exists: status.ID != "", Pending: status.Pending, Problem: status.Problem}
	} else if c.Spec.SelfManaged.OCI != nil {
		return engine.Site{Pending: "looking at its compartment"}
	}
	return engine.Site{}
}

func instanceOf(m *v1.Machine) (providerID, launching string) {
	status := m.Status.OCI
	if status == nil || status.InstanceID == "" {
		return "", "its instance has yet to be launched"
	} else if m.ID() == "" {
		launching = "its instance is starting, and has yet to join"
	}
	return "oci://" + status.InstanceID, launching
}

// describeMachine is what a Machine's own object says of it.
func describeMachine(m *v1.Machine) engine.Machine {
	described := engine.Machine{
		Name: m.Name, NodeName: m.NodeName(), Roles: m.Spec.Roles, Marks: m.Spec.NodeMarks, ID: m.ID(),
		Pool: m.Labels[v1.LabelPool], Preparation: m.Spec.Preparation(), Labels: m.Labels, Annotations: m.Annotations,
		Deleting: m.DeletionTimestamp != nil, Released: m.Released(), Forced: m.Forced(), Drained: m.Spec.Drained,
		Stopped: m.Spec.Local != nil && m.Spec.Local.Stopped, Problem: m.Status.HostProblem,
	}
	if m.Spec.SSH != nil {
		described.PublicAddress = m.Spec.SSH.Address
	}
	if m.Spec.OCI != nil {
		described.ProviderID, described.Launching = instanceOf(m)
	}
	return described
}

func (w *world) observeMachine(m *v1.Machine) engine.Machine {
	observed := describeMachine(m)
	observed.Outcome = w.outcomes.of(observed.ID)
	var agent *hub.Agent
	if observed.Link, agent = w.Hub.Lookup(observed.ID); agent != nil {
		var sending string
		if observed.Report, sending = agent.Report(); !observed.Released {
			observed.Problem = sending
		}
	} else if observed.Stopped || observed.ID == "" {
		observed.Link = engine.LinkDown
	}
	return observed
}

func (w *world) Save(ctx context.Context, r *engine.Record) error {
	w.record = r
	return w.stored.Save(ctx, w.Records, r)
}
