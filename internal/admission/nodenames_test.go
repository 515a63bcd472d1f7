package admission

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
)

func TestANodeNameIsKeptWhateverTheCacheShows(t *testing.T) {
	db := func(name string) []v1.Machine {
		return []v1.Machine{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: v1.MachineSpec{ClusterName: "c", NodeName: "db"}}}
	}
	for name, test := range map[string]struct {
		cache            store
		admitted, stored []v1.Machine
		taken            bool
	}{
		"the cache has it":             {cache: store{machines: db("first")}, stored: db("first"), taken: true},
		"it is too new for the cache":  {admitted: db("first"), stored: db("first"), taken: true},
		"the cache has not started":    {cache: store{err: errors.New("not started")}, stored: db("first"), taken: true},
		"the cache has a deleted one":  {cache: store{machines: db("first")}},
		"it was admitted, and no more": {admitted: db("first")},
	} {
		var r Report
		w := Webhook{Reader: store{}, NodeNames: NewNodeNames(test.cache)}
		for i := range test.admitted {
			if err := w.checkNodeNameFree(t.Context(), &r, &test.admitted[i]); err != nil {
				t.Fatal(err)
			}
		}
		w.Reader = store{machines: test.stored}
		if err := w.checkNodeNameFree(t.Context(), &r, &db("second")[0]); err != nil || (len(r.Errors) > 0) != test.taken {
			t.Errorf("%s: got %v, %v", name, r.Errors, err)
		}
	}
}
