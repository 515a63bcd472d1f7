//go:build linux

package snapshot

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/logtail"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/tunnel"
	"stockman.dev/stockman/test/s3"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func newIdentity(t *testing.T) *age.X25519Identity {
	identity, err := age.GenerateX25519Identity()
	testenv.Must(t, err)
	return identity
}

// lab has a real bucket, a real database, and one cluster's record and recovery key.
type lab struct {
	kube, database string
	s3             *s3.Server
	place          v1.S3
	record         *engine.Record
	identity       *age.X25519Identity
}

func newLab(t *testing.T) *lab {
	testenv.NeedRoot(t)
	l := &lab{database: filepath.Join(t.TempDir(), "db"), identity: newIdentity(t)}
	var err error
	l.kube, err = filepath.Abs("../../../bin/stockman-kube")
	testenv.Must(t, err)
	etcd := exec.Command(l.kube, "etcd", "--data-dir="+t.TempDir(), "--unsafe-no-fsync", "--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379")
	testenv.Must(t, etcd.Start())
	defer func() { _, _ = etcd.Process.Kill(), etcd.Wait() }()
	l.s3 = s3.Start(t, "127.0.0.1")
	testenv.Eventually(t, 2*time.Minute, "a database", func() error { return exec.Command(l.kube, "etcdctl", "snapshot", "save", l.database).Run() })
	l.place = v1.S3{Endpoint: l.s3.Endpoint, CABundle: l.s3.CA, Bucket: l.s3.Bucket, Folder: "fleet", CredentialsSecretRef: v1.SecretRef{Name: "s3"}}
	l.record, err = record.New(engine.Pin{Version: "v1.37.2"}, time.Now())
	testenv.Must(t, err)
	return l
}

func (l *lab) cluster(namespace, name, id string) *v1.Cluster {
	return &v1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(record.NewID("u"))}, Status: v1.ClusterStatus{ID: id},
		Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{Network: v1.Network{PodCIDRs: []string{"10.42.0.0/16"}, ServiceCIDRs: []string{"10.43.0.0/16"}}, Backup: v1.Backup{S3: new(l.place)}}},
	}
}

// put stores a snapshot under the lab's ID, less its last cut bytes.
func (l *lab) put(t *testing.T, of *v1.Cluster, cut int, to ...*age.X25519Identity) string {
	plan, dir, name := protocol.BackupPlan{Cluster: l.record.ID}, t.TempDir(), backup.NewName(of.Name, time.Now(), backup.Ordered)
	for _, identity := range to {
		plan.Recipients = append(plan.Recipients, identity.Recipient().String())
	}
	var err error
	plan.State, err = backup.Seal(state.Encode(of, l.record), plan.Recipients)
	testenv.Must(t, err)
	testenv.Must(t, backup.Write(dir, protocol.SnapshotHeader{Name: name}, &plan, l.database))
	file, err := os.ReadFile(filepath.Join(dir, name+".tar"))
	testenv.Must(t, err)
	_, err = l.s3.Client.PutObject(t.Context(), l.s3.Bucket, "fleet/"+l.record.ID+"/"+name+".tar", bytes.NewReader(file[:len(file)-cut]), int64(len(file)-cut), minio.PutObjectOptions{})
	testenv.Must(t, err)
	return name
}

// controller has a store with the given objects. If kept is not nil, it keeps the
// lab's recovery key as that cluster's.
func (l *lab) controller(t *testing.T, kept *v1.Cluster, objects ...client.Object) *Controller {
	scheme := runtime.NewScheme()
	testenv.Must(t, errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	objects = append(objects, secret("s3", map[string][]byte{"accessKey": []byte(l.s3.AccessKey), "secretKey": []byte(l.s3.SecretKey)}))
	store := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).
		WithIndex(&v1.Machine{}, v1.ClusterNameField, func(client.Object) []string { return nil }).Build()
	c := &Controller{Hub: hub.New(), Programs: backup.Programs{Etcd: l.kube, Etcdutl: l.kube}, Scratch: t.TempDir(), Log: slog.New(slog.DiscardHandler), Secrets: store, cache: store, store: store, trials: make(chan struct{}, 1)}
	if kept != nil {
		k, err := newKey(kept, l.record.ID)
		testenv.Must(t, err)
		k.identity, k.S3 = l.identity, kept.Spec.SelfManaged.Backup.S3
		testenv.Must(t, c.saveKey(t.Context(), k))
	}
	return c
}

func secret(name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: data}
}

func keySecret(name, text string) *corev1.Secret {
	return secret(name, map[string][]byte{identityEntry: []byte(text)})
}

