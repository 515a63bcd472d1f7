//go:build linux

package bench

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/modelled"
	"stockman.dev/stockman/test/rig"
)

// Benchmarks run in the order of their files. These take most of an hour, so they come last.

// BenchmarkFleet grows one server to 2,000 clusters of five machines, and then reads it
// at rest, through a restart, and beside clusters that have gone silent.
func BenchmarkFleet(b *testing.B) {
	f, hosts := newFleet(b), modelled.Hosts(3, 2)
	silent, few, many := scaled(b, 100), scaled(b, 200), scaled(b, 2000)
	doomed, rest := f.spawn(), f.spawn()
	<-time.After(idle)
	empty := memory(b)

	tookFew := f.grow(doomed, silent, hosts) + f.grow(rest, few-silent, hosts)
	<-time.After(idle)
	heldFew := memory(b)
	tookMany := tookFew + f.grow(rest, many-few, hosts)
	<-time.After(idle)
	used, written, began := processorTime(b), requests(b, f.store, ourWrites), time.Now()
	<-time.After(2 * idle)
	load, held := 100*(processorTime(b)-used)/time.Since(began).Seconds(), memory(b)
	written = requests(b, f.store, ourWrites) - written

	result.Add(b, fmt.Sprintf("%d idle clusters of 5 machines: server and store, PSS", many), fmt.Sprintf("%.0f MB", held), "", held/1000, " GB", result.AtMost(3))
	result.Add(b, "Their processor time", fmt.Sprintf("%.1f%%", load), "", load, "% of a core", result.AtMost(25))
	result.Add(b, "Their writes to our kinds and Secrets, in two minutes", fmt.Sprint(written), "", written, "", result.AtMost(0))
	perCluster := func(what, format string, ofMany, ofFew float64) {
		ofMany, ofFew = ofMany/float64(many), ofFew/float64(few)
		result.Add(b, fmt.Sprintf("%s a cluster with %d, beside %d", what, many, few), fmt.Sprintf(format, ofMany), fmt.Sprintf(format, ofFew), ofMany/ofFew, "x", result.AtMost(1.2))
	}
	perCluster("Time to create", "%.3f s", tookMany.Seconds(), tookFew.Seconds())
	perCluster("Memory for", "%.2f MB", held-empty, heldFew-empty)

	f.restart(many * len(hosts))
	f.besideSilence(doomed, silent)
}

// restart kills the server, whose store lives on, and starts another.
func (f *fleet) restart(agents int) {
	bare, epochs, failed := handshakes(f.B, agents), f.epochs(), map[string]bool{}
	f.mu.Lock()
	f.onChange = func(c *v1.Cluster) {
		is := func(kind string, status metav1.ConditionStatus) bool {
			return meta.IsStatusConditionPresentAndEqual(c.Status.Conditions, kind, status)
		}
		if is(v1.ConditionReady, metav1.ConditionFalse) || is(v1.ConditionAvailable, metav1.ConditionFalse) || is(v1.ConditionStalled, metav1.ConditionTrue) {
			failed[c.Name] = true
		}
	}
	f.mu.Unlock()
	rig.Must(f, syscall.Kill(f.site.ServerPID(f), syscall.SIGKILL))
	began := time.Now()
	upEmpty(f.B, f.site)
	for connected := 0; connected < agents; <-time.After(500 * time.Millisecond) {
		if connected = f.connected(); time.Since(began) > fleetPatience {
			f.Fatalf("only %d agents have connected", connected)
		}
	}
	took := time.Since(began)
	f.await("Ready", 0, f.made, ready)
	f.mu.Lock()
	f.onChange = func(*v1.Cluster) {}
	f.mu.Unlock()
	now := f.epochs()
	maps.DeleteFunc(now, func(name string, epoch int64) bool { return epochs[name] == epoch })

	result.Add(f.B, fmt.Sprintf("A restart until %d agents are back, beside as many TLS handshakes", agents), seconds(took), seconds(bare), took.Seconds()/bare.Seconds(), "x", result.AtMost(15))
	result.Add(f.B, "Clusters given a config by it, as a restart of a node needs", fmt.Sprint(len(now)), "", float64(len(now)), "", result.AtMost(0))
	result.Add(f.B, "Clusters shown as failed in it", fmt.Sprint(len(failed)), "", float64(len(failed)), "", result.AtMost(0))
}

