//go:build linux

package modelled

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

var spawned = flag.Int("clusters", 3, "how many clusters of five machines to run in a process of their own")

func TestMain(m *testing.M) {
	Main()
	os.Exit(testenv.Isolated(m))
}

const from, to = "v1.35.1", "v1.36.1"

// complaints holds what a fleet has logged as errors.
type complaints struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (c *complaints) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(p)
}

type bed struct {
	*rig.Site
	server  *Server
	options Options
	log     complaints
}

func newBed(t *testing.T) *bed {
	b := &bed{Site: rig.NewSite(t)}
	// Controllers read the cache's own objects. With this the server panics if they change one.
	b.Env = append(b.Env, "KUBE_CACHE_MUTATION_DETECTOR=true")
	b.up(t)
	var err error
	b.server, err = Open(b.Home)
	rig.Must(t, err)
	for _, version := range []string{from, to} {
		rig.Must(t, b.server.AddRelease(t.Context(), version))
	}
	b.options, err = b.server.Options(t.Context())
	rig.Must(t, err)
	t.Cleanup(func() {
		if b.log.text.Len() > 0 {
			t.Errorf("the fleet logged:\n%.4000s", &b.log.text)
		}
	})
	return b
}

func (b *bed) up(t *testing.T) {
	b.Run(t, "up", "--nat=false", "-f", b.File(t, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: unused}}"))
}

// create makes a Cluster that drains its workers, and invites five hosts.
func (b *bed) create(t *testing.T, name string) Invitation {
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: v1.ClusterSpec{KubernetesVersion: from, SelfManaged: &v1.SelfManaged{}}}
	cluster.Spec.SelfManaged.UpgradeStrategy.Workers.Drain = &v1.Drain{Enabled: new(true)}
	rig.Must(t, b.server.Store.Create(t.Context(), cluster))
	invitation, err := b.server.Invite(t.Context(), kube.ObjectKeyFromObject(cluster), Hosts(3, 2))
	rig.Must(t, err)
	return invitation
}

// awaitReady waits for so many clusters to be Ready, each with five machines that are.
func (b *bed) awaitReady(t *testing.T, n int) {
	t.Helper()
	testenv.Eventually(t, rig.Patience+time.Duration(n)*time.Second, "the clusters to be Ready", func() error {
		// Machines are listed first, since a cluster may be Ready before its last host has joined.
		var machines v1.MachineList
		rig.Must(t, b.server.Store.List(t.Context(), &machines))
		if len(machines.Items) != 5*n {
			return fmt.Errorf("%d machines have joined", len(machines.Items))
		}
		for _, m := range machines.Items {
			if !meta.IsStatusConditionTrue(m.Status.Conditions, v1.ConditionReady) {
				return fmt.Errorf("machine %s has %v", m.Name, m.Status.Conditions)
			}
		}
		var clusters v1.ClusterList
		rig.Must(t, b.server.Store.List(t.Context(), &clusters))
		for _, c := range clusters.Items {
			if !meta.IsStatusConditionTrue(c.Status.Conditions, v1.ConditionReady) {
				return fmt.Errorf("cluster %s waits for %v", c.Name, c.Status.WaitingFor)
			}
		}
		return nil
	})
}

func wantIn(t *testing.T, text string, times int, part string) {
	t.Helper()
	if got := strings.Count(text, part); got < times {
		t.Errorf("want %q %d times in:\n%s", part, times, text)
	}
}

// TestTheServerRunsModelledClusters takes one cluster through its life, beside others
// that a process of their own holds.
func TestTheServerRunsModelledClusters(t *testing.T) {
	b := newBed(t)
	process, err := Spawn(t.Context(), b.options, &b.log)
	rig.Must(t, err)
	defer func() { rig.Must(t, process.Close()) }()
	fleet := Start(t.Context(), b.options, slog.New(slog.NewTextHandler(&b.log, &slog.HandlerOptions{Level: slog.LevelError})))
	defer fleet.Close()

	for i := range *spawned {
		rig.Must(t, process.Join(b.create(t, fmt.Sprint("other-", i))))
	}
	cluster := fleet.Join(b.create(t, "one"))
	b.awaitReady(t, *spawned+1)
	wantIn(t, b.Run(t, "kubectl", "one", "--", "get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"), 5, from)

	t.Log("the store tracks a Machine's fields only once it has been applied")
	managers := func() string {
		return b.Run(t, "kubectl", "--", "get", "machines", "--show-managed-fields", "-o", "jsonpath={.items[*].metadata.managedFields[*].manager}")
	}
	testenv.Eventually(t, rig.Patience, "no managers", func() error {
		if all := strings.TrimSpace(managers()); all != "" {
			return errors.New(all)
		}
		return nil
	})
	b.Run(t, "kubectl", "--", "apply", "--server-side", "--field-manager=gitops", "-f",
		b.File(t, "labelled.yaml", "{apiVersion: stockman.dev/v1, kind: Machine, metadata: {name: one-work-2, labels: {rack: a}}}"))

	t.Log("an upgrade warns of a removed API, takes a snapshot, and drains the workers")
	cluster.UseRemovedAPI(schema.GroupVersionResource{Group: "example.com", Version: "v1beta1", Resource: "widgets"}, "1.36")
	b.Run(t, "upgrade", "one", "--to", to)
	wantIn(t, b.Run(t, "get", "machines", "-o", "yaml"), 5, "kubernetesVersion: "+to)
	wantIn(t, managers(), 1, "gitops")
	testenv.Eventually(t, rig.Patience, "the events and the Snapshot", func() error {
		all := b.Run(t, "kubectl", "--", "get", "events,snapshots")
		for _, part := range []string{"widgets in example.com/v1beta1", "machine one-work-2: drain", "snapshot.stockman.dev/one-"} {
			if !strings.Contains(all, part) {
				return fmt.Errorf("no %q in:\n%s", part, all)
			}
		}
		return nil
	})

	t.Log("a machine reboots, and another loses power")
	b.Run(t, "machine", "reboot", "one-control-2")
	cluster.Power("work-1", false)
	b.Run(t, "kubectl", "--", "wait", "--for=condition=AgentConnected=false", "--timeout=4m", "machine/one-work-1")
	cluster.Power("work-1", true)
	b.awaitReady(t, *spawned+1)

	t.Log("the agents come back to a new server, which can delete a cluster")
	b.Run(t, "down")
	b.up(t)
	b.server, err = Open(b.Home)
	rig.Must(t, err)
	b.awaitReady(t, *spawned+1)
	b.Run(t, "delete", "cluster", "one", "--yes")
	b.awaitReady(t, *spawned)
}
