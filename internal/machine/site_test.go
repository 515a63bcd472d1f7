package machine_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/protocol"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// site stands in for the store and the other controllers, for cluster c.
type site struct {
	machine.Surroundings
	t        rapid.TB
	cluster  *v1.Cluster
	machines []v1.Machine
}

func newSite(t rapid.TB, pools string) *site {
	s := &site{t: t, cluster: &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}}}
	s.Now, s.Started = epoch, epoch
	s.cluster.Status.Conditions = []metav1.Condition{{Type: v1.ConditionAvailable, Status: metav1.ConditionTrue}}
	return s.pools(pools)
}

func (s *site) pools(text string) *site {
	s.cluster.Spec.SelfManaged = &v1.SelfManaged{}
	s.read("["+text+"]", &s.cluster.Spec.SelfManaged.Pools)
	return s
}

// template sets the spec of MachineTemplate t.
func (s *site) template(text string) *site {
	s.Templates = []v1.MachineTemplate{{ObjectMeta: metav1.ObjectMeta{Name: "t"}}}
	s.read(text, &s.Templates[0].Spec)
	return s
}

func (s *site) read(text string, into any) {
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) machine(name string) *v1.Machine {
	return &s.machines[slices.IndexFunc(s.machines, func(m v1.Machine) bool { return m.Name == name })]
}

func (s *site) plan() machine.Changes {
	before := (&v1.MachineList{Items: s.machines}).DeepCopy().Items
	changes := s.Plan(s.cluster, s.machines)
	if !cmp.Equal(before, s.machines) {
		s.t.Fatal("Plan changed its input")
	}
	return changes
}

// step plans once, and writes the changes. A deleted Machine lingers.
func (s *site) step() machine.Changes {
	changes := s.plan()
	for _, c := range changes.Create {
		for _, m := range s.machines {
			if m.Name == c.Name || m.NodeName() == c.NodeName() || m.Spec.SSH != nil && c.Spec.SSH != nil && m.Spec.SSH.Address == c.Spec.SSH.Address {
				s.t.Fatalf("%s has the name or host of %s", c.Name, m.Name)
			}
		}
		s.machines = append(s.machines, *c.DeepCopy())
	}
	for _, c := range changes.Update {
		*s.machine(c.Name) = *c.Machine
	}
	for _, c := range changes.Delete {
		s.machine(c.Name).DeletionTimestamp = &metav1.Time{Time: s.Now}
	}
	return changes
}

// advance makes Nodes of new Machines, and lets deleted ones go.
func (s *site) advance() *site {
	s.machines = slices.DeleteFunc(s.machines, func(m v1.Machine) bool { return m.DeletionTimestamp != nil })
	s.cluster.Status.EtcdMembers = nil
	for _, m := range s.machines {
		if m.Status.KubernetesVersion == "" {
			s.set(m.Name, "")
		}
		if m.Spec.Roles.Has(v1.RoleEtcd) {
			s.cluster.Status.EtcdMembers = append(s.cluster.Status.EtcdMembers, m.Name)
		}
	}
	return s
}

func (s *site) settle() *site {
	for range 30 {
		if changes := s.advance().step(); len(changes.Pools) == 0 {
			return s
		}
	}
	s.t.Fatalf("no end to it: %s", summary(s.plan()))
	return s
}

// set gives a machine the status of a Node that waits for reason, or is Ready.
func (s *site) set(name string, reason engine.Reason) {
	m := s.machine(name)
	ready := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: string(reason), LastTransitionTime: metav1.NewTime(s.Now)}
	if whyNot := m.Status.Conditions; len(whyNot) > 0 && whyNot[0].Status == metav1.ConditionFalse {
		ready.LastTransitionTime = whyNot[0].LastTransitionTime
	}
	m.Status = v1.MachineStatus{KubernetesVersion: "v1.37.0", Identity: &v1.MachineIdentity{ID: name}}
	switch reason {
	case engine.AwaitingAgent:
		ready.Status = metav1.ConditionUnknown
	case engine.AgentAway, engine.MachineStopped:
	case "":
		ready.Status = metav1.ConditionTrue
		fallthrough
	default:
		m.Status.Components = []v1.ComponentStatus{{Name: protocol.Etcd, State: string(protocol.Ready)}, {Name: protocol.APIServer, State: string(protocol.Ready)}}
	}
	m.Status.Conditions = []metav1.Condition{ready}
	waits := slices.DeleteFunc(s.cluster.Status.WaitingFor, func(w v1.Wait) bool { return w.Object == v1.MachineObject(name) })
	if s.cluster.Status.WaitingFor = waits; reason != "" {
		s.cluster.Status.WaitingFor = append(s.cluster.Status.WaitingFor, v1.Wait{Reason: string(reason), Object: v1.MachineObject(name), Since: metav1.NewTime(s.Now)})
	}
}

// summary lists creations as +NAME, updates as ~NAME, deletions as -NAME, and held ones as ?NAME.
func summary(c machine.Changes) string {
	var words []string
	for i, list := range [][]machine.Change{c.Create, c.Update, c.Delete, c.Held} {
		for _, change := range list {
			words = append(words, fmt.Sprintf("%c%s", "+~-?"[i], change.Name))
		}
	}
	return strings.Join(words, " ")
}

// want takes a step, which must have this summary and one problem for each part.
func (s *site) want(want string, problems ...string) machine.Changes {
	s.t.Helper()
	changes := s.step()
	if got := summary(changes); got != want || len(changes.Problems) != len(problems) {
		s.t.Fatalf("got %q with problems %q; want %q with %q", got, changes.Problems, want, problems)
	}
	for i, part := range problems {
		if !strings.Contains(changes.Problems[i], part) {
			s.t.Errorf("want %q in %q", part, changes.Problems[i])
		}
	}
	if writes := strings.ContainsAny(" "+want, "+~") || strings.Contains(" "+want, " -"); writes != (len(changes.Pools) > 0) {
		s.t.Errorf("%q leaves pools %q pending", want, changes.Pools)
	}
	return changes
}

func zone(m *v1.Machine) string { return m.Spec.Labels[corev1.LabelTopologyZone] }
