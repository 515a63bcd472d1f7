package admission

import (
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
)

func TestAKS(t *testing.T) {
	read := func(text string) *v1.AKS {
		spec := &v1.AKS{Hosted: v1.Hosted{Name: "shop"}}
		if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), spec); err != nil {
			t.Fatal(text, err)
		}
		if spec.Pools == nil {
			spec.Pools = []v1.AKSPool{{HostedPool: v1.HostedPool{Name: "main"}}}
		}
		return spec
	}
	const (
		subnet       = "subnet: {name: nodes, virtualNetwork: net}"
		subscription = "subscriptionID: 00000000-0000-4000-8000-000000000001"
	)
	for _, c := range []struct{ old, spec, refused string }{
		{"", "", ""},
		{"", "name: -shop", "name"},
		{"", "resourceGroup: a/../b", "resourceGroup"},
		{"", "resourceGroup: ..", "resourceGroup"},
		{"", "nodeResourceGroup: SHOP", "nodeResourceGroup"},
		{"", "subnet: {name: '', virtualNetwork: net}", "subnet.name"},
		{"", "credentials: {serverIdentity: true}", "subscriptionID"},
		{"", "endpointAccess: {public: true, private: true}", "endpointAccess"},
		{"", "endpointAccess: {private: true, publicCIDRs: [203.0.113.0/24]}", "endpointAccess.publicCIDRs"},
		{"", "aadProfile: {adminGroupObjectIDs: [admins]}", "aadProfile.adminGroupObjectIDs[0]"},
		{"", "linuxProfile: {sshPublicKey: secret}", "linuxProfile.sshPublicKey"},
		{"", "monitoring: {enabled: true, workspaceResourceGroup: logs}", "monitoring.workspaceResourceGroup"},
		{"", "tags: {Team: a, team: b}", "tags[team]"},
		{"", "tags: {a/b: c}", "tags[a/b]"},
		{"", "networkProfile: {podCIDR: 10.244.0.0/16, serviceCIDR: 10.0.0.0/16, dnsServiceIP: 10.0.0.10}", ""},
		{"", "networkProfile: {podCIDR: 10.0.0.0/8, serviceCIDR: 10.0.0.0/16}", "networkProfile.podCIDR"},
		{"", "networkProfile: {serviceCIDR: 10.0.0.0/16, dnsServiceIP: 10.0.0.1}", "networkProfile.dnsServiceIP"},
		{"", "networkProfile: {networkPlugin: kubenet, networkPolicy: azure}", "networkProfile.networkPolicy"},
		{"", "networkProfile: {outboundType: userDefinedRouting}", "networkProfile.outboundType"},
		{"", "networkProfile: {outboundType: userDefinedRouting}, " + subnet, ""},
		{"", "pools: []", "pools"},
		{"", "adopt: true, pools: []", ""},
		{"", "pools: [{name: my-pool}]", "pools[0].name"},
		{"", "pools: [{name: main}, {name: windows, osType: Windows}]", "pools[1].name"},
		{"", "pools: [{name: main, maxSurge: 2}]", ""},
		{"", "pools: [{name: main, maxSurge: ''}]", "pools[0].maxSurge"},
		{"", "pools: [{name: main, maxSurge: 101%}]", "pools[0].maxSurge"},
		{"", "pools: [{name: main, mode: User}]", "pools"},
		{"", "pools: [{name: main, taints: [{key: a, effect: NoSchedule}]}]", "pools"},
		{"", "pools: [{name: main, taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]}]", ""},
		{"", "pools: [{name: main, mode: System, count: 0}]", "pools[0].mode"},

		{"tier: Free", "tier: Standard, resourceGroup: shop, dnsPrefix: shop", ""},
		{"tier: Free", "resourceGroup: other", "resourceGroup"},
		{"tier: Free", "environment: AzureChina", "environment"},
		{"tier: Free", subscription, "subscriptionID"},
		{"tier: Free", "credentials: {serverIdentity: true}, " + subscription, ""},
		{"tier: Free", "endpointAccess: {public: false}", "endpointAccess.private"},
		{subnet, "", "subnet"},
		{"dnsPrefix: a", "dnsPrefix: b", "dnsPrefix"},
		{"pools: [{name: main, machineType: a}]", "pools: [{name: main, machineType: b}]", "pools[0].machineType"},
		{"pools: [{name: main, machineType: a}]", "pools: [{name: next, machineType: b}]", ""},
		{"pools: [{name: main, availabilityZones: ['1', '2']}]", "pools: [{name: main, availabilityZones: ['2', '1']}]", ""},
	} {
		var old *v1.AKS
		if c.old != "" {
			old = read(c.old)
		}
		var got, want []string
		errs := checkAKS(read(c.spec), old, field.NewPath("aks"))
		for _, err := range errs {
			got = append(got, err.Field)
		}
		if c.refused != "" {
			want = []string{"aks." + c.refused}
		}
		if !slices.Equal(got, want) {
			t.Errorf("from {%s} to {%s}: got %v, want %q refused", c.old, c.spec, errs, want)
		}
	}
}

func TestTheAKSExample(t *testing.T) {
	var example v1.Cluster
	text, err := os.ReadFile("../../examples/aks.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(text, &example)
	}
	if err != nil {
		t.Fatal(err)
	}
	var r Report
	if r.checkHosted(&example); len(r.Errors) > 0 {
		t.Errorf("it is refused: %v", r.Errors)
	}
}
