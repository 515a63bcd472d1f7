//go:build linux

package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

func isBelow(path, folder string) bool { return strings.HasPrefix(path, folder+"/") }

// unmountBelow unmounts all that is in a folder. A disk mounted on the folder
// itself is the operator's, and stays.
func unmountBelow(folder string) error {
	folder, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// One mount may hide another, so this goes on for as long as it gets anywhere.
	for {
		all, err := mountinfo.GetMounts(nil)
		if err != nil {
			return err
		}
		doomed := slices.DeleteFunc(slices.Clone(all), func(m *mountinfo.Info) bool {
			return !isBelow(m.Mountpoint, folder) && (m.Mountpoint != folder || !boundToItself(m, all))
		})
		for _, m := range doomed {
			// Unmounting from a shared volume would also unmount from its source.
			if m.Mountpoint != folder && slices.ContainsFunc(doomed, func(child *mountinfo.Info) bool { return child.Parent == m.ID }) {
				_ = unix.Mount("", m.Mountpoint, "", unix.MS_REC|unix.MS_PRIVATE, "") // fails if it is hidden
			}
		}
		progress := false
		for _, m := range slices.Backward(doomed) {
			if failure := unix.Unmount(m.Mountpoint, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); failure != nil {
				err = fmt.Errorf("unmount %s: %w; unmount it by hand, or reboot the host", m.Mountpoint, failure)
			} else {
				progress = true
			}
		}
		if !progress {
			return err
		}
	}
}

// boundToItself recognises the mount that a kubelet makes of its own folder.
func boundToItself(m *mountinfo.Info, all []*mountinfo.Info) bool {
	return slices.ContainsFunc(all, func(parent *mountinfo.Info) bool {
		return parent.ID == m.Parent && parent.Major == m.Major && parent.Minor == m.Minor &&
			m.Root == filepath.Join(parent.Root, strings.TrimPrefix(m.Mountpoint, parent.Mountpoint))
	})
}

// clearFolder deletes all that is in a folder but the named entries. It never
// enters a mount, and follows a link only if the folder itself is one.
func clearFolder(folder string, keep ...string) error {
	folder, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(folder))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case entry.Name() == "lost+found", slices.Contains(keep, entry.Name()):
		case slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == path }):
		case slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return isBelow(m.Mountpoint, path) }):
			err = errors.Join(err, clearFolder(path))
		default:
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// removeFolder clears a folder, and removes it unless it is a link or a mount, or
// has one in it.
func removeFolder(folder string) error {
	err := clearFolder(folder)
	removeIfEmpty(folder)
	return err
}

func removeIfEmpty(folder string) { _ = unix.Rmdir(folder) }
