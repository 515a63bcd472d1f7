package converge_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

func draining(drain v1.Drain) v1.UpgradeStrategy {
	drain.Enabled = new(true)
	return v1.UpgradeStrategy{ControlPlane: v1.Rollout{Drain: &drain}, Workers: v1.Rollout{Drain: &drain}}
}

var hooks = v1.Drain{PreDrainHooks: []v1.Hook{{Annotation: "pre"}}, PostDrainHooks: []v1.Hook{{Annotation: "post"}}}

// did lists the machines that work of a kind was done on, each once, in order.
func did[W engine.Work](c cluster) []string {
	var names []string
	for _, e := range c.Effects() {
		if _, ok := e.Work.(W); ok && !slices.Contains(names, e.Machine) {
			names = append(names, e.Machine)
		}
	}
	return names
}

func TestABlockedDrainIsNamedAndHoldsTheRest(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2 w3")
		c.Protect("w2", true)
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(700) // past the timeout
		c.waitsFor("w2", engine.Draining, "pod shop/db-0 is protected by PodDisruptionBudget shop/db")
		c.equal("restarts", c.Restarts(), "ec1/kubelet")
		c.equal("cordoned", c.Cordoned(), "w2")
		c.Protect("w2", false)
		c.settle()
		c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet w3/kubelet")
	})
}

func TestADrainDoesNotTimeOutBeforeItMayEvict(t *testing.T) {
	for _, ignore := range []bool{false, true} {
		forSeeds(t, 2, func(c cluster) {
			c.SetStrategy(draining(v1.Drain{Timeout: "3s", IgnoreErrors: ignore}))
			c.create("ec1 w2")
			c.SlowElection("w2", 30*time.Second)
			c.SetArgs(protocol.Kubelet, tuned)
			early := 0
			for range 120 {
				c.run(1)
				for _, w := range c.Waits() {
					if limit, _ := w.Patience(); strings.Contains(w.Message, "controller manager leads") && limit > 30*time.Second {
						early++
					}
				}
			}
			if early < 25 {
				c.fatalf("it waited patiently for %d of the election's 30 seconds", early)
			}
			c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet")
		})
	}
}

func TestPodsGetTheWholeTimeoutAfterAnElection(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{Timeout: "20s", IgnoreErrors: true}))
		c.create("ec1 w2")
		c.SlowElection("w2", 30*time.Second)
		c.Protect("w2", true)
		c.SetArgs(protocol.Kubelet, tuned)
		asked := 0
		for range 120 {
			c.run(1)
			if slices.ContainsFunc(c.Waits(), func(w engine.Wait) bool { return strings.Contains(w.Message, "PodDisruptionBudget") }) {
				asked++
			}
		}
		if asked < 17 || asked > 23 {
			c.fatalf("its pods were asked to go for %d seconds, not 20", asked)
		}
		c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet")
	})
}

func TestABlockedDrainIsPassedOnlyIfTheUserSaysSo(t *testing.T) {
	for _, drain := range []v1.Drain{{DisableEviction: true}, {IgnoreErrors: true, Timeout: "30s"}} {
		forSeeds(t, 2, func(c cluster) {
			c.SetStrategy(draining(drain))
			c.create("ec1 w2")
			c.Protect("w2", true)
			c.SetArgs(protocol.Kubelet, tuned)
			c.settle()
			c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet")
		})
	}
}

func TestPuttingTheSpecBackEndsADrain(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.Protect("ec1", true)
		c.SetArgs(protocol.Kubelet, tuned)
		c.dawdle(12)
		c.SetArgs(protocol.Kubelet, nil)
		c.settle()
		c.equal("restarts", c.Restarts(), "")
	})
}

func TestSlowHooksHoldOneMachineThroughServerRestarts(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2 w3")
		c.AnswerHooks(false)
		c.SetArgs(protocol.Kubelet, tuned)
		for range 3 {
			c.RestartServer()
			c.run(20)
		}
		c.waitsFor("ec1", engine.AwaitingHook, "PreDrainHooks for pre")
		c.equal("cordoned", c.Cordoned(), "ec1")
		c.equal("drained", did[engine.Drain](c), "")
		c.AnswerHooks(true)
		c.until("it restarts", func() bool { return len(c.Restarts()) > 0 })
		c.AnswerHooks(false)
		c.run(40)
		c.waitsFor("ec1", engine.AwaitingHook, "PostDrainHooks for post")
		c.equal("cordoned", c.Cordoned(), "ec1")
		c.AnswerHooks(true)
		c.settle()
	})
}

func TestTheUsersCordonsAreKept(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2 w3 w4")
		c.Cordon("w2")
		c.Cordon("w3")
		c.SetArgs(protocol.Kubelet, tuned)
		c.settle()
		c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet w3/kubelet w4/kubelet")
		c.equal("cordoned", c.Cordoned(), "w2 w3")
	})
}

