//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stockman.dev/stockman/test/bundle"
	"stockman.dev/stockman/test/rig"
)

// These look like no secret, so only knowing where they are keeps them out of a bundle.
const (
	plantedInSecret = "planted in a secret"
	plantedInObject = "planted in an object"
)

// testSupportBundle needs cluster shop, with control plane a, all well.
func testSupportBundle(t *testing.T, c *cluster) {
	c.Run(t, "kubectl", "--", "apply", "-f", c.File(t, "planted.yaml", `
apiVersion: v1
kind: Secret
metadata: {name: planted}
stringData: {value: `+plantedInSecret+`}
---
apiVersion: stockman.dev/v1
kind: Addon
metadata: {name: planted}
spec:
  clusterSelector: {matchLabels: {picks: none}}
  manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: `+plantedInObject+`}}"}]
`))
	_, err := c.in(t, "shop-a", "sh", "-c", `{ echo "careless: $1"; cat "$0/certs/kubelet.pem"; } >>"$0/logs/flannel.log"`, agentDir, plantedInSecret)
	rig.Must(t, err)
	pem, err := c.in(t, "shop-a", "cat", agentDir+"/certs/kubelet.pem")
	rig.Must(t, err)
	_, key, _ := strings.Cut(pem, "PRIVATE KEY-----\n")

	path := filepath.Join(c.User, "bundle.tar.gz")
	refusedWith(t, "there is no cluster shoe")(c.Try(t, "support-bundle", "shoe", "-o", path))
	out := c.Run(t, "support-bundle", "-o", path, "--tail=-1", "--request-timeout="+rig.Patience.String())
	if contains(t, out, "files to "+path); strings.Contains(out, "Not gathered") {
		t.Errorf("of a sound server it says:\n%s", out)
	}
	refusedWith(t, "exists")(c.Try(t, "support-bundle", "-o", path))
	info, err := os.Stat(path)
	if rig.Must(t, err); info.Mode().Perm() != 0o600 {
		t.Errorf("the bundle has mode %v", info.Mode())
	}
	packed, err := os.ReadFile(path)
	rig.Must(t, err)
	files := bundle.Read(t, string(packed))
	files.WantNone(t, append(slices.Concat(clusterKeys(t, c)...), plantedInSecret, plantedInObject, strings.Fields(key)[0])...)
	files.Want(t, "objects/addons.json", `"name": "planted"`, `"inline": "[removed]"`)
	files.Want(t, "objects/clusters.json", `"max-pods": "57"`)
	files.Want(t, "machines/default_shop-a/flannel.log", "careless: [removed]")
	files.Want(t, "machines/default_shop-a/etcd.log", "ready to serve")
	files.Want(t, "clusters/default_shop/nodes.json", "kubeletVersion")
	files.Want(t, "clusters/default_shop/kube-system/pods.json", "coredns")
	files.Want(t, "server/metrics.txt", "stockman_build_info")
	files.Want(t, "server/store/kube-apiserver.log")
	files.Want(t, "server/server.log")
}

// wantBundleWithoutServer follows testSupportBundle.
func wantBundleWithoutServer(t *testing.T, c *cluster) bundle.Files {
	files := bundle.Read(t, c.Run(t, "support-bundle", "-o", "-", "--tail=200", "--request-timeout="+rig.Patience.String()))
	files.WantNone(t, plantedInObject)
	files.Want(t, "bundle.json", "what only the server can give", "no server is running")
	files.Want(t, "machines/default_shop-a/agent.log", "msg=")
	files.Want(t, "machines/default_shop-a/kubelet.log")
	return files
}

// testImportedBundle needs a viewer of the cluster, who is signed in from elsewhere.
func testImportedBundle(t *testing.T, i *importedCluster, viewer *rig.Site) {
	args := []string{"support-bundle", i.name, "-o", "-", "--request-timeout=" + rig.Patience.String()}
	files, logs := bundle.Read(t, i.Run(t, args...)), ""
	for name, text := range files {
		if strings.HasPrefix(name, "clusters/default_shop/agent/stockman-agent-") {
			logs += text
		}
	}
	contains(t, logs, "connected")
	files.Want(t, "bundle.json", `"missing": []`)

	files = bundle.Read(t, viewer.Run(t, args...))
	files.Want(t, "bundle.json", "they are on its host", "objects/jointokens.json", `"why": "nodes is forbidden`)
	files.Want(t, "objects/clusters.json", `"name": "shop"`)
	files.Want(t, "clusters/default_shop/kube-system/pods.json", "coredns")
}
