package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/release"
)

// observeRelease fills in what the server's releases offer the cluster, and
// asks for the download of what they lack. It reads nothing for a cluster whose
// pin suits all its machines.
func (w *world) observeRelease(ctx context.Context, s *engine.State) error {
	if s.Record == nil && !s.HadRecord && s.Unrestored == "" && (w.restoring == nil || s.Fetched.Source != nil) {
		if err := w.seed(ctx, s); err != nil {
			return err
		}
	}
	if current := cmp.Or(s.Record, s.Seed); current != nil {
		for _, arch := range architectures(s.Machines) {
			if current.Pinned.Programs[arch] == nil {
				w.offer(ctx, s, current.Pinned.Version, arch)
			}
		}
	}
	if s.Record == nil {
		return nil
	}
	w.seeds.Delete(w.cluster.UID)
	next := w.restoredVersion()
	if _, wanted := s.Record.Wanted(s.Spec, s.Version); !s.Record.Operation.Running() {
		if s.Window.Follows(wanted, s.Record.Pinned.Version) {
			patch, err := w.newerPatch(ctx, w.cluster, s.Record.Pinned)
			s.Next = patch
			return err
		}
		next = operation.NextVersion(s.Record.Pinned.Version, wanted)
	}
	if next == "" || next == s.Record.Pinned.Version {
		return nil
	}
	return w.offerNext(ctx, s, next)
}

// offerNext finds the release that an upgrade or a restore leads to, for every architecture
// that the cluster has.
func (w *world) offerNext(ctx context.Context, s *engine.State, next string) error {
	pins, err := w.pins(ctx)
	if err != nil {
		return err
	}
	if held, ok := kubeversion.Resolve(next, slices.Collect(maps.Keys(pins))); ok {
		next = held
	}
	pin := pins[next]
	for _, arch := range slices.Sorted(maps.Keys(s.Record.Pinned.Programs)) {
		if pin.Programs[arch] == nil {
			s.Fetching, s.SeedProblem = w.download(ctx, next, arch)
			return nil
		}
	}
	s.Next = &pin
	return nil
}

// architectures lists those of the connected machines that are to stay.
func architectures(machines []engine.Machine) []string {
	var all []string
	for i := range machines {
		if m := &machines[i]; m.Link == engine.LinkUp && !m.Deleting && !slices.Contains(all, m.Report.Host.Arch) {
			all = append(all, m.Report.Host.Arch)
		}
	}
	return all
}

// pins returns, by version, the pin of each release that has a usable architecture.
func (w *world) pins(ctx context.Context) (map[string]engine.Pin, error) {
	var releases v1.ReleaseList
	if err := w.store.List(ctx, &releases); err != nil {
		return nil, err
	}
	pins := map[string]engine.Pin{w.BuiltIn.Name: release.Pin(w.BuiltIn, w.BuiltIn)}
	for i := range releases.Items {
		if pin := release.Pin(&releases.Items[i], w.BuiltIn); len(pin.Programs) > 0 {
			pins[pin.Version] = pin
		}
	}
	return pins, nil
}

// seed makes the record that a new cluster would start from.
func (w *world) seed(ctx context.Context, s *engine.State) error {
	pins, err := w.pins(ctx)
	if err != nil {
		return err
	}
	want := kubeversion.Canonical(cmp.Or(w.restoredVersion(), w.cluster.Spec.KubernetesVersion))
	if version, ok := kubeversion.Resolve(want, slices.Collect(maps.Keys(pins))); ok {
		s.Seed, err = w.unsavedRecord(pins[version])
		if from := w.fetch.opened; err == nil && from != nil && from.Heir {
			s.Seed.ID, s.Seed.Keys, s.Seed.Rounds = from.Record.ID, from.Record.Keys, from.Record.Rounds
		}
		return err
	}
	// Any one architecture will do to start with.
	usable := slices.DeleteFunc(architectures(s.Machines), func(arch string) bool { return release.Lacking(w.BuiltIn, arch) != "" })
	s.Fetching, s.SeedProblem = w.download(ctx, want, append(usable, runtime.GOARCH)[0])
	return nil
}

// unsavedRecord returns a copy of the same first record until one is stored. A cluster may
// wait through many passes for that, and making the keys is half the work of creating it.
func (w *world) unsavedRecord(pin engine.Pin) (*engine.Record, error) {
	held, ok := w.seeds.Load(w.cluster.UID)
	if !ok {
		made, err := record.New(pin, time.Now())
		if err != nil {
			return nil, err
		}
		held, _ = w.seeds.LoadOrStore(w.cluster.UID, made)
	}
	seed := held.(*engine.Record).Clone()
	seed.Pinned = pin
	return seed, nil
}

// offer finds a version's programs for one more architecture. A failure is that
// architecture's problem, and must not stop the pass for the other machines.
func (w *world) offer(ctx context.Context, s *engine.State, version, arch string) {
	pins, err := w.pins(ctx)
	programs := pins[version].Programs[arch]
	if programs == nil && version == w.BuiltIn.Name { // the user's own release of that version is for another architecture
		programs = release.Pin(w.BuiltIn, w.BuiltIn).Programs[arch]
	}
	fetching, problem := "", release.Lacking(w.BuiltIn, arch)
	switch {
	case err != nil:
		problem = fmt.Sprintf("cannot list the releases: %v", err)
	case programs != nil:
		if s.MorePrograms == nil {
			s.MorePrograms = map[string]engine.Programs{}
		}
		s.MorePrograms[arch] = programs
		return
	case problem == "":
		fetching, problem = w.download(ctx, version, arch)
	}
	s.Fetching = cmp.Or(s.Fetching, fetching)
	if s.ArchProblem == "" || slices.Contains(release.Architectures, arch) { // one that can be mended comes first
		s.ArchProblem = cmp.Or(problem, s.ArchProblem)
	}
}

// download asks for a version's programs, and says either how that is going or why it fails.
func (w *world) download(ctx context.Context, version, arch string) (fetching, problem string) {
	what := fmt.Sprintf("Kubernetes %s for %s", version, arch)
	r, err := release.Change(ctx, w.store, w.cache, version, func(r *v1.Release) { release.Want(r, arch) })
	if err != nil {
		return "", fmt.Sprintf("cannot ask for %s: %v", what, err)
	}
	if patch, ok := kubeversion.Resolve(version, []string{r.Status.Version}); ok && patch != version {
		return w.download(ctx, patch, arch)
	}
	switch pending := r.Status.PendingFor(arch); {
	case pending != nil && pending.Problem != "":
		return "", fmt.Sprintf("cannot get %s: %s", what, pending.Problem)
	case pending != nil && pending.Progress != "":
		return what + ": " + pending.Progress, ""
	}
	return what, ""
}
