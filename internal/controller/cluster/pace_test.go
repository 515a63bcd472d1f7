package cluster

import (
	"testing"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

func TestABusyFleetSkipsProgressAndNeverACause(t *testing.T) {
	began := time.Now()
	waiting := func(machine string, link engine.Link) engine.Pass {
		return engine.Pass{
			State:    engine.State{Machines: []engine.Machine{{Link: link}}},
			Decision: engine.Decision{Waits: []engine.Wait{{Reason: engine.HostProblem, Machine: machine}}},
		}
	}
	ready := &v1.Cluster{Status: v1.ClusterStatus{Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}}}}
	for name, test := range map[string]struct {
		cluster *v1.Cluster
		pass    func(second int) engine.Pass
		want    time.Duration
	}{
		"it is ready":         {&v1.Cluster{}, func(int) engine.Pass { return engine.Pass{} }, 0},
		"it has a new spec":   {&v1.Cluster{ObjectMeta: metav1.ObjectMeta{Generation: 2}}, func(int) engine.Pass { return waiting("a", engine.LinkUp) }, 0},
		"it ceases to be":     {ready, func(int) engine.Pass { return waiting("a", engine.LinkDown) }, 0},
		"the server is new":   {ready, func(int) engine.Pass { return waiting("a", engine.LinkUnknown) }, lastingWait},
		"explained: it lasts": {&v1.Cluster{}, func(int) engine.Pass { return waiting("a", engine.LinkUp) }, lastingWait},
		"explained: it flaps": {&v1.Cluster{}, func(i int) engine.Pass { return waiting([]string{"a", "b"}[i%2], engine.LinkUp) }, oldStatus},
	} {
		if delay, brief := newPace().delay(test.cluster, test.pass(0), began); delay != 0 || brief {
			t.Errorf("%s: a quiet fleet does not write at once", name)
		}
		busy, second := newPace(), 0
		busy.writes = rate.NewLimiter(0, 0)
		var written []time.Duration // the last is the first that has the Machines too
		for whole := false; !whole && second < 1000; second++ {
			at := time.Duration(second) * time.Second
			if delay, brief := busy.delay(test.cluster, test.pass(second), began.Add(at)); delay == 0 {
				written, whole = append(written, at), !brief
			}
		}
		if len(written) == 0 || written[0] != test.want || written[len(written)-1] > max(test.want, lastingWait) {
			t.Errorf("%s: a busy fleet writes after %v, want %s", name, written, test.want)
		}
	}
}

func TestABusyFleetSeldomLooksAtAClusterWithNoAgent(t *testing.T) {
	with := func(link engine.Link) engine.Pass {
		return engine.Pass{State: engine.State{Machines: []engine.Machine{{Link: engine.LinkDown}, {Link: link}}}}
	}
	busy, now := newPace(), time.Now()
	busy.writes = rate.NewLimiter(0, 0)
	got := [...]time.Duration{newPace().again(with(engine.LinkDown), now), busy.again(with(engine.LinkUp), now), busy.again(with(engine.LinkDown), now)}
	if want := [...]time.Duration{waitingEvery, waitingEvery, unattendedEvery}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPassWaitsForTheCacheToShowTheLastStatus(t *testing.T) {
	p, cluster := newPace(), &v1.Cluster{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}}
	at := func(version string) []v1.Machine {
		return []v1.Machine{{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}}
	}
	if p.wrote(client.ObjectKeyFromObject(cluster), "2"); !p.behind(cluster, at("2")) || p.behind(cluster, at("3")) {
		t.Error("it does not tell an old Machine from a new one")
	}
}
