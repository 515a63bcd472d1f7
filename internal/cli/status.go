package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/window"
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
			if view.Cluster != nil && apierrors.IsForbidden(err) { // a Grant shows a cluster, and not its machines
				err = nil
			}
			if err != nil {
				return err
			}
			if view.Cluster == nil {
				return client.NotFoundError{Kind: "cluster", Key: a.key(args[0])}
			}
			patch, _ := c.NewerPatch(ctx, view.Cluster) // not everyone may list Releases
			return a.printStatus(view, patch)
		}),
	}
}

func (a *app) printServer(ctx context.Context, c *client.Client) error {
	store, err := c.Store(ctx)
	if err != nil {
		return err
	}
	if db := store.Database; db != nil {
		fmt.Fprintf(a.out, "Store: %s\n\n", usage(db.SizeMiB, db.QuotaMiB, db.Alarms))
	} else {
		fmt.Fprintf(a.out, "Store: an existing cluster\nLeader: %s\n\n", store.Leader)
	}
	return a.print(ctx, c, client.Query{Kind: "clusters"}, "")
}

func usage(size, quota int32, alarms []string) string {
	return strings.Join(append([]string{fmt.Sprintf("%d of %d MiB", size, quota)}, alarms...), ", ")
}

func (a *app) printStatus(view client.View, newerPatch string) error {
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
		if api = status.Endpoint; status.EndpointMachineName != "" {
			api += " (on " + status.EndpointMachineName + " alone)"
		}
	}
	if view.Cluster.Spec.Paused {
		state += ", paused"
	}
	if owner := view.Cluster.Spec.ManagedBy; owner != nil {
		state += ", managed by " + owner.String()
	}
	if view.Cluster.Spec.AsImported() != nil {
		return a.printImported(view.Cluster, state)
	}
	etcd := strings.Join(status.EtcdMembers, ", ")
	if spec := view.Cluster.Spec.SelfManaged; spec != nil && spec.Etcd.External != nil {
		etcd = "external, at " + strings.Join(spec.Etcd.External.Endpoints, ", ")
	}
	if db := status.Etcd; db != nil {
		etcd += " (" + usage(db.SizeMiB, db.QuotaMiB, db.Alarms) + ")"
	}
	w := columns(a.out)
	fmt.Fprintf(w, "Cluster:\t%s (%s)\nState:\t%s\nKubernetes:\t%s\nComponents:\t%s\nAPI:\t%s\netcd:\t%s\n",
		view.Cluster.Name, status.ID, state, status.KubernetesVersion, pinnedComponents(status.Components), api, etcd)
	if len(view.Machines) > 0 {
		fmt.Fprint(w, "\nMACHINE\tROLES\tADDRESS\tSTATE\n")
	}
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
	for _, note := range slices.Concat(versionNotes(view.Cluster, newerPatch), hostWarnings(view.Machines)) {
		fmt.Fprintf(a.out, "\n%s\n", note)
	}
	for _, m := range view.Machines {
		if machine.Uncleaned(&m) && view.Cluster.DeletionTimestamp == nil {
			fmt.Fprintf(a.out, "\nWarning: machine %s has left the cluster, but %s\n", m.Name, m.Status.HostProblem)
		}
	}
	if backup := meta.FindStatusCondition(status.Conditions, v1.ConditionBackupCurrent); backup != nil && backup.Message != "" {
		fmt.Fprintf(a.out, "\nSnapshots: %s\n", backup.Message)
	}
	if certificates := meta.FindStatusCondition(status.Conditions, v1.ConditionCertificatesCurrent); certificates != nil && certificates.Message != "" {
		fmt.Fprintf(a.out, "\nWarning: %s\n", certificates.Message)
	}
	if u := status.Upgrade; u != nil && u.Warning != "" {
		fmt.Fprintf(a.out, "\nWarning: %s\n", u.Warning)
	}
	a.printWindow(view.Cluster)
	a.printAddons(status)
	a.printIntegrated(status)
	a.printWaits(status.WaitingFor)
	return nil
}

