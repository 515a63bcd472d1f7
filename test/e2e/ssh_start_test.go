//go:build linux

package e2e

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/test/rig"
)

// testBadStart makes the cluster with a fault on nearly every host, and mends
// them in turn. Only a changed host key needs a change to the file.
func testBadStart(t *testing.T, e *estate) {
	walled, off, sound := e.control[0], e.control[1], e.control[2]
	used, full := e.workers[0], e.workers[1]
	startBastion := e.bastion.StopSSH(t)
	openWall := walled.BlockServer(t)
	off.Kill(t)
	e.setKey(t, "control-key", e.network.Key)
	e.setKey(t, "work-key", rig.NewKey(t))
	freePort, openPeer := used.TakePort(t, 10250), used.BlockPeer(t, sound, 6443)
	used.Run(t, "mkdir -p /var/lib/rancher/rke2/agent; touch /var/lib/rancher/rke2/agent/kubelet.kubeconfig")
	full.LimitDisk(t, 1)

	step(t, "a dead bastion is named", func(t *testing.T) {
		e.apply(t, "--no-wait")
		for _, h := range []*rig.Host{sound, used} {
			e.awaitCause(t, h, "bastion", e.bastion.Address.String())
		}
		contains(t, e.Run(t, "status", "prod"), "machine prod-cp-3: ", "bastion")
		startBastion(t)
		e.awaitMachine(t, machineOf(sound), v1.ConditionAgentConnected)
	})

	step(t, "a host that cannot reach the server is told from one that is down", func(t *testing.T) {
		const noServer = "cannot reach the server"
		e.awaitCause(t, walled, noServer, e.network.Server.String())
		if said := e.awaitCause(t, off, off.Address.String(), "down"); strings.Contains(said, noServer) {
			t.Errorf("a host that is off is said to be up: %s", said)
		}
		openWall(t)
		off.Boot(t)
	})

	step(t, "a wrong key holds up only its own pool", func(t *testing.T) {
		for _, h := range e.workers {
			e.awaitCause(t, h, h.Address.String(), "work-key", rig.User)
		}
		e.awaitCluster(t, "the control plane", func(s v1.ClusterStatus) bool {
			return meta.IsStatusConditionTrue(s.Conditions, v1.ConditionAvailable) && len(s.EtcdMembers) == 3
		})
		for _, h := range e.control {
			e.awaitMachine(t, machineOf(h), v1.ConditionReady)
		}
		e.setKey(t, "work-key", e.network.Key)
	})
	control := components(t)

	step(t, "a full disk is named", func(t *testing.T) { e.awaitCause(t, full, full.Address.String(), "space") })

	step(t, "a changed host key is refused until the file gives it", func(t *testing.T) {
		full.ChangeKey(t)
		e.awaitCause(t, full, full.Address.String(), "host key", ssh.FingerprintSHA256(full.Key.PublicKey()))
		e.pinned = append(e.pinned, full)
		e.apply(t, "--no-wait")
		e.awaitCause(t, full, "space")
		full.LimitDisk(t, 20<<10)
	})

	step(t, "preflight names every problem at once", func(t *testing.T) {
		e.awaitCause(t, used, "10250", "6443", sound.Name, "/var/lib/rancher/rke2")
		e.awaitMachine(t, machineOf(full), v1.ConditionReady)
		if pid := components(t)[used.Name+"/kubelet"]; pid != 0 {
			t.Error("check-first: a kubelet runs over another Kubernetes' data")
		}
		freePort(t)
		openPeer(t)
		used.Run(t, "rm -r /var/lib/rancher")
	})

	step(t, "each recovers by itself, and the others were left alone", func(t *testing.T) {
		e.awaitReady(t)
		wantRestarts(t, control)
	})
}
