package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/machine/local/cgroup"
)

const (
	maxIDLength = 200
	stopTimeout = boot.Grace + 2*time.Second
	killTimeout = 30 * time.Second
)

// machine is one machine's folder.
type machine struct {
	host *Host
	id   string
	// held is set while the machine is locked.
	held *lock
}

// identity is what a machine keeps for life.
type identity struct {
	Address   netip.Addr `json:"address"`
	MachineID string     `json:"machineID"`
}

// bootRecord lists what one boot has in the kernel. It is saved before any of
// that can outlive the starter, and deleted after all of it is gone.
type bootRecord struct {
	Init   process      `json:"init"`
	Port   string       `json:"port"`
	Cgroup cgroup.Group `json:"cgroup"`
	// Builder is the host path of the program, if the machine has its own Init.
	Builder string `json:"builder,omitempty"`
}

func (m machine) dir() string          { return filepath.Join(m.host.machinesDir(), m.id) }
func (m machine) disk() string         { return filepath.Join(m.dir(), "disk") }
func (m machine) identityFile() string { return filepath.Join(m.dir(), "machine.json") }
func (m machine) bootFile() string     { return filepath.Join(m.dir(), "boot.json") }

func checkID(id string) error {
	if id == "" || len(id) > maxIDLength || id[0] == '.' || strings.ContainsAny(id, "/\x00\n") {
		return fmt.Errorf("%q cannot identify a local machine: use a file name of up to %d characters that does not start with a dot", id, maxIDLength)
	}
	return nil
}

func (h *Host) machine(id string) (machine, error) {
	if h.invalid != nil {
		return machine{}, h.invalid
	}
	return machine{host: h, id: id}, checkID(id)
}

// act runs do with the machine locked, and Down held off.
func (h *Host) act(ctx context.Context, id string, do func(machine, context.Context) error) error {
	held, err := h.lock(ctx, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer held.release()
	return h.withMachine(ctx, id, do)
}

// withMachine is act for a caller that holds the Host's lock.
func (h *Host) withMachine(ctx context.Context, id string, do func(machine, context.Context) error) error {
	m, err := h.machine(id)
	if err != nil {
		return err
	}
	if m.held, err = lockFolder(ctx, m.dir(), unix.LOCK_EX); err == nil {
		defer m.held.releaseAndTidy()
		err = do(m, ctx)
	}
	if err != nil {
		return fmt.Errorf("local machine %s: %w", id, err)
	}
	return nil
}

// Running reports whether the machine's PID 1 is alive.
func (h *Host) Running(id string) bool {
	m, err := h.machine(id)
	if err != nil {
		return false
	}
	_, running, err := m.current()
	return err == nil && running
}

func (m machine) current() (record bootRecord, running bool, err error) {
	found, err := load(m.bootFile(), &record)
	return record, found && record.Init.alive(), err
}

// Stop shuts a machine down and keeps its disk and address. A machine that is
// stopped or does not exist is no error.
func (h *Host) Stop(ctx context.Context, id string) error { return h.act(ctx, id, machine.stop) }

// stop also clears what a crash has left.
func (m machine) stop(ctx context.Context) error {
	var record bootRecord
	if found, err := load(m.bootFile(), &record); !found {
		return err
	}
	if record.Builder != "" || record.Init.end(ctx, unix.SIGTERM, stopTimeout) != nil {
		if err := record.Init.end(ctx, unix.SIGKILL, time.Second); err != nil && ctx.Err() != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	if err := record.Cgroup.Remove(ctx); err != nil {
		return err
	}
	if err := record.Init.end(ctx, unix.SIGKILL, killTimeout); err != nil {
		return fmt.Errorf("its process %d outlasts SIGKILL, so look for a stopped \"stockman machine exec\": %w", record.Init.PID, err)
	}
	// The kernel would delete the link with the namespace, but only later.
	if err := removeLink(record.Port); err != nil {
		return err
	}
	return removeFile(m.bootFile())
}

// Destroy stops a machine, deletes its disk and frees its address. A machine
// that does not exist is no error.
func (h *Host) Destroy(ctx context.Context, id string) error { return h.act(ctx, id, machine.destroy) }

func (m machine) destroy(ctx context.Context) error {
	if _, err := load(m.identityFile(), &identity{}); errors.Is(err, errNewerFormat) {
		return err
	}
	if err := m.stop(ctx); err != nil {
		return err
	}
	// Moving the folder away first means that a crash leaves no half-deleted
	// disk to boot from. The next Destroy empties the trash.
	trash, err := lockFolder(ctx, m.host.trashDir(), unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer trash.release()
	if err := os.Rename(m.dir(), filepath.Join(m.host.trashDir(), rand.Text())); err != nil {
		return err
	}
	if err := os.RemoveAll(m.host.trashDir()); err != nil {
		return fmt.Errorf("delete its disk: %w", err)
	}
	return nil
}
