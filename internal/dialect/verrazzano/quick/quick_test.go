package quick

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	identityv1 "stockman.dev/stockman/api/verrazzano/identity/v1beta2"
	vzv1 "stockman.dev/stockman/api/verrazzano/v1alpha1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate/fatetest"
)

const (
	head    = "{metadata: {name: shop, namespace: team}, spec: {identityRef: {name: oracle, namespace: keys}, "
	flex    = "shape: VM.Standard.E5.Flex, replicas: 1"
	newVCN  = "createVCN: true"
	subnets = "vcn: v, subnets: [{role: worker, id: w}, {role: service-lb, id: s}, {role: control-plane-endpoint, id: e}"
	okeText = head + "kubernetes: {version: v1.34.1}, oke: {compartment: c, network: {cniType: OCI_VCN_IP_NATIVE, config: {" + newVCN + "}}, " +
		"nodePools: [{name: main, " + flex + "}], virtualNodePools: [{name: main, replicas: 3}]}}}"
	ocneText = head + `ocne: {version: "2.3"}, proxy: {httpProxy: "me:hush@proxy.test:3128", httpsProxy: "http://me:hush@proxy.test:3128"}, ` +
		"privateRegistry: {url: registry.test/own, credentialSecret: {name: pull, namespace: keys}}, " +
		"oci: {compartment: c, network: {" + newVCN + "}, controlPlane: {" + flex + "}, workers: [{name: work, " + flex + "}]}}}"
)

// parse replaces each old text with the new one after it.
func parse[T any](t *testing.T, text string, edits ...string) *T {
	t.Helper()
	obj := new(T)
	if err := yaml.UnmarshalStrict([]byte(strings.NewReplacer(edits...).Replace(text)), obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func secret(namespace, name string, pairs ...string) *corev1.Secret {
	data := map[string][]byte{}
	for pair := range slices.Chunk(pairs, 2) {
		data[pair[0]] = []byte(pair[1])
	}
	return newSecret(metav1.ObjectMeta{Namespace: namespace, Name: name}, data)
}

func apiKey(namespace string, more ...string) *corev1.Secret {
	return secret(namespace, "key", append([]string{"tenancy", "t", "user", "u", "fingerprint", "f", "key", "private", "region", "eu-paris-1"}, more...)...)
}

func identity(t *testing.T, spec string) *identityv1.OCIClusterIdentity {
	t.Helper()
	return parse[identityv1.OCIClusterIdentity](t, "{metadata: {name: oracle, namespace: keys}, spec: {"+spec+"}}")
}

const byKey = "type: UserPrincipal, principalSecret: {name: key}, "

// world has all that both examples need. What it is given goes over that.
func world(t *testing.T, more ...dialect.Object) dialect.Objects {
	t.Helper()
	return append(dialect.Objects{
		identity(t, byKey+"allowedNamespaces: {}"), apiKey("keys"),
		secret("keys", "pull", corev1.DockerConfigJsonKey, `{"auths": {"other.test": {"username": "no"}, "https://registry.test/v1/": {"auth": "bWU6YTpi"}}}`),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"cloud": "oci"}}},
	}, more...)
}

func made[T dialect.Object](tr dialect.Translation) (all []T) {
	for _, m := range tr.Objects {
		if obj, ok := m.Object.(T); ok {
			all = append(all, obj)
		}
	}
	return all
}

// problems are the fields of its errors, and the reasons of its waits.
func problems(tr dialect.Translation) string {
	var all []string
	for _, f := range tr.Errors {
		all = append(all, f.Field)
	}
	for _, wait := range tr.Waits {
		all = append(all, wait.Reason)
	}
	return strings.Join(all, " ")
}

func TestEveryFieldHasAFate(t *testing.T) {
	for _, kind := range Kinds {
		fatetest.Covers(t, kind.Fates, fatetest.SchemaOf(t, "verrazzano", kind.GroupVersionKind))
	}
}

// effect leaves out the digest, which any change of the spec would change.
func effect(tr dialect.Translation) any {
	for _, cluster := range made[*v1.Cluster](tr) {
		cluster.Annotations = nil
	}
	return fatetest.Output(tr)
}

