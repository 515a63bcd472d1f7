//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"stockman.dev/stockman/test/rig"
)

// watchArguments samples every process's arguments, until the function that it
// returns is asked for them.
func watchArguments(t *testing.T) func() string {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	seen := map[string]bool{}
	running.Go(func() {
		for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-tick {
			for _, p := range rig.Processes(t) {
				seen[p.Name+" "+strings.Join(p.Args, " ")] = true
			}
		}
	})
	t.Cleanup(running.Wait)
	return func() string {
		cancel()
		running.Wait()
		return strings.Join(slices.Sorted(maps.Keys(seen)), "\n")
	}
}

func (e *estate) testSecrets(t *testing.T, arguments string, joined *rig.Host) {
	log, err := os.ReadFile(e.Home.Log())
	rig.Must(t, err)
	places := map[string]string{
		"objects and events": e.Run(t, "kubectl", "--", "get", "stockman,events", "-A", "-o", "yaml"),
		"arguments":          arguments,
		"the server's log":   string(log),
	}
	for _, h := range slices.Concat(e.control, e.workers, []*rig.Host{joined, e.bastion}) {
		places["the logs of "+h.Name] = h.Run(t, `find /var -name '*.log' -type f -exec cat {} + || true`) // a pod's may have gone
	}
	contains(t, arguments, "kubelet", "sshd")
	contains(t, places["the logs of "+joined.Name], "connected to the server")
	keys := clusterKeys(t, e.cluster)
	for place, text := range places {
		if countIn(text, keys) > 0 {
			t.Errorf("a key of the cluster is in %s", place)
		}
		for secret, what := range e.secrets {
			for line := range strings.Lines(text) {
				if strings.Contains(line, secret) || strings.Contains(line, base64.StdEncoding.EncodeToString([]byte(secret))) {
					t.Errorf("%s is in %s: %.500s", what, place, line)
				}
			}
		}
	}
}
