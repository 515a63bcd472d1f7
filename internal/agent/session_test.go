//go:build linux

package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/tunnel"
)

// The whole agent is tested against the gateway, in that package. The tests
// here need a network of their own.
func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func startSession(t *testing.T, dir string) (agent *hub.Agent) {
	testenv.NeedRoot(t)
	log := slog.New(slog.DiscardHandler)
	m, err := startMachine(t.Context(), dir, log)
	testenv.Must(t, err)
	t.Cleanup(m.node.Wait)
	near, far := net.Pipe()
	h := hub.New()
	go tunnel.Answer(t.Context(), far, (&session{machine: m}).routes())
	go func() { _ = h.Serve(t.Context(), "m", near, func() {}) }()
	testenv.Eventually(t, time.Minute, "the tunnel", func() error {
		agent, err = h.Agent("m")
		return err
	})
	return agent
}

func TestServerReachesTheAPIAndNoImpostor(t *testing.T) {
	const port = 7443
	agent := startSession(t, t.TempDir())
	testenv.Must(t, agent.Order(t.Context(), protocol.RouteConfig, protocol.NodeConfig{Format: protocol.ConfigFormat, Cluster: "c", APIPort: port}))
	call := func(ca pki.Pair) (string, error) {
		config, done, err := reach.Config(&engine.Record{Keys: map[engine.KeyUse]engine.Ring{engine.ClusterCA: {{Pair: ca}}}}, agent)
		testenv.Must(t, err)
		defer done()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host, nil)
		testenv.Must(t, err)
		response, err := config.Transport.RoundTrip(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return string(text), err
	}
	ca, err := pki.NewCA("cluster", time.Now())
	other, otherErr := pki.NewCA("other", time.Now())
	testenv.Must(t, errors.Join(err, otherErr))
	if _, err := call(ca); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("with no API server: %v", err)
	}

	pair, err := ca.Issue(pki.Request{Hosts: []string{"kubernetes.default"}, Life: time.Hour}, time.Now())
	testenv.Must(t, err)
	cert, err := pair.TLS()
	roots, rootsErr := pki.Pool(ca.Cert)
	listener, listenErr := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	testenv.Must(t, errors.Join(err, rootsErr, listenErr))
	const padding = 3 << 20 // several windows of flow control
	api := &httptest.Server{
		Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{cert}, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert},
		Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName, strings.Repeat(" ", padding))
		})},
	}
	api.StartTLS()
	defer api.Close()
	if text, err := call(ca); err != nil || text != "stockman:server"+strings.Repeat(" ", padding) {
		t.Errorf("got %d bytes, %v", len(text), err)
	}
	if _, err := call(other); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("with another cluster's API server: %v", err)
	}
}

func TestKernelSettingIsMadeOrExplained(t *testing.T) {
	agent := startSession(t, t.TempDir())
	const setting = "net/ipv4/ip_default_ttl" // each network namespace has its own
	for epoch, c := range []struct{ name, problem string }{{"net/ipv4/no_such_setting", "no_such_setting"}, {setting, ""}} {
		testenv.Must(t, agent.Order(t.Context(), protocol.RouteConfig, protocol.NodeConfig{
			Format: protocol.ConfigFormat, Cluster: "c", Epoch: int64(epoch), Sysctls: map[string]string{c.name: "77"},
		}))
		testenv.Eventually(t, time.Minute, c.name, func() error {
			value, _ := os.ReadFile("/proc/sys/" + c.name)
			if report, _ := agent.Report(); !strings.Contains(report.Problem, c.problem) || c.problem == "" && string(value) != "77\n" {
				return fmt.Errorf("it is %q, and the problem %q", value, report.Problem)
			}
			return nil
		})
	}
}

func TestFullDiskIsNamedAndMended(t *testing.T) {
	testenv.NeedRoot(t)
	dir, source := t.TempDir(), filepath.Join(t.TempDir(), "program")
	testenv.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=3m"))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	content := make([]byte, 2<<20)
	testenv.Must(t, errors.Join(os.WriteFile(source, content, 0o600), os.WriteFile(dir+"/filler", content, 0o600)))
	digest, err := blob.FileDigest(source)
	testenv.Must(t, err)
	agent := startSession(t, dir)
	testenv.Must(t, agent.Order(t.Context(), protocol.RouteConfig, protocol.NodeConfig{
		Format: protocol.ConfigFormat, Cluster: "c", Programs: map[string]string{"p": digest},
	}))
	sendUntil := func(missing int, want string) {
		testenv.Eventually(t, time.Minute, "the transfer to end", func() error {
			report, problem := agent.Report()
			if len(report.MissingBlobs) != missing || !strings.Contains(problem, want) {
				agent.SendBlob(digest, source)
				return fmt.Errorf("it lacks %v, and the problem is %q", report.MissingBlobs, problem)
			}
			return nil
		})
	}
	sendUntil(1, "the disk of "+dir+" is full")
	if left, err := os.ReadDir(dir + "/blobs"); err != nil || len(left) > 0 {
		t.Errorf("it kept %v of the failed transfer (%v)", left, err)
	}
	testenv.Must(t, os.Remove(dir+"/filler"))
	sendUntil(0, "")
}

func TestOwnLogIsRotatedAndServed(t *testing.T) {
	dir := t.TempDir()
	agent, log := startSession(t, dir), OpenLog(dir)
	t.Cleanup(func() { testenv.Must(t, debug.SetCrashOutput(nil, debug.CrashOptions{})) })
	fmt.Fprintln(log, strings.Repeat("o", maxLog))
	fmt.Fprintln(log, "new")
	body, err := agent.Log(t.Context(), nil)
	testenv.Must(t, err)
	defer body.Close()
	if text, err := io.ReadAll(body); err != nil || string(text) != "new\n" || !exists(dir+"/logs/agent.log.1") {
		t.Errorf("got %.20q, %v", text, err)
	}
}
