package ocifake

import (
	"cmp"
	"slices"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	"stockman.dev/stockman/internal/optional"
)

var podShapes = []string{"Pod.Standard.A1.Flex", "Pod.Standard.E3.Flex", "Pod.Standard.E4.Flex"}

func (f *Fake) serveVirtualPools() {
	f.serveReads(engine+"/virtualNodePools", "VirtualNodePool", "virtualnodepool")
	f.change("POST "+engine+"/virtualNodePools", "CreateVirtualNodePool", f.createVirtualPool)
	f.change("PUT "+engine+"/virtualNodePools/{id}", "UpdateVirtualNodePool", f.updateVirtualPool)
	f.change("DELETE "+engine+"/virtualNodePools/{id}", "DeleteVirtualNodePool", f.deletePool("virtualnodepool", "VIRTUALNODEPOOL_DELETE"))
}

// checkVirtualPool returns the subnets that the pool uses.
func (f *Fake) checkVirtualPool(cluster *entity, m *ce.VirtualNodePool) (subnets []string, err error) {
	if owner := model[ce.Cluster](cluster); owner.Type != ce.ClusterTypeEnhancedCluster || !isNative(owner) {
		return nil, invalid("Virtual nodes need an enhanced cluster with VCN-native pod networking")
	} else if !slices.Contains(podShapes, *m.PodConfiguration.Shape) {
		return nil, invalid("Invalid pod shape %s", *m.PodConfiguration.Shape)
	}
	var domains []string
	subnets = []string{*m.PodConfiguration.SubnetId}
	for _, at := range m.PlacementConfigurations {
		domains, subnets = append(domains, *at.AvailabilityDomain), append(subnets, *at.SubnetId)
	}
	return subnets, f.checkPlaces(cluster, domains, subnets)
}

func (f *Fake) createVirtualPool(c *call) error {
	d, err := decode[ce.CreateVirtualNodePoolDetails](c)
	if err != nil {
		return err
	}
	cluster, err := f.usable("cluster", *d.ClusterId)
	if err != nil {
		return err
	}
	m := &ce.VirtualNodePool{
		ClusterId: d.ClusterId, DisplayName: d.DisplayName, KubernetesVersion: model[ce.Cluster](cluster).KubernetesVersion, Size: d.Size, FreeformTags: d.FreeformTags,
		PlacementConfigurations: d.PlacementConfigurations, PodConfiguration: d.PodConfiguration, InitialVirtualNodeLabels: d.InitialVirtualNodeLabels, Taints: d.Taints,
	}
	subnets, err := f.checkVirtualPool(cluster, m)
	if err != nil {
		return err
	}
	e := f.add(&entity{kind: "virtualnodepool", name: *d.DisplayName, compartment: *d.CompartmentId, parent: cluster.id, model: m, uses: subnets})
	f.pools[e.id] = &poolState{}
	f.begin(c, e, "VIRTUALNODEPOOL_CREATE", "CREATING", 2*time.Minute, func() error { return nil })
	return nil
}

func (f *Fake) updateVirtualPool(c *call) error {
	e, cluster, missing := f.idlePool(c, "virtualnodepool")
	d, err := decode[ce.UpdateVirtualNodePoolDetails](c)
	if err = cmp.Or(missing, err); err != nil {
		return err
	}
	m := *model[ce.VirtualNodePool](e)
	m.Size, m.PodConfiguration = cmp.Or(d.Size, m.Size), cmp.Or(d.PodConfiguration, m.PodConfiguration)
	m.VirtualNodePoolCyclingDetails = cmp.Or(d.VirtualNodePoolCyclingDetails, m.VirtualNodePoolCyclingDetails)
	replace(&m.PlacementConfigurations, d.PlacementConfigurations)
	replace(&m.InitialVirtualNodeLabels, d.InitialVirtualNodeLabels)
	replace(&m.Taints, d.Taints)
	subnets, err := f.checkVirtualPool(cluster, &m)
	if err != nil {
		return err
	}
	f.begin(c, e, "VIRTUALNODEPOOL_UPDATE", "UPDATING", 10*time.Second, func() error {
		if e.model, e.uses = &m, subnets; d.PlacementConfigurations != nil || optional.Value(optional.Value(m.VirtualNodePoolCyclingDetails).IsVirtualNodeCyclingEnabled) {
			f.pools[e.id].rolls++
		}
		return nil
	})
	return nil
}
