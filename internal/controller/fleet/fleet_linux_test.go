package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/waves"
	"stockman.dev/stockman/internal/testenv"
)

func TestFleetUpgrades(t *testing.T) {
	r := newRig(t)
	t.Run("a failed check halts it, and a restart begins the soak again", r.testWaves)
	t.Run("every kind of cluster shares a wave", r.testKinds)
	t.Run("a version that the store refuses halts it", r.testRefusal)
	t.Run("two share no cluster", r.testRivals)
	t.Run("a window is waited for, and a deleted one begins nothing", r.testWindowAndDeletion)
	t.Run("each kind of workload is judged", r.testWorkloads)
}

func (s team) workload(kind v1.WorkloadKind, replicas string) {
	s.Helper()
	s.create(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}}}`, kind, replicas)
}

func (s team) report(kind v1.WorkloadKind, status string) {
	s.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps/v1", "kind": string(kind), "metadata": map[string]any{"namespace": s.name, "name": "web"}}}
	testenv.Must(s.T, s.api.Status().Patch(s.Context(), object, merge(`{"status":{`+status+`}}`)))
}

func available(n int) string {
	return fmt.Sprintf(`"replicas":2,"readyReplicas":2,"availableReplicas":%d`, n)
}

func (r *rig) testWaves(t *testing.T) {
	s := r.team(t, "waves", "a", "b")
	s.workload(v1.WorkloadDeployment, "replicas: 2,")
	s.report(v1.WorkloadDeployment, available(2))
	s.upgrade("spring", `waves: [{name: canary, count: 1, soak: 1h}, {name: rest, soak: 0s, needsApproval: true}], workloads: [{kind: Deployment, namespace: waves, name: web}]`)
	s.awaitBegun("a")
	s.finish("a")
	began := s.awaitPhase(v1.FleetSoaking, "canary").Waves[0].SoakStartTime
	testenv.Eventually(t, patience, "the soak's first second", func() error {
		if time.Now().Before(began.Time) {
			return errors.New("it is yet to come")
		}
		return nil
	})
	r.restart(t)
	s.await("spring", "a later soak", func(status v1.FleetUpgradeStatus) bool { return began.Before(status.Waves[0].SoakStartTime) })

	s.report(v1.WorkloadDeployment, available(1))
	s.awaitPhase(v1.FleetHalted, "cluster a failed: unhealthy in the soak: Deployment waves/web has 1 of 2 pods available")
	s.report(v1.WorkloadDeployment, available(2))
	s.steer("spring", `{"retryGeneration": 1, "waves": [{"name": "canary", "count": 1, "soak": "0s"}, {"name": "rest", "soak": "0s", "needsApproval": true}]}`)
	s.awaitPhase(v1.FleetAwaitingApproval, "stockman fleet approve spring rest -n waves")
	s.wantUntouched("b")

	// With the loop stopped, a pass is this test's to make.
	r.store.Halt()
	before := r.writes.Load()
	s.passUncached("spring")
	if r.writes.Load() != before {
		t.Error("quiet: a settled upgrade was written to")
	}
	r.restart(t)

	s.steer("spring", `{"approvedWaveNames": ["rest"]}`)
	s.awaitBegun("b")
	s.finish("b")
	s.awaitPhase(v1.FleetSucceeded, "2 of 2 upgraded")
}

func (r *rig) testKinds(t *testing.T) {
	s := r.team(t, "kinds", "own")
	const hosted = `{credentials: {secretRef: {name: cloud}}, location: somewhere, pools: [{name: main, machineType: large, count: 1}]`
	cloud := func(controlPlane, pool string) string {
		return fmt.Sprintf(`{"kubernetesVersion":%q,"hosted":{"pools":[{"name":"main","state":"Active","kubernetesVersion":%q}]}}`, controlPlane, pool)
	}
	nodes := func(distribution, kubelets string) string {
		return fmt.Sprintf(`{"imported":{"distribution":%q,"kubeletVersions":{%s}}}`, distribution, kubelets)
	}
	// Each status is a patch of the one before.
	kinds := map[string]struct{ spec, given, before, midway, after string }{
		"eks": {"eks: " + hosted + "}", "v1.34", cloud("v1.33", "v1.33"), cloud("v1.34", "v1.33"), cloud("v1.34", "v1.34")},
		"gke": {"gke: " + hosted + ", projectId: my-project}", "v1.34.2", cloud("v1.33.1", "v1.33.1"), cloud("v1.34.2", "v1.33.1"), cloud("v1.34.2", "v1.34.2")},
		"k3s": {"imported: {}", "v1.34.2+k3s1",
			nodes("k3s", `"v1.33.1+k3s1":1`), nodes("k3s", `"v1.34.2+k3s1":1`), nodes("k3s", `"v1.33.1+k3s1":null`)},
		"rke2": {"imported: {}", "v1.34.2+rke2r1",
			nodes("rke2", `"v1.33.1+rke2r1":1`), nodes("rke2", `"v1.34.2+rke2r1":1`), nodes("rke2", `"v1.33.1+rke2r1":null`)},
	}
	for name, kind := range kinds {
		s.create(`{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: %s}, spec: {%s}}`, name, kind.spec)
		s.ready(name, kind.before)
	}
	s.upgrade("spring", "waves: [{name: all, concurrency: 5, soak: 0s}]")
	s.awaitBegun("own")
	s.finish("own")
	for name, kind := range kinds {
		s.awaitGiven(name, kind.given)
		s.ready(name, kind.midway)
	}
	s.await("spring", "that it waits for the nodes of all but one", func(status v1.FleetUpgradeStatus) bool {
		return !slices.ContainsFunc(status.Waves[0].Clusters, func(m v1.FleetMember) bool {
			return m.Name != "own" && !strings.HasPrefix(m.Message, "it is Ready, but runs v1.33")
		})
	})
	for name, kind := range kinds {
		s.ready(name, kind.after)
	}
	s.awaitPhase(v1.FleetSucceeded, "5 of 5 upgraded")
}

func (r *rig) testRefusal(t *testing.T) {
	s := r.team(t, "refusal", "a", "b")
	const api = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: freeze}"
	s.create(`{%s, kind: ValidatingAdmissionPolicy, spec: {validations: [{expression: "object.metadata.namespace != 'refusal'", message: there is a freeze}],
		matchConstraints: {resourceRules: [{apiGroups: [stockman.dev], apiVersions: [v1], operations: [UPDATE], resources: [clusters]}]}}}`, api)
	s.create(`{%s, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: freeze, validationActions: [Deny]}}`, api)
	testenv.Eventually(t, patience, "the policy to hold", func() error {
		if r.api.Patch(t.Context(), s.cluster("a"), merge(`{"spec":{"paused":true}}`), client.DryRunAll) == nil {
			return errors.New("a change is allowed")
		}
		return nil
	})
	s.upgrade("spring", "")
	if status := s.awaitPhase(v1.FleetHalted, "cluster a failed: its spec cannot be given v1.34.2: "); !strings.Contains(status.Message, "there is a freeze") {
		t.Errorf("the reason is lost: %s", status.Message)
	}
	s.wantUntouched("a", "b")
}

// uncached writes as the controller does, and reads the store.
type uncached struct {
	client.Client
	reader client.Reader
}

func (c uncached) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return c.reader.Get(ctx, key, into, options...)
}

func (c uncached) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return c.reader.List(ctx, into, options...)
}

func (s team) spare() *Controller {
	c := s.current
	return &Controller{Reach: c.Reach, Settled: c.Settled, cache: uncached{c.cache, s.api}, store: s.api, events: c.events}
}

func (s team) passUncached(name string) {
	s.Helper()
	result, err := s.spare().Reconcile(s.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Namespace: s.name, Name: name}})
	if err != nil || !result.IsZero() {
		s.Errorf("a settled upgrade asks for %+v: %v", result, err)
	}
}

func (r *rig) testRivals(t *testing.T) {
	s := r.team(t, "rivals", "a", "b")
	r.store.Halt()
	names := []string{"one", "two", "three"}
	for _, name := range names {
		s.upgrade(name, "paused: true")
	}
	r.restart(t) // so that all choose at once
	members := 0
	for _, name := range names {
		members += waves.Count(s.await(name, "a phase", func(status v1.FleetUpgradeStatus) bool { return status.Phase != "" })).Members()
	}
	if members != 2 {
		t.Errorf("two clusters make %d members", members)
	}
	s.wantUntouched("a", "b")
}

func (r *rig) testWindowAndDeletion(t *testing.T) {
	s := r.team(t, "windows", "a", "b", "c")
	far := time.Now().UTC().Add(72 * time.Hour).Weekday()
	testenv.Must(t, r.api.Patch(t.Context(), s.cluster("a"), merge(fmt.Sprintf(`{"spec":{"maintenance":{"windows":[{"days":[%q],"start":"01:00","end":"02:00"}]}}}`, far))))
	s.finish("a")
	s.upgrade("spring", "")
	s.awaitBegun("b")
	s.awaitPhase(v1.FleetRunning, "cluster a: it waits for the maintenance window, which opens on "+far.String())

	// A pass that began before the deletion, or on a cache that lacks it, must begin nothing.
	stale := &v1.FleetUpgrade{}
	testenv.Must(t, r.api.Get(t.Context(), client.ObjectKey{Namespace: s.name, Name: "spring"}, stale))
	testenv.Must(t, r.api.Delete(t.Context(), stale.DeepCopy()))
	s.finish("b")
	if _, err := s.spare().pass(t.Context(), stale, &watch{since: time.Now(), last: time.Now()}); err == nil {
		t.Error("a pass over a deleted upgrade went through")
	}
	s.wantUntouched("a", "c")
	s.awaitBegun("b")
}

func (r *rig) testWorkloads(t *testing.T) {
	s := r.team(t, "workloads")
	want := func(kind v1.WorkloadKind, problem string) {
		t.Helper()
		workload := v1.Workload{Kind: kind, Namespace: s.name, Name: "web"}
		if problem != "" {
			problem = workload.String() + " " + problem
		}
		testenv.Eventually(t, patience, "a sure answer", func() error {
			got := checkWorkloads(t.Context(), r.config, []v1.Workload{workload})
			if got.Unsure {
				return errors.New(got.Problem)
			} else if got.Problem != problem {
				t.Errorf("want %q, got %q", problem, got.Problem)
			}
			return nil
		})
	}
	for _, kind := range []v1.WorkloadKind{v1.WorkloadDeployment, v1.WorkloadStatefulSet} {
		want(kind, "does not exist")
		s.workload(kind, "replicas: 2,")
		s.report(kind, available(2))
		want(kind, "")
		s.report(kind, available(1))
		want(kind, "has 1 of 2 pods available")
	}
	s.report(v1.WorkloadDeployment, `"conditions":[{"type":"Available","status":"True"}]`)
	want(v1.WorkloadDeployment, "")
	s.report(v1.WorkloadDeployment, available(0))
	want(v1.WorkloadDeployment, "has 0 of 2 pods available")

	s.workload(v1.WorkloadDaemonSet, "")
	want(v1.WorkloadDaemonSet, "has no pods")
	s.report(v1.WorkloadDaemonSet, `"desiredNumberScheduled":3,"numberAvailable":2`)
	want(v1.WorkloadDaemonSet, "has 2 of 3 pods available")
	s.report(v1.WorkloadDaemonSet, `"numberAvailable":3`)
	want(v1.WorkloadDaemonSet, "")
}
