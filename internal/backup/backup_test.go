package backup

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func newKey(t *testing.T) *age.X25519Identity {
	key, err := age.GenerateX25519Identity()
	testenv.Must(t, err)
	return key
}

func planFor(t *testing.T, state string, keys ...*age.X25519Identity) protocol.BackupPlan {
	plan := protocol.BackupPlan{Format: protocol.BackupPlanFormat, Cluster: "c-1", Epoch: 1, Version: "v1.37.2", Keys: state, Name: "prod", Retention: 5}
	for _, key := range keys {
		plan.Recipients = append(plan.Recipients, key.Recipient().String())
	}
	var err error
	plan.State, err = Seal([]byte(state), plan.Recipients)
	testenv.Must(t, err)
	return plan
}

func TestFile(t *testing.T) {
	dir, key, second := t.TempDir(), newKey(t), newKey(t)
	plan, name := planFor(t, "the state", key, second), NewName("prod", time.Now(), Ordered)
	database := append(make([]byte, 200_000), bytes.Repeat([]byte("in the clear"), 10_000)...)
	_, _ = rand.Read(database[:200_000])
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "db"), database, 0o600))
	testenv.Must(t, Write(dir, protocol.SnapshotHeader{Name: name, Reason: strings.Repeat("<", 5000)}, &plan, filepath.Join(dir, "db")))
	file, err := os.ReadFile(filepath.Join(dir, name+extension))
	testenv.Must(t, err)
	if len(file) > 220_000 || bytes.Contains(file, []byte("in the clear")) || bytes.Contains(file, []byte("the state")) {
		t.Errorf("its %d bytes are not compressed, or not encrypted", len(file))
	}
	open := func(file []byte, cluster string, key age.Identity) error {
		r, err := NewReader(bytes.NewReader(file), cluster, name)
		if err != nil {
			return err
		}
		out := filepath.Join(t.TempDir(), "db")
		state, err := r.Extract([]age.Identity{key}, out)
		if got, _ := os.ReadFile(out); err == nil && (string(state) != "the state" || !bytes.Equal(got, database)) {
			t.Error("it opens to something else")
		}
		return err
	}
	want := func(what string, err, cause error) {
		t.Helper()
		if !errors.Is(err, cause) {
			t.Errorf("%s: got %v, want %v", what, err, cause)
		}
	}
	want("the recovery key", open(file, "c-1", key), nil)
	want("a user's key", open(file, "c-1", second), nil)
	want("another key", open(file, "c-1", newKey(t)), ErrWrongKey)
	want("another cluster", open(file, "c-2", key), ErrForeign)
	want("noise", open(database, "c-1", key), ErrDamaged)
	for _, size := range []int{0, 100, block, 1000, block + headerSize, 5200, 6000, 6200, 70_000, len(file) - 1100, len(file) - 1} {
		want("a cut", open(file[:size], "c-1", key), ErrTruncated)
		if listed, _ := describe(bytes.NewReader(file[:size]), int64(size), "c-1", name); !strings.Contains(listed.Problem, "truncated") {
			t.Errorf("cut at %d, it is listed with %q", size, listed.Problem)
		}
	}
	for _, at := range []int{5400, 7000, 100_000, len(file) - 1600} {
		flipped := slices.Clone(file)
		flipped[at] ^= 1
		want("a flipped bit", open(flipped, "c-1", key), ErrDamaged)
	}
	if err := open(bytes.Replace(file, []byte(`"format":1`), []byte(`"format":2`), 1), "c-1", key); err == nil || !strings.Contains(err.Error(), "newer Stockman") {
		t.Errorf("a newer format: %v", err)
	}

	t.Run("tar, age and zstd open it", func(t *testing.T) {
		entries := tar.NewReader(bytes.NewReader(file))
		for _, name := range []string{"header.json", "state.json.age", "etcd.db.zst.age"} {
			if e, err := entries.Next(); err != nil || e.Name != name {
				t.Fatal(e, err)
			}
		}
		plain, err := age.Decrypt(entries, key)
		testenv.Must(t, err)
		unpacked, err := zstd.NewReader(plain)
		testenv.Must(t, err)
		defer unpacked.Close()
		got, err := io.ReadAll(unpacked)
		if _, end := entries.Next(); err != nil || !bytes.Equal(got, database) || !errors.Is(end, io.EOF) {
			t.Error(len(got), err, end)
		}
	})
}

func TestRetention(t *testing.T) {
	var list []protocol.StoredSnapshot
	for i, kind := range []Kind{Ordered, Scheduled, Scheduled, Scheduled, Scheduled, Scheduled} {
		list = append(list, protocol.StoredSnapshot{SnapshotHeader: protocol.SnapshotHeader{Name: NewName("prod", time.Unix(int64(i), 0), kind)}})
	}
	list[4].Problem = "truncated"
	for fresh, want := range map[int][]string{5: {list[2].Name, list[1].Name}, 1: {list[4].Name, list[3].Name, list[2].Name}} {
		if got := expired(list, 2, list[fresh].Name); !slices.Equal(got, want) {
			t.Errorf("with %d just taken: %v expire, want %v", fresh, got, want)
		}
	}
}

func TestNamesSortByTimeAlone(t *testing.T) {
	if older, newer := NewName("z-z", time.Unix(9, 0), Scheduled), NewName("a", time.Unix(10, 0), Ordered); Compare(older, newer) >= 0 || Compare("", older) >= 0 {
		t.Errorf("%s is not before %s", older, newer)
	}
}

func TestSchedule(t *testing.T) {
	from := time.Date(2026, 3, 1, 7, 10, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{"0 */6 * * *": "12:00", "@daily": "00:00", "@every 20m": "06:20"} {
		schedule, err := ParseSchedule(text)
		if testenv.Must(t, err); schedule.Next(from).UTC().Format("15:04") != want {
			t.Errorf("%s: next is %v, want %s UTC", text, schedule.Next(from).UTC(), want)
		}
	}
	for _, text := range []string{"", "TZ=", "CRON_TZ=UTC 0 0 * * *", "0 0 30 2 *", "* * * * * *", "often"} {
		if _, err := ParseSchedule(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
