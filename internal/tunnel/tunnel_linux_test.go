package tunnel_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/tunnel"
)

func TestIngressCarriesTheTunnelButCannotPoseAsTheServer(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	newIdentity := func() ([]byte, tls.Certificate) {
		ca, err := pki.NewCA("gateway", time.Now())
		must(err)
		pair, err := ca.Issue(pki.Request{Hosts: []string{tunnel.ServerName}, Life: time.Hour}, time.Now())
		must(err)
		identity, err := pair.TLS()
		must(err)
		return ca.Cert, identity
	}
	ca, server := newIdentity()
	otherCA, agent := newIdentity()
	// The ingress has a certificate that nobody trusts.
	proved := make(chan bool, 2)
	ingress := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, err := tunnel.Accept(w, r, server)
		if proved <- err == nil; err == nil {
			defer peer.Close()
			_, _ = io.WriteString(peer, peer.Purpose)
		}
	}))
	defer ingress.Close()

	conn, address, err := tunnel.Dial(t.Context(), ingress.URL, ca, agent, tunnel.Enrol)
	must(err)
	defer conn.Close()
	if text, _ := io.ReadAll(conn); string(text) != tunnel.Enrol || address != "127.0.0.1" {
		t.Errorf("got %q from %q", text, address)
	}

	_, _, err = tunnel.Dial(t.Context(), ingress.URL, otherCA, agent, tunnel.Enrol)
	if _, refused := errors.AsType[*tls.CertificateVerificationError](err); !refused || strings.Contains(err.Error(), "WebSocket") {
		t.Errorf("the handshake inside should have failed; got %v", err)
	}
	// A token is sent only on a connection that has been made.
	if first, second := <-proved, <-proved; !first || second {
		t.Errorf("the server got a connection: %t, and the impostor: %t", first, second)
	}
}
