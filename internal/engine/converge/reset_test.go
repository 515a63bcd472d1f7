package converge_test

import (
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

var recovery = v1.OperationSpec{Type: v1.OperationRecover}

func restoring(mode v1.RestoreMode) v1.OperationSpec {
	return v1.OperationSpec{Type: v1.OperationRestore, Restore: &v1.Restore{SnapshotName: "old", Mode: mode}}
}

func (c cluster) untilEnded(name string, want v1.OperationPhase) {
	c.t.Helper()
	c.until(name+" ends", func() bool { return c.Ended(name) != "" })
	c.ended(name, want)
}

func (c cluster) failsWith(name, cause string) {
	c.t.Helper()
	if c.untilEnded(name, v1.PhaseFailed); !strings.Contains(c.Record().Operation.Message, cause) {
		c.fatalf("%s has failed with %q, not %q", name, c.Record().Operation.Message, cause)
	}
}

func TestARestoreBringsBackTheDataAndFitsItToTodaysMachines(t *testing.T) {
	forSeeds(t, 4, func(c cluster) {
		c.create("ec1 e2 e3 w4")
		c.SaveSnapshot("old")
		c.Delete("w4")
		c.Request("rekey", rekey)
		c.create("w5")
		for _, name := range []string{"first", "second"} { // the model sees that no revision comes twice
			writes := c.Writes()
			c.Request(name, restoring(v1.RestoreData))
			c.untilStep("TidyUp")
			if c.equal("set aside", c.SetAside(), "e2 e3 ec1"); name == "first" && c.Writes() >= writes {
				c.fatalf("it still has all %d writes", writes)
			}
			c.settle()
			c.ended(name, v1.PhaseSucceeded)
			c.equal("nodes", c.Nodes(), "e2 e3 ec1 w5")
			c.equal("keys in use", c.Sealed(), "k-1 new-rekey")
		}
		if ring := c.Record().Keys[engine.EncryptionKey]; len(ring) != 2 || ring.Active().Name != "new-rekey" {
			c.fatalf("the ring is %v", ring)
		}
	})
}

func TestARestoreThatCannotWorkStopsNothing(t *testing.T) {
	for cause, spoil := range map[string]func(cluster){
		"it is truncated":  func(c cluster) { c.DamageSnapshot("old", "it is truncated") },
		"the disk is full": func(c cluster) { c.FailPreparing("e3", "the disk is full") },
		"--mode version":   func(c cluster) { c.SetVersion("v1.34"); c.settle() },
	} {
		forSeeds(t, 2, func(c cluster) {
			c.createAt("v1.32.1", "ec1 e2 e3")
			c.SaveSnapshot("old")
			spoil(c)
			before := len(c.Restarts())
			c.Request("restore", restoring(v1.RestoreData))
			c.failsWith("restore", cause)
			c.settle()
			c.equal("restarts", c.Restarts()[before:], "")
		})
	}
}

func TestWhatIsRestoredHoldsUntilTheSpecChanges(t *testing.T) {
	for mode, want := range map[v1.RestoreMode]string{v1.RestoreData: "v1.34.0 tuned", v1.RestoreVersion: "v1.33.1 tuned", v1.RestoreAll: "v1.33.1 plain"} {
		forSeeds(t, 2, func(c cluster) {
			state := func() []string {
				record := c.Record()
				for _, e := range slices.Backward(c.Effects()) {
					if work, ok := e.Work.(engine.Configure); ok && strings.Contains(string(protocol.JSON(work.Config.Processes)), "--v=2") {
						return []string{record.Pinned.Version, "tuned"}
					} else if ok {
						break
					}
				}
				return []string{record.Pinned.Version, "plain"}
			}
			c.createAt("v1.33.1", "ec1 w2")
			c.SaveSnapshot("old")
			c.SetVersion("v1.34")
			c.SetArgs(protocol.Kubelet, tuned)
			c.settle()
			c.Request("restore", restoring(mode))
			c.settle()
			c.equal(string(mode), state(), want)
			c.Pause(true)
			c.run(5)
			c.Pause(false)
			c.settle()
			c.equal("after a pause", state(), want)
			c.Edit(func(spec *v1.SelfManaged) { spec.RestartGeneration, spec.API.SANs = 1, []string{"api.test"} })
			c.settle()
			c.equal("after a change of what no restore holds", state(), want)
			c.SetArgs(protocol.Proxy, tuned)
			c.settle()
			if c.equal("after a change", state(), "v1.34.0 tuned"); c.Record().Held != nil {
				c.fatalf("it is still held")
			}
		})
	}
}

func TestMachinesThatMissARestoreAreFencedAndRejoin(t *testing.T) {
	for name, away := range map[string]func(c cluster, name string, away bool){
		"cut off": func(c cluster, name string, away bool) { c.Partition(name, away) },
		"powered off": func(c cluster, name string, away bool) {
			if c.Partition(name, true); away {
				c.PowerOff(name)
			} else {
				c.PowerOn(name)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 3, func(c cluster) {
				missing := []string{"ec2", "ec3", "c4", "w5"} // they are a quorum of the old history
				c.create("ec1 ec2 ec3 c4 w5")
				c.SaveSnapshot("old")
				for _, name := range missing {
					away(c, name, true)
				}
				c.run(10)
				c.Request("restore", restoring(v1.RestoreData))
				c.untilEnded("restore", v1.PhaseSucceeded)
				for _, name := range missing {
					away(c, name, false)
					c.Partition(name, true)
				}
				c.run(30)
				c.equal("with no word from the server, API servers", c.Working(protocol.APIServer), "ec1")
				c.equal("and members", c.Working(protocol.Etcd), "ec1")
				mendMachines(c)
				c.settle()
				c.equal("voters", c.Voters(), "ec1 ec2 ec3")
			})
		})
	}
}

