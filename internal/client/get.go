package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/restmapper"

	v1 "stockman.dev/stockman/api/v1"
)

// Query selects objects of any kind in Stockman's API.
type Query struct {
	// Kind is singular, plural or a short name.
	Kind string
	// Namespace, if empty, is all. Name and Selector are optional.
	Namespace, Name, Selector string
	// Table asks for a meta/v1 Table in place of the objects.
	Table bool
}

// Get returns the API's answer, in JSON. A caller who may not list a whole
// namespace gets the objects that it may.
func (c *Client) Get(ctx context.Context, q Query) ([]byte, error) {
	api, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return nil, err
	}
	kinds := memory.NewMemCacheClient(api)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(kinds), kinds, nil)
	// Ours comes first, as it may not in an existing cluster's own order.
	asked := schema.ParseGroupResource(q.Kind).WithVersion("")
	kind, err := mapper.KindFor(schema.GroupVersionResource{Group: cmp.Or(asked.Group, v1.GroupVersion.Group), Resource: asked.Resource})
	if meta.IsNoMatchError(err) {
		kind, err = mapper.KindFor(asked)
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("there is no kind %q; try clusters, machines, operations, snapshots, addons, fleetupgrades, clustertemplates, templatedclusters, machinetemplates, releases, grants, jointokens or events", q.Kind)
	} else if err != nil {
		return nil, err
	}
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	prefix := "/apis"
	if kind.Group == "" {
		prefix = "/api"
	}
	get := func(name string) ([]byte, error) {
		request := api.RESTClient().Get().AbsPath(prefix, kind.GroupVersion().String()).
			NamespaceIfScoped(q.Namespace, mapping.Scope.Name() == meta.RESTScopeNameNamespace).Resource(mapping.Resource.Resource).
			SetHeader("Accept", "application/json")
		if q.Name != "" {
			request.Name(q.Name)
		}
		if name != "" {
			request.Param("fieldSelector", "metadata.name="+name)
		}
		if q.Selector != "" {
			request.Param("labelSelector", q.Selector)
		}
		if q.Table {
			request.SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1")
		}
		result := request.Do(ctx)
		body, _ := result.Raw() // Error has the server's own words
		return body, result.Error()
	}
	body, err := get("")
	if apierrors.IsForbidden(err) && q.Name == "" && q.Namespace != "" {
		if names := c.listable(ctx, q.Namespace, mapping.Resource.GroupResource()); len(names) > 0 {
			return joinLists(names, get)
		}
	}
	return body, err
}

// listable returns the objects that RBAC lets the caller list by name, as a Grant
// does its clusters. It returns none if it cannot tell.
func (c *Client) listable(ctx context.Context, namespace string, resource schema.GroupResource) (names []string) {
	api, err := authorizationclient.NewForConfig(c.config)
	if err != nil {
		return nil
	}
	review, err := api.SelfSubjectRulesReviews().Create(ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
	if err != nil {
		return nil
	}
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Verbs, "list") && slices.Contains(rule.APIGroups, resource.Group) && slices.Contains(rule.Resources, resource.Resource) {
			names = append(names, rule.ResourceNames...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// joinLists makes one list, or table, of those for each name.
func joinLists(names []string, get func(name string) ([]byte, error)) ([]byte, error) {
	whole := map[string]any{}
	for _, name := range names {
		var part map[string]any
		if text, err := get(name); err != nil {
			return nil, err
		} else if err := json.Unmarshal(text, &part); err != nil {
			return nil, err
		}
		for _, field := range []string{"items", "rows"} {
			if earlier, ok := whole[field].([]any); ok {
				more, _ := part[field].([]any) // an empty table's are null
				part[field] = append(earlier, more...)
			}
		}
		whole = part
	}
	return json.Marshal(whole)
}