func TestConcurrency(t *testing.T) {
	count := func(text string) *intstr.IntOrString { return new(intstr.Parse(text)) }
	for name, want := range map[string]struct {
		process  string
		strategy v1.UpgradeStrategy
		pool     *intstr.IntOrString
		broken   string
	}{
		"a count":                 {protocol.Proxy, v1.UpgradeStrategy{Workers: v1.Rollout{Concurrency: count("2")}}, nil, "w5 w6"},
		"a percentage rounds up":  {protocol.Proxy, v1.UpgradeStrategy{Workers: v1.Rollout{Concurrency: count("41%")}}, nil, "w5 w6 w7"},
		"a pool has its own":      {protocol.Proxy, v1.UpgradeStrategy{Workers: v1.Rollout{Concurrency: count("4")}}, count("50%"), "w5"},
		"one API is always left":  {protocol.APIServer, v1.UpgradeStrategy{ControlPlane: v1.Rollout{Concurrency: count("100%")}}, nil, "c2 c3"},
		"etcd goes one at a time": {protocol.Etcd, v1.UpgradeStrategy{ControlPlane: v1.Rollout{Concurrency: count("100%")}}, nil, "e0"},
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 2, func(c cluster) {
				c.SetStrategy(want.strategy)
				c.Edit(func(spec *v1.SelfManaged) {
					spec.Pools = []v1.Pool{{Name: "p", UpgradeStrategy: &v1.Rollout{Concurrency: want.pool}}}
				})
				c.add("e0 e1 e10 e11 e12 c2 c3 c4 w5 w6 w7 w8 w9")
				c.SetPool("w5", "p")
				c.SetPool("w6", "p")
				c.settle()
				c.SetArgs(want.process, tuned)
				var out []string
				c.until("the group's turn comes", func() bool {
					out = nil
					for _, name := range c.Machines() {
						if slices.ContainsFunc(c.Record().Slots, func(s engine.Slot) bool { return s.Machine == c.ID(name) }) {
							out = append(out, name)
						}
					}
					return len(out) > 0 && out[0][0] == want.broken[0]
				})
				c.equal("out at once", out, want.broken)
				c.settle()
			})
		})
	}
}

func TestRemovalDrainsByDefaultAndARestartDoesNot(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("ec1 w2 w3 w4")
		c.SetArgs(protocol.Kubelet, tuned)
		c.settle()
		c.equal("cordoned", did[engine.Cordon](c), "")
		c.Protect("w2", true)
		c.Delete("w2")
		c.Delete("w3")
		c.run(60)
		c.waitsFor("w2", engine.Draining, "PodDisruptionBudget")
		c.waitsFor("w3", engine.Queued, "after w2")
		// A dead machine has no pods to move, so it does not queue.
		c.PowerOff("w4")
		c.Delete("w4")
		c.until("it has gone", func() bool { return len(c.Machines()) == 3 })
		c.Force("w2")
		c.settle()
		c.equal("machines", c.Machines(), "ec1")
	})
}

func TestAMachineStaysDrainedAsLongAsTheUserAsks(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("ec1 w2 w3")
		c.SetDrained("w2", true)
		c.settle()
		c.SetArgs(protocol.Kubelet, tuned)
		c.settle()
		c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet w3/kubelet")
		c.equal("cordoned", c.Cordoned(), "w2")
		c.SetDrained("w2", false)
		c.settle()
		c.equal("cordoned", c.Cordoned(), "")
	})
}

func TestADrainThatWasSkippedIsDoneOnceItCanBe(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 w2")
		c.PowerOff("w2")
		c.SetDrained("w2", true)
		if c.run(30); c.Record().Slots[0].Drained {
			c.fatalf("a dead machine counts as drained")
		}
		c.PowerOn("w2")
		c.settle()
	})
}

func TestAMachineThatIsDrainedBeforeItHasANodeTakesNoPods(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1")
		c.add("w2")
		c.until("w2 enrols", func() bool { return c.ID("w2") != "" })
		c.PowerOff("w2")
		c.SetDrained("w2", true)
		c.run(60)
		c.PowerOn("w2")
		c.settle()
		c.equal("cordoned", c.Cordoned(), "w2")
	})
}

func TestAControlPlaneMayLoseItsRoleWhileItIsOut(t *testing.T) {
	forSeeds(t, 8, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("e1 c2 c3 w4")
		c.SetArgs(protocol.Kubelet, tuned)
		c.until("it is cordoned", func() bool { return slices.Contains(c.Cordoned(), "c2") })
		c.dawdle(7)
		c.SetRoles("c2", roles("w")...)
		c.settle()
	})
}

