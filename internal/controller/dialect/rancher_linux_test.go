package dialect

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	provv1 "stockman.dev/stockman/api/rancher/provisioning/v1"
	rkev1 "stockman.dev/stockman/api/rancher/rke/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/testenv"
)

// rancherCluster makes a provisioning Cluster, and returns once it has come down to a native one.
func (t *team) rancherCluster(name string) *provv1.Cluster {
	t.Helper()
	cluster := &provv1.Cluster{ObjectMeta: t.meta(name)}
	testenv.Must(t.T, yaml.UnmarshalStrict([]byte(`
kubernetesVersion: v1.36.1+rke2r1
rkeConfig:
  machineGlobalConfig: {kube-apiserver-arg: [event-ttl=2h]}
  additionalManifest: '{apiVersion: v1, kind: Namespace, metadata: {name: shop}}'
  upgradeStrategy: {workerConcurrency: "2"}
`), &cluster.Spec))
	t.create(cluster)
	plane, native := &rkev1.RKEControlPlane{ObjectMeta: t.meta(name)}, t.cluster(name)
	t.until(plane, func() bool { return t.has(native) && plane.Status.ObservedGeneration == plane.Generation })
	// Each pass may show one more thing, so they are settled once another has come as far.
	t.toy(name, toySpec{Copies: name + "-marker"})
	return cluster
}

func carriesOutRancher(t *team) {
	cluster, native := t.rancherCluster("prod"), t.cluster("prod")
	plane, capi := &rkev1.RKEControlPlane{ObjectMeta: t.meta("prod")}, &clusterv1.Cluster{ObjectMeta: t.meta("prod")}
	t.want(t.has(native) && native.Spec.ManagedBy.String() == "RKEControlPlane.rke.cattle.io/prod", "the Cluster is %+v", native.Spec)

	t.patch(capi, `{"metadata": {"finalizers": ["test/hold"]}, "spec": {"controlPlaneEndpoint": {"host": "192.0.2.1", "port": 6443}}}`)
	t.patch(cluster, `{"spec": {"kubernetesVersion": "v1.36.2+rke2r1"}}`)
	t.until(native, func() bool { return native.Spec.KubernetesVersion == "v1.36.2" })
	t.want(t.has(capi) && capi.Spec.ControlPlaneEndpoint.Port == 6443, "Cluster API's endpoint was lost")

	t.delete(cluster)
	t.until(capi, func() bool { return capi.DeletionTimestamp != nil })
	t.want(t.has(plane) && plane.DeletionTimestamp == nil, "the control plane was deleted before Cluster API's Cluster")
	t.patch(capi, unhold)
	t.gone(cluster)
	t.want(!t.has(plane) && !t.has(native) && !t.has(&rkev1.RKECluster{ObjectMeta: t.meta("prod")}), "something outlived the provisioning Cluster")

	cluster, native = t.rancherCluster("kept"), t.cluster("kept")
	t.patch(cluster, `{"metadata": {"annotations": {"stockman.dev/deletion-policy": "Orphan"}}}`)
	t.delete(cluster)
	t.gone(cluster, &rkev1.RKEControlPlane{ObjectMeta: t.meta("kept")})
	t.want(t.has(native) && dialect.MakerOf(native) == nil, "the Cluster was not left: %+v", native)
}

// runningCluster is rancherCluster, with a native Cluster whose API has answered.
func (t *team) runningCluster(name string) (*provv1.Cluster, *rkev1.RKEControlPlane, *v1.Cluster) {
	t.Helper()
	cluster, native := t.rancherCluster(name), t.cluster(name)
	testenv.Must(t.T, t.api.Status().Patch(t.Context(), native, client.RawPatch(types.MergePatchType, []byte(`{"status": {"kubernetesVersion": "v1.36.1"}}`))))
	return cluster, &rkev1.RKEControlPlane{ObjectMeta: t.meta(name)}, native
}

// entry returns once the request of that generation is in that state.
func (t *team) entry(plane *rkev1.RKEControlPlane, generation int64, state rkev1.RequestState) rkev1.RequestEntry {
	t.Helper()
	at := -1
	t.until(plane, func() bool {
		at = slices.IndexFunc(plane.Status.Requests.Entries, func(e rkev1.RequestEntry) bool { return e.Generation == generation && e.State == state })
		return at >= 0
	})
	return plane.Status.Requests.Entries[at]
}

func urgentDespiteAWait(t *team) {
	cluster, plane, native := t.runningCluster("prod")
	capi := &clusterv1.Cluster{ObjectMeta: t.meta("prod")}
	pause := func(paused bool) {
		t.Helper()
		t.patch(capi, fmt.Sprintf(`{"spec": {"paused": %t}}`, paused))
		t.until(native, func() bool { return native.Spec.Paused == paused })
	}
	pause(true)
	t.patch(cluster, `{"spec": {"kubernetesVersion": "v1.36.2+rke2r1", "rkeConfig": {"etcdSnapshotCreate": {"generation": 1},
		"registries": {"configs": {"registry.test": {"authConfigSecretName": "missing"}}}}}}`)
	op := &v1.Operation{ObjectMeta: t.meta(t.entry(plane, 1, rkev1.RequestRunning).OperationName)}
	t.patch(cluster, `{"spec": {"rkeConfig": {"etcdSnapshotCreate": null}}}`)
	t.until(op, func() bool { return op.Spec.Cancel })
	pause(false)
	pause(true)
	t.want(native.Spec.KubernetesVersion == "v1.36.1", "the rest was applied despite the wait: %+v", native.Spec)

	t.patch(cluster, `{"spec": {"rkeConfig": {"registries": null}}}`)
	t.until(native, func() bool { return native.Spec.KubernetesVersion == "v1.36.2" })
	pause(false)

	t.patch(native, `{"spec": {"paused": true}}`)
	t.patch(cluster, `{"spec": {"kubernetesVersion": "v1.36.3+rke2r1"}}`)
	t.until(plane, func() bool {
		return plane.Spec.KubernetesVersion == "v1.36.3+rke2r1" && plane.Status.ObservedGeneration == plane.Generation
	})
	t.want(t.has(native) && native.Spec.Paused, "the user's own pause was lifted")
}

func newMakerNewBaseline(t *team) {
	cluster, plane, _ := t.runningCluster("prod")
	t.want(t.has(cluster), "it has gone")
	again := &provv1.Cluster{ObjectMeta: t.meta("prod"), Spec: *cluster.Spec.DeepCopy()}
	again.Spec.RKEConfig.ETCDSnapshotRestore = &rkev1.ETCDSnapshotRestore{Name: "monday", Generation: 7}
	// While protection holds its deletion, it can go without its finalizer.
	capi := &clusterv1.Cluster{ObjectMeta: t.meta("prod")}
	t.patch(cluster, `{"metadata": {"annotations": {"stockman.dev/deletion-protection": "true"}}}`)
	t.delete(cluster)
	t.patch(cluster, unhold)
	t.gone(cluster)
	t.want(t.has(capi) && t.has(plane), "what it made has gone")
	t.create(again)
	t.entry(plane, 7, rkev1.RequestBaseline)
	t.patch(again, `{"spec": {"rkeConfig": {"etcdSnapshotCreate": {"generation": 1}}}}`)
	t.entry(plane, 1, rkev1.RequestRunning)
}
