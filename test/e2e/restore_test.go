//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/server"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/s3"
)

var vaultSnapshot = regexp.MustCompile(`vault-\d{8}-\d{6}-\w+-\w+`)

// vault is TestSnapshots' cluster, with where its snapshots are and what opens them.
type vault struct {
	*rig.Site
	id, keyFile string
	bucket      *s3.Server
	// dir is its machine's state folder.
	dir string
}

func (v vault) put(t *testing.T, id, name string, file []byte) {
	_, err := v.bucket.Client.PutObject(t.Context(), v.bucket.Bucket, path.Join("fleet", id, name+".tar"), strings.NewReader(string(file)), int64(len(file)), minio.PutObjectOptions{})
	rig.Must(t, err)
}

func (v vault) strangersKey(t *testing.T) string {
	key, err := age.GenerateX25519Identity()
	rig.Must(t, err)
	return v.File(t, "stranger.key", key.String())
}

// wantKept sees that the data is that of the snapshots, and returns its revision.
func (c *cluster) wantKept(t *testing.T) int {
	t.Helper()
	list, err := c.api.CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	if rig.Must(t, err); len(list.Items) != 1 || string(list.Items[0].Data["word"]) != "kept" {
		t.Fatalf("want only the Secret from before the snapshot, got %v", list.Items)
	}
	revision, err := strconv.Atoi(list.ResourceVersion)
	rig.Must(t, err)
	return revision
}

// restoreInPlace leaves the cluster with one Secret, which wantKept looks for.
func (v vault) restoreInPlace(t *testing.T) {
	c := connect(t, v.Site, "vault")
	c.kubectl(t, "create", "secret", "generic", "before", "--from-literal=word=kept")
	name := vaultSnapshot.FindString(v.Run(t, "snapshot", "create", "vault"))
	local := filepath.Join(backup.Folder(v.dir), name+".tar")
	file, err := os.ReadFile(local)
	rig.Must(t, err)
	restore := func(args ...string) (string, error) {
		return v.Try(t, append([]string{"restore", "vault", "--yes", "--snapshot"}, args...)...)
	}

	step(t, "a bad one fails with its cause, and nothing restarts", func(t *testing.T) {
		before := components(t)
		refusedWith(t, "is lost, and the API is down", "--yes skips")(v.Try(t, "restore", "vault", "--snapshot", name))
		refusedWith(t, "Failed", "it is missing")(restore(backup.NewName("vault", time.Now(), backup.Ordered)))
		refusedWith(t, "Failed", "the key does not open it")(restore(name, "--recovery-key", v.strangersKey(t)))
		rig.Must(t, os.Truncate(local, 20_000))
		v.put(t, v.id, name, file[:30_000])
		refusedWith(t, "Failed", "machine vault-a-1: it is truncated", v.id+": it is truncated")(restore(name))
		v.put(t, v.id, name, []byte(strings.Replace(string(file), v.id, "c-aaaaaaaaaaaa", 1)))
		refusedWith(t, "Failed", "it is another cluster's")(restore(name))
		v.put(t, v.id, name, file)
		wantRestarts(t, before)
	})

	step(t, "the bucket's copy stands in, and the revision passes all that were served, twice", func(t *testing.T) {
		for _, more := range [][]string{nil, {"--recovery-key", v.keyFile, "--from", "s3://etcd/fleet"}} {
			served, err := strconv.Atoi(c.kubectl(t, "create", "secret", "generic", "later", "-o", "jsonpath={.metadata.resourceVersion}"))
			rig.Must(t, err)
			out, err := restore(append([]string{name}, more...)...)
			rig.Must(t, err)
			contains(t, out, "is restored", "Cluster vault is Ready")
			if revision := c.wantKept(t); revision <= served {
				t.Errorf("one-history: the revision is %d, and %d had been served", revision, served)
			}
		}
		if left := v.Run(t, "kubectl", "--", "get", "secrets", "-o", "name"); left != "secret/s3\n" {
			t.Errorf("the server holds:\n%s", left)
		}
	})
}

