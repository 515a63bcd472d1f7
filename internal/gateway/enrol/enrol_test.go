package enrol_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// scene is a worker, a token that admits it once, and a request that uses that.
type scene struct {
	*testing.T
	enrol.Registrar
	machine *v1.Machine
	token   *v1.JoinToken
	request protocol.Enrolment
	now     time.Time
}

func newScene(t *testing.T, change func(*scene)) *scene {
	s := &scene{T: t, now: time.Now()}
	s.machine = &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "m", Finalizers: []string{v1.FinalizerMember, v1.FinalizerHost}},
		Spec:       v1.MachineSpec{ClusterName: "prod", Roles: v1.Roles{v1.RoleWorker}, Join: &v1.JoinSource{}},
	}
	s.token = &v1.JoinToken{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a.token"},
		Spec:       v1.JoinTokenSpec{ClusterName: "prod", Roles: v1.Roles{v1.RoleWorker}, Uses: 1, ExpirationTime: metav1.NewTime(s.now.Add(time.Hour))},
	}
	s.request = protocol.Enrolment{Namespace: "ns", Machine: "m", Token: enrol.Seal(s.token)}
	change(s)
	scheme := runtime.NewScheme()
	var err error
	s.CA, err = pki.NewCA("gateway", s.now)
	s.must(errors.Join(err, v1.AddToScheme(scheme)))
	s.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(s.machine, s.token).WithStatusSubresource(s.machine, s.token).
		WithIndex(&v1.Machine{}, enrol.KeyField, enrol.KeyOf).
		WithIndex(&v1.Machine{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.NodeName} }).
		WithIndex(&v1.Machine{}, v1.ClusterNameField, func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.ClusterName} }).Build()
	s.Cache = s.Client
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) refused(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got %v, want %q", err, want)
	}
}

// verdict also wants the error to be final.
func (s *scene) verdict(err error, want string) {
	s.Helper()
	if s.refused(err, want); !errors.As(err, new(enrol.Refusal)) {
		s.Errorf("%v is not a Refusal", err)
	}
}

func (s *scene) parse(text []byte, err error) *x509.Certificate {
	s.Helper()
	s.must(err)
	block, _ := pem.Decode(text)
	cert, err := x509.ParseCertificate(block.Bytes)
	s.must(err)
	return cert
}

func (s *scene) newProof() *x509.Certificate {
	key, _, err := pki.NewKey()
	s.must(err)
	return s.parse(pki.SelfSign(key, pki.Request{Client: true, Life: time.Hour}, s.now))
}

func (s *scene) enrol(proof *x509.Certificate) ([]byte, error) {
	answer, err := s.Enrol(s.Context(), s.request, proof, s.now)
	return answer.Cert, err
}

func (s *scene) reload() {
	for _, o := range []client.Object{s.machine, s.token} {
		s.must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(o), o))
	}
}

func TestTokenIsLimited(t *testing.T) {
	const invalid = "not valid, or has been revoked"
	for _, c := range []struct {
		name, want string
		change     func(*scene)
	}{
		{"expired", "expired", func(s *scene) { s.now = s.now.Add(2 * time.Hour) }},
		{"used up", "used up", func(s *scene) { s.token.Status.UsedBy = []v1.TokenUse{{MachineName: "m", PublicKeyDigest: "another"}} }},
		{"another role", "roles", func(s *scene) { s.machine.Spec.Roles = v1.Roles{v1.RoleWorker, v1.RoleEtcd} }},
		{"another machine", "not for this machine", func(s *scene) { s.token.Spec.MachineName = "other" }},
		{"a local machine", "not for this machine", func(s *scene) { s.machine.Spec.Join, s.machine.Spec.Local = nil, &v1.LocalMachine{} }},
		{"an ssh machine", "not for this machine", func(s *scene) { s.machine.Spec.Join, s.machine.Spec.SSH = nil, &v1.SSHMachine{} }},
		{"another pool", "not for this machine", func(s *scene) { s.machine.Labels = map[string]string{v1.LabelPool: "other"} }},
		{"another cluster", "not for this machine", func(s *scene) { s.token.Spec.ClusterName = "test" }},
		{"a machine that is leaving", "removed", func(s *scene) { s.machine.DeletionTimestamp = new(metav1.NewTime(s.now)) }},
		{"another namespace", invalid, func(s *scene) { s.token.Namespace = "other" }},
		{"no such machine", invalid, func(s *scene) { s.request.Machine = "other" }},
		{"a path for a name", invalid, func(s *scene) { s.request.Machine = "../m" }},
		{"no token", invalid, func(s *scene) { s.request.Token = "" }},
		{"a wrong secret", invalid, func(s *scene) { s.request.Token += "A" }},
		{"what the object shows", invalid, func(s *scene) { s.request.Token = "a.token." + string(s.token.Spec.SecretDigest) }},
		{"a guessable secret", invalid, func(s *scene) {
			s.request.Token, s.token.Spec.SecretDigest = "a.token.123", v1.Digest(digest.FromString("123"))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, c.change)
			uses := len(s.token.Status.UsedBy)
			_, err := s.enrol(s.newProof())
			s.verdict(err, c.want)
			if s.reload(); s.machine.ID() != "" || len(s.token.Status.UsedBy) != uses {
				t.Error("a refusal changed the store")
			}
		})
	}
}

