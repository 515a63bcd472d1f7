package salvage

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/membershippb"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"stockman.dev/stockman/internal/testenv"
)

const peer = "unix://peer:0"

func emptyDatabase(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "db")
	db := backend.NewDefaultBackend(quiet, path)
	db.BatchTx().LockOutsideApply()
	for _, bucket := range schema.AllBuckets {
		db.BatchTx().UnsafeCreateBucket(bucket)
	}
	db.BatchTx().Unlock()
	testenv.Must(t, db.Close())
	return path
}

func TestTheRevisionIsRaisedAndNeverLowered(t *testing.T) {
	path := emptyDatabase(t)
	for _, step := range []struct{ least, want int64 }{{500, 500}, {700, 700}, {3, 701}} {
		testenv.Must(t, renew(path, step.least))
		db := backend.NewDefaultBackend(quiet, path)
		db.ReadTx().RLock()
		got, _ := mvcc.UnsafeReadScheduledCompact(db.ReadTx())
		db.ReadTx().RUnlock()
		if testenv.Must(t, db.Close()); got != step.want {
			t.Errorf("asked for %d, it came to %d", step.least, got)
		}
	}
}

// The member lost power in the middle of a write to its log, and before it had put the
// leader's database in place of its own.
func TestACopyHasEveryWholeWrite(t *testing.T) {
	dir := t.TempDir()
	member, copied := filepath.Join(dir, "member"), filepath.Join(t.TempDir(), "copy")
	testenv.Must(t, snapshot.NewV3(quiet).Restore(snapshot.RestoreConfig{
		SnapshotPath: emptyDatabase(t), SkipHashCheck: true, OutputDataDir: dir, Name: "m", PeerURLs: []string{peer}, InitialCluster: "m=" + peer,
	}))
	var writes [][]byte
	for _, request := range []*etcdserverpb.InternalRaftRequest{
		{ClusterMemberAttrSet: &membershippb.ClusterMemberAttrSetRequest{}},
		{Put: &etcdserverpb.PutRequest{Key: []byte("whole")}},
		{Put: &etcdserverpb.PutRequest{Key: []byte("torn"), Value: bytes.Repeat([]byte("x"), 4096)}},
	} {
		data, err := proto.Marshal(request)
		testenv.Must(t, err)
		writes = append(writes, data)
	}
	testenv.Must(t, commit(filepath.Join(member, "wal"), writes))
	wal, err := os.OpenFile(filepath.Join(member, "wal", "0000000000000000-0000000000000000.wal"), os.O_WRONLY, 0)
	testenv.Must(t, err)
	_, err = wal.WriteAt(make([]byte, 8192), 2048)
	testenv.Must(t, errors.Join(err, wal.Close()))
	db := filepath.Join(member, "snap", "db")
	testenv.Must(t, errors.Join(os.Rename(db, filepath.Join(member, "snap", "0000000000000001.snap.db")), os.Rename(emptyDatabase(t), db)))

	var out strings.Builder
	if testenv.Must(t, Main([]string{"inspect", member}, &out)); out.String() != `{"index":3,"term":1}`+"\n" {
		t.Errorf("the log ends at %s", &out)
	}
	inUse := backend.NewDefaultBackend(quiet, db)
	if err := copyMember(member, copied, "m", peer); err == nil || !strings.Contains(err.Error(), "no etcd may be using") {
		t.Errorf("a copy of a database in use: %v", err)
	}
	testenv.Must(t, errors.Join(inUse.Close(), copyMember(member, copied, "m", peer)))
	log, err := readLog(filepath.Join(copied, "member"))
	if testenv.Must(t, err); len(log.entries) != 1 || !bytes.Equal(log.entries[0].Data, writes[1]) {
		t.Errorf("the copy's log is %v", log.entries)
	}
}
