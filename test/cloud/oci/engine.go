package ocifake

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

// releases are those that OKE offers, oldest first.
var releases = []string{"v1.30.10", "v1.31.10", "v1.32.1", "v1.32.10", "v1.33.0", "v1.33.1", "v1.34.1"}

func minor(release string) (n int) {
	_, _ = fmt.Sscanf(release, "v1.%d", &n) // What is no release is refused elsewhere.
	return n
}

// engineImages are those that OKE has built, each for one release.
func engineImages() (names []string) {
	for _, release := range releases {
		for i, base := range platformImages[:len(platformImages)-1] {
			names = append(names, fmt.Sprintf("%s-OKE-%s-%d", base, release[1:], 900+50*i))
		}
	}
	return names
}

// engineState is what OKE knows beside its entities.
type engineState struct {
	work []*workRequest
	// clusters and pools are by OCID.
	clusters map[string]*clusterState
	pools    map[string]*poolState
	// soldOut is a shape of which no machine can be had.
	soldOut string
}

type clusterState struct {
	endpoint string
	ca       []byte
	// addons is by name.
	addons map[string]*ce.Addon
}

func (f *Fake) serveEngine() {
	f.clusters, f.pools = map[string]*clusterState{}, map[string]*poolState{}
	f.serveReads(engine+"/clusters", "Cluster", "cluster")
	f.op("POST "+engine+"/clusters", "CreateCluster", cloud.Mutation, f.createCluster)
	f.change("PUT "+engine+"/clusters/{id}", "UpdateCluster", f.updateCluster)
	f.change("POST "+engine+"/clusters/{id}/actions/updateEndpointConfig", "UpdateClusterEndpointConfig", f.updateEndpoint)
	f.change("DELETE "+engine+"/clusters/{id}", "DeleteCluster", f.deleteCluster)
	f.op("POST "+engine+"/clusters/{id}/kubeconfig/content", "CreateKubeconfig", cloud.Read, f.kubeconfig)
	f.op("GET "+engine+"/clusterOptions/all", "GetClusterOptions", cloud.Read, func(*call) (any, error) {
		return ce.ClusterOptions{KubernetesVersions: releases}, nil
	})
	f.serveWork()
	f.servePools()
	f.serveVirtualPools()
	f.serveAddons()
}

func (f *Fake) createCluster(c *call) (any, error) {
	d, err := decode[ce.CreateClusterDetails](c)
	if err != nil {
		return nil, err
	}
	if err := f.checkCluster(d); err != nil {
		return nil, err
	}
	e := f.addCluster(d)
	f.begin(c, e, "CLUSTER_CREATE", "CREATING", 2*time.Minute, func() error {
		if err := f.checkPublic(model[ce.Cluster](e).EndpointConfig); err != nil {
			e.state = "FAILED"
			return err
		}
		f.describeCluster(e)
		return nil
	})
	return nil, nil //nolint:nilnil // The answer has no body.
}

func (f *Fake) checkCluster(d *ce.CreateClusterDetails) error {
	vcn, err := f.usable("vcn", *d.VcnId)
	options := optional.Value(d.Options)
	switch {
	case err != nil:
		return err
	case len(*d.Name) > 255 || *d.Name == "" || !slices.Contains(releases, *d.KubernetesVersion):
		return invalid("Invalid name or kubernetesVersion")
	case optional.Value(d.EndpointConfig).SubnetId == nil || len(d.ClusterPodNetworkOptions) > 1 || len(options.ServiceLbSubnetIds) > 2:
		return invalid("A cluster needs one endpoint subnet, at most one CNI, and at most two subnets for load balancers")
	}
	for _, id := range append([]string{*d.EndpointConfig.SubnetId}, options.ServiceLbSubnetIds...) {
		if err := f.inVCN(vcn.id, "subnet", id); err != nil {
			return err
		}
	}
	ranges := optional.Value(options.KubernetesNetworkConfig)
	for _, cidr := range []string{cmp.Or(optional.Value(ranges.PodsCidr), "10.244.0.0/16"), cmp.Or(optional.Value(ranges.ServicesCidr), "10.96.0.0/16")} {
		if p, err := parseRange(cidr, 0); err != nil || p.Overlaps(netip.MustParsePrefix(vcnRange(vcn))) {
			return invalid("The range %s is invalid, or overlaps the VCN's", cidr)
		}
	}
	policy := optional.Value(d.ImagePolicyConfig)
	return checkImagePolicy(policy.IsPolicyEnabled, policy.KeyDetails)
}

