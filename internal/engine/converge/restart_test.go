package converge_test

import (
	"slices"
	"strconv"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

func TestRestartsGoFromEtcdToWorkers(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.create("w1 c2 e4")
		for _, process := range []string{protocol.Etcd, protocol.APIServer, protocol.Kubelet} {
			c.SetArgs(process, tuned)
		}
		c.settle()
		c.equal("restarts", c.Restarts(), "e4/etcd e4/kubelet c2/kube-apiserver c2/kube-controller-manager c2/kube-scheduler c2/kubelet w1/kubelet")
	})
}

func TestASpecThatChangesMidwayOnlyMovesTheTarget(t *testing.T) {
	forSeeds(t, 15, func(c cluster) {
		c.create("ec1 ec2 e3 w4")
		for i, process := range []string{protocol.Etcd, protocol.Kubelet, protocol.Etcd} {
			c.SetArgs(process, map[string]string{"v": strconv.Itoa(i)})
			c.dawdle(14)
		}
		c.SetArgs(protocol.Kubelet, nil)
		c.settle()
		if !slices.Contains(c.Restarts(), "e3/etcd") {
			c.fatalf("restarts: %v", c.Restarts())
		}
	})
}

func TestABadChangeStopsAtTheFirstMachine(t *testing.T) {
	for _, process := range model.Tunable {
		for reason, args := range map[engine.Reason]map[string]string{engine.ComponentFailing: poison, engine.Starting: hang} {
			t.Run(process+"/"+string(reason), func(t *testing.T) {
				forSeeds(t, 1, func(c cluster) {
					c.create("ecw1 ecw2 ecw3")
					c.SetArgs(process, args)
					c.run(100)
					c.waitsFor("ecw1", reason, process)
					c.equal("working", c.Working(process), "ecw2 ecw3")
					c.SetArgs(process, nil)
					c.settle()
					once := "ecw1/" + process
					if process == protocol.APIServer {
						once += " ecw1/kube-controller-manager ecw1/kube-scheduler"
					}
					c.equal("restarts", c.Restarts(), once+" "+once)
				})
			})
		}
	}
}

func TestABadChangeDoesNotSpreadThroughAnOutage(t *testing.T) {
	for process, machines := range map[string]string{protocol.Kubelet: "e1 c2 w3", protocol.Etcd: "e1 c2 e3 e4"} {
		forSeeds(t, 2, func(c cluster) {
			c.create(machines)
			c.SetArgs(process, poison)
			c.run(20)
			c.PowerOff("c2")
			c.PowerOff("e3")
			c.run(90)
			c.PowerOn("c2")
			c.PowerOn("e3")
			c.run(40)
			c.equal("restarts", c.Restarts(), "e1/"+process)
		})
	}
}

func TestAClusterCreatedBrokenCanBeMended(t *testing.T) {
	for _, broken := range append(slices.Collect(slices.Chunk(model.Tunable, 1)), model.Tunable) {
		for _, args := range []map[string]string{poison, hang} {
			forSeeds(t, 1, func(c cluster) {
				for _, process := range broken {
					c.SetArgs(process, args)
				}
				c.add("e1 ec2 ecw3 c4 w5")
				if c.run(40); len(c.Waits()) == 0 {
					c.fatalf("%v with %v breaks nothing", broken, args)
				}
				for _, process := range broken {
					c.SetArgs(process, nil)
				}
				c.settle()
			})
		}
	}
}

func TestNoMemberRestartsWhileAnotherIsDead(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("ec1 e2 e3")
		c.PowerOff("e3")
		c.run(15)
		c.SetArgs(protocol.Etcd, tuned)
		// A new agent reports a healthy etcd as starting, until its first probe.
		c.RestartAgent("e2")
		c.run(30)
		c.waitsFor("e2", engine.QuorumAtRisk, "no member to spare")
		c.equal("restarts", c.Restarts(), "")
		c.PowerOn("e3")
		c.settle()
	})
}

func TestASlotOutlastsALostAnswer(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("ec1 c2 w3")
		c.CrashAt(len(c.Effects())+1, model.AnswerLost)
		c.SetArgs(protocol.Etcd, tuned)
		c.run(1)
		c.SetArgs(protocol.Etcd, nil)
		if c.run(1); len(c.Record().Slots) == 0 {
			c.fatalf("the slot was freed while its machine restarts")
		}
		c.settle()
	})
}

func TestAQueuedMachineStillShowsWhatIsWrongWithIt(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ecw1 w2")
		c.LoseEtcdData("ecw1")
		c.run(20)
		c.SetArgs(protocol.Kubelet, tuned)
		c.run(20)
		c.waitsFor("ecw1", engine.ComponentFailing, protocol.Etcd)
	})
}

func TestSomeChangesRestartNothing(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 w2")
		for i, change := range []func(){
			func() { c.Edit(func(spec *v1.SelfManaged) { spec.API.SANs = []string{"api.example.com"} }) },
			func() { c.Edit(withImage) },
			func() {
				c.Mark("w2", v1.NodeMarks{Labels: map[string]string{"a": "b"}, Taints: []v1.Taint{{Key: "k", Effect: "NoSchedule"}}})
			},
			func() { c.add("c3") },
		} {
			before := len(c.Effects())
			change()
			if c.settle(); len(c.Effects()) == before {
				c.fatalf("change %d had no effect", i)
			}
			c.equal("restarts", c.Restarts(), "")
		}
	})
}

func TestASettledClusterIsQuiet(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.add("ec1 e2 e3 w4")
		c.EditHost("w4", func(h *protocol.Host) { h.ResolvConf = "" })
		c.settle()
		c.unchanged(model.Quiet, func() {
			c.RestartServer()
			c.settle()
			c.Edit(func(spec *v1.SelfManaged) { spec.Components.Etcd.ExtraArgs = map[string]string{} })
			c.settle()
			c.Partition("w4", true)
			c.run(20)
			c.Partition("w4", false)
			c.settle()
		})
	})
}

func TestAMemberThatHasYetToBeProbedIsNotTakenForDead(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("e1 e2 ec3")
		c.PowerOff("e1")
		c.Partition("e2", true)
		c.run(15)
		c.SetArgs(protocol.Etcd, tuned)
		c.RestartAgent("ec3")
		c.run(15)
		c.equal("restarts", c.Restarts(), "")
	})
}
