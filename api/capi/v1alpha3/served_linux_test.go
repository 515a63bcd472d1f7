package v1alpha3_test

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

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/dialect/fate/fatetest"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func field(u *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(path, ".")...)
	return value
}

var versions = []string{"v1alpha3", "v1beta1", "v1beta2"}

// clusters gives the Clusters of one namespace in a version.
type clusters func(version string) dynamic.ResourceInterface

// serve starts a real API server that calls the conversion webhook.
func serve(t *testing.T) clusters {
	s := teststore.Start(t)
	config, c := s.Config, s.Client
	webhook := httptest.NewTLSServer(capi.Webhook{Mapper: c.RESTMapper()})
	t.Cleanup(webhook.Close)

	definitions, err := crds.Of("capi")
	testenv.Must(t, err)
	definitions[0].Spec.Conversion = capi.Conversion(webhook.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	testenv.Must(t, c.Create(t.Context(), definitions[0]))
	api, err := dynamic.NewForConfig(config)
	testenv.Must(t, err)
	in := func(version string) dynamic.ResourceInterface {
		return api.Resource(schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: version, Resource: "clusters"}).Namespace("default")
	}
	var last error
	if err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, last = in(versions[0]).List(ctx, metav1.ListOptions{})
		return last == nil, nil
	}); err != nil {
		t.Fatal(errors.Join(err, last))
	}
	return in
}

// The specs hold what the stored version cannot, or the older ones.
const (
	olderSpec = `
paused: false
clusterNetwork: {pods: {cidrBlocks: [10.42.0.0/16]}, services: {cidrBlocks: []}}
controlPlaneRef: {apiVersion: example.com/v1alpha1, kind: Plane, name: a, uid: "123", fieldPath: spec, resourceVersion: "7"}
infrastructureRef: {apiVersion: example.com/v1alpha1, kind: Ground, name: a, namespace: default}`
	newerSpec = `
paused: false
clusterNetwork: {pods: {cidrBlocks: [10.42.0.0/16]}}
availabilityGates: [{conditionType: Backed, polarity: Negative}, {conditionType: Audited}]
controlPlaneRef: {apiGroup: example.com, kind: Plane, name: a}
infrastructureRef: {apiGroup: apps, kind: Deployment, name: a}`
)

// gitOps keeps one Cluster as its manifest says.
type gitOps struct {
	*testing.T
	in             clusters
	version        string
	serverSide     bool
	manifest, last *unstructured.Unstructured
}

func (g *gitOps) get(version string) *unstructured.Unstructured {
	g.Helper()
	u, err := g.in(version).Get(g.Context(), g.manifest.GetName(), metav1.GetOptions{})
	testenv.Must(g.T, err)
	return u
}

func (g *gitOps) patch(version, text string, subresource ...string) {
	g.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	testenv.Must(g.T, err)
	_, err = g.in(version).Patch(g.Context(), g.manifest.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "other-" + version}, subresource...)
	testenv.Must(g.T, err)
}

// apply does what kubectl's does, on one side or the other.
func (g *gitOps) apply() *unstructured.Unstructured {
	g.Helper()
	var u *unstructured.Unstructured
	var err error
	switch api, name := g.in(g.version), g.manifest.GetName(); {
	case g.serverSide:
		u, err = api.Apply(g.Context(), name, g.manifest, metav1.ApplyOptions{FieldManager: "git"})
	case g.last == nil:
		u, err = api.Create(g.Context(), g.manifest, metav1.CreateOptions{FieldManager: "git"})
	default:
		text := func(u *unstructured.Unstructured) []byte {
			data, err := u.MarshalJSON()
			testenv.Must(g.T, err)
			return data
		}
		var patch []byte
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(text(g.last), text(g.manifest), text(g.get(g.version)))
		testenv.Must(g.T, err)
		u, err = api.Patch(g.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "git"})
	}
	testenv.Must(g.T, err)
	g.last = g.manifest.DeepCopy()
	return u
}

// settled fails on drift, and on a second apply that writes anything.
func (g *gitOps) settled(when string) {
	g.Helper()
	before := g.get(g.version)
	for key, want := range g.manifest.Object["spec"].(map[string]any) {
		same(g.T, key+" "+when, want, field(before, "spec."+key))
	}
	same(g.T, "the Cluster, applied again "+when, before, g.apply())
}

