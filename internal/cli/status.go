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
	"stockman.dev/stockman/internal/machine"
)

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use: "status [NAME]", Short: "Show a cluster's health, what it waits for, and what would help",
		Long: "Show a cluster's health, what it waits for, and what would help. With no name,\nshow the size and alarms of the server's own store, and list the clusters.",
		Args: arguments(0, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman status demo\n  stockman status",
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) == 0 {
				return a.printServer(ctx, c)
			}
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

func (a *app) printServer(ctx context.Context, c *client.Client) error {
	db, err := c.Store(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.out, "Store: %s\n\n", usage(db.SizeMiB, db.QuotaMiB, db.Alarms))
	return a.print(ctx, c, client.Query{Kind: "clusters"}, "")
}

func usage(size, quota int32, alarms []string) string {
	return strings.Join(append([]string{fmt.Sprintf("%d of %d MiB", size, quota)}, alarms...), ", ")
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
		etcd += " (" + usage(db.SizeMiB, db.QuotaMiB, db.Alarms) + ")"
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
		if machine.Uncleaned(&m) && view.Cluster.DeletionTimestamp == nil {
			fmt.Fprintf(a.out, "\nWarning: machine %s has left the cluster, but %s\n", m.Name, m.Status.HostProblem)
		}
	}
	if backup := meta.FindStatusCondition(status.Conditions, v1.ConditionBackupCurrent); backup != nil && backup.Message != "" {
		fmt.Fprintf(a.out, "\nSnapshots: %s\n", backup.Message)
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
