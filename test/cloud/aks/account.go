package aksfake

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
	testcloud "stockman.dev/stockman/test/cloud"
)

var _ testcloud.Fake = (*Fake)(nil)

const machineType = "Standard_D4ds_v5"

// Secret implements testcloud.Fake.
func (f *Fake) Secret() map[string][]byte {
	return map[string][]byte{"tenantID": []byte(Tenant), "subscriptionID": []byte(Subscription), "clientID": []byte(ClientID), "clientSecret": []byte(clientSecret)}
}

// Versions implements testcloud.Fake.
func (f *Fake) Versions() [3]string { return [3]string{"v1.32", "v1.33", "v1.34"} }

// Spec implements testcloud.Fake.
func (f *Fake) Spec() v1.ClusterSpec {
	return v1.ClusterSpec{KubernetesVersion: f.Versions()[0], AKS: &v1.AKS{
		Hosted: v1.Hosted{Location: Location},
		Pools:  []v1.AKSPool{{HostedPool: v1.HostedPool{Name: "main", Count: new(int32(2)), MachineType: machineType}}},
	}}
}

// Give makes a resource as someone else would, and its group if need be, and returns its ID.
func (f *Fake) Give(group, kind, name, location string) string {
	f.Lock()
	defer f.Unlock()
	return f.give(group, kind, name, location)
}

func (f *Fake) give(group, kind, name, location string) string {
	ready := resource{Location: location, Properties: properties{ProvisioningState: succeeded}}
	if f.find(groupsPath+group) == nil {
		f.store(groupType, groupsPath+group, ready)
	}
	return f.store(kind, groupsPath+group+"/providers/"+kind+"/"+name, ready).ID
}

// GiveNetwork implements testcloud.Fake.
func (f *Fake) GiveNetwork(spec *v1.ClusterSpec) {
	f.Lock()
	defer f.Unlock()
	f.store(networkType+"/subnets", f.give("networks", networkType, "shared", Location)+"/subnets/nodes", resource{})
	spec.AKS.Subnet = &v1.AKSSubnet{ResourceGroup: "networks", VirtualNetwork: "shared", Name: "nodes"}
}

// Edits implements testcloud.Fake.
func (f *Fake) Edits() []testcloud.Edit {
	return []testcloud.Edit{{
		// The only pool is the System one, which takes no other taint.
		Name: testcloud.EditTaint,
		Apply: func(s *v1.ClusterSpec) {
			s.AKS.Pools[0].Taints = []v1.Taint{{Key: "CriticalAddonsOnly", Value: "true", Effect: corev1.TaintEffectNoSchedule}}
		},
		Done: func(name string) bool {
			return slices.Contains(f.View(name).Pools["main"].Taints, "CriticalAddonsOnly=true:NoSchedule")
		},
	}, {
		Name:  "logging",
		Apply: func(s *v1.ClusterSpec) { s.AKS.Monitoring = &v1.AKSMonitoring{Enabled: true} },
		Done:  func(name string) bool { return f.LogsGoTo(name) != "" },
	}, {
		Name:  "tier",
		Apply: func(s *v1.ClusterSpec) { s.AKS.Tier = "Standard" },
		Done:  func(name string) bool { return *f.Cluster(name).SKU.Tier == sdk.ManagedClusterSKUTierStandard },
	}, {
		Name: "machine type", Refused: true,
		Apply: func(s *v1.ClusterSpec) { s.AKS.Pools[0].MachineType = "Standard_D8ds_v5" },
	}, {
		Name: "private", Refused: true,
		Apply: func(s *v1.ClusterSpec) { s.AKS.EndpointAccess.Private = new(true) },
	}}
}

// MakeCluster implements testcloud.Fake. The client is given the right to administer it.
func (f *Fake) MakeCluster(name string) {
	id := f.MakeClusterWith(name, func(*sdk.ManagedCluster) {})
	f.Lock()
	defer f.Unlock()
	f.store(assignmentType, id+"/providers/"+assignmentType+"/"+Principal, resource{Properties: properties{RoleDefinitionID: clusterAdminRole, PrincipalID: Principal}})
}

// MakeClusterWith makes such a cluster with changes, in a group of its name, and grants nothing. It returns the ID.
func (f *Fake) MakeClusterWith(name string, change func(*sdk.ManagedCluster)) string {
	profile := func(name string, mode sdk.AgentPoolMode) *sdk.ManagedClusterAgentPoolProfile {
		return &sdk.ManagedClusterAgentPoolProfile{Name: &name, Mode: &mode, Count: new(int32(2)), VMSize: new(machineType)}
	}
	sent := sdk.ManagedCluster{
		Location: new(Location), Tags: map[string]*string{"team": new("theirs")},
		Identity: &sdk.ManagedClusterIdentity{Type: new(sdk.ResourceIdentityTypeSystemAssigned)},
		Properties: &sdk.ManagedClusterProperties{
			KubernetesVersion: new(f.Versions()[0][1:]), DNSPrefix: &name,
			AADProfile:        &sdk.ManagedClusterAADProfile{Managed: new(true), EnableAzureRBAC: new(true)},
			AgentPoolProfiles: []*sdk.ManagedClusterAgentPoolProfile{profile("main", sdk.AgentPoolModeUser), profile("theirs", sdk.AgentPoolModeSystem)},
		},
	}
	change(&sent)

	f.Lock()
	defer f.Unlock()
	id := f.give(name, clusterType, name, Location)
	if refused := f.createCluster(id, sent); refused.status != 0 {
		panic(fmt.Sprint(refused))
	}
	c := f.named(name)
	c.Properties.ProvisioningState = new(succeeded)
	for _, p := range c.pools {
		p.ProvisioningState = new(succeeded)
	}
	return id
}

