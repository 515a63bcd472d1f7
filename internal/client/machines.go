package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// AddMachine adds a local machine outside any pool. With no name, it takes the
// first free one of CLUSTER-1, CLUSTER-2 and so on.
func (c *Client) AddMachine(ctx context.Context, cluster Key, name string, roles v1.Roles) (Key, error) {
	if _, err := c.Cluster(ctx, cluster); err != nil {
		return Key{}, err
	}
	var taken v1.MachineList
	if err := c.store.List(ctx, &taken, kube.InNamespace(cluster.Namespace)); err != nil {
		return Key{}, err
	}
	for n := 1; name == ""; n++ {
		if next := cluster.Name + "-" + strconv.Itoa(n); !slices.ContainsFunc(taken.Items, func(m v1.Machine) bool { return m.Name == next }) {
			name = next
		}
	}
	m := &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name, Labels: map[string]string{v1.LabelCluster: cluster.Name}},
		Spec:       v1.MachineSpec{ClusterName: cluster.Name, Roles: roles, Local: &v1.LocalMachine{}},
	}
	return kube.ObjectKeyFromObject(m), plain(c.store.Create(ctx, m))
}

// RemoveMachine asks for a machine to leave its cluster. A deletion cannot be
// taken back, so one that the engine would refuse for good is refused here.
func (c *Client) RemoveMachine(ctx context.Context, m *v1.Machine) error {
	machines, err := c.Machines(ctx, Key{Namespace: m.Namespace, Name: m.Spec.ClusterName})
	if err != nil {
		return err
	}
	for _, role := range []v1.Role{v1.RoleEtcd, v1.RoleControlPlane} {
		if m.ID() != "" && m.Spec.Roles.Has(role) && !slices.ContainsFunc(machines, func(other v1.Machine) bool {
			return other.Name != m.Name && other.DeletionTimestamp == nil && other.Spec.Roles.Has(role)
		}) {
			return fmt.Errorf("machine %s is the last of cluster %s with the %s role: add another first, or delete the cluster", m.Name, m.Spec.ClusterName, role)
		}
	}
	return plain(c.store.Delete(ctx, m, kube.Preconditions{UID: &m.UID}))
}

// SetStopped powers a local machine off or on.
func (c *Client) SetStopped(ctx context.Context, m *v1.Machine, stopped bool) error {
	if m.Spec.Local == nil {
		return fmt.Errorf("machine %s is not local, so Stockman has no switch for it", m.Name)
	}
	return plain(c.store.Patch(ctx, m, mergePatch(`{"spec":{"local":{"stopped":%t}}}`, stopped)))
}

// Log streams the last lines of a process's log, or of the agent's if process
// is empty.
func (c *Client) Log(ctx context.Context, m *v1.Machine, process string, lines int, follow bool) (io.ReadCloser, error) {
	return c.call(ctx, protocol.RouteMachineLog, nil, func(r *http.Request) {
		about(m)(r)
		r.URL.RawQuery = url.Values{"process": {process}, "lines": {strconv.Itoa(lines)}, "follow": {strconv.FormatBool(follow)}}.Encode()
	})
}
