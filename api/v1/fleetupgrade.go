package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// FleetUpgrade takes Clusters of its own namespace to one version of Kubernetes, in
// waves. Whoever makes or changes one must be able to update every Cluster there.
// Deleting it stops it: a cluster that has begun finishes, and no other begins.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smfu,categories=stockman
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.kubernetesVersion`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Wave",type=string,JSONPath=`.status.currentWave`
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FleetUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which clusters go to which version, and in what order.
	Spec FleetUpgradeSpec `json:"spec"`
	// Status is how it has gone.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FleetUpgradeStatus `json:"status,omitzero"`
}

// FleetUpgradeSpec says which clusters go to which version, and in what order. The
// version, and whatever decides a cluster's wave, cannot be changed.
type FleetUpgradeSpec struct {
	// ClusterSelector picks Clusters by their labels, once, at the start. An
	// empty one picks all in the namespace.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`

	// KubernetesVersion is a patch version such as v1.37.2, or a minor such as v1.37.
	// A cloud that takes only minors is given the minor. An imported k3s or RKE2
	// cluster needs a patch, and gets its distribution's first build of it, unless
	// this names another, as v1.37.2+k3s2 does.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	KubernetesVersion string `json:"kubernetesVersion"`

	// Waves go one after another. Each takes from the clusters that those before it
	// left, in order of name, and a cluster that none takes is skipped. If omitted
	// there is one, named all.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=20
	// +nullable
	// +optional
	Waves []Wave `json:"waves,omitempty"`

	// Workloads must be available in each cluster before it is upgraded, afterwards,
	// and throughout its wave's soak.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Workloads []Workload `json:"workloads,omitempty"`

	// HealthTimeout is how long a cluster has to be healthy, when its turn comes and
	// again once it runs the version, before that counts as a failure; 10m if omitted.
	// The upgrade between the two fails only if the cluster is Stalled.
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0hms]+$')",message="write a time above zero, such as 90s, 10m or 1h30m"
	// +optional
	HealthTimeout Duration `json:"healthTimeout,omitempty"`

	// Paused lets no further cluster begin. Those that have begun finish.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// ApprovedWaveNames names the waves that need approval and have it.
	// +listType=set
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	// +nullable
	// +optional
	ApprovedWaveNames []string `json:"approvedWaveNames,omitempty"`

	// SkippedClusterNames names clusters to leave out from now on, which cannot be taken
	// back. One that has begun goes on upgrading, but is no longer waited for or checked.
	// +listType=set
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=63
	// +nullable
	// +optional
	SkippedClusterNames []string `json:"skippedClusterNames,omitempty"`

	// RetryGeneration, each time that it is raised, tries the clusters that have failed again.
	// +kubebuilder:validation:Minimum=0
	// +optional
	RetryGeneration int32 `json:"retryGeneration,omitempty"`
}

// Wave is some clusters that are upgraded, and then watched, before any others are.
type Wave struct {
	// Name is what it is shown and approved by.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Selector limits it to the clusters with these labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Count limits it to so many clusters, or to a percentage such as 25%, rounded up,
	// of all that are to be upgraded and match its selector. With neither this nor a
	// selector it takes all that are left.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1",message="write a count from 1, or a percentage from 1% to 100%"
	// +optional
	Count *intstr.IntOrString `json:"count,omitempty"`

	// Concurrency is how many of its clusters may be upgraded at once; 1 if omitted.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`

	// Soak is how long all of its clusters must stay healthy, once the last is
	// upgraded; 5m if omitted.
	// +optional
	Soak Duration `json:"soak,omitempty"`

	// NeedsApproval holds it back until approvedWaveNames names it.
	// +optional
	NeedsApproval bool `json:"needsApproval,omitempty"`
}

