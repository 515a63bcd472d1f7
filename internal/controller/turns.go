package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// maxWaiting is how many of one controller's passes may have stepped aside at once.
	maxWaiting = 256
	// prompt is the longest that a pass keeps its turn while it waits.
	prompt = 50 * time.Millisecond
)

// InTurns completes a controller whose passes wait on agents. It runs as many at once as
// any other does, not counting those that are Waiting, so silent clusters hold up no others.
func InTurns(b *builder.Builder, r reconcile.Reconciler) error {
	options := Options()
	t := make(turns, options.MaxConcurrentReconciles)
	options.MaxConcurrentReconciles += maxWaiting
	options.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		return turnstile{priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter }), t}
	}
	return b.WithOptions(options).Complete(t.around(r))
}

// turns has an element for each that is taken.
type turns chan struct{}

// turnstile leaves a request in the queue until it has a turn, so that later news joins it.
type turnstile struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	turns turns
}

func (q turnstile) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	q.turns <- struct{}{}
	if request, priority, shutdown = q.PriorityQueue.GetWithPriority(); shutdown {
		<-q.turns
	}
	return request, priority, shutdown
}

type turnKey struct{}

func (t turns) around(r reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		giveUp := sync.OnceFunc(func() { <-t })
		defer giveUp()
		return r.Reconcile(context.WithValue(ctx, turnKey{}, giveUp), request)
	}
}

// Waiting says that a pass waits on another host until done is called. If that takes long,
// the pass goes on without its turn. Outside InTurns it does nothing.
func Waiting(ctx context.Context) (done func()) {
	giveUp, ok := ctx.Value(turnKey{}).(func())
	if !ok {
		return func() {}
	}
	timer := time.AfterFunc(prompt, giveUp)
	return func() { timer.Stop() }
}
