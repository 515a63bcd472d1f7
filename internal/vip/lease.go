//go:build linux

package vip

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

const (
	leasePath = "/apis/coordination.k8s.io/v1/namespaces/" + protocol.VirtualIPNamespace + "/leases/" + protocol.VirtualIPLease
	// releaseLimit is each API server's time to take a release.
	releaseLimit = 2 * time.Second
)

// lease is what the election uses of a Lease. Kubernetes' own types and client
// would double the agent's size.
type lease struct {
	Metadata struct {
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Holder    string `json:"holderIdentity,omitempty"`
		Seconds   int    `json:"leaseDurationSeconds"`
		RenewTime string `json:"renewTime"`
	} `json:"spec"`
}

// refusal is an API server's answer to a request that failed.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func hasCode(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// isConflict reports whether another machine wrote first. If it created the Lease
// first, ours is invalid for want of a version.
func isConflict(err error) bool {
	return hasCode(err, http.StatusConflict) || hasCode(err, http.StatusUnprocessableEntity)
}

// isFull reports whether etcd refuses all writes. The API has no code for that.
func isFull(err error) bool {
	return err != nil && strings.Contains(err.Error(), "database space exceeded")
}

// api calls one API server, on a connection that lasts until a call fails.
type api struct {
	protocol.Endpoint
	transport *http.Transport
}

// ready leaves etcd out, which the Lease proves. A change of etcd's leader would
// otherwise move the address.
func (a *api) ready(ctx context.Context) error {
	return a.call(ctx, http.MethodGet, "/readyz?exclude=etcd&exclude=etcd-readiness", nil, nil)
}

// getLease returns an empty Lease if there is none.
func (a *api) getLease(ctx context.Context) (l lease, err error) {
	if err = a.call(ctx, http.MethodGet, leasePath, nil, &l); hasCode(err, http.StatusNotFound) {
		err = nil
	}
	return l, err
}

// putLease names a holder, unless the Lease has changed since l was read. It also
// creates it, which unlike a POST can be allowed for one name.
func (a *api) putLease(ctx context.Context, l lease, holder string) error {
	l.Metadata.Name, l.Spec.Holder, l.Spec.Seconds = protocol.VirtualIPLease, holder, int(leaseFor.Seconds())
	l.Spec.RenewTime = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	return a.call(ctx, http.MethodPut, leasePath, protocol.JSON(l), nil)
}

func (a *api) call(ctx context.Context, method, path string, body []byte, answer any) (err error) {
	if a.transport == nil {
		config, err := probe.TLS(a.Endpoint)
		if err != nil {
			return err
		}
		a.transport = &http.Transport{TLSClientConfig: config}
	}
	defer func() {
		if err != nil && !isFull(err) { // the certificates may have been renewed
			a.close()
		}
	}()
	request, err := http.NewRequestWithContext(ctx, method, a.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		return probe.Plain(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, protocol.MaxMessage))
	switch {
	case err != nil:
		return probe.Plain(err)
	case response.StatusCode >= http.StatusMultipleChoices:
		var said refusal
		_ = json.Unmarshal(text, &said) // the status says enough without it
		return &refusal{response.StatusCode, cmp.Or(said.Message, "it answers "+response.Status)}
	case answer != nil:
		return json.Unmarshal(text, answer)
	}
	return nil
}

func (a *api) close() {
	if a.transport != nil {
		a.transport.CloseIdleConnections()
		a.transport = nil
	}
}

// release empties the Lease if it names this machine, through any API server that
// will, since the machine's own may be what has stopped.
func release(ctx context.Context, config protocol.VirtualIPConfig) error {
	var others []string
	text, err := os.ReadFile(config.Others)
	if err == nil {
		err = json.Unmarshal(text, &others)
	}
	for _, url := range append([]string{config.API.URL}, others...) {
		via := &api{Endpoint: config.API}
		via.URL = url
		failure := via.release(ctx, config.Holder)
		if failure == nil {
			return nil
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (a *api) release(ctx context.Context, holder string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseLimit)
	defer cancel()
	defer a.close()
	l, err := a.getLease(ctx)
	if err != nil || l.Spec.Holder != holder {
		return err
	}
	return a.putLease(ctx, l, "")
}
