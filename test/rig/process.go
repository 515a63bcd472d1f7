//go:build linux

package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Process is one that the test has caused. The test has a process namespace of
// its own, so it can see no others.
type Process struct {
	PID int
	// Name is the base name that it was called by.
	Name string
	Args []string
	// Leader is true if it leads a session, as a child that has just forked does not.
	Leader bool
	// Machine is the host name of its local machine, or empty on the host.
	Machine string
}

// Processes lists those that run now, pods' included.
func Processes(t testing.TB) []Process {
	t.Helper()
	dirs, err := filepath.Glob("/proc/[0-9]*")
	Must(t, err)
	var all []Process
	for _, dir := range dirs {
		cmdline, _ := os.ReadFile(dir + "/cmdline") // it may have ended
		if len(cmdline) == 0 {
			continue
		}
		argv := strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")
		p := Process{Name: filepath.Base(argv[0]), Args: argv[1:]}
		p.PID, _ = strconv.Atoi(filepath.Base(dir))
		session, _ := unix.Getsid(p.PID)
		p.Leader = session == p.PID
		if _, err := os.Stat(dir + "/root/run/stockman-local-machine"); err == nil {
			name, _ := os.ReadFile(dir + "/root/etc/hostname")
			p.Machine = strings.TrimSpace(string(name))
		}
		all = append(all, p)
	}
	return all
}

// IsAgent reports whether it is an agent, and not its balancer or its machine's init.
func (p Process) IsAgent() bool {
	return p.Name == "stockman-agent" && len(p.Args) > 0 && p.Args[0] == "run"
}
