package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Machine is one host of a self-managed Cluster. Pools make Machines, and a user may add one.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smm,categories=stockman
// +kubebuilder:selectablefield:JSONPath=`.spec.clusterName`
// +kubebuilder:selectablefield:JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Roles",type=string,JSONPath=`.spec.roles`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.address`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the machine that you want.
	Spec MachineSpec `json:"spec"`
	// Status is the machine that runs.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MachineStatus `json:"status,omitzero"`
}

// NodeName is the name of the machine's Node.
func (m *Machine) NodeName() string {
	if m.Spec.NodeName != "" {
		return m.Spec.NodeName
	}
	return m.Name
}

// ID is the machine's identity, or empty until its agent has enrolled.
func (m *Machine) ID() string {
	if m.Status.Identity == nil {
		return ""
	}
	return m.Status.Identity.ID
}

// Released reports whether a deleted machine has left its cluster.
func (m *Machine) Released() bool {
	return m.DeletionTimestamp != nil && !slices.Contains(m.Finalizers, FinalizerMember)
}

// Forced reports whether the machine's removal may leave things behind.
func (m *Machine) Forced() bool { return m.Annotations[AnnotationForce] == "true" }

// MachineSpec is the machine that the user wants.
// +kubebuilder:validation:XValidation:rule="[has(self.local), has(self.ssh), has(self.join), has(self.oci)].exists_one(set, set)",message="needs exactly one source: set local: {}, ssh, join: {} or oci"
// +kubebuilder:validation:XValidation:rule="has(self.local) == has(oldSelf.local) && has(self.ssh) == has(oldSelf.ssh) && has(self.oci) == has(oldSelf.oci)",message="a machine's source cannot be changed; add another machine"
// +kubebuilder:validation:XValidation:rule="(has(self.nodeName) ? self.nodeName : \"\") == (has(oldSelf.nodeName) ? oldSelf.nodeName : \"\")",message="nodeName cannot be changed; add another machine"
type MachineSpec struct {
	// ClusterName names the Cluster, in the same namespace. It cannot be changed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a machine cannot move to another cluster; add another machine"
	ClusterName string `json:"clusterName"`
	// Roles are the machine's jobs. They change in place.
	Roles Roles `json:"roles"`
	// NodeName is the Node's name; the Machine's if omitted. It cannot be changed.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	NodeMarks `json:",inline"`

	// Drained keeps the Node cordoned and its pods off it. A pool leaves this to
	// the user.
	// +optional
	Drained bool `json:"drained,omitempty"`

	// Local makes the machine out of Linux namespaces on the server's host.
	// +optional
	Local *LocalMachine `json:"local,omitempty"`
	// SSH names a host that exists already.
	// +optional
	SSH *SSHMachine `json:"ssh,omitempty"`

	// Join is a host that enrols itself, by "stockman join-command".
	// +optional
	Join *JoinSource `json:"join,omitempty"`

	// OCI makes a compute instance in Oracle's cloud.
	// +optional
	OCI *OCIMachine `json:"oci,omitempty"`
}

// LocalMachine is a machine made of Linux namespaces on the server's host.
// +structType=atomic
type LocalMachine struct {
	LocalSettings `json:",inline"`

	// Stopped powers the machine off. Its disk is kept.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
}

// MachineStatus is the machine that runs.
type MachineStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Identity is set when the machine's agent enrols, and never changes.
	// +optional
	Identity *MachineIdentity `json:"identity,omitempty"`
	// HostProblem says why the machine's host could not be provided.
	// +optional
	HostProblem string `json:"hostProblem,omitempty"`
	// SSH is what has been learnt of the host over SSH.
	// +optional
	SSH *SSHStatus `json:"ssh,omitempty"`
	// OCI is its instance in Oracle's cloud.
	// +optional
	OCI *OCIInstanceStatus `json:"oci,omitempty"`

	// Warnings are what preflight found that does not stop the host being used.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// Joined is true once the machine has been Ready, whatever has happened since.
	// +optional
	Joined bool `json:"joined,omitempty"`

	// Outdated is true from when a change needs the machine to restart something, until
	// it is back in service.
	// +optional
	Outdated bool `json:"outdated,omitempty"`

	// Maintenance is set while the machine is out, to restart or be drained.
	// +optional
	Maintenance *Maintenance `json:"maintenance,omitempty"`

	// Address is the IP address that other nodes use.
	// +optional
	Address string `json:"address,omitempty"`
	// KubernetesVersion is the version that the kubelet reports.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Components are the programs that the agent runs. The list is empty while
	// the agent is not connected.
	// +listType=map
	// +listMapKey=name
	// +optional
	Components []ComponentStatus `json:"components,omitempty"`
	// Certificates are those that it holds. Each is renewed with a third of its
	// life left.
	// +listType=atomic
	// +optional
	Certificates []CertificateStatus `json:"certificates,omitempty"`

	// Conditions are Ready and AgentConnected.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MachineIdentity ties a Machine to one installation of the agent.
type MachineIdentity struct {
	// ID is random. A reinstalled host gets a new one.
	ID string `json:"id"`
	// PublicKeyDigest is the digest of the public key that the agent made.
	PublicKeyDigest Digest `json:"publicKeyDigest"`
}

// ComponentStatus is the state of one program on a machine.
type ComponentStatus struct {
	// Name is the program's name, as "stockman machine logs" takes it.
	Name string `json:"name"`
	// State is Waiting, Starting, Ready or Failing.
	State string `json:"state"`
	// Message says why the program is not Ready.
	// +optional
	Message string `json:"message,omitempty"`
}

// CertificateStatus is one certificate on a machine.
type CertificateStatus struct {
	// Name is that of its file.
	Name string `json:"name"`

	// Service is what it is rotated with.
	Service Service `json:"service"`

	// ExpirationTime is when it stops working.
	ExpirationTime metav1.Time `json:"expirationTime"`
}

// MachineList is a list of Machines.
// +kubebuilder:object:root=true
type MachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Machine `json:"items"`
}
