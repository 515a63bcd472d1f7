package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
)

func (a *app) accessCommand() *cobra.Command {
	return group("access", "Give people roles in clusters, and withdraw them", a.accessGrant(), a.accessRevoke(), a.accessList())
}

// grantFlags describe a Grant, or pick some.
type grantFlags struct {
	cmd                         *cobra.Command
	user, group, role, selector string
	all                         bool
	namespaces                  []string
}

func (a *app) addGrantFlags(cmd *cobra.Command) *grantFlags {
	f, flags := &grantFlags{cmd: cmd}, cmd.Flags()
	cmd.Args, cmd.ValidArgsFunction = arguments(0, 1), a.completeNames("clusters")
	flags.StringVar(&f.user, "user", "", "a user, such as corp:ann@example.com")
	flags.StringVar(&f.group, "group", "", "a group, such as corp:developers")
	flags.StringVar(&f.role, "role", "", "view, edit or admin")
	flags.StringVarP(&f.selector, "selector", "l", "", "in place of CLUSTER, the clusters whose labels match")
	flags.BoolVar(&f.all, "all-clusters", false, "in place of CLUSTER, a selector that picks every cluster of the namespace")
	flags.StringSliceVar(&f.namespaces, "target-namespaces", nil, "only these namespaces of each cluster")
	cmd.MarkFlagsMutuallyExclusive("user", "group")
	cmd.MarkFlagsMutuallyExclusive("selector", "all-clusters")
	return f
}

