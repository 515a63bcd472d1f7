package aks

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	testcloud "stockman.dev/stockman/test/cloud"
	aksfake "stockman.dev/stockman/test/cloud/aks"
)

const (
	groups   = "/subscriptions/" + aksfake.Subscription + "/resourceGroups/"
	subnet   = groups + "networks/providers/Microsoft.Network/virtualNetworks/shared/subnets/nodes"
	identity = groups + "ids/providers/Microsoft.ManagedIdentity/userAssignedIdentities/shop"
	admins   = "ad314500-0000-4000-8000-000000000005"
)

// wantFields fails unless an object has these, in the names of Azure's API.
func (w *world) wantFields(object json.Marshaler, fields string) {
	w.Helper()
	has, err := object.MarshalJSON()
	w.must(err)
	patch, err := yaml.YAMLToJSON([]byte(fields))
	w.must(err)
	want, err := jsonpatch.MergePatch(has, patch)
	if w.must(err); !jsonpatch.Equal(has, want) {
		lacks, _ := jsonpatch.CreateMergePatch(has, want)
		w.Errorf("the cloud lacks %s", lacks)
	}
}

// unset lists the fields of AKS's own types that are zero.
func unset(v reflect.Value) (names []string) {
	for field, value := range reflect.Indirect(v).Fields() {
		switch {
		case field.Anonymous:
		case value.IsZero():
			names = append(names, field.Name)
		case reflect.Indirect(value).Kind() == reflect.Struct && value.Type() != reflect.TypeFor[*intstr.IntOrString]():
			names = append(names, unset(value)...)
		}
	}
	return names
}

