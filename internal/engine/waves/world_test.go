package waves

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "stockman.dev/stockman/api/v1"
)

const from, to = "v1.33.1", "v1.34.2"

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a fleet and a server, which holds every pass to the guarantees.
type world struct {
	t            failer
	u            *v1.FleetUpgrade
	now, started time.Time
	clusters     map[string]*v1.Cluster
	// cached are the Clusters as the server sees them, which may be behind.
	cached map[string]*v1.Cluster
	// broken workloads, unreachable ones, and closed windows, by cluster.
	broken, unreachable, closed map[string]bool
	refused                     map[string]string
	written                     []string
	// goodSince is since when every pass of this server has seen the present wave upgraded and healthy.
	goodSince time.Time
	last      Decision
}

func newCluster(name string, labels map[string]string) v1.Cluster {
	c := v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name), Labels: labels, Generation: 1}}
	c.Spec.SelfManaged, c.Spec.KubernetesVersion, c.Status.KubernetesVersion = &v1.SelfManaged{}, from, from
	report(&c, time.Unix(1, 0), metav1.ConditionTrue, false)
	return c
}

func report(c *v1.Cluster, now time.Time, ready metav1.ConditionStatus, stalled bool) {
	c.Status.ObservedGeneration = c.Generation
	for kind, status := range map[string]metav1.ConditionStatus{v1.ConditionReady: ready, v1.ConditionStalled: map[bool]metav1.ConditionStatus{true: "True", false: "False"}[stalled]} {
		meta.SetStatusCondition(&c.Status.Conditions, metav1.Condition{
			Type: kind, Status: status, Message: "machine a: restarting", ObservedGeneration: c.Generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		})
	}
}

func newWorld(t failer, waves []v1.Wave, clusters ...v1.Cluster) *world {
	w := &world{
		t: t, now: time.Unix(1e9, 3e8), clusters: map[string]*v1.Cluster{},
		broken: map[string]bool{}, unreachable: map[string]bool{}, closed: map[string]bool{}, refused: map[string]string{},
		u: &v1.FleetUpgrade{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "spring"}, Spec: v1.FleetUpgradeSpec{
			KubernetesVersion: to, Waves: waves, Workloads: []v1.Workload{{Kind: v1.WorkloadDeployment, Namespace: "shop", Name: "web"}},
		}},
	}
	for _, c := range clusters {
		w.clusters[c.Name] = c.DeepCopy()
	}
	var err error
	if w.u.Status, err = Choose(w.u, Fleet{Clusters: clusters}); err != nil {
		t.Fatalf("%v", err)
	}
	w.restart()
	return w
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.clusters)) }

func (w *world) restart() {
	w.started, w.goodSince = time.Time{}, time.Time{}
	w.sync()
}

func (w *world) sync() { w.cached = maps.Clone(w.clusters) }

// change replaces a Cluster, so that the cache keeps the old one.
func (w *world) change(name string, f func(*v1.Cluster)) {
	c := w.clusters[name].DeepCopy()
	f(c)
	w.clusters[name] = c
}

func (w *world) report(name string, ready metav1.ConditionStatus, stalled bool) {
	w.change(name, func(c *v1.Cluster) { report(c, w.now, ready, stalled) })
}

// work takes a cluster one step towards its spec. As a real one does, it shows the new version
// before it is Ready.
func (w *world) work(name string) {
	switch c := w.clusters[name]; {
	case c.Status.ObservedGeneration != c.Generation:
		w.report(name, metav1.ConditionFalse, false)
	case c.Status.KubernetesVersion != c.Spec.KubernetesVersion:
		w.change(name, func(c *v1.Cluster) { c.Status.KubernetesVersion = c.Spec.KubernetesVersion })
	case !meta.IsStatusConditionTrue(c.Status.Conditions, v1.ConditionReady):
		w.report(name, metav1.ConditionTrue, false)
	}
}

// pass saves a decision, and makes at most so many of its writes.
func (w *world) pass(writes int) {
	w.t.Helper()
	if w.started.IsZero() {
		w.started = w.now
	}
	s := State{Upgrade: w.u, Clusters: w.cached, Workloads: map[string]Health{}, Refused: w.refused, Now: w.now, WatchedSince: w.started}
	s.Closed = func(c *v1.Cluster) string { return map[bool]string{true: "it waits for its window"}[w.closed[c.Name]] }
	for known := -1; known != len(s.Workloads); {
		known, w.last = len(s.Workloads), Decide(s)
		for _, c := range w.last.Check {
			h := Health{At: w.now, Unsure: w.unreachable[c.Name]}
			if w.broken[c.Name] || h.Unsure {
				h.Problem = "web is down"
			}
			s.Workloads[c.Name] = h
		}
	}
	before := w.u.Status
	w.u.Status = w.last.Status
	w.checkSoaks(before)
	if status := w.u.Status; status.Message == "" || strings.HasSuffix(status.Message, ": ") {
		w.t.Fatalf("explained: it is %s, and says %q", status.Phase, status.Message)
	}
	for _, write := range w.last.Writes[:min(writes, len(w.last.Writes))] {
		if name := write.Cluster.Name; write.Cluster == w.clusters[name] && w.refused[name] == "" {
			w.change(name, func(c *v1.Cluster) { c.Spec.KubernetesVersion, c.Generation = write.Version, c.Generation+1 })
			w.checkWrite(name)
		}
	}
}

