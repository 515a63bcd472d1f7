package client

import (
	"context"
	"fmt"
	"slices"

	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/manifest"
)

// Sources says where a file's machines come from.
func Sources(file *manifest.File) (local, hosts bool) {
	file = file.Native()
	for _, cluster := range file.Clusters() {
		if cluster.Spec.SelfManaged == nil {
			continue
		}
		for _, pool := range cluster.Spec.SelfManaged.Pools {
			local, hosts = local || pool.Local != nil, hosts || pool.SSH != nil || pool.Join != nil || pool.OCI != nil
			if pool.Template == nil {
				continue
			}
			if template := file.Template(cluster.Namespace, pool.Template.Name); template != nil {
				local, hosts = local || template.Spec.Local != nil, hosts || template.Spec.Local == nil
			}
		}
	}
	for _, machine := range file.Machines() {
		local, hosts = local || machine.Spec.Local != nil, hosts || machine.Spec.Local == nil
	}
	return local, hosts
}

// CheckReach spares the user a cluster that could only stall, since its hosts would not
// reach a server with these settings.
func CheckReach(file *manifest.File, settings home.Settings) error {
	_, hosts := Sources(file)
	if _, err := settings.HostsURL(); hosts && err != nil {
		return fmt.Errorf("nothing was created, since %w", err)
	}
	return nil
}

// AgentWarnings tell now of what would otherwise show only once a cloud had made a file's cluster.
func AgentWarnings(file *manifest.File, settings home.Settings) (warnings []string) {
	_, err := settings.HostsURL()
	for _, cluster := range file.Native().Clusters() {
		hosted := cluster.Spec.Hosted()
		if hosted != nil && hosted.Agent.Image == "" {
			warnings = append(warnings, fmt.Sprintf(`cluster %s will not be Ready unless its nodes hold the agent's image, which is in no registry; run "stockman image push", and set %s.image`,
				cluster.Name, agentpod.Field(cluster)))
		}
		if err != nil && hosted != nil && hosted.Agent.ServerURL == "" {
			warnings = append(warnings, fmt.Sprintf("cluster %s will get no agent, and so not be Ready, since %v; or set %s.serverURL", cluster.Name, err, agentpod.Field(cluster)))
		}
	}
	return warnings
}

// ApplyFile stores a file. It also returns the clusters that the file touches, but for those
// that its dialects' objects make.
func (c *Client) ApplyFile(ctx context.Context, file *manifest.File) ([]Applied, []Key, error) {
	var clusters []Key
	for _, cluster := range file.Clusters() {
		clusters = append(clusters, Key{Namespace: cluster.Namespace, Name: cluster.Name})
	}
	native := file.Native()
	for _, machine := range file.Machines() {
		key := Key{Namespace: machine.Namespace, Name: machine.Spec.ClusterName}
		if !slices.Contains(clusters, key) && native.Find("Cluster", key.Namespace, key.Name) == nil {
			if _, err := c.Cluster(ctx, key); err != nil {
				return nil, nil, fmt.Errorf("machine %s: %w", machine.Name, err)
			}
			clusters = append(clusters, key)
		}
	}
	results, err := c.Apply(ctx, file.Objects)
	return results, clusters, err
}
