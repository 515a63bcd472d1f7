package hosted

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
)

const (
	noteCredential = "The keys of the Secret `NAMESPACE:NAME`, or `NAME`, are copied and kept up to date"
	noteName       = "Omitted, it is what `forProvider.name` was at first"
	noteRanges     = "`[]` allows all. Omitted, they are left alone"
)

var eks = cloud{field: "eksConfigV2", native: "eks", driver: "EKS", pools: "nodeGroups", translate: translateEKS, observe: observeEKS, keys: []key{
	{"cloudCredentialId", "credentials", noteCredential},
	{"name", "name", noteName},
	{"region", "location", "Omitted, it is us-west-2"},
	{"imported", "adopt", ""},
	{"kubernetesVersion", "spec.kubernetesVersion", ""},
	{"kmsKey", "kmsKeyARN", ""},
	{"secretsEncryption", "kmsKeyARN", "Without it the key is not used"},
	{"loggingTypes", "logTypes", ""},
	{"publicAccess", "endpointAccess", ""},
	{"privateAccess", "endpointAccess.private", ""},
	{"publicAccessSources", "endpointAccess.publicCIDRs", noteRanges},
	{"securityGroups", "securityGroupIDs", ""},
	{"serviceRole", "roleARN", ""},
	{"subnets", "subnetIDs", ""},
	{"tags", "tags", ""},
	{"nodeGroups[].name", "pools[].name", ""},
	{"nodeGroups[].desiredSize", "pools[].count", "It is held. From `initProvider`, or as the default of 2, it is only the first size"},
	{"nodeGroups[].minSize", "pools[].autoscaling.min", "Omitted, it is 2, or less if the other sizes need that"},
	{"nodeGroups[].maxSize", "pools[].autoscaling.max", "Omitted, it is 2, or more if the other sizes need that"},
	{"nodeGroups[].diskSize", "pools[].diskSize", "Omitted, it is 20"},
	{"nodeGroups[].ec2SshKey", "pools[].ec2SSHKey", ""},
	{"nodeGroups[].gpu", "pools[].amiType", "Amazon Linux 2023 for NVIDIA"},
	{"nodeGroups[].imageId", "pools[].imageID", ""},
	{"nodeGroups[].instanceType", "pools[].machineType", "Omitted, it is t3.medium"},
	{"nodeGroups[].labels", "pools[].labels", ""},
	{"nodeGroups[].launchTemplate[].id", "pools[].launchTemplate.id", ""},
	{"nodeGroups[].launchTemplate[].name", "pools[].launchTemplate.name", ""},
	{"nodeGroups[].launchTemplate[].version", "pools[].launchTemplate.version", "Omitted, it is 1"},
	{"nodeGroups[].nodeRole", "pools[].nodeRoleARN", ""},
	{"nodeGroups[].requestSpotInstances", "pools[].capacityType", ""},
	{"nodeGroups[].resourceTags", "pools[].resourceTags", ""},
	{"nodeGroups[].spotInstanceTypes", "pools[].instanceTypes", ""},
	{"nodeGroups[].subnets", "pools[].subnetIDs", ""},
	{"nodeGroups[].tags", "pools[].tags", ""},
	{"nodeGroups[].userData", "pools[].userData", ""},
}}

// Terraform's defaults for a node group.
const eksMachine, eksDisk, eksSize = "t3.medium", 20, 2

