package boot

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// inert are the flags of a file system that holds no programs and no devices.
const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

func mount(source, target, fsType string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, fsType, flags, options); err != nil {
		return fmt.Errorf("mount %s at %s: %w", cmp.Or(source, "with new flags"), target, err)
	}
	return nil
}

// mountNew mounts a new file system, making its mount point if need be.
func mountNew(fsType, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return mount(fsType, target, fsType, flags, options)
}

func bind(source, target string) error { return mount(source, target, "", unix.MS_BIND, "") }

func bindReadOnly(source, target string) error {
	if err := bind(source, target); err != nil {
		return err
	}
	return makeReadOnly(target)
}

// makeReadOnly affects this one mount, and keeps its other restrictions.
func makeReadOnly(target string) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(target, &stat); err != nil {
		return fmt.Errorf("inspect %s: %w", target, err)
	}
	return mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|uintptr(stat.Flags)&inert, "")
}
