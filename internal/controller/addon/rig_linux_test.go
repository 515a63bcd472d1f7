package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
	"stockman.dev/stockman/test/charts"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const patience = 45 * time.Second

// rig is the controller on one real API server. That is the store, and also every
// cluster, in which no pod ever runs.
type rig struct {
	store  *teststore.Store
	config *rest.Config
	api    client.Client
	charts *charts.Server
}

func newRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{store: s, config: s.Config, api: s.Client, charts: charts.Serve(t)}
	testenv.Must(t, store.Install(t.Context(), r.api))
	r.restart(t)
	return r
}

// restart cuts off all that the controller does, and starts one that remembers nothing.
func (r *rig) restart(t *testing.T) {
	r.store.Run(t, r.config, func(_ context.Context, m manager.Manager) error { return Add(m, r.reach) })
}

func (r *rig) reach(cluster *v1.Cluster) *rest.Config {
	config := rest.CopyConfig(r.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			found, _ := teams.Load(cluster.Namespace)
			team := found.(*team)
			switch {
			case cluster.Name == "silent":
				<-request.Context().Done()
				return nil, request.Context().Err()
			case team.away.Load():
				return nil, hub.ErrNotConnected
			case request.URL.Query().Has("dryRun"):
				team.checks.Add(1)
			case request.Method != http.MethodGet:
				team.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	return config
}

// team is one test's namespace: of the store, with the Cluster prod, and of that cluster.
type team struct {
	*testing.T
	*rig
	name string

	away           atomic.Bool
	checks, writes atomic.Int32
}

var teams sync.Map

func (r *rig) team(t *testing.T, name string) *team {
	m := &team{T: t, rig: r, name: name}
	teams.Store(name, m)
	testenv.Must(t, r.api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	m.signIn()
	m.cluster("prod")
	return m
}

func (m *team) signIn() {
	m.secret("login", map[string]string{"username": charts.Username, "password": charts.Password})
}

func (m *team) cluster(name string) {
	m.put("{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: %s, labels: {env: prod}}, spec: {imported: {}}}", name)
	m.available(name, true)
}

func (m *team) available(name string, is bool) {
	m.Helper()
	status := map[bool]string{true: "True", false: "False"}[is]
	testenv.Must(m.T, m.api.Status().Patch(m.Context(), &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.name, Name: name}}, client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Available", "status": %q, "reason": "Test", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}`, status))))
}

func (m *team) put(format string, args ...any) {
	m.Helper()
	o := &unstructured.Unstructured{}
	testenv.Must(m.T, yaml.Unmarshal(fmt.Appendf(nil, format, args...), o))
	o.SetNamespace(m.name)
	testenv.Must(m.T, m.api.Apply(m.Context(), client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("test"), client.ForceOwnership))
}

func (m *team) secret(name string, data map[string]string) {
	m.Helper()
	values := map[string][]byte{}
	for key, value := range data {
		values[key] = []byte(value)
	}
	text, _ := json.Marshal(values)
	m.put("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: %s}", name, text)
}

// addon writes one for the clusters with the label env=prod.
func (m *team) addon(name, format string, args ...any) {
	m.Helper()
	m.put("{apiVersion: stockman.dev/v1, kind: Addon, metadata: {name: %s}, spec: {clusterSelector: {matchLabels: {env: prod}}, namespace: %s, interval: 1s, %s}}",
		name, m.name, fmt.Sprintf(format, args...))
}

func (m *team) login() string {
	return fmt.Sprintf("credentialsSecretRef: {name: login}, caBundle: %q", m.charts.CABundle)
}

// chart returns the field that names one in a Secret.
func (m *team) chart(name string, files map[string]string) string {
	m.secret("chart-"+name, map[string]string{"tgz": string(charts.Archive(m, name, "1.0.0", files))})
	return "chart: {secretKeyRef: {name: chart-" + name + ", key: tgz}}"
}

func inline(objects ...string) string {
	return fmt.Sprintf("manifests: [{inline: %q}]", strings.Join(objects, "\n---\n"))
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  key: %s", name, value)
}

// object takes "APIVERSION KIND NAME".
func (m *team) object(what string) *unstructured.Unstructured {
	words, o := strings.Fields(what), &unstructured.Unstructured{}
	o.SetAPIVersion(words[0])
	o.SetKind(words[1])
	o.SetNamespace(m.name)
	o.SetName(words[2])
	return o
}

const (
	anAddon  = "stockman.dev/v1 Addon "
	prod     = "stockman.dev/v1 Cluster prod"
	aConfig  = "v1 ConfigMap "
	revision = "v1 Secret sh.helm.release.v1."
)

func (m *team) patch(what, patch string) {
	m.Helper()
	text, err := yaml.YAMLToJSON([]byte(patch))
	testenv.Must(m.T, errors.Join(err, m.api.Patch(m.Context(), m.object(what), client.RawPatch(types.MergePatchType, text))))
}

func (m *team) delete(what string) {
	m.Helper()
	testenv.Must(m.T, m.api.Delete(m.Context(), m.object(what)))
}

// field returns the value at a path with dots, or "gone" if there is no such object.
func (m *team) field(what, path string) string {
	m.Helper()
	o := m.object(what)
	if err := m.api.Get(m.Context(), client.ObjectKeyFromObject(o), o); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return "gone"
	} else if err != nil {
		m.Fatal(err)
	}
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

func (m *team) want(what, path, want string) {
	m.Helper()
	if got := m.field(what, path); got != want {
		m.Errorf("%s has %s %s, want %s", what, path, got, want)
	}
}

func (m *team) await(what, path, want string) {
	m.Helper()
	testenv.Eventually(m, patience, what+" to have "+path+" "+want, func() error {
		if got := m.field(what, path); got != want {
			return errors.New("it has " + got)
		}
		return nil
	})
}

// awaitState waits for the Ready condition's reason and parts of its message, and returns that.
func (m *team) awaitState(addon string, state v1.AddonState, parts ...string) (message string) {
	m.Helper()
	testenv.Eventually(m, patience, fmt.Sprintf("add-on %s to be %s with %q", addon, state, parts), func() error {
		var a v1.Addon
		err := m.api.Get(m.Context(), client.ObjectKey{Namespace: m.name, Name: addon}, &a)
		ready := meta.FindStatusCondition(a.Status.Conditions, v1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != a.Generation || ready.Reason != string(state) ||
			slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(ready.Message, part) }) {
			return errors.Join(fmt.Errorf("it is %+v", ready), err)
		}
		message = ready.Message
		return nil
	})
	return message
}

// awaitCluster waits for words in the conditions of prod.
func (m *team) awaitCluster(words string) {
	m.Helper()
	testenv.Eventually(m, patience, "the cluster to say "+words, func() error {
		if got := m.field(prod, "status.conditions"); !strings.Contains(got, words) {
			return errors.New(got)
		}
		return nil
	})
}

// awaitChecks returns once that many more objects have been checked for drift.
func (m *team) awaitChecks(n int32) {
	m.Helper()
	until := m.checks.Load() + n
	testenv.Eventually(m, patience, "checks for drift", func() error {
		if m.checks.Load() < until {
			return errors.New("there have been too few")
		}
		return nil
	})
}
