//go:build linux

package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/s3"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const (
	patience = 2 * time.Minute
	etcdURL  = "http://127.0.0.1:2379"
)

// lab is one real etcd, which every keeper takes for its own member, and a real bucket.
type lab struct {
	programs Programs
	etcd     *clientv3.Client
	s3       *s3.Server
	key      *age.X25519Identity
}

func newLab(t *testing.T) *lab {
	testenv.NeedRoot(t)
	kube, err := filepath.Abs("../../bin/stockman-kube")
	testenv.Must(t, err)
	etcd := exec.Command(kube, "etcd", "--data-dir="+t.TempDir(), "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--unsafe-no-fsync")
	if err := etcd.Start(); err != nil {
		t.Fatalf(`%v: use "make test"`, err)
	}
	t.Cleanup(func() { _, _ = etcd.Process.Kill(), etcd.Wait() })
	l := &lab{programs: Programs{Etcd: kube, Etcdutl: kube}, s3: s3.Start(t, "127.0.0.1"), key: newKey(t)}
	l.etcd, err = clientv3.New(clientv3.Config{Endpoints: []string{etcdURL}, Logger: zap.NewNop()})
	testenv.Must(t, err)
	t.Cleanup(func() { _ = l.etcd.Close() })
	for i := range 20 {
		_, err := l.etcd.Put(t.Context(), fmt.Sprint("/registry/", i), rand.Text())
		testenv.Must(t, err)
	}
	return l
}

// machine is a keeper, with a config whose epoch can move.
type machine struct {
	*Keeper
	epoch atomic.Int64
	stop  func()
}

func (l *lab) machine(t *testing.T, dir string, programs Programs) *machine {
	m := &machine{}
	m.Keeper = &Keeper{
		Dir: dir, Programs: programs, Changed: func() {}, Log: slog.New(slog.DiscardHandler), planPatience: 500 * time.Millisecond, retryEvery: 200 * time.Millisecond,
		Config: func() protocol.NodeConfig {
			return protocol.NodeConfig{Cluster: "c-1", Epoch: m.epoch.Load(), Observe: protocol.Observe{Etcd: &protocol.Endpoint{URL: etcdURL}}}
		},
	}
	ctx, cancel := context.WithCancel(t.Context())
	m.Start(ctx)
	m.stop = func() { cancel(); m.Wait() }
	t.Cleanup(m.stop)
	return m
}

func (l *lab) bucket(folder string, retention int) *protocol.Bucket {
	return &protocol.Bucket{Endpoint: l.s3.Endpoint, CA: l.s3.CA, Name: l.s3.Bucket, Folder: folder, Retention: retention, AccessKey: l.s3.AccessKey, SecretKey: l.s3.SecretKey}
}

func (m *machine) report() (r protocol.Report) {
	m.Report(&r)
	return r
}

func (m *machine) order(t *testing.T, id string, epoch int64) (result protocol.SnapshotResult) {
	t.Helper()
	testenv.Must(t, m.Order(t.Context(), protocol.SnapshotTask{Cluster: "c-1", Epoch: epoch, ID: id, Reason: "a test"}))
	testenv.Eventually(t, patience, "the task to end", func() error {
		if result = *m.report().Snapshot; result.Name+result.Problem == "" {
			return errors.New("it is under way")
		}
		return nil
	})
	return result
}

// files lists all that is in its folder, finished or not.
func (m *machine) files() (names []string) {
	entries, _ := os.ReadDir(Folder(m.Dir))
	for _, e := range entries {
		names = append(names, strings.TrimSuffix(e.Name(), extension))
	}
	return names
}

func listed(t *testing.T, place *protocol.Bucket) (names []string) {
	t.Helper()
	bucket, err := OpenBucket(*place)
	testenv.Must(t, err)
	defer bucket.Close()
	list, _, err := bucket.List(t.Context(), "c-1", nil)
	testenv.Must(t, err)
	for _, s := range list {
		names = append(names, s.Name+s.Problem)
	}
	return names
}

