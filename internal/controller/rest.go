package controller

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
)

const (
	// Large is the number of machines from which a pass over them all is worth sparing.
	Large = 50
	// restEach is how long a loop leaves a large cluster alone, for each of its machines.
	restEach = 2 * time.Millisecond
)

// Rested is for a loop that reads all of a cluster's Machines, and is woken by each. It
// rests after a pass over a large cluster, so that its load does not grow with the size.
func Rested(cache client.Reader, r reconcile.Reconciler) reconcile.Reconciler {
	var until sync.Map
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if at, resting := until.Load(request); resting {
			if left := time.Until(at.(time.Time)); left > 0 {
				return reconcile.Result{RequeueAfter: left}, nil
			}
			until.Delete(request)
		}
		result, err := r.Reconcile(ctx, request)
		var list v1.MachineList
		if cache.List(ctx, &list, client.InNamespace(request.Namespace), client.MatchingFields{v1.ClusterNameField: request.Name},
			client.UnsafeDisableDeepCopy) == nil && len(list.Items) >= Large {
			until.Store(request, time.Now().Add(time.Duration(len(list.Items))*restEach))
		}
		return result, err
	})
}
