// Package cluster runs the engine for each self-managed Cluster, on the real
// world, and derives its status.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/plan"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

const (
	// gather lets the reports of one moment share a pass.
	gather = 50 * time.Millisecond
	// While a cluster waits, passes come this often, to notice deadlines; after
	// a failed action, sooner.
	waitingEvery = 3 * time.Second
	retryAfter   = 500 * time.Millisecond
)

// Controller is the cluster controller. Set its exported fields, then call Add.
type Controller struct {
	Hub   *hub.Hub
	Blobs blob.Dir
	// Records is a controller.OwnSecrets.
	Records client.Client
	// BuiltIn supplies the programs that other releases lack.
	BuiltIn *v1.Release
	// Fetch opens and tries the snapshot that a Restore names. Its error is for the user.
	Fetch func(context.Context, *v1.Cluster, *v1.Restore) (*state.Fetched, error)
	// KeepKey makes sure that the recovery key of an orphaned cluster outlives its Cluster.
	KeepKey func(context.Context, *v1.Cluster) error
	// PlanHosted previews a hosted cluster. held has no UID if the Cluster is yet to be made.
	PlanHosted func(ctx context.Context, user auth.User, held, proposed *v1.Cluster) (plan.Result, error)
	// Gap is what the server has missed, if it has been restored.
	Gap protocol.Gap
	Log *slog.Logger

	cache    client.Client
	store    client.Reader
	events   events.EventRecorder
	started  time.Time
	outcomes outcomes
	// leaders holds the *drain.Leader of each machine's latest drain, by its ID.
	leaders sync.Map
	// seeds holds the *engine.Record that a Cluster is to start from, by its UID.
	seeds   sync.Map
	loops   loops
	chores  chores
	fetches fetches
	pace    *pace
	waker   controller.Waker

	mu sync.Mutex
	// fresh holds the clusters whose status this server has derived, or tried to.
	fresh   map[client.ObjectKey]bool
	settled bool
}

// Add registers the controller.
func (c *Controller) Add(m manager.Manager) error {
	c.cache, c.store, c.events = m.GetClient(), m.GetAPIReader(), m.GetEventRecorder("cluster")
	c.started = time.Now()
	c.fresh, c.pace = map[client.ObjectKey]bool{}, newPace()
	c.chores.byCluster, c.fetches.byCluster = map[client.ObjectKey]*running{}, map[client.ObjectKey]*fetch{}
	if err := m.GetFieldIndexer().IndexField(context.Background(), &v1.Operation{}, v1.ClusterNameField, func(o client.Object) []string {
		return []string{o.(*v1.Operation).Spec.ClusterName}
	}); err != nil {
		return err
	}
	return controller.InTurns(builder.ControllerManagedBy(m).Named("cluster").
		For(&v1.Cluster{}).Watches(&v1.Machine{}, controller.ToCluster).Watches(&v1.Operation{}, operationToCluster).
		Watches(&v1.MachineTemplate{}, controller.ToTemplateUsers(c.cache)).Watches(&v1.Release{}, toClustersOfRelease(c.cache)).
		Watches(&v1.FleetUpgrade{}, toFollowers(c.cache), holdsChange).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(c.usersOf)).
		Watches(&v1.Cluster{}, handler.Funcs{DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			c.seeds.Delete(e.Object.GetUID())
		}}).
		// However a Machine goes, its finalizers stripped too, its tunnel ends.
		Watches(&v1.Machine{}, handler.Funcs{DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			id := e.Object.(*v1.Machine).ID()
			c.Hub.Forget(id)
			c.outcomes.Delete(id)
			c.leaders.Delete(id)
		}}).
		WatchesRawSource(&c.waker), c)
}

// Changed asks for a pass. Before the controller runs there is no need, since
// it begins with one for every cluster.
func (c *Controller) Changed(cluster client.ObjectKey) { c.waker.Wake(cluster, gather) }

// Settled returns nil once no Cluster shows a status that an earlier server
// wrote, which may describe machines that have since been powered off.
func (c *Controller) Settled(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settled {
		return nil
	}
	if !c.waker.Started() {
		return errors.New("the controller has not started")
	}
	var list v1.ClusterList
	if err := c.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for _, cluster := range list.Items {
		if !c.fresh[client.ObjectKeyFromObject(&cluster)] {
			return errors.New("cluster " + cluster.Name + " has not been looked at")
		}
	}
	c.settled, c.fresh = true, nil
	return nil
}

// errPutOff comes with the time of the next pass, after one that has derived no status.
var errPutOff = errors.New("its status is put off")

