package hosted

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/utils/ptr"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
)

// Terraform's defaults for the names of subnets, and the name of the block's one pool.
const (
	okeEndpointSubnet = "k8sendpoint"
	okeWorkerSubnet   = "nodedns"
	okeServiceSubnet  = "svcdns"
	okePool           = "nodes"
)

// okeDescription is the key of a tag, since a cluster in OKE has no description.
const okeDescription = "description"

var oke = cloud{field: "okeConfig", native: "oke", driver: "oraclecontainerengine", translate: translateOKE, observe: observeOKE, keys: []key{
	{"privateKeyContentsSecretRef", "credentials", "With no key, user or fingerprint, the server's own identity is used, if it may be"},
	{"privateKeyPassphraseSecretRef", "credentials", ""},
	{"tenancyId", "credentials", ""},
	{"userOcid", "credentials", ""},
	{"fingerprint", "credentials", ""},
	{"region", "location", ""},
	{"compartmentId", "compartmentID", ""},
	{"kubernetesVersion", "spec.kubernetesVersion", ""},
	{"clusterType", "type", "Omitted, it is basic"},
	{"description", "tags", "The tag `" + okeDescription + "`"},
	{"enableKubernetesDashboard", "kubernetesDashboard", ""},
	{"enablePrivateControlPlane", "endpointAccess.public", "The opposite of it"},
	{"kmsKeyId", "kmsKeyID", ""},
	{"imageVerificationKmsKeyId", "imagePolicyKeyIDs", ""},
	{"podNetwork", "cniType", ""},
	{"podCidr", "podsCIDR", ""},
	{"serviceCidr", "servicesCIDR", ""},
	{"vcnCompartmentId", "network.compartmentID", ""},
	{"vcnName", "network.vcn", ""},
	{"loadBalancerSubnetName1", "network.subnets", ""},
	{"loadBalancerSubnetName2", "network.subnets", ""},
	{"controlPlaneSubnetName", "network.subnets", "Omitted, it is " + okeEndpointSubnet},
	{"podSubnetName", "network.subnets", "Omitted, pods share the nodes' subnet"},
	{"nodePoolSubnetName", "network.newVCN.workerSubnetName", "With `vcnName`, it is the subnet to use. Omitted, it is " + okeWorkerSubnet},
	{"nodePoolDnsDomainName", "network.newVCN.workerDNSLabel", "Omitted, it is " + okeWorkerSubnet},
	{"serviceDnsDomainName", "network.newVCN.serviceDNSLabel", "Omitted, it is " + okeServiceSubnet},
	{"enablePrivateNodes", "network.newVCN.publicWorkers", "The opposite of it, so that nodes are public if it is omitted"},
	{"quantityOfNodeSubnets", "network.newVCN.workerSubnets", ""},
	{"workerNodeIngressCidr", "network.newVCN.workerIngressCIDRs", ""},
	{"skipVcnDelete", "network.newVCN.keep", ""},
	{"quantityPerSubnet", "pools[].countPerDomain", "The one pool is called " + okePool + ". Omitted, it is 1. " + noteFirstSize},
	{"limitNodeCount", "pools[].countLimit", ""},
	{"nodeShape", "pools[].machineType", ""},
	{"flexOcpus", "pools[].shapeConfig", ""},
	{"flexMemoryInGbs", "pools[].shapeConfig.memoryInGBs", ""},
	{"nodeImage", "pools[].image", "A name, the start of one, or an OCID"},
	{"customBootVolumeSize", "pools[].bootVolumeSizeInGBs", ""},
	{"nodePublicKeyContents", "pools[].sshPublicKey", ""},
	{"nodeUserDataContents", "pools[].userData", "Text, which may be in base64"},
	{"evictionGraceDuration", "pools[].evictionGracePeriod", "Omitted, it is PT5M"},
	{"forceDeleteAfterGraceDuration", "pools[].forceDeleteAfterGrace", ""},
}}

