//go:build linux

package agent

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/tunnel"
)

func certPath(dir string) string { return filepath.Join(dir, "agent.crt") }

// identify returns the agent's certificate, enrolling if it has no current one.
// The key is made once and saved first, so an enrolment that a crash cut short
// is simply repeated, and one whose certificate has expired needs no token.
func identify(ctx context.Context, dir string, bootstrap protocol.Bootstrap) (tls.Certificate, error) {
	key, keyPEM, err := statefile.Key(filepath.Join(dir, "agent.key"))
	if err != nil {
		return tls.Certificate{}, err
	}
	cert, _ := os.ReadFile(certPath(dir)) // with none, it enrols
	if identity, err := tls.X509KeyPair(cert, keyPEM); err == nil && !pki.Due(identity.Leaf, time.Now()) {
		return identity, nil
	}

	if cert, err = pki.SelfSign(key, pki.Request{Name: "enrolling", Client: true, Life: time.Hour}, time.Now()); err != nil {
		return tls.Certificate{}, err
	}
	proof, err := tls.X509KeyPair(cert, keyPEM)
	if err != nil {
		return tls.Certificate{}, err
	}
	if cert, err = enrol(ctx, bootstrap, proof); err != nil {
		return tls.Certificate{}, err
	}
	if err := statefile.Write(certPath(dir), cert); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, keyPEM)
}

func enrol(ctx context.Context, bootstrap protocol.Bootstrap, proof tls.Certificate) ([]byte, error) {
	conn, _, err := tunnel.Dial(ctx, bootstrap.Server, bootstrap.CA, proof, tunnel.Enrol)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(tunnel.HandshakeTimeout)), json.NewEncoder(conn).Encode(bootstrap.Enrolment)); err != nil {
		return nil, err
	}
	var answer protocol.Enrolled
	if err := json.NewDecoder(io.LimitReader(conn, protocol.MaxMessage)).Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Refusal != "" {
		return nil, errors.New("refused: " + answer.Refusal)
	}
	return answer.Cert, nil
}
