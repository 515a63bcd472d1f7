//go:build linux

// Package server wires the store, the gateway and the controllers together.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/controller/addon"
	"stockman.dev/stockman/internal/controller/cluster"
	"stockman.dev/stockman/internal/controller/host"
	"stockman.dev/stockman/internal/controller/namespace"
	"stockman.dev/stockman/internal/controller/oci"
	"stockman.dev/stockman/internal/controller/pool"
	fetcher "stockman.dev/stockman/internal/controller/release"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/plan"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/release"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/store"
)

// collectSooner is the percentage by which the heap may grow between collections. Most of a
// fleet's is tunnels and cached objects, which last, so Go's 100 would waste as much again.
const collectSooner = 40

// Run runs a server until ctx ends, and then stops its store, if that is embedded.
// Local machines, like any others, run on without it.
func Run(ctx context.Context, dir home.Dir, settings home.Settings, log *slog.Logger) (err error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(collectSooner)
	}
	notifySocket := takeNotifySocket()
	userCert, err := gateway.LoadUserCert(settings, log)
	if err != nil {
		return err
	}
	if err := dir.Claim(); err != nil {
		return err
	}
	lock, err := statefile.Lock(string(dir))
	if errors.Is(err, statefile.ErrLocked) {
		return fmt.Errorf("another server is using %s: stop it with \"stockman down\", or set STOCKMAN_HOME to another folder", dir)
	} else if err != nil {
		return fmt.Errorf("cannot use the state folder: %w", err)
	}
	defer lock.Close()
	if err := checkRestored(dir); err != nil {
		return err
	}
	var listeners []net.Listener
	for _, address := range addresses(settings) {
		listener, err := listen(address)
		if err != nil {
			return err
		}
		defer listener.Close()
		listeners = append(listeners, listener)
	}
	if _, err := home.Program("stockman-agent"); err != nil {
		return err
	}

	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
	s := &server{dir: dir, shared: settings.Shared(dir), settings: settings, userCert: userCert, notifySocket: notifySocket, log: log}
	if settings.IsReplica() {
		return s.runReplica(ctx, listeners)
	}
	if s.builtIn, err = s.stock(); err != nil {
		return err
	}
	if s.store, err = store.Start(ctx, dir, int(settings.Listen.Port()), release.Pin(s.builtIn, s.builtIn), log.With("part", "store")); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Stop()) }()
	s.config, s.controllers, s.userCA, s.webhookURL = s.store.Config, admission.AsServer(s.store.Config), s.store.ClientCA, settings.URL()
	if err := s.run(ctx, listeners); ctx.Err() == nil {
		return err
	}
	return nil
}

// stock puts the built-in release among the blobs. Nothing else may be writing them.
func (s *server) stock() (*v1.Release, error) {
	builtIn, err := release.BuiltIn(s.shared.Blobs(), home.ProgramFor)
	return builtIn, errors.Join(err, s.shared.Blobs().Sweep())
}

// addresses are those to listen on, the local machines' bridge aside.
func addresses(settings home.Settings) []netip.AddrPort {
	if settings.Listen.Addr().IsUnspecified() || settings.Listen == settings.Loopback() {
		return []netip.AddrPort{settings.Listen}
	}
	return []netip.AddrPort{settings.Listen, settings.Loopback()}
}

func listen(address netip.AddrPort) (net.Listener, error) {
	listener, err := net.Listen("tcp", address.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is taken on %s: free it, or choose another with --listen", address.Port(), address.Addr())
	} else if errors.Is(err, syscall.EADDRNOTAVAIL) {
		return nil, fmt.Errorf("%s is not an address of this host: give one that is with --listen, and the one that hosts use with --url", address.Addr())
	}
	return listener, err
}

