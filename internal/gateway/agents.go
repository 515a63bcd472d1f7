package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// maxEnrolment is the most bytes read from an agent that has proved nothing.
const maxEnrolment = 4 << 10

func (g *Gateway) serveAgent(w http.ResponseWriter, r *http.Request) {
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	settle, ok := g.strangers.admit(source)
	if !ok {
		http.Error(w, "too many tries from your address", http.StatusTooManyRequests)
		return
	}
	peer, machine, err := g.greet(w, r)
	settle(err == nil)
	if peer != nil {
		defer peer.Close()
	}
	if err != nil {
		g.Log.Info("refused an agent", "from", source, "cause", err)
	}
	if machine == nil {
		return
	}
	log := g.Log.With("machine", client.ObjectKeyFromObject(machine))
	log.Info("agent connected")
	cluster := client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.ClusterName}
	log.Info("agent disconnected", "cause", g.Hub.Serve(r.Context(), machine.Status.Identity.ID, peer.Conn, func() { g.Changed(cluster) }))
}

// greet returns the Machine that wants a tunnel, or none after an enrolment.
func (g *Gateway) greet(w http.ResponseWriter, r *http.Request) (*tunnel.Peer, *v1.Machine, error) {
	identity, err := g.certificate(tunnel.ServerName, time.Now())
	if err != nil {
		return nil, nil, err
	}
	peer, err := tunnel.Accept(w, r, *identity)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.HandshakeTimeout)
	defer cancel()
	registrar := enrol.Registrar{Client: g.Store, CA: g.CA}
	if peer.Purpose == tunnel.Serve {
		machine, err := registrar.Recognise(ctx, peer.Cert, time.Now())
		return peer, machine, err
	}

	defer context.AfterFunc(ctx, func() { _ = peer.Close() })()
	var request protocol.Enrolment
	if json.NewDecoder(io.LimitReader(peer, maxEnrolment)).Decode(&request) != nil {
		return peer, nil, errors.New("no enrolment request") // the decoder's error could quote a token
	}
	var answer protocol.Enrolled
	if answer.Cert, err = registrar.Enrol(ctx, request, peer.Cert, time.Now()); err != nil {
		answer.Refusal = err.Error()
	}
	return peer, nil, errors.Join(err, json.NewEncoder(peer).Encode(answer))
}

// Limits on one address's connections that have not proved who they are.
// Success costs nothing, so a whole fleet may reconnect from behind one NAT.
const (
	failuresPerSecond = 2
	failureBurst      = 30
	maxUnproved       = 256
	addressesKept     = 4096
)

// strangers caps the work that can be caused before authentication.
type strangers struct {
	mu      sync.Mutex
	sources *lru.Cache
}

type stranger struct {
	failures *rate.Limiter
	unproved int
}

// admit reports whether an address may try. If so, settle takes the outcome.
func (s *strangers) admit(address string) (settle func(proved bool), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sources == nil {
		s.sources = lru.New(addressesKept)
	}
	known, _ := s.sources.Get(address)
	source, ok := known.(*stranger)
	if !ok {
		source = &stranger{failures: rate.NewLimiter(failuresPerSecond, failureBurst)}
		s.sources.Add(address, source)
	}
	if source.failures.Tokens() < 1 || source.unproved >= maxUnproved {
		return nil, false
	}
	source.unproved++
	return func(proved bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if source.unproved--; !proved {
			source.failures.Reserve()
		}
	}, true
}