func TestEveryHonouredFieldChangesWhatIsMade(t *testing.T) {
	w := world(t)
	// No one of these can change alone. TestWhatIsWrongIsNamedByItsOwnPath and TestWhatIsMade have them.
	together := func(network string) []string { return []string{network + ".createVCN", network + ".subnets[].role"} }
	fatetest.Changes(t, okeKind.Fates, fatetest.SchemaOf(t, "verrazzano", okeKind.GroupVersionKind), fatetest.Trial[vzv1.OKEQuickCreate]{
		Objects: []string{okeText, strings.NewReplacer(newVCN, subnets+", {role: pod, id: p}]").Replace(okeText), strings.Replace(okeText, "{name: main, replicas: 3}", "", 1)},
		Values:  map[string]string{okePath + ".network.cniType": "FLANNEL_OVERLAY"}, Elsewhere: together(okePath + ".network.config"),
		Output: func(q *vzv1.OKEQuickCreate) any { return effect(translateOKE(q, w)) },
	})
	fatetest.Changes(t, ocneKind.Fates, fatetest.SchemaOf(t, "verrazzano", ocneKind.GroupVersionKind), fatetest.Trial[vzv1.OCNEOCIQuickCreate]{
		Objects: []string{ocneText, strings.NewReplacer(newVCN, subnets+", {role: control-plane, id: c}]", "me:hush@", "").Replace(ocneText)},
		Values:  map[string]string{versionPath: `"2.2"`}, Elsewhere: together(ociPath + ".network"),
		Output: func(q *vzv1.OCNEOCIQuickCreate) any { return effect(translateOCNE(q, w)) },
	})
}

func TestWhatIsMade(t *testing.T) {
	w := world(t, identity(t, "type: UserPrincipal, principalSecret: {name: key, namespace: team}, allowedNamespaces: {}"), apiKey("team"))
	oke := translateOKE(parse[vzv1.OKEQuickCreate](t, okeText, newVCN, subnets+", {role: pod, id: p}]",
		"namespace: team}", "namespace: team, annotations: {stockman.dev/agent-image: registry.test/agent, stockman.dev/agent-pull-secret: pull}}"), w)
	ocne := translateOCNE(parse[vzv1.OCNEOCIQuickCreate](t, ocneText, "{name: work, "+flex+"}", "", `"2.3"`, `"2.3", dependencies: {skipInstall: true}`), w)
	const site = "credentials: {secretRef: {name: key}}, location: eu-paris-1, compartmentID: c"
	const mirror = `mirrors: ["https://registry.test"], rewrites: [{pattern: "^(.+)$", replacement: "own/${1}"}]`
	for want, tr := range map[string]dialect.Translation{
		`{kubernetesVersion: v1.34.1, oke: {` + site + `, type: Enhanced, cniType: VCNIPNative, podsCIDR: 10.244.0.0/16, servicesCIDR: 10.96.0.0/16,
  network: {vcn: {id: v}, subnets: [{role: worker, id: w}, {role: service-lb, id: s}, {role: control-plane-endpoint, id: e}, {role: pod, id: p}]},
  agent: {image: registry.test/agent, pullSecretRef: {name: pull}},
  pools: [{name: main, count: 1, machineType: VM.Standard.E5.Flex}, {name: main-virtual, count: 3, virtual: true}]}}`: oke,
		`{kubernetesVersion: v1.33, selfManaged: {oci: {` + site + `, cloudControllerSecretRef: {name: key}}, cloudProvider: {},
  network: {podCIDRs: [10.244.0.0/16], serviceCIDRs: [10.96.0.0/16]},
  httpProxy: {http: "http://proxy.test:3128", https: "http://proxy.test:3128", noProxy: [], credentialsSecretRef: {name: shop-proxy}},
  registries: [{name: registry.test, credentialsSecretRef: {name: shop-registry}}, {name: ghcr.io, ` + mirror + `}, {name: registry.k8s.io, ` + mirror + `}],
  pools: [{name: control-plane, roles: [etcd, control-plane, worker], count: 1, oci: {shape: VM.Standard.E5.Flex, skipPackages: true}}]}}`: ocne,
	} {
		if diff := cmp.Diff(*parse[v1.ClusterSpec](t, want), made[*v1.Cluster](tr)[0].Spec) + problems(tr); diff != "" {
			t.Error(diff)
		}
	}
	logins := []*corev1.Secret{secret("team", "shop-proxy", "username", "me", "password", "hush"), secret("team", "shop-registry", "username", "me", "password", "a:b")}
	if diff := cmp.Diff(logins, made[*corev1.Secret](ocne)); diff != "" || len(made[*v1.Addon](ocne)) != 1 {
		t.Error(diff, made[*v1.Addon](ocne))
	}
	if originOf(parse[vzv1.OCNEOCIQuickCreate](t, ocneText)) != originOf(parse[vzv1.OCNEOCIQuickCreate](t, ocneText, "hush", "other")) {
		t.Error("the Cluster's digest tells of the proxy's password")
	}
}

