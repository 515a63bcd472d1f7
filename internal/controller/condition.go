package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// JudgeOperation derives an Operation's conditions from its phase. They follow kstatus, or a
// tool such as Flux would take one that runs, or has failed, for healthy.
func JudgeOperation(status *v1.OperationStatus, generation int64) {
	set := func(kind string, holds bool, message string) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(status.Phase), Message: message, ObservedGeneration: generation}
		if holds {
			c.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	if !status.Phase.Ended() {
		set(v1.ConditionReconciling, true, "")
		return
	}
	meta.RemoveStatusCondition(&status.Conditions, v1.ConditionReconciling)
	if set(v1.ConditionSucceeded, status.Phase == v1.PhaseSucceeded, status.Message); status.Phase != v1.PhaseSucceeded {
		set(v1.ConditionStalled, true, status.Message)
	}
}

// SetCondition writes one of a Cluster's conditions if it has changed, or removes
// it if it is nil. The lock keeps the others, which are in the same list.
func SetCondition(ctx context.Context, c client.Client, cluster *v1.Cluster, kind string, condition *metav1.Condition) error {
	before, changed := cluster.DeepCopy(), false
	if condition == nil {
		changed = meta.RemoveStatusCondition(&cluster.Status.Conditions, kind)
	} else {
		condition.Type, condition.ObservedGeneration = kind, cluster.Generation
		changed = meta.SetStatusCondition(&cluster.Status.Conditions, *condition)
	}
	if !changed {
		return nil
	}
	return client.IgnoreNotFound(c.Status().Patch(ctx, cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
