package local

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/testenv"
)

// place is a network namespace, and one of its addresses.
type place struct {
	namespace netns.NsHandle
	address   netip.Addr
}

func (p place) do(t *testing.T, work func() error) {
	t.Helper()
	testenv.Must(t, onSpareThread(func() error {
		if err := netns.Set(p.namespace); err != nil {
			return err
		}
		return work()
	}))
}

func placeOf(t *testing.T, pid int, address netip.Addr) place {
	t.Helper()
	namespace, err := netns.GetFromPid(pid)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, namespace.Close()) })
	return place{namespace, address}
}

func hostAt(t *testing.T, address netip.Addr) place { return placeOf(t, unix.Getpid(), address) }

func machineAt(t *testing.T, h *Host, id string) place {
	return placeOf(t, initOf(t, h, id).PID, addressOf(t, h, id))
}

// neighbour makes a namespace with the given address in a /24, joined to the
// host by a new link. It routes everything to the first address of that /24.
func neighbour(t *testing.T, link, address string) place {
	t.Helper()
	testenv.NeedRoot(t)
	p := place{address: netip.MustParseAddr(address)}
	testenv.Must(t, onSpareThread(func() (err error) {
		p.namespace, err = netns.New()
		return err
	}))
	pair := netlink.NewVeth(netlink.NewLinkAttrs())
	pair.Name, pair.PeerName, pair.PeerNamespace = link, "eth0", netlink.NsFd(p.namespace)
	testenv.Must(t, netlink.LinkAdd(pair))
	t.Cleanup(func() {
		testenv.Must(t, removeLink(link))
		testenv.Must(t, p.namespace.Close())
	})
	testenv.Must(t, netlink.LinkSetUp(pair))
	router := gateway(netip.PrefixFrom(p.address, 24).Masked())
	p.sh(t, fmt.Sprintf("ip addr add %s/24 dev eth0; ip link set eth0 up; ip route add default via %s", address, router))
	return p
}

func (p place) sh(t *testing.T, script string) {
	t.Helper()
	p.do(t, func() error {
		_, err := output(shell(script))
		return err
	})
}

// uplink gives the host a default route, to a namespace that plays the outside.
func uplink(t *testing.T) place {
	t.Helper()
	outside := neighbour(t, "uplink", "192.0.2.2")
	onHost(t, "ip addr add 192.0.2.1/24 dev uplink; ip route add default via 192.0.2.2")
	return outside
}

// call connects from one place to another, and returns the source address that
// the other end saw.
func call(t *testing.T, from, to place, timeout time.Duration) (string, error) {
	t.Helper()
	var listener net.Listener
	to.do(t, func() (err error) {
		listener, err = net.Listen("tcp", netip.AddrPortFrom(to.address, 0).String())
		return err
	})
	defer func() { testenv.Must(t, listener.Close()) }()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, conn.RemoteAddr().String()) // the caller notices a failure
			_ = conn.Close()
		}
	}()
	var conn net.Conn
	var err error
	from.do(t, func() error {
		conn, err = net.DialTimeout("tcp", listener.Addr().String(), timeout)
		return nil
	})
	if err != nil {
		return "", err
	}
	defer func() { testenv.Must(t, conn.Close()) }()
	testenv.Must(t, conn.SetDeadline(time.Now().Add(timeout)))
	seen, err := io.ReadAll(conn)
	testenv.Must(t, err)
	source, _, err := net.SplitHostPort(string(seen))
	return source, err
}

func reaches(t *testing.T, from, to place, as string) {
	t.Helper()
	source, err := call(t, from, to, 10*time.Second)
	if err != nil || source != as {
		t.Errorf("%s to %s: arrived as %q (%v), want %s", from.address, to.address, source, err, as)
	}
}

func reachesDirectly(t *testing.T, from, to place) {
	t.Helper()
	reaches(t, from, to, from.address.String())
}

func blocked(t *testing.T, from, to place) {
	t.Helper()
	if _, err := call(t, from, to, 300*time.Millisecond); err == nil {
		t.Errorf("%s reaches %s", from.address, to.address)
	}
}
