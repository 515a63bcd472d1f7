//go:build linux

package netpolicy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"stockman.dev/stockman/internal/testenv"
)

func newTable(t *testing.T) *table {
	buildNetwork(t)
	table, err := openTable("cni0", ownRanges)
	testenv.Must(t, err)
	return table
}

// threePods has a server and two clients on this node, and one of each client elsewhere.
func threePods(policies ...*networkingv1.NetworkPolicy) world {
	role := func(name string) map[string]string { return map[string]string{"role": name} }
	return world{[]*metav1.ObjectMeta{{Name: "a"}}, []*corev1.Pod{
		podOn(thisNode, "a", "server", local[0], role("server")),
		podOn(thisNode, "a", "friend", local[1], role("friend")), podOn(thisNode, "a", "stranger", local[2], role("stranger")),
		podOn("there", "a", "far-friend", remote[0], role("friend")), podOn("there", "a", "far-stranger", remote[1], role("stranger")),
	}, policies}
}

const (
	onlyFriends = `{podSelector: {matchLabels: {role: server}}, policyTypes: [Ingress, Egress],
  ingress: [{from: [{podSelector: {matchLabels: {role: friend}}}], ports: [{port: 80}]}]}`
	onlyToServer = `{podSelector: {matchLabels: {role: friend}}, policyTypes: [Ingress, Egress],
  egress: [{to: [{podSelector: {matchLabels: {role: server}}}]}]}`
)

// Each probe is one bare packet, so that this needs no SCTP in the kernel.
func TestTheKernelAgreesWithTheReference(t *testing.T) {
	table, all := newTable(t), connections()
	const mark = 0x5107c3a9
	type end struct {
		address  netip.Addr
		protocol corev1.Protocol
	}
	sockets, arrived := map[end]*net.IPConn{}, make(chan uint32, 4*len(all))
	for _, h := range slices.Concat(local, remote, outside, []host{gateway}) {
		for family, address := range h {
			for protocol, number := range map[corev1.Protocol]int{corev1.ProtocolTCP: 6, corev1.ProtocolUDP: 17, corev1.ProtocolSCTP: 132} {
				socket, err := at(address, func() (*net.IPConn, error) {
					return net.ListenIP(fmt.Sprintf("ip%d:%d", 4+2*family, number), &net.IPAddr{IP: address.AsSlice()})
				})
				testenv.Must(t, err)
				t.Cleanup(func() { _ = socket.Close() })
				sockets[end{address, protocol}] = socket
				go func() {
					for packet := make([]byte, 100); ; {
						if n, _, err := socket.ReadFrom(packet); err != nil {
							return
						} else if n == 28 && binary.BigEndian.Uint32(packet[20:]) == mark {
							arrived <- binary.BigEndian.Uint32(packet[24:])
						}
					}
				}()
			}
		}
	}

	var allowed []bool // by serial number, so that a straggler is caught in the next round
	rapid.Check(t, func(r *rapid.T) {
		w := worlds().Draw(r, "world")
		if err := table.write(t.Context(), w.compile(netip.Addr{})); err != nil || !table.intact() {
			r.Fatalf("the table is not as written: %v", err)
		}
		awaited := map[uint32]connection{}
		for _, c := range all {
			serial, packet := uint32(len(allowed)), make([]byte, 28)
			if allowed = append(allowed, w.allows(c)); allowed[serial] {
				awaited[serial] = c
			}
			binary.BigEndian.PutUint16(packet[2:], uint16(c.port))
			binary.BigEndian.PutUint64(packet[20:], mark<<32|uint64(serial))
			if _, err := sockets[end{c.from, c.protocol}].WriteTo(packet, &net.IPAddr{IP: c.to.AsSlice()}); err != nil {
				r.Fatalf("send %v: %v", c, err)
			}
		}
		for deadline := time.After(20 * time.Second); len(awaited) > 0 || len(arrived) > 0; {
			select {
			case serial := <-arrived:
				if delete(awaited, serial); !allowed[serial] {
					r.Fatalf("%v passed, under %v", all[int(serial)%len(all)], w.Policies)
				}
			case <-deadline:
				r.Fatalf("%v were dropped, under %v", awaited, w.Policies)
			}
		}
	})
}

