// Package support gathers logs and state, with no secrets, into one archive for whoever
// helps with a fault. A part that is down costs only what that part would have given.
package support

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"stockman.dev/stockman/api/crds"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/signin/login"
)

// atOnce is how many requests are under way together.
const atOnce = 8

// Options say what to gather.
type Options struct {
	// Namespace, if empty, is all.
	Namespace string
	// Clusters, if there are any, are the only ones of the Namespace to look into.
	Clusters []string
	// Lines is how many to take from the end of each log; -1 is all.
	Lines int
	// Timeout bounds each request.
	Timeout time.Duration
}

type gatherer struct {
	Options
	*archive
	dir  home.Dir
	c    *client.Client
	work errgroup.Group
	// noStore and noGateway say why that part is not to be asked, so that one which
	// hangs is waited for only once.
	noStore, noGateway error
	clusters           []v1.Cluster
}

// Write writes a bundle, as a tar file under gzip, of the server that the state folder's
// commands go to. What it cannot gather is in the Index, and is no error.
func Write(ctx context.Context, w io.Writer, dir home.Dir, options Options) (Index, error) {
	g := &gatherer{Options: options, archive: newArchive(w), dir: dir}
	g.work.SetLimit(atOnce)
	onHost, err := isOnHost(dir)
	if err != nil {
		return Index{}, err
	}
	if g.c, err = client.OpenAsItIs(dir, g.Timeout); err != nil && !onHost {
		return Index{}, err
	} else if err != nil {
		g.noStore, g.noGateway = err, err
	} else if err := g.probe(ctx); err != nil {
		return Index{}, err
	}
	g.miss("Stockman's objects", g.noStore)
	g.miss("what only the server can give: metrics, clusters' nodes and pods, and the logs of machines on other hosts", g.noGateway)

	if onHost {
		g.learnSecrets(ctx)
		g.host(ctx)
	} else {
		g.miss("the server's own logs and settings", errors.New("they are on its host: run this there too"))
	}
	if g.noStore == nil {
		g.store(ctx)
	}
	if g.noGateway == nil {
		g.server(ctx)
	}
	wanted := g.fleet(ctx)
	_ = g.work.Wait() // a task's errors are gaps
	if len(g.clusters) > 0 {
		g.value("objects/clusters.json", g.clusters) // for one whose Grant shows a cluster, and no list
	}
	if onHost {
		g.localMachines(wanted)
	}
	if err := ctx.Err(); err != nil {
		return Index{}, err
	}
	return g.close()
}

// isOnHost reports whether commands go to a server whose state is in the folder.
func isOnHost(dir home.Dir) (bool, error) {
	if current, err := login.Current(dir); err != nil || current != nil {
		return false, err
	}
	return dir.Claimed()
}

func (g *gatherer) start(task func()) {
	g.work.Go(func() error { task(); return nil })
}

// probe finds out which parts answer, and the clusters. It fails only for a cluster
// that is known not to exist.
func (g *gatherer) probe(ctx context.Context) error {
	if answers, err := g.c.Health(ctx); !answers {
		g.noGateway = err
	} else if err != nil {
		g.miss("statuses that are sure to be current", fmt.Errorf("the server is not ready: %w", err))
	}
	if g.c.Remote() && g.noGateway != nil {
		g.noStore = g.noGateway
		return nil //nolint:nilerr // the bundle says what did not answer
	}
	if len(g.Clusters) == 0 {
		clusters, err := g.c.Clusters(ctx, g.Namespace)
		g.clusters = clusters
		g.noteStore("the clusters", err)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(g.Clusters))) {
		cluster, err := g.c.Cluster(ctx, client.Key{Namespace: g.Namespace, Name: name})
		if errors.As(err, &client.NotFoundError{}) {
			return err
		} else if err == nil {
			g.clusters = append(g.clusters, *cluster)
		} else if g.noteStore("cluster "+name, err); g.noStore != nil {
			break
		}
	}
	return nil //nolint:nilerr // the bundle says what did not answer
}

// noteStore tells a store that refuses one thing from one that does not work.
func (g *gatherer) noteStore(what string, err error) {
	if apierrors.IsForbidden(err) {
		g.miss(what, err)
	} else {
		g.noStore = err
	}
}

// learnSecrets reads the store's Secrets, only to know their values if they turn up.
// It is for the server's own host, so that they never leave it.
func (g *gatherer) learnSecrets(ctx context.Context) {
	var secrets []corev1.Secret
	err := g.noStore
	if err == nil {
		secrets, err = typed[corev1.Secret](g.c.Objects(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), ""))
	}
	g.miss("the Secrets' values to search for, so only what looks like a secret was removed", err)
	g.scrubber = newScrubber(secrets)
}

func typed[T any](items []unstructured.Unstructured, err error) ([]T, error) {
	all := make([]T, len(items))
	for i, item := range items {
		err = errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &all[i]))
	}
	return all, err
}

// store gathers our own kinds and the events whole, and the conditions of the dialects' kinds.
func (g *gatherer) store(ctx context.Context) {
	list := func(name string, kind schema.GroupVersionKind, paths ...string) {
		g.start(func() {
			file := "objects/" + name + ".json"
			items, err := g.c.Objects(ctx, kind, g.Namespace)
			g.miss(file, err)
			g.objects(file, items, paths...)
		})
	}
	list("events", corev1.SchemeGroupVersion.WithKind("Event"))
	native, err := crds.All()
	g.miss("Stockman's objects", err)
	for _, crd := range native {
		if crd.Spec.Names.Kind != "AccessToken" { // who is signed in explains no fault
			list(crd.Spec.Names.Plural, kindOf(crd))
		}
	}
	for _, dialect := range home.Dialects {
		published, err := crds.Of(dialect)
		g.miss("the objects of "+dialect, err)
		for _, crd := range published {
			list(crd.Name, kindOf(crd), "status.conditions")
		}
	}
}

func kindOf(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	stored := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
	return schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[stored].Name, Kind: crd.Spec.Names.Kind}
}

func (g *gatherer) server(ctx context.Context) {
	g.start(func() {
		g.stream("server/metrics.txt", func() (io.ReadCloser, error) { return g.c.Metrics(ctx) })
	})
	g.start(func() {
		const name = "server/store.json"
		database, err := g.c.Store(ctx)
		if g.miss(name, err); err == nil {
			g.value(name, database)
		}
	})
}

// fileName makes a name that an agent or a cluster has given fit for an archive.
func fileName(name string) string {
	return fmt.Sprintf("%.200s", strings.Map(func(r rune) rune {
		if r != '.' && notBase64(r) || r == '/' {
			return '_'
		}
		return r
	}, name))
}
