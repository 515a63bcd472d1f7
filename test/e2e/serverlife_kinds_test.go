//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

// TestEveryDialectIsRestored needs no machine, and uses the examples that name no host or cloud.
func TestEveryDialectIsRestored(t *testing.T) {
	onlySoaking(t, "TestTheServersLife restores one dialect's objects")
	network := rig.NewNetwork(t)
	first, second := rig.NewSite(t), rig.NewSite(t)
	folder, key := t.TempDir(), filepath.Join(first.User, "server.key")
	first.Serve(t, network, "--allow-local-machines=false", "--backup-to", folder, "--backup-recipients", strings.TrimSpace(first.Run(t, "server", "backup-key", "-o", key)))
	first.Run(t, "kubectl", "--", "apply", "-f", rig.Path("examples", "verrazzano.yaml"))
	for _, example := range []string{"crossplane-imported", "rke-control-plane", "template", "rancher", "fleet-upgrade"} {
		first.Run(t, "kubectl", "--", "create", "namespace", example)
		first.Run(t, "kubectl", "--", "apply", "-n", example, "-f", rig.Path("examples", example+".yaml"))
	}
	text, err := os.ReadFile(key)
	rig.Must(t, err)
	keys, err := backup.ParseKeys(string(text))
	rig.Must(t, err)
	place, err := serverbackup.Open(folder, serverbackup.Service{})
	rig.Must(t, err)

	// settled takes a backup once every Cluster has been looked at, and returns its custom objects.
	settled := func(site *rig.Site) (where string, objects map[string]*carry.Object) {
		testenv.Eventually(t, rig.Patience, "five Clusters with a status", func() error {
			where, objects = strings.TrimSpace(site.Run(t, "server", "backup")), map[string]*carry.Object{}
			_, name := serverbackup.Split(where)
			b, err := serverbackup.Read(t.Context(), place, name, keys)
			rig.Must(t, err)
			clusters := 0
			for _, o := range b.Objects {
				if group := o.GroupVersionKind().Group; group != "" && !strings.HasSuffix(group, ".k8s.io") && o.GetKind() != "JoinToken" {
					objects[carry.Path(o)] = o
				}
				if seen, _, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration"); strings.HasPrefix(carry.Path(o), "Cluster.stockman.dev/") && seen == o.GetGeneration() {
					clusters++
				}
			}
			if clusters != 5 {
				return fmt.Errorf("there are %d", clusters)
			}
			return nil
		})
		return where, objects
	}
	where, before := settled(first)
	first.Run(t, "down")
	const upgrade = "FleetUpgrade.stockman.dev/fleet-upgrade/spring"
	second.Run(t, "server", "restore", "--from", where, "--key-file", key, "--no-pause", "--without", upgrade)
	second.Serve(t, network)
	_, after := settled(second)

	for path, was := range before {
		id, _, _ := unstructured.NestedString(was.Object, "status", "id")
		now := after[path]
		switch {
		case (now == nil) != (path == upgrade):
			t.Errorf("%s is now %v", path, now)
		case now == nil:
		case now.GetDeletionTimestamp() != nil || len(now.GetOwnerReferences()) < len(was.GetOwnerReferences()):
			t.Errorf("%s was %v, and is %v", path, was.Object["metadata"], now.Object["metadata"])
		case id != "" && now.Object["status"].(map[string]any)["id"] != id:
			t.Errorf("%s has lost its ID", path)
		case strings.Contains(path, ".stockman.dev/") && !reflect.DeepEqual(was.Object["spec"], now.Object["spec"]):
			t.Errorf("%s had the spec %v, and has %v", path, was.Object["spec"], now.Object["spec"])
		}
	}
	for path := range after {
		if strings.HasPrefix(path, "Operation.") {
			t.Errorf("a request has been replayed as %s", path)
		}
	}
}
