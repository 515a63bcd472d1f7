package v1

// Restore names a snapshot, and says how much of it to bring back.
type Restore struct {
	// SnapshotName names it, as "stockman get snapshots" lists it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=100
	SnapshotName string `json:"snapshotName"`

	// Mode is Data, for the database alone; Version, for its Kubernetes version too;
	// or All, for its settings as well, but for those that tie it to its machines and their
	// surroundings, such as pools, network, api, backup, registries and files. What is
	// restored besides the data holds until the spec's version or settings change.
	// +kubebuilder:default=Data
	// +optional
	Mode RestoreMode `json:"mode,omitempty"`

	// From is where it is kept, if that is not the Cluster's machines or bucket.
	// +optional
	From *SnapshotSource `json:"from,omitempty"`

	// RecoveryKeySecretRef names a Secret in the same namespace, whose key "identity"
	// holds an age identity file that opens it. Another cluster's snapshot needs one.
	// +optional
	RecoveryKeySecretRef *SecretRef `json:"recoveryKeySecretRef,omitempty"`
}

// RestoreMode is how much of a snapshot is brought back.
// +kubebuilder:validation:Enum=Data;Version;All
// +kubebuilder:validation:MaxLength=16
type RestoreMode string

// The modes.
const (
	RestoreData    RestoreMode = "Data"
	RestoreVersion RestoreMode = "Version"
	RestoreAll     RestoreMode = "All"
)

// SnapshotSource is one cluster's folder in a bucket.
type SnapshotSource struct {
	// S3 is the bucket, as that cluster's backup named it.
	S3 S3 `json:"s3"`

	// ClusterID was that cluster's status.id.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^c-[a-z0-9]+$`
	ClusterID string `json:"clusterID"`
}

// RestoredStatus is what a cluster runs in place of its spec, until that changes.
type RestoredStatus struct {
	// SnapshotName names the one that it came from.
	SnapshotName string `json:"snapshotName"`

	// Mode is Version or All.
	Mode RestoreMode `json:"mode"`
}
