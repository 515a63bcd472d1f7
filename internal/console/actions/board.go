package actions

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/console/web"
	"stockman.dev/stockman/internal/engine/waves"
)

// board is an upgrade as it is drawn. That of a plan has no visit.
type board struct {
	*v1.FleetUpgrade
	visit *web.Visit
	// steered is true if the user may pause it, approve its waves and skip its clusters.
	steered bool
}

func (b board) url() string { return upgradeURL(b.Namespace, b.Name) }

func (b board) spec(wave v1.WaveStatus) v1.Wave {
	all := waves.Of(b.Spec)
	if at := slices.IndexFunc(all, func(w v1.Wave) bool { return w.Name == wave.Name }); at >= 0 {
		return all[at]
	}
	return v1.Wave{}
}

func (b board) lacksApproval(wave v1.WaveStatus) bool {
	return b.spec(wave).NeedsApproval && wave.Phase != v1.FleetSucceeded && !slices.Contains(b.Spec.ApprovedWaveNames, wave.Name)
}

func (b board) skippable(wave v1.WaveStatus, m v1.FleetMember) bool {
	return b.steered && wave.Phase != v1.FleetSucceeded && m.Phase != v1.MemberSkipped
}

func (b board) subtitle() string {
	which := "every cluster"
	if s := b.Spec.ClusterSelector; len(s.MatchLabels)+len(s.MatchExpressions) > 0 {
		which = "the clusters with " + metav1.FormatLabelSelector(&s)
	}
	return fmt.Sprintf("Takes %s in namespace %s to Kubernetes %s.", which, b.Namespace, b.Spec.KubernetesVersion)
}

func (b board) terms(wave v1.WaveStatus) string {
	spec := b.spec(wave)
	terms := []string{web.Count(len(wave.Clusters), "cluster"), fmt.Sprint(waves.Concurrency(spec), " at once"), "soak " + string(v1.DurationOf(waves.Soak(spec)))}
	if b.lacksApproval(wave) {
		terms = append(terms, "needs approval")
	}
	return strings.Join(terms, " · ")
}

// soaked returns how many seconds of a wave's soak have passed, of how many, and when it ends.
func (b board) soaked(wave v1.WaveStatus) (passed, all int, end time.Time) {
	soak := waves.Soak(b.spec(wave))
	return int(min(time.Since(wave.SoakStartTime.Time), soak).Seconds()), int(soak.Seconds()), wave.SoakStartTime.Add(soak)
}

// byUrgency puts the clusters that have failed first, and then those at work.
func byUrgency(members []v1.FleetMember) []v1.FleetMember {
	rank := map[v1.MemberPhase]int{v1.MemberFailed: -2, v1.MemberUpgrading: -1}
	return slices.SortedStableFunc(slices.Values(members), func(a, b v1.FleetMember) int { return rank[a.Phase] - rank[b.Phase] })
}

func allMembers(u *v1.FleetUpgrade) (members []v1.FleetMember) {
	for _, wave := range u.Status.Waves {
		members = append(members, wave.Clusters...)
	}
	return members
}

// stretch is the part of a bar that stands for the clusters in one phase.
type stretch struct {
	tone        web.Tone
	from, count int
}

// stretches leaves out the skipped, and leaves the pending as the bar's ground.
func stretches(members []v1.FleetMember) (parts []stretch, total int) {
	tally := waves.Count(v1.FleetUpgradeStatus{Waves: []v1.WaveStatus{{Clusters: members}}})
	from := 0
	for _, phase := range []v1.MemberPhase{v1.MemberUpgraded, v1.MemberFailed, v1.MemberUpgrading} {
		parts = append(parts, stretch{memberTones[phase], from, tally[phase]})
		from += tally[phase]
	}
	return parts, max(tally.Members(), 1)
}

var memberTones = map[v1.MemberPhase]web.Tone{
	v1.MemberPending: web.Plain, v1.MemberUpgrading: web.Busy, v1.MemberUpgraded: web.Good, v1.MemberFailed: web.Bad, v1.MemberSkipped: web.Plain,
}

func phaseLook(phase v1.FleetPhase) (tone web.Tone, word string) {
	switch phase {
	case v1.FleetRunning, v1.FleetSoaking:
		return web.Busy, string(phase)
	case v1.FleetAwaitingApproval:
		return web.Warn, "Needs approval"
	case v1.FleetPaused:
		return web.Warn, string(phase)
	case v1.FleetHalted:
		return web.Bad, string(phase)
	case v1.FleetSucceeded:
		return web.Good, string(phase)
	default:
		return web.Plain, string(v1.FleetPending)
	}
}

func phaseTone(phase v1.FleetPhase) web.Tone {
	tone, _ := phaseLook(phase)
	return tone
}
