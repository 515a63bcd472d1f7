package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// maxEnrolment is the most bytes read from an agent that has proved nothing.
const maxEnrolment = 4 << 10

func (g *Gateway) serveAgent(w http.ResponseWriter, r *http.Request) {
	source := sourceOf(r.RemoteAddr)
	settle, ok := g.strangers.admit(source, maxUnproved)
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
		g.Log.Info("refused an agent", "from", source, "cause", fmt.Sprintf("%.300v", err))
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
	identity, err := g.certificate(time.Now(), tunnel.ServerName)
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
	answer, err := registrar.Enrol(ctx, request, peer.Cert, time.Now())
	if refusal, final := errors.AsType[enrol.Refusal](err); final {
		answer.Refusal = string(refusal)
	} else if err != nil { // with no answer, the agent keeps its key and may try again
		return peer, nil, err
	}
	return peer, nil, errors.Join(err, json.NewEncoder(peer).Encode(answer))
}
