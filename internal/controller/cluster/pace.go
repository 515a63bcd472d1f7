package cluster

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

const (
	// progressEvery is the least time between two of a cluster's statuses that only tell of
	// progress. For a large one it is progressEach for each machine, since all are derived.
	progressEvery, progressEach = time.Second, 5 * time.Millisecond
	// All clusters together have so many such writes, which a few never use up.
	progressPerSecond, progressBurst = 5, 100
	// Beyond that a status is written once its waits have lasted, or it has grown old.
	lastingWait, oldStatus = time.Minute, 5 * time.Minute
	unattendedEvery        = 20 * time.Second
)

// pace keeps the store's time for the work itself, when much is under way at once.
type pace struct {
	writes *rate.Limiter

	mu sync.Mutex
	// waiting has the clusters that are.
	waiting map[client.ObjectKey]*progress
	// replaced holds the resource versions that each cluster's last status has written over.
	replaced map[client.ObjectKey][]string
}

type progress struct {
	// derived is when its status last was, and began when it last was whole, or else when it began to wait.
	began, derived time.Time
	// waits have been the same since then, but for their wording.
	waits []engine.Wait
	since time.Time
}

func newPace() *pace {
	return &pace{
		writes:  rate.NewLimiter(progressPerSecond, progressBurst),
		waiting: map[client.ObjectKey]*progress{}, replaced: map[client.ObjectKey][]string{},
	}
}

// delay returns how soon to ask again, or zero if a pass's status is to be written now.
// What people and programs wait for always is, though it may be brief: the Cluster's alone.
func (p *pace) delay(cluster *v1.Cluster, pass engine.Pass, now time.Time) (delay time.Duration, brief bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, waits := client.ObjectKeyFromObject(cluster), pass.Decision.Waits
	if len(waits) == 0 || engine.Resting(waits) || cluster.DeletionTimestamp != nil {
		delete(p.waiting, key)
		return 0, false
	}
	at := p.waiting[key]
	if at == nil {
		at = &progress{began: now}
		p.waiting[key] = at
	}
	if !slices.EqualFunc(waits, at.waits, func(a, b engine.Wait) bool { return a.Reason == b.Reason && a.Machine == b.Machine }) {
		at.waits, at.since = waits, now
	}
	every := max(progressEvery, time.Duration(len(pass.State.Machines))*progressEach)
	canWait := p.busy(now) && now.Sub(at.since) < lastingWait && now.Sub(at.began) < oldStatus
	switch news := isNews(cluster, pass); {
	case news && canWait:
		at.derived = now
		return 0, true
	case news:
	case now.Sub(at.derived) < every:
		return every / 2, false
	case canWait:
		return p.again(pass, now), false
	}
	at.began, at.derived = now, now
	return 0, false
}

// again returns how soon a cluster that waits is looked at unasked. In a busy fleet that is
// seldom for one with no agent, since nothing can be done until one connects, which asks.
func (p *pace) again(pass engine.Pass, now time.Time) time.Duration {
	if p.busy(now) && !slices.ContainsFunc(pass.State.Machines, func(m engine.Machine) bool { return m.Link == engine.LinkUp }) {
		return unattendedEvery
	}
	return waitingEvery
}

// busy reports whether the fleet has used up its writes of progress.
func (p *pace) busy(now time.Time) bool { return p.writes.TokensAt(now) < 1 }

// spend counts one write. It runs into debt, since one status may be many writes, but only so far.
func (p *pace) spend() {
	if p.writes.Tokens() > -progressBurst {
		p.writes.Reserve()
	}
}

// onlyUnheard reports whether a cluster was Ready, is asked for nothing, and has a machine
// that has yet to reach a server which has just started. The engine would only wait.
func (w *world) onlyUnheard() bool {
	c := w.cluster
	return c.DeletionTimestamp == nil && c.Status.ObservedGeneration == c.Generation && meta.IsStatusConditionTrue(c.Status.Conditions, v1.ConditionReady) &&
		!slices.ContainsFunc(w.operations, func(o v1.Operation) bool { return !o.Status.Phase.Ended() }) &&
		!slices.ContainsFunc(w.machines, func(m v1.Machine) bool {
			return m.DeletionTimestamp != nil || m.Status.ObservedGeneration != m.Generation
		}) &&
		slices.ContainsFunc(w.machines, func(m v1.Machine) bool { return w.observeMachine(&m).Link == engine.LinkUnknown })
}

// isNews is false of a doubt that a server has only because it has just started.
func isNews(cluster *v1.Cluster, pass engine.Pass) bool {
	shown := func(condition string) bool { return meta.IsStatusConditionTrue(cluster.Status.Conditions, condition) }
	unheard := slices.ContainsFunc(pass.State.Machines, func(m engine.Machine) bool { return m.Link == engine.LinkUnknown })
	return cluster.Status.ObservedGeneration != cluster.Generation || cluster.Status.ID == "" && pass.State.Record != nil ||
		!unheard && (shown(v1.ConditionReady) || shown(v1.ConditionAvailable) != pass.Decision.Available)
}

// wrote counts a write of a status, which has replaced one version of an object.
func (p *pace) wrote(cluster client.ObjectKey, version string) {
	p.spend()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replaced[cluster] = append(p.replaced[cluster], version)
}

// behind reports whether the cache has yet to show a status that has been written. A pass
// on that would end in a conflict.
func (p *pace) behind(cluster *v1.Cluster, machines []v1.Machine) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := client.ObjectKeyFromObject(cluster)
	replaced := p.replaced[key]
	if slices.Contains(replaced, cluster.ResourceVersion) || len(replaced) > 0 &&
		slices.ContainsFunc(machines, func(m v1.Machine) bool { return slices.Contains(replaced, m.ResourceVersion) }) {
		return true
	}
	delete(p.replaced, key)
	return false
}

func (p *pace) forget(cluster client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, cluster)
	delete(p.replaced, cluster)
}
