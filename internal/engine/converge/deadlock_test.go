package converge_test

import (
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/protocol"
)

// The tests here are of two pieces of work that could each wait for the other.

func TestAFormerControlPlaneJoinsEtcdWhileOthersWaitToRestart(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2 e3 c4")
		c.SetRoles("c4", roles("e")...)
		c.SetArgs(protocol.Etcd, tuned)
		c.settle()
		c.equal("voters", c.Voters(), "c4 e2 e3 ec1")
		c.equal("API servers", c.Working(protocol.APIServer), "ec1")
	})
}

func TestTheLastAPIServerGivesItsSlotToTheNextBeforeItReboots(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("e1 cw2")
		c.Partition("e1", true)
		c.Protect("cw2", true)
		c.run(15)
		c.Request("reboot", rebootOf())
		c.SetRoles("e1", roles("ec")...)
		c.until("cw2 is cordoned", func() bool { return len(c.Cordoned()) > 0 })
		c.Partition("e1", false)
		c.run(15)
		c.Protect("cw2", false)
		c.settle()
		c.ended("reboot", v1.PhaseSucceeded)
	})
}

func TestARecoveryThatLosesItsOnlyMemberPointsToRestore(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2")
		c.SaveSnapshot("old")
		c.PowerOff("e2")
		c.Delete("e2")
		c.run(15)
		c.Request("recover", recovery)
		c.untilStep(operation.TidyUp)
		c.PowerOff("ec1")
		c.Delete("ec1")
		c.add("ec3")
		c.run(20)
		c.waitsFor("", engine.QuorumLost, "no machine has etcd's data")
		c.Request("restore", restoring(v1.RestoreData))
		c.settle()
		c.ended("restore", v1.PhaseSucceeded)
	})
}

func TestAnAPIServerThatKnowsNoLivingMemberIsNotLeftWaitingForItsDrain(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("e1 c2")
		c.Protect("c2", true)
		c.SetArgs(protocol.Proxy, tuned)
		c.until("c2 is cordoned", func() bool { return slices.Contains(c.Cordoned(), "c2") })
		c.add("e3 e4")
		c.until("etcd has grown", func() bool { return len(c.Voters()) == 3 })
		c.PowerOff("e1")
		c.Delete("e1")
		c.settle()
	})
}

func TestALearnerMayRestartWhileADeadMemberWaitsForIt(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 e2 e3")
		c.add("e4")
		c.until("e4 may start", func() bool { return c.Record().Member != nil && c.Record().Member.Admitted })
		c.Partition("e4", true)
		c.PowerOff("e3")
		c.Delete("e3")
		c.run(15)
		c.SetArgs(protocol.Etcd, tuned)
		c.Partition("e4", false)
		c.settle()
		c.equal("voters", c.Voters(), "e2 e4 ec1")
	})
}

func TestARebootThatWasOrderedIsNotHeldForAnAPIServerThatWaitsForIt(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.Request("reboot", rebootOf())
		c.strike("ec1", "reboot", model.RequestLost)
		c.SetRoles("w2", roles("c")...)
		c.settle()
		c.ended("reboot", v1.PhaseSucceeded)
	})
}

func TestAPromotedMachineBringsTheAPIBackThoughItMustRestart(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("e1 c2 w3")
		c.PowerOff("c2")
		c.Delete("c2")
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(30)
		c.SetRoles("w3", roles("cw")...)
		c.settle()
		c.equal("nodes", c.Nodes(), "e1 w3")
	})
}

func TestALostRebootDoesNotKeepADeadMemberInEtcd(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 e2 e3")
		c.Strike = func(action engine.Action, _, _ *engine.Record) model.Crash {
			if strings.HasPrefix(action.Reason, "reboot") && len(c.Voters()) == 3 {
				return model.RequestLost
			}
			return ""
		}
		c.Request("reboot", rebootOf("e2"))
		c.untilOrdered("e2")
		c.PowerOff("e3")
		c.run(15)
		c.Delete("e3")
		c.settle()
		c.ended("reboot", v1.PhaseSucceeded)
		c.equal("restarts", c.Restarts(), "e2/reboot")
	})
}
