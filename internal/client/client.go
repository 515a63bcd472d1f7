// Package client holds each thing that a user can do, once, on the caller's
// own credentials. The command line only presents it.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"
)

const requestTimeout = 30 * time.Second

// Client talks to one server.
type Client struct {
	config     *rest.Config
	store      kube.Client
	gateway    *http.Client
	gatewayURL string
	dir        home.Dir
}

// ErrNoServer means that the state folder's server is not running.
var ErrNoServer = errors.New("no server is running")

// Open connects to the server of a state folder, as its administrator.
func Open(ctx context.Context, dir home.Dir) (*Client, error) {
	settings, err := dir.Settings()
	if err != nil {
		return nil, err
	}
	if settings.CA == nil {
		return nil, noServer(dir)
	}
	config, err := clientcmd.BuildConfigFromFlags("", dir.Kubeconfig())
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{} // the file reader has given the same ones, with lines
	scheme := runtime.NewScheme()
	if err := errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c := &Client{config: config, gatewayURL: settings.URL(), dir: dir}
	if c.store, err = kube.New(config, kube.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	toGateway := rest.CopyConfig(config)
	toGateway.CAFile, toGateway.CAData = "", settings.CA
	if c.gateway, err = rest.HTTPClientFor(toGateway); err != nil {
		return nil, err
	}
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func noServer(dir home.Dir) error {
	if hint := dir.SudoHint(); hint != "" {
		return fmt.Errorf("%w on %s, %s", ErrNoServer, dir, hint)
	}
	return fmt.Errorf("%w on %s: start one with \"stockman up\"", ErrNoServer, dir)
}

// ready fails if the server is not keeping statuses current. The store can
// outlive it, and would go on showing the last ones.
func (c *Client) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.call(ctx, protocol.RouteReady, nil, nil)
	if err != nil {
		return err
	}
	return body.Close()
}

// call makes a request of the gateway, after edit has filled in its route.
func (c *Client) call(ctx context.Context, route string, content io.Reader, edit func(*http.Request)) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.gatewayURL+path, content)
	if err != nil {
		return nil, err
	}
	if edit != nil {
		edit(request)
	}
	response, err := c.gateway.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, noServer(c.dir)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		refusal, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // whatever arrived is all there is to say
		return nil, errors.New(strings.TrimSpace(string(refusal)))
	}
	return response.Body, nil
}

// ask is call for a route that answers with one JSON message.
func (c *Client) ask(ctx context.Context, route string, content io.Reader, edit func(*http.Request), answer any) error {
	body, err := c.call(ctx, route, content, edit)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(answer)
}

// about points a request at one object. The object must have been read first,
// which proves that its name is fit for a path.
func about(object kube.Object) func(*http.Request) {
	return func(r *http.Request) {
		r.URL.Path = strings.NewReplacer("{namespace}", object.GetNamespace(), "{name}", object.GetName()).Replace(r.URL.Path)
	}
}

// Key names a Cluster or a Machine.
type Key = kube.ObjectKey

// NotFoundError means that there is no such Cluster or Machine.
type NotFoundError struct {
	Kind string
	Key  Key
}

func (e NotFoundError) Error() string {
	return fmt.Sprintf("there is no %s %s in namespace %s; see: stockman get %[1]ss -A", e.Kind, e.Key.Name, e.Key.Namespace)
}

func (c *Client) read(ctx context.Context, kind string, key Key, into kube.Object) error {
	err := c.store.Get(ctx, key, into)
	if apierrors.IsNotFound(err) {
		return NotFoundError{kind, key}
	}
	return err
}

// Cluster reads a Cluster.
func (c *Client) Cluster(ctx context.Context, key Key) (*v1.Cluster, error) {
	var cluster v1.Cluster
	return &cluster, c.read(ctx, "cluster", key, &cluster)
}

// Machine reads a Machine.
func (c *Client) Machine(ctx context.Context, key Key) (*v1.Machine, error) {
	var machine v1.Machine
	return &machine, c.read(ctx, "machine", key, &machine)
}

// Clusters lists the Clusters of a namespace, or of all if it is empty.
func (c *Client) Clusters(ctx context.Context, namespace string) ([]v1.Cluster, error) {
	var list v1.ClusterList
	err := c.store.List(ctx, &list, kube.InNamespace(namespace))
	return list.Items, err
}

// Machines lists a Cluster's Machines.
func (c *Client) Machines(ctx context.Context, cluster Key) ([]v1.Machine, error) {
	var list v1.MachineList
	err := c.store.List(ctx, &list, kube.InNamespace(cluster.Namespace), kube.MatchingFields{v1.ClusterNameField: cluster.Name})
	return list.Items, err
}
