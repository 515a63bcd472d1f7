package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/record"
)

// keepOperations is how many ended ones, of those that a command or a dialect made, a
// cluster keeps. Any other may be in Git, which would create and so run it again.
const keepOperations = 20

var operationToCluster = handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: o.(*v1.Operation).Spec.ClusterName}}}
})

// listOperations returns a cluster's, oldest first.
func listOperations(ctx context.Context, reader client.Reader, cluster client.ObjectKey) ([]v1.Operation, error) {
	var list v1.OperationList
	err := reader.List(ctx, &list, client.InNamespace(cluster.Namespace), client.MatchingFields{v1.ClusterNameField: cluster.Name})
	slices.SortFunc(list.Items, func(a, b v1.Operation) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return list.Items, err
}

// observeOperations fills in the requests, and what the present step needs.
func (w *world) observeOperations(s *engine.State) error {
	for _, o := range w.operations {
		if !o.Status.Phase.Ended() {
			s.Requests = append(s.Requests, engine.Request{UID: o.UID, Name: o.Name, OperationSpec: o.Spec})
		}
	}
	var token string
	if s.Record != nil && s.Record.Operation.Running() {
		token = s.Record.Operation.Token()
		step, _ := operation.Following(s.Record.Operation)
		var err error
		if s.Fresh, err = record.Fresh(s.Record.ID, step.Needs, time.Now()); err != nil {
			return err
		}
	}
	if !w.previewing {
		s.Chore = w.chores.result(client.ObjectKeyFromObject(w.cluster), token)
	}
	return nil
}

// writeOperations writes the status of those that have not ended, and prunes.
func (w *world) writeOperations(ctx context.Context, pass engine.Pass) error {
	var errs []error
	kept := 0
	for _, o := range slices.Backward(w.operations) {
		if !o.Status.Phase.Ended() {
			errs = append(errs, w.setOperation(ctx, &o, operationStatus(&o, pass)))
		} else if o.Labels[v1.LabelMadeBy] != "" {
			if kept++; kept > keepOperations || pass.State.Deleting {
				errs = append(errs, client.IgnoreNotFound(w.cache.Delete(ctx, &o, client.Preconditions{UID: &o.UID})))
			}
		}
	}
	return errors.Join(errs...)
}

func (c *Controller) setOperation(ctx context.Context, o *v1.Operation, status v1.OperationStatus) error {
	controller.JudgeOperation(&status, o.Generation)
	if equality.Semantic.DeepEqual(status, o.Status) {
		return nil
	}
	o.Status = status
	return client.IgnoreNotFound(c.cache.Status().Update(ctx, o))
}

// endStrays ends the Operations that a cluster which is gone had begun, so that no
// later one of its name takes them up. Others may have come before their Cluster.
func (c *Controller) endStrays(ctx context.Context, cluster client.ObjectKey, operations []v1.Operation) error {
	var errs []error
	for _, o := range operations {
		status := *o.Status.DeepCopy()
		switch {
		case status.Phase.Ended():
			continue
		case status.Phase == v1.PhaseRunning || o.Spec.Cancel:
			status.Phase, status.Message = v1.PhaseCancelled, "there is no cluster "+cluster.Name
		default:
			status.Phase, status.Message = v1.PhasePending, "there is no cluster "+cluster.Name
		}
		errs = append(errs, c.setOperation(ctx, &o, status))
	}
	return errors.Join(errs...)
}

// failOperations ends those that came before their Cluster, which cannot run them.
func (c *Controller) failOperations(ctx context.Context, operations []v1.Operation, why string) error {
	var errs []error
	for _, o := range operations {
		if status := *o.Status.DeepCopy(); !status.Phase.Ended() {
			status.Phase, status.Message = v1.PhaseFailed, why
			errs = append(errs, c.setOperation(ctx, &o, status))
		}
	}
	return errors.Join(errs...)
}

func operationStatus(o *v1.Operation, pass engine.Pass) v1.OperationStatus {
	status := *o.Status.DeepCopy()
	var c, parked *engine.Cursor
	if r := pass.State.Record; r != nil {
		c = r.Operation
		if at := slices.IndexFunc(r.Parked, func(p *engine.Cursor) bool { return p.UID == o.UID }); at >= 0 {
			parked = r.Parked[at]
		}
	}
	switch fetched := pass.State.Fetched; {
	case pass.State.Deleting:
		status.Phase, status.Message = v1.PhaseCancelled, "its cluster was deleted"
	case pass.State.Record == nil && fetched.UID == o.UID && fetched.Problem != "": // there is no cursor to say so
		status.Phase, status.Message = v1.PhaseFailed, fetched.Problem
	case parked != nil:
		if describeCursor(&status, parked); parked.Running() {
			status.Message = "it has given way to a restore or a recovery"
		}
	case pass.State.Record == nil && status.Phase == v1.PhaseRunning: // the record could not be read
	case c != nil && c.UID == o.UID:
		describeCursor(&status, c)
		if step, begun := operation.Present(c); c.Running() && begun && o.Spec.Cancel && step.Undo == nil {
			status.Message = v1.CannotCancel + " and goes on, since " + step.Binding
		} else if at := slices.IndexFunc(pass.Decision.Waits, func(w engine.Wait) bool {
			return w.Machine == "" && strings.Contains(w.Message, "operation "+o.Name)
		}); c.Running() && at >= 0 {
			status.Message = pass.Decision.Waits[at].Message
		}
	case o.Spec.Cancel:
		status.Phase, status.Message = v1.PhaseCancelled, "it had not begun"
	case pass.State.Paused:
		status.Phase, status.Message = v1.PhasePending, "its cluster is paused"
	case fetched.UID == o.UID:
		status.Phase, status.Message = v1.PhasePending, "its snapshot is being fetched for a new cluster"
	case c.Running():
		status.Phase, status.Message = v1.PhasePending, "it is queued behind "+cmp.Or(c.Name, "an upgrade")
	default:
		status.Phase, status.Message = v1.PhasePending, "its cluster is not ready for it; see: stockman status "+o.Spec.ClusterName
	}
	return status
}

func describeCursor(status *v1.OperationStatus, c *engine.Cursor) {
	stamp := func(t time.Time) metav1.Time { return metav1.NewTime(t).Rfc3339Copy() }
	status.Phase, status.Message, status.SnapshotName, status.Steps = c.Phase, c.Message, c.Snapshot, nil
	status.MachineName = c.Worker
	var summary []string
	for i, began := range c.Steps {
		step, ended, text := v1.OperationStep{Name: began.Name, StartTime: stamp(began.At)}, c.Ended, began.Name
		if i+1 < len(c.Steps) {
			ended = c.Steps[i+1].At
		}
		if !ended.IsZero() {
			step.EndTime, text = new(stamp(ended)), fmt.Sprint(text, " ", ended.Sub(began.At).Round(100*time.Millisecond))
		}
		status.Steps, summary = append(status.Steps, step), append(summary, text)
	}
	status.Summary = strings.Join(summary, ", ")
}