func translateOKE(t *translation) {
	c := block.One(t.in.Parameters.OKEConfig)
	spec := &v1.OKE{
		Hosted:        t.common("", nil, c.KubernetesVersion),
		CompartmentID: t.need(t.at.to("compartmentId"), c.CompartmentID, "the compartment's OCID"),
		Type:          v1.OKEType(cmp.Or(t.choice(t.at.to("clusterType"), c.ClusterType, string(v1.OKEBasic), string(v1.OKEEnhanced)), string(v1.OKEBasic))),
		PodsCIDR:      c.PodCIDR, ServicesCIDR: c.ServiceCIDR, KMSKeyID: c.KMSKeyID, KubernetesDashboard: ptr.Deref(c.EnableKubernetesDashboard, false),
		Pools: []v1.OKEPool{t.okePool(c)},
	}
	t.cluster.Spec.OKE = spec
	spec.Credentials, spec.Location = t.okeCredentials(c), t.need(t.at.to("region"), c.Region, "one such as us-ashburn-1")
	spec.EndpointAccess.Public = new(!ptr.Deref(c.EnablePrivateControlPlane, false))
	if c.Description != "" {
		spec.Tags = map[string]string{okeDescription: c.Description}
	}
	if keys := strings.Fields(strings.ReplaceAll(c.ImageVerificationKMSKeyID, ",", " ")); len(keys) > 0 {
		spec.ImagePolicyKeyIDs = keys
	}
	if t.choice(t.at.to("podNetwork"), c.PodNetwork, "flannel", "native") == "native" {
		spec.CNIType = v1.OKEVCNIPNative
	}
	if spec.Network.CompartmentID = c.VCNCompartmentID; c.VCNName == "" {
		spec.Network.NewVCN = t.okeNewVCN(c)
	} else {
		spec.Network.VCN, spec.Network.Subnets = &v1.OCIResource{DisplayName: c.VCNName}, t.okeSubnets(c, spec.CNIType == v1.OKEVCNIPNative)
	}
}

func (t *translation) okeCredentials(c xpv1.OKEConfig) v1.CloudCredentials {
	if c.PrivateKeyContentsSecretRef == nil && c.PrivateKeyPassphraseSecretRef == nil && c.UserOCID+c.Fingerprint == "" {
		return v1.CloudCredentials{ServerIdentity: true}
	}
	at := t.at.to("privateKeyContentsSecretRef")
	data := secretData{
		"tenancy":     []byte(t.need(t.at.to("tenancyId"), c.TenancyID, "the tenancy's OCID")),
		"user":        []byte(t.need(t.at.to("userOcid"), c.UserOCID, "the OCID of the key's user")),
		"fingerprint": []byte(c.Fingerprint),
		"key":         t.required(at, c.PrivateKeyContentsSecretRef),
		"passphrase":  t.referenced(t.at.to("privateKeyPassphraseSecretRef"), c.PrivateKeyPassphraseSecretRef),
	}
	maps.DeleteFunc(data, func(_ string, text []byte) bool { return len(text) == 0 })
	return t.keep(at, data)
}

func (t *translation) okeNewVCN(c xpv1.OKEConfig) v1.OCINewVCN {
	t.unused(t.at, "it names a subnet of a VCN that exists; give vcnName, or remove this", map[string]bool{
		"loadBalancerSubnetName1": c.LoadBalancerSubnetName1 != "", "loadBalancerSubnetName2": c.LoadBalancerSubnetName2 != "",
		"controlPlaneSubnetName": cmp.Or(c.ControlPlaneSubnetName, okeEndpointSubnet) != okeEndpointSubnet, "podSubnetName": c.PodSubnetName != "",
	})
	vcn := v1.OCINewVCN{
		PublicWorkers: !ptr.Deref(c.EnablePrivateNodes, false), Keep: ptr.Deref(c.SkipVCNDelete, false),
		WorkerSubnets:    max(t.size(t.at.to("quantityOfNodeSubnets"), c.QuantityOfNodeSubnets), 1),
		WorkerSubnetName: cmp.Or(c.NodePoolSubnetName, okeWorkerSubnet),
		WorkerDNSLabel:   cmp.Or(c.NodePoolDNSDomainName, okeWorkerSubnet), ServiceDNSLabel: cmp.Or(c.ServiceDNSDomainName, okeServiceSubnet),
	}
	if c.WorkerNodeIngressCIDR != "" {
		vcn.WorkerIngressCIDRs = []string{c.WorkerNodeIngressCIDR}
	}
	return vcn
}

