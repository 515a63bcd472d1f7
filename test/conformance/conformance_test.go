//go:build linux

// Package conformance runs Kubernetes' own conformance tests on a cluster of local
// machines. Run it with "make conformance", which builds them first.
package conformance

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/registry"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/s3"
)

var (
	focus = flag.String("focus", "", "run only the conformance tests whose names match this regular expression")
	procs = flag.Int("procs", 8, "how many of the parallel tests run at once")
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// cluster has Stockman's defaults, but for the mirror and for leases that outlast a busy
// spell of the host. Some tests need two workers.
const cluster = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: conformance}
spec:
  selfManaged:
    registries: [{name: %s, mirrors: [%q]}]
    components:
      controllerManager: &patient {extraArgs: {leader-elect-lease-duration: 120s, leader-elect-renew-deadline: 100s}}
      scheduler: *patient
    pools:
    - {name: control, roles: [etcd, control-plane], local: {}}
    - {name: work, roles: [worker], count: 2, local: {}}
`

// A part is the tests that upstream marks as serial, or all the others.
type part struct {
	name, labels string
	serial       bool
}

var parts = []part{{"parallel", "Conformance && !Serial", false}, {"serial", "Conformance && Serial", true}}

// built returns the path of something that scripts/conformance-suite makes.
func built(names ...string) string {
	return rig.Path("bin", "conformance", filepath.Join(names...))
}

// TestConformance has a subtest for each part. Either can run alone.
func TestConformance(t *testing.T) {
	if os.Getenv("STOCKMAN_SOAK") != "1" {
		t.Skip(`run it with "make conformance"`)
	}
	chosen, err := regexp.Compile(*focus)
	rig.Must(t, err)
	site := rig.NewSite(t)
	listed := listTests(t, site, chosen)

	// The reports outlast the test.
	reports := filepath.Join(os.TempDir(), "stockman-conformance-"+time.Now().Format("20060102-150405.000"))
	rig.Must(t, os.Mkdir(reports, 0o755))
	t.Logf("the suite's logs and reports go to %s", reports)
	defer func() {
		if t.Failed() {
			site.Run(t, "support-bundle", "--tail=-1", "-o", filepath.Join(reports, "support.tar.gz"))
		}
	}()

	mirror := registry.Start(t, s3.Address(t), registry.Options{})
	pushImages(t, site, mirror)
	// It ends by itself if the cluster stalls, and on a busy host it outlasts rig.Patience.
	up := exec.CommandContext(t.Context(), rig.Program(t, "stockman"), "up", "-f", site.File(t, "cluster.yaml", fmt.Sprintf(cluster, upstream, mirror.URL)))
	up.Env = site.Environment()
	_, err = rig.Output(up)
	rig.Must(t, err)
	kubeconfig := site.File(t, "kubeconfig", site.Run(t, "kubeconfig", "conformance", "--direct"))

	var total tally
	for _, p := range parts {
		if len(listed[p.serial]) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			began := time.Now()
			ended := p.run(t, site, kubeconfig, reports)
			counts := judge(t, listed[p.serial], filepath.Join(reports, p.name+".json"))
			// A test that is not runnable makes ginkgo fail too.
			if ended != nil && (t.Failed() || counts.notRunnable == 0) {
				t.Errorf("ginkgo: %v: see %s.log", ended, filepath.Join(reports, p.name))
			}
			t.Logf("%s, in %s", counts, time.Since(began).Round(time.Second))
			total.passed += counts.passed
			total.failed += counts.failed
			total.notRunnable += counts.notRunnable
			total.notRun += counts.notRun
		})
	}
	t.Logf("in all: %s", total)
}

// run has ginkgo run the part's tests, each once, and write NAME.log, NAME.json and NAME.xml.
func (p part) run(t *testing.T, site *rig.Site, kubeconfig, reports string) error {
	args := []string{
		built("ginkgo"), "--no-color", "-v", "--silence-skips", "--label-filter=" + p.labels,
		"--output-dir=" + reports, "--json-report=" + p.name + ".json", "--junit-report=" + p.name + ".xml",
	}
	if *focus != "" {
		args = append(args, "--focus="+*focus)
	}
	if !p.serial {
		args = append(args, "--procs="+strconv.Itoa(*procs))
	}
	if deadline, ok := t.Deadline(); ok {
		const toReport = 3 * time.Minute
		args = append(args, "--timeout="+max(time.Until(deadline)-toReport, time.Second).String())
	}
	args = append(args, built("e2e.test"), "--", "--kubeconfig="+kubeconfig, "--kubectl-path="+built("kubectl"))

	log, err := os.Create(filepath.Join(reports, p.name+".log"))
	rig.Must(t, err)
	// Each of the suite's threads would otherwise get as much of the processor as a whole machine.
	cmd := exec.CommandContext(t.Context(), "nice", append([]string{"-n", "5"}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = site.Environment(), log, log
	return errors.Join(cmd.Run(), log.Close())
}
