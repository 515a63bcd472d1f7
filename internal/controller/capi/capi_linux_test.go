package capi

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
)

const (
	clusterText = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %s}, spec: {%s}}"
	letGo       = "metadata: {finalizers: null}"
)

func TestClusters(t *testing.T) {
	r := newRig(t)
	r.define(t, "Site", "new.example.com", "cluster.x-k8s.io/v1beta2: v1")
	r.define(t, "Plain", "new.example.com", "")
	r.define(t, "MachineDeployment", "cluster.x-k8s.io", "")
	r.define(t, "RKEControlPlane", ownGroup, "cluster.x-k8s.io/v1beta2: v1")
	r.run(t, Options{})
	t.Run("with the controller", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"the older contract": r.testOlder, "one object, and the newer contract": r.testNewer,
			"what a reference may not name": r.testRefusals, "no control plane": r.testKubeconfig,
			"orphaning": r.testOrphan,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	})
	t.Run("beside Cluster API", r.testForeign)
}

func (r *rig) testOlder(t *testing.T) {
	const text = `{apiVersion: cluster.x-k8s.io/v1alpha3, kind: Cluster, metadata: {name: old}, spec: {
  infrastructureRef: {apiVersion: old.example.com/v1, kind: Yard, name: yard}, controlPlaneRef: {apiVersion: old.example.com/v1, kind: Plane, name: plane}}}`
	cluster := r.put(t, text)
	r.await(t, "old", "InfrastructureReady", metav1.ConditionFalse, "the kind Yard.old.example.com is not installed")
	r.define(t, "Yard", "old.example.com", "cluster.x-k8s.io/v1alpha3: v1")
	r.define(t, "Plane", "old.example.com", "cluster.x-k8s.io/v1beta1: v1")
	r.await(t, "old", "InfrastructureReady", metav1.ConditionFalse, "Yard yard does not exist")
	yard := r.put(t, "{apiVersion: old.example.com/v1, kind: Yard, metadata: {name: yard, finalizers: [example.com/yard]}}")
	plane := r.put(t, "{apiVersion: old.example.com/v1, kind: Plane, metadata: {name: plane, finalizers: [example.com/plane]}}")
	r.await(t, "old", "InfrastructureReady", metav1.ConditionFalse, "is not ready")
	r.await(t, "old", "ControlPlaneInitialized", metav1.ConditionFalse, "is not initialized")
	for _, o := range []*unstructured.Unstructured{yard, plane} {
		if owners := r.fresh(t, o).GetOwnerReferences(); len(owners) != 1 || owners[0].UID != cluster.GetUID() || o.GetLabels()[clusterv1.ClusterNameLabel] != "old" {
			t.Errorf("it is not the Cluster's: %v", o)
		}
	}

	r.edit(t, yard, "status: {failureReason: CreateError, failureMessage: no quota}")
	r.await(t, "old", "Available", metav1.ConditionFalse, "no quota")
	wantFields(t, r.fresh(t, cluster), "phase", "Failed", "failureReason", "CreateError")
	r.edit(t, yard, "{spec: {controlPlaneEndpoint: {host: one.example.com, port: 6443}}, status: {ready: true, failureReason: null, failureMessage: null, failureDomains: {a: {controlPlane: true}}}}")
	r.edit(t, plane, "status: {initialized: true, ready: true}")
	r.await(t, "old", "Available", metav1.ConditionTrue, "")
	wantFields(t, r.fresh(t, cluster), "phase", "Provisioned", "infrastructureReady", "true", "controlPlaneReady", "true", "controlPlaneInitialized", "true",
		"failureDomains", "map[a:map[controlPlane:true]]", "failureReason", "<nil>")
	if conditions, _, _ := unstructured.NestedSlice(cluster.Object, "status", "conditions"); conditions[0].(map[string]any)["type"] != "Ready" || conditions[0].(map[string]any)["status"] != "True" {
		t.Errorf("in v1alpha3 its conditions are %v", conditions)
	}

	r.edit(t, yard, "spec: {controlPlaneEndpoint: {host: two.example.com}}")
	moved := r.until(t, "old", "the endpoint to follow", func(c *clusterv1.Cluster) bool { return c.Spec.ControlPlaneEndpoint.Host == "two.example.com" })
	if again := r.put(t, text); again.GetGeneration() != moved.Generation {
		t.Errorf("a re-apply changed it: %v", again)
	}

	r.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: old-kubeconfig}}")
	native := r.awaitImport(t, "old", "")
	if *native.Spec.Imported.KubeconfigSecretKeyRef != (v1.SecretKeyRef{Name: "old-kubeconfig", Key: "value"}) {
		t.Errorf("its import is %+v", native.Spec.Imported)
	}
	r.edit(t, native, "metadata: {finalizers: [example.com/agent]}")
	const deployment = "{apiVersion: cluster.x-k8s.io/v1, kind: MachineDeployment, metadata: {name: %s, labels: {cluster.x-k8s.io/cluster-name: old}, %s}}"
	stray := r.put(t, deployment, "stray", "")
	workers := r.put(t, deployment, "workers", "finalizers: [example.com/workers], ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: old, uid: "+cluster.GetUID()+"}]")

	r.edit(t, cluster, "spec: {paused: true}")
	r.await(t, "old", "Paused", metav1.ConditionTrue, "spec.paused")
	testenv.Must(t, r.Delete(t.Context(), cluster))
	r.await(t, "old", "Deleting", metav1.ConditionTrue, "nothing is deleted while it is paused")
	order := []client.Object{native, workers, plane, yard}
	for i, words := range []string{"its import", "MachineDeployment workers", "Plane plane, which is held by example.com/plane", "Yard yard"} {
		if i > 0 {
			r.edit(t, order[i-1], letGo)
		} else if testenv.Must(t, r.Get(t.Context(), named("old"), native)); native.DeletionTimestamp != nil {
			t.Error("its import was deleted while it was paused")
		} else {
			r.edit(t, cluster, "spec: {paused: false}")
		}
		r.await(t, "old", "Deleting", metav1.ConditionTrue, words)
		for j, o := range order[i:] {
			if testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(o), o)); (o.GetDeletionTimestamp() != nil) != (j == 0) {
				t.Errorf("while it waits for %s, %s has the deletion time %v", words, o.GetName(), o.GetDeletionTimestamp())
			}
		}
	}
	r.edit(t, yard, letGo)
	r.awaitGone(t, cluster)
	r.fresh(t, stray)
}

