package actions

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/console/form"
	"stockman.dev/stockman/internal/engine/operation"
)

// onCluster is an action that a cluster's page offers.
type onCluster struct {
	// Name ends its path, and Label is on its button.
	Name, Label string
	Rights      rights
	// Fits reports whether it is of any use to a cluster of this kind.
	Fits func(*v1.Cluster) bool
	Open func(context.Context, Actor, *v1.Cluster) (*Action, error)
}

// onClusters lists them in the order of their buttons.
var onClusters = []onCluster{
	{"scale", "Scale", toChange, func(c *v1.Cluster) bool { return client.CountedPools(c) != nil }, scale},
	{"join", "Join a machine", rights{{"create", "jointokens"}}, selfManaged, join},
	{"upgrade", "Upgrade", toChange, upgradable, upgrade},
	{"snapshot", "Snapshot", toOperate, selfManaged, snapshot},
	{"restore", "Restore", toOperate, selfManaged, restore},
	{"rotate", "Rotate keys", toOperate, selfManaged, rotate},
	{"delete", "Delete", rights{{"delete", "clusters"}, {"patch", "clusters"}}, func(*v1.Cluster) bool { return true }, remove},
}

func selfManaged(c *v1.Cluster) bool { return c.Spec.SelfManaged != nil }

func upgradable(c *v1.Cluster) bool { return c.Spec.Imported == nil || !c.Spec.Imported.ReadOnly }

// ownerCaution comes ahead of the store's refusal, which alone knows the owner's fields.
func ownerCaution(cluster *v1.Cluster) string {
	if cluster.Spec.ManagedBy == nil {
		return ""
	}
	return fmt.Sprintf("Cluster %s belongs to %s. A change to anything which that sets is refused here: make it there.", cluster.Name, cluster.Spec.ManagedBy)
}

func scale(_ context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	pools, section := client.CountedPools(cluster), form.Section{Title: "Machines in each pool"}
	if pools == nil {
		return nil, fmt.Errorf("cluster %s has no pool with a count; change its hosts or its autoscaling in its file", cluster.Name)
	}
	for _, pool := range pools {
		section.Fields = append(section.Fields, &form.Field{
			Kind: form.Number, Name: "pool-" + pool.Name, Label: "Pool " + pool.Name, Required: true, Default: one(strconv.Itoa(int(pool.Count))),
			Help: fmt.Sprintf("Now %d, as %s.", pool.Count, pool.Roles), Paths: one(fmt.Sprintf("spec.%s.pools[%d]", cluster.Spec.Kind(), pool.Index)),
		})
	}
	f := form.New(section)
	return &Action{Title: "Scale " + cluster.Name, Lead: "Machines are drained before they go.", Caution: ownerCaution(cluster), Form: f,
		Propose: func(ctx context.Context) (p *Proposal, err error) {
			p = &Proposal{Subject: string(cluster.UID)}
			counts, lost := map[string]int32{}, int32(0)
			for _, pool := range pools {
				counts[pool.Name] = f.Int("pool-" + pool.Name)
				lost += max(0, pool.Count-counts[pool.Name])
			}
			if p.Plan, err = a.Client.PlanScale(ctx, cluster, counts); err != nil || p.Plan.Objects == nil {
				return p, err
			}
			if lost > 0 {
				p.Loss, p.Confirm = fmt.Sprintf("This deletes %d of the machines of cluster %s, and what is on their disks.", lost, cluster.Name), cluster.Name
			}
			p.Verb, p.Do = "Scale", func(ctx context.Context) (Outcome, error) {
				return Outcome{Cluster: keyOf(cluster)}, a.Client.Scale(ctx, cluster, counts)
			}
			return p, nil
		}}, nil
}

