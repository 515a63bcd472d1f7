//go:build linux

package podnet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func TestPodsPassAForwardPolicyOfDrop(t *testing.T) {
	testenv.NeedRoot(t)
	rulesAfter := func(script string) string {
		testenv.Must(t, exec.Command("sh", "-ec", script).Run())
		for range 2 {
			testenv.Must(t, stack{family: ipv4, pods: "10.42.0.0/16"}.allowForwarding(t.Context()))
		}
		rules, err := exec.Command("iptables", "-S").Output()
		testenv.Must(t, err)
		return string(rules)
	}
	if rules := rulesAfter(""); strings.Contains(rules, forwardChain) {
		t.Errorf("a host that drops nothing has:\n%s", rules)
	}
	const want = `-N STOCKMAN-FORWARD
-A FORWARD -d 192.0.2.1/32 -j DROP
-A FORWARD -j STOCKMAN-FORWARD
-A STOCKMAN-FORWARD -s 10.42.0.0/16 -j ACCEPT
-A STOCKMAN-FORWARD -d 10.42.0.0/16 -j ACCEPT
`
	if rules := rulesAfter("iptables -P FORWARD DROP; iptables -A FORWARD -d 192.0.2.1 -j DROP"); !strings.HasSuffix(rules, want) {
		t.Errorf("got:\n%swant:\n%s", rules, want)
	}
}

func TestOurFileComesFirstFromTheStartAndIsNeverEmptied(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "10-stockman.conflist")
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "87-podman-bridge.conflist"), nil, 0o600))
	testenv.Must(t, holdPlace(path))
	_, err := os.Stat(path)
	testenv.Must(t, err)
	run := t.TempDir()
	testenv.Must(t, writeCNIConfig(path, run, []stack{{own: "10.42.0.0/24"}}, 1450))
	testenv.Must(t, holdPlace(path))
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), "10.42.0.0/24") {
		t.Errorf("it holds %q", text)
	}
	testenv.Must(t, os.RemoveAll(run))
	testenv.Must(t, holdPlace(path))
	_, err = os.Lstat(path)
	testenv.Must(t, err)
	if text, err := os.ReadFile(path); err == nil {
		t.Errorf("after a reboot it holds %q", text)
	}
}