func (f *Fake) named(name string) *cluster {
	for _, c := range f.clusters {
		if *c.Name == name {
			return c
		}
	}
	return nil
}

// Resize implements testcloud.Fake.
func (f *Fake) Resize(cluster, pool string, count int32) {
	f.Lock()
	defer f.Unlock()
	p := f.named(cluster).pools[pool]
	p.Count, p.ETag = &count, f.etag()
}

// Alter changes a cluster at once, as someone else would. Unlike the rest, it needs the
// lock held, so that a function given to Inject can call it.
func (f *Fake) Alter(name string, change func(*sdk.ManagedCluster)) {
	c := f.named(name)
	change(&c.ManagedCluster)
	c.ETag = f.etag()
}

// Unknown returns the properties that the SDK lacks, of a cluster or else of a pool, to read or add to.
func (f *Fake) Unknown(cluster, pool string) map[string]json.RawMessage {
	f.Lock()
	defer f.Unlock()
	e := &f.named(cluster).extras
	if pool != "" {
		e = &f.named(cluster).pools[pool].extras
	}
	if e.unknown == nil {
		e.unknown = map[string]json.RawMessage{}
	}
	return e.unknown
}

// FailNext has the next operation on a cluster or a pool be accepted, and then fail.
func (f *Fake) FailNext(code, message string) {
	f.Lock()
	defer f.Unlock()
	f.failure = &problem{code, message}
}

// Cluster returns a copy of one that exists, with its pools.
func (f *Fake) Cluster(name string) sdk.ManagedCluster {
	f.Lock()
	defer f.Unlock()
	return f.named(name).whole()
}

// LogsGoTo returns the ID of the workspace that gets a cluster's logs, if one does. That
// takes the add-on, and a rule for it that is associated with the cluster.
func (f *Fake) LogsGoTo(name string) string {
	f.Lock()
	defer f.Unlock()
	c := f.named(name)
	if addon := optional.Value(c.Properties.AddonProfiles["omsagent"]); !optional.Value(addon.Enabled) || optional.Value(addon.Config["useAADAuth"]) != "true" {
		return ""
	}
	for _, link := range f.resources {
		rule := optional.Value(f.find(link.Properties.RuleID)).Properties
		if sources := rule.DataSources.Extensions; within(link.ID, *c.ID) && len(sources) > 0 && sources[0].ExtensionName == "ContainerInsights" {
			return optional.Value(f.find(rule.Destinations.LogAnalytics[0].Workspace)).ID
		}
	}
	return ""
}

// View implements testcloud.Fake.
func (f *Fake) View(name string) *testcloud.Cluster {
	f.Lock()
	defer f.Unlock()
	c := f.named(name)
	if c == nil {
		return nil
	}
	view := &testcloud.Cluster{
		Version: "v" + *c.Properties.CurrentKubernetesVersion, Tags: valMap(c.Tags), Pools: map[string]testcloud.Pool{},
		PublicCIDRs: vals(optional.Value(c.Properties.APIServerAccessProfile).AuthorizedIPRanges),
	}
	for name, p := range c.pools {
		view.Pools[name] = testcloud.Pool{
			Version: "v" + *p.CurrentOrchestratorVersion, Count: *p.Count, Min: optional.Value(p.MinCount), Max: optional.Value(p.MaxCount),
			Labels: valMap(p.NodeLabels), Taints: vals(p.NodeTaints), Rolls: p.rolls,
		}
	}
	return view
}

// Inventory implements testcloud.Fake. A role assignment is named for its scope.
func (f *Fake) Inventory() (all []testcloud.Resource) {
	f.Lock()
	defer f.Unlock()
	for _, key := range slices.Sorted(maps.Keys(f.resources)) {
		r := f.resources[key]
		entry := testcloud.Resource{Kind: r.Type, Name: strings.TrimPrefix(r.ID, groupsPath), Detail: fmt.Sprint(r.Tags, r.Properties.Destinations, r.Properties.RuleID)}
		if r.Type == assignmentType {
			entry.Name, entry.Detail = scopeOf(entry.Name), path.Base(r.Properties.RoleDefinitionID)+" for "+r.Properties.PrincipalID
		}
		all = append(all, entry)
		if c := f.clusters[key]; c != nil {
			for _, p := range c.sortedPools() {
				all = append(all, testcloud.Resource{Kind: clusterType + "/agentPools", Name: entry.Name + "/" + p.name, Detail: string(*p.Mode)})
			}
		}
	}
	return all
}
