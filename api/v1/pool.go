package v1

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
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
// +kubebuilder:validation:XValidation:rule="[has(self.local), has(self.ssh), has(self.join), has(self.oci), has(self.template)].exists_one(set, set)",message="needs exactly one source: set local: {}, ssh, join: {}, oci or template"
// +kubebuilder:validation:XValidation:rule="!has(self.count) || has(self.template) || has(self.oci) || (has(self.local) && !has(self.local.hosts))",message="count is only for a template, oci, or a local pool with no hosts list; remove count"
// +kubebuilder:validation:XValidation:rule="!has(self.autoReplace) || has(self.template) || has(self.oci) || (has(self.local) && !has(self.local.hosts))",message="only a template, oci, or a local pool with no hosts list, can make another machine; remove autoReplace, or put the hosts in a MachineTemplate"
// +kubebuilder:validation:XValidation:rule="!self.?paused.orValue(false) || has(self.template) || has(self.oci) || (has(self.local) && !has(self.local.hosts))",message="paused is only for a template, oci, or a local pool with no hosts list; remove it, or pause the whole cluster"
// +kubebuilder:validation:XValidation:rule="!has(self.failureDomains) || has(self.template) || has(self.oci) || (has(self.local) && !has(self.local.hosts))",message="failureDomains is only for a template, oci, or a local pool with no hosts list; remove it, and give each listed host a failureDomain"
// +kubebuilder:validation:XValidation:rule="has(self.local) == has(oldSelf.local) && has(self.ssh) == has(oldSelf.ssh) && has(self.join) == has(oldSelf.join) && has(self.oci) == has(oldSelf.oci)",message="a pool's source cannot be changed; add a pool with another name"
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

	// Paused keeps a counted pool from growing, shrinking or replacing machines. Those
	// that it has still follow the spec.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// FailureDomains are what a counted pool is spread over. A new machine goes
	// to the one with the fewest, and stays there. Of a template's hosts, only
	// those in these domains are taken. In oci they are fault domains, and all three if omitted.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	FailureDomains []string `json:"failureDomains,omitempty"`

	// AutoReplace replaces a counted pool's dead machines, one at a time.
	// +optional
	AutoReplace *AutoReplace `json:"autoReplace,omitempty"`

	NodeMarks `json:",inline"`

	// UpgradeStrategy replaces, for this pool, the cluster's for its role.
	// +optional
	UpgradeStrategy *Rollout `json:"upgradeStrategy,omitempty"`

	// RemovalDrain replaces the upgrade strategy's drain, for a machine of this pool
	// that is being removed.
	// +structType=atomic
	// +optional
	RemovalDrain *Drain `json:"removalDrain,omitempty"`

	// Local makes machines out of Linux namespaces on the server's host.
	// +optional
	Local *LocalPool `json:"local,omitempty"`
	// SSH lists hosts that exist already.
	// +optional
	SSH *SSHPool `json:"ssh,omitempty"`

	// Join takes the hosts on which "stockman join-command" is run.
	// +optional
	Join *JoinSource `json:"join,omitempty"`

	// OCI makes compute instances in Oracle's cloud.
	// +optional
	OCI *OCIInstance `json:"oci,omitempty"`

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

// Counted reports whether the pool asks for a number of machines, whichever they are.
func (p *Pool) Counted() bool {
	return p.Template != nil || p.OCI != nil || p.Local != nil && len(p.Local.Hosts) == 0
}

// AutoReplace says when a machine whose agent is away, or whose Node is not
// Ready, is removed and another made. Whatever it holds is lost.
// +structType=atomic
type AutoReplace struct {
	// After is how long that must have lasted, such as 90s or 1h30m; 10m if omitted.
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0hms]+$')",message="write a time above zero, such as 90s, 10m or 1h30m"
	// +optional
	After Duration `json:"after,omitempty"`

	// MaxUnhealthy is a count, or a percentage of the pool, which is rounded up.
	// While more than this are unhealthy none is replaced, since the cause is
	// unlikely to be theirs. 33% if omitted.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1",message="write a count from 1, or a percentage from 1% to 100%"
	// +optional
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}

// Patience is After, or its default.
func (a *AutoReplace) Patience() time.Duration { return a.After.Or(10 * time.Minute) }

// Cap is MaxUnhealthy, or its default, for a pool of some size.
func (a *AutoReplace) Cap(size int) int {
	// The schema lets in no value that fails, and one that did would replace nothing.
	most, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(a.MaxUnhealthy, intstr.FromString("33%")), size, true)
	return most
}

// NodeMarks are the labels and taints that Stockman keeps on a Node. Those
// that others add are left alone.
type NodeMarks struct {
	// Labels are kept on the Node. A host's own win over its pool's, and those over the cluster's.
	// +mapType=atomic
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are kept on the Node. A host's own add to its pool's, and those to the cluster's.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Taints []Taint `json:"taints,omitempty"`
}

// Taint keeps pods that do not tolerate it off a Node.
type Taint struct {
	// Key has the form of a label's key.
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`
	// Value has the form of a label's value.
	// +kubebuilder:validation:MaxLength=63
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

	// FailureDomain names the rack, room or zone that the host would fail with.
	// It becomes the Node's label topology.kubernetes.io/zone.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`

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
