package ocifake

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

// poolState is what the API does not say of a pool.
type poolState struct {
	rolls, launched int
	// madeFrom is each node's template, by its OCID.
	madeFrom map[string]string
}

func (f *Fake) servePools() {
	f.serveReads(engine+"/nodePools", "NodePool", "nodepool")
	f.change("POST "+engine+"/nodePools", "CreateNodePool", f.createPool)
	f.change("PUT "+engine+"/nodePools/{id}", "UpdateNodePool", f.updatePool)
	f.change("DELETE "+engine+"/nodePools/{id}/node/{node}", "DeleteNode", f.deleteNode)
	f.change("DELETE "+engine+"/nodePools/{id}", "DeleteNodePool", f.deletePool("nodepool", "NODEPOOL_DELETE"))
	f.op("GET "+engine+"/nodePoolOptions/{id}", "GetNodePoolOptions", cloud.Read, func(c *call) (any, error) {
		options := ce.NodePoolOptions{KubernetesVersions: releases, Shapes: shapes}
		if c.PathValue("id") != "all" {
			cluster := f.find("cluster", c.PathValue("id"))
			if cluster == nil {
				return nil, notFound()
			}
			options.KubernetesVersions = nodeReleases(cluster)
		}
		for _, name := range append(engineImages(), platformImages...) {
			options.Sources = append(options.Sources, ce.NodeSourceViaImageOption{SourceName: &name, ImageId: new(ImageID(name))})
		}
		return options, nil
	})
}

// nodeReleases are those that a cluster's nodes may run.
func nodeReleases(cluster *entity) []string {
	own := *model[ce.Cluster](cluster).KubernetesVersion
	return slices.DeleteFunc(slices.Clone(releases[:slices.Index(releases, own)+1]), func(r string) bool { return minor(own)-minor(r) > 3 })
}

func oldest(pool *entity) string {
	m := model[ce.NodePool](pool)
	at := slices.Index(releases, *m.KubernetesVersion)
	for _, n := range m.Nodes {
		at = min(at, slices.Index(releases, *n.KubernetesVersion))
	}
	return releases[at]
}

// checkPlaces checks where a pool is to be.
func (f *Fake) checkPlaces(cluster *entity, domains, subnets []string) error {
	for i, domain := range domains {
		if !slices.Contains(AvailabilityDomains, domain) || slices.Index(domains, domain) < i {
			return invalid("The availability domain %q is unknown, or is given twice", domain)
		}
	}
	for _, id := range subnets {
		if err := f.inVCN(*model[ce.Cluster](cluster).VcnId, "subnet", id); err != nil {
			return err
		}
	}
	if len(domains) == 0 {
		return invalid("A pool needs a placement")
	}
	return nil
}

// poolSubnets returns a pool's domains, and all the subnets that it uses.
func poolSubnets(m *ce.NodePool) (domains, subnets []string) {
	for _, at := range m.NodeConfigDetails.PlacementConfigs {
		domains, subnets = append(domains, *at.AvailabilityDomain), append(subnets, *at.SubnetId)
	}
	pods, _ := m.NodeConfigDetails.NodePoolPodNetworkOptionDetails.(ce.OciVcnIpNativeNodePoolPodNetworkOptionDetails)
	return domains, append(subnets, pods.PodSubnetIds...)
}

