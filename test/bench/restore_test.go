//go:build linux

package bench

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

const threeMembers = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: bench}
spec:
  selfManaged:
    pools: [{name: a, roles: [etcd, control-plane, worker], count: 3, local: {}}]
    backup: {disabled: true}
`

// BenchmarkRestore times restoring three members, beside creating them. Both clocks
// run from the command until the cluster is Ready, with the server running.
func BenchmarkRestore(b *testing.B) {
	site := rig.NewSite(b)
	timed := func(args ...string) time.Duration {
		began := time.Now()
		site.Run(b, args...)
		site.Run(b, "kubectl", "--", "wait", "--for=condition=Ready", "--timeout=4m", "cluster/bench")
		return time.Since(began)
	}
	kubectl := func(args ...string) string {
		return site.Run(b, append([]string{"kubectl", "bench", "--direct", "--"}, args...)...)
	}
	site.Run(b, "up", "--nat=false", "-f", site.File(b, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: bench}}"))
	created := timed("apply", "-f", site.File(b, "bench.yaml", threeMembers))

	kubectl("create", "configmap", "before")
	snapshot := regexp.MustCompile(`bench-\d{8}-\d{6}-\w+-\w+`).FindString(site.Run(b, "snapshot", "create", "bench"))
	kubectl("create", "configmap", "after")
	restored := timed("restore", "bench", "--snapshot", snapshot, "--yes")

	if held := kubectl("get", "configmaps", "-o", "name"); !strings.Contains(held, "/before") || strings.Contains(held, "/after") {
		b.Fatalf("the data is not the snapshot's:\n%s", held)
	}
	if members := site.Run(b, "kubectl", "--", "get", "cluster", "bench", "-o", "jsonpath={.status.etcdMembers[*]}"); len(strings.Fields(members)) != 3 {
		b.Fatalf("want three members, got %q", members)
	}
	result.Add(b, "Three members restored, beside created", seconds(restored), seconds(created), restored.Seconds()/created.Seconds(), "x", result.AtMost(2))
}
