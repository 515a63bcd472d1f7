//go:build linux

package snapshot

import (
	"context"
	"fmt"
	"reflect"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

const (
	keyFormat = 1
	// A key's Secret is named by this and its cluster's ID.
	keyPrefix = "recovery-key."
	keyType   = "stockman.dev/recovery-key"
	// The Secret's entries: an age identity, and the rest of a key in JSON.
	identityEntry, aboutEntry = "identity", "about"
)

// key is a cluster's recovery key, and what must be known once the Cluster is gone.
type key struct {
	Format    int    `json:"format"`
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Exported  bool   `json:"exported,omitempty"`
	// S3 is the last bucket that the cluster had. It is saved before any machine hears
	// of it, so without one there can be no copy in a bucket.
	S3 *v1.S3 `json:"s3,omitempty"`
	// Orphaned says that the cluster was left running, with snapshots on its machines.
	Orphaned bool `json:"orphaned,omitempty"`
	// Heir is the Cluster that was last given this key, and its ID, by a restore.
	Heir types.UID `json:"heir,omitempty"`

	identity *age.X25519Identity
	secret   corev1.Secret
}

func (k *key) cluster() client.ObjectKey {
	return client.ObjectKey{Namespace: k.Namespace, Name: k.Name}
}

func decodeKey(secret corev1.Secret) (*key, error) {
	k := &key{secret: secret}
	if err := statefile.Decode(secret.Data[aboutEntry], keyFormat, k); err != nil {
		return nil, fmt.Errorf("the recovery key in Secret %s/%s is %w", secret.Namespace, secret.Name, err)
	}
	if k.identity, _ = age.ParseX25519Identity(string(secret.Data[identityEntry])); k.identity == nil { // the error may show some of it
		return nil, fmt.Errorf("the recovery key in Secret %s/%s is damaged; put it back from your export", secret.Namespace, secret.Name)
	}
	return k, nil
}

func newKey(cluster *v1.Cluster, id string) (*key, error) {
	identity, err := age.GenerateX25519Identity()
	return &key{Format: keyFormat, ID: id, Namespace: cluster.Namespace, Name: cluster.Name, identity: identity, secret: corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: keyPrefix + id}, Type: keyType,
	}}, err
}

// loadKey returns nil if there is none.
func (c *Controller) loadKey(ctx context.Context, id string) (*key, error) {
	var secret corev1.Secret
	if err := c.Secrets.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: keyPrefix + id}, &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return decodeKey(secret)
}

// saveKey fails if the key has changed since it was loaded.
func (c *Controller) saveKey(ctx context.Context, k *key) error {
	metav1.SetMetaDataLabel(&k.secret.ObjectMeta, v1.LabelCluster, k.Name)
	k.secret.Data = map[string][]byte{identityEntry: []byte(k.identity.String()), aboutEntry: protocol.JSON(k)}
	if k.secret.ResourceVersion == "" {
		return c.Secrets.Create(ctx, &k.secret)
	}
	return c.Secrets.Update(ctx, &k.secret)
}

// keepKey returns a cluster's key once that, and its bucket, are in the store.
func (c *Controller) keepKey(ctx context.Context, cluster *v1.Cluster) (*key, error) {
	id, s3 := cluster.Status.ID, cluster.Spec.SelfManaged.Backup.S3
	k, err := c.loadKey(ctx, id)
	if err != nil || k != nil && (s3 == nil || reflect.DeepEqual(s3, k.S3)) {
		return k, err
	}
	if k == nil {
		if k, err = newKey(cluster, id); err != nil {
			return nil, err
		}
	}
	k.S3 = s3
	return k, c.saveKey(ctx, k)
}

// KeepOrphansKey marks a cluster's key, if it has one, as never to be deleted.
func (c *Controller) KeepOrphansKey(ctx context.Context, cluster *v1.Cluster) error {
	k, err := c.loadKey(ctx, cluster.Status.ID)
	if k == nil || k.Orphaned {
		return err
	}
	k.Orphaned = true
	return c.saveKey(ctx, k)
}
