package crossplane

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/crossplane"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/signin"
	"stockman.dev/stockman/internal/testenv"
)

// newPass has a store in memory, so that days can go by. TestImport has the real one.
func newPass(t *testing.T) *pass {
	scheme := runtime.NewScheme()
	testenv.Must(t, v1.AddToScheme(scheme))
	testenv.Must(t, corev1.AddToScheme(scheme))
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop"}, Spec: v1.ClusterSpec{Imported: &v1.Imported{}}, Status: v1.ClusterStatus{ID: "c-shop"}}
	store := fake.NewClientBuilder().WithScheme(scheme).WithObjects(cluster).WithIndex(&v1.Cluster{}, reach.IDField, reach.IDOf).
		WithIndex(&v1.AccessToken{}, v1.AccessTokenUserField, func(o client.Object) []string { return []string{o.(*v1.AccessToken).Spec.User} }).Build()
	tokens, err := signin.OpenTokens(t.Context(), store)
	testenv.Must(t, err)
	return &pass{
		Controller: &Controller{Store: store, cache: store, Tokens: tokens, Key: []byte("key"), Home: protocol.Home{Server: "https://gateway.test"}},
		key:        client.ObjectKeyFromObject(cluster), managed: xpv1.Cluster{ObjectMeta: metav1.ObjectMeta{UID: "uid"}},
		Standing: crossplane.Standing{Cluster: cluster, Owned: true},
	}
}

func TestARegistrationIsRenewedHalfwayAndLastsToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, mux := newPass(t), http.NewServeMux()
		mux.HandleFunc(RouteManifest, p.ServeManifest)
		current := func() string {
			_, err := p.register(t.Context())
			testenv.Must(t, err)
			return p.managed.Status.AtProvider.ClusterRegistrationToken[0].ManifestURL
		}
		works := func(url string) bool {
			answer := httptest.NewRecorder()
			mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, url, nil))
			return strings.Contains(answer.Body.String(), "kind: Deployment")
		}
		first := current()
		if time.Sleep(registrationLife/2 - time.Minute); current() != first || !works(first) || works(strings.TrimSuffix(first, ".yaml")+"0") {
			t.Fatal("the first did not last, or another works too")
		}
		time.Sleep(2 * time.Minute)
		second := current()
		if second == first || !works(first) || !works(second) {
			t.Fatal("halfway there are not two that work")
		}
		if time.Sleep(registrationLife / 2); works(first) || !works(second) {
			t.Error("the first has not ended alone")
		}

		own := p.newToken()
		text := enrol.Seal(own)
		testenv.Must(t, p.Store.Create(t.Context(), own))
		if works("/v1/import/team/" + text) {
			t.Error("a token that the server did not make fetches the manifest")
		}
		p.Owned = false
		if _, err := p.register(t.Context()); err != nil || works(second) || p.managed.Status.AtProvider.ClusterRegistrationToken != nil {
			t.Error("a token outlived the ownership", err)
		}
	})
}

func TestAConnectionsTokenIsRenewedHalfwayAndEndsWithItsCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPass(t)
		publish := func() (kubeconfig string, tokens int) {
			if err := p.publish(t.Context(), "shop"); !strings.Contains(err.Error(), "cannot reach") {
				t.Fatal(err)
			}
			var secret corev1.Secret
			var list v1.AccessTokenList
			testenv.Must(t, p.Store.Get(t.Context(), p.key, &secret))
			testenv.Must(t, p.Store.List(t.Context(), &list))
			return string(secret.Data[kubeconfigKey]), len(list.Items)
		}
		first, _ := publish()
		time.Sleep(accessLife/2 - time.Minute)
		if same, tokens := publish(); same != first || tokens != 1 {
			t.Errorf("it changed early, and there are %d tokens", tokens)
		}
		time.Sleep(2 * time.Minute)
		if second, tokens := publish(); second == first || tokens != 2 {
			t.Errorf("halfway there are %d tokens", tokens)
		}
		p.Cluster.Status.ID = "c-other"
		if _, tokens := publish(); tokens != 1 {
			t.Errorf("%d tokens open another cluster", tokens)
		}
	})
}

func TestASecretThatCannotBeWrittenLeavesNoToken(t *testing.T) {
	p, refusal := newPass(t), errors.New("it is immutable")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop"}}
	p.claim(&secret.ObjectMeta)
	testenv.Must(t, p.Store.Create(t.Context(), secret))
	p.Store = interceptor.NewClient(p.Store.(client.WithWatch), interceptor.Funcs{
		Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error { return refusal },
	})
	err := p.publish(t.Context(), "shop")
	var tokens v1.AccessTokenList
	testenv.Must(t, p.Store.List(t.Context(), &tokens))
	if !errors.Is(err, refusal) || len(tokens.Items) > 0 {
		t.Errorf("it gives %v, and leaves %d tokens", err, len(tokens.Items))
	}
}

func TestWithNoExternalNameItStandsOnlyForItsOwnCluster(t *testing.T) {
	for _, owner := range []*v1.ManagedBy{nil, {APIGroup: xpv1.GroupVersion.Group, Kind: "Cluster", Name: "shop"}} {
		p := newPass(t)
		p.Cluster.Spec.ManagedBy = owner
		testenv.Must(t, p.Store.Update(t.Context(), p.Cluster))
		p.Standing, p.managed.Namespace, p.managed.Name = crossplane.Standing{}, "team", "shop"
		if testenv.Must(t, p.find(t.Context())); (p.Cluster == nil) != (owner == nil) {
			t.Errorf("with the owner %v it finds %v", owner, p.Cluster)
		}
	}
}

func TestAFleetAgentsCustomisationSettlesAndIsUndone(t *testing.T) {
	var meta metav1.ObjectMeta
	first := corev1.PodSpec{Containers: []corev1.Container{{Name: "agent"}}, Tolerations: []corev1.Toleration{{Key: "own"}}}
	pod, want := first.DeepCopy(), crossplane.Pod{Tolerations: []corev1.Toleration{{Key: "added"}}, Affinity: &corev1.Affinity{}}
	if !customize(&meta, pod, want) || customize(&meta, pod, want) || len(pod.Tolerations) != 2 || pod.Affinity == nil {
		t.Errorf("after two passes it is %+v", pod)
	}
	customize(&meta, pod, crossplane.Pod{})
	if diff := cmp.Diff(&first, pod); diff != "" || len(meta.Annotations) > 0 {
		t.Error(diff, meta.Annotations)
	}
}
