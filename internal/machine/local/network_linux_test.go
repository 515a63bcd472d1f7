package local

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/testenv"
)

const hostOutside = "192.0.2.1"

func gatewayOf(t *testing.T, h *Host) place {
	t.Helper()
	address, err := h.Network(t.Context())
	testenv.Must(t, err)
	return hostAt(t, address)
}

// filter makes the host drop everything, as Docker and ufw together do.
func filter(t *testing.T, iptables string) {
	policy := "for chain in INPUT FORWARD OUTPUT; do " + iptables + " -P $chain %s; done"
	onHost(t, fmt.Sprintf(policy, "DROP"))
	t.Cleanup(func() { onHost(t, fmt.Sprintf(policy, "ACCEPT")+"; nft flush ruleset") })
}

// makeRouter turns forwarding on for the whole of the tests' namespace.
func makeRouter(t *testing.T) {
	testenv.Must(t, writeSwitch(ipForward, true))
	t.Cleanup(func() { testenv.Must(t, writeSwitch(ipForward, false)) })
}

func TestNAT(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T){
		"plain host":                    func(*testing.T) {},
		"router":                        makeRouter,
		"router dropping with iptables": func(t *testing.T) { makeRouter(t); filter(t, "iptables-nft") },
		"dropping with legacy iptables": func(t *testing.T) { filter(t, "iptables-legacy") },
	} {
		t.Run(name, func(t *testing.T) {
			outside := uplink(t)
			prepare(t)
			testenv.Must(t, writeSwitch("/proc/sys/net/bridge/bridge-nf-call-iptables", true))
			h := newHost(t, Options{NAT: true})
			start(t, h, "a", "b")
			a, b, bridge := machineAt(t, h, "a"), machineAt(t, h, "b"), gatewayOf(t, h)
			check := func() {
				t.Helper()
				reachesDirectly(t, a, b)
				reachesDirectly(t, a, bridge)
				reachesDirectly(t, bridge, a)
				blocked(t, outside, a)
			}
			check()
			reaches(t, a, outside, hostOutside)

			// Pods' traffic crosses the bridge with their own addresses.
			b.sh(t, "ip addr add 10.42.1.1/32 dev lo")
			a.sh(t, "ip route add 10.42.1.0/24 via "+b.address.String())
			reachesDirectly(t, a, place{b.namespace, netip.MustParseAddr("10.42.1.1")})

			settled := testenv.Footprint(t)
			gatewayOf(t, h)
			testenv.AssertUnchanged(t, settled)

			gatewayOf(t, Open(h.dir, Options{NAT: false}))
			check()
			blocked(t, a, outside)
			blocked(t, a, hostAt(t, netip.MustParseAddr(hostOutside)))

			gatewayOf(t, h)
			reaches(t, a, outside, hostOutside)
		})
	}
}

func TestMachinesReachEachOtherOverIPv6(t *testing.T) {
	filter(t, "ip6tables-nft")
	testenv.Must(t, writeSwitch("/proc/sys/net/bridge/bridge-nf-call-ip6tables", true))
	h := newHost(t, Options{})
	start(t, h, "a", "b")
	a, b := machineAt(t, h, "a"), machineAt(t, h, "b")
	a.address, b.address = uniqueLocal(a.address), uniqueLocal(b.address)
	reachesDirectly(t, a, b)
}

func TestNATOpensNoRouteForOthers(t *testing.T) {
	outside := uplink(t)
	office := neighbour(t, "office", "198.51.100.2")
	onHost(t, "ip addr add 198.51.100.1/24 dev office")
	h := newHost(t, Options{NAT: true})
	start(t, h, "a")
	reaches(t, machineAt(t, h, "a"), office, "198.51.100.1")
	blocked(t, outside, office)
	blocked(t, office, outside)
	equal(t, "ip_forward", onHost(t, "cat "+ipForward), "0")
}

func TestNATSparesTheHostsOwnBridge(t *testing.T) {
	one, two := neighbour(t, "one", "192.0.2.2"), neighbour(t, "two", "192.0.2.3")
	onHost(t, `ip link add lan type bridge; ip link set one master lan; ip link set two master lan
		ip addr add 192.0.2.1/24 dev lan; ip link set lan up`)
	t.Cleanup(func() { testenv.Must(t, removeLink("lan")) })
	h := newHost(t, Options{NAT: true})
	start(t, h, "a")
	reaches(t, machineAt(t, h, "a"), one, hostOutside)
	reachesDirectly(t, one, two)

	one.sh(t, "ip route add 192.0.2.3/32 via "+hostOutside)
	blocked(t, one, two)
}

