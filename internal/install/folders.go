//go:build linux

package install

import (
	"cmp"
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
		var below []string
		for _, m := range all {
			if isBelow(m.Mountpoint, folder) {
				below = append(below, m.Mountpoint)
			}
		}
		slices.Sort(below)
		progress := false
		for _, path := range slices.Compact(slices.Clone(below)) {
			if slices.ContainsFunc(below, func(outer string) bool { return isBelow(path, outer) }) {
				continue // it goes with that one
			}
			failure := unmountTree(path, slices.ContainsFunc(below, func(inner string) bool { return isBelow(inner, path) }))
			err, progress = cmp.Or(err, failure), progress || failure == nil
		}
		if progress {
			continue
		}
		if !slices.ContainsFunc(all, func(m *mountinfo.Info) bool { return m.Mountpoint == folder && boundToItself(m, all) }) {
			return err
		}
		if err := unmountTree(folder, len(below) > 0); err != nil {
			return err
		}
	}
}

// unmountTree looks at a mount only if others are nested in it, since its server
// may be gone.
func unmountTree(path string, nested bool) (err error) {
	if nested { // unmounting from a shared volume would also unmount from its source
		err = unix.Mount("", path, "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	}
	if err != nil {
		return fmt.Errorf("unmount %s: %w; unmount it by hand, or reboot the host", path, err)
	}
	return nil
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
