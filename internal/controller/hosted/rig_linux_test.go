package hosted

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const (
	limit = time.Minute
	// key is what every Secret holds, and no status or event may.
	key = "a-key-that-is-never-shown"
)

// site is the place of one cluster in a cloud that is kept in memory.
type site struct {
	exists bool
	owner  string
	pools  map[string]int32
	// busy is how many more reads show the last change under way.
	busy     int
	problems []string
	endpoint string
	ca       []byte
	// readErr and writeErr fail those calls, and a read waits until hang is closed.
	readErr, writeErr error
	hang              chan struct{}
	// onMake is told of each change before it is made.
	onMake func(cloud.Target)

	reads, writes, tokens int
}

// sky is a cloud.Driver of sites, by their names in the cloud.
type sky struct {
	mu    sync.Mutex
	sites map[string]*site
}

// at returns a copy of a site, after any edit.
func (s *sky) at(name string, edits ...func(*site)) site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sites[name] == nil {
		s.sites[name] = &site{pools: map[string]int32{}, endpoint: "https://127.0.0.1:1"}
	}
	for _, edit := range edits {
		edit(s.sites[name])
	}
	seen := *s.sites[name]
	seen.pools = maps.Clone(seen.pools)
	return seen
}

func (s *sky) open(account cloud.Account) (cloud.Driver, error) {
	if !account.ServerIdentity && account.Secret["key"] == nil {
		return nil, errors.New("the Secret has no key")
	}
	return s, nil
}

func (s *sky) Observe(ctx context.Context, t cloud.Target) (*cloud.State, error) {
	at := s.at(t.CloudName(), func(at *site) { at.reads, at.busy = at.reads+1, max(at.busy-1, 0) })
	if at.hang != nil {
		select {
		case <-at.hang:
		case <-ctx.Done():
		}
	}
	state := &cloud.State{
		Exists: at.exists, Ours: at.owner == t.ID, CloudID: "sky:" + t.CloudName(), Version: "v1.33", Endpoint: at.endpoint, CA: at.ca, Problems: at.problems, Detail: at.pools,
	}
	if at.busy > 0 {
		state.Busy = "the cluster is updating"
	}
	for name, count := range at.pools {
		state.Pools = append(state.Pools, v1.HostedPoolStatus{Name: name, State: "up", Count: &count})
	}
	return state, at.readErr
}

func (s *sky) Changes(t cloud.Target, state *cloud.State) (changes []cloud.Change) {
	add := func(change cloud.Change, do func(*site)) {
		change.Call = func(context.Context) error {
			if onMake := s.at(t.CloudName()).onMake; onMake != nil {
				onMake(t)
			}
			return s.at(t.CloudName(), func(at *site) {
				if at.writes++; at.writeErr == nil {
					at.busy = 2
					do(at)
				}
			}).writeErr
		}
		changes = append(changes, change)
	}
	if !state.Exists {
		add(cloud.Change{Object: "cluster", Action: "create"}, func(at *site) { at.exists, at.owner = true, t.ID })
	}
	have := state.Detail.(map[string]int32)
	for _, pool := range t.Spec.HostedPools() {
		if want := pool.FirstCount(); have[pool.Name] != want {
			change := cloud.Change{Object: "pool " + pool.Name, Action: fmt.Sprint("resize to ", want), ReplacesNodes: want < have[pool.Name]}
			if want > 100 {
				change.Refusal = "no pool may have over 100"
			}
			add(change, func(at *site) { at.pools[pool.Name] = want })
		}
	}
	return changes
}

func (s *sky) Make(ctx context.Context, change cloud.Change) error { return change.Call(ctx) }

func (s *sky) Delete(_ context.Context, t cloud.Target) (left []string, err error) {
	s.at(t.CloudName(), func(at *site) {
		if err = at.writeErr; err == nil && at.exists && at.owner == t.ID {
			at.exists, left = false, []string{"the cluster"}
		}
	})
	return left, err
}

func (s *sky) Token(_ context.Context, t cloud.Target, _ *cloud.State) (string, time.Time, error) {
	s.at(t.CloudName(), func(at *site) { at.tokens++ })
	return "token-of-" + t.CloudName(), time.Now().Add(time.Hour), nil
}

// rig is the controller, on a real store.
type rig struct {
	client.Client
	*sky
	store *teststore.Store
	// The rest is replaced by each serve.
	controller *Controller
}

func newRig(t *testing.T) *rig {
	s := teststore.Start(t)
	r := &rig{Client: s.Client, store: s, sky: &sky{sites: map[string]*site{}}}
	testenv.Must(t, store.Install(t.Context(), r.Client))
	r.serve(t)
	return r
}

