//go:build linux

package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/test/modelled"
	"stockman.dev/stockman/test/rig"
)

const (
	// fleetPatience is how long the cluster that is waited for may go with no change.
	fleetPatience = 10 * time.Minute
	// clients is how many requests a benchmark has under way, to Stockman or to a bare store.
	clients = 8
	// The modelled releases.
	before, after = "v1.33.4", "v1.34.3"
)

// scaled shrinks a size by STOCKMAN_BENCH_SHRINK, for a quick look. Each row names its true size.
func scaled(b *testing.B, size int) int {
	return max(1, size/int(number(b, cmp.Or(os.Getenv("STOCKMAN_BENCH_SHRINK"), "1"))))
}

// fleet is a real server with default settings. Only its clusters' machines are modelled.
type fleet struct {
	*testing.B
	site   *rig.Site
	server *modelled.Server
	store  kubernetes.Interface
	// made counts the clusters so far, which are named by nameOf.
	made int

	mu sync.Mutex
	// clusters are as one watch shows them, and onChange is told of each new state.
	clusters map[string]*v1.Cluster
	onChange func(*v1.Cluster)
	news     chan struct{}
}

func nameOf(i int) client.ObjectKey {
	return client.ObjectKey{Namespace: "default", Name: fmt.Sprintf("c%04d", i)}
}

func newFleet(b *testing.B) *fleet {
	f := &fleet{B: b, site: rig.NewSite(b), clusters: map[string]*v1.Cluster{}, onChange: func(*v1.Cluster) {}, news: make(chan struct{}, 1)}
	upEmpty(b, f.site)
	var err error
	f.server, err = modelled.Open(f.site.Home)
	rig.Must(b, err)
	rig.Must(b, f.server.AddRelease(b.Context(), before))
	rig.Must(b, f.server.AddRelease(b.Context(), after))
	config, err := clientcmd.BuildConfigFromFlags("", f.site.Home.Kubeconfig())
	rig.Must(b, err)
	f.store = kubernetes.NewForConfigOrDie(config)

	watched, err := cache.New(config, cache.Options{Scheme: f.server.Store.Scheme()})
	rig.Must(b, err)
	informer, err := watched.GetInformer(b.Context(), &v1.Cluster{})
	rig.Must(b, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: f.see, UpdateFunc: func(_, now any) { f.see(now) }})
	rig.Must(b, err)
	go func() { _ = watched.Start(b.Context()) }()
	return f
}

func (f *fleet) see(object any) {
	c := object.(*v1.Cluster)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters[c.Name] = c
	f.onChange(c)
	select {
	case f.news <- struct{}{}:
	default:
	}
}

// spawn starts a process for modelled machines.
func (f *fleet) spawn() *modelled.Process {
	options, err := f.server.Options(f.Context())
	rig.Must(f, err)
	machines, err := modelled.Spawn(f.Context(), options, os.Stderr)
	rig.Must(f, err)
	return machines
}

// each calls do for so many numbers, with as many calls at once as there are clients.
func each(b *testing.B, n int, do func(context.Context, int) error) {
	group, ctx := errgroup.WithContext(b.Context())
	group.SetLimit(clients)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	rig.Must(b, group.Wait())
}

// grow adds n clusters with their Machines, whose hosts join by one token each, and returns once all are Ready.
func (f *fleet) grow(machines *modelled.Process, n int, hosts []modelled.Host) time.Duration {
	began, first := time.Now(), f.made
	f.made += n
	each(f.B, n, func(ctx context.Context, i int) error {
		key := nameOf(first + i)
		if err := f.server.Store.Create(ctx, &v1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: v1.ClusterSpec{KubernetesVersion: before, SelfManaged: &v1.SelfManaged{}},
		}); err != nil {
			return err
		}
		if err := f.server.Declare(ctx, key, hosts); err != nil {
			return err
		}
		invitation, err := f.server.Invite(ctx, key, hosts)
		if err != nil {
			return err
		}
		return machines.Join(invitation)
	})
	f.await("Ready", first, f.made, func(c *v1.Cluster) bool { return ready(c) && int(c.Status.ReadyMachines) == len(hosts) })
	return time.Since(began)
}

func ready(c *v1.Cluster) bool {
	return c.Status.ObservedGeneration == c.Generation && meta.IsStatusConditionTrue(c.Status.Conditions, v1.ConditionReady)
}

// await returns once a range of the clusters all satisfy ok.
func (f *fleet) await(what string, from, to int, ok func(*v1.Cluster) bool) {
	f.Helper()
	var last *v1.Cluster
	progress := time.Tick(30 * time.Second)
	for next, limit := from, time.After(fleetPatience); next < to; {
		f.mu.Lock()
		c := f.clusters[nameOf(next).Name]
		f.mu.Unlock()
		if c != last {
			last, limit = c, time.After(fleetPatience)
		}
		if c != nil && ok(c) {
			next++
			continue
		}
		select {
		case <-f.news:
		case <-progress:
			if c != nil {
				fmt.Printf("  %s: the first %d of %d, and %d machines of the next\n", what, next-from, to-from, c.Status.ReadyMachines)
			}
		case <-limit:
			f.Fatalf("cluster %s is not %s: %+v", nameOf(next).Name, what, c)
		}
	}
}

// patch changes one cluster's spec, and returns its new generation.
func (f *fleet) patch(ctx context.Context, i int, spec string) (int64, error) {
	c := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: nameOf(i).Namespace, Name: nameOf(i).Name}}
	err := f.server.Store.Patch(ctx, c, client.RawPatch("application/merge-patch+json", []byte(`{"spec":`+spec+`}`)))
	return c.Generation, err
}
