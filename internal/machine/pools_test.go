package machine_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/machine"
)

// drawCluster draws from few names, so that two draws have much in common.
func drawCluster(t *rapid.T) *v1.Cluster {
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}, Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{}}}
	marks := rapid.SampledFrom([]v1.NodeMarks{{}, {Labels: map[string]string{"k": "v"}}, {Taints: []v1.Taint{{Key: "k", Effect: "NoSchedule"}}}})
	numbers := rapid.Permutation([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}).Draw(t, "hosts")
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(t, "pools") {
		pool := v1.Pool{Name: name, Roles: v1.Roles{rapid.SampledFrom([]v1.Role{v1.RoleEtcd, v1.RoleWorker}).Draw(t, "role")}, NodeMarks: marks.Draw(t, "marks")}
		source := rapid.SampledFrom([]string{"count", "local", "ssh"}).Draw(t, "source")
		switch source {
		case "count":
			pool.Local, pool.Count = &v1.LocalPool{}, new(rapid.Int32Range(0, 3).Draw(t, "count"))
		case "local":
			pool.Local = &v1.LocalPool{}
		case "ssh":
			pool.SSH = &v1.SSHPool{}
		}
		for n := rapid.IntRange(1, 3).Draw(t, "size"); n > 0 && source != "count"; n, numbers = n-1, numbers[1:] {
			var host v1.Host
			if rapid.Bool().Draw(t, "named") {
				host = v1.Host{Name: fmt.Sprint("h", numbers[0]), NodeMarks: marks.Draw(t, "marks")}
			}
			if pool.SSH != nil {
				pool.SSH.Hosts = append(pool.SSH.Hosts, v1.SSHHost{Host: host, SSHAddress: v1.SSHAddress{SSHEndpoint: v1.SSHEndpoint{Address: fmt.Sprint("192.0.2.", numbers[0])}}})
			} else {
				pool.Local.Hosts = append(pool.Local.Hosts, host)
			}
		}
		cluster.Spec.SelfManaged.Pools = append(cluster.Spec.SelfManaged.Pools, pool)
	}
	return cluster
}

// apply makes changes as the store would: a name that is taken is refused.
func apply(machines []v1.Machine, changes machine.Changes) []v1.Machine {
	named := func(m *v1.Machine) func(v1.Machine) bool {
		return func(other v1.Machine) bool { return other.Name == m.Name }
	}
	for _, m := range changes.Create {
		if !slices.ContainsFunc(machines, named(m)) {
			machines = append(machines, *m)
		}
	}
	for _, m := range changes.Update {
		machines[slices.IndexFunc(machines, named(m))] = *m
	}
	for _, m := range changes.Delete {
		machines = slices.DeleteFunc(machines, named(m))
	}
	return machines
}

func settled(cluster *v1.Cluster) []v1.Machine { return apply(nil, machine.Plan(cluster, nil)) }

func TestPlanConverges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, cluster := settled(drawCluster(t)), drawCluster(t)
		for range 2 { // a name may have to be freed before it is used again
			machines = apply(machines, machine.Plan(cluster, machines))
		}
		size := 0
		for _, pool := range cluster.Spec.SelfManaged.Pools {
			size += pool.Size()
		}
		slices.SortFunc(machines, func(a, b v1.Machine) int { return strings.Compare(a.Name, b.Name) })
		if len(machines) != size || size > 0 && !reflect.DeepEqual(machines, settled(cluster)) {
			t.Fatalf("got %+v, want the %d of a fresh start", machines, size)
		}
		for _, m := range machines {
			if m.Spec.Local != nil {
				m.Spec.Local.Stopped = true // the user's own choice
			}
		}
		if changes := machine.Plan(cluster, machines); !reflect.DeepEqual(changes, machine.Changes{}) {
			t.Fatalf("still to do: %+v", changes)
		}
	})
}

func TestRemovingAHostLeavesTheOthersAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster := drawCluster(t)
		machines := settled(cluster)
		for p, pool := range cluster.Spec.SelfManaged.Pools {
			for i := 0; pool.Count == nil && pool.Size() > 1 && i < pool.Size(); i++ {
				smaller := cluster.DeepCopy()
				var gone v1.Host
				if pool := smaller.Spec.SelfManaged.Pools[p]; pool.SSH != nil {
					gone = pool.SSH.Hosts[i].Host
					pool.SSH.Hosts = slices.Delete(pool.SSH.Hosts, i, i+1)
				} else {
					gone = pool.Local.Hosts[i]
					pool.Local.Hosts = slices.Delete(pool.Local.Hosts, i, i+1)
				}
				changes := machine.Plan(smaller, machines)
				if len(changes.Create)+len(changes.Update) > 0 || len(changes.Delete) != 1 || changes.Delete[0].Spec.NodeName != gone.Name ||
					pool.SSH != nil && changes.Delete[0].Spec.SSH.Address != pool.SSH.Hosts[i].Address {
					t.Fatalf("removing host %d of pool %s gives %+v", i, pool.Name, changes)
				}
			}
		}
	})
}

func TestUsersMachineIsNeverTouched(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, own := settled(drawCluster(t)), map[string]bool{}
		for _, m := range machines {
			if own[m.Name] = rapid.Bool().Draw(t, "the user's"); own[m.Name] {
				delete(m.Labels, v1.LabelPool)
			}
		}
		changes := machine.Plan(drawCluster(t), machines)
		for _, m := range slices.Concat(changes.Update, changes.Delete) {
			if own[m.Name] {
				t.Fatalf("%s is touched", m.Name)
			}
		}
	})
}

func onePool(pool v1.Pool) *v1.Cluster {
	cluster := &v1.Cluster{Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{Pools: []v1.Pool{pool}}}}
	cluster.Name = "c"
	return cluster
}

func TestAReplacementArrivesFirst(t *testing.T) {
	machines, renamed := settled(onePool(v1.Pool{Name: "old", Local: &v1.LocalPool{}})), onePool(v1.Pool{Name: "new", Local: &v1.LocalPool{}})
	machines[0].Status.KubernetesVersion = "v1.37.0"
	for range 2 {
		if machines = apply(machines, machine.Plan(renamed, machines)); len(machines) != 2 {
			t.Fatalf("the old machine must stay until the new one is a Node: %+v", machines)
		}
	}
	machines[1].Status.KubernetesVersion = "v1.37.0"
	if changes := machine.Plan(renamed, machines); len(changes.Delete) != 1 || changes.Delete[0].Name != "c-old-1" {
		t.Errorf("got %+v", changes)
	}
}

// The engine lets no live member leave while a pool is pending, so a pool that
// was pending until one had left would wait for ever.
func TestAPoolIsNotPendingOnItsOwnLeavingMachine(t *testing.T) {
	cluster := onePool(v1.Pool{Name: "etcd", Local: &v1.LocalPool{}})
	machines := settled(cluster)
	machines[0].DeletionTimestamp = new(metav1.Now())
	if changes := machine.Plan(cluster, machines); !reflect.DeepEqual(changes, machine.Changes{}) {
		t.Errorf("got %+v", changes)
	}
}

func TestANamedHostMovesBetweenPoolsUnlessItsRolesChange(t *testing.T) {
	in := func(pool string, role v1.Role) *v1.Cluster {
		return onePool(v1.Pool{Name: pool, Roles: v1.Roles{role}, Local: &v1.LocalPool{Hosts: []v1.Host{{Name: "a"}}}})
	}
	old := in("one", v1.RoleEtcd)
	if changes := machine.Plan(in("two", v1.RoleEtcd), settled(old)); len(changes.Delete) > 0 || changes.Update[0].Labels[v1.LabelPool] != "two" {
		t.Errorf("got %+v", changes)
	}
	if same, other := machine.Remade(in("two", v1.RoleEtcd), old), machine.Remade(in("two", v1.RoleWorker), old); len(same) > 0 || !slices.Equal(other, []string{"c-a"}) {
		t.Errorf("remade: %v with the same roles, %v with others", same, other)
	}
}
