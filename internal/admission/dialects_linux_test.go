package admission_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/teststore"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// rig is the webhook on a real API server, with no controller: a test makes what one would.
type rig struct {
	*testing.T
	config        *rest.Config
	admin, server client.Client
	down, off     atomic.Bool
	warnings      []string
	users         int
}

func (r *rig) HandleWarningHeader(_ int, _, text string) { r.warnings = append(r.warnings, text) }

func newRig(t *testing.T) *rig {
	r, s := &rig{T: t}, teststore.Start(t)
	reader := r.connect(s.Config)
	r.config = rest.CopyConfig(s.Config)
	r.config.WarningHandler = r
	r.admin, r.server = r.connect(r.config), r.connect(admission.AsServer(r.config))
	r.must(store.Install(t.Context(), r.admin))

	web := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.URL.Path == "/convert":
			capi.Webhook{}.ServeHTTP(w, req)
		case r.down.Load():
			http.Error(w, "down", http.StatusBadGateway)
		case r.off.Load():
			admission.Webhook{Reader: reader, Reviewer: reader}.ServeHTTP(w, req)
		default:
			admission.Webhook{Reader: reader, Reviewer: reader, Dialects: all.Dialects}.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(web.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	var served []*apiextensionsv1.CustomResourceDefinition
	for _, d := range all.Dialects {
		definitions, err := crds.Of(d.Name)
		r.must(err)
		served = append(served, definitions...)
	}
	for _, crd := range served {
		if len(crd.Spec.Versions) > 1 {
			crd.Spec.Conversion = capi.Conversion(web.URL+"/convert", ca)
		}
		r.must(store.Apply(t.Context(), r.admin, crd))
	}
	r.must(store.Apply(t.Context(), r.admin, admission.Configuration(web.URL, ca, served...)))
	for _, text := range []string{controlPlane("x", ""), provisioning("x", ""), capiCluster("x", "")} {
		testenv.Eventually(t, time.Minute, "the webhook to be called", func() error {
			err := r.apply(r.admin, annotated(text, v1.AnnotationDeletionPolicy, "no"), client.DryRunAll)
			if err == nil || !strings.Contains(err.Error(), "is not supported") {
				return errors.Join(err, errors.New("it has not refused"))
			}
			return nil
		})
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) refused(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("got %v\nwant the refusal %q", err, want)
	}
}

func (r *rig) run(name string, f func()) {
	whole := r.T
	whole.Run(name, func(t *testing.T) { r.T = t; f() })
	r.T = whole
}

func (r *rig) connect(config *rest.Config) client.Client {
	scheme := runtime.NewScheme()
	r.must(errors.Join(v1.AddToScheme(scheme), clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)))
	c, err := client.New(config, client.Options{Scheme: scheme})
	r.must(err)
	return c
}

// user returns the client of a new one, with rights such as "get,update secrets NAME" in the namespace default.
func (r *rig) user(rights ...string) client.Client {
	r.users++
	name := metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("user-", r.users)}
	role := &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{
		Verbs: []string{"create", "patch"}, APIGroups: []string{"rke.cattle.io", "provisioning.cattle.io", "cluster.x-k8s.io"}, Resources: []string{"rkecontrolplanes", "clusters"},
	}}}
	for _, right := range rights {
		words := strings.Fields(right)
		role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: strings.Split(words[0], ","), APIGroups: []string{"*"}, Resources: words[1:2], ResourceNames: words[2:]})
	}
	r.must(errors.Join(r.admin.Create(r.Context(), role), r.admin.Create(r.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name.Name}},
	})))
	config := rest.CopyConfig(r.config)
	config.Impersonate.UserName = name.Name
	c := r.connect(config)
	testenv.Eventually(r.T, time.Minute, "the role to count", func() error {
		return client.IgnoreNotFound(r.patch(c, controlPlane("absent", ""), "{}"))
	})
	return c
}

func (r *rig) object(text string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	r.must(yaml.Unmarshal([]byte(text), obj))
	if obj.GetKind() != "Namespace" && obj.GetNamespace() == "" {
		obj.SetNamespace("default")
	}
	return obj
}

