package imported

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

// testHosted writes the cloud's part of the status itself.
func (r *rig) testHosted(t *testing.T) {
	ctx, cluster := t.Context(), &v1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "hosted", Finalizers: []string{v1.FinalizerCloud}},
		Spec:       v1.ClusterSpec{KubernetesVersion: "v1.33", EKS: &v1.EKS{Hosted: v1.Hosted{Location: "here", Credentials: v1.CloudCredentials{ServerIdentity: true}}}},
	}
	testenv.Must(t, r.Create(ctx, cluster))
	if id := r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "its cloud is yet to be compared").Status.ID; id != "" {
		t.Errorf("it was given the ID %s, which nothing has saved", id)
	}
	cloudSays := func(endpoint, message string) {
		testenv.Must(t, r.Get(ctx, client.ObjectKeyFromObject(cluster), cluster))
		var waits []v1.Wait
		if message != "" {
			waits = []v1.Wait{{Reason: "QuotaExceeded", Object: "cluster hosted", Message: message, Since: metav1.Now(), Stalled: true}}
		}
		testenv.Must(t, r.Status().Patch(ctx, cluster, merge(`{"status": {"id": "c-hosted", "kubernetesVersion": "v1.33", "endpoint": %q, "hosted": {"observedGeneration": %d, "waitingFor": %s}}}`,
			endpoint, cluster.Generation, protocol.JSON(waits))))
	}
	cloudSays("", "too many")
	r.await(t, cluster, v1.ConditionStalled, metav1.ConditionTrue, "too many")
	cloudSays("https://127.0.0.1:1", "")
	r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionFalse, "connection refused")
	cloudSays(r.store.Config.Host, "")
	if live := r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionTrue, ""); live.Reachable().Status == metav1.ConditionTrue {
		t.Error("it is said to be reachable with no agent")
	}
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "its agent is installed, and has not connected")

	namespace := agentpod.Namespace("c-hosted")
	var deployment appsv1.Deployment
	var token corev1.Secret
	testenv.Must(t, errors.Join(r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: agentpod.Name}, &deployment), r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "stockman-agent-token"}, &token)))
	env := deployment.Spec.Template.Spec.Containers[0].Env
	var bootstrap protocol.Bootstrap
	testenv.Must(t, json.Unmarshal([]byte(env[slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == protocol.ImportVariable })].Value), &bootstrap))
	bootstrap.Token = string(token.Data["token"])
	a := start(t, t.TempDir(), r.dir.Kubeconfig(), bootstrap)
	live := r.await(t, cluster, v1.ConditionAgentConnected, metav1.ConditionTrue, "")
	if s := live.Status; s.Endpoint != r.store.Config.Host || s.KubernetesVersion != "v1.33" {
		t.Errorf("the agent's word was taken over the cloud's: %+v", s)
	}
	through, err := client.New(r.fleet.Config(live), client.Options{Mapper: r.RESTMapper()})
	testenv.Must(t, err)
	testenv.Eventually(t, limit, "a way through its agent", func() error { return through.List(ctx, &corev1.NamespaceList{}) })

	// The cloud's deletion is shown while it lasts, and what is then orphaned loses its agent.
	a.stop()
	r.await(t, cluster, v1.ConditionAgentConnected, metav1.ConditionFalse, "")
	testenv.Must(t, r.Delete(ctx, cluster))
	cloudSays(r.store.Config.Host, "cannot delete it")
	r.await(t, cluster, v1.ConditionStalled, metav1.ConditionTrue, "cannot delete it")
	testenv.Must(t, r.Patch(ctx, cluster, merge(`{"metadata": {"finalizers": [%q]}, "spec": {"deletionPolicy": "Orphan"}}`, v1.FinalizerCluster)))
	r.remove(t, cluster, false)
	if err := r.Get(ctx, client.ObjectKey{Name: namespace}, &rbacv1.ClusterRoleBinding{}); !apierrors.IsNotFound(err) || r.leftBehind(t, cluster) != "" {
		t.Errorf("its agent was not removed: %v, %s", err, r.leftBehind(t, cluster))
	}
}
