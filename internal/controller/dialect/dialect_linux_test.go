package dialect

import (
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
)

func TestReconciler(t *testing.T) {
	r := newRig(t)
	t.Run("together", func(t *testing.T) {
		for name, test := range map[string]func(*team){
			"applies, follows and prunes":            appliesFollowsAndPrunes,
			"puts back its own fields and no others": putsBackDrift,
			"adopts nothing":                         adoptsNothing,
			"says what is refused":                   saysWhatIsRefused,
			"an edit deletes no cluster":             editDeletesNoCluster,
			"holds an operation":                     holdsAnOperation,
			"deletes in order":                       deletesInOrder,
			"orphans":                                orphans,
			"survives a replace":                     survivesAReplace,
			"goes with its namespace":                goesWithItsNamespace,
			"carries out Rancher's objects":          carriesOutRancher,
			"no wait holds up a pause or a request":  urgentDespiteAWait,
			"a new maker's requests do not run":      newMakerNewBaseline,
			"only observes, if that is the policy":   observesAndChangesNothing,
			"adopts by an external name":             adoptsByExternalName,
			"follows management policies":            followsManagementPolicies,
			"a QuickCreate expires":                  expiresAndLeavesItsKeyCurrent,
			"a bare clusters is ours":                bareClustersIsOurs,
			"leaves another's definition":            leavesAForeignDefinition,
			"gives roles":                            givesRoles,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(r.team(t)) })
		}
	})
	t.Run("a stale cache misleads no write", func(t *testing.T) { staleCache(r.team(t)) })
	t.Run("quiet, also after a restart", func(t *testing.T) { quiet(r.team(t)) })
	t.Run("switched off", func(t *testing.T) { switchedOff(r.team(t)) })
	t.Run("Cluster API switched off", func(t *testing.T) { clusterAPIOff(r.team(t)) })
}

const (
	hold   = `{"metadata": {"finalizers": ["test/hold"]}}`
	unhold = `{"metadata": {"finalizers": null}}`
)

func (t *team) machine(name, cluster string) *v1.Machine {
	return &v1.Machine{ObjectMeta: t.meta(name), Spec: v1.MachineSpec{ClusterName: cluster, Roles: []v1.Role{v1.RoleWorker}, Local: &v1.LocalMachine{}}}
}

func appliesFollowsAndPrunes(t *team) {
	toy, cluster, source, a, b := &Toy{ObjectMeta: t.meta("toy"), Spec: toySpec{Cluster: "c", Copies: "a b", Source: "source"}}, t.cluster("c"), t.secret("source"), t.secret("a"), t.secret("b")
	t.create(toy)
	t.waits(toy, "NoSource")
	t.want(!t.has(cluster), "a Cluster was made while an input was missing")

	source.StringData = map[string]string{"old": "1"}
	t.create(source)
	t.waits(toy, "")
	t.want(t.has(cluster) && t.has(a) && t.has(b), "not all was made")
	t.want(cluster.Spec.ManagedBy.String() == "Toy.a.test/toy" && *dialect.MakerOf(a) == *cluster.Spec.ManagedBy, "not linked: %+v", cluster)
	t.want(len(cluster.OwnerReferences) == 0 && !*cluster.Spec.DeletionProtection, "the Cluster is %+v", cluster)

	t.patch(source, `{"data": {"old": null}, "stringData": {"new": "2"}}`)
	t.until(a, func() bool { return len(a.Data) == 1 && string(a.Data["new"]) == "2" })
	t.create(t.machine("m-2", "c"))
	t.create(t.machine("m-1", "c"))
	t.create(t.machine("m-3", "other"))
	cluster.Status.Endpoint = "https://192.0.2.1:6443"
	testenv.Must(t.T, t.api.Status().Update(t.Context(), cluster))
	t.until(toy, func() bool { return toy.Status.Machines == "m-1 m-2 " && toy.Spec.Endpoint == cluster.Status.Endpoint })

	t.delete(source)
	t.waits(toy, "NoSource")
	t.want(t.has(b), "a missing input pruned a Secret")
	t.patch(toy, `{"spec": {"source": null, "copies": "a"}}`)
	t.waits(toy, "")
	t.want(t.has(a) && !t.has(b), "b alone should have been pruned")
}