// Reconcile runs one pass of the engine, and writes status once.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := c.reconcile(ctx, request.NamespacedName)
	if errors.Is(err, errPutOff) {
		return result, nil
	} else if !apierrors.IsConflict(err) {
		c.mu.Lock()
		if !c.settled {
			c.fresh[request.NamespacedName] = true
		}
		c.mu.Unlock()
	}
	if err != nil {
		return controller.Result(err)
	}
	return result, nil
}

func (c *Controller) reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	w := &world{Controller: c, cluster: &v1.Cluster{}}
	var err error
	if w.machines, err = controller.Machines(ctx, c.cache, key, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if w.operations, err = listOperations(ctx, c.cache, key); err != nil {
		return reconcile.Result{}, err
	}
	if err := c.cache.Get(ctx, key, w.cluster); apierrors.IsNotFound(err) {
		c.chores.result(key, "")
		c.fetches.of(key, "")
		c.pace.forget(key)
		c.loops.forget(key)
		return reconcile.Result{}, errors.Join(c.releaseStrays(ctx, w.machines), c.endStrays(ctx, key, w.operations))
	} else if err != nil {
		return reconcile.Result{}, err
	} else if w.cluster.Spec.SelfManaged == nil {
		return reconcile.Result{}, errors.Join(c.releaseStrays(ctx, w.machines), c.failOperations(ctx, w.operations, w.cluster.NotSelfManaged()))
	}
	if c.pace.behind(w.cluster, w.machines) { // the cache's own news comes sooner
		return reconcile.Result{RequeueAfter: waitingEvery}, errPutOff
	}
	if err := controller.Hold(ctx, c.cache, w.cluster, v1.FinalizerCluster); err != nil {
		return reconcile.Result{}, err
	}

	now := time.Now()
	if c.pace.busy(now) && w.onlyUnheard() { // passes over a whole fleet would starve the agents that they wait for
		return reconcile.Result{RequeueAfter: waitingEvery}, errPutOff
	}
	pass, err := c.loops.step(ctx, now, w)
	if apierrors.IsConflict(err) { // another writer has the record, so this pass saw nothing true
		return reconcile.Result{}, err
	} else if err != nil {
		reason := engine.StoreProblem
		if errors.Is(err, record.ErrUnusable) {
			reason = engine.RecordUnusable
		}
		pass.Decision.Waits = []engine.Wait{{Reason: reason, Message: err.Error(), Remedy: "It is retried until it works."}}
	}
	if pass.Decision.Record != nil { // the next step may be due at once
		c.Changed(key)
	}
	if err := w.writeOperations(ctx, pass); err != nil {
		return reconcile.Result{}, err
	}
	delay, brief := c.pace.delay(w.cluster, pass, now)
	if delay > 0 {
		return reconcile.Result{RequeueAfter: delay}, errPutOff
	}
	if err := w.writeStatus(ctx, pass, brief, now); err != nil {
		return reconcile.Result{}, err
	}
	switch {
	case pass.Failed:
		return reconcile.Result{RequeueAfter: retryAfter}, nil
	case len(pass.Decision.Waits) > 0 && !engine.Resting(pass.Decision.Waits):
		return reconcile.Result{RequeueAfter: c.pace.again(pass, now)}, nil
	}
	return reconcile.Result{RequeueAfter: w.gate.Sooner(0, time.Now())}, nil
}

// releaseStrays lets deleted Machines go whose Cluster does not exist, or is imported.
func (c *Controller) releaseStrays(ctx context.Context, machines []v1.Machine) error {
	var errs []error
	for i := range machines {
		if m := &machines[i]; m.DeletionTimestamp != nil {
			errs = append(errs, controller.LetGo(ctx, c.cache, m.DeepCopy(), v1.FinalizerMember))
		}
	}
	return errors.Join(errs...)
}

// announce records an action that changes a machine, with its reason. While the fleet is
// busy, a new config is only logged.
func (w *world) announce(action engine.Action) {
	w.Log.Info(action.Reason, "cluster", client.ObjectKeyFromObject(w.cluster), "machine", action.Machine)
	if _, routine := action.Work.(engine.Configure); routine && w.pace.busy(time.Now()) {
		return
	}
	switch action.Work.(type) {
	case engine.Configure, engine.ChangeMember, engine.Cordon, engine.Drain, engine.TakeSnapshot, engine.StartChore, engine.Release:
		w.pace.spend()
		// Events that differ only in their note are merged into the first, so each
		// is given its own action.
		w.events.Eventf(w.cluster, w.machine(action.Machine), corev1.EventTypeNormal, "Converging", action.Reason[:min(len(action.Reason), 128)],
			"%s: %s", v1.MachineObject(action.Machine), action.Reason)
	}
}
