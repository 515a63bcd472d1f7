//go:build linux

package node

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// pendingKeyPath holds a key while the server is asked to certify it.
func pendingKeyPath(cert protocol.Cert) string { return cert.Path + ".pending" }

// keepCerts renews what the machine can sign itself, and asks for the rest. It
// reports whether each certificate exists, even if it is due.
func (n *Node) keepCerts(config protocol.NodeConfig, now time.Time) (complete bool, err error) {
	var wanted []protocol.WantedCert
	var held []protocol.CertReport
	complete = true
	for _, cert := range config.Certs {
		pair, _ := os.ReadFile(cert.Path) // one that cannot be read is replaced
		if leaf, err := checkPair(cert, pair); err == nil && !pki.Due(leaf, now) {
			held = append(held, protocol.CertReport{Path: cert.Path, Expires: leaf.NotAfter})
			// The next renewal gets a new key.
			if err := os.Remove(pendingKeyPath(cert)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false, err
			}
			continue
		}
		if cert.Signer != "" {
			leaf, err := signHere(cert, now)
			if err != nil {
				return false, fmt.Errorf("issue %s: %w", cert.Path, err)
			}
			held = append(held, protocol.CertReport{Path: cert.Path, Expires: leaf.NotAfter})
			continue
		}
		public, err := pendingKey(cert)
		if err != nil {
			return false, fmt.Errorf("make a key for %s: %w", cert.Path, err)
		}
		wanted = append(wanted, protocol.WantedCert{Path: cert.Path, PublicKey: public})
		if _, err := tls.X509KeyPair(pair, pair); err != nil {
			complete = false
		}
	}
	n.update(func() { n.found.WantedCerts, n.found.Certs = wanted, held })
	return complete, nil
}

// checkPair checks a certificate and key against what the config asks for, all
// but their time.
func checkPair(cert protocol.Cert, pair []byte) (*x509.Certificate, error) {
	parsed, err := tls.X509KeyPair(pair, pair)
	if err != nil {
		return nil, err
	}
	if !cert.Request.Matches(parsed.Leaf) {
		return nil, errors.New("it has other names than the config asks for")
	}
	bundle, err := os.ReadFile(cert.Trust)
	if err != nil {
		return nil, err
	}
	roots, err := pki.Pool(bundle)
	if err != nil {
		return nil, err
	}
	_, err = parsed.Leaf.Verify(x509.VerifyOptions{
		Roots: roots, CurrentTime: parsed.Leaf.NotBefore.Add(time.Hour), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	return parsed.Leaf, err
}

func signHere(cert protocol.Cert, now time.Time) (*x509.Certificate, error) {
	signer, err := os.ReadFile(cert.Signer)
	if err != nil {
		return nil, err
	}
	pair, err := pki.Pair{Cert: signer, Key: signer}.Issue(cert.Request, now)
	if err != nil {
		return nil, err
	}
	// A clock that is far out must not cost a good certificate.
	leaf, err := checkPair(cert, pair.PEM())
	if err != nil {
		return nil, fmt.Errorf("%w; check this machine's clock", err)
	}
	return leaf, statefile.Write(cert.Path, pair.PEM())
}

// pendingKey returns the public half of the key that awaits a certificate.
func pendingKey(cert protocol.Cert) ([]byte, error) {
	key, _, err := statefile.Key(pendingKeyPath(cert))
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKIXPublicKey(key.Public())
}

// PutCert installs a certificate that the server has signed. One that is not
// awaited is ignored, so it is safe to receive twice.
func (n *Node) PutCert(signed protocol.SignedCert) error {
	n.applying.Lock()
	defer n.applying.Unlock()
	certs := n.Config().Certs
	at := slices.IndexFunc(certs, func(c protocol.Cert) bool { return c.Path == signed.Path })
	if at < 0 {
		return nil
	}
	cert := certs[at]
	key, err := os.ReadFile(pendingKeyPath(cert))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	pair := pki.Pair{Cert: signed.PEM, Key: key}.PEM()
	leaf, err := checkPair(cert, pair)
	if err != nil {
		return fmt.Errorf("%s: %w", cert.Path, err)
	}
	if pki.Due(leaf, time.Now()) {
		return errors.New("by this machine's clock a new certificate is not current: set the clock right, here or on the server")
	}
	if err := statefile.Write(cert.Path, pair); err != nil {
		return err
	}
	n.update(func() {
		n.found.WantedCerts = slices.DeleteFunc(slices.Clone(n.found.WantedCerts), func(w protocol.WantedCert) bool { return w.Path == cert.Path })
	})
	poke(n.dirty)
	return nil
}
