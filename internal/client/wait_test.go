package client

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
)

// stalledView has machine "off" stalled for being stopped, and "on" Ready.
func stalledView() View {
	machine := func(name string, status metav1.ConditionStatus, reason string) v1.Machine {
		return v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.MachineStatus{
			Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: status, Reason: reason}},
		}}
	}
	return View{
		Cluster:  &v1.Cluster{Status: v1.ClusterStatus{WaitingFor: []v1.Wait{{Reason: "MachineStopped", Object: "machine off", Stalled: true}}}},
		Machines: []v1.Machine{machine("off", metav1.ConditionFalse, "MachineStopped"), machine("on", metav1.ConditionTrue, "Ready")},
	}
}

func TestGoals(t *testing.T) {
	for name, test := range map[string]struct {
		goal         Goal
		change       func(View)
		done, failed bool
	}{
		"a stall fails the cluster's wait":      {goal: ClusterReady, failed: true},
		"and its machine's":                     {goal: MachineReady("off"), failed: true},
		"but not another machine's":             {goal: MachineGone("on", "")},
		"which may be reached all the same":     {goal: MachineReady("on"), done: true},
		"an unseen spec may be the remedy":      {goal: ClusterReady, change: func(v View) { v.Cluster.Generation++ }},
		"so may an unseen change to a machine":  {goal: MachineReady("off"), change: func(v View) { v.Machines[0].Generation++ }},
		"the machine may already have moved on": {goal: ClusterReady, change: func(v View) { v.Machines[0].Status.Conditions[0].Reason = "Starting" }},
		"a successor under its name is not it":  {goal: MachineGone("on", "earlier"), done: true},
	} {
		view := stalledView()
		if test.change != nil {
			test.change(view)
		}
		if done, err := test.goal(view); done != test.done || (err != nil) != test.failed {
			t.Errorf("%s: got %t, %v", name, done, err)
		}
	}
}
