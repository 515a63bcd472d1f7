// Package registry runs image registries, a fake of ECR's API and an HTTP proxy, for
// tests of pulling. Each lasts until its test ends.
package registry

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
)

// Options say what a registry asks of its callers.
type Options struct {
	// CA, if set, signs its certificate, which is for its address and Names.
	CA    *pki.Pair
	Names []string
	// WantsClient has it require a certificate of that CA.
	WantsClient bool
	// Username and Password, if set, must be given: with each request, or if Tokens is
	// true, to get a token. The password is then an identity token too.
	Username, Password string
	Tokens             bool
}

// Registry holds images in memory.
type Registry struct {
	// Host is its address and port.
	Host, URL string
	store     http.Handler

	mu       sync.Mutex
	options  Options
	token    string
	served   []string
	offered  []string
	redirect string
}

// Start runs a registry on an address of this host.
func Start(t testing.TB, address string, options Options) *Registry {
	t.Helper()
	r := &Registry{options: options, token: rand.Text(), store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	var config *tls.Config
	if ca := options.CA; ca != nil {
		pair, err := ca.Issue(pki.Request{Name: "registry", Hosts: append([]string{address}, options.Names...), Life: time.Hour}, time.Now())
		testenv.Must(t, err)
		cert, err := pair.TLS()
		testenv.Must(t, err)
		if config = (&tls.Config{Certificates: []tls.Certificate{cert}}); options.WantsClient {
			config.ClientAuth = tls.RequireAndVerifyClientCert
			config.ClientCAs, err = pki.Pool(ca.Cert)
			testenv.Must(t, err)
		}
	}
	server := serve(t, address, r, config)
	r.Host, r.URL = server.Listener.Addr().String(), server.URL
	return r
}

func serve(t testing.TB, address string, handler http.Handler, config *tls.Config) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
	testenv.Must(t, err)
	server := &httptest.Server{Listener: listener, TLS: config, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if t.Cleanup(server.Close); config != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	return server
}

// Push stores an image as REPOSITORY:TAG.
func (r *Registry) Push(t testing.TB, as string, image oci.Image) {
	t.Helper()
	door := serve(t, "127.0.0.1", r.store, nil)
	tag, err := name.NewTag(door.Listener.Addr().String() + "/" + as)
	testenv.Must(t, err)
	testenv.Must(t, remote.Write(tag, image))
}

// SetPassword ends the use of the last one, and of its tokens.
func (r *Registry) SetPassword(password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.options.Password, r.token = password, rand.Text()
}

// RedirectBlobs sends whoever may have a blob to another registry's URL.
func (r *Registry) RedirectBlobs(to string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.redirect = to
}

// Served reports whether a caller was let in to ask for a repository's blob.
func (r *Registry) Served(repository string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.served, func(path string) bool { return strings.HasPrefix(path, "/v2/"+repository+"/blobs/") })
}

// Offered has, for each request so far, its Authorization header, which may be empty.
func (r *Registry) Offered() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.offered)
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if r.admit(w, request) {
		r.store.ServeHTTP(w, request)
	}
}

func (r *Registry) admit(w http.ResponseWriter, request *http.Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	o, header := r.options, request.Header.Get("Authorization")
	r.offered = append(r.offered, header)
	username, password, _ := request.BasicAuth()
	known := username == o.Username && password == o.Password
	switch {
	case o.Password == "", !o.Tokens && known, o.Tokens && header == "Bearer "+r.token:
		if r.served = append(r.served, request.URL.Path); r.redirect == "" || !strings.Contains(request.URL.Path, "/blobs/") {
			return true
		}
		http.Redirect(w, request, r.redirect+request.URL.Path, http.StatusTemporaryRedirect)
		return false
	case !o.Tokens:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	case request.URL.Path != "/token":
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, r.URL))
	case known || request.PostFormValue("refresh_token") == o.Password:
		fmt.Fprintf(w, `{"token": %q, "access_token": %[1]q}`, r.token)
		return false
	}
	w.WriteHeader(http.StatusUnauthorized)
	return false
}
