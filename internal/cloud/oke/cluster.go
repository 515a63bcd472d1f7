package oke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// maxSkew is by how many minor versions nodes may trail the control plane.
const maxSkew = 3

// newest returns the latest offered release of a version, or of any if it is empty.
func newest(offered []string, version string) (best string) {
	version = cloud.Version(version)
	for _, v := range offered {
		if strings.Count(v, ".") == 2 && (version == "" || version == v || version == cloud.Minor(v)) && (best == "" || cloud.Older(best, v)) {
			best = v
		}
	}
	return best
}

func notOffered(version string, offered []string) string {
	return fmt.Sprintf("OKE does not offer %s here: choose from %q", version, offered)
}

func keyDetails(ids []string) []ce.KeyDetails {
	keys := []ce.KeyDetails{}
	for _, id := range ids {
		keys = append(keys, ce.KeyDetails{KmsKeyId: &id})
	}
	return keys
}

func (s *scene) createCluster(ctx context.Context) error {
	options, err := s.engine.GetClusterOptions(ctx, ce.GetClusterOptionsRequest{ClusterOptionId: new("all"), CompartmentId: &s.spec.CompartmentID, ShouldListAllPatchVersions: new(true)})
	if err != nil {
		return oci.Explain(err)
	}
	version := newest(options.KubernetesVersions, s.Spec.KubernetesVersion)
	if version == "" {
		return cloud.Invalid.Mark(fmt.Errorf("kubernetesVersion: %s", notOffered(s.Spec.KubernetesVersion, options.KubernetesVersions)))
	}
	// OKE would accept the next fault, and fail the cluster minutes later.
	endpoint, has := s.network.SubnetIn(v1.OCISubnetEndpoint, 0, "")
	public := *cmp.Or(s.spec.EndpointAccess.Public, &endpoint.Public)
	if !has || public && !endpoint.Public {
		return cloud.Invalid.Mark(fmt.Errorf("the subnet with the role %s must be regional, and public if endpointAccess.public is true: give another", v1.OCISubnetEndpoint))
	}
	details := ce.CreateClusterDetails{
		Name: new(s.CloudName()), CompartmentId: &s.spec.CompartmentID, VcnId: &s.network.VCNID, KubernetesVersion: &version,
		FreeformTags: s.Tags(), KmsKeyId: optional.Of(s.spec.KMSKeyID), Type: ce.ClusterTypeEnhancedCluster,
		EndpointConfig:           &ce.CreateClusterEndpointConfigDetails{SubnetId: &endpoint.ID, IsPublicIpEnabled: &public},
		ClusterPodNetworkOptions: []ce.ClusterPodNetworkOptionDetails{ce.FlannelOverlayClusterPodNetworkOptionDetails{}},
		Options: &ce.ClusterCreateOptions{
			ServiceLbSubnetIds:      s.subnetIDs(v1.OCISubnetServiceLB),
			KubernetesNetworkConfig: &ce.KubernetesNetworkConfig{PodsCidr: optional.Of(s.spec.PodsCIDR), ServicesCidr: optional.Of(s.spec.ServicesCIDR)},
			AddOns:                  &ce.AddOnOptions{IsKubernetesDashboardEnabled: &s.spec.KubernetesDashboard, IsTillerEnabled: new(false)},
		},
	}
	if s.spec.Type == v1.OKEBasic {
		details.Type = ce.ClusterTypeBasicCluster
	}
	if s.spec.CNIType == v1.OKEVCNIPNative {
		details.ClusterPodNetworkOptions[0] = ce.OciVcnIpNativeClusterPodNetworkOptionDetails{}
	}
	if len(s.spec.ImagePolicyKeyIDs) > 0 {
		details.ImagePolicyConfig = &ce.CreateImagePolicyConfigDetails{IsPolicyEnabled: new(true), KeyDetails: keyDetails(s.spec.ImagePolicyKeyIDs)}
	}
	return s.owner.Create("cluster", func(token *string) error {
		return oci.Err(s.engine.CreateCluster(ctx, ce.CreateClusterRequest{OpcRetryToken: token, CreateClusterDetails: details}))
	})
}

