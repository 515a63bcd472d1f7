package capi

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	into := new(T)
	testenv.Must(t, yaml.Unmarshal([]byte("{"+text+"}"), into))
	return into
}

func TestWhichVersionIsRead(t *testing.T) {
	labels := map[string]string{"cluster.x-k8s.io/v1beta1": "a_b", "cluster.x-k8s.io/v1beta2": "c_gone"}
	served := []string{"a", "b", "c", "d"}
	for name, c := range map[string]struct {
		group        string
		k            *kind
		wanted, want string
	}{
		"the newest contract":  {"example.com", &kind{namespaced: true, labels: labels, served: served}, "", "c v1beta2"},
		"its last version":     {"example.com", &kind{namespaced: true, labels: labels, served: served[:2]}, "", "b v1beta1"},
		"the one that is said": {"example.com", &kind{namespaced: true, labels: labels, served: served}, "a", "a v1beta1"},
		"one of no contract":   {"example.com", &kind{namespaced: true, labels: labels, served: served}, "d", "c v1beta2"},
		"a usual group":        {"infrastructure.cluster.x-k8s.io", &kind{namespaced: true, labels: labels, served: served}, "", "c v1beta2"},
		"no CRD":               {"example.com", nil, "", reasonNotInstalled},
		"no label":             {"example.com", &kind{namespaced: true, served: served}, "a", reasonNotProvider},
		"no namespace":         {"example.com", &kind{labels: labels, served: served}, "", reasonNotProvider},
		"a core kind":          {"", nil, "v1", reasonNotProvider},
		"a native kind":        {"stockman.dev", &kind{namespaced: true, labels: labels, served: served}, "", reasonNotProvider},
	} {
		version, contract, refused := choose(schema.GroupKind{Group: c.group, Kind: "K"}, c.k, c.wanted)
		if got := strings.TrimSpace(version + " " + contract + refused.reason); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// saying is a provider's object, given as a contract and its fields.
func saying(t *testing.T, text string) *provider {
	if text == "" {
		return nil
	}
	contract, fields, _ := strings.Cut(text, " ")
	if fields == "" {
		return &provider{name: "K k", problem: problem{reason: contract, message: "why"}}
	}
	r, err := reportOf(decode[unstructured.Unstructured](t, "kind: K, "+fields), contract)
	testenv.Must(t, err)
	return &provider{name: "K k", report: r}
}

// brief is a status in words that a test can look for.
func brief(s clusterv1.ClusterStatus) string {
	text := " " + s.Phase + " "
	for _, c := range s.Conditions {
		text += fmt.Sprintf("%s=%s/%s ", c.Type, c.Status, c.Reason)
	}
	for _, c := range (&clusterv1.Cluster{Status: s}).GetV1Beta1Conditions() {
		text += fmt.Sprintf("old:%s=%s/%s ", c.Type, c.Status, c.Severity)
	}
	return text
}

func TestStatus(t *testing.T) {
	const (
		endpoint = "spec: {controlPlaneEndpoint: {host: a, port: 1}}"
		oldUp    = "v1beta1 status: {ready: true}"
		newUp    = "v1beta2 status: {initialization: {provisioned: true, controlPlaneInitialized: true}"
		wasUp    = "status: {initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}"
		other    = "lastTransitionTime: '2030-01-01T00:00:00Z', reason: Said"
	)
	for name, c := range map[string]struct{ cluster, infrastructure, controlPlane, want string }{
		"nothing":            {"", "", "", "Pending Available=False Paused=False Deleting=False"},
		"no endpoint":        {"", oldUp, oldUp, "Provisioning Available=True"},
		"up":                 {endpoint, oldUp, newUp + "}", "Provisioned Available=True old:Ready=True old:ControlPlaneInitialized=True RollingOut=False"},
		"no control plane":   {endpoint, oldUp, "", "Provisioned old:Ready=True ControlPlaneInitialized=False Available=False"},
		"the wrong contract": {endpoint, "v1beta2 status: {ready: true}", "", "Provisioning old:Ready=False/Info"},
		"a mirrored fault": {endpoint, "v1beta1 status: {conditions: [{type: Ready, status: 'False', reason: NoQuota, severity: Error}]}", oldUp,
			"InfrastructureReady=False/NoQuota old:InfrastructureReady=False/Error old:Ready=False/Error"},
		"odd fields": {"", "v1beta1 status: {ready: 'yes', failureDomains: 3, conditions: [{type: Ready, status: odd, reason: not a code}]}", "", "InfrastructureReady=False/NotReady"},
		"available, not ready": {endpoint, oldUp, newUp + ", conditions: [{type: Available, status: 'True'}, {type: Ready, status: 'False'}, {type: RollingOut, status: 'True'}]}",
			"Available=True old:Ready=False/Warning RollingOut=True"},
		"the older Available is no news": {wasUp + "}", oldUp, "v1beta1 status: {conditions: [{type: Available, status: 'True'}]}",
			"ControlPlaneInitialized=True ControlPlaneAvailable=False old:ControlPlaneReady=False/Warning"},
		"by counts":    {"", "", "v1beta1 spec: {replicas: 1}, status: {replicas: 2, updatedReplicas: 1}", "ScalingDown=True ScalingUp=False RollingOut=True"},
		"failed":       {endpoint, oldUp, newUp + ", deprecated: {v1beta1: {failureMessage: lost}}}", "Failed Available=False old:Ready=False/Error"},
		"unread":       {wasUp + "}", oldUp, "InternalError", "ControlPlaneAvailable=Unknown Available=Unknown old:Ready=Unknown/ ScalingUp=Unknown"},
		"vanished":     {endpoint + ", " + wasUp + "}", "ObjectDoesNotExist", oldUp, "Provisioned InfrastructureReady=False/ObjectDeleted old:Ready=False/Error"},
		"paused":       {"metadata: {annotations: {cluster.x-k8s.io/paused: ''}}", oldUp, oldUp, "Pending Paused=True"},
		"paused, gone": {"metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}, spec: {paused: true}", "", "", "Deleting Deleting=True/Paused Available=False"},
		"a negative gate": {"spec: {availabilityGates: [{conditionType: Sick, polarity: Negative}]}, status: {conditions: [{type: Sick, status: 'True', " + other + "}]}", oldUp, oldUp,
			"Available=False Sick=True"},
		"an open one": {"spec: {availabilityGates: [{conditionType: ScalingUp, polarity: Negative}]}", oldUp, oldUp, "Available=True"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := decode[clusterv1.Cluster](t, c.cluster)
			s := &seen{now: time.Now(), infrastructure: saying(t, c.infrastructure), controlPlane: saying(t, c.controlPlane)}
			wantStatus(t, cluster, s, c.want)
		})
	}
}

func wantStatus(t *testing.T, cluster *clusterv1.Cluster, s *seen, want string) {
	t.Helper()
	cluster.Status = statusOf(cluster, s)
	for words := range strings.FieldsSeq(want) {
		if got := brief(cluster.Status); !strings.Contains(got, " "+words) {
			t.Errorf("no %s in%s", words, got)
		}
	}
	testenv.Must(t, validation.ValidateConditions(cluster.Status.Conditions, nil).ToAggregate())
	s.now = s.now.Add(time.Hour)
	if again := statusOf(cluster, s); !equality.Semantic.DeepEqual(again, cluster.Status) {
		t.Errorf("a second pass changes %+v to %+v", cluster.Status, again)
	}
}

func TestNativeMachinesAreCounted(t *testing.T) {
	machine := func(role v1.Role, ready metav1.ConditionStatus, outdated bool) v1.Machine {
		return v1.Machine{Spec: v1.MachineSpec{Roles: v1.Roles{role}}, Status: v1.MachineStatus{Outdated: outdated, Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: ready}}}}
	}
	cluster := decode[clusterv1.Cluster](t, "spec: {controlPlaneRef: {apiGroup: rke.cattle.io, kind: K, name: k}}")
	s := &seen{
		now: time.Now(), controlPlane: saying(t, "v1beta1 status: {ready: true}"),
		native:   decode[v1.Cluster](t, "spec: {managedBy: {apiGroup: rke.cattle.io, kind: K, name: k}}, status: {conditions: [{type: Available, status: 'True'}]}"),
		machines: []v1.Machine{machine(v1.RoleEtcd, metav1.ConditionTrue, true)},
	}
	wantStatus(t, cluster, s, "Available=True RemoteConnectionProbe=True WorkersAvailable=True/NoWorkers ControlPlaneMachinesReady=True ControlPlaneMachinesUpToDate=False")
	s.machines = append(s.machines, machine(v1.RoleWorker, metav1.ConditionFalse, false))
	wantStatus(t, cluster, s, "Available=False WorkersAvailable=False WorkerMachinesReady=False WorkerMachinesUpToDate=True")
	s.machines = append(s.machines, machine(v1.RoleWorker, metav1.ConditionTrue, false))
	wantStatus(t, cluster, s, "Available=True WorkerMachinesReady=False")
	if w := cluster.Status.Workers; *w.Replicas != 2 || *w.ReadyReplicas != 1 || *cluster.Status.ControlPlane.UpToDateReplicas != 0 {
		t.Errorf("it counts %+v and %+v", w, cluster.Status.ControlPlane)
	}
}

