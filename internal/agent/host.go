//go:build linux

package agent

import (
	"net/netip"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
)

// describeHost gathers the facts that the machine's config depends on, all but
// CNIDir, which each report looks for until it is found.
func describeHost(dir, address string) protocol.Host {
	host := protocol.Host{
		Dir: dir, Arch: runtime.GOARCH, Address: address,
		Systemd: exists("/run/systemd/system"), SharedKernel: exists("/run/stockman-local-machine"),
	}
	if held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_RESOURCE, 0, 0, 0); err == nil {
		host.NoResourceControl = held == 0
	}
	for _, path := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		if text, err := os.ReadFile(path); err == nil && podsCanUse(string(text)) {
			host.ResolvConf = path
			break
		}
	}
	return host
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// podsCanUse reports whether a resolver file names servers, and none on
// loopback, which in a pod would be the pod itself.
func podsCanUse(resolvConf string) bool {
	found := false
	for line := range strings.Lines(resolvConf) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "nameserver" {
			address, err := netip.ParseAddr(words[1])
			if err != nil || address.IsLoopback() {
				return false
			}
			found = true
		}
	}
	return found
}