func TestEveryFieldReachesTheCloud(t *testing.T) {
	inCloud(t, v1.AzureGovernment, func(w *world) {
		secret := w.fake.Secret()
		delete(secret, keySubscription)
		w.open(cloud.Account{Secret: secret})
		w.fake.GiveNetwork(&w.Spec)
		workspace := w.fake.Give("logs", workspaceType, "central", "northeurope")
		w.edit(`
environment: AzureGovernment
subscriptionID: ` + aksfake.Subscription + `
resourceGroup: café (1)
nodeResourceGroup: machines
dnsPrefix: api
tier: Standard
endpointAccess: {private: true}
userAssignedIdentityID: ` + identity + `
aadProfile: {adminGroupObjectIDs: [` + admins + `]}
disableLocalAccounts: false
linuxProfile: {adminUsername: ops, sshPublicKey: "ssh-rsa AAAA\n"}
networkProfile: {networkPlugin: azure, networkPluginMode: overlay, networkPolicy: cilium, podCIDR: 10.8.0.0/16,
  serviceCIDR: 10.9.0.0/16, dnsServiceIP: 10.9.0.53, loadBalancerSKU: standard, outboundType: userDefinedRouting}
monitoring: {enabled: true, workspaceName: central, workspaceResourceGroup: logs}
httpApplicationRouting: true
pools:
- {name: main, mode: System, availabilityZones: ["1", "2"], maxPods: 50, maxSurge: 33%, osDiskSizeGB: 64, osDiskType: Ephemeral,
   osType: Linux, scaleSetPriority: Regular, machineType: Standard_D8ds_v5, autoscaling: {min: 3, max: 6}, labels: {a: b}}
- {name: spot, scaleSetPriority: Spot, count: 0, taints: [{key: batch, effect: NoExecute}]}
- {name: win, osType: Windows, kubernetesVersion: v1.31}`)
		if names := append(unset(reflect.ValueOf(w.aks)), unset(reflect.ValueOf(w.aks.Pools[0]))...); names != nil {
			w.Errorf("this test must set %q", names)
		}
		before := w.remove()
		w.settle()

		c := w.fake.Cluster("shop")
		w.wantFields(c, `
id: `+groups+`café (1)/providers/Microsoft.ContainerService/managedClusters/shop
sku: {tier: Standard}
identity: {type: UserAssigned, userAssignedIdentities: {`+identity+`: {}}}
properties:
  nodeResourceGroup: machines
  dnsPrefix: api
  apiServerAccessProfile: {enablePrivateCluster: true}
  aadProfile: {managed: true, enableAzureRBAC: true, adminGroupObjectIDs: [`+admins+`]}
  disableLocalAccounts: false
  linuxProfile: {adminUsername: ops, ssh: {publicKeys: [{keyData: ssh-rsa AAAA}]}}
  networkProfile: {networkPlugin: azure, networkPluginMode: overlay, networkPolicy: cilium, podCidr: 10.8.0.0/16,
    serviceCidr: 10.9.0.0/16, dnsServiceIP: 10.9.0.53, loadBalancerSku: standard, outboundType: userDefinedRouting}
  addonProfiles: {httpApplicationRouting: {enabled: true}, omsagent: {config: {logAnalyticsWorkspaceResourceID: `+workspace+`}}}`)
		pools := c.Properties.AgentPoolProfiles
		w.wantFields(pools[0], `{mode: System, availabilityZones: ["1", "2"], maxPods: 50, upgradeSettings: {maxSurge: 33%}, osDiskSizeGB: 64,
  osDiskType: Ephemeral, vmSize: Standard_D8ds_v5, count: 3, minCount: 3, maxCount: 6, nodeLabels: {a: b}, vnetSubnetID: `+subnet+`}`)
		w.wantFields(pools[1], `{mode: User, scaleSetPriority: Spot, count: 0, nodeTaints: ["batch=:NoExecute", "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]}`)
		w.wantFields(pools[2], `{osType: Windows, currentOrchestratorVersion: 1.31.7, vnetSubnetID: `+subnet+`}`)
		if got := w.fake.LogsGoTo("shop"); got != workspace {
			w.Errorf("logs go to %q", got)
		}
		w.must(w.signIn())

		w.edit(`{tier: Free, aadProfile: null, disableLocalAccounts: true, httpApplicationRouting: false, monitoring: {enabled: false}}`)
		w.aks.Pools[0].MaxSurge = new(intstr.FromInt32(2))
		w.settle()
		c = w.fake.Cluster("shop")
		w.wantFields(c, `{sku: {tier: Free}, properties: {aadProfile: {managed: true, adminGroupObjectIDs: []}, disableLocalAccounts: true,
  addonProfiles: {httpApplicationRouting: {enabled: false}, omsagent: {enabled: false}}}}`)
		w.wantFields(c.Properties.AgentPoolProfiles[0], `{upgradeSettings: {maxSurge: "2"}}`)
		if after := w.remove(); !slices.Equal(after, before) {
			w.Errorf("deletion left %q, of %q", after, before)
		}
	})
}

func TestDefaults(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fake.GiveNetwork(&w.Spec)
		w.aks.Name = strings.Repeat("a", 53) + "_long_name"
		w.edit(`{networkProfile: {serviceCIDR: 10.9.0.0/16}, pools: [{name: main}]}`)
		w.wantChanges("resource group "+w.aks.Name+": create", "cluster: create, with pool main",
			"subnet nodes: make the cluster a Network Contributor", "cluster: make the credentials its RBAC Cluster Admin")
		w.wantFields(w.fake.Cluster(w.aks.Name), `properties: {disableLocalAccounts: true, networkProfile: {networkPlugin: azure, networkPluginMode: overlay, dnsServiceIP: 10.9.0.10}}`)
	})
}

func TestWhatCannotChangeIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settle()
		original := w.aks.DeepCopy()
		for _, edit := range []string{
			"location: eastus", "dnsPrefix: x", "nodeResourceGroup: x", "userAssignedIdentityID: x", "subnet: {name: x, virtualNetwork: x}",
			"linuxProfile: {adminUsername: x}", "linuxProfile: {sshPublicKey: x}", "endpointAccess: {public: false}",
			"networkProfile: {networkPlugin: kubenet}", "networkProfile: {networkPolicy: calico}", "networkProfile: {podCIDR: 10.8.0.0/16}",
			"networkProfile: {serviceCIDR: 10.9.0.0/16}", "networkProfile: {dnsServiceIP: 10.0.0.9}", "networkProfile: {loadBalancerSKU: basic}",
			"networkProfile: {outboundType: managedNATGateway}", "pools: [{name: main, maxPods: 30}]", "pools: [{name: main, osDiskSizeGB: 30}]",
			"pools: [{name: main, availabilityZones: ['1']}]", "pools: [{name: main, osDiskType: Ephemeral}]",
		} {
			w.edit(edit)
			w.wantRefusal("AKS cannot")
			original.DeepCopyInto(w.aks)
		}
	})
}

func TestAnUpdateLosesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fake.GiveNetwork(&w.Spec)
		w.fake.MakeClusterWith("shop", func(c *sdk.ManagedCluster) {
			c.Properties.OidcIssuerProfile = &sdk.ManagedClusterOIDCIssuerProfile{Enabled: new(true)}
			c.Properties.APIServerAccessProfile = &sdk.ManagedClusterAPIServerAccessProfile{DisableRunCommand: new(true)}
			for _, p := range c.Properties.AgentPoolProfiles {
				p.KubeletConfig, p.VnetSubnetID = &sdk.KubeletConfig{PodMaxPids: new(int32(99))}, new(subnet)
			}
		})
		newer := json.RawMessage(`{"mode":"Auto"}`)
		w.fake.Unknown("shop", "")["newProfile"], w.fake.Unknown("shop", "main")["newProfile"] = newer, newer

		// Someone gets in between the driver's read and its write.
		raced := false
		w.fake.Inject(func(call testcloud.Call) testcloud.Fault {
			if call.Kind == testcloud.Mutation && !raced {
				raced = true
				w.fake.Alter("shop", func(c *sdk.ManagedCluster) { c.Tags["late"] = new("yes") })
			}
			return testcloud.None
		})
		w.edit(`{adopt: true, subnet: null, tags: {TEAM: shop}, endpointAccess: {publicCIDRs: [203.0.113.0/24]}, pools: [{name: main, count: 3}, {name: new}]}`)
		w.Spec.KubernetesVersion = "v1.33"
		w.settle()

		c := w.fake.Cluster("shop")
		w.wantFields(c, `{tags: {team: shop, late: "yes"}, properties: {oidcIssuerProfile: {enabled: true},
  apiServerAccessProfile: {disableRunCommand: true, authorizedIPRanges: [203.0.113.0/24]}}}`)
		w.wantFields(c.Properties.AgentPoolProfiles[0], `{count: 3, currentOrchestratorVersion: 1.33.3, kubeletConfig: {podMaxPids: 99}}`)
		w.wantFields(c.Properties.AgentPoolProfiles[1], `{name: new, mode: User, vnetSubnetID: `+subnet+`}`)
		w.wantFields(c.Properties.AgentPoolProfiles[2], `{name: theirs, currentOrchestratorVersion: 1.32.6}`)
		for _, pool := range []string{"", "main"} {
			if got := w.fake.Unknown("shop", pool)["newProfile"]; !slices.Equal(got, newer) {
				w.Errorf("the field that the SDK lacks is now %q, in pool %q", got, pool)
			}
		}

		w.edit(`endpointAccess: {publicCIDRs: [0.0.0.0/0]}`)
		w.wantChanges("cluster: allow its API to all addresses")
	})
}

