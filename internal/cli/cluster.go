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
		if api = status.Endpoint; status.EndpointMachine != "" {
			api += " (on " + status.EndpointMachine + " alone)"
		}
	}
	if view.Cluster.Spec.Paused {
		state += ", paused"
	}
	etcd := strings.Join(status.EtcdMembers, ", ")
	if db := status.Etcd; db != nil {
		etcd += fmt.Sprintf(" (%s)", strings.Join(append([]string{fmt.Sprintf("%d of %d MiB", db.SizeMiB, db.QuotaMiB)}, db.Alarms...), ", "))
	}
	w := columns(a.out)
	fmt.Fprintf(w, "Cluster:\t%s (%s)\nState:\t%s\nKubernetes:\t%s\nAPI:\t%s\netcd:\t%s\n\nMACHINE\tROLES\tADDRESS\tSTATE\n",
		view.Cluster.Name, status.ID, state, status.KubernetesVersion, api, etcd)
	for _, m := range view.Machines {
		state := "accepted"
		if ready := meta.FindStatusCondition(m.Status.Conditions, v1.ConditionReady); ready != nil {
			state = ready.Reason
		}
		if m.Status.Maintenance != nil && m.Status.Maintenance.Drained {
			state += ", drained"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", m.Name, m.Spec.Roles, m.Status.Address, state)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for _, m := range view.Machines {
		for _, warning := range m.Status.Warnings {
			fmt.Fprintf(a.out, "\nWarning: machine %s: %s\n", m.Name, warning)
		}
		if m.Released() && m.Status.HostProblem != "" && view.Cluster.DeletionTimestamp == nil {
			fmt.Fprintf(a.out, "\nWarning: machine %s has left the cluster, but %s\n", m.Name, m.Status.HostProblem)
		}
	}
	if u := status.Upgrade; u != nil && u.Warning != "" {
		fmt.Fprintf(a.out, "\nWarning: %s\n", u.Warning)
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
	force := cmd.Flags().Bool("force", false, "leave the hosts that cannot be cleaned as they are, and list them")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := a.confirm(ctx, *yes, fmt.Sprintf("This deletes cluster %s, its %d machines and all its data.", cluster.Name, cluster.Status.Machines)); err != nil {
			return err
		}
		machines, err := c.Machines(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := c.DeleteCluster(ctx, cluster, *force); err != nil {
			return err
		}
		forgetKubeconfig(cluster)
		if err := w.until(ctx, c, a.key(args[0]), client.ClusterGone, "Cluster "+cluster.Name+" is deleted"); err != nil {
			return err
		}
		return a.printLeftBehind(ctx, c, machines...)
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
