package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/testenv"
)

func TestCheckPassesAndChangesNothing(t *testing.T) {
	testenv.NeedRoot(t)
	before := testenv.Footprint(t)
	testenv.Must(t, Check())
	testenv.AssertUnchanged(t, before)
}

func TestCheckAsksForRoot(t *testing.T) {
	testenv.NeedRoot(t)
	cmd := exec.Command("/proc/self/exe", "check")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	_, err := output(cmd)
	wantError(t, err, "need root: run this command with sudo")
}

func TestLookingChangesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	h := Open(dir, Options{NAT: true})
	ids, err := h.List()
	testenv.Must(t, err)
	equal(t, "machines", len(ids), 0)
	equal(t, "running", h.Running("a"), false)
	_, err = h.Command(t.Context(), "a", []string{"true"})
	equal(t, "unknown machine", errors.Is(err, fs.ErrNotExist), true)
	_, err = os.Stat(dir)
	equal(t, "folder is absent", errors.Is(err, fs.ErrNotExist), true)
	wantError(t, Open("", Options{}).Purge(t.Context()), "need a state folder")
}

func TestMachineKeepsItsDiskAndIdentity(t *testing.T) {
	h := newHost(t, Options{NAT: true})
	const identify = "cat /etc/machine-id /etc/hosts /sys/class/net/eth0/address /var/kept /etc/kept"
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	start(t, h, "a", "b")
	sh(t, h, "b", "echo data | tee /var/kept /etc/kept /run/lost /tmp/lost")
	was, firstBoot, first := sh(t, h, "b", identify), sh(t, h, "b", bootID), initOf(t, h, "b")

	start(t, h, "b")
	equal(t, "PID 1 after a second Start", initOf(t, h, "b"), first)

	testenv.Must(t, h.Stop(t.Context(), "b"))
	testenv.Must(t, h.Stop(t.Context(), "b"))
	equal(t, "b running", h.Running("b"), false)
	equal(t, "a running", h.Running("a"), true)
	_, err := trySh(t, h, "b", "true")
	wantError(t, err, "it is stopped")

	testenv.Must(t, Open(h.dir, Options{}).Down(t.Context()))
	equal(t, "a running after Down", h.Running("a"), false)
	start(t, h, "b")
	equal(t, "identity", sh(t, h, "b", identify), was)
	equal(t, "same boot ID", sh(t, h, "b", bootID) == firstBoot, false)
	sh(t, h, "b", "test ! -e /run/lost; test ! -e /tmp/lost")
}

func TestDestroyFreesDiskAndAddress(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a", "b")
	freed := addressOf(t, h, "a")
	sh(t, h, "a", "touch /var/old")
	for _, id := range []string{"a", "a", "never-made"} {
		testenv.Must(t, h.Destroy(t.Context(), id))
	}
	ids, err := h.List()
	testenv.Must(t, err)
	equal(t, "machines", fmt.Sprint(ids), "[b]")
	start(t, h, "c", "a")
	equal(t, "address", addressOf(t, h, "c"), freed)
	sh(t, h, "a", "test ! -e /var/old")
}

func TestParallelStarts(t *testing.T) {
	h := newHost(t, Options{NAT: true})
	const count = 8
	id := func(i int) string { return fmt.Sprint(strings.Repeat("long.", 26), i%count) }
	failures := make([]error, 2*count)
	var starting sync.WaitGroup
	for i := range failures {
		spec := specFor(id(i))
		spec.Hostname = "node"
		starting.Go(func() { failures[i] = h.Start(t.Context(), spec) })
	}
	starting.Wait()
	testenv.Must(t, errors.Join(failures...))
	addresses := map[netip.Addr]bool{}
	for i := range count {
		equal(t, "running", h.Running(id(i)), true)
		addresses[addressOf(t, h, id(i))] = true
	}
	equal(t, "distinct addresses", len(addresses), count)
}

func TestStarterKilledAtAnyMoment(t *testing.T) {
	h := newHost(t, Options{NAT: true})
	// run kills a starter after the given time, and returns how long it ran.
	run := func(limit time.Duration) time.Duration {
		cmd := exec.Command(self(), "start", h.dir, "a")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := cmd.StdoutPipe()
		testenv.Must(t, err)
		testenv.Must(t, cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		testenv.Must(t, err)
		began := time.Now()
		defer time.AfterFunc(limit, func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }).Stop()
		_ = cmd.Wait() // it may or may not have finished
		return time.Since(began)
	}
	whole := run(patience)
	equal(t, "running after its starter has gone", h.Running("a"), true)

	const moments = 16
	for i := range time.Duration(moments) {
		testenv.Must(t, h.Purge(t.Context()))
		run(whole * i / moments)
		start(t, h, "a")
		equal(t, "host name", sh(t, h, "a", "cat /etc/hostname"), "a")
	}
}

func TestStartAfterTheMachineCrashed(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	testenv.Must(t, initOf(t, h, "a").end(t.Context(), unix.SIGKILL, patience))
	equal(t, "running", h.Running("a"), false)
	start(t, h, "a")
	sh(t, h, "a", "test -e /sys/class/net/eth0")
}

