package dialect

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"stockman.dev/stockman/api/crds"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const patience = 45 * time.Second

// rig is the reconciler alone on a real API server, with every dialect and that of toys.
type rig struct {
	store  *teststore.Store
	config *rest.Config
	api    client.Client
	capi   store.Dialect
	// teams are by namespace.
	teams sync.Map
	// gates, by resource, hold back the cache's news while they are locked.
	gates sync.Map
}

func newRig(t *testing.T) *rig {
	converter := httptest.NewTLSServer(capi.Webhook{})
	t.Cleanup(converter.Close)
	ca, err := certutil.EncodeCertificates(converter.Certificate())
	testenv.Must(t, err)
	s := teststore.Start(t, all.AddToScheme, toys.AddToScheme)
	r := &rig{store: s, config: s.Config, api: s.Client}

	dialects := []*store.Dialect{storedToys("")}
	for _, d := range all.Dialects {
		definitions, err := crds.Of(d.Name)
		testenv.Must(t, err)
		if d.Name == capi.Dialect.Name {
			definitions[0].Spec.Conversion = capi.Conversion(converter.URL, ca)
		}
		dialects = append(dialects, &store.Dialect{Name: d.Name, Needs: d.Needs, CRDs: definitions, Viewable: d.Viewable()})
		if d.Name == capi.Dialect.Name {
			r.capi = *dialects[len(dialects)-1]
		}
	}
	testenv.Must(t, store.Survey(t.Context(), r.api, dialects...))
	testenv.Must(t, store.Install(t.Context(), r.api, dialects...))
	testenv.Must(t, store.InstallDialects(t.Context(), r.api, dialects...))
	r.restart(t, "")
	return r
}

func storedToys(off string) *store.Dialect {
	return &store.Dialect{Name: toys.Name, Off: off, CRDs: []*apiextensionsv1.CustomResourceDefinition{definition(toyKind)}}
}

// restart starts a reconciler that remembers nothing, with toys off if there is a reason.
func (r *rig) restart(t *testing.T, off string) {
	watched := rest.CopyConfig(r.config)
	watched.Wrap(func(next http.RoundTripper) http.RoundTripper { return spy{r, next} })
	served := []Served{{Dialect: toys, Off: off}}
	for _, d := range all.Dialects {
		served = append(served, Served{Dialect: d})
	}
	r.store.Run(t, watched, func(_ context.Context, m manager.Manager) error { return Add(m, served...) })
}

func (r *rig) gate(resource string) *sync.RWMutex {
	gate, _ := r.gates.LoadOrStore(resource, &sync.RWMutex{})
	return gate.(*sync.RWMutex)
}

// lag keeps the cache from hearing of a resource, until the test ends or calls catchUp.
func (r *rig) lag(t *testing.T, resource string) (catchUp func()) {
	r.gate(resource).Lock()
	catchUp = sync.OnceFunc(r.gate(resource).Unlock)
	t.Cleanup(catchUp)
	return catchUp
}

// spy sees all that the reconciler asks of the store.
type spy struct {
	*rig
	next http.RoundTripper
}

func (s spy) RoundTrip(request *http.Request) (*http.Response, error) {
	_, inside, _ := strings.Cut(request.URL.Path, "/namespaces/")
	namespace, _, _ := strings.Cut(inside, "/")
	if found, ok := s.teams.Load(namespace); ok {
		team := found.(*team)
		if team.requests.Add(1); request.Method != http.MethodGet {
			team.writes.Add(1)
			if hook := team.beforeWrite.Load(); hook != nil {
				(*hook)(request.URL.Path)
			}
		}
	}
	response, err := s.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = gated{response.Body, s.gate(request.URL.Path[strings.LastIndex(request.URL.Path, "/")+1:])}
	}
	return response, err
}

type gated struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (g gated) Read(into []byte) (int, error) {
	n, err := g.ReadCloser.Read(into)
	g.gate.RLock()
	defer g.gate.RUnlock()
	return n, err
}

// team is one test's namespace.
type team struct {
	*testing.T
	*rig
	name             string
	requests, writes atomic.Int64
	beforeWrite      atomic.Pointer[func(path string)]
}

var teamCount atomic.Int64

func (r *rig) team(t *testing.T) *team {
	team := &team{T: t, rig: r, name: fmt.Sprint("team-", teamCount.Add(1))}
	r.teams.Store(team.name, team)
	testenv.Must(t, r.api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team.name}}))
	return team
}

func (t *team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.name, Name: name}
}

func (t *team) secret(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: t.meta(name)} }
func (t *team) cluster(name string) *v1.Cluster   { return &v1.Cluster{ObjectMeta: t.meta(name)} }

func (t *team) create(obj client.Object) {
	t.Helper()
	testenv.Must(t.T, t.api.Create(t.Context(), obj))
}

func (t *team) delete(obj client.Object) {
	t.Helper()
	testenv.Must(t.T, t.api.Delete(t.Context(), obj))
}

func (t *team) patch(obj client.Object, patch string) {
	t.Helper()
	testenv.Must(t.T, t.api.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// has reads obj afresh.
func (t *team) has(obj client.Object) bool {
	t.Helper()
	err := t.api.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
	testenv.Must(t.T, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (t *team) want(holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf(format, args...)
	}
}

// until reads obj until it exists and holds is true.
func (t *team) until(obj client.Object, holds func() bool) {
	t.Helper()
	t.eventually(obj, func() bool { return t.has(obj) && holds() })
}

func (t *team) gone(objects ...client.Object) {
	t.Helper()
	for _, obj := range objects {
		t.eventually(obj, func() bool { return !t.has(obj) })
	}
}

func (t *team) eventually(about any, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		t.want(time.Now().Before(limit), "gave up waiting; last seen: %+v", about)
	}
}

// toy makes one, and returns once it has been carried out.
func (t *team) toy(name string, spec toySpec) *Toy {
	t.Helper()
	toy := &Toy{ObjectMeta: t.meta(name), Spec: spec}
	t.create(toy)
	t.waits(toy, "")
	return toy
}

// waits returns once the toy's status is of its generation and has this wait, or none.
func (t *team) waits(toy *Toy, text string) {
	t.Helper()
	t.until(toy, func() bool {
		return toy.Status.Generation == toy.Generation && strings.Contains(toy.Status.Waits, text) && (text != "" || toy.Status.Waits == "")
	})
}
