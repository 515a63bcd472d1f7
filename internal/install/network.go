//go:build linux

package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// removePodNetwork removes the pods' links, routes and network namespaces.
func removePodNetwork(context.Context) error {
	links, err := netlink.LinkList()
	if err != nil {
		return fmt.Errorf("list the links: %w", err)
	}
	bridge := slices.IndexFunc(links, func(l netlink.Link) bool { return l.Attrs().Name == "cni0" })
	for _, link := range slices.Backward(links) {
		name := link.Attrs().Name
		if name == "cni0" || name == "flannel.1" || bridge >= 0 && link.Type() == "veth" && link.Attrs().MasterIndex == links[bridge].Attrs().Index {
			if err := netlink.LinkDel(link); err != nil && !errors.Is(err, unix.ENODEV) {
				return fmt.Errorf("delete the link %s: %w", name, err)
			}
		}
	}
	return errors.Join(removePodRoutes(), removePodNamespaces())
}

// removePodRoutes removes those by which host-gw leads to other nodes' pods.
func removePodRoutes() error {
	var config struct {
		Network netip.Prefix
		Backend struct{ Type string }
	}
	text, _ := os.ReadFile(filepath.Join(dir, "etc", "flannel.json"))
	if _ = json.Unmarshal(text, &config); config.Backend.Type != "host-gw" { // without the file, flannel never ran
		return nil
	}
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	for _, route := range routes {
		if to, bad := netip.ParsePrefix(route.Dst.String()); bad == nil && route.Gw != nil && to.Bits() > config.Network.Bits() && config.Network.Contains(to.Addr()) {
			if failure := netlink.RouteDel(&route); failure != nil {
				err = errors.Join(err, fmt.Errorf("delete the route to %s: %w", to, failure))
			}
		}
	}
	return err
}

// removePodNamespaces spares one that a process still uses: other container tools
// name theirs the same way.
func removePodNamespaces() error {
	paths, _ := filepath.Glob("/run/netns/cni-*") // fails only for a bad pattern
	used, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, path := range paths {
		namespace, err := os.Stat(path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(used, func(other string) bool {
			info, err := os.Stat(other)
			return err == nil && os.SameFile(info, namespace)
		}) {
			continue
		}
		_ = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // if it is still mounted, Remove says so
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	removeIfEmpty("/run/netns")
	return nil
}
