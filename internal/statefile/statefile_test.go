package statefile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
)

func TestWriteIsPrivateAndLeavesAnEqualFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	write := func(content string) fs.FileInfo {
		t.Helper()
		testenv.Must(t, statefile.Write(path, []byte(content)))
		info, err := os.Stat(path)
		testenv.Must(t, err)
		if text, _ := os.ReadFile(path); string(text) != content || info.Mode() != 0o600 {
			t.Errorf("it holds %q with mode %v", text, info.Mode())
		}
		return info
	}
	if first := write("a"); !os.SameFile(first, write("a")) || os.SameFile(first, write("b")) {
		t.Error("it should be replaced exactly when it changes")
	}
	testenv.Must(t, os.Chmod(path, 0o644))
	write("b")
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var v struct{ N int }
	if err := statefile.Load(path, 2, &v); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	for text, want := range map[string]string{
		`{"format": 3, "n": 1}`: "written by a newer Stockman", `{"n": 1}`: "damaged", `{"format": 2, "n": "x"}`: "damaged", `{"format": 2,`: "damaged",
	} {
		testenv.Must(t, statefile.Write(path, []byte(text)))
		if err := statefile.Load(path, 2, &v); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	testenv.Must(t, statefile.Save(path, map[string]int{"format": 2, "n": 7}))
	if err := statefile.Load(path, 2, &v); err != nil || v.N != 7 {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestKeyIsMadeOnceAndNeverOverADamagedOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	_, first, err := statefile.Key(path)
	testenv.Must(t, err)
	if _, again, err := statefile.Key(path); err != nil || !bytes.Equal(first, again) {
		t.Errorf("the key changed: %v", err)
	}
	testenv.Must(t, statefile.Write(path, first[:40]))
	if _, _, err := statefile.Key(path); err == nil {
		t.Error("a damaged key gave no error")
	}
}

// A lock belongs to a process, so the test binary is run again to try one.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "try" {
		holder, _ := statefile.Holder(os.Args[2])
		_, err := statefile.Lock(os.Args[2])
		fmt.Print(holder, err)
		return
	}
	os.Exit(m.Run())
}

func TestLockKeepsOtherProcessesOut(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	expect := func(holder int, want error) {
		t.Helper()
		if out, err := exec.Command(os.Args[0], "try", dir).Output(); err != nil || string(out) != fmt.Sprint(holder, want) {
			t.Errorf("another process says %q (%v), want %d %v", out, err, holder, want)
		}
	}
	expect(0, nil)
	lock, err := statefile.Lock(dir)
	testenv.Must(t, err)
	expect(os.Getpid(), statefile.ErrLocked)
	testenv.Must(t, lock.Close())
	expect(0, nil)
}
