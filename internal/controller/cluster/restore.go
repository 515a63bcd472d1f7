package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/chore"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/hub"
)

// fetches holds the snapshot of each cluster that is being restored. A server that has
// lost one fetches it again.
type fetches struct {
	mu        sync.Mutex
	byCluster map[client.ObjectKey]*fetch
}

type fetch struct {
	engine.Fetched
	// opened is set with Source.
	opened *state.Fetched
	cancel context.CancelFunc
}

// of returns a cluster's fetch. Unless it is for the given request, it is ended and
// its database deleted.
func (f *fetches) of(cluster client.ObjectKey, request types.UID) fetch {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch held := f.byCluster[cluster]; {
	case held == nil:
	case held.UID == request:
		return *held
	default:
		held.cancel()
		delete(f.byCluster, cluster)
	}
	return fetch{}
}

// startFetch runs the work past the end of this pass.
func (w *world) startFetch(ctx context.Context, work engine.Fetch) {
	c, cluster, key := w.Controller, w.cluster.DeepCopy(), client.ObjectKeyFromObject(w.cluster)
	if c.fetches.of(key, work.UID).UID == work.UID {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	f := &fetch{Fetched: engine.Fetched{UID: work.UID}, cancel: cancel}
	c.fetches.mu.Lock()
	defer c.fetches.mu.Unlock()
	c.fetches.byCluster[key] = f
	go func() {
		defer c.Changed(key)
		opened, err := c.Fetch(ctx, cluster, &work.Restore)
		var source *engine.Source
		if err == nil {
			context.AfterFunc(ctx, opened.Remove)
			source, err = c.describeSource(opened, work.Restore.Mode)
		}
		c.fetches.mu.Lock()
		defer c.fetches.mu.Unlock()
		if err != nil {
			f.Problem = hub.Tame(err.Error())
		} else {
			f.Source, f.opened = source, opened
		}
	}()
}

func (c *Controller) describeSource(opened *state.Fetched, mode v1.RestoreMode) (*engine.Source, error) {
	settings := *opened.Spec.SelfManaged
	if settings.Pools, settings.Backup = nil, (v1.Backup{}); mode != v1.RestoreAll {
		settings = v1.SelfManaged{}
	}
	for _, image := range settings.Images {
		if _, err := c.Blobs.Path(string(image.Digest)); err != nil {
			return nil, fmt.Errorf(`the snapshot's settings name image %s, which the server does not hold; add it with "stockman image load", or use --mode version`, image.Name)
		}
	}
	return &engine.Source{
		Database: opened.Digest, Size: opened.Size, Revision: opened.Revision, Version: opened.Record.Pinned.Version,
		Keys: opened.Record.Keys[engine.EncryptionKey], Settings: settings,
	}, nil
}

// observeRestore finds the snapshot that is being restored, until machines have it.
func (w *world) observeRestore(s *engine.State) {
	var request types.UID
	if s.Record != nil {
		if c := s.Record.Operation; c.Running() && c.Type == v1.OperationRestore {
			if step, _ := operation.Present(c); step.Undo != nil {
				request, w.restoring = c.UID, c.Reset.Restore
			}
		}
	} else if r := engine.NextReset(s.Requests, nil); r != nil && r.Restore != nil {
		request, w.restoring = r.UID, r.Restore
	} else {
		for _, o := range w.operations {
			if o.Spec.Type == v1.OperationRestore {
				if s.Unrestored = o.Name; o.Status.Phase == v1.PhaseSucceeded { // an earlier cluster's
					s.Unrestored = ""
				}
			}
		}
	}
	w.fetch = w.fetches.of(client.ObjectKeyFromObject(w.cluster), request)
	s.Fetched = w.fetch.Fetched
}

// restoredVersion is the one that a restore brings back, or empty.
func (w *world) restoredVersion() string {
	if w.fetch.Source == nil || w.restoring.Mode == v1.RestoreData {
		return ""
	}
	return w.fetch.Source.Version
}

// tidyUp follows a reset. An API server that has only just started may yet fail a call.
func (w *world) tidyUp(ctx context.Context, via string) (warning string, err error) {
	c := w.record.Operation
	stale := chore.Stale{Revision: w.record.History.Number, Nodes: map[string]bool{}}
	for i := range w.machines {
		m := &w.machines[i]
		stale.Nodes[m.NodeName()] = m.Spec.Drained || slices.ContainsFunc(w.record.Slots, func(s engine.Slot) bool { return s.Machine == m.ID() })
	}
	if c.Type == v1.OperationRestore {
		stale.PodsBefore, stale.CAs = c.Steps[len(c.Steps)-2].At, w.record.Keys[engine.ClusterCA].Bundle()
	}
	err = w.withAPI(via, func(api kubernetes.Interface) error {
		if err := chore.Eventually(ctx, func() error { return stale.Clear(ctx, api) }); err != nil || c.Type != v1.OperationRestore {
			return err
		}
		// The snapshot may be from before a rotation, or of another cluster. A token that
		// cannot be replaced must not keep a cluster that serves from other work.
		if err := w.reissueTokens(ctx, api, w.record.Keys[engine.ServiceAccountKey]); err != nil {
			warning = "not every token Secret has been reissued: " + err.Error()
		}
		return w.withdrawCAs(ctx, api)
	})
	return warning, err
}
