package sim_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/test/sim"
)

// The other tests run an engine that remembers its configs. This one holds it to the
// engine that the server runs, in each operation.
func TestDecideIsPureAndItsMemoChangesNothing(t *testing.T) {
	for _, o := range sim.Operations {
		for _, seed := range sim.SeedsFor(o.Type, 1) {
			remembering := converge.Remembering()
			if _, err := sim.Run(seed, func(now time.Time, s engine.State) engine.Decision {
				var before string
				if now.Unix()%8 == 0 { // hashing costs more than deciding
					before = protocol.Hash(s)
				}
				d, reread := converge.Decide(now, s), s
				if s.Record != nil && now.Unix()%3 == 0 { // the server's keys are equal at each pass, and never the same
					reread.Record = s.Record.Clone()
					for use, ring := range s.Record.Keys {
						reread.Record.Keys[use] = slices.Clone(ring)
					}
				}
				if !reflect.DeepEqual(d, remembering(now, reread)) {
					t.Fatalf("tick %d of seed %d: one State has two answers; if the renderer reads a new field, compare it in converge/memo.go", now.Unix(), seed)
				}
				if before != "" && protocol.Hash(s) != before {
					t.Fatalf("tick %d of seed %d: Decide has changed its State", now.Unix(), seed)
				}
				return d
			}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestASeedReplaysItsRun(t *testing.T) {
	for seed := sim.Round; seed < sim.Round+4; seed++ {
		first, _ := sim.Run(seed, converge.Remembering()) // TestSeeds judges it
		again, _ := sim.Run(seed, converge.Remembering())
		if !reflect.DeepEqual(first.Effects(), again.Effects()) {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}