func TestANewClusterBeginsFromItsSnapshotAndNeverEmpty(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		lost := c.fresh()
		lost.createAt("v1.33.1", "ec7 w8")
		lost.SaveSnapshot("old")
		c.CopySnapshot("old", lost.World)
		c.addHosts("ec1 ec2 ec3 w4")
		c.FailPreparing("ec2", "the disk is full")
		c.Request("first", restoring(v1.RestoreVersion))
		c.failsWith("first", "the disk is full")
		c.run(60)
		c.waitsFor("", engine.StepFailing, "that restore has not succeeded")
		c.equal("members", c.Working(protocol.Etcd), "")
		c.FailPreparing("ec2", "")
		c.Request("second", restoring(v1.RestoreVersion))
		c.settle()
		if c.equal("nodes", c.Nodes(), "ec1 ec2 ec3 w4"); c.Record().Pinned.Version != "v1.33.1" || c.Writes() < lost.Writes() {
			c.fatalf("it runs %s with %d writes", c.Record().Pinned.Version, c.Writes())
		}
	})
}

func TestRecoveryGoesOnFromTheNewestSurvivor(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("ec1 ec2 ec3 e4 e5 w6")
		c.Request("needless", recovery)
		c.failsWith("needless", "has its quorum")
		c.PowerOff("ec1")
		c.run(20)
		for _, name := range []string{"ec3", "e4", "e5"} {
			c.PowerOff(name)
		}
		c.PowerOn("ec1")
		c.run(20)
		c.waitsFor("", engine.QuorumLost, "lost its quorum")
		if !strings.HasSuffix(c.Waits()[slices.IndexFunc(c.Waits(), func(w engine.Wait) bool { return w.Reason == engine.QuorumLost })].Remedy, "stockman recover model") {
			c.fatalf("status does not give the command")
		}
		held := c.Held("ec2")
		c.Request("recover", recovery)
		c.untilStep("Start")
		if etcd := c.Record().Etcd; len(etcd) != 1 || etcd[0].Name != "ec2" || c.Held("ec1") >= held {
			c.fatalf("it goes on from %v", etcd)
		}
		c.untilEnded("recover", v1.PhaseSucceeded)
		c.PowerOn("ec3")
		c.Delete("e4")
		c.Delete("e5")
		c.settle()
		c.equal("voters", c.Voters(), "ec1 ec2 ec3")
	})
}

