package tunnel

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

// ErrBusy is the cause of an UnreachableError when the server has refused by its limits.
var ErrBusy = errors.New("too many from this address are connecting at once, or have been refused; try again shortly")

// MaxRetryAfter is the longest that a server can put an agent off.
const MaxRetryAfter = 2 * time.Minute

// BusyError is ErrBusy, with how long the server has asked for, if it has.
type BusyError struct{ RetryAfter time.Duration }

func (BusyError) Error() string { return ErrBusy.Error() }
func (BusyError) Unwrap() error { return ErrBusy }

// busy reads a 429, which has not proved whose it is.
func busy(header http.Header) BusyError {
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16) // zero, if it is no number
	return BusyError{min(time.Duration(seconds)*time.Second, MaxRetryAfter)}
}

// UnreachableError means that this host could not talk to the server.
type UnreachableError struct {
	URL string
	Err error
}

func (e *UnreachableError) Unwrap() error { return e.Err }

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("this host cannot reach the server at %s: %s", e.URL, e.Cause())
}

// Cause gives the reason and the next step, in words that stay the same from one
// try to the next.
func (e *UnreachableError) Cause() string {
	err, now := e.Err, time.Now()
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return fmt.Sprintf("its proxy does not answer (%v); check HTTPS_PROXY and NO_PROXY", op.Err)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("DNS does not resolve %s; check this host's resolver, and the server's --url", dns.Name)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Sprintf("by this host's clock, which says %s, the server's certificate is not valid (it is from %s to %s); set the clock",
			now.UTC().Format(time.DateOnly), invalid.Cert.NotBefore.UTC().Format(time.DateTime), invalid.Cert.NotAfter.UTC().Format(time.DateTime+" MST"))
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("its certificate is not trusted (%v); it is not the server whose CA this host was given, so check the server's --url", bad.Err)
	}
	timeout, isNet := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused; check that the server runs, and its --listen and --url"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "there is no route to it; check the routes and firewalls on the way, and the server's --url"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "it hung up with no answer; try again, or see the server's log"
	case isNet && timeout.Timeout():
		return "the connection timed out; check the firewalls on the way, and the server's --url"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return err.Error()
}
