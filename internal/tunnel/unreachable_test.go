package tunnel

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/internal/pki"
)

func TestEachWayOfMissingTheServerIsNamed(t *testing.T) {
	// To this host, a server whose clock is two days ahead is its own clock two days behind.
	ahead := time.Now().Add(48 * time.Hour)
	ca, caErr := pki.NewCA("server", time.Now())
	pair, issueErr := ca.Issue(pki.Request{Hosts: []string{ServerName}, Life: time.Hour}, ahead)
	cert, err := pair.TLS()
	if err := errors.Join(caErr, issueErr, err); err != nil {
		t.Fatal(err)
	}
	serve := func(certs ...tls.Certificate) *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = Accept(w, r, cert) }))
		server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: certs}, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	early, stopped := serve(cert), serve()
	stopped.Close()
	for url, want := range map[string]string{early.URL: "set the clock", stopped.URL: "connection refused; check"} {
		_, _, err := Dial(t.Context(), url, ca.Cert, tls.Certificate{}, Enrol)
		if unreachable, ok := errors.AsType[*UnreachableError](err); !ok || !strings.Contains(unreachable.Cause(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, err := range map[string]error{"hung up": io.EOF, "timed out": context.DeadlineExceeded, "DNS does not resolve a.example": &net.DNSError{Name: "a.example"}} {
		if got := (&UnreachableError{Err: err}).Cause(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARefusalCannotPutAnAgentOffForLong(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "soon": 0, "-5": 0, "40": 40 * time.Second, "99999999999999999999": MaxRetryAfter} {
		if got := busy(http.Header{"Retry-After": {text}}).RetryAfter; got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
