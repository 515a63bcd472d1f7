package testenv

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) { os.Exit(Isolated(m)) }

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.outcome = "fail: " + fmt.Sprintf(format, args...)
}
func (r *recorder) Skipf(format string, args ...any) {
	r.outcome = "skip: " + fmt.Sprintf(format, args...)
}

func TestWithoutRoot(t *testing.T) {
	for ci, want := range map[string]string{"": "skip: SKIPPED", "true": "fail: "} {
		t.Setenv("CI", ci)
		r := &recorder{TB: t}
		needRoot(r, false)
		if !strings.HasPrefix(r.outcome, want) {
			t.Errorf("CI=%s: got %q, want %q", ci, r.outcome, want)
		}
	}
}

func TestEventually(t *testing.T) {
	tries := 0
	Eventually(t, time.Minute, "the third try", func() error {
		if tries++; tries < 3 {
			return errors.New("too early")
		}
		return nil
	})
	if tries != 3 {
		t.Errorf("tried %d times, want 3", tries)
	}

	r := &recorder{TB: t}
	Eventually(r, time.Millisecond, "rain", func() error { return errors.New("still dry") })
	if want := "fail: waited 1ms for rain: still dry"; r.outcome != want {
		t.Errorf("got %q, want %q", r.outcome, want)
	}
}
