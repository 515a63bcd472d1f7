package admission

import (
	"net/http"
	"strings"
	"testing"
)

const aFleet = "clusterSelector: {matchLabels: {env: prod}}, kubernetesVersion: v1.34.2, waves: [{name: canary, count: 1}, {name: rest}]"

func fleetWith(old, now string) string {
	return manifest("FleetUpgrade", "spring", strings.Replace(aFleet, old, now, 1))
}

func TestAFleetUpgradeIsChecked(t *testing.T) {
	for _, c := range []struct{ old, now, want string }{
		{"v1.34.2", "'1.34'", ""},
		{"v1.34.2", "v1.34.2+rke2r2", ""},
		{"v1.34.2", "latest", "spec.kubernetesVersion: "},
		{"v1.34.2", "v1.34.2-gke.1", "is not a version for a fleet"},
		{"v1.34.2", "v1.34+k3s1", "is not a version for a fleet"},
		{"env: prod", "env: 'a b'", "spec.clusterSelector: "},
		{"count: 1", "count: 0", "write a count from 1"},
		{"count: 1", "selector: {}", "leaves none for wave"},
		{"count: 1", "selector: {matchExpressions: [{key: a, operator: Is}]}", "spec.waves[0].selector: "},
		{"waves:", "approvedWaveNames: [last], waves:", "name one of canary, rest"},
		{"waves:", "skippedClusterNames: [A], waves:", "spec.skippedClusterNames[0]: "},
	} {
		if errs := check(t, parse(t, fleetWith(c.old, c.now))).Errors; c.want == "" {
			wantFindings(t, errs)
		} else {
			wantFindings(t, errs, c.want)
		}
	}
}

func TestWhatAFleetWasChosenByIsKept(t *testing.T) {
	for _, c := range []struct{ old, now, refused string }{
		{"count: 1", "count: 1, concurrency: 3, soak: 1h, needsApproval: true", ""},
		{"waves:", "paused: true, workloads: [{kind: DaemonSet, namespace: a, name: b}], waves:", ""},
		{"count: 1", "count: 2", "spec.waves"},
		{", {name: rest}", "", "spec.waves"},
		{"prod", "dev", "spec.clusterSelector"},
		{"v1.34.2", "v1.34.3", "spec.kubernetesVersion"},
	} {
		answer := ask(t, store{}, fleetWith("", ""), fleetWith(c.old, c.now))
		if answer.Allowed != (c.refused == "") || !answer.Allowed && !strings.HasPrefix(answer.Result.Message, c.refused+": ") {
			t.Errorf("%+v: %v", c, answer.Result)
		}
	}
}

func TestAFleetUpgradeNeedsTheRightToUpdateEveryCluster(t *testing.T) {
	for _, old := range []string{"", fleetWith("waves:", "paused: true, waves:")} {
		if answer := ask(t, store{denied: "update clusters/"}, old, fleetWith("", "")); answer.Allowed || answer.Result.Code != http.StatusForbidden {
			t.Errorf("from %q: %v", old, answer.Result)
		}
	}
}