func TestForwardingTurnedOnByAnotherProgramStaysOn(t *testing.T) {
	outside := uplink(t)
	office := neighbour(t, "office", "198.51.100.2")
	onHost(t, "ip addr add 198.51.100.1/24 dev office")
	h := anotherHost(t, Options{NAT: true})
	gatewayOf(t, h)
	makeRouter(t)
	gatewayOf(t, h)
	reachesDirectly(t, office, outside)
	testenv.Must(t, h.Down(t.Context()))
	reachesDirectly(t, office, outside)
}

func TestTwoHosts(t *testing.T) {
	outside := uplink(t)
	filter(t, "iptables-nft")
	first := newHost(t, Options{NAT: true})
	second := anotherHost(t, Options{NAT: true})
	start(t, first, "a")
	start(t, second, "a")
	one, two := machineAt(t, first, "a"), machineAt(t, second, "a")
	reaches(t, one, outside, hostOutside)
	reaches(t, two, outside, hostOutside)
	blocked(t, one, two)

	testenv.Must(t, first.Down(t.Context()))
	equal(t, "the second Host's machine runs", second.Running("a"), true)
	reaches(t, two, outside, hostOutside)
	testenv.Must(t, second.Down(t.Context()))
	equal(t, "forwarding", onHost(t, "cat "+forwardingSetting("uplink")), "0")
}

func TestMTUFollowsTheUplink(t *testing.T) {
	uplink(t)
	onHost(t, "ip link set uplink mtu 1380")
	h := newHost(t, Options{NAT: true})
	start(t, h, "a")
	equal(t, "the machine's MTU", sh(t, h, "a", "cat /sys/class/net/eth0/mtu"), "1380")
	equal(t, "the bridge's MTU", onHost(t, "cat /sys/class/net/"+h.bridgeName()+"/mtu"), "1380")
}

func TestSubnetAvoidsTheHostsRoutes(t *testing.T) {
	uplink(t)
	onHost(t, `ip route add 10.0.0.0/8 dev uplink table 52; ip route add 128.0.0.0/1 dev uplink
		ip addr add 172.16.0.1/12 dev uplink noprefixroute`)
	h := newHost(t, Options{})
	address := gatewayOf(t, h).address
	equal(t, address.String()+" is in the free range", netip.MustParsePrefix("192.168.128.0/17").Contains(address), true)

	testenv.Must(t, h.Down(t.Context()))
	onHost(t, "ip route add 192.168.0.0/16 dev uplink")
	_, err := h.Network(t.Context())
	wantError(t, err, "now overlaps the route to 192.168.0.0/16")
	onHost(t, "ip route del 192.168.0.0/16 dev uplink")
	equal(t, "address", gatewayOf(t, h).address, address)
}

func TestChooseSubnet(t *testing.T) {
	for _, cluster := range []string{"10.42.0.0/16", "10.43.0.0/16", "10.96.0.0/12", "10.244.0.0/16"} {
		for _, within := range ranges {
			equal(t, fmt.Sprint(within, " overlaps ", cluster), within.Overlaps(netip.MustParsePrefix(cluster)), false)
		}
	}
	var claims []claim
	for _, within := range ranges {
		subnet, err := chooseSubnet("seed", claims)
		testenv.Must(t, err)
		equal(t, fmt.Sprint(subnet, " is aligned in ", within), within.Overlaps(subnet) && subnet == subnet.Masked(), true)
		claims = append(claims, claim{prefix: within})
	}
	_, err := chooseSubnet("seed", claims)
	wantError(t, err, "no free /22 subnet")
}

func TestFindResolvers(t *testing.T) {
	for _, c := range []struct{ own, behindStub, want string }{
		{"# note\nnameserver 192.0.2.1\nnameserver ::1\nsearch a b\n", "nameserver 192.0.2.9\n", "nameserver 192.0.2.1\nsearch a b\n"},
		{"nameserver 127.0.0.53\nsearch stub\n", "nameserver 2001:db8::1\nnameserver 192.0.2.9\n", "nameserver 192.0.2.9\n"},
		{"nameserver 127.0.0.1\nnameserver\nnameserver nonsense", "", ""},
	} {
		dir := t.TempDir()
		files := []string{dir + "/absent", dir + "/own", dir + "/behind"}
		testenv.Must(t, os.WriteFile(files[1], []byte(c.own), 0o600))
		testenv.Must(t, os.WriteFile(files[2], []byte(c.behindStub), 0o600))
		equal(t, strings.TrimSpace(c.own), string(findResolvers(files).render()), c.want)
	}
}
