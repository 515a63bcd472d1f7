package v1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AKS describes a cluster in Azure Kubernetes Service.
type AKS struct {
	Hosted `json:",inline"`

	// Environment is which of Azure's clouds to use. Omitted, it is the one that the
	// credentials' Secret names, or else AzurePublic. It cannot be changed.
	// +optional
	Environment AzureEnvironment `json:"environment,omitempty"`

	// SubscriptionID takes the place of the one in the credentials' Secret, and is needed
	// with serverIdentity. It cannot be changed.
	// +kubebuilder:validation:MaxLength=36
	// +optional
	SubscriptionID string `json:"subscriptionID,omitempty"`

	// ResourceGroup holds the cluster, and is made if it does not exist. Omitted, it has
	// the cluster's name. It cannot be changed.
	// +kubebuilder:validation:MaxLength=90
	// +optional
	ResourceGroup string `json:"resourceGroup,omitempty"`

	// NodeResourceGroup names the group that AKS makes for the machines, and deletes with
	// the cluster. It must not exist yet, and cannot be changed.
	// +kubebuilder:validation:MaxLength=80
	// +optional
	NodeResourceGroup string `json:"nodeResourceGroup,omitempty"`

	// DNSPrefix starts the host name of the cluster's API. Omitted, it comes from the
	// cluster's name. It cannot be changed.
	// +kubebuilder:validation:MaxLength=54
	// +optional
	DNSPrefix string `json:"dnsPrefix,omitempty"`

	// Tier is the control plane's pricing tier. A new cluster's default is Free.
	// +kubebuilder:validation:Enum=Free;Standard;Premium
	// +optional
	Tier string `json:"tier,omitempty"`

	// UserAssignedIdentityID is the resource ID of the managed identity with which the
	// control plane calls Azure. Omitted, the cluster gets one of its own, which is allowed
	// to use the subnet. It cannot be changed.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	UserAssignedIdentityID string `json:"userAssignedIdentityID,omitempty"`

	// AADProfile sets up sign-in through Microsoft Entra ID, which a new cluster always has.
	// Given for an adopted cluster that lacks it, even empty, it turns that on for good.
	// +structType=atomic
	// +optional
	AADProfile *AKSAADProfile `json:"aadProfile,omitempty"`

	// DisableLocalAccounts refuses the cluster's static administrator's credentials.
	// A new cluster's default is true.
	// +optional
	DisableLocalAccounts *bool `json:"disableLocalAccounts,omitempty"`

	// LinuxProfile lets someone sign in to the Linux machines by SSH. It cannot be changed.
	// +optional
	LinuxProfile *AKSLinuxProfile `json:"linuxProfile,omitempty"`

	// NetworkProfile describes the network of pods and Services. It cannot be changed.
	// +nullable
	// +optional
	NetworkProfile AKSNetworkProfile `json:"networkProfile,omitzero"`

	// Subnet is an existing one for the machines. Omitted, AKS makes a network in the node
	// resource group. It cannot be changed.
	// +optional
	Subnet *AKSSubnet `json:"subnet,omitempty"`

	// Monitoring sends logs and metrics to Log Analytics. Omitted, that is left as it is.
	// +optional
	Monitoring *AKSMonitoring `json:"monitoring,omitempty"`

	// HTTPApplicationRouting turns the add-on of that name on or off. Azure has retired it,
	// and may refuse to turn it on. Omitted, it is left as it is.
	// +optional
	HTTPApplicationRouting *bool `json:"httpApplicationRouting,omitempty"`

	// Pools are its groups of like machines.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +nullable
	// +optional
	Pools []AKSPool `json:"pools,omitempty"`
}

// Private reports whether the API is to be private, and whether the spec says either way.
// In AKS it is one or the other.
func (a *AKS) Private() (private, given bool) {
	switch access := a.EndpointAccess; {
	case access.Private != nil:
		return *access.Private, true
	case access.Public != nil:
		return !*access.Public, true
	}
	return false, false
}

// AzureEnvironment is one of Azure's separate clouds.
// +kubebuilder:validation:Enum=AzurePublic;AzureGovernment;AzureChina
type AzureEnvironment string

// Azure's clouds.
const (
	AzurePublic     AzureEnvironment = "AzurePublic"
	AzureGovernment AzureEnvironment = "AzureGovernment"
	AzureChina      AzureEnvironment = "AzureChina"
)

// AKSAADProfile sets up sign-in through Microsoft Entra ID.
type AKSAADProfile struct {
	// AdminGroupObjectIDs are the groups whose members administer the cluster. Omitted, an
	// adopted cluster's are left as they are.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=36
	// +optional
	AdminGroupObjectIDs []string `json:"adminGroupObjectIDs,omitempty"`
}

// AKSLinuxProfile is the account on a cluster's Linux machines.
type AKSLinuxProfile struct {
	// AdminUsername is its name. Omitted, it is azureuser.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	AdminUsername string `json:"adminUsername,omitempty"`

	// SSHPublicKey is one key, as a line of authorized_keys.
	// +kubebuilder:validation:MaxLength=8192
	SSHPublicKey string `json:"sshPublicKey"`
}

