//go:build linux

package e2e

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/test/rig"
)

// rebootInTurn needs safeFile's cluster, with a strategy that drains workers by eviction.
func rebootInTurn(t *testing.T, c *cluster) {
	machines := []string{"safe-a", "safe-b", "safe-c"}
	for _, name := range machines {
		_, err := c.in(t, name, "touch", "/run/this-boot")
		rig.Must(t, err)
	}
	wantRebooted := func(want ...string) {
		t.Helper()
		if got := slices.DeleteFunc(slices.Clone(machines), func(name string) bool {
			files, err := c.in(t, name, "ls", "/run")
			rig.Must(t, err)
			return strings.Contains(files, "this-boot")
		}); !slices.Equal(got, want) {
			t.Fatalf("budget: rebooted %v, want %v", got, want)
		}
	}
	refusedWith(t, "safe-z")(c.Try(t, "machine", "reboot", "safe-b", "safe-z"))
	c.kubectl(t, "apply", "-f", c.File(t, "db.yaml", guarded))
	c.kubectl(t, "wait", "--for=condition=Ready", "pod/db", "--timeout=2m")

	operation := strings.Fields(c.Run(t, "machine", "reboot", "--cluster", "safe", "--no-wait"))[1]
	c.waitsFor(t, "machine safe-b: draining", "PodDisruptionBudget default/keep-db", "it will reboot for operation "+operation+" after safe-b")
	wantRebooted("safe-a")
	c.Run(t, "cancel", operation)

	c.kubectl(t, "delete", "pdb", "keep-db")
	c.Run(t, "machine", "reboot", "safe-b")
	wantRebooted("safe-a", "safe-b")
	if c.wantCordoned(t, ""); len(c.pods(t, "app=db")) > 0 {
		t.Error("the pod was not drained")
	}
	c.readyNodes(t, 3)
}

// rebuilt copies one of our executables, with another digest.
func rebuilt(t *testing.T, name, to string) {
	from, err := os.Open(rig.Program(t, name))
	rig.Must(t, err)
	defer from.Close()
	file, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_EXCL, 0o700)
	rig.Must(t, err)
	_, err = io.Copy(file, io.MultiReader(from, strings.NewReader("rebuilt")))
	rig.Must(t, errors.Join(err, file.Close()))
}

// builtInFolder returns a release's folder that has only the built-in Kubernetes.
func builtInFolder(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range kubeversion.Programs {
		rig.Must(t, os.Symlink(rig.Program(t, "stockman-kube"), filepath.Join(dir, name)))
	}
	return dir
}

// offerRebuilt gives the server other builds of etcd, containerd and CoreDNS.
func offerRebuilt(t *testing.T, site *rig.Site) {
	dir := builtInFolder(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	rebuilt(t, "stockman-kube", in("etcd"))
	rebuilt(t, "stockman-dns", in("coredns"))
	rebuilt(t, "stockman-shim", in("pause"))
	rig.Must(t, errors.Join(os.Symlink("etcd", in("containerd")), os.Symlink("pause", in("containerd-shim-runc-v2"))))
	site.Run(t, "release", "add", dir)
}

// upgradeComponents needs safeFile's cluster, with a strategy that does not drain.
func upgradeComponents(t *testing.T, c *cluster) {
	contains(t, c.Run(t, "status", "safe"), "etcd v3.", "containerd v2.", "coredns v1.", "flannel v0.")
	c.kubectl(t, "apply", "-f", c.File(t, "db.yaml", guarded))
	c.kubectl(t, "wait", "--for=condition=Ready", "pod/db", "--timeout=2m")
	container, dns, before := c.pods(t, "app=db")[0].Status.ContainerStatuses[0].ContainerID, c.pods(t, "k8s-app=kube-dns")[0].Spec.Containers[0].Image, components(t)

	dir := builtInFolder(t)
	rig.Must(t, os.Symlink("/bin/true", filepath.Join(dir, "etcd")))
	c.Run(t, "release", "add", dir)
	refusedWith(t, "Failed", "etcd on offer cannot be told")(c.Try(t, "upgrade", "safe", "--components"))
	c.waitsFor(t, "Components cannot be upgraded")
	wantRestarts(t, before)

	offerRebuilt(t, c.Site)
	contains(t, c.Run(t, "upgrade", "safe", "--components"), "It took snapshot", "It runs etcd v3.")
	wantRestarts(t, before, "a/containerd", "a/etcd", "b/containerd", "c/containerd")
	contains(t, c.kubectl(t, "exec", "db", "--", "web", "get", "http://127.0.0.1:8080"), "Hello from pod")
	if now := c.pods(t, "app=db")[0].Status.ContainerStatuses[0].ContainerID; now != container {
		t.Errorf("the pod's container was %s, and is %s", container, now)
	}
	c.kubectl(t, "-n", "kube-system", "rollout", "status", "deployment/coredns", "--timeout=2m")
	if image := c.kubectl(t, "-n", "kube-system", "get", "deployment/coredns", "-o", "jsonpath={..image}"); image == dns {
		t.Errorf("CoreDNS still runs %s", image)
	}
	c.kubectl(t, "delete", "pod/db", "pdb/keep-db")
}
