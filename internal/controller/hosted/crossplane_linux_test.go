package hosted

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/all"
	"stockman.dev/stockman/internal/controller"
	dialects "stockman.dev/stockman/internal/controller/dialect" //nolint:depguard // the test runs both, and they meet only in the API
	"stockman.dev/stockman/internal/dialect/crossplane"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	testcloud "stockman.dev/stockman/test/cloud"
	aksfake "stockman.dev/stockman/test/cloud/aks"
	manifests "stockman.dev/stockman/test/cloud/crossplane"
	eksfake "stockman.dev/stockman/test/cloud/eks"
	gkefake "stockman.dev/stockman/test/cloud/gke"
	ocifake "stockman.dev/stockman/test/cloud/oci"
)

// Crossplane's objects drive each cloud's real driver, through the dialect's controller and this one.
func TestCrossplane(t *testing.T) {
	r, fakes := newRig(t), []testcloud.Fake{eksfake.New(t), aksfake.New(t), gkefake.New(t), ocifake.New(t)}
	r.serveCrossplane(t, fakes)
	var clouds sync.WaitGroup
	for _, fake := range fakes {
		kind := new(fake.Spec()).Kind()
		clouds.Go(func() {
			t.Run(kind, func(t *testing.T) {
				r.testCrossplaneLife(t, fake, kind)
				if kind != "oke" { // okeConfig cannot import
					r.testCrossplaneImport(t, fake, kind)
				}
			})
		})
	}
	clouds.Wait()
}

func (r *rig) serveCrossplane(t *testing.T, fakes []testcloud.Fake) {
	r.store.Halt()
	testenv.Must(t, crossplane.Dialect.AddToScheme(r.Scheme()))
	definitions, err := crds.Of(crossplane.Dialect.Name)
	testenv.Must(t, err)
	stored := &store.Dialect{Name: crossplane.Dialect.Name, CRDs: definitions}
	testenv.Must(t, store.Survey(t.Context(), r.Client, stored))
	testenv.Must(t, store.InstallDialects(t.Context(), r.Client, stored))
	testenv.Must(t, r.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "cattle-global-data"}}))
	c := &Controller{Drivers: map[string]cloud.Open{}, pace: pace{soonest: 30 * time.Millisecond, working: 200 * time.Millisecond, settled: time.Hour, lag: 200 * time.Millisecond}}
	for _, fake := range fakes {
		kind := new(fake.Spec()).Kind()
		fake.Base().Follow(900)
		fake.Base().SetEndpoint("https://127.0.0.1:1", r.store.Config.CAData)
		c.Drivers[kind] = func(account cloud.Account) (cloud.Driver, error) {
			account.HTTP = fake.Base().InProcess()
			return all.Drivers[kind](account)
		}
	}
	r.store.Run(t, r.store.Config, func(_ context.Context, m manager.Manager) error {
		return errors.Join(c.Add(m), dialects.Add(m, dialects.Served{Dialect: crossplane.Dialect}))
	})
}

func (r *rig) applyDocuments(t *testing.T, documents ...string) (objects []client.Object) {
	t.Helper()
	for _, text := range documents {
		obj := &unstructured.Unstructured{}
		testenv.Must(t, yaml.Unmarshal([]byte(text), obj))
		testenv.Must(t, r.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("user")))
		objects = append(objects, obj)
	}
	return objects
}

// awaitManaged waits until a Crossplane Cluster and its native one pass a check.
func (r *rig) awaitManaged(t *testing.T, name, what string, check func(*xpv1.Cluster, *v1.HostedStatus, bool) bool) {
	t.Helper()
	testenv.Eventually(t, limit, what, func() error {
		managed, native, key := &xpv1.Cluster{}, &v1.Cluster{}, client.ObjectKey{Namespace: "default", Name: name}
		testenv.Must(t, r.Get(t.Context(), key, managed))
		testenv.Must(t, client.IgnoreNotFound(r.Get(t.Context(), key, native)))
		known, synced := native.Status.Hosted, managed.Status.Condition(xpv1.ConditionSynced)
		if known == nil || !check(managed, known, synced.Status == metav1.ConditionTrue && synced.ObservedGeneration == managed.Generation && known.SyncedGeneration == native.Generation) {
			return fmt.Errorf("it has %+v, and the cloud %+v", managed.Status.Conditions, known)
		}
		return nil
	})
}

func (r *rig) deleteManaged(t *testing.T, objects []client.Object) {
	t.Helper()
	for _, obj := range objects {
		testenv.Must(t, r.Client.Delete(t.Context(), obj))
	}
	// The last step is that of the controller of imported clusters, which does not run here.
	testenv.Eventually(t, limit, "the cloud to be done with", func() error {
		var native v1.Cluster
		testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(objects[len(objects)-1]), &native))
		if slices.Contains(native.Finalizers, v1.FinalizerCloud) {
			return fmt.Errorf("it has %+v", native.Status.Hosted)
		}
		return controller.LetGo(t.Context(), r.Client, &native, v1.FinalizerCluster)
	})
	for _, obj := range objects {
		testenv.Eventually(t, limit, obj.GetName()+" to go", func() error {
			err := r.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
			if testenv.Must(t, client.IgnoreNotFound(err)); err == nil {
				return fmt.Errorf("it has the finalizers %v", obj.GetFinalizers())
			}
			return nil
		})
	}
}

