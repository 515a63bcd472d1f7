package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Waker is a source of requests from outside the cache. Before its loop has started
// there is no need of them, since that begins with every object.
type Waker struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Start is called by the loop that watches it.
func (w *Waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = queue
	return nil
}

// Started reports whether its loop has.
func (w *Waker) Started() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queue != nil
}

// String names it in the loop's log, which would otherwise read its fields with no lock.
func (*Waker) String() string { return "waker" }

// Wake asks for a pass, after a delay that may be zero.
func (w *Waker) Wake(key client.ObjectKey, after time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue != nil {
		w.queue.AddAfter(reconcile.Request{NamespacedName: key}, after)
	}
}
