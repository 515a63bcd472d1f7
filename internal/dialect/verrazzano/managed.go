package verrazzano

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	certutil "k8s.io/client-go/util/cert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	v1 "stockman.dev/stockman/api/v1"
	vzv1 "stockman.dev/stockman/api/verrazzano/v1alpha1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate"
	"stockman.dev/stockman/internal/dialect/rancher/controlplane"
)

// Annotations for what Verrazzano sets once for a whole admin cluster.
const (
	annotationArgoCD     = "stockman.dev/argocd"
	annotationPrometheus = "stockman.dev/prometheus-service"
	annotationFoundHosts = "stockman.dev/use-found-hosts"
)

const (
	annotationDescription = "kubernetes.io/description"
	caPath                = "spec.caSecret"
	caKey                 = "cacrt"
	// Cluster API and Flux keep a kubeconfig under these too.
	kubeconfigSuffix = "-kubeconfig"
	kubeconfigKey    = "value"
)

var (
	managedGVK  = vzv1.GroupVersion.WithKind("VerrazzanoManagedCluster")
	accountKind = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	roleKind    = rbacv1.SchemeGroupVersion.WithKind("Role")
	bindingKind = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
)

var managedKind = dialect.Kind{
	GroupVersionKind: managedGVK, Viewable: true, Accessories: []schema.GroupVersionKind{accountKind, roleKind, bindingKind},
	Fates: fate.Table{
		{Path: "spec.description", Fate: fate.Honoured, Note: "The annotation `" + annotationDescription + "` of the Cluster and the service account."},
		{Path: caPath, Fate: fate.Honoured, Note: "Its key `cacrt` is `integrations.prometheus.caBundle`. If omitted, it is fetched from the cluster and named here."},
		{Path: "spec.serviceAccount", Fate: fate.Honoured, Note: "Filled in, whatever you give."},
		{Path: "spec.managedClusterManifestSecret", Fate: fate.Honoured, Note: "Filled in with `imported.manifestSecret.name`, whatever you give."},
	},
	Translate: translateManaged, Fill: fillManaged, Status: managedStatus, Again: nextBeat, Accepted: managedAccepted,
}

// registration is a VerrazzanoManagedCluster, and the objects that it is about.
type registration struct {
	*vzv1.VerrazzanoManagedCluster
	world dialect.World
	// standsIn is true if it stands for the Cluster API Cluster of its name, which is
	// capi unless that has gone. Otherwise it makes an import of its own.
	standsIn bool
	capi     *clusterv1.Cluster
	// native is the Cluster that it has made, or that capi has; or nil.
	native *v1.Cluster
}

// look lets a registration that has made its own import keep that, if a Cluster API
// Cluster later takes its name.
func look(obj dialect.Object, w dialect.World) *registration {
	r := &registration{VerrazzanoManagedCluster: obj.(*vzv1.VerrazzanoManagedCluster), world: w}
	native := dialect.Get[v1.Cluster](w, r.Namespace, r.Name)
	if native != nil && r.made(native) {
		r.native = native
		return r
	}
	r.capi = dialect.Get[clusterv1.Cluster](w, r.Namespace, r.Name)
	r.standsIn = r.capi != nil || r.Status.ClusterRef != nil || slices.ContainsFunc(r.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == clusterv1.ClusterKind && strings.HasPrefix(owner.APIVersion, clusterv1.GroupVersion.Group+"/")
	})
	if r.capi != nil && native != nil && isOf(r.capi, native) {
		r.native = native
	}
	return r
}

// isOf reports whether native is the import of a Cluster API Cluster, or what its control plane made.
func isOf(capi *clusterv1.Cluster, native *v1.Cluster) bool {
	maker, plane := native.Spec.ManagedBy, capi.Spec.ControlPlaneRef
	return maker != nil && (*maker == v1.ManagedBy{APIGroup: clusterv1.GroupVersion.Group, Kind: clusterv1.ClusterKind, Name: capi.Name} ||
		*maker == v1.ManagedBy{APIGroup: plane.APIGroup, Kind: plane.Kind, Name: plane.Name})
}

