package converge_test

import (
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

func quota(mib int32) func(*v1.SelfManaged) {
	return func(spec *v1.SelfManaged) { spec.Etcd.QuotaMiB = mib }
}

func TestWasteIsReclaimedOnlyWhileEveryMemberIsUp(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("ec1 e2 e3")
		c.PowerOff("e3")
		c.run(15)
		c.Store(100, 2000)
		c.run(60)
		c.equal("defragmented", did[engine.ChangeMember](c), "")
		c.PowerOn("e3")
		c.settle()
		c.equal("defragmented", did[engine.ChangeMember](c), "e2 e3 ec1")
	})
}

func TestAFullDiskIsNamedAndChangesNothing(t *testing.T) {
	forSeeds(t, 1, func(c cluster) {
		c.create("ec1 w2")
		c.FillDisk("ec1", "/srv/etcd")
		c.run(30)
		c.waitsFor("ec1", engine.DiskFull, "the disk of /srv/etcd is full")
		c.FillDisk("ec1", "")
		c.settle()
	})
}

func TestRemovalsDoNotPileUpWhileEtcdIsFull(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 w2 w3 w4")
		c.Store(v1.DefaultQuotaMiB, 0)
		c.run(20)
		c.Delete("w2")
		c.Delete("w3")
		c.run(20)
		c.Store(10, 0)
		c.settle()
	})
}

func TestAFullEtcdTakesWritesAgain(t *testing.T) {
	for name, remedy := range map[string]func(cluster){
		"once data is deleted":     func(c cluster) { c.Store(2, 0) },
		"once its quota is raised": func(c cluster) { c.Edit(quota(64)) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, machines := range []string{"ecw1", "ec1 e2 e3 w4"} {
				forSeeds(t, 4, func(c cluster) {
					c.Edit(quota(16))
					c.SetStrategy(draining(v1.Drain{}))
					c.create(machines)
					c.Store(16, 16)
					c.run(50)
					c.waitsFor("", engine.EtcdAlarm, "filled its quota of 16 MiB")
					remedy(c)
					if c.settle(); c.Full() {
						c.fatalf("it is still full")
					}
				})
			}
		})
	}
}

func TestAFullEtcdExcusesOnlyTheDrainThatStandsInItsWay(t *testing.T) {
	forSeeds(t, 4, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ecw1 e2 e3")
		c.Store(v1.DefaultQuotaMiB, 0)
		c.run(10)
		c.Request("reboot", rebootOf("e3"))
		c.run(40)
		c.equal("restarts", c.Restarts(), "")

		// Some members still report the alarm that has just been lifted.
		c.Store(10, 0)
		c.until("etcd takes writes", func() bool { return !c.Full() })
		c.SetArgs(protocol.Etcd, tuned)
		c.settle()
	})
}
