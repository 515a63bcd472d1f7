package converge_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

// rests waits until the window is all that the cluster waits for, and sees that a pass then does nothing.
func (c cluster) rests() {
	c.t.Helper()
	c.run(1)
	c.until("it waits only for its window", func() bool { return engine.Resting(c.Waits()) })
	c.run(15)
	c.until("it still does", func() bool { return engine.Resting(c.Waits()) })
	c.unchanged(model.Quiet, func() { c.SetWindow(model.ClosedWindow); c.run(70) })
	c.waitsFor("", engine.AwaitingWindow, "waits for the maintenance window")
	c.equal("cordoned", c.Cordoned(), "")
}

func (c cluster) pinnedAt(version string) {
	c.t.Helper()
	c.equal("version", []string{c.Record().Pinned.Version}, version)
}

func TestWorkStopsAsAWindowClosesAndGoesOnInTheNext(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Drain: &v1.Drain{Enabled: new(true)}}})
		c.SetWindow(model.ClosedWindow)
		c.SetVersion("v1.36.1")
		c.create("ec1 w2 w3 w4")
		c.SetVersion("v1.37.2")
		c.rests()
		if c.Snapshots() > 0 || len(c.Restarts()) > 0 {
			c.fatalf("the upgrade has begun")
		}
		c.SetWindow(model.OpenWindow)
		c.until("a worker is being drained", func() bool { return slices.Contains(did[engine.Drain](c), "w2") })
		c.SetWindow(model.ClosedWindow)
		c.rests()
		c.equal("machines that are left", c.Outdated(), "w3 w4")
		c.SetWindow(model.OpenWindow)
		c.settle()
		c.pinnedAt("v1.37.2")
	})
}

func TestAHookThatAnswersAfterTheWindowTakesNoMachineOut(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.SetWindow(model.OpenWindow)
		c.create("ec1 w2")
		c.AnswerHooks(false)
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(20)
		c.waitsFor("ec1", engine.AwaitingHook, "PreDrainHooks")
		c.SetWindow(model.ClosedWindow)
		c.AnswerHooks(true)
		c.rests()
		c.equal("drained", did[engine.Drain](c), "")
		c.equal("machines that are left", c.Outdated(), "ec1 w2")
		c.SetWindow(model.OpenWindow)
		c.settle()
	})
}

func TestWhatDoesNotWaitForAWindow(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetWindow(model.ClosedWindow)
		c.create("ec1 ec2 ec3 w4 w5 w6")
		c.SetArgs(protocol.Kubelet, tuned)
		c.Delete("w4")
		c.Delete("w5")
		c.rests()
		c.equal("machines", c.Machines(), "ec1 ec2 ec3 w4 w5 w6")

		c.Force("w5")
		c.PowerOff("ec3")
		c.Delete("ec3")
		c.add("ec7 w8")
		c.Request("snapshot", v1.OperationSpec{Type: v1.OperationSnapshot})
		c.rests()
		c.equal("machines", c.Machines(), "ec1 ec2 ec7 w4 w6 w8")
		c.equal("voters", c.Voters(), "ec1 ec2 ec7")
		c.equal("restarts", c.Restarts(), "")

		c.Request("reboot", v1.OperationSpec{Type: v1.OperationReboot, MachineNames: []string{"w6"}})
		c.rests()
		c.equal("operations", []string{string(c.Ended("snapshot")), string(c.Ended("reboot"))}, "Succeeded Succeeded")
		c.equal("machines that are left", c.Outdated(), "ec1 ec2")
		c.Request("keys", v1.OperationSpec{Type: v1.OperationRotateEncryptionKeys})
		c.until("the rotation succeeds", func() bool { return c.Ended("keys") == v1.PhaseSucceeded })
	})
}

func TestABrokenChangeIsTakenBackOutsideAWindow(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		for _, broken := range []map[string]string{poison, hang} {
			c.SetWindow(model.OpenWindow)
			c.create("ec1 ec2 ec3")
			before := len(c.Restarts())
			c.SetArgs(protocol.APIServer, broken)
			c.until("a machine has it", func() bool { return len(c.Restarts()) > before })
			c.SetWindow(model.ClosedWindow)
			c.run(90)
			c.SetArgs(protocol.APIServer, nil)
			c.settle()
		}
	})
}

func TestAMinorFollowsItsPatchesInsideAWindow(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetVersion("v1.37")
		c.create("ec1 w2 w3")
		c.unchanged(model.Intent, func() {
			c.OfferPatch("v1.37.3")
			c.settle()
			c.SetWindow(model.ClosedWindow)
			c.settle()
		})
		c.SetWindow(model.OpenWindow)
		c.until("the control plane restarts", func() bool { return len(c.Restarts()) > 0 })
		c.SetWindow(model.ClosedWindow)
		c.OfferPatch("")
		c.rests()
		c.SetWindow(model.OpenWindow)
		c.settle()
		c.pinnedAt("v1.37.3")

		c.SetVersion("v1.37.3")
		c.OfferPatch("v1.37.4")
		c.unchanged(model.Intent, c.settle)
	})
}

