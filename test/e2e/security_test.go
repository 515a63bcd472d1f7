//go:build linux

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/test/rig"
)

// testSecurity needs cluster shop, with control plane a and worker d.
func testSecurity(t *testing.T, c *cluster) {
	nodes := c.readyNodes(t, 4)
	a := nodes["a"].Status.Addresses[0].Address
	asWorker := func(t *testing.T, args ...string) (string, error) {
		// A worker is not given kubectl, but its kubelet is the same executable.
		return c.in(t, "shop-d", append([]string{"sh", "-c", `exec "$(readlink "$0")" kubectl "$@"`, agentDir + "/bin/kubelet",
			"--kubeconfig", agentDir + "/etc/kubelet.kubeconfig"}, args...)...)
	}
	planted := rand.Text()
	c.kubectl(t, "create", "secret", "generic", "planted", "--from-file=value="+c.File(t, "planted", planted))

	t.Run("Secrets are encrypted at rest", func(t *testing.T) {
		stored := c.etcdctl(t, "shop-a", "get", "/registry/secrets/default/planted")
		if contains(t, stored, "k8s:enc:secretbox:v1:"); strings.Contains(stored, planted) {
			t.Error("the value is in etcd in the clear")
		}
	})

	t.Run("etcd takes only its own CA's clients", func(t *testing.T) {
		call := []string{"etcdctl", "--endpoints=https://" + a + ":2379", "--cacert=" + agentDir + "/etc/etcd-ca.crt", "--command-timeout=2s", "member", "list"}
		refusedWith(t)(c.in(t, "shop-b", call...))
		with := func(cert string) []string {
			return append(call, "--cert="+agentDir+"/certs/"+cert, "--key="+agentDir+"/certs/"+cert)
		}
		refusedWith(t)(c.in(t, "shop-b", with("kubelet.pem")...))
		_, err := c.in(t, "shop-b", with("etcd-agent.pem")...)
		rig.Must(t, err)
	})

	t.Run("a worker is confined to its own Node", func(t *testing.T) {
		_, err := asWorker(t, "annotate", "node", "d", "own=yes")
		rig.Must(t, err)
		refusedWith(t, "forbidden")(asWorker(t, "annotate", "node", "a", "own=no"))
		refusedWith(t, "not allowed to modify labels")(asWorker(t, "label", "node", "d", "node-restriction.kubernetes.io/trusted=yes"))
		refusedWith(t, "forbidden")(asWorker(t, "get", "secret", "planted"))
		refusedWith(t, "forbidden")(asWorker(t, "--kubeconfig", agentDir+"/etc/flannel.kubeconfig", "annotate", "node", "a", "own=no"))
	})

	t.Run("RBAC gives a pod nothing", func(t *testing.T) {
		refusedWith(t, "forbidden")(rig.Output(c.kubectlCommand(t, "--as=system:serviceaccount:default:default", "get", "secrets")))
	})

	keys := clusterKeys(t, c)
	t.Run("keys are on control-plane machines only, and private there", func(t *testing.T) {
		for machine, want := range map[string]int{"shop-a": len(keys), "shop-d": 0} {
			held, err := c.in(t, machine, "sh", "-c", `cd "$0" && cat config.json etc/* certs/*`, agentDir)
			rig.Must(t, err)
			if got := countIn(held, keys); got != want {
				t.Errorf("%s holds %d of the cluster's keys, want %d", machine, got, want)
			}
			open, err := c.in(t, machine, "sh", "-c", `cd "$0" && find *.json *.key etc certs -perm /077`, agentDir)
			if rig.Must(t, err); open != "" {
				t.Errorf("on %s others can read:\n%s", machine, open)
			}
		}
		info, err := os.Stat(string(c.Home))
		if rig.Must(t, err); info.Mode().Perm() != 0o700 {
			t.Errorf("the state folder has mode %v", info.Mode())
		}
	})

	t.Run("no secret is in an object, event, log, argument or the store's files", func(t *testing.T) {
		places := map[string]string{"objects": c.Run(t, "kubectl", "--", "get", "stockman,events", "-A", "-o", "yaml")}
		for _, p := range rig.Processes(t) {
			places["arguments"] += strings.Join(p.Args, " ")
		}
		rig.Must(t, filepath.WalkDir(string(c.Home), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && (strings.HasSuffix(path, ".log") || strings.Contains(path, "/store/etcd/")) {
				text, _ := os.ReadFile(path) // a pod's may have gone
				places[path] = string(text)
			}
			return nil
		}))
		if len(places) < 30 {
			t.Fatalf("only %d places were found to search", len(places))
		}
		for place, text := range places {
			if countIn(text, keys) > 0 || strings.Contains(text, planted) {
				t.Errorf("%s holds a secret", place)
			}
		}
		if tokens := c.Run(t, "kubectl", "--", "get", "jointokens", "-o", "name"); tokens != "" {
			t.Errorf("used tokens are left: %s", tokens)
		}
	})
}

// clusterKeys returns, for each private key in the record, the forms in which a
// piece of it could appear.
func clusterKeys(t *testing.T, c *cluster) [][]string {
	encoded := c.Run(t, "kubectl", "--", "-n", "stockman-system", "get", "secret", "record.default."+c.name, "-o", "jsonpath={.data.record}")
	text, err := base64.StdEncoding.DecodeString(encoded)
	rig.Must(t, err)
	var record engine.Record
	rig.Must(t, json.Unmarshal(text, &record))
	var keys [][]string
	for use, ring := range record.Keys {
		key := ring.Active().Key
		forms := []string{base64.StdEncoding.EncodeToString(key)}
		if use != engine.EncryptionKey {
			forms = append(forms, strings.Split(string(key), "\n")[2]) // a line of the PEM, past its common start
		}
		keys = append(keys, forms)
	}
	return keys
}

func countIn(text string, keys [][]string) (n int) {
	for _, forms := range keys {
		if strings.Contains(text, forms[0]) || strings.Contains(text, forms[len(forms)-1]) {
			n++
		}
	}
	return n
}
