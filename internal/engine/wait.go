package engine

import (
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
)

// Wait is one thing that stands between a cluster and its spec.
type Wait struct {
	Reason Reason
	// Machine names the machine that is waited on; empty, it is the cluster.
	Machine string
	// Message holds no durations or counters, so that a settled wait is quiet.
	Message string
	Remedy  string
	// Limit, if set, is the user's own in place of the reason's patience.
	Limit time.Duration
}

// Patience is how long the wait may last before it counts as stalled. ok is
// false for a wait that leaves that to its cause.
func (w Wait) Patience() (limit time.Duration, ok bool) {
	if w.Limit > 0 {
		return w.Limit, true
	}
	return w.Reason.patience()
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
	DiskFull         Reason = "DiskFull"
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
	QuorumLost       Reason = "QuorumLost"
	NodeNotReady     Reason = "NodeNotReady"
	SystemNotReady   Reason = "SystemNotReady"
	Removing         Reason = "Removing"
	StoreProblem     Reason = "StoreProblem"
	Paused           Reason = "Paused"
	PoolProblem      Reason = "PoolProblem"
	Checking         Reason = "Checking"
	PreflightFailed  Reason = "PreflightFailed"
	Draining         Reason = "Draining"
	AwaitingHook     Reason = "AwaitingHook"
	Defragmenting    Reason = "Defragmenting"
	EtcdAlarm        Reason = "EtcdAlarm"
	Operating        Reason = "Operating"
	StepFailing      Reason = "StepFailing"
	SecretMissing    Reason = "SecretMissing"
	EtcdUnreachable  Reason = "EtcdUnreachable"
	EtcdNotOurs      Reason = "EtcdNotOurs"
	AddressMissing   Reason = "AddressMissing"
	AwaitingNetwork  Reason = "AwaitingNetwork"
	ArgumentRefused  Reason = "ArgumentRefused"
	Provisioning     Reason = "Provisioning"
	CloudProblem     Reason = "CloudProblem"
	// AwaitingWindow ends at a time that it names, and so never stalls.
	AwaitingWindow Reason = v1.ReasonAwaitingWindow
	// Queued is a symptom: another wait is its cause, and stalls in its place.
	Queued Reason = "Queued"
)

// NoNetworkPlugin is in the message of a Node that is not Ready for want of a pod network.
const NoNetworkPlugin = "NetworkPluginNotReady"

// Freezes reports whether such a wait stops all work on its cluster.
func (r Reason) Freezes() bool {
	return r == RecordMissing || r == RecordUnusable || r == StoreProblem || r == AgentAhead || r == ReleaseMissing
}

// Holds reports whether a cluster's status shows such a wait.
func (r Reason) Holds(cluster *v1.Cluster) bool {
	return slices.ContainsFunc(cluster.Status.WaitingFor, func(w v1.Wait) bool { return w.Reason == string(r) })
}

func (r Reason) patience() (limit time.Duration, ok bool) {
	switch r {
	case Queued, AwaitingWindow:
		return 0, false
	case RecordMissing, AgentAhead, Unfit, Paused, EtcdNotOurs:
		return 0, true
	case RecordUnusable, ReleaseMissing, RemovalRefused, HostProblem, AgentProblem, DiskFull, ComponentFailing,
		PoolProblem, PreflightFailed, EtcdAlarm, EtcdUnreachable, StepFailing, ArgumentRefused, SecretMissing, CloudProblem:
		return 20 * time.Second, true
	case QuorumLost, AddressMissing, RoleMissing, MachineStopped, MachinesPending, ActionFailing, StoreProblem:
		return time.Minute, true
	case Enrolling, AwaitingAgent, AgentAway, Configuring, QuorumAtRisk:
		return 2 * time.Minute, true
	case Transferring, AwaitingHook, Operating, Provisioning:
		return 20 * time.Minute, true
	default:
		return 5 * time.Minute, true
	}
}
