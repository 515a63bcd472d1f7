package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"stockman.dev/stockman/internal/machine/ssh"
)

// errPending means that there is nothing to tell yet.
var errPending = errors.New("the work has not ended")

// errands does the work that waits on real hosts, outside the controller's
// workers, so that hung hosts hold up no others. A machine has one at a time.
type errands struct {
	mu        sync.Mutex
	life      context.Context
	queue     workqueue.TypedRateLimitingInterface[reconcile.Request]
	byMachine map[client.ObjectKey]*progress
}

// errand is work that is safe to repeat.
type errand struct {
	// purpose tells one errand from the next. A new one cancels the last.
	purpose string
	// means changes when a try might end otherwise, which cuts a pause short.
	means string
	// delay comes before the first try, if the machine had no errand.
	delay time.Duration
	// once is for work that is not repeated after it has succeeded.
	once bool
	work func(context.Context) error
}

type progress struct {
	purpose, means string
	// cancel is set while a try runs.
	cancel context.CancelFunc
	// result is the last try's, and repeats how many before it ended the same way.
	result  error
	repeats int
	next    time.Time
}

// Start makes errands a source of the controller's, which calls it first.
func (e *errands) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.life, e.queue, e.byMachine = ctx, queue, map[client.ObjectKey]*progress{}
	return nil
}

// pursue starts a try if one is due, and returns the last result or errPending.
// The machine is reconciled when a try ends, and when the next is due.
func (e *errands) pursue(machine client.ObjectKey, want errand) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	fresh := progress{purpose: want.purpose, means: want.means, result: errPending}
	p := e.byMachine[machine]
	switch {
	case p == nil:
		fresh.next = time.Now().Add(want.delay)
		p, e.byMachine[machine] = &fresh, &fresh
	case p.cancel != nil && p.purpose != want.purpose:
		p.cancel()
		return errPending
	case p.cancel != nil && p.means != want.means:
		return errPending
	case p.cancel != nil, p.purpose == want.purpose && want.once && p.result == nil:
		return p.result
	case p.purpose != want.purpose || p.means != want.means:
		*p = fresh
	}
	if wait := time.Until(p.next); wait > 0 {
		e.queue.AddAfter(reconcile.Request{NamespacedName: machine}, wait)
		return p.result
	}
	if p.result == nil {
		p.result = errPending
	}
	ctx, cancel := context.WithCancel(e.life)
	p.cancel = cancel
	go func() {
		defer cancel()
		e.finish(machine, p, want.work(ctx))
	}()
	return p.result
}

func (e *errands) finish(machine client.ObjectKey, p *progress, result error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p.repeats++; result == nil || result.Error() != p.result.Error() {
		p.repeats = 0
	}
	p.cancel, p.result, p.next = nil, result, time.Now().Add(pause(result, p.repeats))
	e.queue.Add(reconcile.Request{NamespacedName: machine})
}

// pause is the time between tries.
func pause(result error, repeats int) time.Duration {
	doubling := 2 * time.Second << min(repeats, 5)
	switch kind := ssh.KindOf(result); {
	case result == nil:
		return linkPatience
	case kind == ssh.Refused:
		// Never five in ten minutes, for which fail2ban would ban the server.
		return []time.Duration{10 * time.Second, time.Minute, 6 * time.Minute}[min(repeats, 2)]
	case kind == ssh.Unreachable:
		return min(doubling, 15*time.Second)
	}
	return doubling
}

// settle forgets the errand of a machine that needs none, once its try has ended.
func (e *errands) settle(machine client.ObjectKey) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p := e.byMachine[machine]; p != nil && p.cancel == nil {
		delete(e.byMachine, machine)
	}
}

// abandon ends the errand of a machine that is gone.
func (e *errands) abandon(machine client.ObjectKey) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p := e.byMachine[machine]; p != nil && p.cancel != nil {
		p.cancel() // its end brings another call
	} else {
		delete(e.byMachine, machine)
	}
}
