package gateway

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/netip"

	"stockman.dev/stockman/internal/admission"
)

const webhookPrefix = "/admit/"

// WebhookPath is unguessable, since the webhook's answers tell of the store's
// contents and the API server presents no certificate.
func (g *Gateway) WebhookPath() string {
	sum := sha256.Sum256(append([]byte("webhook"), g.CA.Key...))
	return webhookPrefix + hex.EncodeToString(sum[:16])
}

// ConversionPath is where Convert is served.
func (g *Gateway) ConversionPath() string { return g.WebhookPath() + "/convert" }

// Webhooks answers the store at those paths. It needs only Store, CA, Settings, Dialects
// and Convert, so a replica that does not lead can serve it.
func (g *Gateway) Webhooks() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+g.WebhookPath(), admission.Webhook{
		Reader: g.Store, NodeNames: g.NodeNames, Reviewer: g.Store, Dialects: g.Dialects, OnExistingCluster: g.Settings.IsReplica(),
	})
	if g.Convert != nil {
		mux.Handle("POST "+g.ConversionPath(), g.Convert)
	}
	return mux
}

// forStore answers only this host, since the store quotes a webhook's path when a call fails.
func forStore(webhook http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if from, _ := netip.ParseAddrPort(r.RemoteAddr); !from.Addr().IsLoopback() || r.Header.Get("X-Forwarded-For") != "" {
			http.NotFound(w, r)
			return
		}
		webhook.ServeHTTP(w, r)
	}
}
