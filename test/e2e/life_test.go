//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// The hosts are never contacted, and the key does not exist.
const rke1File = `
cluster_name: shop
kubernetes_version: v1.26.9-rancher1-1
ssh_key_path: /nowhere/id_ed25519
nodes:
- {address: 192.0.2.1, hostname_override: a, user: ops, role: [controlplane, etcd, worker]}
- {address: 192.0.2.2, hostname_override: b, user: ops, role: [controlplane, etcd, worker]}
- {address: 192.0.2.3, hostname_override: c, user: ops, role: [controlplane, etcd, worker]}
- {address: 192.0.2.4, hostname_override: d, user: ops, role: [worker], labels: {disk: fast}}
authentication:
  sans: [api.shop.example]
services:
  kube-api: {service_cluster_ip_range: 10.61.0.0/16, extra_args: {anonymous-auth: false}}
  kube-controller: {service_cluster_ip_range: 10.61.0.0/16, cluster_cidr: 10.60.0.0/16}
  kubelet:
    extra_args: {max-pods: 57}
`

// TestLifeOfACluster follows one highly available cluster from "up" to "down --purge".
func TestLifeOfACluster(t *testing.T) {
	site := rig.NewSite(t)
	host := testenv.Footprint(t)
	const caller = 4242
	site.Env = []string{fmt.Sprint("SUDO_UID=", caller), fmt.Sprint("SUDO_GID=", caller), "SUDO_HOME=" + site.User}
	fileFlags := func(text string) []string {
		return []string{"-f", site.File(t, "cluster.yml", text), "--local", "--kubernetes-version", buildinfo.Kubernetes}
	}
	written := filepath.Join(site.User, ".kube", "stockman-shop.yaml")

	var c *cluster
	step(t, "up makes what an RKE1 file says", func(t *testing.T) {
		contains(t, site.Run(t, append([]string{"up"}, fileFlags(rke1File)...)...), "shop-d", "Cluster shop is Ready", "export KUBECONFIG="+written)
		c = connect(t, site, "shop")
		d := c.readyNodes(t, 4)["d"]
		c.wantVoters(t, "shop-a", 3)
		if d.Labels["disk"] != "fast" || d.Status.Capacity.Pods().Value() != 57 || !strings.HasPrefix(d.Spec.PodCIDR, "10.60.") ||
			d.Status.NodeInfo.KubeletVersion != buildinfo.Kubernetes {
			t.Errorf("node d is not as the file says: %+v", d)
		}
		contains(t, c.kubectl(t, "--tls-server-name=api.shop.example", "get", "service", "kubernetes"), "10.61.0.1")
		contains(t, site.Run(t, "status", "shop"), "Ready", "shop-a, shop-b, shop-c")
		contains(t, site.Run(t, "get", "machines"), "shop-d", buildinfo.Kubernetes)
		contains(t, site.Run(t, "kubectl", "shop", "--", "get", "nodes"), "control-plane,etcd,worker")
	})

	step(t, "under sudo the kubeconfig is the caller's", func(t *testing.T) {
		for path, mode := range map[string]os.FileMode{written: 0o600, filepath.Dir(written): 0o700} {
			info, err := os.Stat(path)
			rig.Must(t, err)
			if owner := info.Sys().(*syscall.Stat_t).Uid; owner != caller || info.Mode().Perm() != mode {
				t.Errorf("%s has owner %d and mode %v", path, owner, info.Mode())
			}
		}
		contains(t, c.kubectl(t, "--kubeconfig", written, "auth", "whoami"), "stockman:admins")
	})

	step(t, "a Deployment serves by its DNS name across nodes", func(t *testing.T) {
		c.deployWeb(t)
		c.wantWebAcrossNodes(t)
		contains(t, c.kubectl(t, "logs", "deployment/web"), "serving on port 8080")
	})
	step(t, "port-forward and hostPort", func(t *testing.T) { testPorts(t, c) })
	step(t, "through an ingress and the gateway", func(t *testing.T) {
		onlySoaking(t, "TestImport does the same to an imported cluster")
		testGateway(t, site, "shop", c)
	})
	step(t, "security", func(t *testing.T) { testSecurity(t, c) })
	step(t, "a support bundle has logs and state, and no secret", func(t *testing.T) { testSupportBundle(t, c) })
	step(t, "root on a host needs no server", func(t *testing.T) { testOnHost(t, c, "shop-a", "shop-d") })
	step(t, "independent of the server and the agents", func(t *testing.T) { testIndependence(t, c) })

	step(t, "a change restarts only what reads it", func(t *testing.T) {
		before := components(t)
		contains(t, site.Run(t, append([]string{"apply"}, fileFlags(rke1File)...)...), "cluster shop unchanged")
		changed := strings.NewReplacer("api.shop.example", "api2.shop.example", "disk: fast", "zone: north").Replace(rke1File) +
			"  etcd:\n    extra_args: {snapshot-count: 5000}\n"
		contains(t, site.Run(t, append([]string{"apply"}, fileFlags(changed)...)...), "cluster shop configured")
		wantRestarts(t, before, "a/etcd", "b/etcd", "c/etcd")
		if labels := c.readyNodes(t, 4)["d"].Labels; labels["zone"] != "north" || labels["disk"] != "" {
			t.Errorf("node d has labels %v", labels)
		}
		testenv.Eventually(t, rig.Patience, "the API to serve the new name", func() error {
			_, err := rig.Output(c.kubectlCommand(t, "--tls-server-name=api2.shop.example", "get", "nodes"))
			return err
		})
	})

	step(t, "the cluster serves while a control-plane machine is off", func(t *testing.T) {
		site.Run(t, "machine", "stop", "shop-a")
		c.waitsFor(t, "powered off", "stockman machine start shop-a") // the Cluster's status follows the Machine's
		contains(t, site.Run(t, "machine", "logs", "shop-a"), "connected to the server")
		testenv.Eventually(t, rig.Patience, "a write through another machine", func() error {
			_, err := site.Try(t, "kubectl", "shop", "--", "create", "configmap", "kept", "--from-literal=answer=42")
			if err != nil && strings.Contains(err.Error(), "already exists") { // an earlier try's answer was lost
				return nil
			}
			return err
		})
		site.Run(t, "machine", "start", "shop-a")
		contains(t, site.Run(t, "machine", "logs", "shop-a", "etcd", "--tail=-1"), `"snapshot-count":5000`)
	})

	step(t, "down then up brings back the cluster and its data", func(t *testing.T) {
		site.Run(t, "down")
		testenv.AssertUnchanged(t, host)
		refusedWith(t, "no server is running")(site.Try(t, "status", "shop"))
		wantBundleWithoutServer(t, c).Want(t, "bundle.json", "Stockman's objects")
		contains(t, site.Run(t, "up"), "Cluster shop is Ready")
		c.readyNodes(t, 4)
		c.wantVoters(t, "shop-b", 3)
		contains(t, c.kubectl(t, "get", "configmap", "kept", "-o", "yaml"), `answer: "42"`)
		c.wantWebAcrossNodes(t)
	})

	step(t, "down --purge leaves nothing", func(t *testing.T) {
		refusedWith(t, "cluster shop", "nothing was done")(site.Try(t, "down", "--purge"))
		site.Run(t, "down", "--purge", "--yes")
		testenv.AssertUnchanged(t, host)
		for _, path := range []string{string(site.Home), written} {
			if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("%s is left: %v", path, err)
			}
		}
	})
}

