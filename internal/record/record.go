// Package record makes clusters' records and keeps each in a Secret.
package record

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// NewID returns a random name for a cluster or a machine.
func NewID(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:12]) }

// New makes a first record, with fresh keys.
func New(pin engine.Pin, now time.Time) (*engine.Record, error) {
	r := &engine.Record{Format: engine.RecordFormat, ID: NewID("c"), Pinned: pin, Keys: map[engine.KeyUse]engine.Ring{}}
	fresh, err := Fresh(r.ID, append([]engine.KeyUse{engine.ServiceAccountKey, engine.EncryptionKey}, engine.Authorities...), now)
	for use, key := range fresh {
		r.Keys[use] = engine.Ring{key}
	}
	return r, err
}

// CAPrefix begins the name of every CA. No two have the same name, since some TLS
// libraries try only the first of a name in a bundle.
const CAPrefix = "stockman "

// Fresh makes a key for each of a cluster's named rings. With none it returns nil.
func Fresh(cluster string, uses []engine.KeyUse, now time.Time) (fresh engine.Fresh, err error) {
	for _, use := range uses {
		key := engine.Key{Name: NewID("k")}
		switch use {
		case engine.EncryptionKey:
			key.Key = make([]byte, 32)
			_, _ = rand.Read(key.Key) // documented never to fail
		case engine.ServiceAccountKey:
			key.Pair, err = signingKey()
		default:
			key.Pair, err = pki.NewCA(fmt.Sprintf("%s%s %s %s", CAPrefix, cluster, use, key.Name), now)
		}
		if err != nil {
			return nil, err
		} else if fresh == nil {
			fresh = engine.Fresh{}
		}
		fresh[use] = key
	}
	return fresh, nil
}

// signingKey is RSA, since some clouds' workload identity accepts no other signature.
func signingKey() (pki.Pair, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return pki.Pair{}, err
	}
	private, err := pki.EncodeKey(key)
	if err != nil {
		return pki.Pair{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	return pki.Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), Key: private}, err
}

// Decode reads a stored record, unless this version could not honour it.
func Decode(text []byte) (*engine.Record, error) {
	var r engine.Record
	if err := statefile.Decode(text, engine.RecordFormat, &r); err != nil {
		return nil, err
	}
	if r.Pinned.Renderer > render.Revision {
		return nil, fmt.Errorf("written by a newer Stockman (renderer %d; this one has %d): run that version", r.Pinned.Renderer, render.Revision)
	}
	if _, err := version.ParseGeneric(r.Pinned.Version); err != nil || r.ID == "" {
		return nil, errors.New("damaged: it lacks its ID or its version")
	}
	for _, use := range append([]engine.KeyUse{engine.ServiceAccountKey, engine.EncryptionKey}, engine.Authorities...) {
		if len(r.Keys[use]) == 0 {
			return nil, fmt.Errorf("damaged: it has no %s key", use)
		}
	}
	return &r, nil
}

// ErrUnusable means that a record was read, and is at fault itself.
var ErrUnusable = errors.New("cannot use the record")

const dataKey, namePrefix = "record", "record."

// Stored is the place of one cluster's record.
type Stored struct{ secret corev1.Secret }

// Of returns the place of a cluster's record.
func Of(cluster client.ObjectKey) *Stored {
	return &Stored{corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: namePrefix + cluster.Namespace + "." + cluster.Name},
		Type:       "stockman.dev/record",
	}}
}

// Key names the record's Secret.
func (s *Stored) Key() client.ObjectKey { return client.ObjectKeyFromObject(&s.secret) }

// In decodes the record in a Secret.
func In(secret *corev1.Secret) (*engine.Record, error) { return Decode(secret.Data[dataKey]) }

// ClusterOf names the Cluster whose record a Secret holds, if it holds one.
func ClusterOf(secret client.ObjectKey) (cluster client.ObjectKey, ok bool) {
	rest, ok := strings.CutPrefix(secret.Name, namePrefix)
	cluster.Namespace, cluster.Name, _ = strings.Cut(rest, ".")
	return cluster, ok && secret.Namespace == v1.SystemNamespace
}

// Load returns the record, or nil if there is none. The reader must know of the
// server's latest Save: an old record would make every agent seem ahead of the server.
func (s *Stored) Load(ctx context.Context, reader client.Reader) (*engine.Record, error) {
	if err := reader.Get(ctx, client.ObjectKeyFromObject(&s.secret), &s.secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	r, err := In(&s.secret)
	if err != nil {
		return nil, fmt.Errorf("%w in Secret %s/%s: %w", ErrUnusable, s.secret.Namespace, s.secret.Name, err)
	}
	return r, nil
}

// Save stores r, unless the record has changed since Load.
func (s *Stored) Save(ctx context.Context, writer client.Writer, r *engine.Record) error {
	s.secret.Data = map[string][]byte{dataKey: protocol.JSON(r)}
	if s.secret.ResourceVersion == "" {
		return writer.Create(ctx, &s.secret)
	}
	return writer.Update(ctx, &s.secret)
}

// Delete removes the record, if there is one.
func (s *Stored) Delete(ctx context.Context, writer client.Writer) error {
	return client.IgnoreNotFound(writer.Delete(ctx, &s.secret))
}
