package chore

import (
	"context"
	"errors"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/internal/drain"
	"stockman.dev/stockman/internal/protocol"
)

// Stale describes what a restore or a recovery brings back that is no longer true.
type Stale struct {
	// Revision is the first that has been written since.
	Revision int64
	// Nodes names those that have a machine, and tells whether each is to stay cordoned.
	Nodes map[string]bool
	// PodsBefore, if set, is the time before which system pods are made anew.
	PodsBefore time.Time
	// CAs, if set, is the bundle that pods are to trust.
	CAs []byte
}

// Clear deletes it all.
func (s Stale) Clear(ctx context.Context, api kubernetes.Interface) error {
	s.replaceCAs(ctx, api)
	return errors.Join(s.clearLeases(ctx, api), s.clearNodes(ctx, api), s.clearSystemPods(ctx, api))
}

// replaceCAs does before any pod is made anew what the controller manager would do meanwhile,
// since a pod that starts with the CAs from before a rotation cannot reach the API. What a
// webhook refuses is left to that.
func (s Stale) replaceCAs(ctx context.Context, api kubernetes.Interface) {
	if s.CAs == nil {
		return
	}
	for _, namespace := range []string{metav1.NamespaceSystem, metav1.NamespaceAll} {
		_ = each(ctx, api.CoreV1().ConfigMaps(namespace).List, "metadata.name="+rootCAs, func(held *corev1.ConfigMap) error {
			if held.Data[corev1.ServiceAccountRootCAKey] == string(s.CAs) {
				return nil
			}
			held.Data = map[string]string{corev1.ServiceAccountRootCAKey: string(s.CAs)}
			_, err := api.CoreV1().ConfigMaps(held.Namespace).Update(ctx, held, metav1.UpdateOptions{})
			return settled(err)
		})
	}
}

// settled drops an error that only says that somebody else has got there first.
func settled(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// clearLeases spares the controllers the wait for a leader that has been stopped.
func (s Stale) clearLeases(ctx context.Context, api kubernetes.Interface) error {
	leases := api.CoordinationV1().Leases(metav1.NamespaceSystem)
	for _, name := range []string{"kube-controller-manager", "kube-scheduler", protocol.VirtualIPLease} {
		lease, err := leases.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			if written, _ := strconv.ParseInt(lease.ResourceVersion, 10, 64); written < s.Revision { // etcd's is a number
				err = leases.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
			}
		}
		if settled(err) != nil {
			return err
		}
	}
	return nil
}

// clearNodes deletes those with no machine, and their pods, which no kubelet ever
// would. It lifts the cordons that Stockman had made at the time.
func (s Stale) clearNodes(ctx context.Context, api kubernetes.Interface) error {
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		switch cordoned, exists := s.Nodes[node.Name]; {
		case !exists && node.CreationTimestamp.Unix() <= time.UnixMicro(s.Revision).Unix(): // a later one's machine is newer than s
			err = errors.Join(err, deleteNode(ctx, api, &node))
		case exists && !cordoned && node.Spec.Unschedulable:
			err = errors.Join(err, drain.Cordon(ctx, api, node.Name, "", true))
		}
	}
	return err
}

// deleteNode cordons it first, or the pods' successors would be put there.
func deleteNode(ctx context.Context, api kubernetes.Interface, node *corev1.Node) error {
	if err := drain.Cordon(ctx, api, node.Name, "", false); err != nil {
		return err
	}
	pods, err := api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if err := deletePod(ctx, api, &pod, 0); err != nil {
			return err
		}
	}
	return settled(api.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID))))
}

func deletePod(ctx context.Context, api kubernetes.Interface, pod *corev1.Pod, graceSeconds int64) error {
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	options.GracePeriodSeconds = &graceSeconds
	return settled(api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *options))
}

// clearSystemPods deletes those that a Deployment or a DaemonSet makes again, since
// they may remember what has not happened.
func (s Stale) clearSystemPods(ctx context.Context, api kubernetes.Interface) error {
	if s.PodsBefore.IsZero() {
		return nil
	}
	pods, err := api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); owner != nil && (owner.Kind == "ReplicaSet" || owner.Kind == "DaemonSet") && pod.CreationTimestamp.Time.Before(s.PodsBefore) {
			err = errors.Join(err, deletePod(ctx, api, &pod, 1))
		}
	}
	return err
}
