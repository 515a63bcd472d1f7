//go:build linux

package signin

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func testOwnTokens(r *rig) {
	ivy := r.signIn("ivy@example.com", "dev", "ops")
	whole := r.create(ivy.Client, protocol.TokenRequest{})
	r.is(whole.Token, "corp:ivy@example.com", "corp:dev", "corp:ops")
	if !whole.Expires.Equal(ivy.Session.Expires) {
		r.Errorf("the token lasts until %s, and its login until %s", whole.Expires, ivy.Session.Expires)
	}
	r.is(r.create(ivy.Client, protocol.TokenRequest{Groups: []string{}}).Token, "corp:ivy@example.com")
	narrow := r.keep(r.server.WithToken(r.Context(), r.create(ivy.Client, protocol.TokenRequest{Groups: []string{"corp:dev"}, Life: time.Hour}).Token))
	r.is(narrow.Session.Token, "corp:ivy@example.com", "corp:dev")

	for want, request := range map[string]protocol.TokenRequest{
		"cannot outlast":                {Life: 2 * time.Hour},
		"from 1s to 8760h":              {Life: -time.Hour},
		`not in group "corp:ops"`:       {Groups: []string{"corp:ops"}},
		`not in group "system:masters"`: {Groups: []string{"system:masters"}},
		"may not create robots":         {Robot: "ci"},
		"one line":                      {Description: "a\x1b[2J"},
	} {
		_, err := narrow.CreateToken(r.Context(), request)
		refused(r.T, err, want)
	}
	if own, err := ivy.Tokens(r.Context(), false); err != nil || len(own) != 4 {
		r.Errorf("a login and three tokens are listed as %v, %v", own, err)
	}
	for range maxParents - 1 {
		narrow = r.keep(r.server.WithToken(r.Context(), r.create(narrow.Client, protocol.TokenRequest{}).Token))
	}
	_, err := narrow.CreateToken(r.Context(), protocol.TokenRequest{})
	refused(r.T, err, "too far from a login")

	r.ahead.Store(int64(2 * time.Hour))
	r.opensNothing(narrow.Session.Token)
	r.is(whole.Token, "corp:ivy@example.com", "corp:dev", "corp:ops")
}

func testServiceAccount(r *rig) {
	account, request := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "ci"}}, &authenticationv1.TokenRequest{}
	testenv.Must(r.T, r.store.Create(r.Context(), account))
	testenv.Must(r.T, r.store.SubResource("token").Create(r.Context(), account, request))
	ci := r.keep(r.server.WithToken(r.Context(), request.Status.Token))
	if who, err := ci.WhoAmI(r.Context()); err != nil || who.User != "system:serviceaccount:default:ci" {
		r.Errorf("it is %v, %v", who, err)
	}
	// It may have minutes left.
	_, err := ci.CreateToken(r.Context(), protocol.TokenRequest{})
	refused(r.T, err, "cannot tell how long")
}

func testRobots(r *rig) {
	r.is(r.create(r.admin, protocol.TokenRequest{}).Token, "stockman:admin", "system:masters")
	r.is(r.create(r.admin, protocol.TokenRequest{Robot: "ci", Groups: []string{"builders"}, Life: maxLife}).Token, "robot:ci", "robot:builders")
	for _, request := range []protocol.TokenRequest{{Robot: "corp:ann"}, {Robot: "ci", Groups: []string{"system:masters"}}} {
		_, err := r.admin.CreateToken(r.Context(), request)
		refused(r.T, err, "cannot name a robot")
	}

	jo, named := r.signIn("jo@example.com"), metav1.ObjectMeta{Name: "one-robot"}
	testenv.Must(r.T, r.store.Create(r.Context(), &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{v1.GroupVersion.Group}, Resources: []string{"robots"}, ResourceNames: []string{"docs"}, Verbs: []string{"create"}},
	}}))
	testenv.Must(r.T, r.store.Create(r.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: jo.Session.User}},
	}))
	testenv.Eventually(r.T, time.Minute, "the role", func() error {
		_, err := jo.CreateToken(r.Context(), protocol.TokenRequest{Robot: "docs"})
		return err
	})
	for _, request := range []protocol.TokenRequest{{Robot: "ci"}, {Robot: "docs", Groups: []string{"builders"}}} {
		_, err := jo.CreateToken(r.Context(), request)
		refused(r.T, err, "may not create robot")
	}
}