// checkPool checks a pool as it would be, and fills in what OKE works out.
func (f *Fake) checkPool(cluster *entity, m *ce.NodePool) error {
	owner, config := model[ce.Cluster](cluster), optional.Value(m.NodeShapeConfig)
	source, _ := m.NodeSourceDetails.(ce.NodeSourceViaImageDetails)
	name := imageName(optional.Value(source.ImageId))
	pods, native := m.NodeConfigDetails.NodePoolPodNetworkOptionDetails.(ce.OciVcnIpNativeNodePoolPodNetworkOptionDetails)
	grace, badGrace := time.ParseDuration(strings.ToLower(strings.TrimPrefix(cmp.Or(optional.Value(optional.Value(m.NodeEvictionNodePoolSettings).EvictionGraceDuration), "PT60M"), "PT")))
	_, badData := base64.StdEncoding.DecodeString(m.NodeMetadata["user_data"])
	switch {
	case !slices.Contains(nodeReleases(cluster), *m.KubernetesVersion):
		return invalid("The version %s does not suit a control plane at %s", *m.KubernetesVersion, *owner.KubernetesVersion)
	case strings.Contains(name, "-OKE-") && !strings.Contains(name, "-OKE-"+(*m.KubernetesVersion)[1:]+"-"):
		return invalid("Kubernetes version does not match Kubernetes version of OKE worker node image")
	case native != isNative(owner) || native && len(pods.PodSubnetIds) == 0:
		return invalid("The pool's CNI must be the cluster's, and a native one needs pod subnets")
	case source.BootVolumeSizeInGBs != nil && *source.BootVolumeSizeInGBs < 50, *m.NodeConfigDetails.Size < 0:
		return invalid("Invalid bootVolumeSizeInGBs or size")
	case badGrace != nil || grace > time.Hour:
		return invalid("Invalid evictionGraceDuration")
	case badData != nil || len(m.NodeMetadata["user_data"]) > 32000:
		return invalid("user_data must be base64, within 32,000 bytes")
	case optional.Value(optional.Value(m.NodePoolCyclingDetails).IsNodeCyclingEnabled) && owner.Type != ce.ClusterTypeEnhancedCluster:
		return invalid("Node cycling needs an enhanced cluster")
	}
	domains, subnets := poolSubnets(m)
	if slices.ContainsFunc(subnets, func(id string) bool { return slices.Contains(owner.Options.ServiceLbSubnetIds, id) }) {
		return invalid("A subnet of load balancers cannot hold nodes")
	}
	if err := cmp.Or(f.checkPlaces(cluster, domains, subnets), checkShape(*m.NodeShape, optional.Value(source.ImageId), optional.Value(config.Ocpus), optional.Value(config.MemoryInGBs))); err != nil {
		return err
	}
	if config.Ocpus != nil {
		m.NodeShapeConfig = &ce.NodeShapeConfig{Ocpus: config.Ocpus, MemoryInGBs: cmp.Or(config.MemoryInGBs, new(*config.Ocpus*16))}
	}
	settings := optional.Value(m.NodeEvictionNodePoolSettings)
	settings.EvictionGraceDuration = new(strings.Replace(fmt.Sprintf("PT%dM", grace/time.Minute), "60M", "1H", 1))
	m.NodeEvictionNodePoolSettings, m.NodeSource = &settings, ce.NodeSourceViaImageOption{SourceName: &name, ImageId: source.ImageId}
	return nil
}

func (f *Fake) createPool(c *call) error {
	d, err := decode[ce.CreateNodePoolDetails](c)
	if err != nil {
		return err
	}
	e, err := f.addPool(d)
	if err == nil {
		f.begin(c, e, "NODEPOOL_CREATE", "CREATING", 2*time.Minute, func() error { return f.fill(e, false) })
	}
	return err
}

func (f *Fake) addPool(d *ce.CreateNodePoolDetails) (*entity, error) {
	cluster, err := f.usable("cluster", *d.ClusterId)
	if err != nil {
		return nil, err
	} else if d.NodeConfigDetails == nil || d.SubnetIds != nil {
		return nil, invalid("Give nodeConfigDetails, and no subnetIds")
	}
	m := &ce.NodePool{
		ClusterId: d.ClusterId, Name: d.Name, KubernetesVersion: cmp.Or(d.KubernetesVersion, model[ce.Cluster](cluster).KubernetesVersion),
		NodeShape: d.NodeShape, NodeShapeConfig: (*ce.NodeShapeConfig)(d.NodeShapeConfig), NodeSourceDetails: d.NodeSourceDetails, NodeMetadata: d.NodeMetadata,
		InitialNodeLabels: d.InitialNodeLabels, SshPublicKey: d.SshPublicKey, FreeformTags: d.FreeformTags,
		NodeEvictionNodePoolSettings: d.NodeEvictionNodePoolSettings, NodePoolCyclingDetails: d.NodePoolCyclingDetails,
		NodeConfigDetails: &ce.NodePoolNodeConfigDetails{
			Size: d.NodeConfigDetails.Size, PlacementConfigs: d.NodeConfigDetails.PlacementConfigs, NodePoolPodNetworkOptionDetails: d.NodeConfigDetails.NodePoolPodNetworkOptionDetails,
		},
	}
	if err := f.checkPool(cluster, m); err != nil {
		return nil, err
	}
	e := f.add(&entity{kind: "nodepool", name: *d.Name, compartment: *d.CompartmentId, parent: cluster.id, state: "ACTIVE", model: m})
	_, e.uses = poolSubnets(m)
	f.pools[e.id] = &poolState{madeFrom: map[string]string{}}
	return e, nil
}

