package machine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// health orders machines from the one that a pool can best spare.
type health int

const (
	neverEnrolled health = iota
	neverANode
	broken
	sound
)

// healthOf counts a machine that is only waiting its turn, or restarting, as sound.
func healthOf(m *v1.Machine) health {
	switch reason := whyNotReady(m); {
	case !inService(m) && m.ID() == "":
		return neverEnrolled
	case !inService(m):
		return neverANode
	case reason == engine.NodeNotReady && m.Status.Maintenance == nil, slices.Contains(faults, reason):
		return broken
	}
	return sound
}

// faults are the reasons for not being Ready that no orderly change gives.
var faults = []engine.Reason{engine.AgentAway, engine.AgentProblem, engine.ComponentFailing, engine.DiskFull, engine.HostProblem, engine.MachineStopped, engine.Unfit}

// inService reports whether a machine has ever been a Node.
func inService(m *v1.Machine) bool { return m.Status.KubernetesVersion != "" }

// whyNotReady is empty unless the machine is known not to be Ready.
func whyNotReady(m *v1.Machine) engine.Reason {
	if c := meta.FindStatusCondition(m.Status.Conditions, v1.ConditionReady); c != nil && c.Status == metav1.ConditionFalse {
		return engine.Reason(c.Reason)
	}
	return ""
}

// unheard reports whether a machine has yet to be heard from by this server.
func unheard(m *v1.Machine) bool {
	return meta.IsStatusConditionPresentAndEqual(m.Status.Conditions, v1.ConditionReady, metav1.ConditionUnknown)
}

// runs reports whether a machine is connected, and one of its programs works.
func runs(m *v1.Machine, program string) bool {
	return slices.ContainsFunc(m.Status.Components, func(c v1.ComponentStatus) bool {
		return c.Name == program && c.State == string(protocol.Ready)
	})
}

// deadMember reports whether a machine's etcd is known not to work, other than
// for a restart.
func deadMember(m *v1.Machine) bool {
	reason := whyNotReady(m)
	return m.Spec.Roles.Has(v1.RoleEtcd) && reason != "" &&
		(reason == engine.Unfit || !runs(m, protocol.Etcd) && (m.Status.Maintenance == nil || healthOf(m) == broken))
}
