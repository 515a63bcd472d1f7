package converge_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

// The tests here are of requests that the server has given up on, and that may yet land.

// strike has the next action whose reason begins with a text meet a crash, and runs until it has.
func (c cluster) strike(machine, reason string, crash model.Crash) {
	c.t.Helper()
	c.Strike = func(action engine.Action, _, _ *engine.Record) model.Crash {
		if action.Machine != machine || !strings.HasPrefix(action.Reason, reason) {
			return ""
		}
		c.Strike = nil
		return crash
	}
	c.until(machine+" is to "+reason, func() bool { return c.Strike == nil })
}

// loseAll loses every order to restart a machine.
func (c cluster) loseAll(machine string) {
	c.Strike = func(action engine.Action, _, _ *engine.Record) model.Crash {
		if action.Machine == machine && strings.HasPrefix(action.Reason, "restart") {
			return model.RequestLost
		}
		return ""
	}
}

func TestALateCordonCannotOutliveItsSlot(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.SetArgs(protocol.Kubelet, tuned)
		c.strike("ec1", "cordon", model.Late)
		c.SetWindow(model.ClosedWindow)
		c.rests()
	})
}

func TestALateUncordonCannotUndoTheNextCordon(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.SetArgs(protocol.Kubelet, tuned)
		c.strike("w2", "uncordon", model.Late)
		c.AnswerHooks(false)
		c.Delete("w2")
		c.run(15)
		c.equal("cordoned", c.Cordoned(), "w2")
	})
}

func TestALateEvictionFindsNothingLeftToEvict(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.Delete("w2")
		c.until("w2 is being drained", func() bool { return len(did[engine.Drain](c)) > 0 })
		c.strike("w2", "drain", model.Late)
		c.settle()
		c.equal("nodes", c.Nodes(), "ec1")
	})
}

func TestALearnerIsNotCountedOnWhileItsRestartMayLand(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("ec1 e2 e3")
		c.add("e4")
		c.until("e4 votes, unseen", func() bool { return slices.Contains(c.Voters(), "e4") })
		c.SetArgs(protocol.Etcd, tuned)
		c.strike("e4", "restart etcd", model.Late)
		c.loseAll("e4")
		c.run(20)
		c.Strike = nil
		c.settle()
	})
}

func TestAMemberThatMendsByItselfIsNotCountedOnWhileItsRestartMayLand(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 e2 e3")
		c.Lie("e3", func(r *protocol.Report) {
			r.Processes = slices.Clone(r.Processes)
			r.Processes[slices.IndexFunc(r.Processes, func(p protocol.ProcessReport) bool { return p.Name == protocol.Etcd })].State = protocol.Failing
		})
		c.SetArgs(protocol.Etcd, tuned)
		c.strike("e3", "restart etcd", model.RequestLost)
		c.Lie("e3", nil)
		c.settle()
		c.equal("the first restart", c.Restarts()[:1], "e3/etcd")
	})
}

func TestAMachineThatMissedARestartWithNoDrainIsDrainedOnceItCanBe(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.add("ec1 w2")
		c.until("etcd starts", func() bool { return len(c.Voters()) > 0 })
		c.SetArgs(protocol.Etcd, tuned) // before there is an API to drain through
		c.loseAll("ec1")
		c.until("the API answers", func() bool { return len(c.Working(protocol.APIServer)) > 0 })
		c.run(15)
		c.Strike = nil
		c.settle()
		c.equal("drained", did[engine.Drain](c), "ec1")
		c.equal("restarts", c.Restarts(), "ec1/etcd")
	})
}

func TestADrainThatIsAskedForBeforeARestartArrivesComesFirst(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SetArgs(protocol.APIServer, tuned)
		c.strike("ec1", "restart", model.RequestLost)
		c.SetStrategy(draining(v1.Drain{}))
		c.settle()
		c.equal("drained", did[engine.Drain](c), "ec1")
	})
}

