package converge_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

func rebootOf(names ...string) v1.OperationSpec {
	return v1.OperationSpec{Type: v1.OperationReboot, MachineNames: names}
}

var moveComponents = v1.OperationSpec{Type: v1.OperationUpgradeComponents}

func (c cluster) untilOrdered(name string) {
	c.t.Helper()
	c.until(name+" is ordered to reboot", func() bool { return c.Record().Reboots[c.ID(name)] != 0 })
}

func (c cluster) isRefused(name, cause string) {
	c.t.Helper()
	c.until("it fails", func() bool { return c.Ended(name) != "" })
	if o := c.Record().Operation; o.Phase != v1.PhaseFailed || !strings.Contains(o.Message, cause) {
		c.fatalf("it has ended as %s: %q, want %q", o.Phase, o.Message, cause)
	}
	c.settle()
	c.equal("restarts", c.Restarts(), "")
}

func TestMachinesRebootInTurnAndOnce(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("w1 c2 e3 e4 ec5")
		c.Request("all", rebootOf())
		c.untilOrdered("e3")
		c.add("w6")
		c.settle()
		c.ended("all", v1.PhaseSucceeded)
		c.Request("again", rebootOf("w1"))
		c.settle()
		c.equal("restarts", c.Restarts(), "e3/reboot e4/reboot ec5/reboot c2/reboot w1/reboot w1/reboot")
		c.equal("drained", did[engine.Drain](c), "e3 e4 ec5 c2 w1")
	})
}

func TestWorkersRebootTogetherIfTheStrategyAllows(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Concurrency: new(intstr.FromInt32(2))}})
		c.create("ec1 w2 w3 w4")
		c.Request("all", rebootOf())
		c.until("two are out", func() bool { return len(c.Record().Reboots) == 2 })
		c.settle()
	})
}

func TestARebootOfAnUnknownMachineFails(t *testing.T) {
	forSeeds(t, 1, func(c cluster) {
		c.create("ec1")
		c.Request("typo", rebootOf("ec1", "w9"))
		c.isRefused("typo", `no machine "w9"`)
	})
}

func TestARebootWaitsForQuorumAndNotForOtherMachines(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2 e3 w4")
		c.PowerOff("e3")
		c.run(15)
		c.Request("worker", rebootOf("w4"))
		c.Request("member", rebootOf("e2"))
		c.run(150)
		c.ended("worker", v1.PhaseSucceeded)
		c.waitsFor("e2", engine.QuorumAtRisk, "it must reboot")
		c.PowerOn("e3")
		c.settle()
		c.equal("restarts", c.Restarts(), "w4/reboot e2/reboot")
	})
}

func TestTheLastAPIServerThatAnswersIsNotRebooted(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("e1 c2 c3")
		c.PowerOff("c2")
		c.run(15)
		c.Request("reboot", rebootOf("c3"))
		c.run(60)
		c.waitsFor("c3", engine.QuorumAtRisk, "no other API server")
		c.PowerOn("c2")
		c.settle()
		c.equal("restarts", c.Restarts(), "c3/reboot")
	})
}

func TestARebootGoesOnAfterARestoreThatFails(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2 w3")
		c.Request("all", rebootOf())
		c.untilOrdered("ec1")
		c.Request("restore", restoring(v1.RestoreData))
		c.settle()
		c.ended("restore", v1.PhaseFailed)
		c.equal("restarts", c.Restarts(), "ec1/reboot w2/reboot w3/reboot")
	})
}

func TestACancelledRebootStopsBeforeTheNextMachine(t *testing.T) {
	forSeeds(t, 4, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2 w3")
		c.Request("all", rebootOf())
		c.untilOrdered("w2")
		c.dawdle(3)
		c.Cancel("all")
		c.Request("next", rebootOf("ec1"))
		c.settle()
		c.ended("all", v1.PhaseCancelled)
		c.equal("restarts", c.Restarts(), "ec1/reboot w2/reboot ec1/reboot")
	})
}

func TestAHostThatDoesNotComeBackHoldsTheRest(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2 w3")
		c.Request("workers", rebootOf("w2", "w3"))
		c.until("w2 is down", func() bool { return len(c.Restarts()) > 0 })
		c.PowerOff("w2")
		c.run(200)
		c.waitsFor("w2", engine.AgentAway, "has not come back")
		c.waitsFor("w3", engine.Queued, "after w2")
		if c.seed%2 == 0 {
			c.Delete("w2")
		} else {
			c.PowerOn("w2")
		}
		c.settle()
		c.equal("restarts", c.Restarts(), "w2/reboot w3/reboot")
	})
}

func TestAHostThatRefusesToRebootHoldsTheRestUntilCancelled(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2 w3")
		c.RefuseReboots("w2", "an inhibitor is held")
		c.Request("workers", rebootOf("w2", "w3"))
		c.run(200)
		c.waitsFor("w2", engine.AgentProblem, "an inhibitor is held")
		c.equal("cordoned", c.Cordoned(), "w2")
		c.Cancel("workers")
		c.settle()
		c.RefuseReboots("w2", "")
		c.run(30)
		c.equal("restarts", c.Restarts(), "")
	})
}

