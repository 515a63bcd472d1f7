package v1

import "k8s.io/apimachinery/pkg/util/intstr"

// ImportedUpgradeStrategy says how an imported k3s or RKE2 cluster is taken to the
// spec's kubernetesVersion, by system-upgrade-controller.
// +structType=atomic
type ImportedUpgradeStrategy struct {
	// ControlPlane is for the servers: nodes with the control-plane or etcd role.
	// They go first.
	// +optional
	ControlPlane ImportedRollout `json:"controlPlane,omitzero"`

	// Workers is for the rest.
	// +optional
	Workers ImportedRollout `json:"workers,omitzero"`

	// Registry is HOST[:PORT][/PATH] of a registry that holds the upgrade's
	// images, under their usual names. Docker Hub if omitted.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*)?$`
	// +optional
	Registry string `json:"registry,omitempty"`
}

// ImportedRollout says how the nodes of one role are upgraded.
type ImportedRollout struct {
	// Concurrency is how many may be upgraded at once: a count, or a percentage
	// such as 25%, which is rounded up. One if omitted. Members of etcd always go
	// one at a time.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1",message="write a count from 1, or a percentage from 1% to 100%"
	// +optional
	Concurrency *intstr.IntOrString `json:"concurrency,omitempty"`

	// Drain says whether a node's pods are moved off it first. A node is cordoned
	// either way.
	// +optional
	Drain ImportedDrain `json:"drain,omitzero"`
}

// ImportedDrain says how a node's pods are moved off it.
type ImportedDrain struct {
	// Enabled drains each node before it is upgraded.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Force also evicts pods that nothing would make again.
	// +optional
	Force bool `json:"force,omitempty"`

	// DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
	// deletes what those hold.
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// DisableEviction deletes pods, whatever their disruption budgets say.
	// +optional
	DisableEviction bool `json:"disableEviction,omitempty"`

	// GracePeriod is how long each pod has to stop; its own if omitted.
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`

	// Timeout is how long the drain may take; 10m if omitted. A node's Job
	// has this and five minutes more, and then the cluster is Stalled.
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0hms]+$')",message="write a time above zero, such as 90s, 10m or 1h30m"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// ConditionUpgraded is on an imported Cluster whose spec names a version. It is
// true once every kubelet runs that version.
const ConditionUpgraded = "Upgraded"
