package hosted

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/testenv"
)

func TestHostedClusters(t *testing.T) {
	r := newRig(t)
	t.Run("life", r.testLife)
	t.Run("drift", r.testDrift)
	t.Run("failures", r.testFailures)
	t.Run("others' clusters", r.testOthers)
	t.Run("deletion", r.testDeletion)
	t.Run("the ID survives", r.testSurvival)
	t.Run("a slow cloud", r.testSlowCloud)
	t.Run("reach", r.testReach)
	t.Run("plan", r.testPlan)
	t.Run("window", r.testWindow)
}

func (r *rig) testLife(t *testing.T) {
	ctx := t.Context()
	r.at("life", func(at *site) {
		at.onMake = func(target cloud.Target) {
			var live v1.Cluster
			claim, err := loadClaim(ctx, r, target.Cluster)
			if err := errors.Join(err, r.Get(ctx, client.ObjectKeyFromObject(target), &live)); err != nil ||
				!claim.stored() || !claim.Begun || claim.ID != target.ID || !slices.Contains(live.Finalizers, v1.FinalizerCloud) {
				t.Errorf("a change comes before its claim, %+v, or its finalizer: %v", claim, err)
			}
		}
	})
	cluster := r.await(t, r.declare(t, "life"), "")
	s, before := cluster.Status, r.at("life")
	if s.ID != before.owner || s.Endpoint != before.endpoint || s.KubernetesVersion != "v1.33" || s.Hosted.CloudID != "sky:life" || *s.Hosted.Pools[0].Count != 2 || before.writes != 2 {
		t.Errorf("after %d changes its status is %+v, %+v", before.writes, s, s.Hosted)
	}
	r.told(t, cluster, "Changing: pool main: resize to 2, since the spec asks for it")

	// Others' writes cost no call, and a round that is due costs one read and no write.
	for i := range 5 {
		testenv.Must(t, r.Status().Patch(ctx, cluster, merge(`{"status": {"machines": %d}}`, i+1)))
		testenv.Must(t, r.Patch(ctx, cluster, merge(`{"metadata": {"labels": {"n": "%d"}}}`, i)))
	}
	r.await(t, r.declare(t, "after"), "") // whose events come after those
	if now := r.at("life"); now.reads != before.reads {
		t.Errorf("writes to the Cluster caused %d reads", now.reads-before.reads)
	}
	r.serve(t)
	r.await(t, r.declare(t, "later"), "")
	testenv.Eventually(t, limit, "the new server's round", func() error {
		_, done, err := r.controller.Reach(ctx, cluster)
		if err == nil {
			done()
		}
		return err
	})
	if now, live := r.at("life"), r.await(t, cluster, ""); now.reads != before.reads+1 || now.writes != before.writes || live.ResourceVersion != cluster.ResourceVersion {
		t.Errorf("a restart cost %d reads and %d changes, and took it from version %s to %s", now.reads-before.reads, now.writes-before.writes, cluster.ResourceVersion, live.ResourceVersion)
	}

	r.resize(t, cluster, 101)
	r.stalls(t, cluster, "Refused: pool main: resize to 101: no pool may have over 100")
	r.resize(t, cluster, 1)
	r.await(t, cluster, "")
	r.told(t, cluster, "resize to 1, since the spec asks for it; this replaces or removes nodes")
	if r.remove(t, cluster); r.at("life").exists {
		t.Error("it is still in the cloud")
	}
}

func (r *rig) testDrift(t *testing.T) {
	cluster := r.await(t, r.declare(t, "drift"), "")
	drift := func(count int32) {
		r.at("drift", func(at *site) { at.pools["main"] = count })
		r.nudge(t, cluster)
	}
	drift(1)
	r.told(t, cluster, "Drifted: the cloud no longer matches the spec, and needs: pool main: resize to 2")
	r.told(t, cluster, "resize to 2, since the cloud had drifted")

	testenv.Must(t, r.Patch(t.Context(), cluster, merge(`{"spec": {"paused": true}}`)))
	r.await(t, cluster, "")
	drift(7)
	if s := r.await(t, cluster, "Drifted: it is paused").Status.Hosted; s.WaitingFor[0].Stalled || len(s.Changes) != 1 || r.at("drift").pools["main"] != 7 {
		t.Errorf("while it is paused: %+v", s)
	}
	testenv.Must(t, r.Patch(t.Context(), cluster, merge(`{"spec": {"paused": false}}`)))
	if r.await(t, cluster, ""); r.at("drift").pools["main"] != 2 {
		t.Error("it was not mended")
	}

	r.at("drift", func(at *site) { at.problems = []string{"pool main has failed"} })
	r.nudge(t, cluster)
	r.await(t, cluster, "CloudProblem: pool main has failed")
	before := r.at("drift", func(at *site) { at.exists = false })
	if live := r.stalls(t, cluster, "NotFound: the cloud no longer has sky:drift"); live.Status.Endpoint != "" || r.at("drift").writes != before.writes {
		t.Errorf("a lost cluster was made again, or keeps its endpoint: %+v", live.Status)
	}
	r.remove(t, cluster)
}

