package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

const actionTimeout = 15 * time.Second

func (w *world) Do(ctx context.Context, action engine.Action) error {
	ctx, cancel := context.WithTimeout(ctx, actionTimeout)
	defer cancel()
	defer controller.Waiting(ctx)()
	err := w.do(ctx, action)
	switch action.Work.(type) {
	case engine.SendBlob, engine.Survey, engine.Cordon, engine.Drain: // they are repeated
	default:
		if err == nil {
			w.announce(action)
		}
	}
	return err
}

func (w *world) do(ctx context.Context, action engine.Action) error {
	switch work := action.Work.(type) {
	case engine.Configure:
		return w.order(ctx, action.Machine, protocol.RouteConfig, work.Config)
	case engine.ChangeMember:
		return w.order(ctx, action.Machine, protocol.RouteMember, work.Task)
	case engine.Survey:
		work.Survey.Now = time.Now()
		return w.order(ctx, action.Machine, protocol.RouteSurvey, work.Survey)
	case engine.TakeSnapshot:
		return w.order(ctx, action.Machine, protocol.RouteSnapshot, work.Task)
	case engine.StartChore:
		w.startChore(ctx, action.Machine, work)
		return nil
	case engine.Fetch:
		w.startFetch(ctx, work)
		return nil
	case engine.Prepare:
		return w.order(ctx, action.Machine, protocol.RoutePrepare, work.Task)
	case engine.Cordon:
		return w.cordon(ctx, action, work)
	case engine.Drain:
		return w.drain(ctx, action, work)
	case engine.IssueCert:
		return w.issueCert(ctx, action.Machine, work)
	case engine.SendBlob:
		return w.sendBlob(action.Machine, work.Digest)
	case engine.MarkNode:
		return w.inCluster(action.Machine, func(c client.Client) error { return markNode(ctx, c, work.Node, work.Marks) })
	case engine.InstallSystem:
		return w.inCluster(action.Machine, func(c client.Client) error { return installSystem(ctx, c, work.System) })
	case engine.Release:
		return w.release(ctx, w.machine(action.Machine), work)
	case engine.DeleteMachine:
		m := w.machine(action.Machine)
		return client.IgnoreNotFound(w.cache.Delete(ctx, m, client.Preconditions{UID: &m.UID}))
	case engine.Forget:
		return w.forget(ctx)
	}
	return fmt.Errorf("unknown work %T", action.Work)
}

func (w *world) order(ctx context.Context, machine, route string, message any) error {
	agent, err := w.agent(machine)
	if err != nil {
		return err
	}
	return agent.Order(ctx, route, message)
}

func (w *world) issueCert(ctx context.Context, machine string, work engine.IssueCert) error {
	public, err := x509.ParsePKIXPublicKey(work.Wanted.PublicKey)
	if err != nil {
		return err
	}
	cert, err := w.record.Keys[work.Authority].Active().Sign(work.Request, public, time.Now())
	if err != nil {
		return err
	}
	return w.order(ctx, machine, protocol.RouteCert, protocol.SignedCert{Path: work.Wanted.Path, PEM: cert})
}

func (w *world) sendBlob(machine, digest string) error {
	path, err := w.Blobs.Path(digest)
	if opened := w.fetch.opened; opened != nil && opened.Digest == digest {
		path = opened.Database
	} else if err != nil {
		return errors.New(`the server does not hold it; upload it with "stockman image load" or "stockman release add"`)
	}
	agent, err := w.agent(machine)
	if err == nil {
		agent.SendBlob(digest, path)
	}
	return err
}

// release works from the store's copy: a stale one could name a Node that the
// machine's successor has since registered.
func (w *world) release(ctx context.Context, cached *v1.Machine, work engine.Release) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var m v1.Machine
		if err := w.store.Get(ctx, client.ObjectKeyFromObject(cached), &m); err != nil || m.UID != cached.UID || m.Released() {
			return client.IgnoreNotFound(err)
		}
		if work.Via != "" {
			if err := w.inCluster(work.Via, func(c client.Client) error { return deleteNode(ctx, c, work.Node) }); err != nil {
				return err
			}
		}
		return controller.LetGo(ctx, w.cache, &m, v1.FinalizerMember)
	})
}

// forget checks with the store that the cache was right, since a record cannot
// be brought back.
func (w *world) forget(ctx context.Context) error {
	key := client.ObjectKeyFromObject(w.cluster)
	var cluster v1.Cluster
	if err := w.store.Get(ctx, key, &cluster); err != nil || cluster.UID != w.cluster.UID {
		return client.IgnoreNotFound(err)
	}
	if machines, err := controller.Machines(ctx, w.store, key); err != nil || len(machines) > 0 {
		return err
	}
	var tokens v1.JoinTokenList
	if err := w.store.List(ctx, &tokens, client.InNamespace(key.Namespace)); err != nil {
		return err
	}
	for _, token := range tokens.Items {
		if token.Spec.ClusterName == key.Name {
			if err := w.cache.Delete(ctx, &token); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if cluster.Orphaned() {
		if err := w.KeepKey(ctx, &cluster); err != nil {
			return err
		}
	}
	if err := w.stored.Delete(ctx, w.Records); err != nil {
		return err
	}
	return controller.LetGo(ctx, w.cache, &cluster, v1.FinalizerCluster)
}
