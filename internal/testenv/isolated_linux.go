package testenv

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

// The test binary runs three times over: outside, to make and remove a cgroup;
// as PID 1 of the new namespaces; and as its child, to run the tests.
const (
	stageVariable  = "STOCKMAN_TEST_STAGE"
	cgroupVariable = "STOCKMAN_TEST_CGROUP"
	stageInit      = "init"
	stageTests     = "tests"
)

// Isolated runs the tests and returns their exit code. Call it first in
// TestMain, since what comes before it runs more than once.
//
// As root, the tests get their own network (loopback only, no route out),
// mounts, /run, process tree and cgroup tree. Whatever they leave running is
// killed when they end. Without root they run as they are.
func Isolated(m *testing.M) int {
	stage := os.Getenv(stageVariable)
	if os.Geteuid() != 0 || stage == stageTests {
		return m.Run()
	}
	// The parent-death signal and the cgroup namespace belong to a thread.
	runtime.LockOSThread()
	run := runOutside
	if stage == stageInit && os.Getpid() == 1 {
		run = runInit
	}
	code, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "isolate the tests:", err)
		return 1
	}
	return code
}

func runOutside() (code int, err error) {
	base, err := cgroup.Base()
	if err != nil {
		return 0, err
	}
	group := base.Child("stockman-test-" + rand.Text()[:8])
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		err = errors.Join(err, group.Remove(ctx))
	}()
	if err := errors.Join(base.Delegate(), group.Create()); err != nil {
		return 0, err
	}
	encoded, err := json.Marshal(group)
	if err != nil {
		return 0, err
	}
	return rerun(&syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		Pdeathsig:  unix.SIGKILL,
	}, stageVariable+"="+stageInit, cgroupVariable+"="+string(encoded))
}

func runInit() (int, error) {
	var group cgroup.Group
	if err := json.Unmarshal([]byte(os.Getenv(cgroupVariable)), &group); err != nil {
		return 0, fmt.Errorf("read %s: %w", cgroupVariable, err)
	}
	if err := group.Enter(); err != nil {
		return 0, err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("make the mounts private: %w", err)
	}
	// This takes the host's cgroups out of the mount table too.
	if err := unix.Unmount("/sys", unix.MNT_DETACH); err != nil {
		return 0, fmt.Errorf("unmount /sys: %w", err)
	}
	for target, fsType := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/run": "tmpfs"} {
		if err := unix.Mount(fsType, target, fsType, 0, ""); err != nil {
			return 0, fmt.Errorf("mount %s: %w", target, err)
		}
	}
	if err := group.Mount(); err != nil {
		return 0, err
	}
	// Shared, as under systemd, so that a mount which would leak there leaks here.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return 0, fmt.Errorf("make the mounts shared: %w", err)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return 0, fmt.Errorf("bring loopback up: %w", err)
	}
	return rerun(nil, stageVariable+"="+stageTests)
}

// rerun runs this binary again and returns its exit code. Meanwhile it passes
// signals on and reaps orphans.
func rerun(attributes *syscall.SysProcAttr, variables ...string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGHUP)
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), variables...), attributes
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // fails only if it has ended
		}
	}()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, fmt.Errorf("wait for the tests: %w", err)
		case pid != cmd.Process.Pid:
		case status.Signaled():
			return 128 + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}
