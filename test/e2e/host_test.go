//go:build linux

package e2e

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"stockman.dev/stockman/test/rig"
)

// TestAHostThatCannotServe checks that each gets one sentence, and that nothing is left.
func TestAHostThatCannotServe(t *testing.T) {
	site := rig.NewSite(t)
	want := func(t *testing.T, cmd *exec.Cmd, parts ...string) {
		t.Helper()
		var stderr strings.Builder
		if cmd.Stderr = &stderr; cmd.Run() == nil || strings.Count(stderr.String(), "\n") != 1 {
			t.Errorf("want a failure of one line, got:\n%s", &stderr)
		}
		contains(t, stderr.String(), parts...)
	}
	up := func(t *testing.T) *exec.Cmd { return site.Command(t, rig.Program(t, "stockman"), "up") }

	for _, port := range []string{"7443", "7445"} {
		t.Run("port "+port+" is taken", func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:"+port)
			rig.Must(t, err)
			defer listener.Close()
			want(t, up(t), "port "+port+" is taken", "--listen")
			site.Run(t, "down", "--purge", "--yes")
		})
	}

	t.Run("no root", func(t *testing.T) {
		// Another user may have no way into the checkout, but can run an open file.
		program, err := os.Open(rig.Program(t, "stockman"))
		rig.Must(t, err)
		defer program.Close()
		cmd := site.Command(t, "/proc/self/fd/3", "up")
		cmd.Env, cmd.Dir, cmd.ExtraFiles = []string{"HOME=/nonexistent"}, "/", []*os.File{program}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		want(t, cmd, "root", "sudo")
	})

	t.Run("a missing program", func(t *testing.T) {
		runc, err := exec.LookPath("runc")
		rig.Must(t, err)
		// In this test's own mount namespace, runc and the means to install it are hidden.
		hidden := []string{runc}
		if apt, err := exec.LookPath("apt-get"); err == nil {
			hidden = append(hidden, apt)
		}
		for _, path := range hidden {
			rig.Must(t, syscall.Mount(os.DevNull, path, "", syscall.MS_BIND, ""))
			t.Cleanup(func() { rig.Must(t, syscall.Unmount(path, 0)) })
		}
		want(t, up(t), "runc")
	})

	if _, err := os.Stat(string(site.Home)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a state folder is left: %v", err)
	}
}
