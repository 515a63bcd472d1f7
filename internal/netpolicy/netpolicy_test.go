//go:build linux

package netpolicy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"stockman.dev/stockman/internal/testenv"
)

// TestEnforcer has a fake API and the real kernel.
func TestEnforcer(t *testing.T) {
	buildNetwork(t)
	server, friend, newcomer := local[0], local[1], local[2]
	serve(t, server, friend, newcomer, outside[0])
	ctx, pods := t.Context(), threePods().Pods
	client := fake.NewClientset(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, pods[0], pods[1], pods[3], pods[4])
	var podsRefused atomic.Bool
	client.PrependReactor("list", "pods", func(k8stesting.Action) (bool, runtime.Object, error) {
		return podsRefused.Load(), nil, errors.New("not now")
	})
	node := Node{Name: thisNode, Bridge: "cni0", Ranges: ownRanges, LeaseDir: filepath.Join(t.TempDir(), "net"), ResultDir: t.TempDir()}
	testenv.Must(t, os.Mkdir(node.LeaseDir, 0o700))
	lease := func(t *testing.T, name string, h host) {
		for _, address := range h {
			testenv.Must(t, os.WriteFile(filepath.Join(node.LeaseDir, address.String()), []byte(name+"\r\neth0"), 0o600))
		}
		result := fmt.Sprintf(`{"cniArgs": [["K8S_POD_NAMESPACE", "a"], ["K8S_POD_NAME", %q], ["K8S_POD_UID", "uid"]]}`, name)
		testenv.Must(t, os.WriteFile(filepath.Join(node.ResultDir, "net-"+name+"-eth0"), []byte(result), 0o600))
	}
	lease(t, "server", server)
	lease(t, "friend", friend)

	var enforcer *Enforcer
	var guarded atomic.Bool
	var stop func()
	start := func(t *testing.T) {
		var err error
		enforcer, err = New(client, node)
		testenv.Must(t, err)
		life, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		guarded.Store(false)
		running.Go(func() { enforcer.Run(life, func() { guarded.Store(true) }) })
		stop = func() { cancel(); running.Wait() }
	}
	await := func(t *testing.T, what string, done func() bool) {
		t.Helper()
		testenv.Eventually(t, patience, what, func() error {
			if done() {
				return nil
			}
			return errors.Join(errors.New("not yet"), enforcer.Problem())
		})
	}
	asked := func(verb, resource string) func() bool {
		return func() bool {
			for _, action := range client.Actions() {
				if action.Matches(verb, resource) {
					return true
				}
			}
			return false
		}
	}
	noTable := func() bool { return !strings.Contains(shell(t, "nft list tables"), tableName) }
	step := func(name string, f func(*testing.T)) {
		if !t.Run(name, f) {
			t.FailNow()
		}
	}
	start(t)
	defer func() { stop() }()
	policies := client.NetworkingV1().NetworkPolicies("a")

	step("with no policy there is no table, and only policies are watched", func(t *testing.T) {
		await(t, "the first rules", guarded.Load)
		await(t, "the watch", asked("watch", "networkpolicies"))
		if asked("list", "pods")() || asked("list", "namespaces")() || !noTable() {
			t.Errorf("it asked for %v, and the kernel has:\n%s", client.Actions(), shell(t, "nft list ruleset"))
		}
		awaitPass(t, remote[1], newcomer)
	})
	step("the first policy closes new pods even before pods are listed", func(t *testing.T) {
		podsRefused.Store(true)
		_, err := policies.Create(ctx, policy(t, "friends", onlyFriends), metav1.CreateOptions{})
		testenv.Must(t, err)
		awaitDrop(t, remote[1], newcomer)
		awaitPass(t, remote[1], friend)
		podsRefused.Store(false)
		awaitDrop(t, remote[1], server)
		awaitPass(t, remote[0], server)
	})
	step("a new pod is closed until it is known, which needs no status", func(t *testing.T) {
		p := pods[2].DeepCopy()
		p.Status = corev1.PodStatus{}
		_, err := client.CoreV1().Pods("a").Create(ctx, p, metav1.CreateOptions{})
		testenv.Must(t, err)
		wantDrop(t, remote[0], newcomer)
		wantDrop(t, newcomer, outside[0])
		lease(t, p.Name, newcomer)
		awaitPass(t, remote[0], newcomer)
		awaitPass(t, newcomer, outside[0])
	})
	step("labels are followed", func(t *testing.T) {
		p := pods[3].DeepCopy()
		p.Labels = nil
		_, err := client.CoreV1().Pods("a").Update(ctx, p, metav1.UpdateOptions{})
		testenv.Must(t, err)
		awaitDrop(t, remote[0], server)
	})
	step("flushed rules are put back", func(t *testing.T) {
		for _, what := range []string{"ruleset", "table inet " + tableName, "chain inet " + tableName + " ingress"} {
			began := time.Now()
			shell(t, "nft flush "+what)
			if awaitDrop(t, newcomer, server); time.Since(began) > rewriteEvery/2 {
				t.Errorf("a flush of the %s went unnoticed", what)
			}
		}
	})
	step("rules outlast a restart, until the cluster has been read again", func(t *testing.T) {
		stop()
		wantDrop(t, newcomer, server)
		podsRefused.Store(true)
		client.ClearActions()
		start(t)
		await(t, "a list of pods", asked("list", "pods"))
		wantDrop(t, newcomer, server)
		awaitPass(t, friend, server)
		if guarded.Load() || enforcer.Problem() == nil {
			t.Error("it claims to have the rules")
		}
		podsRefused.Store(false)
		await(t, "the rules", guarded.Load)
		wantDrop(t, newcomer, server)
	})
	step("Remove lets everything pass", func(t *testing.T) {
		stop()
		testenv.Must(t, errors.Join(Remove(ctx), Remove(ctx)))
		awaitPass(t, newcomer, server)
		client.ClearActions()
		start(t)
		awaitDrop(t, newcomer, server)
	})
	step("the table goes with the last policy", func(t *testing.T) {
		await(t, "the watch", asked("watch", "networkpolicies"))
		testenv.Must(t, policies.Delete(ctx, "friends", metav1.DeleteOptions{}))
		await(t, "the table to go", noTable)
	})
}
