package gateway

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// Imports is what the gateway needs for cluster agents. Both parts may be left out.
type Imports struct {
	// Succession is what LoadSuccession returns.
	Succession [][]byte
	// Identify is enrol.Registrar's.
	Identify func(context.Context, *v1.Cluster) string
}

// Home is the server as cluster agents should know it.
func (g *Gateway) Home() protocol.Home {
	home := protocol.Home{CA: g.CA.Cert, Version: buildinfo.Version()}
	var err error
	if home.Server, err = g.Settings.HostsURL(); err != nil {
		home.NoServer = err.Error()
	}
	return home
}

// ServeImporting serves protocol.RouteImporting.
func (g *Gateway) ServeImporting(w http.ResponseWriter, r *http.Request, user auth.User) {
	key := objectKey(r)
	if uid := r.URL.Query().Get("uid"); uid != "" {
		cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		err := client.IgnoreNotFound(g.Store.Get(r.Context(), key, cluster))
		if err == nil {
			err = g.registrar().CheckUID(r.Context(), cluster, uid, func(first *v1.Cluster) bool {
				return g.Guard.Allow(r.Context(), user, auth.Right{Verb: "get", Resource: "clusters"}, first.Namespace, first.Name) == nil
			})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
	}
	home := g.Home()
	if home.Server == "" && r.URL.Query().Get("outside") == "true" {
		home.Server = g.Settings.URL()
	}
	_, _ = w.Write(protocol.JSON(home)) // the caller may have left
}

func (g *Gateway) registrar() *enrol.Registrar {
	return &enrol.Registrar{Client: g.Store, Cache: g.Cache, CA: g.CA, Identify: g.Imports.Identify, Rekeyed: g.Hub.Drop}
}

const (
	successionFormat = 1
	// maxSuccession is how many former CAs are kept in touch with.
	maxSuccession = 4
)

type succession struct {
	Format int `json:"format"`
	// Last is the CA of the last start.
	Last  pki.Pair `json:"last"`
	Chain [][]byte `json:"chain,omitempty"`
}

// LoadSuccession returns the certificates, newest first, by which each CA that the
// gateway once had vouches for the next. With them an agent that pins a former CA
// still connects, and can be given the present one. A former key signs once, as its
// CA is found replaced, and is then forgotten.
func LoadSuccession(ctx context.Context, store client.Client, ca pki.Pair) ([][]byte, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "gateway-ca-succession"}}
	s := succession{Format: successionFormat, Last: ca}
	_, err := controllerutil.CreateOrUpdate(ctx, store, secret, func() error {
		if held := secret.Data["succession"]; held != nil {
			s = succession{}
			if err := statefile.Decode(held, successionFormat, &s); err != nil {
				return err
			}
		}
		if !slices.Equal(s.Last.Cert, ca.Cert) {
			link, err := vouch(s.Last, ca)
			if err != nil {
				return err
			}
			s.Last, s.Chain = ca, slices.Insert(s.Chain[:min(len(s.Chain), maxSuccession-1)], 0, link)
		}
		secret.Data = map[string][]byte{"succession": protocol.JSON(s)}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	return s.Chain, nil
}

func vouch(former, next pki.Pair) ([]byte, error) {
	signer, signerErr := former.TLS()
	ca, err := pki.ParseCert(next.Cert)
	if err = errors.Join(signerErr, err); err != nil {
		return nil, err
	}
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		RawSubject: ca.RawSubject, SubjectKeyId: ca.SubjectKeyId, AuthorityKeyId: signer.Leaf.SubjectKeyId, NotBefore: ca.NotBefore, NotAfter: ca.NotAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, signer.Leaf, ca.PublicKey, signer.PrivateKey)
}
