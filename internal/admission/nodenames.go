package admission

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// NodeNames knows which Machines may have a Node's name. The store has no index for that, and
// takes 40 ms to search 10,000. It is only for a Webhook that admits every Machine of its store.
type NodeNames struct {
	cache client.Reader
	// admitted has the name of the last Machine that was let have a nodeName, for as long as the cache may lag.
	admitted *cache.Expiring
}

// NewNodeNames needs a cache that can list Machines by v1.ClusterNameField.
func NewNodeNames(machines client.Reader) *NodeNames {
	return &NodeNames{cache: machines, admitted: cache.NewExpiring()}
}

const cacheLag, cacheWait = 5 * time.Minute, 200 * time.Millisecond

func nodeOf(m *v1.Machine) [3]string { return [3]string{m.Namespace, m.Spec.ClusterName, m.NodeName()} }

// holders returns false if it cannot say, as before the cache has synced.
func (n *NodeNames) holders(ctx context.Context, m *v1.Machine) (names sets.Set[string], known bool) {
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	var machines v1.MachineList
	if n == nil || n.cache.List(ctx, &machines, client.InNamespace(m.Namespace), client.MatchingFields{v1.ClusterNameField: m.Spec.ClusterName}, client.UnsafeDisableDeepCopy) != nil {
		return nil, false
	}
	names = sets.New[string]()
	for i := range machines.Items {
		if other := &machines.Items[i]; other.NodeName() == m.NodeName() {
			names.Insert(other.Name)
		}
	}
	if name, found := n.admitted.Get(nodeOf(m)); found {
		names.Insert(name.(string))
	}
	return names, true
}

// mayHoldNodeName names the Machines that are worth reading.
func (w Webhook) mayHoldNodeName(ctx context.Context, m *v1.Machine) (sets.Set[string], error) {
	if names, known := w.NodeNames.holders(ctx, m); known {
		return names, nil
	}
	var machines v1.MachineList
	err := w.Reader.List(ctx, &machines, client.InNamespace(m.Namespace), client.MatchingFields{v1.ClusterNameField: m.Spec.ClusterName, "spec.nodeName": m.NodeName()})
	names := sets.New[string]()
	for i := range machines.Items {
		names.Insert(machines.Items[i].Name)
	}
	if isName(m.NodeName()) { // one with no nodeName goes by its own
		names.Insert(m.NodeName())
	}
	return names, err
}

// checkNodeNameFree counts Machines that are being deleted, since their Nodes
// may still exist. Two creations at the same moment can both pass.
func (w Webhook) checkNodeNameFree(ctx context.Context, r *Report, m *v1.Machine) error {
	names, err := w.mayHoldNodeName(ctx, m)
	if err != nil && !notServed(err) {
		return fmt.Errorf("reading the machines of cluster %s: %w", m.Spec.ClusterName, err)
	}
	// A Machine of the same name gets the store's own AlreadyExists.
	for _, name := range sets.List(names.Delete(m.Name)) {
		var other v1.Machine
		if err := w.Reader.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: name}, &other); err != nil && !notServed(err) {
			return fmt.Errorf("reading machine %s: %w", name, err)
		} else if err == nil && nodeOf(&other) == nodeOf(m) {
			r.Errors = append(r.Errors, NodeNameTaken(m, name))
			return nil
		}
	}
	if w.NodeNames != nil {
		w.NodeNames.admitted.Set(nodeOf(m), m.Name, cacheLag)
	}
	return nil
}

// NodeNameTaken is the error for a Machine whose Node would have the same name
// as that of another Machine of its cluster.
func NodeNameTaken(m *v1.Machine, other string) Finding {
	return Finding{specPath.Child("nodeName").String(),
		fmt.Sprintf("machine %s of cluster %s already has the node name %s; set another nodeName", other, m.Spec.ClusterName, brief(m.NodeName()))}
}
