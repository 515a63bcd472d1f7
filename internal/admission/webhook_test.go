package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/buildinfo"
)

// store is a client.Reader that can list what the Webhook needs.
type store struct {
	client.Reader
	releases []string
	machines []v1.Machine
	err      error
	// denied is a right that the user lacks, as "verb resource/name".
	denied string
}

func (s store) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if s.err != nil {
		return s.err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	switch list := list.(type) {
	case *v1.ReleaseList:
		for _, name := range s.releases {
			list.Items = append(list.Items, v1.Release{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.ReleaseSpec{Programs: []v1.Program{{}}}})
		}
		list.Items = append(list.Items, v1.Release{ObjectMeta: metav1.ObjectMeta{Name: "v1.30.99"}}) // yet to be downloaded
	case *v1.MachineList:
		list.Items = slices.DeleteFunc(slices.Clone(s.machines), func(m v1.Machine) bool {
			return m.Namespace != options.Namespace || !options.FieldSelector.Matches(fields.Set{v1.ClusterNameField: m.Spec.ClusterName, "spec.nodeName": m.Spec.NodeName})
		})
	}
	return nil
}

// stored returns an object with its defaults, as the API server would send it.
func stored(t *testing.T, text string) (metav1.GroupVersionKind, runtime.RawExtension) {
	t.Helper()
	obj := parse(t, text)
	checker, err := testChecker()
	if err != nil {
		t.Fatal(err)
	}
	schema, err := checker.kinds[slices.IndexFunc(checker.kinds, func(k *Kind) bool { return k.Kind == obj.GetKind() })].Schema()
	if err != nil {
		t.Fatal(err)
	}
	defaulting.Default(obj.Object, schema)
	return metav1.GroupVersionKind(obj.GroupVersionKind()), runtime.RawExtension{Object: obj}
}

// ask sends the review for a change from old to obj, either of which may be "".
func ask(t *testing.T, s store, old, obj string) *admissionv1.AdmissionResponse {
	t.Helper()
	request := &admissionv1.AdmissionRequest{UID: "u", Operation: admissionv1.Update}
	if old == "" {
		request.Operation = admissionv1.Create
	} else {
		request.Kind, request.OldObject = stored(t, old)
	}
	if obj == "" {
		request.Operation = admissionv1.Delete
	} else {
		request.Kind, request.Object = stored(t, obj)
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request:  request,
	})
	if err != nil {
		t.Fatal(err)
	}
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	Webhook{Reader: s, Reviewer: s}.ServeHTTP(recorder, req)

	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil || answer.Response.UID != request.UID {
		t.Fatalf("answer %s: %v", recorder.Body, err)
	}
	return answer.Response
}

func TestWebhook(t *testing.T) {
	held := store{releases: []string{"v1.30.4", "v1.30.1", buildinfo.Kubernetes}, machines: []v1.Machine{
		{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "one"}, Spec: v1.MachineSpec{ClusterName: "c"}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "two"}, Spec: v1.MachineSpec{ClusterName: "c", NodeName: "db"}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "far"}, Spec: v1.MachineSpec{ClusterName: "c"}},
	}}
	machine := func(name, spec string) string { return manifest("Machine", name, "roles: [worker], local: {}, "+spec) }
	running := func(object, version string) string {
		return strings.TrimSuffix(object, "}") + ", status: {kubernetesVersion: " + version + "}}"
	}
	outdated := manifest("Cluster", "c", "kubernetesVersion: v1.20.1, selfManaged: {}")
	unprotected := strings.Replace(outdated, "selfManaged", "deletionProtection: false, selfManaged", 1)

	for name, test := range map[string]struct {
		store             store
		old, obj, refusal string
	}{
		"built-in release":  {held, "", clusterAt(""), ""},
		"held minor":        {held, "", clusterAt("v1.30"), ""},
		"release not held":  {held, "", clusterAt("v1.30.2"), ""},
		"no releases":       {store{}, "", clusterAt(""), ""},
		"store is down":     {store{err: errors.New("down")}, "", clusterAt("v1.30"), "listing the server's releases: down"},
		"typo corrected":    {held, clusterAt("v1.30.99"), clusterAt("v1.30.9"), ""},
		"download a minor":  {held, "", manifest("Release", "v1.36", "source: Download, download: {architectures: [arm64]}"), ""},
		"the shared rules":  {held, "", cluster("network: {podCIDRs: [10.43.0.0/16]}"), "overlaps"},
		"release rules":     {held, "", release("v1.36.1", "amd64", "kubelet"), "lack kube-apiserver"},
		"release removed":   {store{}, running(clusterAt("v1.30.1"), "v1.30.1"), clusterAt("v1.30.1"), ""},
		"pin spelt out":     {held, running(clusterAt("v1.30"), "v1.30.1"), clusterAt("v1.30.1"), ""},
		"pin as its minor":  {held, running(clusterAt("v1.30.1"), "v1.30.1"), clusterAt("v1.30"), ""},
		"pin dropped":       {held, running(clusterAt("v1.30.1"), "v1.30.1"), clusterAt(""), ""},
		"spelt out early":   {held, clusterAt(""), clusterAt(buildinfo.Kubernetes), ""},
		"upgrade":           {held, running(clusterAt("v1.30"), "v1.30.1"), clusterAt("v1.30.4"), ""},
		"upgrade of no pin": {held, running(clusterAt(""), "v1.30.1"), clusterAt(buildinfo.Kubernetes), ""},
		"downgrade":         {held, running(clusterAt("v1.30"), "v1.30.4"), clusterAt("v1.29"), "cannot be downgraded"},
		"early change":      {held, clusterAt("v1.30"), clusterAt("v1.30.1"), "runs v1.30.4"},
		"new error":         {held, cluster(""), cluster("api: {sans: ['a b']}"), "sans[0]"},
		"old error":         {held, outdated, unprotected, ""},

		"name of a node":       {held, "", machine("db", "clusterName: c"), `machine two of cluster c already has the node name "db"`},
		"name of a machine":    {held, "", machine("m", "clusterName: c, nodeName: one"), "machine one"},
		"same machine":         {held, "", machine("one", "clusterName: c"), ""},
		"other cluster":        {held, "", machine("db", "clusterName: not-made-yet"), ""},
		"other namespace":      {held, "", machine("m", "clusterName: c, nodeName: far"), ""},
		"machines not served":  {store{err: &meta.NoKindMatchError{}}, "", machine("m", "clusterName: c"), ""},
		"delete protected":     {held, cluster(""), "", "`stockman delete cluster c`"},
		"delete in namespace":  {held, strings.Replace(cluster(""), "default", "shop", 1), "", "`stockman delete cluster c -n shop`"},
		"delete unprotected":   {held, unprotected, "", ""},
		"delete a second time": {held, strings.Replace(cluster(""), "namespace", "deletionTimestamp: '2030-01-01T00:00:00Z', namespace", 1), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			response := ask(t, test.store, test.old, test.obj)
			if response.Allowed != (test.refusal == "") || !strings.Contains(response.Result.Message, test.refusal) {
				t.Errorf("allowed: %v, with %q; want the refusal %q", response.Allowed, response.Result.Message, test.refusal)
			}
		})
	}
}

