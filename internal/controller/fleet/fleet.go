// Package fleet carries out FleetUpgrades. Of a Cluster it writes only the spec's version,
// and leaves the rest to that cluster's own controllers.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine/waves"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/window"
)

const (
	// gather is how long news of clusters is collected, so that a wave of many costs few passes.
	gather = 500 * time.Millisecond
	// longestGap between two passes still counts as watching. After a longer one, as when the
	// server's host has slept, a soak begins again.
	longestGap = 2 * time.Minute
	fieldOwner = "stockman-fleet"
)

// Controller carries out FleetUpgrades.
type Controller struct {
	// Reach gives the server's way into a cluster.
	Reach func(*v1.Cluster) *rest.Config
	// Settled fails while a Cluster may still show what an earlier server saw.
	Settled func(context.Context) error

	cache  client.Client
	store  client.Reader
	events events.EventRecorder
	// choosing lets each upgrade see the clusters that all before it have taken.
	choosing sync.Mutex
	// watches holds a *watch for each FleetUpgrade that is under way, by its key.
	watches sync.Map
}

// Add registers the controller.
func (r *Controller) Add(m manager.Manager) error {
	r.cache, r.store, r.events = m.GetClient(), m.GetAPIReader(), m.GetEventRecorder("fleet")
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	wake := func(ctx context.Context, cluster client.Object, q queue) {
		var all v1.FleetUpgradeList
		if err := r.cache.List(ctx, &all, client.InNamespace(cluster.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "listing fleet upgrades", "namespace", cluster.GetNamespace())
		}
		for i := range all.Items {
			if u := &all.Items[i]; u.Status.Phase != v1.FleetSucceeded {
				q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(u)}, gather)
			}
		}
	}
	return controller.Fairly(builder.ControllerManagedBy(m).Named("fleet").For(&v1.FleetUpgrade{}).Watches(&v1.Cluster{}, handler.Funcs{
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { wake(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { wake(ctx, e.Object, q) },
	}), r)
}

// Reconcile makes one pass over a FleetUpgrade.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	u := &v1.FleetUpgrade{}
	err := r.cache.Get(ctx, request.NamespacedName, u)
	if err != nil || u.DeletionTimestamp != nil || u.Status.Phase == v1.FleetSucceeded && u.Status.ObservedGeneration == u.Generation {
		r.watches.Delete(request)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	} else if settled := r.Settled(ctx) == nil; !settled {
		return reconcile.Result{RequeueAfter: gather}, nil
	}
	if len(u.Status.Waves) == 0 {
		return controller.Result(client.IgnoreNotFound(r.choose(ctx, u))) // whose write brings the next pass
	}
	again, err := r.pass(ctx, u, r.watch(request, u.UID))
	if err != nil {
		return controller.Result(client.IgnoreNotFound(err))
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// choose fixes an upgrade's clusters. It reads past the cache, which may lack a label that was
// set a moment ago, or another upgrade's choice.
func (r *Controller) choose(ctx context.Context, u *v1.FleetUpgrade) error {
	r.choosing.Lock()
	defer r.choosing.Unlock()
	var clusters v1.ClusterList
	var upgrades v1.FleetUpgradeList
	var releases v1.ReleaseList
	here := client.InNamespace(u.Namespace)
	err := errors.Join(r.store.List(ctx, &clusters, here), r.store.List(ctx, &upgrades, here), r.store.List(ctx, &releases))
	if err != nil {
		return err
	}
	if u.Status, err = waves.Choose(u, waves.Fleet{Clusters: clusters.Items, Upgrades: upgrades.Items, Releases: releases.Items}); err != nil {
		return reconcile.TerminalError(err)
	}
	u.Status.ObservedGeneration = -1 // no condition speaks of the spec yet, and to Flux none at all is health
	return r.cache.Status().Update(ctx, u)
}

// watch returns what this process has seen of an upgrade with no gap.
func (r *Controller) watch(request reconcile.Request, uid types.UID) *watch {
	now := time.Now().Round(0) // the monotonic clock stops while a host sleeps
	found, _ := r.watches.Load(request)
	w, ok := found.(*watch)
	if !ok || w.uid != uid || now.Sub(w.last).Abs() > longestGap {
		w = &watch{uid: uid, since: now}
		r.watches.Store(request, w)
	}
	w.last = now
	return w
}

// pass decides, saves and then writes. It returns when to look again, or zero to wait for news.
func (r *Controller) pass(ctx context.Context, u *v1.FleetUpgrade, w *watch) (time.Duration, error) {
	var clusters v1.ClusterList
	if err := r.cache.List(ctx, &clusters, client.InNamespace(u.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return 0, err
	}
	s := waves.State{Upgrade: u, Clusters: map[string]*v1.Cluster{}, Refused: map[string]string{}, WatchedSince: w.since}
	for i := range clusters.Items {
		s.Clusters[clusters.Items[i].Name] = &clusters.Items[i]
	}
	d := r.decide(ctx, s, w)
	if err := r.save(ctx, u, d); err != nil {
		return 0, err
	}
	var errs []error
	for _, write := range d.Writes {
		if err := r.write(ctx, u, write); refused(err) {
			s.Refused[write.Cluster.Name] = refusal(err)
			return gather, r.save(ctx, u, waves.Decision{Status: r.decide(ctx, s, w).Status})
		} else if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) { // those two come with news of the cluster
			errs = append(errs, fmt.Errorf("giving cluster %s its version: %w", write.Cluster.Name, err))
		}
	}
	if !d.Poll {
		return 0, errors.Join(errs...)
	}
	return w.interval(), errors.Join(errs...)
}

// decide looks at the workloads that a decision asks about, until it has all that it needs.
func (r *Controller) decide(ctx context.Context, s waves.State, w *watch) waves.Decision {
	ctx, cancel := context.WithTimeout(ctx, looksLimit)
	defer cancel()
	// The Clusters are as of this moment, however long the looks take.
	s.Now, s.Workloads = w.last, w.recent(s)
	s.Closed = func(c *v1.Cluster) string { return closed(c, s.Now) }
	for {
		d := waves.Decide(s)
		if !w.look(ctx, r.Reach, s, d.Check) {
			return d
		}
	}
}

// closed says when a cluster's maintenance window opens, or is empty if it need not wait.
func closed(c *v1.Cluster, now time.Time) string {
	if gate := window.Check(c, now); !gate.Open {
		return "it waits for " + gate.Awaited
	}
	return ""
}

// save fails if the FleetUpgrade has changed or gone and anything would be done, so that a
// pause or a deletion that the cache has yet to show is obeyed.
func (r *Controller) save(ctx context.Context, u *v1.FleetUpgrade, d waves.Decision) error {
	before := u.Status
	if equality.Semantic.DeepEqual(before, d.Status) && len(d.Writes) == 0 {
		return nil
	}
	u.Status = d.Status
	if err := r.cache.Status().Update(ctx, u); err != nil {
		return err
	}
	if now := u.Status; now.Phase != before.Phase || now.CurrentWave != before.CurrentWave {
		kind := corev1.EventTypeNormal
		if now.Phase == v1.FleetHalted {
			kind = corev1.EventTypeWarning
		}
		r.events.Eventf(u, nil, kind, string(now.Phase), "Upgrade", "%s", hub.Tame(now.Message))
	}
	return nil
}

// write is locked to the Cluster that was judged. The server may change what a dialect owns,
// so nothing else would stop it if the cluster had gained an owner since.
func (r *Controller) write(ctx context.Context, u *v1.FleetUpgrade, w waves.Write) error {
	c := w.Cluster.DeepCopy()
	c.Spec.KubernetesVersion = w.Version
	err := r.cache.Patch(ctx, c, client.MergeFromWithOptions(w.Cluster, client.MergeFromWithOptimisticLock{}), client.FieldOwner(fieldOwner))
	if err == nil {
		r.events.Eventf(c, u, corev1.EventTypeNormal, "FleetUpgrade", "Upgrade", "fleet upgrade %s set its version to %s", u.Name, w.Version)
	}
	return err
}

// refused reports whether a write would fail again. A webhook of the user's that gives no code gets 400.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// refusal is the store's reason without its wrapping.
func refusal(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0 {
		return hub.Tame(status.ErrStatus.Details.Causes[0].Message)
	}
	return hub.Tame(err.Error())
}
