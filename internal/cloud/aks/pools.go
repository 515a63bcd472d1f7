package aks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

type poolProperties = sdk.ManagedClusterAgentPoolProfileProperties

// defaultMachineType is the smallest of its family that AKS allows in a System pool.
const defaultMachineType = "Standard_D4ds_v5"

const noSystemPool = "AKS needs a System pool, and none that the spec lists can be one; " +
	"list a Linux pool with mode System, at least one machine, and no taint but CriticalAddonsOnly"

func (p *plan) wanted(name string) (v1.AKSPool, bool) {
	if at := slices.IndexFunc(p.spec.Pools, func(want v1.AKSPool) bool { return want.Name == name }); at >= 0 {
		return p.spec.Pools[at], true
	}
	return v1.AKSPool{}, false
}

func (p *plan) listed(name string) bool {
	_, listed := p.wanted(name)
	return listed
}

func (p pool) mode() v1.AKSPoolMode { return v1.AKSPoolMode(optional.Value(p.Mode)) }

func (p *plan) diffPools() (add []v1.AKSPool, both []cloud.Pair[v1.AKSPool, pool], remove []pool) {
	return cloud.DiffPools(p.target, p.spec.Pools, p.nodes, func(have pool) string { return have.name })
}

// modes gives each listed pool's, and reports whether the cluster then has a System pool.
func (p *plan) modes() (modes map[string]v1.AKSPoolMode, sound bool) {
	_, both, remove := p.diffPools()
	modes, unfit := map[string]v1.AKSPoolMode{}, map[string]bool{}
	for _, want := range p.spec.Pools {
		modes[want.Name], unfit[want.Name] = cmp.Or(want.Mode, v1.AKSPoolModeUser), want.UnfitForSystem() != ""
	}
	for _, pair := range both {
		name, have := pair.Have.name, pair.Have
		if pair.Want.Mode == "" && (!unfit[name] || p.spec.Adopt) {
			modes[name] = have.mode()
		}
		unfit[name] = unfit[name] || optional.Value(have.OSType) == sdk.OSTypeWindows || optional.Value(have.ScaleSetPriority) == sdk.ScaleSetPrioritySpot
	}
	for _, mode := range modes {
		sound = sound || mode == v1.AKSPoolModeSystem
	}
	for _, have := range p.nodes {
		sound = sound || have.mode() == v1.AKSPoolModeSystem && !p.listed(have.name) && len(remove) == 0
	}
	for _, want := range p.spec.Pools {
		if !sound && want.Mode == "" && !unfit[want.Name] {
			modes[want.Name], sound = v1.AKSPoolModeSystem, true
		}
	}
	return modes, sound
}

