package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
)

func (a *app) delete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster NAME", Short: "Delete a cluster, its machines and its data; of an imported or adopted one, only its agent",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman delete cluster demo --yes",
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	force := cmd.Flags().Bool("force", false, "leave the hosts, cloud resources or agent that cannot be cleaned as they are, and list them")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		} else if err := c.CheckOwner(ctx, cluster); err != nil {
			return err
		} else if cluster.Spec.Imported != nil {
			return a.deleteImported(ctx, c, w, cluster, *yes, *force)
		} else if cluster.Spec.Hosted() != nil {
			return a.deleteHosted(ctx, c, w, cluster, *yes, *force)
		}
		if err := a.confirm(ctx, *yes, client.DeletionLoss(cluster)); err != nil {
			return err
		}
		machines, err := c.Machines(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := c.DeleteCluster(ctx, cluster, *force); err != nil {
			return err
		}
		if cluster.Spec.DeletionPolicy != v1.DeletionPolicyOrphan {
			forgetKubeconfig(cluster)
		}
		if err := w.until(ctx, c, a.key(args[0]), client.ClusterGone, "Cluster "+cluster.Name+" is deleted"); err != nil {
			return err
		}
		if err := a.printLeftBehind(ctx, c, machines...); err != nil || cluster.Status.OCI == nil {
			return err
		}
		left, err := c.AgentLeftBehind(ctx, cluster)
		if left != "" {
			fmt.Fprintf(a.out, "Left behind: %s\n", left)
		}
		return err
	})
	return group("delete", "Delete a cluster", cmd)
}

func (a *app) printLeftBehind(ctx context.Context, c *client.Client, machines ...v1.Machine) error {
	left, err := c.LeftBehind(ctx, a.namespace, machines)
	if len(left) > 0 {
		fmt.Fprintf(a.out, "Left behind:\n  %s\n", strings.Join(left, "\n  "))
	}
	return err
}

func (a *app) pause(on bool) *cobra.Command {
	verb, short := "resume", "Let Stockman change a paused cluster again, and wait for it"
	if on {
		verb, short = "pause", "Stop Stockman from changing a cluster, even in the middle of a change"
	}
	cmd := &cobra.Command{
		Use: verb + " NAME", Short: short, Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman " + verb + " demo",
	}
	w := a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := c.SetPaused(ctx, cluster, on); err != nil {
			return err
		}
		if on {
			return w.until(ctx, c, a.key(args[0]), client.Observed, "Cluster "+cluster.Name+" is paused")
		}
		return w.ready(ctx, c, a.key(args[0]))
	})
	return cmd
}

func (a *app) image() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load CLUSTER TARBALL", Short: "Put an image on every node of a cluster, and on those added later",
		Args: arguments(2, 2), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Put the images in an archive, as "docker save" writes it, on every node of a
cluster, and on those added later. Give pods a tag other than latest, or
imagePullPolicy: IfNotPresent, or the kubelet still asks a registry.`,
		Example: "  docker save shop/web:1.4 -o web.tar && stockman image load demo web.tar",
	}
	w := a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		if cluster, err := c.Cluster(ctx, a.key(args[0])); err == nil && cluster.Spec.AsImported() != nil {
			return errors.New(cluster.NotSelfManaged())
		}
		names, err := c.LoadImage(ctx, a.key(args[0]), args[1])
		if err != nil {
			return err
		}
		return w.until(ctx, c, a.key(args[0]), client.ClusterReady, "Every node has "+strings.Join(names, ", "))
	})
	return group("image", "Put images on a cluster's nodes, and build the cluster agent's", cmd, a.imagePush(), a.imageSave())
}
