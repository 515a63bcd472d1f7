package probe_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

func TestCheckSaysWhatIsWrongAndNothingThatVaries(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed", http.StatusInternalServerError)
	})
	plain, secure := httptest.NewServer(mux), httptest.NewTLSServer(mux)
	defer plain.Close()
	defer secure.Close()
	for url, want := range map[string]string{
		plain.URL + "/ok":                 "<nil>",
		plain.URL + "/readyz":             "etcd failed",
		plain.URL + "/other":              "it answers 404 Not Found",
		secure.URL + "/ok":                "tls: failed to verify certificate",
		"unix://" + t.TempDir() + "/none": "connect: ",
	} {
		got := fmt.Sprint(probe.Check(t.Context(), protocol.Endpoint{URL: url}))
		if !strings.HasPrefix(got, want) || strings.Contains(got, "127.0.0.1") || strings.Contains(got, "withheld") {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
