// Package enrol decides who an agent is. It trades a join token for a
// certificate on the agent's own key, and recognises that certificate later.
package enrol

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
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
	// Cache only says which Machines are worth reading from the store. It needs Index.
	Cache client.Reader
	// CA signs agents' certificates. The store does not trust it.
	CA pki.Pair
	// Identify, if set, returns the kube-system UID of a self-managed cluster, or
	// nothing if it does not answer.
	Identify func(context.Context, *v1.Cluster) string
	// Rekeyed, if set, is told the ID of an imported Cluster whose key has been replaced.
	Rekeyed func(id string)
}

func keyDigest(proof *x509.Certificate) v1.Digest {
	return v1.Digest(digest.FromBytes(proof.RawSubjectPublicKeyInfo))
}

func holds(machine *v1.Machine, key v1.Digest) bool {
	return machine.Status.Identity != nil && machine.Status.Identity.PublicKeyDigest == key
}

// racing is patient, since a fleet that joins at once shares one token's status.
var racing = wait.Backoff{Steps: 60, Duration: 10 * time.Millisecond, Jitter: 20}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// Enrol answers with a certificate on the key that proof has proved. Repeating
// it with the same key uses nothing up. Only a Refusal is for the agent.
func (r *Registrar) Enrol(ctx context.Context, request protocol.Enrolment, proof *x509.Certificate, now time.Time) (protocol.Enrolled, error) {
	if request.Import != nil {
		return r.enrolCluster(ctx, request, proof, now)
	}
	find := r.claim
	if request.Machine == "" {
		find = r.join
	}
	var machine *v1.Machine
	err := retry.OnError(racing, lostRace, func() (err error) {
		machine, err = find(ctx, request, keyDigest(proof), now)
		return err
	})
	if err != nil {
		return protocol.Enrolled{}, err
	}
	subject := strings.Join([]string{machine.Namespace, machine.Name, machine.ID()}, "/")
	cert, err := r.CA.Sign(pki.Request{Name: subject, Client: true, Life: certLife}, proof.PublicKey, now)
	return protocol.Enrolled{Cert: cert, Machine: machine.Name, Cluster: machine.Spec.ClusterName}, err
}

// claim enrols an agent that names its Machine.
func (r *Registrar) claim(ctx context.Context, request protocol.Enrolment, key v1.Digest, now time.Time) (*v1.Machine, error) {
	machine := &v1.Machine{}
	if err := r.get(ctx, request.Namespace, request.Machine, machine); err != nil || holds(machine, key) {
		return machine, err
	}
	token, err := r.token(ctx, request)
	if err != nil {
		return nil, err
	}
	return machine, r.redeem(ctx, token, machine, key, now)
}

func (r *Registrar) get(ctx context.Context, namespace, name string, into client.Object) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errUnknown
	}
	switch err := r.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into); {
	case apierrors.IsNotFound(err):
		return errUnknown
	case err != nil:
		return errStore
	}
	return nil
}

// token returns the JoinToken whose secret the request holds.
func (r *Registrar) token(ctx context.Context, request protocol.Enrolment) (*v1.JoinToken, error) {
	name, secret := splitToken(request.Token)
	token := &v1.JoinToken{}
	if err := r.get(ctx, request.Namespace, name, token); err != nil {
		return nil, err
	}
	if err := checkSecret(token, secret); err != nil {
		return nil, err
	} else if token.Spec.ClusterAgent && request.Import == nil {
		return nil, errOtherMachine
	}
	return token, nil
}

// redeem counts the use before it grants the identity, so that a crash between
// the two can never give a use for free.
func (r *Registrar) redeem(ctx context.Context, token *v1.JoinToken, machine *v1.Machine, key v1.Digest, now time.Time) error {
	use := v1.TokenUse{MachineName: machine.Name, MachineUID: machine.UID, PublicKeyDigest: key}
	if err := checkLimits(token, machine, use, now); err != nil {
		return err
	}
	if err := r.count(ctx, token, use); err != nil {
		return err
	}
	machine.Status.Identity = &v1.MachineIdentity{ID: record.NewID("m"), PublicKeyDigest: key}
	return r.Client.Status().Update(ctx, machine)
}

func (r *Registrar) count(ctx context.Context, token *v1.JoinToken, use v1.TokenUse) error {
	switch at := counted(token, use); {
	case at < 0:
		token.Status.UsedBy = append(token.Status.UsedBy, use)
	case token.Status.UsedBy[at] == use:
		return nil
	default:
		token.Status.UsedBy[at] = use
	}
	return r.Client.Status().Update(ctx, token)
}

// Recognise returns the Machine that a certificate belongs to. One that has
// left its cluster still counts, since its agent has yet to be told to uninstall.
func (r *Registrar) Recognise(ctx context.Context, cert *x509.Certificate, now time.Time) (*v1.Machine, error) {
	key, id, err := r.subject(cert, "", now)
	if err != nil {
		return nil, err
	}
	var machine v1.Machine
	if err := r.Client.Get(ctx, key, &machine); err != nil {
		return nil, err
	}
	if identity := machine.Status.Identity; identity == nil || *identity != (v1.MachineIdentity{ID: id, PublicKeyDigest: keyDigest(cert)}) {
		return nil, fmt.Errorf("agent %s is no longer machine %s", id, machine.Name)
	}
	return &machine, nil
}

// subject verifies a certificate, and returns the object and the ID that it names.
func (r *Registrar) subject(cert *x509.Certificate, prefix string, now time.Time) (key client.ObjectKey, id string, err error) {
	roots, err := pki.Pool(r.CA.Cert)
	if err != nil {
		return key, "", err
	}
	if _, err := cert.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		return key, "", err
	}
	name, ok := strings.CutPrefix(cert.Subject.CommonName, prefix)
	parts := strings.Split(name, "/")
	if !ok || len(parts) != 3 {
		return key, "", errors.New("not an agent's certificate")
	}
	return client.ObjectKey{Namespace: parts[0], Name: parts[1]}, parts[2], nil
}
