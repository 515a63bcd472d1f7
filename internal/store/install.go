//go:build linux

package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/api/crds"
	v1 "stockman.dev/stockman/api/v1"
)

const (
	// FieldOwner is the field manager of what the server puts in a store for itself.
	FieldOwner = "stockman-server"
	// annotationDigest is that of the definition that was last applied.
	annotationDigest = "stockman.dev/applied"
)

// Install puts Stockman's namespace, kinds and roles in a store, and returns once they
// are served. The roles cover the kinds of these dialects, which Survey has seen.
func Install(ctx context.Context, c client.Client, dialects ...*Dialect) error {
	return install(ctx, c, append(roles(dialects), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.SystemNamespace}}, priority()))
}

func install(ctx context.Context, c client.Client, objects []client.Object) error {
	definitions, err := crds.All()
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := Apply(ctx, c, object); err != nil {
			return err
		}
	}
	return define(ctx, c, definitions)
}

// priority makes a bare "clusters" ours for clients that do without aggregated discovery.
// That ignores it, and oursFirst sees to the others.
func priority() client.Object {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
		"metadata": map[string]any{
			"name":   v1.GroupVersion.Version + "." + v1.GroupVersion.Group,
			"labels": map[string]any{"kube-aggregator.kubernetes.io/automanaged": "false"},
		},
		"spec": map[string]any{"group": v1.GroupVersion.Group, "version": v1.GroupVersion.Version, "groupPriorityMinimum": int64(1100), "versionPriority": int64(100)},
	}}
}

// define applies those definitions that have changed, and waits until all are served.
func define(ctx context.Context, c client.Client, definitions []*apiextensionsv1.CustomResourceDefinition) error {
	group, applying := errgroup.WithContext(ctx)
	for _, crd := range definitions {
		group.Go(func() error { return applyDefinition(applying, c, crd.DeepCopy()) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, crd := range definitions {
		// Discovery lists only what is established.
		err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			_, unknown := c.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, storedVersion(crd))
			return unknown == nil, nil
		})
		if err != nil {
			return fmt.Errorf("wait for %s to be served: %w", crd.Name, err)
		}
	}
	return nil
}

func storedVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	version, _ := apihelpers.GetCRDStorageVersion(crd) // every one of ours has one
	return version
}

// applyDefinition spares the store one that it has, whose rules it would compile again.
func applyDefinition(ctx context.Context, c client.Client, crd *apiextensionsv1.CustomResourceDefinition) error {
	text, err := json.Marshal(crd)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotationDigest, hex.EncodeToString(sum[:16]))
	held, err := definitionHead(ctx, c, crd.Name)
	if err != nil {
		return err
	}
	edited := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != FieldOwner && entry.Subresource == ""
	}
	if held != nil && held.Annotations[annotationDigest] == crd.Annotations[annotationDigest] && !slices.ContainsFunc(held.ManagedFields, edited) {
		return nil
	}
	return Apply(ctx, c, crd)
}

// definitionHead returns the metadata of a definition, or nil if there is none.
func definitionHead(ctx context.Context, c client.Client, name string) (*metav1.PartialObjectMetadata, error) {
	head := &metav1.PartialObjectMetadata{}
	head.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err := c.Get(ctx, client.ObjectKey{Name: name}, head); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return head, nil
}

// Apply makes one of the server's own objects as given. An equal one is not written.
func Apply(ctx context.Context, c client.Client, object client.Object) error {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(content, "status")
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kind)
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(FieldOwner), client.ForceOwnership); err != nil {
		return fmt.Errorf("install %s %s: %w", kind.Kind, object.GetName(), err)
	}
	return nil
}
