package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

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

// RemoveMachine asks for a machine to leave its cluster. With force it is not
// drained, and a host that cannot be cleaned is left as it is.
func (c *Client) RemoveMachine(ctx context.Context, m *v1.Machine, force bool) error {
	view, err := c.View(ctx, Key{Namespace: m.Namespace, Name: m.Spec.ClusterName})
	if err != nil {
		return err
	}
	if err := view.canSpare(m); err != nil {
		return err
	}
	if err := c.force(ctx, m, force); err != nil {
		return err
	}
	return plain(kube.IgnoreNotFound(c.store.Delete(ctx, m, kube.Preconditions{UID: &m.UID})))
}

// canSpare refuses a removal that the engine would not carry out, since a deletion
// cannot be taken back.
func (v View) canSpare(m *v1.Machine) error {
	if v.Cluster == nil || v.Cluster.DeletionTimestamp != nil || m.DeletionTimestamp != nil || m.ID() == "" {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(v.Machines), func(other v1.Machine) bool { return other.Name == m.Name || other.DeletionTimestamp != nil })
	for _, role := range []v1.Role{v1.RoleEtcd, v1.RoleControlPlane} {
		if m.Spec.Roles.Has(role) && !slices.ContainsFunc(others, func(other v1.Machine) bool { return other.Spec.Roles.Has(role) }) {
			return fmt.Errorf("machine %s is the last of cluster %s with the %s role: add another first, or delete the cluster", m.Name, m.Spec.ClusterName, role)
		}
	}
	voters := v.Cluster.Status.EtcdMembers
	var down []string
	for _, name := range voters {
		if other := v.machine(name); name != m.Name && (other == nil || !slices.ContainsFunc(other.Status.Components, func(c v1.ComponentStatus) bool {
			return c.Name == protocol.Etcd && c.State == string(protocol.Ready)
		})) {
			down = append(down, name)
		}
	}
	if rest := len(voters) - 1; slices.Contains(voters, m.Name) && len(down) > 0 && rest-len(down) <= rest/2 {
		return fmt.Errorf("etcd would have no quorum without machine %s, since it does not work on %s: bring that back, or remove it first", m.Name, strings.Join(down, ", "))
	}
	return nil
}

// SetDrained keeps a machine's pods off it, or lets them back.
func (c *Client) SetDrained(ctx context.Context, m *v1.Machine, drained bool) error {
	return plain(c.store.Patch(ctx, m, mergePatch(`{"spec":{"drained":%t}}`, drained)))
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
