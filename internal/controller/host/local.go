package host

import (
	"context"
	"path"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/protocol"
)

func (r *reconciler) provideLocal(ctx context.Context, m *v1.Machine) error {
	if m.Spec.Local.Stopped {
		return r.Local.Stop(ctx, machine.LocalID(m))
	}
	if err := r.needCluster(ctx, m); err != nil {
		return err
	}
	// A machine that outlived the last server needs this one on its network too.
	server, err := r.OpenLocal(ctx)
	if err != nil {
		return err
	}
	bootstrap := r.bootstrap(m, server)
	if m.ID() != "" {
		err = r.dropToken(ctx, r.cache, m)
	} else {
		bootstrap.Token, err = r.inviteLocal(ctx, m)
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

// inviteLocal returns a fresh token for a machine that has yet to enrol, stopping
// it so that it boots with that one. It returns none if the machine runs with a
// token that is still good.
func (r *reconciler) inviteLocal(ctx context.Context, m *v1.Machine) (string, error) {
	id, held := machine.LocalID(m), controller.TokenOf(m)
	switch err := r.store.Get(ctx, client.ObjectKeyFromObject(held), held); {
	case client.IgnoreNotFound(err) != nil:
		return "", err
	case err == nil && r.Local.Running(id) && time.Now().Before(held.Spec.ExpirationTime.Time):
		return "", nil
	}
	if err := r.Local.Stop(ctx, id); err != nil {
		return "", err
	}
	return r.invite(ctx, m)
}

func (r *reconciler) destroyLocal(ctx context.Context, m *v1.Machine) error {
	if _, err := r.current(ctx, m); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := r.dropToken(ctx, r.store, m); err != nil {
		return err
	}
	// A server that cannot make local machines, as for want of root, must still let one go.
	if made, err := r.Local.List(); err == nil && !slices.Contains(made, machine.LocalID(m)) && local.Check() != nil {
		return nil //nolint:nilerr // there is nothing to destroy
	}
	return r.Local.Destroy(ctx, machine.LocalID(m))
}
