package gke

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	container "google.golang.org/api/container/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// observed is a State's Detail.
type observed struct {
	// cluster is nil if there is none.
	cluster *container.Cluster
	// sizes has each pool's size in each of its zones.
	sizes map[string][]int32
	// parts are those that the cluster needs, in the order in which they are made.
	parts []*part
}

func (d *driver) Observe(ctx context.Context, t cloud.Target) (*cloud.State, error) {
	cluster, operations, err := d.readCluster(ctx, t)
	if err != nil {
		return nil, err
	}
	seen := &observed{cluster: cluster, sizes: map[string][]int32{}, parts: partsOf(t, cluster)}
	state := &cloud.State{Detail: seen}
	if cluster != nil {
		for _, pool := range cluster.NodePools {
			if optional.Value(cluster.Autopilot).Enabled {
				break // Its instance groups are hidden.
			}
			if seen.sizes[pool.Name], err = d.readSizes(ctx, pool); err != nil {
				return nil, err
			}
		}
		if err := seen.describe(t, state); err != nil {
			return nil, err
		}
		state.Busy = busyWith(cluster, operations)
	}
	for _, p := range seen.parts {
		if err := d.readPart(ctx, p); err != nil {
			return nil, err
		}
		if p.pending {
			state.Busy = cmp.Or(state.Busy, "making "+p.String())
		}
		if p.failed == "insert" && (p.pending || p.have == nil) {
			state.Problems = append(state.Problems, p.String()+": "+p.failure)
		}
	}
	// A failed update leaves its words nowhere else. They matter while there is more to do.
	if op := lastFailure(operations); op != nil && len(state.Problems) == 0 && len(d.Changes(t, state)) > 0 {
		state.Problems = append(state.Problems, describeOperation(op)+" failed: "+op.Error.Message)
	}
	return state, nil
}

func partsOf(t cloud.Target, cluster *container.Cluster) (parts []*part) {
	spec, network := t.Spec.GKE, networkOf(t)
	switch {
	case cluster == nil && spec.Network == "" && !spec.Adopt:
		parts = []*part{network}
	case cluster == nil || cluster.Network != network.want.Name:
		return nil
	}
	if optional.Value(spec.PrivateClusterConfig.EnablePrivateNodes) {
		parts = append(parts, routerOf(t))
	}
	return parts
}

// readCluster returns the cluster, or nil, and its operations, oldest first. It reads those
// first, so that the cluster is no older than any that has ended.
func (d *driver) readCluster(ctx context.Context, t cloud.Target) (*container.Cluster, []*container.Operation, error) {
	list, err := retry(ctx, func() (*container.ListOperationsResponse, error) {
		return d.operations.List(parentOf(t)).Context(ctx).Do()
	})
	if err != nil {
		return nil, nil, fmt.Errorf("listing the operations in %s: %w", parentOf(t), err)
	}
	// A link has the project's number, and not its ID.
	operations := slices.DeleteFunc(list.Operations, func(op *container.Operation) bool {
		return !strings.Contains(op.TargetLink+"/", "/"+t.Spec.GKE.Location+"/clusters/"+t.CloudName()+"/")
	})
	slices.SortStableFunc(operations, func(a, b *container.Operation) int { return started(a).Compare(started(b)) })

	cluster, err := retry(ctx, func() (*container.Cluster, error) { return d.clusters.Get(nameOf(t)).Context(ctx).Do() })
	if err := except(http.StatusNotFound, err); err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", nameOf(t), err)
	}
	return cluster, operations, nil
}

func started(op *container.Operation) time.Time {
	at, _ := time.Parse(time.RFC3339, op.StartTime) // One that has not started has none.
	return at
}

// lastFailure returns the last operation to have ended, if it failed.
func lastFailure(operations []*container.Operation) *container.Operation {
	for _, op := range slices.Backward(operations) {
		if op.Status == "DONE" {
			if optional.Value(op.Error).Message == "" {
				break
			}
			return op
		}
	}
	return nil
}

func describeOperation(op *container.Operation) string {
	if _, pool, ok := strings.Cut(op.TargetLink, "/nodePools/"); ok {
		return op.OperationType + " of pool " + pool
	}
	return op.OperationType
}

// busyWith goes by operations first: many leave the cluster RUNNING, and GKE starts its own.
// A node's repair runs beside others, and may go on for as long as a pool is unhealthy.
func busyWith(cluster *container.Cluster, operations []*container.Operation) string {
	for _, op := range operations {
		if op.Status != "DONE" && op.OperationType != "AUTO_REPAIR_NODES" {
			return "running " + describeOperation(op)
		}
	}
	working := []string{"PROVISIONING", "RECONCILING", "STOPPING"}
	if slices.Contains(working, cluster.Status) {
		return "the cluster is " + cluster.Status
	}
	for _, pool := range cluster.NodePools {
		if slices.Contains(working, pool.Status) && cluster.Status != "ERROR" && !optional.Value(pool.Autoscaling).Autoprovisioned {
			return "pool " + pool.Name + " is " + pool.Status
		}
	}
	return ""
}

func (o *observed) describe(t cloud.Target, state *cloud.State) (err error) {
	c := o.cluster
	state.Exists, state.Ours, state.CloudID = true, c.ResourceLabels[cloud.OwnerTag] == t.ID, c.SelfLink
	state.Version = cloud.Version(c.CurrentMasterVersion)
	state.Problems = problems("the cluster", c.Status, c.Conditions)
	switch endpoints := optional.Value(c.ControlPlaneEndpointsConfig); {
	case endpoints.IpEndpointsConfig != nil && !endpoints.IpEndpointsConfig.Enabled && optional.Value(endpoints.DnsEndpointConfig).Endpoint != "":
		state.Endpoint = "https://" + endpoints.DnsEndpointConfig.Endpoint // A public CA vouches for it.
	case c.Endpoint != "":
		state.Endpoint = "https://" + c.Endpoint
		if state.CA, err = base64.StdEncoding.DecodeString(optional.Value(c.MasterAuth).ClusterCaCertificate); err != nil {
			return fmt.Errorf("decoding the cluster's CA: %w", err)
		}
	}
	for _, pool := range c.NodePools {
		status := v1.HostedPoolStatus{Name: pool.Name, State: pool.Status, KubernetesVersion: cloud.Version(pool.Version)}
		for _, size := range o.sizes[pool.Name] {
			status.Count = new(optional.Value(status.Count) + size)
		}
		state.Pools = append(state.Pools, status)
		state.Problems = append(state.Problems, problems("pool "+pool.Name, pool.Status, pool.Conditions)...)
	}
	return nil
}

func problems(object, status string, conditions []*container.StatusCondition) (all []string) {
	for _, condition := range conditions {
		all = append(all, object+" is "+status+": "+condition.Message)
	}
	if len(all) == 0 && (status == "DEGRADED" || strings.HasSuffix(status, "ERROR")) {
		all = append(all, object+" is "+status)
	}
	return all
}