func TestWebhookWarns(t *testing.T) {
	response := ask(t, store{releases: []string{buildinfo.Kubernetes}}, "", pool("local: {}, count: 2"))
	if !response.Allowed || len(response.Warnings) != 1 || !strings.Contains(response.Warnings[0], "odd number") {
		t.Errorf("allowed: %v, with the warnings %q", response.Allowed, response.Warnings)
	}
}

func TestWebhookWarnsOfADownload(t *testing.T) {
	want := "does not hold Kubernetes v1.30.2 (it holds v1.30.1, " + buildinfo.Kubernetes + "), and will download it"
	if response := ask(t, store{releases: []string{"v1.30.1"}}, "", clusterAt("v1.30.2")); len(response.Warnings) != 1 || !strings.Contains(response.Warnings[0], want) {
		t.Errorf("the warnings are %q", response.Warnings)
	}
}

// calls reports whether the API server would call hook.
func calls(t *testing.T, hook registration.ValidatingWebhook, operation registration.OperationType, resource, old, obj string) bool {
	t.Helper()
	env, err := cel.NewEnv(cel.Variable("request", cel.DynType), cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType))
	if err != nil {
		t.Fatal(err)
	}
	input := map[string]any{"request": map[string]any{"operation": string(operation)}, "object": nil, "oldObject": nil}
	for name, text := range map[string]string{"oldObject": old, "object": obj} {
		if text != "" {
			input[name] = parse(t, text).Object
		}
	}
	matches := slices.ContainsFunc(hook.Rules, func(rule registration.RuleWithOperations) bool {
		return slices.Contains(rule.Operations, operation) && slices.Contains(rule.Resources, resource)
	})
	for _, condition := range hook.MatchConditions {
		ast, issues := env.Compile(condition.Expression)
		if issues.Err() != nil {
			t.Fatal(issues.Err())
		}
		program, err := env.Program(ast)
		if err != nil {
			t.Fatal(err)
		}
		result, _, err := program.Eval(input)
		if err != nil {
			t.Fatalf("%s: %v", condition.Name, err)
		}
		matches = matches && result.Value() == true
	}
	return matches
}

func TestConfigurationCallsOnlyForSpecsAndDeletion(t *testing.T) {
	hook := Configuration("https://webhook.test/", nil).Webhooks[0]
	if *hook.FailurePolicy != registration.Fail {
		t.Errorf("failure policy %s", *hook.FailurePolicy)
	}
	plain := cluster("")
	finalized := strings.Replace(plain, "namespace", "finalizers: [a/b], namespace", 1)
	deleting := strings.Replace(plain, "namespace", "deletionTimestamp: '2030-01-01T00:00:00Z', namespace", 1)
	for name, test := range map[string]struct {
		operation          registration.OperationType
		resource, old, obj string
		want               bool
	}{
		"create":         {registration.Create, "clusters", "", plain, true},
		"spec":           {registration.Update, "clusters", plain, clusterAt("v1.30"), true},
		"finalizer":      {registration.Update, "clusters", finalized, plain, false},
		"status":         {registration.Update, "clusters/status", plain, clusterAt("v1.30"), false},
		"delete":         {registration.Delete, "clusters", plain, "", true},
		"delete again":   {registration.Delete, "clusters", deleting, "", false},
		"delete machine": {registration.Delete, "machines", manifest("Machine", "m", ""), "", false},
	} {
		if got := calls(t, hook, test.operation, test.resource, test.old, test.obj); got != test.want {
			t.Errorf("%s: called: %v", name, got)
		}
	}
}
