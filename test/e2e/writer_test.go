//go:build linux

package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// writer creates up to ten ConfigMaps a second, and notes which were acknowledged.
type writer struct {
	api  atomic.Pointer[kubernetes.Clientset]
	stop func()

	mu           sync.Mutex
	acknowledged []string
	last         time.Time
	longestGap   time.Duration
}

func startWriter(t *testing.T, api *kubernetes.Clientset) *writer {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writer{stop: func() { cancel(); running.Wait() }, last: time.Now()}
	w.api.Store(api)
	t.Cleanup(w.stop)
	running.Go(func() {
		for i, tick := 0, time.Tick(100*time.Millisecond); ctx.Err() == nil; i++ {
			_ = w.write(ctx, fmt.Sprint("write-", i), "") // one that fails has promised nothing
			<-tick
		}
	})
	return w
}

func (w *writer) write(ctx context.Context, name, padding string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := w.api.Load().CoreV1().ConfigMaps("default").Create(ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"name": name, "padding": padding}}, metav1.CreateOptions{})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.acknowledged, w.longestGap, w.last = append(w.acknowledged, name), max(w.longestGap, time.Since(w.last)), time.Now()
	}
	return err
}

func (w *writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acknowledged)
}

// forgo gives up the writes that have been acknowledged since count returned n.
func (w *writer) forgo(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = w.acknowledged[:n]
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

// check looks for every write that has been acknowledged.
func (w *writer) check(t *testing.T) {
	t.Helper()
	w.mu.Lock()
	acknowledged, gap := slices.Clone(w.acknowledged), w.longestGap
	w.mu.Unlock()
	list, err := w.api.Load().CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	stored := map[string]string{}
	for _, item := range list.Items {
		stored[item.Name] = item.Data["name"]
	}
	t.Logf("%d writes have been acknowledged, and the longest gap between two was %s", len(acknowledged), gap.Round(100*time.Millisecond))
	if lost := slices.DeleteFunc(acknowledged, func(name string) bool { return stored[name] == name }); len(lost) > 0 {
		t.Errorf("acknowledged writes are lost: %v", lost)
	}
}

func (w *writer) stopAndCheck(t *testing.T) {
	t.Helper()
	w.stop()
	w.check(t)
}