func (r *rig) apply(c client.Client, text string, options ...client.ApplyOption) error {
	return c.Apply(r.Context(), client.ApplyConfigurationFromUnstructured(r.object(text)), append(options, client.FieldOwner("test"), client.ForceOwnership)...)
}

func (r *rig) patch(c client.Client, text, patch string, options ...client.PatchOption) error {
	body, err := yaml.YAMLToJSON([]byte(patch))
	r.must(err)
	return c.Patch(r.Context(), r.object(text), client.RawPatch(types.MergePatchType, body), options...)
}

func (r *rig) delete(text string) error {
	return r.admin.Delete(r.Context(), r.object(text), client.DryRunAll)
}

// carryOut stores an object and all that it makes, as the server would.
func (r *rig) carryOut(text string) {
	r.Helper()
	r.must(r.apply(r.admin, text))
	obj := r.object(text)
	r.must(r.admin.Get(r.Context(), client.ObjectKeyFromObject(obj), obj))
	world := admission.NewStoreWorld(r.Context(), r.admin)
	e, err := r.kindOf(obj).ExpandStored(obj, world)
	r.must(errors.Join(err, world.Err()))
	for _, p := range e.Products {
		r.must(r.server.Apply(r.Context(), client.ApplyConfigurationFromUnstructured(p.Object), client.FieldOwner(dialect.FieldOwner), client.ForceOwnership))
	}
}

func (r *rig) kindOf(obj *unstructured.Unstructured) *admission.Kind {
	checker, err := admission.Shared()
	r.must(err)
	kind, err := checker.Kind(obj.GroupVersionKind())
	r.must(err)
	return kind
}

func text(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", apiVersion, kind, name, spec)
}

func controlPlane(name, spec string) string {
	return text("rke.cattle.io/v1", "RKEControlPlane", name, "clusterName: "+name+", managementClusterName: m, kubernetesVersion: v1.37, "+spec)
}

func provisioning(name, config string) string {
	return text("provisioning.cattle.io/v1", "Cluster", name, "kubernetesVersion: v1.37, rkeConfig: {"+config+"}")
}

func capiCluster(name, spec string) string {
	return text("cluster.x-k8s.io/v1alpha3", "Cluster", name, "controlPlaneRef: {apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, name: "+name+"}, "+spec)
}

func native(name, spec string) string { return text("stockman.dev/v1", "Cluster", name, spec) }

func annotated(text, key, value string) string {
	return strings.Replace(text, "metadata: {", fmt.Sprintf("metadata: {annotations: {%s: %q}, ", key, value), 1)
}

const pool = "machinePools: [{name: all, etcdRole: true, controlPlaneRole: true, workerRole: true, quantity: 1, machineConfigRef: {kind: MachineTemplate, name: t}}]"

func TestDialectsOnARealStore(t *testing.T) {
	r := newRig(t)
	r.run("the same findings as offline", r.sameAsOffline)
	r.run("native update rules", r.updateRules)
	r.run("rights", r.rights)
	r.run("rights to a registration", r.registrationRights)
	r.run("rights to a QuickCreate", r.quickCreateRights)
	r.run("one owner", r.oneOwner)
	r.run("protection", r.protection)
	r.run("work ends while the webhook is down", r.webhookDown)
}

