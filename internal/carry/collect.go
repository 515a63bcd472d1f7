package carry

import (
	"context"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

var (
	namespaceKind  = corev1.SchemeGroupVersion.WithKind("Namespace")
	definitionKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

	// These are the kinds of Kubernetes' own that mean something in a store with no nodes.
	clusterWide = kinds(rbacv1.SchemeGroupVersion, "ClusterRole", "ClusterRoleBinding")
	namespaced  = slices.Concat(kinds(corev1.SchemeGroupVersion, "ServiceAccount", "Secret", "ConfigMap"), kinds(rbacv1.SchemeGroupVersion, "Role", "RoleBinding"))
	// rules come last, so that they refuse nothing that was there before them.
	rules = kinds(admissionregistrationv1.SchemeGroupVersion,
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
)

// IsRule reports whether an object can refuse the writes that follow it.
func IsRule(o *Object) bool { return slices.Contains(rules, o.GroupVersionKind()) }

func kinds(group schema.GroupVersion, names ...string) (all []schema.GroupVersionKind) {
	for _, name := range names {
		all = append(all, group.WithKind(name))
	}
	return all
}

// Everything returns a store's objects as they were at one moment, in an order fit for
// Put. It leaves out what an API server, or the field manager installer, makes for itself,
// and AccessTokens: one that is revoked later must never come back.
func Everything(ctx context.Context, store client.Reader, installer string) ([]*Object, error) {
	c := collector{store: store, installer: installer}
	namespaces, definitions, err := c.begin(ctx)
	if err != nil {
		return nil, err
	}
	defined, err := definedBy(definitions)
	if err != nil {
		return nil, err
	}
	rest, err := c.take(ctx, slices.Concat(clusterWide, namespaced, defined, rules), "")
	return append(c.worthTaking(slices.Concat(namespaces, definitions)), rest...), err
}

// collector reads everything as it was at the moment of its first list.
type collector struct {
	store     client.Reader
	installer string
	moment    metav1.ListOptions
}

// begin lists what all other objects need.
func (c *collector) begin(ctx context.Context) (namespaces, definitions []*Object, err error) {
	if namespaces, err = c.list(ctx, namespaceKind, ""); err == nil {
		definitions, err = c.list(ctx, definitionKind, "")
	}
	return namespaces, definitions, err
}

// list returns the oldest first. An empty namespace stands for all.
func (c *collector) list(ctx context.Context, kind schema.GroupVersionKind, namespace string) (all []*Object, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := c.store.List(ctx, &list, &client.ListOptions{Namespace: namespace, Raw: c.moment.DeepCopy()}); err != nil {
		return nil, fmt.Errorf("list each %s: %w", kind.GroupKind(), err)
	} else if c.moment.ResourceVersion == "" {
		c.moment = metav1.ListOptions{ResourceVersion: list.GetResourceVersion(), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	slices.SortStableFunc(all, func(a, b *Object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) })
	return all, nil
}

func (c *collector) take(ctx context.Context, kinds []schema.GroupVersionKind, namespace string) (all []*Object, err error) {
	for _, kind := range kinds {
		listed, err := c.list(ctx, kind, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, c.worthTaking(listed)...)
	}
	return all, nil
}

// worthTaking drops the objects, and the parts of them, that the next store makes for itself.
func (c *collector) worthTaking(objects []*Object) []*Object {
	for _, o := range objects {
		if kind := o.GroupVersionKind(); kind == namespaceKind || kind == definitionKind || IsRule(o) {
			delete(o.Object, "status")
		}
		if isSecret(o.Object) && o.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
			delete(o.Object, "data") // the next store signs another
		}
	}
	return slices.DeleteFunc(objects, func(o *Object) bool { return remade(o, c.installer) })
}

// definedBy names each kind in the version that it is stored in, which needs no conversion.
func definedBy(definitions []*Object) (defined []schema.GroupVersionKind, err error) {
	for _, o := range definitions {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &crd); err != nil {
			return nil, err
		}
		if apihelpers.IsCRDConditionFalse(&crd, apiextensionsv1.Established) {
			continue // it has never been served, as when its names are taken, and so has no objects
		}
		version, _ := apihelpers.GetCRDStorageVersion(&crd) // the API accepts none without one
		for _, v := range crd.Spec.Versions {
			if v.Served && !apihelpers.HasServedCRDVersion(&crd, version) {
				version = v.Name
			}
		}
		kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind}
		if apihelpers.HasServedCRDVersion(&crd, version) && kind != v1.GroupVersion.WithKind("AccessToken") {
			defined = append(defined, kind)
		}
	}
	return defined, nil
}

// remade reports whether the next store gets an object without being given it. The
// built-in Release of an earlier Stockman is not one such.
func remade(o *Object, installer string) bool {
	if o.GroupVersionKind().Group == v1.GroupVersion.Group {
		return false
	}
	writers := o.GetManagedFields()
	return writtenBy(o, installer) ||
		len(writers) > 0 && !slices.ContainsFunc(writers, func(w metav1.ManagedFieldsEntry) bool {
			return w.Manager != "kube-apiserver" && w.Manager != "clusterrole-aggregation-controller"
		})
}

func writtenBy(o *Object, manager string) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(w metav1.ManagedFieldsEntry) bool { return w.Manager == manager })
}

// Of turns an object of a kind that the scheme knows into one to carry.
func Of(scheme *runtime.Scheme, typed client.Object) (*Object, error) {
	known, _, err := scheme.ObjectKinds(typed)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	o := &Object{Object: content}
	o.SetGroupVersionKind(known[0])
	return o, nil
}
