package pull

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// RelayMain runs the relay until ctx ends.
func RelayMain(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet(protocol.RegistryRelay, flag.ContinueOnError)
	config := flags.String("config", "", "the file that lists the mirrors")
	cert := flags.String("cert", "", "the file of the pair that it serves with, and that callers must show")
	listen := flags.String("listen", "", "its address and port")
	if err := flags.Parse(args); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	return Relay(ctx, listener, *config, *cert, slog.New(slog.NewTextHandler(os.Stderr, nil)))
}

// Relay serves the mirrors in the protocol.Pulls at config, each under /NAME/v2/, until
// ctx ends. Any user of a machine can reach its loopback, so both ends prove that they
// can read the pair at cert.
func Relay(ctx context.Context, listener net.Listener, config, cert string, log *slog.Logger) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("GET /{mirror}/v2/{rest...}", &relay{path: config, log: log})
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(tls.NewListener(listener, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		pair, err := tls.LoadX509KeyPair(cert, cert) // as it is since its last renewal
		return &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if !bytes.Equal(state.PeerCertificates[0].Raw, pair.Certificate[0]) {
					return errors.New("the caller is not this machine's containerd")
				}
				return nil
			},
		}, err
	}}))
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

type relay struct {
	path string
	log  *slog.Logger

	mu sync.Mutex
	// mirrors are those that have been used since the file came to hold text.
	text    []byte
	mirrors map[string]*mirror
}

// mirror returns one as the file has it now.
func (r *relay) mirror(name string) (*mirror, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text, err := os.ReadFile(r.path)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(text, r.text) {
		r.text, r.mirrors = text, map[string]*mirror{}
	}
	if m := r.mirrors[name]; m != nil {
		return m, nil
	}
	var pulls protocol.Pulls
	if err := statefile.Decode(text, protocol.ConfigFormat, &pulls); err != nil {
		return nil, fmt.Errorf("%s: %w", r.path, err)
	}
	spec, ok := pulls.Mirrors[name]
	if !ok {
		return nil, errors.New("it is not in spec.selfManaged.registries")
	}
	r.mirrors[name], err = newMirror(pulls, spec)
	return r.mirrors[name], err
}

// pulled splits a pull's path into the repository and what is wanted of it.
var pulled = regexp.MustCompile(`^(.+)/((?:manifests|blobs|referrers)/\w[\w.:+=-]*)$`)

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	parts := pulled.FindStringSubmatch(request.PathValue("rest"))
	if parts == nil {
		http.NotFound(w, request)
		return
	}
	m, err := r.mirror(request.PathValue("mirror"))
	if err != nil {
		r.fail(w, request, err)
		return
	}
	repository, err := m.rewrite(parts[1])
	if err != nil {
		r.fail(w, request, err)
		return
	}
	(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL = m.root.JoinPath(repository, parts[2])
			p.Out.URL.RawQuery = p.In.URL.RawQuery
		},
		Transport: promhttp.RoundTripperFunc(func(out *http.Request) (*http.Response, error) { return m.ask(out, repository) }),
		ModifyResponse: func(response *http.Response) error {
			// Challenged, containerd would offer credentials that are for another host.
			response.Header.Del("WWW-Authenticate")
			if response.StatusCode >= http.StatusBadRequest {
				r.log.Info("the mirror declines", "mirror", m.URL, "repository", repository, "wanted", parts[2], "status", response.Status)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { r.fail(w, request, err) },
		ErrorLog:     slog.NewLogLogger(r.log.Handler(), slog.LevelWarn),
	}).ServeHTTP(w, request)
}

// fail answers as a registry does. containerd goes on to the next mirror.
func (r *relay) fail(w http.ResponseWriter, request *http.Request, err error) {
	type problem struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	status, code := http.StatusBadGateway, "UNAVAILABLE"
	if errors.Is(err, errSignIn) {
		status, code = http.StatusForbidden, "DENIED"
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL of a redirect may be signed
	}
	if request.Context().Err() == nil {
		r.log.Warn("cannot ask the mirror", "request", request.URL.Path, "error", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string][]problem{"errors": {{code, err.Error()}}}) // the caller may have gone
}
