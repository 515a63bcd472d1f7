package converge_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

func TestOnlyTheFrontOfTheQueueIsToldWhoIsOut(t *testing.T) {
	forSeeds(t, 1, func(c cluster) {
		c.create("ec1 w2 w3 w4 w5 w6 w7")
		c.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Drain: &v1.Drain{Enabled: new(true)}}})
		c.Protect("w2", true)
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(120)
		c.waitsFor("w5", engine.Queued, "after w2")
		c.waitsFor("w6", engine.Queued, "in its turn")
	})
}

// BenchmarkDecide is one pass of the server's engine, while a tenth of the workers are being drained.
func BenchmarkDecide(b *testing.B) {
	for _, workers := range []int{100, 1000} {
		w := model.New(1, converge.Remembering())
		w.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Concurrency: new(intstr.FromString("10%")), Drain: &v1.Drain{Enabled: new(true)}}})
		for i := range 3 {
			w.Add(fmt.Sprint("ec", i), roles("ec")...)
		}
		for i := range workers {
			w.Add(fmt.Sprint("w", i), v1.RoleWorker)
		}
		err := w.Settle()
		for w.SetArgs(protocol.Kubelet, tuned); err == nil && len(w.Cordoned()) == 0; {
			err = w.Tick()
		}
		if err != nil {
			b.Fatal(err)
		}
		state, err := w.Observe(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			for b.Loop() {
				converge.Decide(w.Now(), state)
			}
		})
	}
}
