package admission

import (
	"context"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// Get knows the Machines, and three Clusters, each named for its kind.
func (s store) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, held := range s.machines {
		if m, ok := into.(*v1.Machine); ok && client.ObjectKeyFromObject(&held) == key {
			*m = held
			return nil
		}
	}
	spec, held := map[string]v1.ClusterSpec{"imported": {Imported: &v1.Imported{}}, "made": {SelfManaged: &v1.SelfManaged{}}, "hosted": {EKS: &v1.EKS{}}}[key.Name]
	if cluster, ok := into.(*v1.Cluster); ok && held {
		cluster.Spec = spec
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func withAgent(agent string) string {
	return manifest("Cluster", "c", "imported: {agent: {"+agent+"}}")
}

func TestImportedSettings(t *testing.T) {
	for text, want := range map[string]string{
		manifest("Cluster", "c", "imported: {}, selfManaged: {}"):                                "exactly one kind",
		manifest("Cluster", "c", "kubernetesVersion: latest, imported: {}"):                      "not a Kubernetes version",
		manifest("Cluster", "c", "kubernetesVersion: v1.33, imported: {readOnly: true}"):         "cannot be upgraded",
		manifest("Cluster", "a.b", "imported: {}"):                                               "cannot be a cluster's name",
		manifest("Cluster", "c", "imported: {endpoint: 'https://u:hunter2@api'}"):                "imported.endpoint",
		manifest("Cluster", "c", "imported: {kubeconfigSecretKeyRef: {name: a/b, key: k}}"):      "kubeconfigSecretKeyRef.name",
		manifest("Cluster", "c", "imported: {kubeconfigSecretKeyRef: {name: a, key: k/}}"):       "kubeconfigSecretKeyRef.key",
		withAgent("serverURL: 'https://gateway/path'"):                                           "agent.serverURL",
		withAgent("image: Upper/Case"):                                                           "not an image reference",
		withAgent("env: [{name: https_proxy, value: 'http://u:hunter2@proxy'}]"):                 "envSecretRef",
		withAgent("env: [{name: STOCKMAN_IMPORT}]"):                                              "Stockman's own",
		withAgent("pullSecretRef: {name: a/b}"):                                                  "cannot be a Secret's name",
		withAgent("tolerations: [{key: a, operator: Exists, value: b}]"):                         "cannot go with Exists",
		withAgent("tolerations: [{effect: NoSchedule}]"):                                         "not a taint's key",
		withAgent("affinity: {nodeAfinity: {}}"):                                                 `unknown field "nodeAfinity"`,
		withAgent("resources: {requests: {memory: 1Gi}, limits: {memory: 1Mi}}"):                 "below its request",
		withAgent("disruptionBudget: {}"):                                                        "exactly one limit",
		withAgent("disruptionBudget: {minAvailable: half}"):                                      "is not a limit",
		manifest("Cluster", "c", "kubernetesVersion: v1.24.9+k3s1, imported: {readOnly: false}"): "",
		withAgent("replicas: 2, disruptionBudget: {minAvailable: 50%}, resources: {limits: {cpu: 1}}, tolerations: [{operator: Exists}], affinity: {podAffinity: {}}"): "",
	} {
		t.Run(want, func(t *testing.T) {
			report := check(t, parse(t, text))
			wantFindings(t, report.Warnings)
			if want == "" {
				wantFindings(t, report.Errors)
			} else if wantFindings(t, report.Errors, want); len(report.Errors) > 0 && strings.Contains(report.Errors[0].Message, "hunter2") {
				t.Error("it quotes a password: ", report.Errors)
			}
		})
	}
	wantFindings(t, check(t, parse(t, withAgent("disruptionBudget: {minAvailable: 1}"))).Warnings, "a drain of its node never ends")
}

func TestAnImportsKubeconfigTakesTheRightToReadIt(t *testing.T) {
	with := func(spec v1.Imported) needs {
		spec.KubeconfigSecretKeyRef = &v1.SecretKeyRef{Name: "admin", Key: "value"}
		return needsOf(&v1.Cluster{Spec: v1.ClusterSpec{Imported: &spec}})
	}
	first, moved, other := with(v1.Imported{}), with(v1.Imported{Endpoint: "https://api"}), with(v1.Imported{Agent: v1.ClusterAgent{Image: "other"}})
	if len(first) != 1 || first[0].right != (right{verb: "get", resource: "secrets", name: "admin"}) {
		t.Fatalf("it needs %+v", first)
	}
	if first[0].use != moved[0].use || first[0].use == other[0].use {
		t.Error("the right should be needed again for another agent, and only for that")
	}
}

func TestWhatNamesAClusterMustSuitItsKind(t *testing.T) {
	token := func(spec string) string {
		return manifest("JoinToken", "t", "expirationTime: '2030-01-01T00:00:00Z', secretDigest: '"+digest+"', "+spec)
	}
	for text, want := range map[string]string{
		manifest("Machine", "m", "clusterName: imported, roles: [worker], local: {}"): "is imported",
		manifest("Operation", "o", "clusterName: imported, type: Snapshot"):           "is imported",
		token("clusterName: imported, roles: [worker]"):                               "is imported",
		token("clusterName: made, clusterAgent: true"):                                "is not imported",
		token("clusterName: imported, clusterAgent: true"):                            "",
		token("clusterName: hosted, clusterAgent: true"):                              "",
		manifest("Operation", "o", "clusterName: hosted, type: Snapshot"):             "is hosted",
		manifest("Operation", "o", "clusterName: later, type: Snapshot"):              "",
	} {
		if answer := ask(t, store{}, "", text); answer.Allowed != (want == "") || !strings.Contains(answer.Result.Message, want) {
			t.Errorf("%s: want %q, got %v", text, want, answer.Result)
		}
	}
}

func TestAnAgentsSecretsNeedTheirRight(t *testing.T) {
	lacking := store{denied: "get secrets/s"}
	for _, ref := range []string{"pullSecretRef: {name: s}", "envSecretRef: {name: s}"} {
		for _, old := range []string{"", withAgent(ref)} {
			if answer := ask(t, lacking, old, withAgent(ref+", image: example.com/theirs")); answer.Result.Code != http.StatusForbidden {
				t.Errorf("%s, after %q: %v", ref, old, answer.Result)
			}
		}
		if answer := ask(t, lacking, withAgent(ref), strings.Replace(withAgent(ref), "imported:", "paused: true, imported:", 1)); !answer.Allowed {
			t.Errorf("%s, when paused: %v", ref, answer.Result)
		}
	}
}
