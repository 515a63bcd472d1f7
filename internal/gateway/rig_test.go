//go:build linux

package gateway_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agent"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
	"stockman.dev/stockman/internal/testenv"
)

const patience = time.Minute

// rig is a real gateway over a store in memory.
type rig struct {
	*testing.T
	*gateway.Gateway
	store    client.Client
	userCA   pki.Pair
	dir      string
	address  string
	stop     func()
	settings home.Settings
	// rights holds each that is granted, as "user verb resource/subresource namespace/name".
	rights sync.Map
	tokens tokens
	// trail is the audit log, if a test wants one.
	trail *audit.Log
	// dial connects to the gateway.
	dial func() (net.Conn, error)
}

// newRig returns one that does not listen yet.
func newRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), address: "127.0.0.1:0", stop: func() {}}
	r.dial = func() (net.Conn, error) { return net.Dial("tcp", r.address) }
	scheme := runtime.NewScheme()
	r.must(errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	r.store = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1.Machine{}, &v1.JoinToken{}).
		WithIndex(&v1.Cluster{}, reach.IDField, reach.IDOf).
		WithIndex(&v1.Machine{}, v1.ClusterNameField, func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.ClusterName} }).
		WithIndex(&v1.Machine{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.NodeName} }).
		WithIndex(&v1.Machine{}, enrol.KeyField, enrol.KeyOf).WithIndex(&v1.Cluster{}, enrol.KeyField, enrol.KeyOf).
		WithInterceptorFuncs(interceptor.Funcs{Create: r.create}).Build()
	var err error
	r.userCA, err = pki.NewCA("users", time.Now())
	r.must(err)
	t.Cleanup(func() { r.stop() })
	return r
}

func startRig(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t)
	r.restart()
	return r
}

func (r *rig) create(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
	review, ok := o.(*authorizationv1.SubjectAccessReview)
	if !ok {
		return c.Create(ctx, o, options...)
	}
	a := review.Spec.ResourceAttributes
	_, review.Status.Allowed = r.rights.Load(fmt.Sprintf("%s %s %s/%s %s/%s", review.Spec.User, a.Verb, a.Resource, a.Subresource, a.Namespace, a.Name))
	return nil
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// restart replaces the server by one that shares only its store and address.
func (r *rig) restart() {
	r.stop()
	var listener net.Listener
	testenv.Eventually(r.T, patience, "the port", func() (err error) {
		listener, err = net.Listen("tcp", r.address)
		return err
	})
	r.address = listener.Addr().String()
	r.serve(listener)
}

func (r *rig) serve(listener net.Listener) {
	ca, err := gateway.LoadCA(r.Context(), r.store)
	r.must(err)
	r.Gateway = &gateway.Gateway{
		Store: r.store, Cache: r.store, Guard: auth.NewGuard(r.store), CA: ca, UserCA: r.userCA.Cert, Hub: hub.New(), Blobs: blob.Dir(filepath.Join(r.dir, "blobs")),
		Changed: func(client.ObjectKey) {}, Ready: func(context.Context) error { return nil },
		AgentLog: func(*v1.Machine) (string, error) { return filepath.Join(r.dir, "agent.log"), nil },
		Log:      r.logTo("server.log"), Settings: r.settings,
	}
	r.UserCert, err = gateway.LoadUserCert(r.settings, r.Log)
	r.must(err)
	r.Audit, r.Fleet = r.trail, &reach.Fleet{Hub: r.Hub, Store: r.store, Cache: r.store}
	r.Guard.Trust(&r.tokens)
	ctx, cancel := context.WithCancel(r.Context())
	r.stop = cancel
	server, err := r.Server(ctx)
	r.must(err)
	go func() { _ = server.ServeTLS(listener, "", "") }()
	r.stop = func() { _, _ = server.Close(), listener.Close(); cancel() }
}

func (r *rig) logTo(name string) *slog.Logger {
	file, err := os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	r.must(err)
	r.Cleanup(func() { _ = file.Close() })
	return slog.New(slog.NewTextHandler(file, nil))
}

func (r *rig) logged(name string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	r.must(err)
	return string(text)
}

func (r *rig) awaitLog(name, want string) {
	r.Helper()
	testenv.Eventually(r.T, patience, want+" in "+name, func() error {
		if text := r.logged(name); !strings.Contains(text, want) {
			return errors.New("it holds: " + text)
		}
		return nil
	})
}

func (r *rig) url() string { return "https://" + r.address }

func machine() *v1.Machine {
	return &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "m"},
		Spec:       v1.MachineSpec{ClusterName: "prod", Roles: v1.Roles{v1.RoleWorker}, Local: &v1.LocalMachine{}},
	}
}

// invite makes the Machine and a token, and returns what an installer would give its agent.
func (r *rig) invite() protocol.Bootstrap {
	m := machine()
	token := &v1.JoinToken{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, GenerateName: "t-"},
		Spec:       v1.JoinTokenSpec{ClusterName: "prod", MachineName: m.Name, Roles: m.Spec.Roles, Uses: 1, ExpirationTime: metav1.NewTime(time.Now().Add(time.Hour))},
	}
	r.must(errors.Join(r.store.Create(r.Context(), m), r.store.Create(r.Context(), token)))
	text := enrol.Seal(token)
	r.must(r.store.Update(r.Context(), token))
	return protocol.Bootstrap{
		Format: protocol.BootstrapFormat, Server: r.url(), CA: r.CA.Cert,
		Enrolment: protocol.Enrolment{Namespace: m.Namespace, Machine: m.Name, Token: text},
	}
}

// runAgent runs the real agent in the named folder, logging to the name and ".log".
func (r *rig) runAgent(name string, bootstrap protocol.Bootstrap) (stop func()) {
	dir, log := filepath.Join(r.dir, name), r.logTo(name+".log")
	r.must(statefile.Save(filepath.Join(dir, protocol.BootstrapFile), bootstrap))
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error)
	go func() { done <- agent.Run(ctx, dir, log) }()
	stop = sync.OnceFunc(func() {
		cancel()
		r.must(errors.Join(<-done, supervise.StopAll(dir)))
	})
	r.Cleanup(stop)
	return stop
}

func (r *rig) machineID() string {
	m := machine()
	r.must(r.store.Get(r.Context(), client.ObjectKeyFromObject(m), m))
	return m.ID()
}

// awaitAgent waits for a tunnel other than old.
func (r *rig) awaitAgent(old *hub.Agent) (found *hub.Agent) {
	r.Helper()
	testenv.Eventually(r.T, patience, "the agent to connect", func() (err error) {
		if found, err = r.Hub.Agent(r.machineID()); err == nil && found == old {
			return errors.New("only the old tunnel is up")
		}
		return err
	})
	return found
}

func (r *rig) identity(ca pki.Pair, name string) *tls.Certificate {
	pair, err := ca.Issue(pki.Request{Name: name, Client: true, Life: 24 * time.Hour}, time.Now())
	r.must(err)
	identity, err := pair.TLS()
	r.must(err)
	return &identity
}

// transport presents a certificate whether or not the server names its CA.
func (r *rig) transport(identity *tls.Certificate) *http.Transport {
	roots, err := pki.Pool(r.CA.Cert)
	r.must(err)
	return &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		RootCAs: roots, ServerName: "127.0.0.1",
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil },
	}}
}

var anonymous = &tls.Certificate{}

// ask returns an answer's status and body, or zero and the error.
func (r *rig) ask(identity *tls.Certificate, route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(r.Context(), method, r.url()+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("X-Remote-User", "alice")
	request.Header.Set("Impersonate-User", "alice")
	response, err := r.transport(identity).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
