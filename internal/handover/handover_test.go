package handover

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/testenv"
)

var prod = client.ObjectKey{Namespace: "team", Name: "prod"}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: prod.Namespace, Name: name}
}

func newServer(t *testing.T, url string, objects ...client.Object) *Server {
	scheme := runtime.NewScheme()
	testenv.Must(t, errors.Join(corev1.AddToScheme(scheme), v1.AddToScheme(scheme)))
	ca, err := pki.NewCA(url, time.Now())
	testenv.Must(t, err)
	store := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithStatusSubresource(&v1.Cluster{}, &v1.Machine{}).
		WithIndex(&v1.Machine{}, v1.ClusterNameField, func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.ClusterName} }).
		WithIndex(&v1.Operation{}, v1.ClusterNameField, func(o client.Object) []string { return []string{o.(*v1.Operation).Spec.ClusterName} }).Build()
	return &Server{Store: store, Records: store, Hub: hub.New(), Blobs: blob.Dir(t.TempDir()), CA: ca, Home: protocol.Home{Server: url, CA: ca.Cert}, Log: slog.New(slog.DiscardHandler)}
}

// origin has cluster prod, with one machine.
func origin(t *testing.T) (*Server, *v1.Cluster, *v1.Machine, *engine.Record) {
	rec, err := record.New(engine.Pin{Version: "v1.37.2"}, time.Now())
	testenv.Must(t, err)
	cluster := &v1.Cluster{ObjectMeta: named(prod.Name), Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{}}, Status: v1.ClusterStatus{ID: rec.ID}}
	m := &v1.Machine{
		ObjectMeta: named("prod-1"), Spec: v1.MachineSpec{ClusterName: prod.Name, SSH: &v1.SSHMachine{}},
		Status: v1.MachineStatus{Identity: &v1.MachineIdentity{ID: "m-1"}},
	}
	m.Spec.SSH.KeySecretRef = &v1.SecretRef{Name: "ssh"}
	s := newServer(t, "https://old", cluster, m,
		&corev1.Secret{ObjectMeta: named("ssh"), Data: map[string][]byte{"key": []byte("ours")}}, &corev1.Secret{ObjectMeta: named("unrelated")})
	testenv.Must(t, record.Of(prod).Save(t.Context(), s.Store, rec))
	return s, cluster, m, rec
}

func adopt(t *testing.T, s *Server, export *carry.Archive[Origin]) (protocol.Adopted, error) {
	var b bytes.Buffer
	testenv.Must(t, export.Write(&b, nil))
	return s.Adopt(t.Context(), &b)
}

func TestOnlyTheSameServerOpensAState(t *testing.T) {
	s, cluster, m, rec := origin(t)
	seal, hash, err := s.State(t.Context(), cluster, []v1.Machine{*m}, rec)
	testenv.Must(t, err)
	sealed, err := seal()
	testenv.Must(t, err)
	if st, err := s.open(sealed, prod, rec.ID); err != nil || st.record.ID != rec.ID || st.machines[0].ID() != "m-1" {
		t.Fatalf("it opens as %+v: %v", st, err)
	}
	m.ResourceVersion, m.Status.HostProblem, cluster.Status.ReadyMachines = "99", "a problem", 1
	if _, again, _ := s.State(t.Context(), cluster, []v1.Machine{*m}, rec); again != hash {
		t.Error("quiet: a status has changed its hash")
	}
	_, err = newServer(t, "https://other").open(sealed, prod, rec.ID)
	wantError(t, err, "was not sealed by")
	_, err = s.open(sealed, prod, "c-other")
	wantError(t, err, "was not sealed by")
	sealed[len(sealed)/2]++
	_, err = s.open(sealed, prod, rec.ID)
	wantError(t, err, "damaged")
}

func TestASummonsIsGoodOnlyForItsServerAndItsMoment(t *testing.T) {
	old, _, _, rec := origin(t)
	export, err := old.Export(t.Context(), prod)
	testenv.Must(t, err)
	adopted, err := adopt(t, newServer(t, "https://new"), export)
	testenv.Must(t, err)
	diverted := adopted.Summons
	diverted.Move.Server = "https://other"
	if err := old.Summon(t.Context(), diverted); !errors.Is(err, ErrSummons) {
		t.Errorf("one for another server: %v", err)
	}
	testenv.Must(t, old.Summon(t.Context(), adopted.Summons))
	if cluster, _, err := old.load(t.Context(), prod); err != nil || cluster.Spec.DeletionPolicy != v1.DeletionPolicyOrphan {
		t.Errorf("a deletion on the old server would still reach its hosts: %v", err)
	}
	stored := record.Of(prod)
	_, err = stored.Load(t.Context(), old.Store)
	rec.Epoch++
	testenv.Must(t, errors.Join(err, stored.Save(t.Context(), old.Store, rec)))
	if err := old.Summon(t.Context(), adopted.Summons); !errors.Is(err, ErrSummons) {
		t.Errorf("one for an export that is out of date: %v", err)
	}
}

func TestAnAdoptionWritesOverNothing(t *testing.T) {
	old, _, _, rec := origin(t)
	export, err := old.Export(t.Context(), prod)
	testenv.Must(t, err)
	for want, held := range map[string]client.Object{
		"Secret team/ssh differs":     &corev1.Secret{ObjectMeta: named("ssh"), Data: map[string][]byte{"key": []byte("theirs")}},
		"Machine team/prod-1 differs": &v1.Machine{ObjectMeta: named("prod-1"), Spec: v1.MachineSpec{ClusterName: "another"}},
		"another cluster team/prod":   &v1.Cluster{ObjectMeta: named("prod")},
		"already, as team/twin":       &v1.Cluster{ObjectMeta: named("twin"), Status: v1.ClusterStatus{ID: rec.ID}},
	} {
		s := newServer(t, "https://new", held)
		_, err := adopt(t, s, export)
		wantError(t, err, want)
		if written, _ := record.Of(prod).Load(t.Context(), s.Store); written != nil {
			t.Errorf("%s, yet the record was written", want)
		}
	}
	for _, o := range export.Objects {
		if o.GetName() == "unrelated" {
			t.Error("the export has a Secret that the cluster does not name")
		}
	}
	stray, err := old.carried(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "gateway-ca"}})
	testenv.Must(t, err)
	export.Objects = append(export.Objects, stray...)
	_, err = adopt(t, newServer(t, "https://new"), export)
	wantError(t, err, "it holds Secret stockman-system/gateway-ca")
}

func TestATakeOverForgetsOnlyMachinesThatHaveLeft(t *testing.T) {
	_, _, stays, _ := origin(t)
	left, wished := stays.DeepCopy(), &v1.Machine{ObjectMeta: named("wished")}
	left.ObjectMeta, left.Status.Identity.ID = named("left"), "m-2"
	left.Finalizers = []string{v1.FinalizerMember, v1.FinalizerHost}
	s := newServer(t, "https://restored", stays, left, wished)
	dropped, err := s.dropMachines(t.Context(), []v1.Machine{*stays, *left, *wished}, []v1.Machine{*stays})
	var now v1.MachineList
	testenv.Must(t, errors.Join(err, s.Store.List(t.Context(), &now)))
	if len(dropped) != 1 || dropped[0] != "left" || len(now.Items) != 2 {
		t.Errorf("it dropped %v, and has %v", dropped, now.Items)
	}
}
