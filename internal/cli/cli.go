// Package cli is the command line. It only presents: the verbs are in client.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/manifest"
	"stockman.dev/stockman/internal/signin/login"
)

// app is what the commands share.
type app struct {
	in       io.Reader
	out, err io.Writer
	dir      home.Dir
	// namespace is the -n flag.
	namespace string
}

// Main runs the command line, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	err := a.root().ExecuteContext(ctx)
	if exit, ok := errors.AsType[passedExit](err); ok {
		return exit.status
	}
	switch problems, isFile := errors.AsType[manifest.Problems](err); {
	case err == nil:
		return 0
	case isFile:
		fmt.Fprintln(a.err, problems)
	case ctx.Err() != nil:
		fmt.Fprintln(a.err, "Interrupted. Work that the server has accepted goes on.")
		return 130
	default:
		fmt.Fprintln(a.err, "Error:", err)
	}
	return 1
}

// Commands returns their tree, to be described and not run.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "stockman",
		Short: "Create and run Kubernetes clusters",
		Long: `Stockman creates and runs Kubernetes clusters.

Its state is in $STOCKMAN_HOME: by default ` + string(home.RootDefault) + ` for root, and
~/.local/state/stockman for others. Commands go to that folder's own server or,
after "stockman login", to the one that you signed in to.`,
		Example: `  sudo stockman up                          # a three-node cluster on this host
  sudo stockman up -f cluster.yml --local   # rehearse an RKE1 file
  sudo stockman down --purge                # remove it all`,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Name() != "server" { // libraries' chatter is not for users
				ctrllog.SetLogger(logr.Discard())
				klog.SetLogger(logr.Discard())
			}
			if a.dir, err = home.Find(); err != nil {
				return err
			}
			return a.checkFolder(cmd)
		},
	}
	root.PersistentFlags().StringVarP(&a.namespace, "namespace", "n", "default", "the namespace of the cluster or machine")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see: %s --help", err, cmd.CommandPath())
	})
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"The server:", []*cobra.Command{a.up(), a.down(), a.server(), a.supportBundle()}},
		{"Files:", []*cobra.Command{a.validate(), a.convert(), a.plan(), a.apply()}},
		{"Clusters:", []*cobra.Command{a.get(), a.status(), a.kubeconfig(), a.kubectl(), a.machine(), a.joinCommand(), a.importCommand(), a.image(), a.release(), a.pause(true), a.pause(false), a.delete()}},
		{"Day two:", append(a.operationCommands(), a.snapshot(), a.restore(), a.recover(), a.recoveryKey(), a.window())},
		{"Between servers:", a.movingCommands()},
		{"Access:", []*cobra.Command{a.console(), a.login(), a.logout(), a.whoami(), a.token(), a.accessCommand(), a.credential()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print Stockman's version, and that of its built-in Kubernetes", Example: "  stockman version", Args: arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			fmt.Fprintf(a.out, "Stockman %s\nKubernetes %s (built in)\n", buildinfo.Version(), buildinfo.Kubernetes)
		},
	})
	return root
}

// checkFolder refuses a command that works on the state folder itself, where a
// user who has signed in could take it for one on that server.
func (a *app) checkFolder(cmd *cobra.Command) error {
	name := strings.TrimPrefix(cmd.CommandPath(), "stockman ")
	if name != "up" && name != "down" && name != "machine exec" {
		return nil
	}
	current, err := login.Current(a.dir)
	if current == nil {
		return err
	}
	// "up" goes on to apply a file, which would go to the remote server.
	if claimed, err := a.dir.Claimed(); err != nil || claimed && name != "up" {
		return err
	}
	return fmt.Errorf("%q needs a server's state folder, and you are signed in to %s: run it on that server's host, or run \"stockman logout\" to use %s",
		cmd.CommandPath(), current.Server.URL, a.dir)
}

// arguments checks how many there are, and shows the form if that is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("wrong arguments; the form is: " + cmd.UseLine())
		}
		return nil
	}
}

// group is a command that only holds others, and refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	for _, sub := range commands {
		first, _, _ := strings.Cut(sub.Example, "\n")
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+first, "\n")
	}
	cmd.AddCommand(commands...)
	return cmd
}

// connected runs a command's body with a client.
func (a *app) connected(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := client.Open(cmd.Context(), a.dir)
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}

func (a *app) key(name string) client.Key { return client.Key{Namespace: a.namespace, Name: name} }

// terminal returns the descriptor of a stream that is one.
func terminal(stream any) (fd int, ok bool) {
	if file, isFile := stream.(*os.File); isFile {
		return int(file.Fd()), term.IsTerminal(int(file.Fd()))
	}
	return 0, false
}

func yesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("yes", "y", false, "do not ask first")
}

// confirm asks before something is destroyed.
func (a *app) confirm(ctx context.Context, yes bool, what string) error {
	if yes {
		return nil
	}
	fmt.Fprintf(a.err, "%s Go on? [y/N] ", what)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.in).ReadString('\n') // no input is no consent
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
		if _, ok := terminal(a.in); !ok {
			fmt.Fprintln(a.err)
		}
		return errors.New("nothing was done; --yes skips the question")
	}
}

// passedExit is the status of a program that has spoken for itself.
type passedExit struct{ status int }

func (e passedExit) Error() string { return fmt.Sprint("exit status ", e.status) }

// hand runs a program on the user's own streams.
func (a *app) hand(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.in, a.out, a.err
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return passedExit{max(exit.ExitCode(), 1)}
	}
	return err
}

// completeNames offers the names of a kind as the first argument.
func (a *app) completeNames(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		var names []string
		if c, err := client.Open(cmd.Context(), a.dir); err == nil {
			table, _ := getTable(cmd.Context(), c, client.Query{Kind: kind, Namespace: a.namespace}) // an error offers nothing
			for _, row := range table.Rows {
				names = append(names, fmt.Sprint(row.Cells[0]))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
