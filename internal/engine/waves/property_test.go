package waves

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	v1 "stockman.dev/stockman/api/v1"
)

var environments = rapid.SampledFrom([]string{"dev", "test", "prod"})

func drawClusters(t *rapid.T, most int) []v1.Cluster {
	clusters := named(rapid.IntRange(1, most).Draw(t, "clusters"))
	for i := range clusters {
		clusters[i].Labels = map[string]string{"env": environments.Draw(t, "env")}
	}
	return clusters
}

func drawWaves(t *rapid.T) (waves []v1.Wave) {
	count := rapid.IntRange(1, 4).Draw(t, "waves")
	for i := range count {
		wave := v1.Wave{
			Name: fmt.Sprint("wave-", i), Concurrency: rapid.Int32Range(0, 3).Draw(t, "concurrency"), NeedsApproval: rapid.Bool().Draw(t, "approval"),
			Soak: rapid.SampledFrom([]v1.Duration{"", "0s", "1s", "90s"}).Draw(t, "soak"),
		}
		if i < count-1 || rapid.IntRange(0, 3).Draw(t, "leaves some") == 3 {
			wave.Count = rapid.SampledFrom([]*intstr.IntOrString{new(intstr.Parse("1")), new(intstr.Parse("3")), new(intstr.Parse("40%")), nil}).Draw(t, "count")
			if wave.Count == nil || rapid.Bool().Draw(t, "selects") {
				wave.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"env": environments.Draw(t, "env")}}
			}
		}
		waves = append(waves, wave)
	}
	return waves
}

func TestEveryPickedClusterIsInOneWaveOrSkippedWithAReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clusters, unfit := drawClusters(t, 26), map[string]bool{}
		u := &v1.FleetUpgrade{Spec: v1.FleetUpgradeSpec{KubernetesVersion: to, Waves: drawWaves(t), ClusterSelector: metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"test"}}},
		}}}
		var picked, got []string
		for i := range clusters {
			c := &clusters[i]
			flaw := rapid.IntRange(0, 12).Draw(t, "flaw")
			switch unfit[c.Name] = flaw >= 10; flaw {
			case 10:
				c.Spec.ManagedBy = &v1.ManagedBy{}
			case 11:
				c.Status.KubernetesVersion = to
			case 12:
				u.Spec.SkippedClusterNames = append(u.Spec.SkippedClusterNames, c.Name)
			}
			if c.Labels["env"] != "test" {
				picked = append(picked, c.Name)
			}
		}
		status, err := Choose(u, Fleet{Clusters: clusters})
		if shuffled, _ := Choose(u, Fleet{Clusters: rapid.Permutation(clusters).Draw(t, "order")}); err != nil || !reflect.DeepEqual(status, shuffled) {
			t.Fatalf("the choice depends on the order of a list, or failed: %v", err)
		}
		for i, wave := range status.Waves {
			spec := u.Spec.Waves[i]
			if spec.Count != nil && spec.Count.Type == intstr.Int && len(wave.Clusters) > spec.Count.IntValue() {
				t.Fatalf("wave %s has too many: %v", wave.Name, wave.Clusters)
			}
			for _, m := range wave.Clusters {
				if got = append(got, m.Name); unfit[m.Name] || spec.Selector != nil && spec.Selector.MatchLabels["env"] != clusters[m.Name[0]-'a'].Labels["env"] {
					t.Fatalf("wave %s has %s", wave.Name, m.Name)
				}
			}
		}
		for _, m := range status.Skipped {
			if got = append(got, m.Name); m.Message == "" || !unfit[m.Name] && TakesTheRest(u.Spec.Waves[len(u.Spec.Waves)-1]) {
				t.Fatalf("%s is skipped for %q", m.Name, m.Message)
			}
		}
		if slices.Sort(got); !slices.Equal(got, picked) {
			t.Fatalf("picked %v, and accounted for %v", picked, got)
		}
	})
}

// hinder does one thing that must not change how an upgrade ends: a crash before, among or
// after the writes, a cache that lags, or clusters that take their time.
func (w *world) hinder(t *rapid.T) {
	switch rapid.IntRange(0, 9).Draw(t, "event") {
	case 0, 1, 2:
		for _, name := range w.names() {
			if rapid.IntRange(0, 3).Draw(t, "idles") < 3 {
				w.work(name)
			}
		}
	case 3, 4, 5, 6:
		w.step(rapid.SampledFrom([]time.Duration{300 * time.Millisecond, 40 * time.Second, 2 * time.Minute}).Draw(t, "later"))
	case 7, 8:
		w.pass(rapid.IntRange(0, 3).Draw(t, "writes"))
	case 9:
		w.pass(rapid.IntRange(0, 3).Draw(t, "writes before the crash"))
		w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Millisecond, time.Hour}).Draw(t, "down"))
		w.restart()
	}
}