func TestWhatIsWrongIsNamedByItsOwnPath(t *testing.T) {
	const network = okePath + ".network.config"
	for _, c := range [][3]string{
		{newVCN, "", network},
		{newVCN, newVCN + ", vcn: v", network + ".createVCN"},
		{newVCN, subnets + "]", network + ".subnets"},
		{newVCN, subnets + ", {role: pod, id: p}, {role: worker, id: x}]", network + ".subnets[4].role"},
		{newVCN, subnets + ", {role: pod, id: p}, {role: control-plane, id: x}]", network + ".subnets[4].role"},
		{"OCI_VCN_IP_NATIVE", "FLANNEL_OVERLAY", okePath + ".virtualNodePools[0]"},
		{"OCI_VCN_IP_NATIVE", "CALICO", okePath + ".network.cniType " + okePath + ".virtualNodePools[0]"},
		{"replicas: 3", "replicas: 4294967297", okePath + ".virtualNodePools[0].replicas"},
		{"main, shape", "main-virtual, shape", okePath + ".virtualNodePools[0].name"},
		{"E5.Flex", "E2.1, ocpus: 1, memoryGbs: 8", okePath + ".nodePools[0].ocpus " + okePath + ".nodePools[0].memoryGbs"},
		{"VM.Standard.E5.Flex", `""`, okePath + ".nodePools[0].shape"},
		{"compartment: c,", "", okePath + ".compartment"},
	} {
		if got := problems(translateOKE(parse[vzv1.OKEQuickCreate](t, okeText, c[0], c[1]), world(t))); got != c[2] {
			t.Errorf("%q in place of %q: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
	for _, c := range [][3]string{
		{newVCN, subnets + ", {role: pod, id: p}]", ociPath + ".network.subnets[3].role " + ociPath + ".network.subnets"},
		{"name: work", "name: control-plane", ociPath + ".workers[0].name"},
		{"http://me:hush", "http://you:hush", proxyPath + ".httpsProxy"},
		{`"me:hush@proxy.test:3128`, `"me:hush@proxy.test:port`, proxyPath + ".httpProxy"},
		{"url: registry.test/own", `url: "me:hush@registry.test"`, registryPath + ".url"},
		{"url: registry.test", "url: third.test", "InvalidSecret"},
		{"name: pull", "name: absent", "MissingSecret"},
		{"name: oracle", "name: absent", "MissingIdentity"},
		{`"2.3"`, `"1.5"`, "UnknownVersion"},
		{`"2.3"`, `"9"`, "UnknownVersion"},
	} {
		tr := translateOCNE(parse[vzv1.OCNEOCIQuickCreate](t, ocneText, c[0], c[1]), world(t))
		said, err := json.Marshal([]any{tr.Report, tr.Waits})
		if got := problems(tr); got != c[2] || err != nil || strings.Contains(string(said), "hush") {
			t.Errorf("%q in place of %q: got %s, want %q", c[1], c[0], said, c[2])
		}
	}
	if got := problems(translateOCNE(parse[vzv1.OCNEOCIQuickCreate](t, ocneText), world(t, secret("team", "shop-proxy", "username", "old")))); got != "NameClash" {
		t.Errorf("beside an earlier cluster's login: %q", got)
	}
}

func TestTheVersionComesFromATableThatCanBeEdited(t *testing.T) {
	q := parse[vzv1.OCNEOCIQuickCreate](t, ocneText, "2.3", "1.7")
	old := translateOCNE(q, world(t))
	if spec := made[*v1.Cluster](old)[0].Spec; spec.KubernetesVersion != "v1.26" || spec.SelfManaged.CloudProvider != nil || len(old.Warnings) != 1 || made[*v1.Addon](old) != nil {
		t.Errorf("want v1.26, and a warning in place of the cloud controller: %+v", old)
	}
	table := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: versionsName}, Data: map[string]string{"1.7": "1.35.2\n"}}
	if got := made[*v1.Cluster](translateOCNE(q, world(t, table)))[0].Spec.KubernetesVersion; got != "v1.35.2" {
		t.Error(got)
	}
}

func TestAnIdentityIsLentOnlyAsItSays(t *testing.T) {
	q := parse[vzv1.OKEQuickCreate](t, okeText)
	for allowed, want := range map[string]bool{
		"null": false, "{}": true, "{list: []}": false, "{list: [team]}": true, "{list: [keys]}": false, "{selector: {}}": false,
		"{selector: {matchLabels: {cloud: oci}}}": true, "{selector: {matchLabels: {cloud: aws}}}": false,
		"{list: [keys], selector: {matchExpressions: [{key: cloud, operator: Exists}]}}": true,
	} {
		tr := translateOKE(q, world(t, identity(t, byKey+"allowedNamespaces: "+allowed)))
		if problems(tr) != map[bool]string{false: "NamespaceNotAllowed"}[want] || (made[*identityv1.OCIClusterIdentity](tr) != nil) != want {
			t.Errorf("%s: %+v", allowed, tr)
		}
	}
	for key, want := range map[*corev1.Secret]string{apiKey("keys", "useInstancePrincipal", "true"): "InvalidSecret", apiKey("keys", "user", ""): "InvalidSecret", apiKey("keys", "region", ""): "NoRegion"} {
		if got := problems(translateOKE(q, world(t, key))); got != want {
			t.Errorf("%s: got %q, want %q", key.Data, got, want)
		}
	}
	q.Spec.OKE.Region = "us-phoenix-1"
	for _, kind := range []string{"InstancePrincipal", "Workload"} {
		tr := translateOKE(q, world(t, identity(t, "allowedNamespaces: {}, type: "+kind)))
		if got := made[*v1.Cluster](tr)[0].Spec.OKE.Credentials; got != (v1.CloudCredentials{ServerIdentity: true}) || len(tr.Objects) != 1 || problems(tr) != "" {
			t.Errorf("%s: %+v", kind, tr)
		}
	}
	for spec, want := range map[string]string{
		"type: Key": "spec.type", "type: UserPrincipal": secretPath + ".name", byKey + "allowedNamespaces: {list: ['*']}": allowedPath + ".list[0]",
		byKey + "allowedNamespaces: {selector: {matchExpressions: [{key: a, operator: Is}]}}": allowedPath + ".selector",
	} {
		if got := problems(translateIdentity(identity(t, spec), world(t))); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestACopyHoldsOnlyTheKeysOfAPrincipal(t *testing.T) {
	w := world(t, apiKey("keys", "unrelated", "x"))
	follower := made[*identityv1.OCIClusterIdentity](translateOKE(parse[vzv1.OKEQuickCreate](t, okeText), w))[0]
	if diff := cmp.Diff(apiKey("keys").Data, made[*corev1.Secret](translateIdentity(follower, w))[0].Data); diff != "" {
		t.Error(diff)
	}
}

func TestThePhaseFollowsTheCluster(t *testing.T) {
	q, now := parse[vzv1.OKEQuickCreate](t, okeText), time.Unix(1000, 0)
	cluster := made[*v1.Cluster](translateOKE(q, world(t)))[0]
	pass := func(q *vzv1.OKEQuickCreate, w dialect.World, phase vzv1.QuickCreatePhase, reason string) string {
		t.Helper()
		writeStatus(q, w, dialect.Outcome{Now: now, Waits: translateOKE(q, w).Waits})
		ready := meta.FindStatusCondition(q.Status.Conditions, v1.ConditionReady)
		if q.Status.Phase != phase || ready.Reason != reason || expiry(q).IsZero() == (phase == vzv1.PhaseComplete) {
			t.Fatalf("want %q and %s: %+v", phase, reason, q.Status)
		}
		return ready.Message
	}
	pass(q, dialect.Objects{}, "", "MissingIdentity")
	// From here on the identity is not needed.
	w := dialect.Objects{cluster}
	pass(parse[vzv1.OKEQuickCreate](t, okeText, "replicas: 1", "replicas: 2"), w, "", "NameClash")
	pass(q, w, vzv1.PhaseProvisioning, "Provisioning")
	cluster.Status.WaitingFor = []v1.Wait{{Reason: "Quota", Object: "pool main", Message: "no cores are left"}}
	if said := pass(q, w, vzv1.PhaseProvisioning, "Quota"); said != "pool main: no cores are left" {
		t.Error(said)
	}
	pass(q.DeepCopy(), world(t), vzv1.PhaseProvisioning, "ClusterDeleted")
	cluster.Generation, cluster.Status = 1, v1.ClusterStatus{Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}}}
	pass(q, w, vzv1.PhaseProvisioning, "Provisioning")
	cluster.Status.ObservedGeneration = 1
	pass(q, w, vzv1.PhaseComplete, "Complete")
	if again := translateOKE(q, world(t)); len(again.Objects) > 0 || !expiry(q).Equal(now.Add(linger)) {
		t.Errorf("a Complete one makes %+v, and expires at %s", again.Objects, expiry(q))
	}
}
