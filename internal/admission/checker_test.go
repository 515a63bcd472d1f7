package admission

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/kubeversion"
)

const (
	allRoles = "roles: [etcd, control-plane, worker]"
	digest   = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

var testChecker = sync.OnceValues(NewChecker)

func manifest(kind, name, spec string) string {
	namespace := ", namespace: default"
	if kind == "Release" {
		namespace = ""
	}
	return fmt.Sprintf("{apiVersion: stockman.dev/v1, kind: %s, metadata: {name: %q%s}, spec: {%s}}", kind, name, namespace, spec)
}

func cluster(selfManaged string) string {
	return manifest("Cluster", "c", "selfManaged: {"+selfManaged+"}")
}

func clusterAt(version string) string {
	return manifest("Cluster", "c", fmt.Sprintf("kubernetesVersion: %q, selfManaged: {}", version))
}

func pool(fields string) string {
	return cluster("pools: [{name: p, " + allRoles + ", " + fields + "}]")
}

func release(name, arch string, programs ...string) string {
	var entries []string
	for _, program := range programs {
		entries = append(entries, fmt.Sprintf("{name: %s, arch: %s, digest: %q}", program, arch, digest))
	}
	return manifest("Release", name, "source: Folder, programs: ["+strings.Join(entries, ", ")+"]")
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func check(t *testing.T, obj *unstructured.Unstructured) Report {
	t.Helper()
	checker, err := testChecker()
	if err != nil {
		t.Fatal(err)
	}
	kinds := checker.Kinds()
	report, err := kinds[slices.IndexFunc(kinds, func(k *Kind) bool { return k.Kind == obj.GetKind() })].Check(obj)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// wantFindings wants one finding that holds each of want, and no other.
func wantFindings(t *testing.T, got []Finding, want ...string) {
	t.Helper()
	for _, part := range want {
		if !slices.ContainsFunc(got, func(f Finding) bool { return strings.Contains(f.String(), part) }) {
			t.Errorf("no finding holds %q: %q", part, got)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d findings, want %d: %q", len(got), len(want), got)
	}
}

// The API server's own validation includes the limits on the cost of CEL rules.
func TestAPIServerAcceptsTheCRDs(t *testing.T) {
	definitions, err := crds.All()
	if err != nil || len(definitions) == 0 {
		t.Fatalf("%d definitions, %v", len(definitions), err)
	}
	for _, external := range definitions {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(external)
		var crd apiextensions.CustomResourceDefinition
		if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(external, &crd, nil); err != nil {
			t.Fatal(err)
		}
		for _, err := range crdvalidation.ValidateCustomResourceDefinition(t.Context(), &crd) {
			t.Errorf("%s: %v", crd.Name, err)
		}
	}
}

func TestEachMistakeGetsOneError(t *testing.T) {
	ssh := func(hosts string) string { return pool("ssh: {useAgent: true, hosts: [" + hosts + "]}") }
	twoPools := func(first, second string) string {
		return cluster("pools: [{name: a, " + allRoles + ", " + first + "}, {name: b, roles: [worker], " + second + "}]")
	}
	machine := func(name, spec string) string { return manifest("Machine", name, "roles: [worker], "+spec) }
	secret := func(fields string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, " + fields + "}"
	}
	for _, test := range []struct{ object, want string }{
		{cluster("pool: []"), `selfManaged.pool: unknown field; did you mean "pools"?`},
		{cluster("colour: red"), "the fields here are admission, api, audit, "},
		{cluster("pools: [{name: p, role: [etcd], local: {}}]"), `did you mean "roles"?`},
		{cluster("pools: [{name: p, roles: [etdc], local: {}}]"), `did you mean "etcd"?`},
		{cluster("pools: [{name: p, roles: [master], local: {}}]"), "use one of etcd, control-plane, worker"},
		{cluster("pools: [{name: p, roles: [], local: {}}]"), "list at least 1"},
		{cluster("pools: {name: p}"), "pools: must be a list"},
		{manifest("Cluster", "c", ""), "spec: needs exactly one kind of cluster"},
		{pool("count: 1, local: {hosts: [{}]}"), "remove count"},
		{pool("labels: {}"), "needs exactly one source"},
		{pool("ssh: {useAgent: true, }"), "ssh.hosts: is missing"},
		{pool("local: {}, count: -1"), "use a number from 0 to 1000"},
		{pool("local: {}, count: 99999999999"), "count: 99999999999 is out of range"},

		{manifest("Cluster", "Prod", "selfManaged: {}"), `"Prod" is not a valid name`},
		{manifest("Cluster", "a.b", "selfManaged: {}"), "cannot be a cluster's name"},
		{manifest("Cluster", strings.Repeat("a", 54), "selfManaged: {pools: [{name: work, local: {}, "+allRoles+"}]}"), "use at most 53"},
		{strings.Replace(cluster(""), "default", "stockman-system", 1), "use another namespace"},
		{clusterAt("latest"), "is not a Kubernetes version; write a version from v1.25 to"},
		{clusterAt("v1.24.8"), "v1.24.8 is not supported; use a version from v1.25 to"},

		{cluster("network: {podCIDRs: [10.1.0.0]}"), "is not an address range"},
		{cluster("network: {podCIDRs: ['fd00::/48']}"), "the same families"},
		{cluster("network: {podCIDRs: [10.1.2.3/16]}"), "write 10.1.0.0/16"},
		{cluster("network: {podCIDRs: [10.0.0.0/8]}"), "overlaps the pod range"},
		{cluster("network: {podCIDRs: [12.0.0.0/7]}"), "too wide; use a range from /8 to /24"},
		{cluster("network: {podCIDRs: [10.1.0.0/25]}"), "too narrow"},
		{cluster("network: {podCIDRs: [127.0.0.0/16]}"), "reserved range"},
		{cluster("network: {serviceCIDRs: [10.96.0.0/11]}"), "too wide; use a range from /12 to /28"},
		{cluster("network: {serviceCIDRs: [10.96.0.0/29]}"), "too narrow"},
		{cluster("network: {podCIDRs: [10.1.0.0/23]}, pools: [{name: p, count: 3, local: {}, " + allRoles + "}]"), "only 2 of the 3 machines"},

		{cluster("pools: [{name: p, roles: [control-plane], local: {}}]"), "no machine has the etcd role"},
		{cluster("pools: [{name: p, roles: [etcd], local: {}}, {name: q, roles: [control-plane], count: 0, local: {}}]"), "no machine has the control-plane role"},
		{cluster("api: {sans: ['a.example.com:6443']}"), "sans[0]"},
		{cluster("certificates: {lifetime: 89s}"), "from 90s to 87600h"},
		{cluster("certificates: {lifetime: 87601h}"), "from 90s to 87600h"},
		{cluster("certificates: {lifetime: 90d}"), "2160h for 90 days"},
		{cluster("api: {sans: [a, a]}"), `repeats "a"`},
		{cluster("components: {etcd: {extraArgs: {--debug: x}}}"), "etcd.extraArgs[--debug]: is not a flag's name"},
		{cluster("components: {kubeProxy: {extraArgs: {v=2: x}}}"), "kubeProxy.extraArgs[v=2]"},
		{cluster(`components: {kubelet: {extraArgs: {v: "a\0"}}}`), "NUL"},
		{cluster("images: [{name: Shop/Web, digest: '" + digest + "'}]"), "not an image reference"},
		{cluster("images: [{name: web, digest: abc}]"), "make it match"},

		{pool("local: {}, labels: {'a b': c}"), "is not a label's key"},
		{pool("local: {}, labels: {a: 'b c'}"), "is not a label's value"},
		{pool("local: {}, taints: [{key: '', effect: NoSchedule}]"), "is not a taint's key"},
		{pool("local: {}, taints: [{key: a, value: '!', effect: NoSchedule}]"), "is not a taint's value"},
		{pool("taints: [{key: a, effect: NoSchedule}], local: {hosts: [{taints: [{key: a, value: b, effect: NoSchedule}]}]}"), "hosts[0].taints[0]: the Node already gets"},
		{pool("local: {hosts: [{name: A_1}]}"), "cannot be a Node's name"},
		{twoPools("local: {hosts: [{name: a}]}", "ssh: {useAgent: true, hosts: [{name: a, address: a}]}"), "pools[1].ssh.hosts[0].name: another host"},
		{twoPools("ssh: {useAgent: true, hosts: [{address: a.test}]}", "ssh: {useAgent: true, hosts: [{address: A.test}]}"), "pools[1].ssh.hosts[0].address: another host"},
		{ssh("{address: a}, {address: a}"), "hosts[1]: repeats"},
		{ssh("{address: a, internalAddress: 10.0.0.1}, {address: 10.0.0.1}"), "another host has the address"},
		{ssh("{address: root@a}"), "with no user or port"},
		{ssh("{address: 192.0.2.300}"), "neither an IP address nor a DNS name"},
		{ssh("{address: 0.0.0.0}"), "not the address of one host"},
		{ssh("{address: 10.42.0.5}"), "lies in the pod range"},
		{ssh("{address: a, internalAddress: 10.43.0.5}"), "lies in the Service range"},
		{ssh("{address: a, internalAddress: b}"), "not an IP address"},
		{pool("ssh: {useAgent: true, user: -oProxy, hosts: [{address: a}]}"), "not an account's name"},
		{pool("ssh: {keySecretRef: {name: ~/id}, hosts: [{address: a}]}"), "not a Secret's name"},

		{pool("local: {}, failureDomains: ['rack 1']"), "cannot name a failure domain"},
		{pool("local: {}, failureDomains: [a, a]"), `failureDomains[1]: repeats "a"`},
		{pool("local: {}, failureDomains: [a, b], labels: {topology.kubernetes.io/zone: c}"), "remove the label"},
		{pool("local: {hosts: [{failureDomain: '!'}]}"), "hosts[0].failureDomain"},
		{pool("ssh: {useAgent: true, hosts: [{address: a}]}, failureDomains: [a]"), "give each listed host a failureDomain"},
		{pool("ssh: {useAgent: true, hosts: [{address: a}]}, autoReplace: {}"), "put the hosts in a MachineTemplate"},
		{pool("join: {}, autoReplace: {}"), "can make another machine"},
		{pool("join: {}, count: 2"), "remove count"},
		{pool("local: {}, autoReplace: {after: soon}"), "after: is not a duration"},
		{pool("local: {}, autoReplace: {after: 0s}"), "after: write a time above zero"},
		{pool("local: {}, autoReplace: {maxUnhealthy: 0}"), "write a count from 1"},
		{pool("local: {}, autoReplace: {maxUnhealthy: 101%}"), "write a count from 1"},
		{pool("template: {name: A_b}"), "not a MachineTemplate's name"},
		{cluster("pools: [{name: p, roles: [etcd], join: {}}]"), "no machine has the control-plane role"},
		{manifest("MachineTemplate", "t", ""), "needs exactly one source"},
		{manifest("MachineTemplate", "t", "local: {}, ssh: {useAgent: true, hosts: [{address: a}]}"), "needs exactly one source"},
		{manifest("MachineTemplate", "t", "ssh: {useAgent: true, hosts: [{address: a}, {address: A}]}"), "spec.ssh.hosts[1].address: another host"},
		{manifest("MachineTemplate", "t", "ssh: {useAgent: true, user: -o, hosts: [{address: a}]}"), "spec.ssh.user"},

		{machine("m", "clusterName: C, local: {}"), "spec.clusterName"},
		{machine("m", "clusterName: c, nodeName: _, local: {}"), "spec.nodeName"},
		{machine("m", "clusterName: c, labels: {_: a}, local: {}"), "spec.labels[_]"},
		{machine("m", "clusterName: c, ssh: {useAgent: true, address: 'a b'}"), "spec.ssh.address"},
		{machine(strings.Repeat("m", 64), "clusterName: c, local: {}"), "or set spec.nodeName"},
		{manifest("JoinToken", "j", "clusterName: c, roles: [worker], expirationTime: soon, secretDigest: '"+digest+"'"), "must be a time"},

		{release("v1.36", "amd64", kubeversion.Programs...), "not a patch version"},
		{release("1.36.1", "amd64", kubeversion.Programs...), "not a patch version"},
		{release("v1.24.1", "amd64", kubeversion.Programs...), "is not supported"},
		{release("v1.36.1", "arm64", kubeversion.Programs[2:]...), `"arm64" lack kube-apiserver, kube-controller-manager;`},

		{secret("data: {a: '%%'}"), "data.a: is not base64"},
		{secret("stringData: {'a b': c}"), "a key that a Secret cannot hold"},
		{secret("stringData: {a: " + strings.Repeat("x", 1<<20+1) + "}"), "1 MiB"},
		{"{apiVersion: v1, kind: Namespace, metadata: {name: a.b}}", "not a valid name"},
	} {
		t.Run(test.want, func(t *testing.T) {
			wantFindings(t, check(t, parse(t, test.object)).Errors, test.want)
		})
	}
}

func TestValidObjectsAndTheirWarnings(t *testing.T) {
	for name, test := range map[string]struct {
		object string
		want   []string
	}{
		"no pools":       {object: cluster("")},
		"one machine":    {object: pool("local: {}")},
		"widest ranges":  {object: cluster("network: {podCIDRs: [10.0.0.0/8], serviceCIDRs: [172.16.0.0/12]}")},
		"narrowest":      {object: cluster("network: {podCIDRs: [10.0.0.0/24], serviceCIDRs: [172.16.0.0/28]}")},
		"SANs":           {object: cluster("api: {sans: ['*.example.com', API.example.com, 192.0.2.1, '2001:db8::1']}")},
		"image digest":   {object: cluster("images: [{name: 'example.com/a@" + digest + "', digest: '" + digest + "'}]")},
		"release":        {object: release("v1.36.1", "amd64", kubeversion.Programs...)},
		"built-in minor": {object: clusterAt("v1.37")},
		"other version":  {clusterAt("v1.30.1"), []string{"stockman release add DIR"}},
		"even etcd":      {pool("local: {}, count: 2"), []string{"use an odd number"}},
		"no worker":      {cluster("pools: [{name: p, roles: [etcd, control-plane], local: {}}]"), []string{"worker role"}},
		"ssh pool":       {pool("ssh: {useAgent: true, hosts: [{address: a}]}"), nil},
		"join pool":      {pool("join: {}"), nil},
		"template pool":  {pool("template: {name: t}, count: 3, autoReplace: {after: 1h30m, maxUnhealthy: 40%}"), nil},
		"local template": {manifest("MachineTemplate", "t", "local: {}"), nil},
		"three domains":  {pool("local: {}, count: 5, failureDomains: [a, b, c]"), nil},
		"one domain":     {pool("local: {}, count: 3, failureDomains: [a]"), nil},
		"two domains":    {pool("template: {name: t}, count: 3, failureDomains: [a, b]"), []string{`"a" would hold 2 of the 3`}},
		"crowded hosts":  {pool("ssh: {useAgent: true, hosts: [{address: a, failureDomain: p}, {address: b, failureDomain: q}, {address: c, failureDomain: q}]}"), []string{`"q" would hold 2`}},
		"ssh machine":    {manifest("Machine", "m", "clusterName: c, roles: [worker], ssh: {useAgent: true, address: a}"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.object)
			report := check(t, obj)
			wantFindings(t, report.Errors)
			wantFindings(t, report.Warnings, test.want...)
			if diff := cmp.Diff(parse(t, test.object), obj); diff != "" {
				t.Errorf("Check changed the object:\n%s", diff)
			}
		})
	}
}

func TestEveryStageReportsAtOnce(t *testing.T) {
	report := check(t, parse(t, cluster(`colour: red, network: {podCIDRs: [10.43.0.0/16]},
  pools: [{name: a, roles: [worker], count: many, local: {}}, {name: a, roles: [control-plane]}]`)))
	wantFindings(t, report.Errors, "unknown field", "must be a whole number", "needs exactly one source", "repeats", "overlaps", "etcd role")
}

func TestACountOrAPercentage(t *testing.T) {
	for value, good := range map[string]bool{"1": true, "500": true, "1%": true, "100%": true, "0": false, "-1": false, "0%": false, "101%": false, "all": false} {
		var want []string
		if !good {
			want = []string{"write a count from 1, or a percentage from 1% to 100%"}
		}
		wantFindings(t, check(t, parse(t, pool("local: {}, upgradeStrategy: {concurrency: "+value+"}"))).Errors, want...)
	}
}
