// Package cgroup gives a tree of processes a cgroup that it sees as the root,
// on cgroup v1, v2 and hybrid hosts alike. It is empty on systems other than
// Linux.
package cgroup
