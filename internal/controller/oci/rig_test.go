package oci

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/machine/oci"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
	ocifake "stockman.dev/stockman/test/cloud/oci"
)

var prod = client.ObjectKey{Namespace: "team", Name: "prod"}

// rig runs the controller in a bubble's time, and stands in for agents and the other controllers.
type rig struct {
	t     *testing.T
	cloud *ocifake.Fake
	store client.WithWatch
	r     *reconciler
	// mute keeps instances from joining.
	mute bool
	// crashes, if set, is asked after each call and write whether the server ends before the answer.
	crashes func(what string, changes bool) bool
	crash   context.CancelFunc
	crashed int
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// inBubble gives a test a Cluster with no Machines, in someone else's network.
func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		g := &rig{t: t, cloud: ocifake.New(t)}
		g.cloud.Follow(1)
		site := &v1.OCISite{Location: ocifake.Region, CompartmentID: ocifake.Compartment, Tags: map[string]string{"team": "shop"}}
		site.Network = g.cloud.MakeNetwork(ocifake.Compartment, "theirs", site.SubnetRoles()...)
		scheme := runtime.NewScheme()
		testenv.Must(t, errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
		g.store = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1.Cluster{}, &v1.Machine{}).
			WithIndex(&v1.Machine{}, v1.ClusterNameField, func(o client.Object) []string { return []string{o.(*v1.Machine).Spec.ClusterName} }).
			WithObjects(&v1.Cluster{
				ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: prod.Name, UID: "cluster", Finalizers: []string{v1.FinalizerCluster}},
				Spec:       v1.ClusterSpec{SelfManaged: &v1.SelfManaged{OCI: site}},
			}).Build()
		g.restart()
		test(g)
	})
}

func (g *rig) effect(ctx context.Context, what string, changes bool, do func() error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := do()
	if g.crashes != nil && g.crashes(what, changes) {
		g.crash()
		return context.Canceled
	}
	return err
}

func (g *rig) RoundTrip(r *http.Request) (response *http.Response, err error) {
	if err := g.effect(r.Context(), r.Method+r.URL.Path+r.Header.Get("Opc-Retry-Token"), r.Method != http.MethodGet, func() error {
		response, err = g.cloud.InProcess().Transport.RoundTrip(r) //nolint:bodyclose // it is in memory
		return err
	}); err != nil {
		return nil, err
	}
	return response, nil
}