func TestStartAfterTheHostRebooted(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	m := machine{host: h, id: "a"}
	record, _, err := m.current()
	testenv.Must(t, err)
	testenv.Must(t, h.Down(t.Context()))
	// The record has survived, and its PID is now that of this test.
	record.Init.PID = os.Getpid()
	testenv.Must(t, save(m.bootFile(), record))

	h = Open(h.dir, Options{})
	equal(t, "running", h.Running("a"), false)
	start(t, h, "a")
	equal(t, "running", h.Running("a"), true)
}

func TestDownFindsMachinesWhoseFolderWasDeleted(t *testing.T) {
	h := newHost(t, Options{NAT: true})
	start(t, h, "a")
	first := initOf(t, h, "a")
	testenv.Must(t, os.Rename(h.dir, h.dir+".lost"))
	testenv.Must(t, h.Down(t.Context()))
	testenv.Must(t, await(t.Context(), func() (bool, error) { return !first.alive(), nil }))
	equal(t, "links", onHost(t, "ls /sys/class/net | grep -c "+h.tag+" || true"), "0")
}

func TestStartSaysWhyItFailed(t *testing.T) {
	h := newHost(t, Options{})
	_, err := h.Network(t.Context())
	testenv.Must(t, err)
	before := testenv.Footprint(t)
	for cause, spoil := range map[string]func(*Spec){
		"cannot identify a local machine":  func(s *Spec) { s.ID = "../a" },
		"is not a host name":               func(s *Spec) { s.Hostname = "two words" },
		"find its program":                 func(s *Spec) { s.Program = "/absent" },
		"start its first process":          func(s *Spec) { s.Program = "/etc/passwd" },
		"cannot access 'local-init'":       func(s *Spec) { s.Program = "/bin/ls" },
		"not a clean absolute path":        func(s *Spec) { s.Files = map[string][]byte{"etc/x": nil} },
		"find the folder to show at /data": func(s *Spec) { s.ReadOnly = map[string]string{"/data": "/absent"} },
		"/data/x: read-only file system": func(s *Spec) {
			s.ReadOnly, s.Files = map[string]string{"/data": t.TempDir()}, map[string][]byte{"/data/x": nil}
		},
	} {
		spec := specFor("a")
		spoil(&spec)
		wantError(t, h.Start(t.Context(), spec), cause)
		equal(t, "running", h.Running("a"), false)
	}
	testenv.AssertUnchanged(t, before)
	start(t, h, "a")
}

func TestStateFolderMustNotBeVisibleToMachines(t *testing.T) {
	overlays, _, err := systemLayout()
	testenv.Must(t, err)
	wantError(t, Open("/usr/local/var/stockman", Options{}).checkPlace(overlays), "which every machine can read")
}

func TestNewerFormatIsRefused(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	testenv.Must(t, h.Down(t.Context()))
	for file, remove := range map[string]func(context.Context) error{
		h.networkFile():                          h.Purge,
		machine{host: h, id: "a"}.identityFile(): func(ctx context.Context) error { return h.Destroy(ctx, "a") },
	} {
		original, err := os.ReadFile(file)
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(file, []byte(`{"format": 2, "data": []}`), 0o600))
		wantError(t, h.Start(t.Context(), specFor("a")), file+" was written by a newer Stockman")
		wantError(t, remove(t.Context()), "upgrade stockman")
		testenv.Must(t, os.WriteFile(file, original, 0o600))
	}
}

func TestInitSupervisesTheAgent(t *testing.T) {
	h := newHost(t, Options{})
	spec := specFor("a")
	spec.Args = []string{"agent", "--flag", "two words"}
	testenv.Must(t, h.Start(t.Context(), spec))
	awaitSh(t, h, `grep -F 'started with ["--flag" "two words"]' `+boot.LogPath)

	sh(t, h, "a", "kill -9 $(awk '/started/ {print $2}' "+boot.LogPath+")")
	awaitSh(t, h, "test $(grep -c 'started with' "+boot.LogPath+") = 2")

	orphan := sh(t, h, "a", "sleep 1000 >/dev/null 2>&1 & echo $!")
	sh(t, h, "a", "kill "+orphan)
	awaitSh(t, h, "test ! -e /proc/"+orphan)

	testenv.Must(t, h.Stop(t.Context(), "a"))
	path, err := h.Path("a", boot.LogPath)
	testenv.Must(t, err)
	log, err := os.ReadFile(path)
	testenv.Must(t, err)
	for _, line := range []string{"the agent was ended by SIGKILL", "shutting down", "agent stopped cleanly"} {
		equal(t, "log has "+line, strings.Contains(string(log), line), true)
	}
}

func TestStopEndsProcessesThatIgnoreIt(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	sh(t, h, "a", "trap '' TERM; sleep 1000 >/dev/null 2>&1 &")
	began := time.Now()
	testenv.Must(t, h.Stop(t.Context(), "a"))
	equal(t, "grace was given", time.Since(began) >= boot.Grace, true)
	equal(t, "running", h.Running("a"), false)
}
