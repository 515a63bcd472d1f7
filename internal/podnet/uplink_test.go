//go:build linux

package podnet

import (
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/flannel-io/flannel/pkg/subnet"

	"stockman.dev/stockman/internal/testenv"
)

func TestTheUplinkHasAnAddressOfEachFamily(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.Must(t, exec.Command("sh", "-ec", `ip link add front type veth peer back; ip link add bare type bridge
		for address in 198.51.100.1/24 198.51.100.7/24; do ip address add $address dev front; done
		ip address add 2001:db8::7/64 dev front nodad
		ip address add 192.0.2.1/32 dev back; ip address add 192.0.2.7/24 dev back; ip address add 2001:db8:1::7/64 dev back nodad`).Run())
	t.Cleanup(func() { testenv.Must(t, exec.Command("sh", "-ec", "ip link delete front; ip link delete bare").Run()) })
	for name, want := range map[string]string{
		"": "front 198.51.100.7 2001:db8::7", "back": "back 192.0.2.7 2001:db8:1::7", "bare": "bare has no IPv6 address", "eth9": "has no interface eth9",
	} {
		uplink, err := findUplink(name, []netip.Addr{netip.MustParseAddr("2001:db8::7"), netip.MustParseAddr("198.51.100.7")})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s %s", uplink.IfaceName, uplink.ExtAddr, uplink.ExtV6Addr)
		}
		if !strings.Contains(got, want) {
			t.Errorf("for %q got %q, want %q", name, got, want)
		}
	}
}

func TestPodsMTULeavesRoomForTheBackend(t *testing.T) {
	for _, c := range []struct {
		backend     string
		ipv6        bool
		link, asked int
		want        string
	}{
		{"vxlan", false, 1500, 0, "1450 <nil>"},
		{"vxlan", true, 1500, 0, "1430 <nil>"},
		{"host-gw", true, 9000, 0, "9000 <nil>"},
		{"vxlan", false, 1500, 1450, "1450 <nil>"},
		{"vxlan", false, 1500, 1451, "at most 1450"},
		{"vxlan", true, 1349, 0, "IPv6 needs 1280"},
	} {
		if got := fmt.Sprintln(podMTU(c.asked, &subnet.Config{BackendType: c.backend, EnableIPv6: c.ipv6}, &net.Interface{MTU: c.link})); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnIPv6StackPreparesItsHost(t *testing.T) {
	testenv.NeedRoot(t)
	shell := func(script string) string {
		out, err := exec.Command("sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	shell("ip link add up6 type veth peer far6; ip link set up6 up; ip link set far6 up; ip address add 2001:db8:6::1/64 dev up6 nodad; ip6tables -P FORWARD DROP")
	t.Cleanup(func() { shell("ip link delete up6; nft flush ruleset ip6") })
	link, err := net.InterfaceByName("up6")
	testenv.Must(t, err)
	s := stack{ipv6, "fd00:42::/56", "fd00:42::/64", netip.MustParsePrefix("fd00:43::/112"), link.Index, net.ParseIP("2001:db8:6::1")}
	for range 2 {
		testenv.Must(t, s.masquerade(t.Context()))
		testenv.Must(t, s.allowForwarding(t.Context()))
		testenv.Must(t, s.routeServices())
	}
	got := shell("nft list table ip6 stockman-pods; ip6tables -S; ip -6 route get fd00:43::1")
	for _, want := range []string{"ip6 saddr fd00:42::/64 ", "-d fd00:42::/56 -j ACCEPT", "dev up6 "} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
}
