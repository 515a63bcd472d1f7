//go:build linux

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

const oneMachine = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: bench}
spec:
  selfManaged:
    pools: [{name: a, roles: [etcd, control-plane, worker], local: {}}]
    backup: {disabled: true, retention: 1}
`

// bareSnapshot prints how many nanoseconds etcd's own tool and zstd take. Like a
// snapshot, it ends with the result on the disk.
const bareSnapshot = `set -e; cd "$0"; began=$(date +%s%N)
etcdctl --endpoints=https://127.0.0.1:2379 --cacert=etc/etcd-ca.crt --cert=certs/etcd-agent.pem --key=certs/etcd-agent.pem snapshot save bare.db >/dev/null 2>&1
zstd -q bare.db; sync bare.db.zst; echo $(($(date +%s%N) - began)); rm bare.db bare.db.zst`

// BenchmarkSnapshot times snapshots, their trials aside, and reads the agent's peak
// memory with a small database and a large one. The host needs zstd.
func BenchmarkSnapshot(b *testing.B) {
	site := rig.NewSite(b)
	site.Run(b, "up", "--nat=false", "-f", site.File(b, "bench.yaml", oneMachine))
	processes := rig.Processes(b)
	proc := fmt.Sprint("/proc/", processes[slices.IndexFunc(processes, rig.Process.IsAgent)].PID)
	dir := proc + "/root" + protocol.AgentDir
	trust, err := probe.TLS(protocol.Endpoint{Trust: dir + "/etc/etcd-ca.crt", Cert: dir + "/certs/etcd-agent.pem"})
	rig.Must(b, err)
	address := site.Run(b, "kubectl", "--", "get", "machine", "bench-a-1", "-o", "jsonpath={.status.address}")
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{"https://" + address + ":2379"}, TLS: trust, Logger: zap.NewNop()})
	rig.Must(b, err)
	defer etcd.Close()
	lastNumber := func(pattern, text string) string {
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
		if found == nil {
			b.Fatalf("no %s in:\n%s", pattern, text)
		}
		return found[len(found)-1][1]
	}
	memory := func(measure string) float64 {
		status, err := os.ReadFile(proc + "/status")
		rig.Must(b, err)
		kibibytes, _ := strconv.ParseFloat(lastNumber(measure+`:\s+(\d+)`, string(status)), 64) // it is digits
		return kibibytes * 1024 / 1e6
	}

	var peaks []float64
	written, before := 0, memory("VmRSS")
	for _, size := range []int{50, 500} {
		for ; written < 2*size; written++ { // each is half a megabyte, and compresses to about a quarter
			var value strings.Builder
			for value.Len() < 500_000 {
				fmt.Fprintf(&value, `{"kind":"ConfigMap","metadata":{"uid":%q}},`, rand.Text())
			}
			_, err := etcd.Put(b.Context(), fmt.Sprint("/bench/", written), value.String())
			rig.Must(b, err)
		}
		var ours, bare []time.Duration
		for range 3 { // in turns, so that both meet the same machine
			site.Run(b, "snapshot", "create", "bench")
			took, err := time.ParseDuration(lastNumber(` work=(\S+)`, site.Run(b, "machine", "logs", "bench-a-1")))
			rig.Must(b, err)
			theirs, err := time.ParseDuration(strings.TrimSpace(site.Run(b, "machine", "exec", "bench-a-1", "--", "sh", "-c", bareSnapshot, protocol.AgentDir)) + "ns")
			rig.Must(b, err)
			ours, bare = append(ours, took), append(bare, theirs)
		}
		slices.Sort(ours)
		slices.Sort(bare)
		result.Add(b, fmt.Sprintf("Snapshot of %d MB", size), fmt.Sprintf("%.2f s", ours[1].Seconds()), fmt.Sprintf("%.2f s", bare[1].Seconds()), ours[1].Seconds()/bare[1].Seconds(), "x", result.AtMost(1.5))
		peaks = append(peaks, memory("VmHWM"))
	}
	// The limit allows for when the garbage collector happens to run.
	result.Add(b, "Agent's peak RSS, 50 MB and 500 MB", fmt.Sprintf("%.1f %.1f MB", peaks[0], peaks[1]), "", peaks[1]-peaks[0], " MB more", result.AtMost(10))
	result.Add(b, "Agent's RSS, before and after", fmt.Sprintf("%.1f %.1f MB", before, memory("VmRSS")), "", memory("VmRSS"), " MB", result.Target{})
}
