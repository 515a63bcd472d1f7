package waves

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
)

// State is what a decision rests on. Decide changes none of it.
type State struct {
	// Upgrade has the status that Choose, or the last Decide, gave it.
	Upgrade *v1.FleetUpgrade
	// Clusters are those of its namespace, by name.
	Clusters map[string]*v1.Cluster
	// Workloads holds recent looks at the spec's workloads, by cluster.
	Workloads map[string]Health
	// Refused holds the store's reasons for refusing Writes, by cluster.
	Refused map[string]string
	// Closed says when a cluster's maintenance window opens, or is empty if it need not wait.
	Closed func(*v1.Cluster) string
	// WatchedSince is since when passes have followed each other with no gap.
	Now, WatchedSince time.Time
}

// Decision is what to do, in the order of its fields.
type Decision struct {
	// Check lists the clusters whose workloads matter now. If the State lacked any of
	// them, look at those and decide again, in place of all that follows.
	Check []*v1.Cluster
	// Status must be saved before any Write is made, since it holds that cluster's turn.
	Status v1.FleetUpgradeStatus
	Writes []Write
	// Poll is true if time alone, or a workload, can change the decision.
	Poll bool
}

// Write gives a version to a Cluster's spec, unless that Cluster has changed.
type Write struct {
	Cluster *v1.Cluster
	Version string
}

type pass struct {
	State
	Decision
}

// Decide takes an upgrade as far as it can go now.
func Decide(s State) Decision {
	p := &pass{State: s, Decision: Decision{Status: *s.Upgrade.Status.DeepCopy()}}
	status := &p.Status
	status.ObservedGeneration, status.StartTime = s.Upgrade.Generation, cmp.Or(status.StartTime, p.stamp())
	p.obey()
	status.Phase, status.CurrentWave, status.Message = v1.FleetSucceeded, "", ""
	for i, spec := range Of(s.Upgrade.Spec) {
		wave := &status.Waves[i] // admission keeps the spec's waves as they were
		if wave.Phase == v1.FleetSucceeded {
			continue
		}
		var message string
		if wave.Phase, message = p.advance(spec, wave); wave.Phase != v1.FleetSucceeded {
			status.Phase, status.CurrentWave, status.Message = wave.Phase, wave.Name, message
			break
		}
		wave.EndTime = p.stamp()
	}
	p.conclude()
	return p.Decision
}

func (p *pass) stamp() *metav1.Time { return new(metav1.NewTime(p.Now.Truncate(time.Second))) }

// nextSecond starts a clock. A status keeps whole seconds, and to round down would cut a soak short.
func (p *pass) nextSecond() *metav1.Time {
	return new(metav1.NewTime(p.Now.Add(time.Second - 1).Truncate(time.Second)))
}

// obey carries out the skips and the retry that the spec asks for.
func (p *pass) obey() {
	spec := p.Upgrade.Spec
	retry := spec.RetryGeneration > p.Status.RetryGeneration
	p.Status.RetryGeneration = spec.RetryGeneration
	for _, wave := range p.Status.Waves {
		for i := range wave.Clusters {
			switch m := &wave.Clusters[i]; {
			case wave.Phase == v1.FleetSucceeded || m.Phase == v1.MemberSkipped:
			case slices.Contains(spec.SkippedClusterNames, m.Name) && m.Phase == v1.MemberFailed:
				say(m, v1.MemberSkipped, skippedByUser+", after it failed: "+m.Message)
			case slices.Contains(spec.SkippedClusterNames, m.Name):
				say(m, v1.MemberSkipped, skippedByUser)
			case retry && m.Phase == v1.MemberFailed:
				say(m, v1.MemberPending, "")
				m.StartTime, m.EndTime = nil, nil
			}
		}
	}
}

func members(wave *v1.WaveStatus, phases ...v1.MemberPhase) (found []*v1.FleetMember) {
	for i := range wave.Clusters {
		if m := &wave.Clusters[i]; slices.Contains(phases, m.Phase) {
			found = append(found, m)
		}
	}
	return found
}

