package access

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/grant"
	"stockman.dev/stockman/internal/testenv"
)

const (
	useProd  = "use clusters.stockman.dev/proxy team-a prod"
	awayText = "it cannot be reached..."
)

func TestGrants(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"team-a", "team-b", "shop"} {
		r.must(r.api.Create(t.Context(), &corev1.Namespace{ObjectMeta: named("", name)}))
	}
	made := v1.ClusterSpec{SelfManaged: &v1.SelfManaged{}}
	prod := r.addCluster("team-a", "prod", made)
	r.addCluster("team-a", "test", made)
	r.addCluster("team-b", "prod", made)
	r.addCluster("team-a", "shown", v1.ClusterSpec{Imported: &v1.Imported{ReadOnly: true}})
	ann := user("corp:ann")
	var view *v1.Grant

	r.step("a grant opens one cluster, as far as its role goes", func() {
		view = r.grant("view", v1.GrantSpec{User: ann.Name, Role: v1.AccessView, ClusterName: "prod"})
		r.awaitStatus(view, "Applied; prod Applied")
		r.await(ann, true, useProd, "get clusters.stockman.dev team-a prod", "create clusters.stockman.dev/credential team-a prod")
		r.await(ann, false, "use clusters.stockman.dev/proxy team-a test", "use clusters.stockman.dev/proxy team-b prod",
			"list clusters.stockman.dev team-a", "update clusters.stockman.dev team-a prod", "get secrets team-a", "create jointokens.stockman.dev team-a")
		r.await(inCluster(ann), true, "list pods")
		r.await(inCluster(ann), false, "get secrets shop", "create pods/exec shop")
		r.must(r.Admit(r.Context(), ann, prod))
	})

	r.step("a selector follows labels, and namespaces as they come", func() {
		bob := user("corp:bob", "corp:dev")
		g := r.grant("dev", v1.GrantSpec{
			Group: "corp:dev", Role: v1.AccessAdmin, Namespaces: []string{"shop", "late"},
			ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"env": "dev"}},
		})
		r.awaitStatus(g, "NoCluster")
		r.await(bob, false, useProd)
		prod.Labels = map[string]string{"env": "dev"}
		r.must(r.api.Update(r.Context(), prod))
		r.awaitStatus(g, "Incomplete; prod Incomplete it has no namespace late...")
		r.await(bob, true, useProd)
		r.await(inCluster(bob), true, "create rolebindings.rbac.authorization.k8s.io shop")
		r.await(inCluster(bob), false, "list pods", "list pods default", "get nodes")
		r.must(r.api.Create(r.Context(), &corev1.Namespace{ObjectMeta: named("", "late")}))
		r.awaitStatus(g, "Applied; prod Applied")
		prod.Labels = nil
		r.must(r.api.Update(r.Context(), prod))
		r.awaitStatus(g, "NoCluster")
		r.await(bob, false, useProd)
		r.await(inCluster(bob), false, "list pods shop", "list pods late")
	})

	r.step("drift is repaired, and a restore's bindings go before anyone is let in", func() {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: named("", grant.Of(view, prod)[0].Name)}
		r.must(r.api.Get(r.Context(), client.ObjectKeyFromObject(binding), binding))
		ours, intruder := binding.Labels, rbacv1.Subject{Kind: rbacv1.UserKind, Name: "intruder"}
		for _, drift := range []func() error{
			func() error { return r.api.Delete(r.Context(), binding) },
			func() error {
				binding.Subjects, binding.Finalizers = append(binding.Subjects, intruder), []string{"example.com/held"}
				return r.api.Update(r.Context(), binding)
			},
			func() error {
				binding.Subjects, binding.Labels = []rbacv1.Subject{intruder}, nil
				return r.api.Update(r.Context(), binding)
			},
		} {
			r.must(r.api.Get(r.Context(), client.ObjectKeyFromObject(binding), binding))
			r.must(drift())
			r.awaitPass(prod)
			r.await(inCluster(ann), true, "list pods")
			r.await(user("intruder"), false, "list pods")
		}
		r.must(r.api.Delete(r.Context(), &rbacv1.RoleBinding{ObjectMeta: named("team-a", grant.Prefix+view.Name)}))
		r.await(ann, true, useProd)

		r.setAway(prod, true)
		r.awaitPass(prod)
		restored := &rbacv1.ClusterRoleBinding{ObjectMeta: named("", grant.Prefix+"old"), RoleRef: binding.RoleRef}
		restored.Labels, restored.RoleRef.Name = ours, "cluster-admin"
		restored.Subjects = []rbacv1.Subject{grant.Of(view, prod)[0].Subject}
		importers := restored.DeepCopy()
		importers.Name, importers.Labels, importers.RoleRef.Name = "importers", map[string]string{"stockman.dev/granted-to": "imported"}, "view"
		r.must(r.api.Create(r.Context(), restored))
		r.must(r.api.Create(r.Context(), importers))
		r.away.Store(false) // its status lags behind
		r.must(r.Admit(r.Context(), ann, prod))
		r.refused(r.api.Get(r.Context(), client.ObjectKeyFromObject(restored), restored), "not found")
		r.must(r.api.Delete(r.Context(), importers))
		r.setAway(prod, false)
	})

	r.step("a cluster that is away catches up, across a restart", func() {
		admin := r.grant("admin", v1.GrantSpec{User: ann.Name, Role: v1.AccessAdmin, ClusterName: "prod"})
		cat := r.grant("cat", v1.GrantSpec{User: "corp:cat", Role: v1.AccessEdit, ClusterName: "prod"})
		r.awaitStatus(admin, "Applied; prod Applied")
		r.awaitStatus(cat, "Applied; prod Applied")
		r.await(inCluster(ann), true, "delete nodes")
		r.setAway(prod, true)
		r.must(r.api.Delete(r.Context(), admin))
		r.must(r.api.Delete(r.Context(), cat))
		late := r.grant("late", v1.GrantSpec{User: "corp:dan", Role: v1.AccessEdit, ClusterName: "prod"})
		brief := r.grant("brief", v1.GrantSpec{User: "corp:eve", Role: v1.AccessEdit, ClusterName: "prod"})
		r.awaitStatus(brief, "Pending; prod Pending "+awayText)
		r.must(r.api.Delete(r.Context(), brief))
		r.awaitStatus(brief, "gone")
		r.awaitStatus(view, "Applied; prod Applied")
		settled := view.ResourceVersion
		for range 2 {
			r.await(user("corp:cat"), false, useProd, "create clusters.stockman.dev/credential team-a prod")
			r.refused(r.Admit(r.Context(), ann, prod), "cannot be confirmed")
			r.must(r.Admit(r.Context(), user("stockman:admin", "system:masters"), prod))
			r.awaitStatus(admin, "Withdrawing; prod Withdrawing "+awayText)
			r.awaitStatus(late, "Pending; prod Pending "+awayText)
			r.restart()
		}
		r.setAway(prod, false)
		r.awaitStatus(admin, "gone")
		r.awaitStatus(late, "Applied; prod Applied")
		r.await(inCluster(ann), false, "delete nodes")
		r.await(inCluster(user("corp:dan")), true, "create pods shop")
		r.must(r.Admit(r.Context(), ann, prod))
		if r.awaitStatus(view, "Applied; prod Applied"); view.ResourceVersion != settled {
			r.Error("quiet: a grant that did not change was written")
		}

		late.Spec.User, late.Spec.Role = "corp:fay", v1.AccessView
		r.must(r.api.Update(r.Context(), late))
		r.awaitStatus(late, "Applied; prod Applied")
		r.await(inCluster(user("corp:dan")), false, "list pods shop")
		r.await(user("corp:dan"), false, useProd)
		r.await(inCluster(user("corp:fay")), true, "list pods shop")
	})

	r.step("a write that fails shuts out only those whom it concerns", func() { testBrokenWebhook(r, prod, ann) })

	r.step("a Role does not outlive its Grant", func() {
		g := &v1.Grant{ObjectMeta: named("team-a", "gone"), Spec: v1.GrantSpec{User: "corp:kit", Role: v1.AccessView, ClusterName: "prod"}}
		orphan := named(g.Namespace, grant.Prefix+g.Name)
		r.must(r.api.Create(r.Context(), &rbacv1.RoleBinding{
			ObjectMeta: orphan, Subjects: []rbacv1.Subject{grant.Subject(g)}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		}))
		r.await(user("corp:kit"), true, useProd)
		r.grants.Wake(client.ObjectKeyFromObject(g), 0)
		r.await(user("corp:kit"), false, useProd)
	})

	r.step("a read-only import gives no more than was granted", func() {
		const use = "use clusters.stockman.dev/proxy team-a shown"
		r.awaitStatus(r.grant("part", v1.GrantSpec{User: "corp:gil", Role: v1.AccessView, ClusterName: "shown", Namespaces: []string{"shop"}}), "ReadOnly; shown ReadOnly...")
		r.awaitStatus(r.grant("much", v1.GrantSpec{User: "corp:hal", Role: v1.AccessAdmin, ClusterName: "shown"}), "ReadOnly; shown ReadOnly...")
		r.await(user("corp:hal"), true, use)
		r.await(user("corp:hal"), false, "admin clusters.stockman.dev/access team-a shown")
		r.await(user("corp:gil"), false, use)
	})

	r.step("the shipped roles", func() { testRoles(r) })
	r.step("nobody gives or takes more than they hold", func() { testEscalation(r, view) })

	r.step("all bindings can be withdrawn at once", func() {
		r.store.Halt()
		r.must(grant.WithdrawAll(r.Context(), r.config, prod))
		r.await(inCluster(ann), false, "list pods")
	})
}