// restoreFromNothing destroys the server. Its machines are gone already.
func (v vault) restoreFromNothing(t *testing.T) {
	rig.Must(t, server.Down(t.Context(), v.Home, true))
	hosts := v.File(t, "hosts.yaml", `{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: vault},
  spec: {selfManaged: {pools: [{name: b, roles: [etcd, control-plane, worker], local: {}}]}}}`)
	command := []string{"restore", "vault", "-f", hosts, "--from", "s3://etcd/fleet", "--s3-endpoint", v.bucket.Endpoint, "--s3-ca-file", v.File(t, "s3.crt", v.bucket.CA), "--recovery-key"}
	restore := func(args ...string) (string, error) { return v.Try(t, slices.Concat(command, args)...) }
	// Another cluster shares the folder, and the newest of this one's is no good.
	v.put(t, "c-aaaaaaaaaaaa", backup.NewName("other", time.Now(), backup.Ordered), []byte("x"))
	v.put(t, v.id, backup.NewName("vault", time.Now(), backup.Ordered), []byte("x"))

	refusedWith(t, "AWS_ACCESS_KEY_ID")(restore(v.keyFile))
	v.Env = []string{"AWS_ACCESS_KEY_ID=" + v.bucket.AccessKey, "AWS_SECRET_ACCESS_KEY=" + v.bucket.SecretKey}
	refusedWith(t, "the key does not open it")(restore(v.strangersKey(t)))
	if claimed, err := v.Home.Claimed(); claimed || err != nil {
		t.Fatalf("a refused restore has made a state folder (%v)", err)
	}

	out, err := restore(v.keyFile, "--no-wait")
	rig.Must(t, err)
	contains(t, out, "Found snapshot", "-scheduled-", "cluster vault created")
	out, err = restore(v.keyFile)
	rig.Must(t, err)
	contains(t, out, "is already under way", "cluster vault unchanged", "Cluster vault is Ready", "export KUBECONFIG")
	c := connect(t, v.Site, "vault")
	c.wantKept(t)
	if _, ok := c.readyNodes(t, 1)["vault-b-1"]; !ok {
		t.Error("the node is not the new machine's")
	}

	// It is the same cluster. Its schedule, which the snapshot held the turn of, goes on.
	contains(t, v.Run(t, "get", "cluster", "vault", "-o", "json"), v.id)
	var next string
	testenv.Eventually(t, 2*time.Minute, "a new scheduled snapshot in the same folder", func() error {
		out := v.Run(t, "get", "snapshots")
		if found := regexp.MustCompile(`(?m)^(\S+-scheduled-\w+) .* vault-b-1, s3 `).FindStringSubmatch(out); found != nil {
			next = found[1]
			return nil
		}
		return fmt.Errorf("got:\n%s", out)
	})
	contains(t, v.Run(t, "snapshot", "verify", "vault", "--snapshot", next, "--recovery-key", v.keyFile), "s3://etcd/fleet/"+v.id, "is good")
}

// restoreIntoAnother has a cluster with keys of its own read the Secrets of this one.
func (v vault) restoreIntoAnother(t *testing.T) {
	name := vaultSnapshot.FindString(v.Run(t, "snapshot", "create", "vault"))
	v.Run(t, "delete", "cluster", "vault", "--yes", "--no-wait")
	v.Run(t, "apply", "-f", v.File(t, "other.yaml", strings.ReplaceAll(vaultFile, "vault", "other")))
	c, before := connect(t, v.Site, "other"), components(t)
	maps.DeleteFunc(before, func(name string, _ int) bool { return !strings.HasPrefix(name, "other-") })
	refusedWith(t, "Failed", "it is another cluster's", "--recovery-key")(v.Try(t, "restore", "other", "--snapshot", name, "--yes"))
	wantRestarts(t, before)
	v.Run(t, "restore", "other", "--snapshot", name, "--recovery-key", v.keyFile, "--yes")
	c.wantKept(t)
	c.readyNodes(t, 1)
}