func TestConnections(t *testing.T) {
	table := newTable(t)
	server, friend, stranger, service := local[0], local[1], local[2], newHost("10.43.0.9", "fd43::9")
	serve(t, server, friend, stranger, gateway, outside[0])
	// As kube-proxy has it.
	shell(t, `nft 'table inet services {
		chain in { type nat hook prerouting priority -100; ip daddr 10.43.0.9 dnat ip to 10.42.0.2; ip6 daddr fd43::9 dnat ip6 to fd42::2; }
		chain out { type nat hook postrouting priority 100; ip saddr 10.42.0.2 ip daddr 10.42.0.2 masquerade; ip6 saddr fd42::2 ip6 daddr fd42::2 masquerade; }
	}'`)
	rules := threePods(policy(t, strings.Repeat("long", 63), onlyFriends), policy(t, "out", onlyToServer)).compile(netip.Addr{})
	testenv.Must(t, table.write(t.Context(), rules))

	t.Run("neighbours are found and replies pass, though policies allow neither", func(t *testing.T) {
		awaitPass(t, friend, server)
		awaitPass(t, remote[0], server)
		awaitPass(t, stranger, outside[0])
		wantDrop(t, stranger, server)
		wantDrop(t, server, friend)
	})
	t.Run("the node reaches its pods, but is no exception to egress", func(t *testing.T) {
		awaitPass(t, gateway, server)
		awaitPass(t, stranger, gateway)
		wantDrop(t, server, gateway)
	})
	t.Run("a Service is judged by the pod behind it", func(t *testing.T) {
		awaitPass(t, friend, service)
		awaitPass(t, remote[0], service)
		awaitPass(t, server, service)
		wantDrop(t, stranger, service)
		wantDrop(t, remote[1], service)
	})
	t.Run("what the node relays, as IPVS does, is not its own", func(t *testing.T) {
		for family, network := range []string{"udp4", "udp6"} {
			relay := func(from, to host) error {
				config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) (err error) {
					failure := c.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.SOL_IP, syscall.IP_TRANSPARENT, 1) })
					return errors.Join(failure, err)
				}}
				socket, err := config.ListenPacket(t.Context(), network, netip.AddrPortFrom(from[family], 0).String())
				testenv.Must(t, err)
				defer socket.Close()
				_, err = socket.WriteTo([]byte("hello"), net.UDPAddrFromAddrPort(netip.AddrPortFrom(to[family], 80)))
				return err
			}
			testenv.Must(t, relay(stranger, outside[0]))
			for _, pair := range [][2]host{{remote[1], server}, {friend, outside[0]}} {
				if err := relay(pair[0], pair[1]); !errors.Is(err, syscall.EPERM) {
					t.Errorf("from %s to %s: %v", pair[0][family], pair[1][family], err)
				}
			}
		}
	})
	t.Run("nothing slips through while the table is replaced", func(t *testing.T) {
		listener, err := at(server[0], func() (net.PacketConn, error) { return net.ListenPacket("udp", "10.42.0.2:81") })
		testenv.Must(t, err)
		defer listener.Close()
		sender, err := at(stranger[0], func() (net.Conn, error) { return net.Dial("udp", "10.42.0.2:81") })
		testenv.Must(t, err)
		defer sender.Close()
		go func() {
			for err := error(nil); !errors.Is(err, net.ErrClosed); {
				_, err = sender.Write([]byte("denied"))
			}
		}()
		for range 20 {
			table.forget()
			testenv.Must(t, table.write(t.Context(), rules))
		}
		testenv.Must(t, listener.SetDeadline(time.Now().Add(100*time.Millisecond)))
		_, _, err = listener.ReadFrom(make([]byte, 10))
		testenv.Must(t, dropped(err))
	})
}

func TestALargeCluster(t *testing.T) {
	table := newTable(t)
	serve(t, local[0])
	w := threePods()
	for i := range 10_000 {
		at := newHost(fmt.Sprintf("10.50.%d.%d", i/100, i%100*2), fmt.Sprintf("fd50::%x", 2*i))
		w.Pods = append(w.Pods, podOn("there", "a", fmt.Sprint("pod", i), at, map[string]string{"role": "friend"}))
	}
	for i := range 50 {
		w.Policies = append(w.Policies, policy(t, fmt.Sprint("policy", i), onlyFriends))
	}
	began := time.Now()
	testenv.Must(t, table.write(t.Context(), w.compile(netip.Addr{})))
	t.Log("the rules took", time.Since(began))
	awaitPass(t, remote[0], local[0])
	wantDrop(t, remote[1], local[0])
	if sets := strings.Count(shell(t, "nft --terse list ruleset"), "\tset "); sets > 4 {
		t.Errorf("there are %d sets, so rules do not share them", sets)
	}
}
