package quick

import (
	"fmt"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	vzv1 "stockman.dev/stockman/api/verrazzano/v1alpha1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate"
)

// okePath is the block's, in the QuickCreate and in the Cluster.
const okePath = "spec.oke"

// maxVirtualNodes is the most that the other pools may have.
const maxVirtualNodes = 999

var okeKind = dialect.Kind{
	GroupVersionKind: vzv1.GroupVersion.WithKind("OKEQuickCreate"), Viewable: true,
	Fates: slices.Concat(
		siteFates(okePath, "startupScript"),
		networkFates(okePath+".network.config", "`control-plane-endpoint`, `service-lb` and `worker`, and with `OCI_VCN_IP_NATIVE`, `pod`"),
		fate.Table{
			honoured(okePath+".network.cniType", "`cniType`: `FlannelOverlay` or `VCNIPNative`."),
			honoured("spec.kubernetes.version", "`kubernetesVersion`"),
			honoured(rangesPath+".podCIDR", "`podsCIDR`"),
			honoured(rangesPath+".serviceCIDR", "`servicesCIDR`"),
			honoured(okePath+".virtualNodePools[].name", "A virtual pool, with `-virtual` after this name. It needs `OCI_VCN_IP_NATIVE`."),
			honoured(okePath+".virtualNodePools[].replicas", "`count`"),
			honoured(okePath+".nodePools[].name", "A pool of that name."),
		},
		nodesFates(okePath+".nodePools[]", "machineType"),
	),
	Check: checkUnchanged, Translate: translateOKE, Status: writeStatus, Expires: expiry,
}

func translateOKE(obj dialect.Object, w dialect.World) dialect.Translation {
	t, spec := begin(obj, w), &obj.(*vzv1.OKEQuickCreate).Spec
	given, oke := &spec.OKE, &v1.OKE{Type: v1.OKEEnhanced, CompartmentID: string(spec.OKE.Compartment), CNIType: v1.OKEFlannelOverlay}
	t.origins["spec.kubernetesVersion"] = "spec.kubernetes.version"
	oke.Agent = dialect.AnnotatedAgent(obj, okePath+".agent", t.origins)
	oke.Credentials, oke.Location = t.site(spec.IdentityRef, given.Site, okePath, okePath)
	oke.PodsCIDR, oke.ServicesCIDR = t.ranges(spec.Kubernetes.ClusterNetwork, okePath+".podsCIDR", okePath+".servicesCIDR")
	switch given.Network.CNIType {
	case vzv1.FlannelOverlay:
	case vzv1.VCNIPNative:
		oke.CNIType = v1.OKEVCNIPNative
	default:
		t.Errorf(at(okePath+".network.cniType"), "%.40q is not a pod network; write %s or %s", given.Network.CNIType, vzv1.FlannelOverlay, vzv1.VCNIPNative)
	}
	oke.Network = t.network(given.Network.Config, oke.SubnetRoles(), okePath+".network.config", okePath+".network")

	taken, next := poolNames{}, func() string { return fmt.Sprintf("%s.pools[%d]", okePath, len(oke.Pools)) }
	for i, pool := range given.NodePools {
		path, native := fmt.Sprintf("%s.nodePools[%d]", okePath, i), next()
		if !t.pool(taken, pool.Name, path, native) {
			continue
		}
		t.origins[native+".machineType"], t.origins[native+".sshPublicKey"] = path+".shape", okePath+".sshPublicKey"
		t.origins[native+".image"], t.origins[native+".startupScript"] = okePath+".imageId", okePath+".cloudInitScript"
		oke.Pools = append(oke.Pools, v1.OKEPool{
			HostedPool: v1.HostedPool{Name: pool.Name, Count: new(int32(pool.Replicas)), MachineType: pool.Shape},
			OKEMachines: v1.OKEMachines{
				ShapeConfig: t.shape(pool.Nodes, path), BootVolumeSizeInGBs: int64(pool.BootVolumeGbs),
				Image: v1.OCIResource{ID: string(given.ImageID)}, SSHPublicKey: given.SSHPublicKey, StartupScript: scriptOf(given.Site),
			},
		})
	}
	for i, pool := range given.VirtualNodePools {
		path, name := fmt.Sprintf("%s.virtualNodePools[%d]", okePath, i), pool.Name+"-virtual"
		switch {
		case oke.CNIType != v1.OKEVCNIPNative:
			t.Errorf(at(path), "virtual nodes need the cniType %s; set that, or remove the pool", vzv1.VCNIPNative)
		case pool.Replicas < 0 || pool.Replicas > maxVirtualNodes:
			t.Errorf(at(path+".replicas"), "%d is out of range; give from 0 to %d", pool.Replicas, maxVirtualNodes)
		case t.pool(taken, name, path, next()):
			oke.Pools = append(oke.Pools, v1.OKEPool{HostedPool: v1.HostedPool{Name: name, Count: new(int32(pool.Replicas))}, Virtual: true})
		}
	}
	return t.finish(v1.ClusterSpec{KubernetesVersion: spec.Kubernetes.Version, OKE: oke})
}
