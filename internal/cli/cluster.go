package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
)

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use: "status NAME", Short: "Show a cluster's health, what it waits for, and what would help",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman status demo",
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			view, err := c.View(ctx, a.key(args[0]))
			if err != nil {
				return err
			}
			if view.Cluster == nil {
				return client.NotFoundError{Kind: "cluster", Key: a.key(args[0])}
			}
			return a.printStatus(view)
		}),
	}
}

func (a *app) printStatus(view client.View) error {
	status, state := view.Cluster.Status, "accepted"
	for _, kind := range []string{v1.ConditionReady, v1.ConditionReconciling, v1.ConditionStalled} {
		if meta.IsStatusConditionTrue(status.Conditions, kind) {
			state = kind
		}
	}
	if view.Cluster.DeletionTimestamp != nil {
		state += ", being deleted"
	}
	api := "does not answer"
	if meta.IsStatusConditionTrue(status.Conditions, v1.ConditionAvailable) {
		api = status.Endpoint
	}
	w := columns(a.out)
	fmt.Fprintf(w, "Cluster:\t%s (%s)\nState:\t%s\nKubernetes:\t%s\nAPI:\t%s\netcd:\t%s\n\nMACHINE\tROLES\tADDRESS\tSTATE\n",
		view.Cluster.Name, status.ID, state, status.KubernetesVersion, api, strings.Join(status.EtcdMembers, ", "))
	for _, m := range view.Machines {
		state := "accepted"
		if ready := meta.FindStatusCondition(m.Status.Conditions, v1.ConditionReady); ready != nil {
			state = ready.Reason
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", m.Name, m.Spec.Roles, m.Status.Address, state)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for _, wait := range status.WaitingFor {
		verb := "Waiting"
		if wait.Stalled {
			verb = "Stalled"
		}
		fmt.Fprintf(a.out, "\n%s for %s: %s: %s\n", verb, duration.HumanDuration(time.Since(wait.Since.Time)), wait.Object, wait.Message)
		if wait.Remedy != "" {
			fmt.Fprintln(a.out, "  "+wait.Remedy)
		}
	}
	return nil
}

func (a *app) delete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster NAME", Short: "Delete a cluster, its machines and its data",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman delete cluster demo --yes",
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := a.confirm(ctx, *yes, fmt.Sprintf("This deletes cluster %s, its %d machines and all its data.", cluster.Name, cluster.Status.Machines)); err != nil {
			return err
		}
		if err := c.DeleteCluster(ctx, cluster); err != nil {
			return err
		}
		forgetKubeconfig(cluster)
		return w.until(ctx, c, a.key(args[0]), client.ClusterGone, "Cluster "+cluster.Name+" is deleted")
	})
	return group("delete", "Delete a cluster", cmd)
}

func (a *app) image() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load NAME TARBALL", Short: "Put an image on every node of a cluster, and on those added later",
		Args: arguments(2, 2), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Put the images in an archive, as "docker save" writes it, on every node of a
cluster, and on those added later. Give pods a tag other than latest, or
imagePullPolicy: IfNotPresent, or the kubelet still asks a registry.`,
		Example: "  docker save shop/web:1.4 -o web.tar && stockman image load demo web.tar",
	}
	w := a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		names, err := c.LoadImage(ctx, a.key(args[0]), args[1])
		if err != nil {
			return err
		}
		return w.until(ctx, c, a.key(args[0]), client.ClusterReady, "Every node has "+strings.Join(names, ", "))
	})
	return group("image", "Put container images on a cluster's nodes", cmd)
}
