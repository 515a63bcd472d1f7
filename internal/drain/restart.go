package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	v1 "stockman.dev/stockman/api/v1"
)

// successorWait is how long a controller is given to make a pod in place of one
// that has gone. After that it is taken to want fewer.
const successorWait = time.Minute

// Restart evicts some pods so that their controllers make them again, with no
// cordon. A workload loses one ready pod at a time, even if it has no budget. All
// that matters is read from the cluster, so a new Restart goes on where one stopped.
type Restart struct {
	API kubernetes.Interface
	// Before and Wants pick the pods: those that had been created by then, by the API's
	// clock, and are wanted.
	Before time.Time
	Wants  func(*corev1.Pod) bool

	// owed holds how many pods each workload had as it last lost one.
	owed map[types.UID]debt
}

type debt struct {
	pods  int
	since time.Time
}

// Strategy says how the pods of a Node are evicted, and on how many Nodes at most
// pods may then be stopping.
type Strategy func(node string) (options v1.Drain, concurrency int)

// Progress is what a round of a Restart leaves.
type Progress struct {
	// Waiting counts the pods that have yet to go, and Cause says why one has not.
	Waiting int
	Cause   string
	// Left names the pods that are to run on as they are.
	Left []string
}

// Round evicts the pods that may go now. idle is how long no pod has gone, which
// is what a drain's timeout is held against.
func (r *Restart) Round(ctx context.Context, strategy Strategy, now time.Time, idle time.Duration) (Progress, error) {
	stale, workloads, err := r.list(ctx)
	if err != nil {
		return Progress{}, err
	}
	var progress Progress
	var stopping string
	out := map[string]bool{}
	stale = slices.DeleteFunc(stale, func(pod *corev1.Pod) bool {
		options, _ := strategy(pod.Spec.NodeName)
		timeout, skip := options.Timeout.Or(v1.DefaultDrainTimeout), options.SkipWaitForDeleteTimeout.Or(0)
		switch leaving := pod.DeletionTimestamp != nil; {
		case leaving && skip > 0 && now.Sub(pod.DeletionTimestamp.Time) > skip:
		case !leaving && workload(pod) == "" || options.IgnoreErrors && idle >= timeout:
			progress.Left = append(progress.Left, podName(pod))
		case leaving:
			progress.Waiting++
			out[pod.Spec.NodeName], stopping = true, cmp.Or(stopping, "pod "+podName(pod)+" is stopping")
		default:
			return false
		}
		return true
	})
	progress.Waiting += len(stale)
	for _, pod := range stale {
		options, concurrency := strategy(pod.Spec.NodeName)
		if !out[pod.Spec.NodeName] && len(out) >= concurrency {
			continue
		}
		siblings := workloads[workload(pod)]
		cause := r.hindrance(pod, siblings, options, now)
		if cause == "" {
			pending, err := evict(ctx, r.API, pod, options)
			if err != nil {
				return Progress{}, err
			}
			cause = pending.Cause
		}
		if progress.Cause = cmp.Or(progress.Cause, cause); cause == "" {
			if r.owed == nil {
				r.owed = map[types.UID]debt{}
			}
			r.owed[workload(pod)], out[pod.Spec.NodeName], pod.DeletionTimestamp = debt{len(siblings), now}, true, &metav1.Time{Time: now}
		}
	}
	progress.Cause = cmp.Or(progress.Cause, stopping)
	return progress, nil
}

// list returns the pods to restart, by Node, and each workload's pods. Finished ones
// are in neither.
func (r *Restart) list(ctx context.Context) (stale []*corev1.Pod, workloads map[types.UID][]*corev1.Pod, err error) {
	workloads = map[types.UID][]*corev1.Pod{}
	err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.API.CoreV1().Pods("").List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		whole := object.(*corev1.Pod)
		if whole.Status.Phase == corev1.PodSucceeded || whole.Status.Phase == corev1.PodFailed {
			return nil
		}
		// A large cluster's pods would not fit in memory whole.
		pod := &corev1.Pod{ObjectMeta: whole.ObjectMeta, Spec: corev1.PodSpec{NodeName: whole.Spec.NodeName, RestartPolicy: whole.Spec.RestartPolicy}, Status: corev1.PodStatus{Conditions: whole.Status.Conditions}}
		pod.ManagedFields, pod.Annotations = nil, nil
		if at := slices.IndexFunc(whole.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }); at >= 0 {
			pod.Spec.Volumes = []corev1.Volume{whole.Spec.Volumes[at]}
		}
		workloads[workload(pod)] = append(workloads[workload(pod)], pod)
		if whole.Status.StartTime != nil && !whole.CreationTimestamp.After(r.Before) && r.Wants(whole) {
			stale = append(stale, pod)
		}
		return nil
	})
	slices.SortStableFunc(stale, func(a, b *corev1.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	return stale, workloads, err
}

// hindrance says why a pod must not be evicted now, if anything does.
func (r *Restart) hindrance(pod *corev1.Pod, siblings []*corev1.Pod, options v1.Drain, now time.Time) string {
	if len(pod.Spec.Volumes) > 0 && !options.DeleteEmptyDirData {
		return fmt.Sprintf("pod %s would lose its emptyDir volume (see drain.deleteEmptyDirData)", podName(pod))
	}
	if !ready(pod) {
		return ""
	}
	for _, other := range siblings {
		if other.DeletionTimestamp != nil {
			return "pod " + podName(other) + " is stopping"
		} else if other.CreationTimestamp.After(r.Before) && !ready(other) {
			return fmt.Sprintf("pod %s must be ready before %s goes", podName(other), podName(pod))
		}
	}
	if owed := r.owed[workload(pod)]; len(siblings) < owed.pods && now.Sub(owed.since) < successorWait {
		return "the controller of pod " + podName(pod) + " has yet to replace another"
	}
	return ""
}

// workload identifies what would make a pod again, and is empty if nothing is sure to.
// A Job's may count as a failure.
func workload(pod *corev1.Pod) types.UID {
	finishes := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Node" && !finishes {
		return owner.UID
	}
	return ""
}

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
