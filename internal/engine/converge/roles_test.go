package converge_test

import (
	"testing"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

func TestRolesMoveBetweenMachinesWithNoRestart(t *testing.T) {
	forSeeds(t, 10, func(c cluster) {
		c.create("ec1 w2")
		for _, move := range [][2]string{{"ec1", "w2"}, {"w2", "ec1"}} {
			c.SetRoles(move[0], roles("w")...)
			c.SetRoles(move[1], roles("ec")...)
			c.settle()
			c.equal("voters", c.Voters(), move[1])
			c.equal("API servers", c.Working(protocol.APIServer), move[1])
		}
		c.equal("restarts", c.Restarts(), "")
	})
}

func TestAMemberThatIsDemotedAndPromotedAgainEndsAsAMember(t *testing.T) {
	forSeeds(t, 25, func(c cluster) {
		c.create("ec1 e2 e3")
		c.SetRoles("e3", roles("w")...)
		c.dawdle(24)
		c.SetRoles("e3", roles("e")...)
		c.settle()
		c.equal("voters", c.Voters(), "e2 e3 ec1")
	})
}

func TestTheLastServerKeepsItsRoles(t *testing.T) {
	forSeeds(t, 3, func(c cluster) {
		c.create("ec1 w2")
		c.SetRoles("ec1", roles("w")...)
		c.run(60)
		c.waitsFor("ec1", engine.RemovalRefused, "last etcd member")
		c.waitsFor("", engine.RoleMissing, "control-plane")
		c.equal("API servers", c.Working(protocol.APIServer), "ec1")
		c.SetRoles("ec1", roles("ec")...)
		c.settle()
	})
}