// fill brings a pool's nodes to its size and its domains, and if it is to cycle, to its template.
func (f *Fake) fill(e *entity, cycle bool) error {
	m, state := model[ce.NodePool](e), f.pools[e.id]
	template := string(must(json.Marshal([]any{m.KubernetesVersion, m.NodeShape, m.NodeShapeConfig, m.NodeSourceDetails, m.NodeMetadata, m.InitialNodeLabels, m.SshPublicKey})))
	domains, _ := poolSubnets(m)
	size := *m.NodeConfigDetails.Size
	stale := func(n ce.Node) bool {
		return !slices.Contains(domains, *n.AvailabilityDomain) || cycle && state.madeFrom[*n.Id] != template
	}
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n ce.Node) bool { return n.NodeError != nil })
	m.Nodes = m.Nodes[:min(size, len(m.Nodes))]
	var fault *ce.NodeError
	if *m.NodeShape == f.soldOut {
		// No node goes until its successor has come.
		fault = &ce.NodeError{Code: new("InternalError"), Message: new("Out of host capacity.")}
	} else if slices.ContainsFunc(m.Nodes, stale) {
		m.Nodes = slices.DeleteFunc(m.Nodes, stale)
		state.rolls++
	}
	short := len(m.Nodes) < size || slices.ContainsFunc(m.Nodes, stale)
	for len(m.Nodes) < size {
		name := fmt.Sprintf("oke-%s-%d", e.name, state.launched)
		n := ce.Node{
			Id: new("ocid1.instance.oc1.iad." + name), Name: &name, KubernetesVersion: m.KubernetesVersion,
			AvailabilityDomain: &domains[state.launched%len(domains)], LifecycleState: ce.NodeLifecycleStateActive, NodeError: fault,
		}
		if fault != nil {
			n.LifecycleState = ce.NodeLifecycleStateCreating
		}
		m.Nodes, state.madeFrom[*n.Id] = append(m.Nodes, n), template
		state.launched++
	}
	if fault != nil && short {
		return fail(http.StatusInternalServerError, *fault.Code, "%s", *fault.Message)
	}
	return nil
}

// idlePool returns the pool of a call and its cluster, if neither is being changed.
func (f *Fake) idlePool(c *call, kind string) (pool, cluster *entity, err error) {
	if pool, err = f.target(c, kind); err == nil {
		cluster, err = f.usable("cluster", pool.parent)
	}
	return pool, cluster, err
}

func (f *Fake) updatePool(c *call) error {
	e, cluster, missing := f.idlePool(c, "nodepool")
	d, err := decode[ce.UpdateNodePoolDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return err
	}
	m := *model[ce.NodePool](e)
	config, sent := *m.NodeConfigDetails, optional.Value(d.NodeConfigDetails)
	config.Size = cmp.Or(sent.Size, config.Size)
	replace(&config.PlacementConfigs, sent.PlacementConfigs)
	replace(&m.InitialNodeLabels, d.InitialNodeLabels)
	m.NodeConfigDetails, m.KubernetesVersion, m.SshPublicKey = &config, cmp.Or(d.KubernetesVersion, m.KubernetesVersion), cmp.Or(d.SshPublicKey, m.SshPublicKey)
	m.NodeEvictionNodePoolSettings = cmp.Or(d.NodeEvictionNodePoolSettings, m.NodeEvictionNodePoolSettings)
	m.NodePoolCyclingDetails = cmp.Or(d.NodePoolCyclingDetails, m.NodePoolCyclingDetails)
	if d.NodeShape != nil || d.NodeShapeConfig != nil {
		m.NodeShape, m.NodeShapeConfig = cmp.Or(d.NodeShape, m.NodeShape), (*ce.NodeShapeConfig)(d.NodeShapeConfig)
	}
	if d.NodeSourceDetails != nil {
		m.NodeSourceDetails = d.NodeSourceDetails
	}
	if d.NodeMetadata != nil {
		m.NodeMetadata = d.NodeMetadata
	}
	cycle := optional.Value(optional.Value(m.NodePoolCyclingDetails).IsNodeCyclingEnabled)
	if cycle && sent.PlacementConfigs != nil {
		return invalid("Nodes cannot be cycled while their placement changes")
	}
	if err := f.checkPool(cluster, &m); err != nil {
		return err
	}
	f.begin(c, e, "NODEPOOL_UPDATE", "UPDATING", 10*time.Second, func() error {
		e.model = &m
		_, e.uses = poolSubnets(&m)
		return f.fill(e, cycle)
	})
	return nil
}

func (f *Fake) deleteNode(c *call) error {
	e, _, err := f.idlePool(c, "nodepool")
	if err != nil {
		return err
	}
	m := model[ce.NodePool](e)
	at := slices.IndexFunc(m.Nodes, func(n ce.Node) bool { return *n.Id == c.PathValue("node") })
	if at < 0 {
		return notFound()
	}
	m.Nodes[at].LifecycleState = ce.NodeLifecycleStateDeleting
	f.begin(c, e, "NODEPOOL_UPDATE", "UPDATING", 10*time.Second, func() error {
		if m.Nodes = slices.Delete(m.Nodes, at, at+1); c.URL.Query().Get("isDecrementSize") != "false" {
			m.NodeConfigDetails.Size = new(*m.NodeConfigDetails.Size - 1)
		}
		f.pools[e.id].rolls++
		return f.fill(e, false)
	})
	return nil
}

func (f *Fake) deletePool(kind string, operation ce.WorkRequestOperationTypeEnum) func(*call) error {
	return func(c *call) error {
		e, _, err := f.idlePool(c, kind)
		if err == nil {
			c.status = http.StatusNoContent
			f.begin(c, e, operation, "DELETING", 10*time.Second, func() error { e.state = "DELETED"; return nil })
		}
		return err
	}
}

// SellOut leaves the region with no machine of one shape to spare, or with "", of none.
func (f *Fake) SellOut(shape string) {
	f.Lock()
	defer f.Unlock()
	f.soldOut = shape
}
