package enrol_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "stockman.dev/stockman/api/v1"
)

var edge = v1.Pool{
	Name: "edge", Roles: v1.Roles{v1.RoleWorker}, Join: &v1.JoinSource{HostSettings: v1.HostSettings{SkipPackages: true}},
	NodeMarks: v1.NodeMarks{Labels: map[string]string{"site": "edge"}, Taints: []v1.Taint{{Key: "edge", Effect: "NoSchedule"}}},
}

// newJoin is a scene whose request names the node "a" and no Machine.
func newJoin(t *testing.T, change func(*scene)) *scene {
	s := newScene(t, func(s *scene) {
		s.request.Machine, s.request.NodeName = "", "a"
		change(s)
	})
	s.must(s.Client.Create(t.Context(), &v1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "prod"}, Spec: v1.ClusterSpec{SelfManaged: &v1.SelfManaged{Pools: []v1.Pool{edge}}},
	}))
	s.Client = interceptor.NewClient(s.Client.(client.WithWatch), interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			if o.GetName() == "prod-refused" {
				return apierrors.NewBadRequest("admission says no")
			}
			o.SetUID(types.UID(rand.Text()))
			return c.Create(ctx, o, options...)
		},
	})
	return s
}

// made returns the Machines that joining has made.
func (s *scene) made() []v1.Machine {
	var list v1.MachineList
	s.must(s.Client.List(s.Context(), &list, client.HasLabels{v1.LabelCluster}))
	return list.Items
}

func TestJoiningMakesOneMachineOfThePool(t *testing.T) {
	s := newJoin(t, func(s *scene) { s.token.Spec.PoolName = "edge" })
	proof := s.newProof()
	for range 2 {
		if answer, err := s.Enrol(t.Context(), s.request, proof, s.now); err != nil || answer.Machine != "prod-a" || answer.Cluster != "prod" {
			t.Fatalf("got %+v, %v", answer, err)
		}
	}
	want := v1.MachineSpec{ClusterName: "prod", NodeName: "a", Roles: edge.Roles, NodeMarks: edge.NodeMarks, Join: edge.Join}
	if made := s.made(); len(made) != 1 || !reflect.DeepEqual(made[0].Spec, want) || made[0].Labels[v1.LabelPool] != "edge" || len(made[0].Finalizers) != 2 {
		t.Errorf("it made %+v", made)
	}
	s.request.NodeName = "b"
	_, err := s.enrol(proof)
	s.refused(err, "this host is machine prod-a")
	_, err = s.enrol(s.newProof())
	s.refused(err, "used up")
}

func TestACacheThatIsBehindGivesNoKeyASecondMachine(t *testing.T) {
	s := newJoin(t, func(s *scene) { s.machine.Spec.NodeName, s.token.Spec.Uses = "a", 2 })
	s.Cache = newScene(t, func(*scene) {}).Client
	proof := s.newProof()
	s.parse(s.enrol(proof))
	s.request.NodeName = "b"
	_, err := s.enrol(proof)
	s.verdict(err, "this host is machine m")
}

func TestAHostChoosesAmongItsTokensRoles(t *testing.T) {
	s := newJoin(t, func(s *scene) {
		s.token.Spec.Roles, s.request.Roles = v1.Roles{v1.RoleEtcd, v1.RoleControlPlane, v1.RoleWorker}, "etcd,worker"
	})
	_, err := s.enrol(s.newProof())
	if made := s.made(); err != nil || len(made) != 1 || !reflect.DeepEqual(made[0].Spec.Roles, v1.Roles{v1.RoleEtcd, v1.RoleWorker}) {
		t.Errorf("it made %+v, %v", made, err)
	}
}