// advance works on the first wave that has not succeeded, and returns its phase and the reason for it.
func (p *pass) advance(spec v1.Wave, wave *v1.WaveStatus) (v1.FleetPhase, string) {
	paused := "it is paused, so no further cluster begins; go on with: " + p.command("resume")
	if wave.StartTime == nil {
		if p.Upgrade.Spec.Paused {
			return v1.FleetPaused, paused
		} else if spec.NeedsApproval && !slices.Contains(p.Upgrade.Spec.ApprovedWaveNames, wave.Name) {
			return v1.FleetAwaitingApproval, "wave " + wave.Name + " needs approval; give it with: " + p.command("approve", wave.Name)
		}
		wave.StartTime = p.stamp()
	}
	for i := range wave.Clusters {
		p.follow(&wave.Clusters[i])
	}
	p.wantProof(wave)

	soaking, soaked := wave.SoakStartTime, false
	wave.SoakStartTime = nil
	switch {
	case len(members(wave, v1.MemberFailed)) > 0:
		rest(members(wave, v1.MemberPending, v1.MemberUpgraded))
	case len(members(wave, v1.MemberPending, v1.MemberUpgrading)) == 0:
		soaked = p.soak(wave, soaking, Soak(spec))
	case p.Upgrade.Spec.Paused:
		rest(members(wave, v1.MemberPending, v1.MemberUpgraded))
	default:
		p.begin(wave, Concurrency(spec))
	}

	switch failed := members(wave, v1.MemberFailed); {
	case len(failed) > 0:
		return v1.FleetHalted, fmt.Sprintf("wave %s: %s\nMend that and run: %s\nOr go on without it: %s", wave.Name, tell(failed), p.command("resume"), p.command("skip", failed[0].Name))
	case soaked:
		return v1.FleetSucceeded, ""
	case p.Upgrade.Spec.Paused:
		return v1.FleetPaused, paused
	case wave.SoakStartTime != nil:
		return v1.FleetSoaking, fmt.Sprintf("wave %s must stay healthy until %s", wave.Name, wave.SoakStartTime.Add(Soak(spec)).UTC().Format(time.RFC3339))
	}
	waiting := slices.DeleteFunc(members(wave, v1.MemberPending, v1.MemberUpgrading, v1.MemberUpgraded), func(m *v1.FleetMember) bool { return m.Message == "" })
	return v1.FleetRunning, "wave " + wave.Name + ": " + tell(waiting)
}

// wantProof fails the clusters that have dropped out of a wave by themselves, if that leaves it
// with none and others would follow it.
func (p *pass) wantProof(wave *v1.WaveStatus) {
	dropped := members(wave, v1.MemberSkipped)
	if len(dropped) < len(wave.Clusters) || Count(p.Status)[v1.MemberPending] == 0 {
		return
	}
	for _, m := range dropped {
		if !slices.Contains(p.Upgrade.Spec.SkippedClusterNames, m.Name) {
			say(m, v1.MemberFailed, "its wave has no cluster left to try the version on: "+m.Message)
		}
	}
}

// rest is for members that nobody is looking at.
func rest(idle []*v1.FleetMember) {
	for _, m := range idle {
		say(m, m.Phase, "")
	}
}

// begin gives turns to as many clusters as there is room for. A pending member that has a start
// time holds one, since its Write may have been made though its Cluster does not show it yet.
func (p *pass) begin(wave *v1.WaveStatus, room int) {
	pending := members(wave, v1.MemberPending)
	room -= len(members(wave, v1.MemberUpgrading))
	for _, m := range pending {
		if m.StartTime != nil {
			room--
		}
	}
	var next []*v1.FleetMember
	for _, m := range pending {
		c := p.cluster(m)
		switch why := p.held(c); {
		case why != "":
			say(m, v1.MemberPending, why)
		case m.StartTime == nil && room <= 0:
			say(m, v1.MemberPending, "")
		default:
			if m.StartTime == nil {
				room--
			}
			if p.bear(m, p.health(c).Problem, "before its upgrade") {
				next = append(next, m)
			}
		}
	}

	// What harmed one cluster of the wave would harm the next.
	sound := !slices.ContainsFunc(members(wave, v1.MemberUpgrading), func(m *v1.FleetMember) bool {
		return m.UnhealthyTime != nil && arrived(p.cluster(m), m.ToVersion)
	})
	for _, m := range members(wave, v1.MemberUpgraded) {
		if len(next) == 0 {
			say(m, m.Phase, "")
		} else if !p.bear(m, p.recheck(m).Problem, "after its upgrade") {
			sound = false
		}
	}
	if !sound || len(members(wave, v1.MemberFailed)) > 0 {
		return
	}
	for _, m := range next {
		m.StartTime = cmp.Or(m.StartTime, p.stamp())
		say(m, v1.MemberPending, "its spec is being given "+m.ToVersion)
		p.Writes = append(p.Writes, Write{p.cluster(m), m.ToVersion})
	}
}

