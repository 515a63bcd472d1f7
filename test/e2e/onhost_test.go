//go:build linux

package e2e

import (
	"strings"
	"testing"

	"stockman.dev/stockman/test/rig"
)

// testOnHost uses what root has on a machine. It needs neither a server nor agents.
func testOnHost(t *testing.T, c *cluster, controlPlane, worker string) {
	run := func(machine string, argv ...string) string {
		t.Helper()
		out, err := c.in(t, machine, argv...)
		rig.Must(t, err)
		return out
	}
	status := run(controlPlane, "stockman-agent", "status")
	contains(t, strings.Join(strings.Fields(status), " "), "/"+controlPlane, "Agent: running", "ready kube-apiserver", "leader, term", "CERTIFICATE EXPIRES etcd-server 20")
	if contains(t, run(worker, "stockman-agent", "status"), "kubelet"); strings.Contains(status, "not r") {
		t.Errorf("a healthy machine's status is:\n%s", status)
	}

	contains(t, run(worker, "stockman-agent", "logs", "--tail=-1"), "connected to the server")
	if log := run(controlPlane, "stockman-agent", "logs", "etcd", "--tail", "2"); strings.Count(log, `{"level"`) != 2 {
		t.Errorf("two lines of etcd's log are:\n%s", log)
	}
	refusedWith(t, `no log of "etcd"`, "kubelet")(c.in(t, worker, "stockman-agent", "logs", "etcd"))

	const asAdmin = `stockman-agent kubeconfig >/run/admin && ` + agentDir + `/bin/kubectl --kubeconfig=/run/admin auth can-i '*' '*'; rm /run/admin`
	contains(t, run(controlPlane, "sh", "-c", asAdmin), "yes")
	refusedWith(t, "run this on a control-plane machine")(c.in(t, worker, "stockman-agent", "kubeconfig"))

	contains(t, run(controlPlane, "stockman-agent", "etcdctl", "member", "list"), ", started, ")
	contains(t, run(controlPlane, "stockman-agent", "etcdctl", "--endpoints", "https://127.0.0.1:2378", "endpoint", "status"), ":2378")
	refusedWith(t, "role etcd")(c.in(t, worker, "stockman-agent", "etcdctl", "member", "list"))
}
