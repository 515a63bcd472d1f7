//go:build linux

package podnet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"sigs.k8s.io/knftables"
)

// masquerade gives traffic that leaves the pod network the node's address.
func masquerade(ctx context.Context, pods, own string) error {
	nft, err := knftables.New(knftables.IPv4Family, "stockman-pods")
	if err != nil {
		return err
	}
	const chain = "postrouting"
	tx := nft.NewTransaction()
	tx.Add(&knftables.Table{})
	tx.Add(&knftables.Chain{
		Name: chain, Type: new(knftables.NATType), Hook: new(knftables.PostroutingHook), Priority: new(knftables.SNATPriority),
	})
	tx.Flush(&knftables.Chain{Name: chain})
	tx.Add(&knftables.Rule{Chain: chain, Rule: fmt.Sprintf("ip saddr %s ip daddr != { %s, 224.0.0.0/4 } masquerade fully-random", own, pods)})
	// The reply to a forwarded outside client must come back through this node.
	tx.Add(&knftables.Rule{Chain: chain, Rule: fmt.Sprintf("ip saddr != %[1]s ip daddr %[1]s ip daddr != %[2]s masquerade fully-random", pods, own)})
	return nft.Run(ctx, tx)
}

// routeServices is for a host with no default route, as in an air gap. The kernel
// refuses to send to an address that has no route before kube-proxy's rules can
// turn it into a pod's.
func routeServices(cidr string, uplink int, source net.IP) error {
	_, services, err := net.ParseCIDR(cidr)
	if err != nil {
		return err
	}
	if _, err := netlink.RouteGet(services.IP); !errors.Is(err, unix.ENETUNREACH) {
		return nil
	}
	if err := netlink.RouteReplace(&netlink.Route{Dst: services, LinkIndex: uplink, Src: source, Scope: netlink.SCOPE_LINK}); err != nil {
		return fmt.Errorf("add a route to the Service range %s: %w", cidr, err)
	}
	return nil
}

type cniPlugin struct {
	Type             string          `json:"type"`
	Bridge           string          `json:"bridge,omitempty"`
	MTU              int             `json:"mtu,omitempty"`
	IsDefaultGateway bool            `json:"isDefaultGateway,omitempty"`
	ForceAddress     bool            `json:"forceAddress,omitempty"`
	HairpinMode      bool            `json:"hairpinMode,omitempty"`
	IPAM             *cniIPAM        `json:"ipam,omitempty"`
	Capabilities     map[string]bool `json:"capabilities,omitempty"`
}

type cniIPAM struct {
	Type    string `json:"type"`
	Subnet  string `json:"subnet"`
	DataDir string `json:"dataDir"`
}

func writeCNIConfig(path, subnet string, mtu int) error {
	text, err := json.MarshalIndent(struct {
		Version string      `json:"cniVersion"`
		Name    string      `json:"name"`
		Plugins []cniPlugin `json:"plugins"`
	}{"0.4.0", "stockman", []cniPlugin{
		{
			Type: "bridge", Bridge: "cni0", MTU: mtu, IsDefaultGateway: true, ForceAddress: true, HairpinMode: true,
			// Leases are under /run so that a reboot, which ends every pod, frees them.
			IPAM: &cniIPAM{Type: "host-local", Subnet: subnet, DataDir: "/run/stockman-ipam"},
		},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, text, 0o644)
}