func upgrade(ctx context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	version := &form.Field{
		Name: "version", Label: "Kubernetes version", Required: true, Paths: one("spec.kubernetesVersion"),
		Help: "A patch such as v1.37.2, or a minor such as v1.37 for its newest patch.",
	}
	switch {
	case cluster.Spec.Hosted() != nil:
		version.Help = "One that the cluster's cloud offers."
	case cluster.Spec.Imported != nil:
		version.Help = "A release of k3s or RKE2, such as v1.33.4+k3s1, at most one minor ahead. No other distribution can be upgraded."
	default:
		newer, _ := a.Client.NewerVersions(ctx, cluster.Status.KubernetesVersion) // they are only suggestions
		version.Choices, version.Default = form.Choices(newer...), newer[:min(len(newer), 1)]
	}
	f, lead := form.New(form.Section{Fields: []*form.Field{version}}), "Its API has not yet said which version it runs."
	if running := cluster.Status.KubernetesVersion; running != "" {
		lead = "It runs Kubernetes " + running + "."
	}
	return &Action{Title: "Upgrade " + cluster.Name, Lead: lead, Caution: ownerCaution(cluster), Form: f,
		Propose: func(ctx context.Context) (p *Proposal, err error) {
			p = &Proposal{Subject: string(cluster.UID)}
			// A restored version can hold against a spec that names the wanted one already.
			if p.Plan, err = a.Client.PlanUpgrade(ctx, cluster, f.Text("version")); err != nil || p.Plan.Objects == nil && cluster.Status.Restored == nil {
				return p, err
			}
			p.Notes = one("If you keep this cluster in a file, change the version there too.")
			p.Verb, p.Do = "Upgrade", func(ctx context.Context) (Outcome, error) {
				_, err := a.Client.Upgrade(ctx, cluster, f.Text("version"))
				return Outcome{Cluster: keyOf(cluster)}, err
			}
			return p, nil
		}}, nil
}

// operate proposes an Operation.
func (a Actor) operate(ctx context.Context, cluster *v1.Cluster, verb string, spec v1.OperationSpec) (*Proposal, error) {
	plan, err := a.Client.PlanOperation(ctx, keyOf(cluster), spec)
	p := &Proposal{Plan: plan, Subject: string(cluster.UID), Verb: verb, Do: func(ctx context.Context) (Outcome, error) {
		_, err := a.Client.Operate(ctx, keyOf(cluster), spec)
		return Outcome{Cluster: keyOf(cluster)}, err
	}}
	for _, step := range operation.Steps(spec.Type) {
		p.Steps = append(p.Steps, step.Name)
	}
	return p, err
}

func snapshot(_ context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	return &Action{Title: "Take a snapshot of " + cluster.Name, Lead: "An encrypted copy of its data, keys and settings, taken while it runs.", Form: form.New(),
		Propose: func(ctx context.Context) (*Proposal, error) {
			p, err := a.operate(ctx, cluster, "Take snapshot", v1.OperationSpec{Type: v1.OperationSnapshot})
			if err != nil {
				return nil, err
			} else if bucket := cluster.Spec.SelfManaged.Backup.S3; bucket != nil {
				p.Notes = one("A copy goes to the bucket " + bucket.Bucket + ".")
			} else {
				p.Notes = one("The cluster has no bucket, so the snapshot is kept only on its own machines.")
			}
			return p, nil
		}}, nil
}

func restore(ctx context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	if err := client.CheckAwake(cluster); err != nil {
		return nil, err
	}
	snapshots, err := a.Client.Snapshots(ctx, cluster)
	if err != nil {
		return nil, err
	} else if len(snapshots) == 0 {
		return nil, fmt.Errorf("cluster %s has no snapshot; take one, or restore from a bucket with: stockman restore %[1]s --from URL", cluster.Name)
	}
	which := &form.Field{Kind: form.Radio, Name: "snapshot", Label: "Snapshot", Required: true, Default: one(snapshots[0].Name), Paths: one("spec.restore.snapshotName")}
	for _, s := range snapshots {
		which.Choices = append(which.Choices, form.Choice{
			Value: s.Name, Label: s.Spec.CreationTime.UTC().Format(time.DateTime) + " UTC",
			Help: strings.TrimSpace(s.Name + ", at Kubernetes " + s.Spec.KubernetesVersion + ". " + s.Spec.Warning),
		})
	}
	f := form.New(form.Section{Fields: []*form.Field{which, {
		Kind: form.Radio, Name: "mode", Label: "Bring back", Required: true, Default: one(string(v1.RestoreData)), Paths: one("spec.restore.mode"),
		Choices: []form.Choice{
			{Value: string(v1.RestoreData), Label: "Data", Help: "The database alone."},
			{Value: string(v1.RestoreVersion), Label: "Data and version", Help: "Its Kubernetes version too, which undoes an upgrade."},
			{Value: string(v1.RestoreAll), Label: "Data, version and settings", Help: "But not those that tie it to its machines and their surroundings, such as pools, network, registries and files."},
		},
	}}})
	return &Action{Title: "Restore " + cluster.Name, Lead: "The snapshot is fetched and tried before anything stops.", Form: f,
		Propose: func(ctx context.Context) (*Proposal, error) {
			spec := v1.OperationSpec{Type: v1.OperationRestore, Restore: &v1.Restore{SnapshotName: f.Text("snapshot"), Mode: v1.RestoreMode(f.Text("mode"))}}
			if o, err := a.Client.Unfinished(ctx, keyOf(cluster), spec); err != nil {
				return nil, err
			} else if o != nil {
				return nil, errors.New("operation " + o.Name + " is restoring that snapshot already; watch it on the cluster's page")
			}
			p, err := a.operate(ctx, cluster, "Restore", spec)
			p.Loss, p.Confirm = client.RestoreLoss(cluster.Name, *spec.Restore), cluster.Name
			return p, err
		}}, nil
}

