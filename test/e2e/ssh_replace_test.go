//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
	client := startWriter(t, e.api)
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
