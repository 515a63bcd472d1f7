//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/server"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// disk is the folder at which a small ext4 file system is mounted.
type disk string

// mountDisk keeps its blocks in a sparse file, so that filling it takes no real space.
func mountDisk(t *testing.T, site *rig.Site, folder string) disk {
	image := filepath.Join(t.TempDir(), "disk")
	rig.Must(t, os.MkdirAll(folder, 0o700))
	for _, argv := range [][]string{{"mkfs.ext4", "-q", "-m0", image, "4G"}, {"mount", "-o", "loop", image, folder}} {
		_, err := rig.Output(site.Command(t, argv[0], argv[1:]...))
		rig.Must(t, err)
	}
	t.Cleanup(func() { rig.Must(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	return disk(folder)
}

// fill takes every free block, and goes on taking those that are freed, as a runaway
// log would.
func (d disk) fill(t *testing.T) (free func()) {
	file, err := os.Create(filepath.Join(string(d), "filler"))
	rig.Must(t, err)
	var size int64
	grow := func() {
		for chunk := int64(1 << 30); chunk >= 4096; {
			if err := unix.Fallocate(int(file.Fd()), 0, size, chunk); err == nil {
				size += chunk
			} else if chunk /= 8; !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EINTR) {
				t.Error(err)
			}
		}
	}
	grow()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			grow()
		}
	}()
	t.Cleanup(func() { <-done })
	return func() {
		cancel()
		<-done
		rig.Must(t, errors.Join(file.Close(), os.Remove(file.Name())))
	}
}

// etcdOf returns the ID of a local machine's etcd, or with "" of the store's.
func etcdOf(t *testing.T, host string) int {
	t.Helper()
	for _, p := range rig.Processes(t) {
		if p.Name == "etcd" && p.Leader && p.Machine == host {
			return p.PID
		}
	}
	t.Fatalf("no etcd runs on %q", host)
	return 0
}

// exhaust writes until an etcd has used the room that it had set aside, and has exited.
func (w *writer) exhaust(t *testing.T, etcd int) {
	t.Helper()
	n := 0
	testenv.Eventually(t, rig.Patience, "etcd to run out of room", func() error {
		if errors.Is(unix.Kill(etcd, 0), unix.ESRCH) {
			return nil
		}
		n++
		return errors.Join(errors.New("it runs"), w.write(t.Context(), fmt.Sprint("large-", n), strings.Repeat("x", 512<<10)))
	})
}

// TestFullDisks fills the disk of a cluster's only member of etcd, and then the server's.
func TestFullDisks(t *testing.T) {
	onlySoaking(t, "the agent's tests and the model's report a full disk")
	site := rig.NewSite(t)
	servers := mountDisk(t, site, string(site.Home))
	rig.Must(t, site.Home.Claim())
	machines := mountDisk(t, site, site.Home.Machines())
	t.Cleanup(func() { rig.Must(t, server.Down(context.WithoutCancel(t.Context()), site.Home, false)) }) // while its disks are there
	v := startVictim(t, site, oneMachine, "")

	v.suffers(t, "a machine's", func(t *testing.T) {
		etcd := etcdOf(t, "a")
		free := machines.fill(t)
		v.writer.exhaust(t, etcd)
		v.waitsFor(t, "does not answer", "machine hit-a: the disk of "+agentDir+" is full", "Free some space")
		free()
		began := time.Now()
		v.awaitWhole(t)
		t.Logf("it was Ready, and took writes, %s after there was room", time.Since(began).Round(time.Second))
		contains(t, v.Run(t, "snapshot", "create", v.name), "took snapshot")
	})

	v.suffers(t, "the server's", func(t *testing.T) {
		stored, before, pid, etcd := startWriter(t, v.store), components(t), v.ServerPID(t), etcdOf(t, "")
		stored.awaitMore(t)
		free := servers.fill(t)
		stored.exhaust(t, etcd)
		testenv.Eventually(t, rig.Patience, "status to give the cause", func() error {
			if out, err := v.Try(t, "status", v.name); !strings.Contains(fmt.Sprint(err), "the disk of the server's state folder is full") {
				return errors.Join(errors.New("it says: "+out), err)
			}
			return nil
		})
		v.writer.awaitMore(t)
		free()
		began := time.Now()
		stored.awaitMore(t)
		t.Logf("the store took writes %s after there was room", time.Since(began).Round(time.Second))
		v.waitsFor(t, "Ready")
		contains(t, v.Run(t, "snapshot", "create", v.name), "took snapshot")
		stored.stopAndCheck(t)
		if wantRestarts(t, before); v.ServerPID(t) != pid {
			t.Error("the server has restarted")
		}
	})
}