func wantFields(t *testing.T, cluster *unstructured.Unstructured, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got, _, _ := unstructured.NestedFieldNoCopy(cluster.Object, "status", pair[0]); fmt.Sprint(got) != pair[1] {
			t.Errorf("status.%s is %v, not %s", pair[0], got, pair[1])
		}
	}
}

func siteRef(name string) string {
	return "{apiGroup: new.example.com, kind: Site, name: " + name + "}"
}

func (r *rig) testNewer(t *testing.T) {
	site := r.put(t, `{apiVersion: new.example.com/v1, kind: Site, metadata: {name: both}, spec: {replicas: 3, controlPlaneEndpoint: {host: theirs, port: 443}},
status: {initialization: {provisioned: true, controlPlaneInitialized: true}, replicas: 1, failureDomains: [{name: b}, {name: a}]}}`)
	cluster := r.put(t, clusterText, "new", "controlPlaneEndpoint: {host: mine, port: 443}, availabilityGates: [{conditionType: Audited}], infrastructureRef: "+siteRef("both")+", controlPlaneRef: "+siteRef("both"))
	live := r.await(t, "new", "Available", metav1.ConditionUnknown, "Audited")
	live.Status.Conditions = append(live.Status.Conditions, metav1.Condition{Type: "Audited", Status: metav1.ConditionTrue, Reason: "Audited", LastTransitionTime: metav1.Now()})
	testenv.Must(t, r.Status().Update(t.Context(), live))
	r.await(t, "new", "ScalingUp", metav1.ConditionTrue, "1 of 3")
	settled := r.await(t, "new", "Available", metav1.ConditionTrue, "")
	if settled.Spec.ControlPlaneEndpoint.Host != "mine" || len(settled.Status.FailureDomains) != 2 || len(r.fresh(t, site).GetOwnerReferences()) != 1 {
		t.Errorf("it is %+v, of %v", settled, site)
	}

	// Another Cluster's passes show that this one's have had their time.
	r.edit(t, site, "metadata: {annotations: {poked: once}}")
	poked := site.GetResourceVersion()
	thief := r.put(t, clusterText, "thief", "infrastructureRef: "+siteRef("both"))
	r.await(t, "thief", "InfrastructureReady", metav1.ConditionFalse, "belongs to Cluster new")
	testenv.Must(t, r.Delete(t.Context(), thief))
	r.awaitGone(t, thief)
	if r.fresh(t, cluster).GetResourceVersion() != settled.ResourceVersion || r.fresh(t, site).GetResourceVersion() != poked {
		t.Errorf("quiet: a settled Cluster, or its object, was written to: %v, %v", cluster, site)
	}

	theirs := r.put(t, "{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: new}, spec: {imported: {}}}")
	r.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: new-kubeconfig}}")
	r.await(t, "new", conditionImported, metav1.ConditionFalse, reasonClash)
	testenv.Must(t, r.Delete(t.Context(), theirs))
	r.awaitImport(t, "new", "")
	r.edit(t, cluster, "metadata: {annotations: {stockman.dev/agent-image: example.com/agent}}")
	native := r.awaitImport(t, "new", "example.com/agent")
	r.edit(t, cluster, "metadata: {annotations: {stockman.dev/import: 'false'}}")
	r.awaitGone(t, native)

	testenv.Must(t, r.Delete(t.Context(), site))
	r.await(t, "new", "ControlPlaneAvailable", metav1.ConditionFalse, "deleted while in use")
	testenv.Must(t, r.Delete(t.Context(), cluster))
	r.awaitGone(t, cluster)
}

