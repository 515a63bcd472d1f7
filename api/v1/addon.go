package v1

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Addon keeps manifests or a Helm chart installed in Clusters of its own namespace.
// Whoever makes, changes or deletes one must be able to administer those clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=sma,categories=stockman
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.selectedClusters`
// +kubebuilder:printcolumn:name="Ready Clusters",type=integer,JSONPath=`.status.readyClusters`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Addon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to install, and where.
	Spec AddonSpec `json:"spec"`
	// Status says how it stands in the clusters.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AddonStatus `json:"status,omitzero"`
}

// AddonSpec says what to install, and where.
// +kubebuilder:validation:XValidation:rule="has(self.clusterName) != has(self.clusterSelector)",message="needs exactly one of clusterName and clusterSelector"
// +kubebuilder:validation:XValidation:rule="(has(self.manifests) ? 1 : 0) + (has(self.chart) ? 1 : 0) + (has(self.preset) ? 1 : 0) == 1",message="needs exactly one of manifests, chart and preset"
type AddonSpec struct {
	// ClusterName names one Cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	ClusterName string `json:"clusterName,omitempty"`
	// ClusterSelector picks Clusters by their labels, now and later. An empty
	// one picks all in the namespace.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// Manifests are Kubernetes objects in YAML or JSON. Namespaces and
	// CustomResourceDefinitions are applied before the rest.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Manifests []Manifest `json:"manifests,omitempty"`
	// Chart is a Helm chart.
	// +optional
	Chart *Chart `json:"chart,omitempty"`
	// Preset is a Helm chart that Stockman knows.
	// +optional
	Preset *Preset `json:"preset,omitempty"`

	// Namespace is that of the Helm release, and of objects that name none. It is made
	// if it is missing. If omitted it is the preset's own, or "default". It cannot be changed.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// ReleaseName is the Helm release's. If omitted it is the preset's own, or the Addon's
	// name. It cannot be changed.
	// +kubebuilder:validation:MaxLength=53
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// Values go over those of the chart or preset.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +nullable
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`
	// ValuesSecretKeyRefs name YAML files of values. Each goes over Values, and over those before it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	ValuesSecretKeyRefs []SecretKeyRef `json:"valuesSecretKeyRefs,omitempty"`

	// Order makes it wait, in each cluster, until the Addons with a lower number are
	// ready or have failed. They are removed in the opposite order.
	// +kubebuilder:validation:Minimum=-1000
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Order int32 `json:"order,omitempty"`
	// Timeout is how long it may take to become healthy, or to be removed, before that
	// counts as a failure; 5m if omitted.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// Interval is how often a cluster is checked for health and drift; 5m if omitted.
	// +optional
	Interval Duration `json:"interval,omitempty"`

	// Prune removes it from a cluster that is no longer picked, and from all when the
	// Addon is deleted, and removes objects that have left the manifests; true if omitted.
	// +optional
	Prune *bool `json:"prune,omitempty"`
	// RepairDrift puts back what somebody has changed or deleted in a cluster; true if omitted.
	// +optional
	RepairDrift *bool `json:"repairDrift,omitempty"`
}

// Manifest is one file of objects.
// +kubebuilder:validation:XValidation:rule="(has(self.inline) ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) + (has(self.url) ? 1 : 0) == 1",message="needs exactly one of inline, secretKeyRef and url"
type Manifest struct {
	// Inline is the file's text.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1048576
	// +optional
	Inline string `json:"inline,omitempty"`
	// SecretKeyRef names a value that holds it.
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`
	// URL is where the server fetches it. Without sha256, it follows what is served there.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`

	Download `json:",inline"`
}

