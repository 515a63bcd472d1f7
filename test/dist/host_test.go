//go:build linux

package dist

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"stockman.dev/stockman/test/rig"
)

// limitedPod takes a name for itself and its Service, a host name and a node port.
const limitedPod = `
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeSelector: {kubernetes.io/hostname: %[2]s}
  containers:
  - name: web
    image: localhost/web:1
    imagePullPolicy: Never
    env: [{name: NODE, value: %[2]s}]
    resources:
      requests: {cpu: 100m, memory: 32Mi}
      limits: {cpu: 500m, memory: 128Mi}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec:
  type: NodePort
  selector: {app: %[1]s}
  ports: [{port: 80, targetPort: 8080, nodePort: %[3]d}]
`

// pod is one of limitedPod, which is reached at its node's address.
type pod struct {
	guest
	name, node, address string
	port                int
}

func (p pod) create(t *testing.T) {
	t.Helper()
	p.write(t, "pod.yaml", fmt.Sprintf(limitedPod, p.name, p.node, p.port))
	p.run(t, "stockman kubectl demo -- create --validate=false -f pod.yaml")
}

func (p pod) wantServing(t *testing.T) {
	t.Helper()
	contains(t, p.await(t, "curl -fs --max-time 5 http://%s:%d", p.address, p.port), "Hello from pod "+p.name+" on node "+p.node)
}

// wantLimited reads the kernel's own account of the pod's process.
func (p pod) wantLimited(t *testing.T, pattern string) {
	t.Helper()
	group := p.run(t, `for pid in $(pgrep -x web); do ! grep -qzx HOSTNAME=%s /proc/$pid/environ || cat /proc/$pid/cgroup; done`, p.name)
	if !regexp.MustCompile(`^0::` + pattern + `\n$`).MatchString(group) {
		t.Fatalf("pod %s is in the cgroup %q, want one like %s", p.name, group, pattern)
	}
	// The container's, and then the pod's.
	const want = "50000 100000\n134217728\n"
	if got := p.run(t, "cd '/sys/fs/cgroup%s'; cat cpu.max memory.max ../cpu.max ../memory.max", strings.TrimSpace(group[len("0::"):])); got != want+want {
		t.Errorf("the limits of pod %s and its container are\n%swant for each\n%s", p.name, got, want)
	}
}