func checkImagePolicy(enabled *bool, keys []ce.KeyDetails) error {
	if optional.Value(enabled) && len(keys) == 0 || len(keys) > 5 {
		return invalid("An image policy needs one to five keys")
	}
	return nil
}

// checkPublic is the check that OKE makes only once it has accepted a request.
func (f *Fake) checkPublic(config *ce.ClusterEndpointConfig) error {
	if optional.Value(config.IsPublicIpEnabled) && f.isPrivate(*config.SubnetId) {
		return invalid("A public IP address cannot be assigned in a private subnet")
	}
	return nil
}

func (f *Fake) addCluster(d *ce.CreateClusterDetails) *entity {
	options := optional.Value(d.Options)
	ranges := optional.Value(options.KubernetesNetworkConfig)
	options.KubernetesNetworkConfig = &ce.KubernetesNetworkConfig{
		PodsCidr: cmp.Or(ranges.PodsCidr, new("10.244.0.0/16")), ServicesCidr: cmp.Or(ranges.ServicesCidr, new("10.96.0.0/16")),
	}
	policy := optional.Value(d.ImagePolicyConfig)
	m := &ce.Cluster{
		Name: d.Name, VcnId: d.VcnId, KubernetesVersion: d.KubernetesVersion, KmsKeyId: d.KmsKeyId, FreeformTags: d.FreeformTags, Options: &options,
		Type: cmp.Or(d.Type, ce.ClusterTypeBasicCluster), ClusterPodNetworkOptions: d.ClusterPodNetworkOptions,
		EndpointConfig:    &ce.ClusterEndpointConfig{SubnetId: d.EndpointConfig.SubnetId, NsgIds: d.EndpointConfig.NsgIds, IsPublicIpEnabled: d.EndpointConfig.IsPublicIpEnabled},
		ImagePolicyConfig: &ce.ImagePolicyConfig{IsPolicyEnabled: policy.IsPolicyEnabled, KeyDetails: policy.KeyDetails},
	}
	e := f.add(&entity{kind: "cluster", name: *d.Name, compartment: *d.CompartmentId, state: "ACTIVE", model: m, uses: []string{*d.VcnId, *d.EndpointConfig.SubnetId}})
	state := &clusterState{addons: map[string]*ce.Addon{}}
	state.endpoint, state.ca = f.Endpoint()
	f.clusters[e.id] = state
	e.detail = func() string { return fmt.Sprint(m.Type, " with ", len(state.addons), " add-ons") }
	return e
}

// describeCluster sets the fields that follow from the others.
func (f *Fake) describeCluster(e *entity) {
	m, address := model[ce.Cluster](e), strings.TrimPrefix(f.clusters[e.id].endpoint, "https://")
	m.Endpoints = &ce.ClusterEndpoints{PrivateEndpoint: &address}
	if optional.Value(m.EndpointConfig.IsPublicIpEnabled) {
		m.Endpoints.PublicEndpoint = &address
	}
	later := releases[slices.Index(releases, *m.KubernetesVersion)+1:]
	m.AvailableKubernetesUpgrades = slices.DeleteFunc(slices.Clone(later), func(r string) bool { return minor(r) > minor(*m.KubernetesVersion)+1 })
}

func isNative(cluster *ce.Cluster) bool {
	return slices.ContainsFunc(cluster.ClusterPodNetworkOptions, func(o ce.ClusterPodNetworkOptionDetails) bool {
		_, is := o.(ce.OciVcnIpNativeClusterPodNetworkOptionDetails)
		return is
	})
}

// idleCluster returns the cluster of a call, if nothing is being done to it or its pools.
func (f *Fake) idleCluster(c *call) (*entity, error) {
	e, err := f.target(c, "cluster")
	if err == nil && slices.ContainsFunc(f.work, func(w *workRequest) bool { return w.cluster == e.id && w.running() }) {
		return nil, conflict("Another operation on the cluster is in progress")
	}
	return e, err
}

