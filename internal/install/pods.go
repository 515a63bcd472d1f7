//go:build linux

package install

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

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// podGrace is short, since a machine is drained before it is wiped.
const podGrace = 2 * time.Second

// endPods ends every pod and its shim, and removes their cgroups.
func endPods(ctx context.Context) error {
	hierarchies, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return err
	}
	signal(members(podGroups(hierarchies)), unix.SIGTERM)
	await(ctx, podGrace, func() bool { return len(members(podGroups(hierarchies))) == 0 })
	var left []int
	if !await(ctx, patience, func() bool {
		left = append(members(podGroups(hierarchies)), shims()...)
		signal(left, unix.SIGKILL)
		return len(left) == 0
	}) {
		return fmt.Errorf("process %d, of a pod, does not end: reboot the host", left[0])
	}
	if hasSystemd() {
		_, _ = run(ctx, "", "systemctl", "stop", "kubepods.slice") // fails if there is none
	}
	// A cgroup is busy for a moment after its last process has gone.
	await(ctx, patience, func() bool {
		err = nil
		for _, group := range slices.Backward(podGroups(hierarchies)) {
			if failure := os.Remove(group); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
		return err == nil
	})
	return err
}

// podGroups lists the kubelet's cgroups, parents first.
func podGroups(hierarchies []*mountinfo.Info) (groups []string) {
	for _, hierarchy := range hierarchies {
		if hierarchy.Mountpoint != "/sys/fs/cgroup" && filepath.Dir(hierarchy.Mountpoint) != "/sys/fs/cgroup" {
			continue
		}
		for _, top := range []string{"kubepods", "kubepods.slice"} {
			_ = filepath.WalkDir(filepath.Join(hierarchy.Mountpoint, top), func(path string, entry fs.DirEntry, _ error) error {
				if entry != nil && entry.IsDir() { // what cannot be read has gone
					groups = append(groups, path)
				}
				return nil
			})
		}
	}
	return groups
}

func members(groups []string) (pids []int) {
	for _, group := range groups {
		text, _ := os.ReadFile(filepath.Join(group, "cgroup.procs")) // it may have gone
		for word := range strings.FieldsSeq(string(text)) {
			// Zero stands for a process that this one cannot see.
			if pid, _ := strconv.Atoi(word); pid > 1 && pid != os.Getpid() {
				pids = append(pids, pid)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// shims are those of Kubernetes' containers, but not of a machine or a container
// that this host runs. Only its arguments tell a shim: its program is named by a digest.
func shims() (pids []int) {
	own, _ := os.Readlink("/proc/self/ns/pid")
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cmdline, _ := os.ReadFile(process + "/cmdline") // empty once it has ended
		if !strings.Contains(string(cmdline), "\x00-namespace\x00k8s.io\x00-id\x00") {
			continue
		}
		if theirs, _ := os.Readlink(process + "/ns/pid"); theirs == own {
			pid, _ := strconv.Atoi(filepath.Base(process))
			pids = append(pids, pid)
		}
	}
	return pids
}

func signal(pids []int, s unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, s) // it may have gone already
	}
}
