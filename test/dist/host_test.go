//go:build linux

package dist

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"stockman.dev/stockman/test/rig"
)

const limitedPod = `
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
  - name: web
    image: localhost/web:1
    imagePullPolicy: Never
    resources:
      requests: {cpu: 100m, memory: 32Mi}
      limits: {cpu: 500m, memory: 128Mi}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080, nodePort: 30080}]
`

var podCgroup = regexp.MustCompile(`^0::(/stockman-[^/]+/kubepods/burstable/pod[^/]+/[0-9a-f]+)\n$`)

// wantLimited reads the kernel's own account of limitedPod's process.
func wantLimited(t *testing.T, g guest) {
	t.Helper()
	membership := g.run(t, "cat /proc/$(pgrep -ox web)/cgroup")
	group := podCgroup.FindStringSubmatch(membership)
	if group == nil {
		t.Fatalf("the pod is in the cgroup %q, want one like %s", membership, podCgroup)
	}
	// The container's, and then the pod's.
	const want = "50000 100000\n134217728\n"
	if got := g.run(t, "cd '/sys/fs/cgroup%s'; cat cpu.max memory.max ../cpu.max ../memory.max", group[1]); got != want+want {
		t.Errorf("the limits of the container and its pod are\n%swant for each\n%s", got, want)
	}
}

// TestOnAUsersHost follows docs/install.md on a system with Debian's own kernel, whose
// cgroups are v2 and belong to systemd, and whose modules are not loaded.
func TestOnAUsersHost(t *testing.T) {
	deb, version := built(t, ".deb")
	g := bootGuest(t)
	timed := func(name string, f func(*testing.T)) {
		step(t, name, func(t *testing.T) {
			f(t)
			t.Logf("by its own clock the guest has been up for %s s", strings.Fields(g.run(t, "cat /proc/uptime"))[0])
		})
	}
	var nodeAddress string
	wantServing := func(t *testing.T) {
		contains(t, g.await(t, "curl -fs --max-time 5 http://%s:30080", nodeAddress), "Hello from pod web")
		wantLimited(t, g)
	}

	timed("it has only cgroup v2, and systemd", func(t *testing.T) {
		t.Log(g.run(t, "uname -sr; systemctl --version | head -n 1; runc --version | head -n 1"))
		const want = "cgroup2fs\n0::/init.scope\nsystemd\n"
		if got := g.run(t, "stat -fc %%T /sys/fs/cgroup; cat /proc/1/cgroup /proc/1/comm"); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
		// Stockman must see to these itself.
		g.run(t, `if grep -w cpuset /sys/fs/cgroup/cgroup.subtree_control || grep -E '^(overlay|br_netfilter|vxlan) ' /proc/modules; then exit 1; fi`)
	})
	timed("the package installs, and its unit starts", func(t *testing.T) {
		g.run(t, "dpkg -i '/mnt/%s'", filepath.Base(deb))
		g.run(t, `printf 'listen: :7443\nurl: https://%s:7443\n' >>/etc/stockman/server.yaml; systemctl enable --now stockman`, guestAddress)
		contains(t, g.run(t, "stockman version; systemctl show --property=NRestarts stockman"), version, "NRestarts=0\n")
	})
	timed("a local machine becomes a cluster", func(t *testing.T) {
		g.write(t, "demo.yaml", localCluster)
		out := g.run(t, "stockman up -f demo.yaml")
		t.Log(out)
		contains(t, out, "Cluster demo is Ready")
		nodeAddress = g.run(t, `stockman kubectl demo -- get nodes -o jsonpath='{.items[0].status.addresses[0].address}'`)
	})
	timed("a pod serves there, within its limits", func(t *testing.T) {
		image, err := rig.Output(exec.CommandContext(t.Context(), rig.Program(t, "examples/web"), "image"))
		rig.Must(t, err)
		g.write(t, "web.tar", image)
		g.write(t, "pod.yaml", limitedPod)
		g.run(t, "stockman image load demo web.tar; stockman kubectl demo -- create --validate=false -f pod.yaml")
		wantServing(t)
		contains(t, g.await(t, "stockman kubectl demo -- exec web -- web get http://web.default.svc.cluster.local"), "Hello from pod web")
	})
	timed("the cluster outlives a reload of systemd and a restart of the unit", func(t *testing.T) {
		const (
			serverPID = "systemctl show --property=MainPID --value stockman"
			// Only the machine's processes, since the server's store has an etcd too.
			node = `cd /sys/fs/cgroup/stockman-*; cat cgroup.subtree_control
				pgrep -lx 'etcd|kube-apiserver|kubelet|containerd|coredns|web' | while read -r pid name; do
					! grep -q ^0::/stockman- /proc/$pid/cgroup || echo $name $pid
				done`
		)
		was, were := g.run(t, serverPID), g.run(t, node)
		contains(t, were, "cpuset cpu ", "\netcd ", "\nkube-apiserver ", "\nkubelet ", "\nweb ")
		g.run(t, "systemctl daemon-reload; systemctl restart stockman")
		// This goes through the new server, so the machine's agent has found it.
		contains(t, g.await(t, "stockman kubectl demo -- get pod web"), " Running ")
		contains(t, g.run(t, "stockman up"), "Cluster demo is Ready")
		if is, are := g.run(t, serverPID), g.run(t, node); is == was || are != were {
			t.Errorf("the server was %q and is %q; the node's controllers and processes were %q and are %q", was, is, were, are)
		}
		wantServing(t)
	})
	timed("down leaves no process or cgroup, and gives the controllers back", func(t *testing.T) {
		g.run(t, "stockman down")
		if left := g.run(t, `find /sys/fs/cgroup -maxdepth 1 -name 'stockman-*'
			pgrep -a 'stockman|etcd|kube|containerd|^web$' || true
			grep -w cpuset /sys/fs/cgroup/cgroup.subtree_control || true`); left != "" {
			t.Errorf("there is still:\n%s", left)
		}
	})
}
