//go:build linux

package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// programLink puts the agent on people's PATH.
const programLink = "/usr/local/bin/stockman-agent"

// placeProgram copies the running program to where it stays, unless it is there.
func placeProgram() (replaced bool, err error) {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return false, err
	}
	if old, err := os.ReadFile(protocol.AgentProgram); err == nil && bytes.Equal(old, program) {
		return false, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return false, err
	}
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0 {
		return false, errors.New(dir + " is mounted noexec, and the agent and Kubernetes run from it: mount it with exec")
	}
	if err := atomicwriter.WriteFile(protocol.AgentProgram, program, 0o755); err != nil {
		return false, ExplainFull(dir, err)
	}
	return true, statefile.SyncDir(dir)
}

// ExplainFull rewords the error of a write to folder, if its disk is full.
func ExplainFull(folder string, err error) error {
	for _, full := range []error{unix.ENOSPC, unix.EDQUOT} {
		if errors.Is(err, full) {
			return fmt.Errorf("the disk of %s is full (%w): free some space there", folder, full)
		}
	}
	return err
}

// linkProgram leaves alone a file that is there, and a /usr that is read-only.
func linkProgram() { _ = os.Symlink(protocol.AgentProgram, programLink) }

func unlinkProgram() error {
	if target, _ := os.Readlink(programLink); target != protocol.AgentProgram {
		return nil
	}
	return os.Remove(programLink)
}
