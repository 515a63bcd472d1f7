package controller

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OwnSecrets is a client for the Secrets that controllers write and then read in every pass:
// records and recovery keys. A read never misses a write that went through it. It may miss
// another writer's until the cache has heard of that, and a write of its own then conflicts.
type OwnSecrets struct {
	// Client's cache needs only Secrets' metadata.
	client.Client
	Store client.Reader

	// kept holds each *corev1.Secret as it was last read or written, by its key.
	kept sync.Map
}

// Get takes only a Secret, as do the writes.
func (s *OwnSecrets) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if kept := s.current(ctx, key); kept != nil {
		kept.DeepCopyInto(into.(*corev1.Secret))
		return nil
	}
	return s.keep(key, into, s.Store.Get(ctx, key, into))
}

// current returns the kept Secret, unless the cache knows of a later version or of none.
func (s *OwnSecrets) current(ctx context.Context, key client.ObjectKey) *corev1.Secret {
	kept, ok := s.kept.Load(key)
	heard := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	if !ok || s.Client.Get(ctx, key, heard, client.UnsafeDisableDeepCopy) != nil || isLater(heard, kept.(*corev1.Secret)) {
		return nil
	}
	return kept.(*corev1.Secret)
}

// isLater is also true if the versions cannot be compared.
func isLater(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err != nil || order > 0
}

// keep notes the outcome of a request, and returns its error. After a failure nothing is
// known, since a write may have landed all the same.
func (s *OwnSecrets) keep(key client.ObjectKey, secret client.Object, err error) error {
	if err != nil {
		s.kept.Delete(key)
		return err
	}
	copied := secret.(*corev1.Secret).DeepCopy()
	for { // a slow read must not replace a later write
		kept, loaded := s.kept.LoadOrStore(key, copied)
		if !loaded || !isLater(copied, kept.(*corev1.Secret)) || s.kept.CompareAndSwap(key, kept, copied) {
			return nil
		}
	}
}

// Create is the Client's.
func (s *OwnSecrets) Create(ctx context.Context, secret client.Object, options ...client.CreateOption) error {
	return s.keep(client.ObjectKeyFromObject(secret), secret, s.Client.Create(ctx, secret, options...))
}

// Update is the Client's.
func (s *OwnSecrets) Update(ctx context.Context, secret client.Object, options ...client.UpdateOption) error {
	return s.keep(client.ObjectKeyFromObject(secret), secret, s.Client.Update(ctx, secret, options...))
}

// Delete is the Client's.
func (s *OwnSecrets) Delete(ctx context.Context, secret client.Object, options ...client.DeleteOption) error {
	defer s.kept.Delete(client.ObjectKeyFromObject(secret))
	return s.Client.Delete(ctx, secret, options...)
}
