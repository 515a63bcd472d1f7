package aks

import (
	"cmp"
	"context"
	"path"
	"strings"

	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// Delete implements cloud.Driver. The cluster goes first, since it needs the rest to clean up.
func (d *driver) Delete(ctx context.Context, t cloud.Target) ([]string, error) {
	s, err := d.site(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) ([]string, error){s.deleteCluster, s.deleteSubnetGrant, s.deleteGroup} {
		if left, err := step(ctx); len(left) > 0 || err != nil {
			return left, explain(err)
		}
	}
	return nil, nil
}

// deleteCluster takes with it its pools, its node resource group, and the roles and rules that are attached to it.
func (s site) deleteCluster(ctx context.Context) ([]string, error) {
	cluster, err := s.readCluster(ctx)
	if cluster == nil {
		return nil, err
	} else if tags := valMap(cluster.Tags); !s.ours(tags) {
		return nil, s.target.CheckUntagged(optional.Value(cluster.ID), tags[cloud.OwnerTag])
	}
	left, phase := []string{"cluster " + s.name}, optional.Value(cluster.Properties.ProvisioningState)
	if phase == "Deleting" {
		return left, nil
	}
	var setback error
	if failed(phase) { // the next operation clears the cause
		cause, err := s.readFailure(ctx, s.clusterID())
		if err != nil {
			return left, err
		}
		setback = cloud.Setback{Cause: cause}
	}
	_, err = s.clusters.BeginDelete(ctx, s.group, s.name, nil)
	return left, cmp.Or(unlessAbsent(err), setback)
}

func (s site) deleteSubnetGrant(ctx context.Context) ([]string, error) {
	if s.spec.Subnet == nil || s.spec.UserAssignedIdentityID != "" {
		return nil, nil
	}
	found, err := get[assignment](ctx, s.session, s.subnetAssignment())
	// A Cluster that was never made, for naming a subnet that is out of reach, has granted nothing.
	if cloud.ClassOf(explain(err)) == cloud.Denied && optional.Value(s.target.Status.Hosted).CloudID == "" {
		return nil, nil
	} else if found == nil {
		return nil, err
	}
	return []string{"the cluster's role on subnet " + s.spec.Subnet.Name}, s.delete(ctx, s.subnetAssignment())
}

// deleteGroup deletes what is ours in the cluster's group, one by one, and the group only if
// it is ours and empty. To delete a group is to delete all that it holds.
func (s site) deleteGroup(ctx context.Context) ([]string, error) {
	group, err := get[progress](ctx, s.session, s.groupRef())
	if group == nil {
		return nil, err
	}
	itself := []string{"resource group " + s.group}
	if s.ours(group.Tags) && group.Properties.ProvisioningState == "Deleting" {
		return itself, nil
	}
	held, err := list[struct{}](ctx, s.session, ref{id: s.groupID("") + "/resources", api: groupAPI})
	if err != nil {
		return nil, unlessAbsent(err)
	}
	var left []string
	// Azure Policy can copy a group's tags to all that is in it, so a name must match too.
	// AKS may put a solution, which has no tag, on the workspace that was made for the cluster.
	workspace := path.Base(s.ownWorkspaceID())
	for _, kind := range []struct{ name, api, prefix string }{
		{solutionType, solutionAPI, "ContainerInsights(" + workspace + ")"},
		{ruleType, ruleAPI, "stockman-" + s.target.ID + "-"},
		{workspaceType, workspaceAPI, workspace},
	} {
		for _, r := range held {
			if strings.EqualFold(r.Type, kind.name) && strings.HasPrefix(r.Name, kind.prefix) && (s.ours(r.Tags) || kind.name == solutionType) {
				if err := s.delete(ctx, ref{id: r.ID, api: kind.api}); err != nil {
					return nil, err
				}
				left = append(left, path.Base(kind.name)+"/"+r.Name)
			}
		}
	}
	for _, r := range held {
		// The list trails deletions.
		if strings.EqualFold(r.ID, s.clusterID()) && s.ours(r.Tags) {
			left = append(left, "cluster "+s.name)
		}
	}
	if len(held) > 0 || !s.ours(group.Tags) {
		return left, nil
	}
	return itself, s.delete(ctx, s.groupRef())
}
