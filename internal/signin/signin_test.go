//go:build linux

package signin

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/signin/login"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/oidc"
)

func TestSignIn(t *testing.T) {
	w := newWorld(t)
	for _, test := range []struct {
		name string
		run  func(*rig)
	}{
		{"names are the provider's own", testNames},
		{"bad ID tokens", testBadIDTokens},
		{"state, nonce and PKCE", testBrowser},
		{"kinds of client", testClients},
		{"a provider that is down", testDown},
		{"the server's CA", testTrust},
		{"renewal", testRenewal},
		{"a user's own tokens", testOwnTokens},
		{"robots", testRobots},
		{"a service account's token", testServiceAccount},
		{"revocation", testRevocation},
		{"forgery", testForgery},
		{"limits", testLimits},
		{"no secret leaks", testLeaks},
		{"pruning", testPruning},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(w.start(t)) })
	}
}

func testNames(r *rig) {
	user := oidc.User{Email: "ann@example.com", Groups: []string{"system:masters", "guest:ops", "dev", "dev", "ops ", "a\nb", ""}}
	r.is(r.keep(r.try(corp, user)).Session.Token, "corp:ann@example.com", "corp:dev", "corp:guest:ops", "corp:system:masters")

	user = oidc.User{Email: "corp:ann@example.com", Claims: map[string]any{"groups": "one", "email_verified": "true"}}
	r.is(r.keep(r.try(protocol.LoginRequest{Provider: "guest", Device: true}, user)).Session.Token, "guest:corp:ann@example.com", "guest:one")

	for _, name := range []string{"", "other"} {
		_, err := r.try(protocol.LoginRequest{Provider: name}, user)
		refused(r.T, err, "--provider: corp, guest")
	}
	one := r.startWith(r.T, "oidc:\n"+r.corp.Config("corp")+"  username-claim: sub\n  groups-claim: roles\n")
	user = oidc.User{Email: "bo", Claims: map[string]any{"email_verified": false, "roles": []string{"x"}}}
	one.is(one.keep(one.try(protocol.LoginRequest{}, user)).Session.Token, "corp:id-bo", "corp:x")
}

func testBadIDTokens(r *rig) {
	var many []string
	for i := range maxGroups + 1 {
		many = append(many, fmt.Sprint(i))
	}
	const email = "bad@example.com"
	for _, bad := range []struct {
		claim string
		value any
		want  string
	}{
		{"aud", "another", "expected audience"},
		{"azp", "another", "issued to another client"},
		{"iss", r.guest.URL, "different provider"},
		{"exp", time.Now().Add(-time.Minute).Unix(), "expired"},
		{"exp", nil, "expired"},
		{"nonce", "another", "nonce differs"},
		{"nonce", nil, "nonce differs"},
		{"sub", nil, "no usable subject"},
		{"email_verified", false, "has not verified your email"},
		{"email_verified", nil, "does not say whether"},
		{"email", nil, `no usable "email"`},
		{"email", "ann@example.com ", `no usable "email"`},
		{"email", "a\r\nImpersonate-User: b", `no usable "email"`},
		{"email", strings.Repeat("a", maxName), `no usable "email"`},
		{"groups", many, "the limit is 256"},
		{"padding", strings.Repeat("x", maxIDToken), "limit of 64 KiB"},
		{"padding", strings.Repeat("x", maxAnswer), "provider corp is down"},
	} {
		_, err := r.try(corp, oidc.User{Email: email, Claims: map[string]any{bad.claim: bad.value}})
		refused(r.T, err, bad.want)
	}
	_, err := r.try(corp, oidc.User{Email: email, Forged: true})
	refused(r.T, err, "signature")
	for _, device := range []bool{false, true} {
		_, err = r.try(protocol.LoginRequest{Provider: "corp", Device: device}, oidc.User{Email: email, Declines: true})
		refused(r.T, err, "access_denied")
	}
	if held, err := r.service.held(r.Context(), "corp:"+email); err != nil || len(held.Items) > 0 {
		r.Errorf("refused logins left %v, %v", held.Items, err)
	}
}

