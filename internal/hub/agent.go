package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

// Agent is the server's handle on one connected machine.
type Agent struct {
	ctx     context.Context
	client  *http.ClientConn
	hangUp  context.CancelFunc
	changed func()

	mu          sync.Mutex
	report      *protocol.Report
	sending     map[string]bool
	sendProblem string
}

// Report returns the latest report, which must not be changed, and why the last
// blob did not arrive, if it did not.
func (a *Agent) Report() (report *protocol.Report, sendProblem string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.report, a.sendProblem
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
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		refusal, _ := io.ReadAll(io.LimitReader(response.Body, maxText)) // whatever arrived is all there is to say
		return nil, errors.New(tameText(strings.TrimSpace(string(refusal))))
	}
	return response.Body, nil
}

// Order sends a message to one of the routes that answer with a report.
func (a *Agent) Order(ctx context.Context, route string, message any) error {
	return a.order(ctx, route, nil, bytes.NewReader(protocol.JSON(message)))
}

func (a *Agent) order(ctx context.Context, route string, query url.Values, content io.Reader) error {
	body, err := a.call(ctx, route, query, content)
	if err != nil {
		return err
	}
	defer body.Close()
	var report protocol.Report
	if err := json.NewDecoder(io.LimitReader(body, maxReport)).Decode(&report); err != nil {
		return fmt.Errorf("a bad report: %w", err)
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
		if a.changed(); err != nil {
			probe.Sleep(a.ctx, 5*time.Second)
		}
		a.mu.Lock()
		delete(a.sending, digest)
		a.mu.Unlock()
	}()
}

// Log streams a process's log. The query is protocol.RouteLog's.
func (a *Agent) Log(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	return a.call(ctx, protocol.RouteLog, query, nil)
}

// DialAPI connects to the machine's API server. ctx bounds only the dialling.
func (a *Agent) DialAPI(ctx context.Context) (net.Conn, error) {
	life, end := context.WithCancel(a.ctx)
	defer context.AfterFunc(ctx, end)()
	near, far := net.Pipe()
	body, err := a.call(life, protocol.RouteAPI, nil, far)
	if err != nil {
		end()
		return nil, errors.Join(err, far.Close())
	}
	go func() {
		defer end()
		_, _ = io.Copy(far, body) // either end's close is the normal way out
		_, _ = far.Close(), body.Close()
	}()
	return near, nil
}
