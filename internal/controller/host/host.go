// Package host provides each Machine's host, with an agent on it that knows how
// to enrol, and gives the host back once the Machine has left its cluster.
package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/machine/ssh"
)

const (
	// checkEvery is how soon a local machine that has died is booted again, or
	// a lost link is noticed.
	checkEvery = 15 * time.Second
	// retryEvery is the same for a machine that has a problem.
	retryEvery = 3 * time.Second
	// rebootEvery is the same for a local machine that is out, and so may be powering
	// itself off to reboot.
	rebootEvery = time.Second
)

// Options are what the controller needs of the server.
type Options struct {
	Local *local.Host
	// OpenLocal readies the host for local machines, and returns the gateway's
	// URL on their network. Its error says why there can be none.
	OpenLocal func(context.Context) (string, error)
	// CA is the gateway's, for agents to pin, and Life the number of the server's life.
	CA    []byte
	Life  int64
	Blobs blob.Dir
	Hub   *hub.Hub
	// Settings are the server's.
	Settings home.Settings
}

type reconciler struct {
	Options
	cache   client.Client
	store   client.Reader
	dialer  ssh.Dialer
	errands errands
}

// Add registers the controller.
func Add(m manager.Manager, options Options) error {
	r := &reconciler{Options: options, cache: m.GetClient(), store: m.GetAPIReader()}
	r.dialer.Program = func(arch string) (string, error) { return home.ProgramFor(arch, "stockman-agent") }
	return builder.ControllerManagedBy(m).Named("host").WithOptions(controller.Options()).For(&v1.Machine{}).
		WatchesRawSource(&r.errands).Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var m v1.Machine
	if err := r.cache.Get(ctx, request.NamespacedName, &m); err != nil {
		r.errands.abandon(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := controller.HoldMachine(ctx, r.cache, &m); err != nil {
		return controller.Result(err)
	}
	var problem error
	switch {
	case m.Spec.OCI != nil: // the oci controller sees to its host
		return reconcile.Result{}, nil
	case !m.Released():
		problem = r.provide(ctx, &m)
	case !slices.Contains(m.Finalizers, v1.FinalizerHost):
		return reconcile.Result{}, nil
	default:
		if problem = r.giveBack(ctx, &m); problem == nil {
			return controller.Result(controller.LetGo(ctx, r.cache, &m, v1.FinalizerHost))
		}
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // the server is stopping, which is no fault of the host's
	}

	before, result := m.DeepCopy(), reconcile.Result{RequeueAfter: checkEvery}
	if m.Spec.Join != nil { // nothing here watches its host
		result.RequeueAfter = 0
	} else if out := m.Status.Maintenance; m.Spec.Local != nil && out != nil && out.Stage == v1.StageOut && !meta.IsStatusConditionTrue(m.Status.Conditions, v1.ConditionReady) {
		result.RequeueAfter = rebootEvery
	}
	if m.Status.HostProblem = ""; problem != nil {
		result.RequeueAfter = retryEvery
		if !errors.Is(problem, errPending) {
			m.Status.HostProblem = problem.Error()
		} else if machine.Uncleaned(before) { // it stands until the next try ends, or its cluster would flap
			m.Status.HostProblem = before.Status.HostProblem
		}
	}
	if m.Status.HostProblem != before.Status.HostProblem {
		if err := r.cache.Status().Patch(ctx, &m, client.MergeFrom(before)); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return result, nil
}

func (r *reconciler) provide(ctx context.Context, m *v1.Machine) error {
	switch {
	case m.Spec.Local != nil:
		return r.provideLocal(ctx, m)
	case m.Spec.SSH != nil:
		return r.provideSSH(ctx, m)
	}
	return nil // a host that joins provides itself
}

func (r *reconciler) giveBack(ctx context.Context, m *v1.Machine) error {
	// A deleted Cluster outlasts its Machines.
	var cluster v1.Cluster
	switch err := r.cache.Get(ctx, controller.ClusterOf(m), &cluster); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case cluster.Orphaned():
		return r.leaveRunning(ctx, m)
	case m.Spec.Local != nil:
		return r.destroyLocal(ctx, m)
	}
	return r.giveBackReal(ctx, m, &cluster)
}

func (r *reconciler) needCluster(ctx context.Context, m *v1.Machine) error {
	var cluster v1.Cluster
	err := r.cache.Get(ctx, controller.ClusterOf(m), &cluster)
	if cluster.Spec.AsImported() != nil {
		return errors.New(cluster.NotSelfManaged())
	}
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no cluster %s in namespace %s", m.Spec.ClusterName, m.Namespace)
	}
	return err
}

// current asks the store: the cache could still show a deleted Machine whose
// name, and so whose host, a new one has taken. That counts as not found.
func (r *reconciler) current(ctx context.Context, m *v1.Machine) (*v1.Machine, error) {
	var current v1.Machine
	err := r.store.Get(ctx, client.ObjectKeyFromObject(m), &current)
	if err == nil && current.UID != m.UID {
		err = apierrors.NewNotFound(schema.GroupResource{Group: v1.GroupVersion.Group, Resource: "machines"}, m.Name)
	}
	return &current, err
}