func (r *rig) testRefusals(t *testing.T) {
	for name, c := range map[string]struct{ kind, rest, uid, reason string }{
		"built-in":   {"apiVersion: rbac.authorization.k8s.io/v1, kind: Role", "", "", reasonNotProvider},
		"native":     {"apiVersion: stockman.dev/v1, kind: Cluster", "spec: {imported: {}}", "", reasonNotProvider},
		"unlabelled": {"apiVersion: new.example.com/v1, kind: Plain", "", "", reasonNotProvider},
		"prod":       {"apiVersion: rke.cattle.io/v1, kind: RKEControlPlane", "spec: {clusterName: prod}", "", reasonAnothers},
		"replaced":   {"apiVersion: new.example.com/v1, kind: Site", "", "uid: former", reasonOtherUID},
	} {
		object := r.put(t, "{%s, metadata: {name: %s}, %s}", c.kind, name, c.rest)
		version := object.GetResourceVersion()
		cluster := r.put(t, "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: to-%s}, spec: {infrastructureRef: {%s, name: %[1]s, %[3]s}}}", name, c.kind, c.uid)
		r.await(t, cluster.GetName(), "InfrastructureReady", metav1.ConditionFalse, c.reason)
		testenv.Must(t, r.Delete(t.Context(), cluster))
		if r.awaitGone(t, cluster); r.fresh(t, object).GetResourceVersion() != version {
			t.Errorf("%s was changed: %v", name, object)
		}
	}
}

