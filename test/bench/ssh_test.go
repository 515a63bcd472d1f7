//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

const fiveMachines = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: bench}
spec:
  selfManaged:
    pools:
    - {name: control, roles: [etcd, control-plane], %s}
    - {name: work, roles: [worker], %s}
`

// BenchmarkSSH times five fresh hosts behind a bastion to a Ready cluster with
// three members, beside five local machines that receive the release as they do.
func BenchmarkSSH(b *testing.B) {
	const rounds = 3
	network := rig.NewNetwork(b)
	bastion := network.Bastion(b)
	var hosts []*rig.Host
	for i := range 5 {
		hosts = append(hosts, network.Add(b, rig.HostSpec{Name: fmt.Sprint("host-", i)}))
	}
	source := func(hosts []*rig.Host) string {
		var entries []string
		for _, h := range hosts {
			entries = append(entries, fmt.Sprintf("{address: %s}", h.Address))
		}
		return fmt.Sprintf("ssh: {user: %s, keySecretRef: {name: key}, bastion: {address: %s}, hosts: [%s]}", rig.User, bastion.Address, strings.Join(entries, ", "))
	}
	site := rig.NewSite(b)
	site.Serve(b, network)
	site.Run(b, "kubectl", "--", "create", "secret", "generic", "key", "--from-file=ssh-privatekey="+site.File(b, "key", network.Key.PEM(b, "")))

	ready := func(control, work string) time.Duration {
		file, began := site.File(b, "bench.yaml", fmt.Sprintf(fiveMachines, control, work)), time.Now()
		site.Run(b, "apply", "-f", file)
		took := time.Since(began)
		got := site.Run(b, "kubectl", "--", "get", "cluster", "bench", "-o", "jsonpath={.status.readyMachines} {.status.etcdMembers[*]}")
		if words := strings.Fields(got); len(words) != 4 || words[0] != "5" {
			b.Fatalf("want five Ready machines and three members, got %q", got)
		}
		site.Run(b, "delete", "cluster", "bench", "--yes")
		return took
	}
	var overSSH, local []time.Duration
	for range rounds { // in turns, so that both meet the same machine
		local = append(local, ready("count: 3, local: {copyRelease: true}", "count: 2, local: {copyRelease: true}"))
		overSSH = append(overSSH, ready(source(hosts[:3]), source(hosts[3:])))
		for _, h := range hosts {
			h.Reinstall(b)
		}
	}
	result.Add(b, "Five SSH hosts Ready, beside local machines", seconds(overSSH...), seconds(local...), median(overSSH)/median(local), "x", result.AtMost(2))
}
