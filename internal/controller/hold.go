package controller

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "stockman.dev/stockman/api/v1"
)

// Hold adds finalizers to an object, unless it has them or is being deleted.
func Hold(ctx context.Context, c client.Client, o client.Object, finalizers ...string) error {
	return patch(ctx, c, o, func() bool { return addFinalizers(o, finalizers...) })
}

// HoldMachine is Hold for a Machine. It also clears managedFields that no apply needs, after
// which the store keeps none until one does. They would cost it memory, and time at each write.
func HoldMachine(ctx context.Context, c client.Client, m *v1.Machine) error {
	return patch(ctx, c, m, func() bool {
		held := addFinalizers(m, v1.FinalizerMember, v1.FinalizerHost)
		if len(m.ManagedFields) == 0 || m.DeletionTimestamp != nil || applied(m) {
			return held
		}
		m.ManagedFields = []metav1.ManagedFieldsEntry{{}} // the store takes an empty list for no change
		return true
	})
}

// applied is true of a client-side apply too, whose fields a server-side one takes over.
func applied(m *v1.Machine) bool {
	return metav1.HasAnnotation(m.ObjectMeta, corev1.LastAppliedConfigAnnotation) ||
		slices.ContainsFunc(m.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply })
}

func addFinalizers(o client.Object, finalizers ...string) (added bool) {
	for _, finalizer := range finalizers {
		added = o.GetDeletionTimestamp() == nil && controllerutil.AddFinalizer(o, finalizer) || added
	}
	return added
}

// LetGo removes a finalizer from an object, if it has it.
func LetGo(ctx context.Context, c client.Client, o client.Object, finalizer string) error {
	return client.IgnoreNotFound(patch(ctx, c, o, func() bool { return controllerutil.RemoveFinalizer(o, finalizer) }))
}

// patch changes metadata alone. An update would rewrite the spec as our Go
// types spell it, and so count as a change to it.
func patch(ctx context.Context, c client.Client, o client.Object, change func() (changed bool)) error {
	before := o.DeepCopyObject().(client.Object)
	if !change() {
		return nil
	}
	return c.Patch(ctx, o, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