// cniType is the cluster's, or before there is one, the spec's.
func (s *scene) cniType() v1.OKECNIType {
	if s.cluster == nil {
		return s.spec.CNIType
	}
	for _, option := range s.cluster.ClusterPodNetworkOptions {
		if _, is := option.(ce.OciVcnIpNativeClusterPodNetworkOptionDetails); is {
			return v1.OKEVCNIPNative
		}
	}
	return v1.OKEFlannelOverlay
}

// enhanced reports whether the cluster is, or is about to be.
func (s *scene) enhanced() bool {
	if s.cluster == nil {
		return s.spec.Type != v1.OKEBasic
	}
	return s.cluster.Type == ce.ClusterTypeEnhancedCluster || s.spec.Type == v1.OKEEnhanced
}

// refuseFixed refuses what the spec gives, and the cluster was made without.
func (p *plan) refuseFixed() {
	fixed := func(field, have, want string) {
		if want != "" && want != have {
			p.refuse("cluster", fmt.Sprintf("change %s from %q to %q", field, have, want), "OKE fixes it when a cluster is made: put it back, or make another Cluster")
		}
	}
	options := optional.Value(p.cluster.Options)
	ranges := optional.Value(options.KubernetesNetworkConfig)
	fixed("network.vcn", optional.Value(p.cluster.VcnId), p.network.VCNID)
	fixed("cniType", string(p.cniType()), string(p.spec.CNIType))
	fixed("servicesCIDR", optional.Value(ranges.ServicesCidr), p.spec.ServicesCIDR)
	fixed("kmsKeyID", optional.Value(p.cluster.KmsKeyId), p.spec.KMSKeyID)
	if ranges.PodsCidr != nil { // A cluster with no overlay may report none.
		fixed("podsCIDR", *ranges.PodsCidr, p.spec.PodsCIDR)
	}
	if p.spec.KubernetesDashboard {
		fixed("kubernetesDashboard", fmt.Sprint(optional.Value(optional.Value(options.AddOns).IsKubernetesDashboardEnabled)), "true")
	}
	if p.spec.Network.VCN != nil {
		fixed("the endpoint's subnet", optional.Value(optional.Value(p.cluster.EndpointConfig).SubnetId), strings.Join(p.subnetIDs(v1.OCISubnetEndpoint), " "))
		fixed("the load balancers' subnets", strings.Join(slices.Sorted(slices.Values(options.ServiceLbSubnetIds)), " "),
			strings.Join(slices.Sorted(slices.Values(p.subnetIDs(v1.OCISubnetServiceLB))), " "))
	}
	// Were the VCN not known for ours, a second would be made beside it.
	if !p.spec.Adopt && p.network.VCNID == "" {
		p.refuse("VCN", "find", fmt.Sprintf("%s has lost its tag: set %s to %s on it in OCI", optional.Value(p.cluster.VcnId), cloud.OwnerTag, p.ID))
	}
}

func (p *plan) update(action string, replacesNodes bool, details ce.UpdateClusterDetails) {
	p.do("cluster", action, replacesNodes, func(ctx context.Context) error {
		return oci.Err(p.engine.UpdateCluster(ctx, ce.UpdateClusterRequest{ClusterId: p.cluster.Id, UpdateClusterDetails: details}))
	})
}

