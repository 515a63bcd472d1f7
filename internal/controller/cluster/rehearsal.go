package cluster

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/plan"
)

// rehearsal is a model of a cluster, and its Machines as its pools would see them.
type rehearsal struct {
	*model.World
	machines []v1.Machine
}

// put stores a Machine. A new one is taken to come up healthy.
func (r *rehearsal) put(m *v1.Machine) {
	at, found := slices.BinarySearchFunc(r.machines, m.Name, func(held v1.Machine, name string) int { return strings.Compare(held.Name, name) })
	if found {
		r.machines[at].Spec, r.machines[at].Labels = m.Spec, m.Labels
	} else {
		r.machines = slices.Insert(r.machines, at, *m)
	}
	r.Put(describeMachine(&r.machines[at]))
}

// run makes the pools' changes, and returns what follows from them.
func (r *rehearsal) run(ctx context.Context, changes machine.Changes) []plan.Step {
	var steps []plan.Step
	for _, change := range changes.Create {
		steps = append(steps, plan.Step{Machine: change.Name, Reason: "create it: " + change.Reason})
	}
	for _, change := range slices.Concat(changes.Create, changes.Update) {
		r.put(change.Machine)
	}
	for _, change := range changes.Delete {
		steps = append(steps, plan.Step{Machine: change.Name, Reason: "delete it: " + change.Reason})
		r.Delete(change.Name)
		r.machines[slices.IndexFunc(r.machines, func(m v1.Machine) bool { return m.Name == change.Name })].DeletionTimestamp = new(metav1.Now())
	}
	for _, step := range r.Preview(ctx) {
		steps = append(steps, plan.Step(step))
	}
	left, nodes := r.Machines(), r.Nodes()
	r.machines = slices.DeleteFunc(r.machines, func(m v1.Machine) bool { return !m.Released() && !slices.Contains(left, m.Name) })
	for i := range r.machines {
		if m := &r.machines[i]; m.ID() == "" && slices.Contains(nodes, m.NodeName()) {
			m.Status = v1.MachineStatus{
				Identity: &v1.MachineIdentity{ID: m.Name}, KubernetesVersion: r.Record().Pinned.Version,
				Conditions: []metav1.Condition{
					{Type: v1.ConditionReady, Status: metav1.ConditionTrue}, {Type: v1.ConditionAgentConnected, Status: metav1.ConditionTrue},
				},
			}
		}
	}
	return steps
}