// spec leaves empty what was not given. An empty value is refused, since an unset
// variable in a script must not widen a grant.
func (f *grantFlags) spec(args []string) (spec v1.GrantSpec, err error) {
	for name, value := range map[string]string{"user": f.user, "group": f.group, "role": f.role, "selector": f.selector, "target-namespaces": strings.Join(f.namespaces, "")} {
		if f.cmd.Flags().Changed(name) && strings.TrimSpace(value) == "" {
			return spec, fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	spec = v1.GrantSpec{
		User: f.user, Group: f.group, Role: v1.AccessRole(f.role), ClusterName: strings.Join(args, ""),
		Namespaces: slices.Compact(slices.Sorted(slices.Values(f.namespaces))),
	}
	switch {
	case f.role != "" && len(spec.Role.Includes()) == 0:
		return spec, fmt.Errorf("--role takes view, edit or admin, not %.40q; to let someone manage clusters, bind the ClusterRole stockman-manager", f.role)
	case len(args) > 0 && spec.ClusterName == "":
		return spec, errors.New("the cluster's name is empty")
	case f.selector == "" && !f.all:
	case len(args) > 0:
		return spec, errors.New("give a cluster's name or a selector, not both")
	default:
		if spec.ClusterSelector, err = metav1.ParseToLabelSelector(f.selector); err != nil {
			return spec, fmt.Errorf("--selector: %w; write it as in env=prod or 'env notin (prod)'", err)
		}
	}
	return spec, nil
}

// matches reports whether a Grant has all that a filter gives.
func matches(g v1.Grant, filter v1.GrantSpec) bool {
	same := func(has, wanted string) bool { return wanted == "" || has == wanted }
	return same(g.Spec.User, filter.User) && same(g.Spec.Group, filter.Group) && same(string(g.Spec.Role), string(filter.Role)) &&
		same(clustersOf(g.Spec), clustersOf(filter)) &&
		(filter.Namespaces == nil || slices.ContainsFunc(g.Spec.Namespaces, func(name string) bool { return slices.Contains(filter.Namespaces, name) }))
}

// reaches reports whether a Grant has to do with a cluster, by name or by selector.
func reaches(g v1.Grant, cluster string) bool {
	return g.Spec.ClusterName == cluster || slices.ContainsFunc(g.Status.Clusters, func(in v1.GrantedCluster) bool { return in.Name == cluster })
}

func subjectOf(spec v1.GrantSpec) string {
	if spec.Group != "" {
		return "group " + spec.Group
	}
	return "user " + spec.User
}

func clustersOf(spec v1.GrantSpec) string {
	if s := spec.ClusterSelector; s == nil {
		return spec.ClusterName
	} else if len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return "[all]"
	}
	return "[" + metav1.FormatLabelSelector(spec.ClusterSelector) + "]"
}

func summary(spec v1.GrantSpec) string {
	text := fmt.Sprintf("%s for %s in %s", spec.Role, subjectOf(spec), clustersOf(spec))
	if len(spec.Namespaces) > 0 {
		text += ", namespaces " + strings.Join(spec.Namespaces, ",")
	}
	return text
}

func (a *app) accessGrant() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant [CLUSTER] --user USER | --group GROUP --role ROLE", Short: "Give a role in a cluster, or in those that a selector picks",
		Long: `Give a user or a group view, edit or admin in a cluster, or in those that a
selector picks now and later. Grants add up, and you can give only what you hold.
A cluster that is away is named, and catches up when it is back.`,
		Example: `  stockman access grant prod --user corp:ann@example.com --role view
  stockman access grant --selector env=test --group corp:developers --role admin
  stockman access grant prod --group corp:shop --role edit --target-namespaces shop,payments`,
	}
	f, w := a.addGrantFlags(cmd), a.addWaitFlag(cmd)
	cmd.MarkFlagsOneRequired("user", "group")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := f.spec(args)
		switch {
		case err != nil:
			return err
		case spec.Role == "":
			return errors.New("say how much to give, with --role view, edit or admin")
		case clustersOf(spec) == "":
			return errors.New("say where: give a cluster's name, --selector or --all-clusters")
		}
		return a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			if spec.ClusterName != "" {
				if _, err := c.Cluster(ctx, a.key(spec.ClusterName)); err != nil && !apierrors.IsForbidden(err) {
					return err
				}
			}
			g, created, err := c.Grant(ctx, a.namespace, spec)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.out, "grant %s %s: %s\n", g.Name, map[bool]string{true: "created", false: "unchanged"}[created], summary(spec))
			if !strings.Contains(spec.User+spec.Group, ":") {
				fmt.Fprintln(a.err, "Note: those who sign in have their provider's prefix, as in corp:ann@example.com, and this name has none.")
			}
			if w.skip {
				return nil
			}
			return a.awaitGrant(ctx, c, g)
		})(cmd, args)
	}
	return cmd
}

// awaitGrant says how a Grant stands, once that is known.
func (a *app) awaitGrant(ctx context.Context, c *client.Client, g *v1.Grant) error {
	g, err := c.AwaitGrant(ctx, g)
	if g == nil || err != nil {
		return err
	}
	for _, in := range g.Status.Clusters {
		fmt.Fprintln(a.out, strings.TrimSuffix(fmt.Sprintf("cluster %s: %s: %s", in.Name, in.State, in.Message), ": "))
	}
	if g.DeletionTimestamp != nil {
		fmt.Fprintln(a.out, "The gateway refuses it already. Until then a direct credential keeps the role, for as long as it lasts.")
	} else if len(g.Status.Clusters) == 0 {
		fmt.Fprintln(a.out, "It picks no cluster yet.")
	}
	return nil
}

func (a *app) accessRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke [CLUSTER] --user USER | --group GROUP", Short: "Withdraw roles, and end what they have open",
		Long: `Withdraw a user's or a group's grants: all in the namespace, or those that the
cluster's name and the other flags match. The gateway follows at once, even if a
cluster is away. What a user has through a group stays.`,
		Example: `  stockman access revoke prod --user corp:ann@example.com
  stockman access revoke --selector env=test --group corp:developers --role admin
  stockman access revoke prod --group corp:shop --target-namespaces payments`,
	}
	f, w := a.addGrantFlags(cmd), a.addWaitFlag(cmd)
	cmd.MarkFlagsOneRequired("user", "group")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter, err := f.spec(args)
		if err != nil {
			return err
		}
		return a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.revoke(ctx, c, filter, !w.skip)
		})(cmd, args)
	}
	return cmd
}