func (r *registration) made(obj metav1.Object) bool {
	maker := dialect.MakerOf(obj)
	return maker != nil && *maker == v1.ManagedBy{APIGroup: managedGVK.Group, Kind: managedGVK.Kind, Name: r.Name}
}

func (r *registration) accountName() string  { return "verrazzano-cluster-" + r.Name }
func (r *registration) manifestName() string { return r.accountName() + "-manifest" }
func (r *registration) copyName() string     { return "ca-secret-" + r.Name }

// imported is empty until the cluster has an agent.
func (r *registration) imported() v1.ImportedStatus {
	if r.native == nil || r.native.Status.Imported == nil {
		return v1.ImportedStatus{}
	}
	return *r.native.Status.Imported
}

func (r *registration) found() v1.Found {
	if found := r.imported().Found; found != nil {
		return *found
	}
	return v1.Found{}
}

func kindMeta(kind schema.GroupVersionKind) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}
}

func (r *registration) described(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Name: name}
	if r.Spec.Description != "" {
		meta.Annotations = map[string]string{annotationDescription: r.Spec.Description}
	}
	return meta
}

func translateManaged(obj dialect.Object, w dialect.World) (t dialect.Translation) {
	r := look(obj, w)
	if name := r.Spec.CASecret; name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		t.Errorf(fate.Value{Path: caPath}, "cannot be a Secret's name; use lower-case letters, digits, '-' and '.'")
	}
	if text := r.Annotations[annotationFoundHosts]; text != "" && text != "true" && text != "false" {
		t.Errorf(annotationAt(annotationFoundHosts), `is not supported; write "true" or "false"`)
	}
	ca := r.authority()
	t.Objects, t.Reads = r.account(), []dialect.Read{{Field: caPath, Resource: "secrets", Namespace: r.Namespace, Name: ca.name}}
	if ca.problem != nil {
		t.Waits = append(t.Waits, *ca.problem)
	} else if !ca.given && ca.bundle != "" {
		t.Objects = append(t.Objects, dialect.Made{Origin: fate.Origins{"": caPath}.Of, Object: &corev1.Secret{
			TypeMeta: kindMeta(corev1.SchemeGroupVersion.WithKind("Secret")), ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: ca.name},
			Type: corev1.SecretTypeOpaque, Data: map[string][]byte{caKey: []byte(ca.bundle)},
		}})
	}
	if !r.standsIn {
		r.addImport(&t, ca)
		return t
	}
	for _, key := range slices.Sorted(maps.Keys(r.Annotations)) {
		if slices.Contains([]string{dialect.AnnotationAgentImage, dialect.AnnotationAgentServerURL, dialect.AnnotationAgentPullSecret, annotationArgoCD, annotationPrometheus}, key) {
			t.Warnf(annotationAt(key), "has no effect, since this stands for the Cluster API Cluster of its name; change the native Cluster of that name")
		}
	}
	return t
}

func annotationAt(key string) fate.Value {
	return fate.Value{Path: "metadata.annotations[" + key + "]"}
}

// account may read this object, and nothing else.
func (r *registration) account() []dialect.Made {
	name := r.accountName()
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Name: name}
	return []dialect.Made{
		{Object: &corev1.ServiceAccount{TypeMeta: kindMeta(accountKind), ObjectMeta: r.described(name)}},
		{Object: &rbacv1.Role{TypeMeta: kindMeta(roleKind), ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{managedGVK.Group}, Resources: []string{"verrazzanomanagedclusters"}, ResourceNames: []string{r.Name}, Verbs: []string{"get", "list", "watch"},
		}}}},
		{Object: &rbacv1.RoleBinding{
			TypeMeta: kindMeta(bindingKind), ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind.Kind, Name: name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: r.Namespace, Name: name}},
		}},
	}
}

