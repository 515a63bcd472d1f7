package capi

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"stockman.dev/stockman/internal/dialect/fate/fatetest"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t failer, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(what + " (-want +got):\n" + diff)
	}
}

// cluster is the Cluster default/prod, with the rest of it in YAML.
func cluster(t *testing.T, version, rest string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: fatetest.Parse(t, rest).(fields)}
	u.SetGroupVersionKind(clusterKind.WithVersion(version))
	if u.GetName() == "" {
		u.SetName("prod")
	}
	u.SetNamespace("default")
	return u
}

// in converts a copy of u, through JSON as the store does.
func in(t failer, version string, u *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	u = u.DeepCopy()
	must(t, convert(u, clusterKind.WithVersion(version).GroupVersion(), nil))
	out := &unstructured.Unstructured{}
	must(t, recode(u, out))
	return out
}

func field(u *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(path, ".")...)
	return value
}

// draw makes a value of the right types, in which any field may be absent or zero.
func draw(t *rapid.T, name string, s fatetest.Schema) any {
	pick := func(values ...any) any { return rapid.SampledFrom(values).Draw(t, name) }
	switch {
	case s.Format == "date-time":
		return pick("2026-01-02T03:04:05Z", "2026-01-02T03:04:05.678+01:00")
	case s.XIntOrString:
		return pick(int64(1), "10%")
	case s.Type == "boolean":
		return pick(false, true)
	case s.Type == "integer":
		return pick(int64(0), int64(1), int64(6443))
	case s.Type == "array":
		items := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			items = append(items, draw(t, name, *s.Items.Schema))
		}
		return items
	case s.Type == "object":
		object, properties := fields{}, s.Properties
		if s.AdditionalProperties != nil {
			properties = map[string]fatetest.Schema{"a": *s.AdditionalProperties.Schema, "b": *s.AdditionalProperties.Schema}
		}
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			if rapid.IntRange(0, 2).Draw(t, "has "+key) > 0 {
				object[key] = draw(t, key, properties[key])
			}
		}
		return object
	case strings.HasSuffix(strings.ToLower(name), "timeout"):
		return pick("0s", "90s", "1.5s")
	case name == "apiVersion":
		return pick("", "v1", "rke.cattle.io/v1", "example.com/v1alpha1", "example.com/v1beta2", "a/b/c")
	case name == "apiGroup":
		return pick("", "rke.cattle.io", "example.com")
	case name == "type":
		return pick("Ready", "ControlPlaneReady", "ControlPlaneInitialized")
	case name == "status":
		return pick("True", "False")
	}
	return pick("", "default", "other")
}

func drawer(t *testing.T) func(*rapid.T, string) *unstructured.Unstructured {
	schemas := map[string]*fatetest.Schema{}
	for _, version := range versions {
		schemas[version] = fatetest.SchemaOf(t, "capi", clusterKind.WithVersion(version))
	}
	return func(rt *rapid.T, version string) *unstructured.Unstructured {
		u := cluster(t, version, "{}")
		for _, key := range []string{"spec", "status"} {
			if rapid.IntRange(0, 9).Draw(rt, "has "+key) > 0 {
				u.Object[key] = draw(rt, key, schemas[version].Properties[key])
			}
		}
		if rapid.Bool().Draw(rt, "annotated") {
			u.SetAnnotations(map[string]string{"team": "shop"})
		}
		return u
	}
}

func TestEveryVersionComesBackThroughAnyOthers(t *testing.T) {
	drawCluster := drawer(t)
	rapid.Check(t, func(t *rapid.T) {
		for _, version := range versions {
			written := drawCluster(t, version)
			u := written
			for _, through := range rapid.SliceOfN(rapid.SampledFrom(versions), 1, 4).Draw(t, "through") {
				u = in(t, through, u)
			}
			same(t, "what came back", written.Object, in(t, version, u).Object)
		}
	})
}

// The edit replaces all that its version shows, and keeps the annotation.
func TestAnEditInAnotherVersionAlwaysStands(t *testing.T) {
	drawCluster := drawer(t)
	rapid.Check(t, func(t *rapid.T) {
		first, second := rapid.SampledFrom(versions).Draw(t, "first"), rapid.SampledFrom(versions).Draw(t, "second")
		before, edit := in(t, second, drawCluster(t, first)), drawCluster(t, second)
		for _, key := range []string{"spec", "status"} {
			was, _ := before.Object[key].(fields)
			now, _ := edit.Object[key].(fields)
			for _, name := range slices.Sorted(maps.Keys(was)) {
				if now != nil && rapid.Bool().Draw(t, "keep "+name) {
					now[name] = was[name]
				}
			}
		}
		edit.SetAnnotations(before.GetAnnotations())
		after := in(t, second, in(t, first, edit))
		same(t, "the spec", edit.Object["spec"], after.Object["spec"])
		same(t, "the status", edit.Object["status"], after.Object["status"])
	})
}

