package gateway

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/tunnel"
)

// maxUnprovedPerKey leaves room for all of a cluster agent's pods, which share a key.
const maxUnprovedPerKey = 8

// agentDoors keep those behind one NAT or ingress from using up each other's tries.
type agentDoors struct {
	// An enrolled key's failures are its own. enrolled only caps an address's handshakes
	// under way, so that a fleet which reconnects at once is not all served too slowly.
	keys, enrolled strangers
	// refused counts the keys of badKeys, such as removed machines' agents, which try for ever.
	refused strangers
	// others counts hosts that have yet to enrol, and whatever is no agent.
	others strangers
}

// admitAgent is strangers.admit for a request for a tunnel. It may add to a refusal's header.
func (g *Gateway) admitAgent(refusal http.Header, r *http.Request) (func(proved bool), bool) {
	source, public := sourceOf(r.RemoteAddr), tunnel.ClaimedKey(r)
	if public == nil {
		return g.doors.others.admit(source, maxUnproved)
	}
	key := digest.FromBytes(public).String()
	if g.isEnrolled(r.Context(), key) {
		leave, ok := g.doors.enrolled.admit(source, maxUnproved)
		if !ok {
			refusal.Set("Retry-After", strconv.Itoa(int(g.doors.enrolled.book(source)/time.Second)))
			return nil, false
		}
		settle, ok := g.doors.keys.admit(source+" "+key, maxUnprovedPerKey)
		if !ok {
			leave(true)
			return nil, false
		}
		return func(proved bool) { settle(proved); leave(true) }, true
	}
	door := &g.doors.others
	if _, refused := g.badKeys.Get(key); refused {
		door = &g.doors.refused
	}
	settle, ok := door.admit(source, maxUnproved)
	return func(proved bool) {
		if settle(proved); proved {
			g.badKeys.Remove(key)
		} else {
			g.badKeys.Add(key, nil)
		}
	}, ok
}

// isEnrolled asks only the cache, so a stranger costs the store nothing. Until the cache
// has started, every agent is one.
func (g *Gateway) isEnrolled(ctx context.Context, key string) bool {
	ctx, cancel := context.WithTimeout(ctx, tunnel.HandshakeTimeout)
	defer cancel()
	var machines v1.MachineList
	var clusters v1.ClusterList
	options := []client.ListOption{client.MatchingFields{enrol.KeyField: key}, client.UnsafeDisableDeepCopy}
	return g.Cache.List(ctx, &machines, options...) == nil && len(machines.Items) > 0 ||
		g.Cache.List(ctx, &clusters, options...) == nil && len(clusters.Items) > 0
}
