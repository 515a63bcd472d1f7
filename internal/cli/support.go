package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"stockman.dev/stockman/internal/support"
)

func (a *app) supportBundle() *cobra.Command {
	cmd := &cobra.Command{
		Use: "support-bundle [CLUSTER...]", Short: "Gather logs and state, with no secrets, into one file", ValidArgsFunction: a.completeNames("clusters"),
		Long: `Gather the logs and state of the server, its clusters and their machines into one
file, with no secrets. It takes what it can from parts that are down, says what
it could not get, and sends nothing anywhere.

It covers every namespace, unless -n or a cluster's name is given. The server's
own logs can be gathered only on its host.`,
		Example: "  sudo stockman support-bundle\n  stockman support-bundle prod -n shop -o prod.tar.gz",
	}
	var options support.Options
	path := outputFile(cmd, true, "the `file` to write, or - for standard output (default: stockman-support-TIME.tar.gz)")
	cmd.Flags().IntVar(&options.Lines, "tail", 2000, "how many of each log's last lines; -1 for all")
	cmd.Flags().DurationVar(&options.Timeout, "request-timeout", 30*time.Second, "how long to wait for each answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Lines < -1 {
			return errors.New("--tail: give a number of lines, or -1 for all")
		} else if options.Timeout <= 0 {
			return errors.New("--request-timeout: give a length of time, such as 30s")
		}
		if options.Clusters = args; len(args) > 0 || cmd.Flags().Changed("namespace") {
			options.Namespace = a.namespace
		}
		if *path == "" {
			*path = support.Folder + "-" + time.Now().UTC().Format("20060102T150405Z") + ".tar.gz"
		}
		index, err := a.writeBundle(cmd.Context(), *path, options)
		if err != nil {
			return err
		}
		if *path == "-" {
			reportBundle(a.err, "standard output", index)
		} else {
			reportBundle(a.out, *path, index)
		}
		return nil
	}
	return cmd
}

// writeBundle leaves a whole file that only the caller can read, or none.
func (a *app) writeBundle(ctx context.Context, path string, options support.Options) (index support.Index, err error) {
	if path == "-" {
		if _, ok := terminal(a.out); ok {
			return index, errors.New("an archive is not for a terminal: name a file, or pipe it")
		}
		return support.Write(ctx, a.out, a.dir, options)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return index, fmt.Errorf("%s exists: name another file with -o", path)
	} else if err != nil {
		return index, err
	}
	user, _ := findCaller() // its error is about the home folder, which is not needed
	index, err = support.Write(ctx, file, a.dir, options)
	if err := errors.Join(err, file.Close(), user.own(path)); err != nil {
		return index, errors.Join(err, os.Remove(path))
	}
	return index, nil
}

func reportBundle(w io.Writer, where string, index support.Index) {
	const most = 20
	if len(index.Missing) > 0 {
		fmt.Fprintln(w, "Not gathered:")
	}
	for _, gap := range index.Missing[:min(len(index.Missing), most)] {
		fmt.Fprintf(w, "  %s: %s\n", gap.What, gap.Why)
	}
	if more := len(index.Missing) - most; more > 0 {
		fmt.Fprintf(w, "  and %d more, which its %s lists\n", more, support.IndexName)
	}
	fmt.Fprintf(w, "Wrote %d files to %s.\nSecrets are left out; names and addresses are not. Look through it before you share it.\n", len(index.Files), where)
}