func (g *gitOps) run() {
	isNewest := g.version == "v1beta2"
	created := g.apply()
	same(g.T, "the spec", g.manifest.Object["spec"], created.Object["spec"])
	g.settled("when new")

	// The controller's writes.
	g.patch("v1beta2", "spec: {controlPlaneEndpoint: {host: 192.0.2.1, port: 6443}}")
	g.patch("v1beta2", `
status:
  initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}
  conditions: [{type: Available, status: "False", reason: Down, message: "", lastTransitionTime: "2026-01-02T03:04:05Z"}]
  deprecated: {v1beta1: {conditions: [{type: ControlPlaneReady, status: "False", severity: Warning, lastTransitionTime: "2026-01-02T03:04:05Z"}]}}`, "status")
	g.settled("after the controller wrote")
	status := g.get("v1beta2").Object["status"].(map[string]any)
	for _, version := range versions {
		g.patch(version, "status: {phase: Pending}", "status")
		g.patch(version, "{metadata: {labels: {"+version+": a}}}")
		g.patch(version, "status: {phase: Provisioned}", "status")
		status["phase"] = "Provisioned"
		same(g.T, "the status after a write in "+version, status, g.get("v1beta2").Object["status"])
		g.settled("after a write in " + version)
	}
	for _, version := range versions {
		g.watch(version, created.GetResourceVersion())
	}

	spec := g.manifest.Object["spec"].(map[string]any)
	delete(spec, "paused")
	delete(spec, "clusterNetwork")
	if isNewest {
		spec["availabilityGates"] = fatetest.Parse(g, "[{conditionType: Backed}]")
	}
	delete(spec["controlPlaneRef"].(map[string]any), "uid")
	u := g.apply()
	unstructured.RemoveNestedField(u.Object, "spec", "controlPlaneEndpoint")
	same(g.T, "the spec with fields taken out", spec, u.Object["spec"])
	same(g.T, "the status", status, g.get("v1beta2").Object["status"])
	g.settled("with fields taken out")

	if isNewest {
		same(g.T, "the version of an installed kind", "apps/v1", field(g.get("v1beta1"), "spec.infrastructureRef.apiVersion"))
		g.patch("v1alpha3", "spec: {controlPlaneRef: {name: b}}")
	} else {
		g.patch("v1beta2", "spec: {controlPlaneRef: {name: b}}")
	}
	for _, version := range versions {
		same(g.T, "the edited name in "+version, "b", field(g.get(version), "spec.controlPlaneRef.name"))
	}
}

// watch follows the Cluster from its creation to what it is now.
func (g *gitOps) watch(version, from string) {
	g.Helper()
	now := g.get(version)
	w, err := g.in(version).Watch(g.Context(), metav1.ListOptions{
		FieldSelector: "metadata.name=" + now.GetName(), ResourceVersion: from, TimeoutSeconds: new(int64(60)),
	})
	testenv.Must(g.T, err)
	defer w.Stop()
	for event := range w.ResultChan() {
		if u, ok := event.Object.(*unstructured.Unstructured); ok && u.GetResourceVersion() == now.GetResourceVersion() {
			same(g.T, "what a watch saw in "+version, now, u)
			return
		}
	}
	g.Fatalf("a watch in %s did not see the last write", version)
}

func TestEachVersionReadsBackAsItWasApplied(t *testing.T) {
	in := serve(t)
	for _, version := range versions {
		for _, side := range []string{"client", "server"} {
			name := version + "-" + side
			t.Run(name, func(t *testing.T) {
				spec := olderSpec
				if version == "v1beta2" {
					spec = newerSpec
				}
				manifest := fatetest.Parse(t, fmt.Sprintf("{apiVersion: cluster.x-k8s.io/%s, kind: Cluster, metadata: {name: %s}}", version, name)).(map[string]any)
				manifest["spec"] = fatetest.Parse(t, spec)
				(&gitOps{T: t, in: in, version: version, serverSide: side == "server", manifest: &unstructured.Unstructured{Object: manifest}}).run()
			})
		}
	}

	t.Run("a manifest moves to each later version", func(t *testing.T) {
		g := &gitOps{T: t, in: in, serverSide: true}
		for i, spec := range []string{olderSpec, olderSpec, newerSpec} {
			g.version, g.manifest = versions[i], &unstructured.Unstructured{Object: map[string]any{"spec": fatetest.Parse(t, spec)}}
			g.manifest.SetGroupVersionKind(schema.GroupVersionKind{Group: "cluster.x-k8s.io", Version: g.version, Kind: "Cluster"})
			g.manifest.SetName("moving")
			same(t, "the spec in "+g.version, g.manifest.Object["spec"], g.apply().Object["spec"])
			g.settled("in " + g.version)
		}
	})
}