func putsBackDrift(t *team) {
	t.toy("toy", toySpec{Cluster: "c", Version: "v1.36.1", Copies: "a"})
	cluster, a := t.cluster("c"), t.secret("a")
	t.patch(cluster, `{"metadata": {"finalizers": ["test/hold"]}, "spec": {"kubernetesVersion": "v1.36.2", "paused": true}}`)
	t.until(cluster, func() bool { return cluster.Spec.KubernetesVersion == "v1.36.1" })
	t.want(cluster.Spec.Paused && len(cluster.Finalizers) == 1, "another's fields were lost: %+v", cluster)
	cluster.Spec.SelfManaged.Pools[0].Name = "renamed"
	testenv.Must(t.T, t.api.Update(t.Context(), cluster))
	t.until(cluster, func() bool {
		return slices.ContainsFunc(cluster.Spec.SelfManaged.Pools, func(p v1.Pool) bool { return p.Name == "all" })
	})

	t.patch(a, `{"stringData": {"key": "edited", "theirs": "kept"}}`)
	t.until(a, func() bool { return string(a.Data["key"]) == "plain" && string(a.Data["theirs"]) == "kept" })
	t.delete(a)
	t.until(a, func() bool { return len(a.Data) == 1 })
}

func adoptsNothing(t *team) {
	first, theirs := t.toy("first", toySpec{Cluster: "c"}), t.secret("theirs")
	t.create(theirs)
	second := &Toy{ObjectMeta: t.meta("second"), Spec: toySpec{Cluster: "c", Copies: "theirs free"}}
	t.create(second)
	t.waits(second, "NameClash: Cluster.stockman.dev/c exists and belongs to Toy.a.test/first")
	t.waits(second, "NameClash: Secret/theirs exists and was not made")
	t.want(!t.has(t.secret("free")), "something was made despite a clash")
	t.delete(second)
	t.gone(second)
	t.want(t.has(theirs) && len(theirs.Data) == 0 && t.has(t.cluster("c")), "what was another's was touched")

	late := t.secret("late")
	race := sync.OnceFunc(func() { _ = t.api.Create(t.Context(), late.DeepCopy()) }) // the wait below tells
	t.beforeWrite.Store(new(func(path string) {
		if strings.HasSuffix(path, "/late") {
			race()
		}
	}))
	t.patch(first, `{"spec": {"copies": "late"}}`)
	t.waits(first, "NameClash: Secret/late")
	t.delete(late)
	t.waits(first, "")
}

func saysWhatIsRefused(t *team) {
	toy, cluster := t.toy("toy", toySpec{Cluster: "c", Version: "v1.36.1", Copies: "a"}), t.cluster("c")
	t.patch(toy, `{"spec": {"version": "is far too long to be a version of Kubernetes", "copies": null, "seed": "s"}}`)
	t.waits(toy, "Refused: spec.version: ")
	t.want(t.has(t.secret("a")) && toy.Status.Seeded == "", "the pass went on after a refusal")
	t.patch(toy, `{"spec": {"version": "v1.36.2", "docker": true}}`)
	t.waits(toy, "InvalidSpec: spec.docker: refused: there is none")
	t.want(t.has(cluster) && cluster.Spec.KubernetesVersion == "v1.36.1", "an invalid spec was applied")
	t.patch(toy, `{"spec": {"docker": null, "copies": "a/b"}}`)
	t.waits(toy, "Refused: Secret/a/b cannot have that name")
	t.delete(toy)
	t.gone(toy, cluster, t.secret("a"))
}

func editDeletesNoCluster(t *team) {
	toy := t.toy("toy", toySpec{Cluster: "c"})
	t.patch(toy, `{"spec": {"cluster": "d"}}`)
	t.waits(toy, "ClusterInTheWay: this object made Cluster.stockman.dev/c")
	t.want(t.has(t.cluster("c")) && !t.has(t.cluster("d")), "the Cluster was replaced")
}

func holdsAnOperation(t *team) {
	toy := t.toy("toy", toySpec{Cluster: "c", Job: "one"})
	one, two, three := &v1.Operation{ObjectMeta: t.meta("one")}, &v1.Operation{ObjectMeta: t.meta("two")}, &v1.Operation{ObjectMeta: t.meta("three")}
	t.delete(one)
	t.want(t.has(one), "an Operation went before its maker had done with it")
	t.patch(toy, `{"spec": {"job": "two"}}`)
	t.gone(one)
	t.patch(toy, `{"spec": {"job": "three"}}`)
	t.waits(toy, "")
	t.want(t.has(two) && len(two.Finalizers) == 0, "one that is done with should stay, and not be held: %+v", two)
	t.delete(toy)
	t.gone(toy)
	t.want(!t.has(two) && !t.has(three), "Operations outlived their maker")
}