func (r *rig) testFailures(t *testing.T) {
	ctx, cluster, secret := t.Context(), described("failing"), secretOf("failing")
	testenv.Must(t, r.Create(ctx, cluster))
	r.stalls(t, cluster, "NoCredentials: there is no Secret failing")
	secret.Data = map[string][]byte{"other": {1}}
	testenv.Must(t, r.Create(ctx, secret))
	r.stalls(t, cluster, "NoCredentials: its credentials cannot be used: the Secret has no key")

	r.at("failing", func(at *site) { at.readErr = cloud.Denied.Mark(errors.New("nobody has the key\n" + key)) })
	testenv.Must(t, r.Update(ctx, secretOf("failing")))
	r.stalls(t, cluster, "PermissionDenied: nobody has the key [key]")
	r.at("failing", func(at *site) { at.readErr, at.writeErr = nil, cloud.Quota.Mark(errors.New("too many")) })
	r.stalls(t, cluster, "QuotaExceeded: cluster: create: too many")
	r.at("failing", func(at *site) { at.writeErr = cloud.Throttled.Mark(errors.New("slow down")) })
	r.nudge(t, cluster)
	if r.await(t, cluster, "Throttled").Status.Hosted.WaitingFor[0].Stalled {
		t.Error("throttling stalled it at once")
	}
	r.at("failing", func(at *site) { at.writeErr = nil })
	r.await(t, cluster, "")

	own := r.declare(t, "own", func(s *v1.ClusterSpec) { s.EKS.Credentials = v1.CloudCredentials{ServerIdentity: true} })
	if r.stalls(t, own, "--cloud-identity setting lacks default"); r.at("own").reads > 0 {
		t.Error("the server's identity was used")
	}
	r.remove(t, own) // nothing was made, so it needs no credentials
}

func (r *rig) testOthers(t *testing.T) {
	r.at("theirs", func(at *site) { at.exists, at.pools["main"] = true, 5 })
	named := func(adopt bool) func(*v1.ClusterSpec) {
		return func(s *v1.ClusterSpec) { s.EKS.Name, s.EKS.Adopt = "theirs", adopt }
	}
	clash := r.stalls(t, r.declare(t, "clash", named(false)), "NameTaken")
	if _, _, err := r.controller.Reach(t.Context(), clash); err == nil || clash.Status.Endpoint+clash.Status.Hosted.CloudID != "" || r.at("theirs").writes > 0 {
		t.Errorf("another's cluster was taken for its own: %+v", clash.Status)
	}
	r.remove(t, clash)
	first := r.await(t, r.declare(t, "first", named(true)), "")
	r.await(t, r.declare(t, "between"), "") // by which the cache has the first's status
	second := r.stalls(t, r.declare(t, "second", named(true)), "AlreadyManaged: it is managed already, as cluster first")
	r.remove(t, first)
	r.await(t, second, "")
	r.remove(t, second)
	r.remove(t, r.await(t, r.declare(t, "orphan", func(s *v1.ClusterSpec) { s.DeletionPolicy = v1.DeletionPolicyOrphan }), ""))
	if at := r.at("theirs"); !at.exists || at.pools["main"] != 2 || !r.at("orphan").exists {
		t.Errorf("an adopted or orphaned cluster did not run on: %+v", at)
	}
}

