package capi

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate"
	"stockman.dev/stockman/internal/dialect/fate/fatetest"
)

// What the honoured fields do is tested with the controller, and with the control plane.
func TestEveryFieldHasAFate(t *testing.T) {
	for _, k := range Dialect.Kinds {
		fatetest.Covers(t, k.Fates, fatetest.SchemaOf(t, "capi", k.GroupVersionKind))
	}
}

func TestAdmission(t *testing.T) {
	scheme := runtime.NewScheme()
	must(t, Dialect.AddToScheme(scheme))
	typed := func(u *unstructured.Unstructured) dialect.Object {
		obj, err := scheme.New(u.GroupVersionKind())
		must(t, err)
		must(t, recode(u, obj))
		return obj.(dialect.Object)
	}
	paths := func(findings []fate.Finding) string {
		var all []string
		for _, f := range findings {
			all = append(all, strings.TrimPrefix(f.Field, "spec."))
		}
		return strings.Join(all, " ")
	}
	const (
		older  = "controlPlaneRef: {apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, name: prod"
		newer  = "controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane, name: prod}"
		ground = "infrastructureRef: {apiGroup: rke.cattle.io, kind: RKECluster, name: prod}"
	)
	for _, c := range []struct{ name, version, metadata, spec, oldSpec, errors, warnings string }{
		{name: "what tools write for nothing", version: v1alpha3, spec: older + `, namespace: default, uid: "1", fieldPath: ""}, infrastructureRef: {}, controlPlaneEndpoint: {host: "", port: 0}`},
		{name: "gates", version: v1beta1, spec: older + "}, availabilityGates: [{conditionType: A, polarity: Negative}]"},
		{name: "no effect", version: v1beta1, spec: older + `, fieldPath: spec, resourceVersion: "1"}`, warnings: "controlPlaneRef.fieldPath controlPlaneRef.resourceVersion"},
		{name: "topology", version: v1beta1, spec: "topology: {class: a, version: v1.37.0}", errors: "topology"},
		{name: "topology", version: stored, spec: "topology: {classRef: {name: a}, version: v1.37.0}", errors: "topology"},
		{
			name: "topology in the annotation", version: v1alpha3, spec: older + "}", errors: annotationPath,
			metadata: `annotations: {` + AnnotationConversion + `: '{"format":1,"parts":{"v1beta2/topology":{"topology":{"version":"v1"}}}}'}`,
		},
		{name: "no reference", version: stored, spec: "paused: true", errors: "spec"},
		{name: "a reference added", version: stored, spec: newer + ", " + ground, oldSpec: newer},
		{name: "a reference removed", version: stored, spec: newer, oldSpec: newer + ", " + ground, errors: "infrastructureRef"},
		{name: "another namespace", version: v1alpha3, spec: older + ", namespace: other}", errors: "controlPlaneRef.namespace"},
		{name: "only a uid", version: v1alpha3, spec: older + `}, infrastructureRef: {uid: "1"}`, errors: "infrastructureRef.apiVersion infrastructureRef.kind infrastructureRef.name"},
		{name: "no group", version: v1beta1, spec: "controlPlaneRef: {apiVersion: v1, kind: Secret, name: a}", errors: "controlPlaneRef.apiVersion"},
		{name: "no version", version: v1beta1, spec: "controlPlaneRef: {apiVersion: example.com/, kind: Plane, name: a}", errors: "controlPlaneRef.apiVersion"},
		{name: "ranges", version: stored, spec: newer + ", clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16, 10.1.0.0]}, services: {cidrBlocks: [a]}}", errors: "clusterNetwork.pods.cidrBlocks[1] clusterNetwork.services.cidrBlocks[0]"},
		{name: "ports", version: v1alpha3, spec: older + "}, clusterNetwork: {apiServerPort: -1}, controlPlaneEndpoint: {host: a, port: 65536}", errors: "clusterNetwork.apiServerPort controlPlaneEndpoint.port"},
		{name: "a long name", version: stored, metadata: "name: " + strings.Repeat("a", 64), spec: newer, errors: "metadata.name"},
		{name: "long annotations", version: stored, metadata: "annotations: {a: " + strings.Repeat("a", maxAnnotations) + "}", spec: newer, errors: "metadata.annotations"},
	} {
		t.Run(c.name+" in "+c.version, func(t *testing.T) {
			u := cluster(t, c.version, "{metadata: {"+c.metadata+"}, spec: {"+c.spec+"}}")
			var old dialect.Object
			if c.oldSpec != "" {
				old = typed(cluster(t, c.version, "spec: {"+c.oldSpec+"}"))
			}
			walked, checked := fates(c.version).Walk(fate.Value{Data: fields{"spec": u.Object["spec"]}}), check(typed(u), old)
			same(t, "errors", c.errors, paths(append(walked.Errors, checked.Errors...)))
			same(t, "warnings", c.warnings, paths(append(walked.Warnings, checked.Warnings...)))
		})
	}
}

func TestAPausedClusterSaysHowToGoOn(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {paused: false}":                                  "",
		"spec: {paused: true}":                                   "set its spec.paused to false",
		`metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`: "remove its annotation cluster.x-k8s.io/paused",
	} {
		var c clusterv1.Cluster
		must(t, recode(cluster(t, stored, text), &c))
		var remedy string
		for _, wait := range kind(stored).Paused(&c, nil) {
			_, remedy, _ = strings.Cut(wait.Message, "; ")
		}
		same(t, text, want, remedy)
	}
}
