package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

// Entry describes a running machine to StepEnter.
type Entry struct {
	Format int
	// PID is the machine's PID 1, as the host numbers it.
	PID    int
	Cgroup cgroup.Group
}

// enter exits with the command's status. It returns only if it cannot run it.
func enter(description string, argv []string) error {
	var entry Entry
	if err := json.Unmarshal([]byte(description), &entry); err != nil {
		return fmt.Errorf("read the machine's description: %w", err)
	}
	if err := checkFormat(entry.Format); err != nil {
		return err
	}
	// A terminal sends SIGINT and SIGQUIT to the command itself.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGQUIT)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGHUP)

	if err := entry.Cgroup.Join(); err != nil {
		return err
	}
	if err := joinNamespaces(entry.PID); err != nil {
		return err
	}
	// Only a child lands in the PID namespace, so this process stays as its parent.
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		// Either fails only if the command has ended.
		_ = cmd.Process.Signal(<-stop)
		time.AfterFunc(Grace, func() { _ = cmd.Process.Kill() })
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// joinNamespaces moves the calling thread.
func joinNamespaces(pid int) error {
	// A thread that shares its root with others cannot change mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return fmt.Errorf("enter the machine: %w", err)
	}
	// The mount namespace comes last, because it takes the host's /proc away.
	for _, kind := range []string{"cgroup", "ipc", "uts", "net", "pid", "mnt"} {
		fd, err := unix.Open(fmt.Sprintf("/proc/%d/ns/%s", pid, kind), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			err = errors.Join(unix.Setns(fd, 0), unix.Close(fd))
		}
		if err != nil {
			return fmt.Errorf("enter the machine's %s namespace: %w", kind, err)
		}
	}
	return nil
}
