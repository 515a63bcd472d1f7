package serverbackup

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/testenv"
)

func TestARestoreLeavesAnExistingClustersOwnObjects(t *testing.T) {
	ctx := t.Context()
	secret := func(namespace, name string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	}
	binding := func(role string) *rbacv1.ClusterRoleBinding {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: role}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}}
	}
	role := func(group string) []client.Object {
		return []client.Object{
			&rbacv1.Role{ObjectMeta: named(group), Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}}}},
			&rbacv1.RoleBinding{ObjectMeta: named(group), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: group}},
		}
	}
	read := func(name string) *Backup {
		b := &Backup{Name: name, Archive: &carry.Archive[About]{}}
		for _, typed := range slices.Concat([]client.Object{
			secret(v1.SystemNamespace, "tls"), secret("ns", "new"), secret(v1.SystemNamespace, "gateway-ca"), binding("cluster-admin"), binding(v1.ViewerRole),
			&rbacv1.RoleBinding{ObjectMeta: named("edit"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"}},
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "more", Labels: map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}}},
		}, role("apps"), role("stockman.dev")) {
			o, err := carry.Of(clientgoscheme.Scheme, typed)
			testenv.Must(t, err)
			b.Objects = append(b.Objects, o)
		}
		return b
	}
	store := newStore(t, secret(v1.SystemNamespace, "tls"), secret(v1.SystemNamespace, "gateway-ca"))
	for range 2 { // the second try finds what the first has made
		b := read("one")
		leftOut, err := b.BeginBeside(ctx, store)
		want := []string{"Secret stockman-system/tls", "ClusterRoleBinding cluster-admin", "RoleBinding ns/edit", "ClusterRole more", "RoleBinding ns/apps"}
		if err != nil || !slices.Equal(leftOut, want) || len(b.Objects) != 6 {
			t.Fatalf("it leaves out %q, and keeps %d: %v", leftOut, len(b.Objects), err)
		}
		testenv.Must(t, client.IgnoreAlreadyExists(store.Create(ctx, secret("ns", "new"))))
	}
	wantError := func(err error, part string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want %q: %v", part, err)
		}
	}
	wantError(CheckRestored(ctx, store), "has not finished")
	_, err := read("two").BeginBeside(ctx, store)
	wantError(err, "part of backup one")

	testenv.Must(t, EndBeside(ctx, store))
	testenv.Must(t, CheckRestored(ctx, store))
	testenv.Must(t, store.Create(ctx, &v1.Cluster{ObjectMeta: named("prod")}))
	_, err = read("one").BeginBeside(ctx, store)
	wantError(err, "never replaces")
}
