package carry_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/testenv"
)

// newStore gives out UIDs and generations as an API does, and fails on an owner that it
// lacks, for which the garbage collector would delete the object.
func newStore(t rapid.TB) client.Client {
	scheme := runtime.NewScheme()
	testenv.Must(t, corev1.AddToScheme(scheme))
	testenv.Must(t, v1.AddToScheme(scheme))
	made := map[types.UID]bool{}
	check := func(o client.Object) {
		for _, owner := range o.GetOwnerReferences() {
			if !made[owner.UID] {
				t.Errorf("%s is written with the unknown owner %s", o.GetName(), owner.Name)
			}
		}
	}
	return fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1.Cluster{}).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			check(o)
			o.SetUID(uuid.NewUUID())
			o.SetGeneration(1)
			made[o.GetUID()] = true
			delete(o.(*carry.Object).Object, "status")
			return c.Create(ctx, o, options...)
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			check(o)
			o.SetGeneration(1)
			return c.Update(ctx, o, options...)
		},
	}).Build()
}

func carried(t rapid.TB, store client.Client, typed ...client.Object) (all []*carry.Object) {
	for _, one := range typed {
		o, err := carry.Of(store.Scheme(), one)
		testenv.Must(t, err)
		all = append(all, o)
	}
	return all
}

func TestLinksSurviveInAnyOrderAndInCycles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, n := newStore(t), rapid.IntRange(1, 4).Draw(t, "objects")
		uids := []types.UID{uuid.NewUUID(), uuid.NewUUID(), uuid.NewUUID(), uuid.NewUUID()}
		var secrets []client.Object
		var owners, named []int
		for i := range n {
			owners, named = append(owners, rapid.IntRange(0, n-1).Draw(t, "owner")), append(named, rapid.IntRange(0, n-1).Draw(t, "named"))
			secrets = append(secrets, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("s", i), UID: uids[i], OwnerReferences: []metav1.OwnerReference{
					{APIVersion: "v1", Kind: "Secret", Name: "owner", UID: uids[owners[i]]}, {APIVersion: "v1", Kind: "Secret", Name: "gone", UID: uuid.NewUUID()},
				}},
				Data: map[string][]byte{"text": []byte("\xff" + uids[named[i]] + "/rest")},
			})
		}
		for range rapid.IntRange(1, 2).Draw(t, "times") {
			testenv.Must(t, carry.Put(t.Context(), store, carried(t, store, secrets...)))
		}
		var now corev1.SecretList
		testenv.Must(t, store.List(t.Context(), &now))
		for i, s := range now.Items {
			if len(s.OwnerReferences) != 1 || s.OwnerReferences[0].UID != now.Items[owners[i]].UID || string(s.Data["text"]) != string("\xff"+now.Items[named[i]].UID+"/rest") {
				t.Errorf("%s has the owners %v and the data %q", s.Name, s.OwnerReferences, s.Data)
			}
		}
		if len(now.Items) != n {
			t.Errorf("there are %d of %d", len(now.Items), n)
		}
	})
}

func TestAStatusKeepsItsMeaningAndADeletionGoesOn(t *testing.T) {
	store := newStore(t)
	addon := &v1.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: uuid.NewUUID(), Generation: 7}}
	cluster := &v1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c", UID: uuid.NewUUID(), Generation: 3, DeletionTimestamp: new(metav1.Now()), Finalizers: []string{v1.FinalizerCluster}},
		Status: v1.ClusterStatus{
			ID: "c-1", ObservedGeneration: 3, Hosted: &v1.HostedStatus{SyncedGeneration: 1},
			Addons: []v1.ClusterAddon{{Name: "a", UID: string(addon.UID), Generation: 7}},
		},
	}
	testenv.Must(t, carry.Put(t.Context(), store, carried(t, store, cluster, addon)))
	var c v1.Cluster
	testenv.Must(t, store.Get(t.Context(), client.ObjectKeyFromObject(cluster), &c))
	testenv.Must(t, store.Get(t.Context(), client.ObjectKeyFromObject(addon), addon))
	want := v1.ClusterStatus{
		ID: "c-1", ObservedGeneration: 1, Hosted: &v1.HostedStatus{}, // it was not in sync, though its number is the new generation
		Addons: []v1.ClusterAddon{{Name: "a", UID: string(addon.UID), Generation: 1}},
	}
	if !reflect.DeepEqual(c.Status, want) || c.DeletionTimestamp == nil {
		t.Errorf("it is %+v", c)
	}
}

func TestAnArchiveIsReadWholeOrRefused(t *testing.T) {
	from, to := blob.Dir(t.TempDir()), blob.Dir(t.TempDir())
	program := filepath.Join(t.TempDir(), "program")
	testenv.Must(t, os.WriteFile(program, []byte("a program"), 0o600))
	digest, err := from.Add(program)
	testenv.Must(t, err)
	objects := carried(t, newStore(t), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: map[string][]byte{"record": []byte(digest)}})
	archive := carry.New(carry.ClusterExport, "about", objects)
	written := func() []byte {
		var b bytes.Buffer
		testenv.Must(t, archive.Write(&b, carry.Blobs(objects, from)))
		return b.Bytes()
	}
	text := written()
	read, err := carry.Read[string](bytes.NewReader(text), carry.ClusterExport, to)
	testenv.Must(t, err)
	if _, err := to.Path(digest); err != nil || read.About != "about" || !reflect.DeepEqual(read.Objects, objects) {
		t.Errorf("it is read as %+v, and its blob: %v", read, err)
	}
	refused := func(text []byte, content carry.Content, want string) {
		t.Helper()
		if _, err := carry.Read[string](bytes.NewReader(text), content, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("of %d bytes, want %q, got %v", len(text), want, err)
		}
	}
	for size := 0; size < len(text); size += 13 {
		refused(text[:size], carry.ClusterExport, "cut short")
	}
	refused(text[:len(text)-1], carry.ClusterExport, "cut short")
	refused(text, carry.ServerBackup, "a cluster's export, not a server's backup")
	archive.Format++
	refused(written(), carry.ClusterExport, "written by a newer Stockman")
}

func FuzzRead(f *testing.F) {
	var b bytes.Buffer
	secret := &carry.Object{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "s"}}}
	testenv.Must(f, carry.New(carry.ClusterExport, "about", []*carry.Object{secret}).Write(&b, nil))
	f.Add(b.Bytes())
	f.Fuzz(func(t *testing.T, text []byte) {
		read, err := carry.Read[string](bytes.NewReader(text), carry.ClusterExport, "")
		if err == nil && slices.ContainsFunc(read.Objects, func(o *carry.Object) bool { return o.GetName() == "" || o.GetKind() == "" }) {
			t.Errorf("it has read the objects %v", read.Objects)
		}
	})
}