func rotate(_ context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	f := form.New(form.Section{Fields: []*form.Field{{
		Kind: form.Radio, Name: "type", Label: "Replace", Required: true, Default: one(string(v1.OperationRotateCertificates)), Paths: one("spec.type"),
		Choices: []form.Choice{
			{Value: string(v1.OperationRotateCertificates), Label: "Certificates", Help: "Every machine gets new ones, under the same CAs."},
			{Value: string(v1.OperationRotateEncryptionKeys), Label: "Encryption keys", Help: "Every Secret is put under a new key, and the old one is dropped."},
			{Value: string(v1.OperationRotateServiceAccountKeys), Label: "Service-account keys", Help: "Tokens are signed with a new key. Pods that are given one are evicted."},
			{Value: string(v1.OperationRotateCA), Label: "Certificate authorities", Help: "Kubernetes restarts twice on each machine. Pods that are given the API's CA are evicted."},
		},
	}}})
	return &Action{Title: "Rotate the keys of " + cluster.Name, Lead: "Restarts obey the cluster's upgrade strategy.", Form: f,
		Propose: func(ctx context.Context) (*Proposal, error) {
			kind := v1.OperationType(f.Text("type"))
			p, err := a.operate(ctx, cluster, "Rotate", v1.OperationSpec{Type: kind})
			if loss := client.Afterwards(kind, cluster.Name); loss != "" {
				p.Loss, p.Confirm = "Once it is done: "+loss, cluster.Name
			}
			return p, err
		}}, nil
}

func remove(_ context.Context, a Actor, cluster *v1.Cluster) (*Action, error) {
	// Force is offered only to a deletion that has begun, and so may be stuck.
	force := cluster.DeletionTimestamp != nil
	lead := ""
	if selfManaged(cluster) {
		lead = "Snapshots in a bucket are never deleted, nor is the key that opens them."
	}
	return &Action{Title: "Delete " + cluster.Name, Lead: lead, Form: form.New(),
		Propose: func(ctx context.Context) (*Proposal, error) {
			if err := a.Client.CheckOwner(ctx, cluster); err != nil {
				return nil, err
			}
			p := &Proposal{Loss: client.DeletionLoss(cluster), Confirm: cluster.Name, Subject: fmt.Sprint(cluster.UID, force, cluster.Spec.DeletionPolicy), Verb: "Delete cluster"}
			p.Done = "Cluster " + cluster.Name + " is being deleted."
			if force {
				p.Verb, p.Warnings = "Force deletion", one("It is being deleted already. Forcing that leaves the hosts, cloud resources or agent that cannot be cleaned as they are.")
			}
			machines, err := a.Client.Machines(ctx, keyOf(cluster))
			for _, m := range machines {
				if cluster.Spec.DeletionPolicy != v1.DeletionPolicyOrphan {
					p.Notes = append(p.Notes, fmt.Sprintf("Machine %s (%s) is wiped.", m.Name, m.Spec.Roles))
				}
			}
			if left := client.LeftAgent(cluster); left != "" {
				p.Warnings = append(p.Warnings, left)
			}
			p.Do = func(ctx context.Context) (Outcome, error) {
				return Outcome{}, a.Client.DeleteCluster(ctx, cluster, force)
			}
			return p, err
		}}, nil
}
