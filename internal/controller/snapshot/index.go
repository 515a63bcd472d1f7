//go:build linux

package snapshot

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
)

// errUnsure means that a Cluster has no ID yet, so it may turn out to be a key's; or that
// it is being orphaned, and its key may be yet to say so.
var errUnsure = errors.New("the key may still be needed")

// owner returns a key's Cluster, or nil if that is gone or going. Only the store is trusted
// to say so, since a key may be deleted on its word.
func (c *Controller) owner(ctx context.Context, k *key) (*v1.Cluster, error) {
	if cluster, _ := ownerIn(ctx, c.cache, k); cluster != nil {
		return cluster, nil
	}
	return ownerIn(ctx, c.store, k)
}

func ownerIn(ctx context.Context, reader client.Reader, k *key) (*v1.Cluster, error) {
	var cluster v1.Cluster
	switch err := reader.Get(ctx, k.cluster(), &cluster); {
	case err == nil && cluster.Orphaned():
		return nil, errUnsure
	case err != nil || cluster.DeletionTimestamp != nil || cluster.Spec.SelfManaged == nil:
		return nil, client.IgnoreNotFound(err)
	case cluster.Status.ID == "":
		return nil, errUnsure
	case cluster.Status.ID != k.ID:
		return nil, nil
	}
	return &cluster, nil
}

// index makes the Snapshots and the condition of the cluster whose ID it is given.
func (c *Controller) index(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	k, err := c.loadKey(ctx, request.Name)
	if k == nil {
		c.memories.Delete(request.Name)
		c.unsent.Delete(request.Name)
		return reconcile.Result{}, err
	}
	cluster, err := c.owner(ctx, k)
	if errors.Is(err, errUnsure) {
		return reconcile.Result{RequeueAfter: relistRetry}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	remembered, _ := c.memories.LoadOrStore(k.ID, &memory{})
	m := remembered.(*memory)
	s, err := c.look(ctx, k, cluster, m)
	if err != nil {
		return reconcile.Result{}, err
	}
	var indexed v1.SnapshotList
	if cluster != nil {
		err = c.cache.List(ctx, &indexed, client.InNamespace(k.Namespace), client.MatchingFields{idField: k.ID})
	} else { // this may be the last pass, so it must miss none
		err = c.store.List(ctx, &indexed, client.InNamespace(k.Namespace), client.MatchingFields{v1.ClusterNameField: k.Name})
		indexed.Items = slices.DeleteFunc(indexed.Items, func(s v1.Snapshot) bool { return s.Spec.ClusterID != k.ID })
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	s.assume(indexed.Items)
	if err := c.write(ctx, s, indexed.Items); err != nil {
		return controller.Result(err)
	}

	again := []time.Duration{relistEvery}
	if s.bucket != nil {
		again = append(again, time.Until(m.relist))
	}
	if cluster != nil {
		unsent, _ := c.unsent.Load(k.ID)
		problem, _ := unsent.(string)
		condition, until := s.judge(time.Now(), problem)
		if !until.IsZero() {
			again = append(again, time.Until(until))
		}
		err = controller.SetCondition(ctx, c.cache, cluster, v1.ConditionBackupCurrent, &condition)
	} else if k.S3 == nil && !k.Orphaned { // every snapshot goes with the machines
		err = c.Secrets.Delete(ctx, &k.secret, client.Preconditions{ResourceVersion: &k.secret.ResourceVersion})
	}
	if client.IgnoreNotFound(err) != nil {
		return controller.Result(err)
	}
	return reconcile.Result{RequeueAfter: max(slices.Min(again), time.Second)}, nil
}

// write changes the objects that differ from what was found, the newest first.
func (c *Controller) write(ctx context.Context, s *survey, indexed []v1.Snapshot) error {
	var writes errgroup.Group
	writes.SetLimit(8)
	held := map[string]*v1.Snapshot{}
	for i := range indexed {
		held[indexed[i].Name] = &indexed[i]
	}
	for _, name := range s.names() {
		if want, old := s.found[name], held[name]; old == nil {
			writes.Go(func() error { // the cache may be behind
				if err := c.cache.Create(ctx, want.DeepCopy()); !apierrors.IsAlreadyExists(err) {
					return err
				}
				return nil
			})
		} else if !equality.Semantic.DeepEqual(old.Spec, want.Spec) || !equality.Semantic.DeepEqual(old.Status, want.Status) {
			old.Spec, old.Status = want.Spec, want.Status
			writes.Go(func() error { return client.IgnoreNotFound(c.cache.Update(ctx, old)) })
		}
	}
	for name, old := range held {
		if s.found[name] == nil {
			writes.Go(func() error { return client.IgnoreNotFound(c.cache.Delete(ctx, old)) })
		}
	}
	return writes.Wait()
}