func TestAMemberThatBlinksKeepsItsTurnToDefragment(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2 e3 e4 e5")
		c.Store(10, v1.DefaultQuotaMiB)
		c.strike("e2", "defragment", model.AgentAfter)
		c.Partition("e2", true)
		c.run(20)
		asked := did[engine.ChangeMember](c)
		c.equal("the last to be asked", asked[len(asked)-1:], "e2")
		c.waitsFor("", engine.Defragmenting, "on e2")
		c.Partition("e2", false)
		c.settle()
	})
}

func TestALateHaltCannotOutliveItsReset(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		c.Request("restore", restoring(v1.RestoreData))
		c.strike("w2", "stop Kubernetes", model.Late)
		c.Cancel("restore")
		c.settle()
		c.ended("restore", v1.PhaseCancelled)
	})
}

func TestAnOnlyMachineIsDrainedIfAnotherComesBeforeItsRestart(t *testing.T) {
	for _, hold := range []func(cluster){
		func(c cluster) {
			c.until("it is cordoned", func() bool { return len(c.Cordoned()) > 0 })
			c.Partition("ecw1", true)
			c.run(15)
		},
		func(c cluster) { c.strike("ecw1", "restart", model.RequestLost) },
	} {
		forSeeds(t, 2, func(c cluster) {
			c.SetStrategy(draining(hooks))
			c.create("ecw1")
			c.SetArgs(protocol.Kubelet, tuned)
			hold(c)
			c.add("w2")
			c.Partition("ecw1", false)
			c.settle()
			c.equal("drained", did[engine.Drain](c), "ecw1")
		})
	}
}

func TestAMachineThatWasUncordonedUnseenIsNotTakenForDrained(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2")
		c.SetArgs(protocol.APIServer, tuned)
		c.strike("ec1", "uncordon", model.AnswerLost)
		c.Store(v1.DefaultQuotaMiB, v1.DefaultQuotaMiB)
		c.SetDrained("ec1", true)
		c.Edit(func(spec *v1.SelfManaged) { spec.Etcd.QuotaMiB = 2 * v1.DefaultQuotaMiB })
		c.settle()
		c.equal("cordoned", c.Cordoned(), "ec1")
	})
}

func TestARestoreIsNotMisledByDataForFoundersThatItHasSinceChanged(t *testing.T) {
	for _, crash := range []model.Crash{model.Late, model.AnswerLost} {
		forSeeds(t, 3, func(c cluster) {
			c.create("ec1 e2")
			c.SaveSnapshot("old")
			c.Request("restore", restoring(v1.RestoreData))
			c.untilStep("Stop")
			// The server keeps the last word that it has had of e2's data, while ec1 blinks.
			var made *protocol.PrepareResult
			c.Lie("e2", func(r *protocol.Report) { made = cmp.Or(made, r.Prepared); r.Prepared = made })
			c.Lie("ec1", func(r *protocol.Report) { r.Host.Dir = "unfit" })
			c.strike("e2", "make ready", crash)
			c.Lie("ec1", nil)
			c.run(20)
			c.Lie("e2", nil)
			c.settle()
			c.ended("restore", v1.PhaseSucceeded)
		})
	}
}

// A restore calls the reboot off, and after a recovery it takes its turn again.
func TestALostRebootIsNotSmuggledInByAReset(t *testing.T) {
	for want, reset := range map[string]v1.OperationSpec{"": restoring(v1.RestoreData), "w3/reboot": recovery} {
		forSeeds(t, 3, func(c cluster) {
			c.create("ec1 e2 w3")
			c.SaveSnapshot("old")
			c.Strike = func(action engine.Action, _, _ *engine.Record) model.Crash {
				if strings.HasPrefix(action.Reason, "reboot") && c.Record().History.Number == 0 {
					return model.RequestLost
				}
				return ""
			}
			c.Request("reboot", rebootOf("w3"))
			c.untilOrdered("w3")
			c.PowerOff("e2")
			c.run(30)
			c.Request("reset", reset)
			c.untilEnded("reset", v1.PhaseSucceeded)
			c.PowerOn("e2")
			c.settle()
			c.equal("reboots", slices.DeleteFunc(c.Restarts(), func(r string) bool { return !strings.HasSuffix(r, "/reboot") }), want)
		})
	}
}
