package capi

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	capidialect "stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const limit = time.Minute

// rig is a real API server and the controller. The test plays the providers.
type rig struct {
	client.Client
	store *teststore.Store
}

func newRig(t *testing.T) *rig {
	converter := httptest.NewTLSServer(capidialect.Webhook{})
	t.Cleanup(converter.Close)
	s := teststore.Start(t, clusterv1.AddToScheme)
	r := &rig{s.Client, s}
	definitions, err := crds.Of("capi")
	testenv.Must(t, err)
	definitions[0].Spec.Conversion = capidialect.Conversion(converter.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: converter.Certificate().Raw}))
	testenv.Must(t, errors.Join(r.Create(t.Context(), definitions[0]), store.Install(t.Context(), r)))
	testenv.Eventually(t, limit, "Clusters to be served", func() error { return r.List(t.Context(), &clusterv1.ClusterList{}) })
	return r
}

// run replaces the controller, as a restart does.
func (r *rig) run(t *testing.T, options Options) {
	r.store.Run(t, r.store.Config, func(ctx context.Context, m manager.Manager) error {
		return errors.Join(controller.Index(ctx, m), Add(m, options))
	})
}

// put applies an object as its user would, once its kind is served.
func (r *rig) put(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	testenv.Must(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), object))
	if object.GetKind() != "CustomResourceDefinition" {
		object.SetNamespace("default")
	}
	testenv.Eventually(t, limit, "a "+object.GetKind()+" to be taken", func() error {
		return r.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("user"))
	})
	return object
}

// define installs a kind whose objects may hold anything, their status too.
func (r *rig) define(t *testing.T, kind, group, labels string) {
	t.Helper()
	r.put(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s, labels: {%[3]s}},
spec: {group: %[2]s, scope: Namespaced, names: {kind: %[4]s, plural: %[1]ss},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(kind), group, labels, kind)
}

func (r *rig) edit(t *testing.T, object client.Object, patch string) {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(patch))
	testenv.Must(t, err)
	testenv.Must(t, r.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, text)))
}

// await returns a Cluster once a condition, for its present spec, has that status, and
// those words in its reason or message.
func (r *rig) await(t *testing.T, name, kind string, status metav1.ConditionStatus, words string) (live *clusterv1.Cluster) {
	t.Helper()
	return r.until(t, name, fmt.Sprint(kind, "=", status, " ", words), func(live *clusterv1.Cluster) bool {
		c := meta.FindStatusCondition(live.Status.Conditions, kind)
		return c != nil && c.Status == status && c.ObservedGeneration == live.Generation && strings.Contains(c.Reason+" "+c.Message, words)
	})
}

func (r *rig) until(t *testing.T, name, what string, reached func(*clusterv1.Cluster) bool) (live *clusterv1.Cluster) {
	t.Helper()
	testenv.Eventually(t, limit, what, func() error {
		live = &clusterv1.Cluster{}
		if testenv.Must(t, r.Get(t.Context(), named(name), live)); live.Status.ObservedGeneration != live.Generation || !reached(live) {
			return fmt.Errorf("it has %+v and %+v", live.Spec, live.Status)
		}
		return nil
	})
	return live
}

func named(name string) client.ObjectKey { return client.ObjectKey{Namespace: "default", Name: name} }

// fresh reads an object again.
func (r *rig) fresh(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func (r *rig) awaitGone(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		testenv.Eventually(t, limit, object.GetName()+" to go", func() error {
			if err := r.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
				return fmt.Errorf("it is %+v: %w", object, err)
			}
			return nil
		})
	}
}

func (r *rig) awaitImport(t *testing.T, name, image string) (native *v1.Cluster) {
	t.Helper()
	testenv.Eventually(t, limit, "the import of "+name, func() error {
		native = &v1.Cluster{}
		err := r.Get(t.Context(), named(name), native)
		if err == nil && (!isImport(native) || native.Spec.Imported.Agent.Image != image) {
			return fmt.Errorf("it is %+v", native.Spec)
		}
		return err
	})
	return native
}