func (l *lab) verify(t *testing.T, m *machine, name string) *Opened {
	t.Helper()
	file, err := m.Open(name)
	testenv.Must(t, err)
	defer file.Close()
	checked, err := l.programs.Open(t.Context(), t.TempDir(), file, "c-1", name, []age.Identity{l.key})
	testenv.Must(t, err)
	return checked
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("want %q in: %v", want, got)
	}
}

func TestKeeper(t *testing.T) {
	l := newLab(t)
	for name, test := range map[string]func(*testing.T){
		"copies and their retentions": l.testCopies, "the keys of its moment": l.testKeys, "a bad bucket": l.testBadBucket,
		"a full disk": l.testFullDisk, "a failed trial": l.testFailedTrial, "the schedule": l.testSchedule, "turns": l.testTurns,
		"a timeout": l.testTimeout,
	} {
		t.Run(name, test)
	}
}

func (l *lab) testCopies(t *testing.T) {
	m, plan := l.machine(t, t.TempDir(), l.programs), planFor(t, "state", l.key)
	plan.Retention, plan.Bucket = 1, l.bucket("a folder/c-1", 2)
	testenv.Must(t, m.SetPlan(t.Context(), plan))
	_, err := l.s3.Client.PutObject(t.Context(), l.s3.Bucket, "a folder/c-1/notes.tar", strings.NewReader("x"), 1, minio.PutObjectOptions{})
	testenv.Must(t, err)
	var names []string
	for _, id := range []string{"one", "two", "three"} {
		result := m.order(t, id, 1)
		if names = append(names, result.Name); result.Problem != "" {
			t.Fatal(result.Problem)
		}
	}
	m.stop()
	testenv.Must(t, os.MkdirAll(filepath.Join(Folder(m.Dir), "partial-1", "data"), 0o700))
	m = l.machine(t, m.Dir, l.programs)
	if again := m.order(t, "three", 1); again.Name != names[2] {
		t.Errorf("after a restart the same task gives %v, want %s", again, names[2])
	}
	if local, remote := m.files(), listed(t, plan.Bucket); !slices.Equal(local, names[2:]) || !slices.Equal(remote, names[1:]) {
		t.Errorf("of %v the machine has %v, and the bucket %v", names, local, remote)
	}
	_, err = l.s3.Client.StatObject(t.Context(), l.s3.Bucket, "a folder/c-1/notes.tar", minio.StatObjectOptions{})
	testenv.Must(t, err)

	bucket, err := OpenBucket(*plan.Bucket)
	testenv.Must(t, err)
	defer bucket.Close()
	if _, err := bucket.Get(t.Context(), names[0]); !errors.Is(err, ErrMissing) {
		t.Errorf("an expired one: %v", err)
	}
	stored, err := bucket.Get(t.Context(), names[1])
	testenv.Must(t, err)
	defer stored.Close()
	checked, err := l.programs.Open(t.Context(), t.TempDir(), stored, "c-1", names[1], []age.Identity{l.key})
	if testenv.Must(t, err); string(checked.State) != "state" || checked.Keys < 20 || checked.Revision != checked.Header.Revision {
		t.Errorf("from the bucket: %+v", checked)
	}
	if _, err := m.Open("../backup"); !errors.Is(err, ErrMissing) {
		t.Errorf("a name that is a path: %v", err)
	}
}

