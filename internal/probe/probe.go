// Package probe calls the endpoints that a node config names.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Timeout bounds one check.
const Timeout = 4 * time.Second

// TLS reads an endpoint's trust and certificate as they are on disk now.
func TLS(e protocol.Endpoint) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.Trust != "" {
		bundle, err := os.ReadFile(e.Trust)
		if err != nil {
			return nil, err
		}
		if config.RootCAs, err = pki.Pool(bundle); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Trust, err)
		}
	}
	if e.Cert != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(e.Cert, e.Cert)
			return &pair, err
		}
	}
	return config, nil
}

// Get calls an HTTP endpoint on a connection of its own, so that it also proves
// the certificates. Any status but 200 is an error. Errors leave out what varies
// between tries, such as port numbers.
func Get(ctx context.Context, e protocol.Endpoint) (io.ReadCloser, error) {
	config, err := TLS(e)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL, nil)
	if err != nil {
		return nil, err
	}
	// The post-quantum exchange would be most of the cost of a probe.
	config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256}
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true, DisableCompression: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, Plain(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // the status says enough without it
	for line := range strings.Lines(string(body)) {
		if check, failed := strings.CutPrefix(line, "[-]"); failed {
			return nil, errors.New(strings.TrimSuffix(strings.TrimSpace(check), ": reason withheld"))
		}
	}
	return nil, fmt.Errorf("it answers %s", response.Status)
}

// Check reports whether an endpoint answers.
func Check(ctx context.Context, e protocol.Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if socket, ok := strings.CutPrefix(e.URL, "unix://"); ok {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			return Plain(err)
		}
		return conn.Close()
	}
	body, err := Get(ctx, e)
	if err != nil {
		return err
	}
	return body.Close()
}

// Plain leaves out of a network error what varies between tries.
func Plain(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer in time")
	}
	return err
}

// Pause waits until the next check of something that has been awaited since
// the given time: briefly at first, longer once it is plainly not about to
// come. It reports whether ctx is still live.
func Pause(ctx context.Context, since time.Time) bool {
	return Sleep(ctx, min(200*time.Millisecond+time.Since(since)/60, 2*time.Second))
}

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Monitor checks an endpoint until ctx ends, and passes on each result. One
// failure after a success is tried again before it is believed. While it fails,
// checks come at the pace of Pause if eager, and otherwise at the usual one.
func Monitor(ctx context.Context, e protocol.Endpoint, every time.Duration, eager bool, result func(error)) {
	healthy, since := false, time.Now()
	for {
		err := Check(ctx, e)
		if err != nil && healthy && Sleep(ctx, 200*time.Millisecond) {
			err, since = Check(ctx, e), time.Now()
		}
		if ctx.Err() != nil {
			return
		}
		result(err)
		if healthy = err == nil; healthy || !eager {
			Sleep(ctx, every)
		} else {
			Pause(ctx, since)
		}
	}
}
