package converge_test

import (
	"math"
	"testing"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

func TestALostRecordIsNeverMadeAnew(t *testing.T) {
	forSeeds(t, 6, func(c cluster) {
		c.create("ec1 w2")
		record := c.Record()
		c.unchanged(model.CheckFirst, func() {
			if c.PutRecord(nil); c.seed%2 == 0 {
				c.LoseStatus()
			}
			c.RestartServer()
			c.run(60)
			c.waitsFor("", engine.RecordMissing, "is gone")
			c.PutRecord(record)
			c.settle()
		})
	})
}

func TestAnOldRecordChangesNothing(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("ec1 w2")
		old := c.Record()
		c.SetArgs(protocol.APIServer, tuned)
		c.settle()
		newest := c.Record()
		c.unchanged(model.OneHistory, func() {
			// w2 is not ahead, has a change due, and may connect first.
			c.PutRecord(old)
			c.Edit(withImage)
			c.RestartServer()
			c.run(60)
		})
		c.waitsFor("", engine.AgentAhead, "ec1")
		c.PutRecord(newest)
		c.settle()
	})
}

func TestAServerThatHasMissedOnlyABackupPlanChangesNothing(t *testing.T) {
	for configs := range int64(2) {
		forSeeds(t, 2, func(c cluster) {
			c.create("ec1 w2")
			c.unchanged(model.OneHistory, func() {
				c.MissChange(configs)
				c.SetArgs(protocol.Kubelet, tuned)
				c.run(60)
			})
			c.waitsFor("", engine.AgentAhead, "ec1")
			c.TakeOver()
			c.settle()
			c.equal("restarts", c.Restarts(), "ec1/kubelet w2/kubelet")
		})
	}
}

func TestAWorkerThatClaimsToBeAheadCanBeDeleted(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2")
		c.Lie("w2", func(r *protocol.Report) { r.Epoch = math.MaxInt64 })
		c.run(5)
		c.waitsFor("", engine.AgentAhead, "w2")
		c.Delete("w2")
		c.settle()
		c.equal("nodes", c.Nodes(), "ec1")
	})
}

func TestALyingWorkerHarmsOnlyItself(t *testing.T) {
	for name, lie := range map[string]func(*protocol.Report){
		"nothing":           func(r *protocol.Report) { *r = protocol.Report{} },
		"another cluster":   func(r *protocol.Report) { r.Cluster = "c-other" },
		"a voter's address": func(r *protocol.Report) { r.Host.Address = "198.18.0.2" },
		"a bad address":     func(r *protocol.Report) { r.Host.Address = "::1,evil=https://x" },
		"a relative folder": func(r *protocol.Report) { r.Host.Dir = "../.." },
		"roles it lacks": func(r *protocol.Report) {
			r.Members, r.System = []protocol.Member{{PeerURL: "https://x", Learner: true}}, &protocol.SystemView{}
			r.Processes = []protocol.ProcessReport{{Name: protocol.Etcd, State: protocol.Ready}, {Name: protocol.APIServer, State: protocol.Ready}}
		},
		"others' secrets": func(r *protocol.Report) {
			r.MissingBlobs, r.WantedCerts = []string{"sha256:secret"}, []protocol.WantedCert{{Path: protocol.AgentDir + "/certs/etcd-peer.pem"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 1, func(c cluster) {
				c.create("ec1 w2")
				c.unchanged(model.Intent, func() {
					c.Lie("w2", lie)
					c.run(10)
				})
				c.add("e3")
				c.until("e3 votes", func() bool { return len(c.Voters()) == 2 })
				c.Lie("w2", nil)
				c.settle()
			})
		})
	}
}

func TestDeletionWorksFromEveryStep(t *testing.T) {
	for name, spoil := range map[string]func(cluster){
		"healthy":   func(cluster) {},
		"no record": func(c cluster) { c.PutRecord(nil) },
		"all dead": func(c cluster) {
			for _, name := range c.Machines() {
				c.PowerOff(name)
			}
			c.RestartServer()
		},
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 1, func(c cluster) {
				for ticks := range 60 {
					c = c.fresh()
					c.add("ec1 w2")
					if c.run(min(ticks, 30)); ticks >= 30 {
						c.add("e3")
						c.SetArgs(protocol.Kubelet, tuned)
						c.run(ticks - 30)
					}
					spoil(c)
					c.DeleteCluster()
					c.settle()
					if c.equal("machines", c.Machines(), ""); c.Record() != nil {
						c.fatalf("deleted at tick %d, it leaves its record", ticks)
					}
				}
			})
		})
	}
}
