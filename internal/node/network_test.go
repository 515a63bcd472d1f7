//go:build linux

package node_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func TestKubeProxysRulesAreRemovedOnlyBetweenModes(t *testing.T) {
	r := newRig(t)
	script := "#!/bin/sh\ncd " + r.dir + "\necho $* >>calls\n[ $1 != --cleanup ] || exit 0\necho $$ >>kube-proxy.pids\nread line <never\n"
	program := digest.FromString(script).String()
	configure := func(args ...string) {
		config := r.config("other")
		if config.Programs[protocol.Proxy] = program; args != nil {
			config.Processes = append(config.Processes, protocol.Process{Name: protocol.Proxy, Program: protocol.Proxy, Args: args})
		}
		r.configure(config)
		r.must(r.PutBlob(program, strings.NewReader(script)))
	}
	configure("--proxy-mode=ipvs")
	r.awaitRun(protocol.Proxy, 1)
	configure("--proxy-mode=ipvs", "--v=2")
	r.awaitRun(protocol.Proxy, 2)
	configure("--proxy-mode=iptables")
	r.awaitRun(protocol.Proxy, 3)
	configure()
	r.await("the second cleanup", func(protocol.Report) bool { return strings.Count(string(r.read(r.path("calls"))), "cleanup") == 2 })
	configure("--proxy-mode=nftables")
	r.awaitRun(protocol.Proxy, 4)
	const want = "--proxy-mode=ipvs\n--proxy-mode=ipvs --v=2\n--cleanup\n--proxy-mode=iptables\n--cleanup\n--proxy-mode=nftables\n"
	if got := string(r.read(r.path("calls"))); got != want || len(r.pids("other")) != 1 {
		t.Errorf("the other process has run as %v, and kube-proxy with:\n%s", r.pids("other"), got)
	}
}

func TestKubeProxyFindsNoEndpointChainThatWasEmptied(t *testing.T) {
	testenv.NeedRoot(t)
	r := startRig(t)
	r.must(exec.Command("nft", `table ip kube-proxy {
		chain endpoint-A7HWKF7W-default/kubernetes/tcp/https__10.0.0.2/6443 {}
		chain endpoint-VURKJ34N-shop/web/tcp/http__10.42.0.8/80 { meta l4proto tcp counter; }
		chain firewall-check {}
	}
	table ip6 kube-proxy {
		chain endpoint-B7HWKF7W-shop/web/tcp/__fd00..8/80 {}
	}`).Run())
	t.Cleanup(func() { r.must(exec.Command("nft", "delete table ip kube-proxy; delete table ip6 kube-proxy").Run()) })
	script := "#!/bin/sh\ncd " + r.dir + "\nnft list chains >found\necho $$ >>kube-proxy.pids\nread line <never\n"
	config := r.config("other")
	config.Programs[protocol.Proxy] = digest.FromString(script).String()
	config.Processes = append(config.Processes, protocol.Process{Name: protocol.Proxy, Program: protocol.Proxy, Args: []string{"--proxy-mode=nftables"}})
	r.configure(config)
	r.must(r.PutBlob(config.Programs[protocol.Proxy], strings.NewReader(script)))
	r.awaitRun(protocol.Proxy, 1)
	if found := string(r.read(r.path("found"))); strings.Contains(found, "7HWKF7W") || !strings.Contains(found, "VURKJ34N") || !strings.Contains(found, "firewall-check") {
		t.Errorf("it found:\n%s", found)
	}
}

func TestIPv6ForwardingLeavesAHostItsRouters(t *testing.T) {
	testenv.NeedRoot(t)
	r := startRig(t)
	r.must(exec.Command("sh", "-ec", "ip link add lan type veth peer fixed; echo 0 >/proc/sys/net/ipv6/conf/fixed/accept_ra").Run())
	t.Cleanup(func() {
		r.must(exec.Command("sh", "-ec", "ip link delete lan; echo 0 >/proc/sys/net/ipv6/conf/all/forwarding").Run())
	})
	config := r.config("a")
	config.Sysctls = map[string]string{"net/ipv6/conf/all/forwarding": "1"}
	r.configure(config)
	r.awaitRun("a", 1)
	for setting, want := range map[string]string{"lan/forwarding": "1\n", "lan/accept_ra": "2\n", "fixed/accept_ra": "0\n", "default/accept_ra": "1\n"} {
		if got := string(r.read("/proc/sys/net/ipv6/conf/" + setting)); got != want {
			t.Errorf("%s is %q, want %q", setting, got, want)
		}
	}
}
