package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/audit"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/console/web"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/signin"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
	"stockman.dev/stockman/test/oidc"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// stored is the console on a real store, gateway and provider, with no controller.
type stored struct {
	dir       home.Dir
	settings  home.Settings
	store     kube.Client
	admin     *client.Client
	corp      *oidc.Provider
	transport http.RoundTripper
	agentLog  string
	// asked counts the server's requests of the store, but for watches.
	asked atomic.Int64
}

func onStore(t *testing.T) *stored {
	running, ctx, quiet := teststore.Start(t), t.Context(), slog.New(slog.DiscardHandler)
	s := &stored{dir: running.Dir, store: running.Client, corp: oidc.Start(t), agentLog: filepath.Join(t.TempDir(), "agent.log")}
	kinds := s.store.Scheme()
	testenv.Must(t, store.Install(ctx, s.store))

	counted := rest.CopyConfig(running.Config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
			if !r.URL.Query().Has("watch") {
				s.asked.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	direct, err := kube.New(counted, kube.Options{Scheme: kinds})
	testenv.Must(t, err)
	informers, err := cache.New(counted, cache.Options{Scheme: kinds})
	testenv.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	config := filepath.Join(t.TempDir(), "server.yaml")
	testenv.Must(t, errors.Join(err, os.WriteFile(config, []byte("oidc:\n"+s.corp.Config("corp")), 0o600)))
	s.settings, err = home.DefaultSettings().With(map[string]string{"config": config, "listen": listener.Addr().String()})
	testenv.Must(t, err)
	ca, err := gateway.LoadCA(ctx, s.store)
	testenv.Must(t, err)
	s.settings.CA = ca.Cert
	trail, err := audit.OpenLog(s.dir.AuditLog(), audit.Default, quiet)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, trail.Close()) })

	gw := &gateway.Gateway{
		Store: direct, Cache: informers, Guard: auth.NewGuard(direct), CA: ca, UserCA: running.ClientCA, Settings: s.settings, Log: quiet, Audit: trail,
		Ready: func(context.Context) error { return nil }, AgentLog: func(*v1.Machine) (string, error) { return s.agentLog, nil },
	}
	accounts, err := signin.New(ctx, signin.Options{Store: direct, Cache: informers, Guard: gw.Guard, Routes: gw, Providers: s.settings.Providers, Audit: trail, Log: quiet})
	testenv.Must(t, err)
	site, err := web.New(ctx, web.Options{Gate: gw, Cache: informers, Connect: func(token, from string) (*client.Client, error) {
		return client.As(s.dir, s.settings, token, from)
	}})
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(Add(ctx, site, accounts), gw.ServeStore(counted), gw.Guard.Watch(ctx, informers), s.dir.SaveSettings(s.settings),
		informers.IndexField(ctx, &v1.Machine{}, v1.ClusterNameField, byCluster), informers.IndexField(ctx, &v1.Operation{}, v1.ClusterNameField, byCluster)))
	server, err := gw.Server(ctx)
	testenv.Must(t, err)
	go func() { _ = informers.Start(ctx) }()
	go func() { _ = server.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { _ = server.Close() })
	informers.WaitForCacheSync(ctx)
	s.admin, err = client.Open(ctx, s.dir)
	testenv.Must(t, err)
	s.transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: ca.Cert}})
	testenv.Must(t, err)
	return s
}

func (s *stored) stranger(t *testing.T) *visitor {
	return &visitor{T: t, URL: s.settings.URL(), transport: s.transport}
}

func (s *stored) create(t *testing.T, objects ...kube.Object) {
	t.Helper()
	for _, o := range objects {
		testenv.Must(t, s.store.Create(t.Context(), o))
	}
}

// robot returns a new one's token, and a client that has it.
func (s *stored) robot(t *testing.T, name string) (string, *client.Client) {
	made, err := s.admin.CreateToken(t.Context(), protocol.TokenRequest{Robot: name})
	testenv.Must(t, err)
	c, err := client.As(s.dir, s.settings, made.Token, "")
	testenv.Must(t, err)
	return made.Token, c
}

// linkForm is what the page of a new link posts.
func linkForm(t *testing.T, c *client.Client) string {
	link, _, err := c.ConsoleLink(t.Context())
	testenv.Must(t, err)
	_, code, _ := strings.Cut(link, protocol.ConsoleEntrance+"#")
	return "code=" + code
}

func (s *stored) enter(t *testing.T, c *client.Client) *visitor {
	t.Helper()
	v := s.stranger(t)
	if got := v.post(protocol.ConsoleEntrance, linkForm(t, c)); got.Status != http.StatusSeeOther || !v.signedIn() {
		t.Fatalf("the link did not work: status %d\n%s", got.Status, got.Body)
	}
	return v
}

