// Package tunnel is the one connection between an agent and the server. The
// agent dials. A WebSocket carries the bytes, so that they pass proxies and an
// ingress that ends TLS; inside is mutual TLS against the pinned CA; and inside
// that HTTP/2, with the agent as its server, which brings flow control and pings.
package tunnel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"stockman.dev/stockman/internal/pki"
)

// Path is the gateway's route for tunnels.
const Path = "/tunnel"

// ServerName is the name in the gateway's certificate that agents check,
// whatever address they reach it by.
const ServerName = "stockman.internal"

// What a connection is for, with the protocol's version. The inner handshake
// carries it.
const (
	Enrol = "stockman-enrol/1"
	Serve = "stockman-node/1"
)

// HandshakeTimeout bounds everything before the purpose is known.
const HandshakeTimeout = 15 * time.Second

// MaxStreams is the most requests that a tunnel carries at once.
const MaxStreams = 2000

// streamWindow is the most bytes that wait for one stream's reader.
const streamWindow = 512 << 10

// Each end pings a link that has been silent for so long, and drops it at silenceLimit. The
// server is the later, so that on a sound link it only answers, which costs it less.
const agentPings, serverPings, silenceLimit = 15 * time.Second, 18 * time.Second, 30 * time.Second

// settings give the connection's window room for every stream's, so those whose readers are
// stuck never hold up another.
func settings(pings time.Duration) *http.HTTP2Config {
	return &http.HTTP2Config{
		SendPingTimeout: pings, PingTimeout: silenceLimit - pings, WriteByteTimeout: silenceLimit,
		MaxEncoderHeaderTableSize: 1, // none: it would be 3 KB a tunnel, to shorten a few small headers
		MaxConcurrentStreams:      MaxStreams, MaxReadFrameSize: 64 << 10,
		MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: MaxStreams * streamWindow,
	}
}

// alertNoProtocol is TLS's answer to a purpose that the server does not know.
const alertNoProtocol tls.AlertError = 120

// Dial connects to the gateway at url, which must prove a certificate from the
// pinned CA. It also returns this host's address on the way there.
func Dial(ctx context.Context, url string, pinned []byte, identity tls.Certificate, purpose string) (*tls.Conn, string, error) {
	roots, err := pki.Pinned(pinned)
	if err != nil {
		return nil, "", fmt.Errorf("the server's CA: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	socket, address, err := dialSocket(ctx, url, claim(identity.PrivateKey))
	if err != nil {
		return nil, "", &UnreachableError{url, err}
	}
	conn := tls.Client(gathering(socket), &tls.Config{
		RootCAs: roots, ServerName: ServerName, NextProtos: []string{purpose}, MinVersion: tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil },
	})
	if err := conn.HandshakeContext(ctx); err != nil {
		// crypto/tls gives a peer's alert no type that can be named.
		if strings.HasSuffix(err.Error(), alertNoProtocol.Error()) {
			err = fmt.Errorf("the server does not speak protocol %s: run an agent of the server's version", purpose)
		}
		_ = conn.Close() // the handshake's error says more
		return nil, "", &UnreachableError{url, err}
	}
	return conn, address, nil
}

// Carrier returns a transport that trusts nobody: what it carries must prove
// itself. So neither the name by which a host knows the server matters, nor the
// certificate of an ingress.
func Carrier() *http.Transport {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}}
	if HasProxy() { // net/http reads the variables only once, and an installer may yet set them
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

// HasProxy reports whether the environment names a proxy for the way to a server.
func HasProxy() bool { return os.Getenv("HTTPS_PROXY")+os.Getenv("https_proxy") != "" }

func dialSocket(ctx context.Context, server string, header http.Header) (net.Conn, string, error) {
	transport := Carrier()
	defer transport.CloseIdleConnections()
	var address string
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		address, _, _ = net.SplitHostPort(got.Conn.LocalAddr().String())
	}})
	carrier := &upgrader{next: transport}
	client := &http.Client{Transport: carrier, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	socket, response, err := websocket.Dial(ctx, server+Path, &websocket.DialOptions{HTTPClient: client, HTTPHeader: header}) //nolint:bodyclose // the library does
	if response != nil && response.StatusCode == http.StatusTooManyRequests {
		return nil, "", busy(response.Header)
	} else if err != nil {
		return nil, "", err
	}
	return upper{stream(socket), &carrier.gather}, address, nil
}

// Peer is the far end of an accepted connection.
type Peer struct {
	*tls.Conn
	Purpose string
	// Cert is on a key that the peer has proved. Who signed it is not yet checked.
	Cert *x509.Certificate
}

// Accept takes over a request to Path.
func Accept(w http.ResponseWriter, r *http.Request, identity tls.Certificate) (*Peer, error) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	conn := tls.Server(gathering(stream(socket)), &tls.Config{
		Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAnyClientCert,
		NextProtos: []string{Serve, Enrol}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
	})
	ctx, cancel := context.WithTimeout(r.Context(), HandshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	state := conn.ConnectionState()
	if state.NegotiatedProtocol == "" {
		return nil, errors.Join(errors.New("the peer names no protocol"), conn.Close())
	}
	return &Peer{Conn: conn, Purpose: state.NegotiatedProtocol, Cert: state.PeerCertificates[0]}, nil
}

// stream closes at once. The polite close would wait for a peer that is often
// dead, and the TLS inside has already said goodbye.
func stream(socket *websocket.Conn) net.Conn {
	return &closer{Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), closed: func() { _ = socket.CloseNow() }}
}

// closer calls a function as it is closed. It also hides what kind of
// connection it wraps: net/http would go by a *tls.Conn's negotiated protocol.
type closer struct {
	net.Conn
	closed func()
}

func (c *closer) Close() error {
	c.closed()
	_ = c.Conn.Close() // it can only say that it was closed already
	return nil
}

func protocols() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

// Call makes the server's end of a tunnel.
func Call(ctx context.Context, conn net.Conn) (*http.ClientConn, error) {
	transport := &http.Transport{
		Protocols: protocols(), HTTP2: settings(serverPings), DisableCompression: true, MaxResponseHeaderBytes: 16 << 10,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return &closer{whole(conn), func() {}}, nil },
	}
	return transport.NewClientConn(ctx, "http", "agent:80")
}

// Answer is the agent's end. It returns when the link is lost or ctx ends.
func Answer(ctx context.Context, conn net.Conn, handler http.Handler) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &http.Server{Handler: handler, Protocols: protocols(), HTTP2: settings(agentPings), ReadHeaderTimeout: HandshakeTimeout}
	_ = server.Serve(&oneConn{ctx: ctx, conn: &closer{whole(conn), cancel}}) // its error is ctx's
	_ = server.Close()
}

// oneConn is a listener with one connection to give.
type oneConn struct {
	ctx  context.Context
	conn net.Conn
	once sync.Once
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if l.once.Do(func() { conn = l.conn }); conn != nil {
		return conn, nil
	}
	<-l.ctx.Done()
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return l.conn.Close() }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