func TestComponentsMoveOnlyWhenAsked(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2 e3 w4")
		c.unchanged(model.Intent, func() { c.Offer("v3.6.1", engine.Components...); c.settle() })
		before := len(c.Effects())
		c.Request("move", moveComponents)
		c.untilStep("Snapshot")
		sent := len(c.Effects())
		c.untilStep("DNS")
		dns := len(c.Effects())
		c.settle()
		c.ended("move", v1.PhaseSucceeded)
		c.equal("restarts", c.Restarts(), "e2/etcd e3/etcd ec1/etcd "+
			"e2/containerd e2/flannel e3/containerd e3/flannel ec1/containerd ec1/flannel ec1/metrics-server w4/containerd w4/flannel")
		if slices.ContainsFunc(c.Effects()[sent:], is[engine.SendBlob]) {
			c.fatalf("programs were sent after Distribute")
		}
		if slices.ContainsFunc(c.Effects()[before:dns], is[engine.InstallSystem]) || !slices.ContainsFunc(c.Effects()[dns:], is[engine.InstallSystem]) {
			c.fatalf("CoreDNS did not move last")
		}
	})
}

func is[W engine.Work](e model.Effect) bool { _, ok := e.Work.(W); return ok }

func TestEtcdMovesOneMinorAtATimeAndNeverDown(t *testing.T) {
	for offer, cause := range map[string]string{"v3.7.0": "one minor at a time", "v4.0.0": "one minor at a time", "v3.4.9": "never goes down", "": "cannot be told"} {
		forSeeds(t, 1, func(c cluster) {
			c.create("ec1")
			c.Offer(offer, engine.Components...)
			c.Request("move", moveComponents)
			c.isRefused("move", cause)
		})
	}
}

func TestAnOlderRuntimeIsNotTaken(t *testing.T) {
	forSeeds(t, 1, func(c cluster) {
		c.create("ec1")
		c.Offer("v3.5.1", engine.EtcdComponent)
		c.Offer("v2.0.0", engine.ContainerdComponent)
		c.Request("move", moveComponents)
		c.settle()
		c.equal("restarts", c.Restarts(), "ec1/etcd")
	})
}

func TestMovingComponentsIsCancelledOnlyWhereItIsSafe(t *testing.T) {
	for step, moved := range map[string]string{"Distribute": "", "Snapshot": "", "Nodes": "etcd", "DNS": "etcd containerd coredns flannel metrics-server"} {
		forSeeds(t, 2, func(c cluster) {
			c.create("ec1 w2")
			c.Offer("v3.6.0", engine.Components...)
			c.Request("move", moveComponents)
			c.untilStep(step)
			c.Cancel("move")
			c.settle()
			var got []string
			for _, component := range engine.Components {
				if strings.HasSuffix(c.Record().Pinned.Programs["amd64"][component.Name()], "v3.6.0") {
					got = append(got, component.Name())
				}
			}
			c.equal("moved", got, moved)
		})
	}
}

func TestAnotherBuildOfEtcdIsTakenUpMidway(t *testing.T) {
	for offer, want := range map[string]string{"v3.6.2": "v3.6.2", "v3.7.0": "v3.6.0"} {
		forSeeds(t, 1, func(c cluster) {
			c.create("ec1")
			c.Offer("v3.6.0", engine.EtcdComponent)
			c.Request("move", moveComponents)
			c.untilStep("Etcd")
			c.Offer(offer, engine.EtcdComponent)
			if c.settle(); !strings.HasSuffix(c.Record().Pinned.Programs["amd64"][protocol.Etcd], want) {
				c.fatalf("with %s on offer, it is pinned to %v", offer, c.Record().Pinned.Programs)
			}
		})
	}
}

func TestRollsSurviveACrashAtEveryStep(t *testing.T) {
	for name, spec := range map[string]v1.OperationSpec{"reboot": rebootOf(), "components": moveComponents} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 1, func(c cluster) {
				crashEverywhere(c, func(c cluster) {
					c.create("ec1 w2")
					c.Offer("v3.6.0", engine.Components...)
					c.Request(name, spec)
				})
			})
		})
	}
}

func TestAMachineThatIsOutAlreadyRebootsThoughConcurrencyIsLowered(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		two := draining(v1.Drain{})
		two.Workers.Concurrency = new(intstr.FromInt(2))
		c.SetStrategy(two)
		c.create("ec1 w2 w3 w4")
		c.Protect("w3", true)
		c.Request("reboot", v1.OperationSpec{Type: v1.OperationReboot, MachineNames: []string{"w2", "w3", "w4"}})
		c.strike("w2", "reboot", "")
		c.PowerOff("w2")
		c.SetStrategy(draining(v1.Drain{}))
		c.Protect("w3", false)
		c.run(60)
		c.equal("restarts while w2 is away", c.Restarts(), "w3/reboot")
		c.PowerOn("w2")
		c.settle()
	})
}
