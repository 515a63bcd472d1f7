//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

// BenchmarkGateway uses one machine's cluster through the gateway, and directly.
func BenchmarkGateway(b *testing.B) {
	site := rig.NewSite(b)
	site.Run(b, "up", "-f", site.File(b, "bench.yaml",
		"{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: bench}, spec: {selfManaged: {pools: [{name: all, roles: [etcd, control-plane, worker], local: {}}]}}}"))
	site.Run(b, "image", "load", "bench", site.WebImage(b))
	kubectl := func(args ...string) { site.Run(b, append([]string{"kubectl", "bench", "--"}, args...)...) }
	kubectl("apply", "-f", site.File(b, "shell.yaml", rig.ShellPod(b)))
	kubectl("create", "configmap", "small", "--from-literal=answer=42")
	kubectl("wait", "--for=condition=Ready", "--timeout=3m", "pod/shell")
	kubectl("-n", "kube-system", "rollout", "status", "--timeout=3m", "deployment/coredns") // the last thing to start
	b.Run("get", func(b *testing.B) { benchGet(b, site) })
	b.Run("cp", func(b *testing.B) { benchCopy(b, site) })
}

func benchGet(b *testing.B, site *rig.Site) {
	// A token and a grant are the most that the gateway has to check.
	token := site.File(b, "token", site.Run(b, "token", "create", "--robot", "bench"))
	site.Run(b, "access", "grant", "bench", "--user", "robot:bench", "--role", "view")
	ways := []*kubernetes.Clientset{
		rig.Clientset(b, site.Run(b, "kubeconfig", "bench", "--token-file", token)), rig.Clientset(b, site.Run(b, "kubeconfig", "bench", "--direct")),
	}
	var times [2][]time.Duration
	for range 2000 {
		for i, api := range ways { // in turns, so that both meet the same machine
			began := time.Now()
			_, err := api.CoreV1().ConfigMaps("default").Get(b.Context(), "small", metav1.GetOptions{})
			rig.Must(b, err)
			times[i] = append(times[i], time.Since(began))
		}
	}
	through, direct := median(times[0]), median(times[1])
	result.Add(b, "A small GET through the gateway", fmt.Sprintf("%.2f ms", through*1e3), fmt.Sprintf("%.2f ms", direct*1e3), through/direct, "x", result.AtMost(2.5))
}

func benchCopy(b *testing.B, site *rig.Site) {
	carriers := map[string]int{"Server": site.ServerPID(b)}
	for _, p := range rig.Processes(b) {
		if p.IsAgent() {
			carriers["Agent"] = p.PID
		}
	}
	copyBothWays := func(size int64) (peaks map[string]float64) {
		file, back := site.File(b, "sent", ""), filepath.Join(site.User, "back")
		rig.Must(b, os.Truncate(file, size))
		for _, pid := range carriers {
			rig.Must(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)) // forgets its peak
		}
		site.Run(b, "kubectl", "bench", "--", "cp", "-c", "web", file, "shell:/data/copy")
		site.Run(b, "kubectl", "bench", "--", "cp", "-c", "web", "shell:/data/copy", back)
		if info, err := os.Stat(back); err != nil || info.Size() != size {
			b.Fatalf("%d bytes were sent, and what came back is %v: %v", size, info, err)
		}
		peaks = map[string]float64{}
		for name, pid := range carriers {
			text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			rig.Must(b, err)
			_, rest, _ := strings.Cut(string(text), "\nVmHWM:")
			kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			rig.Must(b, err)
			peaks[name] = kibibytes * 1024 / 1e6
		}
		return peaks
	}
	small, large := copyBothWays(200e6), copyBothWays(2e9)
	for _, name := range []string{"Server", "Agent"} {
		result.Add(b, name+"'s peak RSS in a kubectl cp of 2 GB, beside 200 MB", fmt.Sprintf("%.0f MB", large[name]), fmt.Sprintf("%.0f MB", small[name]), large[name]-small[name], " MB more", result.AtMost(20))
	}
}
