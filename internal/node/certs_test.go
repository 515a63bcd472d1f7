//go:build linux

package node_test

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

func (r *rig) newCA(at time.Time) pki.Pair {
	ca, err := pki.NewCA("test", at)
	r.must(err)
	return ca
}

// certConfig has one process and one certificate, which the machine signs if local.
func (r *rig) certConfig(ca pki.Pair, local bool, hosts ...string) (protocol.NodeConfig, protocol.Cert) {
	config := r.config("a")
	cert := protocol.Cert{Path: r.path("certs/a.pem"), Trust: r.path("etc/ca"), Request: pki.Request{Name: "a", Hosts: hosts, Life: pki.Year}}
	config.Files = append(config.Files, protocol.File{Path: cert.Trust, Content: ca.Cert})
	if local {
		cert.Signer = r.path("etc/signer")
		config.Files = append(config.Files, protocol.File{Path: cert.Signer, Content: ca.PEM()})
	}
	config.Certs = []protocol.Cert{cert}
	return config, cert
}

func (r *rig) awaitCurrent(cert protocol.Cert) {
	r.Helper()
	r.await("a current certificate", func(protocol.Report) bool {
		pair, err := tls.LoadX509KeyPair(cert.Path, cert.Path)
		return err == nil && cert.Request.Matches(pair.Leaf) && time.Since(pair.Leaf.NotBefore).Abs() < 2*time.Hour
	})
}

// plant restarts the node with a certificate that was issued some time from now.
func (r *rig) plant(ca pki.Pair, cert protocol.Cert, offset time.Duration) []byte {
	r.stop()
	pair, err := ca.Issue(cert.Request, time.Now().Add(offset))
	r.must(err)
	r.must(statefile.Write(cert.Path, pair.PEM()))
	r.restart()
	return pair.PEM()
}

func (r *rig) awaitWanted() crypto.PublicKey {
	r.Helper()
	report := r.await("a request", func(report protocol.Report) bool { return len(report.WantedCerts) == 1 })
	public, err := x509.ParsePKIXPublicKey(report.WantedCerts[0].PublicKey)
	r.must(err)
	return public
}

func (r *rig) checkPrivate() {
	for _, pattern := range []string{"certs/*", "etc/*", "*.json"} {
		paths, _ := filepath.Glob(r.path(pattern))
		if len(paths) == 0 {
			r.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.Mode() != 0o600 {
				r.Errorf("%s has mode %v", path, info.Mode())
			}
		}
	}
}

func TestCertificateIsIssuedAndRenewedLocally(t *testing.T) {
	r := newRig(t)
	ca := r.newCA(time.Now().Add(-3 * pki.Year))
	config, cert := r.certConfig(ca, true, "old.test")
	r.configure(config)
	r.awaitRun("a", 1)
	r.awaitCurrent(cert)
	r.checkPrivate()

	for _, offset := range []time.Duration{-pki.Year * 3 / 4, -2 * pki.Year, pki.Year} { // due, expired, not yet valid
		r.plant(ca, cert, offset)
		r.awaitCurrent(cert)
	}
	planted := r.plant(ca, cert, -pki.Year/2)
	r.awaitRun("a", 1)
	if !bytes.Equal(r.read(cert.Path), planted) {
		t.Error("a certificate was renewed before it was due")
	}

	config, cert = r.certConfig(ca, true, "new.test", "192.0.2.1")
	r.configure(config)
	r.awaitCurrent(cert)
	r.awaitRun("a", 1)
}

func TestSlowClockKeepsAGoodCertificate(t *testing.T) {
	r := newRig(t)
	ca := r.newCA(time.Now().Add(pki.Year))
	config, cert := r.certConfig(ca, true)
	planted := r.plant(ca, cert, pki.Year)
	r.configure(config)
	r.await("the problem", func(report protocol.Report) bool { return strings.Contains(report.Problem, "clock") })
	if !bytes.Equal(r.read(cert.Path), planted) {
		t.Error("it was replaced by one from before its CA")
	}
}

func TestCertificateIsAskedFor(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	ca := r.newCA(now.Add(-3 * pki.Year))
	config, cert := r.certConfig(ca, false, "a.test")
	r.configure(config)
	public := r.awaitWanted()
	r.checkPrivate()
	r.restart() // the key that awaits its certificate must survive
	r.awaitWanted()

	put := func(ca pki.Pair, request pki.Request, public crypto.PublicKey, at time.Time) error {
		text, err := ca.Sign(request, public, at)
		r.must(err)
		return r.PutCert(protocol.SignedCert{Path: cert.Path, PEM: text})
	}
	stranger, _, err := pki.NewKey()
	r.must(err)
	for name, err := range map[string]error{
		"another CA":    put(r.newCA(now), cert.Request, public, now),
		"other names":   put(ca, pki.Request{Name: "b", Life: pki.Year}, public, now),
		"another key":   put(ca, cert.Request, stranger.Public(), now),
		"expired":       put(ca, cert.Request, public, now.Add(-2*pki.Year)),
		"not yet valid": put(ca, cert.Request, public, now.Add(pki.Year)),
	} {
		if err == nil {
			t.Errorf("%s: it was taken", name)
		}
	}
	if exists(cert.Path) || len(r.pids("a")) > 0 {
		t.Fatal("the node went ahead without a good certificate")
	}
	for range 2 {
		r.must(put(ca, cert.Request, public, now))
	}
	r.awaitRun("a", 1)

	// One that is due still serves while its successor, on a new key, is awaited.
	r.powerOff()
	r.plant(ca, cert, -pki.Year*3/4)
	r.awaitRun("a", 2)
	if err := put(ca, cert.Request, public, now); err == nil {
		t.Error("the renewal uses the old key")
	}
	r.must(put(ca, cert.Request, r.awaitWanted(), now))
	r.awaitCurrent(cert)
}
