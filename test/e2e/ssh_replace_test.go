//go:build linux

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// holder returns the one control-plane host that has the virtual IP.
func (e *estate) holder(t *testing.T) *rig.Host {
	t.Helper()
	var holders []*rig.Host
	testenv.Eventually(t, rig.Patience, "one host to hold the virtual IP", func() error {
		holders = slices.DeleteFunc(slices.Clone(e.control), func(h *rig.Host) bool {
			return h.Run(t, `ip -o address show to "$1"`, e.virtualIP.String()) == ""
		})
		if len(holders) != 1 {
			return fmt.Errorf("%d do", len(holders))
		}
		return nil
	})
	return holders[0]
}

func (e *estate) testReplacement(t *testing.T, dead *rig.Host) {
	fresh := e.network.Add(t, rig.HostSpec{Name: "cp-4"})
	client := startWriter(t, e.cluster)
	client.awaitMore(t)

	dead.Kill(t)
	survivors := components(t)
	e.control[slices.Index(e.control, dead)] = fresh
	e.apply(t, "--no-wait")
	client.awaitMore(t)
	e.awaitReady(t)
	client.awaitMore(t)

	client.stopAndCheck(t)
	e.wantMembers(t)
	e.holder(t)
	if _, stays := e.readyNodes(t, 5)[dead.Name]; stays {
		t.Errorf("node %s is left", dead.Name)
	}
	// One that loses its lease while etcd elects a leader exits, as upstream means it to.
	for name := range survivors {
		if strings.HasSuffix(name, "/kube-scheduler") || strings.HasSuffix(name, "/kube-controller-manager") {
			delete(survivors, name)
		}
	}
	wantRestarts(t, survivors)
}

// writer creates numbered ConfigMaps, one after another.
type writer struct {
	*cluster
	stop func()

	mu           sync.Mutex
	acknowledged []string
	longestGap   time.Duration
}

func startWriter(t *testing.T, c *cluster) *writer {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writer{cluster: c, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(w.stop)
	running.Go(func() {
		for i, last, tick := 0, time.Now(), time.Tick(100*time.Millisecond); ctx.Err() == nil; i++ {
			if name := fmt.Sprint("write-", i); w.write(ctx, name) == nil {
				w.mu.Lock()
				w.acknowledged, w.longestGap, last = append(w.acknowledged, name), max(w.longestGap, time.Since(last)), time.Now()
				w.mu.Unlock()
			}
			<-tick
		}
	})
	return w
}

func (w *writer) write(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := w.api.CoreV1().ConfigMaps("default").Create(ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"name": name}}, metav1.CreateOptions{})
	return err
}

func (w *writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acknowledged)
}

func (w *writer) awaitMore(t *testing.T) {
	t.Helper()
	want := w.count() + 5
	testenv.Eventually(t, rig.Patience, "writes to be acknowledged", func() error {
		if got := w.count(); got < want {
			return fmt.Errorf("%d of %d are", got, want)
		}
		return nil
	})
}

// stopAndCheck looks for every write that was acknowledged.
func (w *writer) stopAndCheck(t *testing.T) {
	t.Helper()
	w.stop()
	list, err := w.api.CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	stored := map[string]string{}
	for _, item := range list.Items {
		stored[item.Name] = item.Data["name"]
	}
	if lost := slices.DeleteFunc(slices.Clone(w.acknowledged), func(name string) bool { return stored[name] == name }); len(lost) > 0 {
		t.Errorf("acknowledged writes are lost: %v", lost)
	}
	t.Logf("%d writes were acknowledged, and the longest gap between two was %s", len(w.acknowledged), w.longestGap.Round(100*time.Millisecond))
}
