package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/tunnel"
)

// sshMachine has no Secret, so its host is never dialled.
func sshMachine(name string) *v1.Machine {
	return &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: "uid", Finalizers: []string{v1.FinalizerHost}},
		Spec: v1.MachineSpec{ClusterName: "prod", SSH: &v1.SSHMachine{
			SSHLogin:   v1.SSHLogin{User: "root", KeySecretRef: &v1.SecretRef{Name: "gone"}},
			SSHAddress: v1.SSHAddress{SSHEndpoint: v1.SSHEndpoint{Address: "127.0.0.1", Port: 1}},
			Bastion:    &v1.SSHBastion{SSHEndpoint: v1.SSHEndpoint{Address: "127.0.0.2", Port: 1}},
		}},
	}
}

func newReconciler(t *testing.T, objects ...client.Object) *reconciler {
	scheme := runtime.NewScheme()
	testenv.Must(t, errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	objects = append(objects, &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod"}})
	store := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1.Machine{}).WithObjects(objects...).Build()
	r := &reconciler{Options: Options{Hub: hub.New(), Settings: home.Settings{PublicURL: "https://server.test"}}, cache: store, store: store}
	start(t, &r.errands)
	return r
}

// run reconciles m for some seconds of a bubble's time, and reports whether it is gone.
func (r *reconciler) run(t *testing.T, m *v1.Machine, seconds int) bool {
	key := client.ObjectKeyFromObject(m)
	for range seconds {
		_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
		testenv.Must(t, err)
		time.Sleep(time.Second)
	}
	return apierrors.IsNotFound(r.store.Get(t.Context(), key, m))
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestAHostThatWasNeverTouchedIsLetGoAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := sshMachine("a")
		r := newReconciler(t, m)
		r.run(t, m, 2)
		wantParts(t, m.Status.HostProblem, "host 127.0.0.1", "no Secret gone in namespace team")

		m.Spec.SSH.UseAgent = true
		testenv.Must(t, r.cache.Update(t.Context(), m))
		r.run(t, m, 2)
		wantParts(t, m.Status.HostProblem, "--ssh-agent")

		m.Finalizers = []string{v1.FinalizerHost}
		testenv.Must(t, errors.Join(r.cache.Update(t.Context(), m), r.cache.Delete(t.Context(), m)))
		if !r.run(t, m, 2) {
			t.Errorf("it stays: %+v", m)
		}
	})
}

func TestAHostThatCannotBeCleanedWaitsToBeForced(t *testing.T) {
	half, joined := sshMachine("a"), sshMachine("a")
	half.Status.SSH = &v1.SSHStatus{InstallAttempted: true}
	joined.Spec.SSH, joined.Spec.Join = nil, &v1.JoinSource{}
	joined.Status = v1.MachineStatus{Address: "127.0.0.1", Identity: &v1.MachineIdentity{ID: "m-1"}}
	for cause, m := range map[string]*v1.Machine{"no Secret gone": half, "not connected": joined} {
		synctest.Test(t, func(t *testing.T) {
			r := newReconciler(t, m)
			testenv.Must(t, r.cache.Delete(t.Context(), m))
			if r.run(t, m, 10); m == joined && m.Status.HostProblem != "" {
				t.Errorf("an agent that may yet connect is not waited for: %s", m.Status.HostProblem)
			}
			if r.run(t, m, 100) {
				t.Fatal("it was let go")
			}
			wantParts(t, m.Status.HostProblem, cause, "stockman machine remove a --force -n team")

			m.Annotations = map[string]string{v1.AnnotationForce: "true"}
			testenv.Must(t, r.cache.Update(t.Context(), m))
			gone := r.run(t, m, 3)
			var events corev1.EventList
			testenv.Must(t, r.store.List(t.Context(), &events, client.MatchingLabels{v1.LabelCluster: "prod"}))
			if !gone || len(events.Items) != 1 || events.Items[0].Reason != v1.EventLeftBehind || events.Items[0].InvolvedObject.UID != "uid" {
				t.Fatalf("gone %v, with events %+v", gone, events.Items)
			}
			wantParts(t, events.Items[0].Message, "host 127.0.0.1", "stockman-agent uninstall team/a", cause)
		})
	}
}

func TestAnAgentThatDoesNotAnswerIsSaidNotTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := sshMachine("a")
		m.Status.Identity = &v1.MachineIdentity{ID: "m-1"}
		r := newReconciler(t, m)
		near, far := net.Pipe()
		go tunnel.Answer(t.Context(), far, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method+" "+request.URL.Path == protocol.RouteReports {
				_ = errors.Join(json.NewEncoder(w).Encode(protocol.Report{Seq: 1}), http.NewResponseController(w).Flush())
			}
			<-t.Context().Done()
		}))
		go func() { _ = r.Hub.Serve(t.Context(), m.ID(), near, func() {}) }()
		synctest.Wait()
		wantParts(t, fmt.Sprint(r.clean(t.Context(), m, true)), "its agent did not answer, or finish, within 15s")
	})
}

func TestRecordedKeys(t *testing.T) {
	a, b, elsewhere := sshMachine("a"), sshMachine("b"), sshMachine("c")
	elsewhere.Spec.SSH.Bastion.Port = 2
	r, ctx := newReconciler(t, a), t.Context()
	want := func(key string, err error) func(string) {
		return func(wanted string) {
			if t.Helper(); key != wanted || err != nil {
				t.Errorf("recalled %q, %v; want %q", key, err, wanted)
			}
		}
	}

	testenv.Must(t, bastionMemory{r, a}.Record(ctx, "", "first"))
	testenv.Must(t, bastionMemory{r, elsewhere}.Record(ctx, "", "other"))
	if err := (bastionMemory{r, b}).Record(ctx, "", "second"); err == nil {
		t.Error("a bastion has had two first contacts")
	}
	want(bastionMemory{r, b}.Recall(ctx))("first")
	testenv.Must(t, bastionMemory{r, b}.Record(ctx, "first", "given"))
	want(bastionMemory{r, a}.Recall(ctx))("given")
	want(bastionMemory{r, elsewhere}.Recall(ctx))("other")

	testenv.Must(t, hostMemory{r, a}.Record(ctx, "", "own"))
	testenv.Must(t, r.store.Get(ctx, client.ObjectKeyFromObject(a), a))
	want(hostMemory{r, a}.Recall(ctx))("own")
	a.Spec.SSH.Port = 2
	want(hostMemory{r, a}.Recall(ctx))("")
	a.Status.Identity = &v1.MachineIdentity{ID: "m-1"}
	want(hostMemory{r, a}.Recall(ctx))("own")
}
