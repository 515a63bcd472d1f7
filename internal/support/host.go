package support

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"stockman.dev/stockman/internal/logtail"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/protocol"
)

// hostFacts are the files that say what sort of host the server has, and how it fares.
var hostFacts = []string{"/etc/os-release", "/proc/version", "/proc/uptime", "/proc/loadavg", "/proc/meminfo", "/proc/self/cgroup"}

// host gathers what is on the server's own host, for which nothing has to run. It reads
// only files that it names, since the state folder is full of keys.
func (g *gatherer) host(ctx context.Context) {
	const settingsFile = "server/settings.json"
	settings, err := g.dir.Settings()
	if g.miss(settingsFile, err); err == nil {
		settings.CA = nil
		g.value(settingsFile, settings)
	}

	var facts strings.Builder
	fmt.Fprintf(&facts, "%s/%s, %d processors\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	var disk syscall.Statfs_t
	err = syscall.Statfs(string(g.dir), &disk)
	if g.miss("the free space of the state folder", err); err == nil {
		fmt.Fprintf(&facts, "%s: %d of %d MiB free\n", g.dir, disk.Bavail*uint64(disk.Bsize)>>20, disk.Blocks*uint64(disk.Bsize)>>20)
	}
	for _, path := range hostFacts {
		text, err := os.ReadFile(path)
		g.miss(path, err)
		fmt.Fprintf(&facts, "\n== %s\n%s", path, text)
	}
	g.text("server/host.txt", facts.String())

	for name, path := range map[string]string{"server/server.log": g.dir.Log(), "server/previous.log": g.dir.Log() + ".1"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			g.file(name, path)
		}
	}
	if g.journal(ctx); !g.has("server/server.log") && !g.has(journalFile) {
		g.miss("the server's log", errors.New(`neither "stockman up" nor the systemd unit started it, so that is wherever its standard error went`))
	}
	g.logsIn(filepath.Join(g.dir.Store(), "logs"), "the store's logs", func(process string) string { return "server/store/" + fileName(process) + ".log" })
}

const journalFile = "server/journal.log"

func (g *gatherer) journal(ctx context.Context) {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, g.Timeout)
	defer cancel()
	lines := "all"
	if g.Lines >= 0 {
		lines = strconv.Itoa(g.Lines)
	}
	text, err := exec.CommandContext(ctx, "journalctl", "--unit=stockman.service", "--quiet", "--no-pager", "--output=short-iso", "--lines="+lines).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("journalctl: %w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if g.miss(journalFile, err); len(text) > 0 {
		g.text(journalFile, string(text[max(0, len(text)-maxFile):]))
	}
}

// file adds the end of a log, unless the bundle has it by another way.
func (g *gatherer) file(name, path string) {
	if g.has(name) {
		return
	}
	g.stream(name, func() (io.ReadCloser, error) {
		// A link could lead to a key, and a pipe would never end.
		if info, err := os.Lstat(path); err != nil {
			return nil, err
		} else if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a plain file", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if _, err := file.Seek(logtail.Start(file, g.Lines), io.SeekStart); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	})
}

// logsIn adds the logs of a supervisor's processes.
func (g *gatherer) logsIn(dir, what string, name func(process string) string) {
	entries, err := os.ReadDir(dir)
	g.miss(what, err)
	for _, entry := range entries {
		if process, ok := strings.CutSuffix(entry.Name(), ".log"); ok {
			g.file(name(process), filepath.Join(dir, entry.Name()))
		}
	}
}

// localMachines reads from their disks what the gateway did not give, as of a machine
// that is off.
func (g *gatherer) localMachines(wanted func(id string) bool) {
	host := local.Open(g.dir.Machines(), local.Options{})
	ids, err := host.List()
	g.miss("the local machines' disks", err)
	for _, id := range ids {
		if !wanted(id) {
			continue
		}
		what := "the logs on the disk of local machine " + id
		path, err := host.Path(id, boot.LogPath)
		if g.miss(what, err); err == nil {
			g.file(machineLog(id, agentLog), path)
		}
		path, err = host.Path(id, protocol.AgentDir+"/logs")
		if g.miss(what, err); err == nil {
			g.logsIn(path, what, func(process string) string { return machineLog(id, process) })
		}
	}
}
