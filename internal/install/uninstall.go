//go:build linux

package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

// Uninstall wipes the host and removes the agent. If machine, as NAMESPACE/NAME,
// is given, the host must be that one. Otherwise confirm is asked, with what the
// host is.
func Uninstall(ctx context.Context, machine string, confirm func(what string) error, out io.Writer) error {
	lock, err := lockHost()
	if err != nil {
		return err
	}
	defer lock.Close()
	what := "this host has a part of an agent"
	held, err := identity.Bootstrap(dir)
	switch {
	case err == nil && machine != "" && machine != nameOf(held.Enrolment):
		return belongsTo(held)
	case err == nil:
		what = string(belongsTo(held))
	case machine != "" && (holdsData() || !errors.Is(err, fs.ErrNotExist)):
		return ForeignError(fmt.Sprintf("cannot tell whether this host is machine %s (%v)", machine, err))
	case !holdsData() && !exists(unitPath) && !exists(protocol.AgentProgram) && !exists(filepath.Join(dir, identity.KeyFile)) && errors.Is(err, fs.ErrNotExist):
		fmt.Fprintln(out, "No agent is installed on this host.")
		return nil
	}
	if machine == "" {
		if err := confirm(what); err != nil {
			return err
		}
	}
	if err := remove(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "The agent is uninstalled, with all that it ran and kept.")
	return nil
}

// remove keeps the program and the bootstrap to the last, so that if it is cut
// short it can be run again.
func remove(ctx context.Context) error {
	for _, step := range []func() error{
		func() error { return stopAgent(ctx) },
		func() error { return wipeHost(ctx) },
		func() error { return removeUnit(ctx) },
		func() error {
			return clearFolder(dir, filepath.Base(protocol.AgentProgram), protocol.BootstrapFile, wipedFile)
		},
		unlinkProgram,
		func() error { return removeFolder(dir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// LeaveCommand is the argument with which the program must call FinishLeaving.
const LeaveCommand = "leave"

// Leave starts the removal of the agent that calls it, which has wiped its host.
// Under systemd that outlives the unit, which stops its main process alone.
func Leave() error { return detach(LeaveCommand) }

// FinishLeaving removes a wiped agent, unless a new one has taken its place.
func FinishLeaving(ctx context.Context) error {
	// The server must have the agent's answer before it loses the tunnel.
	probe.Sleep(ctx, 500*time.Millisecond)
	lock, err := lockHost()
	if err != nil {
		return err
	}
	defer lock.Close()
	if StageOf(dir) != Wiped {
		return nil
	}
	return remove(ctx)
}
