package imported

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func node(name string, ready corev1.ConditionStatus) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Capacity:   corev1.ResourceList{"cpu": resource.MustParse("1500m"), "memory": resource.MustParse("4Gi")},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.37.0"},
	}}
}

func (r *rig) leftBehind(t *testing.T, cluster *v1.Cluster) string {
	var event corev1.Event
	testenv.Must(t, client.IgnoreNotFound(r.Get(t.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: "left-behind-" + string(cluster.UID)}, &event)))
	return event.Message
}

func TestImportedClusters(t *testing.T) {
	r := newRig(t)
	t.Run("life", r.testLife)
	t.Run("a move of the server", r.testMove)
	t.Run("read-only", r.testReadOnly)
	t.Run("pods", r.testPods)
	t.Run("hosted", r.testHosted)
	t.Run("through a kubeconfig", r.testKubeconfig)
	t.Run("a manifest in a Secret", r.testManifest)
	t.Run("deletion with no agent", r.testDeletion)
}

func (r *rig) testLife(t *testing.T) {
	ctx, cluster := t.Context(), r.declare(t, "shop", v1.Imported{})
	const nodes = 501 // more than a page
	var making errgroup.Group
	making.SetLimit(16)
	for i := range nodes - 1 {
		making.Go(func() error { return r.Create(ctx, node(fmt.Sprint("n", i), corev1.ConditionTrue)) })
	}
	testenv.Must(t, errors.Join(making.Wait(), r.Create(ctx, node("sick", corev1.ConditionFalse))))
	a := start(t, t.TempDir(), r.dir.Kubeconfig(), r.invite(t, cluster))
	cluster = r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "1 of 501 nodes are not Ready: sick")
	if s := cluster.Status; s.KubernetesVersion != buildinfo.Kubernetes || s.Imported.Capacity.Cpu().MilliValue() != 1500*nodes || s.Imported.KubeletVersions["v1.37.0"] != nodes ||
		!s.Imported.Outside || s.Endpoint != r.store.Config.Host || !meta.IsStatusConditionTrue(s.Conditions, v1.ConditionAvailable) {
		t.Errorf("its status is %+v, %+v", s, s.Imported)
	}
	testenv.Must(t, r.Delete(ctx, node("sick", "")))
	cluster = r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, "")

	refused(t, r.as(t, cluster, "ann").List(ctx, &corev1.SecretList{}), `User "ann" cannot list`)
	tunnel, err := r.gateway.Hub.Agent(cluster.Status.ID)
	testenv.Must(t, err)
	for _, headers := range []string{"", "Impersonate-User: ann\r\nConnection: Impersonate-User\r\n"} {
		conn, err := tunnel.DialAPI(ctx)
		testenv.Must(t, err)
		fmt.Fprintf(conn, "GET /api/v1/secrets HTTP/1.1\r\nHost: api\r\n%s\r\n", headers)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testenv.Must(t, err)
		text, err := io.ReadAll(response.Body)
		if testenv.Must(t, errors.Join(err, response.Body.Close(), conn.Close())); response.StatusCode != http.StatusForbidden || !strings.Contains(string(text), "names no user") {
			t.Errorf("with %q, the agent lends its own rights: %.200s", headers, text)
		}
	}

	second := r.declare(t, "again", v1.Imported{})
	start(t, t.TempDir(), r.dir.Kubeconfig(), r.invite(t, second))
	r.await(t, second, v1.ConditionStalled, metav1.ConditionTrue, "known already, as cluster shop")
	if now := r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, ""); now.ResourceVersion != cluster.ResourceVersion {
		t.Error("quiet: a settled cluster was written to")
	}
	refused(t, r.Patch(ctx, cluster.DeepCopy(), merge(`{"spec": {"imported": {"readOnly": true}}}`)), "cannot be changed")
	refused(t, r.Patch(ctx, cluster.DeepCopy(), merge(`{"spec": {"imported": null, "selfManaged": {}}}`)), "cannot change its kind")

	// With a new token, an agent that has lost its key takes the place of the old one.
	heir := start(t, t.TempDir(), r.dir.Kubeconfig(), r.invite(t, cluster))
	heir.logged(t, "connected to the server")
	a.logged(t, "has been revoked")
	a.stop()
	r.remove(t, second, false)
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, "")
	r.remove(t, cluster, false)
	heir.logged(t, "stopping for good")
	var tokens v1.JoinTokenList
	testenv.Must(t, errors.Join(r.List(ctx, &tokens), r.Get(ctx, client.ObjectKey{Name: "n0"}, &corev1.Node{})))
	if _, err := os.Stat(filepath.Join(heir.dir, "agent.key")); err == nil || len(tokens.Items) > 0 || r.leftBehind(t, cluster) != "" {
		t.Errorf("its key (%v) or %d tokens are left: %s", err, len(tokens.Items), r.leftBehind(t, cluster))
	}
}

