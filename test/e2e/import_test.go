//go:build linux

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// The importing server's addresses are put on the test's own loopback.
const (
	importerAddress = "203.0.113.81"
	movedAddress    = "203.0.113.82"
	importerPort    = "7453"
	importerURL     = "https://" + importerAddress + ":" + importerPort

	madeCluster = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: made}
spec:
  selfManaged:
    pools:
    - {name: all, roles: [etcd, control-plane, worker], count: 1, local: {}}
`
)

// importedCluster is a real cluster that one server has made and another has imported.
type importedCluster struct {
	// Site is the importing server's, at importerURL, and name the Cluster's there.
	*rig.Site
	name string
	// target is the cluster as the administrator of the server that made it has it.
	target *cluster
}

// importCluster starts both servers, the importing one with any further flags, and
// returns once the agent's pod has connected.
func importCluster(t *testing.T, serverFlags ...string) *importedCluster {
	t.Helper()
	i := startTarget(t, func(i *importedCluster, flags ...string) { i.up(t, slices.Concat(serverFlags, flags)...) })
	contains(t, i.Run(t, "import", i.name, "--target-kubeconfig", i.target.kubeconfig), "Cluster shop is imported")
	return i
}

// startTarget makes the real cluster, with the agent's image on its node. Meanwhile serve
// starts the other server, with flags by which an agent can reach it.
func startTarget(t *testing.T, serve func(i *importedCluster, flags ...string)) *importedCluster {
	t.Helper()
	maker, i := rig.NewSite(t), &importedCluster{Site: rig.NewSite(t), name: "shop"}
	loopback, err := netlink.LinkByName("lo")
	rig.Must(t, err)
	for _, ip := range []string{importerAddress, movedAddress} {
		address := &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(ip), Mask: net.CIDRMask(32, 32)}}
		rig.Must(t, netlink.AddrAdd(loopback, address))
		t.Cleanup(func() { rig.Must(t, netlink.AddrDel(loopback, address)) })
	}
	image := filepath.Join(i.User, "agent.tar")
	contains(t, i.Run(t, "image", "save", "-o", image), agentpod.DefaultImage)
	maker.Run(t, "up", "-f", maker.File(t, "made.yaml", madeCluster), "--no-wait")
	maker.Run(t, "image", "load", "made", image, "--no-wait")
	serve(i, "--listen", "0.0.0.0:"+importerPort, "--url", importerURL, "--allow-local-machines=false")
	maker.Run(t, "up")
	i.target = connect(t, maker, "made")
	t.Cleanup(func() {
		if t.Failed() {
			i.dumpAgents(t)
		}
	})
	return i
}

func (i *importedCluster) up(t *testing.T, flags ...string) {
	t.Helper()
	i.Run(t, append([]string{"up", "-f", i.File(t, "nothing.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: default}}")}, flags...)...)
}

// dumpAgents reads the logs from the machine's disk, since the test's context has ended.
func (i *importedCluster) dumpAgents(t *testing.T) {
	for _, p := range rig.Processes(t) {
		if !p.IsAgent() {
			continue
		}
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/var/log/pods/stockman-*/agent/*.log", p.PID)) // the pattern is good
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			t.Logf("the end of %s:\n%s", path, text[max(0, len(text)-2000):])
		}
	}
}

// dropLink silently drops every packet between the cluster and the importing server.
func (i *importedCluster) dropLink(t *testing.T) (mend func()) {
	t.Helper()
	nft := func(script string) {
		_, err := rig.Output(i.Command(t, "nft", script))
		rig.Must(t, err)
	}
	nft(`add table ip cut; add chain ip cut arriving { type filter hook input priority 0; }; add chain ip cut leaving { type filter hook output priority 0; }; ` +
		`add rule ip cut arriving iifname != "lo" tcp dport ` + importerPort + ` drop; add rule ip cut leaving oifname != "lo" tcp sport ` + importerPort + ` drop`)
	return func() { nft("delete table ip cut") }
}

func (i *importedCluster) object(t *testing.T) *v1.Cluster {
	t.Helper()
	var cluster v1.Cluster
	rig.Must(t, json.Unmarshal([]byte(i.Run(t, "get", "clusters", i.name, "-o", "json")), &cluster))
	return &cluster
}

// await returns the Cluster once a condition, for its present spec, has that status and
// those words.
func (i *importedCluster) await(t *testing.T, kind string, status metav1.ConditionStatus, words string) (cluster *v1.Cluster) {
	t.Helper()
	testenv.Eventually(t, rig.Patience/2, fmt.Sprint(kind, "=", status, " ", words), func() error {
		cluster = i.object(t)
		if c := meta.FindStatusCondition(cluster.Status.Conditions, kind); c == nil || c.Status != status || c.ObservedGeneration != cluster.Generation || !strings.Contains(c.Message, words) {
			return fmt.Errorf("its status is %+v", cluster.Status)
		}
		return nil
	})
	return cluster
}

// through runs kubectl on the cluster through the gateway, as the first administrator.
func (i *importedCluster) through(t *testing.T, args ...string) (string, error) {
	return i.Try(t, append([]string{"kubectl", i.name, "--"}, args...)...)
}

func (i *importedCluster) wantReach(t *testing.T) {
	t.Helper()
	out, err := i.through(t, "get", "nodes")
	rig.Must(t, err)
	contains(t, out, "made-all-1")
}

// agentPods names those that are Ready, and not on their way out.
func (i *importedCluster) agentPods(t *testing.T) (names []string) {
	t.Helper()
	for _, pod := range i.target.pods(t, agentpod.Label) {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			names = append(names, pod.Name)
		}
	}
	return names
}

// wantHidden looks for a secret in all but Secrets.
func (i *importedCluster) wantHidden(t *testing.T, secret string) {
	t.Helper()
	namespace := agentpod.Namespace(i.object(t).Status.ID)
	log, err := os.ReadFile(i.Home.Log())
	rig.Must(t, err)
	for place, text := range map[string]string{
		"the server's log":     string(log),
		"the server's objects": i.Run(t, "kubectl", "--", "get", "stockman,events", "-A", "-o", "yaml"),
		"the agent's objects":  i.target.kubectl(t, "-n", namespace, "get", "deployments,pods,events", "-o", "yaml"),
		"the agent's log":      i.target.kubectl(t, "-n", namespace, "logs", i.agentPods(t)[0]),
	} {
		if strings.Contains(text, secret) {
			t.Errorf("%q is in %s", secret, place)
		}
	}
}

// inventory lists what a deletion could wrongly take, or leave.
func (i *importedCluster) inventory(t *testing.T) []string {
	return strings.Fields(i.target.kubectl(t, "get", "namespaces,clusterroles,clusterrolebindings,nodes,deployments", "-A", "-o", "name"))
}

func (i *importedCluster) awaitInventory(t *testing.T, want []string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience/2, "the agent, and nothing else, to be gone", func() error {
		got := i.inventory(t)
		odd := func(a, b []string) []string {
			return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return slices.Contains(b, name) })
		}
		if left, lost := odd(got, want), odd(want, got); len(left)+len(lost) > 0 {
			return fmt.Errorf("left %v, lost %v", left, lost)
		}
		return nil
	})
}

// TestImport follows one cluster through every way of being imported.
func TestImport(t *testing.T) {
	provider, flags := startProvider(t)
	i := importCluster(t, append(flags, "--register-cluster-api")...)
	id := i.object(t).Status.ID
	theirs := slices.DeleteFunc(i.inventory(t), func(name string) bool {
		return strings.Contains(name, id) || strings.HasSuffix(name, agentpod.Name) || strings.Contains(name, "/stockman:imported:")
	})

	t.Run("it reports", func(t *testing.T) {
		known, node := i.await(t, v1.ConditionReady, metav1.ConditionTrue, "").Status.Imported, i.target.readyNodes(t, 1)["made-all-1"]
		if uid := i.target.kubectl(t, "get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}"); known.UID != uid ||
			!known.Capacity.Memory().Equal(*node.Status.Capacity.Memory()) || !known.Allocatable.Cpu().Equal(*node.Status.Allocatable.Cpu()) {
			t.Errorf("it reports %+v of %s, which has %v", known, uid, node.Status.Capacity)
		}
		contains(t, i.Run(t, "status", "shop"), "imported", "Ready", buildinfo.Kubernetes+" (stockman)", "1 of 1 Ready", "connected")
		i.wantReach(t)
	})

	// What needs no agent is tried while the server has yet to notice this.
	mend, cut := i.dropLink(t), time.Now()
	i.target.Run(t, "image", "load", i.target.name, i.target.WebImage(t), "--no-wait")

	t.Run("its pod holds up no drain", func(t *testing.T) {
		contains(t, i.target.kubectl(t, "drain", "made-all-1", "--dry-run=server", "--pod-selector", agentpod.Label), agentpod.Name)
	})

	t.Run("a second import is refused, naming the first", func(t *testing.T) {
		refusedWith(t, "known already, as cluster shop")(i.Try(t, "import", "again", "--target-kubeconfig", i.target.kubeconfig))
		refusedWith(t, "as cluster shop in namespace default")(i.Try(t, "import", "again", "-n", "team", "--target-kubeconfig", i.target.kubeconfig))
		refusedWith(t, "no cluster again")(i.Try(t, "status", "again"))
		refusedWith(t, "known already, as cluster made")(i.target.Try(t, "import", "own", "--target-kubeconfig", i.target.kubeconfig))
	})

	t.Run("bad input is named, and makes nothing", func(t *testing.T) {
		for command, cause := range map[string]string{
			"import Other":                            "lower-case",
			"import other --lifetime 0":               "--lifetime",
			"import other --outside --image a":        "are for a pod",
			"import other --image a/Agent":            "not an image reference",
			"import other --server-url http://server": "https://HOST",
			"import other --target-kubeconfig none":   "no such file",
			"import shop --read-only":                 "cannot be changed",
			"image save -o - --arch mips":             "amd64 or arm64",
			"image push a/Agent":                      "cannot name an image",
		} {
			refusedWith(t, cause)(i.Try(t, strings.Fields(command)...))
		}
		refusedWith(t, "no cluster other")(i.Try(t, "status", "other"))
	})

	t.Run("what needs a self-managed cluster says so", func(t *testing.T) {
		for _, command := range []string{"machine add shop", "join-command shop", "snapshot create shop", "recovery-key shop", "recover shop --yes", "image load shop none.tar"} {
			refusedWith(t, "cluster shop is imported")(i.Try(t, strings.Fields(command)...))
		}
		refusedWith(t, "default/shop")(i.Try(t, "down", "--purge", "--yes"))
	})

	step(t, "the token is kept only as a digest", func(t *testing.T) {
		token, err := base64.StdEncoding.DecodeString(i.target.kubectl(t, "-n", agentpod.Namespace(id), "get", "secret", "stockman-agent-token", "-o", "jsonpath={.data.token}"))
		rig.Must(t, err)
		_, secret, _ := strings.Cut(string(token), ".")
		i.wantHidden(t, secret)
	})

	step(t, "a silent link is noticed, and taken up again", func(t *testing.T) {
		cluster := i.await(t, v1.ConditionAgentConnected, metav1.ConditionFalse, "")
		took := meta.FindStatusCondition(cluster.Status.Conditions, v1.ConditionAgentConnected).LastTransitionTime.Sub(cut)
		if t.Logf("it was noticed after %.0f s", took.Seconds()); took > 45*time.Second {
			t.Error("that is more than 45 s")
		}
		contains(t, i.Run(t, "status", "shop"), "its agent is not connected", "logs deployment/stockman-agent")
		mend()
		i.await(t, v1.ConditionAgentConnected, metav1.ConditionTrue, "")
		i.wantReach(t)
	})

	t.Run("integrations", i.testIntegrations)
	step(t, "access", func(t *testing.T) { testAccess(t, i, provider) })
	t.Run("through an ingress and the gateway", func(t *testing.T) { testGateway(t, i.Site, i.name, i.target) })
	longStep(t, "settings", i.testSettings)
	longStep(t, "it follows the server to a new address and CA", i.testMove)

	step(t, "it is deleted", func(t *testing.T) {
		if out := i.Run(t, "delete", "cluster", "shop", "--yes"); strings.Contains(out, "Left behind") {
			t.Error(out)
		}
	})
	step(t, "outside the cluster", i.testOutside)
	longStep(t, "read-only", i.testReadOnly)
	step(t, "as a VerrazzanoManagedCluster", i.testVerrazzano)
	longStep(t, "as another provider's Cluster API Cluster", i.testThroughSecret)
	longStep(t, "as a Crossplane managed resource", i.testAsManagedResource)
	step(t, "as a Crossplane resource that only observes", i.testObserved)
	step(t, "deletions have removed the agents and nothing else", func(t *testing.T) { i.awaitInventory(t, theirs) })
}

// forwardProxy passes CONNECT, with the password, to the importing server alone.
func forwardProxy(t *testing.T, password string) (url string, passed *atomic.Int32) {
	listener, err := net.Listen("tcp", importerAddress+":0")
	rig.Must(t, err)
	passed = &atomic.Int32{}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != importerAddress+":"+importerPort ||
			r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("agent:"+password)) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		to, err := net.Dial("tcp", r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer to.Close()
		from, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer from.Close()
		passed.Add(1)
		fmt.Fprint(from, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(to, from); _ = to.Close() }()
		_, _ = io.Copy(from, to)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return "http://agent:" + password + "@" + listener.Addr().String(), passed
}

func (i *importedCluster) settings(t *testing.T, agent, rest string) string {
	return i.File(t, "shop.yaml", "{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: shop}, spec: {imported: {agent: {"+agent+"}}}}\n"+rest)
}

func (i *importedCluster) testSettings(t *testing.T) {
	namespace, old := agentpod.Namespace(i.object(t).Status.ID), i.agentPods(t)
	broken := i.settings(t, `serverURL: "https://`+importerAddress+`:9"`, "")
	contains(t, i.Run(t, "plan", "-f", broken), "its agent's pods are replaced")
	i.Run(t, "apply", "-f", broken, "--no-wait")
	cluster := i.await(t, v1.ConditionReady, metav1.ConditionFalse, "connection refused")
	if now := i.agentPods(t); !slices.Equal(now, old) || !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1.ConditionAvailable) {
		t.Errorf("the old agent, %v, did not stay: there are %v, and %+v", old, now, cluster.Status)
	}

	proxy, passed := forwardProxy(t, "marked-password")
	contains(t, i.Run(t, "apply", "-f", i.settings(t, `
