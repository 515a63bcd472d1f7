//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

// usualNode is about the size of a real one, most of which is its list of images.
func usualNode(number int) *corev1.Node {
	name := fmt.Sprint("node-", number)
	amounts := corev1.ResourceList{"cpu": resource.MustParse("16"), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: "north"}},
		Status: corev1.NodeStatus{
			Capacity: amounts, Allocatable: amounts, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.37.2"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for i := range 30 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("registry.example.com/shop/part-%d@sha256:%064x", i, i)}, SizeBytes: 1 << 27})
	}
	return node
}

// BenchmarkClusterAgent reads the memory of a cluster agent, and counts what it sends.
// Its cluster is a real API server whose Nodes have no machines: the store's own.
func BenchmarkClusterAgent(b *testing.B) {
	const group = 4242 // tells the agent's packets from the rest
	site := rig.NewSite(b)
	site.Run(b, "up", "-f", site.File(b, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: bench}}"))
	api, invitation, state := rig.Clientset(b, site.Run(b, "kubeconfig")), site.Run(b, "import", "bench", "--outside"), b.TempDir()
	nft := func(script string) string {
		out, err := rig.Output(exec.Command("nft", script))
		rig.Must(b, err)
		return out
	}
	made := 0
	for _, size := range []int{10, 5000} {
		var making errgroup.Group
		for making.SetLimit(8); made < size; made++ {
			node := usualNode(made)
			making.Go(func() error {
				_, err := api.CoreV1().Nodes().Create(b.Context(), node, metav1.CreateOptions{})
				return err
			})
		}
		rig.Must(b, making.Wait())
		agent := exec.Command(rig.Program(b, "stockman-agent"), "cluster", "--kubeconfig", site.Home.Kubeconfig(), "--state", state, "--invitation", "-")
		agent.Stdin, agent.SysProcAttr = strings.NewReader(invitation), &syscall.SysProcAttr{Credential: &syscall.Credential{Gid: group}}
		rig.Must(b, agent.Start())
		until(b, "its report", func() bool {
			text, _ := api.RESTClient().Get().AbsPath("/apis/stockman.dev/v1/namespaces/default/clusters/bench").DoRaw(b.Context())
			return strings.Contains(string(text), fmt.Sprintf(`"readyMachines":%d`, size))
		})
		pss := megabytes(b, rig.Process{PID: agent.Process.Pid}, "Pss") // as it ends its count, before any memory is given back

		nft(fmt.Sprintf("add table ip sent; add chain ip sent out { type filter hook output priority 0; }; add rule ip sent out meta skgid %d counter", group))
		<-time.After(idle)
		sent, err := strconv.ParseFloat(regexp.MustCompile(`bytes (\d+)`).FindStringSubmatch(nft("list table ip sent"))[1], 64)
		rig.Must(b, err)
		nft("delete table ip sent")
		pss = max(pss, megabytes(b, rig.Process{PID: agent.Process.Pid}, "Pss"))
		_, _ = agent.Process.Kill(), agent.Wait()
		if sent == 0 {
			b.Fatal("no packet was counted")
		}
		daily := sent / 1e6 * float64(24*time.Hour/idle)
		result.Add(b, fmt.Sprintf("Cluster agent of %d Nodes, PSS", size), fmt.Sprintf("%.1f MB", pss), "", pss, " MB", result.AtMost(30))
		result.Add(b, fmt.Sprintf("Cluster agent of %d Nodes, sent when idle", size), fmt.Sprintf("%.0f B a minute", sent), "", daily, " MB a day", result.AtMost(5))
	}
}
