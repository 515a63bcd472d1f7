//go:build linux

package vip

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
)

// address is the virtual IP on this machine.
type address struct {
	ip, node net.IP
	// index is the interface on which it was last looked for or put.
	index int
}

func newAddress(config protocol.VirtualIPConfig) (*address, error) {
	a := &address{ip: net.ParseIP(config.Address).To4(), node: net.ParseIP(config.NodeAddress)}
	if a.ip == nil || a.node == nil {
		return nil, fmt.Errorf("%q and %q must be IPv4 addresses", config.Address, config.NodeAddress)
	}
	return a, nil
}

// link finds the interface that has the node's address, if the virtual IP can work
// there. Both may change while the process runs.
func (a *address) link() (netlink.Link, error) {
	const remedy = "set spec.selfManaged.api.virtualIP to a spare address on a subnet that all control-plane machines share, or use a balancer and api.endpoint"
	all, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil, err
	}
	at := slices.IndexFunc(all, func(other netlink.Addr) bool { return other.IP.Equal(a.node) })
	if at < 0 {
		return nil, fmt.Errorf("no interface has this machine's address, %s", a.node)
	}
	own := all[at]
	if !own.Contains(a.ip) || a.ip.Equal(own.IP.Mask(own.Mask)) || a.ip.Equal(own.Broadcast) {
		return nil, fmt.Errorf("the virtual IP %s is not a host's address on this machine's subnet, %s: %s", a.ip, own.IPNet, remedy)
	}
	// Ours is a /32 that expires.
	if slices.ContainsFunc(all, func(other netlink.Addr) bool {
		ones, _ := other.Mask.Size()
		return other.IP.Equal(a.ip) && (ones != 32 || other.Flags&unix.IFA_F_PERMANENT != 0)
	}) {
		return nil, fmt.Errorf("the virtual IP %s is already one of this machine's own addresses: %s", a.ip, remedy)
	}
	link, err := netlink.LinkByIndex(own.LinkIndex)
	if err != nil {
		return nil, err
	}
	if attrs := link.Attrs(); len(attrs.HardwareAddr) != macSize || attrs.RawFlags&unix.IFF_NOARP != 0 {
		return nil, fmt.Errorf("the virtual IP needs ARP, which the interface %s does not use: %s", attrs.Name, remedy)
	}
	a.index = own.LinkIndex
	return link, nil
}

// The kernel picks a source address by the subnet of the next hop, which a /32
// never has. With no preferred lifetime it is also marked as deprecated, by which
// programs that look for a machine's address pass it over.
func (a *address) entry(seconds int) *netlink.Addr {
	return &netlink.Addr{IPNet: netlink.NewIPNet(a.ip), ValidLft: seconds}
}

// hold puts the address up, for the kernel to remove at until.
func (a *address) hold(link netlink.Link, until time.Time) error {
	seconds := int(time.Until(until).Round(time.Second).Seconds())
	if seconds < 1 { // none would mean for ever
		return errors.New("the Lease was renewed too slowly to be of use")
	}
	if err := netlink.AddrReplace(link, a.entry(seconds)); err != nil {
		return fmt.Errorf("put %s on %s: %w", a.ip, link.Attrs().Name, err)
	}
	return nil
}

func (a *address) drop() error {
	err := netlink.AddrDel(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: a.index}}, a.entry(0))
	if err != nil && !errors.Is(err, unix.EADDRNOTAVAIL) && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("remove %s: %w", a.ip, err)
	}
	return nil
}