func (t *translation) okeSubnets(c xpv1.OKEConfig, native bool) (subnets []v1.OCISubnet) {
	t.unused(t.at, "nothing is changed in a VCN that exists; set it in OCI, and remove this", map[string]bool{
		"enablePrivateNodes": ptr.Deref(c.EnablePrivateNodes, false), "quantityOfNodeSubnets": ptr.Deref(c.QuantityOfNodeSubnets, 0) > 1, "workerNodeIngressCidr": c.WorkerNodeIngressCIDR != "",
		"nodePoolDnsDomainName": cmp.Or(c.NodePoolDNSDomainName, okeWorkerSubnet) != okeWorkerSubnet,
		"serviceDnsDomainName":  cmp.Or(c.ServiceDNSDomainName, okeServiceSubnet) != okeServiceSubnet,
	})
	add := func(role v1.OCISubnetRole, name string) {
		if name != "" {
			subnets = append(subnets, v1.OCISubnet{Role: role, OCIResource: v1.OCIResource{DisplayName: name}})
		}
	}
	add(v1.OCISubnetEndpoint, cmp.Or(c.ControlPlaneSubnetName, okeEndpointSubnet))
	add(v1.OCISubnetWorker, cmp.Or(c.NodePoolSubnetName, okeWorkerSubnet))
	add(v1.OCISubnetServiceLB, t.need(t.at.to("loadBalancerSubnetName1"), c.LoadBalancerSubnetName1, "the name of the VCN's subnet for load balancers"))
	add(v1.OCISubnetServiceLB, c.LoadBalancerSubnetName2)
	if native {
		add(v1.OCISubnetPod, cmp.Or(c.PodSubnetName, c.NodePoolSubnetName, okeWorkerSubnet))
	} else {
		t.unused(t.at, "flannel gives pods addresses of its own; set podNetwork to native, or remove this", map[string]bool{"podSubnetName": c.PodSubnetName != ""})
	}
	return subnets
}

func (t *translation) okePool(c xpv1.OKEConfig) v1.OKEPool {
	pool := v1.OKEPool{HostedPool: v1.HostedPool{Name: okePool, MachineType: c.NodeShape}, OKEMachines: v1.OKEMachines{
		ShapeConfig:         v1.OCIShapeConfig{OCPUs: t.size(t.at.to("flexOcpus"), c.FlexOCPUs), MemoryInGBs: t.size(t.at.to("flexMemoryInGbs"), c.FlexMemoryInGbs)},
		BootVolumeSizeInGBs: int64(t.size(t.at.to("customBootVolumeSize"), c.CustomBootVolumeSize)),
		SSHPublicKey:        c.NodePublicKeyContents, UserData: c.NodeUserDataContents, ForceDeleteAfterGrace: new(ptr.Deref(c.ForceDeleteAfterGraceDuration, false)),
	}}
	// A cluster that was found by its external name keeps its nodes.
	if pools := t.stored.HostedPools(); len(pools) == 1 {
		pool.Name = pools[0].Name
	}
	size, limit := cmp.Or(t.count(t.at.to("quantityPerSubnet"), c.QuantityPerSubnet), new(int32(1))), t.size(t.at.to("limitNodeCount"), c.LimitNodeCount)
	if pool.CountPerDomain = t.firstOnly(pool.Name, size, c.QuantityPerSubnet, block.One(t.in.Declared.OKEConfig).QuantityPerSubnet); pool.CountPerDomain != nil {
		pool.CountLimit = limit
	}
	if strings.HasPrefix(c.NodeImage, "ocid1.") {
		pool.Image.ID = c.NodeImage
	} else {
		pool.Image.DisplayName = c.NodeImage
	}
	if decoded, err := base64.StdEncoding.DecodeString(c.NodeUserDataContents); err == nil {
		if pool.UserData = string(decoded); !utf8.Valid(decoded) {
			t.refuse(t.at.to("nodeUserDataContents"), "is the base64 of something other than text; give the script uncompressed")
		}
	}
	period, iso := strings.CutPrefix(cmp.Or(c.EvictionGraceDuration, "PT5M"), "PT")
	grace, err := time.ParseDuration(strings.ToLower(period))
	if !iso || err != nil || grace < 0 || grace%time.Minute != 0 {
		t.refuse(t.at.to("evictionGraceDuration"), "is not whole minutes in ISO 8601; write it as PT5M")
	}
	pool.EvictionGracePeriod = v1.Duration(fmt.Sprintf("%dm", int64(grace/time.Minute)))
	return pool
}

