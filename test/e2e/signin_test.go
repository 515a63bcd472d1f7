//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/signin/login"
	"stockman.dev/stockman/test/oidc"
	"stockman.dev/stockman/test/rig"
)

// unjoined is a Cluster that no host joins, which costs nothing to run.
func unjoined(namespace, name string) string {
	return fmt.Sprintf("---\n{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: %s, namespace: %s}, "+
		"spec: {selfManaged: {pools: [{name: control, roles: [etcd, control-plane, worker], join: {}}]}}}\n", name, namespace)
}

// laptop is a user with no server of their own.
func laptop(t *testing.T) *rig.Site {
	dir := t.TempDir()
	return &rig.Site{Home: home.Dir(filepath.Join(dir, "my state")), User: dir}
}

func TestSigningIn(t *testing.T) {
	const url = "https://localhost:7443"
	server, ann, robot, corp, down := rig.NewSite(t), laptop(t), laptop(t), oidc.Start(t), oidc.Start(t)
	down.SetDown(true)
	config := server.File(t, "server.yaml", "url: "+url+"\noidc:\n"+corp.Config("corp")+down.Config("down"))
	server.Run(t, "up", "--config", config, "--no-wait", "-f", server.File(t, "clusters.yaml", unjoined("team", "prod")+unjoined("team", "stage")+unjoined("other", "theirs")))
	server.Run(t, "kubectl", "--", "-n", "team", "create", "rolebinding", "ops", "--clusterrole=stockman-manager", "--group=corp:ops")
	pin := regexp.MustCompile(`stockman (login \S+ --ca-digest \S+)`).FindStringSubmatch(server.Run(t, "whoami"))
	if pin == nil {
		t.Fatal("whoami prints no command to sign in with")
	}
	loginWith := func(flags ...string) []string { return append(strings.Fields(pin[1]), flags...) }
	user, secrets := oidc.User{Email: "ann@example.com", Groups: []string{"ops"}}, []string{oidc.Mark}
	stored := func(t *testing.T) *login.Login {
		l, err := login.Find(ann.Home, url)
		rig.Must(t, err)
		secrets = append(secrets, strings.TrimPrefix(l.Session.Token, protocol.TokenName(l.Session.Token)))
		return l
	}
	var printed string

	step(t, "login", func(t *testing.T) {
		refusedWith(t, "cannot verify", "--ca-digest")(ann.Try(t, "login", url))
		refusedWith(t, "https://HOST")(ann.Try(t, "login", "http://127.0.0.1:7443"))
		refusedWith(t, "--token-file: no such file")(ann.Try(t, loginWith("--token-file=")...))
		refusedWith(t, "provider down is down")(ann.Try(t, loginWith("--provider", "down")...))
		printed = corp.Login(t, ann.Command(t, rig.Program(t, "stockman"), loginWith("--provider", "corp", "--no-browser")...), user)
		stored(t)
		// The CA is remembered.
		printed += corp.Login(t, ann.Command(t, rig.Program(t, "stockman"), "login", url, "--provider", "corp", "--device"), user)
		contains(t, ann.Run(t, "whoami"), url, "corp:ann@example.com", "corp:ops")
	})
	step(t, "commands go to the server, with the user's rights", func(t *testing.T) {
		changed := ann.File(t, "prod.yaml", strings.Replace(unjoined("team", "prod"), "join: {}", "join: {}, labels: {a: b}", 1))
		contains(t, ann.Run(t, "apply", "--no-wait", "-f", changed), "cluster prod configured")
		contains(t, ann.Run(t, "get", "clusters", "-n", "team"), "prod")
		contains(t, ann.Run(t, "status", "prod", "-n", "team"), "prod")
		contains(t, ann.Run(t, "join-command", "prod", "-n", "team", "--roles", "worker"), url)
		for _, command := range []string{"get clusters -A", "get clusters -n other", "status theirs -n other", "access grant theirs -n other --group corp:ops --role view"} {
			refusedWith(t, "forbidden", "corp:ann@example.com")(ann.Try(t, strings.Fields(command)...))
		}
		for _, command := range []string{"up", "down", "machine exec a"} {
			refusedWith(t, "needs a server's state folder", url)(ann.Try(t, strings.Fields(command)...))
		}
	})
	step(t, "a manager grants a role in a cluster that is away", func(t *testing.T) {
		bob := laptop(t)
		corp.Set(oidc.User{Email: "bob@example.com"})
		browser := bob.File(t, "browser", fmt.Sprintf("#!/bin/sh\nexec curl -sL --cacert '%s' -H '%s: bob@example.com' \"$1\"\n", corp.CAFile, oidc.UserHeader))
		rig.Must(t, os.Chmod(browser, 0o700))
		bob.Env = []string{"BROWSER=" + browser}
		contains(t, bob.Run(t, loginWith("--provider", "corp")...), "as corp:bob@example.com")
		testGrantWhileAway(t, server, ann, bob)
	})
	step(t, "kubectl's plugin renews the login, or signs in again on a terminal", func(t *testing.T) {
		kubeconfig := ann.Run(t, "kubeconfig")
		printed += kubeconfig
		l := stored(t)
		l.Session.Expires = time.Now()
		rig.Must(t, l.Save(t.Context(), ann.Home, true))
		user.Groups = append(user.Groups, "new")
		corp.Set(user)
		// Its environment names another state folder.
		own := &cluster{Site: robot, kubeconfig: robot.File(t, "kubeconfig", kubeconfig)}
		contains(t, own.kubectl(t, "auth", "whoami"), "corp:ann@example.com", "corp:new")

		l = stored(t)
		l.Session.Expires, l.Session.Refresh = time.Now(), ""
		rig.Must(t, l.Save(t.Context(), ann.Home, true))
		refusedWith(t, "has expired", "stockman login "+url)(own.try(t, "auth", "whoami"))
		terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
		rig.Must(t, err)
		defer terminal.Close()
		kubectl := own.kubectlCommand(t, "auth", "whoami")
		kubectl.Stdin = terminal
		said := corp.Login(t, kubectl, user)
		contains(t, said, "On any device", "corp:ann@example.com")
		printed += said
		stored(t)
	})
	step(t, "tokens", func(t *testing.T) {
		refusedWith(t, "cannot outlast")(ann.Try(t, "token", "create", "--lifetime", "24h"))
		refusedWith(t, "may not create robots")(ann.Try(t, "token", "create", "--robot", "ci"))
		token := strings.TrimSpace(server.Run(t, "token", "create", "--robot", "ci", "--description", "the builds"))
		name := protocol.TokenName(token)
		secrets = append(secrets, strings.TrimPrefix(token, name))
		file := robot.File(t, "token", "\ufeff"+token+"\r\n")
		contains(t, robot.Run(t, loginWith("--token-file", file)...), "as robot:ci")
		// The administrator's own way is on loopback, which a pipeline could not use.
		kubeconfig := server.Run(t, "kubeconfig", "--token-file", file)
		contains(t, kubeconfig, "server: "+url)
		pipeline := &cluster{Site: robot, kubeconfig: robot.File(t, "kubeconfig", kubeconfig)}
		contains(t, pipeline.kubectl(t, "auth", "whoami"), "robot:ci")
		own, err := server.Command(t, rig.Program(t, "stockman"), "token", "list").CombinedOutput()
		rig.Must(t, err)
		contains(t, string(own), "You have no logins or tokens", "--all-users")
		contains(t, server.Run(t, "token", "list", "--all-users"), name, "the builds", "corp:ann@example.com")
		refusedWith(t, "that you may revoke")(ann.Try(t, "token", "revoke", name))
		server.Run(t, "token", "revoke", name)
		refusedWith(t, "has expired or been revoked")(robot.Try(t, "whoami"))
	})
	step(t, "the routes that give keys away refuse whoever lacks their right", func(t *testing.T) {
		testPowerfulRoutes(t, server, url)
	})
	step(t, "logout", func(t *testing.T) {
		child := ann.File(t, "token", ann.Run(t, "token", "create", "--group="))
		robot.Run(t, loginWith("--token-file", child)...)
		if who := robot.Run(t, "whoami"); !strings.Contains(who, "corp:ann@example.com") || strings.Contains(who, "corp:ops") {
			t.Errorf("a token with no groups is:\n%s", who)
		}
		contains(t, ann.Run(t, "logout"), "Signed out")
		refusedWith(t, "no server is running", "stockman login")(ann.Try(t, "whoami"))
		refusedWith(t, "has expired or been revoked")(robot.Try(t, "whoami"))
	})
	step(t, "no secret leaks", func(t *testing.T) {
		places := map[string]string{"what was printed": printed, "an object": server.Run(t, "kubectl", "--", "get", "stockman,events", "-A", "-o", "yaml")}
		for _, p := range rig.Processes(t) {
			places["an argument"] += strings.Join(p.Args, " ")
		}
		for _, path := range []string{server.Home.Log(), server.Home.AuditLog(), filepath.Join(string(server.Home), "server.json"), ann.Home.Logins()} {
			text, err := os.ReadFile(path)
			rig.Must(t, err)
			places[path] = string(text)
		}
		for place, text := range places {
			for _, secret := range secrets {
				if strings.Contains(text, secret) {
					t.Errorf("%s holds %s", place, secret)
				}
			}
		}
	})
}

