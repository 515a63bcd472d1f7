package local

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/testenv"
)

const patience = 60 * time.Second

// roles lets the test binary stand in for the other programs.
var roles = map[string]func(args []string) error{
	boot.Subcommand: boot.Main,
	"agent": func(args []string) error {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, unix.SIGTERM)
		fmt.Printf("agent %d started with %q\n", os.Getpid(), args)
		<-stop
		_, err := fmt.Println("agent stopped cleanly")
		return err
	},
	"start": func(args []string) error {
		fmt.Println("starting")
		return Open(args[0], Options{NAT: true}).Start(context.Background(), specFor(args[1]))
	},
	"check": func([]string) error { return Check() },
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(testenv.Isolated(m))
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
}

func specFor(id string) Spec {
	return Spec{ID: id, Hostname: id, Program: self(), Args: []string{"agent"}}
}

// newHost returns a Host in a folder with an awkward name. When the test ends
// it is purged, and must have left the host as it was.
func newHost(t *testing.T, opts Options) *Host {
	t.Helper()
	testenv.NeedRoot(t)
	before := testenv.Footprint(t)
	h := anotherHost(t, opts)
	t.Cleanup(func() {
		testenv.Must(t, h.Purge(context.Background()))
		testenv.AssertUnchanged(t, before)
		for _, dir := range []string{h.dir, ledgerDir} {
			if _, err := os.Stat(dir); err == nil {
				t.Errorf("%s outlasted Purge", dir)
			}
		}
	})
	return h
}

// anotherHost is newHost without the check of the host's state.
func anotherHost(t *testing.T, opts Options) *Host {
	h := Open(filepath.Join(t.TempDir(), `state, with: odd\ "name"`), opts)
	t.Cleanup(func() { testenv.Must(t, h.Purge(context.Background())) })
	return h
}

func start(t *testing.T, h *Host, ids ...string) {
	t.Helper()
	for _, id := range ids {
		testenv.Must(t, h.Start(t.Context(), specFor(id)))
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd.Args[len(cmd.Args)-1], err, text)
	}
	return strings.TrimSpace(string(text)), err
}

func trySh(t *testing.T, h *Host, id, script string) (string, error) {
	cmd, err := h.Command(t.Context(), id, []string{"sh", "-ec", script})
	if err != nil {
		return "", err
	}
	return output(cmd)
}

// sh runs a script in a machine and returns its output.
func sh(t *testing.T, h *Host, id, script string) string {
	t.Helper()
	text, err := trySh(t, h, id, script)
	testenv.Must(t, err)
	return text
}

func shell(script string) *exec.Cmd { return exec.Command("sh", "-ec", script) }

// onHost runs a script beside the test and returns its output.
func onHost(t *testing.T, script string) string {
	t.Helper()
	text, err := output(shell(script))
	testenv.Must(t, err)
	return text
}

func awaitSh(t *testing.T, h *Host, script string) {
	t.Helper()
	testenv.Eventually(t, patience, script, func() error {
		_, err := trySh(t, h, "a", script)
		return err
	})
}

func initOf(t *testing.T, h *Host, id string) process {
	t.Helper()
	record, running, err := machine{host: h, id: id}.current()
	if !running {
		t.Fatalf("%s is not running: %v", id, err)
	}
	return record.Init
}

func addressOf(t *testing.T, h *Host, id string) netip.Addr {
	t.Helper()
	var self identity
	_, err := load(machine{host: h, id: id}.identityFile(), &self)
	testenv.Must(t, err)
	return self.Address
}
