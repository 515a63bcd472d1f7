// Package controller holds what the controllers in its subpackages share.
package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/machine"
)

// Options are every controller's. A failure is retried within seconds however
// long it has lasted, so that a mended cause takes effect at once.
func Options() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 16,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
	}
}

// Result retries a lost race without logging it as an error.
func Result(err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 50 * time.Millisecond}, nil
	}
	return reconcile.Result{}, err
}

// ClusterOf names a Machine's Cluster.
func ClusterOf(m *v1.Machine) client.ObjectKey {
	return client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName}
}

// ToCluster turns a Machine's events into its Cluster's.
var ToCluster = handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: ClusterOf(o.(*v1.Machine))}}
})

// Index lets the manager's cache answer Machines, as the store can.
func Index(ctx context.Context, m manager.Manager) error {
	return m.GetFieldIndexer().IndexField(ctx, &v1.Machine{}, v1.ClusterNameField, func(o client.Object) []string {
		return []string{o.(*v1.Machine).Spec.ClusterName}
	})
}

// Machines lists a Cluster's Machines by name.
func Machines(ctx context.Context, reader client.Reader, cluster client.ObjectKey, options ...client.ListOption) ([]v1.Machine, error) {
	var list v1.MachineList
	err := reader.List(ctx, &list, append(options, client.InNamespace(cluster.Namespace), client.MatchingFields{v1.ClusterNameField: cluster.Name})...)
	slices.SortFunc(list.Items, func(a, b v1.Machine) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, err
}

// started is when this process's controllers began, which for a replica is when it came
// to lead. No machine was being watched before it.
var started = sync.OnceValue(time.Now)

// PlanPools plans a cluster's pools. The cluster need not be the stored one;
// machines are all of its own.
func PlanPools(ctx context.Context, reader client.Reader, cluster *v1.Cluster, machines []v1.Machine, now time.Time) (machine.Changes, error) {
	around, err := Surroundings(ctx, reader, cluster, now)
	if err != nil {
		return machine.Changes{}, err
	}
	return around.Plan(cluster, machines), nil
}

// Surroundings loads what a cluster's pools draw on.
func Surroundings(ctx context.Context, reader client.Reader, cluster *v1.Cluster, now time.Time) (machine.Surroundings, error) {
	around := machine.Surroundings{Now: now, Started: started()}
	if UsesTemplates(cluster) {
		var templates v1.MachineTemplateList
		var all v1.MachineList
		for _, list := range []client.ObjectList{&templates, &all} {
			if err := reader.List(ctx, list, client.InNamespace(cluster.Namespace)); err != nil {
				return around, fmt.Errorf("reading what the pools of cluster %s draw on: %w", cluster.Name, err)
			}
		}
		around.Templates = templates.Items
		around.Neighbours = slices.DeleteFunc(all.Items, func(m v1.Machine) bool { return m.Spec.ClusterName == cluster.Name })
	}
	return around, nil
}

// UsesTemplates reports whether any of a cluster's pools names a MachineTemplate.
func UsesTemplates(cluster *v1.Cluster) bool {
	spec := cluster.Spec.SelfManaged
	return spec != nil && slices.ContainsFunc(spec.Pools, func(p v1.Pool) bool { return p.Template != nil })
}

// ToTemplateUsers turns an object's events into those of each Cluster in its
// namespace that uses templates.
func ToTemplateUsers(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		var clusters v1.ClusterList
		if err := cache.List(ctx, &clusters, client.InNamespace(o.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "listing clusters", "namespace", o.GetNamespace())
		}
		var requests []reconcile.Request
		for i := range clusters.Items {
			if cluster := &clusters.Items[i]; UsesTemplates(cluster) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cluster)})
			}
		}
		return requests
	})
}
