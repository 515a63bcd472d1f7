package local

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

var errNeedsRoot = errors.New("local machines need root: run this command with sudo")

// Check says in one sentence why this host cannot run local machines, if so.
// It tries each feature, in a network namespace that it then throws away.
func Check() error {
	if os.Geteuid() != 0 {
		return errNeedsRoot
	}
	for _, kind := range []string{"mnt", "pid", "uts", "ipc", "net", "cgroup"} {
		if _, err := os.Stat("/proc/self/ns/" + kind); err != nil {
			return lacks(kind+" namespaces", err)
		}
	}
	if err := onSpareThread(probeNetwork); err != nil {
		return err
	}
	// Any other failure is that of a kernel older than fsopen, and says nothing.
	if fd, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC); err == nil {
		_ = unix.Close(fd)
	} else if errors.Is(err, unix.ENODEV) {
		return lacks("the overlay file system", err)
	}
	return probeCgroups()
}

func lacks(feature string, cause error) error {
	return fmt.Errorf("local machines need %s, which this kernel does not offer (%w): boot a distribution's standard kernel", feature, cause)
}

func probeNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("local machines need to create namespaces, which is refused here (%w): run on the host itself, or in a privileged container", err)
	}
	if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "bridge"}}); err != nil {
		return lacks("bridges", err)
	}
	if err := netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "one"}, PeerName: "other"}); err != nil {
		return lacks("veth links", err)
	}
	request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETGEN, 0)
	request.AddData(&nl.Nfgenmsg{Version: unix.NFNETLINK_V0})
	if _, err := request.Execute(unix.NETLINK_NETFILTER, 0); err != nil {
		return lacks("nftables", err)
	}
	return nil
}

func probeCgroups() error {
	base, err := cgroup.Base()
	if err != nil {
		return fmt.Errorf("local machines need cgroups: %w", err)
	}
	lacking, err := base.Lacking()
	if err != nil {
		return fmt.Errorf("local machines need cgroups: %w", err)
	}
	if len(lacking) > 0 {
		return fmt.Errorf("local machines need cgroup controllers that are off on this host (%s): enable them with cgroup_enable= on the kernel's command line", strings.Join(lacking, ", "))
	}
	for _, folder := range base {
		if err := unix.Access(folder.Path, unix.W_OK); err != nil {
			return fmt.Errorf("local machines need to create cgroups in %s (%w): run on the host itself, or in a privileged container", folder.Path, err)
		}
	}
	return nil
}

// onSpareThread runs do on a thread that ends with it. That is never the main
// thread, which cannot end, and whose namespaces /proc/self shows.
func onSpareThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- do()
			return
		}
		defer runtime.UnlockOSThread()
		result <- onSpareThread(do)
	}()
	return <-result
}