// serve replaces the controller, as a restart does. No round of a settled cluster falls due.
func (r *rig) serve(t *testing.T) {
	r.controller = &Controller{
		Drivers: map[string]cloud.Open{"eks": r.open, "gke": r.open},
		pace:    pace{soonest: 10 * time.Millisecond, working: 50 * time.Millisecond, settled: time.Hour, lag: 200 * time.Millisecond},
		Allow: func(_ context.Context, user auth.User, on authorizationv1.ResourceAttributes) error {
			if user.Name != "admin" {
				return fmt.Errorf("may not %s %s", on.Verb, on.Resource)
			}
			return nil
		},
	}
	r.store.Run(t, r.store.Config, func(_ context.Context, m manager.Manager) error { return r.controller.Add(m) })
}

func secretOf(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string][]byte{"key": []byte(key)}}
}

// described is a Cluster with one pool of two, whose credentials' Secret has its name.
func described(name string) *v1.Cluster {
	return &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: v1.ClusterSpec{EKS: &v1.EKS{
		Hosted: v1.Hosted{Location: "here", Credentials: v1.CloudCredentials{SecretRef: &v1.SecretRef{Name: name}}},
		Pools:  []v1.EKSPool{{HostedPool: v1.HostedPool{Name: "main"}}},
	}}}
}

// declare stores a Cluster after its Secret, which the controller has then seen.
func (r *rig) declare(t *testing.T, name string, edits ...func(*v1.ClusterSpec)) *v1.Cluster {
	cluster := described(name)
	testenv.Must(t, r.Create(t.Context(), secretOf(name)))
	testenv.Eventually(t, limit, "its Secret", func() error {
		if r.controller.secretVersion(t.Context(), cluster) == "" {
			return errors.New("it is not in the cache")
		}
		return nil
	})
	for _, edit := range edits {
		edit(&cluster.Spec)
	}
	testenv.Must(t, r.Create(t.Context(), cluster))
	return cluster
}

func merge(format string, args ...any) client.Patch {
	return client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, format, args...))
}

func (r *rig) resize(t *testing.T, cluster *v1.Cluster, count int) {
	testenv.Must(t, r.Patch(t.Context(), cluster, merge(`{"spec": {"eks": {"pools": [{"name": "main", "count": %d}]}}}`, count)))
}

// nudge has a round run under the same spec, as five minutes do.
func (r *rig) nudge(t *testing.T, cluster *v1.Cluster) {
	testenv.Must(t, r.Patch(t.Context(), secretOf(cluster.Name), merge(`{"metadata": {"annotations": {"at": "%d"}}}`, time.Now().UnixNano())))
}

// await returns a Cluster once its first wait, as "reason: message", has those words; with none, once it is settled.
func (r *rig) await(t *testing.T, cluster *v1.Cluster, words string) (live *v1.Cluster) {
	t.Helper()
	testenv.Eventually(t, limit, cluster.Name+" to show "+words, func() error {
		live = &v1.Cluster{}
		testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(cluster), live))
		s := live.Status.Hosted
		if s == nil || s.ObservedGeneration != live.Generation || (len(s.WaitingFor) == 0) != (words == "") ||
			words != "" && !strings.Contains(s.WaitingFor[0].Reason+": "+s.WaitingFor[0].Message, words) {
			return fmt.Errorf("its status is %+v", s)
		}
		return nil
	})
	return live
}

// stalls is await for a wait that needs the user.
func (r *rig) stalls(t *testing.T, cluster *v1.Cluster, words string) *v1.Cluster {
	t.Helper()
	live := r.await(t, cluster, words)
	if w := live.Status.Hosted.WaitingFor[0]; !w.Stalled || w.Remedy == "" {
		t.Errorf("it should have stalled, with a remedy: %+v", w)
	}
	return live
}

// released waits until the controller has let a deleted Cluster go, and lets it go for the other.
func (r *rig) released(t *testing.T, cluster *v1.Cluster) {
	t.Helper()
	testenv.Eventually(t, limit, "its release", func() error {
		var live v1.Cluster
		if testenv.Must(t, r.Get(t.Context(), client.ObjectKeyFromObject(cluster), &live)); slices.Contains(live.Finalizers, v1.FinalizerCloud) {
			return fmt.Errorf("its status is %+v", live.Status.Hosted)
		}
		return nil
	})
	testenv.Must(t, r.Patch(t.Context(), cluster, merge(`{"metadata": {"finalizers": null}}`)))
	if claim, err := loadClaim(t.Context(), r, cluster); err != nil || claim.stored() {
		t.Errorf("its claim is left: %v", err)
	}
}

func (r *rig) remove(t *testing.T, cluster *v1.Cluster) {
	t.Helper()
	testenv.Must(t, r.Client.Delete(t.Context(), cluster))
	r.released(t, cluster)
}

func (r *rig) told(t *testing.T, cluster *v1.Cluster, words string) {
	t.Helper()
	testenv.Eventually(t, limit, "an event with "+words, func() error {
		var events corev1.EventList
		testenv.Must(t, r.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": cluster.Name}))
		var all string
		for _, event := range events.Items {
			all += event.Reason + ": " + event.Message + "\n"
		}
		if !strings.Contains(all, words) || strings.Contains(all, key) {
			return errors.New(all)
		}
		return nil
	})
}
