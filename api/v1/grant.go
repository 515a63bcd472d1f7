package v1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Grant gives a user or a group a role in Clusters of its own namespace.
// Whoever makes, changes or deletes one must hold what it gives. Deleting it
// shuts the gateway at once, and it goes when no cluster has its bindings.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=smg,categories=stockman
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.group`
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.spec.role`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Namespaces",type=string,JSONPath=`.spec.namespaces`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Grant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says who may do what, and where.
	Spec GrantSpec `json:"spec"`
	// Status says what each cluster has been seen to hold.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status GrantStatus `json:"status,omitzero"`
}

// GrantSpec says who may do what, and where.
// +kubebuilder:validation:XValidation:rule="has(self.user) != has(self.group)",message="needs exactly one of user and group"
// +kubebuilder:validation:XValidation:rule="has(self.clusterName) != has(self.clusterSelector)",message="needs exactly one of clusterName and clusterSelector"
type GrantSpec struct {
	// User is a name that Stockman's API knows, such as corp:ann@example.com.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	User string `json:"user,omitempty"`
	// Group is a group that Stockman's API knows, such as corp:developers.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Group string `json:"group,omitempty"`

	// Role is the cluster's own ClusterRole of that name. With no namespaces,
	// admin is cluster-admin.
	Role AccessRole `json:"role"`

	// ClusterName names one Cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	ClusterName string `json:"clusterName,omitempty"`
	// ClusterSelector picks Clusters by their labels, now and later. An empty
	// one picks all in the namespace.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// Namespaces limits the role to these namespaces of each cluster. They are
	// not made.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
}

// AccessRole is how much a Grant gives.
// +kubebuilder:validation:Enum=view;edit;admin
type AccessRole string

// The roles of a Grant.
const (
	AccessView  AccessRole = "view"
	AccessEdit  AccessRole = "edit"
	AccessAdmin AccessRole = "admin"
)

// Includes returns the role, and those that give less. It is empty for a role
// that there is not.
func (r AccessRole) Includes() []AccessRole {
	all := []AccessRole{AccessView, AccessEdit, AccessAdmin}
	return all[:slices.Index(all, r)+1]
}

// Picks reports whether the Grant is, as of now, for a Cluster.
func (g *Grant) Picks(c *Cluster) bool {
	if g.Namespace != c.Namespace || g.DeletionTimestamp != nil {
		return false
	} else if g.Spec.ClusterSelector == nil {
		return g.Spec.ClusterName == c.Name
	}
	selector, err := metav1.LabelSelectorAsSelector(g.Spec.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(c.Labels))
}

// AccessName is the name by which RBAC rules for clusters/access know a
// namespace of a cluster. Their verbs are the roles that one may grant there.
func AccessName(cluster, namespace string) string { return cluster + "/" + namespace }

// FinalizerBindings holds a Grant until no cluster has its bindings.
const FinalizerBindings = "stockman.dev/bindings"

// GrantStatus says what each cluster has been seen to hold.
type GrantStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters are those that it picks, and those that may still have its bindings.
	// +listType=atomic
	// +optional
	Clusters []GrantedCluster `json:"clusters,omitempty"`
	// Conditions has Ready, which is true when every cluster is as the spec says.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GrantedCluster is how a Grant stands in one cluster.
type GrantedCluster struct {
	// Name is the Cluster's.
	Name string `json:"name"`
	// State is Applied, Pending, Incomplete, Withdrawing or ReadOnly.
	State GrantState `json:"state"`
	// Message says what is in the way. It is empty while that is being tried.
	// +optional
	Message string `json:"message,omitempty"`
}

// GrantState is how a Grant stands in one cluster.
type GrantState string

// The states.
const (
	// GrantApplied means that the cluster has its bindings, and no older ones.
	GrantApplied GrantState = "Applied"
	// GrantPending means that the cluster has none of them.
	GrantPending GrantState = "Pending"
	// GrantIncomplete means that it may have some, or those of an older spec.
	GrantIncomplete GrantState = "Incomplete"
	// GrantWithdrawing means that it should have none, and may have some.
	GrantWithdrawing GrantState = "Withdrawing"
	// GrantReadOnly means that it is a read-only import, which cannot give what
	// the spec says.
	GrantReadOnly GrantState = "ReadOnly"
)

// GrantRoleFailing is the reason of a Grant's Ready condition while the gateway
// may not be as the spec says.
const GrantRoleFailing = "RoleFailing"

// GrantList is a list of Grants.
// +kubebuilder:object:root=true
type GrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Grant `json:"items"`
}
