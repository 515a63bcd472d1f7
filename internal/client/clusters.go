package client

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/protocol"
)

// Store describes the server's own.
func (c *Client) Store(ctx context.Context) (store protocol.Store, err error) {
	err = c.ask(ctx, protocol.RouteStore, nil, nil, &store)
	return store, err
}

// SetPaused pauses a cluster, or resumes it.
func (c *Client) SetPaused(ctx context.Context, cluster *v1.Cluster, paused bool) error {
	return plain(c.store.Patch(ctx, cluster, mergePatch(`{"spec":{"paused":%t}}`, paused)))
}

// CheckOwner returns the server's refusal to delete a cluster that another object owns,
// and changes nothing. Only the server knows whether that owner still counts.
func (c *Client) CheckOwner(ctx context.Context, cluster *v1.Cluster) error {
	owner := cluster.Spec.ManagedBy
	if owner == nil || cluster.DeletionTimestamp != nil {
		return nil
	}
	if err := c.store.Delete(ctx, cluster.DeepCopy(), kube.DryRunAll); err != nil && strings.Contains(err.Error(), owner.Kind) {
		return plain(err)
	}
	return nil // any other refusal comes again, unless it is the protection that DeleteCluster lifts
}

// DeleteCluster lifts a cluster's protection and asks for its deletion. With
// force, hosts that cannot be cleaned are left as they are.
func (c *Client) DeleteCluster(ctx context.Context, cluster *v1.Cluster, force bool) error {
	// This refusal comes first, so that the cluster keeps its protection.
	if err := c.store.Delete(ctx, cluster.DeepCopy(), kube.DryRunAll); err != nil && strings.Contains(err.Error(), admission.ItsOwnHost) {
		return plain(err)
	}
	if err := c.force(ctx, cluster, force); err != nil || cluster.DeletionTimestamp != nil {
		return err
	}
	if err := c.store.Patch(ctx, cluster, mergePatch(`{"spec":{"deletionProtection":false}}`)); err != nil {
		return plain(err)
	}
	return plain(c.store.Delete(ctx, cluster, kube.Preconditions{UID: &cluster.UID}))
}

func (c *Client) force(ctx context.Context, object kube.Object, force bool) error {
	if !force {
		return nil
	}
	return plain(c.store.Patch(ctx, object, mergePatch(`{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, object.GetUID(), v1.AnnotationForce)))
}

// LeftBehind says what the forced removal of these machines left on their hosts.
func (c *Client) LeftBehind(ctx context.Context, namespace string, machines []v1.Machine) ([]string, error) {
	var events corev1.EventList
	err := c.store.List(ctx, &events, kube.InNamespace(namespace), kube.MatchingFields{"reason": v1.EventLeftBehind})
	var left []string
	for _, event := range events.Items {
		if slices.ContainsFunc(machines, func(m v1.Machine) bool { return m.UID == event.InvolvedObject.UID }) {
			left = append(left, v1.MachineObject(event.InvolvedObject.Name)+": "+event.Message)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(left))), err
}
