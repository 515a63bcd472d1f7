// Package gateway is the server's one TLS port: agents' tunnels, the admission
// webhook, Stockman's own API and every cluster's, and the command line's requests
// that the store cannot carry.
package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/tunnel"
)

// Gateway holds what the routes need.
type Gateway struct {
	// Store must not read from a cache.
	Store client.Client
	// Cache is the controllers'. Without enrol.Index, every agent has a stranger's limits.
	Cache client.Reader
	// NodeNames may be set if this is the only gateway of its store.
	NodeNames *admission.NodeNames
	// Guard decides users' requests, and Audit records them.
	Guard *auth.Guard
	Audit *audit.Log
	// Admit, if set, may refuse a cluster to a user who has the right to use it. It
	// is asked for each request, and again while one stays open.
	Admit func(context.Context, auth.User, *v1.Cluster) error
	Fleet *reach.Fleet
	// CA is the gateway's own, which agents pin. UserCA signs the store's users.
	CA     pki.Pair
	UserCA []byte
	// Life is the number of the server's life, which each restore raises. An agent
	// that has met one refuses the earlier.
	Life int64
	// Settings are the server's, and UserCert the certificate that they name, if any.
	Settings home.Settings
	UserCert *UserCert
	Hub      *hub.Hub
	Blobs    blob.Dir
	Imports  Imports
	// Dialects are those that are switched on, and Convert, if set, turns one version of
	// a kind into another.
	Dialects []dialect.Dialect
	Convert  http.Handler
	// Changed is told when there is news from one of a Cluster's agents.
	Changed func(cluster client.ObjectKey)
	// Ready says why the server is not yet ready.
	Ready func(context.Context) error
	// Trouble, if set, tells whoever asks why a server that has started cannot work.
	Trouble func() error
	// AgentLog returns the path of a local machine's agent's log.
	AgentLog func(*v1.Machine) (string, error)
	Log      *slog.Logger

	mux         http.ServeMux
	connections connections
	doors       agentDoors
	// callers counts the failures of tokens not seen before, and hopeless those of
	// requests with no token or with one of badTokens.
	callers, hopeless strangers
	// These hold digests, by the answer when a token or an agent's key was last presented.
	goodTokens, badTokens, badKeys *lru.Cache
	// refusals keeps strangers from filling the server's log.
	refusals *rate.Limiter

	mu    sync.Mutex
	certs map[string]*tls.Certificate
}

// LoadCA returns the gateway's authority. It makes it at the first start, and extends it
// once it nears its end.
func LoadCA(ctx context.Context, store client.Client) (pki.Pair, error) {
	return loadAuthority(ctx, store, "gateway")
}

// LoadAdminCA is LoadCA for the authority of administrators' certificates, where the store
// is an existing cluster and so lends none.
func LoadAdminCA(ctx context.Context, store client.Client) (pki.Pair, error) {
	return loadAuthority(ctx, store, "admin")
}

func loadAuthority(ctx context.Context, store client.Client, of string) (pki.Pair, error) {
	secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: of + "-ca"}, Type: corev1.SecretTypeTLS}
	err := store.Get(ctx, client.ObjectKeyFromObject(&secret), &secret)
	if err == nil {
		held := pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
		ca, err := held.Extended(time.Now())
		if err != nil {
			return pki.Pair{}, fmt.Errorf("secret %s/%s: %w; put it back from a backup", secret.Namespace, secret.Name, err)
		} else if bytes.Equal(ca.Cert, held.Cert) {
			return ca, nil
		}
		secret.Data[corev1.TLSCertKey] = ca.Cert
		return ca, store.Update(ctx, &secret)
	} else if !apierrors.IsNotFound(err) {
		return pki.Pair{}, err
	}
	ca, err := pki.NewCA("stockman "+of, time.Now())
	if err != nil {
		return pki.Pair{}, err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: ca.Cert, corev1.TLSPrivateKeyKey: ca.Key}
	return ca, store.Create(ctx, &secret)
}

// Server returns an HTTP server for the routes. Call it once, and give its
// listeners to ServeTLS. Tunnels last until ctx ends.
func (g *Gateway) Server(ctx context.Context) (*http.Server, error) {
	users, err := pki.Pool(g.UserCA)
	if err != nil {
		return nil, err
	}
	g.goodTokens, g.badTokens, g.badKeys = lru.New(tokensKept), lru.New(tokensKept), lru.New(tokensKept)
	g.refusals = rate.NewLimiter(1, 100)
	mux := &g.mux
	mux.HandleFunc("GET "+tunnel.Path, func(w http.ResponseWriter, r *http.Request) { g.serveAgent(ctx, w, r) })
	mux.HandleFunc("POST "+webhookPrefix, forStore(g.Webhooks()))
	mux.HandleFunc(protocol.RouteReady, func(w http.ResponseWriter, r *http.Request) {
		if g.Ready(r.Context()) != nil {
			http.Error(w, "the server is starting", http.StatusServiceUnavailable)
		} else if g.Trouble != nil {
			if err := g.Trouble(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		}
	})
	g.serveClusters()
	g.Public(protocol.RouteCA, g.serveCA)
	g.Public(protocol.RouteAgentProgram, serveAgentProgram)
	g.Handle(protocol.RouteReleaseArchive, auth.Right{Verb: "get", Resource: "releases", Subresource: "archive"}, g.releaseArchive)
	g.Handle(protocol.RouteJoining, auth.Right{Verb: "create", Resource: "jointokens"}, g.joining)
	g.Handle(protocol.RouteUpload, auth.Right{Verb: "create", Resource: "blobs"}, g.upload)
	g.Handle(protocol.RouteCredential, auth.Right{Verb: "create", Resource: "clusters", Subresource: "credential"}, g.credential)
	g.Handle(protocol.RouteMachineLog, auth.Right{Verb: "get", Resource: "machines", Subresource: "log"}, g.machineLog)
	g.Handle("GET /metrics", auth.Right{Verb: "get", Resource: "metrics"}, g.metrics)
	for route, serve := range map[string]http.HandlerFunc{"GET /debug/pprof/": pprof.Index, "GET /debug/pprof/profile": pprof.Profile} {
		g.Handle(route, auth.Right{Verb: "get", Resource: "profiles"}, func(w http.ResponseWriter, r *http.Request, _ auth.User) { serve(w, r) })
	}
	return &http.Server{
		Handler: mux, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: tunnel.HandshakeTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ReadTimeout: requestLimit, WriteTimeout: requestLimit, HTTP2: &http.HTTP2Config{MaxReadFrameSize: 64 << 10},
		ConnState: g.connections.track, ConnContext: withConn,
		ErrorLog: slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug),
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: users, GetCertificate: g.chooseCertificate,
		},
	}, nil
}
