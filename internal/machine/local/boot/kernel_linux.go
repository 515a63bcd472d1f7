package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// kernelFolder holds the mounts and files that only stand behind others.
const kernelFolder = "/run/stockman-kernel"

// devices are all that a machine sees: none of the host's disks or terminals.
var devices = []struct {
	path         string
	major, minor uint32
	mode         fs.FileMode
}{
	{"/dev/null", 1, 3, 0o666},
	{"/dev/zero", 1, 5, 0o666},
	{"/dev/full", 1, 7, 0o666},
	{"/dev/random", 1, 8, 0o666},
	{"/dev/urandom", 1, 9, 0o666},
	{"/dev/kmsg", 1, 11, 0o600}, // the kubelet watches it for OOM kills
	{"/dev/tty", 5, 0, 0o666},
	{"/dev/net/tun", 10, 200, 0o666},
	{"/dev/fuse", 10, 229, 0o666},
}

// masks are the host-wide settings that the kubelet and kube-proxy insist on
// writing. Each is covered by a plain file that holds the value they want.
var masks = map[string]string{
	"/proc/sys/vm/overcommit_memory":               "1",
	"/proc/sys/vm/panic_on_oom":                    "0",
	"/proc/sys/kernel/panic":                       "10",
	"/proc/sys/kernel/panic_on_oops":               "1",
	"/proc/sys/kernel/keys/root_maxkeys":           "1000000",
	"/proc/sys/kernel/keys/root_maxbytes":          "25000000",
	"/proc/sys/net/netfilter/nf_conntrack_max":     "131072",
	"/sys/module/nf_conntrack/parameters/hashsize": "32768",
}

// mountKernel leaves out securityfs and selinuxfs, so that containerd loads no
// security profile into the host's kernel.
func mountKernel() error {
	if err := os.Mkdir(kernelFolder, 0o700); err != nil {
		return err
	}
	for _, m := range []struct {
		fsType, target string
		flags          uintptr
		options        string
	}{
		{"proc", "/proc", inert, ""},
		{"sysfs", "/sys", inert, ""},
		// A pod with a user namespace may mount these two only if a copy with
		// nothing covered is in sight.
		{"proc", kernelFolder + "/proc", inert, ""},
		{"sysfs", kernelFolder + "/sys", inert, ""},
		{"tmpfs", "/dev", unix.MS_NOSUID, "mode=755"},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,gid=5"},
		{"tmpfs", "/dev/shm", unix.MS_NOSUID | unix.MS_NODEV, "mode=1777"},
		{"mqueue", "/dev/mqueue", inert, ""},
	} {
		if err := mountNew(m.fsType, m.target, m.flags, m.options); err != nil {
			return err
		}
	}
	return makeDevices()
}

func makeDevices() error {
	for _, d := range devices {
		if err := os.MkdirAll(filepath.Dir(d.path), 0o755); err != nil {
			return err
		}
		if err := unix.Mknod(d.path, unix.S_IFCHR, int(unix.Mkdev(d.major, d.minor))); err != nil {
			return fmt.Errorf("create %s: %w", d.path, err)
		}
		if err := os.Chmod(d.path, d.mode); err != nil {
			return err
		}
	}
	return inOrder(map[string]string{
		"/dev/fd":     "/proc/self/fd",
		"/dev/stdin":  "/proc/self/fd/0",
		"/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2",
		"/dev/ptmx":   "pts/ptmx",
	}, link)
}

// shieldHost makes the kernel's settings read-only, but for those of the
// machine's own network namespace and cgroup.
func shieldHost() error {
	if err := makeReadOnly("/sys"); err != nil {
		return err
	}
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs"} {
		if err := bindReadOnly(path, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := bind(kernelFolder+"/proc/sys/net", "/proc/sys/net"); err != nil {
		return err
	}
	if err := inOrder(masks, mask); err != nil {
		return err
	}
	// A new boot ID is how the kubelet and the agent notice a restart.
	bootID, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return err
	}
	return mask("/proc/sys/kernel/random/boot_id", string(bootID[:len(bootID)-1]))
}

// mask does nothing if this kernel lacks the setting.
func mask(path, value string) error {
	cover := filepath.Join(kernelFolder, filepath.Base(path))
	if err := os.WriteFile(cover, []byte(value+"\n"), 0o644); err != nil {
		return err
	}
	if err := bind(cover, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