func (r *rig) testMove(t *testing.T) {
	cluster := r.declare(t, "moving", v1.Imported{})
	dir, invitation := t.TempDir(), r.invite(t, cluster)
	a := start(t, dir, r.dir.Kubeconfig(), invitation)
	r.await(t, cluster, v1.ConditionAgentCurrent, metav1.ConditionTrue, "")

	r.serve(t, "https://127.0.0.1:9")
	r.await(t, cluster, v1.ConditionAgentCurrent, metav1.ConditionFalse, "stays at https://127.0.0.1:7443")
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, "")

	const moved = "https://127.0.0.2:7443"
	testenv.Must(t, r.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "gateway-ca"}}))
	r.serve(t, moved)
	r.await(t, cluster, v1.ConditionAgentCurrent, metav1.ConditionTrue, "")

	// What it has followed outlasts a restart, and the former CA's word for the new one.
	a.stop()
	testenv.Must(t, r.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "gateway-ca-succession"}}))
	r.serve(t, moved)
	r.await(t, cluster, v1.ConditionAgentConnected, metav1.ConditionUnknown, "")
	start(t, dir, r.dir.Kubeconfig(), invitation).logged(t, `msg="connected to the server" url=`+moved)
}

// account makes a service account with one ClusterRole, and returns its kubeconfig.
func (r *rig) account(t *testing.T, name string, rules ...rbacv1.PolicyRule) string {
	ctx, named := t.Context(), metav1.ObjectMeta{Name: name}
	account, request := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}, &authenticationv1.TokenRequest{}
	testenv.Must(t, errors.Join(r.Create(ctx, account), r.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}), r.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: name}},
	}), r.SubResource("token").Create(ctx, account, request)))
	config, err := clientcmd.LoadFromFile(r.dir.Kubeconfig())
	testenv.Must(t, err)
	testenv.Must(t, clientcmd.ResolveLocalPaths(config))
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &api.AuthInfo{Token: request.Status.Token}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	testenv.Must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func (r *rig) testReadOnly(t *testing.T) {
	ctx, cluster := t.Context(), r.declare(t, "viewed", v1.Imported{ReadOnly: true})
	invitation := r.invite(t, cluster)
	admin := start(t, t.TempDir(), r.dir.Kubeconfig(), invitation)
	admin.logged(t, "its kubeconfig may get secrets")
	admin.stop()

	start(t, t.TempDir(), r.account(t, "viewer", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes", "namespaces"}, Verbs: []string{"*"}}), invitation)
	r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionTrue, "")
	ann, self := r.as(t, cluster, "ann"), &authenticationv1.SelfSubjectReview{}
	testenv.Must(t, errors.Join(ann.List(ctx, &corev1.NamespaceList{}), ann.Create(ctx, self)))
	if self.Status.UserInfo.Username != "system:serviceaccount:default:viewer" {
		t.Errorf("it acts as %v", self.Status.UserInfo)
	}
	refused(t, ann.Create(ctx, node("no", "")), "imported read-only")
}

// testPods has an agent pose as a pod. No controller makes pods here, so the Deployment's
// status is the test's to write.
func (r *rig) testPods(t *testing.T) {
	ctx, cluster := t.Context(), r.declare(t, "podded", v1.Imported{})
	target, err := agentpod.NewTarget(r.store.Config)
	testenv.Must(t, err)
	dir, invitation := t.TempDir(), r.invite(t, cluster)
	pod := func(cluster *v1.Cluster) (*agentpod.Manifest, protocol.Bootstrap) {
		m, err := agentpod.Render(ctx, r, cluster, r.gateway.Home())
		testenv.Must(t, err)
		self := *invitation.Import
		self.Revision = m.Revision
		b := invitation
		b.Import = &self
		return m, b
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: agentpod.Namespace(cluster.Status.ID), Name: agentpod.Name}}
	rolledOut := func() {
		r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "its pods are starting")
		testenv.Must(t, r.Get(ctx, client.ObjectKeyFromObject(deployment), deployment))
		testenv.Must(t, r.Status().Patch(ctx, deployment, merge(`{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}}`, deployment.Generation)))
	}
	first, bootstrap := pod(cluster)
	first.AddToken("t", invitation.Token)
	testenv.Must(t, target.Put(ctx, first))
	start(t, dir, r.dir.Kubeconfig(), bootstrap)
	rolledOut()
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, "")
	if deployment.Generation != 1 {
		t.Error("intent: the server's first look replaced the pods")
	}

	testenv.Must(t, r.Patch(ctx, cluster, merge(`{"spec": {"imported": {"agent": {"envSecretRef": {"name": "env"}, "disruptionBudget": {"maxUnavailable": 1}}}}}`)))
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, `secrets "env" not found`)
	testenv.Must(t, r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "env"}, StringData: map[string]string{"A": "b"}}))
	rolledOut()
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "an old pod is still connected")

	// A change that is taken back is taken out of the cluster too.
	testenv.Must(t, r.Patch(ctx, cluster, merge(`{"spec": {"imported": {"agent": null}}}`)))
	rolledOut()
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionTrue, "")
	var secrets corev1.SecretList
	testenv.Must(t, r.List(ctx, &secrets, client.InNamespace(deployment.Namespace)))
	if len(secrets.Items) != 1 || len(deployment.Spec.Template.Spec.Containers[0].EnvFrom) > 0 {
		t.Errorf("%d Secrets are left, and %v", len(secrets.Items), deployment.Spec.Template.Spec.Containers[0].EnvFrom)
	}

	r.version = "v99.0.0"
	r.serve(t, r.gateway.Settings.PublicURL)
	r.await(t, cluster, v1.ConditionReady, metav1.ConditionFalse, "its pods are starting")
	r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionTrue, "")
	testenv.Must(t, r.Get(ctx, client.ObjectKeyFromObject(deployment), deployment))
	if image := deployment.Spec.Template.Spec.Containers[0].Image; image != agentpod.DefaultImage+":v99.0.0" {
		t.Errorf("a newer server gives it the image %s", image)
	}

	r.remove(t, cluster, false)
	testenv.Eventually(t, limit, "its objects to go", func() error {
		for _, list := range []client.ObjectList{&corev1.NamespaceList{}, &rbacv1.ClusterRoleList{}, &rbacv1.ClusterRoleBindingList{}} {
			if testenv.Must(t, r.List(ctx, list, client.HasLabels{agentpod.Label})); meta.LenList(list) > 0 {
				return fmt.Errorf("%T is not empty", list)
			}
		}
		return nil
	})
}

func (r *rig) testDeletion(t *testing.T) {
	never := r.declare(t, "never", v1.Imported{})
	if r.remove(t, never, false); !strings.Contains(r.leftBehind(t, never), agentpod.RemoveCommand(never.Status.ID)) {
		t.Errorf("it says %q", r.leftBehind(t, never))
	}

	away := r.declare(t, "away", v1.Imported{})
	a := start(t, t.TempDir(), r.dir.Kubeconfig(), r.invite(t, away))
	r.await(t, away, v1.ConditionAvailable, metav1.ConditionTrue, "")
	a.stop()
	r.await(t, away, v1.ConditionAgentConnected, metav1.ConditionFalse, "")
	testenv.Must(t, r.Delete(t.Context(), away))
	away = r.await(t, away, v1.ConditionReady, metav1.ConditionFalse, "cannot remove its agent yet")
	if p := (&pass{cluster: away, link: engine.LinkDown, now: time.Now().Add(removalLimit)}); !p.givenUp() {
		t.Error("its deletion would wait for good")
	}
	if r.remove(t, away, true); !strings.Contains(r.leftBehind(t, away), "it is not connected") {
		t.Errorf("it says %q", r.leftBehind(t, away))
	}
}
