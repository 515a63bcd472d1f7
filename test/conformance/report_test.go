//go:build linux

package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/test/rig"
)

// ask runs the suite with a flag that has it print a list.
func ask(t *testing.T, site *rig.Site, flag string) string {
	out, err := rig.Output(site.Command(t, built("e2e.test"), flag))
	rig.Must(t, err)
	return out
}

// listTests returns the chosen names in upstream's list of conformance tests, by whether they are serial.
func listTests(t *testing.T, site *rig.Site, chosen *regexp.Regexp) map[bool][]string {
	var tests []struct {
		Codename string `json:"codename"`
	}
	rig.Must(t, yaml.Unmarshal([]byte(ask(t, site, "-list-conformance-tests")), &tests))
	names := map[bool][]string{}
	for _, test := range tests {
		if serial := strings.Contains(test.Codename, "[Serial]"); chosen.MatchString(test.Codename) {
			names[serial] = append(names[serial], test.Codename)
		}
	}
	if len(names) == 0 {
		t.Fatalf("none of the %d conformance tests has a name that matches %q", len(tests), chosen)
	}
	return names
}

// A result is what ginkgo's JSON report says of one test.
type result struct {
	ContainerHierarchyTexts []string
	LeafNodeText            string
	State                   string
	Failure                 struct{ Message string }
}

func (r result) name() string {
	return strings.Join(r.ContainerHierarchyTexts, " ") + " " + r.LeafNodeText
}

// unrunnable has the tests that look for something that only upstream's images have. They
// are run all the same, and excused only if they fail with the sign of our stand-in.
var unrunnable = []struct{ test, sign, reason string }{
	{"ImageVolume should succeed with pod and pull policy of Always", `NAME="Debian GNU/Linux"`, "it wants an image of Alpine Linux"},
	{"busybox container should not write to root filesystem", "line 1: /file: Read-only file system", "it wants the error in the words of busybox's own shell"},
}

// excuse returns why the test cannot pass on these images, or nothing.
func (r result) excuse() string {
	for _, u := range unrunnable {
		if r.State == "failed" && strings.Contains(r.name(), u.test) && strings.Contains(r.Failure.Message, u.sign) {
			return u.reason
		}
	}
	return ""
}

type tally struct{ passed, failed, notRunnable, notRun int }

func (c tally) String() string {
	return fmt.Sprintf("of %d tests, %d passed, %d failed, %d are not runnable and %d did not run",
		c.passed+c.failed+c.notRunnable+c.notRun, c.passed, c.failed, c.notRunnable, c.notRun)
}

// judge holds a report to upstream's list. A test that skips itself, or is never reached, fails the run too.
func judge(t *testing.T, listed []string, report string) tally {
	text, err := os.ReadFile(report)
	rig.Must(t, err)
	var suites []struct{ SpecReports []result }
	rig.Must(t, json.Unmarshal(text, &suites))
	results := map[string]result{}
	for _, suite := range suites {
		for _, r := range suite.SpecReports {
			results[r.name()] = r
		}
	}
	var counts tally
	for _, name := range listed {
		switch r, found := results[name]; {
		case !found || r.State == "skipped":
			counts.notRun++
			t.Errorf("did not run: %s %.500s", name, r.Failure.Message)
		case r.excuse() != "":
			counts.notRunnable++
			t.Logf("not runnable, since %s: %s", r.excuse(), name)
		case r.State != "passed":
			counts.failed++
			t.Errorf("%s: %s\n%.500s", r.State, name, r.Failure.Message)
		default:
			counts.passed++
		}
	}
	return counts
}