func (p *plan) updateCluster() {
	switch is := p.cluster.Type == ce.ClusterTypeEnhancedCluster; {
	case !is && p.spec.Type == v1.OKEEnhanced:
		p.update("make it Enhanced", false, ce.UpdateClusterDetails{Type: ce.ClusterTypeEnhancedCluster})
	case is && p.spec.Type == v1.OKEBasic:
		p.refuse("cluster", "make it Basic", "OKE cannot take an Enhanced cluster back: set type to Enhanced")
	}
	if tags := p.DiffTags(p.cluster.FreeformTags, nil); !tags.Empty() {
		p.update("tags: "+tags.String(), false, ce.UpdateClusterDetails{FreeformTags: tags.Result})
	}
	var keys []string
	if policy := optional.Value(p.cluster.ImagePolicyConfig); optional.Value(policy.IsPolicyEnabled) {
		for _, key := range policy.KeyDetails {
			keys = append(keys, optional.Value(key.KmsKeyId))
		}
	}
	if want := p.spec.ImagePolicyKeyIDs; !cloud.SameSet(keys, want) && (want != nil || !p.spec.Adopt) {
		p.update(fmt.Sprintf("have images signed by %q", want), false, ce.UpdateClusterDetails{
			ImagePolicyConfig: &ce.UpdateImagePolicyConfigDetails{IsPolicyEnabled: new(len(want) > 0), KeyDetails: keyDetails(want)},
		})
	}
	p.updateEndpoint()
}

func (p *plan) updateEndpoint() {
	access, have := p.spec.EndpointAccess, p.cluster.EndpointConfig
	if len(access.PublicCIDRs) > 0 && (p.spec.Adopt || p.spec.Network.VCN != nil) {
		p.refuse("cluster", "limit public access", "that is for the security rules of a VCN that Stockman did not make: set them in OCI, and remove publicCIDRs")
	}
	// A cluster from before endpoints were in the VCN has a public one, and no config.
	if access.Public == nil || *access.Public == (have == nil || optional.Value(have.IsPublicIpEnabled)) {
		return
	}
	action := fmt.Sprintf("set public access to %t", *access.Public)
	if subnet, known := p.network.SubnetIn(v1.OCISubnetEndpoint, 0, ""); have == nil || known && *access.Public && !subnet.Public {
		p.refuse("cluster", action, "its endpoint is not in a subnet that allows it: remove endpointAccess.public")
		return
	}
	p.do("cluster", action, false, func(ctx context.Context) error {
		return oci.Err(p.engine.UpdateClusterEndpointConfig(ctx, ce.UpdateClusterEndpointConfigRequest{
			ClusterId:                          p.cluster.Id,
			UpdateClusterEndpointConfigDetails: ce.UpdateClusterEndpointConfigDetails{IsPublicIpEnabled: access.Public, NsgIds: have.NsgIds, SecurityAttributes: have.SecurityAttributes},
		}))
	})
}

// upgradeCluster is refused while a pool would fall too far behind. That pool's own upgrade,
// to the present version, then comes first and lifts the refusal.
func (p *plan) upgradeCluster() {
	steps := cloud.Steps(p.version(), p.Spec.KubernetesVersion)
	if len(steps) == 0 {
		return
	}
	offered := p.cluster.AvailableKubernetesUpgrades
	next := newest(offered, steps[0])
	if next == "" {
		p.refuse("cluster", "upgrade to "+steps[0], notOffered(steps[0], offered))
		return
	}
	for _, have := range p.pools {
		if len(cloud.Steps(have.version, next)) > maxSkew {
			p.refuse("cluster", "upgrade to "+next, fmt.Sprintf("pool %s, at %s, would be more than %d minor versions behind: upgrade it first", have.name, have.version, maxSkew))
			return
		}
	}
	steps[0] = next
	for _, step := range steps {
		// OKE upgrades virtual nodes with the control plane.
		virtual := slices.ContainsFunc(p.pools, func(have pool) bool { return have.virtual != nil })
		p.update("upgrade from "+p.controlPlane+" to "+step, virtual, ce.UpdateClusterDetails{KubernetesVersion: &step})
		p.possible[len(p.possible)-1].Upgrades = true
		p.controlPlane = step
	}
}
