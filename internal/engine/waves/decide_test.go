package waves

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
)

// canary is a world whose first wave is cluster a, and whose second is b and c.
func canary(t *testing.T) *world {
	return newWorld(t, []v1.Wave{{Name: "canary", Count: new(intstr.FromInt32(1)), Soak: "10m"}, {Name: "rest"}}, named(3)...)
}

func TestAFailureHaltsUntilItIsRetriedOrSkipped(t *testing.T) {
	for says, fail := range map[string]func(*world){
		"unhealthy in the soak: web is down":       func(w *world) { w.broken["a"] = true },
		"unhealthy in the soak: it is not Ready":   func(w *world) { w.report("a", metav1.ConditionFalse, false) },
		"unhealthy in the soak: it has gone back":  func(w *world) { w.change("a", func(c *v1.Cluster) { c.Status.KubernetesVersion = from }) },
		"unhealthy for 10m after its upgrade: web": func(w *world) { w.unreachable["a"] = true; w.step(0) },
		"its spec's version was put back to v1.33": func(w *world) { w.change("a", func(c *v1.Cluster) { c.Spec.KubernetesVersion = from }) },
		"it was deleted": func(w *world) { w.change("a", func(c *v1.Cluster) { c.UID = "another" }) },
	} {
		t.Run(says, func(t *testing.T) {
			w := canary(t)
			w.runUntil(v1.FleetSoaking)
			fail(w)
			w.step(11 * time.Minute)
			w.want(v1.FleetHalted, "wave canary: cluster a failed: "+says, "a")
			w.broken, w.unreachable = nil, nil
			w.wantQuiet()
			w.u.Spec.SkippedClusterNames = []string{"a"}
			w.runUntil(v1.FleetSucceeded)
			w.want(v1.FleetSucceeded, "2 of 2 upgraded, 1 skipped", "a", "b", "c")
		})
	}

	w := canary(t)
	w.step(0)
	w.report("a", metav1.ConditionFalse, false)
	w.step(24 * time.Hour)
	w.want(v1.FleetRunning, "cluster a: machine a: restarting", "a")
	w.report("a", metav1.ConditionFalse, true)
	w.step(0)
	w.want(v1.FleetHalted, "cluster a failed: it is Stalled: machine a: restarting\nMend that and run: stockman fleet resume spring", "a")
	w.work("a")
	w.work("a")
	w.step(time.Hour)
	w.want(v1.FleetHalted, "Stalled", "a")
	w.u.Spec.RetryGeneration++
	w.step(0)
	w.want(v1.FleetSoaking, "wave canary must stay healthy until", "a")
}

func TestAClusterThatIsUnwellOrRefusesIsNotUpgraded(t *testing.T) {
	w := canary(t)
	w.broken["a"] = true
	w.step(0)
	w.now = w.now.Add(time.Hour)
	w.restart()
	w.step(9 * time.Minute)
	w.want(v1.FleetRunning, "cluster a: web is down")
	w.step(11 * time.Minute)
	w.want(v1.FleetHalted, "unhealthy for 10m before its upgrade")

	w = canary(t)
	w.refused["a"] = "no"
	w.step(0)
	w.want(v1.FleetHalted, "its spec cannot be given v1.34.2: no")
}

func TestAnUpgradedClusterThatBreaksHoldsBackItsOwnWave(t *testing.T) {
	w := newWorld(t, nil, named(2)...)
	w.step(0)
	w.u.Spec.Paused = true
	for range 3 {
		w.work("a")
	}
	w.step(0)
	w.wantQuiet()
	w.u.Spec.Paused, w.broken["a"] = false, true
	w.runUntil(v1.FleetHalted)
	w.want(v1.FleetHalted, "cluster a failed", "a")
}

func TestASoakBeginsAgainAfterATimeThatWasNotSeen(t *testing.T) {
	for name, gap := range map[string]func(*world){
		"the server was down":   (*world).restart,
		"the cluster was away":  func(w *world) { w.unreachable["a"] = true; w.step(0); w.unreachable["a"] = false },
		"it was briefly unwell": func(w *world) { w.report("a", metav1.ConditionFalse, false); w.work("a") },
	} {
		t.Run(name, func(t *testing.T) {
			w := canary(t)
			w.runUntil(v1.FleetSoaking)
			w.step(9 * time.Minute)
			gap(w)
			w.step(0)
			w.step(9 * time.Minute)
			w.want(v1.FleetSoaking, "wave canary", "a")
			w.step(2 * time.Minute)
			w.want(v1.FleetRunning, "wave rest", "a", "b")
		})
	}
}