func (r *rig) sameAsOffline() {
	for _, text := range []string{
		controlPlane("a", "etcd: {snapshotScheduleCron: hourly}, machineGlobalConfig: {tls-san: ['a b'], cnj: none}"),
		provisioning("a", "etcd: {snapshotScheduleCron: hourly}"),
		strings.Replace(provisioning("a", ""), "v1.37", "v1.23.7+k3s1", 1),
		capiCluster("a", "clusterNetwork: {pods: {cidrBlocks: [nonsense]}}"),
		text("cluster.x-k8s.io/v1beta1", "Cluster", "a", "topology: {class: c, version: v1.37.0}"),
	} {
		obj := r.object(text)
		offline, err := r.kindOf(obj).Check(obj)
		r.must(err)
		var lines []string
		for _, f := range offline.Errors {
			lines = append(lines, f.String())
		}
		if err := r.apply(r.admin, text); len(lines) == 0 || err == nil || !strings.HasSuffix(err.Error(), "denied the request: "+strings.Join(lines, "\n")) {
			r.Errorf("%s\nthe store says: %v\noffline: %q", text, err, lines)
		}
	}
	r.warnings = nil
	r.must(r.apply(r.admin, strings.Replace(controlPlane("a", ""), "v1.37", "v1.30.2+rke2r1", 1), client.DryRunAll))
	if all := strings.Join(r.warnings, "\n"); !strings.Contains(all, "spec.kubernetesVersion: the server does not hold Kubernetes v1.30.2") {
		r.Errorf("the warnings are:\n%s", all)
	}
}

func (r *rig) updateRules() {
	r.carryOut(provisioning("b", pool))
	r.refused(r.patch(r.admin, provisioning("b", ""), "spec: {kubernetesVersion: v1.36.1}"), "spec.kubernetesVersion: the cluster runs")
	r.refused(r.patch(r.admin, provisioning("b", ""), "spec: {rkeConfig: {machineGlobalConfig: {cluster-cidr: 10.9.0.0/16}}}"), "spec.rkeConfig.machineGlobalConfig.cluster-cidr: cannot be changed")
	r.refused(r.patch(r.admin, provisioning("b", ""), "spec: {rkeConfig: {machinePools: []}}"), "would leave no pool with a machine of the etcd role")
	r.must(r.patch(r.admin, provisioning("b", ""), "spec: {rkeConfig: {etcd: {snapshotRetention: 3}}}"))

	r.carryOut(provisioning("k", "chartValues: {rke2-ingress-nginx: {controller: {replicaCount: 2}}}"))
	for patch, warns := range map[string]bool{"{chartValues: null}": true, "{chartValues: null, machineGlobalConfig: {ingress-controller: ingress-nginx}}": false} {
		r.warnings = nil
		r.must(r.patch(r.admin, provisioning("k", ""), "spec: {rkeConfig: "+patch+"}", client.DryRunAll))
		if all := strings.Join(r.warnings, "\n"); strings.Contains(all, "spec.rkeConfig.chartValues.rke2-ingress-nginx: no longer asks for addon k-ingress-nginx") != warns {
			r.Errorf("%s gives the warnings:\n%s", patch, all)
		}
	}

	// A neighbour that has gone takes the CIDRs with it, which is not this edit's doing.
	r.must(r.apply(r.admin, capiCluster("c", "clusterNetwork: {pods: {cidrBlocks: [10.60.0.0/16]}}")))
	r.carryOut(controlPlane("c", ""))
	r.must(r.admin.Delete(r.Context(), r.object(capiCluster("c", ""))))
	r.must(r.patch(r.admin, controlPlane("c", ""), "spec: {etcd: {snapshotRetention: 3}}"))
	r.refused(r.patch(r.admin, controlPlane("c", ""), "spec: {kubernetesVersion: v1.36.1}"), "cannot be downgraded")
}