func (r *rig) testDeletion(t *testing.T) {
	ctx := t.Context()
	cluster := r.await(t, r.declare(t, "keyless"), "")
	testenv.Must(t, errors.Join(r.Patch(ctx, cluster, merge(`{"spec": {"paused": true}}`)), r.Client.Delete(ctx, secretOf("keyless")), r.Client.Delete(ctx, cluster)))
	r.stalls(t, cluster, "NoCredentials: cannot delete it: there is no Secret keyless")
	testenv.Must(t, r.Create(ctx, secretOf("keyless")))
	if r.released(t, cluster); r.at("keyless").exists {
		t.Error("it is still in the cloud")
	}

	force := merge(`{"metadata": {"annotations": {%q: "true"}}}`, v1.AnnotationForce)
	cluster = r.await(t, r.declare(t, "forced"), "")
	r.at("forced", func(at *site) { at.writeErr = cloud.Denied.Mark(errors.New("not by you")) })
	testenv.Must(t, r.Client.Delete(ctx, cluster))
	r.stalls(t, cluster, "cannot delete it: not by you")
	testenv.Must(t, r.Patch(ctx, cluster, force))
	r.released(t, cluster)
	r.told(t, cluster, "LeftBehind: cannot delete it: not by you. Look in here for what has the tag "+cloud.OwnerTag+"="+r.at("forced").owner)

	// Force leaves nothing that can be deleted, even of a cluster that is half made.
	cluster = r.await(t, r.declare(t, "early", func(s *v1.ClusterSpec) { s.EKS.Pools[0].Count = new(int32(101)) }), "Refused")
	testenv.Must(t, r.Patch(ctx, cluster, force))
	if r.remove(t, cluster); r.at("early").exists {
		t.Error("force left what could be deleted")
	}
}

func (r *rig) testSurvival(t *testing.T) {
	ctx := t.Context()
	cluster := r.await(t, r.declare(t, "kept"), "")
	id := cluster.Status.ID
	same := func(after string) {
		t.Helper()
		if cluster = r.await(t, cluster, ""); cluster.Status.ID != id || r.at("kept").writes != 2 {
			t.Errorf("after %s it is %s, not %s, with %d changes", after, cluster.Status.ID, id, r.at("kept").writes)
		}
	}
	testenv.Must(t, r.Status().Patch(ctx, cluster, merge(`{"status": {"id": "c-forged", "hosted": null}}`)))
	same("a false status")

	r.store.Halt()
	testenv.Must(t, errors.Join(r.Patch(ctx, cluster, merge(`{"metadata": {"finalizers": null}}`)), r.Client.Delete(ctx, cluster)))
	cluster = described("kept")
	testenv.Must(t, r.Create(ctx, cluster))
	r.serve(t)
	same("the loss of its Cluster")

	claim, err := loadClaim(ctx, r, cluster)
	testenv.Must(t, err)
	claim.Format++
	testenv.Must(t, claim.save(ctx, r.Client))
	r.nudge(t, cluster)
	r.stalls(t, cluster, "written by a newer Stockman")
	testenv.Must(t, r.Client.Delete(ctx, &claim.secret))
	same("the loss of its claim")
	if r.remove(t, cluster); r.at("kept").exists {
		t.Error("it is still in the cloud")
	}
}

func (r *rig) testSlowCloud(t *testing.T) {
	hang := make(chan struct{})
	defer close(hang)
	for i := range 9 { // more than a namespace's share of workers
		name := fmt.Sprint("slow-", i)
		r.at(name, func(at *site) { at.hang = hang })
		r.declare(t, name, func(s *v1.ClusterSpec) { s.EKS, s.GKE = nil, &v1.GKE{Hosted: s.EKS.Hosted, ProjectID: "a-project"} })
	}
	r.await(t, r.declare(t, "quick"), "")
}

func (r *rig) testReach(t *testing.T) {
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, `{"gitVersion": %q}`, request.Header.Get("Authorization"))
	}))
	defer api.Close()
	r.at("reached", func(at *site) {
		at.endpoint, at.ca = api.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})
	})
	cluster := r.await(t, r.declare(t, "reached"), "")
	before := r.at("reached")
	for range 3 {
		config, done, err := r.controller.Reach(t.Context(), cluster)
		testenv.Must(t, err)
		answer, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion()
		if done(); err != nil || answer.GitVersion != "Bearer token-of-reached" {
			t.Errorf("got %v, %v", answer, err)
		}
	}
	if now := r.at("reached"); now.tokens != 1 || now.reads != before.reads {
		t.Errorf("it took %d tokens and %d reads", now.tokens, now.reads-before.reads)
	}
}

