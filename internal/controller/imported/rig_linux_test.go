package imported

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "stockman.dev/stockman/api/v1"
	agent "stockman.dev/stockman/internal/agent/imported"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const limit = time.Minute

// rig has one real API server, which is both the store and the cluster to import.
type rig struct {
	client.Client
	dir   home.Dir
	store *teststore.Store
	// version, if set, is the next server's.
	version string
	// The rest is replaced by each serve.
	gateway *gateway.Gateway
	fleet   *reach.Fleet
	stop    func()
}

func newRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{Client: s.Client, dir: s.Dir, store: s, stop: func() {}}
	t.Cleanup(func() { r.stop() })
	testenv.Must(t, store.Install(t.Context(), r))
	r.serve(t, "https://127.0.0.1:7443")
	return r
}

// serve replaces the gateway and the controller, as a restart does. It listens on every
// loopback address.
func (r *rig) serve(t *testing.T, url string) {
	r.stop()
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	r.stop = cancel
	ca, err := gateway.LoadCA(ctx, r)
	testenv.Must(t, err)
	succession, err := gateway.LoadSuccession(ctx, r, ca)
	testenv.Must(t, err)
	m, err := manager.New(r.store.Config, manager.Options{Scheme: r.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)}})
	testenv.Must(t, err)
	agents := hub.New()
	r.fleet = &reach.Fleet{Hub: agents, Store: r, Cache: m.GetCache()}
	admin := flattened(t, r.dir.Kubeconfig())
	c := &Controller{Hub: agents, Config: r.fleet.Config, Hosted: func(_ context.Context, cluster *v1.Cluster) (*rest.Config, func(), error) {
		if cluster.Status.Endpoint != r.store.Config.Host {
			return reach.FromToken(cluster.Status.Endpoint, nil, "token")
		}
		return reach.FromKubeconfig(admin)
	}}
	r.gateway = &gateway.Gateway{
		Store: r, Cache: m.GetCache(), Guard: auth.NewGuard(r), CA: ca, UserCA: r.store.ClientCA, Settings: home.Settings{PublicURL: url}, Hub: agents,
		Imports: gateway.Imports{Succession: succession}, Changed: c.Changed, Log: slog.New(slog.DiscardHandler),
	}
	c.Home = r.gateway.Home()
	c.Home.Version = cmp.Or(r.version, c.Home.Version)
	web, err := r.gateway.Server(ctx)
	testenv.Must(t, errors.Join(err, c.Add(m), m.GetFieldIndexer().IndexField(ctx, &v1.Cluster{}, reach.IDField, reach.IDOf)))
	listener, err := net.Listen("tcp", ":7443") // the test's network has only loopback
	testenv.Must(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = web.ServeTLS(listener, "", "") })
	running.Go(func() { _ = m.Start(ctx) })
	r.stop = func() { _ = web.Close(); cancel(); running.Wait() }
	testenv.Eventually(t, limit, "the controller", func() error { return c.Settled(ctx) })
}

// declare makes an imported Cluster, which is deleted as the test ends.
func (r *rig) declare(t *testing.T, name string, spec v1.Imported) *v1.Cluster {
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: v1.ClusterSpec{Imported: &spec}}
	testenv.Must(t, r.Create(t.Context(), cluster))
	t.Cleanup(func() { r.remove(t, cluster, true) })
	return r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "no agent has enrolled")
}

// remove returns once the Cluster is gone.
func (r *rig) remove(t *testing.T, cluster *v1.Cluster, force bool) {
	ctx := context.WithoutCancel(t.Context())
	testenv.Must(t, client.IgnoreNotFound(r.Patch(ctx, cluster.DeepCopy(), merge(`{"metadata": {"annotations": {%q: "%t"}}}`, v1.AnnotationForce, force))))
	testenv.Must(t, client.IgnoreNotFound(r.Delete(ctx, cluster)))
	testenv.Eventually(t, limit, "its deletion", func() error {
		var live v1.Cluster
		if err := r.Get(ctx, client.ObjectKeyFromObject(cluster), &live); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%+v: %w", live.Status, err)
		}
		return nil
	})
}

func merge(format string, args ...any) client.Patch {
	return client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, format, args...))
}

// await returns a Cluster once a condition, for its present spec, has that status and those words.
func (r *rig) await(t *testing.T, cluster *v1.Cluster, kind string, status metav1.ConditionStatus, words string) (live *v1.Cluster) {
	t.Helper()
	testenv.Eventually(t, limit, fmt.Sprint(kind, "=", status, " ", words), func() error {
		live = &v1.Cluster{}
		testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(cluster), live))
		if c := meta.FindStatusCondition(live.Status.Conditions, kind); c == nil || c.Status != status || c.ObservedGeneration != live.Generation || !strings.Contains(c.Message, words) {
			return fmt.Errorf("its conditions are %+v", live.Status.Conditions)
		}
		return nil
	})
	return live
}

// running is the real agent, outside its cluster.
type running struct {
	dir   string
	stop  func()
	ended chan struct{}
}

func (a *running) logged(t *testing.T, words string) {
	t.Helper()
	testenv.Eventually(t, limit, "the agent to log "+words, func() error {
		if text, err := os.ReadFile(filepath.Join(a.dir, "log")); !strings.Contains(string(text), words) {
			return errors.Join(errors.New(string(text)), err)
		}
		return nil
	})
}

func (r *rig) invite(t *testing.T, cluster *v1.Cluster) protocol.Bootstrap {
	token := &v1.JoinToken{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: fmt.Sprint("t", time.Now().UnixNano())},
		Spec:       v1.JoinTokenSpec{ClusterName: cluster.Name, ClusterAgent: true, ExpirationTime: metav1.NewTime(time.Now().Add(time.Hour))},
	}
	bootstrap := agentpod.Bootstrap(cluster, r.gateway.Home())
	bootstrap.Token = enrol.Seal(token)
	testenv.Must(t, r.Create(t.Context(), token))
	return bootstrap
}

func start(t *testing.T, dir, kubeconfig string, invitation protocol.Bootstrap) *running {
	log, err := os.Create(filepath.Join(dir, "log"))
	testenv.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	a := &running{dir: dir, ended: make(chan struct{})}
	a.stop = func() { cancel(); <-a.ended }
	go func() {
		defer close(a.ended)
		defer log.Close()
		if err := agent.RunOutside(ctx, kubeconfig, dir, protocol.JSON(invitation), slog.New(slog.NewTextHandler(log, nil))); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		if a.stop(); t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the agent's log:\n%s", text)
		}
	})
	return a
}

// as is the way through the agent, as a user.
func (r *rig) as(t *testing.T, cluster *v1.Cluster, user string) client.Client {
	config := r.fleet.Config(cluster)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	c, err := client.New(config, client.Options{Mapper: r.RESTMapper()})
	testenv.Must(t, err)
	return c
}
