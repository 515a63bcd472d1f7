//go:build linux

package gateway_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agent/link"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/tunnel"
)

// accepted returns nil if the server makes a request of the holder of a certificate.
func (r *rig) accepted(ctx context.Context, identity *tls.Certificate) error {
	conn, _, err := tunnel.Dial(ctx, r.url(), r.CA.Cert, *identity, tunnel.Serve)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

// useUpTries returns once the server says that it has had enough of them.
func (r *rig) useUpTries(try func() (busy bool)) {
	r.Helper()
	testenv.Eventually(r.T, patience, "a refusal for too many tries", func() error {
		for range 40 {
			if try() {
				return nil
			}
		}
		return errors.New("each was heard")
	})
}

func (r *rig) wrongToken(key *tls.Certificate) (busy bool) {
	_, err := r.knock(key, tunnel.Enrol, protocol.JSON(protocol.Enrolment{Namespace: "ns", Machine: "m", Token: "a.wrong"}))
	return errors.Is(err, tunnel.ErrBusy)
}

func TestABadClientKeepsOutNoAgentAtItsAddress(t *testing.T) {
	r := startRig(t)
	removed := r.identity(r.userCA, "removed")
	r.useUpTries(func() bool { return r.wrongToken(removed) })

	key := r.identity(r.userCA, "new")
	answer, err := r.knock(key, tunnel.Enrol, protocol.JSON(r.invite().Enrolment))
	var enrolled protocol.Enrolled
	if err != nil || json.Unmarshal([]byte(answer), &enrolled) != nil {
		t.Fatalf("beside an agent that is always refused, a new host got %q, %v", answer, err)
	}

	r.useUpTries(func() bool { return r.wrongToken(r.identity(r.userCA, "a new key each time")) })
	r.must(r.accepted(t.Context(), r.withKey(enrolled.Cert, key)))
	if answer, err := r.knock(key, tunnel.Enrol, protocol.JSON(protocol.Enrolment{Namespace: "ns", Machine: "m"})); !strings.Contains(answer, `"cert"`) {
		t.Errorf("its renewal got %q, %v", answer, err)
	}

	// Nor has an enrolled key tries without end. Its certificate here is from the wrong CA.
	r.useUpTries(func() bool { return errors.Is(r.accepted(t.Context(), key), tunnel.ErrBusy) })
}

// The store is a map, since the fake's lists take time in proportion to all that it holds.
func TestAFleetReconnectsAtOnceBesideABadClient(t *testing.T) {
	size := 300
	if os.Getenv("STOCKMAN_SOAK") != "" {
		size = 10_000
	}
	r := newRig(t)
	ca, err := gateway.LoadCA(t.Context(), r.store)
	r.must(err)
	var fleet []*tls.Certificate
	byName, byKey := map[string]*v1.Machine{}, map[string][]v1.Machine{}
	for i := range size {
		m := machine()
		m.Name = fmt.Sprint("m-", i)
		identity := r.identity(ca, "ns/"+m.Name+"/"+m.Name)
		m.Status.Identity = &v1.MachineIdentity{ID: m.Name, PublicKeyDigest: v1.Digest(digest.FromBytes(identity.Leaf.RawSubjectPublicKeyInfo))}
		fleet, byName[m.Name], byKey[enrol.KeyOf(m)[0]] = append(fleet, identity), m, []v1.Machine{*m}
	}
	r.store = interceptor.NewClient(r.store.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			if m, ok := o.(*v1.Machine); ok {
				byName[key.Name].DeepCopyInto(m)
				return nil
			}
			return c.Get(ctx, key, o)
		},
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if machines, ok := list.(*v1.MachineList); ok {
				key, _ := new(client.ListOptions).ApplyOptions(options).FieldSelector.RequiresExactMatch(enrol.KeyField)
				machines.Items = byKey[key]
			}
			return nil
		},
	})
	r.restart()
	stray := func() bool {
		status, _ := r.ask(anonymous, "GET "+tunnel.Path, "")
		return status == http.StatusTooManyRequests
	}
	r.useUpTries(stray)

	deadline, ok := t.Deadline() // leave time to say how far it got
	if deadline = deadline.Add(-30 * time.Second); !ok {
		deadline = time.Now().Add(time.Hour)
	}
	ctx, cancel := context.WithDeadline(t.Context(), deadline)
	defer cancel()
	var agents, nuisance sync.WaitGroup
	nuisance.Go(func() {
		for probe.Sleep(ctx, 20*time.Millisecond) {
			stray()
		}
	})
	var connected, tries atomic.Int64
	// These agents share the server's processors, which real ones do not. With no bound,
	// their own halves of the handshakes would starve it.
	dialling := make(chan struct{}, 300)
	began := time.Now()
	for _, identity := range fleet {
		agents.Go(func() {
			ctx, done := context.WithCancel(ctx)
			defer done()
			link.Keep(ctx, slog.New(slog.DiscardHandler), func(ctx context.Context) error {
				dialling <- struct{}{}
				defer func() { <-dialling }()
				tries.Add(1)
				err := r.accepted(ctx, identity)
				if err == nil {
					connected.Add(1)
					done()
				}
				return err
			})
		})
	}
	nuisance.Go(func() {
		for probe.Sleep(ctx, 30*time.Second) {
			t.Logf("%d connected, with %d tries", connected.Load(), tries.Load())
		}
	})
	agents.Wait()
	cancel()
	nuisance.Wait()
	t.Logf("%d agents connected in %v, with %d tries", connected.Load(), time.Since(began).Round(time.Millisecond), tries.Load())
	if int(connected.Load()) != size {
		t.Errorf("want %d", size)
	}
}