func (r *rig) testCrossplaneLife(t *testing.T, fake testcloud.Fake, name string) {
	empty := fake.Inventory()
	var objects []client.Object
	for nth, size := range []int{2, 3} {
		objects = r.applyDocuments(t, manifests.Manifest(fake, nth, size)...)
		want := cloud.Minor(fake.Versions()[nth])
		r.awaitManaged(t, name, "it to run "+want, func(managed *xpv1.Cluster, _ *v1.HostedStatus, synced bool) bool {
			seen, err := yaml.Marshal(managed.Status.AtProvider)
			testenv.Must(t, err)
			if key := testcloud.Shown(fake.Secret(), string(seen)); key != "" {
				t.Fatalf("atProvider has the Secret's %s", key)
			}
			return synced && strings.Contains(string(seen), want[1:]) && strings.Contains(string(seen), "shop")
		})
		if pool := fake.View(name).Pools[manifests.Pool(fake)]; cloud.Minor(pool.Version) != want || int(pool.Count) != size {
			t.Fatalf("the cloud has %+v", fake.View(name))
		}
	}
	// The credentials go first, as they do with kubectl delete -f.
	r.deleteManaged(t, objects)
	if left := fake.Inventory(); len(left) != len(empty) || slices.ContainsFunc(left, func(r testcloud.Resource) bool { return !slices.Contains(empty, r) }) {
		t.Errorf("the account has %q in place of %q", left, empty)
	}
	if err := r.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name + "-cloud-credential"}, &corev1.Secret{}); !apierrors.IsNotFound(err) {
		t.Errorf("the copy of the credentials is left: %v", err)
	}
}

// The credential is a Secret of Rancher's, whose keys are bad until they are rotated.
func (r *rig) testCrossplaneImport(t *testing.T, fake testcloud.Fake, kind string) {
	name, id, spec := kind+"-theirs", "cattle-global-data:cc-"+kind, fake.Spec()
	fake.MakeCluster(name)
	changes := len(fake.Base().Calls(testcloud.Mutation))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "cattle-global-data", Name: "cc-" + kind}, StringData: map[string]string{}}
	good := map[string][]byte{}
	for key, value := range fake.Secret() {
		key = map[string]string{"eks": "amazonec2", "aks": "azure", "gke": "google"}[kind] + "credentialConfig-" + strings.NewReplacer("ID", "Id", "key.json", "authEncodedJson").Replace(key)
		secret.StringData[key], good[key] = "expired", value
	}
	testenv.Must(t, r.Create(t.Context(), secret))
	testenv.Must(t, r.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, StringData: map[string]string{"id": id}}))
	block := map[string]string{
		"eks": "eksConfigV2: [{imported: true, cloudCredentialId: '" + id + "', nodeGroups: [{name: main}]}]",
		"aks": "aksConfigV2: [{imported: true, cloudCredentialId: '" + id + "', resourceLocation: " + spec.Hosted().Location + ", nodePools: [{name: main}]}]",
		"gke": "gkeConfigV2: [{imported: true, googleCredentialSecretSecretRef: {name: " + name + ", key: id}, zone: " + gkefake.Zone + ", projectId: " + gkefake.Project + ", nodePools: [{name: main}]}]",
	}[kind]
	objects := r.applyDocuments(t, manifests.Object("Cluster", name, "stockman.dev/cloud-credential: '"+id+"'", block))
	r.awaitManaged(t, name, "its keys to be refused", func(_ *xpv1.Cluster, known *v1.HostedStatus, _ bool) bool {
		return slices.ContainsFunc(known.WaitingFor, func(w v1.Wait) bool {
			return w.Reason == string(cloud.NoCredentials) || w.Reason == string(cloud.Denied)
		})
	})
	secret.Data, secret.StringData = good, nil
	testenv.Must(t, r.Update(t.Context(), secret))
	r.awaitManaged(t, name, "it to report both pools", func(managed *xpv1.Cluster, _ *v1.HostedStatus, synced bool) bool {
		seen, err := yaml.Marshal(managed.Status.AtProvider)
		testenv.Must(t, err)
		return synced && strings.Contains(string(seen), "name: theirs") && strings.Contains(string(seen), "imported: true")
	})
	r.deleteManaged(t, objects)
	if made := fake.Base().Calls(testcloud.Mutation)[changes:]; len(made) > 0 || len(fake.View(name).Pools) != 2 {
		t.Errorf("an import called %v, and left %+v", made, fake.View(name))
	}
}