func TestFetch(t *testing.T) {
	l := newLab(t)
	t.Run("causes", l.testCauses)
	t.Run("another copy", l.testAnotherCopy)
	t.Run("a holder that comes back", l.testHolderComesBack)
	t.Run("heirs", l.testHeirs)
}

func (l *lab) testCauses(t *testing.T) {
	prod, other := l.cluster("default", "prod", l.record.ID), l.cluster("default", "other", record.NewID("c"))
	odd, apart, closed := prod.DeepCopy(), other.DeepCopy(), prod.DeepCopy()
	odd.Spec.SelfManaged.Components.Kubelet.ExtraArgs = map[string]string{"a b": ""}
	apart.Spec.SelfManaged.Network.ServiceCIDRs = []string{"10.96.0.0/12"}
	closed.Spec.SelfManaged.Backup.S3.Endpoint = "https://127.0.0.1:9"
	good, forged := l.put(t, prod, 0, l.identity), l.put(t, odd, 0, l.identity)
	indexed := func(namespace string) *v1.Snapshot {
		return &v1.Snapshot{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: good}, Spec: v1.SnapshotSpec{ClusterID: l.record.ID}}
	}
	c := l.controller(t, prod, prod, other, indexed("default"), indexed("far"),
		keySecret("right", l.identity.String()), keySecret("wrong", newIdentity(t).String()), keySecret("junk", "AGE-SECRET-KEY-MARKED"))
	try := func(cluster *v1.Cluster, restore v1.Restore, key, want string) {
		t.Helper()
		if key != "" {
			restore.RecoveryKeySecretRef = &v1.SecretRef{Name: key}
		}
		f, err := c.Fetch(t.Context(), cluster, &restore)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "MARKED")) {
			t.Errorf("want %q, got %v", want, err)
		}
		if err == nil {
			if digest, _ := blob.FileDigest(l.database); f.Digest != digest || f.Heir || f.Record.ID != l.record.ID {
				t.Errorf("got %+v", f)
			}
			f.Remove()
		}
		if left, _ := os.ReadDir(c.Scratch); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
	try(prod, v1.Restore{SnapshotName: good, Mode: v1.RestoreAll}, "", "")
	try(prod, v1.Restore{SnapshotName: l.put(t, prod, 1500, l.identity)}, "", "it is truncated")
	try(prod, v1.Restore{SnapshotName: backup.NewName("prod", time.Now(), backup.Ordered)}, "", "it is missing")
	try(prod, v1.Restore{SnapshotName: good}, "wrong", "the key does not open it")
	try(prod, v1.Restore{SnapshotName: good}, "junk", "is not a recovery key")
	try(prod, v1.Restore{SnapshotName: good}, "none", "there is no Secret default/none")
	try(closed, v1.Restore{SnapshotName: good}, "", "it cannot be reached")
	try(prod, v1.Restore{SnapshotName: forged, Mode: v1.RestoreAll}, "", "is not a flag's name")

	try(other, v1.Restore{SnapshotName: good}, "", "it is another cluster's")
	try(other, v1.Restore{SnapshotName: good, From: &v1.SnapshotSource{S3: l.place, ClusterID: l.record.ID}}, "", "it is another cluster's")
	try(other, v1.Restore{SnapshotName: good}, "right", "")
	try(apart, v1.Restore{SnapshotName: good}, "right", "the same podCIDRs and serviceCIDRs")
	try(l.cluster("far", "prod", record.NewID("c")), v1.Restore{SnapshotName: good}, "right", "it is missing")

	testenv.Must(t, unix.Mount("tmpfs", c.Scratch, "tmpfs", 0, "size=1m"))
	defer func() { testenv.Must(t, unix.Unmount(c.Scratch, 0)) }()
	try(prod, v1.Restore{SnapshotName: good}, "", "is too full")
}

func (l *lab) testAnotherCopy(t *testing.T) {
	c, name := l.controller(t, nil), l.put(t, l.cluster("default", "prod", ""), 0, l.identity)
	bucket, err := c.bucket(t.Context(), "default", l.record.ID, &l.place)
	testenv.Must(t, err)
	bad := *bucket
	bad.Folder = "bad"
	_, err = l.s3.Client.PutObject(t.Context(), l.s3.Bucket, "bad/"+name+".tar", strings.NewReader("x"), 1, minio.PutObjectOptions{})
	testenv.Must(t, err)
	holders, keys := []holder{{member: member{name: "off"}}, {bucket: &bad}, {bucket: bucket}}, []age.Identity{l.identity}
	opened, _, err := c.openAny(t.Context(), holders, l.record.ID, name, keys)
	testenv.Must(t, err)
	opened.Remove()
	if _, _, err := c.openAny(t.Context(), holders[:2], l.record.ID, name, keys); err == nil ||
		!strings.Contains(err.Error(), "machine off: it cannot be asked; s3://etcd/bad: it is truncated") {
		t.Errorf("with no good copy: %v", err)
	}
}

