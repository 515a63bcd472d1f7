package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cluster is a Kubernetes cluster that Stockman runs, or has imported.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smc,categories=stockman
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.machines`
// +kubebuilder:printcolumn:name="Ready Machines",type=integer,JSONPath=`.status.readyMachines`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="Managed By",type=string,JSONPath=`.spec.managedBy.kind`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that you want.
	Spec ClusterSpec `json:"spec"`
	// Status is the cluster that runs.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec is the cluster that the user wants.
// +kubebuilder:validation:XValidation:rule="[has(self.selfManaged), has(self.imported), has(self.eks), has(self.aks), has(self.gke), has(self.oke)].exists_one(set, set)",message="needs exactly one kind of cluster; set selfManaged, eks, aks, gke, oke, or imported: {}"
// +kubebuilder:validation:XValidation:rule="has(self.imported) == has(oldSelf.imported) && has(self.eks) == has(oldSelf.eks) && has(self.aks) == has(oldSelf.aks) && has(self.gke) == has(oldSelf.gke) && has(self.oke) == has(oldSelf.oke)",message="a cluster cannot change its kind; make another Cluster"
type ClusterSpec struct {
	// KubernetesVersion is a patch version such as v1.37.2, or a minor such as
	// v1.37 for the newest patch that the server holds. Omitted, it is the
	// built-in release. It is pinned when the cluster is created. Raising it
	// upgrades the cluster, one minor at a time. An imported cluster is left as it
	// is unless this is given, and only k3s and RKE2 can be upgraded. For a hosted
	// cluster it is one that the cloud offers; omitted, the cloud chooses.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// DeletionProtection makes the API refuse to delete this Cluster, so that a
	// GitOps prune or a deleted namespace cannot take it. "stockman delete"
	// lifts it after asking.
	// +kubebuilder:default=true
	// +optional
	DeletionProtection *bool `json:"deletionProtection,omitempty"`

	// DeletionPolicy is Delete, as it is if omitted, to wipe the machines when this
	// Cluster is deleted; or Orphan, to leave them running. An imported cluster
	// or an adopted one loses only its agent, under either.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// ManagedBy names the object that this spec is made from. Change that, not this.
	// +optional
	ManagedBy *ManagedBy `json:"managedBy,omitempty"`

	// Paused stops Stockman from changing the cluster, short of deleting it. Its
	// status is still kept, and its certificates renewed.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Maintenance limits when machines are taken out for an upgrade or a change of
	// settings. Omitted, that is at any time. With it, a kubernetesVersion that names
	// only a minor takes that minor's new patches, inside a window.
	// +optional
	Maintenance *MaintenanceSchedule `json:"maintenance,omitempty"`

	// SelfManaged describes a cluster that Stockman builds on machines.
	// +optional
	SelfManaged *SelfManaged `json:"selfManaged,omitempty"`

	// Imported describes a cluster that something else made.
	// +optional
	Imported *Imported `json:"imported,omitempty"`

	// EKS describes a cluster in Amazon's Elastic Kubernetes Service.
	// +optional
	EKS *EKS `json:"eks,omitempty"`

	// AKS describes a cluster in Azure Kubernetes Service.
	// +optional
	AKS *AKS `json:"aks,omitempty"`

	// GKE describes a cluster in Google Kubernetes Engine.
	// +optional
	GKE *GKE `json:"gke,omitempty"`

	// OKE describes a cluster in Oracle's Kubernetes Engine.
	// +optional
	OKE *OKE `json:"oke,omitempty"`

	// Integrations tells other tools about the cluster.
	// +nullable
	// +optional
	Integrations Integrations `json:"integrations,omitzero"`
}

// ClusterStatus is the cluster that runs.
type ClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ID names the cluster for its whole life.
	// +optional
	ID string `json:"id,omitempty"`
	// KubernetesVersion is the version that runs, once the API has answered.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Endpoint is the URL of the cluster's API.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// EndpointMachineName names the one machine that Endpoint leads to, if the spec
	// gives neither a virtual IP nor an endpoint.
	// +optional
	EndpointMachineName string `json:"endpointMachineName,omitempty"`

	// Machines counts the cluster's Machines, or an imported or hosted one's nodes.
	// +optional
	Machines int32 `json:"machines"`
	// ReadyMachines counts those that match the spec and are healthy.
	// +optional
	ReadyMachines int32 `json:"readyMachines"`
	// EtcdMembers names the machines that vote in etcd.
	// +listType=atomic
	// +optional
	EtcdMembers []string `json:"etcdMembers,omitempty"`
	// Upgrade describes the one that is under way.
	// +optional
	Upgrade *UpgradeStatus `json:"upgrade,omitempty"`

	// Restored is set while a snapshot's version or settings hold in place of the spec's.
	// +optional
	Restored *RestoredStatus `json:"restored,omitempty"`

	// Restores counts those that have replaced the cluster's data.
	// +optional
	Restores int64 `json:"restores,omitempty"`

	// Components lists the versions of the programs that are pinned apart from Kubernetes.
	// +listType=atomic
	// +optional
	Components []ComponentVersion `json:"components,omitempty"`

	// Authorities are the CAs that the cluster trusts.
	// +listType=atomic
	// +optional
	Authorities []AuthorityStatus `json:"authorities,omitempty"`

	// Etcd describes the database, while a member answers.
	// +optional
	Etcd *EtcdStatus `json:"etcd,omitempty"`

	// Imported describes an imported or hosted cluster as its agent does.
	// +optional
	Imported *ImportedStatus `json:"imported,omitempty"`

	// Hosted describes a cluster in a cloud.
	// +optional
	Hosted *HostedStatus `json:"hosted,omitempty"`

	// OCI is what a self-managed cluster has in Oracle's cloud.
	// +optional
	OCI *OCIStatus `json:"oci,omitempty"`

	// Addons lists those that pick the cluster, and those that have yet to leave it.
	// +listType=atomic
	// +optional
	Addons []ClusterAddon `json:"addons,omitempty"`

	// WaitingFor lists what stands between the cluster and Ready, causes first.
	// +listType=atomic
	// +optional
	WaitingFor []Wait `json:"waitingFor,omitempty"`
	// Conditions are Available, Ready, Reconciling, Stalled, AgentConnected,
	// BackupCurrent and CertificatesCurrent. An imported or hosted cluster has AgentCurrent
	// in place of the last two. One that has Addons has AddonsReady.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// UpgradeStatus is the move to one version, which may be on the way to another.
type UpgradeStatus struct {
	// KubernetesVersion is that version.
	KubernetesVersion string `json:"kubernetesVersion"`

	// Step is Distribute, CheckAPIs, Snapshot, ControlPlane or Nodes.
	Step string `json:"step"`

	// Warning names the APIs that have been in use and that the version removes.
	// +optional
	Warning string `json:"warning,omitempty"`

	// SnapshotName names the one that was taken first.
	// +optional
	SnapshotName string `json:"snapshotName,omitempty"`
}

// EtcdStatus describes a database by its largest member. So that a settled
// cluster is not written to, sizes move only in steps.
type EtcdStatus struct {
	// SizeMiB is the size of its file, which is what the quota limits.
	SizeMiB int32 `json:"sizeMiB"`

	// QuotaMiB is the quota that the member runs with.
	QuotaMiB int32 `json:"quotaMiB"`

	// Alarms are etcd's own: NOSPACE or CORRUPT.
	// +listType=atomic
	// +optional
	Alarms []string `json:"alarms,omitempty"`
}

// Wait is one thing that a cluster waits for.
type Wait struct {
	// Reason is a stable code for the kind of wait.
	Reason string `json:"reason"`
	// Object is what is waited on, such as "machine work-2".
	Object string `json:"object"`
	// Message gives the cause.
	Message string `json:"message"`
	// Remedy says what would help if the wait does not end.
	// +optional
	Remedy string `json:"remedy,omitempty"`
	// Since is when the wait began.
	Since metav1.Time `json:"since"`
	// Stalled is true once the wait has passed its deadline.
	// +optional
	Stalled bool `json:"stalled,omitempty"`
}

// ClusterList is a list of Clusters.
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}
