package enrol

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// KeyField is the index of Machines and Clusters by KeyOf.
const KeyField = "agentKey"

// KeyOf returns the digest of the key that an object's agent has enrolled with.
func KeyOf(o client.Object) []string {
	if m, ok := o.(*v1.Machine); ok && m.Status.Identity != nil {
		return []string{string(m.Status.Identity.PublicKeyDigest)}
	} else if c, ok := o.(*v1.Cluster); ok && c.Status.Imported != nil {
		return []string{string(c.Status.Imported.PublicKeyDigest)}
	}
	return nil
}

// Index gives a cache the index KeyField.
func Index(ctx context.Context, cache client.FieldIndexer) error {
	return errors.Join(cache.IndexField(ctx, &v1.Machine{}, KeyField, KeyOf), cache.IndexField(ctx, &v1.Cluster{}, KeyField, KeyOf))
}
