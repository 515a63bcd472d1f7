package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
)

// Command prepares to run argv as root in a running machine: in its
// namespaces, root and cgroup. The caller connects the standard streams, and
// may add to Env. The exit status is argv's, or 128 plus the signal that ended
// it. When ctx ends, argv gets SIGTERM and, some seconds later, SIGKILL.
func (h *Host) Command(ctx context.Context, id string, argv []string) (*exec.Cmd, error) {
	if len(argv) == 0 {
		return nil, fmt.Errorf("local machine %s: no command was given to run", id)
	}
	m, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	// The lock waits out a boot or a shutdown that is under way.
	var record bootRecord
	if err := h.act(ctx, id, func(machine, context.Context) (err error) {
		var running bool
		if record, running, err = m.current(); err == nil && !running {
			err = errors.New(`it is stopped: start it with "stockman machine start"`)
		}
		return err
	}); err != nil {
		return nil, err
	}
	entry, err := json.Marshal(boot.Entry{Format: boot.Format, PID: record.Init.PID, Cgroup: record.Cgroup})
	if err != nil {
		return nil, err
	}
	// The machine's copy of the program is there even if the host's has gone.
	program := cmp.Or(record.Builder, fmt.Sprintf("/proc/%d/root%s", record.Init.PID, boot.AgentPath))
	cmd := exec.CommandContext(ctx, program, append([]string{boot.Subcommand, boot.StepEnter, string(entry)}, argv...)...)
	cmd.Env = boot.Environment()
	if term, ok := os.LookupEnv("TERM"); ok {
		cmd.Env = append(cmd.Env, "TERM="+term)
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	return cmd, nil
}

// Path returns the host path of a file under a machine's /var, whether or not
// the machine runs or the file exists. Symbolic links are followed as the
// machine would follow them at this moment, so they never lead out of its disk.
func (h *Host) Path(id, pathInside string) (string, error) {
	m, err := h.existing(id)
	if err != nil {
		return "", err
	}
	root := filepath.Join(m.disk(), boot.RootFolder)
	path, err := securejoin.SecureJoin(root, pathInside)
	if err != nil {
		return "", fmt.Errorf("local machine %s: %w", id, err)
	}
	if !filepath.IsAbs(pathInside) || !strings.HasPrefix(path+"/", root+"/var/") {
		return "", fmt.Errorf(`local machine %s: %s does not lead to a place under /var: read it with "stockman machine exec"`, id, pathInside)
	}
	return path, nil
}

// existing fails with fs.ErrNotExist for a machine that was never started.
func (h *Host) existing(id string) (machine, error) {
	m, err := h.machine(id)
	if err != nil {
		return m, err
	}
	found, err := load(m.identityFile(), &identity{})
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return m, errNeedsRoot
	}
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	if err != nil {
		return m, fmt.Errorf("find local machine %s in %s: %w", id, h.dir, err)
	}
	return m, nil
}
