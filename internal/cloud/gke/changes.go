package gke

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// plan gathers the changes of one cluster. GKE takes one update in a call, and one call at a time.
type plan struct {
	*driver
	cloud.Target
	*observed
	spec *v1.GKE
	// name is the cluster's path.
	name string
	// master and versions are the control plane's and the pools', after the changes so far.
	master   string
	versions map[string]string

	changes, refusals []cloud.Change
}

// What a change does to machines.
const keepsNodes, replacesNodes = false, true

func (d *driver) Changes(t cloud.Target, state *cloud.State) []cloud.Change {
	seen, ok := state.Detail.(*observed)
	if !ok {
		return nil
	}
	p := &plan{driver: d, Target: t, observed: seen, spec: t.Spec.GKE, name: nameOf(t)}
	for _, part := range p.parts {
		if part.have == nil {
			p.add(part.String(), "create", keepsNodes, func(ctx context.Context) error { return d.makePart(ctx, part) })
		} else if !part.ours() {
			return []cloud.Change{{Object: part.String(), Action: "create", Refusal: "the project has one of that name that was not made for this Cluster; delete it, or name a network"}}
		}
	}
	switch {
	case p.cluster == nil:
		p.create()
	case p.cluster.Status == "ERROR":
		p.refuse("cluster", "repair", "GKE has given up on it; remove the cause, then delete this Cluster and make it again")
	default:
		p.refuseFixed()
		p.endpoints()
		p.releaseChannel()
		p.labels()
		p.services()
		p.addons()
		p.window()
		p.privateNodes()
		p.locations()
		p.upgrade()
		p.pools()
	}
	return append(p.changes, p.refusals...)
}

func (p *plan) add(object, action string, replaces bool, call func(context.Context) error) {
	p.changes = append(p.changes, cloud.Change{Object: object, Action: action, ReplacesNodes: replaces, Call: call})
}

func (p *plan) update(action string, replaces bool, update container.ClusterUpdate) {
	p.add("cluster", action, replaces, later(p.clusters.Update(p.name, &container.UpdateClusterRequest{Update: &update})))
}

func (p *plan) refuse(object, action, why string) {
	p.refusals = append(p.refusals, cloud.Change{Object: object, Action: action, Refusal: why})
}

// fixed is a field that GKE cannot change. want is empty if the spec omits it.
type fixed struct{ field, want, have string }

func (p *plan) refuseAny(object, remedy string, fields ...fixed) {
	for _, f := range fields {
		if f.want != "" && f.want != f.have {
			p.refuse(object, fmt.Sprintf("change %s from %s to %s", f.field, cmp.Or(f.have, "none"), f.want), "GKE cannot change it; put it back, or "+remedy)
		}
	}
}

func given[T any](want *T) string {
	if want == nil {
		return ""
	}
	return fmt.Sprint(*want)
}

// block compares a size alone with the size of the range that GKE chose.
func block(field, want, have string) fixed {
	if strings.HasPrefix(want, "/") && strings.HasSuffix(have, want) {
		have = want
	}
	return fixed{field, want, have}
}

// reference compares a name with a name, and a path with a path.
func reference(field, want, have string) fixed {
	if have != "" && !strings.Contains(want, "/") {
		have = path.Base(have)
	}
	return fixed{field, want, have}
}

