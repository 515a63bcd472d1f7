package controller

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestOnlyAPassThatWaitsOnAHostGivesUpItsTurn(t *testing.T) {
	for waitsOnAHost, want := range map[bool]int32{false: 2, true: 10} {
		synctest.Test(t, func(t *testing.T) {
			queue, answer := turnstile{priorityqueue.New[reconcile.Request](""), make(turns, 2)}, make(chan struct{})
			var begun atomic.Int32
			pass := queue.turns.around(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
				if begun.Add(1); waitsOnAHost {
					defer Waiting(ctx)()
				}
				<-answer
				return reconcile.Result{}, nil
			}))
			var workers sync.WaitGroup
			for i := range 10 {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: fmt.Sprint(i)}})
				workers.Go(func() {
					request, _, _ := queue.GetWithPriority()
					_, _ = pass(t.Context(), request)
				})
			}
			time.Sleep(time.Second)
			if got := begun.Load(); got != want {
				t.Errorf("waiting on a host: %t; %d passes have begun, want %d", waitsOnAHost, got, want)
			}
			close(answer)
			workers.Wait()
			if queue.ShutDown(); len(queue.turns) > 0 {
				t.Errorf("%d turns were never given back", len(queue.turns))
			}
		})
	}
}
