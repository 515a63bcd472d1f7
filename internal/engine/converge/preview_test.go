package converge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

// twin is a model made of nothing but what the engine can see of c.
func (c cluster) twin() cluster {
	state, err := c.Observe(c.t.Context())
	c.must(err)
	c.World = model.Adopt(c.Now(), state, converge.Decide)
	return c
}

func byReason(a, b model.Step) int { return strings.Compare(a.Reason, b.Reason) }

func TestAPreviewAgreesWithTheRun(t *testing.T) {
	for name, change := range map[string]func(cluster){
		"nothing": func(cluster) {},
		"a SAN":   func(c cluster) { c.Edit(func(spec *v1.SelfManaged) { spec.API.SANs = []string{"a.example"} }) },
		"restart": func(c cluster) { c.SetArgs(protocol.Etcd, tuned); c.SetArgs(protocol.Kubelet, tuned) },
		"drain":   func(c cluster) { c.SetStrategy(draining(hooks)); c.SetArgs(protocol.Proxy, tuned) },
		"replace": func(c cluster) { c.add("e5"); c.Delete("e2") },
		"demote":  func(c cluster) { c.SetRoles("e3", roles("w")...) },
	} {
		t.Run(name, func(t *testing.T) {
			forSeeds(t, 2, func(c cluster) {
				c.create("ec1 e2 e3 w4")
				twin := c.twin()
				change(twin)
				change(c)
				foreseen, done := twin.Preview(t.Context()), c.Preview(t.Context())
				if name == "replace" { // a new machine is installed and admitted side by side
					slices.SortFunc(foreseen[:2], byReason)
					slices.SortFunc(done[:2], byReason)
				}
				if c.settle(); !slices.Equal(foreseen, done) || len(twin.Waits()) > 0 || (len(done) == 0) != (name == "nothing" || name == "a SAN") {
					c.fatalf("foreseen %v and then %v\ndone     %v", foreseen, twin.Waits(), done)
				}
			})
		})
	}
}

func TestAPreviewAnnouncesAnOutageAndWhatItWouldWaitFor(t *testing.T) {
	forSeeds(t, 2, func(c cluster) {
		c.create("ec1 w2 w3")
		c.SetArgs(protocol.Proxy, poison)
		c.PowerOff("w3")
		c.run(30)
		twin := c.twin()
		twin.SetArgs(protocol.Proxy, nil)
		twin.SetArgs(protocol.Etcd, tuned)
		if got := fmt.Sprint(twin.Preview(t.Context())); got != "[{ec1 restart etcd, kube-proxy with new settings true}]" {
			c.fatalf("foreseen: %s", got)
		}
		twin.waitsFor("w3", engine.AgentAway, "")
	})
}
