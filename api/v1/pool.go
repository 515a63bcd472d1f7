package v1

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Role is a job that a machine does. Every machine is also a Node; one without
// the worker role is tainted.
// +kubebuilder:validation:Enum=etcd;control-plane;worker
// +kubebuilder:validation:MaxLength=16
type Role string

// The roles.
const (
	RoleEtcd         Role = "etcd"
	RoleControlPlane Role = "control-plane"
	RoleWorker       Role = "worker"
)

// Roles is a set of roles.
// +listType=set
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=3
type Roles []Role

// Has reports whether role is in the set.
func (r Roles) Has(role Role) bool { return slices.Contains(r, role) }

// String lists the roles with commas.
func (r Roles) String() string {
	names := make([]string, len(r))
	for i, role := range r {
		names[i] = string(role)
	}
	return strings.Join(names, ",")
}

// Pool is a group of like machines from one source.
// +kubebuilder:validation:XValidation:rule="[has(self.local), has(self.ssh), has(self.join), has(self.template)].exists_one(set, set)",message="needs exactly one source: set local: {}, ssh, join: {} or template"
// +kubebuilder:validation:XValidation:rule="!has(self.count) || has(self.template) || (has(self.local) && !has(self.local.hosts))",message="count is only for a template, or a local pool with no hosts list; remove count"
// +kubebuilder:validation:XValidation:rule="has(self.local) == has(oldSelf.local) && has(self.ssh) == has(oldSelf.ssh) && has(self.join) == has(oldSelf.join)",message="a pool's source cannot be changed; add a pool with another name"
type Pool struct {
	// Name is unique in the cluster, and part of the names of its Machines.
	// +kubebuilder:validation:MaxLength=30
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="use lower-case letters, digits and '-', with no '-' at either end"
	Name string `json:"name"`
	// Roles are the jobs of the pool's machines. They change in place.
	Roles Roles `json:"roles"`
	// Count is how many machines to make; one if omitted.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Count *int32 `json:"count,omitempty"`

	NodeMarks `json:",inline"`

	// UpgradeStrategy replaces, for this pool, the cluster's for its role.
	// +optional
	UpgradeStrategy *Rollout `json:"upgradeStrategy,omitempty"`

	// Local makes machines out of Linux namespaces on the server's host.
	// +optional
	Local *LocalPool `json:"local,omitempty"`
	// SSH lists hosts that exist already.
	// +optional
	SSH *SSHPool `json:"ssh,omitempty"`

	// Join takes the hosts on which "stockman join-command" is run.
	// +optional
	Join *JoinSource `json:"join,omitempty"`

	// Template takes machines from a MachineTemplate.
	// +optional
	Template *TemplateRef `json:"template,omitempty"`
}

// Size is the number of machines that the pool asks for.
func (p *Pool) Size() int {
	switch {
	case p.Join != nil:
		return 0
	case p.SSH != nil:
		return len(p.SSH.Hosts)
	case p.Local != nil && len(p.Local.Hosts) > 0:
		return len(p.Local.Hosts)
	case p.Count != nil:
		return int(*p.Count)
	}
	return 1
}

// NodeMarks are the labels and taints that Stockman keeps on a Node. Those
// that others add are left alone.
type NodeMarks struct {
	// Labels are kept on the Node. A host's own win over its pool's.
	// +mapType=atomic
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are kept on the Node. A host's own add to its pool's.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Taints []Taint `json:"taints,omitempty"`
}

// Taint keeps pods that do not tolerate it off a Node.
type Taint struct {
	// Key has the form of a label's key.
	Key string `json:"key"`
	// Value has the form of a label's value.
	// +optional
	Value string `json:"value,omitempty"`
	// Effect is what happens to such pods.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// Matches reports whether two taints have the same key and effect. A Node
// holds only one of such a pair.
func (t Taint) Matches(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// Host is what sets one machine of a pool apart.
type Host struct {
	// Name is the Node's name. Omitted, it is the Machine's.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Name string `json:"name,omitempty"`

	NodeMarks `json:",inline"`
}

// LocalPool makes machines out of Linux namespaces on the server's host.
// +structType=atomic
type LocalPool struct {
	LocalSettings `json:",inline"`

	// Hosts lists the machines one by one, in place of the pool's count.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Hosts []Host `json:"hosts,omitempty"`
}

// LocalSettings are common to a local pool and a local Machine.
type LocalSettings struct {
	// CopyRelease makes the machine receive its programs through the tunnel, as
	// a real host does. Otherwise it reads the server's copy, which is faster
	// and saves disk and memory.
	// +optional
	CopyRelease bool `json:"copyRelease,omitempty"`
}

// JoinSource is for hosts that enrol themselves.
// +structType=atomic
type JoinSource struct {
	HostSettings `json:",inline"`
}

// TemplateRef names a MachineTemplate in the Cluster's namespace.
type TemplateRef struct {
	// Name is the MachineTemplate's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// SecretRef names a Secret in the namespace of the object that holds it.
type SecretRef struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}
