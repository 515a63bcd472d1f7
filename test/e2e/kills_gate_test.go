//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// gate keeps an operation at each step, however short, until the test lets it by. It is
// an ordinary admission webhook of the server's store, which refuses to save a record
// that goes on to the next step. A step's work, and its failure, are not hindered.
type gate struct {
	store  *kubernetes.Clientset
	record client.ObjectKey

	mu sync.Mutex
	// kind is the operation that is held, and passed how many of its steps may end.
	kind   v1.OperationType
	passed int
	// knocked is closed once the server has tried to end the step that is held.
	knocked chan struct{}
	// latest is kind's cursor in the last save that was allowed.
	latest *engine.Cursor
	heard  bool
}

func startGate(t *testing.T, v *victim) *gate {
	g := &gate{store: v.store, record: record.Of(client.ObjectKey{Namespace: "default", Name: v.name}).Key()}
	ctrllog.SetLogger(logr.Discard()) // with none, the webhook's library complains
	server := httptest.NewTLSServer(&review.Webhook{Handler: g})
	t.Cleanup(server.Close)
	_, err := g.store.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "gate"},
		Webhooks: []registration.ValidatingWebhook{{
			Name: "gate.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			ClientConfig: registration.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Update},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
			MatchConditions: []registration.MatchCondition{{Name: "record", Expression: "object.metadata.name == '" + g.record.Name + "'"}},
		}},
	}, metav1.CreateOptions{})
	rig.Must(t, err)
	testenv.Eventually(t, rig.Patience, "the store to ask the gate", func() error {
		_, err := g.store.CoreV1().Secrets(g.record.Namespace).Update(t.Context(), g.secret(t), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.heard {
			return errors.Join(errors.New("it has not"), err)
		}
		return nil
	})
	return g
}

func (g *gate) Handle(_ context.Context, request review.Request) review.Response {
	var secret corev1.Secret
	if err := json.Unmarshal(request.Object.Raw, &secret); err != nil {
		return review.Errored(http.StatusBadRequest, err)
	}
	proposed, err := record.In(&secret)
	if err != nil {
		return review.Errored(http.StatusBadRequest, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.heard = true
	c := proposed.Operation
	if c == nil || c.Type != g.kind {
		return review.Allowed("")
	}
	ended := len(c.Steps) - 1
	if c.Phase == v1.PhaseSucceeded {
		ended++
	}
	if ended <= g.passed {
		g.latest = c
		return review.Allowed("")
	}
	select {
	case <-g.knocked:
	default:
		close(g.knocked)
	}
	return review.Denied("the test is not done with this step")
}

// holdAt lets an operation reach the step of an index, and not end it. The channel is
// closed once the server tries to.
func (g *gate) holdAt(kind v1.OperationType, index int) (knocked <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if kind != g.kind {
		g.latest = nil
	}
	g.kind, g.passed, g.knocked = kind, index, make(chan struct{})
	return g.knocked
}

// await returns once the held operation has been saved with a cursor that is wanted.
// It fails the test if the operation ends otherwise.
func (g *gate) await(t *testing.T, what string, wanted func(*engine.Cursor) bool) {
	t.Helper()
	// Eventually's pauses would outlast the work of a short step.
	for limit, tick := time.Now().Add(rig.Patience), time.Tick(5*time.Millisecond); ; <-tick {
		g.mu.Lock()
		c := g.latest
		g.mu.Unlock()
		switch {
		case c != nil && wanted(c):
			return
		case c != nil && !c.Running():
			t.Fatalf("resumable: before %s, the operation has ended as %s: %s", what, c.Phase, c.Message)
		case time.Now().After(limit):
			t.Fatalf("resumable: waited %s for %s", rig.Patience, what)
		}
	}
}

func (g *gate) secret(t *testing.T) *corev1.Secret {
	t.Helper()
	secret, err := g.store.CoreV1().Secrets(g.record.Namespace).Get(t.Context(), g.record.Name, metav1.GetOptions{})
	rig.Must(t, err)
	return secret
}

// stored returns the operation and the step that the store itself holds as under way.
func (g *gate) stored(t *testing.T) (kind v1.OperationType, step string) {
	t.Helper()
	held, err := record.In(g.secret(t))
	rig.Must(t, err)
	if c := held.Operation; c.Running() && len(c.Steps) > 0 {
		return c.Type, c.Steps[len(c.Steps)-1].Name
	}
	return "", ""
}