func (p *plan) refuseFixed() {
	c, want, have, network := p.cluster, p.spec.IPAllocationPolicy, optional.Value(p.cluster.IpAllocationPolicy), optional.Value(p.cluster.NetworkConfig)
	p.refuseAny("cluster", "make another Cluster",
		fixed{"description", p.spec.Description, c.Description},
		fixed{"enableKubernetesAlpha", given(p.spec.EnableKubernetesAlpha), given(&c.EnableKubernetesAlpha)},
		reference("network", p.spec.Network, cmp.Or(network.Network, c.Network)),
		reference("subnetwork", p.spec.Subnetwork, cmp.Or(network.Subnetwork, c.Subnetwork)),
		reference("subnetworkName", want.SubnetworkName, cmp.Or(network.Subnetwork, c.Subnetwork)),
		fixed{"useIpAliases", given(want.UseIPAliases), given(&have.UseIpAliases)},
		block("clusterIpv4CidrBlock", want.ClusterIPv4CIDRBlock, cmp.Or(have.ClusterIpv4CidrBlock, c.ClusterIpv4Cidr)),
		block("servicesIpv4CidrBlock", want.ServicesIPv4CIDRBlock, cmp.Or(have.ServicesIpv4CidrBlock, c.ServicesIpv4Cidr)),
		// GKE need not repeat what only told it how to make a subnetwork.
		block("nodeIpv4CidrBlock", want.NodeIPv4CIDRBlock, cmp.Or(have.NodeIpv4CidrBlock, want.NodeIPv4CIDRBlock)),
		fixed{"clusterSecondaryRangeName", want.ClusterSecondaryRangeName, have.ClusterSecondaryRangeName},
		fixed{"servicesSecondaryRangeName", want.ServicesSecondaryRangeName, have.ServicesSecondaryRangeName},
		fixed{"masterIpv4CidrBlock", p.spec.PrivateClusterConfig.MasterIPv4CIDRBlock, optional.Value(c.PrivateClusterConfig).MasterIpv4CidrBlock},
	)
}

const noChannel = "UNSPECIFIED"

func channel(c v1.GKEReleaseChannel) string {
	if c == v1.GKENoChannel {
		return noChannel
	}
	return strings.ToUpper(string(c))
}

func (p *plan) currentChannel() string {
	return cmp.Or(optional.Value(p.cluster.ReleaseChannel).Channel, noChannel)
}

// releaseChannel comes before upgrades, since the channel decides which versions there are.
func (p *plan) releaseChannel() {
	if want := p.spec.ReleaseChannel; want != "" && channel(want) != p.currentChannel() {
		p.update("set the release channel to "+string(want), keepsNodes, container.ClusterUpdate{DesiredReleaseChannel: &container.ReleaseChannel{Channel: channel(want)}})
	}
}

func (p *plan) labels() {
	diff := p.DiffTags(p.cluster.ResourceLabels, func(key string) bool { return strings.HasPrefix(key, "goog-") })
	if !diff.Empty() {
		p.add("cluster", "tags: "+diff.String(), keepsNodes, later(p.clusters.SetResourceLabels(p.name,
			&container.SetLabelsRequest{ResourceLabels: diff.Result, LabelFingerprint: p.cluster.LabelFingerprint})))
	}
}

// services sends both, since GKE refuses to change one alone.
func (p *plan) services() {
	c := p.cluster
	logging, monitoring := cmp.Or(p.spec.LoggingService, c.LoggingService), cmp.Or(p.spec.MonitoringService, c.MonitoringService)
	if logging != c.LoggingService || monitoring != c.MonitoringService {
		p.update(fmt.Sprintf("set logging to %s and monitoring to %s", logging, monitoring), keepsNodes,
			container.ClusterUpdate{DesiredLoggingService: logging, DesiredMonitoringService: monitoring})
	}
}

func turn(what string, on bool) string {
	if on {
		return "turn on " + what
	}
	return "turn off " + what
}

func networkPolicy(on bool) *container.NetworkPolicy {
	if on {
		return &container.NetworkPolicy{Enabled: true, Provider: "CALICO"}
	}
	return &container.NetworkPolicy{ForceSendFields: []string{"Enabled"}}
}

// wantAddons returns those that differ from have, or with nil all that the spec gives.
func wantAddons(spec *v1.GKE, have *container.AddonsConfig) (want *container.AddonsConfig, actions []string) {
	differs := func(name string, on *bool, disabled bool) bool {
		if on == nil || have != nil && *on != disabled {
			return false
		}
		actions = append(actions, turn(name, *on))
		return true
	}
	want, now, given, force := &container.AddonsConfig{}, optional.Value(have), spec.AddonsConfig, []string{"Disabled"}
	if optional.Value(spec.NetworkPolicy) {
		given.NetworkPolicyConfig = spec.NetworkPolicy
	}
	if on := given.HTTPLoadBalancing; differs("httpLoadBalancing", on, optional.Value(now.HttpLoadBalancing).Disabled) {
		want.HttpLoadBalancing = &container.HttpLoadBalancing{Disabled: !*on, ForceSendFields: force}
	}
	if on := given.HorizontalPodAutoscaling; differs("horizontalPodAutoscaling", on, optional.Value(now.HorizontalPodAutoscaling).Disabled) {
		want.HorizontalPodAutoscaling = &container.HorizontalPodAutoscaling{Disabled: !*on, ForceSendFields: force}
	}
	if on := given.NetworkPolicyConfig; differs("networkPolicyConfig", on, now.NetworkPolicyConfig == nil || now.NetworkPolicyConfig.Disabled) {
		want.NetworkPolicyConfig = &container.NetworkPolicyConfig{Disabled: !*on, ForceSendFields: force}
	}
	return want, actions
}