// connected counts the tunnels that the server has logged, and not yet lost.
func (f *fleet) connected() int {
	log, err := os.ReadFile(f.site.Home.Log())
	rig.Must(f, err)
	return bytes.Count(log, []byte(`"agent connected"`)) - bytes.Count(log, []byte(`"agent disconnected"`))
}

// epochs rise with each config that a machine is given.
func (f *fleet) epochs() map[string]int64 {
	var secrets corev1.SecretList
	rig.Must(f, f.server.Store.List(f.Context(), &secrets, client.InNamespace(v1.SystemNamespace)))
	epochs := map[string]int64{}
	for _, secret := range secrets.Items {
		if cluster, ok := record.ClusterOf(client.ObjectKeyFromObject(&secret)); ok {
			rec, err := record.In(&secret)
			rig.Must(f, err)
			epochs[cluster.Name] = rec.Epoch
		}
	}
	return epochs
}

// handshakes times n of them over loopback, with Go's defaults and both ends in this process.
func handshakes(b *testing.B, n int) time.Duration {
	ca, err := pki.NewCA("bare", time.Now())
	rig.Must(b, err)
	pair, err := ca.Issue(pki.Request{Hosts: []string{"127.0.0.1"}, Life: time.Hour}, time.Now())
	rig.Must(b, err)
	cert, err := pair.TLS()
	rig.Must(b, err)
	roots, err := pki.Pool(ca.Cert)
	rig.Must(b, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	rig.Must(b, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = conn.(*tls.Conn).Handshake(), conn.Close() }()
		}
	}()
	began := time.Now()
	each(b, n, func(ctx context.Context, _ int) (err error) {
		var conn net.Conn
		if conn, err = (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(ctx, "tcp", listener.Addr().String()); err == nil {
			_ = conn.Close()
		}
		return err
	})
	return time.Since(began)
}

// besideSilence freezes the machines of the first clusters, so that they neither answer nor
// hang up, and gives them work. It times the others through the minute in which that is found.
func (f *fleet) besideSilence(machines *modelled.Process, silent int) {
	round := 0
	reactions := func() (times []time.Duration) {
		for end := time.Now().Add(idle); time.Now().Before(end); <-time.After(100 * time.Millisecond) {
			round++
			i, began := silent+round%(f.made-silent), time.Now()
			generation, err := f.patch(f.Context(), i, fmt.Sprintf(`{"selfManaged":{"backup":{"retention":%d}}}`, 10+round%89))
			rig.Must(f, err)
			f.await("up to date", i, i+1, func(c *v1.Cluster) bool { return c.Status.ObservedGeneration >= generation })
			times = append(times, time.Since(began))
		}
		return times
	}
	alone := reactions()
	rig.Must(f, syscall.Kill(machines.PID(), syscall.SIGSTOP))
	go each(f.B, silent, func(ctx context.Context, i int) error {
		_, err := f.patch(ctx, i, `{"selfManaged":{"components":{"kubelet":{"extraArgs":{"v":"3"}}}}}`)
		return err
	})
	beside := reactions()
	inMilliseconds := func(times []time.Duration) string { return fmt.Sprintf("%.1f ms", median(times)*1e3) }
	result.Add(f.B, fmt.Sprintf("From a change to its status beside %d unreachable clusters, and beside none", silent),
		inMilliseconds(beside), inMilliseconds(alone), median(beside)/median(alone), "x", result.AtMost(1.2))
	longest := func(times []time.Duration) float64 { return slices.Max(times).Seconds() }
	result.Add(f.B, "The longest of those", fmt.Sprintf("%.2f s", longest(beside)), fmt.Sprintf("%.2f s", longest(alone)), longest(beside)/longest(alone), "x", result.Target{})
}

