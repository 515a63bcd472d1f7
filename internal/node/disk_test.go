//go:build linux

package node_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func TestAFullDiskIsReportedUntilThereIsRoom(t *testing.T) {
	testenv.NeedRoot(t)
	r := newRig(t)
	r.must(os.Mkdir(r.path("etcd"), 0o700))
	r.must(unix.Mount("etcd", r.path("etcd"), "tmpfs", 0, "size=63m"))
	t.Cleanup(func() { r.must(unix.Unmount(r.path("etcd"), unix.MNT_DETACH)) })
	r.await("etcd's folder to be named", func(report protocol.Report) bool { return report.FullDisk == r.path("etcd") })
	r.must(unix.Mount("", r.path("etcd"), "", unix.MS_REMOUNT, "size=64m"))
	r.await("no folder to be named", func(report protocol.Report) bool { return report.FullDisk == "" })
}
