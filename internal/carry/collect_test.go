package carry

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAKindThatWasNeverServedIsNotListed(t *testing.T) {
	for established, want := range map[string]int{"True": 1, "False": 0} {
		var definition Object
		if err := yaml.Unmarshal([]byte(`
spec: {group: example.com, names: {kind: Toy}, versions: [{name: v1, served: true, storage: true}]}
status: {conditions: [{type: Established, status: "`+established+`"}]}`), &definition.Object); err != nil {
			t.Fatal(err)
		}
		if kinds, err := definedBy([]*Object{&definition}); err != nil || len(kinds) != want {
			t.Errorf("with Established %s the kinds are %v (%v), want %d", established, kinds, err, want)
		}
	}
}