func TestARefusedJoinChangesNothing(t *testing.T) {
	for _, c := range []struct {
		name, want string
		change     func(*scene)
	}{
		{"a wrong secret", "not valid", func(s *scene) { s.request.Token += "A" }},
		{"no node name", "--name", func(s *scene) { s.request.NodeName = "" }},
		{"a path for a name", "--name", func(s *scene) { s.request.NodeName = "../a" }},
		{"another machine's token", "not for this machine", func(s *scene) { s.token.Spec.MachineName = "prod-a" }},
		{"no cluster", "deleted", func(s *scene) { s.token.Spec.ClusterName = "test" }},
		{"a role that the token lacks", "roles", func(s *scene) { s.token.Spec.Roles, s.request.Roles = v1.Roles{v1.RoleWorker}, "etcd" }},
		{"a Machine that admission refuses", "admission says no", func(s *scene) { s.request.NodeName = "refused" }},
		{"no pool", "no join pool", func(s *scene) { s.token.Spec.PoolName = "other" }},
		{"a pool with other roles by now", "roles", func(s *scene) { s.token.Spec.PoolName, s.token.Spec.Roles = "edge", v1.Roles{v1.RoleEtcd} }},
		{"another cluster's machine of that name", "--name", func(s *scene) { s.machine.Name, s.machine.Spec.ClusterName = "prod-a", "test" }},
		{"an ssh machine's node", "not for this machine", func(s *scene) {
			s.machine.Spec.NodeName, s.machine.Spec.Join, s.machine.Spec.SSH = "a", nil, &v1.SSHMachine{}
		}},
		{"a waiting machine with more roles", "roles", func(s *scene) { s.machine.Spec.NodeName, s.machine.Spec.Roles = "a", v1.Roles{v1.RoleEtcd} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newJoin(t, c.change)
			_, err := s.enrol(s.newProof())
			s.verdict(err, c.want)
			if s.reload(); s.machine.ID() != "" || len(s.token.Status.UsedBy) > 0 || len(s.made()) > 0 {
				t.Error("a refusal changed the store")
			}
		})
	}
}

func TestAWaitingMachineIsClaimedByItsNodeName(t *testing.T) {
	s := newJoin(t, func(s *scene) { s.machine.Spec.NodeName = "a" })
	s.parse(s.enrol(s.newProof()))
	if s.reload(); s.machine.ID() == "" || len(s.made()) > 0 {
		t.Errorf("it is %+v, beside %+v", s.machine, s.made())
	}
}

func TestARemovedMachinesNameJoinsAgain(t *testing.T) {
	s := newJoin(t, func(s *scene) { s.token.Spec.Uses = 2 })
	old, wiped := s.newProof(), s.newProof()
	cert := s.parse(s.enrol(old))
	_, err := s.enrol(wiped)
	s.refused(err, "stockman machine remove prod-a")

	first := &s.made()[0]
	first.Finalizers = nil
	s.must(errors.Join(s.Client.Update(t.Context(), first), s.Client.Delete(t.Context(), first)))
	s.parse(s.enrol(wiped))
	_, err = s.Recognise(t.Context(), cert, s.now)
	s.refused(err, "no longer machine")

	second := &s.made()[0]
	second.Finalizers = nil
	s.must(errors.Join(s.Client.Update(t.Context(), second), s.Client.Delete(t.Context(), second)))
	_, err = s.enrol(old)
	s.refused(err, "used up")
}

func TestJoiningResumesAfterACrashAtEachWrite(t *testing.T) {
	for writes := 0; ; writes++ {
		s := newJoin(t, func(*scene) {})
		sound, left, proof := s.Client, writes, s.newProof()
		write := func(do func() error) error {
			if left--; left < 0 {
				return errors.New("crashed")
			}
			return do()
		}
		s.Client = interceptor.NewClient(sound.(client.WithWatch), interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
				return write(func() error { return c.Create(ctx, o, options...) })
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
				return write(func() error { return c.Status().Update(ctx, o) })
			},
		})
		if _, err := s.enrol(proof); err == nil {
			return
		}
		s.Client = sound
		if s.reload(); len(s.made()) > len(s.token.Status.UsedBy) {
			t.Fatalf("after %d writes, a Machine has cost no use", writes)
		}
		s.parse(s.enrol(proof))
		s.reload()
		if made, uses := s.made(), s.token.Status.UsedBy; len(made) != 1 || len(uses) != 1 || uses[0].MachineUID != made[0].UID {
			t.Fatalf("after %d writes, there are %+v and %+v", writes, made, uses)
		}
	}
}

func TestHostsThatJoinAtOnceGetNoMoreThanTheUses(t *testing.T) {
	s := newJoin(t, func(s *scene) { s.token.Spec.Uses = 8 })
	var hosts sync.WaitGroup
	for i := range 12 {
		request, proof := s.request, s.newProof()
		request.NodeName = fmt.Sprint("host-", i)
		hosts.Go(func() {
			if _, err := s.Enrol(t.Context(), request, proof, s.now); err != nil {
				s.refused(err, "used up")
			}
		})
	}
	if hosts.Wait(); len(s.made()) != 8 {
		t.Errorf("it made %d machines", len(s.made()))
	}
}