const refs = `
spec:
  controlPlaneRef: {apiVersion: example.com/v1alpha1, kind: Plane, name: a, uid: "123", fieldPath: spec, resourceVersion: "7"}
  infrastructureRef: {apiVersion: example.com/v1alpha1, kind: Ground, name: a, uid: "456"}
  controlPlaneEndpoint: {host: "", port: 0}
  clusterNetwork: {serviceDomain: "", apiServerPort: 0, pods: {cidrBlocks: []}}
`

func TestAReferenceKeepsItsDetailsUntilItIsChanged(t *testing.T) {
	written := cluster(t, v1alpha3, refs)
	u := in(t, stored, written)
	same(t, "what is stored", fatetest.Parse(t, `
controlPlaneRef: {apiGroup: example.com, kind: Plane, name: a}
infrastructureRef: {apiGroup: example.com, kind: Ground, name: a}`), u.Object["spec"])
	same(t, "v1beta1", written.Object["spec"], in(t, v1beta1, u).Object["spec"])

	must(t, unstructured.SetNestedField(u.Object, "b", "spec", "controlPlaneRef", "name"))
	var typed clusterv1.Cluster
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed))
	same(t, "the changed one", corev1.ObjectReference{Kind: "Plane", Name: "b"}, ControlPlaneRef(&typed))
	same(t, "the other", corev1.ObjectReference{APIVersion: "example.com/v1alpha1", Kind: "Ground", Name: "a", UID: "456"}, InfrastructureRef(&typed))

	must(t, convert(u, clusterKind.WithVersion(v1alpha3).GroupVersion(), func(schema.GroupKind) string { return "v7" }))
	same(t, "the changed one", fatetest.Parse(t, "{apiVersion: example.com/v7, kind: Plane, name: b, namespace: default}"), field(u, "spec.controlPlaneRef"))
	same(t, "the other", field(written, "spec.infrastructureRef"), field(u, "spec.infrastructureRef"))
}

func TestOlderVersionsShowTheStatusInTheirOwnFields(t *testing.T) {
	const older = `
conditions: [{type: ControlPlaneReady, status: "False", severity: Warning, reason: Down, lastTransitionTime: "2026-01-02T03:04:05Z"}]
failureReason: CreateError
failureMessage: no quota
`
	u := cluster(t, stored, `
status:
  phase: Failed
  observedGeneration: 3
  initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}
  failureDomains: [{name: a, controlPlane: true}]
  conditions: [{type: Available, status: "False", reason: Down, message: "", lastTransitionTime: "2026-01-02T03:04:05Z"}]`)
	must(t, unstructured.SetNestedField(u.Object, fatetest.Parse(t, older), "status", "deprecated", "v1beta1"))
	want := fatetest.Parse(t, older+`
phase: Failed
observedGeneration: 3
infrastructureReady: true
controlPlaneInitialized: true
controlPlaneReady: false
failureDomains: {a: {controlPlane: true}}`).(fields)
	same(t, "v1alpha3", want, in(t, v1alpha3, u).Object["status"])

	delete(want, "controlPlaneInitialized")
	want["v1beta2"] = fields{"conditions": field(u, "status.conditions")}
	same(t, "v1beta1", want, in(t, v1beta1, u).Object["status"])
}

func TestAnAnnotationThatDoesNotFitTheObjectIsIgnored(t *testing.T) {
	for name, annotation := range map[string]string{
		"garbled":           `{"format":`,
		"a later format":    `{"format":2,"parts":{"v1beta2/availabilityGates":{"availabilityGates":[{"conditionType":"A"}]}}}`,
		"of the wrong type": `{"format":1,"parts":{"v1beta2/availabilityGates":{"availabilityGates":5}}}`,
		"another object":    `{"format":1,"parts":{"v1beta2/controlPlaneRef":{"controlPlaneRef":{"apiGroup":"example.com","kind":"Plane","name":"b"}}}}`,
		"another field":     `{"format":1,"parts":{"v1beta2/topology":{"paused":true}}}`,
	} {
		u := cluster(t, v1alpha3, refs)
		want := in(t, stored, u)
		u.SetAnnotations(map[string]string{AnnotationConversion: annotation})
		same(t, name, want.Object, in(t, stored, u).Object)
	}
}

func TestAStatusTooLongForTheAnnotationDoesNotStopConversion(t *testing.T) {
	message, err := json.Marshal(strings.Repeat("x", 300<<10))
	must(t, err)
	u := cluster(t, stored, `{spec: {availabilityGates: [{conditionType: A}]}, status: {conditions: [{type: A, message: `+string(message)+`}]}}`)
	same(t, "the spec", u.Object["spec"], in(t, stored, in(t, v1alpha3, u)).Object["spec"])
}
