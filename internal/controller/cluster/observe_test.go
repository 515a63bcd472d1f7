package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/hub"
)

func TestOnlyAClusterWithNothingToDoWaitsUnseenForItsAgents(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		waits  bool
	}{
		"nothing":                {func(*world) {}, true},
		"an operation has ended": {func(w *world) { w.operations = []v1.Operation{{Status: v1.OperationStatus{Phase: v1.PhaseFailed}}} }, true},
		"an operation is new":    {func(w *world) { w.operations = []v1.Operation{{}} }, false},
		"a new spec":             {func(w *world) { w.cluster.Generation++ }, false},
		"a machine's new spec":   {func(w *world) { w.machines[0].Generation++ }, false},
		"a deletion":             {func(w *world) { w.cluster.DeletionTimestamp = &metav1.Time{} }, false},
		"a machine's deletion":   {func(w *world) { w.machines[0].DeletionTimestamp = &metav1.Time{} }, false},
		"it was not Ready":       {func(w *world) { w.cluster.Status.Conditions = nil }, false},
		"the grace has ended":    {func(*world) { time.Sleep(time.Minute) }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &world{
				Controller: &Controller{Hub: hub.New()},
				cluster:    &v1.Cluster{Status: v1.ClusterStatus{Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}}}},
				machines:   []v1.Machine{{Status: v1.MachineStatus{Identity: &v1.MachineIdentity{ID: "m"}}}},
			}
			if test.change(w); w.onlyUnheard() != test.waits {
				t.Errorf("%s: got %t", name, !test.waits)
			}
		})
	}
}