func (a *app) revoke(ctx context.Context, c *client.Client, filter v1.GrantSpec, wait bool) error {
	grants, err := c.Grants(ctx, a.namespace)
	if err != nil {
		return err
	}
	var revoked []*v1.Grant
	var refusals []error
	for _, g := range grants {
		switch was := g.Spec; {
		case matches(g, filter):
			if err := c.Revoke(ctx, &g, filter.Namespaces); err != nil {
				refusals = append(refusals, fmt.Errorf("grant %s: %w", g.Name, err))
			} else if revoked = append(revoked, &g); len(g.Spec.Namespaces) < len(was.Namespaces) {
				fmt.Fprintf(a.out, "grant %s narrowed: %s\n", g.Name, summary(g.Spec))
			} else {
				fmt.Fprintf(a.out, "grant %s withdrawn: %s\n", g.Name, summary(was))
			}
		case g.DeletionTimestamp == nil && matches(g, v1.GrantSpec{User: filter.User, Group: filter.Group}) && (filter.ClusterName == "" || reaches(g, filter.ClusterName)):
			fmt.Fprintf(a.err, "Note: grant %s stays: %s\n", g.Name, summary(was))
		}
	}
	if len(revoked)+len(refusals) == 0 {
		return fmt.Errorf("%s has no such grant in namespace %s; see: stockman access list", subjectOf(filter), a.namespace)
	}
	for i := 0; wait && i < len(revoked); i++ {
		refusals = append(refusals, a.awaitGrant(ctx, c, revoked[i]))
	}
	return errors.Join(refusals...)
}

func (a *app) accessList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list [CLUSTER]", Short: "List grants, or those that reach a cluster, and how they stand",
		Example: "  stockman access list\n  stockman access list prod\n  stockman access list --user corp:ann@example.com -A",
	}
	f, everywhere := a.addGrantFlags(cmd), cmd.Flags().BoolP("all-namespaces", "A", false, "those of every namespace")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		filter, err := f.spec(args)
		if err != nil {
			return err
		}
		cluster, namespace := filter.ClusterName, a.namespace
		if filter.ClusterName = ""; *everywhere {
			namespace = ""
		}
		grants, err := c.Grants(ctx, namespace)
		if err != nil {
			return err
		}
		if grants = slices.DeleteFunc(grants, func(g v1.Grant) bool { return !matches(g, filter) || cluster != "" && !reaches(g, cluster) }); len(grants) == 0 {
			fmt.Fprintln(a.err, "No grants found.")
			return nil
		}
		table := columns(a.out)
		line := func(cells ...string) {
			if !*everywhere {
				cells = cells[1:]
			}
			fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
		line("NAMESPACE", "NAME", "FOR", "ROLE", "CLUSTERS", "NAMESPACES", "STATE")
		for _, g := range grants {
			line(g.Namespace, g.Name, subjectOf(g.Spec), string(g.Spec.Role), clustersOf(g.Spec), cmp.Or(strings.Join(g.Spec.Namespaces, ","), "all"), grantState(g))
		}
		return table.Flush()
	})
	return cmd
}

func grantState(g v1.Grant) string {
	ready := meta.FindStatusCondition(g.Status.Conditions, v1.ConditionReady)
	switch {
	case ready == nil || ready.ObservedGeneration != g.Generation:
		return string(v1.GrantPending)
	case ready.Message != "":
		return cellText(ready.Reason + ": " + ready.Message)
	case g.Spec.ClusterSelector != nil:
		return fmt.Sprintf("%s in %d", ready.Reason, len(g.Status.Clusters))
	}
	return ready.Reason
}