func TestARestoreNeedsNoWindowAndItsPatchIsNotTakenAgain(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetVersion("v1.37")
		c.SetWindow(model.OpenWindow)
		c.create("ec1 w2 w3")
		c.SaveSnapshot("old")
		c.OfferPatch("v1.37.3")
		c.settle()
		c.SetWindow(model.ClosedWindow)
		c.Request("back", v1.OperationSpec{Type: v1.OperationRestore, Restore: &v1.Restore{SnapshotName: "old", Mode: v1.RestoreVersion}})
		c.settle()
		c.SetWindow(model.OpenWindow)
		c.settle()
		c.pinnedAt("v1.37.0")
	})
}

func TestAFullEtcdGetsItsQuotaOutsideAWindow(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetWindow(model.ClosedWindow)
		c.create("ec1 ec2 ec3")
		c.Store(v1.DefaultQuotaMiB, v1.DefaultQuotaMiB)
		c.until("etcd is full", c.Full)
		c.run(15)
		c.Edit(func(spec *v1.SelfManaged) { spec.Etcd.QuotaMiB = 2 * v1.DefaultQuotaMiB })
		c.until("etcd takes writes", func() bool { return !c.Full() })
	})
}

// API servers learn of the new member only with their config, which holds a restart too.
func TestAMemberThatLeavesBehindADeferredRestartBlamesTheWindow(t *testing.T) {
	for _, leave := range []func(cluster){func(c cluster) { c.Delete("e1") }, func(c cluster) { c.SetRoles("e1", v1.RoleWorker) }} {
		forSeeds(t, 2, func(c cluster) {
			c.create("e1 ec2 ec3")
			c.SetWindow(model.ClosedWindow)
			c.SetArgs(protocol.APIServer, tuned)
			c.add("e4")
			leave(c)
			c.until("only the window is awaited", func() bool { return engine.Resting(c.Waits()) })
			c.SetWindow(model.OpenWindow)
			c.settle()
		})
	}
}

func TestGuaranteesHoldAsWindowsComeAndGo(t *testing.T) {
	forSeeds(t, 6, func(c cluster) {
		r := rand.New(rand.NewPCG(c.seed, 3))
		c.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Drain: &v1.Drain{Enabled: new(r.IntN(2) == 0)}}})
		c.SetVersion("v1.37")
		c.create("ec1 ec2 ec3 w4 w5")
		for step := range 14 {
			names := c.Machines()
			switch name := names[r.IntN(len(names))]; r.IntN(8) {
			case 0, 1:
				c.SetArgs(model.Tunable[r.IntN(len(model.Tunable))], map[string]string{"v": strconv.Itoa(step)})
			case 2:
				c.OfferPatch("v1.37." + strconv.Itoa(1+step))
			case 3:
				c.add(name[:len(roles(name))] + strconv.Itoa(10+step))
				c.Delete(name)
			case 4:
				c.RestartAgent(name)
			case 5:
				c.CrashAt(len(c.Effects())+r.IntN(4), model.Crashes[r.IntN(len(model.Crashes))])
			case 6:
				c.Request("o"+strconv.Itoa(step), v1.OperationSpec{Type: []v1.OperationType{v1.OperationSnapshot, v1.OperationRotateCertificates}[r.IntN(2)]})
			}
			c.SetWindow([]engine.Window{model.OpenWindow, model.ClosedWindow}[r.IntN(2)])
			c.run(r.IntN(30))
		}
		c.SetWindow(model.ClosedWindow)
		c.run(15)
		c.until("what was out is back", func() bool { return len(c.Waits()) == 0 || engine.Resting(c.Waits()) })
		c.SetWindow(model.OpenWindow)
		c.settle()
	})
}

func TestTheModelCatchesAnEngineThatIgnoresAWindow(t *testing.T) {
	for name, change := range map[string]func(cluster){
		"a restart":  func(c cluster) { c.SetArgs(protocol.Kubelet, tuned) },
		"a removal":  func(c cluster) { c.Delete("w2") },
		"an upgrade": func(c cluster) { c.SetVersion("v1.37.9") },
		"a removal with no drain": func(c cluster) {
			c.SetStrategy(v1.UpgradeStrategy{Workers: v1.Rollout{Drain: &v1.Drain{Enabled: new(false)}}})
			c.Delete("w2")
		},
	} {
		c := cluster{t: t, seed: 1}.fresh()
		c.create("ec1 w2")
		c.SetWindow(model.ClosedWindow)
		c.Decide = func(now time.Time, s engine.State) engine.Decision {
			s.Window = model.OpenWindow
			return converge.Decide(now, s)
		}
		change(c)
		if broken, ok := errors.AsType[*model.Violation](c.Run(60)); !ok || broken.Guarantee != model.Window {
			t.Errorf("%s outside the window gives %v", name, broken)
		}
	}
}
