package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

// Host is the set of local machines kept in one folder. Its methods may be
// called at once, from any number of goroutines and processes.
//
// Locks are taken in this order: the folder (shared, but exclusive for Down and
// Purge), one machine, the ledger.
type Host struct {
	dir  string
	opts Options
	// tag is in the name of all that this Host makes in the kernel. It comes
	// from dir, so that Down finds those things even if the folder is lost.
	tag string
	// invalid says why dir cannot be used.
	invalid error
	// prepared is the index of the bridge that this value last set up.
	prepared atomic.Int64
}

// Open returns the Host whose state is in dir. It changes nothing.
func Open(dir string, opts Options) *Host {
	h := &Host{opts: opts}
	if dir == "" {
		h.invalid = errors.New("local machines need a state folder, and none was given")
		return h
	}
	h.dir, h.invalid = resolve(dir)
	sum := sha256.Sum256([]byte(h.dir))
	h.tag = hex.EncodeToString(sum[:])[:7]
	return h
}

// resolve gives a path the same spelling before and after it is created.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = resolve(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

const (
	bridgePrefix = "stockman"
	cgroupPrefix = "stockman-"
)

func (h *Host) bridgeName() string   { return bridgePrefix + h.tag }
func (h *Host) portPrefix() string   { return "sm" + h.tag + "-" }
func (h *Host) cgroupPrefix() string { return cgroupPrefix + h.tag + "-" }
func (h *Host) machinesDir() string  { return filepath.Join(h.dir, "machines") }
func (h *Host) trashDir() string     { return filepath.Join(h.dir, "trash") }
func (h *Host) networkFile() string  { return filepath.Join(h.dir, "network.json") }

// lock creates the Host's folder if need be.
func (h *Host) lock(ctx context.Context, how int) (*lock, error) {
	if h.invalid != nil {
		return nil, h.invalid
	}
	if os.Geteuid() != 0 {
		return nil, errNeedsRoot
	}
	return lockFolder(ctx, h.dir, how)
}

// List returns the IDs of all machines, running or not, in order.
func (h *Host) List() ([]string, error) {
	if h.invalid != nil {
		return nil, h.invalid
	}
	entries, err := os.ReadDir(h.machinesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the local machines: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && checkID(entry.Name()) == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Down stops every machine and undoes all changes to the host. Disks and
// addresses are kept for the next Start.
func (h *Host) Down(ctx context.Context) error {
	held, err := h.lock(ctx, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer held.releaseAndTidy()
	return h.down(ctx)
}

// Purge does what Down does, and if that succeeds deletes the Host's folder.
func (h *Host) Purge(ctx context.Context) error {
	held, err := h.lock(ctx, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer held.release()
	if err := h.down(ctx); err != nil {
		return err
	}
	if err := os.RemoveAll(h.dir); err != nil {
		return fmt.Errorf("delete the local machines' disks: %w", err)
	}
	return nil
}

func (h *Host) down(ctx context.Context) error {
	// A newer version may have changed the host in ways that this one cannot undo.
	if _, err := load(h.networkFile(), &networkRecord{}); errors.Is(err, errNewerFormat) {
		return err
	}
	ids, err := h.List()
	if err != nil {
		return err
	}
	failures := make([]error, len(ids))
	var stopping sync.WaitGroup
	for i, id := range ids {
		stopping.Go(func() { failures[i] = h.withMachine(ctx, id, machine.stop) })
	}
	stopping.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if err := h.removeStrays(ctx); err != nil {
		return err
	}
	return withLedger(ctx, func(l *ledger) error {
		return errors.Join(h.removeNetwork(ctx, l), l.restoreControllers())
	})
}

// removeStrays ends the machines whose folders were deleted while they ran.
func (h *Host) removeStrays(ctx context.Context) error {
	base, err := cgroup.Base()
	if errors.Is(err, cgroup.ErrNotMounted) {
		return nil
	}
	if err != nil {
		return err
	}
	strays, err := base.Children(h.cgroupPrefix())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	return strays.Remove(ctx)
}
