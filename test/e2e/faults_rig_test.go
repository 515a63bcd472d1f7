//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// A shape gives the roles of machines a, b and so on. None has a second API server,
// since three would starve on two cores.
type shape []string

var (
	oneMachine   = shape{"etcd, control-plane, worker"}
	withWorker   = shape{"etcd, control-plane", "worker"}
	threeMembers = shape{"etcd, control-plane, worker", "etcd", "etcd"}
)

// victim is a cluster that faults are done to while a writer runs.
type victim struct {
	*cluster
	writer *writer
	// store is the server's own API.
	store *kubernetes.Clientset
	// hosts are the names of its nodes. A Machine's has "hit-" before that.
	hosts []string
}

// startVictim needs a running server if the version is not "", which is the built-in one.
func startVictim(t *testing.T, site *rig.Site, roles shape, version string) *victim {
	v := &victim{}
	var pools []string
	for i, role := range roles {
		host := string(rune('a' + i))
		v.hosts, pools = append(v.hosts, host), append(pools, fmt.Sprintf("{name: %s, roles: [%s], local: {hosts: [{name: %[1]s}]}}", host, role))
	}
	site.Run(t, "up", "--nat=false", "-f", site.File(t, "hit.yaml", fmt.Sprintf(
		"{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: hit}, spec: {kubernetesVersion: %q, selfManaged: {pools: [%s]}}}", version, strings.Join(pools, ", "))))
	v.cluster, v.store = connect(t, site, "hit"), rig.Clientset(t, site.Run(t, "kubeconfig"))
	v.writer = startWriter(t, v.api)
	v.writer.awaitMore(t)
	return v
}

// suffers runs a fault as a step. Afterwards the cluster must be Ready, take writes, and
// hold all that it has acknowledged.
func (v *victim) suffers(t *testing.T, name string, fault func(*testing.T)) {
	t.Helper()
	step(t, name, func(t *testing.T) {
		defer func() {
			if t.Failed() {
				t.Log(v.Try(t, "status", v.name))
			}
		}()
		fault(t)
		v.awaitWhole(t)
		v.writer.check(t)
	})
}

// awaitWhole asks for a write first, since a status may be from before the fault.
func (v *victim) awaitWhole(t *testing.T) {
	t.Helper()
	v.writer.awaitMore(t)
	v.awaitReady(t)
	v.writer.awaitMore(t)
}

func (v *victim) patchSpec(t *testing.T, selfManaged string) {
	t.Helper()
	v.Run(t, "kubectl", "--", "patch", "cluster", v.name, "--type=merge", "-p", `{"spec":{"selfManaged":`+selfManaged+`}}`)
}

// operate creates an Operation, whose spec may have more fields.
func (v *victim) operate(t *testing.T, name, kind string, more ...string) {
	t.Helper()
	v.Run(t, "kubectl", "--", "create", "-f", v.File(t, "operation.yaml", fmt.Sprintf(
		"---\n{apiVersion: stockman.dev/v1, kind: Operation, metadata: {name: %s}, spec: {clusterName: %s, type: %s, %s}}", name, v.name, kind, strings.Join(more, ", "))))
}

func (v *victim) awaitSuccess(t *testing.T, operation string) {
	t.Helper()
	v.Run(t, "kubectl", "--", "wait", "--for=condition=Succeeded", "--timeout=4m", "operation/"+operation)
}

func (v *victim) killServer(t *testing.T) {
	t.Helper()
	rig.Must(t, syscall.Kill(v.ServerPID(t), syscall.SIGKILL))
	testenv.Eventually(t, rig.Patience, "the server to be gone", func() error {
		if pid, err := statefile.Holder(string(v.Home)); pid != 0 || err != nil {
			return errors.Join(errors.New("it holds its folder"), err)
		}
		return nil
	})
}

// awaitAgents returns the IDs of the hosts' agents, once each has a connection to the
// gateway. It asks the kernel, since a status lags.
func awaitAgents(t *testing.T, hosts ...string) map[string]int {
	t.Helper()
	established, agents := fmt.Sprintf(":%04X 01 ", rig.GatewayPort), map[string]int{}
	testenv.Eventually(t, rig.Patience, "the agents to connect", func() error {
		clear(agents)
		for _, p := range rig.Processes(t) {
			if p.IsAgent() && p.Leader && slices.Contains(hosts, p.Machine) {
				if sockets, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", p.PID)); strings.Contains(string(sockets), established) { // it may have ended
					agents[p.Machine] = p.PID
				}
			}
		}
		if len(agents) < len(hosts) {
			return fmt.Errorf("of %v, these have: %v", hosts, agents)
		}
		return nil
	})
	return agents
}
