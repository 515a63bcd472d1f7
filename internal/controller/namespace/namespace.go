// Package namespace labels those of an existing cluster's namespaces that Stockman is used in.
// Its webhooks and its backups leave the others alone.
package namespace

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
)

var label = client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+v1.LabelInUse+`":"true"}}}`))

// Add registers the controller. It never takes the label off, since a user may have put it on.
func Add(m manager.Manager) error {
	store := m.GetClient()
	toNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: o.GetNamespace()}}}
	})
	return builder.ControllerManagedBy(m).Named("namespace").WithOptions(controller.Options()).For(&corev1.Namespace{}).
		Watches(&v1.Cluster{}, toNamespace, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&rbacv1.RoleBinding{}, toNamespace).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var namespace corev1.Namespace
			if err := store.Get(ctx, request.NamespacedName, &namespace); err != nil || metav1.HasLabel(namespace.ObjectMeta, v1.LabelInUse) {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			} else if used, err := inUse(ctx, store, namespace.Name); !used {
				return reconcile.Result{}, err
			}
			return reconcile.Result{}, client.IgnoreNotFound(store.Patch(ctx, &namespace, label))
		}))
}

// inUse counts a manager with no Cluster yet, whose right to write Secrets admission must bound.
func inUse(ctx context.Context, store client.Reader, namespace string) (bool, error) {
	var clusters v1.ClusterList
	var bindings rbacv1.RoleBindingList
	err := errors.Join(store.List(ctx, &clusters, client.InNamespace(namespace), client.Limit(1)), store.List(ctx, &bindings, client.InNamespace(namespace)))
	return len(clusters.Items) > 0 || slices.ContainsFunc(bindings.Items, func(b rbacv1.RoleBinding) bool { return b.RoleRef.Name == v1.ManagerRole }), err
}
