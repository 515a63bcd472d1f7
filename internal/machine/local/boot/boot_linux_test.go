package boot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogKeepsOnlyTheLatestOutput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := openLog(path, 6)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 10 {
		if _, err := fmt.Fprintln(log, i); err != nil {
			t.Fatal(err)
		}
	}
	for file, want := range map[string]string{path + ".1": "6\n7\n8\n", path: "9\n"} {
		if got, err := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", file, got, err, want)
		}
	}
}

func TestMainExplainsItselfToAUser(t *testing.T) {
	for _, args := range [][]string{nil, {"--help"}, {StepSetUp}, {StepEnter}} {
		if err := Main(args); err == nil || !strings.Contains(err.Error(), "stockman machine add") {
			t.Errorf("%q: got %v, want advice", args, err)
		}
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	err := Main([]string{StepEnter, `{"Format": 2}`, "true"})
	if err == nil || !strings.Contains(err.Error(), "from the same version") {
		t.Errorf("got %v, want a refusal", err)
	}
}
