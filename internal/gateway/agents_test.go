//go:build linux

package gateway_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/tunnel"
)

func (r *rig) awaitReport(agent *hub.Agent, what string, holds func(*protocol.Report) bool) {
	r.Helper()
	testenv.Eventually(r.T, patience, what, func() error {
		if report, problem := agent.Report(); !holds(report) {
			return fmt.Errorf("the report is %+v %s", report, problem)
		}
		return nil
	})
}

func TestAgentEnrolsObeysAndReconnects(t *testing.T) {
	r := startRig(t)
	bootstrap := r.invite()
	r.runAgent("a", bootstrap)
	agent := r.awaitAgent(nil)
	if report, _ := agent.Report(); report.Host.Address != "127.0.0.1" || report.Host.Dir != filepath.Join(r.dir, "a") {
		t.Errorf("the host is %+v", report.Host)
	}

	shell, err := r.Blobs.Add("/bin/sh")
	never := filepath.Join(r.dir, "never")
	r.must(errors.Join(err, syscall.Mkfifo(never, 0o600)))
	config := protocol.NodeConfig{
		Format: protocol.ConfigFormat, Cluster: "c-1", Epoch: 2, Programs: map[string]string{"sh": shell},
		Processes: []protocol.Process{{Name: "p", Program: "sh", Args: []string{"-c", `echo one; echo two; read line <"$0"`, never}}},
	}
	r.must(agent.Order(t.Context(), protocol.RouteConfig, config))
	if report, _ := agent.Report(); report.Config != config.Hash() || len(report.MissingBlobs) != 1 {
		t.Errorf("straight after the order, the report is %+v", report)
	}
	agent.SendBlob(shell, "/bin/sh")
	running := func(report *protocol.Report) bool { return report.Process("p").State == protocol.Ready }
	r.awaitReport(agent, "the process", running)

	r.rights.Store("alice get machines/log ns/m", true)
	alice, log := r.identity(r.userCA, "alice"), "GET /v1/namespaces/ns/machines/m/log?lines=1&process="
	testenv.Eventually(t, patience, "its log", func() error {
		if _, text := r.ask(alice, log+"p", ""); text != "two\n" {
			return errors.New(text)
		}
		return nil
	})
	if _, text := r.ask(alice, log+"../../server", ""); !strings.Contains(text, "runs no") {
		t.Errorf("a path as the process gave %q", text)
	}

	r.restart()
	agent = r.awaitAgent(nil)
	r.awaitReport(agent, "the process", running)
	config.Epoch--
	if err := agent.Order(t.Context(), protocol.RouteConfig, config); err == nil || !strings.Contains(err.Error(), "older") {
		t.Errorf("an old config: %v", err)
	}

	if info, err := os.Stat(filepath.Join(r.dir, "a", "agent.key")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the key: %v, %v", info, err)
	}
	if _, secret, _ := strings.Cut(bootstrap.Token, "."); strings.Contains(r.logged("a.log")+r.logged("server.log"), secret) {
		t.Error("the token is in a log")
	}
}

func TestAgentRefusesAServerWithAnotherCA(t *testing.T) {
	r := startRig(t)
	bootstrap := r.invite()
	bootstrap.CA = r.userCA.Cert
	r.runAgent("a", bootstrap)
	r.awaitLog("a.log", "unknown authority")
	if id := r.machineID(); id != "" {
		t.Errorf("it enrolled as %s", id)
	}
}

func TestAgentReplacesItsCertificateByItsKey(t *testing.T) {
	r := startRig(t)
	bootstrap := r.invite()
	stop := r.runAgent("a", bootstrap)
	agent, id := r.awaitAgent(nil), r.machineID()
	bootstrap.Token = ""

	for _, c := range []struct {
		ca  pki.Pair
		age time.Duration
	}{
		{r.CA, 48 * time.Hour},
		// As under a difference of clocks, only the server finds fault with this one.
		{r.userCA, 0},
	} {
		stop()
		key, _, err := statefile.Key(filepath.Join(r.dir, "a", "agent.key"))
		r.must(err)
		cert, err := c.ca.Sign(pki.Request{Name: "ns/m/" + id, Client: true, Life: 24 * time.Hour}, key.Public(), time.Now().Add(-c.age))
		r.must(errors.Join(err, statefile.Write(filepath.Join(r.dir, "a", "agent.crt"), cert)))
		stop = r.runAgent("a", bootstrap)
		if agent = r.awaitAgent(agent); r.machineID() != id {
			t.Error("its identity changed")
		}
	}
}

