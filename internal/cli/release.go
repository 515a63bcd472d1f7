package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"stockman.dev/stockman/internal/client"
)

func (a *app) release() *cobra.Command {
	add := &cobra.Command{
		Use: "add DIR", Short: "Add a Kubernetes version from a folder of its programs", Args: arguments(1, 1),
		Long: `Add a Kubernetes version from a folder that holds kube-apiserver,
kube-controller-manager, kube-scheduler, kubelet and kube-proxy. Whichever of
etcd, containerd and the other programs it lacks come from the built-in release.`,
		Example: "  stockman release add kubernetes/server/bin",
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			release, err := c.AddRelease(ctx, args[0])
			if err == nil {
				fmt.Fprintf(a.out, "release %s added, with %d programs\n", release.Name, len(release.Spec.Programs))
			}
			return err
		}),
	}
	list := &cobra.Command{
		Use: "list", Short: "List the Kubernetes versions that the server holds", Args: arguments(0, 0), Example: "  stockman release list",
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.print(ctx, c, client.Query{Kind: "releases", Namespace: a.namespace}, "")
		}),
	}
	return group("release", "Manage the Kubernetes versions that the server holds", add, list)
}
