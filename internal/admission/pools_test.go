package admission

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
)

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
