package ocifake

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"
	"github.com/oracle/oci-go-sdk/v65/core"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

var _ cloud.Fake = (*Fake)(nil)

// Versions returns three that OKE offers.
func (f *Fake) Versions() [3]string { return [3]string{"v1.32", "v1.33", "v1.34.1"} }

// Spec returns the least that makes a cluster.
func (f *Fake) Spec() v1.ClusterSpec {
	return v1.ClusterSpec{KubernetesVersion: f.Versions()[0], OKE: &v1.OKE{
		Hosted: v1.Hosted{Location: Region}, CompartmentID: Compartment,
		Pools: []v1.OKEPool{{HostedPool: v1.HostedPool{Name: "main", Count: new(int32(2))}}},
	}}
}

// GiveNetwork makes a VCN, and names it in a spec.
func (f *Fake) GiveNetwork(spec *v1.ClusterSpec) {
	spec.OKE.Network = f.MakeNetwork(Compartment, "given", spec.OKE.SubnetRoles()...)
}

// Edits returns OKE's own. It has no setting for logging.
func (f *Fake) Edits() []cloud.Edit {
	return []cloud.Edit{{
		Name:  "private endpoint",
		Apply: func(spec *v1.ClusterSpec) { spec.OKE.EndpointAccess.Public = new(false) },
		Done: func(cluster string) bool {
			subnet := Describe[core.Subnet](f, "subnet", cluster+"-control-plane-endpoint")
			return Describe[ce.Cluster](f, "cluster", cluster).Endpoints.PublicEndpoint == nil &&
				*subnet.RouteTableId == *Describe[core.RouteTable](f, "routetable", cluster+"-private").Id
		},
	}, {
		Name:  "shape",
		Apply: func(spec *v1.ClusterSpec) { spec.OKE.Pools[0].MachineType = "VM.Standard.A1.Flex" },
		Done: func(string) bool {
			return *Describe[ce.NodePool](f, "nodepool", "main").NodeShape == "VM.Standard.A1.Flex"
		},
	}, {
		Name: "pod network", Refused: true,
		Apply: func(spec *v1.ClusterSpec) { spec.OKE.CNIType = v1.OKEVCNIPNative },
	}}
}

// MakeCluster makes a running cluster, with the pools main and theirs.
func (f *Fake) MakeCluster(name string) {
	network := f.MakeNetwork(Compartment, name+"-theirs", v1.OCISubnetEndpoint, v1.OCISubnetWorker)
	f.Lock()
	defer f.Unlock()
	cluster := f.addCluster(&ce.CreateClusterDetails{
		Name: &name, CompartmentId: new(Compartment), VcnId: &network.VCN.ID, KubernetesVersion: new("v1.32.1"), Type: ce.ClusterTypeEnhancedCluster,
		FreeformTags:   map[string]string{"team": "theirs"},
		EndpointConfig: &ce.CreateClusterEndpointConfigDetails{SubnetId: &network.Subnets[0].ID, IsPublicIpEnabled: new(true)},
	})
	f.describeCluster(cluster)
	for _, pool := range []string{"main", "theirs"} {
		e := must(f.addPool(&ce.CreateNodePoolDetails{
			CompartmentId: new(Compartment), ClusterId: &cluster.id, Name: &pool, NodeShape: new("VM.Standard2.1"),
			NodeSourceDetails: ce.NodeSourceViaImageDetails{ImageId: new(ImageID(platformImages[0]))},
			NodeMetadata:      map[string]string{"user_data": base64.StdEncoding.EncodeToString([]byte("#cloud-config\n"))},
			InitialNodeLabels: []ce.KeyValue{{Key: new("name"), Value: &pool}},
			NodeConfigDetails: &ce.CreateNodePoolNodeConfigDetails{Size: new(2), PlacementConfigs: []ce.NodePoolPlacementConfigDetails{
				{AvailabilityDomain: &AvailabilityDomains[0], SubnetId: &network.Subnets[1].ID},
			}},
		}))
		if err := f.fill(e, false); err != nil {
			f.t.Error(err)
		}
	}
}

