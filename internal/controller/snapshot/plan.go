//go:build linux

package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

// member is a Machine with the etcd role. The rest is nil unless its agent is
// connected and has a member's config.
type member struct {
	name, id string
	agent    *hub.Agent
	report   *protocol.BackupReport
	// dir is the agent's folder.
	dir string
}

// members leaves out workers, whose word on snapshots counts for nothing.
func (c *Controller) members(ctx context.Context, cluster *v1.Cluster) (members []member, err error) {
	machines, err := controller.Machines(ctx, c.cache, client.ObjectKeyFromObject(cluster), client.UnsafeDisableDeepCopy)
	for _, machine := range machines {
		if !machine.Spec.Roles.Has(v1.RoleEtcd) || machine.Released() {
			continue
		}
		m := member{name: machine.Name, id: machine.ID()}
		if _, agent := c.Hub.Lookup(m.id); agent != nil {
			if report, _ := agent.Report(); report.Backup != nil && report.Cluster == cluster.Status.ID {
				m.agent, m.report, m.dir = agent, report.Backup, report.Host.Dir
			}
		}
		members = append(members, m)
	}
	return members, err
}

// plan sends a cluster's plan to each member that holds another. A pause does not
// stop it, since a plan restarts nothing.
func (c *Controller) plan(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cluster v1.Cluster
	if err := c.cache.Get(ctx, request.NamespacedName, &cluster); err != nil || cluster.Spec.SelfManaged == nil || cluster.Status.ID == "" || cluster.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if cluster.Spec.SelfManaged.Etcd.External != nil {
		return controller.Result(c.disclaim(ctx, &cluster))
	}
	err := c.send(ctx, &cluster)
	switch {
	case errors.Is(err, errOvertaken):
		return reconcile.Result{RequeueAfter: gather}, nil
	case err == nil:
		c.unsent.Delete(cluster.Status.ID)
	case !apierrors.IsConflict(err):
		c.unsent.Store(cluster.Status.ID, err.Error())
	}
	c.indexes.Wake(client.ObjectKey{Name: cluster.Status.ID}, 0)
	return controller.Result(err)
}

// disclaim says that a cluster has no snapshots. It gets no recovery key either.
func (c *Controller) disclaim(ctx context.Context, cluster *v1.Cluster) error {
	return controller.SetCondition(ctx, c.cache, cluster, v1.ConditionBackupCurrent,
		&metav1.Condition{Status: metav1.ConditionFalse, Reason: "ExternalEtcd", Message: v1.NoSnapshots})
}

var errOvertaken = errors.New("the record has moved on")

func (c *Controller) send(ctx context.Context, cluster *v1.Cluster) error {
	k, err := c.keepKey(ctx, cluster)
	if err != nil {
		return err
	}
	members, err := c.members(ctx, cluster)
	if err != nil || !slices.ContainsFunc(members, func(m member) bool { return m.agent != nil }) {
		return err
	}
	rec, err := record.Of(client.ObjectKeyFromObject(cluster)).Load(ctx, c.Secrets)
	if err != nil || rec == nil || rec.ID != k.ID {
		return err
	}
	stamp := protocol.Stamp{Server: c.Server, Time: time.Now().UTC(), Spec: controller.SpecHash(cluster)}
	if slices.ContainsFunc(members, func(m member) bool { return c.Gap.Hides(m.report, rec.Epoch, stamp.Spec) }) {
		return nil // the cluster is frozen, and this plan would replace the state that ends that
	}
	if c.Gap.Server != "" && cluster.Spec.Paused && cluster.Spec.ManagedBy != nil {
		return nil // after a take-over its owner may put back an old spec, with a shorter retention
	}
	spec := &cluster.Spec.SelfManaged.Backup
	plan := protocol.BackupPlan{
		Format: protocol.BackupPlanFormat, Cluster: rec.ID, Epoch: rec.Epoch, Version: rec.Pinned.Version, Keys: protocol.Hash(rec.Keys),
		Name: cluster.Name, Schedule: schedule(spec), Retention: int(cmp.Or(spec.Retention, v1.DefaultRetention)), Timeout: spec.Timeout.Or(0),
		Recipients: append([]string{k.identity.Recipient().String()}, spec.Recipients...),
		State:      state.Encode(cluster, rec),
	}
	if plan.Bucket, err = c.bucket(ctx, k.Namespace, k.ID, spec.S3); err != nil {
		return err
	} else if plan.Bucket != nil {
		plan.Bucket.Retention = cmp.Or(int(spec.S3.Retention), plan.Retention)
	}
	machines, err := controller.Machines(ctx, c.cache, client.ObjectKeyFromObject(cluster), client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	seal, itsHash, err := c.Handover(ctx, cluster, machines, rec)
	if err != nil {
		return err
	}
	plan.Hash = protocol.Hash([]any{plan, itsHash})
	if members = slices.DeleteFunc(members, func(m member) bool { return m.agent == nil || m.report.Plan == plan.Hash }); len(members) == 0 {
		return nil
	}
	plan.Stamp = stamp
	if plan.Handover, err = seal(); err != nil {
		return err
	}
	if plan.State, err = backup.Seal(plan.State, plan.Recipients); err != nil {
		return err
	}
	var errs []error
	defer controller.Waiting(ctx)()
	for _, m := range members {
		limited, cancel := context.WithTimeout(ctx, agentLimit)
		if err := m.agent.Order(limited, protocol.RouteBackupPlan, plan); err != nil {
			errs = append(errs, fmt.Errorf("%s does not take the backup plan: %w", v1.MachineObject(m.name), err))
		}
		cancel()
	}
	if len(errs) > 0 { // a config of a later epoch may have got there first
		if now, _ := record.Of(client.ObjectKeyFromObject(cluster)).Load(ctx, c.Secrets); now != nil && now.Epoch > rec.Epoch {
			return errOvertaken
		}
	}
	return cmp.Or(errs...)
}

// schedule is empty if it is off.
func schedule(spec *v1.Backup) string {
	if spec.Disabled {
		return ""
	}
	return cmp.Or(spec.Schedule, v1.DefaultSchedule)
}

// bucket resolves a cluster's S3 settings, if it has any. A fault in its Secret is
// the bucket's Problem, so that local snapshots go on.
func (c *Controller) bucket(ctx context.Context, namespace, id string, s3 *v1.S3) (*protocol.Bucket, error) {
	if s3 == nil {
		return nil, nil
	}
	var secret corev1.Secret
	name := client.ObjectKey{Namespace: namespace, Name: s3.CredentialsSecretRef.Name}
	err := c.store.Get(ctx, name, &secret)
	b := state.Bucket(s3, id, secret.Data)
	switch {
	case apierrors.IsNotFound(err):
		b.Problem = fmt.Sprintf("there is no Secret %s; create it, with the keys accessKey and secretKey", name)
	case err != nil:
		return nil, err
	case b.AccessKey == "":
		b.Problem = fmt.Sprintf("Secret %s lacks accessKey or secretKey; add them", name)
	}
	return b, nil
}
