package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/textfile"
)

// secretsOf reads those that a cluster's settings name, and leaves out any that is missing.
func (c *Controller) secretsOf(ctx context.Context, cluster *v1.Cluster) (engine.Secrets, error) {
	secrets := engine.Secrets{}
	for _, use := range cluster.Spec.SelfManaged.SecretUses() {
		if _, read := secrets[use.Name]; read {
			continue
		}
		var secret corev1.Secret
		if err := c.store.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: use.Name}, &secret); err == nil {
			if secrets[use.Name] = secret.Data; len(use.Keys) > 1 { // credentials; a single key is a file, which keeps its bytes
				secrets[use.Name] = textfile.DecodeAll(secret.Data)
			}
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return secrets, nil
}

// usersOf lists the clusters whose settings name a Secret. A record brings its cluster a pass
// too, since the last may have read it just before somebody else wrote it.
func (c *Controller) usersOf(ctx context.Context, secret client.Object) (users []reconcile.Request) {
	if cluster, isRecord := record.ClusterOf(client.ObjectKeyFromObject(secret)); isRecord {
		c.Changed(cluster)
		return nil
	}
	var list v1.ClusterList
	_ = c.cache.List(ctx, &list, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy) // a cache that has synced does not fail
	for i := range list.Items {
		spec := list.Items[i].Spec.SelfManaged
		if spec != nil && slices.ContainsFunc(spec.SecretUses(), func(use v1.SecretUse) bool { return use.Name == secret.GetName() }) {
			users = append(users, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
		}
	}
	return users
}
