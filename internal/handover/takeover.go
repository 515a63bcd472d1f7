package handover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

// TakeOver replaces what the server knows of a cluster with the newer state that its
// machines hold. The record is written last. Until then the cluster stays frozen, so a
// take-over that was cut short is simply repeated.
func (s *Server) TakeOver(ctx context.Context, key client.ObjectKey) (done protocol.TakenOver, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	cluster, _, err := s.load(ctx, key)
	if err != nil {
		return done, err
	}
	stored := record.Of(key)
	held, err := stored.Load(ctx, s.Store)
	if err != nil || held == nil {
		return done, errors.Join(errors.New("cannot read the record of cluster "+key.Name), err)
	}
	machines, err := controller.Machines(ctx, s.Store, key)
	if err != nil {
		return done, err
	}
	newer, from, err := s.newest(ctx, cluster, held, machines)
	if err != nil {
		return done, err
	}
	// A restore's pause guards add-ons, and an owner would put its own, older spec back.
	done = protocol.TakenOver{From: from, Epoch: newer.record.Epoch, Paused: cluster.Spec.Paused || newer.cluster.Spec.Paused || newer.cluster.Spec.ManagedBy != nil}

	// Pools must not act on half of the change.
	if err := s.patchSpec(ctx, cluster, `{"paused":true}`); err != nil {
		return done, err
	}
	if done.Cancelled, err = s.cancelOperations(ctx, key); err != nil {
		return done, err
	}
	if done.Dropped, err = s.dropMachines(ctx, machines, newer.machines); err != nil {
		return done, err
	}
	for _, m := range newer.machines {
		if !slices.ContainsFunc(machines, same(&m)) {
			done.Added = append(done.Added, m.Name)
		}
	}
	for _, o := range newer.objects {
		if o.GetKind() == "Cluster" {
			delete(o.Object, "status")
			if err := unstructured.SetNestedField(o.Object, true, "spec", "paused"); err != nil {
				return done, err
			}
		}
	}
	if err := carry.Put(ctx, client.WithFieldOwner(s.Store, protocol.TakeOverManager), newer.objects); err != nil {
		return done, err
	}
	newer.record.Epoch++ // past every plan of the gap, also on a machine that is off
	if err := stored.Save(ctx, s.Records, newer.record); err != nil {
		return done, err
	}
	s.Log.Info("took over a newer state", "cluster", key, "machine", from, "epoch", done.Epoch)
	if done.Paused {
		return done, nil
	}
	return done, s.patchSpec(ctx, cluster, `{"paused":null}`)
}

func same(m *v1.Machine) func(v1.Machine) bool {
	return func(other v1.Machine) bool { return other.Name == m.Name && other.ID() == m.ID() }
}

// newest returns the latest state among the connected machines', and whose it is. One that
// any config is ahead of could lack a key that is in use.
func (s *Server) newest(ctx context.Context, cluster *v1.Cluster, held *engine.Record, machines []v1.Machine) (best *state, from string, err error) {
	var problems []error
	key, ahead, epoch, missed := client.ObjectKeyFromObject(cluster), "", held.Epoch, false
	for i := range machines {
		m := &machines[i]
		agent, err := s.Hub.Agent(m.ID())
		if err == nil {
			report, _ := agent.Report()
			if report.Cluster == held.ID && report.Epoch > epoch {
				ahead, epoch = m.Name, report.Epoch
			}
			missed = missed || s.Gap.Hides(report.Backup, held.Epoch, controller.SpecHash(cluster))
		}
		if !m.Spec.Roles.Has(v1.RoleEtcd) {
			continue
		}
		var st *state
		if err == nil {
			st, err = s.fetch(ctx, agent, key, held.ID)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s", v1.MachineObject(m.Name), hub.Tame(err.Error())))
		} else if best == nil || cmp.Or(cmp.Compare(st.record.Epoch, best.record.Epoch), st.made.Compare(best.made)) > 0 {
			best, from = st, m.Name
		}
	}
	const remedy = "bring its etcd machines back, or restore a newer backup of the server"
	switch {
	case best == nil:
		err = fmt.Errorf("no etcd machine of cluster %s has given its state; %s", key.Name, remedy)
	case best.record.Epoch < epoch && ahead != "":
		err = fmt.Errorf("machine %s has a config of epoch %d, and the newest state to be had is of epoch %d; %s", ahead, epoch, best.record.Epoch, remedy)
	case best.record.Epoch < held.Epoch, best.record.Epoch == held.Epoch && !missed:
		err = fmt.Errorf("no connected machine of cluster %s has a newer state than this server, so nothing was changed", key.Name)
	default:
		return best, from, nil
	}
	return nil, "", errors.Join(append([]error{err}, problems...)...)
}

func (s *Server) fetch(ctx context.Context, agent *hub.Agent, key client.ObjectKey, id string) (*state, error) {
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	sealed, err := agent.Handover(ctx)
	if err != nil {
		return nil, err
	}
	return s.open(sealed, key, id)
}

func (s *Server) unfinished(ctx context.Context, key client.ObjectKey) ([]v1.Operation, error) {
	var list v1.OperationList
	err := s.Store.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingFields{v1.ClusterNameField: key.Name})
	return slices.DeleteFunc(list.Items, func(o v1.Operation) bool { return o.Status.Phase.Ended() }), err
}

// cancelOperations ends those that the later server may have carried out. A second
// restore would lose data.
func (s *Server) cancelOperations(ctx context.Context, key client.ObjectKey) (names []string, err error) {
	operations, err := s.unfinished(ctx, key)
	if err != nil {
		return nil, err
	}
	for i := range operations {
		o, before := &operations[i], operations[i].DeepCopy()
		o.Status.Phase, o.Status.Message = v1.PhaseCancelled, "a newer state of the cluster was taken over, in which this may have been done already"
		controller.JudgeOperation(&o.Status, o.Generation)
		if err := s.Store.Status().Patch(ctx, o, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		names = append(names, o.Name)
	}
	return names, nil
}

// dropMachines forgets those that have left the cluster since. It touches no host, which
// may be another's by now: both finalizers go in one step. One that has yet to enrol is
// a wish of the user's, and stays.
func (s *Server) dropMachines(ctx context.Context, held, newer []v1.Machine) (names []string, err error) {
	for i := range held {
		m := &held[i]
		if m.ID() == "" || slices.ContainsFunc(newer, same(m)) {
			continue
		}
		err := s.Store.Delete(ctx, m, client.Preconditions{UID: &m.UID})
		if err == nil {
			err = s.Store.Patch(ctx, m, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, m.UID)))
		}
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		names = append(names, m.Name)
	}
	return names, nil
}