func TestAGroupIsDeletedOnlyIfOursAndEmpty(t *testing.T) {
	const vault = "Microsoft.KeyVault/vaults"
	for _, givenFirst := range []bool{true, false} {
		inWorld(t, func(w *world) {
			if givenFirst {
				w.fake.Give("shop", vault, "keys", aksfake.Location)
			}
			w.edit(`monitoring: {enabled: true}`)
			w.settle()
			w.fake.Give("shop", solutionType, "ContainerInsights(stockman-"+w.ID+")", aksfake.Location)
			w.fake.Give("shop", vault, "keys", aksfake.Location)
			if held := w.remove(); !slices.Equal(held, []string{"shop", "shop/providers/" + vault + "/keys"}) {
				w.Errorf("deletion left %q", held)
			}
		})
	}
	inWorld(t, func(w *world) {
		w.settle()
		// An empty group that was made for another Cluster.
		w.fake.Lock()
		w.fake.Alter("shop", func(c *sdk.ManagedCluster) { c.Tags[cloud.OwnerTag] = new("c-other") })
		w.fake.Unlock()
		w.ID = "c-other"
		if held := w.remove(); !slices.Equal(held, []string{"shop"}) {
			w.Errorf("deletion left %q", held)
		}
	})
}

func TestASubscriptionThatIsNotFoundIsNotEmpty(t *testing.T) {
	inWorld(t, func(w *world) {
		w.aks.SubscriptionID = admins
		if _, err := w.driver.Delete(w.Context(), w.Target); cloud.ClassOf(err) != cloud.Denied {
			w.Errorf("got %v", err)
		}
	})
}

func TestMonitoring(t *testing.T) {
	inWorld(t, func(w *world) {
		w.edit(`monitoring: {enabled: true}`)
		w.settle()
		w.edit(`monitoring: {enabled: true, workspaceName: central, workspaceResourceGroup: logs}`)
		w.wantRefusal("does not exist")
		central := w.fake.Give("logs", workspaceType, "central", "northeurope")
		if w.settle(); w.fake.LogsGoTo("shop") != central {
			w.Errorf("logs go to %q", w.fake.LogsGoTo("shop"))
		}
		w.aks.Monitoring = &v1.AKSMonitoring{Enabled: true}
		w.wantChanges()

		w.fake.MakeClusterWith("theirs", func(c *sdk.ManagedCluster) {
			c.Properties.AddonProfiles = map[string]*sdk.ManagedClusterAddonProfile{
				"omsAgent": {Enabled: new(true), Config: map[string]*string{"loganalyticsworkspaceresourceid": new(strings.ToLower(central))}},
			}
		})
		w.edit(`{adopt: true, name: theirs, monitoring: {enabled: true, workspaceName: central, workspaceResourceGroup: logs}}`)
		w.wantChanges()
	})
}

func TestAFailureIsReportedAndTriedAgain(t *testing.T) {
	const words = "There is no capacity in the zone"
	inWorld(t, func(w *world) {
		for _, next := range []string{"pools: [{name: main}]", "pools: [{name: next}]"} {
			w.edit(next)
			w.fake.FailNext("ZonalAllocationFailed", words)
			r, _ := w.drive(func(r cloud.Result) bool { return len(r.State.Problems) > 0 })
			if !strings.Contains(r.State.Problems[0], words) {
				w.Errorf("the problems are %q", r.State.Problems)
			}
			if _, kept := w.fake.View("shop").Pools["main"]; !kept || r.Made.Action == "remove" {
				w.Error("a pool went before its successor worked")
			}
			if r, _ := w.drive(cloud.Result.Settled); len(r.State.Problems) > 0 || len(r.State.Pools) != 1 {
				w.Errorf("it settled as %+v", r.State)
			}
		}
	})
}

func TestAStoppedClusterIsLeftAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settle()
		w.fake.Lock()
		w.fake.Alter("shop", func(c *sdk.ManagedCluster) { c.Properties.PowerState.Code = new(sdk.CodeStopped) })
		w.fake.Unlock()
		w.edit(`tier: Standard`)
		time.Sleep(time.Hour)
		if r, made := w.drive(func(cloud.Result) bool { return true }); made != nil || len(r.State.Problems) != 1 {
			w.Errorf("made %q, with the problems %q", made, r.State.Problems)
		}
	})
}
