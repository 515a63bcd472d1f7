package engine

import (
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Decision is what to do next.
type Decision struct {
	// Record, if set, is saved before any action.
	Record *Record
	// Actions do not depend on each other, and each is safe to repeat.
	Actions []Action
	// Waits are empty exactly when the cluster matches its spec and is healthy.
	// Causes come before their symptoms.
	Waits []Wait
	// Available is true while the API answers and etcd has quorum.
	Available bool
	// Outdated holds the names of the machines that must restart something, or are out for that.
	Outdated map[string]bool
}

// Frozen reports whether the cluster has been left as it is, unexamined.
func (d Decision) Frozen() bool {
	return slices.ContainsFunc(d.Waits, func(w Wait) bool { return w.Reason.Freezes() })
}

// Action is one side effect, and why it is needed.
type Action struct {
	// Machine names the machine that it acts on or through, if any.
	Machine string
	Reason  string
	Work    Work
}

// Update is the reason of a config that starts and stops nothing.
const Update = "update the config"

// Work is the closed set of side effects.
type Work interface{ work() }

type (
	// Configure hands the machine a config.
	Configure struct {
		Config protocol.NodeConfig
		from   *Hashed
	}
	// SendBlob starts sending the machine a program or an image.
	SendBlob struct{ Digest string }
	// IssueCert signs a certificate for the machine.
	IssueCert struct {
		Wanted    protocol.WantedCert
		Request   pki.Request
		Authority KeyUse
	}
	// Survey has the machine run preflight's checks.
	Survey struct{ Survey protocol.Survey }
	// ChangeMember has the machine change etcd's membership, or tend its storage.
	ChangeMember struct{ Task protocol.MemberTask }
	// MarkNode sets a Node's labels and taints through the machine's API server.
	MarkNode struct {
		Node  string
		Marks v1.NodeMarks
	}
	// Cordon cordons the machine's Node, unless somebody else has; or with Undo
	// lifts a cordon that is ours. It leaves an Outcome. Once it is done, none of an
	// earlier token can land.
	Cordon struct {
		NodeTask
		Undo bool
	}
	// Drain asks each pod on the machine's Node to go, and does not wait. It leaves
	// an Outcome. A Node whose kubelet is silent is skipped, since its pods could
	// never be seen to stop. So is one that does not exist, which a later Drain cordons.
	Drain struct {
		NodeTask
		Options v1.Drain
		// Since is when the drain began.
		Since time.Time
	}
	// TakeSnapshot has the machine begin one.
	TakeSnapshot struct{ Task protocol.SnapshotTask }
	// StartChore begins a chore through the machine, unless it is under way.
	StartChore struct {
		Chore Chore
		Token string
	}
	// InstallSystem applies Stockman's own objects through the machine's API server.
	InstallSystem struct{ System System }
	// Release lets the Machine go. If Via names a control-plane machine, Node is
	// first deleted through it.
	Release struct{ Via, Node string }
	// DeleteMachine asks for the Machine to be deleted.
	DeleteMachine struct{}
	// Forget deletes the record and tokens, and lets the Cluster go.
	Forget struct{}
)

func (TakeSnapshot) work()  {}
func (StartChore) work()    {}
func (Survey) work()        {}
func (Cordon) work()        {}
func (Drain) work()         {}
func (Configure) work()     {}
func (SendBlob) work()      {}
func (IssueCert) work()     {}
func (ChangeMember) work()  {}
func (MarkNode) work()      {}
func (InstallSystem) work() {}
func (Release) work()       {}
func (DeleteMachine) work() {}
func (Forget) work()        {}

// NodeTask is work on a Node, through the API server of the machine Via, for
// the stage of a slot that Token names. A Node that does not exist needs none.
type NodeTask struct{ Via, Node, Token string }
