package reach_test

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/reach"
)

type direct string

func (d direct) DialAPI(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", string(d))
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ca, err := pki.NewCA("cluster", time.Now())
	must(err)
	pair, err := ca.Issue(pki.Request{Hosts: []string{"kubernetes.default"}, Life: time.Hour}, time.Now())
	must(err)
	cert, err := pair.TLS()
	must(err)
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		out, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for zeros := make([]byte, 1<<20); err == nil; {
			_, err = out.Write(zeros)
		}
	}))
	api.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	api.StartTLS()
	defer api.Close()

	config, done, err := reach.Config(&engine.Record{Keys: map[engine.KeyUse]engine.Ring{engine.ClusterCA: {{Pair: ca}}}}, direct(api.Listener.Addr().String()))
	must(err)
	defer done()
	c, err := rest.HTTPClientFor(config)
	must(err)
	response, err := c.Get(config.Host)
	must(err)
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, io.LimitReader(response.Body, 2*reach.MaxBody)); n != reach.MaxBody || err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("read %d bytes: %v", n, err)
	}
}