func (r *rig) rights() {
	cluster := []string{"admin clusters/access d", "create,update,delete secrets", "get secrets d-kubeconfig"}
	const files = "machineSelectorFiles: [{fileSources: [{configMap: {name: files, items: [{key: a, path: /etc/a}]}}]}]"
	for _, test := range []struct {
		text   string
		rights []string
		lacked string
	}{
		{controlPlane("d", ""), cluster, ""},
		{controlPlane("d", ""), cluster[1:], "does not hold admin in all of cluster d"},
		{strings.Replace(controlPlane("d", ""), "clusterName: d", "clusterName: other", 1), cluster, "does not hold admin in all of cluster other"},
		{controlPlane("d", files), append(slices.Clone(cluster), "get secrets"), `spec.machineSelectorFiles[0].fileSources[0].configMap`},
		{controlPlane("d", files), append(slices.Clone(cluster), "get secrets", "get configmaps files"), ""},
		{controlPlane("d", "etcd: {s3: {bucket: etcd, cloudCredentialName: 'shared:cc'}}"), append(slices.Clone(cluster), "get secrets"), `may not get secrets "cc" in namespace shared`},
		{provisioning("d", ""), cluster, ""},
		{provisioning("d", pool), cluster, `may not get machinetemplates.stockman.dev "t"`},
		{capiCluster("d", ""), append(slices.Clone(cluster), "get,update rkecontrolplanes"), `spec.controlPlaneRef: user "user-9" may not delete rkecontrolplanes.rke.cattle.io "d"`},
		{capiCluster("d", ""), []string{cluster[0], "get,update,delete rkecontrolplanes"}, `may not get secrets "d-kubeconfig"`},
		{capiCluster("d", ""), append(slices.Clone(cluster), "get,update,delete rkecontrolplanes"), ""},
		// It would make a Cluster API Cluster that takes another's control plane with it.
		{provisioning("c", ""), []string{"admin clusters/access", "get,create,update,delete secrets"}, `may not get rkecontrolplanes.rke.cattle.io "c"`},
	} {
		if err := r.apply(r.user(test.rights...), test.text, client.DryRunAll); test.lacked != "" {
			r.refused(err, test.lacked)
		} else if err != nil {
			r.Errorf("%s: %v", test.text, err)
		}
	}

	editor := r.user()
	r.must(r.apply(r.admin, controlPlane("d", "")))
	r.must(r.patch(editor, controlPlane("d", ""), "{metadata: {labels: {a: b}}, spec: {etcd: {snapshotRetention: 3}}}"))
	r.refused(r.patch(editor, controlPlane("d", ""), "spec: {additionalManifest: '{apiVersion: v1, kind: Namespace, metadata: {name: more}}'}"), "may not admin clusters/access")
	r.refused(r.patch(editor, controlPlane("d", ""), "metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: other, uid: u}]}"), "Cluster other claims it")

	r.must(r.apply(r.admin, capiCluster("d", "")))
	r.must(r.patch(editor, capiCluster("d", ""), "metadata: {annotations: {a: b}}"))
	const image = "metadata: {annotations: {stockman.dev/agent-image: registry.test/mine}}"
	for _, patch := range []string{image, "metadata: {annotations: {stockman.dev/import: 'false'}}"} {
		r.refused(r.patch(editor, capiCluster("d", ""), patch), `may not get secrets "d-kubeconfig"`)
		r.must(r.patch(r.user(cluster...), capiCluster("d", ""), patch))
	}
	imported := text("provisioning.cattle.io/v1", "Cluster", "j", "")
	r.carryOut(imported)
	r.must(r.patch(editor, imported, image, client.DryRunAll))
	r.must(r.patch(r.admin, native("j", ""), "spec: {imported: {kubeconfigSecretKeyRef: {name: way-in, key: value}}}"))
	r.refused(r.patch(editor, imported, image), `may not get secrets "way-in"`)
}