envSecretRef: {name: proxy}, pullSecretRef: {name: registry}, env: [{name: NOTE, value: "$(HOME)"}], replicas: 2, disruptionBudget: {minAvailable: 1}, priorityClassName: system-cluster-critical,
tolerations: [{operator: Exists}], resources: {limits: {memory: 64Mi}},
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}`,
		`---
{apiVersion: v1, kind: Secret, metadata: {name: proxy}, stringData: {HTTPS_PROXY: "`+proxy+`"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}, stringData: {.dockerconfigjson: '{"auths": {}}'}}`)), "Cluster shop is Ready")
	now := i.agentPods(t)
	if len(now) != 2 || slices.Contains(now, old[0]) || passed.Load() == 0 {
		t.Fatalf("want two new pods in place of %v, through the proxy; got %v, and %d connections", old, now, passed.Load())
	}
	contains(t, i.target.kubectl(t, "-n", namespace, "get", "pod/"+now[0], "pdb/"+agentpod.Name, "-o", "yaml"),
		"memory: 64Mi", "system-cluster-critical", "nodeSelectorTerms", "name: "+agentpod.Name+"-pull-", "minAvailable: 1")
	i.wantReach(t)
	i.wantHidden(t, "marked-password")

	i.Run(t, "apply", "-f", i.settings(t, "replicas: 1", ""))
	if left := i.target.kubectl(t, "-n", namespace, "get", "secrets,pdb", "-o", "name"); strings.Contains(left, "-env-") || strings.Contains(left, "poddisruptionbudget") {
		t.Errorf("what the settings no longer name is left:\n%s", left)
	}
}

func (i *importedCluster) testMove(t *testing.T) {
	settings, err := i.Home.Settings()
	rig.Must(t, err)
	i.Run(t, "kubectl", "--", "-n", v1.SystemNamespace, "delete", "secret", "gateway-ca")
	rig.Must(t, syscall.Kill(i.ServerPID(t), syscall.SIGKILL)) // its store lives on, which saves time
	testenv.Eventually(t, rig.Patience, "the server to end", func() error {
		if pid, err := statefile.Holder(string(i.Home)); pid != 0 || err != nil {
			return errors.Join(errors.New("it runs"), err)
		}
		return nil
	})
	i.up(t, "--url", "https://"+movedAddress+":"+importerPort)
	cluster := i.await(t, v1.ConditionReady, metav1.ConditionTrue, "")
	pods := i.agentPods(t)
	pod := i.target.kubectl(t, "-n", agentpod.Namespace(cluster.Status.ID), "get", "pod", pods[0], "-o", "jsonpath={.spec.containers[0].env}")
	if len(pods) != 1 || !strings.Contains(pod, movedAddress) || strings.Contains(pod, base64.StdEncoding.EncodeToString(settings.CA)) {
		t.Errorf("of %v, the first has %s", pods, pod)
	}
	i.wantReach(t)
}

func (i *importedCluster) testOutside(t *testing.T) {
	agent := i.Command(t, rig.Program(t, "stockman-agent"), "cluster", "--kubeconfig", i.target.kubeconfig, "--state", t.TempDir(), "--invitation", "-")
	agent.Stdin, agent.Stderr = strings.NewReader(i.Run(t, "import", "shop", "--outside")), t.Output()
	rig.Must(t, agent.Start())
	i.await(t, v1.ConditionReady, metav1.ConditionTrue, "")
	contains(t, i.Run(t, "status", "shop"), "outside the cluster")
	i.wantReach(t)
	i.Run(t, "delete", "cluster", "shop", "--yes")
	rig.Must(t, agent.Wait())
}

// testThroughSecret plays a provider that has brought the cluster up.
func (i *importedCluster) testThroughSecret(t *testing.T) {
	kubectl := func(args ...string) { i.Run(t, append([]string{"kubectl", "--"}, args...)...) }
	kubectl("apply", "-f", i.File(t, "provider.yaml", `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: sites.example.com, labels: {cluster.x-k8s.io/v1beta1: v1}},
 spec: {group: example.com, scope: Namespaced, names: {kind: Site, plural: sites},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
	kubectl("wait", "--for=condition=Established", "crd/sites.example.com")
	kubectl("create", "secret", "generic", "shop-kubeconfig", "--from-file=value="+i.target.kubeconfig)
	kubectl("apply", "-f", i.File(t, "capi.yaml", `
{apiVersion: example.com/v1, kind: Site, metadata: {name: shop}, spec: {controlPlaneEndpoint: {host: shop.example.com, port: 6443}}, status: {ready: true, initialized: true}}
---
{apiVersion: cluster.x-k8s.io/v1alpha3, kind: Cluster, metadata: {name: shop},
 spec: {infrastructureRef: {apiVersion: example.com/v1, kind: Site, name: shop}, controlPlaneRef: {apiVersion: example.com/v1, kind: Site, name: shop}}}`))
	kubectl("wait", "--for=condition=Ready", "clusters.v1alpha3.cluster.x-k8s.io/shop")
	kubectl("wait", "--for=condition=Available", "clusters.cluster.x-k8s.io/shop")
	kubectl("wait", "--for=condition=RemoteConnectionProbe", "--timeout=2m", "clusters.cluster.x-k8s.io/shop")
	i.wantReach(t)
	i.wantRegistered(t)
	kubectl("delete", "--timeout=2m", "clusters.cluster.x-k8s.io/shop")
	refusedWith(t, "no cluster shop")(i.Try(t, "status", "shop"))
}