func (f *Fake) updateCluster(c *call) error {
	e, missing := f.idleCluster(c)
	d, err := decode[ce.UpdateClusterDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return err
	}
	m, policy := model[ce.Cluster](e), optional.Value(d.ImagePolicyConfig)
	version := cmp.Or(d.KubernetesVersion, m.KubernetesVersion)
	switch {
	case *version != *m.KubernetesVersion && !slices.Contains(m.AvailableKubernetesUpgrades, *version):
		return invalid("The cluster cannot be upgraded from %s to %s", *m.KubernetesVersion, *version)
	case slices.ContainsFunc(f.live("nodepool", e.id), func(p *entity) bool { return minor(*version)-minor(oldest(p)) > 3 }):
		return invalid("The cluster's nodes would be too old for %s", *version)
	case d.Type == ce.ClusterTypeBasicCluster && m.Type != d.Type:
		return invalid("An enhanced cluster cannot become basic")
	}
	if err := checkImagePolicy(policy.IsPolicyEnabled, policy.KeyDetails); err != nil {
		return err
	}
	f.begin(c, e, "CLUSTER_UPDATE", "UPDATING", 10*time.Second, func() error {
		for _, p := range f.live("virtualnodepool", e.id) {
			if *version != *m.KubernetesVersion {
				model[ce.VirtualNodePool](p).KubernetesVersion = version
				f.pools[p.id].rolls++
			}
		}
		m.KubernetesVersion, m.Type, m.Name = version, cmp.Or(d.Type, m.Type), cmp.Or(d.Name, m.Name)
		e.name = *m.Name
		if d.FreeformTags != nil {
			m.FreeformTags = d.FreeformTags
		}
		if d.ImagePolicyConfig != nil {
			m.ImagePolicyConfig = &ce.ImagePolicyConfig{IsPolicyEnabled: policy.IsPolicyEnabled, KeyDetails: policy.KeyDetails}
		}
		f.describeCluster(e)
		return nil
	})
	return nil
}

func (f *Fake) updateEndpoint(c *call) error {
	e, missing := f.idleCluster(c)
	d, err := decode[ce.UpdateClusterEndpointConfigDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return err
	}
	f.begin(c, e, "CLUSTER_UPDATE", "UPDATING", 10*time.Second, func() error {
		m := model[ce.Cluster](e)
		config := &ce.ClusterEndpointConfig{SubnetId: m.EndpointConfig.SubnetId, NsgIds: d.NsgIds, IsPublicIpEnabled: d.IsPublicIpEnabled}
		if err := f.checkPublic(config); err != nil {
			return err
		}
		m.EndpointConfig = config
		f.describeCluster(e)
		return nil
	})
	return nil
}

// deleteCluster takes the cluster's pools with it.
func (f *Fake) deleteCluster(c *call) error {
	e := f.find("cluster", c.PathValue("id"))
	if e == nil || e.state != "FAILED" {
		if _, err := f.idleCluster(c); err != nil {
			return err
		}
	}
	c.status = http.StatusNoContent
	f.begin(c, e, "CLUSTER_DELETE", "DELETING", 10*time.Second, func() error {
		for _, p := range slices.Concat(f.live("nodepool", e.id), f.live("virtualnodepool", e.id)) {
			p.state = "DELETED"
		}
		e.state = "DELETED"
		return nil
	})
	return nil
}

func (f *Fake) kubeconfig(c *call) (any, error) {
	e := f.find("cluster", c.PathValue("id"))
	d, err := decode[ce.CreateClusterKubeconfigContentDetails](c)
	switch {
	case err != nil:
		return nil, err
	case e == nil || e.gone():
		return nil, notFound()
	case model[ce.Cluster](e).Endpoints == nil:
		return nil, conflict("The cluster is not ready")
	case d.Endpoint == ce.CreateClusterKubeconfigContentDetailsEndpointPublicEndpoint && model[ce.Cluster](e).Endpoints.PublicEndpoint == nil:
		return nil, invalid("The cluster has no public endpoint")
	}
	c.header.Set("Content-Type", "application/x-yaml")
	state := f.clusters[e.id]
	return fmt.Appendf(nil, `apiVersion: v1
kind: ""
clusters:
- name: cluster
  cluster: {server: %q, certificate-authority-data: %s}
users:
- name: user
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: oci, args: [ce, cluster, generate-token, --cluster-id, %s]}
`, state.endpoint, base64.StdEncoding.EncodeToString(state.ca), e.id), nil
}