func testRevocation(r *rig) {
	kim, other := r.signIn("kim@example.com"), r.signIn("lee@example.com")
	one, two := r.create(kim.Client, protocol.TokenRequest{}).Token, r.create(kim.Client, protocol.TokenRequest{}).Token
	refused(r.T, other.RevokeToken(r.Context(), protocol.TokenName(one)), "that you may revoke")
	refused(r.T, kim.RevokeToken(r.Context(), one), "give a token's name")
	if own, err := other.Tokens(r.Context(), false); err != nil || len(own) != 1 {
		r.Errorf("one login is listed as %v, %v", own, err)
	}

	open := r.send(routeStream, one, "")
	defer open.Body.Close()
	if open.StatusCode != http.StatusOK {
		r.Fatal(open.Status)
	}
	held := r.object(one)
	held.Finalizers = []string{"example.com/held"}
	testenv.Must(r.T, r.store.Update(r.Context(), held))
	testenv.Must(r.T, kim.RevokeToken(r.Context(), held.Name))
	r.opensNothing(one)
	if _, err := io.ReadAll(open.Body); os.IsTimeout(err) {
		r.Error("a stream outlasts its token")
	}
	r.is(two, "corp:kim@example.com")

	testenv.Must(r.T, kim.RevokeToken(r.Context(), protocol.TokenName(kim.Session.Token)))
	r.opensNothing(two)
	_, err := kim.WhoAmI(r.Context())
	refused(r.T, err, "has expired or been revoked")
	testenv.Must(r.T, r.admin.RevokeToken(r.Context(), protocol.TokenName(other.Session.Token)))
	r.opensNothing(other.Session.Token)
}

// testForgery has every right on the objects, and a good token.
func testForgery(r *rig) {
	mo := r.signIn("mo@example.com", "dev")
	token := r.create(mo.Client, protocol.TokenRequest{Life: time.Hour}).Token
	good := r.object(token)
	write := func(spec v1.AccessTokenSpec) {
		object := r.object(token)
		object.Spec = spec
		testenv.Must(r.T, r.store.Update(r.Context(), object))
		r.service.awaitCache(r.Context(), object, false)
	}
	for _, edit := range []func(*v1.AccessTokenSpec){
		func(s *v1.AccessTokenSpec) { s.User = "stockman:admin" },
		func(s *v1.AccessTokenSpec) { s.Groups = append(s.Groups, "system:masters") },
		func(s *v1.AccessTokenSpec) { s.ExpirationTime.Time = s.ExpirationTime.Add(time.Hour) },
		func(s *v1.AccessTokenSpec) { s.RenewalEndTime = new(r.service.after(maxLife)) },
		func(s *v1.AccessTokenSpec) { s.Parents = nil },
		func(s *v1.AccessTokenSpec) { s.Provider = "" },
		func(s *v1.AccessTokenSpec) { s.Digest = "" },
	} {
		spec := good.Spec.DeepCopy()
		edit(spec)
		write(*spec)
		r.opensNothing(token)
	}
	write(good.Spec)
	r.is(token, "corp:mo@example.com", "corp:dev")
	r.opensNothing(good.Name + "." + rand.Text())

	made := &v1.AccessToken{Spec: v1.AccessTokenSpec{User: "stockman:admin", ExpirationTime: good.Spec.ExpirationTime}}
	forged, err := (&Tokens{store: r.store, key: []byte("a guess")}).Mint(r.Context(), made)
	testenv.Must(r.T, err)
	r.service.awaitCache(r.Context(), made, false)
	r.opensNothing(forged)

	// A copy of a revoked login brings back neither it nor what it made.
	saved := r.object(mo.Session.Token)
	testenv.Must(r.T, mo.End(r.Context()))
	saved.ResourceVersion = ""
	testenv.Must(r.T, r.store.Create(r.Context(), saved))
	r.service.awaitCache(r.Context(), saved, false)
	r.opensNothing(mo.Session.Token)
	r.opensNothing(token)
}

func testPruning(r *rig) {
	ned, gone := r.signIn("ned@example.com"), r.signIn("ned@example.com")
	r.create(ned.Client, protocol.TokenRequest{Life: time.Hour})
	r.create(gone.Client, protocol.TokenRequest{})
	testenv.Must(r.T, gone.End(r.Context()))
	for _, after := range []struct {
		time time.Duration
		want string
	}{{0, "login token"}, {24 * time.Hour, "login"}, {31 * 24 * time.Hour, ""}} {
		r.ahead.Store(int64(after.time))
		testenv.Must(r.T, r.service.prune(r.Context()))
		var left v1.AccessTokenList
		testenv.Must(r.T, r.store.List(r.Context(), &left, kube.MatchingFields{v1.AccessTokenUserField: ned.Session.User}))
		var kinds []string
		for _, token := range left.Items {
			kind, _, _ := strings.Cut(token.Name, "-")
			kinds = append(kinds, kind)
		}
		if got := strings.Join(kinds, " "); got != after.want {
			r.Errorf("after %s there is %q, want %q", after.time, got, after.want)
		}
	}
}