func (w *world) approveAll() {
	w.u.Spec.ApprovedWaveNames = nil
	for _, wave := range w.u.Spec.Waves {
		w.u.Spec.ApprovedWaveNames = append(w.u.Spec.ApprovedWaveNames, wave.Name)
	}
}

func (w *world) wantQuiet() {
	w.step(time.Second)
	settled := w.u.Status
	w.now = w.now.Add(time.Hour)
	w.restart()
	if w.step(0); !reflect.DeepEqual(settled, w.u.Status) || w.last.Poll || len(w.last.Writes)+len(w.last.Check) > 0 {
		w.t.Fatalf("quiet: %+v became %+v", settled, w.last)
	}
}

// The world checks the guarantees at each pass.
func TestGuaranteesHoldWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, drawWaves(t), drawClusters(t, 7)...)
		for range 200 {
			name, spec := rapid.SampledFrom(w.names()).Draw(t, "cluster"), &w.u.Spec
			switch rapid.Uint64().Draw(t, "mishap") * 0x9e3779b97f4a7c15 >> 58 { // evenly, of 64
			case 1:
				w.broken[name] = true
			case 2:
				w.unreachable[name] = true
			case 3:
				w.closed[name] = true
			case 4:
				w.report(name, metav1.ConditionFalse, rapid.Bool().Draw(t, "stalls"))
			case 5:
				w.report(name, metav1.ConditionUnknown, false)
			case 6:
				spec.Paused = true
			case 7:
				spec.SkippedClusterNames = append(spec.SkippedClusterNames, name)
			case 8, 9, 10, 11, 12:
				spec.ApprovedWaveNames = append(spec.ApprovedWaveNames, w.u.Status.CurrentWave)
			case 13, 14, 15, 16:
				spec.Paused, spec.RetryGeneration = false, spec.RetryGeneration+1
			case 17, 18, 19:
				w.broken, w.unreachable, w.closed = map[string]bool{}, map[string]bool{}, map[string]bool{}
			default:
				w.hinder(t)
			}
		}

		w.broken, w.unreachable, w.closed = nil, nil, nil
		for _, name := range slices.Repeat(w.names(), 3) {
			w.work(name)
		}
		w.u.Spec.Paused, w.u.Spec.RetryGeneration = false, w.u.Spec.RetryGeneration+1
		w.approveAll()
		w.runUntil(v1.FleetSucceeded)
		for _, wave := range w.u.Status.Waves {
			for _, m := range wave.Clusters {
				if !w.skipped(m.Name) && (m.Phase != v1.MemberUpgraded || w.clusters[m.Name].Status.KubernetesVersion != to) {
					t.Fatalf("it succeeded with %+v", m)
				}
			}
		}
		w.wantQuiet()
	})
}

func TestACrashAnywhereReachesTheSameEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		waves, clusters := drawWaves(t), drawClusters(t, 7)
		// If there is such a cluster, its workload breaks with the new version.
		bad := fmt.Sprintf("%c", 'a'+rapid.IntRange(0, 12).Draw(t, "bad"))
		run := func(hindrances int) (end []string) {
			w := newWorld(t, waves, clusters...)
			w.approveAll()
			for i := 0; w.u.Status.Phase != v1.FleetSucceeded && w.u.Status.Phase != v1.FleetHalted; i++ {
				if w.broken[bad] = slices.Contains(w.written, bad); i < hindrances {
					w.hinder(t)
					continue
				} else if i > 1000 {
					t.Fatalf("it does not end: %+v", w.u.Status)
				}
				for _, name := range w.names() {
					w.work(name)
				}
				w.step(time.Minute)
			}
			for _, wave := range w.u.Status.Waves {
				end = append(end, wave.Name+" "+string(wave.Phase))
				for _, m := range wave.Clusters {
					// How far the others of its wave get depends on their pace.
					if wave.Phase != v1.FleetHalted || m.Name == bad {
						end = append(end, m.Name+" "+string(m.Phase)+" "+w.clusters[m.Name].Spec.KubernetesVersion)
					}
				}
			}
			return end
		}
		if calm, rough := run(0), run(150); !slices.Equal(calm, rough) {
			t.Fatalf("resumable: it ends as %q, and after crashes as %q", calm, rough)
		}
	})
}
