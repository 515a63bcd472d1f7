package controller_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/testenv"
)

// sized lists so many Machines for any cluster.
type sized struct {
	client.Reader
	machines int
}

func (s sized) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*v1.MachineList).Items = make([]v1.Machine, s.machines)
	return nil
}

func TestOnlyALargeClusterIsRestedAndItsPassStillComes(t *testing.T) {
	for machines, rest := range map[int]time.Duration{controller.Large - 1: 0, 1000: 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			passes := 0
			r := controller.Rested(sized{machines: machines}, reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
				passes++
				return reconcile.Result{}, nil
			}))
			ask := func(name string) time.Duration {
				result, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
				testenv.Must(t, err)
				return result.RequeueAfter
			}
			if first, other, again := ask("a"), ask("b"), ask("a"); first != 0 || other != 0 || again != rest {
				t.Fatalf("%d machines: put off by %v, %v and %v; want only the last, by %v", machines, first, other, again, rest)
			}
			<-time.After(rest)
			if before := passes; ask("a") != 0 || passes != before+1 {
				t.Errorf("%d machines: no pass came after the rest", machines)
			}
		})
	}
}
