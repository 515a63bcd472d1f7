//go:build linux

package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/test/rig"
)

func TestConsole(t *testing.T) {
	s := served{rig.NewSite(t)}
	s.Run(t, "up", "--url", "https://localhost:7443", "--nat=false", "--no-wait", "-f", s.File(t, "team.yaml", teamsObjects))
	b := newBrowser(t)
	b.signIn(t, s.Site)

	t.Run("forms", func(t *testing.T) { testForms(t, s, b) })
	step(t, "a cluster is created, and watched until it is Ready", func(t *testing.T) {
		b.open(t, "")
		b.press(t, "Create cluster", http.StatusOK)
		b.shoot(t, "create")
		contains(t, b.plan(t, "name", "demo", "workers", "0", "labels", "env=test"), "demo-control-1")
		b.shoot(t, "create-plan")
		refusedWith(t, "no cluster demo")(s.Try(t, "status", "demo"))
		b.press(t, "Create cluster", http.StatusOK)
		b.shoot(t, "creating")
		b.watch(t, "#health", "Ready")
		connect(t, s.Site, "demo").readyNodes(t, 1)

		const markup = "<img src=x> & <b>shop</b>"
		s.kubectl(t, "annotate", "smc/demo", "kubernetes.io/description="+markup)
		b.watch(t, "main", markup)
		b.press(t, "Logs", http.StatusOK)
		b.watch(t, "#log", "level=")
		b.press(t, "Overview", http.StatusOK)
	})
	step(t, "it is snapshotted and restored", func(t *testing.T) {
		maps := connect(t, s.Site, "demo").api.CoreV1().ConfigMaps("default")
		put := func(name string) {
			_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
			rig.Must(t, err)
		}
		put("before")
		b.press(t, "Snapshot", http.StatusOK)
		b.shoot(t, "snapshot-plan")
		b.press(t, "Take snapshot", http.StatusOK)
		b.watch(t, "li.operation[data-phase=Succeeded]", "Snapshot")
		taken := s.kubectl(t, "get", "operations", "-o", "jsonpath={.items[*].status.snapshotName}")
		b.watch(t, "#snapshots tbody tr", taken)
		put("after")
		rig.Must(t, maps.Delete(t.Context(), "before", metav1.DeleteOptions{}))

		b.press(t, "Restore", http.StatusOK)
		b.shoot(t, "restore")
		contains(t, b.plan(t, "snapshot", taken), "Fetch", "demo-control-1", "is lost")
		b.shoot(t, "restore-plan")
		b.press(t, "Restore", http.StatusUnprocessableEntity)
		b.fill(t, "confirm", "demo")
		b.press(t, "Restore", http.StatusOK)
		b.watch(t, "li.operation[data-phase=Succeeded]", "Restore")
		b.watch(t, "#health", "Ready")
		b.shoot(t, "restored")
		maps = connect(t, s.Site, "demo").api.CoreV1().ConfigMaps("default")
		_, err := maps.Get(t.Context(), "before", metav1.GetOptions{})
		rig.Must(t, err)
		if _, err := maps.Get(t.Context(), "after", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("what was written after the snapshot is still there: %v", err)
		}
		if made := s.kubectl(t, "get", "operations", "-o", "name"); strings.Count(made, "-restore-") != 1 {
			t.Errorf("want one restore, got:\n%s", made)
		}
	})
	step(t, "a fleet upgrade is started", func(t *testing.T) {
		next, err := kubeversion.Parse(buildinfo.Kubernetes)
		rig.Must(t, err)
		next.Patch++
		b.open(t, "upgrades")
		b.press(t, "Start an upgrade", http.StatusOK)
		b.fill(t, "version", next.String(), "name", "spring", "selector", "env=test", "wave1-needsApproval", "true", "wave1-soak", "0s", "wave2-name", "", "wave3-soak", "0s")
		b.press(t, "Add a wave", http.StatusOK)
		b.wantMarked(t, http.StatusUnprocessableEntity, "leaves none", "wave3-name", "late", "wave4-soak", "0s")
		b.wantMarked(t, http.StatusUnprocessableEntity, "1% to 100%", "wave3-count", "120%")
		b.shoot(t, "upgrade-form")
		b.plan(t, "wave3-count", "50%")
		contains(t, b.text(t, "#wave-canary"), "demo", next.String(), "needs approval")
		b.shoot(t, "upgrade-plan")
		b.press(t, "Start upgrade", http.StatusOK)
		b.watch(t, "#wave-canary[data-phase=AwaitingApproval]", "demo")
		b.shoot(t, "upgrade")
		b.open(t, "upgrades")
		b.shoot(t, "upgrades")
	})
	step(t, "a viewer has no buttons, and is refused the requests behind them", func(t *testing.T) {
		s.kubectl(t, "create", "clusterrolebinding", "viewers", "--clusterrole=stockman-viewer", "--user=robot:viewer")
		const stored = "clusters,operations,jointokens,fleetupgrades"
		const specs = `jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {.metadata.deletionTimestamp}{"\n"}{end}`
		before := s.kubectl(t, "get", stored, "-o", specs)
		// These are what the administrator's own button would send.
		b.open(t, "clusters/default/demo/do/snapshot")
		sent := url.Values{"do": {"apply"}, "confirm": {"demo"}, "planned": {b.value(t, "planned")}}
		const buttons = `main :is([href*="/do/"], [href*="/new"], [href$="/import"], [href*="/skip/"], [href$="/delete"], form[method=post])`
		pages := map[string]string{"": "demo", "clusters/default/demo": "demo-control-1", "clusters/default/demo/snapshots": "demo-", "upgrades": "spring", "upgrades/default/spring": "canary"}
		wantButtons := func(want bool) {
			for page, seen := range pages {
				b.open(t, page)
				contains(t, b.text(t, "main"), seen)
				if got := b.count(t, buttons); got > 0 != want {
					t.Errorf("page %q has %d buttons:\n%s", page, got, b.text(t, "main"))
				}
			}
		}
		wantButtons(true)

		viewer := signedInRobot(t, s, "viewer")
		b.signIn(t, viewer)
		contains(t, b.text(t, ".account"), "robot:viewer")
		b.watch(t, "#clusters", "demo")
		wantButtons(false)
		paths := []string{"new", "new/yaml", "new/templates/team/edge", "import", "upgrades/new", "upgrades/default/spring/skip/demo", "upgrades/default/spring/delete"}
		for _, action := range []string{"scale", "join", "upgrade", "snapshot", "restore", "rotate", "delete"} {
			paths = append(paths, "clusters/default/demo/do/"+action)
		}
		for _, path := range paths {
			b.wantRefused(t, http.MethodGet, path, nil)
			b.wantRefused(t, http.MethodPost, path, sent)
		}
		for _, do := range []string{"pause", "resume", "approve"} {
			b.wantRefused(t, http.MethodPost, "upgrades/default/spring", url.Values{"do": {do}, "wave": {"canary"}})
		}
		b.wantRefused(t, http.MethodPost, "operations/default/"+s.kubectl(t, "get", "operations", "-o", "jsonpath={.items[0].metadata.name}")+"/cancel", nil)
		refusedWith(t, "forbidden")(viewer.Try(t, "snapshot", "create", "demo"))
		if after := s.kubectl(t, "get", stored, "-o", specs); after != before {
			t.Errorf("a viewer changed\n%s\nto\n%s", before, after)
		}
	})
	// The pause keeps the cluster from beginning, since the server has no such release.
	step(t, "the upgrade is steered", func(t *testing.T) {
		b.signIn(t, s.Site)
		b.open(t, "upgrades/default/spring")
		b.press(t, "Pause", http.StatusOK)
		b.watch(t, "#standing", "Paused")
		b.press(t, "Approve ahead", http.StatusOK)
		contains(t, s.kubectl(t, "get", "fleetupgrade/spring", "-o", "jsonpath={.spec.approvedWaveNames}"), "canary")
		b.press(t, "Skip", http.StatusOK)
		b.shoot(t, "skip")
		b.press(t, "Skip cluster", http.StatusOK)
		b.watch(t, "#member-demo", "Skipped")
		b.press(t, "Resume", http.StatusOK)
		b.watch(t, "#standing", "Succeeded")
		b.press(t, "Delete", http.StatusOK)
		b.press(t, "Delete upgrade", http.StatusOK)
		refusedWith(t, "not found")(s.Try(t, "kubectl", "--", "get", "fleetupgrade/spring"))
	})
}

// signedInRobot returns a user who has signed in to a server under that name.
func signedInRobot(t *testing.T, s served, name string) *rig.Site {
	user := laptop(t)
	user.Run(t, append(loginArgs(t, s.Site, user), "--token-file", user.File(t, "token", s.Run(t, "token", "create", "--robot", name)))...)
	return user
}
