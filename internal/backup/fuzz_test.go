package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func TestAKeyReadsHoweverItWasSaved(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	testenv.Must(t, err)
	text := "# a comment\r\n" + key.String() + " \r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testenv.Must(t, err)
	for _, saved := range []string{text, "\ufeff" + text, wide, "  " + key.String()} {
		if keys, err := ParseKeys(saved); err != nil || keys[0].(*age.X25519Identity).String() != key.String() {
			t.Errorf("%.20q: %v", saved, err)
		}
	}
}

// However a snapshot's file is overwritten or cut, it gives its own state and database, or an error.
func FuzzSnapshot(f *testing.F) {
	dir, state, database := f.TempDir(), []byte("state"), bytes.Repeat([]byte("database"), 100)
	key, err := age.GenerateX25519Identity()
	if err != nil {
		f.Fatal(err)
	}
	plan := &protocol.BackupPlan{Cluster: "c-1", Recipients: []string{key.Recipient().String()}}
	plan.State, err = Seal(state, plan.Recipients)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "db"), database, 0o600), Write(dir, protocol.SnapshotHeader{Name: "s"}, plan, filepath.Join(dir, "db")))
	whole, readErr := os.ReadFile(filepath.Join(dir, "s"+extension))
	if err := errors.Join(err, readErr); err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0), []byte{}, uint16(0))
	for at := 0; at < len(whole); at += block {
		f.Add(uint16(at+20), []byte("9"), uint16(0))
		f.Add(uint16(0), []byte{}, uint16(at+1))
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte, cut uint16) {
		file := slices.Clone(whole)
		copy(file[int(at)%len(file):], patch)
		file = file[:len(file)-int(cut)%len(file)]
		var gotState []byte
		path := filepath.Join(t.TempDir(), "db")
		r, err := NewReader(bytes.NewReader(file), "c-1", "s")
		if err == nil {
			gotState, err = r.Extract([]age.Identity{key}, path)
		}
		got, _ := os.ReadFile(path)
		if err == nil && (!bytes.Equal(got, database) || !bytes.Equal(gotState, state)) || err != nil && bytes.Equal(file, whole) {
			t.Fatalf("got the state %q, %d bytes of database, and %v", gotState, len(got), err)
		}
	})
}

// A schedule that is accepted moves on, and a name that is accepted stays in its folder.
func FuzzScheduleAndName(f *testing.F) {
	for _, seed := range []string{"0 */6 * * *", "@every 1h", "@every -1s", "@daily", "0 0 31 2 *", "TZ=", "", "c-20300101-000000-ordered-abcde"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		if schedule, err := ParseSchedule(text); err == nil && !schedule.Next(now).After(now) {
			t.Fatalf("after %v comes %v", now, schedule.Next(now))
		}
		if taken, _, ok := ParseName(text); ok && (strings.ContainsAny(text, "/.\n") || stampOf(text) != taken.Format(stamp)) {
			t.Fatalf("it is taken for a name, of %v", taken)
		}
	})
}
