//go:build linux

package netpolicy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netns"

	"stockman.dev/stockman/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const patience = time.Minute

func shell(t testing.TB, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// buildNetwork makes the test's namespace a node. Each local pod has a namespace on its
// bridge, and all other hosts share one beyond its uplink.
func buildNetwork(t *testing.T) {
	testenv.NeedRoot(t)
	script := `cd /proc/sys/net
		for on in ipv4/ip_forward ipv6/conf/all/forwarding bridge/bridge-nf-call-iptables bridge/bridge-nf-call-ip6tables; do echo 1 >$on; done
		echo 0 >ipv6/conf/default/accept_dad
		space() { ip netns add $1; ip netns exec $1 sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
			ip link add $1 up type veth peer eth0 netns $1; ip -n $1 link set eth0 up; ip -n $1 link set lo up; }
		ip link add cni0 up address 02:00:00:00:00:01 type bridge; ip addr add 10.42.0.1/24 dev cni0; ip addr add fd42::1/64 dev cni0 nodad
		space beyond; ip addr add 192.0.2.1/24 dev beyond; ip addr add 2001:db8::1/64 dev beyond nodad
		ip route add default via 192.0.2.2; ip route add default via 2001:db8::2
	`
	const configure = "ip -n %[1]s addr add %[2]s/24 dev eth0; ip -n %[1]s addr add %[3]s/64 dev eth0 nodad\n"
	const route = "ip -n %[1]s route add default via %[2]s; ip -n %[1]s route add default via %[3]s\n"
	for _, h := range slices.Concat(outside, remote) {
		script += fmt.Sprintf(configure, "beyond", h[0], h[1])
	}
	script += fmt.Sprintf(route, "beyond", "192.0.2.1", "2001:db8::1")
	for _, h := range local {
		name := spaceOf(h[0])
		script += fmt.Sprintf("space %[1]s; ip link set %[1]s master cni0; bridge link set dev %[1]s hairpin on\n", name) +
			fmt.Sprintf(configure, name, h[0], h[1]) + fmt.Sprintf(route, name, gateway[0], gateway[1])
	}
	t.Cleanup(func() {
		shell(t, "nft flush ruleset; ip link del cni0; for name in $(ls /run/netns); do ip link del $name; ip netns del $name; done")
	})
	shell(t, script)
}

// spaceOf is empty for the node.
func spaceOf(address netip.Addr) string {
	if i := slices.IndexFunc(local, func(h host) bool { return slices.Contains(h[:], address) }); i >= 0 {
		return fmt.Sprint("pod", i)
	}
	if slices.Contains(gateway[:], address) {
		return ""
	}
	return "beyond"
}

// at opens a socket in the namespace that has an address.
func at[Socket any](address netip.Addr, open func() (Socket, error)) (socket Socket, err error) {
	if spaceOf(address) == "" {
		return open()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := netns.Get()
	if err != nil {
		return socket, err
	}
	defer home.Close()
	space, err := netns.GetFromName(spaceOf(address))
	if err != nil {
		return socket, err
	}
	defer space.Close()
	if err := netns.Set(space); err != nil {
		return socket, err
	}
	socket, err = open()
	return socket, errors.Join(err, netns.Set(home))
}

// serve greets each caller of the hosts' port 80.
func serve(t *testing.T, hosts ...host) {
	for _, h := range hosts {
		for _, address := range h {
			listener, err := at(address, func() (net.Listener, error) { return net.Listen("tcp", netip.AddrPortFrom(address, 80).String()) })
			testenv.Must(t, err)
			t.Cleanup(func() { _ = listener.Close() })
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					_, _ = io.WriteString(conn, "hello") // the caller checks
					_ = conn.Close()
				}
			}()
		}
	}
}

// call gives a connection a moment. On these links an answer takes microseconds.
func call(from, to netip.Addr) error {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: from.AsSlice()}, Timeout: 150 * time.Millisecond}
	conn, err := at(from, func() (net.Conn, error) { return dialer.Dial("tcp", netip.AddrPortFrom(to, 80).String()) })
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err = io.ReadFull(conn, make([]byte, len("hello")))
	return err
}

func dropped(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return nil
	}
	return errors.Join(errors.New("it did not time out"), err)
}

func awaitPass(t *testing.T, from, to host) {
	t.Helper()
	for family := range from {
		testenv.Eventually(t, patience, fmt.Sprint(from[family], " to reach ", to[family]), func() error { return call(from[family], to[family]) })
	}
}

func wantDrop(t *testing.T, from, to host) {
	t.Helper()
	for family := range from {
		if err := dropped(call(from[family], to[family])); err != nil {
			t.Errorf("from %s to %s: %v", from[family], to[family], err)
		}
	}
}

func awaitDrop(t *testing.T, from, to host) {
	t.Helper()
	testenv.Eventually(t, patience, fmt.Sprint(from, " to be cut off from ", to), func() error {
		return errors.Join(dropped(call(from[0], to[0])), dropped(call(from[1], to[1])))
	})
}
