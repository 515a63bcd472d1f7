package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/drain"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
)

// outcomes holds the latest Outcome of each machine, by its ID. A server that has
// lost them only repeats the work.
type outcomes struct{ sync.Map }

func (o *outcomes) of(id string) engine.Outcome {
	held, _ := o.Load(id)
	outcome, _ := held.(engine.Outcome)
	return outcome
}

// onNode does one step of work on a machine's Node, and keeps its outcome.
func (w *world) onNode(action engine.Action, task engine.NodeTask, step func(kubernetes.Interface) (drain.Pending, error)) error {
	var pending drain.Pending
	err := w.withAPI(task.Via, func(api kubernetes.Interface) (err error) { pending, err = step(api); return err })
	skipped := errors.Is(err, drain.ErrSilent)
	if err != nil && !skipped {
		return err
	}
	id := w.machine(action.Machine).ID()
	before := w.outcomes.of(id)
	now := engine.Outcome{Token: task.Token, At: time.Now(), Pending: hub.Tame(pending.Cause), Remedy: pending.Remedy, Skipped: skipped}
	if !pending.Early {
		now = now.After(before)
	}
	if w.outcomes.Store(id, now); before.Token != now.Token && !skipped {
		w.announce(action)
	}
	if before.Token != now.Token || before.Pending != now.Pending {
		w.Changed(client.ObjectKeyFromObject(w.cluster))
	}
	return nil
}

func (w *world) cordon(ctx context.Context, action engine.Action, work engine.Cordon) error {
	return w.onNode(action, work.NodeTask, func(api kubernetes.Interface) (drain.Pending, error) {
		return drain.Pending{}, drain.Cordon(ctx, api, work.Node, work.Token, work.Undo)
	})
}

func (w *world) drain(ctx context.Context, action engine.Action, work engine.Drain) error {
	return w.onNode(action, work.NodeTask, func(api kubernetes.Interface) (drain.Pending, error) {
		id := w.machine(action.Machine).ID()
		if w.outcomes.of(id).Token != work.Token {
			w.leaders.Delete(id)
		}
		leader, _ := w.leaders.LoadOrStore(id, &drain.Leader{})
		return drain.Round(ctx, api, work.Node, work.Options, work.Since, leader.(*drain.Leader))
	})
}
