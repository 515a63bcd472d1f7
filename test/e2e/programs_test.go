//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/test/rig"
)

// TestBuiltInPrograms guards against one program's initialisation breaking another.
func TestBuiltInPrograms(t *testing.T) {
	kubernetes := "Kubernetes " + buildinfo.Kubernetes
	for command, want := range map[string]string{
		"kube-apiserver --version": kubernetes, "kube-controller-manager --version": kubernetes, "kube-scheduler --version": kubernetes,
		"kubelet --version": kubernetes, "kube-proxy --version": kubernetes, "kubectl version --client": buildinfo.Kubernetes,
		"etcd --version": "etcd Version: 3.", "etcdctl version": "etcdctl version: 3.", "etcdutl version": "etcdutl version: 3.",
		"containerd --version": "containerd", "ctr --version": "ctr", "metrics-server --help": "--kubelet-port",
	} {
		out, err := rig.Output(exec.CommandContext(t.Context(), rig.Program(t, "stockman-kube"), strings.Fields(command)...))
		rig.Must(t, err)
		contains(t, out, want)
	}
}

// TestOfflineCommands covers what needs no server.
func TestOfflineCommands(t *testing.T) {
	bin := filepath.Dir(rig.Program(t, "stockman"))
	testscript.Run(t, testscript.Params{Dir: "testdata/cli", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+":"+os.Getenv("PATH"))
		env.Setenv("STOCKMAN_HOME", filepath.Join(env.WorkDir, "state"))
		return nil
	}})
}
