package integration

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/integration/monitor"
	"stockman.dev/stockman/internal/signin"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const (
	patience       = 60 * time.Second
	gatewayAddress = "127.0.0.1:7443"
)

// rig is a real store, gateway and webhook around the controller. The store's API
// server also plays every cluster, in place of one at the end of a tunnel.
type rig struct {
	*testing.T
	*Controller
	config *rest.Config
	// away holds the names of the Clusters that cannot be reached.
	away *sync.Map
}

func startRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r, dir, kinds, log := &rig{T: t, away: &sync.Map{}}, s.Dir, s.Client.Scheme(), slog.New(slog.DiscardHandler)
	config := rest.CopyConfig(s.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return witness{next} })
	api, err := client.New(config, client.Options{Scheme: kinds})
	r.must(err)
	r.must(store.Install(t.Context(), api))
	m, err := manager.New(config, manager.Options{Scheme: kinds, Metrics: metricsserver.Options{BindAddress: "0"}})
	r.must(err)
	ca, err := gateway.LoadCA(t.Context(), api)
	r.must(err)
	tokens, err := signin.OpenTokens(t.Context(), api)
	r.must(err)
	trail, err := audit.OpenLog(dir.AuditLog(), audit.Default, log)
	r.must(err)
	t.Cleanup(func() { _ = trail.Close() })

	settings := home.Settings{Listen: netip.MustParseAddrPort(gatewayAddress), CA: ca.Cert}
	r.config, r.Controller = config, &Controller{Store: api, Tokens: tokens, Reach: r.reach, Settings: settings}
	gw := &gateway.Gateway{Store: api, Cache: m.GetCache(), Guard: auth.NewGuard(api), Audit: trail, CA: ca, UserCA: s.ClientCA, Settings: settings, Hub: hub.New(), Log: log}
	_, err = signin.New(t.Context(), signin.Options{Store: api, Cache: m.GetCache(), Guard: gw.Guard, Routes: gw, Log: log})
	r.must(errors.Join(err, r.Add(t.Context(), m)))
	monitor.Add(gw, r.reach)
	web, err := gw.Server(t.Context())
	r.must(err)
	listener, err := net.Listen("tcp", gatewayAddress)
	r.must(err)
	var running sync.WaitGroup
	running.Go(func() { _ = web.ServeTLS(listener, "", "") })
	running.Go(func() { _ = m.Start(t.Context()) })
	t.Cleanup(func() { _ = web.Close(); running.Wait() })
	r.must(store.Apply(t.Context(), api, admission.Configuration(settings.URL()+gw.WebhookPath(), ca.Cert)))
	r.eventually("the API server to call the webhook", func() error {
		err := api.Create(t.Context(), r.parse(`{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {namespace: default, name: probe},
  spec: {imported: {}, integrations: {argoCD: {namespace: stockman-system}}}}`), client.DryRunAll)
		if !strings.Contains(fmt.Sprint(err), "holds the server's keys") {
			return errors.Join(errors.New("it has not"), err)
		}
		return nil
	})
	return r
}

// witness notes a request that arrives and could write, if its context has a list for that.
type witness struct{ http.RoundTripper }

func (w witness) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.RoundTripper.RoundTrip(request)
	writes, wanted := request.Context().Value(witness{}).(*[]string)
	if wanted && err == nil && request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/tokenreviews") {
		*writes = append(*writes, request.Method+" "+request.URL.Path)
	}
	return response, err
}

// awaitQuiet waits for a pass that looks at everything and asks for no write.
func (r *rig) awaitQuiet(c *v1.Cluster) {
	r.Helper()
	r.eventually("the guarantee quiet to hold for "+c.Name, func() error {
		var writes []string
		r.files.Clear()
		_, err := r.Reconcile(context.WithValue(r.Context(), witness{}, &writes), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(c)})
		if len(writes) > 0 {
			return fmt.Errorf("a pass asks for %q", writes)
		}
		return err
	})
}

func (r *rig) reach(c *v1.Cluster) *rest.Config {
	config := rest.CopyConfig(r.config)
	if _, away := r.away.Load(c.Name); away {
		config.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, hub.ErrNotConnected }
	}
	return config
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) step(name string, f func(*rig)) {
	r.Run(name, func(t *testing.T) {
		t.Parallel()
		own := *r
		own.T = t
		f(&own)
	})
}

func (r *rig) eventually(what string, check func() error) {
	r.Helper()
	testenv.Eventually(r.T, patience, what, check)
}

func (r *rig) parse(text string) *unstructured.Unstructured {
	var u unstructured.Unstructured
	r.must(yaml.Unmarshal([]byte(text), &u))
	return &u
}

// create makes the objects of a manifest.
func (r *rig) create(format string, args ...any) {
	r.Helper()
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n---\n") {
		r.must(r.Store.Create(r.Context(), r.parse(text)))
	}
}