func (v *visitor) signedIn() bool { return v.get(web.Root).Status == http.StatusOK }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatal("gave up waiting for " + what)
	}
}

func TestOnARealStore(t *testing.T) {
	t.Parallel()
	s := onStore(t)
	shop := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}, Spec: v1.ClusterSpec{Imported: &v1.Imported{}}}
	s.create(t, shop, &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "one"},
		Spec:       v1.MachineSpec{ClusterName: "shop", Roles: v1.Roles{v1.RoleWorker}, Local: &v1.LocalMachine{}},
	})
	shop.Status.ID = "abcdefgh"
	testenv.Must(t, s.store.Status().Update(t.Context(), shop))
	t.Run("an open page asks nothing of the store", s.openPage) // first, while no other stream could ask
	t.Run("a link works once", s.link)
	t.Run("a session ends with the token that opened it", s.revocation)
	t.Run("a provider signs a browser in", s.provider)
	t.Run("a kubeconfig ends at signing out", s.kubeconfig)
	t.Run("a log ends with the right to it", s.log)
	t.Run("rights are the store's", s.rights)
}

func (s *stored) openPage(t *testing.T) {
	_, robot := s.robot(t, "watcher")
	s.create(t, bind("robot:watcher", "default", []string{"*"})...)
	v, page := s.enter(t, robot), web.ClusterURL("default", "shop")
	before := s.asked.Load()
	fleet, cluster := v.follow(web.Root), v.follow(page)
	fleet.untilHas("shop")
	testenv.Must(t, s.store.Patch(t.Context(), &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}},
		kube.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"annotations":{"kubernetes.io/description":"news"}}}`))))
	fleet.untilHas("news")
	cluster.untilHas("news")
	if v.get(page); s.asked.Load() != before {
		t.Errorf("the store was asked %d times", s.asked.Load()-before)
	}
}

func (s *stored) link(t *testing.T) {
	first, second, form := s.stranger(t), s.stranger(t), linkForm(t, s.admin)
	if got := first.get(web.Root + "?q=x"); got.Status != http.StatusSeeOther || !strings.HasPrefix(got.Header.Get("Location"), web.SignInPath) {
		t.Errorf("a stranger got status %d", got.Status)
	}
	if first.post(protocol.ConsoleEntrance, form); !first.signedIn() {
		t.Fatal("the link did not work")
	}
	for _, cookie := range first.cookies {
		if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge > 12*3600 {
			t.Errorf("the cookie %s is not guarded", cookie.Name)
		}
	}
	if got := first.get("/apis/stockman.dev/v1/clusters"); got.Status != http.StatusUnauthorized {
		t.Errorf("the API takes the console's cookie: status %d", got.Status)
	}
	for _, form := range []string{form, "code=", "code=GUESS"} {
		if got := second.post(protocol.ConsoleEntrance, form); got.Status != http.StatusForbidden || !strings.Contains(got.Body, "stockman console") || second.signedIn() {
			t.Errorf("a used or false link got status %d", got.Status)
		}
	}
}

func (s *stored) revocation(t *testing.T) {
	token, robot := s.robot(t, "leaver")
	v, unused := s.enter(t, robot), linkForm(t, robot)
	fleet := v.follow(web.Root)
	fleet.untilHas("Clusters")
	testenv.Must(t, s.admin.RevokeToken(t.Context(), protocol.TokenName(token)))
	if fleet.untilEnd(); v.signedIn() {
		t.Error("the session goes on")
	}
	if got := s.stranger(t).post(protocol.ConsoleEntrance, unused); got.Status != http.StatusForbidden {
		t.Errorf("its unused link got status %d", got.Status)
	}
}

func (s *stored) provider(t *testing.T) {
	// visit takes a browser to the provider, and returns where that sends it.
	visit := func(v *visitor, user oidc.User) string {
		s.corp.Set(user)
		away := &visitor{T: t, transport: s.corp.Client().Transport}
		page := v.get(web.SignInPath + "/corp?next=" + url.QueryEscape(web.Root+"?q=shop")).Header.Get("Location")
		return strings.TrimPrefix(away.do(http.MethodGet, page, "", oidc.UserHeader, user.Email).Header.Get("Location"), v.URL)
	}
	v, victim := s.stranger(t), s.stranger(t)
	back := visit(v, oidc.User{Email: "ada@example.com"})
	visit(victim, oidc.User{Email: "bob@example.com"})
	if got := victim.get(back); got.Status != http.StatusBadRequest || victim.signedIn() {
		t.Errorf("another browser's code got status %d", got.Status)
	}
	if got := v.get(back); got.Header.Get("Location") != web.Root+"?q=shop" || !strings.Contains(v.get(web.Root).Body, "corp:ada@example.com") {
		t.Errorf("signing in got status %d\n%s", got.Status, got.Body)
	}
	for _, user := range []oidc.User{{Email: "no@example.com", Declines: true}, {Email: "forged@example.com", Forged: true}} {
		if got := victim.get(visit(victim, user)); got.Status < http.StatusBadRequest || victim.signedIn() {
			t.Errorf("%s got status %d", user.Email, got.Status)
		}
	}
}

func (s *stored) kubeconfig(t *testing.T) {
	v := s.enter(t, s.admin)
	got := v.post(web.ClusterURL("default", "shop")+"/kubeconfig", "do=gateway")
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(got.Body))
	testenv.Must(t, err)
	if config.Host != s.settings.URL()+protocol.ClusterPath("abcdefgh") || len(config.KeyData) > 0 {
		t.Errorf("the kubeconfig leads to %s, with %d bytes of key", config.Host, len(config.KeyData))
	}
	holder, err := client.As(s.dir, s.settings, config.BearerToken, "")
	testenv.Must(t, err)
	_, err = holder.WhoAmI(t.Context())
	testenv.Must(t, err)

	thief := s.stranger(t)
	thief.cookies = maps.Clone(v.cookies)
	if v.post(web.Root+"signout", ""); len(v.cookies) > 0 || thief.signedIn() {
		t.Error("the session outlasts signing out")
	}
	if _, err := holder.WhoAmI(t.Context()); err == nil {
		t.Error("the kubeconfig outlasts signing out")
	}
}

func (s *stored) log(t *testing.T) {
	testenv.Must(t, os.WriteFile(s.agentLog, []byte(markup+"\n"), 0o600))
	_, robot := s.robot(t, "reader")
	binding := bind("robot:reader", "default", []string{"machines", "machines/log"})
	s.create(t, binding...)
	v := s.enter(t, robot)
	var log stream
	eventually(t, "the right to hold", func() bool {
		if v.do(http.MethodHead, web.ClusterURL("default", "shop")+"/logs/text?machine=none", "").Status != http.StatusOK {
			return false
		}
		log = v.follow(web.ClusterURL("default", "shop") + "/logs/text?machine=one")
		return log.untilHas("") == markup+"\n"
	})
	testenv.Must(t, s.store.Delete(t.Context(), binding[1]))
	log.untilEnd()
}

// rights holds the console's reading of RBAC to the store's own answers.
func (s *stored) rights(t *testing.T) {
	rule := func(verb, group, resource string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
	}
	binding := func(name, kind, role string, subject rbacv1.Subject) kube.Object {
		return &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{subject}}
	}
	s.create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}},
		&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "odd"}, Rules: []rbacv1.PolicyRule{
			rule("*", "stockman.dev", "clusters", "shop"), rule("get", "*", "*/log"), rule("list", "stockman.dev", "events"), rule("list", "other.example", "*"),
		}},
		binding("odd", "Role", "odd", rbacv1.Subject{Kind: "ServiceAccount", Name: "bot"}),
		binding("managers", "ClusterRole", "stockman-manager", rbacv1.Subject{Kind: "Group", Name: "ops"}),
		binding("dangling", "Role", "stockman-manager", rbacv1.Subject{Kind: "User", Name: "ops"}),
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "auditor"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "stockman-viewer"},
			Subjects: []rbacv1.Subject{{Kind: "User", Name: "auditor"}},
		})
	for _, user := range []auth.User{
		{Name: "auditor"}, {Name: "ops"}, {Name: "ada", Groups: []string{"ops"}}, {Name: "root", Groups: []string{"system:masters"}},
		{Name: "system:serviceaccount:team:bot"}, {Name: "system:serviceaccount:default:bot"},
	} {
		rights, err := web.ReadRights(t.Context(), s.store, user)
		testenv.Must(t, err)
		for _, question := range []string{"list clusters", "delete clusters", "list events", "get machines/log", "use clusters/proxy"} {
			verb, resource, _ := strings.Cut(question, " ")
			for _, key := range []client.Key{{}, {Namespace: "team"}, {Namespace: "team", Name: "shop"}, {Namespace: "default", Name: "shop"}} {
				on := authorizationv1.ResourceAttributes{Verb: verb, Namespace: key.Namespace, Name: key.Name}
				if on.Resource, on.Subresource, _ = strings.Cut(resource, "/"); resource != "events" {
					on.Group = v1.GroupVersion.Group
				}
				eventually(t, fmt.Sprintf("agreement on whether %s may %s %s", user.Name, question, key), func() bool {
					review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, Groups: user.Groups, ResourceAttributes: &on}}
					s.create(t, &review)
					return review.Status.Allowed == rights.May(verb, resource, key.Namespace, key.Name)
				})
			}
		}
	}
}
