package drain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	v1 "stockman.dev/stockman/api/v1"
)

// Each write is what makes the API refuse an earlier one that is late.
func TestACordonWritesOnceForEachToken(t *testing.T) {
	for _, theirs := range []bool{false, true} {
		api := fake.NewClientset(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1"}, Spec: corev1.NodeSpec{Unschedulable: theirs}})
		for i, step := range []struct {
			token        string
			undo, writes bool
		}{{"1", true, true}, {"1", true, false}, {"2", false, true}, {"2", false, false}, {"3", false, true}, {"", false, false}, {"4", true, true}} {
			api.ClearActions()
			if err := Cordon(t.Context(), api, "a", step.token, step.undo); err != nil {
				t.Fatal(err)
			}
			wrote := len(api.Actions()) > 1
			node, err := api.CoreV1().Nodes().Get(t.Context(), "a", metav1.GetOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if wrote != step.writes || node.Spec.Unschedulable != (theirs || !step.undo) {
				t.Errorf("step %d, with the user's cordon %t: wrote %t, and the Node is cordoned %t", i, theirs, wrote, node.Spec.Unschedulable)
			}
		}
	}
}

func TestAnEvictionSparesASuccessor(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "old"}}
	for _, options := range []v1.Drain{{GracePeriod: "7s"}, {GracePeriod: "7s", DisableEviction: true}} {
		api := fake.NewClientset()
		var sent metav1.DeleteOptions
		api.PrependReactor("*", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if deletion, ok := action.(clienttesting.DeleteAction); ok {
				sent = deletion.GetDeleteOptions()
			} else {
				sent = *action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).DeleteOptions
			}
			return true, nil, apierrors.NewConflict(corev1.Resource("pods"), pod.Name, nil)
		})
		if pending, err := evict(t.Context(), api, pod, options); err != nil || pending != (Pending{}) {
			t.Errorf("a pod that has been replaced leaves %v, %v", pending, err)
		}
		if sent.Preconditions == nil || *sent.Preconditions.UID != pod.UID || *sent.GracePeriodSeconds != 7 {
			t.Errorf("with %+v it sends %v", options, &sent)
		}
	}
}
