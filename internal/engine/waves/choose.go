// Package waves decides a FleetUpgrade: which cluster goes in which wave, and what is to
// be done next. It does no I/O, and all that it remembers is in the FleetUpgrade's status.
package waves

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/kubeversion"
)

// What a spec means by leaving these out.
const (
	DefaultSoak          = 5 * time.Minute
	DefaultHealthTimeout = 10 * time.Minute
)

// Of returns a spec's waves. One that names none has a single wave.
func Of(spec v1.FleetUpgradeSpec) []v1.Wave {
	if len(spec.Waves) == 0 {
		return []v1.Wave{{Name: "all"}}
	}
	return spec.Waves
}

// Soak is how long a wave must stay healthy.
func Soak(wave v1.Wave) time.Duration { return wave.Soak.Or(DefaultSoak) }

// Concurrency is how many of a wave's clusters may be upgraded at once.
func Concurrency(wave v1.Wave) int { return max(1, int(wave.Concurrency)) }

// TakesTheRest reports whether a wave leaves no cluster to those after it.
func TakesTheRest(wave v1.Wave) bool {
	return wave.Count == nil && (wave.Selector == nil || len(wave.Selector.MatchLabels)+len(wave.Selector.MatchExpressions) == 0)
}

// Fleet is what the clusters of a FleetUpgrade are chosen from.
type Fleet struct {
	// Clusters and Upgrades are all those of its namespace.
	Clusters []v1.Cluster
	Upgrades []v1.FleetUpgrade
	Releases []v1.Release
}

const skippedByUser = "it was skipped by request"

// Choose returns the status that an upgrade starts with. Each cluster that it picks is in one
// wave, or is skipped with a reason. The error is for a spec that admission would refuse.
func Choose(u *v1.FleetUpgrade, fleet Fleet) (status v1.FleetUpgradeStatus, _ error) {
	picked, err := metav1.LabelSelectorAsSelector(&u.Spec.ClusterSelector)
	if err != nil {
		return status, fmt.Errorf("spec.clusterSelector: %w", err)
	}
	type candidate struct {
		v1.FleetMember
		labels labels.Set
		placed bool
	}
	var candidates []*candidate
	skip := func(m v1.FleetMember, why string) {
		m.Phase, m.ToVersion, m.Message = v1.MemberSkipped, "", why
		status.Skipped = append(status.Skipped, m)
	}
	holders := holders(u, fleet.Upgrades)
	for i := range fleet.Clusters {
		c := &fleet.Clusters[i]
		if !picked.Matches(labels.Set(c.Labels)) {
			continue
		}
		m := v1.FleetMember{Name: c.Name, UID: c.UID, Phase: v1.MemberPending, FromVersion: runs(c), ToVersion: target(u.Spec.KubernetesVersion, c, fleet.Releases)}
		switch why := obstacle(c, m.ToVersion); {
		case slices.Contains(u.Spec.SkippedClusterNames, c.Name):
			skip(m, skippedByUser)
		case why != "":
			skip(m, why)
		case holders[c.Name] != "":
			skip(m, "fleet upgrade "+holders[c.Name]+" has yet to finish with it")
		case c.Spec.Paused:
			skip(m, "it is paused")
		default:
			candidates = append(candidates, &candidate{FleetMember: m, labels: c.Labels})
		}
	}
	slices.SortFunc(candidates, func(a, b *candidate) int { return strings.Compare(a.Name, b.Name) })

	for i, wave := range Of(u.Spec) {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(wave.Selector, &metav1.LabelSelector{}))
		if err != nil {
			return status, fmt.Errorf("spec.waves[%d].selector: %w", i, err)
		}
		matching := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return !selector.Matches(c.labels) })
		room, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(wave.Count, intstr.FromString("100%")), len(matching), true)
		if err != nil {
			return status, fmt.Errorf("spec.waves[%d].count: %w", i, err)
		}
		chosen := v1.WaveStatus{Name: wave.Name, Phase: v1.FleetPending}
		for _, c := range matching {
			if !c.placed && len(chosen.Clusters) < room {
				c.placed, chosen.Clusters = true, append(chosen.Clusters, c.FleetMember)
			}
		}
		status.Waves = append(status.Waves, chosen)
	}
	for _, c := range candidates {
		if !c.placed {
			skip(c.FleetMember, "no wave takes it")
		}
	}
	slices.SortFunc(status.Skipped, func(a, b v1.FleetMember) int { return strings.Compare(a.Name, b.Name) })
	status.Summary, status.RetryGeneration = Count(status).String(), u.Spec.RetryGeneration
	return status, nil
}

// holders names, by cluster, the other upgrade that has it in a wave that has not ended.
func holders(u *v1.FleetUpgrade, all []v1.FleetUpgrade) map[string]string {
	held := map[string]string{}
	for _, other := range all {
		for _, wave := range other.Status.Waves {
			for _, m := range wave.Clusters {
				if other.Name != u.Name && other.DeletionTimestamp == nil && wave.Phase != v1.FleetSucceeded && m.Phase != v1.MemberSkipped {
					held[m.Name] = other.Name
				}
			}
		}
	}
	return held
}

// HoldsPatches reports whether a cluster that follows its minor must leave that to one of some
// upgrades, which is to give it a patch of that minor when its turn comes. Otherwise it would
// take the very patch that had halted an earlier wave.
func HoldsPatches(upgrades []v1.FleetUpgrade, c *v1.Cluster) bool {
	for i := range upgrades {
		for _, m := range holding(&upgrades[i]) {
			if m.UID == c.UID && kubeversion.IsMinorOf(c.Spec.KubernetesVersion, m.ToVersion) {
				return true
			}
		}
	}
	return false
}

// SameHolds reports whether two states of an upgrade hold the patches of the same clusters.
func SameHolds(a, b *v1.FleetUpgrade) bool {
	return slices.EqualFunc(holding(a), holding(b), func(a, b *v1.FleetMember) bool { return a.UID == b.UID && a.ToVersion == b.ToVersion })
}

// holding lists the members whose patches an upgrade may hold.
func holding(u *v1.FleetUpgrade) (members []*v1.FleetMember) {
	for _, wave := range u.Status.Waves {
		for i := range wave.Clusters {
			if m := &wave.Clusters[i]; u.DeletionTimestamp == nil && (m.Phase == v1.MemberPending || m.Phase == v1.MemberFailed) {
				members = append(members, m)
			}
		}
	}
	return members
}

// Tally counts an upgrade's clusters by phase.
type Tally map[v1.MemberPhase]int

// Count tallies every cluster that an upgrade picked.
func Count(status v1.FleetUpgradeStatus) Tally {
	t := Tally{v1.MemberSkipped: len(status.Skipped)}
	for _, wave := range status.Waves {
		for _, m := range wave.Clusters {
			t[m.Phase]++
		}
	}
	return t
}

// Members is how many are not skipped.
func (t Tally) Members() int {
	return t[v1.MemberPending] + t[v1.MemberUpgrading] + t[v1.MemberUpgraded] + t[v1.MemberFailed]
}

// String is a status's summary.
func (t Tally) String() string {
	text := fmt.Sprintf("%d of %d upgraded", t[v1.MemberUpgraded], t.Members())
	for _, phase := range []v1.MemberPhase{v1.MemberFailed, v1.MemberSkipped} {
		if t[phase] > 0 {
			text += fmt.Sprintf(", %d %s", t[phase], strings.ToLower(string(phase)))
		}
	}
	return text
}
