package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/server"
	"stockman.dev/stockman/internal/statefile"
)

// serverFlags change the settings that the server last started with.
type serverFlags struct {
	flags              *pflag.FlagSet
	listen             string
	localMachines, nat bool
}

func addServerFlags(cmd *cobra.Command) *serverFlags {
	f, defaults := &serverFlags{flags: cmd.Flags()}, home.DefaultSettings()
	f.flags.StringVar(&f.listen, "listen", defaults.Listen.String(), "the server's address; its store takes the next three ports, on loopback")
	f.flags.BoolVar(&f.localMachines, "local-machines", defaults.LocalMachines, "allow local machines on this host")
	f.flags.BoolVar(&f.nat, "nat", defaults.NAT, "let local machines reach outside")
	return f
}

func (f *serverFlags) settings(dir home.Dir) (home.Settings, error) {
	s, err := dir.Settings()
	if err != nil {
		return s, err
	}
	if f.flags.Changed("listen") {
		address := f.listen
		if strings.HasPrefix(address, ":") {
			address = "0.0.0.0" + address
		}
		if s.Listen, err = netip.ParseAddrPort(address); err != nil || s.Listen.Port() == 0 || s.Listen.Port() > 65532 {
			return s, fmt.Errorf("--listen %s: give an IP address and a port from 1 to 65532, such as 127.0.0.1:7443", f.listen)
		}
	}
	if f.flags.Changed("local-machines") {
		s.LocalMachines = f.localMachines
	}
	if f.flags.Changed("nat") {
		s.NAT = f.nat
	}
	return s, nil
}

func serverArgs(s home.Settings) string {
	return "--listen=" + s.Listen.String() + " --local-machines=" + strconv.FormatBool(s.LocalMachines) + " --nat=" + strconv.FormatBool(s.NAT)
}

func (a *app) server() *cobra.Command {
	cmd := &cobra.Command{
		Use: "server", Short: "Run the server in the foreground", Args: arguments(0, 0),
		Long: `Run the server in the foreground: its store, its gateway and its controllers.

A flag that is given is remembered for later starts. Clusters, on local
machines too, keep running when the server stops.`,
		Example: "  sudo stockman server\n  sudo stockman server --listen 127.0.0.1:8443 --nat=false",
	}
	f := addServerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := f.settings(a.dir)
		if err != nil {
			return err
		}
		if err := server.Run(cmd.Context(), a.dir, settings, slog.New(slog.NewTextHandler(a.err, nil))); cmd.Context().Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

// serverStartLimit is longer than the store's own, which has more to say.
const serverStartLimit = 6 * time.Minute

// ensureServer returns a client, once a server that was running or that it has
// started in the background is ready.
func (a *app) ensureServer(ctx context.Context, settings home.Settings) (*client.Client, error) {
	holder, err := statefile.Holder(string(a.dir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.dir, err)
	}
	var ended <-chan error
	if holder == 0 {
		fmt.Fprintf(a.out, "Starting the server, with its state in %s\n", a.dir)
		if ended, err = a.spawnServer(settings); err != nil {
			return nil, err
		}
	}
	for limit := time.After(serverStartLimit); ; {
		c, err := client.Open(ctx, a.dir)
		if err == nil {
			if running, err := a.dir.Settings(); err != nil || serverArgs(running) != serverArgs(settings) {
				return nil, errors.Join(err, fmt.Errorf("the server is already running, with %s: run \"stockman down\" first to change that", serverArgs(running)))
			}
			return c, nil
		}
		if holder != 0 && syscall.Kill(holder, 0) != nil { // it was on its way out
			return a.ensureServer(ctx, settings)
		}
		select {
		case err := <-ended:
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-limit:
			return nil, fmt.Errorf("the server is not ready after %s: %w (its log is %s)", serverStartLimit, err, a.dir.Log())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// spawnServer starts a server that outlives this command. If it ends, the
// channel says why.
func (a *app) spawnServer(settings home.Settings) (<-chan error, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := a.dir.Claim(); err != nil {
		return nil, err
	}
	_ = os.Rename(a.dir.Log(), a.dir.Log()+".1") // there may be none
	log, err := os.OpenFile(a.dir.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(self, append([]string{"server"}, strings.Fields(serverArgs(settings))...)...)
	cmd.Env = append(os.Environ(), "STOCKMAN_HOME="+string(a.dir))
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "/", log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		_ = cmd.Wait()                      // ProcessState says the same
		text, _ := os.ReadFile(a.dir.Log()) // without it, the state must do
		if _, cause, ok := bytes.Cut(append([]byte("\n"), text...), []byte("\nError: ")); ok {
			ended <- errors.New(string(bytes.TrimSpace(cause)))
		} else {
			ended <- fmt.Errorf("the server stopped (%s); its log is %s", cmd.ProcessState, a.dir.Log())
		}
	}()
	return ended, nil
}
