package gateway

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// maxEnrolment is the most bytes read from an agent that has proved nothing.
const maxEnrolment = 4 << 10

// serveAgent starts a tunnel, which lasts at most as long as life.
func (g *Gateway) serveAgent(life context.Context, w http.ResponseWriter, r *http.Request) {
	settle, ok := g.admitAgent(w.Header(), r)
	if !ok {
		http.Error(w, "too many tries from your address", http.StatusTooManyRequests)
		return
	}
	peer, who, err := g.greet(w, r)
	settle(err == nil)
	if err != nil && g.refusals.Allow() {
		g.Log.Info("refused an agent", "from", sourceOf(r.RemoteAddr), "cause", fmt.Sprintf("%.300v", err))
	}
	if who != nil { // the request, and the stack that its handshakes have grown, are let go
		go g.serveTunnel(life, who, peer.Conn)
	} else if peer != nil {
		_ = peer.Close() // it has had its answer
	}
}

func (g *Gateway) serveTunnel(life context.Context, who *knownAgent, conn net.Conn) {
	who.log.Info("agent connected")
	who.log.Info("agent disconnected", "cause", g.Hub.Serve(life, who.id, conn, func() { g.Changed(who.cluster) }))
}

// knownAgent is a Machine's, or an imported Cluster's.
type knownAgent struct {
	id      string
	cluster client.ObjectKey
	log     *slog.Logger
}

func (g *Gateway) recognise(ctx context.Context, cert *x509.Certificate) (*knownAgent, error) {
	if enrol.OfCluster(cert) {
		cluster, err := g.registrar().RecogniseCluster(ctx, cert, time.Now())
		if err != nil {
			return nil, err
		}
		key := client.ObjectKeyFromObject(cluster)
		return &knownAgent{cluster.Status.ID, key, g.Log.With("cluster", key)}, nil
	}
	m, err := g.registrar().Recognise(ctx, cert, time.Now())
	if err != nil {
		return nil, err
	}
	return &knownAgent{m.ID(), client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.ClusterName}, g.Log.With("machine", client.ObjectKeyFromObject(m))}, nil
}

// greet returns the agent that wants a tunnel, or none after an enrolment.
func (g *Gateway) greet(w http.ResponseWriter, r *http.Request) (*tunnel.Peer, *knownAgent, error) {
	identity, err := g.certificate(time.Now(), tunnel.ServerName)
	if err != nil {
		return nil, nil, err
	}
	vouched := *identity
	vouched.Certificate = slices.Concat(identity.Certificate, g.Imports.Succession)
	peer, err := tunnel.Accept(w, r, vouched)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.HandshakeTimeout)
	defer cancel()
	if peer.Purpose == tunnel.Serve {
		who, err := g.recognise(ctx, peer.Cert)
		return peer, who, err
	}

	defer context.AfterFunc(ctx, func() { _ = peer.Close() })()
	var request protocol.Enrolment
	if json.NewDecoder(io.LimitReader(peer, maxEnrolment)).Decode(&request) != nil {
		return peer, nil, errors.New("no enrolment request") // the decoder's error could quote a token
	}
	answer, err := g.registrar().Enrol(ctx, request, peer.Cert, time.Now())
	if refusal, final := errors.AsType[enrol.Refusal](err); final {
		answer.Refusal = string(refusal)
	} else if err != nil { // with no answer, the agent keeps its key and may try again
		return peer, nil, err
	}
	return peer, nil, errors.Join(err, json.NewEncoder(peer).Encode(answer))
}