func (l *lab) testKeys(t *testing.T) {
	m, old, next := l.machine(t, t.TempDir(), l.programs), planFor(t, "old keys", l.key), planFor(t, "new keys", l.key)
	testenv.Must(t, m.SetPlan(t.Context(), old))
	wantText(t, m.order(t, "ahead of the plan", 2).Problem, "present keys")
	m.epoch.Store(2)
	wantText(t, m.Order(t.Context(), protocol.SnapshotTask{Cluster: "c-1", Epoch: 1, ID: "x"}), "older")
	wantText(t, m.Order(t.Context(), protocol.SnapshotTask{Cluster: "c-2", Epoch: 2, ID: "x"}), "belongs to")
	wantText(t, m.SetPlan(t.Context(), old), "older")

	m.scheduled(time.Unix(1, 0))
	list, err := m.List()
	if testenv.Must(t, err); len(list) != 1 || list[0].Warning == "" {
		t.Errorf("a scheduled one with no current plan: %+v", list)
	}

	m.planPatience, next.Epoch = patience, 2
	testenv.Must(t, m.Order(t.Context(), protocol.SnapshotTask{Cluster: "c-1", Epoch: 2, ID: "waits"}))
	testenv.Must(t, m.SetPlan(t.Context(), next))
	if checked := l.verify(t, m, m.order(t, "waits", 2).Name); string(checked.State) != "new keys" || checked.Header.Warning != "" {
		t.Errorf("it carries %s: %s", checked.State, checked.Header.Warning)
	}
}

func (l *lab) testBadBucket(t *testing.T) {
	m, plan := l.machine(t, t.TempDir(), l.programs), planFor(t, "state", l.key)
	for want, spoil := range map[string]func(*protocol.Bucket){
		"connection refused":    func(b *protocol.Bucket) { b.Endpoint = "https://127.0.0.1:9001" },
		"unknown authority":     func(b *protocol.Bucket) { b.CA = "" },
		"SignatureDoesNotMatch": func(b *protocol.Bucket) { b.SecretKey += "x" },
		"there is no Secret":    func(b *protocol.Bucket) { b.Problem = "there is no Secret" },
	} {
		plan.Bucket = l.bucket("bad", 5)
		spoil(plan.Bucket)
		err := fmt.Sprint(func() error {
			bucket, err := OpenBucket(*plan.Bucket)
			if err == nil {
				_, _, err = bucket.List(t.Context(), "c-1", nil)
			}
			return err
		}())
		if wantText(t, err, want); strings.Contains(err, l.s3.AccessKey) || strings.Contains(err, l.s3.SecretKey) {
			t.Error("a credential is in: ", err)
		}
	}
	unverified := l.bucket("bad", 5)
	unverified.CA, unverified.Unverified = "", true
	reached, unreached := OpenBucket(*unverified)
	testenv.Must(t, unreached)
	_, _, unreached = reached.List(t.Context(), "c-1", nil)
	testenv.Must(t, unreached)

	plan.Bucket = l.bucket("bad", 5)
	plan.Bucket.Name = "later"
	testenv.Must(t, m.SetPlan(t.Context(), plan))
	wantText(t, m.order(t, "one", 1).Problem, "bucket later at "+l.s3.Endpoint+": it answers NoSuchBucket")
	wantText(t, m.report().Backup.Problem, "NoSuchBucket")
	testenv.Must(t, l.s3.Client.MakeBucket(t.Context(), "later", minio.MakeBucketOptions{}))
	testenv.Eventually(t, patience, "the upload to be tried again", func() error {
		if got := listed(t, plan.Bucket); len(got) != 1 || !slices.Equal(got, m.files()) || m.report().Backup.Problem != "" {
			return fmt.Errorf("the bucket has %v; %s", got, m.report().Backup.Problem)
		}
		return nil
	})
}

func (l *lab) testFullDisk(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	m, plan := l.machine(t, dir, l.programs), planFor(t, "state", l.key)
	testenv.Must(t, m.SetPlan(t.Context(), plan))
	wantText(t, m.order(t, "one", 1).Problem, "is too full")

	// It may also fill after that check.
	database, noise := filepath.Join(t.TempDir(), "db"), make([]byte, 4<<20)
	_, _ = rand.Read(noise)
	testenv.Must(t, os.WriteFile(database, noise, 0o600))
	if err := Write(Folder(dir), protocol.SnapshotHeader{Name: NewName("prod", time.Now(), Ordered)}, &plan, database); !errors.Is(err, syscall.ENOSPC) || len(m.files()) > 0 {
		t.Errorf("got %v, and %v is left", err, m.files())
	}
}

