package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Root is where cgroups are mounted, on the host and inside a group.
const Root = "/sys/fs/cgroup"

// ErrNotMounted means that the host offers no cgroups.
var ErrNotMounted = errors.New("no cgroups are mounted at " + Root)

// Folder is a group's place in one hierarchy.
type Folder struct {
	// Mount is the hierarchy's mount point.
	Mount string `json:"mount"`
	// Controllers names a v1 hierarchy as /proc/self/cgroup does, such as
	// "cpu,cpuacct" or "name=systemd". It is empty for v2.
	Controllers string `json:"controllers,omitempty"`
	// Path is the folder itself, at or under Mount.
	Path string `json:"path"`
}

// unified is false for the v2 hierarchy of a hybrid host, which only tracks
// processes.
func (f Folder) unified() bool { return f.Mount == Root }

// Group is one cgroup: a folder in each mounted hierarchy.
type Group []Folder

// Unified reports whether the host has cgroup v2 alone.
func (g Group) Unified() bool { return len(g) == 1 && g[0].unified() }

// Child returns the group of that name under g, without creating it.
func (g Group) Child(name string) Group {
	child := slices.Clone(g)
	for i := range child {
		child[i].Path = filepath.Join(child[i].Path, name)
	}
	return child
}

// Children returns the existing folders directly under g whose names begin
// with prefix.
func (g Group) Children(prefix string) (Group, error) {
	var found Group
	for _, f := range g {
		entries, err := os.ReadDir(f.Path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
				found = append(found, Group{f}.Child(entry.Name())...)
			}
		}
	}
	return found, nil
}

// Base returns the group under which this process should create others.
//
// On v1 that is its own, so that limits set on it bind what it starts, but
// never a systemd unit's, because systemd kills all that is in a unit when it
// stops. On v2 it is the root, the only cgroup that may both hold processes
// and hand controllers down.
func Base() (Group, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, fmt.Errorf("list the cgroup mounts: %w", err)
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, fmt.Errorf("find this process's cgroups: %w", err)
	}
	base := locate(mounts, string(membership))
	if len(base) == 0 {
		return nil, ErrNotMounted
	}
	return base, nil
}

func locate(mounts []*mountinfo.Info, membership string) Group {
	var base Group
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		controllers, own := fields[1], fields[2]
		i := slices.IndexFunc(mounts, func(m *mountinfo.Info) bool { return serves(m, controllers) })
		if i < 0 {
			continue
		}
		f := Folder{Mount: mounts[i].Mountpoint, Controllers: controllers, Path: mounts[i].Mountpoint}
		if f.unified() {
			return Group{f}
		}
		if below, err := filepath.Rel(mounts[i].Root, own); err == nil && filepath.IsLocal(below) {
			f.Path = filepath.Join(f.Mount, aboveUnits(below))
		}
		base = append(base, f)
	}
	return base
}

func serves(m *mountinfo.Info, controllers string) bool {
	inRoot := filepath.Dir(m.Mountpoint) == Root
	if controllers == "" {
		return m.FSType == "cgroup2" && (inRoot || m.Mountpoint == Root)
	}
	first, _, _ := strings.Cut(controllers, ",")
	return m.FSType == "cgroup" && inRoot && slices.Contains(strings.Split(m.VFSOptions, ","), first)
}

// aboveUnits cuts a cgroup path before its first systemd unit.
func aboveUnits(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		switch filepath.Ext(part) {
		case ".slice", ".scope", ".service":
			return filepath.Join(parts[:i]...)
		}
	}
	return path
}
