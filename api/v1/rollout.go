package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UpgradeStrategy says how machines are taken out, to restart or to be removed.
// +structType=atomic
type UpgradeStrategy struct {
	// ControlPlane is for machines with the etcd or control-plane role. Those
	// with the etcd role always go one at a time.
	// +optional
	ControlPlane Rollout `json:"controlPlane,omitzero"`

	// Workers is for the rest.
	// +optional
	Workers Rollout `json:"workers,omitzero"`
}

// Rollout says how the machines of one role or pool are taken out.
// +structType=atomic
type Rollout struct {
	// Concurrency is how many may be out at once: a count, or a percentage such
	// as 25%, which is rounded up. One if omitted.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1",message="write a count from 1, or a percentage from 1% to 100%"
	// +optional
	Concurrency *intstr.IntOrString `json:"concurrency,omitempty"`

	// Drain says what becomes of a machine's pods first.
	// +optional
	Drain *Drain `json:"drain,omitempty"`
}

// Drain says how a machine's pods are moved off it.
type Drain struct {
	// Enabled, if true, drains a machine before it restarts or is removed; if
	// false, before neither. Omitted, only removal drains, since a restart leaves
	// pods running.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Force also evicts pods that nothing would make again.
	// +optional
	Force bool `json:"force,omitempty"`

	// IgnoreDaemonSets leaves DaemonSets' pods running, as it does if omitted.
	// If false, such a pod blocks the drain.
	// +optional
	IgnoreDaemonSets *bool `json:"ignoreDaemonSets,omitempty"`

	// DeleteEmptyDirData also evicts pods that have emptyDir volumes, and so
	// deletes what those hold.
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// DisableEviction deletes pods, whatever their disruption budgets say.
	// +optional
	DisableEviction bool `json:"disableEviction,omitempty"`

	// GracePeriod is how long each pod has to stop, which may be 0s; its own if omitted.
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`

	// Timeout is how long the drain may take before the cluster is Stalled;
	// 10m if omitted. It is still tried after that.
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0hms]+$')",message="write a time above zero, such as 90s, 10m or 1h30m"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// SkipWaitForDeleteTimeout gives up waiting for a pod that is this far
	// past the time when it should have gone.
	// +optional
	SkipWaitForDeleteTimeout Duration `json:"skipWaitForDeleteTimeout,omitempty"`

	// IgnoreErrors goes on at the timeout, with whatever pods are left.
	// +optional
	IgnoreErrors bool `json:"ignoreErrors,omitempty"`

	// PreDrainHooks are waited for once the Node is cordoned, even if it is not
	// to be drained.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	PreDrainHooks []Hook `json:"preDrainHooks,omitempty"`

	// PostDrainHooks are waited for once the machine is back, before it is
	// uncordoned; or, if it is being removed, once it is drained.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	PostDrainHooks []Hook `json:"postDrainHooks,omitempty"`
}

// DefaultDrainTimeout is how long a drain may take unless the spec says otherwise.
const DefaultDrainTimeout = 10 * time.Minute

// Hook lets another program hold a machine at a stage.
type Hook struct {
	// Annotation is a key. The hook is done once the Machine has that annotation,
	// with the value of its status.maintenance.token.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Annotation string `json:"annotation"`
}

// Maintenance describes a machine that has been taken out.
type Maintenance struct {
	// Reason says what for.
	Reason string `json:"reason"`

	// Stage is how far it has got.
	Stage Stage `json:"stage"`

	// Since is when that stage began.
	Since metav1.Time `json:"since"`

	// Drained is true once its pods have left it.
	// +optional
	Drained bool `json:"drained,omitempty"`

	// Token is what hooks answer with. Each stage of each visit has its own.
	// +optional
	Token string `json:"token,omitempty"`
}

// Stage is one of the steps by which a machine is taken out and put back.
type Stage string

// The stages, in order.
const (
	StageCordon        Stage = "Cordon"
	StagePreDrainHooks Stage = "PreDrainHooks"
	StageDrain         Stage = "Drain"
	// StageOut is the restart itself, or a drain that the user has asked for.
	StageOut            Stage = "Out"
	StagePostDrainHooks Stage = "PostDrainHooks"
	StageUncordon       Stage = "Uncordon"
)
