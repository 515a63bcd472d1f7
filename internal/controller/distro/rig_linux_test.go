package distro

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// rig is one real API server, as both the store and the imported cluster. Its
// Nodes have no kubelets, and the test plays system-upgrade-controller.
type rig struct {
	*testing.T
	api     client.Client
	config  *rest.Config
	cluster *v1.Cluster
	// ahead moves the controller's clock.
	ahead time.Duration
	// channels is set by a story that follows patches.
	channels *channels
}

func startRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{T: t, config: s.Config, api: s.Client}
	r.must(store.Install(t.Context(), r.api))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// story runs f on a new Cluster, with Nodes whose roles their names tell.
func (r *rig) story(name, version, nodes string, f func()) {
	parent := r.T
	defer func() { r.T = parent }()
	parent.Run(name, func(t *testing.T) {
		r.T, r.ahead = t, 0
		r.must(r.api.DeleteAllOf(t.Context(), &corev1.Node{}))
		for _, name := range strings.Fields(nodes) {
			r.addNode(name, version)
		}
		r.cluster = &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "edge-"}, Spec: v1.ClusterSpec{Imported: &v1.Imported{}}}
		r.must(r.api.Create(t.Context(), r.cluster))
		r.cluster.Status.Imported = &v1.ImportedStatus{Distribution: "k3s", KubeletVersions: map[string]int32{version: 1}}
		if strings.Contains(version, "rke2") {
			r.cluster.Status.Imported.Distribution = "rke2"
		}
		r.must(r.api.Status().Update(t.Context(), r.cluster))
		f()
	})
}

func (r *rig) addNode(name, version string) {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: "host-" + name}}}
	for _, role := range map[byte][]string{'s': {"control-plane", "etcd"}, 'e': {"etcd"}}[name[0]] {
		n.Labels["node-role.kubernetes.io/"+role] = "true"
		n.Spec.Taints = []corev1.Taint{{Key: "CriticalAddonsOnly", Effect: corev1.TaintEffectNoExecute}}
	}
	r.must(r.api.Create(r.Context(), n))
	r.setVersion(name, version)
	r.setReady(name, true, -time.Minute)
}

func merge(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func named(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func (r *rig) setVersion(name, version string) {
	r.must(r.api.Status().Patch(r.Context(), named(name), merge(`{"status":{"nodeInfo":{"kubeletVersion":%q}}}`, version)))
}

func (r *rig) setReady(name string, ready bool, since time.Duration) {
	r.must(r.api.Status().Patch(r.Context(), named(name), merge(`{"status":{"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`,
		map[bool]string{true: "True", false: "Unknown"}[ready], time.Now().Add(since).UTC().Format(time.RFC3339))))
}

func (r *rig) setSpec(spec string) {
	r.must(r.api.Patch(r.Context(), r.cluster, merge(`{"spec":%s}`, spec)))
}

func (r *rig) controller() *reconciler {
	return &reconciler{store: r.api, reach: func(*v1.Cluster) *rest.Config { return r.config }, now: func() time.Time { return time.Now().Add(r.ahead) }, channels: r.channels}
}

// want runs passes, each by a new controller, until the condition has the reason
// and the texts. With no reason, there must be no condition.
func (r *rig) want(reason string, texts ...string) {
	r.Helper()
	testenv.Eventually(r.T, 30*time.Second, reason, func() error {
		key := client.ObjectKeyFromObject(r.cluster)
		_, err := r.controller().Reconcile(r.Context(), reconcile.Request{NamespacedName: key})
		r.must(err)
		r.cluster = &v1.Cluster{}
		r.must(r.api.Get(r.Context(), key, r.cluster))
		got := meta.FindStatusCondition(r.cluster.Status.Conditions, v1.ConditionUpgraded)
		if got == nil && reason == "" || got != nil && got.Reason == reason && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got.Message, text) }) {
			return nil
		}
		return fmt.Errorf("want %q in %v", texts, got)
	})
}

func (r *rig) plans(c client.Client) []unstructured.Unstructured {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(plans.GroupVersion().WithKind("PlanList"))
	r.must(c.List(r.Context(), &list))
	return list.Items
}

// job is the work that a Plan asks for on one node.
type job struct {
	*batchv1.Job
	node, version, label, hash string
}

