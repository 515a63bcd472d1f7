package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/serverbackup"
)

func (a *app) movingCommands() []*cobra.Command {
	return []*cobra.Command{a.export(), a.adopt(), a.detach(), a.takeOver()}
}

// onCluster runs a command's body with the cluster that its argument names.
func (a *app) onCluster(cmd *cobra.Command, run func(context.Context, *client.Client, *v1.Cluster) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments(1, 1), a.completeNames("clusters")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		return run(ctx, c, cluster)
	})
	return cmd
}

func (a *app) export() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export NAME -o FILE --key-file FILE", Short: "Pause a cluster, and write a file from which another server can adopt it",
		Long: `Pause a cluster, and write its objects, keys, Secrets and programs to an encrypted
file, for "stockman adopt" on another server. "stockman resume" calls the move off.`,
		Example: "  sudo stockman export prod -o prod.export --key-file prod.export.key",
	}
	path := outputFile(cmd, false, "write the export to this `file`")
	keyFile := cmd.Flags().String("key-file", "", "encrypt it to the age key in this `file`, which is made if it is not there")
	required(cmd, "output-file", "key-file")
	return a.onCluster(cmd, func(ctx context.Context, c *client.Client, cluster *v1.Cluster) error {
		if err := writeExport(ctx, c, cluster, *path, *keyFile); err != nil {
			return err
		}
		fmt.Fprintf(a.out, "Cluster %s is paused and exported. On the other server, run:\n  stockman adopt -f %s --key-file %s\n", cluster.Name, shellWord(*path), shellWord(*keyFile))
		return nil
	})
}

// writeExport leaves a whole file, or none.
func writeExport(ctx context.Context, c *client.Client, cluster *v1.Cluster, path, keyFile string) error {
	recipient, err := ageRecipient(keyFile)
	user, callerErr := findCaller()
	if err = errors.Join(err, callerErr); err != nil {
		return err
	} else if _, err := ageKeys(path); err == nil {
		return fmt.Errorf("%s holds a key; name another file with -o", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sealed, err := backup.Encrypt(file, []string{recipient})
	if err != nil {
		return err
	}
	if err := c.Export(ctx, cluster, sealed); err != nil {
		return err
	}
	if err := errors.Join(sealed.Close(), file.Sync(), file.Close(), user.own(file.Name())); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (a *app) adopt() *cobra.Command {
	cmd := &cobra.Command{
		Use: "adopt -f FILE --key-file FILE", Short: "Take a cluster that another server has exported, with its agents", Args: arguments(0, 0),
		Long: `Store an exported cluster, have the server that it is from send its agents here,
and resume it once all have come. That server must be running, and in reach of this
command. Nothing in the cluster restarts. After a failure, run it again.`,
		Example: "  sudo stockman adopt -f prod.export --key-file prod.export.key",
	}
	path := cmd.Flags().StringP("file", "f", "", "the `file` that \"stockman export\" wrote")
	keyFile := cmd.Flags().String("key-file", "", "a `file` with the age key that opens it")
	required(cmd, "file", "key-file")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
		keys, err := ageKeys(*keyFile)
		if err != nil {
			return err
		}
		file, err := os.Open(*path)
		if err != nil {
			return err
		}
		defer file.Close()
		export, err := serverbackup.Decrypt(file, keys)
		if err != nil {
			return fmt.Errorf("%s: %w", *path, err)
		}
		key, err := c.Adopt(ctx, export)
		if err != nil {
			return err
		}
		w := &waiter{out: a.out}
		if err := w.until(ctx, c, key, client.AgentsArrived(time.Now()), "Every agent has come"); err != nil {
			return fmt.Errorf("%w\nIt stays paused. Once that machine has connected to the old server, adopt it again", err)
		}
		cluster, err := c.Cluster(ctx, key)
		if err != nil {
			return err
		}
		if err := c.SetPaused(ctx, cluster, false); err != nil {
			return err
		}
		fmt.Fprintf(a.out, "On the old server, run: stockman detach %s -n %s\n", key.Name, key.Namespace)
		return w.ready(ctx, c, key)
	})
	return cmd
}

func (a *app) detach() *cobra.Command {
	cmd := &cobra.Command{
		Use: "detach NAME", Short: "Forget a cluster, and leave it running", Example: "  stockman detach prod --yes",
		Long: `Delete a Cluster from this server, and touch none of its hosts or cloud resources.
Unless another server has adopted it, Stockman can never manage its machines again.`,
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	return a.onCluster(cmd, func(ctx context.Context, c *client.Client, cluster *v1.Cluster) error {
		question := "This server forgets cluster " + cluster.Name + ", which runs on."
		if cluster.Spec.SelfManaged != nil {
			question += " Unless another server has adopted it, Stockman can never manage its machines again."
		}
		if err := a.confirm(ctx, *yes, question); err != nil {
			return err
		}
		if err := c.Detach(ctx, cluster); err != nil {
			return err
		}
		return w.until(ctx, c, a.key(cluster.Name), client.ClusterGone, "Cluster "+cluster.Name+" is detached")
	})
}

func (a *app) takeOver() *cobra.Command {
	cmd := &cobra.Command{
		Use: "take-over NAME", Short: "Bring a restored server up to date with a cluster's machines", Example: "  sudo stockman take-over prod",
		Long: `Replace this server's spec, Machines and keys of a cluster, and the Secrets that
its settings name, with the newer ones that its etcd machines hold. It is for a
server that was restored from an old backup. Nothing in the cluster restarts.

Apply your present files first. This cancels the Operations that they ask for, which
may have run already. One that is made afterwards runs again, even a restore.`,
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	return a.onCluster(cmd, func(ctx context.Context, c *client.Client, cluster *v1.Cluster) error {
		if err := a.confirm(ctx, *yes, "This replaces the server's spec, Machines, keys and Secrets of cluster "+cluster.Name+" with its machines' own."); err != nil {
			return err
		}
		done, err := c.TakeOver(ctx, cluster)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "Took over the state of epoch %d from machine %s.\n", done.Epoch, done.From)
		say := func(what string, names []string) {
			if len(names) > 0 {
				fmt.Fprintf(a.out, "%s: %s\n", what, strings.Join(names, ", "))
			}
		}
		say("Machines that have joined since", done.Added)
		say("Machines that have left since", done.Dropped)
		say("Operations that are cancelled, since they may have run", done.Cancelled)
		if !done.Paused {
			return w.ready(ctx, c, a.key(cluster.Name))
		} else if owner := cluster.Spec.ManagedBy; owner != nil {
			fmt.Fprintf(a.out, "Its owner, %s, will put its own spec back: see that it has its present file.\n", owner)
		}
		fmt.Fprintf(a.out, "The cluster is paused. Go on with: stockman resume %s -n %s\n", cluster.Name, cluster.Namespace)
		return nil
	})
}
