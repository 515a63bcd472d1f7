//go:build linux

package node_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/node"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/supervise"
	"stockman.dev/stockman/internal/testenv"
)

const patience = time.Minute

// rig is a node whose processes end with the test.
type rig struct {
	*testing.T
	*node.Node
	dir   string
	shell []byte
	epoch int64
	stop  func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return startRig(t)
}

func startRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), stop: func() {}}
	r.shell = r.read("/bin/sh")
	r.must(syscall.Mkfifo(r.path("never"), 0o600))
	t.Cleanup(r.powerOff)
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) read(path string) []byte {
	r.Helper()
	content, err := os.ReadFile(path)
	r.must(err)
	return content
}

func (r *rig) restart() {
	r.stop()
	ctx, cancel := context.WithCancel(r.Context())
	r.stop = cancel
	n, err := node.Start(ctx, r.dir, blob.Dir(r.path("preload")), slog.New(slog.DiscardHandler))
	r.must(err)
	r.Node, r.stop = n, func() { cancel(); n.Wait() }
}

func (r *rig) powerOff() {
	r.stop()
	r.must(supervise.StopAll(r.dir))
}

// config has, for each name, a file and a process that reads it. The process
// notes its ID and then blocks.
func (r *rig) config(names ...string) protocol.NodeConfig {
	config := protocol.NodeConfig{Format: protocol.ConfigFormat, Cluster: "c-1"}
	for _, name := range names {
		file := protocol.File{Path: r.path("etc/" + name), Content: []byte(name)}
		config.Programs = map[string]string{"sh": digest.FromBytes(r.shell).String()}
		config.Files = append(config.Files, file)
		config.Processes = append(config.Processes, protocol.Process{
			Name: name, Program: "sh", Reads: []string{file.Path},
			Args: []string{"-c", `cd "$0"; echo $$ >>"$1.pids"; read line <never`, r.dir, name},
		})
	}
	return config
}

// configure hands over a config in the next epoch, and the shell.
func (r *rig) configure(config protocol.NodeConfig) {
	r.Helper()
	r.epoch++
	config.Epoch = r.epoch
	r.must(r.Configure(config))
	r.must(r.PutBlob(digest.FromBytes(r.shell).String(), bytes.NewReader(r.shell)))
}

func (r *rig) await(what string, holds func(protocol.Report) bool) (report protocol.Report) {
	r.Helper()
	testenv.Eventually(r, patience, what, func() error {
		if report = r.Report(); !holds(report) {
			return fmt.Errorf("the report is %s", protocol.JSON(report))
		}
		return nil
	})
	return report
}

func (r *rig) pids(name string) []string {
	text, _ := os.ReadFile(r.path(name + ".pids"))
	return strings.Fields(string(text))
}

// awaitRun waits until a process is Ready in exactly its nth run.
func (r *rig) awaitRun(name string, n int) {
	r.Helper()
	r.await("run "+strconv.Itoa(n)+" of "+name, func(report protocol.Report) bool {
		return len(r.pids(name)) == n && report.Process(name).State == protocol.Ready
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