// Workload is something that runs in each cluster.
type Workload struct {
	// Kind is Deployment, StatefulSet or DaemonSet.
	Kind WorkloadKind `json:"kind"`

	// Namespace is the one that it is in.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Name is its name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// String is KIND NAMESPACE/NAME.
func (w Workload) String() string { return string(w.Kind) + " " + w.Namespace + "/" + w.Name }

// WorkloadKind is a kind of workload whose health can be checked.
// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet
type WorkloadKind string

// The kinds.
const (
	WorkloadDeployment  WorkloadKind = "Deployment"
	WorkloadStatefulSet WorkloadKind = "StatefulSet"
	WorkloadDaemonSet   WorkloadKind = "DaemonSet"
)

// FleetUpgradeStatus is how a fleet's upgrade has gone.
type FleetUpgradeStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Running, Soaking, AwaitingApproval, Paused, Halted or Succeeded.
	// +optional
	Phase FleetPhase `json:"phase,omitempty"`
	// Message says what it waits for, why it halted, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// Summary counts the clusters, in a line.
	// +optional
	Summary string `json:"summary,omitempty"`
	// CurrentWave names the first wave that has not succeeded.
	// +optional
	CurrentWave string `json:"currentWave,omitempty"`
	// RetryGeneration is the spec's, as last acted on.
	// +optional
	RetryGeneration int32 `json:"retryGeneration,omitempty"`

	// StartTime is when the clusters were chosen.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// EndTime is when the last wave succeeded.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`

	// Waves are the spec's, in order, with their clusters.
	// +listType=atomic
	// +optional
	Waves []WaveStatus `json:"waves,omitempty"`
	// Skipped lists the clusters that were picked and are in no wave, each with the reason.
	// +listType=atomic
	// +optional
	Skipped []FleetMember `json:"skipped,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, which is true while it is halted.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FleetPhase is where a FleetUpgrade, or one of its waves, is in its life.
type FleetPhase string

// The phases. Only a wave is ever FleetPending, and only FleetSucceeded is an end.
const (
	FleetPending          FleetPhase = "Pending"
	FleetAwaitingApproval FleetPhase = "AwaitingApproval"
	FleetRunning          FleetPhase = "Running"
	FleetSoaking          FleetPhase = "Soaking"
	FleetPaused           FleetPhase = "Paused"
	FleetHalted           FleetPhase = "Halted"
	FleetSucceeded        FleetPhase = "Succeeded"
)

// WaveStatus is how one wave has gone.
type WaveStatus struct {
	// Name is the wave's.
	Name string `json:"name"`
	// Phase is Pending until its turn, then the FleetUpgrade's, and then Succeeded.
	Phase FleetPhase `json:"phase"`
	// StartTime is when its first cluster's turn came.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// SoakStartTime is since when all its clusters have been seen upgraded and healthy.
	// +optional
	SoakStartTime *metav1.Time `json:"soakStartTime,omitempty"`
	// EndTime is when it succeeded.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`
	// Clusters are its members, in the order of their turns.
	// +listType=atomic
	// +optional
	Clusters []FleetMember `json:"clusters,omitempty"`
}

// FleetMember is one cluster's part in a FleetUpgrade.
type FleetMember struct {
	// Name is the Cluster's.
	Name string `json:"name"`
	// UID tells it from a later Cluster of that name.
	// +optional
	UID types.UID `json:"uid,omitempty"`
	// Phase is Pending, Upgrading, Upgraded, Failed or Skipped.
	Phase MemberPhase `json:"phase"`
	// FromVersion is what it ran at the start.
	// +optional
	FromVersion string `json:"fromVersion,omitempty"`
	// ToVersion is what its spec is given.
	// +optional
	ToVersion string `json:"toVersion,omitempty"`
	// Message says what it waits for, why it failed, or why it is skipped.
	// +optional
	Message string `json:"message,omitempty"`
	// StartTime is when its upgrade was decided on.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// UnhealthyTime is since when it has been unhealthy, while healthTimeout runs.
	// +optional
	UnhealthyTime *metav1.Time `json:"unhealthyTime,omitempty"`
	// EndTime is when it was found upgraded and healthy.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`
}

// MemberPhase is where a cluster is in a FleetUpgrade.
type MemberPhase string

// The phases.
const (
	MemberPending   MemberPhase = "Pending"
	MemberUpgrading MemberPhase = "Upgrading"
	MemberUpgraded  MemberPhase = "Upgraded"
	MemberFailed    MemberPhase = "Failed"
	MemberSkipped   MemberPhase = "Skipped"
)

// FleetUpgradeList is a list of FleetUpgrades.
// +kubebuilder:object:root=true
type FleetUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetUpgrade `json:"items"`
}
