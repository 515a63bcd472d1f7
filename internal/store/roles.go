//go:build linux

package store

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeuser "k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// Cluster API finds a provider's kinds, and its own rights to them, by these.
const (
	labelContract  = "cluster.x-k8s.io/v1beta2"
	labelAggregate = "cluster.x-k8s.io/aggregate-to-manager"
)

// roles are the ClusterRoles that a team is bound to in its own namespace. Each
// names its resources, so that a new native kind is nobody's until it is added here. They
// give nothing on a dialect's kinds that are another controller's.
func roles(dialects []*Dialect) []client.Object {
	read, write := []string{"get", "list", "watch"}, []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	ours := func(verbs []string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{v1.GroupVersion.Group}, Verbs: verbs, Resources: resources}
	}
	core := func(verbs []string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Verbs: verbs, Resources: resources}
	}
	role := func(name string, rules ...rbacv1.PolicyRule) client.Object {
		return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
	}
	// To get a MachineTemplate is to use its key, and a log may hold anything.
	viewer := []rbacv1.PolicyRule{
		ours(read, "clusters", "machines", "operations", "snapshots", "grants", "addons", "fleetupgrades", "clustertemplates", "templatedclusters"),
		core(read, "events"), core([]string{"get"}, "namespaces"),
	}
	var ofDialects, ofProvider []rbacv1.PolicyRule
	for _, d := range dialects {
		for _, crd := range d.CRDs {
			rule := func(verbs []string) rbacv1.PolicyRule {
				return rbacv1.PolicyRule{APIGroups: []string{crd.Spec.Group}, Verbs: verbs, Resources: []string{crd.Spec.Names.Plural}}
			}
			ofDialects = append(ofDialects, rule(write))
			if slices.Contains(d.Viewable, crd.Spec.Names.Kind+"."+crd.Spec.Group) {
				viewer = append(viewer, rule(read))
			}
			if crd.Labels[labelContract] != "" {
				ofProvider = append(ofProvider, rule(write))
			}
		}
	}
	provider := role("stockman-cluster-api-provider", ofProvider...)
	provider.SetLabels(map[string]string{labelAggregate: "true"})
	const everyone = "stockman-releases"
	return []client.Object{
		role(v1.ViewerRole, viewer...),
		role(v1.GranterRole, ours(write, "grants"), core([]string{"get"}, "namespaces")),
		role(v1.ManagerRole, slices.Concat(viewer, ofDialects, []rbacv1.PolicyRule{
			ours(write, "clusters", "machines", "machinetemplates", "operations", "jointokens", "grants", "addons", "fleetupgrades", "clustertemplates", "templatedclusters"),
			ours([]string{v1.VerbFollow}, "clustertemplates"),
			ours([]string{"delete"}, "snapshots"),
			ours([]string{"get"}, "machines/log"),
			ours([]string{"create"}, "clusters/recovery-key", "clusters/verify"),
			ours([]string{string(v1.AccessView), string(v1.AccessEdit), string(v1.AccessAdmin)}, "clusters/access"),
			core(write, "secrets", "configmaps"),
		})...),
		provider,
		// Releases belong to no namespace, and a manager chooses among them.
		role(everyone, ours(read, "releases")),
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: everyone},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: everyone},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: kubeuser.AllAuthenticated}},
		},
	}
}