func TestRecoveryWaitsForASurvivorThatBlinks(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 e2 e3 e4 e5")
		for _, name := range []string{"e3", "e4", "e5"} {
			c.PowerOff(name)
		}
		c.run(15)
		c.Request("recover", recovery)
		c.untilStep("Stop")
		c.PowerOff("e2")
		c.run(60)
		c.waitsFor("", engine.StepFailing, "e2 may hold the newest data")
		c.PowerOn("e2")
		c.untilEnded("recover", v1.PhaseSucceeded)
	})
}

func TestAMachineThatHasMovedCanFoundANewHistory(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		c.PowerOff("ec1")
		c.EditHost("ec1", func(h *protocol.Host) { h.Address = "198.18.7.7" })
		c.PowerOn("ec1")
		c.run(30)
		c.waitsFor("ec1", engine.Unfit, "its address has changed")
		c.Request("restore", restoring(v1.RestoreData))
		c.settle()
		c.ended("restore", v1.PhaseSucceeded)
	})
}

func TestWithNoDataLeftStatusPointsToRestore(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		c.PowerOff("ec1")
		c.Delete("ec1")
		c.add("ec3")
		c.run(30)
		c.waitsFor("", engine.QuorumLost, "no machine has etcd's data")
		c.Request("recover", recovery)
		c.failsWith("recover", "stockman restore model")
		c.Request("restore", restoring(v1.RestoreData))
		c.settle()
		c.equal("nodes", c.Nodes(), "ec3 w2")
	})
}

func TestLostMachinesMakeWayForSuccessorsOfTheSameNameAndAddress(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		address := c.Record().Etcd[0].Address
		c.PowerOff("ec1")
		c.Delete("ec1")
		c.run(60)
		c.equal("with no snapshot tried, machines", c.Machines(), "ec1 w2")
		c.Request("restore", restoring(v1.RestoreData))
		c.run(60)
		c.equal("while it may only be out of touch, machines", c.Machines(), "ec1 w2")
		c.waitsFor("", engine.StepFailing, "no etcd machine can be reached")
		c.Force("ec1")
		c.until("it has gone", func() bool { return len(c.Machines()) == 1 })
		c.add("ec1")
		c.EditHost("ec1", func(h *protocol.Host) { h.Address = address })
		c.settle()
		c.ended("restore", v1.PhaseSucceeded)
	})
}

func TestARestoreDoesNotGiveUpAMemberOfItsOwnHistory(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		c.Request("restore", restoring(v1.RestoreData))
		c.untilStep("TidyUp")
		c.Partition("ec1", true)
		c.Delete("ec1")
		c.Force("ec1")
		c.add("ec3")
		c.run(40)
		c.equal("machines", c.Machines(), "ec1 ec3 w2")
		c.Partition("ec1", false)
		c.settle()
		c.equal("voters", c.Voters(), "ec3")
	})
}

func TestAMachineThatIsRemovedAfterARestoreIsNotTakenToHaveMissedIt(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.SaveSnapshot("old")
		c.Request("restore", restoring(v1.RestoreData))
		c.settle()
		c.Delete("w2")
		c.strike("w2", "stop Kubernetes", "")
		c.Pause(true)
		c.unchanged(model.Intent, func() { c.run(10) })
	})
}

func TestAnOperationThatCannotBeCancelledOutlastsARestoreThatFails(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.Request("rekey", rekey)
		c.untilStep(v1.StepSwitchKey)
		c.Cancel("rekey")
		c.Request("restore", restoring(v1.RestoreData)) // of a snapshot that is missing
		c.settle()
		c.ended("restore", v1.PhaseFailed)
		c.ended("rekey", v1.PhaseSucceeded)
	})
}

func TestARestoreDoesNotGiveUpALearnerThatMayVote(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1")
		c.SaveSnapshot("old")
		c.add("e2")
		c.until("e2 votes, unseen", func() bool { return len(c.Voters()) == 2 })
		c.PowerOff("e2")
		c.Delete("e2")
		c.Partition("ec1", true)
		c.Request("restore", restoring(v1.RestoreData))
		c.run(40)
		c.equal("machines", c.Machines(), "e2 ec1")
		c.Partition("ec1", false)
		c.settle()
	})
}