func TestWhichEndpointIsCopied(t *testing.T) {
	const (
		has   = "spec: {controlPlaneEndpoint: {host: old, port: 1}}"
		site  = "v1beta1 spec: {controlPlaneEndpoint: {host: site, port: 1}}, status: {ready: true}"
		plane = "v1beta1 spec: {controlPlaneEndpoint: {host: plane, port: 1}}, status: {initialized: true}"
	)
	marked := func(mark string) string {
		return has + ", metadata: {annotations: {stockman.dev/copied-endpoint: '" + mark + "'}}"
	}
	for name, c := range map[string]struct{ cluster, infrastructure, controlPlane, want string }{
		"the infrastructure's first": {"", site, plane, "site"},
		"else the control plane's":   {"", "v1beta1 status: {ready: true}", plane, "plane"},
		"Rancher's placeholder":      {"spec: {infrastructureRef: {apiGroup: rke.cattle.io}}", strings.Replace(site, "site", "localhost", 1), plane, "plane"},
		"not before it is known":     {"", "v1beta1 status: {}", plane, ""},
		"the user's stays":           {has, site, plane, ""},
		"a copy follows":             {marked("control-plane=old:1"), "", plane, "plane"},
		"an edited copy stays":       {marked("control-plane=older:1"), "", plane, ""},
		"its source is away":         {marked("infrastructure=old:1"), "InternalError", plane, ""},
	} {
		if _, got := endpointOf(decode[clusterv1.Cluster](t, c.cluster), &seen{infrastructure: saying(t, c.infrastructure), controlPlane: saying(t, c.controlPlane)}); got.Host != c.want {
			t.Errorf("%s: got %q", name, got.Host)
		}
	}
}

