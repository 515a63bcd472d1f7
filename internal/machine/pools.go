// Package machine says which Machines a cluster's pools ask for. Its
// subpackages are where hosts come from.
package machine

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// Changes are the writes that would make a cluster's Machines match its pools.
type Changes struct {
	Create, Update, Delete []*v1.Machine
	// Pools names, in order, the pools that do not match yet.
	Pools []string
}

// Plan compares a cluster's pools with its Machines. One that a user added
// belongs to no pool, and is left alone.
func Plan(cluster *v1.Cluster, machines []v1.Machine) Changes {
	var changes Changes
	pools, wanted := map[string]bool{}, map[string]*v1.Machine{}
	for _, pool := range cluster.Spec.SelfManaged.Pools {
		for _, m := range OfPool(cluster, &pool) {
			wanted[m.Name] = m
		}
	}
	for _, have := range machines {
		pool, want := have.Labels[v1.LabelPool], wanted[have.Name]
		if want != nil && have.Spec.Local != nil && want.Spec.Local != nil {
			want.Spec.Local.Stopped = have.Spec.Local.Stopped // the user's, not the pool's
		}
		switch {
		case pool == "":
			continue // if a pool wants its name, creating that one says so
		case have.DeletionTimestamp != nil:
			if want != nil {
				pools[want.Labels[v1.LabelPool]] = true
			}
		case want == nil || !sameHost(want, &have):
			changes.Delete, pools[pool] = append(changes.Delete, have.DeepCopy()), true
		case !equality.Semantic.DeepEqual(want.Spec, have.Spec):
			update := have.DeepCopy()
			update.Spec = want.Spec
			changes.Update, pools[pool] = append(changes.Update, update), true
		}
		delete(wanted, have.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		changes.Create, pools[wanted[name].Labels[v1.LabelPool]] = append(changes.Create, wanted[name]), true
	}
	changes.Pools = slices.Sorted(maps.Keys(pools))
	return changes
}

// sameHost reports whether have can become want in place.
func sameHost(want, have *v1.Machine) bool {
	return want.Labels[v1.LabelPool] == have.Labels[v1.LabelPool] && want.Spec.NodeName == have.Spec.NodeName &&
		(want.Spec.Local == nil) == (have.Spec.Local == nil) &&
		slices.Equal(slices.Sorted(slices.Values(want.Spec.Roles)), slices.Sorted(slices.Values(have.Spec.Roles)))
}

// OfPool returns the Machines that a pool, which has a source, asks for.
func OfPool(cluster *v1.Cluster, pool *v1.Pool) []*v1.Machine {
	var machines []*v1.Machine
	for i, number := 0, 1; i < pool.Size(); i++ {
		m := ofPool(cluster, pool, i, number)
		if machines = append(machines, m); m.Spec.NodeName == "" {
			number++
		}
	}
	return machines
}

// ofPool returns a pool's ith Machine. A listed host's name does not depend on
// its place in the list, so that removing one leaves the others alone. A local
// one with no name takes number, which counts only its like.
func ofPool(cluster *v1.Cluster, pool *v1.Pool, i, number int) *v1.Machine {
	m := &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Labels: map[string]string{v1.LabelCluster: cluster.Name, v1.LabelPool: pool.Name},
			Finalizers: []string{v1.FinalizerMember, v1.FinalizerHost},
		},
		Spec: v1.MachineSpec{ClusterName: cluster.Name, Roles: pool.Roles},
	}
	var host v1.Host
	suffix := strconv.Itoa(number)
	if pool.SSH != nil {
		entry := pool.SSH.Hosts[i]
		host, suffix = entry.Host, protocol.Hash(entry.Address)[:10]
		m.Spec.SSH = &v1.SSHMachine{SSHLogin: pool.SSH.SSHLogin, SSHAddress: entry.SSHAddress}
	} else {
		m.Spec.Local = &v1.LocalMachine{LocalSettings: pool.Local.LocalSettings}
		if len(pool.Local.Hosts) > 0 {
			host = pool.Local.Hosts[i]
		}
	}
	if m.Name = cluster.Name + "-" + pool.Name + "-" + suffix; host.Name != "" {
		m.Name, m.Spec.NodeName = cluster.Name+"-"+host.Name, host.Name
	}

	m.Spec.Labels = map[string]string{}
	maps.Copy(m.Spec.Labels, pool.Labels)
	maps.Copy(m.Spec.Labels, host.Labels)
	m.Spec.Taints = slices.Concat(slices.DeleteFunc(slices.Clone(pool.Taints), func(t v1.Taint) bool {
		return slices.ContainsFunc(host.Taints, t.Matches)
	}), host.Taints)
	return m
}

// LocalID names a local Machine's host. The hash keeps it unique once cut to a
// length that suits a file name.
func LocalID(m *v1.Machine) string {
	id := m.Namespace + "_" + m.Name
	if len(id) > 120 {
		return id[:95] + "_" + protocol.Hash(id)
	}
	return id
}
