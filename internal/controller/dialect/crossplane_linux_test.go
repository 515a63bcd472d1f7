package dialect

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/testenv"
)

// managed applies a Crossplane Cluster as v1alpha1, without force, and returns it once
// Synced has that reason.
func (t *team) managed(name, annotations, spec, reason string) *xpv1.Cluster {
	t.Helper()
	var obj unstructured.Unstructured
	testenv.Must(t.T, yaml.Unmarshal([]byte("{apiVersion: "+xpv1.GroupVersion.Group+"/v1alpha1, kind: Cluster, metadata: {name: "+name+", namespace: "+t.name+
		", annotations: {"+annotations+"}}, spec: {"+spec+"}}"), &obj))
	testenv.Must(t.T, t.api.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(&obj), client.FieldOwner("user")))
	c := &xpv1.Cluster{ObjectMeta: t.meta(name)}
	t.until(c, func() bool {
		return c.Status.ObservedGeneration == c.Generation && c.Status.Condition(xpv1.ConditionSynced).Reason == reason
	})
	return c
}

// identify plays the cluster's own controller.
func (t *team) identify(cluster *v1.Cluster, id string) {
	t.Helper()
	testenv.Must(t.T, t.api.Status().Patch(t.Context(), cluster, client.RawPatch(types.MergePatchType, []byte(`{"status": {"id": "`+id+`"}}`))))
}

func (t *team) unowned(name, id string) *v1.Cluster {
	t.Helper()
	cluster := t.cluster(name)
	cluster.Spec.Imported = &v1.Imported{Agent: v1.ClusterAgent{Image: "registry.test/agent"}}
	t.create(cluster)
	t.identify(cluster, id)
	return cluster
}

const inSync = "ReconcileSuccess"

func observesAndChangesNothing(t *team) {
	const spec = "managementPolicies: [Observe], forProvider: {description: other, agentEnvVars: [{name: A, value: b}]}"
	t.managed("watcher", "crossplane.io/external-name: c-old", spec, "ReconcileError")
	old := t.unowned("old", "c-old")
	version := old.ResourceVersion
	watcher := t.managed("watcher", "crossplane.io/external-name: c-old", spec, inSync)
	seen := watcher.Status.AtProvider
	t.want(seen.ID == "c-old" && seen.DesiredAgentImage == "registry.test/agent" && watcher.Generation == 1, "it is %+v", watcher)
	t.delete(watcher)
	t.gone(watcher)
	t.want(t.has(old) && old.ResourceVersion == version && !t.has(t.cluster("watcher")), "the Cluster was written to: %+v", old)
}

func adoptsByExternalName(t *team) {
	const spec = "forProvider: {name: shop, agentEnvVars: [{name: A, value: b}]}"
	lost := t.managed("lost", "crossplane.io/external-name: c-none", spec, "ReconcileError")
	t.want(!t.has(t.cluster("lost")) && strings.Contains(lost.Status.Condition(xpv1.ConditionSynced).Message, "does not exist"), "it is %+v", lost.Status)

	old := t.unowned("old", "c-old")
	namesake := t.managed("old", "", spec, "ReconcileError")
	t.delete(namesake) // or it would take the name as soon as that is free
	t.gone(namesake)
	first := t.managed("first", "crossplane.io/external-name: c-old", spec, inSync)
	t.want(t.has(old) && old.Spec.ManagedBy.Name == "first" && len(old.Spec.Imported.Agent.Env) == 1 && old.Spec.Imported.Agent.Image != "", "it is %+v", old.Spec)
	second := t.managed("second", "crossplane.io/external-name: c-old", spec, "ReconcileError")
	t.delete(second)
	t.gone(second)
	t.want(t.has(old) && old.Spec.ManagedBy.Name == "first", "another took it: %+v", old.Spec)
	t.delete(first)
	t.gone(first, old)

	doomed := t.unowned("doomed", "c-doomed")
	deleter := t.managed("deleter", "crossplane.io/external-name: c-doomed", "managementPolicies: [Observe, Delete], "+spec, inSync)
	t.want(t.has(doomed) && len(doomed.Spec.Imported.Agent.Env) == 0, "it was updated: %+v", doomed.Spec)
	t.delete(deleter)
	t.gone(deleter, doomed)
}

func followsManagementPolicies(t *team) {
	spec := func(policies, proxy string) string {
		return policies + "forProvider: {name: shop, agentEnvVars: [{name: HTTPS_PROXY, value: '" + proxy + "'}]}"
	}
	c, native, secret := t.managed("shop", "", spec("", "me:pw@proxy.test"), inSync), t.cluster("shop"), t.secret("shop-agent-env")
	t.identify(native, "c-shop")
	t.until(c, func() bool {
		return c.Annotations[xpv1.AnnotationExternalName] == "c-shop" && c.Spec.ForProvider.Driver == "imported"
	})
	again := t.managed("shop", "", spec("", "me:pw@proxy.test"), inSync)
	t.want(again.Generation == c.Generation, "an apply undid what was initialised: %+v", again.Spec)

	for _, step := range [][3]string{
		{"crossplane.io/paused: 'true'", "", "ReconcilePaused"},
		{"", "managementPolicies: [],", "ReconcilePaused"},
		{"", "managementPolicies: [Observe, Update, Delete],", "ReconcileError"},
		{"", "managementPolicies: [Observe, Create, Delete],", inSync},
		{"", "managementPolicies: [Observe],", inSync},
	} {
		t.managed("shop", step[0], spec(step[1], "other.test"), step[2])
		t.want(t.has(native) && t.has(secret) && len(native.Spec.Imported.Agent.Env) == 0, "with %v it was updated: %+v", step, native.Spec.Imported)
	}
	t.want(native.Spec.DeletionPolicy == v1.DeletionPolicyOrphan, "its namespace would take the cluster along")

	t.patch(c, `{"metadata": {"annotations": {"crossplane.io/paused": "true"}}}`)
	t.delete(c)
	t.until(c, func() bool {
		return c.Status.ObservedGeneration == c.Generation && c.Status.Condition(xpv1.ConditionSynced).Reason == "ReconcilePaused"
	})
	t.patch(c, `{"metadata": {"annotations": {"crossplane.io/paused": null}}}`)
	t.gone(c)
	t.want(t.has(native) && t.has(secret) && dialect.MakerOf(native) == nil, "the Cluster was not left: %+v", native)
}