// testBrokenWebhook has every write of a RoleBinding in shop answered with a 500.
func testBrokenWebhook(r *rig, prod *v1.Cluster, bystander auth.User) {
	stuck := r.grant("a-stuck", v1.GrantSpec{User: "corp:lu", Role: v1.AccessEdit, ClusterName: "prod", Namespaces: []string{"shop"}})
	r.awaitStatus(stuck, "Applied; prod Applied")
	down := httptest.NewTLSServer(http.NotFoundHandler())
	down.Close()
	hook := &registration.ValidatingWebhookConfiguration{ObjectMeta: named("", "down"), Webhooks: []registration.ValidatingWebhook{{
		Name: "down.example.com", ClientConfig: registration.WebhookClientConfig{URL: &down.URL},
		AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "shop"}},
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{registration.OperationAll},
			Rule:       registration.Rule{APIGroups: []string{rbacv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"rolebindings"}},
		}},
	}}}
	r.must(r.api.Create(r.Context(), hook))
	testenv.Eventually(r.T, patience, "the webhook to be called", func() error {
		if err := r.api.Delete(r.Context(), &rbacv1.RoleBinding{ObjectMeta: named("shop", grant.Of(stuck, prod)[0].Name)}, client.DryRunAll); !apierrors.IsInternalError(err) {
			return errors.Join(errors.New("it is not"), err)
		}
		return nil
	})
	r.must(r.api.Delete(r.Context(), stuck))
	r.awaitStatus(stuck, "Withdrawing; prod Withdrawing Internal error...")
	r.refused(r.Admit(r.Context(), user("corp:lu"), prod), "has been withdrawn")
	r.must(r.Admit(r.Context(), bystander, prod))
	r.awaitStatus(r.grant("mender", v1.GrantSpec{User: "corp:max", Role: v1.AccessAdmin, ClusterName: "prod"}), "Applied; prod Applied")
	r.must(r.Admit(r.Context(), user("corp:max"), prod))
	r.must(r.api.Delete(r.Context(), hook))
	testenv.Eventually(r.T, patience, "the binding to go", func() error { return r.Admit(r.Context(), user("corp:lu"), prod) })
	r.awaitStatus(stuck, "gone")
}

