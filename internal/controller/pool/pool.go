// Package pool keeps a Machine for each host that a cluster's pools ask for.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/machine"
)

type reconciler struct {
	cache  client.Client
	store  client.Reader
	events events.EventRecorder
	// inventories is held from reading which hosts are free until they are taken.
	inventories sync.Mutex

	mu sync.Mutex
	// told holds the problems that have had their event.
	told map[client.ObjectKey][]string
}

// Add registers the controller.
func Add(m manager.Manager) error {
	users := controller.ToTemplateUsers(m.GetClient())
	freesAHost := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() },
	}
	r := &reconciler{cache: m.GetClient(), store: m.GetAPIReader(), events: m.GetEventRecorder("pool"), told: map[client.ObjectKey][]string{}}
	return builder.ControllerManagedBy(m).Named("pool").WithOptions(controller.Options()).
		For(&v1.Cluster{}).Watches(&v1.Machine{}, controller.ToCluster).
		Watches(&v1.MachineTemplate{}, users).Watches(&v1.Machine{}, users, builder.WithPredicates(freesAHost)).
		Complete(controller.Rested(r.cache, r))
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// The cache says cheaply that there is nothing to do. Only the store is
	// trusted to say that a machine should be made or deleted.
	cluster, changes, err := plan(ctx, r.cache, request.NamespacedName)
	if err == nil && len(changes.Pools) > 0 {
		locked := controller.UsesTemplates(cluster)
		if locked {
			r.inventories.Lock()
			defer r.inventories.Unlock()
		}
		cluster, changes, err = plan(ctx, r.store, request.NamespacedName)
		if err == nil && !locked && controller.UsesTemplates(cluster) {
			return reconcile.Result{}, nil // the cache will bring the newer spec
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	r.tell(request.NamespacedName, cluster, changes.Problems)
	if err := r.write(ctx, cluster, changes); err != nil || changes.Again.IsZero() {
		return controller.Result(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(changes.Again), time.Millisecond)}, nil
}

func (r *reconciler) write(ctx context.Context, cluster *v1.Cluster, changes machine.Changes) error {
	var errs []error
	note := func(verb string, c machine.Change, err error) {
		if errs = append(errs, err); err == nil {
			r.events.Eventf(cluster, c.Machine, corev1.EventTypeNormal, "PoolChanging", verb, "%s machine %s: %s", verb, c.Name, c.Reason)
		} else if !apierrors.IsConflict(err) {
			r.events.Eventf(cluster, c.Machine, corev1.EventTypeWarning, "PoolFailing", verb, "cannot %s machine %s: %.700v", verb, c.Name, err)
		}
	}
	for _, c := range changes.Create {
		note("create", c, r.cache.Create(ctx, c.Machine))
	}
	for _, c := range changes.Update {
		note("update", c, r.cache.Update(ctx, c.Machine))
	}
	for _, c := range changes.Delete {
		note("delete", c, client.IgnoreNotFound(r.cache.Delete(ctx, c.Machine, client.Preconditions{UID: &c.UID})))
	}
	return errors.Join(errs...)
}

// tell gives each problem one event, when it begins.
func (r *reconciler) tell(key client.ObjectKey, cluster *v1.Cluster, problems []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, problem := range problems {
		if !slices.Contains(r.told[key], problem) {
			// Events that differ only in their note are merged, so each has its own action.
			r.events.Eventf(cluster, nil, corev1.EventTypeWarning, "PoolUnsatisfied", problem[:min(len(problem), 128)], "%s", problem)
		}
	}
	if r.told[key] = problems; len(problems) == 0 {
		delete(r.told, key)
	}
}

func plan(ctx context.Context, reader client.Reader, key client.ObjectKey) (*v1.Cluster, machine.Changes, error) {
	cluster := &v1.Cluster{}
	// Until the Cluster is held, it could vanish and leave its Machines behind.
	if err := reader.Get(ctx, key, cluster); err != nil || cluster.Spec.SelfManaged == nil || !slices.Contains(cluster.Finalizers, v1.FinalizerCluster) {
		return cluster, machine.Changes{}, client.IgnoreNotFound(err)
	}
	machines, err := controller.Machines(ctx, reader, key)
	if err != nil {
		return nil, machine.Changes{}, err
	}
	changes, err := controller.PlanPools(ctx, reader, cluster, machines, time.Now())
	return cluster, changes, err
}
