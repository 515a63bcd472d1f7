package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// RootFolder is the folder in a disk that becomes the machine's root.
const RootFolder = "root"

// hostRoot is where the host's files are while the machine is being built.
const hostRoot = "/.host"

// hidden holds the folders in which a host that is itself a node keeps its
// settings and keys. A machine starts with empty ones.
var hidden = []string{
	"/etc/cdi", "/etc/cni", "/etc/containerd", "/etc/kubernetes", "/etc/nri", "/etc/rancher",
	"/etc/stockman", "/etc/stockman-agent", "/usr/libexec/kubernetes",
}

// buildRoot changes root first and mounts afterwards, so that no symbolic link
// on the machine's disk or in the host's /etc can lead a write to the host.
func buildRoot(c Config) error {
	for _, step := range []func() error{
		func() error { return changeRoot(c.Disk) },
		func() error { return makeSkeleton(c.Links) },
		func() error { return inOrder(c.Overlays, mountOverlay) },
		mountKernel,
		c.Cgroup.Mount,
		shieldHost,
		func() error { return mountProgram(c) },
		func() error { return inOrder(c.ReadOnly, mountReadOnly) },
		leaveHost,
		func() error { return writeFiles(c.Public, 0o644) },
		func() error { return writeFiles(c.Private, 0o600) },
		func() error { return writeFile(MarkerPath, nil, 0o644) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// changeRoot leaves the disk as the working directory.
func changeRoot(disk string) error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := os.Chdir(disk); err != nil {
		return err
	}
	if err := os.MkdirAll(RootFolder+hostRoot, 0o755); err != nil {
		return err
	}
	if err := mount(RootFolder, RootFolder, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	if err := unix.PivotRoot(RootFolder, RootFolder+hostRoot); err != nil {
		return fmt.Errorf("change root to the disk %s: %w", disk, err)
	}
	return nil
}

func leaveHost() error {
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if err := unix.Unmount(hostRoot, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount the host's root: %w", err)
	}
	if err := os.Remove(hostRoot); err != nil {
		return err
	}
	// The mounts were made private, so they are now shared with nothing outside.
	return mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
}

func makeSkeleton(links map[string]string) error {
	for _, dir := range []string{"/home", "/mnt", "/opt", "/srv", "/var/cache", "/var/lib", "/var/log", "/var/tmp"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll("/root", 0o700), os.Chmod("/var/tmp", fs.ModeSticky|0o777)); err != nil {
		return err
	}
	if err := mountNew("tmpfs", "/tmp", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return err
	}
	if err := mountNew("tmpfs", "/run", 0, "mode=755"); err != nil {
		return err
	}
	if err := os.Mkdir("/run/lock", 0o755); err != nil {
		return err
	}
	return errors.Join(link("/var/run", "../run"), link("/var/lock", "../run/lock"), inOrder(links, link))
}

// mountOverlay names its layers relative to the disk, because overlay options
// cannot hold every character that the disk's path may.
func mountOverlay(inside, host string) error {
	layer := filepath.Join("layers", url.PathEscape(inside[1:]))
	upper, work := filepath.Join(layer, "upper"), filepath.Join(layer, "work")
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	for _, dir := range hidden {
		if below, ok := strings.CutPrefix(dir, inside+"/"); ok {
			if err := makeOpaque(upper, below); err != nil {
				return fmt.Errorf("hide the host's %s: %w: %s", dir, err, diskAdvice)
			}
		}
	}
	// With these features off, the host may change its files between boots.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off,metacopy=off", hostRoot+host, upper, work)
	if err := mountNew("overlay", inside, 0, options); err != nil {
		return fmt.Errorf("%w: %s", err, diskAdvice)
	}
	return nil
}

const diskAdvice = "keep Stockman's state on a local file system that can hold overlays, such as ext4 or XFS"

// makeOpaque makes an upper layer's folder hide the lower one's.
func makeOpaque(upper, dir string) error {
	path := upper
	for part := range strings.SplitSeq(dir, "/") {
		path = filepath.Join(path, part)
		if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		// Anything but a folder, a whiteout included, hides the lower one already.
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return err
		}
	}
	return unix.Setxattr(path, "trusted.overlay.opaque", []byte("y"), 0)
}

func mountProgram(c Config) error {
	if len(c.Init) > 0 {
		return nil
	}
	if err := writeFile(AgentPath, nil, 0o755); err != nil {
		return err
	}
	return bindReadOnly(hostRoot+c.Program, AgentPath)
}

func mountReadOnly(inside, host string) error {
	if err := os.MkdirAll(inside, 0o755); err != nil {
		return err
	}
	return bindReadOnly(hostRoot+host, inside)
}

func writeFiles(files map[string][]byte, mode fs.FileMode) error {
	return inOrder(files, func(path string, data []byte) error { return writeFile(path, data, mode) })
}

// writeFile replaces whatever is at path, rather than follow a link there.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, data, mode)
}

func link(path, target string) error {
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// inOrder visits a folder's entry before those of what it contains.
func inOrder[V any](byPath map[string]V, visit func(string, V) error) error {
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if err := visit(path, byPath[path]); err != nil {
			return err
		}
	}
	return nil
}
