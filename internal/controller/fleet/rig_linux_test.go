package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const patience = 2 * time.Minute

// rig is the controller on one real API server. That is the store, and also every cluster. The
// test plays the clusters' controllers, and their workloads'.
type rig struct {
	store  *teststore.Store
	config *rest.Config
	api    client.Client
	// current is the controller that runs.
	current *Controller
	// writes counts the controller's, but for events.
	writes atomic.Int32
}

func newRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{store: s, config: s.Config, api: s.Client}
	testenv.Must(t, store.Install(t.Context(), r.api))
	r.restart(t)
	return r
}

// restart cuts off all that the controller does, and starts one that remembers nothing.
func (r *rig) restart(t *testing.T) {
	counted := rest.CopyConfig(r.config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/events") {
				r.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	r.current = &Controller{Reach: func(*v1.Cluster) *rest.Config { return r.config }, Settled: func(context.Context) error { return nil }}
	r.store.Run(t, counted, func(_ context.Context, m manager.Manager) error { return r.current.Add(m) })
}

// team is one test's namespace.
type team struct {
	*testing.T
	*rig
	name string
}

func (r *rig) team(t *testing.T, name string, clusters ...string) team {
	s := team{t, r, name}
	s.create(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
	for _, cluster := range clusters {
		s.create(`{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: %s},
			spec: {kubernetesVersion: v1.33.1, selfManaged: {pools: [{name: all, roles: [etcd, control-plane, worker], local: {}}]}}}`, cluster)
		s.finish(cluster)
	}
	return s
}

func (s team) create(format string, args ...any) {
	s.Helper()
	var object unstructured.Unstructured
	testenv.Must(s.T, yaml.Unmarshal(fmt.Appendf(nil, strings.ReplaceAll(format, "\t", " "), args...), &object.Object))
	object.SetNamespace(s.name)
	testenv.Must(s.T, s.api.Create(s.Context(), &object))
}

func (s team) upgrade(name, spec string) {
	s.Helper()
	s.create(`{apiVersion: stockman.dev/v1, kind: FleetUpgrade, metadata: {name: %s}, spec: {clusterSelector: {}, kubernetesVersion: v1.34.2, %s}}`, name, spec)
}

func (s team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.name, Name: name}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func (s team) steer(name, spec string) {
	s.Helper()
	testenv.Must(s.T, s.api.Patch(s.Context(), &v1.FleetUpgrade{ObjectMeta: s.meta(name)}, merge(`{"spec":`+spec+`}`)))
}

func (s team) cluster(name string) *v1.Cluster {
	s.Helper()
	var c v1.Cluster
	testenv.Must(s.T, s.api.Get(s.Context(), client.ObjectKey{Namespace: s.name, Name: name}, &c))
	return &c
}

// finish makes a cluster Ready at its spec's version.
func (s team) finish(name string) {
	s.Helper()
	s.ready(name, fmt.Sprintf(`{"kubernetesVersion":%q}`, s.cluster(name).Spec.KubernetesVersion))
}

// ready patches a cluster's status, and then makes it Ready.
func (s team) ready(name, status string) {
	s.Helper()
	c := s.cluster(name)
	testenv.Must(s.T, s.api.Status().Patch(s.Context(), c, merge(`{"status":`+status+`}`)))
	before := c.DeepCopy()
	c.Status.ObservedGeneration = c.Generation
	meta.SetStatusCondition(&c.Status.Conditions, metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: c.Generation})
	testenv.Must(s.T, s.api.Status().Patch(s.Context(), c, client.MergeFrom(before)))
}

func (s team) awaitBegun(name string) {
	s.Helper()
	s.awaitGiven(name, "v1.34.2")
}

func (s team) awaitGiven(name, want string) {
	s.Helper()
	testenv.Eventually(s.T, patience, "cluster "+name+" to be given "+want, func() error {
		if version := s.cluster(name).Spec.KubernetesVersion; version != want {
			return errors.New("its spec names " + version)
		}
		return nil
	})
}

func (s team) wantUntouched(names ...string) {
	s.Helper()
	for _, name := range names {
		if version := s.cluster(name).Spec.KubernetesVersion; version != "v1.33.1" {
			s.Fatalf("cluster %s was given %s", name, version)
		}
	}
}

// await returns an upgrade's status once that is current and matches.
func (s team) await(name, what string, matches func(v1.FleetUpgradeStatus) bool) v1.FleetUpgradeStatus {
	s.Helper()
	var u v1.FleetUpgrade
	testenv.Eventually(s.T, patience, name+" to show "+what, func() error {
		u = v1.FleetUpgrade{}
		if err := s.api.Get(s.Context(), client.ObjectKey{Namespace: s.name, Name: name}, &u); err != nil || u.Status.ObservedGeneration == u.Generation && matches(u.Status) {
			return err
		}
		return fmt.Errorf("%+v", u.Status)
	})
	return u.Status
}

// awaitPhase follows the upgrade called spring.
func (s team) awaitPhase(phase v1.FleetPhase, says string) v1.FleetUpgradeStatus {
	s.Helper()
	return s.await("spring", string(phase)+" and "+says, func(status v1.FleetUpgradeStatus) bool {
		return status.Phase == phase && strings.Contains(status.Message, says)
	})
}
