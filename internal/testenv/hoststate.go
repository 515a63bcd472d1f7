package testenv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// HostState is what a program could leave behind on its host.
type HostState struct {
	// things has a line for each link, address, route, mount, cgroup, process
	// and firewall rule.
	things  []string
	sysctls map[string]string
}

// Footprint takes the host's state. Under Isolated it sees only what this test
// binary made, so other packages' tests may run at the same time, but not
// parallel tests of this one.
func Footprint(t testing.TB) HostState {
	t.Helper()
	state, err := readHostState()
	if err != nil {
		t.Fatalf("read the host's state: %v", err)
	}
	return state
}

// Diff returns a line for each difference from s to after.
func (s HostState) Diff(after HostState) []string {
	surplus := map[string]int{}
	for _, thing := range s.things {
		surplus[thing]--
	}
	for _, thing := range after.things {
		surplus[thing]++
	}
	var lines []string
	for thing, count := range surplus {
		if count > 0 {
			lines = append(lines, "new "+thing)
		} else if count < 0 {
			lines = append(lines, "lost "+thing)
		}
	}
	// A sysctl that is on one side only came or went with its link or module.
	for name, was := range s.sysctls {
		if now, ok := after.sysctls[name]; ok && now != was {
			lines = append(lines, fmt.Sprintf("changed sysctl %s from %q to %q", name, was, now))
		}
	}
	slices.Sort(lines)
	return lines
}

// AssertUnchanged fails the test unless the host is as it was before. It
// allows a few seconds for processes that are already exiting.
func AssertUnchanged(t testing.TB, before HostState) {
	t.Helper()
	Eventually(t, 5*time.Second, "the host to be as it was", func() error {
		after, err := readHostState()
		if err != nil {
			return err
		}
		if diff := before.Diff(after); len(diff) > 0 {
			return errors.New("it differs:\n" + strings.Join(diff, "\n"))
		}
		return nil
	})
}
