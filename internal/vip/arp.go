//go:build linux

package vip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	macSize = 6
	// answerWithin is how long a host on the same subnet has to claim the address.
	answerWithin = 200 * time.Millisecond
)

// arpRequest opens a request for an IPv4 address on Ethernet. The sender's two
// addresses follow, and then the target's.
var arpRequest = []byte{0, 1, 8, 0, macSize, net.IPv4len, 0, 1}

// ask broadcasts a request for the virtual IP, and returns the socket on which
// answers arrive.
func (a *address) ask(link netlink.Link, sender net.IP) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a socket for ARP: %w", err)
	}
	everyone := &unix.SockaddrLinklayer{
		Protocol: binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP)),
		Ifindex:  link.Attrs().Index, Halen: macSize, Addr: [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
	}
	if err = unix.Bind(fd, everyone); err == nil {
		err = unix.Sendto(fd, slices.Concat[[]byte](arpRequest, link.Attrs().HardwareAddr, sender.To4(), make([]byte, macSize), a.ip), 0, everyone)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("send ARP on %s: %w", link.Attrs().Name, err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "arp"), nil
}

// announce tells the subnet where the address now is (RFC 5227, 2.3).
func (a *address) announce(link netlink.Link) error {
	socket, err := a.ask(link, a.ip)
	if err != nil {
		return err
	}
	return socket.Close()
}

// vacant fails if another host answers for the address (RFC 5227, 2.1).
func (a *address) vacant(link netlink.Link) error {
	// What a killed process left would answer through the machine's other interfaces.
	if err := a.drop(); err != nil {
		return err
	}
	socket, err := a.ask(link, net.IPv4zero)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := socket.SetReadDeadline(time.Now().Add(answerWithin)); err != nil {
		return err
	}
	for packet := make([]byte, 64); ; {
		n, err := socket.Read(packet)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		if sender := packet[len(arpRequest):]; n >= len(arpRequest)+macSize+net.IPv4len && bytes.HasPrefix(sender[macSize:], a.ip) {
			return fmt.Errorf("another host, %s, answers for the virtual IP %s: free the address, or set spec.selfManaged.api.virtualIP to a spare one", net.HardwareAddr(sender[:macSize]), a.ip)
		}
	}
}