// poolChanges keeps a System pool at every step: pools take that mode before others lose it or go.
func (p *plan) poolChanges() {
	modes, sound := p.modes()
	if !sound && len(p.spec.Pools) > 0 {
		p.refuse("cluster", "change its pools", noSystemPool)
		return
	}
	add, both, remove := p.diffPools()
	for _, want := range add {
		properties := p.newPool(want, modes[want.Name], p.poolVersion(want))
		p.add("pool "+want.Name, fmt.Sprintf("add, with %d of %s", *properties.Count, *properties.VMSize), func(ctx context.Context) error {
			_, err := p.pools.BeginCreateOrUpdate(ctx, p.group, p.name, want.Name, sdk.AgentPool{Properties: properties},
				&sdk.AgentPoolsClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
			return err
		})
	}
	setMode := func(have pool) {
		if mode := modes[have.name]; mode != have.mode() {
			p.setPool(have.name, "set its mode to "+string(mode), poolProperties{Mode: new(sdk.AgentPoolMode(mode))})
		}
	}
	for _, pair := range both {
		if modes[pair.Have.name] == v1.AKSPoolModeSystem {
			p.updatePool(pair.Want, pair.Have)
			setMode(pair.Have)
		}
	}
	for _, pair := range both {
		if modes[pair.Have.name] != v1.AKSPoolModeSystem {
			setMode(pair.Have)
			p.updatePool(pair.Want, pair.Have)
		}
	}
	p.removePools(remove, add)
}

func (p *plan) removePools(remove []pool, add []v1.AKSPool) {
	// A pool that has failed may be the successor, with no machines to take the pods.
	broken := slices.IndexFunc(p.nodes, func(have pool) bool { return p.listed(have.name) && failed(optional.Value(have.ProvisioningState)) })
	for _, have := range remove {
		if broken >= 0 && len(add) == 0 && !failed(optional.Value(have.ProvisioningState)) {
			p.refuse("pool "+have.name, "remove", fmt.Sprintf("pool %s has failed, and may have no room for its pods; mend or remove that one first", p.nodes[broken].name))
			continue
		}
		p.add("pool "+have.name, "remove", func(ctx context.Context) error {
			_, err := p.pools.BeginDelete(ctx, p.group, p.name, have.name, nil)
			return unlessAbsent(err)
		})
		p.replacingNodes()
	}
}

func (p *plan) newPool(want v1.AKSPool, mode v1.AKSPoolMode, version string) *poolProperties {
	properties := &poolProperties{
		Type:                new(sdk.AgentPoolTypeVirtualMachineScaleSets),
		Mode:                new(sdk.AgentPoolMode(mode)),
		Count:               new(want.FirstCount()),
		VMSize:              new(cmp.Or(want.MachineType, defaultMachineType)),
		OrchestratorVersion: optional.Of(bare(version)),
		MaxPods:             optional.Of(want.MaxPods),
		OSDiskSizeGB:        optional.Of(want.OSDiskSizeGB),
		OSDiskType:          optional.Of(sdk.OSDiskType(want.OSDiskType)),
		OSType:              new(cmp.Or(sdk.OSType(want.OSType), sdk.OSTypeLinux)),
		ScaleSetPriority:    optional.Of(sdk.ScaleSetPriority(want.ScaleSetPriority)),
		NodeLabels:          ptrMap(want.Labels),
		NodeTaints:          spellTaints(want.Taints),
		VnetSubnetID:        optional.Of(p.subnetID()),
	}
	if len(want.AvailabilityZones) > 0 {
		properties.AvailabilityZones = ptrs(want.AvailabilityZones)
	}
	if bounds := want.Autoscaling; bounds != nil {
		properties.EnableAutoScaling, properties.MinCount, properties.MaxCount = new(true), &bounds.Min, &bounds.Max
	}
	if want.MaxSurge != nil {
		properties.UpgradeSettings = &sdk.AgentPoolUpgradeSettings{MaxSurge: new(want.MaxSurge.String())}
	}
	// All of a cluster's pools are in one network, which an adopted cluster's spec need not name.
	if at := slices.IndexFunc(p.nodes, func(have pool) bool { return have.mode() == v1.AKSPoolModeSystem }); at >= 0 {
		properties.VnetSubnetID, properties.PodSubnetID = cmp.Or(properties.VnetSubnetID, p.nodes[at].VnetSubnetID), p.nodes[at].PodSubnetID
	}
	return properties
}

// setPool changes those of a pool's properties that are given.
func (p *plan) setPool(name, action string, sparse poolProperties) {
	p.add("pool "+name, action, p.update(p.poolID(name), sdk.AgentPool{Properties: &sparse}))
}

// azures reports whether AKS puts a label or taint there itself, as it does on Spot pools.
func azures(key string) bool { return strings.HasPrefix(key, "kubernetes.azure.com/") }

// updatePool makes a call of each change, since AKS will not scale and upgrade in one.
func (p *plan) updatePool(want v1.AKSPool, have pool) {
	if want.MaxSurge != nil && want.MaxSurge.String() != optional.Value(optional.Value(have.UpgradeSettings).MaxSurge) {
		p.setPool(have.name, "set maxSurge to "+want.MaxSurge.String(), poolProperties{UpgradeSettings: &sdk.AgentPoolUpgradeSettings{MaxSurge: new(want.MaxSurge.String())}})
	}
	p.scale(want, have)
	if diff := p.target.DiffLabels(valMap(have.NodeLabels), want.Labels, azures); !diff.Empty() {
		p.setPool(have.name, "labels: "+diff.String(), poolProperties{NodeLabels: mapPatch(diff)})
	}
	if diff := p.target.DiffTaints(parseTaints(have.NodeTaints), want.Taints, azures); !diff.Empty() {
		p.setPool(have.name, "taints: "+diff.String(), poolProperties{NodeTaints: spellTaints(diff.Result)})
	}
	p.upgradePool(want, have)

	number := func(n int32) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }
	zones := func(all []string) string { return strings.Join(slices.Sorted(slices.Values(all)), ",") }
	p.refuseFixed("pool "+have.name, "give the pool a new name, which replaces it", []fixed{
		{"machineType", optional.Value(have.VMSize), want.MachineType},
		{"availabilityZones", zones(vals(have.AvailabilityZones)), zones(want.AvailabilityZones)},
		{"maxPods", number(optional.Value(have.MaxPods)), number(want.MaxPods)},
		{"osDiskSizeGB", number(optional.Value(have.OSDiskSizeGB)), number(want.OSDiskSizeGB)},
		{"osDiskType", string(optional.Value(have.OSDiskType)), want.OSDiskType},
		{"osType", string(optional.Value(have.OSType)), want.OSType},
		{"scaleSetPriority", string(cmp.Or(optional.Value(have.ScaleSetPriority), sdk.ScaleSetPriorityRegular)), want.ScaleSetPriority},
	})
}

func (p *plan) scale(want v1.AKSPool, have pool) {
	scaling, count := optional.Value(have.EnableAutoScaling), optional.Value(have.Count)
	resize := func(to int32) {
		if to != count {
			p.setPool(have.name, fmt.Sprintf("resize from %d to %d", count, to), poolProperties{Count: &to})
			p.changes[len(p.changes)-1].ReplacesNodes = to < count
		}
	}
	if bounds := want.Autoscaling; bounds != nil {
		if scaling && optional.Value(have.MinCount) == bounds.Min && optional.Value(have.MaxCount) == bounds.Max {
			return
		}
		// An autoscaler starts only on a pool that is within its bounds.
		if !scaling {
			resize(min(max(count, bounds.Min), bounds.Max))
		}
		p.setPool(have.name, fmt.Sprintf("autoscale from %d to %d", bounds.Min, bounds.Max),
			poolProperties{EnableAutoScaling: new(true), MinCount: &bounds.Min, MaxCount: &bounds.Max})
		p.changes[len(p.changes)-1].ReplacesNodes = scaling && bounds.Max < count
		return
	}
	if scaling && (!p.spec.Adopt || want.Count != nil) {
		gone := azcore.NullValue[*int32]()
		p.setPool(have.name, "stop autoscaling", poolProperties{EnableAutoScaling: new(false), MinCount: gone, MaxCount: gone})
	}
	if want.Count != nil {
		resize(*want.Count)
	}
}