func (r *rig) bind(role, name string) {
	r.Helper()
	r.must(r.api.Create(r.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named("team-a", role), Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
	}))
}

func testRoles(r *rig) {
	viewer, manager := user("corp:viewer"), user("corp:manager")
	r.bind("stockman-viewer", viewer.Name)
	r.bind("stockman-manager", manager.Name)
	powers := []string{
		"get secrets team-a", "list secrets team-a", "create jointokens.stockman.dev team-a", "update clusters.stockman.dev team-a prod",
		"create clusters.stockman.dev/recovery-key team-a prod", "create operations.stockman.dev team-a", "get machines.stockman.dev/log team-a m",
		"get machinetemplates.stockman.dev team-a t", "create grants.stockman.dev team-a",
	}
	r.await(manager, true, powers...)
	for _, u := range []auth.User{viewer, manager} {
		r.await(u, true, "list clusters.stockman.dev team-a", "list machines.stockman.dev team-a", "list releases.stockman.dev")
		r.await(u, false, useProd, "create clusters.stockman.dev/credential team-a prod", "create serviceaccounts/token team-a default",
			"list clusters.stockman.dev", "list clusters.stockman.dev team-b", "get clusters.stockman.dev team-b prod", "get secrets stockman-system",
			"update clusters.stockman.dev/status team-a prod", "update grants.stockman.dev/status team-a view", "use localmachines.stockman.dev team-a",
			"create accesstokens.stockman.dev", "list namespaces")
	}
	r.await(viewer, false, powers...)

	secret := &corev1.Secret{ObjectMeta: named("team-a", "lasting")}
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: "default"}
	r.must(r.as(manager.Name).Create(r.Context(), secret.DeepCopy(), client.DryRunAll))
	secret.Type = corev1.SecretTypeServiceAccountToken
	r.refused(r.as(manager.Name).Create(r.Context(), secret), "may not make tokens")
	r.must(r.api.Create(r.Context(), secret, client.DryRunAll))
}