// testBrowser changes the page's address on its way to the browser.
func testBrowser(r *rig) {
	user := oidc.User{Email: "cy@example.com"}
	with := func(page, key, value string) string {
		parsed, err := url.Parse(page)
		testenv.Must(r.T, err)
		query := parsed.Query()
		query.Set(key, value)
		parsed.RawQuery = query.Encode()
		return parsed.String()
	}
	for key, want := range map[string]string{"code_challenge": "invalid_grant", "nonce": "nonce differs"} {
		_, err := r.server.SignIn(r.Context(), corp, func(page, _ string) {
			testenv.Must(r.T, r.corp.Visit(r.Context(), with(page, key, "another"), user))
		})
		refused(r.T, err, want)
	}
	l, err := r.server.SignIn(r.Context(), corp, func(page, _ string) {
		testenv.Must(r.T, r.corp.Visit(r.Context(), with(page, "state", "another"), oidc.User{Email: "other@example.com"}))
		testenv.Must(r.T, r.corp.Visit(r.Context(), page, user))
	})
	testenv.Must(r.T, err)
	r.is(r.note(l.Session.Token), "corp:cy@example.com")

	good := protocol.LoginProof{Provider: "corp", Code: "a", Verifier: strings.Repeat("v", minVerifier), Nonce: "n", Redirect: "http://127.0.0.1:1/"}
	proofs := slices.Repeat([]protocol.LoginProof{good}, 3)
	proofs[0].Verifier, proofs[1].Nonce, proofs[2].Redirect = "", "", "elsewhere"
	for _, proof := range proofs {
		_, err := r.service.finish(r.request(), proof)
		refused(r.T, err, "a login needs")
	}
}

// testClients has the provider's files saved as an editor on Windows would.
func testClients(r *rig) {
	p, user := oidc.Start(r.T), oidc.User{Email: "cai@example.com"}
	for _, path := range []string{p.SecretFile, p.CAFile} {
		text, err := os.ReadFile(path)
		testenv.Must(r.T, errors.Join(err, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600)))
	}
	for method, config := range map[oidc.AuthMethod]string{
		oidc.SecretInForm: p.Config("only"),
		oidc.NoSecret:     regexp.MustCompile(`.*client-secret-file.*\n`).ReplaceAllString(p.Config("only"), ""),
	} {
		p.SetAuthMethod(method)
		server, browser := r.startWith(r.T, "oidc:\n"+config).server, p.Browser(r.T, user)
		l, err := server.SignIn(r.Context(), protocol.LoginRequest{Device: true}, func(page, _ string) { fmt.Fprintln(browser, page) })
		if err != nil || l.Session.User != "only:"+user.Email {
			r.Errorf("%s: got %v", method, err)
		}
	}
}

func testDown(r *rig) {
	user, guest := oidc.User{Email: "di@example.com"}, protocol.LoginRequest{Provider: "guest"}
	r.guest.SetDown(true)
	_, err := r.try(guest, user)
	refused(r.T, err, "provider guest is down")
	r.signIn(user.Email)
	r.guest.SetDown(false)
	token := r.keep(r.try(guest, user)).Session.Token

	secret := r.TempDir() + "/secret"
	other := r.startWith(r.T, "oidc:\n"+strings.Replace(r.corp.Config("corp"), r.corp.SecretFile, secret, 1))
	other.opensNothing(token) // its provider has been taken away
	_, err = other.try(corp, user)
	refused(r.T, err, "provider corp is down")
	testenv.Must(r.T, os.WriteFile(secret, []byte(oidc.Mark+"wrong"), 0o600))
	_, err = other.try(corp, user)
	refused(r.T, err, "provider corp is down")
	for _, cause := range []string{"503", "cannot read its client-secret-file", "refuses the client-id"} {
		if !strings.Contains(r.logged(), cause) {
			r.Errorf("the log lacks %q:\n%s", cause, r.logged())
		}
	}
	untrusted := r.startWith(r.T, "oidc:\n- {name: corp, client-id: stockman, issuer: "+fmt.Sprintf("%q}", r.corp.URL))
	_, err = untrusted.try(corp, user)
	refused(r.T, err, "provider corp is down")
	_, err = r.startWith(r.T, "").try(corp, user)
	refused(r.T, err, "no OIDC provider")
}

func testTrust(r *rig) {
	token := r.signIn("ed@example.com").Session.Token
	other, err := pki.NewCA("other", time.Now())
	testenv.Must(r.T, err)
	for want, ca := range map[string][]byte{"--ca-digest": nil, "the CA that you gave": other.Cert, "give it in PEM": []byte("text")} {
		_, err := login.Server{URL: r.server.URL, CA: ca}.WithToken(r.Context(), token)
		refused(r.T, err, want)
	}
	for want, pin := range map[string]string{"does not have that digest": digest.FromBytes(other.Cert).String(), "64 hexadecimal digits": ""} {
		_, err = login.Pin(r.Context(), r.server.URL, pin)
		refused(r.T, err, want)
	}
	pinned, err := login.Pin(r.Context(), r.server.URL, digest.FromBytes(r.server.CA).String())
	testenv.Must(r.T, err)
	_, err = pinned.WithToken(r.Context(), token)
	testenv.Must(r.T, err)
}

// signInAgo makes a login that is as old as given.
func (r *rig) signInAgo(age time.Duration, user oidc.User) person {
	r.ahead.Store(int64(-age))
	l, err := r.try(corp, user)
	r.ahead.Store(0)
	testenv.Must(r.T, err)
	l.RenewAt = time.Now()
	p := person{Login: l, dir: r.folder()}
	testenv.Must(r.T, l.Save(r.Context(), p.dir, true))
	return p
}

