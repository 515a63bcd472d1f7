// Package drain cordons a Node and asks its pods to leave, in steps that are safe
// to repeat and that never wait.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	kubectl "k8s.io/kubectl/pkg/drain"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

const (
	// ours marks a cordon as Stockman's. It is written in one step with the cordon,
	// so no crash can make us take the user's for ours.
	ours = "stockman.dev/cordoned"
	// fence holds the token of the latest Cordon that had one.
	fence = "stockman.dev/cordon-token"
)

// Cordon cordons a Node, unless it is already. With undo, it lifts a cordon that
// it made. A Node that does not exist needs neither.
//
// With a new token it writes the Node even if that is as it should be. Each write is of the
// Node as it was read, so an earlier one that timed out can then no longer land.
func Cordon(ctx context.Context, api kubernetes.Interface, name, token string, undo bool) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(node.DeepCopy(), client.MergeFromWithOptimisticLock{})
		switch {
		case undo && node.Annotations[ours] != "":
			node.Spec.Unschedulable = false
			delete(node.Annotations, ours)
		case !undo && !node.Spec.Unschedulable:
			node.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, ours, "true")
		case token == "" || token == node.Annotations[fence]:
			return nil
		}
		if token != "" {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, fence, token)
		}
		data, err := patch.Data(node)
		if err == nil {
			_, err = api.CoreV1().Nodes().Patch(ctx, name, patch.Type(), data, metav1.PatchOptions{})
		}
		return err
	}))
}

// Pending says why a Node is not empty yet, and what would help. It is zero once
// the Node is empty. The text holds no counters, so that a blocked drain is quiet.
type Pending struct {
	Cause, Remedy string
	// Early is true while no pod may be asked to go yet. That ends by itself.
	Early bool
}

// ErrSilent means that a Node's kubelet is silent, so that its pods could never
// be seen to stop; or that it has yet to register, and may take pods once it has.
var ErrSilent = errors.New("its kubelet is silent")

// clockSlack is how far the cluster's clock may be ahead of ours.
const clockSlack = 5 * time.Second

// Round cordons a Node if need be, and asks each pod that should leave it to do so. Like
// kubectl it leaves pods that came after the drain began, since those have defied the cordon and
// their successors would too. All rounds of one drain share a leader.
func Round(ctx context.Context, api kubernetes.Interface, name string, options v1.Drain, began time.Time, leader *Leader) (Pending, error) {
	node, err := api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Pending{}, ErrSilent
	} else if err == nil && !node.Spec.Unschedulable { // it may have registered since it was to be cordoned
		err = Cordon(ctx, api, name, "", false)
	}
	if err != nil {
		return Pending{}, err
	}
	if slices.ContainsFunc(node.Status.Conditions, silent) {
		return Pending{}, ErrSilent
	}
	helper := &kubectl.Helper{
		Ctx: ctx, Client: api, Out: io.Discard, ErrOut: io.Discard, ChunkSize: 500,
		Force: options.Force, DeleteEmptyDirData: options.DeleteEmptyDirData, IgnoreAllDaemonSets: *cmp.Or(options.IgnoreDaemonSets, new(true)),
		SkipWaitForDeleteTimeoutSeconds: int(options.SkipWaitForDeleteTimeout.Or(0).Seconds()),
	}
	list, refusals := helper.GetPodsForDeletion(name)
	if list == nil {
		return Pending{}, errors.Join(refusals...)
	}
	// Like kubectl, evict none while one is refused, unless the drain is to go on anyway.
	if len(refusals) > 0 && !options.IgnoreErrors {
		return refused(refusals), nil
	}
	pods := slices.DeleteFunc(list.Pods(), func(pod corev1.Pod) bool { return pod.CreationTimestamp.After(began.Add(clockSlack)) })
	if len(pods) > 0 && !leader.Seen(ctx, api) {
		return Pending{Cause: "waiting to see that a controller manager leads", Early: true}, nil
	}
	outcomes := make([]Pending, len(pods))
	var group errgroup.Group
	group.SetLimit(8)
	for i, pod := range pods {
		group.Go(func() (err error) { outcomes[i], err = evict(ctx, api, &pod, options); return err })
	}
	if err := group.Wait(); err != nil {
		return Pending{}, err
	}
	if at := slices.IndexFunc(outcomes, func(p Pending) bool { return p != Pending{} }); at >= 0 {
		return outcomes[at], nil
	}
	if len(pods) > 0 {
		return Pending{
			Cause:  fmt.Sprintf("pod %s/%s is stopping", pods[0].Namespace, pods[0].Name),
			Remedy: "See its finalizers and grace period, or set drain.skipWaitForDeleteTimeout.",
		}, nil
	}
	return refused(refusals), nil
}

func silent(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
}

// advice turns kubectl's advice, which names its flags, into ours.
var advice = strings.NewReplacer(
	"use --force to override", "see drain.force",
	"use --delete-emptydir-data to override", "see drain.deleteEmptyDirData",
	"use --ignore-daemonsets to ignore", "see drain.ignoreDaemonSets",
)

func refused(refusals []error) Pending {
	if len(refusals) == 0 {
		return Pending{}
	}
	var causes []string
	for _, err := range refusals {
		causes = append(causes, fmt.Sprintf("%.300s", advice.Replace(err.Error())))
	}
	slices.Sort(causes)
	return Pending{Cause: strings.Join(causes, "; "), Remedy: "Delete those pods yourself, or set that option in the upgradeStrategy of the pool or the cluster."}
}

// evict returns what holds a pod back, if anything does. Unlike kubectl it names the pod by
// its UID too, since a request that lands late must not meet a successor of the same name.
func evict(ctx context.Context, api kubernetes.Interface, pod *corev1.Pod, options v1.Drain) (Pending, error) {
	how := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	if grace := options.GracePeriod.Or(-1); grace >= 0 {
		how.GracePeriodSeconds = new(int64(grace.Seconds()))
	}
	var err error
	switch {
	case pod.DeletionTimestamp != nil:
	case options.DisableEviction:
		err = api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *how)
	default:
		err = api.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: how})
	}
	switch name := pod.Namespace + "/" + pod.Name; {
	case client.IgnoreNotFound(err) == nil || apierrors.IsConflict(err): // the next round lists whatever is there
		return Pending{}, nil
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		budgets, err := budgetsOf(ctx, api, pod)
		return Pending{
			Cause:  fmt.Sprintf("pod %s is protected by PodDisruptionBudget %s", name, strings.Join(budgets, ", ")),
			Remedy: "Relax the budget, or set drain.disableEviction in the upgradeStrategy of the pool or the cluster.",
		}, err
	case apierrors.ReasonForError(err) != metav1.StatusReasonUnknown || apierrors.IsInternalError(err):
		return Pending{Cause: fmt.Sprintf("pod %s cannot be evicted: %.300v", name, err), Remedy: "Mend that, or set drain.ignoreErrors."}, nil
	}
	return Pending{}, err
}

func budgetsOf(ctx context.Context, api kubernetes.Interface, pod *corev1.Pod) ([]string, error) {
	list, err := api.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, budget := range list.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	return names, nil
}
