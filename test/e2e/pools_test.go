//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// TestPoolsShareAnInventory needs only the store. Its server listens on
// loopback, where no host could reach it, so it signs in to none.
func TestPoolsShareAnInventory(t *testing.T) {
	site := rig.NewSite(t)
	startServer(t, site)
	kubectl := func(t *testing.T, args ...string) string {
		t.Helper()
		return site.Run(t, append([]string{"kubectl", "--"}, args...)...)
	}
	apply := func(t *testing.T, documents ...string) {
		t.Helper()
		site.Run(t, "apply", "--no-wait", "-f", site.File(t, "pools.yaml", strings.Join(documents, "\n---\n")))
	}
	inventory := func(user string, size int) string {
		text := "apiVersion: stockman.dev/v1\nkind: MachineTemplate\nmetadata: {name: racks}\nspec:\n  ssh:\n    user: " + user + "\n    keySecretRef: {name: key}\n    hosts:\n"
		for n := range size {
			text += fmt.Sprintf("    - {address: 127.0.1.%d, failureDomain: rack-%d}\n", n+1, n/2)
		}
		return text
	}
	cluster := func(name string, count int) string {
		return fmt.Sprintf(`{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: %s}, spec: {selfManaged: {pools: [
  {name: p, roles: [etcd, control-plane, worker], count: %d, template: {name: racks}, autoReplace: {after: 90s}}]}}}`, name, count)
	}
	// await returns the Machines once there are n, all with the user. No two may ever share a host.
	await := func(t *testing.T, n int, user string) []v1.Machine {
		t.Helper()
		var list v1.MachineList
		testenv.Eventually(t, rig.Patience, fmt.Sprint(n, " machines"), func() error {
			list = v1.MachineList{}
			rig.Must(t, json.Unmarshal([]byte(kubectl(t, "get", "machines", "-o", "json")), &list))
			holders := map[string]string{}
			for _, m := range list.Items {
				if other := holders[m.Spec.SSH.Address]; other != "" {
					t.Fatalf("%s and %s have the same host", m.Name, other)
				}
				holders[m.Spec.SSH.Address] = m.Name
			}
			if len(holders) != n || slices.ContainsFunc(list.Items, func(m v1.Machine) bool { return m.Spec.SSH.User != user || m.DeletionTimestamp != nil }) {
				return fmt.Errorf("have %v", holders)
			}
			return nil
		})
		return list.Items
	}
	told := func(t *testing.T, part string) {
		t.Helper()
		testenv.Eventually(t, rig.Patience, "an event with "+part, func() error {
			if events := kubectl(t, "get", "events"); !strings.Contains(events, part) {
				return fmt.Errorf("have:\n%s", events)
			}
			return nil
		})
	}

	step(t, "a missing template is named", func(t *testing.T) {
		apply(t, cluster("a", 3), cluster("b", 3))
		told(t, "there is no MachineTemplate racks")
	})
	step(t, "two clusters draw on it at once", func(t *testing.T) {
		apply(t, inventory("one", 5))
		await(t, 5, "one")
		told(t, "MachineTemplate racks has no free host")
	})
	var before []v1.Machine
	step(t, "a new host is taken, and each cluster is spread", func(t *testing.T) {
		apply(t, inventory("one", 6))
		before = await(t, 6, "one")
		racks := map[string]bool{}
		for _, m := range before {
			racks[m.Spec.ClusterName+m.Spec.Labels[corev1.LabelTopologyZone]] = true
		}
		if len(racks) != 6 {
			t.Errorf("want each cluster in three racks, got %v", racks)
		}
	})
	step(t, "editing and deleting the template costs no machine", func(t *testing.T) {
		kubectl(t, "delete", "machinetemplate", "racks")
		apply(t, inventory("two", 4))
		told(t, "no longer offers its host")
		apply(t, inventory("two", 6))
		if !slices.EqualFunc(before, await(t, 6, "two"), func(a, b v1.Machine) bool { return a.UID == b.UID }) {
			t.Error("a machine was made again")
		}
	})
	step(t, "what one cluster gives up, the other takes", func(t *testing.T) {
		apply(t, cluster("b", 5))
		told(t, "it has 3 of its 5 machines")
		apply(t, cluster("a", 1))
		told(t, "create machine b-p-5")
		told(t, "delete machine a-p-3: pool p shrinks to 1")
		await(t, 6, "two")
	})
	for _, name := range []string{"a", "b"} {
		site.Run(t, "delete", "cluster", name, "--yes")
	}
}
