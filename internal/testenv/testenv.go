// Package testenv lets tests use the real kernel without touching their host.
package testenv

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"time"
)

// NeedRoot skips a test that cannot run as root on Linux, and says so loudly.
// Where the variable CI is set it fails the test instead.
func NeedRoot(t testing.TB) {
	t.Helper()
	needRoot(t, runtime.GOOS == "linux" && os.Geteuid() == 0)
}

func needRoot(t testing.TB, isRoot bool) {
	t.Helper()
	switch {
	case isRoot:
	case os.Getenv("CI") != "":
		t.Fatalf("%s needs root on Linux, and CI may not skip it", t.Name())
	default:
		t.Skipf("SKIPPED WITHOUT ROOT: %s needs root on Linux; run it with sudo", t.Name())
	}
}

// Failer is what a testing.TB and a rapid.T have in common.
type Failer interface {
	Helper()
	Fatal(...any)
}

// Must ends the test on an error.
func Must(t Failer, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it succeeds. After timeout it fails the test
// with what was awaited and check's last error.
func Eventually(t testing.TB, timeout time.Duration, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", timeout, what, err)
			return
		}
		time.Sleep(pause)
	}
}
