//go:build linux

package e2e

import (
	"regexp"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/test/rig"
)

// testJoining reinstalls host and joins it. twin is a clean host that tries to
// take its name.
func testJoining(t *testing.T, e *estate, host, twin *rig.Host) {
	invite := func(t *testing.T, flag string) string {
		line := e.Run(t, "join-command", "prod", flag)
		secret := regexp.MustCompile(`join-\w+\.([-\w]{20,})`).FindStringSubmatch(line)
		if strings.Count(line, "\n") != 1 || secret == nil {
			t.Fatalf("want one line with a token, got:\n%s", line)
		}
		e.secrets[secret[1]] = "a join token"
		return line
	}
	// The line is typed at a shell, and so is no process's argument.
	paste := func(t *testing.T, h *rig.Host, line string) (string, error) {
		shell := h.Command(t, "exec sh")
		shell.Stdin = strings.NewReader(line)
		return rig.Output(shell)
	}
	join := func(t *testing.T, line string) v1.Machine {
		t.Helper()
		_, err := paste(t, host, line)
		rig.Must(t, err)
		e.awaitReady(t)
		for _, m := range e.machines(t) {
			if m.Spec.Join != nil && m.Spec.NodeName == host.Name {
				return m
			}
		}
		t.Fatalf("no joined machine is node %s: %v", host.Name, e.machines(t))
		return v1.Machine{}
	}

	var first v1.Machine
	step(t, "a fresh host joins by one line, which is harmless to run twice", func(t *testing.T) {
		host.Reinstall(t)
		line := invite(t, "--roles=worker")
		first = join(t, line)
		before := components(t)
		if again := join(t, line); again.UID != first.UID || *again.Status.Identity != *first.Status.Identity || len(e.machines(t)) != 5 {
			t.Errorf("the second run made another machine: %v", e.machines(t))
		}
		wantRestarts(t, before)
	})

	step(t, "a live node's name is refused to another host", func(t *testing.T) {
		node := e.readyNodes(t, 5)[host.Name]
		twin.Run(t, `hostname "$1"`, host.Name)
		refusedWith(t, host.Name, first.Name)(paste(t, twin, invite(t, "--roles=worker")))
		if now := e.readyNodes(t, 5)[host.Name]; now.UID != node.UID || len(e.machines(t)) != 5 {
			t.Errorf("the node or the machines have changed: %v", e.machines(t))
		}
		awaitClean(t, twin, "file /srv/volume")
	})

	step(t, "a host that is forced out and wiped joins again under its name", func(t *testing.T) {
		host.Kill(t)
		contains(t, e.Run(t, "machine", "remove", first.Name, "--force", "--yes"), "host "+host.Address.String()+" ", "stockman-agent uninstall")
		e.readyNodes(t, 4)
		host.Reinstall(t)
		if second := join(t, invite(t, "--pool=extra")); second.ID() == first.ID() || second.Labels[v1.LabelPool] != "extra" {
			t.Errorf("want a new identity in pool extra, got %+v", second)
		}
	})
}