func (w *world) skipped(name string) bool { return slices.Contains(w.u.Spec.SkippedClusterNames, name) }

func (w *world) checkSoaks(before v1.FleetUpgradeStatus) {
	w.t.Helper()
	for i, wave := range w.u.Status.Waves {
		if before.Waves[i].Phase == v1.FleetSucceeded {
			continue
		}
		live := slices.DeleteFunc(slices.Clone(wave.Clusters), func(m v1.FleetMember) bool { return w.skipped(m.Name) })
		good := !slices.ContainsFunc(live, func(m v1.FleetMember) bool {
			c := w.cached[m.Name]
			return c == nil || c.Status.KubernetesVersion != to || w.broken[m.Name] || w.unreachable[m.Name] ||
				!meta.IsStatusConditionTrue(c.Status.Conditions, v1.ConditionReady) && c.AwaitedWindow() == nil
		})
		if !good {
			w.goodSince = time.Time{}
		} else if w.goodSince.IsZero() {
			w.goodSince = w.now
		}
		if wave.Phase != v1.FleetSucceeded {
			return
		} else if !good || len(live) > 0 && w.now.Sub(w.goodSince) < Soak(Of(w.u.Spec)[i]) {
			w.t.Fatalf("soak: wave %s succeeded at %v, and has been seen healthy since %v", wave.Name, w.now, w.goodSince)
		}
		w.goodSince = time.Time{}
	}
}

func (w *world) checkWrite(name string) {
	w.t.Helper()
	at := slices.IndexFunc(w.u.Status.Waves, func(wave v1.WaveStatus) bool {
		return slices.ContainsFunc(wave.Clusters, func(m v1.FleetMember) bool { return m.Name == name })
	})
	spec, busy, harmed := Of(w.u.Spec)[at], 0, false
	for _, m := range w.u.Status.Waves[at].Clusters {
		if c := w.cached[m.Name]; c != nil && !w.skipped(m.Name) && w.broken[m.Name] && c.Status.KubernetesVersion == to {
			harmed = harmed || condition(c, v1.ConditionReady).Status == metav1.ConditionTrue
		}
		if c := w.clusters[m.Name]; c != nil && !w.skipped(m.Name) && c.Spec.KubernetesVersion == to && m.Phase != v1.MemberUpgraded {
			busy++
		}
	}
	for guarantee, broken := range map[string]bool{
		"once":        slices.Contains(w.written, name),
		"concurrency": busy > Concurrency(spec),
		"order":       slices.ContainsFunc(w.u.Status.Waves[:at], func(wave v1.WaveStatus) bool { return wave.Phase != v1.FleetSucceeded }),
		"harm":        harmed,
		"halt":        Count(w.u.Status)[v1.MemberFailed] > 0,
		"approval":    spec.NeedsApproval && !slices.Contains(w.u.Spec.ApprovedWaveNames, spec.Name),
		"pause":       w.u.Spec.Paused,
		"skip":        w.skipped(name),
		"window":      w.closed[name],
		"check-first": w.broken[name] || w.unreachable[name],
	} {
		if broken {
			w.t.Fatalf("%s: cluster %s was begun in %+v", guarantee, name, w.u.Status)
		}
	}
	w.written = append(w.written, name)
}

// step lets time pass, and then makes a whole pass on a current cache.
func (w *world) step(d time.Duration) {
	w.t.Helper()
	w.now = w.now.Add(d)
	w.sync()
	w.pass(len(w.clusters))
}

// runUntil works every cluster until the upgrade is in one of some phases.
func (w *world) runUntil(phases ...v1.FleetPhase) {
	w.t.Helper()
	for range 500 {
		if w.step(time.Minute); slices.Contains(phases, w.u.Status.Phase) {
			return
		}
		for _, name := range w.names() {
			w.work(name)
		}
	}
	w.t.Fatalf("it never came to be %v: %+v", phases, w.u.Status)
}

func (w *world) want(phase v1.FleetPhase, says string, written ...string) {
	w.t.Helper()
	if status := w.u.Status; status.Phase != phase || !strings.Contains(status.Message, says) || !slices.Equal(w.written, written) {
		w.t.Fatalf("want %s, %q and %v written; got %s, %q and %v", phase, says, written, status.Phase, status.Message, w.written)
	}
}

func named(n int) (clusters []v1.Cluster) {
	for i := range n {
		clusters = append(clusters, newCluster(fmt.Sprintf("%c", 'a'+i), nil))
	}
	return clusters
}