func (r *rig) testPlan(t *testing.T) {
	held := r.await(t, r.declare(t, "planned"), "")
	smaller, unstored, lacking := held.DeepCopy(), described("unstored"), described("lacking")
	smaller.Spec.EKS.Pools[0].Count, unstored.Spec.EKS.Credentials = new(int32(1)), held.Spec.EKS.Credentials
	own := described("unstored")
	own.Spec.EKS.Credentials = v1.CloudCredentials{ServerIdentity: true}
	for _, c := range []struct {
		user           string
		held, proposed *v1.Cluster
		want           string
	}{
		{"admin", held, smaller, "[{pool main resize to 1 true }] [] <nil>"},
		{"admin", unstored, unstored, "[{cluster create false } {pool main resize to 2 false }] [] <nil>"},
		{"admin", lacking, lacking, "there is no Secret lacking"},
		{"ann", held, held, "[] [] <nil>"},
		{"ann", held, smaller, "may not get secrets"},
		{"ann", unstored, unstored, "may not get secrets"},
		{"ann", own, own, "may not use cloudidentities"},
	} {
		p, err := r.controller.Plan(t.Context(), auth.User{Name: c.user}, c.held, c.proposed)
		if got := fmt.Sprint(p.Cloud, p.Waits, err); !strings.Contains(got, c.want) {
			t.Errorf("%s, of %s: got %s, want %s", c.user, c.proposed.Name, got, c.want)
		}
	}
	if claim, err := loadClaim(t.Context(), r, unstored); err != nil || claim.stored() || r.at("planned").writes != 2 || r.at("unstored").writes > 0 {
		t.Errorf("a plan changed something: %v", err)
	}
}

func TestWhenTheNextRoundIsDue(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	for name, c := range map[string]struct {
		err      error
		wait     wait
		failures int
		age      time.Duration
		again    time.Duration
		stalled  bool
	}{
		"settled":          {again: 5 * time.Minute},
		"paused":           {wait: wait{reason: "Paused", patience: forever}, age: 24 * time.Hour, again: 5 * time.Minute},
		"just begun":       {wait: wait{reason: "CloudBusy", patience: workPatience}, again: time.Second},
		"long at work":     {wait: wait{reason: "CloudBusy", patience: workPatience}, age: time.Hour, again: 30 * time.Second},
		"too long at work": {wait: wait{reason: "CloudBusy", patience: workPatience}, age: workPatience, again: 5 * time.Minute, stalled: true},
		"a first failure":  {err: errors.New("no"), again: 2 * time.Second},
		"a fifth":          {err: errors.New("no"), failures: 4, age: time.Minute, again: 32 * time.Second},
		"ever more":        {err: errors.New("no"), failures: 999, age: patience, again: 5 * time.Minute, stalled: true},
		"behind another":   {err: cloud.Busy.Mark(errors.New("no")), failures: 20, age: patience, again: 30 * time.Second},
	} {
		known := &v1.HostedStatus{}
		r := &round{Controller: &Controller{pace: usualPace}, memory: &memory{failures: c.failures}, cluster: &v1.Cluster{Status: v1.ClusterStatus{Hosted: known}}}
		if c.err != nil {
			r.failed(c.err)
		} else if c.wait.reason != "" {
			r.waits = []wait{c.wait}
		}
		r.conclude(now.Add(-c.age))
		if again, stalled := r.conclude(now), len(known.WaitingFor) > 0 && known.WaitingFor[0].Stalled; again != c.again || stalled != c.stalled {
			t.Errorf("%s: again in %s, and stalled is %t", name, again, stalled)
		}
	}
}

func TestAChangeThatNeverTakesStalls(t *testing.T) {
	r := &round{memory: &memory{made: "pool a: resize", first: time.Now().Add(-patience)}, cluster: &v1.Cluster{Status: v1.ClusterStatus{Hosted: &v1.HostedStatus{}}}}
	changes := []cloud.Change{{}}
	if r.judge(cloud.Result{State: &cloud.State{Exists: true}, Changes: changes, Made: &changes[0]}); r.waits[0].reason != "NotConverging" || r.waits[0].patience != 0 {
		t.Errorf("it waits for %+v", r.waits)
	}
}
