//go:build linux

// Package snapshot gives etcd machines their plan for snapshots, keeps clusters'
// recovery keys, indexes what machines and buckets hold, and fetches that for a
// restore. It only reads records.
package snapshot

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

const (
	// gather lets the reports of one moment share a pass.
	gather = 500 * time.Millisecond
	// agentLimit bounds one request of an agent.
	agentLimit = 30 * time.Second
	idField    = "spec.clusterID"
)

// Controller runs two loops, so that a slow bucket never holds up a plan: one for
// each Cluster, which plans, and one for each recovery key, which indexes. Set its
// exported fields, then call Add.
type Controller struct {
	Hub *hub.Hub
	// Secrets is the cluster controller's controller.OwnSecrets.
	Secrets client.Client
	// Programs are the built-in ones, and Scratch the folder, for trials.
	Programs backup.Programs
	Scratch  string
	// Handover returns what makes a plan's, and a hash that changes only with its content.
	Handover func(context.Context, *v1.Cluster, []v1.Machine, *engine.Record) (seal func() ([]byte, error), hash string, err error)
	// Server is for plans' stamps. Gap is what the server has missed, if it has been restored.
	Server string
	Gap    protocol.Gap
	Log    *slog.Logger

	cache client.Client
	store client.Reader
	// trials admits one at a time, since each takes a database's disk and memory.
	trials         chan struct{}
	plans, indexes controller.Waker
	// patience is how long a fetch waits for a machine that is away.
	patience time.Duration
	// unsent holds why a cluster's plan has not arrived, and memories what has been
	// listed of it, by its ID.
	unsent, memories sync.Map
}

// Add registers both loops.
func (c *Controller) Add(ctx context.Context, m manager.Manager) error {
	c.cache, c.store, c.trials, c.patience = m.GetClient(), m.GetAPIReader(), make(chan struct{}, 1), awayLimit
	byID := func(id func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			if id(o) == "" {
				return nil
			}
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: id(o)}}}
		})
	}
	ofSnapshot := func(o client.Object) string { return o.(*v1.Snapshot).Spec.ClusterID }
	ofKey := func(o client.Object) string {
		if id, ok := strings.CutPrefix(o.GetName(), keyPrefix); ok && o.GetNamespace() == v1.SystemNamespace {
			return id
		}
		return ""
	}
	// Most changes to a Cluster's status are no news here.
	news := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		old, now := e.ObjectOld.(*v1.Cluster), e.ObjectNew.(*v1.Cluster)
		return old.Generation != now.Generation || old.Status.ID != now.Status.ID || old.UID != now.UID
	}}
	// A pass that ran before the cache had the last one's condition may have seen nothing to write.
	judged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		of := func(o client.Object) *metav1.Condition {
			return meta.FindStatusCondition(o.(*v1.Cluster).Status.Conditions, v1.ConditionBackupCurrent)
		}
		return !reflect.DeepEqual(of(e.ObjectOld), of(e.ObjectNew))
	}}
	return errors.Join(
		backup.Sweep(c.Scratch),
		m.GetFieldIndexer().IndexField(ctx, &v1.Snapshot{}, idField, func(o client.Object) []string { return []string{ofSnapshot(o)} }),
		controller.InTurns(builder.ControllerManagedBy(m).Named("backup-plan").For(&v1.Cluster{}, builder.WithPredicates(news)).
			Watches(&v1.Machine{}, controller.ToCluster, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(c.usersOf)).
			WatchesRawSource(&c.plans), controller.Rested(c.cache, reconcile.Func(c.plan))),
		controller.InTurns(builder.ControllerManagedBy(m).Named("snapshot").
			Watches(&v1.Cluster{}, byID(func(o client.Object) string { return o.(*v1.Cluster).Status.ID }), builder.WithPredicates(predicate.Or[client.Object](news, judged))).
			Watches(&v1.Snapshot{}, byID(ofSnapshot)).WatchesMetadata(&corev1.Secret{}, byID(ofKey)).
			WatchesRawSource(&c.indexes), reconcile.Func(c.index)))
}

// Changed is told when there is news from one of a Cluster's agents.
func (c *Controller) Changed(cluster client.ObjectKey) { c.plans.Wake(cluster, gather) }

// usersOf returns the Clusters whose record, or whose bucket's credentials, a Secret is.
func (c *Controller) usersOf(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
	if cluster, isRecord := record.ClusterOf(client.ObjectKeyFromObject(secret)); isRecord {
		return []reconcile.Request{{NamespacedName: cluster}}
	}
	var clusters v1.ClusterList
	if err := c.cache.List(ctx, &clusters, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		c.Log.Error("cannot list clusters", "error", err)
	}
	for _, cluster := range clusters.Items {
		if cluster.Spec.SelfManaged == nil {
			continue
		}
		if s3 := cluster.Spec.SelfManaged.Backup.S3; s3 != nil && s3.CredentialsSecretRef.Name == secret.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&cluster)})
		}
	}
	return requests
}