// BenchmarkCreate makes 1,000 clusters of three machines, and then gives a bare store the
// objects that they end as.
func BenchmarkCreate(b *testing.B) {
	f, n := newFleet(b), scaled(b, 1000)
	written := requests(b, f.store, writes)
	took := f.grow(f.spawn(), n, modelled.Hosts(3, 0))
	<-time.After(idle / 6) // writes that follow Ready count too
	written = requests(b, f.store, writes) - written
	processorTime(b)

	var objects []client.Object
	for _, list := range []client.ObjectList{&v1.ClusterList{}, &v1.MachineList{}, &v1.JoinTokenList{}, &corev1.SecretList{}} {
		rig.Must(b, f.server.Store.List(b.Context(), list))
		rig.Must(b, meta.EachListItem(list, func(o runtime.Object) error {
			objects = append(objects, o.(client.Object))
			return nil
		}))
	}
	f.site.Run(b, "down")
	config, stop := bareStore(b)
	defer stop()
	bare, err := client.New(config, client.Options{Scheme: f.server.Store.Scheme()})
	rig.Must(b, err)
	rig.Must(b, bare.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.SystemNamespace}}))
	began := time.Now()
	each(b, len(objects), func(ctx context.Context, i int) error {
		final := objects[i]
		final.SetResourceVersion("")
		final.SetManagedFields(nil)
		made := final.DeepCopyObject().(client.Object)
		if _, secret := final.(*corev1.Secret); secret {
			return bare.Create(ctx, made)
		} else if err := bare.Create(ctx, made); err != nil {
			return err
		}
		final.SetUID(made.GetUID())
		final.SetResourceVersion(made.GetResourceVersion())
		return bare.Status().Update(ctx, final)
	})
	accepted := time.Since(began)

	result.Add(b, fmt.Sprintf("Creating %d clusters of 3 machines, beside storing the objects", n), seconds(took), seconds(accepted), took.Seconds()/accepted.Seconds(), "x", result.AtMost(6))
	result.Add(b, "Writes to the store for that", fmt.Sprint(written), "", written/float64(n), " a cluster", result.AtMost(30))
}

// BenchmarkLargeCluster upgrades one cluster of 100 machines, and then one of 1,000.
func BenchmarkLargeCluster(b *testing.B) {
	f := newFleet(b)
	machines := f.spawn()
	upgrade := func(size int) (milliseconds, written float64) {
		f.grow(machines, 1, modelled.Hosts(3, size-3))
		used, had := processorTime(b), requests(b, f.store, writes)
		generation, err := f.patch(b.Context(), f.made-1, `{"kubernetesVersion":"`+after+`"}`)
		rig.Must(b, err)
		f.await("upgraded", f.made-1, f.made, func(c *v1.Cluster) bool {
			return c.Generation == generation && ready(c) && c.Status.KubernetesVersion == after
		})
		return 1e3 * (processorTime(b) - used) / float64(size), (requests(b, f.store, writes) - had) / float64(size)
	}
	small, large := max(4, scaled(b, 100)), max(4, scaled(b, 1000))
	smallTime, smallWrites := upgrade(small)
	largeTime, largeWrites := upgrade(large)
	result.Add(b, fmt.Sprintf("An upgrade's processor time for each of %d machines, beside %d", large, small),
		fmt.Sprintf("%.0f ms", largeTime), fmt.Sprintf("%.0f ms", smallTime), largeTime/smallTime, "x", result.AtMost(1.5))
	result.Add(b, "Its writes for each", fmt.Sprintf("%.1f", largeWrites), fmt.Sprintf("%.1f", smallWrites), largeWrites/smallWrites, "x", result.AtMost(1.5))
}
