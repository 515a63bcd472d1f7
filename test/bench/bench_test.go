//go:build linux

// Package bench measures Stockman beside bare Kubernetes, on the same programs
// in the same run. Run it with "make bench". A missed target fails.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/modelled"
	"stockman.dev/stockman/test/rig"
)

func TestMain(m *testing.M) {
	modelled.Main()
	os.Exit(testenv.Isolated(m))
}

const (
	nodes  = 3
	rounds = 5
	// idle is how long things are left alone before their memory is read.
	idle = time.Minute
)

func clusterFile(copyRelease bool) string {
	return fmt.Sprintf(`
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: bench}
spec:
  selfManaged:
    pools:
    - {name: control, roles: [etcd, control-plane, worker], local: {copyRelease: %[1]t}}
    - {name: work, roles: [worker], count: %[2]d, local: {copyRelease: %[1]t}}
`, copyRelease, nodes-1)
}

// ourStart times a cluster from its command to three ready pods, and then deletes it.
func ourStart(b *testing.B, site *rig.Site, image string, command ...string) time.Duration {
	began := time.Now()
	site.Run(b, append(command, "--no-wait")...)
	site.Run(b, "image", "load", "bench", image, "--no-wait")
	// The command line is slow to start, so it is asked only once it will answer.
	store := rig.Clientset(b, site.Run(b, "kubeconfig"))
	until(b, "the API", func() bool {
		text, _ := store.RESTClient().Get().AbsPath("/apis/stockman.dev/v1/namespaces/default/clusters/bench").DoRaw(b.Context())
		return strings.Contains(string(text), `"endpoint":`)
	})
	runPods(b, rig.Clientset(b, site.Run(b, "kubeconfig", "bench", "--direct")))
	took := time.Since(began)
	site.Run(b, "delete", "cluster", "bench", "--yes")
	return took
}

// BenchmarkStart times three nodes, from nothing to three ready pods.
func BenchmarkStart(b *testing.B) {
	site := rig.NewSite(b)
	image := site.WebImage(b)
	cold := ourStart(b, site, image, "up", "-f", site.File(b, "cold.yaml", clusterFile(true)))
	var warm, bare []time.Duration
	for range rounds { // in turns, so that both meet the same machine
		bare = append(bare, bareStart(b, image))
		warm = append(warm, ourStart(b, site, image, "apply", "-f", site.File(b, "warm.yaml", clusterFile(false))))
	}
	result.Add(b, "Three ready pods, server running", seconds(warm...), seconds(bare...), median(warm)/median(bare), "x", result.AtMost(1.3))
	result.Add(b, "Three ready pods, cold", seconds(cold), seconds(bare...), cold.Seconds()/median(bare), "x", result.Target{})
}

// upEmpty starts a site's server, with no cluster.
func upEmpty(b *testing.B, site *rig.Site) {
	site.Run(b, "up", "-f", site.File(b, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: bench}}"))
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func seconds(times ...time.Duration) string {
	var each []string
	for _, t := range times {
		each = append(each, fmt.Sprintf("%.1f", t.Seconds()))
	}
	return strings.Join(each, " ") + " s"
}

// BenchmarkStall times how soon a component that will not start is explained.
// The kubelet is the slowest case, since it starts only once the API has.
func BenchmarkStall(b *testing.B) {
	site := rig.NewSite(b)
	broken := clusterFile(false) + "    components: {kubelet: {extraArgs: {feature-gates: NoSuchGate=true}}}\n"
	began := time.Now()
	if _, err := site.Try(b, "up", "-f", site.File(b, "broken.yaml", broken)); err == nil || !strings.Contains(err.Error(), "NoSuchGate") {
		b.Fatal("want the kubelet's own words, got: ", err)
	}
	took := time.Since(began).Seconds()
	result.Add(b, "From \"up\" to a broken kubelet's cause", fmt.Sprintf("%.1f s", took), "", took, " s", result.AtMost(60))
}

// until polls as often for both sides.
func until(b *testing.B, what string, done func() bool) {
	b.Helper()
	for limit, tick := time.After(rig.Patience), time.Tick(100*time.Millisecond); !done(); {
		select {
		case <-limit:
			b.Fatal("gave up waiting for " + what)
		case <-tick:
			if b.Failed() {
				b.FailNow()
			}
		}
	}
}

// runPods waits for every node, and then for a new Deployment's three pods.
func runPods(b *testing.B, api kubernetes.Interface) {
	ctx := b.Context()
	until(b, "the nodes", func() bool {
		list, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		return err == nil && len(list.Items) == nodes && !slices.ContainsFunc(list.Items, func(n corev1.Node) bool {
			return rig.ReadyCondition(n).Status != corev1.ConditionTrue
		})
	})
	labels := map[string]string{"app": "web"}
	_, err := api.AppsV1().Deployments("default").Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "web", Image: webImage, ImagePullPolicy: corev1.PullNever,
				Env: []corev1.EnvVar{{Name: "PORT", Value: "8081"}}, // a bare node's sandbox is the same program
			}}}},
		},
	}, metav1.CreateOptions{})
	rig.Must(b, err)
	until(b, "the pods", func() bool {
		web, err := api.AppsV1().Deployments("default").Get(ctx, "web", metav1.GetOptions{})
		return err == nil && web.Status.ReadyReplicas == 3
	})
}

// BenchmarkServerMemory reads idle memory. The server and the bare store are each
// alone on the host at the time, so that they share pages with nothing else.
func BenchmarkServerMemory(b *testing.B) {
	site := rig.NewSite(b)
	_, stop := bareStore(b)
	<-time.After(idle)
	bare := memory(b)
	stop()

	upEmpty(b, site)
	<-time.After(idle)
	ours := memory(b)
	result.Add(b, "Idle server and store, PSS", fmt.Sprintf("%.0f MB", ours), fmt.Sprintf("%.0f MB", bare), ours-bare, " MB more", result.AtMost(100))
}

// BenchmarkAgentMemory reads the agents of an idle cluster.
func BenchmarkAgentMemory(b *testing.B) {
	site := rig.NewSite(b)
	site.Run(b, "up", "-f", site.File(b, "bench.yaml", clusterFile(true)))
	<-time.After(idle)
	var pss, rss float64
	for _, p := range rig.Processes(b) {
		if p.IsAgent() {
			pss, rss = max(pss, megabytes(b, p, "Pss")), max(rss, megabytes(b, p, "Rss"))
		}
	}
	if pss == 0 {
		b.Fatal("no agent was found")
	}
	result.Add(b, "Largest idle agent, PSS", fmt.Sprintf("%.1f MB", pss), "", pss, " MB", result.AtMost(20))
	// Local machines share the agent's pages. This is the most that it could cost on a host of its own.
	result.Add(b, "Largest idle agent, RSS", fmt.Sprintf("%.1f MB", rss), "", rss, " MB", result.Target{})
}