func (r *rig) namespaces(names ...string) {
	for _, name := range names {
		r.must(r.Store.Create(r.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
}

func merge(format string, args ...any) client.Patch {
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err != nil {
		panic(err)
	}
	return client.RawPatch(types.MergePatchType, text)
}

// cluster makes one, with the ID c-NAME.
func (r *rig) cluster(namespace, name, integrations string) *v1.Cluster {
	r.Helper()
	r.create("{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {namespace: %s, name: %s}, spec: {deletionProtection: false, imported: {}, integrations: %s}}", namespace, name, integrations)
	c := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	r.must(r.Store.Status().Patch(r.Context(), c, merge("status: {id: c-%s, endpoint: %q}", name, r.config.Host)))
	return c
}

func (r *rig) change(o client.Object, format string, args ...any) {
	r.Helper()
	r.must(r.Store.Patch(r.Context(), o, merge(format, args...)))
}

func (r *rig) setCondition(o client.Object, kind string, status metav1.ConditionStatus) {
	r.Helper()
	r.must(r.Store.Status().Patch(r.Context(), o, merge(
		"status: {conditions: [{type: %s, status: '%s', reason: Set, message: '', observedGeneration: %d, lastTransitionTime: '2020-01-01T00:00:00Z'}]}", kind, status, o.GetGeneration())))
}

func (r *rig) get(namespace, name string, o client.Object) error {
	return r.Store.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: name}, o)
}

func (r *rig) gone(namespace, name string, o client.Object) error {
	if err := r.get(namespace, name, o); err != nil {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("%T %s is there", o, name)
}

func (r *rig) awaitGone(namespace, name string, o client.Object) {
	r.Helper()
	r.eventually(name+" to go", func() error { return r.gone(namespace, name, o) })
}

// await returns once Integrated has the status and the words.
func (r *rig) await(c *v1.Cluster, status metav1.ConditionStatus, words string) {
	r.Helper()
	r.eventually("Integrated to say "+words, func() error {
		r.must(r.get(c.Namespace, c.Name, c))
		got := meta.FindStatusCondition(c.Status.Conditions, v1.ConditionIntegrated)
		if got == nil || got.Status != status || got.ObservedGeneration != c.Generation || !strings.Contains(got.Message, words) {
			return fmt.Errorf("it is %v", got)
		}
		return nil
	})
}

// poke brings a pass forward. It changes the annotations of the Cluster's ledger, if it has one.
func (r *rig) poke(c *v1.Cluster) {
	ledger := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "integrations." + c.Namespace + "." + c.Name}}
	r.must(client.IgnoreNotFound(r.Store.Patch(r.Context(), ledger, merge("metadata: {annotations: {poked: '%d'}}", time.Now().UnixNano()))))
}

func (r *rig) token(user string) string {
	text, err := r.Tokens.Mint(r.Context(), &v1.AccessToken{Spec: v1.AccessTokenSpec{User: user, ExpirationTime: metav1.NewTime(time.Now().Add(time.Hour))}})
	r.must(err)
	return text
}

// awaitAnswer asks for a URL until it has the status, and returns the body.
func (r *rig) awaitAnswer(url, token string, ca []byte, status int) (body string) {
	r.Helper()
	web, err := rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}})
	r.must(err)
	r.eventually(fmt.Sprint(url, " to answer ", status), func() error {
		response, err := web.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if body = string(text); response.StatusCode != status {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		return err
	})
	return body
}

func (r *rig) askGateway(path, token string, status int) string {
	r.Helper()
	return r.awaitAnswer("https://"+gatewayAddress+path, token, r.Settings.CA, status)
}

func (r *rig) wantGatewayTakes(token string, takes bool) {
	r.Helper()
	r.askGateway("/v1/discovery/thanos", token, map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized}[takes])
}

func (r *rig) allow(user, namespace, rules string) {
	name := strings.ToLower(rand.Text())
	r.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: %[2]s}, rules: [%[3]s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: %[2]s}, roleRef: {kind: Role, name: %[2]s}, subjects: [{kind: User, name: %[4]q}]}`,
		namespace, name, rules, user)
}

func TestIntegrations(t *testing.T) {
	r := startRig(t)
	r.namespaces("team-a", "team-b", "argocd", "thanos")
	r.step("Prometheus", testPrometheus)
	r.step("who may turn them on", testRights)
	r.step("Argo CD through the gateway", testArgoThroughTheGateway)
	r.step("Argo CD direct, and in another cluster", testArgoDirect)
	r.step("a read-only import", testReadOnly)
	r.step("Thanos", testThanos)
	r.step("a kubeconfig", testKubeconfig)
	r.step("who may ask for a kubeconfig", testKubeconfigRights)
}
