package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
)

// TestMain fixes the seed, so that every run tries the same cases. Pass
// -rapid.seed to try others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Fatalf(format string, args ...any)
}

// checkAnyInput holds Read to what it promises for every input: either Problems
// of one line each, or a File that is written and read back unchanged.
func checkAnyInput(t failer, text []byte, opts Options) *File {
	file, err := Read("f", bytes.NewReader(text), opts)
	if err != nil {
		var problems Problems
		if !errors.As(err, &problems) || strings.Count(err.Error(), "\n")+1 != len(problems) {
			t.Fatalf("not Problems of one line each: %q", err)
		}
		for _, p := range problems {
			if !strings.Contains(p.Message, "; ") && !strings.Contains(p.Message, ": ") && !strings.HasPrefix(p.Message, "use ") {
				t.Fatalf("no fix in %q", p)
			}
		}
		return nil
	}
	var written bytes.Buffer
	if err := file.WriteYAML(&written); err != nil {
		t.Fatalf("writing: %v", err)
	}
	again, err := Read("again", bytes.NewReader(written.Bytes()), Options{})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, &written)
	}
	if diff := cmp.Diff(file.Objects, again.Objects); diff != "" {
		t.Fatalf("read back differently:\n%s", diff)
	}
	return file
}

func asJSON(t failer, value any) []byte {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatalf("%v", err)
	}
	return text
}

var awkward = rapid.SampledFrom([]string{"", "no", "1.30", "010", "1e3", "null", "~", "<<", "---", " a", "\na\n", "a: b", "# a", "*a", "2030-01-01", "\u0085"})

func TestAnyTextSurvivesReadingAndWriting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ReplaceAll(rapid.OneOf(awkward, rapid.String()).Draw(t, "text"), "\ufffd", "")
		want := map[string]any{"key": text}
		secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "s"}, "stringData": want}
		file := checkAnyInput(t, asJSON(t, secret), Options{})
		if file == nil || !cmp.Equal(file.Objects[0].Object["stringData"], any(want)) {
			t.Fatalf("%q was refused or changed", text)
		}
	})
}

func TestEveryRKE1NodeBecomesOneMachineWithItsRoles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"etcd", "controlplane", "worker"}), 1, 3, rapid.ID)
		var nodes []any
		want, got := map[string]int{}, map[string]int{}
		for i, role := range append(rapid.SliceOfN(roles, 0, 12).Draw(t, "roles"), []string{"etcd", "controlplane"}) {
			name := fmt.Sprint("node-", i)
			nodes = append(nodes, map[string]any{
				"address": name, "hostname_override": name, "role": role,
				"user": rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "user"),
			})
			for _, r := range role {
				want[name+" "+r]++
			}
		}
		file := checkAnyInput(t, asJSON(t, map[string]any{"nodes": nodes}), Options{Local: true})
		if file == nil {
			t.Fatalf("refused")
			return
		}
		var cluster v1.Cluster
		if err := json.Unmarshal(asJSON(t, file.Objects[0]), &cluster); err != nil {
			t.Fatal(err)
		}
		for _, pool := range cluster.Spec.SelfManaged.Pools {
			for _, host := range pool.Local.Hosts {
				for _, r := range pool.Roles {
					got[host.Name+" "+strings.ReplaceAll(string(r), "-", "")]++
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

// spoil replaces one part of value, at any depth, with something of any shape.
func spoil(t *rapid.T, value any) any {
	if rapid.IntRange(0, 7).Draw(t, "depth") < 7 {
		switch value := value.(type) {
		case map[string]any:
			if len(value) > 0 {
				key := rapid.SampledFrom(slices.Sorted(maps.Keys(value))).Draw(t, "key")
				value[key] = spoil(t, value[key])
				return value
			}
		case []any:
			if len(value) > 0 {
				i := rapid.IntRange(0, len(value)-1).Draw(t, "index")
				value[i] = spoil(t, value[i])
				return value
			}
		}
	}
	shapes := []any{nil, true, -1, 1 << 40, 0.5, "x", "", []any{}, []any{nil, 1}, map[string]any{}, map[string]any{"a": nil}}
	return rapid.SampledFrom(shapes).Draw(t, "value")
}

func TestSpoiltFilesAreReadOrExplained(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var document any
		if err := yaml.Unmarshal([]byte(rapid.SampledFrom([]string{clean, cleanRKE1, machine}).Draw(t, "file")), &document); err != nil {
			t.Fatal(err)
		}
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			document = spoil(t, document)
		}
		checkAnyInput(t, asJSON(t, document), Options{Local: rapid.Bool().Draw(t, "local")})
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, cleanRKE1, machine, "a: &a {b: 1}\nc: {<<: [*a]}", `{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret"}]}`} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, text []byte, local bool) { checkAnyInput(t, text, Options{Local: local}) })
}