// addons keeps network policy's add-on on for as long as the nodes enforce it.
func (p *plan) addons() {
	have := optional.Value(p.cluster.NetworkPolicy).Enabled
	want := *cmp.Or(p.spec.NetworkPolicy, &have)
	enforce := func() {
		p.add("cluster", turn("network policy", want), replacesNodes,
			later(p.clusters.SetNetworkPolicy(p.name, &container.SetNetworkPolicyRequest{NetworkPolicy: networkPolicy(want)})))
	}
	if have && !want {
		enforce()
	}
	switch addons, actions := wantAddons(p.spec, new(optional.Value(p.cluster.AddonsConfig))); {
	case want && optional.Value(addons.NetworkPolicyConfig).Disabled:
		p.refuse("cluster", strings.Join(actions, ", "), "the nodes enforce network policy, which needs its add-on; set networkPolicy: false too")
	case len(actions) > 0:
		p.update(strings.Join(actions, ", "), keepsNodes, container.ClusterUpdate{DesiredAddonsConfig: addons})
	}
	if want && !have {
		enforce()
	}
}

// wantWindow returns nil if there is nothing to change. It keeps the policy's exclusions.
func wantWindow(spec *v1.GKE, policy container.MaintenancePolicy) *container.MaintenancePolicy {
	window := optional.Value(policy.Window)
	have := cmp.Or(optional.Value(window.DailyMaintenanceWindow).StartTime, v1.GKEAnyTime)
	if spec.MaintenanceWindow == "" || spec.MaintenanceWindow == have && window.RecurringWindow == nil && window.RecurringMaintenanceWindow == nil {
		return nil
	}
	policy.Window = &container.MaintenanceWindow{MaintenanceExclusions: window.MaintenanceExclusions}
	if spec.MaintenanceWindow != v1.GKEAnyTime {
		policy.Window.DailyMaintenanceWindow = &container.DailyMaintenanceWindow{StartTime: spec.MaintenanceWindow}
	} else if len(window.MaintenanceExclusions) == 0 {
		policy.Window = nil
	}
	return &policy
}

func (p *plan) window() {
	if policy := wantWindow(p.spec, optional.Value(p.cluster.MaintenancePolicy)); policy != nil {
		p.add("cluster", "set the maintenance window to "+p.spec.MaintenanceWindow, keepsNodes,
			later(p.clusters.SetMaintenancePolicy(p.name, &container.SetMaintenancePolicyRequest{MaintenancePolicy: policy})))
	}
}

func (p *plan) privateByDefault() bool {
	return optional.Value(p.cluster.NetworkConfig).DefaultEnablePrivateNodes
}

// privateNodes sets what new pools get. Each that exists is then changed by itself.
func (p *plan) privateNodes() {
	if want := p.spec.PrivateClusterConfig.EnablePrivateNodes; want != nil && *want != p.privateByDefault() {
		p.update(turn("private nodes for new pools", *want), keepsNodes,
			container.ClusterUpdate{DesiredDefaultEnablePrivateNodes: *want, ForceSendFields: []string{"DesiredDefaultEnablePrivateNodes"}})
	}
}

func (p *plan) locations() {
	if want, have := p.spec.Locations, p.cluster.Locations; len(want) > 0 && !cloud.SameSet(want, have) {
		// It is given to every pool, also one that had zones of its own.
		zones := slices.Clone(have)
		for _, pool := range p.cluster.NodePools {
			zones = append(zones, pool.Locations...)
		}
		leaves := slices.ContainsFunc(zones, func(zone string) bool { return !slices.Contains(want, zone) })
		p.update("set the zones to "+strings.Join(want, ", "), leaves, container.ClusterUpdate{DesiredLocations: want})
	}
}
