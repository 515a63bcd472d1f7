package admission

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/record"
)

func TestTheClusterThatIsTheStoreIsNeitherDeletedNorRestored(t *testing.T) {
	ctx, scheme := t.Context(), runtime.NewScheme()
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	check(v1.AddToScheme(scheme), corev1.AddToScheme(scheme))
	held := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "ours"}}).Build()
	selfManaged := func(name string) (*v1.Cluster, []byte) {
		c := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{}}}
		rec, err := record.New(engine.Pin{Version: "v1.33.4", Arch: "amd64", Programs: map[string]engine.Programs{"amd64": {}}, Renderer: render.Revision}, time.Now())
		check(err, held.Create(ctx, c), record.Of(client.ObjectKeyFromObject(c)).Save(ctx, held, rec))
		return c, rec.Keys[engine.ClusterCA].Bundle()
	}
	host, ca := selfManaged("host")
	other, _ := selfManaged("other")
	_, unrelated := selfManaged("third")
	check(held.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": string(slices.Concat(unrelated, ca))},
	}))
	orphan := host.DeepCopy()
	orphan.Spec.DeletionPolicy = v1.DeletionPolicyOrphan
	ending := host.DeepCopy()
	ending.DeletionTimestamp = new(metav1.Now())
	withAgent := func(spec v1.ClusterSpec, uid string) *v1.Cluster {
		return &v1.Cluster{Spec: spec, Status: v1.ClusterStatus{Imported: &v1.ImportedStatus{UID: uid}}}
	}
	on := func(c *v1.Cluster, kind v1.OperationType) *v1.Operation {
		return &v1.Operation{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}, Spec: v1.OperationSpec{ClusterName: c.Name, Type: kind}}
	}

	w := Webhook{Reader: held, OnExistingCluster: true}
	for name, test := range map[string]struct {
		answer  review.Response
		refused bool
	}{
		"deleting it":               {w.answerHostDelete(ctx, host), true},
		"deleting its namespace":    {w.answerNamespaceDelete(ctx, "ns"), true},
		"deleting another":          {w.answerHostDelete(ctx, other), false},
		"orphaning it":              {w.answerHostDelete(ctx, orphan), false},
		"ending its orphaning":      {w.answerHostWrite(ctx, ending, orphan), true},
		"ceasing to mean to orphan": {w.answerHostWrite(ctx, host, orphan), false},
		"deleting it from a cloud":  {w.answerHostDelete(ctx, withAgent(v1.ClusterSpec{EKS: &v1.EKS{}}, "ours")), true},
		"deleting another there":    {w.answerHostDelete(ctx, withAgent(v1.ClusterSpec{EKS: &v1.EKS{}}, "theirs")), false},
		"ending its import":         {w.answerHostDelete(ctx, withAgent(v1.ClusterSpec{Imported: &v1.Imported{}}, "ours")), false},
		"restoring it":              {w.answerHostWrite(ctx, on(host, v1.OperationRestore), nil), true},
		"recovering it":             {w.answerHostWrite(ctx, on(host, v1.OperationRecover), nil), true},
		"rebooting it":              {w.answerHostWrite(ctx, on(host, v1.OperationReboot), nil), false},
		"restoring another":         {w.answerHostWrite(ctx, on(other, v1.OperationRestore), nil), false},
	} {
		if got := test.answer; got.Allowed == test.refused || test.refused != strings.HasPrefix(got.Result.Message, ItsOwnHost) {
			t.Errorf("%s: allowed: %v: %s", name, got.Allowed, got.Result.Message)
		}
	}

	lost := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "lost"}, Spec: host.Spec, Status: v1.ClusterStatus{ID: "c-1"}}
	if got := w.answerHostDelete(ctx, lost); got.Allowed || !strings.Contains(got.Result.Message, "--force") {
		t.Errorf("with no record to tell by: %s", got.Result.Message)
	}
	if metav1.SetMetaDataAnnotation(&lost.ObjectMeta, v1.AnnotationForce, "true"); !w.answerHostDelete(ctx, lost).Allowed {
		t.Error("explained: it cannot be deleted even by force")
	}
}

func TestOnAnExistingClusterOtherNamespacesAreLeftAlone(t *testing.T) {
	configuration := Configuration("https://webhook.test/", nil)
	KeepToOwnNamespaces(configuration)
	var narrowed []string
	for _, hook := range configuration.Webhooks {
		if s := hook.NamespaceSelector; s != nil && s.MatchExpressions[len(s.MatchExpressions)-1].Key == v1.LabelInUse {
			narrowed = append(narrowed, hook.Name)
		}
	}
	// A namespace's first Cluster comes before its label, and must be checked too.
	if want := []string{"tokens.stockman.dev", "namespaces.stockman.dev"}; !slices.Equal(narrowed, want) {
		t.Errorf("got %v, want %v", narrowed, want)
	}
}
