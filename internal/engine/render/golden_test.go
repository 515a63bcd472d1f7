package render_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

var update = flag.Bool("update", false, "rewrite the golden hashes")

const goldenPath = "testdata/hashes.txt"

func TestGoldenHashes(t *testing.T) {
	var got strings.Builder
	line := func(title string, config protocol.NodeConfig) {
		got.WriteString(title + ":")
		for _, p := range config.Processes {
			fmt.Fprintf(&got, " %s=%.8s", p.Name, config.ProcessHash(p))
		}
		got.WriteString("\n")
	}
	fmt.Fprintf(&got, "revision %d\n", render.Revision)
	for _, version := range []string{"v1.25.16", "v1.34.1", "v1.37.2"} {
		for _, roles := range roleMixes {
			line(version+" "+roles.String(), newSite(version, roles).config())
		}
		s := newSite(version, allRoles)
		s.machine.Report.Host.Systemd = true
		line(version+" systemd", s.config())
		s = newSite(version, allRoles)
		s.machine.Report.Host.SharedKernel, s.machine.Report.Host.NoResourceControl = true, true
		line(version+" local", s.config())
	}
	s := newSite("v1.37.2", allRoles)
	s.spec.API.VirtualIP = "192.0.2.10"
	line("virtual IP", s.config())
	line("store", storeConfig())

	if *update {
		if err := os.WriteFile(goldenPath, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(goldenPath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Fields(string(want)), strings.Fields(got.String())); diff != "" {
		t.Errorf(`guarantee "intent" is broken: a process's hash has changed (-golden +now):
%s
An agent restarts a process exactly when its hash changes, so upgrading to this
Stockman would restart it in every cluster, though no user asked for that. Raise
render.Revision and make the change only for pins of the new revision. If no
release has these hashes yet, run this test with -update.`, diff)
	}
}
