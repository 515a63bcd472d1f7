package oke

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
	testcloud "stockman.dev/stockman/test/cloud"
	ocifake "stockman.dev/stockman/test/cloud/oci"
)

// world is the Cluster shop, and a fake tenancy.
type world struct {
	*testing.T
	cloud.Target
	fake   *ocifake.Fake
	driver cloud.Driver
}

func inWorld(t *testing.T, f func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, fake: ocifake.New(t)}
		w.Target = cloud.Target{ID: "c-shop", Cluster: &v1.Cluster{Spec: w.fake.Spec()}}
		w.Cluster.Name = "shop"
		var err error
		if w.driver, err = Open(cloud.Account{Secret: w.fake.Secret(), HTTP: w.fake.InProcess()}); err != nil {
			t.Fatal(err)
		}
		f(w)
	})
}

// set lays YAML over the oke block.
func (w *world) set(text string) {
	w.Helper()
	if strings.Contains(text, "pools:") {
		w.Spec.OKE.Pools = nil
	}
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(text, "\t", " ")+"}"), w.Spec.OKE); err != nil {
		w.Fatal(err)
	}
}

func (w *world) pass() (cloud.Result, error) {
	defer w.fake.Advance(10 * time.Minute)
	return cloud.Pass(w.Context(), w.driver, w.Target)
}

// run makes passes until one fails or has nothing to do, and returns that one.
func (w *world) run() (last cloud.Result, made []string, err error) {
	w.Helper()
	for range 60 {
		if last, err = w.pass(); err != nil || last.Made == nil && last.State.Busy == "" {
			return last, made, err
		} else if last.Made != nil {
			made = append(made, last.Made.String())
		}
	}
	w.Fatalf("there is no end to %q", made)
	return last, made, err
}

// settle returns the changes that it took.
func (w *world) settle() []string {
	w.Helper()
	last, made, err := w.run()
	if err != nil || !last.Settled() || len(last.State.Problems) > 0 {
		w.Fatalf("%v, with %q left and the problems %q, after %q", err, last.Changes, optional.Value(last.State).Problems, made)
	}
	return made
}

// stops wants the work to end in an error or a refusal with these words.
func (w *world) stops(words string) {
	w.Helper()
	last, _, err := w.run()
	why := fmt.Sprint(err)
	if err == nil && len(last.Changes) > 0 {
		why = last.Changes[0].Refusal
	} else if !cloud.ClassOf(err).NeedsUser() {
		w.Errorf("%v is %s, and not for the user to mend", err, cloud.ClassOf(err))
	}
	if !strings.Contains(why, words) {
		w.Fatalf("want it stopped by %q, got %q", words, why)
	}
}

func (w *world) remove() []testcloud.Resource {
	w.Helper()
	for range 60 {
		left, err := cloud.Remove(w.Context(), w.driver, w.Target)
		if err != nil {
			w.Fatal(err)
		} else if len(left) == 0 {
			return w.fake.Inventory()
		}
		w.fake.Advance(10 * time.Minute)
	}
	w.Fatal("deletion does not end")
	return nil
}

func (w *world) cluster() ce.Cluster { return ocifake.Describe[ce.Cluster](w.fake, "cluster", "shop") }

func (w *world) pool(name string) ce.NodePool {
	return ocifake.Describe[ce.NodePool](w.fake, "nodepool", name)
}

func (w *world) image(pool string) string {
	option, _ := w.pool(pool).NodeSource.(ce.NodeSourceViaImageOption)
	return *option.SourceName
}

func (w *world) count(kind string) int {
	return len(slices.DeleteFunc(w.fake.Inventory(), func(r testcloud.Resource) bool { return r.Kind != kind }))
}

// want compares values, as they are printed.
func (w *world) want(want string, got ...any) {
	w.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		w.Errorf("\n got %s\nwant %s", text, want)
	}
}
