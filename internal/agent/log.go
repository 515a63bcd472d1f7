//go:build linux

package agent

import (
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"stockman.dev/stockman/internal/install"
	"stockman.dev/stockman/internal/supervise"
)

// maxLog is the size at which the agent's log is rotated. One older file is kept.
const maxLog = 4 << 20

// logFile is the path of the agent's own log.
type logFile string

// OpenLog returns the log that RouteLog serves, and has a crash written to it too.
func OpenLog(dir string) io.Writer {
	log := logFile(supervise.LogPath(dir, install.LogName))
	_ = os.MkdirAll(filepath.Dir(string(log)), 0o700) // an agent with no log still works
	_, _ = log.Write(nil)
	return log
}

// Write never fails, and opens the file each time: the log must neither stop the
// agent on a full disk, nor stay broken afterwards.
func (l logFile) Write(line []byte) (int, error) {
	path := string(l)
	if info, err := os.Stat(path); err == nil && info.Size() >= maxLog {
		_ = os.Rename(path, path+".1")
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(line)
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
	return len(line), nil
}
