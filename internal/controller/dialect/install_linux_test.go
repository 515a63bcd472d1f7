package dialect

import (
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
)

// bareClustersIsOurs resolves the word as kubectl does.
func bareClustersIsOurs(t *team) {
	for _, legacy := range []bool{false, true} {
		d, err := discovery.NewDiscoveryClientForConfig(t.config)
		testenv.Must(t.T, err)
		d.UseLegacyDiscovery = legacy
		groups, err := restmapper.GetAPIGroupResources(d)
		testenv.Must(t.T, err)
		kinds, err := restmapper.NewDiscoveryRESTMapper(groups).KindsFor(schema.GroupVersionResource{Resource: "clusters"})
		t.want(err == nil && len(kinds) > 2 && kinds[0] == clusterKind, "with legacy discovery %t, clusters are %v: %v", legacy, kinds, err)
	}
}

func leavesAForeignDefinition(t *team) {
	kind := schema.GroupVersionKind{Group: "b.test", Version: "v2", Kind: "Base"}
	start := func(off string) (base, user *store.Dialect) {
		base = &store.Dialect{Name: "base", Off: off, CRDs: []*apiextensionsv1.CustomResourceDefinition{definition(kind)}}
		user = &store.Dialect{Name: "user", Needs: []string{"base"}}
		testenv.Must(t.T, store.Survey(t.Context(), t.api, base, user))
		testenv.Must(t.T, store.InstallDialects(t.Context(), t.api, base, user))
		return base, user
	}
	crd := definition(kind)
	base, user := start("off")
	t.want(!t.has(crd) && !base.Served && user.Off != "", "a dialect that is off was installed, or one that needs it is on")
	start("")
	base, user = start("")
	t.want(t.has(crd) && base.Foreign == "" && user.Off == "", "our own definition was not recognised")

	const open = `"served": true, "schema": {"openAPIV3Schema": {"type": "object"}}`
	t.patch(crd, `{"spec": {"versions": [{"name": "v2", "storage": true, `+open+`}, {"name": "v3", "storage": false, `+open+`}]}}`)
	base, user = start("")
	t.want(base.Foreign == crd.Name && user.Off == "" && t.has(crd) && len(crd.Spec.Versions) == 2, "another's definition was not left and used: %+v", crd.Spec)
	kind.Version = "v4"
	base, user = start("")
	t.want(!base.Served && user.Off != "", "a dialect is on without the version that it needs")
}

func givesRoles(t *team) {
	for _, role := range []string{"stockman-viewer", "stockman-manager", "stockman-cluster-api-provider"} {
		t.create(&rbacv1.RoleBinding{
			ObjectMeta: t.meta(role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		})
	}
	may := func(user, verb, group, resource string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: t.name, Verb: verb, Group: group, Resource: resource},
		}}
		t.create(review)
		return review.Status.Allowed
	}
	t.eventually("the provider's rights", func() bool { return may("stockman-cluster-api-provider", "patch", "rke.cattle.io", "rkecontrolplanes") })
	got := []bool{
		may("stockman-viewer", "list", "cluster.x-k8s.io", "clusters"), may("stockman-viewer", "create", "cluster.x-k8s.io", "clusters"),
		may("stockman-viewer", "list", "provisioning.cattle.io", "clusters"), may("stockman-viewer", "get", "rke.cattle.io", "rkecontrolplanes"),
		may("stockman-manager", "list", "provisioning.cattle.io", "clusters"),
		may("stockman-manager", "delete", "cluster.x-k8s.io", "clusters"),
		may("stockman-cluster-api-provider", "delete", "rke.cattle.io", "rkeclusters"), may("stockman-cluster-api-provider", "get", "provisioning.cattle.io", "clusters"),
	}
	t.want(slices.Equal(got, []bool{true, false, false, false, true, true, true, false}), "the rights are %v", got)
	provider := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "stockman-cluster-api-provider"}}
	t.want(t.has(provider) && provider.Labels["cluster.x-k8s.io/aggregate-to-manager"] == "true", "Cluster API would not find the role")
}

func clusterAPIOff(t *team) {
	cluster, off := &clusterv1.Cluster{ObjectMeta: t.meta("prod")}, t.capi
	cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: "b.test", Kind: "Base", Name: "prod"}
	t.create(cluster)
	off.Off = "it is off"
	testenv.Must(t.T, store.InstallDialects(t.Context(), t.api, &off))
	t.eventually("a deletion is allowed", func() bool { return t.api.Delete(t.Context(), cluster, client.DryRunAll) != nil })
	for _, options := range [][]client.DeleteOption{nil, {client.PropagationPolicy(metav1.DeletePropagationBackground)}, {client.PropagationPolicy(metav1.DeletePropagationForeground)}} {
		err := t.api.Delete(t.Context(), cluster, options...)
		t.want(err != nil && strings.Contains(err.Error(), "--cascade=orphan"), "with %v: %v", options, err)
	}
	testenv.Must(t.T, t.api.Delete(t.Context(), cluster, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	t.gone(cluster)
}
