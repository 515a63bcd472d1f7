// Package enrol decides who an agent is. It trades a join token for a
// certificate on the agent's own key, and recognises that certificate later.
package enrol

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

// certLife can be short, since an expired certificate's key enrols again.
const certLife = 90 * 24 * time.Hour

// Registrar enrols and recognises agents.
type Registrar struct {
	// Client must not read from a cache, or a revoked token would still work.
	Client client.Client
	// CA signs agents' certificates. The store does not trust it.
	CA pki.Pair
}

func keyDigest(proof *x509.Certificate) v1.Digest {
	return v1.Digest(digest.FromBytes(proof.RawSubjectPublicKeyInfo))
}

// Enrol returns a certificate on the key that proof has proved. Repeating it
// with the same key uses nothing up. An error's text is fit for the agent.
func (r *Registrar) Enrol(ctx context.Context, request protocol.Enrolment, proof *x509.Certificate, now time.Time) ([]byte, error) {
	name, secret := splitToken(request.Token)
	for _, part := range []string{request.Namespace, request.Machine} {
		if len(validation.IsDNS1123Subdomain(part)) > 0 {
			return nil, errUnknown
		}
	}
	var machine v1.Machine
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		machine = v1.Machine{} // without the identity that a lost race gave it
		if err := r.get(ctx, request.Namespace, request.Machine, &machine); err != nil {
			return err
		}
		if identity := machine.Status.Identity; identity != nil && identity.PublicKey == keyDigest(proof) {
			if machine.Released() {
				return errRemoved
			}
			return nil
		}
		return r.redeem(ctx, name, secret, &machine, keyDigest(proof), now)
	})
	if err != nil {
		return nil, err
	}
	subject := strings.Join([]string{machine.Namespace, machine.Name, machine.Status.Identity.ID}, "/")
	return r.CA.Sign(pki.Request{Name: subject, Client: true, Life: certLife}, proof.PublicKey, now)
}

func (r *Registrar) get(ctx context.Context, namespace, name string, into client.Object) error {
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into); {
	case apierrors.IsNotFound(err):
		return errUnknown
	case err != nil:
		return errors.New("the server's store does not answer")
	}
	return nil
}

// redeem counts the use before it grants the identity, so that a crash between
// the two can never give a use for free.
func (r *Registrar) redeem(ctx context.Context, name, secret string, machine *v1.Machine, key v1.Digest, now time.Time) error {
	var token v1.JoinToken
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errUnknown
	}
	if err := r.get(ctx, machine.Namespace, name, &token); err != nil {
		return err
	}
	if err := checkSecret(&token, secret); err != nil {
		return err
	}
	use := v1.TokenUse{MachineName: machine.Name, MachineUID: machine.UID, PublicKey: key}
	if err := checkLimits(&token, machine, use, now); err != nil {
		return err
	}
	if !slices.Contains(token.Status.UsedBy, use) {
		token.Status.UsedBy = append(token.Status.UsedBy, use)
		if err := r.Client.Status().Update(ctx, &token); err != nil {
			return err
		}
	}
	machine.Status.Identity = &v1.MachineIdentity{ID: record.NewID("m"), PublicKey: key}
	return r.Client.Status().Update(ctx, machine)
}

// Recognise returns the Machine that a certificate belongs to.
func (r *Registrar) Recognise(ctx context.Context, cert *x509.Certificate, now time.Time) (*v1.Machine, error) {
	roots, err := pki.Pool(r.CA.Cert)
	if err != nil {
		return nil, err
	}
	if _, err := cert.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		return nil, err
	}
	parts := strings.Split(cert.Subject.CommonName, "/")
	if len(parts) != 3 {
		return nil, errors.New("not an agent's certificate")
	}
	var machine v1.Machine
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: parts[0], Name: parts[1]}, &machine); err != nil {
		return nil, err
	}
	if identity := machine.Status.Identity; identity == nil || *identity != (v1.MachineIdentity{ID: parts[2], PublicKey: keyDigest(cert)}) || machine.Released() {
		return nil, fmt.Errorf("agent %s is no longer machine %s", parts[2], machine.Name)
	}
	return &machine, nil
}
