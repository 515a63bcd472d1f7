package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AnnotationTemplate is on a Cluster that was made from a template. It reads
// TEMPLATE/REVISION/DIGEST, and the digest is of that revision.
const AnnotationTemplate = "stockman.dev/template"

// VerbFollow is the right, on a ClusterTemplate, to take a revision that is yet to be written.
const VerbFollow = "follow"

// ClusterTemplate is a reusable cluster spec with questions. A TemplatedCluster in its
// namespace answers them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=smct,categories=stockman
// +kubebuilder:printcolumn:name="Default Revision",type=string,JSONPath=`.spec.defaultRevisionName`
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.spec.description`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the revisions.
	Spec ClusterTemplateSpec `json:"spec"`
}

// ClusterTemplateSpec holds a template's revisions.
type ClusterTemplateSpec struct {
	// Description says what the template is for.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`

	// DefaultRevisionName is the revision for new clusters. Changing it moves the
	// TemplatedClusters that follow this template, and no others.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	DefaultRevisionName string `json:"defaultRevisionName"`

	// Revisions are the template's editions. One that is in use cannot change or go.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Revisions []TemplateRevision `json:"revisions"`
}

// TemplateRevision is one edition of a template.
type TemplateRevision struct {
	// Name is how clusters ask for it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Description says what is new in it.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`
	// Cluster is the spec of a Cluster of any kind; see "kubectl explain clusters.spec".
	// It may leave out what a question sets.
	// +nullable
	// +kubebuilder:pruning:PreserveUnknownFields
	Cluster runtime.RawExtension `json:"cluster"`
	// Questions are all that a cluster may choose, in the order of asking.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +nullable
	// +optional
	Questions []Question `json:"questions,omitempty"`
}

// QuestionType is what an answer must be.
// +kubebuilder:validation:Enum=String;Integer;Boolean;List;Password
type QuestionType string

// The types.
const (
	QuestionString   QuestionType = "String"
	QuestionInteger  QuestionType = "Integer"
	QuestionBoolean  QuestionType = "Boolean"
	QuestionList     QuestionType = "List"
	QuestionPassword QuestionType = "Password"
)

// Question is one choice that a revision leaves to each cluster.
type Question struct {
	// Name is how an answer refers to it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_./]*$`
	Name string `json:"name"`

	// Title is its label in a form.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Title string `json:"title,omitempty"`

	// Description helps whoever answers it.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`

	// Type is String; Integer; Boolean; List, for text with commas between its entries; or
	// Password, which is answered with a Secret and sets a field that refers to one.
	Type QuestionType `json:"type"`

	// Paths are the fields of cluster that the answer sets, such as
	// selfManaged.pools[work].count. Brackets hold the name or the number of a list's
	// entry, or a mapping's key.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=512
	Paths []string `json:"paths"`

	// Required refuses a cluster for which there is neither an answer nor a default.
	// Otherwise the fields are then left as the revision has them.
	// +optional
	Required bool `json:"required,omitempty"`

	// Default is the answer of a cluster that gives none. A Password has no default.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Default string `json:"default,omitempty"`

	// Options, if any, are the only answers to a String or an Integer, or entries of a List.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Options []string `json:"options,omitempty"`

	// Minimum is the least answer to an Integer.
	// +kubebuilder:validation:Minimum=-2147483648
	// +optional
	Minimum *int32 `json:"minimum,omitempty"`

	// Maximum is the greatest answer to an Integer.
	// +kubebuilder:validation:Minimum=-2147483648
	// +optional
	Maximum *int32 `json:"maximum,omitempty"`
}

// Revision returns the one of that name, or nil.
func (t *ClusterTemplate) Revision(name string) *TemplateRevision {
	for i := range t.Spec.Revisions {
		if t.Spec.Revisions[i].Name == name {
			return &t.Spec.Revisions[i]
		}
	}
	return nil
}

// ClusterTemplateList is a list of ClusterTemplates.
// +kubebuilder:object:root=true
type ClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterTemplate `json:"items"`
}

// TemplatedCluster makes the Cluster of its own name from a ClusterTemplate, and owns it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smtc,categories=stockman
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.templateName`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revisionName`
// +kubebuilder:printcolumn:name="Follows",type=boolean,JSONPath=`.spec.follow`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TemplatedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec chooses a revision and answers its questions.
	Spec TemplatedClusterSpec `json:"spec"`
	// Status says what has been made of that.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TemplatedClusterStatus `json:"status,omitzero"`
}

// TemplatedClusterSpec chooses a revision and answers its questions.
// +kubebuilder:validation:XValidation:rule="has(self.revisionName) != (has(self.follow) && self.follow)",message="needs exactly one way to choose a revision; set revisionName, or follow: true"
type TemplatedClusterSpec struct {
	// TemplateName names a ClusterTemplate in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	TemplateName string `json:"templateName"`

	// RevisionName is the revision that the cluster keeps to. Change it to move the cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	RevisionName string `json:"revisionName,omitempty"`

	// Follow moves the cluster to the template's default revision whenever that changes.
	// +optional
	Follow bool `json:"follow,omitempty"`
	// Answers are to the revision's questions.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +nullable
	// +optional
	Answers []Answer `json:"answers,omitempty"`
	// Labels are the Cluster's, by which Addons and Grants choose it.
	// +kubebuilder:validation:MaxProperties=64
	// +nullable
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// DeletionProtection makes the API refuse to delete this object, and so its cluster.
	// +kubebuilder:default=true
	// +optional
	DeletionProtection *bool `json:"deletionProtection,omitempty"`

	// DeletionPolicy is Delete, as it is if omitted, to delete the Cluster with this
	// object; or Orphan, to leave it as an ordinary Cluster.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Answer is to one question.
// +structType=atomic
// +kubebuilder:validation:XValidation:rule="[has(self.value), has(self.secretRef), has(self.secretKeyRef)].filter(set, set).size() <= 1",message="has more than one answer; keep one of value, secretRef and secretKeyRef"
type Answer struct {
	// Name is the question's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Value is the answer, as text: "3" for an Integer. An empty one is no answer.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Value string `json:"value,omitempty"`

	// SecretRef answers a Password whose field takes a whole Secret.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	// SecretKeyRef answers a Password whose field takes one value of a Secret.
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`
}

// TemplatedClusterStatus says what has been made of a TemplatedCluster.
type TemplatedClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// RevisionName is the revision that the Cluster's spec was last made from.
	// +optional
	RevisionName string `json:"revisionName,omitempty"`

	// Conditions are Accepted, which is true once the Cluster's spec is as asked, and
	// Ready, which is then the Cluster's own.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// TemplatedClusterList is a list of TemplatedClusters.
// +kubebuilder:object:root=true
type TemplatedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TemplatedCluster `json:"items"`
}