func translateEKS(t *translation) {
	c, declared := block.One(t.in.Parameters.EKSConfigV2), block.One(t.in.Declared.EKSConfigV2)
	spec := &v1.EKS{
		Hosted:  t.common(c.Name, c.Imported, c.KubernetesVersion),
		RoleARN: c.ServiceRole, SubnetIDs: c.Subnets, SecurityGroupIDs: c.SecurityGroups, LogTypes: listOr(c.LoggingTypes, declared.LoggingTypes),
	}
	t.cluster.Spec.EKS = spec
	spec.Credentials = t.credential(t.at.to("cloudCredentialId"), c.CloudCredentialID, amazon)
	spec.Location, spec.Tags = cmp.Or(c.Region, "us-west-2"), c.Tags
	spec.EndpointAccess = v1.EndpointAccess{Public: c.PublicAccess, Private: c.PrivateAccess}
	if ptr.Deref(not(c.PublicAccess), false) {
		narrowed := len(c.PublicAccessSources) > 0 && !slices.Contains(c.PublicAccessSources, everywhere)
		t.unused(t.at, "the API has no public address; set publicAccess, or remove this", map[string]bool{"publicAccessSources": narrowed})
	} else {
		spec.EndpointAccess.PublicCIDRs = ranges(c.PublicAccessSources, declared.PublicAccessSources)
	}
	if !ptr.Deref(c.SecretsEncryption, false) {
		t.unused(t.at, "secretsEncryption is off; set that, or remove this", map[string]bool{"kmsKey": c.KMSKey != ""})
	} else if spec.KMSKeyARN = c.KMSKey; !t.adopt {
		t.need(t.at.to("kmsKey"), c.KMSKey, "the ARN of the key for secretsEncryption")
	}
	for i, g := range c.NodeGroups {
		spec.Pools = append(spec.Pools, t.eksPool(t.at.to("nodeGroups").item(i), g, entry(declared.NodeGroups, i)))
	}
}

func (t *translation) eksPool(at path, g, declared xpv1.EKSNodeGroup) v1.EKSPool {
	pool := v1.EKSPool{
		HostedPool:  v1.HostedPool{Name: t.need(at.to("name"), g.Name, "the node group's name"), Labels: labelsOr(g.Labels, declared.Labels)},
		NodeRoleARN: g.NodeRole, SubnetIDs: g.Subnets, Tags: g.Tags,
	}
	t.eksSizes(at, g, declared.DesiredSize != nil, &pool)
	if ptr.Deref(g.RequestSpotInstances, false) {
		pool.CapacityType, pool.InstanceTypes = v1.EKSSpot, g.SpotInstanceTypes
	} else {
		t.unused(at, "requestSpotInstances is off; set that, or remove this", map[string]bool{"spotInstanceTypes": len(g.SpotInstanceTypes) > 0})
	}
	disk, ownType := t.size(at.to("diskSize"), g.DiskSize), cmp.Or(g.InstanceType, eksMachine) != eksMachine
	if template, in := only(&t.reader, at.to("launchTemplate"), g.LaunchTemplate); len(g.LaunchTemplate) > 0 {
		t.need(in.to("id"), template.ID+template.Name, "the launch template's ID")
		pool.LaunchTemplate = &v1.EKSLaunchTemplate{ID: template.ID, Name: template.Name, Version: int64(orDefault(t, t.size(in.to("version"), template.Version), 1))}
		t.unused(at, "launchTemplate outweighs it; move it into the template", map[string]bool{
			"instanceType": ownType, "diskSize": disk != 0 && disk != eksDisk, "imageId": g.ImageID != "",
			"ec2SshKey": g.EC2SSHKey != "", "userData": g.UserData != "", "resourceTags": len(g.ResourceTags) > 0,
		})
	} else {
		pool.DiskSize, pool.ImageID, pool.EC2SSHKey, pool.UserData, pool.ResourceTags = orDefault(t, disk, eksDisk), g.ImageID, g.EC2SSHKey, g.UserData, g.ResourceTags
		if len(pool.InstanceTypes) == 0 {
			pool.MachineType = orDefault(t, g.InstanceType, eksMachine)
		} else {
			t.unused(at, "spotInstanceTypes outweighs it; add it to those", map[string]bool{"instanceType": ownType})
		}
	}
	switch {
	case !ptr.Deref(g.GPU, false):
	case pool.ImageID != "":
		t.unused(at, "imageId chooses the image; remove this", map[string]bool{"gpu": true})
	case t.adopt && pool.LaunchTemplate == nil: // It may have an older family, and a new pool's goes by its machines.
	case strings.HasPrefix(cmp.Or(pool.MachineType, block.One(pool.InstanceTypes)), "g5g."):
		pool.AMIType = "AL2023_ARM_64_NVIDIA"
	default:
		pool.AMIType = "AL2023_x86_64_NVIDIA"
	}
	return pool
}

