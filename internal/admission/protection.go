package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
)

// family is a namespace's objects of dialects' kinds, and its native Clusters.
type family struct {
	// owners are those whose deletion takes the object with it.
	owners    map[v1.ManagedBy][]v1.ManagedBy
	protected []v1.ManagedBy
	clusters  []*unstructured.Unstructured
}

func (w Webhook) familyIn(ctx context.Context, namespace string) (*family, error) {
	kinds, err := w.served()
	f := &family{owners: map[v1.ManagedBy][]v1.ManagedBy{}}
	if err != nil {
		return f, err
	}
	for _, kind := range append(kinds, clusterKind) {
		objects, err := w.list(ctx, namespace, kind)
		if err != nil {
			return nil, err
		}
		for i := range objects {
			f.add(&objects[i])
		}
	}
	return f, nil
}

// list finds none of a kind that is not served.
func (w Webhook) list(ctx context.Context, namespace string, kind schema.GroupVersionKind) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := w.Reader.List(ctx, &list, client.InNamespace(namespace)); err != nil && !notServed(err) {
		return nil, fmt.Errorf("listing each %s: %w", kind.GroupKind(), err)
	}
	return list.Items, nil
}

func (f *family) add(obj *unstructured.Unstructured) {
	name := nameOf(obj)
	f.owners[name] = append(f.owners[name], ownersOf(obj)...)
	for _, ref := range referencesOf(obj) {
		f.owners[ref.ManagedBy] = append(f.owners[ref.ManagedBy], name)
	}
	if obj.GroupVersionKind() == clusterKind {
		f.clusters = append(f.clusters, obj)
	} else if dialect.Protected(obj) && obj.GetDeletionTimestamp() == nil {
		f.protected = append(f.protected, name)
	}
}

// ownersOf names the object's maker, and those that its owner references do.
func ownersOf(obj metav1.Object) (owners []v1.ManagedBy) {
	if maker := dialect.MakerOf(obj); maker != nil {
		owners = append(owners, *maker)
	}
	for _, owner := range obj.GetOwnerReferences() {
		owners = append(owners, v1.ManagedBy{APIGroup: schema.FromAPIVersionAndKind(owner.APIVersion, "").Group, Kind: owner.Kind, Name: owner.Name})
	}
	return owners
}

// takes reports whether the deletion of one object takes another with it, or is its own.
func (f *family) takes(deleted, other v1.ManagedBy) bool {
	for i, above := 0, []v1.ManagedBy{other}; i < len(above); i++ {
		if above[i] == deleted {
			return true
		}
		above = distinct(append(above, f.owners[above[i]]...))
	}
	return false
}

// shareCluster reports whether the deletion of either object would take the same Cluster.
func (f *family) shareCluster(one, other v1.ManagedBy) bool {
	for name := range f.owners {
		if name.APIGroup == clusterKind.Group && f.takes(one, name) && f.takes(other, name) {
			return true
		}
	}
	return false
}

// answerDialectDelete refuses at once a deletion that would take a protected object or its
// cluster. To refuse only those would leave the rest half deleted.
func (w Webhook) answerDialectDelete(ctx context.Context, old *unstructured.Unstructured) review.Response {
	f, err := w.familyIn(ctx, old.GetNamespace())
	if err != nil {
		return review.Errored(http.StatusInternalServerError, err)
	}
	f.add(old)
	deleted := nameOf(old)
	if at := slices.IndexFunc(f.protected, func(p v1.ManagedBy) bool { return f.takes(deleted, p) || f.shareCluster(deleted, p) }); at >= 0 {
		return refuseProtected(f.protected[at], old.GetNamespace())
	}
	for _, stored := range f.clusters {
		if !w.OnExistingCluster || !f.takes(deleted, nameOf(stored)) {
			continue
		} else if c, err := decodeNative(stored); err != nil {
			return review.Errored(http.StatusInternalServerError, err)
		} else if answer := w.answerHostDelete(ctx, c.(*v1.Cluster)); !answer.Allowed {
			return answer
		}
	}
	return review.Allowed("")
}

// answerFamilyDelete is for a namespace, whose deletion takes all that it holds.
func (w Webhook) answerFamilyDelete(ctx context.Context, namespace string) review.Response {
	f, err := w.familyIn(ctx, namespace)
	if err != nil {
		return review.Errored(http.StatusInternalServerError, err)
	} else if len(f.protected) > 0 {
		return refuseProtected(f.protected[0], namespace)
	}
	return w.answerNamespaceDelete(ctx, namespace)
}

func refuseProtected(name v1.ManagedBy, namespace string) review.Response {
	if name.Kind == dialect.TemplatedKind {
		return review.Denied(fmt.Sprintf("%s and its cluster are protected from deletion; set its spec.deletionProtection to false first", name))
	}
	return review.Denied(fmt.Sprintf("%s and its cluster are protected from deletion; lift that first with `kubectl annotate %[1]s -n %s %s-`",
		name, namespace, v1.AnnotationDeletionProtection))
}
