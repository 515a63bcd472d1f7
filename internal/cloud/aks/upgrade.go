package aks

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// maxSkew is how many minor versions a pool may trail its control plane by.
const maxSkew = 3

// upgrade takes the control plane up a minor at a time. A pool moves on the way only where
// it would otherwise trail too far. The plan's cluster and pools are left as they will then be.
func (p *plan) upgrade() {
	p.nodes = slices.Clone(p.nodes)
	for _, next := range cloud.Steps(p.version(), p.target.Spec.KubernetesVersion) {
		now := p.version()
		action := fmt.Sprintf("upgrade the control plane from %s to %s", now, next)
		if channel := p.channel(); channel != "" {
			p.refuse("cluster", action, fmt.Sprintf("it follows the auto-upgrade channel %s, so AKS will not upgrade its control plane alone; set that channel to none, or remove kubernetesVersion", channel))
			return
		}
		tooFar := func(version string) bool { return len(cloud.Steps(cloud.Minor(version), cloud.Minor(next))) > maxSkew }
		for i, have := range p.nodes {
			if !tooFar(have.version()) {
				continue
			}
			want, listed := p.wanted(have.name)
			if !listed || tooFar(p.poolVersion(want)) {
				p.refuse("cluster", action, fmt.Sprintf("pool %s, at %s, would trail by more than %d minor versions; upgrade or remove it first", have.name, have.version(), maxSkew))
				return
			}
			p.upgradePool(want, have)
			p.nodes[i].CurrentOrchestratorVersion = new(p.poolVersion(want))
		}
		// The pools' versions go back as they came, which is what keeps AKS from upgrading them too.
		p.set(action, sdk.ManagedClusterProperties{KubernetesVersion: new(bare(next))})
		p.changes[len(p.changes)-1].Upgrades = true
		cluster, properties := *p.cluster, *p.cluster.Properties
		p.cluster, cluster.Properties, properties.CurrentKubernetesVersion = &cluster, &properties, &next
	}
}

// channel is the one by which AKS itself upgrades the control plane, if any.
func (o *observed) channel() sdk.UpgradeChannel {
	channel := optional.Value(optional.Value(o.cluster.Properties.AutoUpgradeProfile).UpgradeChannel)
	if channel == sdk.UpgradeChannelNone || channel == sdk.UpgradeChannelNodeImage {
		return ""
	}
	return channel
}

// readPatch finds the newest patch that a cluster which follows its minor could take.
func (o *observed) readPatch(ctx context.Context, state *cloud.State) error {
	if o.target.WindowClosed || !o.target.Follows(state.Version) || o.channel() != "" {
		return nil
	}
	found, err := o.clusters.GetUpgradeProfile(ctx, o.group, o.name, nil)
	if err != nil {
		return err
	}
	var offered []string
	for _, upgrade := range optional.Value(optional.Value(found.Properties).ControlPlaneProfile).Upgrades {
		if !optional.Value(optional.Value(upgrade).IsPreview) {
			offered = append(offered, optional.Value(optional.Value(upgrade).KubernetesVersion))
		}
	}
	state.Patch = cloud.NewestPatch(state.Version, offered)
	return nil
}

// poolVersion is what a pool is made at, or upgraded to. To AKS a minor alone means its newest
// patch, which may be past the control plane's.
func (p *plan) poolVersion(want v1.AKSPool) string {
	version := p.target.PoolVersion(want.HostedPool, p.version())
	if version == "" || version == cloud.Minor(p.version()) {
		return p.version()
	}
	return version
}

func (p *plan) upgradePool(want v1.AKSPool, have pool) {
	if cloud.Older(have.version(), p.target.PoolVersion(want.HostedPool, p.version())) {
		version := p.poolVersion(want)
		p.setPool(have.name, fmt.Sprintf("upgrade from %s to %s", have.version(), version), poolProperties{OrchestratorVersion: new(bare(version))})
		p.replacingNodes()
	}
}