func testEscalation(r *rig, anns *v1.Grant) {
	r.bind("stockman-granter", "corp:ivy")
	r.awaitStatus(r.grant("ivy", v1.GrantSpec{User: "corp:ivy", Role: v1.AccessEdit, ClusterName: "prod", Namespaces: []string{"shop"}}), "Applied; prod Applied")
	r.await(user("corp:ivy"), true, "edit clusters.stockman.dev/access team-a prod/shop", "create grants.stockman.dev team-a")
	ivy, manager := r.as("corp:ivy"), r.as("corp:manager")
	spec := func(role v1.AccessRole, cluster string, namespaces ...string) v1.GrantSpec {
		if cluster == "" {
			return v1.GrantSpec{User: "corp:joe", Role: role, ClusterSelector: &metav1.LabelSelector{}, Namespaces: namespaces}
		}
		return v1.GrantSpec{User: "corp:joe", Role: role, ClusterName: cluster, Namespaces: namespaces}
	}
	for want, spec := range map[string]v1.GrantSpec{
		"admin in namespace shop of cluster prod": spec(v1.AccessAdmin, "prod", "shop"),
		"view in namespace late of cluster prod":  spec(v1.AccessView, "prod", "shop", "late"),
		"view in all of cluster prod":             spec(v1.AccessView, "prod"),
		"view in namespace shop of cluster test":  spec(v1.AccessView, "test", "shop"),
		"view in every cluster":                   spec(v1.AccessView, "", "shop"),
	} {
		r.refused(ivy.Create(r.Context(), &v1.Grant{ObjectMeta: named("team-a", "joe"), Spec: spec}), "does not hold "+want)
		r.must(manager.Create(r.Context(), &v1.Grant{ObjectMeta: named("team-a", "joe"), Spec: spec}, client.DryRunAll))
	}
	r.refused(manager.Create(r.Context(), &v1.Grant{ObjectMeta: named("team-b", "joe"), Spec: spec(v1.AccessView, "prod")}), "forbidden")
	r.refused(ivy.Create(r.Context(), &v1.Grant{ObjectMeta: named("team-a", "joe"), Spec: spec(v1.AccessView, "prod/shop")}), "cannot be a cluster's name")

	joe := &v1.Grant{ObjectMeta: named("team-a", "joe"), Spec: spec(v1.AccessView, "prod", "shop")}
	r.must(ivy.Create(r.Context(), joe))
	r.awaitStatus(joe, "Applied; prod Applied")
	joe.Spec.Namespaces = nil
	r.refused(ivy.Update(r.Context(), joe), "may not grant")
	r.must(ivy.Delete(r.Context(), joe))
	r.refused(ivy.Delete(r.Context(), anns), "may not withdraw")
	// The garbage collector would delete it for her.
	owned := anns.DeepCopy()
	owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "none", UID: "none"}}
	r.refused(ivy.Update(r.Context(), owned), "does not hold view")
	owned.OwnerReferences, owned.Annotations = nil, map[string]string{"stockman.dev/integrates": "team-a/prod"}
	r.refused(ivy.Update(r.Context(), owned), "does not hold view")
	anns.Spec.Namespaces = []string{"shop"}
	r.refused(ivy.Update(r.Context(), anns), "may not withdraw")

	for want, spec := range map[string]v1.GrantSpec{
		"exactly one of user and group": {User: "a", Group: "b", Role: v1.AccessView, ClusterName: "prod"},
		"exactly one of clusterName":    {User: "a", Role: v1.AccessView},
		"Unsupported value":             spec("cluster-admin", "prod"),
		"cannot be a namespace's name":  spec(v1.AccessView, "prod", ""),
		"only those who have signed in": {Group: "system:unauthenticated", Role: v1.AccessView, ClusterName: "prod"},
		"control character":             {User: "a\nb", Role: v1.AccessView, ClusterName: "prod"},
		"spec.clusterSelector": {User: "a", Role: v1.AccessView, ClusterSelector: &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: "Like"}},
		}},
	} {
		r.refused(r.api.Create(r.Context(), &v1.Grant{ObjectMeta: named("team-a", "bad"), Spec: spec}), want)
	}
}
