package record_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

func newRecord(t *testing.T) *engine.Record {
	r, err := record.New(engine.Pin{Version: "v1.30.0", Renderer: render.Revision}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSaveIsCompareAndSwap(t *testing.T) {
	ctx, store, want := t.Context(), fake.NewClientBuilder().Build(), newRecord(t)
	load := func(want *engine.Record) *record.Stored {
		t.Helper()
		stored := record.Of(client.ObjectKey{Namespace: "ns", Name: "prod"})
		if got, err := stored.Load(ctx, store); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("another record was loaded: %v", err)
		}
		return stored
	}
	var held *engine.Record
	for _, lost := range []func(error) bool{apierrors.IsAlreadyExists, apierrors.IsConflict} {
		winner, loser := load(held), load(held)
		for range 2 {
			want.Epoch++
			if err := winner.Save(ctx, store, want); err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			if err := loser.Save(ctx, store, &engine.Record{}); !lost(err) {
				t.Errorf("a save over a change gave %v", err)
			}
		}
		held = want
	}

	stale := load(want)
	for range 2 {
		if err := load(held).Delete(ctx, store); err != nil {
			t.Fatal(err)
		}
		held = nil
	}
	if stale.Save(ctx, store, want) == nil {
		t.Error("a deleted record was brought back")
	}
}

func TestDecodeRefuses(t *testing.T) {
	good := newRecord(t)
	changed := func(change func(*engine.Record)) []byte {
		r := good.Clone()
		change(r)
		return protocol.JSON(r)
	}
	for _, c := range []struct {
		want string
		text []byte
	}{
		{"newer Stockman (format", changed(func(r *engine.Record) { r.Format++ })},
		{"newer Stockman (renderer", changed(func(r *engine.Record) { r.Pinned.Renderer++ })},
		{"no etcd-ca key", changed(func(r *engine.Record) { delete(r.Keys, engine.EtcdCA) })},
		{"damaged", changed(func(r *engine.Record) { r.ID = "" })},
		{"damaged", changed(func(r *engine.Record) { r.Pinned.Version = "latest" })},
		{"damaged", protocol.JSON(good)[:500]},
		{"damaged", nil},
	} {
		if _, err := record.Decode(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