func deletesInOrder(t *team) {
	toy, cluster, a := t.toy("toy", toySpec{Cluster: "c", Copies: "a", Seed: "s", Paused: true}), t.cluster("c"), t.secret("a")
	t.patch(toy, `{"metadata": {"annotations": {"stockman.dev/deletion-protection": "true"}}}`)
	t.until(cluster, func() bool { return *cluster.Spec.DeletionProtection })
	t.patch(cluster, hold)
	t.patch(toy, `{"spec": {"source": "missing", "docker": true}}`)
	t.delete(toy)
	t.waits(toy, "Paused")
	t.patch(toy, `{"spec": {"paused": null}}`)
	t.waits(toy, "DeletionProtected: Toy.a.test/toy")
	t.want(t.has(cluster) && cluster.DeletionTimestamp == nil, "a protected Cluster was deleted")

	t.patch(toy, `{"metadata": {"annotations": null}}`)
	t.waits(toy, "Deleting: Cluster.stockman.dev/c")
	t.want(t.has(cluster) && !*cluster.Spec.DeletionProtection && t.has(a), "the Secret should outlast the Cluster, which is %+v", cluster)
	t.patch(cluster, unhold)
	t.gone(toy)
	t.want(!t.has(a) && t.has(&corev1.ConfigMap{ObjectMeta: t.meta("s")}), "only what was seeded should stay")
}

func orphans(t *team) {
	owner, toy, cluster, a := t.toy("owner", toySpec{}), t.toy("toy", toySpec{Cluster: "c", Copies: "a"}), t.cluster("c"), t.secret("a")
	t.patch(toy, `{"metadata": {"ownerReferences": [{"apiVersion": "a.test/v1", "kind": "Toy", "name": "owner", "uid": "`+string(owner.UID)+`"}]}}`)
	t.patch(owner, `{"metadata": {"annotations": {"stockman.dev/deletion-policy": "Orphan"}}}`)
	t.until(cluster, func() bool { return cluster.Spec.DeletionPolicy == v1.DeletionPolicyOrphan })
	t.delete(owner) // which is gone by the time that the garbage collector takes the toy
	t.gone(toy)
	t.want(t.has(cluster) && t.has(a) && dialect.MakerOf(cluster) == nil && dialect.MakerOf(a) == nil, "not released: %+v %+v", cluster, a)
	t.want(*cluster.Spec.DeletionProtection && cluster.Spec.DeletionPolicy == "", "the Cluster is not as any other: %+v", cluster.Spec)

	again := &Toy{ObjectMeta: t.meta("toy"), Spec: toy.Spec}
	t.create(again)
	t.waits(again, "NameClash: Cluster")
	t.waits(again, "NameClash: Secret")
}

func survivesAReplace(t *team) {
	toy, cluster, a := t.toy("toy", toySpec{Cluster: "c", Copies: "a", Job: "job"}), t.cluster("c"), t.secret("a")
	t.want(t.has(cluster) && t.has(a), "not all was made")
	uid := cluster.UID
	a.Annotations, a.ManagedFields = nil, nil
	testenv.Must(t.T, t.api.Update(t.Context(), a))
	t.until(a, func() bool { return dialect.MakerOf(a) != nil })
	t.patch(toy, unhold)
	t.until(toy, func() bool { return len(toy.Finalizers) == 1 })

	job := &v1.Operation{ObjectMeta: t.meta("job")}
	t.patch(toy, `{"spec": {"paused": true}}`)
	t.delete(toy)
	t.patch(toy, unhold)
	t.until(job, func() bool { return len(job.Finalizers) == 0 })
	t.toy("toy", toySpec{Cluster: "c", Copies: "a"})
	t.want(t.has(cluster) && cluster.UID == uid, "the Cluster was lost")
}

func goesWithItsNamespace(t *team) {
	toy := t.toy("toy", toySpec{Cluster: "c", Copies: "a", Job: "job"})
	t.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name}})
	t.gone(toy, t.cluster("c"), t.secret("a"), &v1.Operation{ObjectMeta: t.meta("job")})
}