// Chart says where a Helm chart is.
// +kubebuilder:validation:XValidation:rule="(has(self.repository) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1",message="needs exactly one of repository, url and secretKeyRef"
// +structType=atomic
type Chart struct {
	// Repository is the URL of a chart repository, or of a folder of an OCI registry, such
	// as oci://ghcr.io/example/charts. It needs name and version.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Repository string `json:"repository,omitempty"`
	// Name is the chart's in the repository.
	// +kubebuilder:validation:MaxLength=250
	// +optional
	Name string `json:"name,omitempty"`
	// Version is an exact one, such as 1.2.3.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// URL is that of an archive which "helm package" made.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`
	// SecretKeyRef names a value that holds such an archive.
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`

	Download `json:",inline"`
}

// Download says how the server fetches a file.
type Download struct {
	// SHA256 is the digest that the file or archive must have, in hexadecimal.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	SHA256 string `json:"sha256,omitempty"`
	// CredentialsSecretRef names a Secret with the keys username and password.
	// +optional
	CredentialsSecretRef *SecretRef `json:"credentialsSecretRef,omitempty"`
	// CABundle holds PEM certificates to trust, besides the host's.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	CABundle string `json:"caBundle,omitempty"`
}

// What an Addon has unless it says otherwise.
const (
	DefaultAddonTimeout  = 5 * time.Minute
	DefaultAddonInterval = 5 * time.Minute
)

// ConditionAddonsReady is true while each of a Cluster's Addons is installed and
// healthy. It has no bearing on ConditionReady.
const ConditionAddonsReady = "AddonsReady"

// FinalizerAddon holds an Addon while it is leaving a cluster that answers.
const FinalizerAddon = "stockman.dev/addon"

// AnnotationRepairDrift keeps an Addon from repairing an object that has it as "false".
const AnnotationRepairDrift = "stockman.dev/repair-drift"

// Picks reports whether the Addon is, as of now, for a Cluster.
func (a *Addon) Picks(c *Cluster) bool {
	if a.Namespace != c.Namespace || a.DeletionTimestamp != nil {
		return false
	} else if a.Spec.ClusterSelector == nil {
		return a.Spec.ClusterName == c.Name
	}
	selector, err := metav1.LabelSelectorAsSelector(a.Spec.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(c.Labels))
}

// Prunes is Prune with its default.
func (s *AddonSpec) Prunes() bool { return s.Prune == nil || *s.Prune }

// RepairsDrift is RepairDrift with its default.
func (s *AddonSpec) RepairsDrift() bool { return s.RepairDrift == nil || *s.RepairDrift }

// SecretUses lists the Secrets that it names.
func (s *AddonSpec) SecretUses() (uses []SecretUse) {
	root := field.NewPath("spec")
	source := func(at *field.Path, ref *SecretKeyRef, d Download) {
		if ref != nil {
			uses = append(uses, SecretUse{at.Child("secretKeyRef"), ref.Name, []string{ref.Key}})
		}
		if login := d.CredentialsSecretRef; login != nil {
			uses = append(uses, SecretUse{at.Child("credentialsSecretRef"), login.Name, []string{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey}})
		}
	}
	for i, m := range s.Manifests {
		source(root.Child("manifests").Index(i), m.SecretKeyRef, m.Download)
	}
	if s.Chart != nil {
		source(root.Child("chart"), s.Chart.SecretKeyRef, s.Chart.Download)
	}
	for i, ref := range s.ValuesSecretKeyRefs {
		uses = append(uses, SecretUse{root.Child("valuesSecretKeyRefs").Index(i), ref.Name, []string{ref.Key}})
	}
	return uses
}

// MaxAddonClusters is how many clusters an Addon's status lists.
const MaxAddonClusters = 50

// AddonStatus says how an Addon stands in its clusters.
type AddonStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// SelectedClusters counts the Clusters that it picks.
	// +optional
	SelectedClusters int32 `json:"selectedClusters"`
	// ReadyClusters counts those in which it is installed and healthy.
	// +optional
	ReadyClusters int32 `json:"readyClusters"`
	// Clusters lists at most 50 of those that it picks or is leaving, failures first.
	// Each Cluster's own status lists all its add-ons.
	// +listType=atomic
	// +optional
	Clusters []AddonCluster `json:"clusters,omitempty"`
	// Conditions are Ready, which is true when every cluster is as the spec says;
	// Reconciling, while it is being installed in or removed from one; and Stalled, while
	// it has failed in one.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AddonCluster is how an Addon stands in one cluster.
type AddonCluster struct {
	// Name is the Cluster's.
	Name string `json:"name"`
	// State is Pending, Installing, Ready or Removing, or a failure: FetchFailed,
	// RenderFailed, ApplyFailed, Unhealthy, RemoveFailed, Unreachable or ReadOnly.
	State AddonState `json:"state"`
	// Message gives the cause.
	// +optional
	Message string `json:"message,omitempty"`
}

// ClusterAddon is how one of its Addons stands in a Cluster.
type ClusterAddon struct {
	// Name is the Addon's.
	Name string `json:"name"`
	// UID is the Addon's.
	UID string `json:"uid"`
	// Generation is that of the Addon's spec which this is about.
	Generation int64 `json:"generation"`
	// State is as in the Addon's status.
	State AddonState `json:"state"`
	// Message gives the cause.
	// +optional
	Message string `json:"message,omitempty"`
	// Touched is true once the cluster may hold something of it.
	// +optional
	Touched bool `json:"touched,omitempty"`
	// Keep is true if the Addon does not prune. It counts once the Addon is gone.
	// +optional
	Keep bool `json:"keep,omitempty"`
}

// AddonState is how an Addon stands in one cluster.
type AddonState string

// The states.
const (
	// AddonPending waits for the cluster's API, or for a pause to end.
	AddonPending AddonState = "Pending"
	// AddonInstalling waits for its turn, is being applied, or is not healthy yet.
	AddonInstalling AddonState = "Installing"
	// AddonReady is applied and healthy.
	AddonReady AddonState = "Ready"
	// AddonRemoving is on its way out.
	AddonRemoving AddonState = "Removing"
	// AddonFetchFailed lacks a file, a chart or a Secret.
	AddonFetchFailed AddonState = "FetchFailed"
	// AddonRenderFailed has files or values that make no objects.
	AddonRenderFailed AddonState = "RenderFailed"
	// AddonApplyFailed was refused by the cluster, or a hook of its chart failed.
	AddonApplyFailed AddonState = "ApplyFailed"
	// AddonUnhealthy is applied, and has not become healthy within its timeout.
	AddonUnhealthy AddonState = "Unhealthy"
	// AddonRemoveFailed could not be removed, or not within its timeout.
	AddonRemoveFailed AddonState = "RemoveFailed"
	// AddonUnreachable is in a cluster that has stopped answering.
	AddonUnreachable AddonState = "Unreachable"
	// AddonReadOnly picks a read-only import.
	AddonReadOnly AddonState = "ReadOnly"
)

// Failed reports whether somebody should look into it.
func (s AddonState) Failed() bool {
	return s != AddonPending && s != AddonInstalling && s != AddonReady && s != AddonRemoving
}

// AddonList is a list of Addons.
// +kubebuilder:object:root=true
type AddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Addon `json:"items"`
}