func (a *app) printIntegrated(status v1.ClusterStatus) {
	if integrated := meta.FindStatusCondition(status.Conditions, v1.ConditionIntegrated); integrated != nil {
		fmt.Fprintf(a.out, "\nIntegrations: %s\n", integrated.Message)
	}
}

func (a *app) printWaits(waits []v1.Wait) {
	for _, wait := range waits {
		verb := "Waiting"
		if wait.Stalled {
			verb = "Stalled"
		}
		fmt.Fprintf(a.out, "\n%s for %s: %s: %s\n", verb, duration.HumanDuration(time.Since(wait.Since.Time)), wait.Object, wait.Message)
		if wait.Remedy != "" {
			fmt.Fprintln(a.out, "  "+wait.Remedy)
		}
	}
}

func pinnedComponents(components []v1.ComponentVersion) string {
	var all []string
	for _, c := range components {
		all = append(all, c.Name+" "+c.PinnedVersion)
	}
	return strings.Join(all, ", ")
}

// versionNotes say what a cluster runs in place of its spec, and what it could move to.
func versionNotes(cluster *v1.Cluster, newerPatch string) []string {
	var notes, newer []string
	status, upgrade := cluster.Status, "stockman upgrade "+cluster.Name
	if r := status.Restored; r != nil {
		what := "Kubernetes version"
		if r.Mode == v1.RestoreAll {
			what += " and settings"
		}
		note := fmt.Sprintf("Restored: it keeps the %s of snapshot %s, in place of its spec's, until the spec's version or settings change.", what, r.SnapshotName)
		if wanted := cluster.Spec.KubernetesVersion; operation.NextVersion(status.KubernetesVersion, wanted) != "" {
			note += fmt.Sprintf("\n  Such a change upgrades it to %s again. To do that now: %s --to %[1]s", wanted, upgrade)
		} else if window.Follows(&cluster.Spec, status.KubernetesVersion) {
			note += fmt.Sprintf("\n  Until then it takes no patches. To have it take them again: %s --to %s", upgrade, wanted)
		}
		notes = append(notes, note)
	} else if newerPatch != "" && status.Upgrade == nil && window.Follows(&cluster.Spec, newerPatch) {
		notes = append(notes, "Available: Kubernetes "+newerPatch+", which it takes in its maintenance window")
	} else if newerPatch != "" && status.Upgrade == nil {
		notes = append(notes, fmt.Sprintf("Available: Kubernetes %s\n  Move to it with: %s --to %[1]s", newerPatch, upgrade))
	}
	refusal := ""
	for _, c := range status.Components {
		if refusal = cmp.Or(refusal, c.Problem); c.Upgradable && c.AvailableVersion != c.PinnedVersion {
			newer = append(newer, c.Name+" "+c.AvailableVersion)
		}
	}
	if refusal != "" {
		return append(notes, "Components cannot be upgraded: "+refusal)
	} else if newer != nil {
		return append(notes, fmt.Sprintf("Available: %s\n  Upgrade with: %s --components", strings.Join(newer, ", "), upgrade))
	}
	return notes
}

// hostWarnings gives each of preflight's warnings once, with the machines that have it.
func hostWarnings(machines []v1.Machine) []string {
	var warnings []string
	have := map[string][]string{}
	for _, m := range machines {
		for _, warning := range m.Status.Warnings {
			if have[warning] == nil {
				warnings = append(warnings, warning)
			}
			have[warning] = append(have[warning], m.Name)
		}
	}
	for i, warning := range warnings {
		const most = 5
		names := have[warning]
		who := "machines " + strings.Join(names[:min(len(names), most)], ", ")
		if len(names) == 1 {
			who = "machine " + names[0]
		} else if len(names) > most {
			who += fmt.Sprintf(" and %d more", len(names)-most)
		}
		warnings[i] = "Warning: " + who + ": " + warning
	}
	return warnings
}
