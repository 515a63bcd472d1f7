//go:build linux

package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/atomicwriter"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
)

const (
	unitName = "stockman-agent.service"
	unitPath = "/etc/systemd/system/" + unitName

	// SearchPath is where the host's programs are, whatever PATH a login has.
	SearchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// LogName names the agent's own log among those of its processes.
	LogName = "agent"

	patience = 30 * time.Second
)

// unit lets Kubernetes and its pods outlive the agent, and manage their own cgroups.
func unit() []byte {
	label := ""
	if exists("/sys/fs/selinux/enforce") {
		// systemd may not run what has /var/lib's label, which a relabelling brings back.
		label = "ExecStartPre=-/usr/bin/chcon -t bin_t " + protocol.AgentProgram + "\n"
	}
	return []byte(`[Unit]
Description=Stockman agent
After=network.target
RequiresMountsFor=` + dir + ` /var/lib/kubelet /var/lib/containerd
StartLimitIntervalSec=0

[Service]
` + label + `ExecStart=` + protocol.AgentProgram + ` run
Restart=always
RestartSec=1
KillMode=process
Delegate=yes
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
`)
}

func hasSystemd() bool { return exists("/run/systemd/system") }

// keepRunning returns once an agent runs; with restart, a new one.
func keepRunning(ctx context.Context, restart bool) error {
	if restart {
		if err := stopAgent(ctx); err != nil {
			return err
		}
	}
	var err error
	if hasSystemd() {
		err = startUnit(ctx)
	} else if !agentRuns() {
		err = detach("run")
	}
	if err == nil && !await(ctx, patience, agentRuns) {
		err = fmt.Errorf("the agent does not start: see %s", supervise.LogPath(dir, LogName))
		if hasSystemd() {
			err = fmt.Errorf(`%w, and "journalctl -u %s"`, err, unitName)
		}
	}
	return err
}

func startUnit(ctx context.Context) error {
	if old, _ := os.ReadFile(unitPath); !bytes.Equal(old, unit()) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(unitPath), 0o755), atomicwriter.WriteFile(unitPath, unit(), 0o644)); err != nil {
			return err
		}
	}
	_, err := run(ctx, "", "systemctl", "enable", "--now", unitName) // it reloads the units too
	return err
}

// detach starts the installed program in a session of its own.
func detach(args ...string) error {
	cmd := exec.Command(protocol.AgentProgram, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=" + SearchPath, "HOME=/root"}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

func agentRuns() bool {
	pid, err := statefile.Holder(dir)
	return pid != 0 || err != nil
}

// stopAgent leaves Kubernetes running.
func stopAgent(ctx context.Context) error {
	if hasSystemd() && exists(unitPath) {
		if _, err := run(ctx, "", "systemctl", "stop", unitName); err != nil && agentRuns() {
			return err
		}
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		pid, err := statefile.Holder(dir)
		if err != nil || pid == 0 {
			return err
		}
		_ = syscall.Kill(pid, signal) // it may have gone already
		if await(ctx, patience/3, func() bool { return !agentRuns() }) {
			return nil
		}
	}
	return errors.New("the agent does not stop: reboot the host, and try again")
}

func removeUnit(ctx context.Context) error {
	if !exists(unitPath) {
		return nil
	}
	if !hasSystemd() {
		return os.Remove(unitPath)
	}
	if _, err := run(ctx, "", "systemctl", "disable", "--no-reload", unitName); err != nil {
		return err
	}
	if err := os.Remove(unitPath); err != nil {
		return err
	}
	_, _ = run(ctx, "", "systemctl", "reset-failed", unitName) // fails unless the unit has
	_, err := run(ctx, "", "systemctl", "daemon-reload")
	return err
}

// await reports whether done became true within limit.
func await(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !done() {
		if !probe.Sleep(ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}

// run returns a host program's output.
func run(ctx context.Context, input, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	return string(output), err
}
