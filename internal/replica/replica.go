// Package replica runs a server as one of several on the same store.
//
// One leads: it runs the controllers and the gateway, and so holds every tunnel. The others
// pass each of the gateway's connections to it unopened, so that it sees the caller's own
// certificate and address. All of them answer the store's webhooks, on an inner port.
package replica

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"stockman.dev/stockman/internal/pki"
)

// name is in each replica's certificate, and in no other that the gateway's CA signs.
const name = "replica.stockman.invalid"

// RouteAlive answers on the inner port for as long as the webhooks do.
const RouteAlive = "GET /livez"

// requestLimit bounds each request to the inner port, but for a connection that is passed on.
const requestLimit = 30 * time.Second

// Replica is one of them. Set its exported fields, then call Run.
type Replica struct {
	// Election's Chosen is the replica's own to set.
	Election
	// CA is the gateway's, by which replicas know each other.
	CA pki.Pair
	// Public are the gateway's listeners.
	Public []net.Listener
	// Inner is the inner port. It serves Webhooks, which the store calls at WebhookHost.
	Inner       net.Listener
	Webhooks    http.Handler
	WebhookHost string
	Log         *slog.Logger

	roots   *x509.CertPool
	peers   *http.Transport
	gateway *door
	waiting chan struct{}
	// leading is not told by the leader's address, which may be that of a process that died here.
	leading atomic.Bool
	// complaints keeps a fleet that finds no leader from filling the log.
	complaints rate.Sometimes

	mu   sync.Mutex
	cert *tls.Certificate
	// reign ends when another leader is chosen.
	leader   netip.AddrPort
	reign    context.Context
	endReign context.CancelFunc
}

// Run follows until the replica is chosen, and then runs lead, which must serve the gateway
// on the listener that it is given. A replica leads only once: after that it must exit.
func (r *Replica) Run(ctx context.Context, lead func(context.Context, net.Listener) error) (err error) {
	if r.roots, err = pki.Pool(r.CA.Cert); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r.gateway, r.waiting = newDoor(r.Public[0].Addr()), make(chan struct{}, maxWaiting)
	r.complaints.Interval = 10 * time.Second
	r.reign, r.endReign = context.WithCancel(ctx)
	r.Chosen = func(leader netip.AddrPort) { r.follow(ctx, leader) }
	r.peers = &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialLimit}).DialContext, TLSHandshakeTimeout: requestLimit, ResponseHeaderTimeout: requestLimit,
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS13, RootCAs: r.roots, ServerName: name,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return r.certificate() },
		},
	}

	inner := r.innerServer()
	defer inner.Close()
	go func() { fail(fmt.Errorf("serve on %s: %w", r.Inner.Addr(), inner.ServeTLS(r.Inner, "", ""))) }()
	for _, listener := range r.Public {
		go func() { fail(r.accept(ctx, listener)) }()
	}
	r.Log.Info("answering webhooks, and waiting for a leader", "address", r.Address)
	err = r.Lead(ctx, func(ctx context.Context) error {
		r.Log.Info("this replica leads")
		r.leading.Store(true)
		defer r.gateway.Close()
		return lead(ctx, r.gateway)
	})
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, ErrDeposed) {
		return cause
	}
	return err
}

func (r *Replica) innerServer() *http.Server {
	var mux http.ServeMux
	mux.Handle("POST /", r.Webhooks)
	mux.HandleFunc(RouteAlive, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET "+passPath, r.servePassed)
	return &http.Server{
		Handler: &mux, ReadTimeout: requestLimit, WriteTimeout: requestLimit, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(r.Log.Handler(), slog.LevelDebug),
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: r.roots,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.certificate() },
		},
	}
}

// certificate is made on demand and never stored, so it is never found expired.
func (r *Replica) certificate() (*tls.Certificate, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); r.cert == nil || pki.Due(r.cert.Leaf, now) {
		pair, err := r.CA.Issue(pki.Request{Name: name, Hosts: []string{name, r.WebhookHost}, Client: true, Life: 30 * 24 * time.Hour}, now)
		if err != nil {
			return nil, err
		}
		cert, err := pair.TLS()
		if err != nil {
			return nil, err
		}
		r.cert = &cert
	}
	return r.cert, nil
}

// follow cuts the connections to the last leader, which may have died without a word.
func (r *Replica) follow(ctx context.Context, leader netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if leader == r.leader {
		return
	}
	r.endReign()
	r.leader = leader
	r.reign, r.endReign = context.WithCancel(ctx)
	if leader.IsValid() {
		r.Log.Info("a leader is chosen", "leader", leader)
	}
}

func (r *Replica) current() (leader netip.AddrPort, reign context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leader, r.reign
}
