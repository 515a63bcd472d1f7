package cluster

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
)

// loops lets a large cluster remember its machines' configs for as long as it is changing,
// since most of its passes are then about one machine. The rest keep nothing between passes.
type loops struct{ remembering sync.Map }

func (l *loops) step(ctx context.Context, now time.Time, w *world) (engine.Pass, error) {
	key, loop := client.ObjectKeyFromObject(w.cluster), engine.Loop{Decide: converge.Decide, Parallel: 16}
	large := len(w.machines) >= controller.Large
	if large {
		loop.Decide = converge.Remembering()
		held, _ := l.remembering.LoadOrStore(key, loop)
		loop = held.(engine.Loop)
	}
	pass, err := loop.Step(ctx, now, w)
	if waits := pass.Decision.Waits; !large || len(waits) == 0 || engine.Resting(waits) {
		l.forget(key)
	}
	return pass, err
}

func (l *loops) forget(cluster client.ObjectKey) { l.remembering.Delete(cluster) }
