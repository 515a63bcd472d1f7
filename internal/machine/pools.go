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
//
// Nothing in service is deleted while a pool's new machine has yet to become a
// Node, since that may be its replacement. Neither such a held machine, nor a
// name that is still being freed, makes a pool pending: each has a wait of its
// own, and the engine holds back work for a pending pool that they need done.
func Plan(cluster *v1.Cluster, machines []v1.Machine) Changes {
	var changes Changes
	var unwanted []*v1.Machine
	pools, wanted, arriving := map[string]bool{}, ofPools(cluster), false
	for _, have := range machines {
		want := wanted[have.Name]
		if want != nil && have.Spec.Local != nil && want.Spec.Local != nil {
			want.Spec.Local.Stopped = have.Spec.Local.Stopped // the user's, not the pool's
		}
		switch {
		case poolOf(&have) == "":
			continue // if a pool wants its name, creating that one says so
		case have.DeletionTimestamp != nil:
		case want == nil || !sameHost(want, &have):
			unwanted = append(unwanted, have.DeepCopy())
		default:
			arriving = arriving || !inService(&have)
			if poolOf(want) != poolOf(&have) || !equality.Semantic.DeepEqual(want.Spec, have.Spec) {
				update := have.DeepCopy()
				update.Spec, update.Labels[v1.LabelPool] = want.Spec, poolOf(want)
				changes.Update, pools[poolOf(want)] = append(changes.Update, update), true
			}
		}
		delete(wanted, have.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		changes.Create, pools[poolOf(wanted[name])], arriving = append(changes.Create, wanted[name]), true, true
	}
	for _, m := range unwanted {
		if !arriving || !inService(m) {
			changes.Delete, pools[poolOf(m)] = append(changes.Delete, m), true
		}
	}
	changes.Pools = slices.Sorted(maps.Keys(pools))
	return changes
}

func poolOf(m *v1.Machine) string { return m.Labels[v1.LabelPool] }

// inService reports whether a machine has ever been a Node.
func inService(m *v1.Machine) bool { return m.Status.KubernetesVersion != "" }

// Remade names the Machines that both specs ask for, but that cannot become
// what the new one says in place.
func Remade(cluster, old *v1.Cluster) []string {
	var names []string
	had := ofPools(old)
	for name, want := range ofPools(cluster) {
		if had[name] != nil && !sameHost(want, had[name]) {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// sameHost reports whether have can become want in place.
func sameHost(want, have *v1.Machine) bool {
	return want.Spec.NodeName == have.Spec.NodeName && (want.Spec.Local == nil) == (have.Spec.Local == nil) &&
		slices.Equal(slices.Sorted(slices.Values(want.Spec.Roles)), slices.Sorted(slices.Values(have.Spec.Roles)))
}

func ofPools(cluster *v1.Cluster) map[string]*v1.Machine {
	wanted := map[string]*v1.Machine{}
	for _, pool := range cluster.Spec.SelfManaged.Pools {
		for _, m := range OfPool(cluster, &pool) {
			wanted[m.Name] = m
		}
	}
	return wanted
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
		m.Spec.SSH = pool.SSH.Machine(&entry)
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
