package sim_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/test/sim"
)

const (
	// rounds is how many CI runs.
	rounds    = 8
	soakSeeds = 100_000
)

var soaking = os.Getenv("STOCKMAN_SOAK") == "1"

func TestMain(m *testing.M) {
	// Runs make much garbage and keep little, so collecting it eagerly is a waste.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(400 << 20)
	m.Run()
}

// seeds returns the range to run: CI's, or the soak's, or the part of either that
// STOCKMAN_SHARD names.
func seeds(t *testing.T) (first, end uint64) {
	t.Helper()
	total, part, parts := rounds*sim.Round, uint64(1), uint64(1)
	if soaking {
		total = soakSeeds
	}
	if shard := os.Getenv("STOCKMAN_SHARD"); shard != "" {
		if _, err := fmt.Sscanf(shard+"\n", "%d/%d\n", &part, &parts); err != nil || part < 1 || part > parts || parts > total {
			t.Fatalf("STOCKMAN_SHARD is %q; give a part and the number of parts, such as 2/4", shard)
		}
	}
	return total * (part - 1) / parts, total * part / parts
}

func TestSeeds(t *testing.T) {
	if text := os.Getenv("STOCKMAN_SEED"); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("STOCKMAN_SEED is %q; give the number that a failure has named", text)
		}
		story, err := sim.Run(seed, converge.Remembering())
		if t.Log("\n" + story.Tail(len(story.Effects()))); err != nil {
			t.Fatal(err)
		}
		return
	}

	first, end := seeds(t)
	var (
		taken            atomic.Uint64
		workers          sync.WaitGroup
		mu               sync.Mutex
		failures         int
		effects, seconds int64
	)
	met, began := sim.Coverage{}, time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := first + taken.Add(1) - 1; seed < end; seed = first + taken.Add(1) - 1 {
				story, err := sim.Run(seed, converge.Remembering())
				mu.Lock()
				met.Add(story.Met)
				effects, seconds = effects+int64(len(story.Effects())), seconds+story.Now().Unix()
				if err != nil {
					if failures++; failures > 3 {
						err = errors.Unwrap(err) // its seed will tell the rest
					}
					t.Error(err)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()

	faults := 0
	for _, n := range met {
		faults += n
	}
	t.Logf("seeds %d to %d: %d failed; %d faults, %d side effects, %d hours of cluster time; %.1f seeds a second",
		first, end-1, failures, faults, effects, seconds/3600, float64(end-first)/time.Since(began).Seconds())
	if end-first < rounds*sim.Round {
		return // a part this small may have no calm round
	}
	for _, missed := range met.Missed() {
		t.Errorf("in no run is it so that %s a side effect of %s", missed.Fault, missed.Step)
	}
}