// AKSNetworkProfile describes the network of a cluster's pods and Services.
type AKSNetworkProfile struct {
	// NetworkPlugin connects the pods. Omitted, it is azure, in overlay mode.
	// +kubebuilder:validation:Enum=azure;kubenet;none
	// +optional
	NetworkPlugin string `json:"networkPlugin,omitempty"`

	// NetworkPluginMode overlay has the azure plugin give pods addresses from podCIDR, and
	// not from the subnet.
	// +kubebuilder:validation:Enum=overlay
	// +optional
	NetworkPluginMode string `json:"networkPluginMode,omitempty"`

	// NetworkPolicy enforces NetworkPolicies. azure and cilium need the azure plugin.
	// +kubebuilder:validation:Enum=azure;calico;cilium;none
	// +optional
	NetworkPolicy string `json:"networkPolicy,omitempty"`

	// PodCIDR is the range of pods' addresses, with kubenet or an overlay.
	// +kubebuilder:validation:MaxLength=43
	// +optional
	PodCIDR string `json:"podCIDR,omitempty"`

	// ServiceCIDR is the range of Services' addresses.
	// +kubebuilder:validation:MaxLength=43
	// +optional
	ServiceCIDR string `json:"serviceCIDR,omitempty"`

	// DNSServiceIP is the address of the cluster's DNS. Omitted, it is the tenth of serviceCIDR.
	// +kubebuilder:validation:MaxLength=39
	// +optional
	DNSServiceIP string `json:"dnsServiceIP,omitempty"`

	// LoadBalancerSKU is the kind of load balancer. Omitted, it is standard. Azure has retired basic.
	// +kubebuilder:validation:Enum=standard;basic
	// +optional
	LoadBalancerSKU string `json:"loadBalancerSKU,omitempty"`

	// OutboundType is how traffic leaves the cluster. Omitted, it is loadBalancer.
	// +kubebuilder:validation:Enum=loadBalancer;managedNATGateway;userAssignedNATGateway;userDefinedRouting
	// +optional
	OutboundType string `json:"outboundType,omitempty"`
}

// AKSSubnet names a subnet in the cluster's subscription.
type AKSSubnet struct {
	// Name is the subnet's.
	// +kubebuilder:validation:MaxLength=80
	Name string `json:"name"`

	// VirtualNetwork is the name of its network.
	// +kubebuilder:validation:MaxLength=64
	VirtualNetwork string `json:"virtualNetwork"`

	// ResourceGroup holds that network. Omitted, it is the cluster's.
	// +kubebuilder:validation:MaxLength=90
	// +optional
	ResourceGroup string `json:"resourceGroup,omitempty"`
}

// AKSMonitoring describes a cluster's Container insights.
type AKSMonitoring struct {
	// Enabled turns it on or off.
	Enabled bool `json:"enabled"`

	// WorkspaceName names an existing Log Analytics workspace. Omitted, the cluster keeps
	// the one that it sends to, or else gets one that is deleted with it.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	WorkspaceName string `json:"workspaceName,omitempty"`

	// WorkspaceResourceGroup holds that workspace. Omitted, it is the cluster's.
	// +kubebuilder:validation:MaxLength=90
	// +optional
	WorkspaceResourceGroup string `json:"workspaceResourceGroup,omitempty"`
}

// AKSPool is a group of like machines.
type AKSPool struct {
	HostedPool `json:",inline"`

	// Mode System has the pool run the cluster's own pods, and one pool must. Omitted, it is
	// System if the cluster would otherwise have none and this is the first pool that can be.
	// +optional
	Mode AKSPoolMode `json:"mode,omitempty"`

	// AvailabilityZones spreads the machines over zones, such as "1". It cannot be changed.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:items:MaxLength=8
	// +optional
	AvailabilityZones []string `json:"availabilityZones,omitempty"`

	// MaxPods is the most that one machine runs. It cannot be changed.
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=250
	// +optional
	MaxPods int32 `json:"maxPods,omitempty"`

	// MaxSurge is how many extra machines an upgrade uses, such as 1 or 33%.
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// OSDiskSizeGB is the size of each machine's disk. It cannot be changed.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2048
	// +optional
	OSDiskSizeGB int32 `json:"osDiskSizeGB,omitempty"`

	// OSDiskType is where that disk is kept. Omitted, it is Ephemeral if the machine type
	// allows. It cannot be changed.
	// +kubebuilder:validation:Enum=Managed;Ephemeral
	// +optional
	OSDiskType string `json:"osDiskType,omitempty"`

	// OSType is the machines' system. Omitted, it is Linux. It cannot be changed.
	// +kubebuilder:validation:Enum=Linux;Windows
	// +optional
	OSType string `json:"osType,omitempty"`

	// ScaleSetPriority Spot uses cheaper machines that Azure may take back. It cannot be changed.
	// +kubebuilder:validation:Enum=Regular;Spot
	// +optional
	ScaleSetPriority string `json:"scaleSetPriority,omitempty"`
}

// AKSPoolMode says whether a pool runs the cluster's own pods.
// +kubebuilder:validation:Enum=System;User
type AKSPoolMode string

// The modes of a pool.
const (
	AKSPoolModeSystem AKSPoolMode = "System"
	AKSPoolModeUser   AKSPoolMode = "User"
)

// UnfitForSystem says what keeps a pool from being a System one, or is empty.
func (p AKSPool) UnfitForSystem() string {
	repels := func(t Taint) bool {
		return t.Key != "CriticalAddonsOnly" && t.Effect != corev1.TaintEffectPreferNoSchedule
	}
	switch {
	case p.OSType == "Windows":
		return "runs Windows"
	case p.ScaleSetPriority == "Spot":
		return "has Spot machines"
	case p.FirstCount() == 0 || p.Autoscaling != nil && p.Autoscaling.Min == 0:
		return "may have no machines"
	case slices.ContainsFunc(p.Taints, repels):
		return "has a taint that is neither CriticalAddonsOnly nor PreferNoSchedule"
	}
	return ""
}