func (r *rig) testOrphan(t *testing.T) {
	const orphan = "metadata: {annotations: {stockman.dev/deletion-policy: Orphan}}"
	for _, asker := range []string{"itself", "maker", "plane"} {
		maker := r.put(t, "{apiVersion: new.example.com/v1, kind: Plain, metadata: {name: %s}}", asker)
		site := r.put(t, "{apiVersion: new.example.com/v1, kind: Site, metadata: {name: %s}}", asker)
		plane := r.put(t, "{apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, metadata: {name: %s}}", asker)
		cluster := r.put(t, clusterText, asker, "infrastructureRef: "+siteRef(asker)+", controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane, name: "+asker+"}")
		owned := fmt.Sprintf("name: %s, labels: {cluster.x-k8s.io/cluster-name: %[1]s}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: %[1]s, uid: %s}]", asker, cluster.GetUID())
		secret := r.put(t, "{apiVersion: v1, kind: Secret, metadata: {%s}}", owned)
		workers := r.put(t, "{apiVersion: cluster.x-k8s.io/v1, kind: MachineDeployment, metadata: {%s}}", owned)
		r.await(t, asker, "InfrastructureReady", metav1.ConditionFalse, "is not ready")
		r.await(t, asker, "ControlPlaneInitialized", metav1.ConditionFalse, "is not initialized")
		r.edit(t, cluster, "metadata: {annotations: {stockman.dev/managed-by: Plain.new.example.com/"+asker+"}}")
		r.edit(t, map[string]client.Object{"itself": cluster, "maker": maker, "plane": plane}[asker], orphan)
		testenv.Must(t, r.Delete(t.Context(), cluster))
		r.awaitGone(t, cluster, plane)
		for _, kept := range []*unstructured.Unstructured{site, secret, workers} {
			if r.fresh(t, kept); len(kept.GetOwnerReferences()) > 0 || kept.GetDeletionTimestamp() != nil {
				t.Errorf("when %s asks, this is not released: %v", asker, kept)
			}
		}
	}
}

func (r *rig) testKubeconfig(t *testing.T) {
	site := r.put(t, "{apiVersion: new.example.com/v1, kind: Site, metadata: {name: bare}, spec: {controlPlaneEndpoint: {host: one, port: 443}}, status: {initialization: {provisioned: true}}}")
	r.put(t, clusterText, "bare", "infrastructureRef: "+siteRef("bare"))
	r.await(t, "bare", conditionKubeconfig, metav1.ConditionFalse, "no Secret bare-ca")
	ca, err := pki.NewCA("bare", time.Now())
	testenv.Must(t, err)
	testenv.Must(t, r.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "bare-ca"}, Data: map[string][]byte{"tls.crt": ca.Cert, "tls.key": ca.Key}}))
	for _, host := range []string{"one", "two"} {
		r.edit(t, site, "spec: {controlPlaneEndpoint: {host: "+host+"}}")
		testenv.Eventually(t, limit, "a kubeconfig for "+host, func() error {
			var secret corev1.Secret
			if err := r.Get(t.Context(), named("bare-kubeconfig"), &secret); err != nil {
				return err
			}
			config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["value"])
			if testenv.Must(t, err); config.Host != "https://"+host+":443" || secret.Type != clusterv1.ClusterSecretType || secret.Labels[clusterv1.ClusterNameLabel] != "bare" {
				return fmt.Errorf("it is for %s, in %+v", config.Host, secret.ObjectMeta)
			}
			return nil
		})
	}
	r.awaitImport(t, "bare", "")
}

func (r *rig) testForeign(t *testing.T) {
	r.run(t, Options{Foreign: true})
	cluster := r.put(t, clusterText, "real", "infrastructureRef: "+siteRef("real"))
	version := cluster.GetResourceVersion()
	theirs := r.put(t, "{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: real}, spec: {imported: {}}}")
	r.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: real-kubeconfig}}")
	testenv.Eventually(t, limit, "word of the clash", func() error {
		var events corev1.EventList
		if testenv.Must(t, r.List(t.Context(), &events, client.MatchingFields{"reason": reasonClash, "involvedObject.name": "real"})); len(events.Items) == 0 {
			return errors.New("there is no Event")
		}
		return nil
	})
	testenv.Must(t, r.Delete(t.Context(), theirs))
	native := r.awaitImport(t, "real", "")
	if r.fresh(t, cluster).GetResourceVersion() != version {
		t.Errorf("Cluster API's own Cluster was written to: %v", cluster)
	}
	testenv.Must(t, r.Delete(t.Context(), cluster))
	r.awaitGone(t, native)
}