// TestOnAUsersHost follows docs/install.md on a system with Debian's own kernel, whose
// cgroups are v2 and belong to systemd, and whose modules are not loaded.
func TestOnAUsersHost(t *testing.T) {
	deb, version := built(t, ".deb")
	// Everything of a node's that is not the server's own store.
	const nodePIDs = `pgrep -x 'kubelet|containerd|kube-proxy|kube-scheduler|coredns|web'; cat /sys/fs/cgroup/stockman-*/cgroup.subtree_control`
	g := bootGuest(t)
	step := func(name string, f func(*testing.T)) {
		step(t, name, func(t *testing.T) {
			f(t)
			t.Logf("by its own clock the guest has been up for %s s", strings.Fields(g.run(t, "cat /proc/uptime"))[0])
		})
	}
	onLocal := pod{guest: g, name: "inner", port: 30080}
	onHost := pod{guest: g, name: "outer", node: "guest", address: guestAddress, port: 30081}

	step("it has only cgroup v2, and systemd", func(t *testing.T) {
		t.Log(g.run(t, "uname -sr; systemctl --version | head -n 1; runc --version | head -n 1"))
		const want = "cgroup2fs\n0::/init.scope\nsystemd\n"
		if got := g.run(t, "stat -fc %%T /sys/fs/cgroup; cat /proc/1/cgroup /proc/1/comm"); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
		// Stockman must see to these itself.
		g.run(t, `if grep -w cpuset /sys/fs/cgroup/cgroup.subtree_control || grep -E '^(overlay|br_netfilter|vxlan) ' /proc/modules; then exit 1; fi`)
	})
	step("the package installs, and its unit starts", func(t *testing.T) {
		g.run(t, "dpkg -i '/mnt/%s'", filepath.Base(deb))
		g.run(t, `printf 'listen: :7443\nurl: https://%s:7443\n' >>/etc/stockman/server.yaml; systemctl enable --now stockman`, guestAddress)
		contains(t, g.run(t, "stockman version; systemctl show --property=NRestarts stockman"), version, "NRestarts=0\n")
	})
	step("a local machine becomes a cluster", func(t *testing.T) {
		g.write(t, "demo.yaml", localCluster)
		out := g.run(t, "stockman up -f demo.yaml")
		t.Log(out)
		contains(t, out, "Cluster demo is Ready")
		node := g.run(t, `stockman kubectl demo -- get nodes -o jsonpath='{.items[0].metadata.name} {.items[0].status.addresses[0].address}'`)
		onLocal.node, onLocal.address, _ = strings.Cut(node, " ")
	})
	step("a pod serves there, within its limits", func(t *testing.T) {
		image, err := rig.Output(exec.CommandContext(t.Context(), rig.Program(t, "examples/web"), "image"))
		rig.Must(t, err)
		g.write(t, "web.tar", image)
		g.run(t, "stockman image load demo web.tar")
		onLocal.create(t)
		onLocal.wantServing(t)
		onLocal.wantLimited(t, `/stockman-[^/]+/kubepods/burstable/pod[^/]+/[0-9a-f]+`)
		contains(t, g.await(t, "stockman kubectl demo -- exec inner -- web get http://inner.default.svc.cluster.local"), "Hello from pod inner")
	})
	step("the cluster outlives a reload of systemd and a restart of the unit", func(t *testing.T) {
		const serverPID = "systemctl show --property=MainPID --value stockman"
		was, were := g.run(t, serverPID), g.run(t, nodePIDs)
		g.run(t, "systemctl daemon-reload; systemctl restart stockman")
		contains(t, g.run(t, "stockman up"), "Cluster demo is Ready")
		if is, are := g.run(t, serverPID), g.run(t, nodePIDs); is == was || are != were {
			t.Errorf("the server was %q and is %q; the node's processes and controllers were %q and are %q", was, is, were, are)
		}
		onLocal.wantServing(t)
		contains(t, g.run(t, "stockman kubectl demo -- get pod inner"), " Running ")
	})
	step("the host itself joins, and systemd holds its pod's limits", func(t *testing.T) {
		g.run(t, "stockman join-command demo --address %s | sh", guestAddress)
		g.await(t, "pgrep --ns 1 -x kubelet")
		t.Log(g.run(t, "stockman up"))
		onHost.create(t)
		onHost.wantServing(t)
		onHost.wantLimited(t, `/kubepods.slice/kubepods-burstable.slice/[^/]+\.slice/cri-containerd-[0-9a-f]+\.scope`)
	})
	step("its pod outlives a restart of the agent's unit", func(t *testing.T) {
		were := g.run(t, nodePIDs)
		g.run(t, "systemctl daemon-reload; systemctl restart stockman-agent")
		contains(t, g.await(t, "stockman machine logs demo-guest kubelet"), "kubelet")
		contains(t, g.await(t, "stockman kubectl demo -- exec outer -- web get http://inner.default.svc.cluster.local"), "Hello from pod inner")
		if are := g.run(t, nodePIDs); are != were {
			t.Errorf("the nodes' processes were %q and are %q", were, are)
		}
	})
	step("removing both leaves no process or cgroup", func(t *testing.T) {
		g.run(t, "stockman machine remove demo-guest --yes")
		g.await(t, "! pgrep --ns 1 -x stockman-agent")
		g.run(t, "stockman down --purge --yes")
		if left := g.run(t, `pgrep -a 'stockman|etcd|kube|containerd|^web$' || true
			find /sys/fs/cgroup -maxdepth 1 -name 'stockman-*' -o -maxdepth 1 -name 'kubepods*'
			grep -w cpuset /sys/fs/cgroup/cgroup.subtree_control || true`); left != "" {
			t.Errorf("there is still:\n%s", left)
		}
	})
}