func TestAMachineKeepsItsWayToTheAPIUntilItIsDrained(t *testing.T) {
	for _, args := range []map[string]string{nil, tuned} {
		forSeeds(t, 3, func(c cluster) {
			c.create("e1 c2 w3")
			c.Protect("w3", true)
			c.Delete("w3")
			c.SetArgs(protocol.Kubelet, args)
			c.add("c4")
			c.Delete("c2")
			if c.run(120); !c.ReachesAPI("w3") {
				c.fatalf("it is cut off")
			}
			c.Protect("w3", false)
			c.settle()
		})
	}
}

func TestADeadAPIServerIsNotTheOneThatIsLeft(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.SetStrategy(v1.UpgradeStrategy{ControlPlane: v1.Rollout{Concurrency: new(intstr.FromInt(2))}})
		c.create("e1 c2 c3 c4")
		c.PowerOff("c4")
		c.run(15)
		c.SetArgs(protocol.APIServer, poison)
		c.run(40)
		c.equal("API servers", c.Working(protocol.APIServer), "c3")
	})
}

func TestWorkersWaitForMembersThatCannotRestart(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 e2 e3 w4")
		c.PowerOff("e3")
		c.run(15)
		c.SetArgs(protocol.Etcd, tuned)
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(30)
		c.equal("restarts", c.Restarts(), "")
	})
}

func TestABadChangeIsMendedThoughNothingCanBeDrained(t *testing.T) {
	for _, args := range []map[string]string{poison, hang} {
		forSeeds(t, 3, func(c cluster) {
			c.SetStrategy(draining(hooks))
			c.create("ec1 w2")
			c.SetArgs(protocol.APIServer, args)
			c.run(100)
			c.SetArgs(protocol.APIServer, nil)
			c.settle()
		})
	}
}

func TestAPausedClusterIsLeftAsItIs(t *testing.T) {
	forSeeds(t, 15, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2 w3")
		c.Pause(true)
		if c.run(5); len(c.Waits()) > 0 {
			c.fatalf("a paused cluster with nothing to do is not Ready")
		}
		c.Pause(false)
		c.SetArgs(protocol.Kubelet, tuned)
		c.Delete("w3")
		c.dawdle(14)
		c.Pause(true)
		c.unchanged(model.Intent, func() { c.run(40) })
		c.waitsFor("w2", engine.Paused, "paused at")
		c.Pause(false)
		c.settle()
		c.Pause(true)
		c.DeleteCluster()
		c.settle()
	})
}

func TestHooksUndoTheirWorkThoughTheirSlotHasStartedOver(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.Protect("w2", true)
		c.SetArgs(protocol.Kubelet, tuned)
		c.strike("w2", "drain", "")
		c.Partition("ec1", true)
		c.run(10)
		c.SetDrained("w2", true)
		c.SetArgs(protocol.Kubelet, nil)
		c.run(3)
		c.equal("stage", []string{string(c.Record().Slots[0].Stage)}, "Cordon")
		c.SetDrained("w2", false)
		c.run(3)
		c.Partition("ec1", false)
		c.settle()
	})
}

func TestADeadMachineThatWakesInItsHooksQueuesForItsDrain(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(hooks))
		c.create("ec1 w2")
		c.AnswerHooks(false)
		c.PowerOff("w2")
		c.run(15)
		c.Delete("w2")
		c.SetArgs(protocol.Kubelet, tuned)
		c.until("both are cordoned", func() bool { return len(c.Cordoned()) == 2 })
		c.PowerOn("w2")
		c.run(15)
		c.AnswerHooks(true)
		c.settle()
		c.equal("drained", did[engine.Drain](c), "ec1 w2")
	})
}

func TestAMachineThatDiesInItsDrainAndWakesQueuesAgain(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.SetStrategy(draining(v1.Drain{}))
		c.create("ec1 w2")
		c.Protect("ec1", true)
		c.Protect("w2", true)
		c.Delete("w2")
		c.until("w2 is being drained", func() bool { return len(did[engine.Drain](c)) > 0 })
		c.Strike = func(action engine.Action, _, _ *engine.Record) model.Crash {
			if _, drains := action.Work.(engine.Drain); drains {
				return model.RequestLost
			}
			return ""
		}
		c.PowerOff("w2")
		c.SetArgs(protocol.Kubelet, tuned)
		c.until("both are cordoned", func() bool { return len(c.Cordoned()) == 2 })
		c.PowerOn("w2")
		c.run(30)
		c.Strike = nil
		c.waitsFor("w2", engine.Queued, "drained after ec1")
		c.Protect("ec1", false)
		c.Protect("w2", false)
		c.settle()
	})
}
