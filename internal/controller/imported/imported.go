// Package imported derives the status of each imported Cluster from its agent's
// reports, installs that agent if it has a kubeconfig, keeps it current, and
// removes it with the Cluster. It does the same for a hosted Cluster, whose
// conditions also take in what its status says of the cloud.
package imported

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

const (
	// gather lets the reports of one moment share a pass, and bounds what an agent can
	// make the store write.
	gather = 200 * time.Millisecond
	// While a cluster waits, passes come this often, to notice deadlines; once it has
	// stalled, less often.
	waitingEvery = 3 * time.Second
	stalledEvery = 30 * time.Second
	// requestLimit bounds what one pass asks of a cluster.
	requestLimit = 20 * time.Second
)

// Controller is the controller of imported clusters. Set its exported fields, then call Add.
type Controller struct {
	Hub *hub.Hub
	// Config is the server's way into a cluster.
	Config func(*v1.Cluster) *rest.Config
	Home   protocol.Home
	// Identify is enrol.Registrar's, and may be left out.
	Identify func(context.Context, *v1.Cluster) string
	// Hosted is the way into a hosted cluster that needs no agent.
	Hosted Direct

	cache   client.Client
	store   client.Reader
	started time.Time
	waker   controller.Waker
	// fresh holds the clusters that this server has looked at, until it is settled.
	fresh   sync.Map
	settled atomic.Bool
	// attempts holds an attempt by its Cluster's UID.
	attempts sync.Map
}

// Add registers the controller.
func (c *Controller) Add(m manager.Manager) error {
	c.cache, c.store, c.started = m.GetClient(), m.GetAPIReader(), time.Now()
	ours := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return o.(*v1.Cluster).Spec.AsImported() != nil }))
	return controller.Fairly(builder.ControllerManagedBy(m).Named("imported").For(&v1.Cluster{}, ours).
		// However a Cluster goes, its finalizers stripped too, its tunnels end.
		Watches(&v1.Cluster{}, handler.Funcs{DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			c.Hub.Forget(e.Object.(*v1.Cluster).Status.ID)
			c.attempts.Delete(e.Object.GetUID())
		}}, ours).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(c.usersOf)).
		Watches(&v1.JoinToken{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, token client.Object) []reconcile.Request {
			if token.GetLabels()[labelManifest] == "" {
				return nil
			}
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: token.GetNamespace(), Name: token.(*v1.JoinToken).Spec.ClusterName}}}
		})).
		WatchesRawSource(&c.waker), c)
}

// usersOf returns the Clusters whose agents are given a Secret, or installed with it or from it.
func (c *Controller) usersOf(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
	var clusters v1.ClusterList
	_ = c.cache.List(ctx, &clusters, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy) // it fails only as the server stops
	named := func(ref *v1.SecretRef) bool { return ref != nil && ref.Name == secret.GetName() }
	for i := range clusters.Items {
		if spec := clusters.Items[i].Spec.AsImported(); spec != nil && (named(spec.Agent.PullSecretRef) || named(spec.Agent.EnvSecretRef) ||
			spec.ManifestSecret != nil && spec.ManifestSecret.Name == secret.GetName() ||
			spec.KubeconfigSecretKeyRef != nil && spec.KubeconfigSecretKeyRef.Name == secret.GetName()) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&clusters.Items[i])})
		}
	}
	return requests
}

// Changed asks for a pass. Before the controller runs there is no need, since it
// begins with one for every cluster.
func (c *Controller) Changed(cluster client.ObjectKey) { c.waker.Wake(cluster, gather) }

// Settled returns nil once no imported Cluster shows a status that an earlier server wrote.
func (c *Controller) Settled(ctx context.Context) error {
	if c.settled.Load() {
		return nil
	} else if !c.waker.Started() {
		return errors.New("the controller has not started")
	}
	var list v1.ClusterList
	if err := c.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range list.Items {
		if _, fresh := c.fresh.Load(client.ObjectKeyFromObject(&list.Items[i])); !fresh && list.Items[i].Spec.AsImported() != nil {
			return errors.New("cluster " + list.Items[i].Name + " has not been looked at")
		}
	}
	c.settled.Store(true)
	c.fresh.Clear()
	return nil
}

// pass is one look at one cluster.
type pass struct {
	*Controller
	cluster *v1.Cluster
	// spec is the Cluster's, or what stands for it in a hosted one.
	spec *v1.Imported
	now  time.Time
	link engine.Link
	// agent and report are nil unless the link is up.
	agent  *hub.Agent
	report *protocol.ClusterReport
	waits  []wait
	// probe is how a hosted cluster's API answered, if it was asked for want of an agent.
	probe probe
}

// Reconcile reads the agent's report, acts, and writes status once.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{Controller: c, cluster: &v1.Cluster{}, now: time.Now()}
	if err := c.cache.Get(ctx, request.NamespacedName, p.cluster); err != nil || p.cluster.Spec.AsImported() == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.spec = p.cluster.Spec.AsImported()
	again, err := p.run(ctx)
	if !apierrors.IsConflict(err) && !c.settled.Load() {
		c.fresh.Store(request.NamespacedName, true)
	}
	if err != nil {
		return controller.Result(client.IgnoreNotFound(err))
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (p *pass) run(ctx context.Context) (again time.Duration, err error) {
	if err := controller.Hold(ctx, p.cache, p.cluster, v1.FinalizerCluster); err != nil {
		return 0, err
	}
	status, before := &p.cluster.Status, p.cluster.Status.DeepCopy()
	if status.ID == "" && !p.hosted() { // whose ID is on all that is made for it, and is saved first
		status.ID = record.NewID("c")
	}
	if status.Imported == nil {
		status.Imported = &v1.ImportedStatus{}
	}
	if p.link, p.agent = p.Hub.Lookup(status.ID); p.agent != nil {
		report, _ := p.agent.Report()
		if p.report = report.Imported; p.report == nil {
			p.report = &protocol.ClusterReport{Problem: "its agent does not report on a cluster"}
		}
	}
	p.describe()
	var renew time.Duration
	if p.cluster.DeletionTimestamp != nil {
		if gone, err := p.remove(ctx); gone || err != nil {
			return 0, err
		}
	} else {
		p.probeHosted(ctx)
		switch {
		case !p.needsAgent():
		case before.ID == "" || !p.looked():
			// An agent must not be given an ID that is yet to be stored, and a cluster that
			// does not answer must not hold up the server's start.
			p.wait("InstallingAgent", patience, "its agent is being installed", "If that lasts, see the server's log.")
		default:
			p.waits = append(p.waits, p.install(ctx))
		}
		p.judge()
		again = p.keepCurrent(ctx)
		p.judgeCloud()
		if before.ID != "" {
			if renew, err = p.keepManifest(ctx); err != nil {
				return 0, err
			}
		}
	}
	if stalled := p.conclude(); len(status.WaitingFor) > 0 && p.cluster.AwaitedWindow() == nil {
		if again = waitingEvery; stalled && p.cluster.DeletionTimestamp == nil {
			again = stalledEvery
		}
	}
	if again == 0 || renew > 0 && renew < again {
		again = renew
	}
	if equality.Semantic.DeepEqual(before, status) {
		return again, nil
	}
	return again, p.cache.Status().Update(ctx, p.cluster)
}

// looked reports whether this server has made a pass over the cluster before.
func (p *pass) looked() bool {
	_, fresh := p.fresh.Load(client.ObjectKeyFromObject(p.cluster))
	return fresh || p.settled.Load()
}

// command is one of the command line's, for this cluster.
func (p *pass) command(verb string) string { return controller.Command(p.cluster, verb) }