// testPowerfulRoutes gives each role in every namespace, which is the most that it can be.
func testPowerfulRoutes(t *testing.T, server *rig.Site, url string) {
	settings, err := server.Home.Settings()
	rig.Must(t, err)
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: settings.CA}})
	rig.Must(t, err)
	forAdministrators := []string{protocol.RouteExport, protocol.RouteAdopt, protocol.RouteTakeOver, protocol.RouteServerBackup}
	for role, routes := range map[string][]string{
		v1.ManagerRole: forAdministrators,
		v1.ViewerRole:  append([]string{protocol.RouteRecoveryKey, protocol.RouteRecoveryKeySaved, protocol.RouteVerify}, forAdministrators...),
	} {
		server.Run(t, "kubectl", "--", "create", "clusterrolebinding", "every-"+role, "--clusterrole="+role, "--user=robot:"+role)
		token := strings.TrimSpace(server.Run(t, "token", "create", "--robot", role))
		for _, route := range routes {
			method, path, _ := strings.Cut(strings.NewReplacer("{namespace}", "team", "{name}", "prod").Replace(route), " ")
			request, err := http.NewRequestWithContext(t.Context(), method, url+path, nil)
			rig.Must(t, err)
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := transport.RoundTrip(request)
			rig.Must(t, err)
			said, err := io.ReadAll(response.Body)
			rig.Must(t, errors.Join(err, response.Body.Close()))
			if response.StatusCode != http.StatusForbidden || !strings.Contains(string(said), "may not create") {
				t.Errorf("%s gets %s from %s: %.200s", role, response.Status, route, said)
			}
		}
	}
}

