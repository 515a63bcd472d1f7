package serverbackup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/protocol"
)

// Restored says what the user must know of a restore.
type Restored struct {
	// Clusters counts all. Paused and PausedUpgrades name the Clusters and the
	// FleetUpgrades that the restore has paused.
	Clusters               int
	Paused, PausedUpgrades []client.ObjectKey
	// Local names the local Machines, whose disks no backup holds.
	Local []client.ObjectKey
	// MissingBlobs are the digests of the programs and images that were gone.
	MissingBlobs []string
	// LeftOut names the objects that an existing cluster had already, or was spared.
	LeftOut []string
}

// LeaveOut drops one object, which is named as by carry.Path.
func (b *Backup) LeaveOut(path string) error {
	before := len(b.Objects)
	if b.Objects = slices.DeleteFunc(b.Objects, func(o *carry.Object) bool { return carry.Path(o) == path }); len(b.Objects) == before {
		return fmt.Errorf("backup %s has no %q; give KIND.GROUP/NAMESPACE/NAME, as the restore's error spells it", b.Name, path)
	}
	return nil
}

// Restore puts the backup's objects in a store that serves their kinds, and on which no
// controller of Stockman's runs. It begins the server's next life. Unless the backup is
// Final, it pauses all that would act on an old spec with no way to tell.
func (b *Backup) Restore(ctx context.Context, store client.Client) (r Restored, err error) {
	store = client.WithFieldOwner(store, "stockman-restore")
	// A user's admission rule may refuse what follows, or call a host that is out of reach.
	var objects, rules []*carry.Object
	for _, o := range b.Objects {
		if carry.IsRule(o) {
			rules = append(rules, o)
		} else {
			objects = append(objects, o)
		}
	}
	if err := carry.Put(ctx, store, objects); err != nil {
		return r, err
	}
	if !b.Final {
		// An old Addon would prune what a newer one has installed.
		if r.Paused, err = pauseClusters(ctx, store, func(c *v1.Cluster) bool { return trustsAnyServer(c) || len(c.Status.Addons) > 0 }); err != nil {
			return r, err
		}
		if r.PausedUpgrades, err = pauseUpgrades(ctx, store); err != nil {
			return r, err
		}
	}
	if err := r.count(ctx, store); err != nil {
		return r, err
	}
	if err := beginLife(ctx, store, protocol.Gap{Server: b.About.Server, Since: b.Time}, time.Now()); err != nil {
		return r, err
	}
	return r, carry.Put(ctx, store, rules)
}

func (r *Restored) count(ctx context.Context, store client.Reader) error {
	var clusters v1.ClusterList
	var machines v1.MachineList
	for _, list := range []client.ObjectList{&clusters, &machines} {
		if err := store.List(ctx, list); err != nil {
			return err
		}
	}
	r.Clusters = len(clusters.Items)
	for i := range machines.Items {
		if m := &machines.Items[i]; m.Spec.Local != nil {
			r.Local = append(r.Local, client.ObjectKeyFromObject(m))
		}
	}
	return nil
}

// trustsAnyServer reports whether a cluster has a part that knows neither epochs nor
// lives, as a cloud does not.
func trustsAnyServer(c *v1.Cluster) bool {
	return c.Spec.SelfManaged == nil || c.Spec.SelfManaged.OCI != nil
}

var pause = client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true}}`))

func pauseClusters(ctx context.Context, store client.Client, which func(*v1.Cluster) bool) (paused []client.ObjectKey, err error) {
	var clusters v1.ClusterList
	if err := store.List(ctx, &clusters); err != nil {
		return nil, err
	}
	for i := range clusters.Items {
		if c := &clusters.Items[i]; !c.Spec.Paused && c.DeletionTimestamp == nil && which(c) {
			if err := store.Patch(ctx, c, pause); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("pause cluster %s/%s: %w", c.Namespace, c.Name, err)
			}
			paused = append(paused, client.ObjectKeyFromObject(c))
		}
	}
	return paused, nil
}

// pauseUpgrades stops those that have not ended, since they may have been called off.
func pauseUpgrades(ctx context.Context, store client.Client) (paused []client.ObjectKey, err error) {
	var upgrades v1.FleetUpgradeList
	if err := store.List(ctx, &upgrades); err != nil {
		return nil, err
	}
	for i := range upgrades.Items {
		if u := &upgrades.Items[i]; !u.Spec.Paused && u.Status.Phase != v1.FleetSucceeded {
			if err := store.Patch(ctx, u, pause); err != nil {
				return nil, fmt.Errorf("pause fleet upgrade %s/%s: %w", u.Namespace, u.Name, err)
			}
			paused = append(paused, client.ObjectKeyFromObject(u))
		}
	}
	return paused, nil
}