func TestAWindowIsWaitedFor(t *testing.T) {
	w := newWorld(t, nil, named(2)...)
	w.closed["a"] = true
	w.step(0)
	w.want(v1.FleetRunning, "cluster a: it waits for its window", "b")

	// That of b closes in the middle of its upgrade.
	w.work("b")
	w.work("b")
	w.change("b", func(c *v1.Cluster) { c.Status.WaitingFor = []v1.Wait{{Reason: v1.ReasonAwaitingWindow}} })
	w.closed["a"] = false
	w.step(0)
	w.step(7 * 24 * time.Hour)
	w.want(v1.FleetRunning, "cluster b", "b")
	w.change("b", func(c *v1.Cluster) { c.Status.WaitingFor = nil })
	w.runUntil(v1.FleetSoaking)

	// Other work that waits for a window is no illness.
	w.report("b", metav1.ConditionFalse, false)
	w.change("b", func(c *v1.Cluster) { c.Status.WaitingFor = []v1.Wait{{Reason: v1.ReasonAwaitingWindow}} })
	w.step(0)
	w.step(6 * time.Minute)
	w.want(v1.FleetSucceeded, "2 of 2 upgraded", "b", "a")
}

func TestAClusterThatGainsAnOwnerIsLeftToIt(t *testing.T) {
	w := canary(t)
	w.change("c", func(c *v1.Cluster) { c.Spec.ManagedBy = &v1.ManagedBy{Kind: "RKEControlPlane"} })
	w.runUntil(v1.FleetSoaking)
	w.u.Spec.Waves[1].NeedsApproval = true
	w.runUntil(v1.FleetAwaitingApproval)
	w.want(v1.FleetAwaitingApproval, "stockman fleet approve spring rest", "a")
	w.wantQuiet()
	w.approveAll()
	w.runUntil(v1.FleetSoaking)
	if got := w.u.Status.Summary; got != "2 of 2 upgraded, 1 skipped" || w.clusters["c"].Spec.KubernetesVersion != from {
		t.Errorf("%s: %+v", got, w.u.Status.Waves[1])
	}
}

func TestAClusterThatIsReadyAndFailsItsCheckHoldsBackItsOwnWave(t *testing.T) {
	w := newWorld(t, []v1.Wave{{Name: "all", Concurrency: 2}}, named(3)...)
	w.step(0)
	w.broken["a"] = true
	w.runUntil(v1.FleetHalted)
	w.want(v1.FleetHalted, "cluster a failed: unhealthy for 10m after its upgrade", "a", "b")
}

func TestAWaveThatLosesAllItsClustersHalts(t *testing.T) {
	w := canary(t)
	w.runUntil(v1.FleetSoaking)
	delete(w.clusters, "a")
	w.step(0)
	w.u.Spec.RetryGeneration++
	w.step(0)
	w.want(v1.FleetHalted, "cluster a failed: its wave has no cluster left to try the version on: it has been deleted", "a")
	w.wantQuiet()
	w.u.Spec.SkippedClusterNames = []string{"a"}
	w.runUntil(v1.FleetSucceeded)
}

func TestAClusterThatArrivesByItselfIsStillChecked(t *testing.T) {
	w := canary(t)
	w.change("a", func(c *v1.Cluster) { c.Spec.KubernetesVersion, c.Status.KubernetesVersion = "", to })
	w.step(0)
	w.want(v1.FleetSoaking, "wave canary")
	w.broken["a"] = true
	w.step(time.Minute)
	w.want(v1.FleetHalted, "cluster a failed: unhealthy in the soak")
}

func TestAClusterThatFollowsItsMinorWaitsForItsTurn(t *testing.T) {
	w := canary(t)
	held := func(minor string) bool {
		c := w.clusters["c"].DeepCopy()
		c.Spec.KubernetesVersion = minor
		return HoldsPatches([]v1.FleetUpgrade{*w.u}, c)
	}
	w.broken["a"] = true
	if w.runUntil(v1.FleetHalted); !held("v1.34") || held("v1.33") {
		t.Error("only the patches of the fleet's minor are to be held")
	}
	before := w.u.DeepCopy()
	if w.u.Spec.SkippedClusterNames = []string{"c"}; !SameHolds(before, w.u) {
		t.Error("a write that changes no hold would wake clusters")
	}
	if w.step(0); held("v1.34") || SameHolds(before, w.u) {
		t.Error("one that is skipped is held, or is not woken")
	}
}
