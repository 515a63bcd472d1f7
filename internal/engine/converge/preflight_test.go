package converge_test

import (
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// addHosts adds machines that must pass preflight.
func (c cluster) addHosts(names string) {
	c.add(names)
	for name := range strings.FieldsSeq(names) {
		c.Prepare(name, v1.HostSettings{})
	}
}

func TestPreflightNamesEveryProblemAndLeavesTheRestAlone(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.addHosts("ec1 ec2 ec3 w4 w5")
		c.Flaw("w4", "ports", "clock")
		c.Firewall("w4", true)
		c.run(80)
		c.waitsFor("w4", engine.PreflightFailed, "ports: it is amiss; clock: it is amiss; peers: from ec1: no way to w4")
		c.equal("kubelets", c.Working(protocol.Kubelet), "ec1 ec2 ec3 w5")
		c.Flaw("w4", "clock")
		c.Firewall("w4", false)
		c.Prepare("w4", v1.HostSettings{IgnoreChecks: []v1.Check{"clock"}})
		c.settle()
	})
}

func TestAFounderThatCannotBeReachedIsTheOneBlamed(t *testing.T) {
	for _, name := range []string{"ec1", "ec3"} {
		forSeeds(t, 5, func(c cluster) {
			c.addHosts("ec1 ec2 ec3")
			c.Firewall(name, true)
			c.run(40)
			c.waitsFor(name, engine.PreflightFailed, "no way to "+name)
			c.waitsFor("ec2", engine.Queued, "")
			c.equal("configured", did[engine.Configure](c), "")
			c.Firewall(name, false)
			c.settle()
		})
	}
}

func TestADeadServerDoesNotFailItsReplacementsPreflight(t *testing.T) {
	forSeeds(t, 5, func(c cluster) {
		c.addHosts("ec1 ec2 ec3")
		c.settle()
		c.PowerOff("ec1")
		c.Delete("ec1")
		c.addHosts("ec4")
		c.settle()
		c.equal("voters", c.Voters(), "ec2 ec3 ec4")
	})
}