func TestReinstalledHostReplacesTheOldAgent(t *testing.T) {
	r := startRig(t)
	bootstrap := r.invite()
	stop := r.runAgent("old", bootstrap)
	r.awaitAgent(nil)
	id := r.machineID()

	stopTwin := r.runAgent("twin", bootstrap)
	r.awaitLog("twin.log", "another agent has enrolled")
	stopTwin()
	stop()

	r.must(r.store.Delete(t.Context(), machine()))
	r.Hub.Forget(id)
	r.runAgent("new", r.invite())
	r.awaitAgent(nil)
	r.runAgent("old", bootstrap)
	r.awaitLog("server.log", "is no longer machine")
	r.awaitLog("old.log", "another agent has enrolled")
	if _, err := r.Hub.Agent(id); err == nil || r.machineID() == id {
		t.Error("the old identity lives on")
	}
}

// knock opens a tunnel, sends text, and returns all that comes back before the
// server hangs up.
func (r *rig) knock(proof *tls.Certificate, purpose string, text []byte) (string, error) {
	conn, _, err := tunnel.Dial(r.Context(), r.url(), r.CA.Cert, *proof, purpose)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	r.must(conn.SetDeadline(time.Now().Add(patience)))
	_, _ = conn.Write(text) // the server may have hung up already
	answer, _ := io.ReadAll(conn)
	return string(answer), nil
}

func TestUsersAndAgentsCertificatesAreNotInterchangeable(t *testing.T) {
	r := startRig(t)
	user := r.identity(r.userCA, "alice")
	answer, err := r.knock(user, tunnel.Enrol, protocol.JSON(r.invite().Enrolment))
	var enrolled protocol.Enrolled
	r.must(errors.Join(err, json.Unmarshal([]byte(answer), &enrolled)))
	name := "ns/m/" + r.machineID()

	// The user's CA certifies the agent's very key, under the agent's very name.
	cert, err := r.userCA.Sign(pki.Request{Name: name, Client: true, Life: time.Hour}, user.Leaf.PublicKey, time.Now())
	r.must(err)
	if answer, err := r.knock(r.withKey(cert, user), tunnel.Serve, nil); answer != "" || err != nil {
		t.Errorf("a user's certificate got %q, %v", answer, err)
	}
	r.awaitLog("server.log", "unknown authority")

	r.rights.Store(name+" get machines/log ns/m", true)
	if status, text := r.ask(r.withKey(enrolled.Cert, user), "GET /v1/namespaces/ns/machines/m/log", ""); status != 0 {
		t.Errorf("an agent's certificate got %d %s", status, text)
	}
}

func (r *rig) withKey(cert []byte, holder *tls.Certificate) *tls.Certificate {
	block, _ := pem.Decode(cert)
	if block == nil {
		r.Fatal("no certificate")
		return nil
	}
	return &tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: holder.PrivateKey}
}

func TestUnknownProtocolVersionIsNamedAtBothEnds(t *testing.T) {
	r := startRig(t)
	_, err := r.knock(r.identity(r.userCA, "x"), "stockman-node/99", nil)
	if err == nil || !strings.Contains(err.Error(), "does not speak protocol stockman-node/99") {
		t.Errorf("got %v", err)
	}
	r.awaitLog("server.log", "stockman-node/99")
}

func TestOversizedEnrolmentIsNotRead(t *testing.T) {
	r := startRig(t)
	padded := append([]byte(strings.Repeat(" ", 8<<10)), protocol.JSON(r.invite().Enrolment)...)
	if answer, err := r.knock(r.identity(r.userCA, "x"), tunnel.Enrol, padded); answer != "" || err != nil || r.machineID() != "" {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestOnlyFailuresUseUpAnAddressesTries(t *testing.T) {
	r := startRig(t)
	proof, request := r.identity(r.userCA, "x"), protocol.JSON(r.invite().Enrolment)
	for range 50 {
		if answer, err := r.knock(proof, tunnel.Enrol, request); !strings.Contains(answer, `"cert"`) {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
	for range 1000 {
		if status, _ := r.ask(anonymous, "GET "+tunnel.Path, ""); status == http.StatusTooManyRequests {
			return
		}
	}
	t.Error("failures are not limited")
}

func TestOnlyAVerdictIsARefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var down atomic.Bool
	r.store = interceptor.NewClient(r.store.(client.WithWatch), interceptor.Funcs{
		SubResourceUpdate: func(ctx context.Context, c client.Client, part string, o client.Object, options ...client.SubResourceUpdateOption) error {
			if down.Load() {
				return context.DeadlineExceeded
			}
			return c.SubResource(part).Update(ctx, o, options...)
		},
	})
	r.restart()
	bootstrap := r.invite()
	enrol := func(host string) error {
		_, _, err := identity.Enrol(t.Context(), filepath.Join(r.dir, host), bootstrap)
		return err
	}
	down.Store(true)
	if err := enrol("a"); !errors.As(err, new(*tunnel.UnreachableError)) || !strings.Contains(err.Error(), "try again") {
		t.Errorf("with the store down: %v", err)
	}
	down.Store(false)
	r.must(enrol("a"))
	if err := enrol("twin"); !errors.As(err, new(identity.RefusedError)) {
		t.Errorf("a twin got %v", err)
	}
}
