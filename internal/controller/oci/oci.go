// Package oci keeps what self-managed clusters have in Oracle's cloud: a network, a load
// balancer for the API, and each Machine's instance. One pass serves a whole cluster, so
// that one list of instances does for all its Machines.
package oci

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/account"
	cloudoci "stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

const (
	// settledEvery is how often a settled cluster is read. One that waits is read sooner,
	// and the less often the longer it has waited, from busyFirst to busyLast.
	settledEvery = 5 * time.Minute
	busyFirst    = 250 * time.Millisecond
	busyLast     = time.Minute
	passLimit    = 2 * time.Minute
	// lag is how long OCI is given to show what it may have made for a request whose answer was lost.
	lag = time.Minute
)

// Options are what the controller needs of the server.
type Options struct {
	// CA is the gateway's. Agents pin it, and its key makes their tokens.
	CA       pki.Pair
	Settings home.Settings
}

type reconciler struct {
	Options
	cache    client.Client
	store    client.Reader
	accounts func(context.Context, string, v1.CloudCredentials) (cloud.Account, string, error)
	agents   func() (map[string]string, error)
	// memories holds a *memory for each cluster.
	memories sync.Map
}

// memory spares calls. To lose it costs only those.
type memory struct {
	// inputs is a digest of what the last pass went by, and due is when time alone calls for another.
	inputs string
	due    time.Time
	// progressed is when the inputs, or what is waited for, last changed.
	progressed time.Time
	waiting    string

	session     *cloudoci.Session
	sessionFor  string
	network     *cloudoci.Network
	networkFor  string
	networkRead time.Time
	// work is the last request to change the load balancer's backends.
	work string
}

// Add registers the controller.
func Add(m manager.Manager, options Options) error {
	r := &reconciler{
		Options: options, cache: m.GetClient(), store: m.GetAPIReader(), agents: sync.OnceValues(home.AgentDigests),
		accounts: account.Source{Store: m.GetAPIReader(), Identities: options.Settings.CloudIdentity}.Open,
	}
	return controller.Fairly(builder.ControllerManagedBy(m).Named("oci").For(&v1.Cluster{}).Watches(&v1.Machine{}, controller.ToCluster), controller.Rested(r.cache, r))
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// The cache says cheaply that there is nothing to do. Only the store is trusted to
	// say that an instance should be made or ended.
	p, err := r.read(ctx, r.cache, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	} else if p.spec == nil && len(p.machines) == 0 {
		r.memories.Delete(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	held, _ := r.memories.LoadOrStore(request.NamespacedName, &memory{})
	mem := held.(*memory)
	if wait := time.Until(mem.due); wait > 0 && mem.inputs == p.inputs() {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if p, err = r.read(ctx, r.store, request.NamespacedName); err != nil {
		return reconcile.Result{}, err
	}
	p.memory = mem
	inputs := p.inputs()
	if err := p.run(ctx); err != nil {
		mem.due = time.Time{}
		return controller.Result(err)
	}

	now, wait := time.Now(), settledEvery
	if inputs != mem.inputs || p.status.Pending != mem.waiting {
		mem.inputs, mem.waiting, mem.progressed = inputs, p.status.Pending, now
	}
	if p.busy {
		wait = min(busyFirst+now.Sub(mem.progressed)/3, busyLast)
	}
	if p.failing {
		wait = max(wait, 2*time.Second)
	}
	mem.due = now.Add(wait)
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (r *reconciler) read(ctx context.Context, reader client.Reader, key client.ObjectKey) (*pass, error) {
	p := &pass{reconciler: r, cluster: &v1.Cluster{}, doubts: map[types.UID]error{}}
	if err := reader.Get(ctx, key, p.cluster); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	} else if p.cluster.Spec.SelfManaged != nil {
		p.spec = p.cluster.Spec.SelfManaged.OCI
	}
	machines, err := controller.Machines(ctx, reader, key)
	for i := range machines {
		// Until it is held, a Machine could vanish and leave its instance behind.
		if m := &machines[i]; m.Spec.OCI != nil && slices.Contains(m.Finalizers, v1.FinalizerHost) {
			p.machines = append(p.machines, m)
		} else if m.Spec.OCI == nil && m.Spec.Roles.Has(v1.RoleControlPlane) {
			p.elsewhere = m.Name
		}
	}
	return p, err
}

// inputs changes with all that should bring a pass forward, and with no other news of progress.
func (p *pass) inputs() string {
	c := p.cluster
	parts := []any{c.UID, c.Generation, c.DeletionTimestamp, c.Finalizers, c.Annotations[v1.AnnotationForce], p.elsewhere}
	for _, m := range p.machines {
		parts = append(parts, m.UID, m.Generation, m.DeletionTimestamp, m.Released(), m.Forced(), m.ID(), m.Status.Joined, away(m))
	}
	return protocol.Hash(parts)
}

// away reports whether a machine that has enrolled is known not to be connected.
func away(m *v1.Machine) bool {
	return m.ID() != "" && meta.IsStatusConditionFalse(m.Status.Conditions, v1.ConditionAgentConnected)
}
