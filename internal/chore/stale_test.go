package chore

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"stockman.dev/stockman/internal/testenv"
)

func TestNoPodIsMadeAnewBeforeItsCAsAreTodays(t *testing.T) {
	namespaces := []string{metav1.NamespaceSystem, "shop"}
	api := fake.NewClientset(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: metav1.NamespaceSystem, Name: "dns", OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
	}})
	for _, namespace := range namespaces {
		testenv.Must(t, api.Tracker().Add(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rootCAs}, Data: map[string]string{corev1.ServiceAccountRootCAKey: "old"},
		}))
	}
	var trusted string
	api.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		for _, namespace := range namespaces {
			held, err := api.Tracker().Get(corev1.SchemeGroupVersion.WithResource("configmaps"), namespace, rootCAs)
			testenv.Must(t, err)
			trusted += held.(*corev1.ConfigMap).Data[corev1.ServiceAccountRootCAKey] + " "
		}
		return false, nil, nil
	})
	if testenv.Must(t, Stale{PodsBefore: time.Now(), CAs: []byte("new")}.Clear(t.Context(), api)); trusted != "new new " {
		t.Errorf("as the pod was deleted, its successor would have trusted %q", trusted)
	}
}
