package crossplane

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/all"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/testenv"
	testcloud "stockman.dev/stockman/test/cloud"
	aksfake "stockman.dev/stockman/test/cloud/aks"
	eksfake "stockman.dev/stockman/test/cloud/eks"
	gkefake "stockman.dev/stockman/test/cloud/gke"
	ocifake "stockman.dev/stockman/test/cloud/oci"
)

// admit returns the native Cluster of some documents, and its Secret. It allows no finding.
func admit(t *testing.T, documents []string) (*v1.Cluster, *corev1.Secret) {
	t.Helper()
	checker, err := admission.Shared()
	testenv.Must(t, err)
	var stored []*unstructured.Unstructured
	for _, text := range documents {
		obj := &unstructured.Unstructured{}
		testenv.Must(t, yaml.Unmarshal([]byte(text), obj))
		kind, err := checker.Kind(obj.GroupVersionKind())
		testenv.Must(t, err)
		if stored = append(stored, obj); !kind.IsDialect() {
			continue
		}
		e, err := kind.Expand(obj, checker.With(dialect.Objects{}, stored))
		if testenv.Must(t, err); len(e.Errors)+len(e.Warnings)+len(e.Waits) > 0 {
			t.Fatal(e.Errors, e.Warnings, e.Waits)
		}
		for _, p := range e.Products {
			stored = append(stored, p.Object)
		}
	}
	cluster, secret := &v1.Cluster{}, &corev1.Secret{}
	testenv.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored[len(stored)-1].Object, cluster))
	testenv.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored[len(stored)-2].Object, secret))
	return cluster, secret
}

// Terraform's defaults must pass the native rules, and leave each driver with nothing to do.
func TestEachBlockIsAdmittedAndSettles(t *testing.T) {
	for name, newFake := range map[string]func(testing.TB) testcloud.Fake{
		"eks": func(t testing.TB) testcloud.Fake { return eksfake.New(t) },
		"aks": func(t testing.TB) testcloud.Fake { return aksfake.New(t) },
		"gke": func(t testing.TB) testcloud.Fake { return gkefake.New(t) },
		"oke": func(t testing.TB) testcloud.Fake { return ocifake.New(t) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fake := newFake(t)
				fake.Base().Follow(1)
				for nth, size := range []int{2, 3} {
					cluster, secret := admit(t, Manifest(fake, nth, size))
					settle(t, fake, cluster, secret)
					if pool := fake.View(name).Pools[Pool(fake)]; cloud.Minor(pool.Version) != cloud.Minor(fake.Versions()[nth]) || int(pool.Count) != size {
						t.Errorf("the cloud has %+v", fake.View(name))
					}
				}
				if name != "oke" { // okeConfig cannot import
					wantUntouchedImport(t, fake)
				}
			})
		})
	}
}

func wantUntouchedImport(t *testing.T, fake testcloud.Fake) {
	fake.MakeCluster("theirs")
	spec, documents := fake.Spec(), Manifest(fake, 0, 2)
	id := "'default:cc-" + spec.Kind() + "'"
	documents[len(documents)-1] = Object("Cluster", "theirs", "stockman.dev/cloud-credential: "+id, map[string]string{
		"eks": "eksConfigV2: [{cloudCredentialId: " + id,
		"aks": "aksConfigV2: [{cloudCredentialId: " + id + ", resourceLocation: " + aksfake.Location,
		"gke": "gkeConfigV2: [{googleCredentialSecretSecretRef: {name: gke-keys, key: id}, zone: " + gkefake.Zone + ", projectId: " + gkefake.Project,
	}[spec.Kind()]+", imported: true}]")
	before := len(fake.Base().Calls(testcloud.Mutation))
	cluster, secret := admit(t, documents)
	if settle(t, fake, cluster, secret); len(fake.Base().Calls(testcloud.Mutation)) > before {
		t.Errorf("an import called %v", fake.Base().Calls(testcloud.Mutation)[before:])
	}
}

func settle(t *testing.T, fake testcloud.Fake, cluster *v1.Cluster, secret *corev1.Secret) {
	t.Helper()
	driver, err := all.Drivers[cluster.Spec.Kind()](cloud.Account{Secret: secret.Data, HTTP: fake.Base().InProcess()})
	testenv.Must(t, err)
	var last cloud.Result
	for range 100 {
		if last, err = cloud.Pass(t.Context(), driver, cloud.Target{Cluster: cluster, ID: "c-" + cluster.Name}); err == nil && last.Settled() {
			return
		}
		time.Sleep(3 * time.Minute) // of the bubble's clock
	}
	t.Fatalf("it does not settle: %v, %+v", err, last.Changes)
}
