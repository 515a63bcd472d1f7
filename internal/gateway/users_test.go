//go:build linux

package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

const credentialRoute = "POST /v1/namespaces/ns/clusters/prod/credential"

// addCluster returns the cluster's record, and a request for a credential with the key that it is on.
func (r *rig) addCluster() (*engine.Record, protocol.CredentialRequest, []byte) {
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "prod"}, Status: v1.ClusterStatus{Endpoint: "https://192.0.2.1:6443"}}
	rec, err := record.New(engine.Pin{Version: "v1.30.0"}, time.Now())
	r.must(err)
	r.must(errors.Join(r.store.Create(r.Context(), cluster), record.Of(client.ObjectKeyFromObject(cluster)).Save(r.Context(), r.store, rec)))
	key, keyPEM, err := pki.NewKey()
	r.must(err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	r.must(err)
	return rec, protocol.CredentialRequest{PublicKey: public, Life: time.Hour}, keyPEM
}

func TestRBACDecidesEachUserRoute(t *testing.T) {
	r := startRig(t)
	r.invite()
	r.logTo("agent.log")
	_, request, _ := r.addCluster()
	alice, bob := r.identity(r.userCA, "alice"), r.identity(r.userCA, "bob")
	for _, c := range []struct{ route, body, right string }{
		{"PUT /v1/blobs/" + digest.FromString("x").String(), "x", "alice create blobs/ /"},
		{credentialRoute, string(protocol.JSON(request)), "alice create clusters/credential ns/prod"},
		{"GET /v1/namespaces/ns/machines/m/log", "", "alice get machines/log ns/m"},
		{"GET /debug/pprof/heap", "", "alice get profiles/ /"},
	} {
		expect := func(who string, got, want int) {
			if got != want {
				t.Errorf("%s by %s: status %d, want %d", c.route, who, got, want)
			}
		}
		r.rights.Store(c.right, true)
		status, _ := r.ask(anonymous, c.route, c.body)
		expect("nobody", status, http.StatusUnauthorized)
		status, _ = r.ask(bob, c.route, c.body)
		expect("another user", status, http.StatusForbidden)
		status, _ = r.ask(alice, c.route, c.body)
		expect("the right's holder", status, http.StatusOK)
		r.rights.Clear()
		status, _ = r.ask(alice, c.route, c.body)
		expect("its former holder", status, http.StatusForbidden)
	}
}

func TestCredentialIsInTheCallersNameAndLimitedInTime(t *testing.T) {
	r := startRig(t)
	rec, request, key := r.addCluster()
	r.rights.Store("alice create clusters/credential ns/prod", true)
	alice := r.identity(r.userCA, "alice")

	_, text := r.ask(alice, credentialRoute, string(protocol.JSON(request)))
	var credential protocol.Credential
	r.must(json.Unmarshal([]byte(text), &credential))
	pair, err := pki.Pair{Cert: credential.Cert, Key: key}.TLS()
	r.must(err)
	roots, err := pki.Pool(rec.Keys[engine.ClusterCA].Bundle())
	r.must(err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	r.must(err)
	if s := pair.Leaf.Subject; s.CommonName != "stockman:user:alice" || !slices.Equal(s.Organization, []string{"stockman:group:system:authenticated"}) || time.Until(pair.Leaf.NotAfter) > time.Hour {
		t.Errorf("it is for %v until %v", s, pair.Leaf.NotAfter)
	}

	for _, request.Life = range []time.Duration{0, 25 * time.Hour} {
		if _, text := r.ask(alice, credentialRoute, string(protocol.JSON(request))); !strings.Contains(text, "cannot be revoked") {
			t.Errorf("a life of %v got %q", request.Life, text)
		}
	}
}

func TestCredentialEndsWithTheSignInAndIsNeverAMasters(t *testing.T) {
	r := startRig(t)
	_, request, _ := r.addCluster()
	r.rights.Store("alice create clusters/credential ns/prod", true)
	ask := func(life time.Duration, groups ...string) *x509.Certificate {
		pair, err := r.userCA.Issue(pki.Request{Name: "alice", Groups: groups, Client: true, Life: time.Hour}, time.Now())
		r.must(err)
		identity, err := pair.TLS()
		r.must(err)
		request.Life = life
		_, text := r.ask(&identity, credentialRoute, string(protocol.JSON(request)))
		var credential protocol.Credential
		r.must(json.Unmarshal([]byte(text), &credential))
		cert, err := pki.ParseCert(credential.Cert)
		r.must(err)
		return cert
	}
	if cert := ask(8*time.Hour, render.AdminGroup); time.Until(cert.NotAfter) > time.Hour || slices.Contains(cert.Subject.Organization, render.AdminGroup) {
		t.Errorf("a user's is for %v until %v", cert.Subject, cert.NotAfter)
	}
	cert := ask(pki.Year, "system:masters")
	if groups := cert.Subject.Organization; time.Until(cert.NotAfter) < pki.Year/2 || !slices.Contains(groups, render.AdminGroup) || slices.Contains(groups, "system:masters") {
		t.Errorf("an administrator's is for %v until %v", cert.Subject, cert.NotAfter)
	}
}

func TestCredentialOutlastsTheCARotationThatIsUnderWay(t *testing.T) {
	r := startRig(t)
	_, request, _ := r.addCluster()
	stored := record.Of(client.ObjectKey{Namespace: "ns", Name: "prod"})
	rec, err := stored.Load(r.Context(), r.store)
	r.must(err)
	fresh, err := record.Fresh(rec.ID, []engine.KeyUse{engine.ClusterCA}, time.Now())
	r.must(err)
	rec.Keys[engine.ClusterCA] = append(rec.Keys[engine.ClusterCA], fresh[engine.ClusterCA])
	rec.Operation = &engine.Cursor{Type: v1.OperationRotateCA, Phase: v1.PhaseRunning, Steps: []engine.Began{{Name: engine.StepPublish}}}
	r.must(stored.Save(r.Context(), r.store, rec))
	r.rights.Store("alice create clusters/credential ns/prod", true)

	_, text := r.ask(r.identity(r.userCA, "alice"), credentialRoute, string(protocol.JSON(request)))
	var credential protocol.Credential
	r.must(json.Unmarshal([]byte(text), &credential))
	cert, err := pki.ParseCert(credential.Cert)
	r.must(err)
	next, err := pki.ParseCert(fresh[engine.ClusterCA].Cert)
	r.must(errors.Join(err, cert.CheckSignatureFrom(next)))
}

func TestTheWebhookAnswersNobodyWhoCameThroughAnIngress(t *testing.T) {
	r := startRig(t)
	for from, want := range map[string]int{"": http.StatusOK, "192.0.2.7": http.StatusNotFound} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url()+r.WebhookPath(), strings.NewReader("{}"))
		r.must(err)
		request.Header.Set("X-Forwarded-For", from)
		response, err := r.transport(&tls.Certificate{}).RoundTrip(request)
		r.must(err)
		if r.must(response.Body.Close()); response.StatusCode != want {
			t.Errorf("from %q it answers %s", from, response.Status)
		}
	}
}
