package serverbackup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

const markFormat, markKey = 1, "restoring"

// unfinished is in an existing cluster from the start of a restore until it has succeeded.
type unfinished struct {
	Format int    `json:"format"`
	Backup string `json:"backup"`
	// Theirs are the paths of those of the backup's objects that the cluster had before.
	// A second try could not tell them from what the first has made.
	Theirs []string `json:"theirs,omitempty"`
}

func markMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "restoring"}}
}

// loadMark returns nil if there is none.
func loadMark(ctx context.Context, store client.Reader) (*unfinished, error) {
	held, mark := markMap(), &unfinished{}
	if err := store.Get(ctx, client.ObjectKeyFromObject(held), held); err != nil {
		return nil, client.IgnoreNotFound(err)
	} else if err := statefile.Decode([]byte(held.Data[markKey]), markFormat, mark); err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is %w", held.Namespace, held.Name, err)
	}
	return mark, nil
}

// CheckRestored keeps replicas off half of a backup.
func CheckRestored(ctx context.Context, store client.Reader) error {
	mark, err := loadMark(ctx, store)
	if mark != nil {
		return fmt.Errorf("the restore of %s into this cluster has not finished: wait for it, or run \"stockman server restore\" again", mark.Backup)
	}
	return err
}

// BeginBeside readies a restore into an existing cluster, which has a life of its own. It
// drops from the backup what that has already, and what would reach beyond Stockman there,
// and names those of them that a user may miss. No replica starts until EndBeside.
func (b *Backup) BeginBeside(ctx context.Context, store client.Client) (leftOut []string, err error) {
	mark, err := loadMark(ctx, store)
	switch {
	case err != nil:
	case mark == nil:
		mark, err = b.markBeside(ctx, store)
	case mark.Backup != b.Name:
		err = fmt.Errorf("this cluster holds part of backup %s: finish restoring that one", mark.Backup)
	}
	if err != nil {
		return nil, err
	}
	beyond := carry.ReachingBeyond(b.Objects)
	b.Objects = slices.DeleteFunc(b.Objects, func(o *carry.Object) bool {
		// Each API server makes these for itself.
		routine := o.GetKind() == "Namespace" || strings.HasPrefix(o.GetNamespace(), "kube-") || o.GetKind() == "ServiceAccount" && o.GetName() == "default"
		drop := slices.Contains(mark.Theirs, carry.Path(o)) || beyond.Has(o)
		if drop && !routine {
			leftOut = append(leftOut, carry.Name(o))
		}
		return drop
	})
	return leftOut, nil
}

func (b *Backup) markBeside(ctx context.Context, store client.Client) (*unfinished, error) {
	var clusters v1.ClusterList
	if err := store.List(ctx, &clusters, client.Limit(1)); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	} else if len(clusters.Items) > 0 {
		return nil, errors.New("this cluster holds a server's Clusters, which a restore never replaces: restore into another")
	}
	mark := &unfinished{Format: markFormat, Backup: b.Name}
	for _, o := range b.Objects {
		if isTheServers(o) { // any that is there is of a server that had no cluster
			continue
		}
		held := &metav1.PartialObjectMetadata{}
		held.SetGroupVersionKind(o.GroupVersionKind())
		if err := store.Get(ctx, client.ObjectKeyFromObject(o), held); err == nil {
			mark.Theirs = append(mark.Theirs, carry.Path(o))
		} else if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("look for %s: %w", carry.Name(o), err)
		}
	}
	held := markMap()
	held.Data = map[string]string{markKey: string(protocol.JSON(mark))}
	return mark, store.Create(ctx, held)
}

// isTheServers is false for what a user has put in the system namespace, such as a certificate.
func isTheServers(o *carry.Object) bool {
	kind, _ := o.Object["type"].(string)
	return o.GroupVersionKind().Group == v1.GroupVersion.Group || o.GetNamespace() == v1.SystemNamespace && o.GetKind() == "Secret" &&
		(strings.HasPrefix(kind, v1.GroupVersion.Group+"/") || slices.Contains([]string{"gateway-ca", "gateway-ca-succession", "access-token-key", lifeSecret().Name}, o.GetName()))
}

// EndBeside lets replicas start.
func EndBeside(ctx context.Context, store client.Writer) error { return store.Delete(ctx, markMap()) }