func (r *rig) oneOwner() {
	r.carryOut(provisioning("e", pool))
	owned, naming := native("e", ""), "is set by RKEControlPlane.rke.cattle.io/e"
	for _, patch := range []string{
		"spec: {kubernetesVersion: v1.37.2}", "spec: {deletionProtection: true}", "spec: {managedBy: null}", "metadata: {annotations: null}",
		"spec: {selfManaged: {pools: [{name: all, roles: [etcd, control-plane, worker], count: 3, template: {name: t}}]}}",
	} {
		r.refused(r.patch(r.admin, owned, patch), naming)
		r.refused(r.patch(r.admin, owned, patch, client.FieldOwner(dialect.FieldOwner)), naming)
		r.must(r.patch(r.admin, owned, patch, client.FieldOwner(dialect.FieldOwner), client.DryRunAll))
	}
	r.must(r.patch(r.admin, owned, "spec: {paused: true, selfManaged: {api: {sans: [api.test]}}}"))
	r.refused(r.delete(owned), "cluster e belongs to RKEControlPlane.rke.cattle.io/e")
	r.must(r.server.Delete(r.Context(), r.object(owned), client.DryRunAll))

	const forged = "only Stockman sets this"
	r.refused(r.apply(r.admin, native("f", "selfManaged: {}, managedBy: {apiGroup: rke.cattle.io, kind: RKEControlPlane, name: e}")), forged)
	r.refused(r.patch(r.admin, owned, "spec: {managedBy: {name: f}}"), forged)
	for _, text := range []string{"{apiVersion: v1, kind: Secret, metadata: {name: f}}", controlPlane("f", ""), text("stockman.dev/v1", "MachineTemplate", "f", "local: {}")} {
		r.refused(r.apply(r.admin, annotated(text, v1.AnnotationManagedBy, "Cluster.provisioning.cattle.io/e")), forged)
		r.must(r.apply(r.admin, text))
		r.refused(r.patch(r.admin, text, "metadata: {annotations: {stockman.dev/managed-by: Cluster.provisioning.cattle.io/e}}"), forged)
	}

	for _, made := range []string{owned, controlPlane("e", ""), capiCluster("e", "")} {
		r.refused(r.delete(made), "`kubectl delete Cluster.provisioning.cattle.io/e -n default`")
	}

	r.off.Store(true)
	r.must(r.delete(owned))
	r.off.Store(false)
	r.must(r.patch(r.admin, provisioning("e", ""), "metadata: {finalizers: [a.test/a]}"))
	r.must(r.admin.Delete(r.Context(), r.object(provisioning("e", ""))))
	r.must(r.delete(capiCluster("e", "")))
	r.must(r.admin.Delete(r.Context(), r.object(controlPlane("e", ""))))
	r.must(r.patch(r.admin, owned, "{metadata: {annotations: null}, spec: {managedBy: null, kubernetesVersion: v1.37.2}}"))
}

func (r *rig) protection() {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"
	there := func(text string) string {
		return strings.Replace(text, "metadata: {", "metadata: {namespace: team, ", 1)
	}
	r.must(r.apply(r.admin, namespace))
	family := []string{there(provisioning("g", "")), there(capiCluster("g", "")), there(controlPlane("g", ""))}
	r.carryOut(family[0])
	r.carryOut(there(provisioning("h", "")))
	for _, protected := range family {
		r.must(r.patch(r.admin, protected, "metadata: {annotations: {stockman.dev/deletion-protection: 'true'}}"))
		for _, text := range append(slices.Clone(family), namespace) {
			r.refused(r.delete(text), "protected from deletion")
		}
		r.must(r.delete(there(provisioning("h", ""))))
		r.must(r.patch(r.admin, protected, "metadata: {annotations: {stockman.dev/deletion-protection: null}}"))
	}
	for _, text := range []string{family[0], namespace} {
		r.must(r.delete(text))
	}
}

func (r *rig) webhookDown() {
	texts := []string{controlPlane("i", ""), capiCluster("i", ""), text("rke.cattle.io/v1", "RKECluster", "i", "")}
	for _, text := range texts {
		r.must(errors.Join(r.apply(r.admin, text), r.patch(r.admin, text, "metadata: {finalizers: [a.test/a, a.test/b]}")))
	}
	r.down.Store(true)
	for _, text := range texts {
		r.must(r.admin.Status().Patch(r.Context(), r.object(text), client.RawPatch(types.MergePatchType, []byte(`{"status": {"observedGeneration": 1, "ready": true}}`))))
		r.must(r.patch(r.admin, text, "metadata: {finalizers: [a.test/a]}"))
		r.refused(r.patch(r.admin, text, "metadata: {annotations: {a: b}}"), "failed calling webhook")
	}
	r.must(r.apply(r.admin, "{apiVersion: v1, kind: Secret, metadata: {name: i}}"))
	r.down.Store(false)
	for _, text := range texts {
		r.must(r.admin.Delete(r.Context(), r.object(text)))
	}
	r.down.Store(true)
	for _, text := range texts {
		r.must(r.patch(r.admin, text, "metadata: {finalizers: null}"))
	}
	r.down.Store(false)
}
