package admission

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
)

func TestEditsThatWouldWipeAHost(t *testing.T) {
	read := func(fields string) *v1.Cluster {
		var c v1.Cluster
		if err := yaml.Unmarshal([]byte(cluster("pools: [{"+fields+"}]")), &c); err != nil {
			t.Fatal(err)
		}
		return &c
	}
	old := read("name: p, roles: [etcd], ssh: {useAgent: true, hosts: [{name: a, address: 192.0.2.1}]}")
	for pool, want := range map[string]struct{ errors, warnings []string }{
		"name: q, roles: [worker], ssh: {useAgent: true, user: u, hosts: [{name: a, address: 192.0.2.1, port: 2}]}":      {},
		"name: p, roles: [etcd], ssh: {useAgent: true, hosts: [{name: a, address: a.test, internalAddress: 192.0.2.1}]}": {},
		"name: p, roles: [etcd], ssh: {useAgent: true, hosts: [{name: a, address: 192.0.2.2}]}":                          {warnings: []string{"c-a will be removed"}},
		"name: p, roles: [etcd], ssh: {useAgent: true, hosts: [{name: b, address: 192.0.2.1}]}":                          {warnings: []string{"c-a will be removed"}},
		"name: q, roles: [etcd], local: {hosts: [{name: a}]}":                                                            {errors: []string{"c-a would be wiped"}},
	} {
		var r Report
		r.checkHostsKept(read(pool), old)
		wantFindings(t, r.Errors, want.errors...)
		wantFindings(t, r.Warnings, want.warnings...)
	}
}

func TestMadeNames(t *testing.T) {
	named := func(name string) v1.Pool {
		return v1.Pool{Name: "other", Local: &v1.LocalPool{Hosts: []v1.Host{{Name: name}}}}
	}
	for _, test := range []struct {
		cluster string
		pool    v1.Pool
		want    string
	}{
		{"c", named("work-2"), ""},
		{"c", named("work-1"), "rename that host"},
		{"c", named("c-work-1"), "rename that host"},
		{strings.Repeat("c", 50), v1.Pool{Name: "far", SSH: &v1.SSHPool{Hosts: make([]v1.SSHHost, 1)}}, "over 63 characters"},
	} {
		var r Report
		r.checkMadeNames(&v1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: test.cluster}}, []v1.Pool{{Name: "work", Local: &v1.LocalPool{}}, test.pool})
		if (len(r.Errors) == 0) != (test.want == "") || test.want != "" && !strings.Contains(r.Errors[0].Message, test.want) {
			t.Errorf("%+v: want %q, got %v", test.pool, test.want, r.Errors)
		}
	}
}
