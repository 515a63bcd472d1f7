package eks

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// A survey is a State's Detail.
type survey struct {
	// cluster is nil until there is one.
	cluster *types.Cluster
	groups  []*group
	// network, and each role, is nil unless the cluster needs one of its own.
	network               *network
	clusterRole, nodeRole *role
	templates             []*template
}

// A group is a node group.
type group struct {
	*types.Nodegroup
	name string
	// template is nil unless the group has one that was made for it.
	template *template
	// machine is what its template says, if that was needed.
	machine machine
}

const noReason = "EKS gives no reason"

func (g *group) issues() (all []string) {
	for _, issue := range cmp.Or(g.Health, &types.NodegroupHealth{}).Issues {
		all = append(all, string(issue.Code)+": "+aws.ToString(issue.Message))
	}
	return all
}

func (v *survey) group(name string) *group {
	if at := slices.IndexFunc(v.groups, func(g *group) bool { return g.name == name }); at >= 0 {
		return v.groups[at]
	}
	return nil
}

// Observe reads the cluster, and whatever of its own it needs.
func (d *driver) Observe(ctx context.Context, t cloud.Target) (*cloud.State, error) {
	s, err := d.connect(ctx, t)
	if err != nil {
		return nil, err
	}
	v, err := s.survey(ctx)
	if err != nil {
		return nil, explain(err)
	}
	state := v.state(t)
	if state.Exists && (state.Ours || s.spec.Adopt) {
		if err = s.readUpdates(ctx, d.plan(t, v).next, state); err == nil {
			err = s.checkAccess(ctx, v.cluster, state)
		}
	}
	if err != nil {
		return nil, explain(err)
	}
	return state, nil
}

func (s *session) readCluster(ctx context.Context) (cluster *types.Cluster, exists bool, _ error) {
	out, err := s.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: s.name()})
	if codeOf(err) == "ResourceNotFoundException" {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	cluster = out.Cluster
	cluster.ResourcesVpcConfig = cmp.Or(cluster.ResourcesVpcConfig, &types.VpcConfigResponse{})
	return cluster, true, nil
}

func (s *session) readGroups(ctx context.Context) (groups []*group, _ error) {
	names, err := pages(func(token *string) ([]string, *string, error) {
		out, err := s.eks.ListNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: s.name(), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Nodegroups, out.NextToken, nil
	})
	// The cluster may have gone since it was read.
	if err != nil && !absent(err) {
		return nil, err
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		out, err := s.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: s.name(), NodegroupName: &name})
		if absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		out.Nodegroup.ScalingConfig = cmp.Or(out.Nodegroup.ScalingConfig, &types.NodegroupScalingConfig{})
		groups = append(groups, &group{Nodegroup: out.Nodegroup, name: name})
	}
	return groups, nil
}

func (s *session) survey(ctx context.Context) (*survey, error) {
	cluster, exists, err := s.readCluster(ctx)
	v := &survey{cluster: cluster}
	switch ours := exists && cluster.Tags[cloud.OwnerTag] == s.ID; {
	case err != nil:
		return nil, err
	case exists && (ours || s.spec.Adopt):
		v.groups, err = s.readGroups(ctx)
	case exists || s.spec.Adopt:
		return v, nil // Nothing will be done to it.
	}
	if err == nil && len(s.spec.SubnetIDs) == 0 && !s.spec.Adopt {
		v.network, err = s.readNetwork(ctx, cluster)
	}
	if err == nil && (!exists && s.spec.RoleARN == "" || exists && clusterRole.is(s.Target, cluster.RoleArn)) {
		v.clusterRole, err = s.readRole(ctx, clusterRole)
	}
	if err == nil && (slices.ContainsFunc(s.spec.Pools, func(p v1.EKSPool) bool { return p.NodeRoleARN == "" && v.group(p.Name) == nil }) ||
		slices.ContainsFunc(v.groups, func(g *group) bool { return nodeRole.is(s.Target, g.NodeRole) })) {
		v.nodeRole, err = s.readRole(ctx, nodeRole)
	}
	if err == nil {
		err = s.readMachines(ctx, v)
	}
	return v, err
}

