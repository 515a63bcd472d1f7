// Package pool keeps a Machine for each host that a cluster's pools ask for.
package pool

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/machine"
)

type reconciler struct {
	cache  client.Client
	store  client.Reader
	events events.EventRecorder
}

// Add registers the controller.
func Add(m manager.Manager) error {
	return builder.ControllerManagedBy(m).Named("pool").WithOptions(controller.Options()).
		For(&v1.Cluster{}).Watches(&v1.Machine{}, controller.ToCluster).
		Complete(&reconciler{cache: m.GetClient(), store: m.GetAPIReader(), events: m.GetEventRecorder("pool")})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// The cache says cheaply that there is nothing to do. Only the store is
	// trusted to say that a machine should be made or deleted.
	cluster, changes, err := plan(ctx, r.cache, request.NamespacedName)
	if err == nil && len(changes.Pools) > 0 {
		cluster, changes, err = plan(ctx, r.store, request.NamespacedName)
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var errs []error
	note := func(verb string, m *v1.Machine, err error) {
		if errs = append(errs, err); err != nil && !apierrors.IsConflict(err) {
			r.events.Eventf(cluster, m, corev1.EventTypeWarning, "PoolFailing", verb, "cannot %s machine %s: %v", verb, m.Name, err)
		}
	}
	for _, m := range changes.Create {
		note("create", m, r.cache.Create(ctx, m))
	}
	for _, m := range changes.Update {
		note("update", m, r.cache.Update(ctx, m))
	}
	for _, m := range changes.Delete {
		note("delete", m, client.IgnoreNotFound(r.cache.Delete(ctx, m, client.Preconditions{UID: &m.UID})))
	}
	return controller.Result(errors.Join(errs...))
}

func plan(ctx context.Context, reader client.Reader, key client.ObjectKey) (*v1.Cluster, machine.Changes, error) {
	var cluster v1.Cluster
	// Until the Cluster is held, it could vanish and leave its Machines behind.
	if err := reader.Get(ctx, key, &cluster); err != nil || cluster.DeletionTimestamp != nil || !slices.Contains(cluster.Finalizers, v1.FinalizerCluster) {
		return &cluster, machine.Changes{}, err
	}
	machines, err := controller.Machines(ctx, reader, key)
	if err != nil {
		return nil, machine.Changes{}, err
	}
	return &cluster, machine.Plan(&cluster, machines), nil
}
