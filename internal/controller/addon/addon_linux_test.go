package addon

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
)

func TestOnARealAPI(t *testing.T) {
	r := newRig(t)
	// These mostly wait, so they do not take turns as parallel tests would.
	var all sync.WaitGroup
	for name, story := range map[string]func(*team){
		"manifests": testManifests, "sources": testSources, "ownership": testOwnership, "unpruned": testUnpruned, "away": testAway,
		"chart": testChart, "failures": testFailures, "health": testHealth, "hooks": testHooks, "slow": testSlow, "switch": testSwitch,
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { story(r.team(t, name)) }) })
	}
	all.Wait()
	t.Run("crash", func(t *testing.T) { testCrash(r.team(t, "crash")) })
}

func definition(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: %[2]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		strings.ToLower(kind), kind)
}

// endlessJob never ends unless the test says so.
func endlessJob(name, annotations string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {%s}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}`, name, annotations)
}

func testManifests(m *team) {
	const widget = "example.com/v1 Widget w"
	objects := []string{
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}", definition("Widget"), configMap("a", "one"),
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: value}}",
	}
	m.addon("base", "%s", inline(append(objects, configMap("b", "two"))...))
	m.awaitState("base", v1.AddonReady)
	m.want(widget, "kind", "Widget")
	m.want(anAddon+"base", "status.readyClusters", "1")

	m.patch(aConfig+"a", "data: {key: edited}")
	m.delete(aConfig + "b")
	m.await(aConfig+"a", "data.key", "one")
	m.await(aConfig+"b", "data.key", "two")
	m.patch(aConfig+"b", `{metadata: {annotations: {stockman.dev/repair-drift: "false"}}, data: {key: mine}}`)
	m.wantQuiet("base")
	m.want(aConfig+"b", "data.key", "mine")

	m.addon("base", "%s", inline(objects...))
	m.await(aConfig+"b", "data.key", "gone")

	m.patch(widget, "metadata: {finalizers: [example.com/operator]}")
	m.delete(anAddon + "base")
	m.awaitState("base", v1.AddonRemoving, "Widget manifests/w is still being deleted: it has the finalizer example.com/operator")
	m.want(aConfig+"a", "data.key", "one") // its operator would need it
	m.patch(widget, "metadata: {finalizers: null}")
	m.await(anAddon+"base", "kind", "gone")
	m.want(aConfig+"a", "data.key", "gone")
	m.want("apiextensions.k8s.io/v1 CustomResourceDefinition widgets.example.com", "spec.group", "example.com")
	m.want(prod, "status.addons", "<nil>")
}

func (m *team) wantQuiet(addon string) {
	m.Helper()
	m.awaitChecks(8)
	m.awaitState(addon, v1.AddonReady)
	state := func() string {
		return fmt.Sprint(m.writes.Load(), " ", m.field(anAddon+addon, "metadata.resourceVersion"), " ", m.field(prod, "metadata.resourceVersion"))
	}
	before := state()
	if m.awaitChecks(8); state() != before {
		m.Errorf("quiet: the writes and versions went from %s to %s", before, state())
	}
}

func testSources(m *team) {
	url := m.charts.Put("sources.yaml", []byte(configMap("url", "one")))
	m.addon("files", "manifests: [{secretKeyRef: {name: files, key: a}}, {url: %q, %s}]", url, m.login())
	m.awaitState("files", v1.AddonFetchFailed, "manifests[0]: there is no Secret files")
	m.secret("files", map[string]string{"a": "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: hunter2}}"})
	if said := m.awaitState("files", v1.AddonApplyFailed, "Service sources/a", "spec.type"); strings.Contains(said, "hunter2") {
		m.Error(said)
	}
	m.want(aConfig+"url", "data.key", "one")
	m.secret("files", map[string]string{"a": configMap("secret", "one")})
	m.awaitState("files", v1.AddonReady)
	m.charts.Put("sources.yaml", []byte(configMap("url", "two")))
	m.await(aConfig+"url", "data.key", "two")
	m.charts.Put("sources.yaml", nil)
	m.awaitState("files", v1.AddonRenderFailed, "manifests[1] holds no object")
	m.want(aConfig+"url", "data.key", "two")
}

func testOwnership(m *team) {
	m.put("%s", configMap("theirs", "old"))
	m.addon("first", "%s", inline(configMap("theirs", "new"), configMap("shared", "first"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}"))
	m.awaitState("first", v1.AddonReady)
	m.addon("second", "%s", inline(configMap("shared", "second")))
	m.awaitState("second", v1.AddonApplyFailed, "ConfigMap ownership/shared belongs to add-on first")
	m.delete(anAddon + "first")
	m.awaitState("second", v1.AddonReady)
	m.want(aConfig+"shared", "data.key", "second")
	m.await(anAddon+"first", "kind", "gone")
	m.want(aConfig+"theirs", "data.key", "new")
	m.want(aConfig+"kept", "kind", "ConfigMap")

	chart := m.chart("db", map[string]string{"templates/a.yaml": configMap("db", "one")})
	m.addon("db", "%s", chart)
	m.awaitState("db", v1.AddonReady)
	m.addon("twin", "%s, releaseName: db", chart)
	m.awaitState("twin", v1.AddonApplyFailed, "release ownership/db belongs to add-on db")
	m.delete(anAddon + "twin")
	m.addon("plain", "%s", inline(configMap("db", "two")))
	m.awaitState("plain", v1.AddonApplyFailed, "ConfigMap ownership/db belongs to add-on db")
	m.await(anAddon+"twin", "kind", "gone")
	m.want(revision+"db.v1", "metadata.labels.status", "deployed")
}

func testUnpruned(m *team) {
	chart := m.chart("db", map[string]string{"templates/a.yaml": configMap("db", "one")})
	m.addon("db", "%s, repairDrift: false", chart)
	m.awaitState("db", v1.AddonReady)
	m.delete(aConfig + "db")
	m.awaitState("db", v1.AddonUnhealthy, "ConfigMap unpruned/db is missing")
	m.addon("db", "%s", chart)
	m.awaitState("db", v1.AddonReady)

	m.addon("db", "%s, prune: false", chart)
	m.delete(anAddon + "db")
	m.await(prod, "status.addons", "<nil>")
	m.want(revision+"db.v1", "metadata.labels.status", "deployed")

	m.addon("other", "%s, releaseName: db", m.chart("cache", nil))
	m.awaitState("other", v1.AddonApplyFailed, "exists, and is of the chart db")
	m.delete(anAddon + "other")
	m.addon("heir", "%s, releaseName: db", chart)
	m.awaitState("heir", v1.AddonReady)
	m.delete(anAddon + "heir")
	m.await(prod, "status.addons", "<nil>")
	m.want(revision+"db.v2", "metadata.labels.status", "deployed")
	m.want(aConfig+"db", "data.key", "one")
}

func testAway(m *team) {
	m.available("prod", false)
	m.addon("a", "%s", inline(configMap("a", "one")))
	m.awaitState("a", v1.AddonPending, "waits for the cluster's API")
	m.available("prod", true)
	m.awaitState("a", v1.AddonReady)

	m.patch(prod, "spec: {paused: true}")
	m.addon("a", "%s", inline(configMap("a", "two")))
	m.awaitState("a", v1.AddonPending, "paused")
	m.want(aConfig+"a", "data.key", "one")
	m.patch(prod, "spec: {paused: false}")
	m.awaitState("a", v1.AddonReady)

	m.away.Store(true)
	m.awaitState("a", v1.AddonUnreachable)
	m.available("prod", false)
	m.delete(anAddon + "a")
	m.await(anAddon+"a", "kind", "gone")
	m.want(aConfig+"a", "data.key", "two")
	m.away.Store(false)
	m.available("prod", true)
	m.await(aConfig+"a", "data.key", "gone")
	m.await(prod, "status.addons", "<nil>")
}

func testChart(m *team) {
	const values = "'{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ (lookup \"v1\" \"Namespace\" \"\" .Release.Namespace).metadata.name }}'"
	files := map[string]string{
		"values.yaml": "{a: chart, b: chart, c: chart}", "crds/gadget.yaml": definition("Gadget"),
		"templates/a.yaml": configMap("a", values), "templates/g.yaml": "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: g}",
	}
	m.charts.Publish(m, "web", "2.0.0", files)
	files["templates/old.yaml"] = configMap("old", "one")
	m.charts.Publish(m, "web", "1.0.0", files)
	m.secret("values", map[string]string{"v": "c: secret"})
	const spec = "chart: {repository: %q, name: web, version: %s, %s}, values: {b: addon, c: addon}, valuesSecretKeyRefs: [{name: values, key: v}]"
	m.addon("web", spec, m.charts.URL, "1.0.0", m.login())
	m.awaitState("web", v1.AddonReady)
	m.want(aConfig+"a", "data.key", "chart addon secret chart")

	// It needs no repository for this.
	m.secret("login", map[string]string{"username": "nobody", "password": "expired"})
	m.patch(aConfig+"a", "data: {key: edited}")
	m.delete("example.com/v1 Gadget g")
	m.await(aConfig+"a", "data.key", "chart addon secret chart")
	m.await("example.com/v1 Gadget g", "kind", "Gadget")
	m.wantQuiet("web")
	m.want(revision+"web.v2", "kind", "gone")
	m.signIn()

	m.secret("values", map[string]string{"v": "c: rotated"})
	m.await(aConfig+"a", "data.key", "chart addon rotated chart")
	m.addon("web", spec, m.charts.OCI, "2.0.0", m.login())
	m.awaitState("web", v1.AddonReady)
	m.want(aConfig+"old", "kind", "gone")

	m.patch(prod, "metadata: {labels: {env: test}}")
	m.awaitState("web", "NoClusters")
	m.want(aConfig+"a", "kind", "gone")
	m.want(revision+"web.v1", "kind", "gone")
}

func testFailures(m *team) {
	m.secret("values", map[string]string{"v": "password: hunter2"})
	m.addon("unlisted", "chart: {url: %q, %s}", m.charts.URL+"/nothing.tgz", m.login())
	m.addon("garbled", "chart: {secretKeyRef: {name: values, key: v}}")
	m.addon("template", "%s, valuesSecretKeyRefs: [{name: values, key: v}]", m.chart("template", map[string]string{"templates/a.yaml": `{{ fail (print "weak: " .Values.password) }}`}))
	m.addon("env", "%s", m.chart("env", map[string]string{"templates/a.yaml": configMap("env", `{{ env "HOME" }}`)}))
	m.addon("kindless", "%s", inline("{apiVersion: example.org/v1, kind: Nothing, metadata: {name: a}}"))
	m.addon("fine", "%s, order: 1", inline(configMap("fine", "one")))
	m.awaitState("unlisted", v1.AddonFetchFailed, "nothing.tgz: it answers 404")
	m.awaitState("garbled", v1.AddonRenderFailed, "not a chart's archive")
	m.awaitState("template", v1.AddonRenderFailed, "weak: [hidden]")
	m.awaitState("env", v1.AddonRenderFailed, `function "env" not defined`)
	m.awaitState("kindless", v1.AddonApplyFailed, "no kind Nothing in example.org/v1")
	m.awaitState("fine", v1.AddonReady)

	// What only a failed revision made goes with it.
	good := map[string]string{"templates/a.yaml": configMap("good", "one")}
	m.addon("half", "%s", m.chart("half", good))
	m.awaitState("half", v1.AddonReady)
	m.chart("half", map[string]string{"templates/a.yaml": configMap("stray", "one"), "templates/b.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: bad}\nspec: {colour: red}"})
	m.awaitState("half", v1.AddonApplyFailed, "colour")
	m.want(aConfig+"stray", "data.key", "one")
	m.chart("half", good)
	m.awaitState("half", v1.AddonReady)
	m.want(aConfig+"stray", "kind", "gone")

	for _, name := range []string{"unlisted", "garbled", "template", "env", "kindless", "fine", "half"} {
		m.delete(anAddon + name)
	}
	m.await(prod, "status.addons", "<nil>")
}

func testHealth(m *team) {
	m.addon("first", "%s, timeout: 1h", inline(endlessJob("migrate", "")))
	m.awaitState("first", v1.AddonInstalling, "Job health/migrate")
	m.addon("next", "%s, order: 1", inline(configMap("next", "one")))
	m.awaitState("next", v1.AddonInstalling, "it waits for add-on first")
	m.want(aConfig+"next", "kind", "gone")
	m.patch(anAddon+"first", "spec: {timeout: 1s}")
	m.awaitState("next", v1.AddonReady)
	m.awaitState("first", v1.AddonUnhealthy, "Job health/migrate: Job not started")
	m.awaitCluster("add-on first: Job health/migrate")
}

func testHooks(m *team) {
	files := map[string]string{"templates/a.yaml": configMap("a", "one"), "templates/hook.yaml": endlessJob("before", "helm.sh/hook: pre-install")}
	m.addon("web", "%s, timeout: 2s", m.chart("web", files))
	m.awaitState("web", v1.AddonApplyFailed, "its hook Job before has not finished within 2s")
	m.want(aConfig+"a", "kind", "gone")

	files["templates/hook.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hooked, annotations: {helm.sh/hook: pre-install}}"
	files["templates/last.yaml"] = endlessJob("last", "helm.sh/hook: pre-delete")
	m.chart("web", files)
	m.awaitState("web", v1.AddonReady)
	m.want(aConfig+"hooked", "kind", "ConfigMap")

	m.delete(anAddon + "web")
	m.await(anAddon+"web", "kind", "gone")
	m.awaitCluster("helm uninstall --no-hooks -n hooks web")
	m.want(aConfig+"a", "data.key", "one")
}

func testSlow(m *team) {
	m.cluster("silent")
	m.addon("stuck", "%s", m.chart("stuck", map[string]string{"templates/hook.yaml": endlessJob("stuck", "helm.sh/hook: pre-install")}))
	m.await("batch/v1 Job stuck", "kind", "Job")
	m.addon("quick", "%s", inline(configMap("quick", "one")))
	m.await(anAddon+"quick", "status.readyClusters", "1")
	m.patch(prod, "metadata: {labels: {env: test}}")
	m.await(prod, "status.addons", "<nil>")
	m.want(revision+"stuck.v1", "kind", "gone")
}

func testSwitch(m *team) {
	m.addon("a", "%s", inline(configMap("a", "manifest")))
	m.awaitState("a", v1.AddonReady)
	m.addon("a", "%s", m.chart("a", map[string]string{"templates/a.yaml": configMap("a", "chart")}))
	m.awaitState("a", v1.AddonReady)
	m.want(aConfig+"a", "data.key", "chart")

	m.delete(revision + "a.v1") // as "helm uninstall" would
	m.await(revision+"a.v1", "metadata.labels.status", "deployed")

	m.addon("a", "%s", inline(configMap("a", "again")))
	m.awaitState("a", v1.AddonReady)
	m.want(aConfig+"a", "data.key", "again")
	m.want(revision+"a.v1", "kind", "gone")
}

func testCrash(m *team) {
	m.addon("settled", "%s", m.chart("settled", map[string]string{"templates/a.yaml": configMap("settled", "'{{ randAlpha 9 }}'")}))
	m.awaitState("settled", v1.AddonReady)
	// Its hook never ends in the first revision.
	m.addon("web", "%s", m.chart("web", map[string]string{
		"templates/a.yaml":    configMap("a", "one"),
		"templates/hook.yaml": `{{ if not (lookup "batch/v1" "Job" .Release.Namespace "once") }}` + "\n" + endlessJob("once", "helm.sh/hook: pre-install") + "\n{{ end }}",
	}))
	m.await("batch/v1 Job once", "kind", "Job")
	m.store.Halt()
	m.want(revision+"web.v1", "metadata.labels.status", "pending-install")
	m.restart(m.T)
	m.awaitState("web", v1.AddonReady)
	m.want(revision+"web.v2", "metadata.labels.status", "deployed")
	m.want(revision+"settled.v2", "kind", "gone")
}
