package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
)

const defaultCredentialLife = 30 * 24 * time.Hour

// configFor returns a kubeconfig for the named cluster or, with no name, for
// Stockman's own API.
func (a *app) configFor(ctx context.Context, c *client.Client, names []string, life time.Duration) ([]byte, error) {
	if len(names) == 0 {
		return c.OwnKubeconfig()
	}
	return c.Kubeconfig(ctx, a.key(names[0]), life)
}

// noteEndpoint says so if a cluster's kubeconfigs depend on one of several machines.
func (a *app) noteEndpoint(ctx context.Context, c *client.Client, key client.Key) error {
	view, err := c.View(ctx, key)
	if err != nil || view.Cluster == nil || view.Cluster.Status.EndpointMachine == "" {
		return err
	}
	if only := view.Cluster.Status.EndpointMachine; slices.ContainsFunc(view.Machines, func(m v1.Machine) bool {
		return m.Name != only && m.Spec.Roles.Has(v1.RoleControlPlane)
	}) {
		fmt.Fprintf(a.err, "Note: the kubeconfig points at machine %s alone. For an address that outlasts it, set api.virtualIP or api.endpoint.\n", only)
	}
	return nil
}

func (a *app) kubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kubeconfig [NAME]", Short: "Print a kubeconfig for a cluster, or for Stockman's own API",
		Args: arguments(0, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Print an administrator's kubeconfig for a cluster or, with no name, for
Stockman's own API. A cluster's goes straight to one control-plane machine, and
works while the server is down.`,
		Example: "  sudo stockman kubeconfig demo > demo.yaml\n  sudo stockman kubeconfig demo --lifetime 8h -o demo.yaml\n  sudo stockman kubeconfig",
	}
	life := cmd.Flags().Duration("lifetime", defaultCredentialLife, "how long a cluster's credential lasts")
	path := cmd.Flags().StringP("output", "o", "", "write to this file, which only you can read, even under sudo")
	cmd.Flags().Bool("direct", false, "insist on going straight to the cluster's API, as this version always does")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		config, err := a.configFor(ctx, c, args, *life)
		if err == nil && len(args) > 0 {
			err = a.noteEndpoint(ctx, c, a.key(args[0]))
		}
		if err != nil {
			return err
		}
		if *path == "" {
			_, err = a.out.Write(config)
			return err
		}
		user, err := findCaller()
		if err != nil {
			return err
		}
		return user.write(*path, config)
	})
	return cmd
}

func (a *app) kubectl() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kubectl [NAME] -- ARGUMENT...", Short: "Run the built-in kubectl on a cluster, or on Stockman's own API",
		ValidArgsFunction: a.completeNames("clusters"),
		Example:           "  sudo stockman kubectl demo -- get pods -A\n  sudo stockman kubectl -- explain cluster.spec",
		Args: func(cmd *cobra.Command, _ []string) error {
			if at := cmd.ArgsLenAtDash(); at < 0 || at > 1 {
				return errors.New("kubectl's own arguments go after --, as in: stockman kubectl demo -- get nodes")
			}
			return nil
		},
	}
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		program, err := home.Program("stockman-kube")
		if err != nil {
			return err
		}
		config, err := a.configFor(ctx, c, args[:cmd.ArgsLenAtDash()], 24*time.Hour)
		if err != nil {
			return err
		}
		file, err := os.CreateTemp("", "stockman-kubeconfig-")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if _, err := file.Write(config); errors.Join(err, file.Close()) != nil {
			return errors.New("cannot write a kubeconfig in " + os.TempDir())
		}
		kubectl := exec.CommandContext(ctx, program, append([]string{"kubectl"}, args[cmd.ArgsLenAtDash():]...)...)
		// Its cache goes with the server's state, not into a sudo caller's home as root.
		kubectl.Env = append(os.Environ(), "KUBECONFIG="+file.Name(), "KUBECACHEDIR="+a.dir.KubectlCache())
		kubectl.Cancel = func() error { return kubectl.Process.Signal(os.Interrupt) }
		return a.hand(kubectl)
	})
	return cmd
}