func TestAKubeconfigIsRenewed(t *testing.T) {
	now, cluster := time.Now(), decode[clusterv1.Cluster](t, "metadata: {name: c}, spec: {controlPlaneEndpoint: {host: 'fd00::1'}}")
	ca, err := pki.NewCA("c", now)
	testenv.Must(t, err)
	first, due, err := kubeconfigOf(cluster, ca, nil, now)
	testenv.Must(t, err)
	config, err := clientcmd.RESTConfigFromKubeConfig(first)
	testenv.Must(t, err)
	cert, err := pki.ParseCert(config.CertData)
	testenv.Must(t, err)
	roots, err := pki.Pool(config.CAData)
	testenv.Must(t, err)
	if _, err := cert.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil ||
		cert.Subject.String() != "CN=kubernetes-admin,O=system:masters" || config.Host != "https://[fd00::1]:6443" {
		t.Errorf("it is for %s at %s: %v", cert.Subject, config.Host, err)
	}
	next, err := pki.NewCA("c", now)
	testenv.Must(t, err)
	for name, c := range map[string]struct {
		ca   pki.Pair
		at   time.Time
		kept bool
	}{"early": {ca, due.Add(-time.Hour), true}, "due": {ca, due, false}, "another CA": {next, now, false}} {
		if text, _, err := kubeconfigOf(cluster, c.ca, first, c.at); err != nil || bytes.Equal(text, first) != c.kept {
			t.Errorf("%s: want it kept: %t; %v", name, c.kept, err)
		}
	}
	if _, _, err := kubeconfigOf(cluster, pki.Pair{Cert: ca.Cert, Key: next.Key}, nil, now); err == nil {
		t.Error("it signed with another CA's key")
	}
}
