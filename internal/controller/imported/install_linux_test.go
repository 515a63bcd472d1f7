package imported

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func flattened(t *testing.T, path string) []byte {
	config, err := clientcmd.LoadFromFile(path)
	testenv.Must(t, err)
	testenv.Must(t, api.FlattenConfig(config))
	text, err := clientcmd.Write(*config)
	testenv.Must(t, err)
	return text
}

// testKubeconfig starts the agent with what the server has left for its pod.
func (r *rig) testKubeconfig(t *testing.T) {
	ctx := t.Context()
	declare := func(name string) *v1.Cluster {
		cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: v1.ClusterSpec{
			Imported: &v1.Imported{KubeconfigSecretKeyRef: &v1.SecretKeyRef{Name: "admin", Key: "value"}},
		}}
		testenv.Must(t, r.Create(ctx, cluster))
		t.Cleanup(func() { r.remove(t, cluster, true) })
		return cluster
	}
	cluster := r.await(t, declare("given"), v1.ConditionReady, metav1.ConditionFalse, `secrets "admin" not found`)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "admin"}}
	testenv.Must(t, r.Create(ctx, secret))
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "no key value")
	give := func(text []byte, words string) {
		t.Helper()
		secret.Data = map[string][]byte{"value": text}
		testenv.Must(t, r.Update(ctx, secret))
		r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, words)
	}
	give([]byte("nonsense"), "not a kubeconfig")
	give(flattened(t, r.account(t, "weak", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}})), "cannot create")
	give(flattened(t, r.dir.Kubeconfig()), "is installed, and has not connected: its pods are starting")

	namespace := agentpod.Namespace(cluster.Status.ID)
	var deployment appsv1.Deployment
	var token corev1.Secret
	var tokens v1.JoinTokenList
	testenv.Must(t, errors.Join(r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: agentpod.Name}, &deployment),
		r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "stockman-agent-token"}, &token), r.List(ctx, &tokens, client.HasLabels{labelInstalled})))
	if len(tokens.Items) != 1 || deployment.Generation != 1 {
		t.Errorf("there are %d tokens, and the Deployment is at generation %d", len(tokens.Items), deployment.Generation)
	}
	env := deployment.Spec.Template.Spec.Containers[0].Env
	var bootstrap protocol.Bootstrap
	testenv.Must(t, json.Unmarshal([]byte(env[slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == protocol.ImportVariable })].Value), &bootstrap))
	bootstrap.Token = string(token.Data["token"])
	a := start(t, t.TempDir(), r.dir.Kubeconfig(), bootstrap)
	if r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionTrue, "").Status.Imported.InstallTime == nil {
		t.Error("its status does not say that the server installed it")
	}

	twin := r.await(t, declare("twin"), v1.ConditionStalled, metav1.ConditionTrue, "known already, as cluster given")
	if err := r.Get(ctx, client.ObjectKey{Name: agentpod.Namespace(twin.Status.ID)}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
		t.Errorf("a second agent was installed: %v", err)
	}
	r.remove(t, twin, true)

	a.stop()
	r.await(t, cluster, v1.ConditionAgentConnected, metav1.ConditionFalse, "")
	r.remove(t, cluster, false)
	if err := r.Get(ctx, client.ObjectKey{Name: namespace}, &rbacv1.ClusterRoleBinding{}); !apierrors.IsNotFound(err) || r.leftBehind(t, cluster) != "" {
		t.Errorf("an agent that is away was not removed with the kubeconfig: %v, %s", err, r.leftBehind(t, cluster))
	}
}

func TestWhenTheAgentIsInstalledAgain(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		last attempt
		want bool
	}{
		"never yet":       {attempt{}, true},
		"lately":          {attempt{inputs: "a", at: now.Add(-time.Minute)}, false},
		"long ago":        {attempt{inputs: "a", at: now.Add(-installEvery)}, true},
		"with other ones": {attempt{inputs: "b", at: now}, true},
		"just failed":     {attempt{inputs: "a", at: now, failure: wait{reason: "x"}}, false},
		"failed":          {attempt{inputs: "a", at: now.Add(-retryEvery), failure: wait{reason: "x"}}, true},
	} {
		if got := c.last.due("a", now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	for away, want := range map[time.Duration]bool{time.Minute: false, patience: true} {
		p := &pass{now: now, cluster: &v1.Cluster{
			Spec: v1.ClusterSpec{Imported: &v1.Imported{KubeconfigSecretKeyRef: &v1.SecretKeyRef{}}},
			Status: v1.ClusterStatus{Imported: &v1.ImportedStatus{PublicKeyDigest: "known"}, Conditions: []metav1.Condition{
				{Type: v1.ConditionAgentConnected, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(now.Add(-away))},
			}},
		}}
		if p.spec = p.cluster.Spec.Imported; p.needsAgent() != want {
			t.Errorf("an agent that has been away for %s: want %t", away, want)
		}
	}
}