// underway are the states of a cluster or a node group that end by themselves.
var underway = []string{"PENDING", "CREATING", "UPDATING", "DELETING"}

func (v *survey) state(t cloud.Target) *cloud.State {
	state, c := &cloud.State{Detail: v}, v.cluster
	if c == nil {
		return state
	}
	state.Exists, state.Ours, state.CloudID = true, c.Tags[cloud.OwnerTag] == t.ID, aws.ToString(c.Arn)
	state.Version, state.Endpoint = cloud.Version(aws.ToString(c.Version)), aws.ToString(c.Endpoint)
	if c.CertificateAuthority != nil {
		var err error
		if state.CA, err = base64.StdEncoding.DecodeString(aws.ToString(c.CertificateAuthority.Data)); err != nil {
			state.CA, state.Problems = nil, []string{"the cluster's certificate authority is not in base64"}
		}
	}
	report := func(object, status string, issues []string) {
		if slices.Contains(underway, status) {
			state.Busy = cmp.Or(state.Busy, object+" is "+strings.ToLower(status))
		} else if status != "ACTIVE" && len(issues) == 0 {
			issues = []string{noReason}
		}
		for _, issue := range issues {
			state.Problems = append(state.Problems, fmt.Sprintf("%s is %s: %s", object, status, issue))
		}
	}
	var issues []string
	for _, issue := range cmp.Or(c.Health, &types.ClusterHealth{}).Issues {
		issues = append(issues, string(issue.Code)+": "+aws.ToString(issue.Message))
	}
	report("the cluster", string(c.Status), issues)
	for _, g := range v.groups {
		report("pool "+g.name, string(g.Status), g.issues())
		state.Pools = append(state.Pools, v1.HostedPoolStatus{
			Name: g.name, State: string(g.Status), KubernetesVersion: cloud.Version(aws.ToString(g.Version)), Count: g.ScalingConfig.DesiredSize,
		})
	}
	return state
}

// readUpdates looks at the earlier updates of what is next to be updated. Only they show that
// one is still running on a cluster that says it is ACTIVE, or why the last one changed nothing.
// They come in no order and cost a call each, so a settled cluster's are not read.
func (s *session) readUpdates(ctx context.Context, next update, state *cloud.State) error {
	if next.kind == "" {
		return nil
	}
	pool, object := optional.Of(next.pool), "the cluster"
	if pool != nil {
		object = "pool " + next.pool
	}
	ids, err := pages(func(token *string) ([]string, *string, error) {
		out, err := s.eks.ListUpdates(ctx, &eks.ListUpdatesInput{Name: s.name(), NodegroupName: pool, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.UpdateIds, out.NextToken, nil
	})
	if err != nil && !absent(err) {
		return err
	}
	last := &types.Update{}
	for _, id := range ids {
		out, err := s.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: s.name(), NodegroupName: pool, UpdateId: &id})
		switch {
		case absent(err):
		case err != nil:
			return err
		case out.Update.Status == types.UpdateStatusInProgress:
			state.Busy = cmp.Or(state.Busy, fmt.Sprintf("%s has an update in progress (%s)", object, out.Update.Type))
		case out.Update.Type == next.kind && aws.ToTime(out.Update.CreatedAt).After(aws.ToTime(last.CreatedAt)):
			last = out.Update
		}
	}
	if last.Status == types.UpdateStatusFailed {
		problem := fmt.Sprintf("the last %s of %s failed", last.Type, object)
		for _, detail := range last.Errors {
			problem += fmt.Sprintf(": %s: %s", detail.ErrorCode, aws.ToString(detail.ErrorMessage))
		}
		state.Problems = append(state.Problems, problem)
	}
	return nil
}
