//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// TestOutages cuts three members of etcd off from each other, takes their power, and
// lets their certificates expire.
func TestOutages(t *testing.T) {
	onlySoaking(t, "the simulator cuts machines off and takes their power")
	v := startVictim(t, rig.NewSite(t), threeMembers, "")
	v.Run(t, "image", "load", v.name, v.WebImage(t))
	v.suffers(t, "the leader is cut off from the server, and then from all", v.isolateLeader)
	v.suffers(t, "the API server's machine is cut off from the other members", v.isolateAPI)
	v.suffers(t, "every machine loses power at once", func(t *testing.T) {
		v.cutPower(t, func(p rig.Process) bool { return p.Machine != "" })
		v.wantServing(t, "first")
	})
	v.suffers(t, "so do the server and its store, with them", func(t *testing.T) {
		server := v.ServerPID(t)
		v.cutPower(t, func(p rig.Process) bool {
			return p.Machine != "" || p.PID == server || p.Name == "etcd" || strings.HasPrefix(p.Name, "kube-")
		})
		v.Run(t, "up", "--no-wait")
		v.wantServing(t, "second")
	})
	v.suffers(t, "every certificate expires while the machines are off", v.outlastCertificates)
}

// cut drops a host's packets, which in matches as they arrive and out as they leave.
func (v *victim) cut(t *testing.T, host, table, in, out string) (heal func()) {
	t.Helper()
	nft := func(script string) {
		_, err := v.in(t, "hit-"+host, "nft", script)
		rig.Must(t, err)
	}
	nft(fmt.Sprintf("table ip %s { chain arriving { type filter hook prerouting priority -300; %s drop; }; chain leaving { type filter hook postrouting priority 300; %s drop; }; }", table, in, out))
	return func() { nft("delete table ip " + table) }
}

func (v *victim) cutFromServer(t *testing.T, host string) (heal func()) {
	return v.cut(t, host, "no_server", fmt.Sprint("tcp sport ", rig.GatewayPort), fmt.Sprint("tcp dport ", rig.GatewayPort))
}

func (v *victim) cutFromMachines(t *testing.T, host string) (heal func()) {
	var others []string
	for _, other := range v.hosts {
		if other != host {
			others = append(others, v.address(t, other))
		}
	}
	set := "{ " + strings.Join(others, ", ") + " }"
	return v.cut(t, host, "no_machines", "ip saddr "+set, "ip daddr "+set)
}

func (v *victim) address(t *testing.T, host string) string {
	return v.Run(t, "kubectl", "--", "get", "machine", "hit-"+host, "-o", "jsonpath={.status.address}")
}

func (v *victim) isolateLeader(t *testing.T) {
	member := regexp.MustCompile(`(?m)^(\w+), .*//` + regexp.QuoteMeta(v.address(t, "b")) + `:`).FindStringSubmatch(v.etcdctl(t, "hit-a", "member", "list"))[1]
	v.etcdctl(t, "hit-a", "--endpoints=https://"+v.address(t, "b")+":2379,https://"+v.address(t, "c")+":2379", "move-leader", member)
	before := components(t)

	toServer := v.cutFromServer(t, "b")
	v.waitsFor(t, "machine hit-b: its agent is not connected")
	v.operate(t, "meanwhile", "RotateCertificates", "services: [kube-proxy]")
	v.waitsFor(t, "step Renew: waiting for hit-b")
	v.writer.awaitMore(t)

	toMachines := v.cutFromMachines(t, "b")
	testenv.Eventually(t, rig.Patience, "the others to take a write without it", func() error {
		return v.writer.write(t.Context(), fmt.Sprint("missed-", time.Now().UnixNano()), "")
	})
	v.kubectl(t, "wait", "node/b", "--for=condition=Ready=Unknown", "--timeout=4m")
	v.writer.awaitMore(t)
	v.wantVoters(t, "hit-a", 3)

	toMachines()
	toServer()
	v.awaitSuccess(t, "meanwhile")
	v.awaitWhole(t)
	contains(t, v.etcdctl(t, "hit-b", "get", "--consistency=s", "--keys-only", "--prefix", "/registry/configmaps/default/missed-"), "missed-")
	wantRestarts(t, before)
}

func (v *victim) isolateAPI(t *testing.T) {
	before := components(t)
	heal := v.cutFromMachines(t, "a")
	v.waitsFor(t, "does not answer", "machine hit-a: ")
	if v.writer.write(t.Context(), "minority", "") == nil {
		t.Error("a write was acknowledged with no quorum")
	}
	heal()
	v.awaitWhole(t)
	v.wantVoters(t, "hit-a", 3)
	// Those that hold a lease exit without it, as upstream means them to.
	delete(before, "a/kube-controller-manager")
	delete(before, "a/kube-scheduler")
	wantRestarts(t, before)
}

// cutPower freezes processes and then kills them, so that none sees another go. What
// they have written stays in the host's cache, whether or not they have synced it.
func (v *victim) cutPower(t *testing.T, doomed func(rig.Process) bool) {
	t.Helper()
	all := slices.DeleteFunc(rig.Processes(t), func(p rig.Process) bool { return !doomed(p) })
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, p := range all {
			_ = syscall.Kill(p.PID, signal) // it may have gone with its init
		}
	}
	testenv.Eventually(t, rig.Patience, "them to be gone", func() error {
		for _, left := range rig.Processes(t) {
			if slices.ContainsFunc(all, func(p rig.Process) bool { return p.PID == left.PID }) {
				return fmt.Errorf("%v is there", left)
			}
		}
		return nil
	})
}

// wantServing waits for machines to boot, and to run a new workload.
func (v *victim) wantServing(t *testing.T, workload string) {
	t.Helper()
	began := time.Now()
	awaitAgents(t, v.hosts...)
	v.awaitWhole(t)
	t.Logf("it was Ready, and took writes, after %s", time.Since(began).Round(time.Second))
	v.wantVoters(t, "hit-a", 3)
	v.wantWork(t, workload)
}

func (v *victim) outlastCertificates(t *testing.T) {
	const lifetime = 90 * time.Second
	v.patchSpec(t, fmt.Sprintf(`{"certificates":{"lifetime":%q}}`, lifetime))
	testenv.Eventually(t, rig.Patience, "every certificate to be short-lived", func() error {
		for path, cert := range heldCertificates(t) {
			if time.Until(cert.NotAfter) > lifetime {
				return fmt.Errorf("%s lasts until %s", path, cert.NotAfter)
			}
		}
		return nil
	})
	v.awaitWhole(t)
	for _, host := range v.hosts {
		v.Run(t, "machine", "stop", "hit-"+host, "--no-wait")
	}
	testenv.Eventually(t, rig.Patience, "the machines to be off", func() error {
		if left := components(t); len(left) > 0 {
			return fmt.Errorf("these run: %v", left)
		}
		return nil
	})
	<-time.After(lifetime) // outlasting them is what is being tested
	v.waitsFor(t, " expired at ", "it is replaced once the machine's agent connects")
	for _, host := range v.hosts {
		v.Run(t, "machine", "start", "hit-"+host, "--no-wait")
	}
	v.wantServing(t, "third")
	v.Run(t, "kubectl", "--", "wait", "--for=condition=CertificatesCurrent", "--timeout=4m", "cluster/"+v.name)
}
