//go:build linux

package modelled

import (
	"context"
	"crypto"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/agent/link"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// agent speaks for one of the model's machines.
type agent struct {
	cluster *Cluster
	// name is the Machine's, as the server will make it.
	name, clusterName string
	enrolment         protocol.Enrolment
	// key serves for its identity, and for every certificate that the server signs for it.
	key crypto.Signer
	// These two are its own goroutine's. machine is name, once it has enrolled.
	identity *tls.Certificate
	machine  string

	// The cluster's lock guards the rest.

	// seen is the model's report, as of the last poke of news.
	seen *protocol.Report
	news chan struct{}
	// hangUp ends its tunnel, if it has had one.
	hangUp      context.CancelFunc
	wiped, left bool
	details
}

func newAgent(c *Cluster, invitation Invitation, host Host) *agent {
	var roles []string
	for _, role := range host.Roles {
		roles = append(roles, string(role))
	}
	key, _, err := pki.NewKey()
	if err != nil {
		panic(err) // the system's randomness does not fail
	}
	return &agent{
		key: key, clusterName: invitation.Cluster,
		cluster: c, name: invitation.Cluster + "-" + host.Node, news: make(chan struct{}, 1), hangUp: func() {},
		enrolment: protocol.Enrolment{Namespace: invitation.Namespace, NodeName: host.Node, Roles: strings.Join(roles, ","), Token: invitation.Token},
	}
}

// follow passes on what a tick or an order has changed. It needs the lock.
func (a *agent) follow() {
	if a.wiped {
		return
	}
	switch report := a.cluster.hosts.Report(a.name); {
	case report == nil:
		a.seen = nil
		a.hangUp()
	case report != a.seen:
		a.seen = report
		a.fillIn()
		poke(a.news)
	}
}

func (a *agent) run(ctx context.Context) {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	link.Keep(ctx, a.cluster.log.With("machine", a.name), func(ctx context.Context) error {
		err := a.connect(ctx)
		a.cluster.mu.Lock()
		defer a.cluster.mu.Unlock()
		if a.left {
			leave()
		}
		return err
	})
}

// awaitBoot returns once the model would have a tunnel, which hangUp is then to end.
func (a *agent) awaitBoot(ctx context.Context, hangUp context.CancelFunc) (news <-chan struct{}, err error) {
	for ctx.Err() == nil {
		// A channel of its own, since the last tunnel's stream may not have ended yet.
		fresh := make(chan struct{}, 1)
		a.cluster.mu.Lock()
		up := a.seen != nil
		if a.news = fresh; up {
			a.hangUp = hangUp
		}
		a.cluster.mu.Unlock()
		if up {
			return fresh, nil
		}
		select {
		case <-fresh:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// connect serves one tunnel, and returns why it ended.
func (a *agent) connect(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	news, err := a.awaitBoot(ctx, hangUp)
	if err != nil {
		return err
	}
	if a.identity == nil {
		if err := a.enrol(ctx); err != nil {
			return fmt.Errorf("enrol: %w", err)
		}
	}
	options := &a.cluster.fleet.options
	conn, _, err := tunnel.Dial(ctx, options.Server, options.CA, *a.identity, tunnel.Serve)
	if err != nil {
		return err
	}
	var asked atomic.Bool
	reporter := &link.Reporter{Take: a.report}
	mux := a.routes(reporter)
	mux.HandleFunc(protocol.RouteReports, func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		wait := func() {
			select {
			case <-news:
			case <-r.Context().Done():
			}
		}
		reporter.Stream(r.Context(), w, func() func() { return wait })
	})
	if tunnel.Answer(ctx, conn, mux); !asked.Load() {
		a.identity = nil // as on a real host, the key gets another
		return errors.New("the server did not accept this machine's certificate")
	}
	return errors.New("the connection was lost")
}

func (a *agent) enrol(ctx context.Context) error {
	c, f := a.cluster, a.cluster.fleet
	bootstrap := protocol.Bootstrap{Server: f.options.Server, CA: f.options.CA, Enrolment: a.enrolment}
	if bootstrap.Machine = a.machine; a.machine == "" {
		defer c.awaitTurn()()
	}
	answer, _, err := identity.Ask(ctx, a.key, bootstrap)
	if err != nil {
		return err
	}
	pair, err := identity.Pair(answer.Cert, a.key)
	if err == nil {
		a.identity, a.machine = &pair, answer.Machine
	}
	return err
}

func (a *agent) routes(reporter *link.Reporter) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.RouteConfig, order(a, reporter, func(c protocol.NodeConfig) error { return a.do(engine.Configure{Config: c}) }))
	mux.HandleFunc(protocol.RouteMember, order(a, reporter, func(t protocol.MemberTask) error { return a.do(engine.ChangeMember{Task: t}) }))
	mux.HandleFunc(protocol.RouteSurvey, order(a, reporter, func(s protocol.Survey) error { return a.do(engine.Survey{Survey: s}) }))
	mux.HandleFunc(protocol.RouteSnapshot, order(a, reporter, a.takeSnapshot))
	mux.HandleFunc(protocol.RouteCert, order(a, reporter, a.putCert))
	mux.HandleFunc(protocol.RouteBackupPlan, order(a, reporter, a.setPlan))
	mux.HandleFunc(protocol.RouteSnapshots, a.listSnapshots)
	mux.HandleFunc(protocol.RouteWipe, link.Order(reporter, func(_ context.Context, w protocol.Wipe) error { return a.wipe(w, false) }))
	mux.HandleFunc(protocol.RouteLeave, link.Order(reporter, func(_ context.Context, w protocol.Wipe) error { return a.wipe(w, true) }))
	mux.HandleFunc(protocol.RouteAPI, a.joinAPI)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.cluster.unanswered(r)
		http.Error(w, "a modelled machine has no "+r.URL.Path, http.StatusNotFound)
	})
	return mux
}

var errRetired = errors.New("this machine has been removed, and runs nothing more")

// order calls obey under the lock, unless the machine has been wiped.
func order[T any](a *agent, reporter *link.Reporter, obey func(T) error) http.HandlerFunc {
	return link.Order(reporter, func(_ context.Context, message T) (err error) {
		a.cluster.change(func() {
			if err = errRetired; !a.wiped {
				err = obey(message)
				a.follow()
			}
		})
		return err
	})
}

func (a *agent) do(work engine.Work) error { return a.cluster.hosts.Do(a.name, work) }

func (a *agent) wipe(w protocol.Wipe, leave bool) error {
	if w.Namespace != a.enrolment.Namespace || w.Machine != a.name {
		return fmt.Errorf("this is machine %s/%s, not %s/%s", a.enrolment.Namespace, a.name, w.Namespace, w.Machine)
	}
	a.cluster.change(func() {
		a.cluster.hosts.Destroy(a.name)
		a.wiped, a.left, a.filled = true, a.left || leave, protocol.Report{Host: a.filled.Host}
	})
	return nil
}

func (a *agent) report() protocol.Report {
	a.cluster.mu.Lock()
	defer a.cluster.mu.Unlock()
	return a.filled
}

func (c *Cluster) unanswered(r *http.Request) {
	c.log.Error("the model has no answer", "method", r.Method, "url", r.URL.String())
}
