package handover

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

// Origin is the server that an export is from.
type Origin struct {
	URL string `json:"url"`
	// Ticket keys the proof of a protocol.Summons.
	Ticket []byte `json:"ticket"`
}

// ticket is good for as long as the export has the cluster's latest state.
func (s *Server) ticket(rec *engine.Record) []byte { return mac(s.CA.Key, "ticket", rec.ID, rec.Epoch) }

func recoveryKeyOf(id string) client.ObjectKey {
	return client.ObjectKey{Namespace: v1.SystemNamespace, Name: "recovery-key." + id}
}

// Export pauses a cluster, and returns all that another server needs of it, in the order
// in which that one is to write it.
func (s *Server) Export(ctx context.Context, key client.ObjectKey) (*carry.Archive[Origin], error) {
	cluster, _, _, err := s.exportable(ctx, key)
	if err != nil {
		return nil, err
	}
	if err := s.patchSpec(ctx, cluster, `{"paused":true}`); err != nil {
		return nil, err
	}
	cluster, rec, machines, err := s.exportable(ctx, key)
	if err != nil {
		return nil, err
	}
	typed, err := s.drawnOn(ctx, cluster, machines, rec)
	if err != nil {
		return nil, err
	}
	// With its Machines and its record there first, the Cluster makes neither afresh.
	for i := range machines {
		typed = append(typed, lasting(&machines[i]))
	}
	if typed, err = s.existing(ctx, typed, record.Of(key).Key(), &corev1.Secret{}); err != nil {
		return nil, err
	}
	// Its add-ons stay out: a server that found them listed, with no Addon, would uninstall them.
	cluster.Status = v1.ClusterStatus{ID: rec.ID, KubernetesVersion: cluster.Status.KubernetesVersion, OCI: cluster.Status.OCI}
	typed = append(typed, cluster)
	// The Cluster owns its bastions' keys, which would draw it forward if they came before it.
	if typed, err = s.existing(ctx, typed, client.ObjectKey{Namespace: key.Namespace, Name: v1.BastionKeysName(key.Name)}, &corev1.ConfigMap{}); err != nil {
		return nil, err
	}
	// A recovery key with no Cluster would be deleted.
	if typed, err = s.existing(ctx, typed, recoveryKeyOf(rec.ID), &corev1.Secret{}); err != nil {
		return nil, err
	}
	objects, err := s.carried(typed...)
	return carry.New(carry.ClusterExport, Origin{URL: s.Home.Server, Ticket: s.ticket(rec)}, objects), err
}

func (s *Server) exportable(ctx context.Context, key client.ObjectKey) (*v1.Cluster, *engine.Record, []v1.Machine, error) {
	cluster, rec, err := s.load(ctx, key)
	if err != nil {
		return nil, nil, nil, err
	}
	machines, err := controller.Machines(ctx, s.Store, key)
	operations, listErr := s.unfinished(ctx, key)
	busy := slices.IndexFunc(machines, func(m v1.Machine) bool { return m.DeletionTimestamp != nil || m.ID() == "" })
	switch err = errors.Join(err, listErr); {
	case err != nil:
	case cluster.Spec.ManagedBy != nil:
		err = fmt.Errorf("cluster %s belongs to %s, which an export does not hold; delete that with the deletion policy Orphan first", key.Name, cluster.Spec.ManagedBy)
	case slices.ContainsFunc(machines, func(m v1.Machine) bool { return m.Spec.Local != nil }):
		err = fmt.Errorf("cluster %s has local machines, which cannot leave this server's host; restore a snapshot of it on the other server", key.Name)
	case s.Home.Server == "":
		err = errors.New(s.Home.NoServer)
	case engine.AgentAhead.Holds(cluster):
		err = fmt.Errorf("this server's state of cluster %s is old; first run: stockman take-over %[1]s", key.Name)
	case busy >= 0:
		err = fmt.Errorf("machine %s is joining or leaving; let it finish, or remove it", machines[busy].Name)
	case len(operations) > 0 || rec.Operation.Running():
		err = fmt.Errorf("cluster %s is in the middle of an operation or an upgrade; let it end, or cancel it", key.Name)
	}
	return cluster, rec, machines, err
}

// drawnOn returns the objects that a cluster's specs name.
func (s *Server) drawnOn(ctx context.Context, cluster *v1.Cluster, machines []v1.Machine, rec *engine.Record) (found []client.Object, err error) {
	named := func(name string) client.ObjectKey { return client.ObjectKey{Namespace: cluster.Namespace, Name: name} }
	var templates []string
	for _, pool := range cluster.Spec.SelfManaged.Pools {
		if pool.Template != nil {
			templates = append(templates, pool.Template.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(templates))) {
		if found, err = s.existing(ctx, found, named(name), &v1.MachineTemplate{}); err != nil {
			return nil, err
		}
	}
	specs := append([]client.Object{cluster}, found...)
	for i := range machines {
		specs = append(specs, &machines[i])
	}
	naming, err := s.carried(specs...)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, o := range naming {
		names = secretsNamed(o.Object["spec"], names)
	}
	secrets, err := s.secrets(ctx, cluster.Namespace, names)
	if err != nil {
		return nil, err
	}
	return s.existing(ctx, append(secrets, found...), client.ObjectKey{Name: rec.Pinned.Version}, &v1.Release{})
}

// secretsNamed goes by the API's convention for the names of such fields.
func secretsNamed(value any, names []string) []string {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			names = secretsNamed(item, names)
		}
	case map[string]any:
		for field, item := range value {
			ref, _ := item.(map[string]any)
			field = strings.ToLower(field)
			if name, ok := ref["name"].(string); ok && (strings.HasSuffix(field, "secretref") || strings.HasSuffix(field, "secretkeyref")) {
				names = append(names, name)
			}
			names = secretsNamed(item, names)
		}
	}
	return names
}

// ErrSummons says nothing of the cluster, to a caller who has proved nothing.
var ErrSummons = errors.New("it does not know that export: the cluster has changed since, or is gone; export it again")

// Summon sends a cluster's connected agents to the server that has adopted it.
func (s *Server) Summon(ctx context.Context, summons protocol.Summons) error {
	key := client.ObjectKey{Namespace: summons.Namespace, Name: summons.Name}
	cluster, rec, err := s.load(ctx, key)
	if err != nil || !hmac.Equal(summons.Proof, mac(s.ticket(rec), summons.Move)) {
		return ErrSummons
	} else if !cluster.Spec.Paused {
		return fmt.Errorf("cluster %s has been resumed there since its export; export it again", key.Name)
	}
	// From now on no deletion here may touch its hosts, or what it has in a cloud.
	if err := s.patchSpec(ctx, cluster, fmt.Sprintf(`{"deletionPolicy":%q}`, v1.DeletionPolicyOrphan)); err != nil {
		return err
	}
	machines, err := controller.Machines(ctx, s.Store, key)
	if err != nil {
		return err
	}
	s.Log.Info("sending a cluster's agents to another server", "cluster", key, "server", summons.Move.Server)
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	failures := make([]error, len(machines))
	var group errgroup.Group
	group.SetLimit(16)
	for i := range machines {
		if _, agent := s.Hub.Lookup(machines[i].ID()); agent != nil {
			group.Go(func() error {
				if err := agent.Move(ctx, summons.Move); err != nil {
					failures[i] = fmt.Errorf("%s has not moved: %s", v1.MachineObject(machines[i].Name), hub.Tame(err.Error()))
				}
				return nil
			})
		}
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}
