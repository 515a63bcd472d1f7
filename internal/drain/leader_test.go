package drain

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	v1 "stockman.dev/stockman/api/v1"
)

func TestNoPodGoesUntilAControllerManagerIsSeenToLead(t *testing.T) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-controller-manager", ResourceVersion: "1"}}
	api := fake.NewClientset(lease, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1"}},
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}, Spec: corev1.PodSpec{NodeName: "a"}})
	var leader Leader
	round := func() (pending Pending, pods int) {
		pending, err := Round(t.Context(), api, "a", v1.Drain{Force: true, DisableEviction: true}, time.Now(), &leader)
		if err != nil {
			t.Fatal(err)
		}
		left, err := api.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return pending, len(left.Items)
	}
	for range 2 {
		if pending, pods := round(); pods != 1 || !pending.Early || !strings.Contains(pending.Cause, "controller manager") {
			t.Fatalf("with the lease unrenewed, %d pods are left: %+v", pods, pending)
		}
	}
	lease.ResourceVersion = "2"
	if _, err := api.CoordinationV1().Leases(lease.Namespace).Update(t.Context(), lease, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	if pending, pods := round(); pods != 0 || pending.Early {
		t.Errorf("with the lease renewed, %d pods are left: %+v", pods, pending)
	}
}