// observeOKE leaves out the credentials and nodeUserDataContents. The block has room for only one pool.
func observeOKE(s sighting, into *xpv1.ClusterParameters) {
	spec := s.Spec.OKE
	into.OKEConfig = []xpv1.OKEConfig{{Region: spec.Location, CompartmentID: spec.CompartmentID, KubernetesVersion: s.Status.KubernetesVersion}}
	if !s.matches {
		return
	}
	c, pool := &into.OKEConfig[0], block.One(spec.Pools)
	c.ClusterType, c.Description, c.EnablePrivateControlPlane = strings.ToLower(string(spec.Type)), spec.Tags[okeDescription], not(spec.EndpointAccess.Public)
	c.KMSKeyID, c.ImageVerificationKMSKeyID, c.PodCIDR, c.ServiceCIDR = spec.KMSKeyID, strings.Join(spec.ImagePolicyKeyIDs, ","), spec.PodsCIDR, spec.ServicesCIDR
	if !spec.Adopt {
		c.EnableKubernetesDashboard, c.PodNetwork = new(spec.KubernetesDashboard), "flannel"
	}
	if spec.CNIType == v1.OKEVCNIPNative {
		c.PodNetwork = "native"
	}
	c.NodeShape, c.NodeImage, c.NodePublicKeyContents = pool.MachineType, cmp.Or(pool.Image.DisplayName, pool.Image.ID), pool.SSHPublicKey
	c.QuantityPerSubnet, c.LimitNodeCount, c.CustomBootVolumeSize = number(pool.CountPerDomain), nonZero(pool.CountLimit), nonZero(pool.BootVolumeSizeInGBs)
	c.FlexOCPUs, c.FlexMemoryInGbs, c.ForceDeleteAfterGraceDuration = nonZero(pool.ShapeConfig.OCPUs), nonZero(pool.ShapeConfig.MemoryInGBs), pool.ForceDeleteAfterGrace
	if pool.EvictionGracePeriod != "" {
		c.EvictionGraceDuration = fmt.Sprintf("PT%dM", int64(pool.EvictionGracePeriod.Or(0)/time.Minute))
	}
	c.VCNCompartmentID, c.VCNName = spec.Network.CompartmentID, ptr.Deref(spec.Network.VCN, v1.OCIResource{}).DisplayName
	if vcn := spec.Network.NewVCN; spec.Network.VCN == nil && !spec.Adopt {
		c.EnablePrivateNodes, c.SkipVCNDelete, c.QuantityOfNodeSubnets = new(!vcn.PublicWorkers), new(vcn.Keep), nonZero(vcn.WorkerSubnets)
		c.NodePoolSubnetName, c.NodePoolDNSDomainName, c.ServiceDNSDomainName = vcn.WorkerSubnetName, vcn.WorkerDNSLabel, vcn.ServiceDNSLabel
		c.WorkerNodeIngressCIDR = block.One(vcn.WorkerIngressCIDRs)
	}
	names := map[v1.OCISubnetRole][]string{}
	for _, subnet := range spec.Network.Subnets {
		names[subnet.Role] = append(names[subnet.Role], subnet.DisplayName)
	}
	c.ControlPlaneSubnetName, c.PodSubnetName = block.One(names[v1.OCISubnetEndpoint]), block.One(names[v1.OCISubnetPod])
	c.NodePoolSubnetName = cmp.Or(c.NodePoolSubnetName, block.One(names[v1.OCISubnetWorker]))
	c.LoadBalancerSubnetName1, c.LoadBalancerSubnetName2 = entry(names[v1.OCISubnetServiceLB], 0), entry(names[v1.OCISubnetServiceLB], 1)
}
