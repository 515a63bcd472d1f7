package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/textfile"
)

func (a *app) snapshot() *cobra.Command {
	return group("snapshot", "Take and check snapshots of a cluster", a.createSnapshot(), a.verifySnapshot())
}

func (a *app) createSnapshot() *cobra.Command {
	return a.starting(v1.OperationSnapshot, &cobra.Command{
		Use: "create CLUSTER", Short: "Take a snapshot of a cluster now", Example: "  stockman snapshot create demo",
	})
}

func (a *app) verifySnapshot() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify CLUSTER", Short: "Open each stored copy of a snapshot, and try it in a scratch etcd",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Open each stored copy of a cluster's snapshot on the server, and start a scratch
etcd from it. The cluster is not touched.`,
		Example: "  stockman snapshot verify demo\n  stockman snapshot verify demo --recovery-key demo.key",
	}
	var request protocol.VerifyRequest
	cmd.Flags().StringVar(&request.Snapshot, "snapshot", "", "the snapshot's name (default: the newest)")
	keyFile := cmd.Flags().String("recovery-key", "", "send the server the key in this `file`, to use in place of its own")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) (err error) {
		if *keyFile != "" {
			if request.Key, err = readKey(*keyFile); err != nil {
				return err
			}
		}
		verified, err := c.VerifySnapshot(ctx, a.key(args[0]), request)
		if err != nil {
			return err
		}
		failed := 0
		for _, tried := range verified.Copies {
			if tried.Problem != "" {
				failed++
				fmt.Fprintf(a.out, "%s: failed: %s\n", tried.Place, tried.Problem)
			} else if tried.Version != "" {
				fmt.Fprintf(a.out, "%s: good: %d keys at revision %d, Kubernetes %s\n", tried.Place, tried.Keys, tried.Revision, tried.Version)
			}
			if tried.Warning != "" {
				fmt.Fprintf(a.out, "%s: warning: %s\n", tried.Place, tried.Warning)
			}
		}
		if failed > 0 {
			return fmt.Errorf("snapshot %s: %d of %d copies failed; mend the cause above, or take another snapshot", verified.Snapshot, failed, len(verified.Copies))
		}
		fmt.Fprintf(a.out, "Snapshot %s is good.\n", verified.Snapshot)
		return nil
	})
	return cmd
}

func readKey(path string) (string, error) {
	const limit = 8 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err == nil && (len(text) == 0 || len(text) == limit) {
		err = fmt.Errorf("%s is not a recovery key: give the file that \"stockman recovery-key\" wrote", path)
	}
	return string(textfile.Clean(text)), err
}

func (a *app) recoveryKey() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recovery-key NAME", Short: "Print the key that opens a cluster's snapshots",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Print the age key that opens a cluster's snapshots, which hold all its Secrets
and CAs. Keep it away from this server and from the bucket.`,
		Example: "  sudo stockman recovery-key demo -o demo.key",
	}
	path := outputFile(cmd, false, "write to this `file`, which only you can read, even under sudo")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		return c.ExportRecoveryKey(ctx, a.key(args[0]), func(key []byte) error {
			if *path == "" {
				_, err := a.out.Write(key)
				return err
			}
			if held, err := readKey(*path); err == nil && held != string(textfile.Clean(key)) {
				return fmt.Errorf("%s holds something else, perhaps another cluster's key; name a new file", *path)
			}
			user, err := findCaller()
			if err != nil {
				return err
			}
			return user.write(*path, key)
		})
	})
	return cmd
}