func TestDeletingATokenRevokesIt(t *testing.T) {
	s := newScene(t, func(*scene) {})
	s.must(s.Client.Delete(t.Context(), s.token))
	_, err := s.enrol(s.newProof())
	s.refused(err, "revoked")
}

func TestOneKeyOwnsAMachine(t *testing.T) {
	s := newScene(t, func(s *scene) { s.token.Spec.Uses = 2 })
	proof := s.newProof()
	first, again := s.parse(s.enrol(proof)), s.parse(s.enrol(proof))
	_, err := s.enrol(s.newProof())
	s.refused(err, "another agent has enrolled")
	if s.reload(); first.Subject.CommonName != again.Subject.CommonName || len(s.token.Status.UsedBy) != 1 {
		t.Errorf("it is %v and then %v, after uses %v", first.Subject, again.Subject, s.token.Status.UsedBy)
	}
	if secret := strings.TrimPrefix(s.request.Token, "a.token."); strings.Contains(string(protocol.JSON([]any{s.token, s.machine})), secret) {
		t.Error("the secret is in an object")
	}

	s.now = s.now.Add(pki.Year)
	_, err = s.Recognise(t.Context(), first, s.now)
	s.refused(err, "expired")
	renewed := s.parse(s.enrol(proof))
	if m, err := s.Recognise(t.Context(), renewed, s.now); err != nil || m.ID() != s.machine.ID() {
		t.Errorf("the renewed certificate: %v", err)
	}

	s.machine.Finalizers = []string{v1.FinalizerHost}
	s.must(errors.Join(s.Client.Update(t.Context(), s.machine), s.Client.Delete(t.Context(), s.machine)))
	if m, err := s.Recognise(t.Context(), s.parse(s.enrol(proof)), s.now); err != nil || !m.Released() {
		t.Errorf("a released machine's agent cannot be told to uninstall: %v", err)
	}

	s.reload()
	s.machine.Finalizers = nil
	s.must(s.Client.Update(t.Context(), s.machine))
	_, err = s.Recognise(t.Context(), renewed, s.now)
	s.refused(err, "not found")
	_, err = s.enrol(proof)
	s.refused(err, "not valid")
}

func TestEnrolmentResumesAfterItsUseWasCounted(t *testing.T) {
	s := newScene(t, func(*scene) {})
	proof := s.newProof()
	s.token.Status.UsedBy = []v1.TokenUse{{MachineName: "m", MachineUID: "an earlier one", PublicKeyDigest: v1.Digest(digest.FromBytes(proof.RawSubjectPublicKeyInfo))}}
	s.must(s.Client.Status().Update(t.Context(), s.token))
	_, err := s.enrol(proof)
	s.refused(err, "used up")

	s.token.Status.UsedBy[0].MachineUID = s.machine.UID
	s.must(s.Client.Status().Update(t.Context(), s.token))
	if _, err := s.Recognise(t.Context(), s.parse(s.enrol(proof)), s.now); err != nil {
		t.Error(err)
	}
}