func (i *importedCluster) testReadOnly(t *testing.T) {
	i.target.kubectl(t, "apply", "-f", i.File(t, "agent.yaml", i.Run(t, "import", "shop", "--read-only")))
	namespace := agentpod.Namespace(i.await(t, v1.ConditionReady, metav1.ConditionTrue, "").Status.ID)
	i.wantReach(t)
	refusedWith(t, "imported read-only")(i.through(t, "create", "configmap", "no"))
	refusedWith(t, "system:serviceaccount:"+namespace+":"+agentpod.Name, "cannot list")(i.through(t, "get", "secrets", "-n", namespace))
	for line := range strings.Lines(i.target.kubectl(t, "auth", "can-i", "--list", "-n", namespace, "--as", "system:serviceaccount:"+namespace+":"+agentpod.Name)) {
		if regexp.MustCompile(`\[[^\]]*(create|update|patch|delete|impersonate|\*)[^\]]*\]\s*$`).MatchString(line) && !strings.HasPrefix(line, "selfsubject") {
			t.Error("it holds a right to write: ", line)
		}
	}

	// A new pod has the same key, though it could save none and its token is revoked.
	i.Run(t, "kubectl", "--", "delete", "jointokens", "--all")
	i.target.kubectl(t, "-n", namespace, "rollout", "restart", "deployment/"+agentpod.Name)
	i.target.kubectl(t, "-n", namespace, "rollout", "status", "--timeout=2m", "deployment/"+agentpod.Name)

	_, command, _ := strings.Cut(i.Run(t, "delete", "cluster", "shop", "--yes"), "\n  kubectl ")
	i.target.kubectl(t, append(strings.Fields(command), "--wait=false")...)
}