// Resize sets a managed pool's size at once.
func (f *Fake) Resize(cluster, pool string, count int32) {
	f.Lock()
	defer f.Unlock()
	e := f.named("nodepool", f.named("cluster", "", cluster).id, pool)
	model[ce.NodePool](e).NodeConfigDetails.Size = new(int(count))
	if err := f.fill(e, false); err != nil {
		f.t.Error(err)
	}
}

var taintsFlag = regexp.MustCompile(`oke-init\.sh .*--register-with-taints=([^'" ]+)`)

// View describes a cluster, or returns nil if there is none.
func (f *Fake) View(cluster string) *cloud.Cluster {
	f.Lock()
	defer f.Unlock()
	e := f.named("cluster", "", cluster)
	if e == nil {
		return nil
	}
	m := model[ce.Cluster](e)
	view := &cloud.Cluster{Version: *m.KubernetesVersion, Tags: maps.Clone(m.FreeformTags), Pools: map[string]cloud.Pool{}}
	if optional.Value(m.EndpointConfig.IsPublicIpEnabled) {
		inside := vcnRange(f.find("vcn", *m.VcnId))
		view.PublicCIDRs = slices.DeleteFunc(f.openTo(*m.EndpointConfig.SubnetId, 6443), func(source string) bool { return source == inside })
	}
	var bounds map[string][2]int32
	if addon := f.clusters[e.id].addons[autoscalerAddon]; addon != nil {
		bounds, _ = f.scalingBounds(e, addon) // One that names a deleted pool scales none.
	}
	for _, p := range f.live("nodepool", e.id) {
		m := model[ce.NodePool](p)
		pool := cloud.Pool{
			Version: oldest(p), Count: int32(*m.NodeConfigDetails.Size), Min: bounds[p.id][0], Max: bounds[p.id][1],
			Labels: map[string]string{}, Rolls: f.pools[p.id].rolls,
		}
		for _, label := range m.InitialNodeLabels {
			pool.Labels[*label.Key] = *label.Value
		}
		// The script is only read. It is for a node in OCI, and is never run here.
		if match := taintsFlag.FindSubmatch(must(base64.StdEncoding.DecodeString(m.NodeMetadata["user_data"]))); match != nil {
			pool.Taints = strings.Split(string(match[1]), ",")
		}
		view.Pools[p.name] = pool
	}
	for _, p := range f.live("virtualnodepool", e.id) {
		m := model[ce.VirtualNodePool](p)
		pool := cloud.Pool{Version: *m.KubernetesVersion, Count: int32(*m.Size), Labels: map[string]string{}, Rolls: f.pools[p.id].rolls}
		for _, label := range m.InitialVirtualNodeLabels {
			pool.Labels[*label.Key] = *label.Value
		}
		for _, taint := range m.Taints {
			pool.Taints = append(pool.Taints, *taint.Key+"="+optional.Value(taint.Value)+":"+*taint.Effect)
		}
		view.Pools[p.name] = pool
	}
	return view
}

// Authenticate checks a token: a signed request for the cluster, with its headers in its query.
func (f *Fake) Authenticate(cluster, token string) (user string, err error) {
	text, err := base64.URLEncoding.DecodeString(token)
	if err != nil {
		return "", err
	}
	r, err := http.NewRequest(http.MethodGet, string(text), nil) //nolint:noctx // It is never sent.
	if err != nil {
		return "", err
	}
	query := r.URL.Query()
	r.URL.RawQuery, r.Header = "", http.Header{"Authorization": query["authorization"], "Date": query["date"]}
	f.Lock()
	defer f.Unlock()
	if e := f.named("cluster", "", cluster); e == nil || r.URL.String() != "https://containerengine."+Region+".oraclecloud.com/cluster_request/"+e.id {
		return "", errors.New("the token is not for this cluster")
	}
	if err := verify(r, nil); err != nil {
		return "", err
	}
	return User, nil
}