func TestAPauseDoesNotLetAMachineServeAnOldHistory(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1")
		c.SaveSnapshot("old")
		c.PowerOff("ec1")
		c.add("ec2") // which ec1 never hears of
		c.run(10)
		c.Request("restore", restoring(v1.RestoreData))
		c.untilEnded("restore", v1.PhaseSucceeded)
		c.Pause(true)
		c.PowerOn("ec1")
		c.run(40)
		c.equal("API servers", c.Working(protocol.APIServer), "ec2")
		c.Pause(false)
		c.settle()
	})
}

func TestAResetCanBeCancelledUntilItSwitches(t *testing.T) {
	for step, want := range map[string]v1.OperationPhase{"Fetch": v1.PhaseCancelled, "Prepare": v1.PhaseCancelled, "Stop": v1.PhaseCancelled, "Start": v1.PhaseSucceeded} {
		forSeeds(t, 2, func(c cluster) {
			c.create("ec1 e2 e3")
			c.SaveSnapshot("old")
			c.Request("restore", restoring(v1.RestoreData))
			c.untilStep(step)
			c.Cancel("restore")
			c.settle()
			if c.ended("restore", want); (c.Record().History.Number > 0) != (want == v1.PhaseSucceeded) {
				c.fatalf("cancelled at %s, it is on history %d", step, c.Record().History.Number)
			}
		})
	}
}

func TestOnlyARestoreThatWorksEndsTheOperationThatItPreempts(t *testing.T) {
	for problem, want := range map[string]v1.OperationPhase{"": v1.PhaseCancelled, "it is damaged": v1.PhaseSucceeded} {
		for _, step := range []string{"AddKey", "SwitchKey", "Verify", "DropKey"} {
			forSeeds(t, 1, func(c cluster) {
				c.create("ec1 c2")
				c.SaveSnapshot("old")
				c.DamageSnapshot("old", problem)
				c.Request("rekey", rekey)
				c.untilStep(step)
				c.Request("restore", restoring(v1.RestoreData))
				c.settle()
				c.ended("rekey", want)
			})
		}
	}
}

func TestARestoreThatDoesNotServeGivesWayToAnother(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1")
		c.SaveSnapshot("old")
		c.SetArgs(protocol.APIServer, hang)
		c.Request("first", restoring(v1.RestoreData))
		c.untilStep("Start")
		c.run(100)
		c.equal("set aside", c.SetAside(), "ec1")
		c.Request("typo", v1.OperationSpec{Type: v1.OperationRestore, Restore: &v1.Restore{SnapshotName: "missing"}})
		c.failsWith("typo", "it is missing")
		c.run(10)
		c.ended("first", "")
		c.Request("second", restoring(v1.RestoreAll))
		c.settle()
		c.ended("first", v1.PhaseFailed)
		c.ended("second", v1.PhaseSucceeded)
	})
}

func TestDeletionWorksAtEveryStepOfARestore(t *testing.T) {
	for _, step := range []string{"Fetch", "Prepare", "Stop", "Start", "TidyUp"} {
		forSeeds(t, 1, func(c cluster) {
			c.create("ec1 w2")
			c.SaveSnapshot("old")
			c.Request("restore", restoring(v1.RestoreData))
			c.untilStep(step)
			c.DeleteCluster()
			c.settle()
			c.equal("machines", c.Machines(), "")
		})
	}
}

func TestResetsSurviveACrashAtEveryStep(t *testing.T) {
	for name, change := range map[string]func(cluster){
		"restore": func(c cluster) { c.Request("reset", restoring(v1.RestoreData)) },
		"recover": func(c cluster) {
			c.PowerOff("e2")
			c.Delete("e2")
			c.run(15)
			c.Request("reset", recovery)
			c.untilStep("Stop")
		},
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 1, func(c cluster) {
				crashEverywhere(c, func(c cluster) { c.create("ec1 e2"); c.SaveSnapshot("old"); change(c) })
				c.ended("reset", v1.PhaseSucceeded)
			})
		})
	}
}
