package replica

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/testenv"
)

// lease is the store's, with its compare-and-swap.
type lease struct {
	mu   sync.Mutex
	held *coordinationv1.Lease
}

// link is one process's way to the lease. While it is cut, a request hangs.
type link struct {
	coordination.LeaseInterface
	*lease
	cut atomic.Bool
}

func (l *link) Leases(string) coordination.LeaseInterface { return l }

func (l *link) swap(ctx context.Context, next *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	for l.cut.Load() {
		if !probe.Sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case next == nil && l.held == nil:
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), LeaseName)
	case next == nil:
	case l.held != nil && l.held.ResourceVersion != next.ResourceVersion:
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), LeaseName, errors.New("it has changed"))
	default:
		version, _ := strconv.Atoi(next.ResourceVersion)
		l.held = next.DeepCopy()
		l.held.ResourceVersion = strconv.Itoa(version + 1)
	}
	return l.held.DeepCopy(), nil
}

func (l *link) Get(ctx context.Context, _ string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	return l.swap(ctx, nil)
}

func (l *link) Create(ctx context.Context, next *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.swap(ctx, next)
}

func (l *link) Update(ctx context.Context, next *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.swap(ctx, next)
}

func TestOneLeadsAtATimeThroughPartitions(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			var working, deposed atomic.Int32
			store, random := &lease{}, rand.New(rand.NewPCG(seed, 0))
			links := []*link{{lease: store}, {lease: store}, {lease: store}}
			for _, l := range links {
				running.Go(func() {
					for ctx.Err() == nil {
						if errors.Is(Election{Leases: l}.Lead(ctx, func(ctx context.Context) error {
							if working.Add(1) > 1 {
								t.Errorf("seed %d: one-history: two lead at once", seed)
							}
							<-ctx.Done()
							time.Sleep(3 * time.Second) // it takes a while to stop
							working.Add(-1)
							return nil
						}), ErrDeposed) {
							deposed.Add(1)
						}
					}
				})
			}
			for range 60 {
				for _, l := range links {
					l.cut.Store(random.IntN(2) == 0)
				}
				time.Sleep(time.Duration(random.IntN(25000)) * time.Millisecond)
			}
			for _, l := range links {
				l.cut.Store(false)
			}
			if time.Sleep(2 * term); working.Load() != 1 || deposed.Load() == 0 {
				t.Errorf("seed %d: %d lead in the end, and %d were deposed", seed, working.Load(), deposed.Load())
			}
			stop()
			running.Wait()
		})
	}
}

// A process that has stood still wakes to find another's name in the Lease.
func TestALeaderStopsAsSoonAsItSeesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := &link{lease: &lease{}}, time.Now()
		err := Election{Leases: l}.Lead(t.Context(), func(ctx context.Context) error {
			synctest.Wait()
			held, err := l.swap(ctx, nil)
			testenv.Must(t, err)
			held.Spec.HolderIdentity = new("another")
			_, err = l.swap(ctx, held)
			<-ctx.Done()
			return err
		})
		if took := time.Since(began); !errors.Is(err, ErrDeposed) || took > time.Second {
			t.Errorf("after %s: %v", took, err)
		}
	})
}

// start runs a replica whose gateway tells each caller who it is, and what addresses it sees.
func start(t *testing.T, name string, store *lease, ca pki.Pair) (r *Replica, stop func()) {
	listen := func() net.Listener {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	r = &Replica{
		CA: ca, Public: []net.Listener{listen()}, Inner: listen(), WebhookHost: "hooks.test", Log: slog.New(slog.DiscardHandler),
		Webhooks: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) }),
	}
	r.Leases, r.Address = &link{lease: store}, netip.MustParseAddrPort(r.Inner.Addr().String())
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		_ = r.Run(ctx, func(ctx context.Context, door net.Listener) error {
			context.AfterFunc(ctx, func() { _ = door.Close() })
			for {
				conn, err := door.Accept()
				if err != nil {
					return err
				}
				fmt.Fprintln(conn, name, conn.RemoteAddr(), conn.LocalAddr())
				go func() { _, _ = io.Copy(conn, conn); _ = conn.Close() }()
			}
		})
	})
	t.Cleanup(running.Wait)
	return r, func() { cancel(); running.Wait() }
}

// call returns a connection to a replica's gateway, which must have reached the named one.
func call(t *testing.T, r *Replica, leader string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", r.Public[0].Addr().String())
	testenv.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	want := fmt.Sprintln(leader, conn.LocalAddr(), conn.RemoteAddr())
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); string(got) != want {
		t.Fatalf("got %q, want %q: %v", got, want, err)
	}
	return conn
}

func TestAFollowerPassesConnectionsOnAndThenLeads(t *testing.T) {
	ca, err := pki.NewCA("gateway", time.Now())
	testenv.Must(t, err)
	store := &lease{}
	first, stopFirst := start(t, "first", store, ca)
	call(t, first, "first")
	second, _ := start(t, "second", store, ca)

	conn := call(t, second, "first")
	const size = 100 * bufferSize
	go func() { _, _ = conn.Write(make([]byte, size)) }()
	_, err = io.CopyN(io.Discard, conn, size)
	testenv.Must(t, err)

	stopFirst() // it leaves the connection open, as one that had lost power would
	call(t, second, "second")
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("a connection to the last leader is still open")
	}
}

func TestOnlyAReplicaMayNameAConnectionsSource(t *testing.T) {
	ca, err := pki.NewCA("gateway", time.Now())
	testenv.Must(t, err)
	r, _ := start(t, "only", &lease{}, ca)
	call(t, r, "only")
	roots, err := pki.Pool(ca.Cert)
	testenv.Must(t, err)
	issued, err := ca.Issue(pki.Request{Name: name, Client: true, Life: time.Hour}, time.Now()) // as an agent's is
	testenv.Must(t, err)
	agent, err := issued.TLS()
	testenv.Must(t, err)
	for who, certificates := range map[string][]tls.Certificate{"a stranger": nil, "an agent": {agent}} {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: r.WebhookHost, Certificates: certificates}}}
		for route, want := range map[[2]string]int{
			{http.MethodGet, passPath + "?from=127.0.0.1:1&to=127.0.0.1:2"}: http.StatusForbidden,
			{http.MethodGet, "/livez"}:                                      http.StatusOK, {http.MethodPost, "/admit"}: http.StatusOK,
		} {
			request, err := http.NewRequestWithContext(t.Context(), route[0], "https://"+r.Address.String()+route[1], nil)
			testenv.Must(t, err)
			request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {passProtocol}}
			response, err := client.Do(request)
			testenv.Must(t, err)
			if _ = response.Body.Close(); response.StatusCode != want {
				t.Errorf("%s gets %s for %s", who, response.Status, route)
			}
		}
	}
}
