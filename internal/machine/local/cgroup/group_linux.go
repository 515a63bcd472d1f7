package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// leaf holds a v2 group's own processes, since a cgroup that hands controllers
// down may hold none.
const leaf = "init"

// Create makes the group's folders. Their parents must exist.
func (g Group) Create() error {
	for _, f := range g {
		if err := os.Mkdir(f.Path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("create a cgroup: %w", err)
		}
		if !slices.Contains(strings.Split(f.Controllers, ","), "cpuset") {
			continue
		}
		// A v1 cpuset starts with no CPU and no memory, and admits no process.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			value, err := os.ReadFile(filepath.Join(filepath.Dir(f.Path), file))
			if err == nil {
				err = write(f.Path, file, string(value))
			}
			if err != nil {
				return fmt.Errorf("create a cgroup: %w", err)
			}
		}
	}
	return nil
}

// Enter moves this process into a new group, and the calling thread into a
// cgroup namespace rooted there. The caller must be locked to its thread, and
// go on to Mount and then to exec or fork from it.
func (g Group) Enter() error {
	if err := g.admit(); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("create a cgroup namespace: %w", err)
	}
	return nil
}

// Join moves this process into a group that another has entered and mounted.
func (g Group) Join() error {
	if g.Unified() {
		return g.Child(leaf).admit()
	}
	return g.admit()
}

func (g Group) admit() error {
	for _, f := range g {
		if err := write(f.Path, "cgroup.procs", "0"); err != nil {
			return fmt.Errorf("join a cgroup: %w", err)
		}
	}
	return nil
}

// Mount shows the entered group at Root, laid out as on the host, with every
// controller ready for its children.
func (g Group) Mount() error {
	if g.Unified() {
		return mountUnified()
	}
	if err := mount("tmpfs", Root, "mode=755"); err != nil {
		return err
	}
	for _, f := range g {
		if err := mountHierarchy(f); err != nil {
			return err
		}
	}
	return nil
}

func mountUnified() error {
	if err := mount("cgroup2", Root, ""); err != nil {
		return err
	}
	top := Group{{Mount: Root, Path: Root}}
	if err := top.Child(leaf).Create(); err != nil {
		return err
	}
	if err := top.Join(); err != nil {
		return err
	}
	return top.Delegate()
}

func mountHierarchy(f Folder) error {
	if err := os.Mkdir(f.Mount, 0o755); err != nil {
		return err
	}
	switch {
	case f.Controllers == "":
		return mount("cgroup2", f.Mount, "")
	case strings.HasPrefix(f.Controllers, "name="):
		return mount("cgroup", f.Mount, "none,"+f.Controllers)
	}
	// Co-mounted controllers are also looked up under their own names.
	for controller := range strings.SplitSeq(f.Controllers, ",") {
		err := os.Symlink(filepath.Base(f.Mount), filepath.Join(Root, controller))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return mount("cgroup", f.Mount, f.Controllers)
}

func mount(fsType, target, options string) error {
	if err := unix.Mount(fsType, target, fsType, unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, options); err != nil {
		return fmt.Errorf("mount %s at %s: %w", fsType, target, err)
	}
	return nil
}

// Remove kills every process in the group and deletes it with all below it.
// It keeps trying until ctx ends. A group that does not exist is no error.
func (g Group) Remove(ctx context.Context) error {
	for {
		var busy error
		// Every hierarchy gets its turn, since a process that is frozen in one
		// keeps all the others busy.
		for _, f := range g {
			if err := removeTree(f.Path); errors.Is(err, unix.EBUSY) {
				busy = err
			} else if err != nil {
				return err
			}
		}
		if busy == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: its processes outlast SIGKILL, so look for one stuck in the kernel (state D): %w", busy, ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func removeTree(dir string) error {
	if err := unix.Rmdir(dir); err == nil || errors.Is(err, unix.ENOENT) {
		return nil
	}
	// What fails from here on shows in the last rmdir.
	pids, _ := readWords(dir, "cgroup.procs")
	for _, word := range pids {
		// A process of another PID namespace is listed as 0.
		if pid, err := strconv.Atoi(word); err == nil && pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	_ = write(dir, "freezer.state", "THAWED")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeTree(filepath.Join(dir, entry.Name()))
		}
	}
	if err := unix.Rmdir(dir); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("remove cgroup %s: %w", dir, err)
	}
	return nil
}
