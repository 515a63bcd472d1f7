package carry

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// Ours is Everything for a store that is an existing cluster. It takes the kinds that the
// installer has defined, and Kubernetes' own only from the namespaces that hold any of
// those or have v1.LabelInUse.
func Ours(ctx context.Context, store client.Reader, installer string) ([]*Object, error) {
	c := collector{store: store, installer: installer}
	namespaces, definitions, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	defined, err := definedBy(slices.DeleteFunc(definitions, func(o *Object) bool { return !writtenBy(o, installer) }))
	if err != nil {
		return nil, err
	}
	custom, err := c.take(ctx, defined, "")
	if err != nil {
		return nil, err
	}
	used := sets.New(v1.SystemNamespace)
	for _, o := range custom {
		used.Insert(o.GetNamespace())
	}
	namespaces = slices.DeleteFunc(namespaces, func(o *Object) bool {
		_, labelled := o.GetLabels()[v1.LabelInUse]
		return !labelled && !used.Has(o.GetName())
	})
	plain, err := c.take(ctx, clusterWide, "")
	if err != nil {
		return nil, err
	}
	plain = slices.DeleteFunc(plain, func(o *Object) bool { return !bindsOurRole(o) })
	for _, namespace := range namespaces {
		inside, err := c.take(ctx, namespaced, namespace.GetName())
		if err != nil {
			return nil, err
		}
		plain = append(plain, slices.DeleteFunc(inside, isTheClusters)...)
	}
	return slices.Concat(c.worthTaking(namespaces), plain, custom), nil
}

// isTheClusters holds for what belongs to this one cluster, or to this one installation on it.
func isTheClusters(o *Object) bool {
	return o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt" || o.Object["type"] == "helm.sh/release.v1" ||
		o.GetNamespace() == v1.SystemNamespace && (o.GetLabels()["app.kubernetes.io/managed-by"] == "Helm" || o.GetName() == "admin-ca")
}

// ReachingBeyond picks those of an embedded store's objects that would, in an existing
// cluster, rule or open more than Stockman. There a right on pods, say, is worth something.
func ReachingBeyond(objects []*Object) sets.Set[*Object] {
	confined := sets.New[string]()
	for _, o := range objects {
		var role rbacv1.ClusterRole // a Role is part of one
		if strings.HasSuffix(o.GetKind(), "Role") && isRBAC(o) && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &role) == nil &&
			role.AggregationRule == nil && !slices.ContainsFunc(role.Rules, opensKubernetes) {
			confined.Insert(path.Join(o.GetKind(), o.GetNamespace(), o.GetName()))
		}
	}
	beyond := sets.New[*Object]()
	for _, o := range objects {
		kind, name := roleOf(o)
		if kind == "Role" {
			name = path.Join(o.GetNamespace(), name)
		}
		aggregated := slices.ContainsFunc(slices.Collect(maps.Keys(o.GetLabels())), func(label string) bool { return strings.Contains(label, "aggregate-to") })
		if IsRule(o) || isRBAC(o) && (aggregated || kind != "" && !bindsOurRole(o) && !confined.Has(path.Join(kind, name))) {
			beyond.Insert(o)
		}
	}
	return beyond
}

func isRBAC(o *Object) bool { return o.GroupVersionKind().Group == rbacv1.GroupName }

func opensKubernetes(rule rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") })
}

// roleOf returns nothing for what is no binding.
func roleOf(o *Object) (kind, name string) {
	ref, _, _ := unstructured.NestedStringMap(o.Object, "roleRef")
	return ref["kind"], ref["name"]
}

// bindsOurRole holds for a binding that a user has made to one of the roles for teams.
func bindsOurRole(o *Object) bool {
	kind, name := roleOf(o)
	return kind == "ClusterRole" && slices.Contains([]string{v1.ViewerRole, v1.GranterRole, v1.ManagerRole}, name)
}
