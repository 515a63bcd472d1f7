//go:build linux

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/home"
)

func template(t *testing.T, args ...string) (string, error) {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") == "" {
		t.Skip("SKIPPED: this needs helm")
	}
	args = append([]string{"template", "stockman", "stockman", "--kube-version=1.33.0", "-n", "stockman-system", "--set=url=https://stockman.example.com"}, args...)
	out, err := exec.CommandContext(t.Context(), "helm", args...).CombinedOutput()
	return string(out), err
}

// rendered returns the chart's objects of one kind.
func rendered[T any](t *testing.T, kind string, args ...string) (objects []T) {
	out, err := template(t, args...)
	if err != nil {
		t.Fatal(out)
	}
	for document := range strings.SplitSeq(out, "\n---\n") {
		var head metav1.TypeMeta
		var object T
		if err := yaml.Unmarshal([]byte(document), &head); err != nil {
			t.Fatal(err)
		} else if head.Kind != kind {
			continue
		} else if err := yaml.UnmarshalStrict([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

func TestTheChartsRightsCoverEveryDefinitionAndNoWorkload(t *testing.T) {
	definitions, err := crds.All()
	for _, dialect := range home.Dialects {
		more, problem := crds.Of(dialect)
		if definitions = append(definitions, more...); err != nil || problem != nil {
			t.Fatal(err, problem)
		}
	}
	var want, got []string
	for _, crd := range definitions {
		want = append(want, crd.Name)
	}
	for _, role := range rendered[rbacv1.ClusterRole](t, "ClusterRole") {
		for _, rule := range role.Rules {
			if slices.Equal(rule.Resources, []string{"customresourcedefinitions"}) {
				if got = append(got, rule.ResourceNames...); slices.Contains(rule.Verbs, "delete") {
					t.Error("it may delete a definition")
				}
			}
			for _, word := range []string{"*", "bind", "escalate", "pods", "nodes", "apps"} {
				if rule.APIGroups[0] != "stockman.dev" && slices.Contains(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), word) {
					t.Errorf("%s has %s in %v", role.Name, word, rule)
				}
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("it may install %v, and has %v", got, want)
	}
}

func TestTheServerTakesTheChartsSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.yaml")
	const odd = `/mnt/a: "b" #{{c}}`
	text := rendered[corev1.ConfigMap](t, "ConfigMap", "--set-literal=settings.ssh-agent="+odd)[0].Data["server.yaml"]
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := home.DefaultSettings().With(map[string]string{home.ConfigFlag: path})
	if err != nil || s.StoreKubeconfig != home.InCluster || s.LocalMachines || s.SSHAgent != odd {
		t.Errorf("%+v: %v", s, err)
	}
}

func TestTheChartNamesWhatIsWrongWithItsValues(t *testing.T) {
	for arg, want := range map[string]string{
		"--set=url=": "set url to", "--namespace=other": "--namespace stockman-system", "--set=settings.listen=:1": "the chart sets listen", "--set=replica=2": "replica",
	} {
		if out, err := template(t, arg); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: %v: %.300s", arg, err, out)
		}
	}
}
