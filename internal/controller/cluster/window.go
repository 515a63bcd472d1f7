package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/engine/waves"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/release"
	"stockman.dev/stockman/internal/window"
)

func windowOf(cluster *v1.Cluster, gate window.Gate) engine.Window {
	return engine.Window{Scheduled: cluster.Spec.Maintenance != nil, Closed: !gate.Open, Awaited: gate.Awaited, Remedy: gate.Remedy}
}

// newerPatch returns the newest patch of a pin's minor that the server holds for all its
// architectures, or nil if there is none past it or a FleetUpgrade holds it. It asks for no download.
func (c *Controller) newerPatch(ctx context.Context, cluster *v1.Cluster, pinned engine.Pin) (newest *engine.Pin, err error) {
	if held, err := controller.PatchesHeld(ctx, c.cache, cluster); held || err != nil {
		return nil, err
	}
	var releases v1.ReleaseList
	if err := c.cache.List(ctx, &releases, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	minor, _ := kubeversion.Parse(pinned.Version) // a record's version has been checked
	minor.Patch = kubeversion.AnyPatch
	best := pinned.Version
	for _, r := range append([]v1.Release{*c.BuiltIn}, releases.Items...) {
		if !kubeversion.IsMinorOf(minor.String(), r.Name) || operation.NextVersion(best, r.Name) == "" {
			continue
		}
		pin := release.Pin(&r, c.BuiltIn)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(pinned.Programs)), func(arch string) bool { return pin.Programs[arch] == nil }) {
			best, newest = r.Name, &pin
		}
	}
	return newest, nil
}

// holdsChange passes over the many writes of a FleetUpgrade's status that change no hold.
var holdsChange = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return !waves.SameHolds(e.ObjectOld.(*v1.FleetUpgrade), e.ObjectNew.(*v1.FleetUpgrade))
}})

// toFollowers maps a FleetUpgrade to the clusters whose patches it may have held.
func toFollowers(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, u client.Object) (requests []reconcile.Request) {
		var clusters v1.ClusterList
		_ = cache.List(ctx, &clusters, client.InNamespace(u.GetNamespace()), client.UnsafeDisableDeepCopy) // it fails only as the server stops
		for i := range clusters.Items {
			if c := &clusters.Items[i]; window.Follows(&c.Spec, u.(*v1.FleetUpgrade).Spec.KubernetesVersion) && window.Check(c, time.Now()).Open {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(c)})
			}
		}
		return requests
	})
}