// authority is the CA of a cluster's ingresses.
type authority struct {
	// name is its Secret's, which is the user's if given, and else a copy of what the agent found.
	name  string
	given bool
	// bundle holds certificates alone. It is empty for a public CA.
	bundle  string
	problem *dialect.Wait
}

// authority takes a Secret that has the copy's name as given, if the user made it.
func (r *registration) authority() authority {
	ca := authority{name: r.copyName()}
	if r.Spec.CASecret != "" {
		ca.name = r.Spec.CASecret
	}
	secret := dialect.Get[corev1.Secret](r.world, r.Namespace, ca.name)
	if ca.given = ca.name != r.copyName() || secret != nil && !r.made(secret); !ca.given {
		ca.bundle = r.found().CABundle
		return ca
	} else if secret == nil {
		ca.problem = &dialect.Wait{Reason: "SecretMissing", Message: caPath + ": there is no Secret " + ca.name + "; create it with the key cacrt, or remove the field to have the CA fetched"}
		return ca
	}
	text, has := secret.Data[caKey]
	if has && strings.TrimSpace(string(text)) == "" {
		return ca
	}
	certs, err := certutil.ParseCertsPEM(text)
	if err == nil {
		text, err = certutil.EncodeCertificates(certs...)
	}
	if err != nil {
		ca.problem = &dialect.Wait{Reason: "InvalidSecret", Message: caPath + ": Secret " + ca.name + " has no PEM certificate under the key cacrt; put the CA's there, or leave that key empty for a public CA"}
		return ca
	}
	ca.bundle = string(text)
	return ca
}

func (r *registration) addImport(t *dialect.Translation, ca authority) {
	origins := fate.Origins{
		"metadata.name":                         "metadata.name",
		"spec.integrations.argoCD":              annotationAt(annotationArgoCD).Path,
		"spec.integrations.prometheus.service":  annotationAt(annotationPrometheus).Path,
		"spec.integrations.prometheus.caBundle": caPath,
	}
	spec := &v1.Imported{ManifestSecret: &v1.ManifestSecret{Name: r.manifestName()}, Agent: dialect.AnnotatedAgent(r, "spec.imported.agent", origins)}
	// It may come later, so the right to it is needed whether or not it is there.
	kubeconfig := r.Name + kubeconfigSuffix
	t.Reads = append(t.Reads, dialect.Read{Field: "metadata.name", Resource: "secrets", Namespace: r.Namespace, Name: kubeconfig})
	if secret := dialect.Get[corev1.Secret](r.world, r.Namespace, kubeconfig); secret != nil {
		spec.KubeconfigSecretKeyRef = &v1.SecretKeyRef{Name: kubeconfig, Key: kubeconfigKey}
	}
	cluster := &v1.Cluster{
		TypeMeta: kindMeta(v1.GroupVersion.WithKind("Cluster")), ObjectMeta: r.described(r.Name),
		Spec: v1.ClusterSpec{Imported: spec, Integrations: r.integrations(ca, r.Namespace == homeNamespace)},
	}
	cluster.Labels = controlplane.UserLabels(r.Labels)
	r.annotated(&t.Report, &cluster.Spec.Integrations)
	t.Objects = append(t.Objects, dialect.Made{Object: cluster, Origin: origins.Of})
}

// fillManaged names each thing only once it exists, since users wait for the name.
func fillManaged(obj dialect.Object, w dialect.World) {
	r := look(obj, w)
	if account := dialect.Get[corev1.ServiceAccount](w, r.Namespace, r.accountName()); account != nil && r.made(account) {
		r.Spec.ServiceAccount = account.Name
	}
	if c := r.nativeCondition(v1.ConditionManifestCurrent); c.Status == metav1.ConditionTrue && r.native.Spec.Imported.ManifestSecret != nil {
		r.Spec.ManagedClusterManifestSecret = r.native.Spec.Imported.ManifestSecret.Name
	}
	if r.Spec.CASecret == "" && dialect.Get[corev1.Secret](w, r.Namespace, r.copyName()) != nil {
		r.Spec.CASecret = r.copyName()
	}
}
