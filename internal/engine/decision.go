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

// Work is the closed set of side effects.
type Work interface{ work() }

type (
	// Configure hands the machine a config.
	Configure struct{ Config protocol.NodeConfig }
	// SendBlob starts sending the machine a program or an image.
	SendBlob struct{ Digest string }
	// IssueCert signs a certificate for the machine.
	IssueCert struct {
		Wanted    protocol.WantedCert
		Request   pki.Request
		Authority KeyUse
	}
	// ChangeMember has the machine change etcd's membership.
	ChangeMember struct{ Task protocol.MemberTask }
	// MarkNode sets a Node's labels and taints through the machine's API server.
	MarkNode struct {
		Node  string
		Marks v1.NodeMarks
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

func (Configure) work()     {}
func (SendBlob) work()      {}
func (IssueCert) work()     {}
func (ChangeMember) work()  {}
func (MarkNode) work()      {}
func (InstallSystem) work() {}
func (Release) work()       {}
func (DeleteMachine) work() {}
func (Forget) work()        {}

// System is all that the objects that Stockman keeps in a cluster depend on.
type System struct {
	DNSImage    string
	DNSAddress  string
	DNSReplicas int32
	// DNSForward is true if nodes have resolvers for outside names.
	DNSForward bool
}

// Wait is one thing that stands between a cluster and its spec.
type Wait struct {
	Reason Reason
	// Machine names the machine that is waited on; empty, it is the cluster.
	Machine string
	// Message holds no durations or counters, so that a settled wait is quiet.
	Message string
	Remedy  string
}

// Reason is a kind of wait.
type Reason string

// The kinds of wait.
const (
	RecordMissing    Reason = "RecordMissing"
	RecordUnusable   Reason = "RecordUnusable"
	AgentAhead       Reason = "AgentAhead"
	Unfit            Reason = "Unfit"
	ReleaseMissing   Reason = "ReleaseMissing"
	RoleMissing      Reason = "RoleMissing"
	RemovalRefused   Reason = "RemovalRefused"
	HostProblem      Reason = "HostProblem"
	AgentProblem     Reason = "AgentProblem"
	ComponentFailing Reason = "ComponentFailing"
	ActionFailing    Reason = "ActionFailing"
	MachineStopped   Reason = "MachineStopped"
	MachinesPending  Reason = "MachinesPending"
	Enrolling        Reason = "Enrolling"
	AwaitingAgent    Reason = "AwaitingAgent"
	AgentAway        Reason = "AgentDisconnected"
	Configuring      Reason = "Configuring"
	Transferring     Reason = "Transferring"
	Starting         Reason = "Starting"
	MemberChanging   Reason = "MemberChanging"
	QuorumAtRisk     Reason = "QuorumAtRisk"
	NodeNotReady     Reason = "NodeNotReady"
	SystemNotReady   Reason = "SystemNotReady"
	Removing         Reason = "Removing"
	// Queued is a symptom: another wait is its cause, and stalls in its place.
	Queued Reason = "Queued"
)

// Freezes reports whether such a wait stops all work on its cluster.
func (r Reason) Freezes() bool {
	return r == RecordMissing || r == RecordUnusable || r == AgentAhead || r == ReleaseMissing
}

// Patience is how long a wait may last before it counts as stalled. ok is
// false for a wait that leaves that to its cause.
func (r Reason) Patience() (limit time.Duration, ok bool) {
	switch r {
	case Queued:
		return 0, false
	case RecordMissing, AgentAhead, Unfit:
		return 0, true
	case RecordUnusable, ReleaseMissing, RemovalRefused, HostProblem, AgentProblem, ComponentFailing:
		return 20 * time.Second, true
	case RoleMissing, MachineStopped, MachinesPending, ActionFailing:
		return time.Minute, true
	case Enrolling, AwaitingAgent, AgentAway, Configuring, QuorumAtRisk:
		return 2 * time.Minute, true
	case Transferring:
		return 20 * time.Minute, true
	default:
		return 5 * time.Minute, true
	}
}