func testPorts(t *testing.T, c *cluster) {
	get := func(url string) (string, error) {
		return rig.Output(c.Command(t, rig.Program(t, "examples/web"), "get", url))
	}
	forward := c.kubectlCommand(t, "port-forward", "service/web", ":80")
	stdout, err := forward.StdoutPipe()
	rig.Must(t, errors.Join(err, forward.Start()))
	defer func() { _, _ = forward.Process.Kill(), forward.Wait() }()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	rig.Must(t, err)
	answer, err := get("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line))
	rig.Must(t, err)
	contains(t, answer, "Hello from pod web-")

	c.kubectl(t, "apply", "-f", c.File(t, "edge.yaml", `
apiVersion: v1
kind: Pod
metadata: {name: edge}
spec:
  nodeName: d
  containers: [{name: web, image: "localhost/web:1", ports: [{containerPort: 8080, hostPort: 8088}]}]
`))
	address := c.readyNodes(t, 4)["d"].Status.Addresses[0].Address
	testenv.Eventually(t, rig.Patience, "the hostPort to answer", func() (err error) {
		answer, err = get("http://" + address + ":8088")
		return err
	})
	contains(t, answer, "Hello from pod edge")
	c.kubectl(t, "wait", "--for=condition=Ready", "pod/edge")
}

func testIndependence(t *testing.T, c *cluster) {
	outage := 10 * time.Second
	if soaking {
		outage = 90 * time.Second // longer than the time after which a silent node is marked not Ready
	}
	// Every restart of a container or lapse of a node, however brief, changes this.
	history := func() map[string]string {
		facts := map[string]string{}
		for name, node := range c.readyNodes(t, 4) {
			facts[name] = rig.ReadyCondition(node).LastTransitionTime.String()
		}
		for _, pod := range c.pods(t, "") {
			facts[pod.Name] = fmt.Sprint(pod.UID, pod.Status.ContainerStatuses[0].ContainerID, pod.Status.ContainerStatuses[0].RestartCount)
		}
		return facts
	}
	signalAgents := func(signal syscall.Signal, machines ...string) {
		agents := slices.DeleteFunc(rig.Processes(t), func(p rig.Process) bool { return !p.IsAgent() || !slices.Contains(machines, p.Machine) })
		if len(agents) < len(machines) {
			t.Fatalf("want the agents of %v, found %v", machines, agents)
		}
		for _, p := range agents {
			if err := syscall.Kill(p.PID, signal); !errors.Is(err, syscall.ESRCH) { // that was an agent's child, about to exec
				rig.Must(t, err)
			}
		}
	}
	c.kubectl(t, "-n", "kube-system", "rollout", "status", "deployment/coredns")
	processes, before := components(t), history()

	rig.Must(t, syscall.Kill(c.ServerPID(t), syscall.SIGKILL))
	signalAgents(syscall.SIGSTOP, "a", "d")
	signalAgents(syscall.SIGKILL, "b")
	// The length of the outage is what is being tested. The cluster is checked all through it.
	for end, tick := time.Now().Add(outage), time.Tick(2*time.Second); time.Now().Before(end); <-tick {
		if now := history(); !maps.Equal(now, before) {
			t.Fatalf("independent: the cluster changed from\n%v to\n%v", before, now)
		}
	}
	c.wantWebAcrossNodes(t)
	wantBundleWithoutServer(t, c).Want(t, "objects/machines.json", "shop-d") // the store has outlived it
	signalAgents(syscall.SIGCONT, "a", "d")

	contains(t, c.Run(t, "up"), "Cluster shop is Ready")
	wantRestarts(t, processes)
	if now := history(); !maps.Equal(now, before) {
		t.Errorf("intent: the cluster changed from\n%v to\n%v", before, now)
	}

	// An agent looks after what it has adopted.
	rig.Must(t, syscall.Kill(processes["b/kube-proxy"], syscall.SIGKILL))
	testenv.Eventually(t, rig.Patience, "kube-proxy to be started again", func() error {
		if pid := components(t)["b/kube-proxy"]; pid == 0 || pid == processes["b/kube-proxy"] {
			return errors.New("it has not been")
		}
		return nil
	})
	c.Run(t, "up")
}
