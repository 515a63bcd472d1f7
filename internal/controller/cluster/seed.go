package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/release"
)

// observeRelease fills in what the server's releases offer the cluster.
func (w *world) observeRelease(ctx context.Context, s *engine.State) (err error) {
	if s.Record == nil && !s.HadRecord {
		s.Seed, s.SeedProblem, err = w.seed(ctx)
	}
	return err
}

// seed makes the record that a new cluster would start from.
func (w *world) seed(ctx context.Context) (seed *engine.Record, problem string, err error) {
	var releases v1.ReleaseList
	if err := w.store.List(ctx, &releases); err != nil {
		return nil, "", err
	}
	held := []string{w.BuiltIn.Name}
	for _, r := range releases.Items {
		held = append(held, r.Name)
	}
	version, ok := kubeversion.Resolve(w.cluster.Spec.KubernetesVersion, held)
	if !ok {
		return nil, fmt.Sprintf("the server has no release %s, only %s", w.cluster.Spec.KubernetesVersion,
			strings.Join(slices.Compact(slices.Sorted(slices.Values(held))), ", ")), nil
	}
	chosen := w.BuiltIn
	if at := slices.IndexFunc(releases.Items, func(r v1.Release) bool { return r.Name == version }); at >= 0 {
		chosen = &releases.Items[at]
	}
	seed, err = record.New(release.Pin(chosen, w.BuiltIn), time.Now())
	return seed, "", err
}
