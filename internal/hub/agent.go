package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// Agent is the server's handle on one connected machine.
type Agent struct {
	ctx     context.Context
	client  *http.ClientConn
	hangUp  context.CancelCauseFunc
	changed func()
	// instance is that of a cluster agent's first report.
	instance string

	mu          sync.Mutex
	report      *protocol.Report
	sending     map[string]bool
	sendProblem string
}

// end closes the tunnel, if there is an agent.
func (a *Agent) end(why error) {
	if a != nil {
		a.hangUp(why)
	}
}

// Lost reports whether the tunnel has ended.
func (a *Agent) Lost() bool { return a.ctx.Err() != nil || a.client.Err() != nil }

// Report returns the latest report, which must not be changed, and why the last
// blob did not arrive, if it did not.
func (a *Agent) Report() (report *protocol.Report, sendProblem string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.report, a.sendProblem
}

// healthy is for a cluster's agent that has reported.
func (a *Agent) healthy() bool {
	report, _ := a.Report()
	return report.Imported.Healthy()
}

// take keeps the newest of the streamed reports and those that answer orders.
func (a *Agent) take(report *protocol.Report) {
	tame(report)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.report == nil || report.Seq > a.report.Seq {
		a.report = report
	}
}

// call returns the body of a successful answer. An agent's refusal is the error.
func (a *Agent) call(ctx context.Context, route string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, "http://agent"+path+"?"+query.Encode(), body)
	if err != nil {
		return nil, err
	}
	response, err := a.client.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// net/http does not watch ctx while the agent holds back the request's body.
	answer := &answer{response.Body, context.AfterFunc(ctx, func() { _ = response.Body.Close() })}
	if response.StatusCode != http.StatusOK {
		defer answer.Close()
		refusal, _ := io.ReadAll(io.LimitReader(answer, maxText)) // whatever arrived is all there is to say
		return nil, errors.New(cmp.Or(Tame(strings.TrimSpace(string(refusal))), "its agent answers "+strconv.Itoa(response.StatusCode)))
	}
	return answer, nil
}

type answer struct {
	io.ReadCloser
	unwatch func() bool
}

func (a *answer) Close() error {
	a.unwatch()
	return a.ReadCloser.Close()
}

// Order sends a message to one of the routes that answer with a report.
func (a *Agent) Order(ctx context.Context, route string, message any) error {
	return a.order(ctx, route, nil, inPieces{bytes.NewReader(protocol.JSON(message))})
}

// inPieces keeps a message's frames small. A tunnel holds on to a buffer as large as the
// largest that it has sent, which for a config would be a quarter of all its memory.
type inPieces struct{ whole io.Reader }

func (r inPieces) Read(p []byte) (int, error) { return r.whole.Read(p[:min(len(p), 4000)]) }

func (a *Agent) order(ctx context.Context, route string, query url.Values, content io.Reader) error {
	body, err := a.call(ctx, route, query, content)
	if err != nil {
		return err
	}
	defer body.Close()
	var report protocol.Report
	if err := json.NewDecoder(io.LimitReader(body, maxReport)).Decode(&report); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("a bad report: %w", err))
	}
	a.take(&report)
	a.changed()
	return nil
}

// SendBlob starts sending a file, unless it is on its way.
func (a *Agent) SendBlob(digest, path string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sending[digest] {
		return
	}
	a.sending[digest] = true
	go func() {
		file, err := os.Open(path)
		if err == nil { // the request closes it
			err = a.order(a.ctx, protocol.RouteBlob, url.Values{"digest": {digest}}, file)
		}
		a.mu.Lock()
		if a.sendProblem = ""; err != nil {
			a.sendProblem = fmt.Sprintf("cannot send it %.19s: %v", digest, err)
		}
		a.mu.Unlock()
		if err != nil {
			a.changed()
			probe.Sleep(a.ctx, 5*time.Second)
		}
		a.mu.Lock()
		delete(a.sending, digest)
		a.mu.Unlock()
		a.changed() // only now would a second try be taken up
	}()
}

// Log streams a process's log. The query is protocol.RouteLog's.
func (a *Agent) Log(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	return a.call(ctx, protocol.RouteLog, query, nil)
}

// DialAPI connects to the machine's API server. ctx bounds only the dialling.
func (a *Agent) DialAPI(ctx context.Context) (net.Conn, error) {
	return tunnel.Open(ctx, a.ctx, func(ctx context.Context, body io.Reader) (io.ReadCloser, error) {
		return a.call(ctx, protocol.RouteAPI, nil, body)
	})
}

// Dialer reaches a machine's API server through whichever tunnel the machine has at the
// time. Work that outlasts an agent needs one, since an Agent ends with its tunnel.
type Dialer struct {
	Hub *Hub
	ID  string
}

// DialAPI is that of the machine's present Agent.
func (d Dialer) DialAPI(ctx context.Context) (net.Conn, error) {
	agent, err := d.Hub.Agent(d.ID)
	if err != nil {
		return nil, err
	}
	return agent.DialAPI(ctx)
}
