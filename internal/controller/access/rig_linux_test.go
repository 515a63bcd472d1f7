package access

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const patience = time.Minute

// rig is the controller and the webhook on one real API server. That is both the
// store and the cluster team-a/prod; every other cluster is away.
type rig struct {
	*testing.T
	*Controller
	store  *teststore.Store
	config *rest.Config
	api    client.Client
	away   atomic.Bool
}

func newRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{T: t, store: s, config: s.Config, api: s.Client}
	r.must(store.Install(t.Context(), r.api))
	webhook := httptest.NewTLSServer(admission.Webhook{Reader: r.api, Reviewer: r.api})
	t.Cleanup(webhook.Close)
	r.must(store.Apply(t.Context(), r.api, admission.Configuration(webhook.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))))
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// step is one part of a story, which a failure ends.
func (r *rig) step(name string, f func()) {
	whole := r.T
	passed := whole.Run(name, func(t *testing.T) { r.T = t; f() })
	if r.T = whole; !passed {
		whole.FailNow()
	}
}

// restart replaces the controller by one that remembers nothing.
func (r *rig) restart() {
	r.Controller = &Controller{Reach: r.reach}
	r.store.Run(r.T, r.config, func(_ context.Context, m manager.Manager) error { return r.Add(m) }).GetCache().WaitForCacheSync(r.Context())
}

func (r *rig) reach(cluster *v1.Cluster) *rest.Config {
	config := rest.CopyConfig(r.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			if r.away.Load() || cluster.Namespace+"/"+cluster.Name != "team-a/prod" {
				return nil, hub.ErrNotConnected
			}
			return next.RoundTrip(request)
		})
	})
	return config
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (r *rig) addCluster(namespace, name string, spec v1.ClusterSpec) *v1.Cluster {
	r.Helper()
	cluster := &v1.Cluster{ObjectMeta: named(namespace, name), Spec: spec}
	r.must(r.api.Create(r.Context(), cluster))
	cluster.Status.ID = "c-" + namespace + name
	r.must(r.api.Status().Update(r.Context(), cluster))
	return cluster
}

// setAway cuts prod off, or brings it back, and says so as its own controller would.
func (r *rig) setAway(prod *v1.Cluster, away bool) {
	r.Helper()
	r.away.Store(away)
	status := map[bool]metav1.ConditionStatus{true: metav1.ConditionFalse, false: metav1.ConditionTrue}[away]
	meta.SetStatusCondition(&prod.Status.Conditions, metav1.Condition{Type: v1.ConditionAvailable, Status: status, Reason: "Test"})
	r.must(r.api.Status().Update(r.Context(), prod))
}

// awaitPass brings forward the next periodic pass over a cluster.
func (r *rig) awaitPass(cluster *v1.Cluster) {
	r.Helper()
	key, asked := client.ObjectKeyFromObject(cluster), time.Now()
	r.clusters.Wake(key, 0)
	testenv.Eventually(r.T, patience, "a pass", func() error {
		if v, _ := r.view(key); v.began.Before(asked) {
			return errors.New("there has been none")
		}
		return nil
	})
}

func (r *rig) grant(name string, spec v1.GrantSpec) *v1.Grant {
	r.Helper()
	g := &v1.Grant{ObjectMeta: named("team-a", name), Spec: spec}
	r.must(r.api.Create(r.Context(), g))
	return g
}

// awaitStatus takes "gone", or the Ready condition's reason and then each cluster's state and message.
func (r *rig) awaitStatus(g *v1.Grant, want string) {
	r.Helper()
	testenv.Eventually(r.T, patience, "grant "+g.Name+" to be "+want, func() error {
		var now v1.Grant
		got, err := "gone", r.api.Get(r.Context(), client.ObjectKeyFromObject(g), &now)
		if !apierrors.IsNotFound(err) {
			ready := meta.FindStatusCondition(now.Status.Conditions, v1.ConditionReady)
			if ready == nil || ready.ObservedGeneration != now.Generation {
				return errors.Join(errors.New("it has not been looked at"), err)
			}
			*g, got = now, ready.Reason
			for _, in := range now.Status.Clusters {
				got += strings.TrimSuffix(fmt.Sprintf("; %s %s %s", in.Name, in.State, in.Message), " ")
			}
		}
		if prefix, cut := strings.CutSuffix(want, "..."); got != want && (!cut || !strings.HasPrefix(got, prefix)) {
			return errors.New("it is " + got)
		}
		return nil
	})
}

func user(name string, groups ...string) auth.User {
	return auth.User{Name: name, Groups: append(groups, "system:authenticated")}
}

// inCluster is a user as the gateway impersonates it.
func inCluster(u auth.User) auth.User {
	name, groups := u.InCluster()
	return auth.User{Name: name, Groups: groups}
}

// await waits for RBAC's answer to each question, written "VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE [NAME]]".
func (r *rig) await(u auth.User, allowed bool, questions ...string) {
	r.Helper()
	for _, question := range questions {
		words := append(strings.Fields(question), "", "")
		resource, subresource, _ := strings.Cut(words[1], "/")
		resource, group, _ := strings.Cut(resource, ".")
		testenv.Eventually(r.T, patience, fmt.Sprintf("%s to be told %t for: %s", u.Name, allowed, question), func() error {
			review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: u.Name, Groups: u.Groups, ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: words[0], Group: group, Resource: resource, Subresource: subresource, Namespace: words[2], Name: words[3],
				},
			}}
			if err := r.api.Create(r.Context(), &review); err != nil || review.Status.Allowed != allowed {
				return errors.Join(errors.New("it is not"), err)
			}
			return nil
		})
	}
}

func (r *rig) as(name string) client.Client {
	config := rest.CopyConfig(r.config)
	config.Impersonate.UserName = name
	c, err := client.New(config, client.Options{Scheme: r.api.Scheme()})
	r.must(err)
	return c
}

func (r *rig) refused(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("want a refusal with %q, got %v", want, err)
	}
}