// eksSizes holds only a size that forProvider gives, so that an autoscaler can have any other.
func (t *translation) eksSizes(at path, g xpv1.EKSNodeGroup, held bool, pool *v1.EKSPool) {
	desired, least, most := t.count(at.to("desiredSize"), g.DesiredSize), t.count(at.to("minSize"), g.MinSize), t.count(at.to("maxSize"), g.MaxSize)
	switch {
	case t.adopt && least == nil && most == nil:
		if pool.Count = desired; !held {
			pool.Count = t.firstOnly(pool.Name, desired, g.DesiredSize, nil)
		}
		return
	case t.adopt && (least == nil || most == nil):
		t.refuse(at, "has only one of minSize and maxSize; give both, or neither to keep the cloud's")
		return
	}
	size := *cmp.Or(desired, new(int32(eksSize)))
	least = cmp.Or(least, new(min(eksSize, size, *cmp.Or(most, &size))))
	most = cmp.Or(most, new(max(eksSize, size, *least)))
	switch {
	case *least > *most:
		t.refuse(at.to("minSize"), "is more than maxSize; change one of them")
	case held && (size < *least || size > *most):
		t.refuse(at.to("desiredSize"), "is not between minSize and maxSize; change one of them")
	default:
		pool.Count, pool.Autoscaling, pool.HoldCount = new(min(max(size, *least), *most)), &v1.PoolAutoscaling{Min: *least, Max: *most}, held
	}
}

// observeEKS leaves out userData, in case it holds a secret.
func observeEKS(s sighting, into *xpv1.ClusterParameters) {
	spec := s.Spec.EKS
	c := xpv1.EKSConfig{Name: s.CloudName(), Region: spec.Location, Imported: new(spec.Adopt), CloudCredentialID: s.credentialID(), KubernetesVersion: bare(s.Status.KubernetesVersion)}
	if s.matches {
		c.ServiceRole, c.Subnets, c.SecurityGroups, c.LoggingTypes, c.Tags = spec.RoleARN, spec.SubnetIDs, spec.SecurityGroupIDs, spec.LogTypes, spec.Tags
		c.PublicAccess, c.PrivateAccess, c.PublicAccessSources = spec.EndpointAccess.Public, spec.EndpointAccess.Private, spec.EndpointAccess.PublicCIDRs
		if c.KMSKey = spec.KMSKeyARN; c.KMSKey != "" {
			c.SecretsEncryption = new(true)
		}
	}
	for _, seen := range s.pools {
		pool, _ := listed(s, spec.Pools, seen.Name)
		g := xpv1.EKSNodeGroup{
			Name: seen.Name, Version: bare(seen.KubernetesVersion), DesiredSize: number(seen.Count),
			InstanceType: pool.MachineType, DiskSize: nonZero(pool.DiskSize), EC2SSHKey: pool.EC2SSHKey, ImageID: pool.ImageID, Labels: pool.Labels,
			NodeRole: pool.NodeRoleARN, ResourceTags: pool.ResourceTags, Subnets: pool.SubnetIDs, Tags: pool.Tags,
		}
		if bounds := pool.Autoscaling; bounds != nil {
			g.MinSize, g.MaxSize = number(&bounds.Min), number(&bounds.Max)
		}
		if pool.CapacityType == v1.EKSSpot {
			g.RequestSpotInstances, g.SpotInstanceTypes = new(true), pool.InstanceTypes
		}
		if strings.HasSuffix(pool.AMIType, "_NVIDIA") {
			g.GPU = new(true)
		}
		if template := pool.LaunchTemplate; template != nil {
			g.LaunchTemplate = []xpv1.EKSLaunchTemplate{{ID: template.ID, Name: template.Name, Version: nonZero(template.Version)}}
		}
		c.NodeGroups = append(c.NodeGroups, g)
	}
	into.EKSConfigV2 = []xpv1.EKSConfig{c}
}
