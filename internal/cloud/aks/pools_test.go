package aks

import (
	"slices"
	"testing"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"pgregory.net/rapid"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
)

func TestThereIsAlwaysASystemPool(t *testing.T) {
	inWorld(t, func(w *world) {
		w.edit(`pools: [{name: batch, count: 0}, {name: main}, {name: web}]`)
		w.settle()
		w.edit(`pools: [{name: batch, count: 0}, {name: main, taints: [{key: a, effect: NoSchedule}]}, {name: web}]`)
		w.wantChanges("pool web: set its mode to System", "pool main: set its mode to User", "pool main: taints: set a:NoSchedule")
		w.edit(`pools: [{name: batch, count: 1}]`)
		w.wantChanges("pool batch: resize from 0 to 1", "pool batch: set its mode to System", "pool main: remove", "pool web: remove")
		w.edit(`pools: [{name: batch, mode: User}]`)
		w.wantRefusal("needs a System pool")
	})
}

// The fake refuses any step that AKS would, such as one that leaves no System pool.
func TestAnyPoolsBecomeAnyOthers(t *testing.T) {
	pool := rapid.Custom(func(t *rapid.T) (p v1.AKSPool) {
		p.Name = rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
		p.Count = new(rapid.Int32Range(0, 3).Draw(t, "count"))
		p.Autoscaling = rapid.SampledFrom([]*v1.PoolAutoscaling{nil, nil, {Min: 0, Max: 1}, {Min: 2, Max: 4}}).Draw(t, "bounds")
		p.Taints = rapid.SampledFrom([][]v1.Taint{nil, nil, {{Key: "k", Effect: "NoSchedule"}}}).Draw(t, "taints")
		if p.Mode = rapid.SampledFrom([]v1.AKSPoolMode{"", "System", "User"}).Draw(t, "mode"); p.Mode == "System" && p.UnfitForSystem() != "" {
			p.Mode = ""
		}
		return p
	})
	pools := rapid.SliceOfNDistinct(pool, 1, 3, func(p v1.AKSPool) string { return p.Name })
	inWorld(t, func(w *world) {
		for seed := range 60 {
			next := pools.Example(seed)
			if !slices.ContainsFunc(next, func(p v1.AKSPool) bool { return p.Mode != "User" && p.UnfitForSystem() == "" }) {
				continue
			}
			w.aks.Pools = next
			w.settle()
			has := w.fake.View("shop").Pools
			for _, want := range next {
				got := has[want.Name]
				if len(has) != len(next) || len(got.Taints) != len(want.Taints) || got.Max != optional.Value(want.Autoscaling).Max || want.Autoscaling == nil && got.Count != *want.Count {
					w.Fatalf("seed %d: want %+v, got %+v", seed, next, has)
				}
			}
		}
	})
}

func TestPoolsStayWithinTheSkew(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Spec.KubernetesVersion = "v1.32"
		w.aks.Pools[0].KubernetesVersion = "v1.29"
		w.settle()
		w.Spec.KubernetesVersion = "v1.34"
		w.wantRefusal("pool main, at v1.29.9, would trail")
		w.aks.Pools[0].KubernetesVersion = ""
		w.wantChanges("pool main: upgrade from v1.29.9 to v1.32.6", "cluster: upgrade the control plane from v1.32.6 to v1.33",
			"cluster: upgrade the control plane from v1.33.3 to v1.34", "pool main: upgrade from v1.32.6 to v1.34.1")
	})
}

func TestANewPoolDoesNotPassTheControlPlanesPatch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fake.MakeClusterWith("shop", func(c *sdk.ManagedCluster) {
			c.Properties.KubernetesVersion = new("1.32.4")
			c.Properties.AutoUpgradeProfile = &sdk.ManagedClusterAutoUpgradeProfile{UpgradeChannel: new(sdk.UpgradeChannelStable)}
		})
		w.edit(`{adopt: true, pools: [{name: new}]}`)
		if w.settle(); w.fake.View("shop").Pools["new"].Version != "v1.32.4" {
			w.Errorf("the cloud has %+v", w.fake.View("shop"))
		}
		w.Spec.KubernetesVersion = "v1.33"
		w.wantRefusal("auto-upgrade channel")
	})
}