// restart begins a server that remembers nothing.
func (g *rig) restart() {
	patched := func(o client.Object, p client.Patch) string {
		text, err := p.Data(o)
		testenv.Must(g.t, err)
		return o.GetName() + string(text)
	}
	store := interceptor.NewClient(g.store, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return g.effect(ctx, "create "+o.GetName(), true, func() error { return c.Create(ctx, o, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return g.effect(ctx, "delete "+o.GetName(), true, func() error { return c.Delete(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return g.effect(ctx, patched(o, p), true, func() error { return c.Patch(ctx, o, p, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return g.effect(ctx, patched(o, p), true, func() error { return c.Status().Patch(ctx, o, p, opts...) })
		},
	})
	g.r = &reconciler{
		Options: Options{CA: pki.Pair{Cert: []byte("public"), Key: []byte("private")}, Settings: home.Settings{PublicURL: "https://server.test"}},
		cache:   store, store: store,
		agents: func() (map[string]string, error) { return map[string]string{"x86_64": "00"}, nil },
		accounts: func(context.Context, string, v1.CloudCredentials) (cloud.Account, string, error) {
			return cloud.Account{Secret: g.cloud.Secret(), HTTP: &http.Client{Transport: g}}, "1", nil
		},
	}
}

// step is one pass and the wait after it, which is never short, so that a test makes few.
func (g *rig) step() {
	ctx, crash := context.WithCancel(g.t.Context())
	defer crash()
	g.crash = crash
	result, err := g.r.Reconcile(ctx, reconcile.Request{NamespacedName: prod})
	if ctx.Err() != nil {
		g.crashed++
		g.restart()
		time.Sleep(time.Second) // less than lists lag by
		return
	} else if _, err := controller.Result(err); err != nil {
		g.t.Fatal(err)
	}
	for _, m := range g.machines() {
		if s := m.Status.OCI; !g.mute && m.ID() == "" && m.DeletionTimestamp == nil && s != nil && s.State == oci.Running {
			if !g.admits(&m, s.InstanceID) {
				g.t.Fatalf("the token of %s's instance does not admit it", m.Name)
			}
			m.Status.Identity, m.Status.Joined = &v1.MachineIdentity{ID: m.Name}, true
			testenv.Must(g.t, g.store.Status().Update(ctx, &m))
		}
	}
	time.Sleep(min(max(result.RequeueAfter, 20*time.Second), time.Minute))
}

func (g *rig) userData(instance string) string {
	text, err := base64.StdEncoding.DecodeString(g.cloud.Launched(instance).Metadata["user_data"])
	testenv.Must(g.t, err)
	return string(text)
}

// admits reports whether the token in an instance's user data is one for a single use by a Machine.
func (g *rig) admits(m *v1.Machine, instance string) bool {
	parts := regexp.MustCompile(`"token":"([^"]+)\.(\w+)"`).FindStringSubmatch(g.userData(instance))
	var token v1.JoinToken
	return g.store.Get(g.t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: parts[1]}, &token) == nil &&
		token.Spec.SecretDigest == v1.Digest(digest.FromString(parts[2])) && token.Spec.MachineName == m.Name && token.Spec.Uses == 1 &&
		time.Until(token.Spec.ExpirationTime.Time) > 0 && time.Until(token.Spec.ExpirationTime.Time) <= time.Hour
}

func (g *rig) until(what string, done func() bool) {
	g.t.Helper()
	for start := time.Now(); !done(); g.step() {
		if time.Since(start) > 2*time.Hour {
			g.t.Fatalf("it never happens that %s: %+v\n%+v", what, g.status(), g.machines())
		}
	}
}

func (g *rig) run(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		g.step()
	}
}

func (g *rig) settle() {
	g.t.Helper()
	g.step()
	g.until("it settles", func() bool {
		s := g.status()
		return s.ID != "" && s.Pending+s.Problem == "" && !slices.ContainsFunc(g.machines(), func(m v1.Machine) bool { return m.ID() == "" || m.DeletionTimestamp != nil })
	})
}

func (g *rig) cluster() *v1.Cluster {
	var c v1.Cluster
	testenv.Must(g.t, g.store.Get(g.t.Context(), prod, &c))
	return &c
}

func (g *rig) status() v1.OCIStatus {
	if s := g.cluster().Status.OCI; s != nil {
		return *s
	}
	return v1.OCIStatus{}
}

func (g *rig) edit(change func(*v1.Cluster)) {
	c := g.cluster()
	change(c)
	c.Generation++
	testenv.Must(g.t, g.store.Update(g.t.Context(), c))
}

func (g *rig) machines() []v1.Machine {
	machines, err := controller.Machines(g.t.Context(), g.store, prod)
	testenv.Must(g.t, err)
	return machines
}

func (g *rig) machine(name string) *v1.Machine {
	var m v1.Machine
	testenv.Must(g.t, g.store.Get(g.t.Context(), client.ObjectKey{Namespace: prod.Namespace, Name: name}, &m))
	return &m
}

func (g *rig) instance(name string) string { return g.machine(name).Status.OCI.InstanceID }

func (g *rig) editMachine(name string, change func(*v1.Machine)) {
	m := g.machine(name)
	change(m)
	m.Generation++
	testenv.Must(g.t, g.store.Update(g.t.Context(), m))
}

// add makes Machines. Those whose names start with c are control planes.
func (g *rig) add(names ...string) {
	for _, name := range names {
		role := map[bool]v1.Role{true: v1.RoleControlPlane, false: v1.RoleWorker}[name[0] == 'c']
		testenv.Must(g.t, g.store.Create(g.t.Context(), &v1.Machine{
			ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: name, UID: types.UID("uid-" + name), Finalizers: []string{v1.FinalizerHost}},
			Spec:       v1.MachineSpec{ClusterName: prod.Name, Roles: v1.Roles{role}, OCI: &v1.OCIMachine{OCIInstance: v1.OCIInstance{Shape: v1.DefaultOCIShape}}},
		}))
	}
}

func (g *rig) remove(name string) { testenv.Must(g.t, g.store.Delete(g.t.Context(), g.machine(name))) }

func (g *rig) beginDeletion() {
	testenv.Must(g.t, g.store.Delete(g.t.Context(), g.cluster()))
	for _, m := range g.machines() {
		g.remove(m.Name)
	}
}

func (g *rig) awaitDeletion() {
	g.t.Helper()
	g.until("all is deleted", func() bool { return g.status().ID == "" && len(g.machines()) == 0 })
	var tokens v1.JoinTokenList
	if testenv.Must(g.t, g.store.List(g.t.Context(), &tokens)); len(tokens.Items) > 0 {
		g.t.Errorf("token %s is left", tokens.Items[0].Name)
	}
}

// held lists the cloud's resources of a kind, each with its detail.
func (g *rig) held(kind string) (all []string) {
	for _, r := range g.cloud.Inventory() {
		if r.Kind == kind {
			all = append(all, r.Name+": "+r.Detail)
		}
	}
	return all
}

func (g *rig) wantBackends(want string) {
	g.t.Helper()
	if got := g.held(ocifake.BalancerKind); len(got) != 1 || !strings.HasSuffix(got[0], "to "+want) {
		g.t.Errorf("want one load balancer to %s, got %q", want, got)
	}
}

func (g *rig) events() (text string) {
	var events corev1.EventList
	testenv.Must(g.t, g.store.List(g.t.Context(), &events))
	for _, e := range events.Items {
		text += e.Reason + " " + e.InvolvedObject.Kind + ": " + e.Message + "\n"
	}
	return text
}
