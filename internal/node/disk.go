//go:build linux

package node

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/probe"
)

const (
	// leastRoom is what etcd sets aside for the next file of its log. With less it soon exits.
	leastRoom  = 64 << 20
	disksEvery = 2 * time.Second
)

// watchDisks keeps the report's FullDisk. A program that exits for want of room has
// none in which to log that.
func (n *Node) watchDisks(ctx context.Context) {
	for reported := ""; ctx.Err() == nil; probe.Sleep(ctx, disksEvery) {
		if full := firstFull(n.dir, n.etcdPath("")); full != reported {
			reported = full
			n.update(func() { n.found.FullDisk = full })
		}
	}
}

// firstFull passes over a folder that does not exist, or whose file system tells no size.
func firstFull(folders ...string) string {
	for _, folder := range folders {
		var disk unix.Statfs_t
		if unix.Statfs(folder, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastRoom {
			return folder
		}
	}
	return ""
}
