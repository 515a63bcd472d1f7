//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/kubebin"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/versions"
)

// TestReplicasWithNoChart runs two servers on one bare API server, with its administrator's
// kubeconfig. That is of the oldest version which the chart allows.
func TestReplicasWithNoChart(t *testing.T) {
	testenv.NeedRoot(t)
	dir, shared := home.Dir(t.TempDir()), t.TempDir()
	pin := kubebin.Pin(t, dir.Blobs())
	pin.Version = versions.Oldest
	for _, name := range []string{"kube-apiserver", "kube-controller-manager"} {
		pin.Programs[pin.Arch][name] = kubebin.Link(t, dir.Blobs(), filepath.Join(versions.Dir(t, pin.Version), name))
	}
	bare, err := store.Start(t.Context(), dir, 6442, pin, slog.New(slog.DiscardHandler))
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, bare.Stop()) })
	network := &rig.Network{Server: netip.MustParseAddr("127.0.0.1")}
	first, second, third := rig.NewSite(t), rig.NewSite(t), rig.NewSite(t)
	serve := func(t *testing.T, site *rig.Site, port int) {
		site.Serve(t, network, fmt.Sprint("--listen=127.0.0.1:", port), "--store-kubeconfig", dir.Kubeconfig(), "--shared-dir", shared)
	}
	imported := func(name string) string {
		return second.File(t, name+".yaml", "{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: "+name+"}, spec: {imported: {}}}")
	}
	// wantLed has a write pass the webhook, and a controller answer it.
	wantLed := func(t *testing.T, site *rig.Site, name string) {
		testenv.Eventually(t, rig.Patience, "a leader", func() error {
			_, err := site.Try(t, "apply", "-f", imported(name), "--no-wait")
			return err
		})
		site.Run(t, "kubectl", "--", "wait", "--for=jsonpath={.status.id}", "--timeout=4m", "smc/"+name)
	}

	step(t, "a follower serves as the leader does", func(t *testing.T) {
		refusedWith(t, "--store-kubeconfig and --shared-dir go together")(first.Try(t, "server", "--store-kubeconfig", dir.Kubeconfig()))
		serve(t, first, rig.GatewayPort)
		serve(t, second, rig.GatewayPort+10)
		wantLed(t, second, "one")
		contains(t, second.Run(t, "status"), "Store: an existing cluster", "one")
		contains(t, second.Run(t, "whoami"), "stockman:admin")
		trail, err := os.ReadFile(filepath.Join(shared, "audit", "audit.log"))
		rig.Must(t, err)
		contains(t, string(trail), `"one"`)
	})

	step(t, "a kind that has objects cannot be deleted", func(t *testing.T) {
		refusedWith(t, "every object of that kind, such as default/one")(second.Try(t, "kubectl", "--", "delete", "crd", "clusters.stockman.dev"))
		second.Run(t, "kubectl", "--", "delete", "crd", "fleetupgrades.stockman.dev", "--dry-run=server")
	})

	step(t, "it leads once the leader has stopped", func(t *testing.T) {
		first.Run(t, "down")
		wantLed(t, second, "two")
	})

	longStep(t, "one-history: a leader that hangs is replaced, and then exits", func(t *testing.T) {
		serve(t, third, rig.GatewayPort+20)
		hung := second.ServerPID(t)
		rig.Must(t, syscall.Kill(hung, syscall.SIGSTOP))
		wantLed(t, third, "three")
		rig.Must(t, syscall.Kill(hung, syscall.SIGCONT))
		testenv.Eventually(t, rig.Patience, "it to exit", func() error {
			if syscall.Kill(hung, 0) == nil {
				return errors.New("it runs")
			}
			return nil
		})
		log, err := os.ReadFile(second.Home.Log())
		rig.Must(t, err)
		contains(t, string(log), "this replica has lost its lease")
	})
}