func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(v1.AddToScheme, corev1.AddToScheme, apiextensionsv1.AddToScheme,
		admissionregistrationv1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme, rbacv1.AddToScheme, all.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

type server struct {
	// shared has the blobs and the audit log. It is dir, but for a replica.
	dir, shared home.Dir
	settings    home.Settings
	// store is nil for a replica. config may do all that the server does there, and
	// controllers is the same under the name that admission knows.
	store               *store.Store
	config, controllers *rest.Config
	// userCA signs administrators' certificates.
	userCA []byte
	// webhookURL is where the store reaches the webhooks.
	webhookURL string

	builtIn  *v1.Release
	userCert *gateway.UserCert
	dialects []*store.Dialect
	life     serverbackup.Life
	backups  *serverbackup.Taker
	// notifySocket is systemd's, or empty.
	notifySocket string
	log          *slog.Logger
}

func (s *server) run(ctx context.Context, listeners []net.Listener) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	direct, err := newClient(s.config)
	if err != nil {
		return err
	}
	if err := s.surveyDialects(ctx, direct); err != nil {
		return err
	}
	if err := installer(s.settings)(ctx, direct, s.dialects...); err != nil {
		return err
	}
	ca, err := gateway.LoadCA(ctx, direct)
	if err != nil {
		return err
	}
	if s.life, err = serverbackup.LoadLife(ctx, direct); err != nil {
		return err
	}
	s.settings.CA = ca.Cert
	if err := s.dir.SaveSettings(s.settings); err != nil {
		return err
	}

	m, err := manager.New(s.controllers, manager.Options{Scheme: direct.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	trail, err := audit.OpenLog(s.shared.AuditLog(), audit.Default, s.log)
	if err != nil {
		return err
	}
	defer trail.Close()
	agents := hub.New()
	clusters := &cluster.Controller{
		Hub: agents, Blobs: s.shared.Blobs(), Records: &controller.OwnSecrets{Client: m.GetClient(), Store: m.GetAPIReader()},
		BuiltIn: s.builtIn, Gap: s.life.Gap, Log: s.log,
	}
	machines := &localMachines{host: local.Open(s.dir.Machines(), local.Options{NAT: s.settings.NAT}), settings: s.settings}
	fleet := &reach.Fleet{Hub: agents, Store: direct, Cache: m.GetCache()}
	gw := &gateway.Gateway{
		Store: direct, Cache: m.GetCache(), CA: ca, UserCA: s.userCA, Settings: s.settings, UserCert: s.userCert, Hub: agents, Blobs: s.shared.Blobs(),
		Changed: clusters.Changed, Ready: clusters.Settled, AgentLog: machines.agentLog, Log: s.log,
		Guard: auth.NewGuard(direct), Audit: trail, Fleet: fleet, Life: s.life.Number,
	}
	if !s.settings.IsReplica() {
		gw.NodeNames = admission.NewNodeNames(m.GetCache())
	}
	if err := errors.Join(controller.Index(ctx, m), clusters.Add(m), pool.Add(m), s.addSnapshots(ctx, m, gw, clusters),
		fetcher.Add(m, fetcher.Options{Blobs: s.shared.Blobs(), BuiltIn: s.builtIn, Mirror: s.settings.ReleaseMirror}),
		oci.Add(m, oci.Options{CA: ca, Settings: s.settings}),
		host.Add(m, host.Options{Local: machines.host, OpenLocal: machines.open, CA: ca.Cert, Life: s.life.Number, Blobs: s.shared.Blobs(), Hub: agents, Settings: s.settings})); err != nil {
		return err
	}
	if err := errors.Join(m.GetFieldIndexer().IndexField(ctx, &v1.Cluster{}, reach.IDField, reach.IDOf), enrol.Index(ctx, m.GetCache()), gw.Guard.Watch(ctx, m.GetCache()),
		gw.ServeStore(s.config), addon.Add(m, fleet.Config)); err != nil {
		return err
	}
	if s.settings.IsReplica() {
		gw.Guard.Audiences = []string{"stockman"} // or every pod there would have signed in
		if err := namespace.Add(m); err != nil {
			return err
		}
	}
	clouds, err := s.addHosted(m, gw)
	if err != nil {
		return err
	}
	clusters.PlanHosted = clouds.Plan
	if err := s.addImported(ctx, m, gw, fleet, clouds.Reach); err != nil {
		return err
	}
	for _, add := range []func(context.Context, manager.Manager, *gateway.Gateway, *reach.Fleet) error{s.addSignin, s.addGrants, s.addIntegrations, s.addBackups, addFleetUpgrades} {
		if err := add(ctx, m, gw, fleet); err != nil {
			return err
		}
	}

	gw.Handle(plan.Route, auth.Right{Verb: "update", Resource: "clusters"}, clusters.ServePlan)
	gw.Handle(protocol.RouteStore, auth.Right{Verb: "get", Resource: "store"}, s.serveStore)
	if s.store != nil {
		gw.Trouble = s.store.Trouble
	}
	addCrossplane := s.routeCrossplane(gw, fleet)
	s.admitDialects(gw)
	// The webhook serves before it is announced, and before any cache has synced.
	web, err := gw.Server(ctx)
	if err != nil {
		return err
	}
	defer web.Close()
	machines.serve = func(l net.Listener) {
		go func() {
			if err := web.ServeTLS(l, "", ""); !errors.Is(err, http.ErrServerClosed) {
				fail(fmt.Errorf("serve on %s: %w", l.Addr(), err))
			}
		}()
	}
	for _, listener := range listeners {
		machines.serve(listener)
	}
	if err := s.announce(ctx, gw); err != nil {
		return err
	}
	if err := errors.Join(s.addDialects(m), addCrossplane(ctx, m)); err != nil {
		return err
	}
	if err := s.publishBuiltIn(ctx, direct); err != nil {
		return err
	}
	s.backups.Yield(ctx)
	if s.notifySocket != "" {
		go s.notify(ctx, clusters.Settled)
	}
	s.log.Info("serving", "gateway", "https://"+s.settings.Listen.String(), "kubeconfig", s.dir.Kubeconfig())
	return errors.Join(m.Start(ctx), context.Cause(ctx))
}

func installer(settings home.Settings) func(context.Context, client.Client, ...*store.Dialect) error {
	if settings.IsReplica() {
		return store.InstallBeside
	}
	return store.Install
}

func (s *server) serveStore(w http.ResponseWriter, _ *http.Request, _ auth.User) {
	var answer protocol.Store
	if s.store == nil {
		answer.Leader, _ = os.Hostname() // without it there is less to tell
	} else if answer.Database = s.store.Database(); answer.Database == nil {
		http.Error(w, "the store's etcd has not told its size; see the server's log", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write(protocol.JSON(answer))
}

// publishBuiltIn leaves alone a release of the same version that the user added.
func (s *server) publishBuiltIn(ctx context.Context, c client.Client) error {
	var held v1.Release
	if err := c.Get(ctx, client.ObjectKeyFromObject(s.builtIn), &held); client.IgnoreNotFound(err) != nil || err == nil && held.Spec.Source != v1.SourceBuiltIn {
		return err
	}
	// The API server may still be calling the webhook at the last server's address, or
	// have yet to find the replicas behind their Service.
	err := retry.OnError(wait.Backoff{Steps: 600, Duration: 100 * time.Millisecond}, apierrors.IsInternalError, func() error {
		return store.Apply(ctx, c, s.builtIn)
	})
	if apierrors.IsInternalError(err) {
		return fmt.Errorf("the store cannot call the server's webhooks at %s: %w", s.webhookURL, err)
	}
	return err
}