// soak reports whether every cluster of a wave has been seen healthy for long enough. One that is
// seen unhealthy meanwhile fails. If one cannot be seen, or was not, the soak begins again.
func (p *pass) soak(wave *v1.WaveStatus, since *metav1.Time, length time.Duration) (over bool) {
	upgraded := members(wave, v1.MemberUpgraded)
	if len(upgraded) == 0 {
		return true
	} else if since != nil && since.Time.Before(p.WatchedSince) {
		since = nil
	}
	healthy, unbroken, seenUntil := true, since != nil, p.Now
	for _, m := range upgraded {
		h := p.recheck(m)
		if h.Problem != "" && !h.Unsure && since != nil {
			say(m, v1.MemberFailed, "unhealthy in the soak: "+h.Problem)
			healthy = false
		} else if !p.bear(m, h.Problem, "after its upgrade") {
			healthy = false
		}
		if changed := condition(p.cluster(m), v1.ConditionReady).LastTransitionTime; !changed.Before(since) {
			unbroken = false // it came and went between two passes
		}
		if h.At.Before(seenUntil) {
			seenUntil = h.At
		}
	}
	if !healthy {
		return false
	} else if !unbroken {
		since = p.nextSecond()
	}
	wave.SoakStartTime, over = since, length == 0 || seenUntil.Sub(since.Time) >= length
	p.Poll = p.Poll || !over
	return over
}

// tell gives the first few members' messages.
func tell(all []*v1.FleetMember) string {
	const shown = 3
	var parts []string
	for _, m := range all[:min(len(all), shown)] {
		name := "cluster " + m.Name
		if m.Phase == v1.MemberFailed {
			name += " failed"
		}
		parts = append(parts, name+": "+strings.Replace(m.Message, "cluster "+m.Name+": ", "", 1))
	}
	if len(all) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.Join(parts, "; ")
}

func (p *pass) command(verb string, args ...string) string {
	words := append([]string{"stockman fleet", verb, p.Upgrade.Name}, args...)
	if p.Upgrade.Namespace != metav1.NamespaceDefault {
		words = append(words, "-n", p.Upgrade.Namespace)
	}
	return strings.Join(words, " ")
}

// conclude sets what follows from the phase.
func (p *pass) conclude() {
	status, tally := &p.Status, Count(p.Status)
	status.Summary = tally.String()
	if status.Phase == v1.FleetSucceeded {
		status.EndTime, status.Message = cmp.Or(status.EndTime, p.stamp()), status.Summary
		if tally.Members()+tally[v1.MemberSkipped] == 0 {
			status.Message = "the selector picked no cluster"
		}
	}
	set := func(kind string, phases ...v1.FleetPhase) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(status.Phase), ObservedGeneration: p.Upgrade.Generation, LastTransitionTime: *p.stamp()}
		holds := slices.Contains(phases, status.Phase)
		if holds {
			c.Status = metav1.ConditionTrue
		}
		if holds || kind == v1.ConditionReady {
			c.Message = status.Message
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	set(v1.ConditionReady, v1.FleetSucceeded)
	set(v1.ConditionReconciling, v1.FleetRunning, v1.FleetSoaking, v1.FleetAwaitingApproval, v1.FleetPaused)
	set(v1.ConditionStalled, v1.FleetHalted)
}