// standIn does what system-upgrade-controller does with the Plans, with the rights
// of its Deployment's account, up to the cordon. It leaves status.applying stale.
// The nodes that get a Job must be the wanted ones.
func (r *rig) standIn(namespace, want string) map[string]job {
	r.Helper()
	var deployment appsv1.Deployment
	r.must(r.api.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: "system-upgrade-controller"}, &deployment))
	config, account := rest.CopyConfig(r.config), deployment.Spec.Template.Spec.ServiceAccountName
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + account
	api, err := client.New(config, client.Options{Scheme: r.api.Scheme(), Mapper: r.api.RESTMapper()})
	r.must(err)
	var nodes corev1.NodeList
	testenv.Eventually(r.T, time.Minute, "its rights", func() error { return api.List(r.Context(), &nodes) })

	jobs, got := map[string]job{}, []string{}
	for _, plan := range r.plans(api) {
		var spec struct {
			Version, ServiceAccountName string
			Concurrency                 int
			NodeSelector                *metav1.LabelSelector
			Tolerations                 []corev1.Toleration
		}
		r.must(json.Unmarshal(protocol.JSON(plan.Object["spec"]), &spec))
		if plan.GetNamespace() != namespace || spec.NodeSelector == nil {
			continue
		} else if spec.ServiceAccountName != account || !slices.Equal(spec.Tolerations, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}) {
			r.Fatalf("a Job for this could not run on every node: %+v", spec)
		}
		label, hash := "plan.upgrade.cattle.io/"+plan.GetName(), fmt.Sprintf("%x", sha256.Sum224([]byte(spec.Version)))
		r.must(api.Status().Patch(r.Context(), &plan, merge(`{"status":{"latestVersion":%q,"latestHash":%q,"applying":["stale"]}}`, strings.ReplaceAll(spec.Version, "+", "-"), hash)))
		selector, err := metav1.LabelSelectorAsSelector(spec.NodeSelector)
		r.must(err)
		for _, n := range nodes.Items {
			if !selector.Matches(labels.Set(n.Labels)) || n.Labels[label] == hash || spec.Concurrency == 0 {
				continue
			}
			spec.Concurrency--
			j := &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: n.Name + "-" + hash[:8], Labels: map[string]string{label: hash, "upgrade.cattle.io/node": n.Name, "upgrade.cattle.io/plan": plan.GetName()}},
				Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "upgrade", Image: "none"}},
				}}},
			}
			r.must(client.IgnoreAlreadyExists(api.Create(r.Context(), j)))
			r.must(api.Patch(r.Context(), &n, merge(`{"spec":{"unschedulable":true}}`)))
			jobs[n.Name], got = job{j, n.Name, spec.Version, label, hash}, append(got, n.Name)
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		r.Fatalf("the Plans select %q, want %q", got, want)
	}
	return jobs
}

// mark is what follows a Job's success.
func (r *rig) mark(j job) {
	r.must(r.api.Patch(r.Context(), named(j.node), merge(`{"metadata":{"labels":{%q:%q}},"spec":{"unschedulable":false}}`, j.label, j.hash)))
}

func (r *rig) finish(jobs map[string]job) {
	for _, j := range jobs {
		r.setVersion(j.node, j.version)
		r.mark(j)
	}
}

func (r *rig) fail(j job) {
	r.must(r.api.Status().Patch(r.Context(), j.Job, merge(`{"status":{"startTime":%q,"conditions":[`+
		`{"type":"FailureTarget","status":"True"},{"type":"Failed","status":"True","message":"past its deadline"}]}}`, time.Now().UTC().Format(time.RFC3339))))
}

// wantTidy fails unless no Plan, Job or slot is left, and just the named nodes are cordoned.
func (r *rig) wantTidy(cordoned ...string) {
	r.Helper()
	var nodes corev1.NodeList
	r.must(r.api.List(r.Context(), &nodes))
	for _, n := range nodes.Items {
		if n.Spec.Unschedulable != slices.Contains(cordoned, n.Name) || n.Annotations[annotationSlot] != "" {
			r.Errorf("node %s is left with %v and %+v", n.Name, n.Annotations, n.Spec)
		}
	}
	if left := r.plans(r.api); len(left) > 0 {
		r.Errorf("Plans are left: %v", left)
	}
	var jobs batchv1.JobList
	r.must(r.api.List(r.Context(), &jobs))
	for _, j := range jobs.Items {
		r.Errorf("Job %s is left", j.Name)
	}
}
