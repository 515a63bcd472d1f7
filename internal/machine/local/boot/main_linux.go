package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

// The steps that may follow Subcommand.
const (
	// StepSetUp builds a machine. It must be PID 1 of new mount, PID, UTS, IPC
	// and network namespaces, and reads a Config from standard input. It prints
	// Ready or the reason for failing, and then closes standard output,
	// standard error and descriptor 3, which may hold a lock.
	StepSetUp = "set-up"
	// StepEnter runs a command in a machine. Its arguments are an Entry, as
	// JSON, and the command.
	StepEnter = "enter"

	stepSupervise = "supervise"
)

// Ready is the last that a machine prints when its set-up has succeeded.
const Ready = "machine ready\n"

// Format is the version of Config and Entry.
const Format = 1

const lockFD = 3

// Config describes a machine to StepSetUp. Host paths are absolute and hold
// no symbolic link.
type Config struct {
	Format   int
	Hostname string
	// Disk is the host folder that keeps the machine's files.
	Disk string
	// Program is the host path of the agent, and Args are its arguments.
	Program string
	Args    []string
	// Init, if set, becomes PID 1, and the machine has no agent.
	Init []string
	// Overlays and ReadOnly map a path inside to a host folder.
	Overlays map[string]string
	ReadOnly map[string]string
	// Links maps a path inside to the target of a symbolic link.
	Links map[string]string
	// Public files are written with mode 0644, and then Private ones with 0600.
	Public  map[string][]byte
	Private map[string][]byte
	Cgroup  cgroup.Group
}

// Main runs "PROGRAM local-init ARGS...", given the ARGS. The caller must print
// an error to standard error and exit with a failure.
func Main(args []string) error {
	// Some namespaces are entered by one thread, which then forks or execs.
	runtime.LockOSThread()
	switch {
	case len(args) > 2 && args[0] == StepEnter:
		return enter(args[1], args[2:])
	case len(args) == 1 && args[0] == StepSetUp && os.Getpid() == 1:
		return setUp()
	case len(args) > 0 && args[0] == stepSupervise && os.Getpid() == 1:
		return supervise(args[1:])
	}
	return errors.New(Subcommand + ` is how the server starts a local machine: use "stockman machine add" instead`)
}

func setUp() error {
	var c Config
	// If the starter dies before the network is ready, the input ends here.
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return fmt.Errorf("read the machine's description: %w", err)
	}
	if err := checkFormat(c.Format); err != nil {
		return err
	}
	unix.Umask(0o022)
	if err := c.Cgroup.Enter(); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(c.Hostname)); err != nil {
		return fmt.Errorf("set the host name %q: %w", c.Hostname, err)
	}
	if err := buildRoot(c); err != nil {
		return err
	}
	if err := dropInheritedFiles(); err != nil {
		return err
	}
	if len(c.Init) > 0 {
		if err := detach(); err != nil {
			return err
		}
		return unix.Exec(c.Init[0], c.Init, Environment())
	}
	// Starting afresh puts every thread in the cgroup namespace, and shows that
	// the program runs in the new root.
	argv := append([]string{AgentPath, Subcommand, stepSupervise}, c.Args...)
	return fmt.Errorf("run %s in the machine: %w", c.Program, unix.Exec(AgentPath, argv, Environment()))
}

func checkFormat(format int) error {
	if format != Format {
		return fmt.Errorf("this stockman-agent understands format %d, not %d: install stockman and stockman-agent from the same version, then restart the machine", Format, format)
	}
	return nil
}

// dropInheritedFiles keeps the machine from holding, for its whole life, a
// pipe or lock that its starter inherited from a shell.
func dropInheritedFiles() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > lockFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// detach reports success and lets go of the starter.
func detach() error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", os.DevNull, err)
	}
	// The starter may have died, and the machine is complete without it.
	_, _ = unix.Write(unix.Stdout, []byte(Ready))
	return errors.Join(
		unix.Close(lockFD),
		unix.Dup3(null, unix.Stdin, 0),
		unix.Dup3(null, unix.Stdout, 0),
		unix.Dup3(null, unix.Stderr, 0),
		unix.Close(null),
	)
}