func (l *lab) testTimeout(t *testing.T) {
	m, plan := l.machine(t, t.TempDir(), l.programs), planFor(t, "state", l.key)
	plan.Timeout = time.Nanosecond
	testenv.Must(t, m.SetPlan(t.Context(), plan))
	wantText(t, m.order(t, "one", 1).Problem, "raise backup.timeout")
}

func (l *lab) testFailedTrial(t *testing.T) {
	m := l.machine(t, t.TempDir(), Programs{Etcd: "/bin/false", Etcdutl: l.programs.Etcdutl})
	testenv.Must(t, m.SetPlan(t.Context(), planFor(t, "state", l.key)))
	if wantText(t, m.order(t, "one", 1).Problem, "failed its trial: a scratch etcd does not start"); len(m.files()) > 0 {
		t.Errorf("%v is left", m.files())
	}
	database := filepath.Join(t.TempDir(), "db")
	testenv.Must(t, save(t.Context(), l.etcd, database, saveLimit))
	content, err := os.ReadFile(database)
	testenv.Must(t, err)
	content[len(content)/2] ^= 1
	testenv.Must(t, os.WriteFile(database, content, 0o600))
	_, err = l.programs.try(t.Context(), database)
	wantText(t, err, "etcd cannot restore it: expected sha256")
}

// Of three members one cannot take a snapshot, and the others take one between them.
func (l *lab) testSchedule(t *testing.T) {
	plan := planFor(t, "state", l.key)
	members := []*machine{l.machine(t, t.TempDir(), Programs{Etcd: "/bin/false", Etcdutl: "/bin/false"}), l.machine(t, t.TempDir(), l.programs), l.machine(t, t.TempDir(), l.programs)}
	var all sync.WaitGroup
	for i, m := range members {
		testenv.Must(t, m.SetPlan(t.Context(), plan))
		if all.Go(func() { m.scheduled(time.Unix(2, 0)) }); i == 0 {
			all.Wait()
		}
	}
	all.Wait()
	if taken := slices.Concat(members[0].files(), members[1].files(), members[2].files()); len(taken) != 1 {
		t.Errorf("for one scheduled time: %v", taken)
	}
	wantText(t, members[0].report().Backup.Problem, "failed its trial")

	// A restarted agent follows the plan on its disk.
	m := members[0]
	plan.Schedule, plan.Bucket = "@every 1s", l.bucket("scheduled", 5)
	testenv.Must(t, m.SetPlan(t.Context(), plan))
	m.stop()
	l.machine(t, m.Dir, l.programs)
	testenv.Eventually(t, patience, "two scheduled snapshots", func() error {
		if got := listed(t, plan.Bucket); len(got) < 2 {
			return fmt.Errorf("the bucket has %v", got)
		}
		return nil
	})
}

// A member that dies in its turn leaves a key whose lease nobody renews.
func (l *lab) testTurns(t *testing.T) {
	lease, err := l.etcd.Grant(t.Context(), 2)
	testenv.Must(t, err)
	_, err = l.etcd.Put(t.Context(), turnKey, "dead", clientv3.WithLease(lease.ID))
	testenv.Must(t, err)
	worked := 0
	for range 2 {
		testenv.Must(t, once(t.Context(), l.etcd, "a time", func() error {
			turn, err := l.etcd.Get(t.Context(), turnKey)
			if worked++; err == nil && string(turn.Kvs[0].Value) == "dead" {
				t.Error("it works in another's turn")
			}
			return err
		}))
	}
	if worked != 1 {
		t.Errorf("it worked %d times", worked)
	}
}

func TestALinkLocalEndpointIsRefused(t *testing.T) {
	for address, refused := range map[string]bool{"169.254.1.1:80": true, "[fe80::1]:80": true, "192.0.2.1:443": false} {
		if err := refuseLinkLocal("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s: %v", address, err)
		}
	}
}
