package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Release is one Kubernetes version's programs, which the server holds by
// digest and hands to machines. Its name is the version, such as v1.37.2.
// Changing or deleting it does not touch the clusters that were made from it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=smr,categories=stockman
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the programs.
	Spec ReleaseSpec `json:"spec"`
}

// ReleaseSpec lists a release's programs.
type ReleaseSpec struct {
	// Source is where the programs came from.
	Source ReleaseSource `json:"source"`
	// Programs are the release's own. Any that it lacks, other than Kubernetes'
	// five, come from the built-in release.
	// +listType=map
	// +listMapKey=name
	// +listMapKey=arch
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Programs []Program `json:"programs"`
}

// ReleaseSource is where a release's programs came from.
// +kubebuilder:validation:Enum=BuiltIn;Folder
type ReleaseSource string

// The sources of a release.
const (
	SourceBuiltIn ReleaseSource = "BuiltIn"
	SourceFolder  ReleaseSource = "Folder"
)

// Program is one executable for one architecture.
type Program struct {
	// Name is what the program is called by, such as kube-apiserver.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	Name string `json:"name"`
	// Arch is the processor architecture, as Go names it.
	// +kubebuilder:validation:Enum=amd64;arm64
	Arch string `json:"arch"`
	// Digest identifies the executable.
	Digest Digest `json:"digest"`
}

// Digest is "sha256:" and 64 hexadecimal digits.
// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
type Digest string

// ReleaseList is a list of Releases.
// +kubebuilder:object:root=true
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Release `json:"items"`
}
