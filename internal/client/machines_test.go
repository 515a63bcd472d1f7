package client

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
)

func TestARemovalThatQuorumCannotBearIsRefused(t *testing.T) {
	// Each letter is a member, which works if it is a capital. The first is removed.
	for members, refusal := range map[string]string{
		"A": "is the last", "AB": "", "Ab": "no quorum", "ABC": "", "aBC": "", "ABc": "does not work on c", "abC": "no quorum", "ABCDe": "", "ABCde": "d, e",
	} {
		view := View{Cluster: &v1.Cluster{}}
		for name := range strings.SplitSeq(members, "") {
			m := v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.MachineSpec{Roles: v1.Roles{v1.RoleEtcd}}}
			if m.Status.Identity = (&v1.MachineIdentity{ID: name}); name == strings.ToUpper(name) {
				m.Status.Components = []v1.ComponentStatus{{Name: "etcd", State: "Ready"}}
			}
			view.Machines, view.Cluster.Status.EtcdMembers = append(view.Machines, m), append(view.Cluster.Status.EtcdMembers, name)
		}
		if err := view.canSpare(&view.Machines[0]); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", members, err, refusal)
		}
	}
}

func TestARemovalFailsOnlyOnceCleaningHas(t *testing.T) {
	for problem, fails := range map[string]bool{"": false, "host a is down": false, "its host cannot be cleaned: host a is down": true} {
		m := v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "a", DeletionTimestamp: new(metav1.Now())}, Status: v1.MachineStatus{HostProblem: problem}}
		if gone, err := MachineGone("a", "")(View{Machines: []v1.Machine{m}}); gone || (err != nil) != fails {
			t.Errorf("with the problem %q: %t, %v", problem, gone, err)
		}
	}
}
