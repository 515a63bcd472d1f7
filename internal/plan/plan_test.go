package plan

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestDiff(t *testing.T) {
	for _, c := range [][3]string{
		{`{a: 1}`, `{a: 1}`, `[]`},
		{`{a: 1, b: x}`, `{a: 2, c: {d: true}}`, `[{s.a 1 2} {s.b "x" } {s.c.d  true}]`},
		{`{p: [{name: a, k: 1}, {name: b}]}`, `{p: [{name: b}, {name: a, k: 2}]}`, `[{s.p[a].k 1 2}]`},
		{`{h: [{address: x, name: a}]}`, `{h: [{address: x, name: b}]}`, `[{s.h[x].name "a" "b"}]`},
		{`{roles: [etcd]}`, `{roles: [etcd, worker]}`, `[{s.roles ["etcd"] ["etcd","worker"]}]`},
		{`{}`, `{local: {}}`, `[{s.local  {}}]`},
		{`{}`, `{"a\e[2J": "\e"}`, `[{s."a\x1b[2J"  "\u001b"}]`},
	} {
		var from, to any
		if yaml.Unmarshal([]byte(c[0]), &from) != nil || yaml.Unmarshal([]byte(c[1]), &to) != nil {
			t.Fatal("bad case ", c)
		}
		if got := fmt.Sprint(Diff("s", from, to)); got != c[2] {
			t.Errorf("from %s to %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
