// Package host provides each Machine's host, with an agent on it that knows how
// to enrol, and gives the host back once the Machine has left its cluster.
package host

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/protocol"
)

const (
	// checkEvery is how soon a local machine that has died is booted again.
	checkEvery = 15 * time.Second
	tokenLife  = time.Hour
)

// Options are what the controller needs of the server.
type Options struct {
	Local *local.Host
	// OpenLocal readies the host for local machines, and returns the gateway's
	// URL on their network. Its error says why there can be none.
	OpenLocal func(context.Context) (string, error)
	// CA is the gateway's, for agents to pin.
	CA    []byte
	Blobs blob.Dir
	Hub   *hub.Hub
	// Settings are the server's.
	Settings home.Settings
}

type reconciler struct {
	Options
	cache client.Client
	store client.Reader
}

// Add registers the controller.
func Add(m manager.Manager, options Options) error {
	return builder.ControllerManagedBy(m).Named("host").WithOptions(controller.Options()).For(&v1.Machine{}).
		Complete(&reconciler{Options: options, cache: m.GetClient(), store: m.GetAPIReader()})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var m v1.Machine
	if err := r.cache.Get(ctx, request.NamespacedName, &m); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := controller.Hold(ctx, r.cache, &m, v1.FinalizerMember, v1.FinalizerHost); err != nil {
		return controller.Result(err)
	}
	var problem error
	if !m.Released() {
		problem = r.provide(ctx, &m)
	} else if problem = r.giveBack(ctx, &m); problem == nil {
		return controller.Result(controller.LetGo(ctx, r.cache, &m, v1.FinalizerHost))
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // the server is stopping, which is no fault of the host's
	}

	before, result := m.DeepCopy(), reconcile.Result{RequeueAfter: checkEvery}
	if m.Status.HostProblem = ""; problem != nil {
		m.Status.HostProblem, result.RequeueAfter = problem.Error(), 3*time.Second
	}
	if m.Status.HostProblem != before.Status.HostProblem {
		if err := r.cache.Status().Patch(ctx, &m, client.MergeFrom(before)); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return result, nil
}

func (r *reconciler) provide(ctx context.Context, m *v1.Machine) error {
	if m.Spec.Local == nil {
		return errors.New("this version of Stockman cannot install over SSH; delete the cluster, and rehearse it on local machines with --local")
	}
	id := machine.LocalID(m)
	if m.Spec.Local.Stopped {
		return r.Local.Stop(ctx, id)
	}
	if err := r.cache.Get(ctx, controller.ClusterOf(m), &v1.Cluster{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no cluster %s in namespace %s", m.Spec.ClusterName, m.Namespace)
	} else if err != nil {
		return err
	}
	// A machine that outlived the last server needs this one on its network too.
	server, err := r.OpenLocal(ctx)
	if err != nil {
		return err
	}
	bootstrap := protocol.Bootstrap{
		Format: protocol.BootstrapFormat, Server: server, CA: r.CA, Enrolment: protocol.Enrolment{Namespace: m.Namespace, Machine: m.Name},
	}
	if m.ID() != "" {
		err = r.dropToken(ctx, r.cache, m)
	} else {
		bootstrap.Token, err = r.invite(ctx, m)
	}
	if err != nil {
		return err
	}
	return r.boot(ctx, m, bootstrap)
}

func (r *reconciler) boot(ctx context.Context, m *v1.Machine, bootstrap protocol.Bootstrap) error {
	id := machine.LocalID(m)
	if r.Local.Running(id) {
		return nil
	}
	agent, err := home.Program("stockman-agent")
	if err != nil {
		return err
	}
	spec := local.Spec{
		ID: id, Hostname: m.NodeName(), Program: agent, Args: []string{"run"},
		// Everything else waits on these, and busy pods must not cost etcd its leader.
		Favoured: m.Spec.Roles.Has(v1.RoleEtcd) || m.Spec.Roles.Has(v1.RoleControlPlane),
		Files:    map[string][]byte{path.Join(protocol.AgentDir, protocol.BootstrapFile): protocol.JSON(bootstrap)},
	}
	if !m.Spec.Local.CopyRelease {
		spec.ReadOnly = map[string]string{path.Join(protocol.AgentDir, protocol.PreloadDir): string(r.Blobs)}
	}
	return r.Local.Start(ctx, spec)
}

func tokenOf(m *v1.Machine) *v1.JoinToken {
	return &v1.JoinToken{ObjectMeta: metav1.ObjectMeta{
		Namespace: m.Namespace, Name: "machine-" + m.Name, Labels: map[string]string{v1.LabelCluster: m.Spec.ClusterName},
	}}
}

// invite returns a fresh token for a machine that has yet to enrol, stopping it
// so that it boots with that one. It returns none if the machine runs with a
// token that is still good.
func (r *reconciler) invite(ctx context.Context, m *v1.Machine) (string, error) {
	id, held := machine.LocalID(m), tokenOf(m)
	switch err := r.store.Get(ctx, client.ObjectKeyFromObject(held), held); {
	case client.IgnoreNotFound(err) != nil:
		return "", err
	case err == nil && r.Local.Running(id) && time.Now().Before(held.Spec.Expires.Time):
		return "", nil
	}
	if err := errors.Join(r.Local.Stop(ctx, id), r.dropToken(ctx, r.store, m)); err != nil {
		return "", err
	}
	token := tokenOf(m)
	token.Spec = v1.JoinTokenSpec{
		ClusterName: m.Spec.ClusterName, MachineName: m.Name, Roles: m.Spec.Roles, Expires: metav1.NewTime(time.Now().Add(tokenLife)), Uses: 1,
	}
	text := enrol.Seal(token)
	return text, r.cache.Create(ctx, token)
}

func (r *reconciler) dropToken(ctx context.Context, reader client.Reader, m *v1.Machine) error {
	token := tokenOf(m)
	err := reader.Get(ctx, client.ObjectKeyFromObject(token), token)
	if err == nil {
		err = r.cache.Delete(ctx, token)
	}
	return client.IgnoreNotFound(err)
}

// giveBack asks the store first: the cache could still show a deleted Machine
// whose name, and so whose disk, a new one has taken.
func (r *reconciler) giveBack(ctx context.Context, m *v1.Machine) error {
	var current v1.Machine
	if err := r.store.Get(ctx, client.ObjectKeyFromObject(m), &current); err != nil || current.UID != m.UID {
		return client.IgnoreNotFound(err)
	}
	if err := r.dropToken(ctx, r.store, m); err != nil || m.Spec.Local == nil {
		return err
	}
	return r.Local.Destroy(ctx, machine.LocalID(m))
}
