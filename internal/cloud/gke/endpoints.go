package gke

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
)

func (p *plan) endpoints() {
	have := optional.Value(p.cluster.ControlPlaneEndpointsConfig)
	want, actions := wantEndpoints(p.spec, optional.Value(have.IpEndpointsConfig))
	switch {
	case want == nil:
	case !want.IpEndpointsConfig.Enabled:
		p.refuse("cluster", strings.Join(actions, "; "), "its API has a DNS name and no addresses; remove these settings, or turn on its IP endpoints in GKE")
	default:
		want.DnsEndpointConfig = have.DnsEndpointConfig
		p.update(strings.Join(actions, "; "), keepsNodes, container.ClusterUpdate{DesiredControlPlaneEndpointsConfig: want})
	}
}

// wantEndpoints returns ip with the spec's settings, or nil if it has them.
func wantEndpoints(spec *v1.GKE, ip container.IPEndpointsConfig) (want *container.ControlPlaneEndpointsConfig, actions []string) {
	if public := spec.EndpointAccess.Public; public != nil && *public != ip.EnablePublicEndpoint {
		ip.EnablePublicEndpoint, actions = *public, append(actions, turn("the public endpoint", *public))
	}
	allowed := optional.Value(ip.AuthorizedNetworksConfig)
	have := map[string]string{}
	for _, block := range allowed.CidrBlocks {
		have[block.CidrBlock] = block.DisplayName
	}
	ranges, enabled := wantRanges(spec, have), true
	_, anywhere := ranges["0.0.0.0/0"]
	switch given := spec.MasterAuthorizedNetworksConfig.Enabled; {
	case given != nil:
		enabled = *given
	case len(ranges) == 0:
		// GKE takes the public address away only from a cluster that has authorized networks.
		ranges, enabled = have, allowed.Enabled || len(actions) > 0 && !ip.EnablePublicEndpoint
	case anywhere && ip.EnablePublicEndpoint:
		enabled = allowed.Enabled // Without them, all are allowed already.
	}
	if enabled != allowed.Enabled || enabled && !maps.Equal(ranges, have) {
		ip.AuthorizedNetworksConfig = authorizedNetworks(allowed, enabled, ranges)
		if enabled {
			actions = append(actions, "allow the API to "+cmp.Or(strings.Join(slices.Sorted(maps.Keys(ranges)), ", "), "no range"))
		} else {
			actions = append(actions, "allow the API to all")
		}
	}
	if len(actions) == 0 {
		return nil, nil
	}
	ip.PrivateEndpoint, ip.PublicEndpoint, ip.ForceSendFields = "", "", []string{"EnablePublicEndpoint"}
	return &container.ControlPlaneEndpointsConfig{IpEndpointsConfig: &ip}, actions
}

// wantRanges maps the spec's ranges to their names. One that the spec does not name keeps its own.
func wantRanges(spec *v1.GKE, have map[string]string) map[string]string {
	ranges := map[string]string{}
	for _, cidr := range spec.EndpointAccess.PublicCIDRs {
		ranges[cidr] = have[cidr]
	}
	for _, block := range spec.MasterAuthorizedNetworksConfig.CIDRBlocks {
		ranges[block.CIDRBlock] = cmp.Or(block.DisplayName, have[block.CIDRBlock])
	}
	return ranges
}

func authorizedNetworks(config container.MasterAuthorizedNetworksConfig, enabled bool, ranges map[string]string) *container.MasterAuthorizedNetworksConfig {
	if !enabled {
		return &container.MasterAuthorizedNetworksConfig{ForceSendFields: []string{"Enabled"}}
	}
	if config.Enabled { // What someone has turned off must not fall back to GKE's default.
		config.ForceSendFields = []string{"GcpPublicCidrsAccessEnabled", "PrivateEndpointEnforcementEnabled"}
	}
	config.Enabled, config.CidrBlocks = true, nil
	for _, cidr := range slices.Sorted(maps.Keys(ranges)) {
		config.CidrBlocks = append(config.CidrBlocks, &container.CidrBlock{CidrBlock: cidr, DisplayName: ranges[cidr]})
	}
	return &config
}