func testRenewal(r *rig) {
	const expired, aged = 13 * time.Hour, 7 * time.Hour
	user := oidc.User{Email: "fay@example.com", Groups: []string{"old"}}
	fresh := func(p person) error { _, err := login.Fresh(r.Context(), p.dir, r.server.URL); return err }

	p := r.signInAgo(expired, user)
	r.opensNothing(p.Session.Token)
	user.Groups = []string{"new"}
	r.corp.Set(user)
	var several sync.WaitGroup // the provider takes a refresh token only once
	for range 5 {
		several.Go(func() {
			if err := fresh(p); err != nil {
				r.Error(err)
			}
		})
	}
	several.Wait()
	r.is(p.Session.Token, "corp:fay@example.com", "corp:new")

	p, good := r.signInAgo(expired, user), r.signInAgo(aged, user)
	r.corp.SetDown(true)
	refused(r.T, fresh(p), "cannot renew your login")
	testenv.Must(r.T, fresh(good))
	r.corp.SetDown(false)
	testenv.Must(r.T, fresh(p))

	p = r.signInAgo(expired, user)
	p.Session.Refresh = r.signIn("another@example.com").Session.Refresh
	_, err := r.service.renew(r.request(), p.Session)
	refused(r.T, err, "names another user")

	loggedOut, tooOld, barred := r.signInAgo(expired, user), r.signInAgo(31*24*time.Hour, user), r.signInAgo(expired, user)
	testenv.Must(r.T, loggedOut.End(r.Context()))
	refused(r.T, fresh(loggedOut), "stockman login")
	refused(r.T, fresh(tooOld), "stockman login")
	user.Declines = true
	r.corp.Set(user)
	refused(r.T, fresh(barred), "stockman login")
	r.opensNothing(barred.Session.Token)
}

func testLimits(r *rig) {
	for body, want := range map[string]int{"{": 400, `{"provider":"` + strings.Repeat("x", maxRequest) + `"}`: 400, "{}": 403} {
		response := r.send(protocol.RouteLoginFinish, "", body)
		if _ = response.Body.Close(); response.StatusCode != want {
			r.Errorf("%.20s: got %s, want %d", body, response.Status, want)
		}
	}
	for _, token := range []string{"x", "a/b." + strings.Repeat("A", 26), strings.Repeat("a", 20<<10) + "." + strings.Repeat("A", 26)} {
		response := r.send(protocol.RouteWhoAmI, token, "")
		if _ = response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
			r.Errorf("%.20s: got %s", token, response.Status)
		}
	}
	_, err := r.server.WithToken(r.Context(), "two words")
	refused(r.T, err, "that is not a token")

	first := r.signInAgo(time.Hour, oidc.User{Email: "gus@example.com"})
	for i := range maxTokens - 1 + maxLogins - 1 {
		filler := &v1.AccessToken{Spec: v1.AccessTokenSpec{User: first.Session.User, ExpirationTime: r.service.after(24 * time.Hour)}}
		if filler.GenerateName = "filler-"; i < maxLogins-1 {
			filler.Spec.Subject = "a"
		}
		testenv.Must(r.T, r.store.Create(r.Context(), filler))
	}
	last := r.signIn("gus@example.com")
	r.opensNothing(first.Session.Token)
	var together sync.WaitGroup
	var made atomic.Int32
	for range 5 {
		together.Go(func() {
			if _, err := last.CreateToken(r.Context(), protocol.TokenRequest{}); err == nil {
				made.Add(1)
			} else {
				refused(r.T, err, "100 tokens, which is the limit")
			}
		})
	}
	if together.Wait(); made.Load() != 1 {
		r.Errorf("with room for one token, %d were made", made.Load())
	}
}

// testLeaks looks at what all the tests before it have left.
func testLeaks(r *rig) {
	name := protocol.TokenName(r.signIn("hal@example.com").Session.Token)
	trail, err := os.ReadFile(r.dir.AuditLog())
	if err != nil || !strings.Contains(string(trail), `"verb":"create","apiGroup":"stockman.dev","resource":"accesstokens","name":"`+name) {
		r.Errorf("the audit log lacks %s: %v", name, err)
	}
	var all v1.AccessTokenList
	testenv.Must(r.T, r.store.List(r.Context(), &all))
	settings, err := r.dir.Settings()
	testenv.Must(r.T, err)
	for where, text := range map[string]string{
		"the log": r.logged(), "the audit log": string(trail), "an object": string(protocol.JSON(all)), "the settings": fmt.Sprint(settings, settings.Args()),
	} {
		for _, secret := range append(r.secrets, oidc.Mark, "eyJhbGci") { // the last begins every ID token
			if strings.Contains(text, secret) {
				r.Errorf("%s holds %s", where, secret)
			}
		}
	}
}
