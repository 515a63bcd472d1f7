//go:build linux

package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/hub"
)

// Fetch opens and tries the snapshot that a Restore names, from the first copy that is
// good. For mode All its spec has the Cluster's pools, backup and network, and has been
// checked with those. The error is fit for a status.
func (c *Controller) Fetch(ctx context.Context, cluster *v1.Cluster, restore *v1.Restore) (*state.Fetched, error) {
	fetched, err := c.fetch(ctx, cluster, restore)
	if err != nil {
		return nil, errors.New(hub.Tame(fmt.Sprintf("snapshot %s: %v", restore.SnapshotName, err)))
	}
	return fetched, nil
}

func (c *Controller) fetch(ctx context.Context, cluster *v1.Cluster, restore *v1.Restore) (*state.Fetched, error) {
	id, holders, err := c.locate(ctx, cluster, restore)
	if err != nil {
		return nil, err
	}
	keys, err := c.keysToOpen(ctx, cluster, restore, id)
	if err != nil {
		return nil, err
	}
	opened, sealed, err := c.openAny(ctx, holders, id, restore.SnapshotName, keys)
	if err != nil {
		return nil, err
	}
	f := &state.Fetched{State: sealed, Revision: opened.Revision, Database: opened.Database, Size: opened.Header.DatabaseSize, Remove: opened.Remove}
	if err = admit(sealed, cluster, restore.Mode); err == nil {
		f.Digest, err = blob.FileDigest(f.Database)
	}
	if err == nil && cluster.Status.ID == "" {
		f.Heir, err = c.inherit(ctx, cluster, restore, &opened.Header, keys)
	}
	if err != nil {
		opened.Remove()
		return nil, err
	}
	return f, nil
}

// locate returns the ID of the cluster whose snapshot it should be, and where to look.
func (c *Controller) locate(ctx context.Context, cluster *v1.Cluster, restore *v1.Restore) (id string, holders []holder, err error) {
	if from := restore.From; from != nil {
		bucket, err := c.bucket(ctx, cluster.Namespace, from.ClusterID, &from.S3)
		return from.ClusterID, []holder{{bucket: bucket}}, err
	}
	var indexed v1.Snapshot
	if err := c.store.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: restore.SnapshotName}, &indexed); client.IgnoreNotFound(err) != nil {
		return "", nil, err
	}
	var s3 *v1.S3
	id, owner := cmp.Or(indexed.Spec.ClusterID, cluster.Status.ID), cluster
	if !backup.IsClusterID(id) {
		return "", nil, errNowhere
	} else if id != cluster.Status.ID {
		// Anyone may write a Snapshot, so only the key says whose it is.
		k, err := c.loadKey(ctx, id)
		if k == nil || k.Namespace != cluster.Namespace {
			return "", nil, cmp.Or(err, errNowhere)
		}
		if owner, err = c.owner(ctx, k); err != nil && !errors.Is(err, errUnsure) {
			return "", nil, err
		}
		s3 = k.S3
	}
	if owner != nil {
		members, err := c.members(ctx, owner)
		if err != nil {
			return "", nil, err
		}
		for _, m := range members {
			holders = append(holders, holder{member: m})
		}
		s3 = owner.Spec.SelfManaged.Backup.S3
	}
	bucket, err := c.bucket(ctx, cluster.Namespace, id, s3)
	if bucket != nil {
		holders = append(holders, holder{bucket: bucket})
	}
	return id, holders, err
}

var errNowhere = fmt.Errorf("%w: no machine or bucket has a copy; see: stockman get snapshots", backup.ErrMissing)

// keysToOpen never lends one cluster's key to another.
func (c *Controller) keysToOpen(ctx context.Context, cluster *v1.Cluster, restore *v1.Restore, id string) ([]age.Identity, error) {
	if ref := restore.RecoveryKeySecretRef; ref != nil {
		var secret corev1.Secret
		name := client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}
		if err := c.store.Get(ctx, name, &secret); apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("there is no Secret %s; create it, with the recovery key under %s", name, identityEntry)
		} else if err != nil {
			return nil, err
		}
		keys, err := backup.ParseKeys(string(secret.Data[identityEntry]))
		if err != nil {
			return nil, fmt.Errorf("%s in Secret %s %w", identityEntry, name, err)
		}
		return keys, nil
	}
	if id != cluster.Status.ID {
		return nil, fmt.Errorf("%w, that of %s; give that cluster's recovery key, with --recovery-key or recoveryKeySecretRef", backup.ErrForeign, id)
	}
	k, err := c.loadKey(ctx, id)
	if k == nil {
		return nil, cmp.Or(err, errors.New("the server has no recovery key for it; give your export, with --recovery-key or recoveryKeySecretRef"))
	}
	return []age.Identity{k.identity}, nil
}

// admit holds what a mode takes from a snapshot to the rules for a Cluster.
func admit(sealed *state.State, cluster *v1.Cluster, mode v1.RestoreMode) error {
	now := cluster.Spec.SelfManaged.DeepCopy()
	if err := sealed.Fits(now.Network); err != nil {
		return err
	}
	spec := v1.ClusterSpec{KubernetesVersion: sealed.Record.Pinned.Version, SelfManaged: &v1.SelfManaged{}}
	switch mode {
	case v1.RestoreVersion:
	case v1.RestoreAll:
		spec.SelfManaged = sealed.Spec.SelfManaged
		spec.SelfManaged.Pools, spec.SelfManaged.Backup, spec.SelfManaged.Network = now.Pools, now.Backup, now.Network
		spec.SelfManaged.OCI = now.OCI
	default:
		return nil
	}
	if err := admission.CheckSpec(cluster.Namespace, cluster.Name, spec); err != nil {
		return fmt.Errorf("mode %s cannot be used, since a Cluster may not have what it would bring back: %w", mode, err)
	}
	return nil
}
