package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Operation is one request for work on a Cluster. A cluster runs its Operations
// one at a time, oldest first, and each only once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smo,categories=stockman
// +kubebuilder:selectablefield:JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Steps",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Operation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the request. Only cancel can be changed.
	Spec OperationSpec `json:"spec"`

	// Status is how it has gone.
	// +optional
	Status OperationStatus `json:"status,omitzero"`
}

// OperationSpec is a request for work on a cluster.
// +kubebuilder:validation:XValidation:rule="self.clusterName == oldSelf.clusterName && self.type == oldSelf.type && has(self.services) == has(oldSelf.services) && (!has(self.services) || self.services == oldSelf.services) && has(self.machineNames) == has(oldSelf.machineNames) && (!has(self.machineNames) || self.machineNames == oldSelf.machineNames) && has(self.restore) == has(oldSelf.restore) && (!has(self.restore) || self.restore == oldSelf.restore)",message="an operation cannot be changed, except to cancel it; create another"
// +kubebuilder:validation:XValidation:rule="self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",message="a cancellation cannot be taken back; create another operation"
// +kubebuilder:validation:XValidation:rule="!has(self.services) || self.type == 'RotateCertificates'",message="services is only for RotateCertificates; remove it"
// +kubebuilder:validation:XValidation:rule="!has(self.machineNames) || self.type == 'Reboot'",message="machineNames is only for Reboot; remove it"
// +kubebuilder:validation:XValidation:rule="has(self.restore) == (self.type == 'Restore')",message="restore is needed for Restore, and is for no other type"
type OperationSpec struct {
	// ClusterName names the Cluster, in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName"`

	// Type is the work to do.
	Type OperationType `json:"type"`

	// Services limits RotateCertificates to the certificates of these.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Services []Service `json:"services,omitempty"`

	// MachineNames limits Reboot to the Machines of these names.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	MachineNames []string `json:"machineNames,omitempty"`

	// Restore says what a Restore brings back.
	// +optional
	Restore *Restore `json:"restore,omitempty"`

	// Cancel ends the operation, if it is at a step where that is safe. Otherwise
	// its status says why it goes on.
	// +optional
	Cancel bool `json:"cancel,omitempty"`
}

// OperationType is a kind of work.
// +kubebuilder:validation:Enum=Snapshot;Restore;Recover;RotateCertificates;RotateCA;RotateEncryptionKeys;RotateServiceAccountKeys;Reboot;UpgradeComponents
// +kubebuilder:validation:MaxLength=32
type OperationType string

// The kinds of work.
const (
	OperationSnapshot                 OperationType = "Snapshot"
	OperationRestore                  OperationType = "Restore"
	OperationRecover                  OperationType = "Recover"
	OperationRotateCA                 OperationType = "RotateCA"
	OperationRotateServiceAccountKeys OperationType = "RotateServiceAccountKeys"
	OperationReboot                   OperationType = "Reboot"
	OperationUpgradeComponents        OperationType = "UpgradeComponents"
	OperationRotateCertificates       OperationType = "RotateCertificates"
	OperationRotateEncryptionKeys     OperationType = "RotateEncryptionKeys"
)

// Service is a program, or a few, whose certificates are rotated together.
// +kubebuilder:validation:Enum=etcd;kube-apiserver;kube-controller-manager;kube-scheduler;kubelet;kube-proxy;flannel;stockman
// +kubebuilder:validation:MaxLength=32
type Service string

// OperationStatus is how an operation has gone.
type OperationStatus struct {
	// Phase is Pending, Running, Succeeded, Failed or Cancelled.
	// +optional
	Phase OperationPhase `json:"phase,omitempty"`

	// Message says what it waits for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`

	// Steps are those that have begun, in order.
	// +listType=atomic
	// +optional
	Steps []OperationStep `json:"steps,omitempty"`

	// Summary is the steps and their timings, in a line.
	// +optional
	Summary string `json:"summary,omitempty"`

	// MachineName names the Machine that was last asked to do a step's work, such as
	// taking the snapshot or rewriting Secrets.
	// +optional
	MachineName string `json:"machineName,omitempty"`

	// SnapshotName names the snapshot that it took, if any.
	// +optional
	SnapshotName string `json:"snapshotName,omitempty"`

	// Conditions holds Reconciling until it has ended; then Succeeded, and if that is false, Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConditionSucceeded tells how an Operation has ended.
const ConditionSucceeded = "Succeeded"

// OperationPhase is where an operation is in its life.
type OperationPhase string

// The phases.
const (
	PhasePending   OperationPhase = "Pending"
	PhaseRunning   OperationPhase = "Running"
	PhaseSucceeded OperationPhase = "Succeeded"
	PhaseFailed    OperationPhase = "Failed"
	PhaseCancelled OperationPhase = "Cancelled"
)

// Ended reports whether nothing more will be done.
func (p OperationPhase) Ended() bool {
	return p == PhaseSucceeded || p == PhaseFailed || p == PhaseCancelled
}

// OperationStep is one step that has begun.
type OperationStep struct {
	// Name is the step's, which never changes for a type of operation.
	Name string `json:"name"`

	// StartTime is when it began.
	StartTime metav1.Time `json:"startTime"`

	// EndTime is when it ended.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`
}

// Names of steps: of those that begin with a snapshot, of a restore, and of a rotation
// of the encryption keys.
const (
	StepSnapshot = "Snapshot"

	StepFetch   = "Fetch"
	StepPrepare = "Prepare"
	StepStop    = "Stop"
	StepStart   = "Start"
	StepTidyUp  = "TidyUp"

	StepAddKey    = "AddKey"
	StepSwitchKey = "SwitchKey"
	StepRewrite   = "Rewrite"
	StepVerify    = "Verify"
	StepDropKey   = "DropKey"
)

// OperationList is a list of Operations.
// +kubebuilder:object:root=true
type OperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Operation `json:"items"`
}

// LabelMadeBy marks an Operation that a dialect made or, with the value MadeByCommand,
// that the command line did. Only those are ever pruned.
const (
	LabelMadeBy   = "stockman.dev/made-by"
	MadeByCommand = "command"
)

// CannotCancel begins the message of an Operation that goes on though cancelled.
const CannotCancel = "it cannot be cancelled"
