package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	kube "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllertest"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/console/actions"
	"stockman.dev/stockman/internal/console/web"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

// memory is the console on objects in memory, which can have any status. A user's
// token, and the code of their link, is their name. Only admin needs no binding.
type memory struct {
	kube.Client
	Accounts
	*testing.T
	URL       string
	mux       http.ServeMux
	informers map[reflect.Type]*controllertest.FakeInformer
	// revoked has every token refused.
	revoked atomic.Bool
}

func byCluster(o kube.Object) []string {
	if m, ok := o.(*v1.Machine); ok {
		return []string{m.Spec.ClusterName}
	}
	return []string{o.(*v1.Operation).Spec.ClusterName}
}

func inMemory(t *testing.T, objects ...kube.Object) *memory {
	kinds := runtime.NewScheme()
	testenv.Must(t, errors.Join(scheme.AddToScheme(kinds), v1.AddToScheme(kinds)))
	m := &memory{T: t, informers: map[reflect.Type]*controllertest.FakeInformer{}, Client: fake.NewClientBuilder().WithScheme(kinds).
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())).
		WithIndex(&v1.Machine{}, v1.ClusterNameField, byCluster).WithIndex(&v1.Operation{}, v1.ClusterNameField, byCluster).Build()}
	site, err := web.New(t.Context(), web.Options{Gate: m, Cache: m, Settings: home.Settings{LocalMachines: true}, Connect: func(string, string) (*client.Client, error) {
		return &client.Client{}, nil // it does for a form that asks nothing of the store
	}})
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(Add(t.Context(), site, m), actions.Add(t.Context(), site)))
	m.add(objects...)
	server := httptest.NewServer(&m.mux)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	m.URL = server.URL
	return m
}

func (m *memory) informer(kind kube.Object) *controllertest.FakeInformer {
	if m.informers[reflect.TypeOf(kind)] == nil {
		m.informers[reflect.TypeOf(kind)] = controllertest.NewFakeInformer()
	}
	return m.informers[reflect.TypeOf(kind)]
}

func (m *memory) add(objects ...kube.Object) {
	for _, o := range objects {
		testenv.Must(m.T, m.Create(m.Context(), o))
		m.informer(o).Add(o)
	}
}

func (m *memory) change(o kube.Object) {
	testenv.Must(m.T, m.Update(m.Context(), o))
	m.informer(o).Update(o, o)
}

func (m *memory) remove(o kube.Object) {
	testenv.Must(m.T, m.Delete(m.Context(), o))
	m.informer(o).Delete(o)
}

// log gives every process of a cluster the same one.
func (m *memory) log(cluster *v1.Cluster, text string) {
	m.mux.HandleFunc("GET "+web.ClusterURL(cluster.Namespace, cluster.Name)+"/logs/text", func(w http.ResponseWriter, r *http.Request) {
		_ = sendLines(strings.NewReader(text), web.OpenEvents(w))
		<-r.Context().Done()
	})
}

func (m *memory) GetInformer(_ context.Context, kind kube.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return m.informer(kind), nil
}

func (m *memory) IndexField(_ context.Context, kind kube.Object, field string, values kube.IndexerFunc) error {
	return fake.AddIndex(m.Client, kind, field, values)
}

func (m *memory) Mount(route string, handler http.Handler)      { m.mux.Handle(route, handler) }
func (m *memory) Public(route string, handler http.HandlerFunc) { m.mux.Handle(route, handler) }
func (*memory) Providers() []string                             { return []string{"corp"} }

func (m *memory) ServeAs(w http.ResponseWriter, r *http.Request, token string, handler auth.Handler, refuse func(http.ResponseWriter, *apierrors.StatusError)) {
	if m.revoked.Load() {
		refuse(w, apierrors.NewUnauthorized("revoked"))
		return
	}
	user := auth.User{Name: token, Expires: time.Now().Add(12 * time.Hour)}
	if token == "admin" {
		user.Groups = []string{"system:masters"}
	}
	handler(w, r, user)
}

func (*memory) Explain(err error) (int, string) { return http.StatusForbidden, err.Error() }

func (*memory) Enter(_ *http.Request, code string) (protocol.Session, error) {
	if code == "used" {
		return protocol.Session{}, errors.New("this link has been used")
	}
	return protocol.Session{Token: code, Identity: protocol.Identity{Expires: time.Now().Add(time.Hour)}}, nil
}

func (m *memory) as(user string) *visitor {
	v := &visitor{T: m.T, URL: m.URL, transport: http.DefaultTransport}
	v.post(protocol.ConsoleEntrance, "code="+user)
	return v
}

// bind lets a user read resources in a namespace: all of them, or those with the names.
func bind(user, namespace string, resources []string, names ...string) []kube.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: user}
	return []kube.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{Verbs: []string{"get", "list"}, APIGroups: []string{"*"}, Resources: resources, ResourceNames: names}}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: user},
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
		},
	}
}

// visitor is a browser with no script, that follows no redirect.
type visitor struct {
	*testing.T
	URL       string
	transport http.RoundTripper
	cookies   map[string]*http.Cookie
}

type answer struct {
	Status int
	Header http.Header
	Body   string
}

// open sends a request whose headers are given as name and value in turn.
func (v *visitor) open(method, path, form string, headers ...string) *http.Response {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, v.URL+path, strings.NewReader(form))
	testenv.Must(v.T, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	for _, cookie := range v.cookies {
		request.AddCookie(cookie)
	}
	response, err := v.transport.RoundTrip(request)
	testenv.Must(v.T, err)
	if v.cookies == nil {
		v.cookies = map[string]*http.Cookie{}
	}
	for _, cookie := range response.Cookies() {
		if v.cookies[cookie.Name] = cookie; cookie.MaxAge < 0 {
			delete(v.cookies, cookie.Name)
		}
	}
	return response
}

func (v *visitor) do(method, path, form string, headers ...string) answer {
	v.Helper()
	response := v.open(method, path, form, headers...)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.Must(v.T, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (v *visitor) get(path string) answer {
	v.Helper()
	return v.do(http.MethodGet, path, "")
}

func (v *visitor) post(path, form string) answer {
	v.Helper()
	return v.do(http.MethodPost, path, form, "Origin", v.URL)
}

// stream is an open page's updates, or a log's.
type stream struct {
	*testing.T
	lines *bufio.Reader
}

func (v *visitor) follow(path string) stream {
	v.Helper()
	response := v.open(http.MethodGet, path, "", "Accept", "text/event-stream")
	v.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		v.Fatal("the stream was refused: ", response.Status)
	}
	return stream{v.T, bufio.NewReader(response.Body)}
}

// until returns the first event's text that satisfies done.
func (s stream) until(done func(text string) bool) string {
	s.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		testenv.Must(s.T, err)
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			var text string
			if testenv.Must(s.T, json.Unmarshal([]byte(data), &text)); text != "" && done(text) {
				return text
			}
		}
	}
}

func (s stream) untilHas(part string) string {
	s.Helper()
	return s.until(func(text string) bool { return strings.Contains(text, part) })
}

func (s stream) untilEnd() { _, _ = io.Copy(io.Discard, s.lines) } // it is cut off, which is an error
