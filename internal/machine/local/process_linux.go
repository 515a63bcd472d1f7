package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// process identifies one process for good, although PIDs are reused.
type process struct {
	PID int `json:"pid"`
	// Birth is the host's boot ID and the process's start time.
	Birth string `json:"birth"`
}

// identify fails with os.ErrProcessDone for a zombie.
func identify(pid int) (process, error) {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return process{}, err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return process{}, err
	}
	// Fields are counted from the end of the name, which may hold anything.
	const state, threads, startTime = 0, 17, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	// The first thread also shows as a zombie while another one execs.
	if len(fields) <= startTime || (strings.ContainsAny(fields[state], "ZX") && fields[threads] == "1") {
		return process{}, os.ErrProcessDone
	}
	return process{pid, strings.TrimSpace(string(bootID)) + "/" + fields[startTime]}, nil
}

func (p process) alive() bool {
	now, err := identify(p.PID)
	return err == nil && now == p
}

// end sends a signal, and waits for up to patience for the process to end.
func (p process) end(ctx context.Context, signal os.Signal, patience time.Duration) error {
	if !p.alive() {
		return nil
	}
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	// The handle pins one process, so after this check it cannot be a stranger.
	if !p.alive() {
		return nil
	}
	if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal process %d: %w", p.PID, err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return await(ctx, func() (bool, error) { return !p.alive(), nil })
}