// The only holder is away at first, and its first tunnel breaks in the middle of the file.
func (l *lab) testHolderComesBack(t *testing.T) {
	c, name := l.controller(t, nil), l.put(t, l.cluster("default", "prod", ""), 0, l.identity)
	c.patience = awayLimit
	object, err := l.s3.Client.GetObject(t.Context(), l.s3.Bucket, "fleet/"+l.record.ID+"/"+name+".tar", minio.GetObjectOptions{})
	testenv.Must(t, err)
	file, err := io.ReadAll(object)
	testenv.Must(t, err)
	connect := func(breaks bool) {
		ours, theirs := net.Pipe()
		agent := http.NewServeMux()
		agent.HandleFunc(protocol.RouteReports, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(logtail.Flushing(w), "{}\n")
			<-r.Context().Done()
		})
		agent.HandleFunc(protocol.RouteSnapshotFile, func(w http.ResponseWriter, _ *http.Request) {
			if _, _ = logtail.Flushing(w).Write(file[:len(file)/2]); breaks {
				_ = theirs.Close()
			}
			_, _ = w.Write(file[len(file)/2:])
		})
		go tunnel.Answer(t.Context(), theirs, agent)
		_ = c.Hub.Serve(t.Context(), "m-1", ours, func() {})
	}
	go func() { connect(true); connect(false) }()
	opened, _, err := c.openAny(t.Context(), []holder{{member: member{name: "only", id: "m-1"}}}, l.record.ID, name, []age.Identity{l.identity})
	testenv.Must(t, err)
	opened.Remove()
}

func (l *lab) testHeirs(t *testing.T) {
	old, users := l.cluster("default", "old", l.record.ID), newIdentity(t)
	genuine, forged := l.put(t, old, 0, l.identity, users), l.put(t, old, 0, users)
	for name, test := range map[string]struct {
		kept, living *v1.Cluster
		snapshot     string
		given        *age.X25519Identity
		heir         bool
		// same is whether the lab's key is the one kept afterwards.
		same bool
	}{
		"a new server":                 {snapshot: genuine, given: l.identity, heir: true, same: true},
		"a new server, a user's key":   {snapshot: genuine, given: users, heir: true},
		"a deleted cluster":            {kept: old, snapshot: genuine, given: l.identity, heir: true, same: true},
		"a living cluster":             {kept: old, living: old, snapshot: genuine, given: l.identity, same: true},
		"a key of another namespace":   {kept: l.cluster("far", "old", ""), snapshot: genuine, given: l.identity, same: true},
		"a forgery":                    {kept: old, snapshot: forged, given: users, same: true},
		"a forgery under its old name": {kept: l.cluster("default", "new", ""), snapshot: forged, given: users, same: true},
	} {
		t.Run(name, func(t *testing.T) {
			fresh, rival := l.cluster("default", "new", ""), l.cluster("default", "rival", "")
			fresh.Spec.SelfManaged.Backup.S3 = nil
			objects := []client.Object{fresh, rival, keySecret("key", test.given.String())}
			if test.living != nil {
				objects = append(objects, test.living.DeepCopy())
			}
			c := l.controller(t, test.kept, objects...)
			restore := &v1.Restore{SnapshotName: test.snapshot, From: &v1.SnapshotSource{S3: l.place, ClusterID: l.record.ID}, RecoveryKeySecretRef: &v1.SecretRef{Name: "key"}}
			f, err := c.Fetch(t.Context(), fresh, restore)
			testenv.Must(t, err)
			if f.Remove(); f.Heir != test.heir {
				t.Fatalf("heir: %t", f.Heir)
			}
			if f.Heir {
				_, err := c.index(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: l.record.ID}})
				testenv.Must(t, err)
				for cluster, want := range map[*v1.Cluster]bool{fresh: true, rival: false} {
					if heir, err := c.inherit(t.Context(), cluster, restore, &protocol.SnapshotHeader{Cluster: l.record.ID}, []age.Identity{test.given}); heir != want || err != nil {
						t.Errorf("then %s: %t, %v", cluster.Name, heir, err)
					}
				}
			}
			k, err := c.loadKey(t.Context(), l.record.ID)
			if testenv.Must(t, err); (k.Heir == fresh.UID && k.Name == "new") != test.heir || (k.identity.String() == l.identity.String()) != test.same || k.Exported != (test.heir && test.same) {
				t.Errorf("the key is %s's, exported: %t", k.cluster(), k.Exported)
			}
		})
	}
}