// testGrantWhileAway is all of access that needs no running cluster.
func testGrantWhileAway(t *testing.T, server, manager, bob *rig.Site) {
	words := func(line string) []string { return strings.Fields("-n team " + line) }
	refusedWith(t, "you have no role")(bob.Try(t, words("kubeconfig prod")...))
	refusedWith(t, "there is no cluster none")(manager.Try(t, words("access grant none --user corp:bob@example.com --role view")...))
	granted := manager.Run(t, words("access grant prod --user corp:bob@example.com --role view")...)
	contains(t, granted, "created", "cluster prod: Pending: it cannot be reached")
	contains(t, manager.Run(t, words("access list prod")...), "user corp:bob@example.com", "Pending")
	if seen := bob.Run(t, words("get clusters")...); !strings.Contains(seen, "prod") || strings.Contains(seen, "stage") {
		t.Errorf("a grant of prod shows:\n%s", seen)
	}
	contains(t, bob.Run(t, words("status prod")...), "prod")
	for _, line := range []string{"status stage", "join-command prod --roles worker", "access grant prod --user corp:bob@example.com --role admin"} {
		refusedWith(t, "corp:bob@example.com")(bob.Try(t, words(line)...))
	}
	refusedWith(t, "cannot be confirmed")(bob.Try(t, words("kubeconfig prod --direct")...))
	refusedWith(t, "may not create clusters/credential")(manager.Try(t, words("kubeconfig prod --direct")...))

	for range 2 {
		contains(t, bob.Run(t, words("kubeconfig prod --merge")...), "Context prod.team is in "+filepath.Join(bob.User, ".kube", "config"))
		bob.Run(t, append(words("kubeconfig prod -o"), filepath.Join(bob.User, "prod.yaml"))...)
	}
	refusedWith(t, "would be lost")(bob.Try(t, "kubeconfig", "-o", filepath.Join(bob.User, ".kube", "config")))

	// As if the cluster had taken the bindings, and then gone away.
	server.Run(t, "kubectl", "--", "-n", "team", "patch", "grant", strings.Fields(granted)[1], "--subresource=status", "--type=merge",
		"-p", `{"status": {"clusters": [{"name": "prod", "state": "Applied"}]}}`)
	contains(t, manager.Run(t, words("access revoke --user corp:bob@example.com --no-wait")...), "withdrawn")
	contains(t, manager.Run(t, words("access revoke --user corp:bob@example.com")...), "cluster prod: Withdrawing")
	refusedWith(t, "you have no role")(bob.Try(t, words("kubeconfig prod")...))
}
