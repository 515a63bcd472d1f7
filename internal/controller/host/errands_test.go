package host

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"stockman.dev/stockman/internal/machine/ssh"
	"stockman.dev/stockman/internal/testenv"
)

func start(t *testing.T, e *errands) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(queue.ShutDown)
	testenv.Must(t, e.Start(t.Context(), queue))
}

func TestRefusalsStayUnderABanUntilTheKeyChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e errands
		start(t, &e)
		var tries []time.Time
		signIn := errand{work: func(context.Context) error {
			tries = append(tries, time.Now())
			return &ssh.Error{Kind: ssh.Refused}
		}}
		for range 3000 {
			_ = e.pursue(client.ObjectKey{}, signIn)
			time.Sleep(time.Second)
		}
		synctest.Wait()
		before := len(tries)
		for i := 4; i < before; i++ {
			if tries[i].Sub(tries[i-4]) <= 10*time.Minute {
				t.Errorf("five tries in ten minutes: %v", tries)
			}
		}
		signIn.means = "another key"
		err := e.pursue(client.ObjectKey{}, signIn)
		if synctest.Wait(); before < 5 || len(tries) != before+1 || !errors.Is(err, errPending) {
			t.Errorf("%d tries, then %d, and %v", before, len(tries), err)
		}
	})
}

func TestAHungErrandEndsBeforeTheNextBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e errands
		start(t, &e)
		var done []string
		pursue := func(machine string, want errand) error {
			defer synctest.Wait()
			return e.pursue(client.ObjectKey{Name: machine}, want)
		}
		clean := func(name string) errand {
			return errand{purpose: "clean", once: true, work: func(context.Context) error { done = append(done, name); return nil }}
		}
		_ = pursue("a", errand{purpose: "install", work: func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			done = append(done, "install a")
			return nil
		}})
		_ = pursue("b", clean("clean b"))
		var err error
		for range 100 {
			err = pursue("a", clean("clean a"))
			time.Sleep(700 * time.Millisecond)
		}
		if err != nil || !slices.Equal(done, []string{"clean b", "install a", "clean a"}) {
			t.Errorf("%q, and %v", done, err)
		}
	})
}
