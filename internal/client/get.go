package client

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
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

// Get returns the API's answer, in JSON.
func (c *Client) Get(ctx context.Context, q Query) ([]byte, error) {
	api, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return nil, err
	}
	kinds := memory.NewMemCacheClient(api)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(kinds), kinds, nil)
	kind, err := mapper.KindFor(schema.ParseGroupResource(q.Kind).WithVersion(""))
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("there is no kind %q; try clusters, machines, operations, snapshots, machinetemplates, releases, jointokens or events", q.Kind)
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
	request := api.RESTClient().Get().AbsPath(prefix, kind.GroupVersion().String()).
		NamespaceIfScoped(q.Namespace, mapping.Scope.Name() == meta.RESTScopeNameNamespace).Resource(mapping.Resource.Resource).
		SetHeader("Accept", "application/json")
	if q.Name != "" {
		request.Name(q.Name)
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
