//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/s3"
)

// TestChangingServers takes one cluster through its server's old age, a bucket, and a move.
func TestChangingServers(t *testing.T) {
	onlySoaking(t, "TestTheServersLife restores a server")
	l := newLives(t)
	first, second, other := rig.NewSite(t), rig.NewSite(t), rig.NewSite(t)
	bucket := s3.Start(t, l.network.Server.String())
	step(t, "a cluster is made", func(t *testing.T) { l.found(t, first) })

	step(t, "with every certificate expired it serves, and backs up to a bucket on schedule", func(t *testing.T) {
		_, err := l.store.CoreV1().Secrets(v1.SystemNamespace).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "server-backup"},
			StringData: map[string]string{"endpoint": bucket.Endpoint, "ca.crt": bucket.CA, "accessKey": bucket.AccessKey, "secretKey": bucket.SecretKey},
		}, metav1.CreateOptions{})
		rig.Must(t, err)
		l.expireAuthoritiesAndStop(t)
		l.serve(t, first, rig.GatewayPort, "--backup-to=s3://"+bucket.Bucket+"/server", "--backup-schedule=@every 3s", "--backup-retention=2")
		l.awaitWhole(t)
		seen := map[string]bool{}
		testenv.Eventually(t, rig.Patience, "the oldest backups to be deleted", func() error {
			held := 0
			for object := range bucket.Client.ListObjectsIter(t.Context(), bucket.Bucket, minio.ListObjectsOptions{Prefix: "server/server-"}) {
				rig.Must(t, object.Err)
				seen[object.Key], held = true, held+1
			}
			if held != 2 || len(seen) < 4 {
				return fmt.Errorf("it holds %d of %d", held, len(seen))
			}
			return nil
		})
		l.wantUnharmed(t)
	})

	step(t, "its agent takes a new CA", func(t *testing.T) {
		l.Run(t, "kubectl", "--", "delete", "secret", "gateway-ca", "-n", v1.SystemNamespace)
		l.Run(t, "down")
		l.serve(t, first, rig.GatewayPort, "--backup-schedule=0 0 1 1 *")
		l.awaitWhole(t)
		settings, err := first.Home.Settings()
		rig.Must(t, err)
		var bootstrap protocol.Bootstrap
		if rig.Must(t, l.held(t, protocol.BootstrapFile, &bootstrap)); pki.KeyDigest(bootstrap.CA) != pki.KeyDigest(settings.CA) {
			t.Error("it pins the former one")
		}
		l.Run(t, "kubectl", "--", "delete", "secret", "gateway-ca-succession", "-n", v1.SystemNamespace) // the next server must do without
	})

	step(t, "one-history: a server from the bucket undoes no change, even one that restarted nothing", func(t *testing.T) {
		backup, epoch := l.backUp(t), l.record(t).Epoch
		l.Run(t, "kubectl", "--", "patch", "cluster", "prod", "--type=merge", "-p", `{"spec":{"selfManaged":{"backup":{"retention":50}}}}`)
		if l.awaitWhole(t); l.record(t).Epoch != epoch {
			t.Fatal("the change has raised the epoch")
		}
		l.Run(t, "down")
		second.Env = []string{"AWS_ACCESS_KEY_ID=" + bucket.AccessKey, "AWS_SECRET_ACCESS_KEY=" + bucket.SecretKey}
		second.Run(t, "server", "restore", "--from", backup, "--key-file", l.key, "--no-pause",
			"--s3-endpoint", bucket.Endpoint, "--s3-ca-file", second.File(t, "ca.crt", bucket.CA), "--backup-to=")
		l.serve(t, second, rig.GatewayPort)
		l.awaitFrozen(t)
		contains(t, l.Run(t, "take-over", "prod", "--yes"), "Cluster prod is Ready")
		l.awaitWhole(t)
		var plan protocol.BackupPlan
		if rig.Must(t, l.held(t, "backup.json", &plan)); plan.Retention != 50 {
			t.Errorf("its retention is %d", plan.Retention)
		}
		l.wantUnharmed(t)
	})

	step(t, "another server adopts it, and the old one lets it go", func(t *testing.T) {
		id, recoveryKey := l.object(t, "prod").Status.ID, l.Run(t, "recovery-key", "prod")
		export, exportKey := filepath.Join(other.User, "prod.export"), filepath.Join(other.User, "export.key")
		l.Run(t, "export", "prod", "-o", export, "--key-file", exportKey)
		adopt := []string{"adopt", "-f", export, "--key-file", exportKey}
		refusedWith(t, "the server that exported")(l.Try(t, adopt...))

		l.serve(t, other, rig.GatewayPort+20)
		second.Run(t, "resume", "prod")
		refusedWith(t, "has been resumed there")(l.Try(t, adopt...))
		second.Run(t, "pause", "prod")
		contains(t, l.Run(t, adopt...), "Every agent has come", "Cluster prod is Ready")
		contains(t, l.Run(t, adopt...), "Cluster prod is Ready")
		contains(t, second.Run(t, "detach", "prod", "--yes"), "is detached")
		second.Run(t, "down")

		l.awaitWhole(t)
		if l.Run(t, "recovery-key", "prod") != recoveryKey || l.object(t, "prod").Status.ID != id {
			t.Error("it has another recovery key or another ID")
		}
		l.Run(t, "snapshot", "create", "prod")
		contains(t, l.Run(t, "kubectl", "prod", "--", "get", "nodes"), "cp")
		l.wantUnharmed(t)
	})

	step(t, "a detached cluster runs on", func(t *testing.T) {
		l.Run(t, "detach", "prod", "--yes")
		if machines := l.machines(t); len(machines) > 0 {
			t.Errorf("the server still has %v", machines)
		}
		l.wantUnharmed(t)
	})
}