func staleCache(t *team) {
	toy, cluster := t.toy("toy", toySpec{Cluster: "c", Version: "v1.36.1"}), t.cluster("c")
	catchUp := t.lag(t.T, "clusters")
	for _, version := range []string{"v1.36.2", "v1.36.1"} {
		t.patch(toy, `{"spec": {"version": "`+version+`"}}`)
		t.waits(toy, "")
		t.want(t.has(cluster) && cluster.Spec.KubernetesVersion == version && toy.Status.Version == version, "wanted %s: %+v %+v", version, cluster.Spec, toy.Status)
	}
	brief := t.toy("brief", toySpec{Cluster: "d"})
	t.patch(brief, `{"spec": {"source": "missing"}}`)
	t.delete(brief)
	t.gone(brief)
	t.want(!t.has(t.cluster("d")), "a Cluster that the cache had not seen outlived its maker")
	catchUp()

	// The cache is left with a toy whose status does not say that it has seeded.
	seed, lag := &corev1.ConfigMap{ObjectMeta: t.meta("s")}, sync.OnceFunc(func() { catchUp = t.lag(t.T, "toys") })
	t.beforeWrite.Store(new(func(path string) {
		if strings.HasSuffix(path, "/configmaps") {
			lag()
		}
	}))
	t.patch(toy, `{"spec": {"seed": "s"}}`)
	t.until(toy, func() bool { return toy.Status.Seeded == "s" })
	t.delete(seed)
	t.create(t.machine("m", "c"))
	t.until(toy, func() bool { return toy.Status.Machines == "m " })
	t.want(!t.has(seed), "it was seeded twice")
}

func quiet(t *team) {
	t.create(t.secret("source"))
	settled, changed := t.toy("settled", toySpec{Cluster: "c", Copies: "a", Source: "source", Job: "job"}), t.toy("changed", toySpec{Copies: "b"})
	t.rancherCluster("prod")
	t.store.Halt()
	t.patch(changed, `{"spec": {"copies": null}}`)
	t.writes.Store(0)
	t.restart(t.T, "")
	t.waits(changed, "")
	t.want(!t.has(t.secret("b")), "what was dropped while the server was down was not pruned")
	t.passes()
	t.want(t.writes.Load() == 2, "%d writes, where one prune and one status were due", t.writes.Load())

	t.requests.Store(0)
	t.patch(settled, `{"metadata": {"labels": {"new": "label"}}}`)
	t.patch(t.cluster("c"), `{"metadata": {"labels": {"new": "label"}}}`)
	t.patch(t.cluster("prod"), `{"metadata": {"labels": {"new": "label"}}}`)
	t.passes()
	t.want(t.requests.Load() == 0, "settled objects cost %d requests", t.requests.Load())
}

// passes returns once objects made elsewhere have been through the queues.
func (t *team) passes() {
	other := t.team(t.T)
	other.toy("toy", toySpec{Cluster: "c"})
	other.rancherCluster("prod")
}

func switchedOff(t *team) {
	toy, cluster := t.toy("toy", toySpec{Cluster: "c"}), t.cluster("c")
	set := func(off string) {
		stored := storedToys(off)
		testenv.Must(t.T, store.Survey(t.Context(), t.api, stored))
		testenv.Must(t.T, store.InstallDialects(t.Context(), t.api, stored))
		t.restart(t.T, off)
	}
	deletion := func() error { return t.api.Delete(t.Context(), toy, client.DryRunAll) }
	set("toys are off")
	t.waits(toy, "DialectOff: toys are off")
	t.eventually("a deletion is allowed", func() bool { return deletion() != nil })
	toy.Spec.Copies = "a"
	for _, err := range []error{deletion(), t.api.Create(t.Context(), &Toy{ObjectMeta: t.meta("new")}), t.api.Update(t.Context(), toy)} {
		t.want(apierrors.IsForbidden(err) && strings.Contains(err.Error(), "toys are off"), "while it is off: %v", err)
	}
	t.patch(toy, unhold)
	testenv.Must(t.T, deletion())
	t.want(t.has(cluster), "switching off deleted a Cluster")

	set("")
	t.waits(toy, "")
	t.eventually("a deletion is refused", func() bool { return deletion() == nil })
}
