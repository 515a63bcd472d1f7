//go:build linux

package signin

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/signin/login"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
	"stockman.dev/stockman/test/oidc"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// world is a real store, and two providers that are named corp and guest.
type world struct {
	dir         home.Dir
	running     *store.Store
	store       kube.Client
	audit       *audit.Log
	corp, guest *oidc.Provider

	mu  sync.Mutex
	log bytes.Buffer
	// secrets are those that the server has handed out.
	secrets []string
}

func (w *world) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(text)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *world) note(token string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets = append(w.secrets, strings.TrimPrefix(token, protocol.TokenName(token)+"."))
	return token
}

// refused wants an error that has the text, and no secret.
func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), oidc.Mark) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func newWorld(t *testing.T) *world {
	s := teststore.Start(t)
	w := &world{dir: s.Dir, running: s.Store, store: s.Client, corp: oidc.Start(t), guest: oidc.Start(t)}
	var err error
	w.audit, err = audit.OpenLog(w.dir.AuditLog(), audit.Default, slog.Default())
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, w.audit.Close()) })
	testenv.Must(t, store.Install(t.Context(), w.store))
	return w
}

// rig is a real gateway on the world's store, with limits and a clock of its own.
type rig struct {
	*testing.T
	*world
	service *Service
	gateway *gateway.Gateway
	server  login.Server
	admin   *client.Client
	// ahead is how far its clock is ahead, in nanoseconds.
	ahead atomic.Int64
}

func (w *world) start(t *testing.T) *rig {
	return w.startWith(t, "oidc:\n"+w.corp.Config("corp")+w.guest.Config("guest"))
}

func (w *world) startWith(t *testing.T, config string) *rig {
	r, ctx, path := &rig{T: t, world: w}, t.Context(), filepath.Join(t.TempDir(), "server.yaml")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, errors.Join(err, os.WriteFile(path, []byte(config), 0o600)))
	settings, err := home.DefaultSettings().With(map[string]string{"config": path, "listen": listener.Addr().String()})
	testenv.Must(t, err)
	ca, err := gateway.LoadCA(ctx, w.store)
	testenv.Must(t, err)
	informers, err := cache.New(w.running.Config, cache.Options{Scheme: w.store.Scheme()})
	testenv.Must(t, err)
	log := slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.gateway = &gateway.Gateway{
		Store: w.store, Cache: informers, Guard: auth.NewGuard(w.store), CA: ca, UserCA: w.running.ClientCA, Settings: settings, Log: log,
		Audit: w.audit, Ready: func(context.Context) error { return nil },
	}
	r.service, err = New(ctx, Options{Store: w.store, Cache: informers, Guard: r.gateway.Guard, Routes: r.gateway, Providers: settings.Providers, Audit: w.audit, Log: log})
	testenv.Must(t, err)
	r.service.now = func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	r.gateway.HandleUser(routeStream, stream)
	web, err := r.gateway.Server(ctx)
	testenv.Must(t, err)
	go func() { _ = informers.Start(ctx) }()
	go func() { _ = web.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { _ = web.Close() })
	informers.WaitForCacheSync(ctx)
	settings.CA, r.server = ca.Cert, login.Server{URL: settings.URL(), CA: ca.Cert}
	testenv.Must(t, w.dir.SaveSettings(settings))
	r.admin, err = client.Open(ctx, w.dir)
	testenv.Must(t, err)
	return r
}

func (r *rig) try(request protocol.LoginRequest, user oidc.User) (*login.Login, error) {
	p := r.corp
	if request.Provider == "guest" {
		p = r.guest
	}
	browser := p.Browser(r.T, user)
	l, err := r.server.SignIn(r.Context(), request, func(page, _ string) { fmt.Fprintln(browser, page) })
	if err == nil {
		r.note(l.Session.Token)
	}
	return l, err
}

// person is one who has signed in, with a state folder of their own.
type person struct {
	*client.Client
	*login.Login
	dir home.Dir
}

func (r *rig) folder() home.Dir { return home.Dir(filepath.Join(r.TempDir(), "state")) }

func (r *rig) keep(l *login.Login, err error) person {
	r.Helper()
	testenv.Must(r.T, err)
	p := person{Login: l, dir: r.folder()}
	testenv.Must(r.T, l.Save(r.Context(), p.dir, true))
	p.Client, err = client.Open(r.Context(), p.dir)
	testenv.Must(r.T, err)
	return p
}

var corp = protocol.LoginRequest{Provider: "corp"}

func (r *rig) signIn(email string, groups ...string) person {
	r.Helper()
	return r.keep(r.try(corp, oidc.User{Email: email, Groups: groups}))
}

func (r *rig) create(by *client.Client, request protocol.TokenRequest) protocol.Session {
	r.Helper()
	made, err := by.CreateToken(r.Context(), request)
	testenv.Must(r.T, err)
	r.note(made.Token)
	return made
}

func (r *rig) object(token string) *v1.AccessToken {
	r.Helper()
	var object v1.AccessToken
	testenv.Must(r.T, r.store.Get(r.Context(), kube.ObjectKey{Name: protocol.TokenName(token)}, &object))
	return &object
}

// is wants the gateway to take a token for a user with exactly the groups.
func (r *rig) is(token, user string, groups ...string) {
	r.Helper()
	l, err := r.server.WithToken(r.Context(), token)
	testenv.Must(r.T, err)
	if got, want := fmt.Sprint(l.Session.User, l.Session.Groups), fmt.Sprint(user, groups); got != want {
		r.Errorf("the token is %s, want %s", got, want)
	}
}

func (r *rig) opensNothing(token string) {
	r.Helper()
	_, err := r.server.WithToken(r.Context(), token)
	refused(r.T, err, "does not accept the token")
}

// request is for calling a handler directly.
func (r *rig) request() *http.Request {
	return httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/", nil)
}

const routeStream = "GET /stream"

// stream stays open until the gateway ends it.
func stream(w http.ResponseWriter, r *http.Request, _ auth.User) {
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func (r *rig) send(route, token, body string) *http.Response {
	r.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(r.Context(), method, r.server.URL+path, strings.NewReader(body))
	testenv.Must(r.T, err)
	request.Header.Set("Authorization", "Bearer "+token)
	roots, err := pki.Pool(r.server.CA)
	testenv.Must(r.T, err)
	response, err := (&http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}).Do(request)
	testenv.Must(r.T, err)
	return response
}
