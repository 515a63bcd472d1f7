//go:build linux

package agent

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/preflight"
	"stockman.dev/stockman/internal/protocol"
)

// describeHost gathers the facts that the machine's config depends on, all but
// CNIDir, which each report looks for until it is found.
func describeHost(dir, address string) protocol.Host {
	host := protocol.Host{
		Dir: dir, Arch: runtime.GOARCH, Address: address, ResolvConf: preflight.ResolvConf(),
		Systemd: exists("/run/systemd/system"), SharedKernel: exists("/run/stockman-local-machine"),
	}
	if held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_RESOURCE, 0, 0, 0); err == nil {
		host.NoResourceControl = held == 0
	}
	return host
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
