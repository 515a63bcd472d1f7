package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/waves"
	"stockman.dev/stockman/internal/kubeversion"
)

// FleetUpgrade reads a FleetUpgrade.
func (c *Client) FleetUpgrade(ctx context.Context, key Key) (*v1.FleetUpgrade, error) {
	var u v1.FleetUpgrade
	return &u, c.read(ctx, "fleetupgrade", key, &u)
}

// FleetUpgrades lists the FleetUpgrades of a namespace, or of all if it is empty.
func (c *Client) FleetUpgrades(ctx context.Context, namespace string) ([]v1.FleetUpgrade, error) {
	var list v1.FleetUpgradeList
	err := c.store.List(ctx, &list, kube.InNamespace(namespace))
	return list.Items, err
}

// PlanFleetUpgrade stores nothing, and is refused as StartFleetUpgrade would be. It returns
// a copy whose status has the waves that it would start with.
func (c *Client) PlanFleetUpgrade(ctx context.Context, u *v1.FleetUpgrade) (*v1.FleetUpgrade, error) {
	if err := c.createFleetUpgrade(ctx, u.DeepCopy(), kube.DryRunAll); err != nil {
		return nil, err
	}
	planned := u.DeepCopy()
	return planned, c.chooseWaves(ctx, planned, nil)
}

// PlanFleetUpgrades returns the FleetUpgrades among some objects, each with the waves that it
// has, or would start with once the objects are applied.
func (c *Client) PlanFleetUpgrades(ctx context.Context, objects []*unstructured.Unstructured) ([]v1.FleetUpgrade, error) {
	if !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "FleetUpgrade" }) {
		return nil, nil
	}
	tried, _, err := c.try(ctx, objects)
	if err != nil {
		return nil, err
	}
	return c.planFleets(ctx, tried)
}

// planFleets takes objects as the store would hold them.
func (c *Client) planFleets(ctx context.Context, tried []*unstructured.Unstructured) ([]v1.FleetUpgrade, error) {
	upgrades, err := ofKind[v1.FleetUpgrade](tried, "FleetUpgrade")
	changed, clustersErr := ofKind[v1.Cluster](tried, "Cluster")
	if err := errors.Join(err, clustersErr); err != nil {
		return nil, err
	}
	for i := range upgrades {
		u := &upgrades[i]
		var stored v1.FleetUpgrade
		if err := c.store.Get(ctx, kube.ObjectKeyFromObject(u), &stored); kube.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if u.Status = stored.Status; len(u.Status.Waves) > 0 {
			continue
		} else if err := c.chooseWaves(ctx, u, changed, upgrades[:i]...); err != nil {
			return nil, err
		}
	}
	return upgrades, nil
}

// chooseWaves leaves out the clusters of the stored upgrades, and of any that would go before.
// The changed Clusters take the place of those that are stored.
func (c *Client) chooseWaves(ctx context.Context, u *v1.FleetUpgrade, changed []v1.Cluster, before ...v1.FleetUpgrade) error {
	var releases v1.ReleaseList
	clusters, clustersErr := c.Clusters(ctx, u.Namespace)
	upgrades, upgradesErr := c.FleetUpgrades(ctx, u.Namespace)
	err := errors.Join(clustersErr, upgradesErr, c.store.List(ctx, &releases))
	if err != nil {
		return err
	}
	for _, cluster := range changed {
		if cluster.Namespace == u.Namespace {
			clusters = append(slices.DeleteFunc(clusters, func(stored v1.Cluster) bool { return stored.Name == cluster.Name }), cluster)
		}
	}
	upgrades = slices.DeleteFunc(append(upgrades, before...), func(other v1.FleetUpgrade) bool { return other.Namespace != u.Namespace })
	u.Status, err = waves.Choose(u, waves.Fleet{Clusters: clusters, Upgrades: upgrades, Releases: releases.Items})
	return err
}

// StartFleetUpgrade creates it. One with no name is given one, after its version.
func (c *Client) StartFleetUpgrade(ctx context.Context, u *v1.FleetUpgrade) error {
	return c.createFleetUpgrade(ctx, u)
}

func (c *Client) createFleetUpgrade(ctx context.Context, u *v1.FleetUpgrade, options ...kube.CreateOption) error {
	if u.Name == "" {
		to, _ := kubeversion.ParseBuild(u.Spec.KubernetesVersion) // admission refuses what is none
		u.GenerateName = strings.ReplaceAll(to.Version.String(), ".", "-") + "-"
	}
	return plain(c.store.Create(ctx, u, options...))
}

// DeleteFleetUpgrade stops it for good. Clusters that have begun finish by themselves.
func (c *Client) DeleteFleetUpgrade(ctx context.Context, key Key) error {
	u, err := c.FleetUpgrade(ctx, key)
	if err != nil {
		return err
	}
	return plain(c.store.Delete(ctx, u, kube.Preconditions{UID: &u.UID}))
}

// steer changes the spec of an upgrade that has not ended, by what its status then is.
func (c *Client) steer(ctx context.Context, key Key, change func(*v1.FleetUpgrade) error) error {
	return plain(retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 20 * time.Millisecond, Jitter: 1}, func() error {
		u, err := c.FleetUpgrade(ctx, key)
		if err != nil {
			return err
		} else if u.Status.Phase == v1.FleetSucceeded {
			return fmt.Errorf("fleet upgrade %s has ended: %s", u.Name, u.Status.Message)
		}
		before := u.DeepCopy()
		if err := change(u); err != nil {
			return err
		}
		return c.store.Patch(ctx, u, kube.MergeFromWithOptions(before, kube.MergeFromWithOptimisticLock{}))
	}))
}

// PauseFleetUpgrade lets no further cluster begin.
func (c *Client) PauseFleetUpgrade(ctx context.Context, key Key) error {
	return c.steer(ctx, key, func(u *v1.FleetUpgrade) error {
		u.Spec.Paused = true
		return nil
	})
}

// ResumeFleetUpgrade ends a pause, and tries again the clusters that have failed.
func (c *Client) ResumeFleetUpgrade(ctx context.Context, key Key) error {
	return c.steer(ctx, key, func(u *v1.FleetUpgrade) error {
		if u.Spec.Paused = false; u.Status.Phase == v1.FleetHalted {
			u.Spec.RetryGeneration = u.Status.RetryGeneration + 1
		}
		return nil
	})
}

// ApproveWave lets a wave begin when its turn comes, and returns its name. With none given, it is
// the first that needs approval and lacks it.
func (c *Client) ApproveWave(ctx context.Context, key Key, wave string) (approved string, err error) {
	err = c.steer(ctx, key, func(u *v1.FleetUpgrade) error {
		var lacking []string
		for _, w := range u.Spec.Waves {
			if w.NeedsApproval && !slices.Contains(u.Spec.ApprovedWaveNames, w.Name) {
				lacking = append(lacking, w.Name)
			}
		}
		switch approved = wave; {
		case slices.Contains(u.Spec.ApprovedWaveNames, wave):
			return nil
		case len(lacking) == 0:
			return fmt.Errorf("no wave of fleet upgrade %s needs approval", u.Name)
		case wave == "":
			approved = lacking[0]
		case !slices.Contains(lacking, wave):
			return fmt.Errorf("fleet upgrade %s has no wave %.63q that needs approval; those that do: %s", u.Name, wave, strings.Join(lacking, ", "))
		}
		u.Spec.ApprovedWaveNames = append(u.Spec.ApprovedWaveNames, approved)
		return nil
	})
	return approved, err
}

// SkipCluster leaves a cluster out from now on. If it alone had halted the upgrade, that goes on.
func (c *Client) SkipCluster(ctx context.Context, key Key, cluster string) error {
	return c.steer(ctx, key, func(u *v1.FleetUpgrade) error {
		at := slices.IndexFunc(u.Status.Waves, func(w v1.WaveStatus) bool {
			return slices.ContainsFunc(w.Clusters, func(m v1.FleetMember) bool { return m.Name == cluster })
		})
		switch {
		case slices.Contains(u.Spec.SkippedClusterNames, cluster):
			return nil
		case len(u.Status.Waves) == 0: // they have yet to be chosen
		case at < 0:
			return fmt.Errorf("no wave of fleet upgrade %s has a cluster %.63q; see: stockman fleet status %[1]s -n %[3]s", u.Name, cluster, u.Namespace)
		case u.Status.Waves[at].Phase == v1.FleetSucceeded:
			return fmt.Errorf("cluster %s is in wave %s, which has ended", cluster, u.Status.Waves[at].Name)
		}
		u.Spec.SkippedClusterNames = append(u.Spec.SkippedClusterNames, cluster)
		return nil
	})
}

// AwaitFleetUpgrade shows each state of an upgrade, and returns it once it has succeeded or can
// go no further without a person: it has halted, is paused, or needs approval.
func (c *Client) AwaitFleetUpgrade(ctx context.Context, key Key, show func(*v1.FleetUpgrade)) (u *v1.FleetUpgrade, err error) {
	err = wait.PollUntilContextCancel(ctx, 2*pollEvery, true, func(ctx context.Context) (bool, error) {
		if err := c.ready(ctx); err != nil {
			return false, err
		} else if u, err = c.FleetUpgrade(ctx, key); err != nil {
			return false, err
		} else if u.Status.ObservedGeneration != u.Generation {
			return false, nil
		}
		show(u)
		return u.Status.Phase != v1.FleetRunning && u.Status.Phase != v1.FleetSoaking, nil
	})
	return u, err
}

// WithRest ends some waves with one that takes the clusters that they leave, unless the last
// does. It has the concurrency and soak of like.
func WithRest(given []v1.Wave, like v1.Wave) []v1.Wave {
	rest := v1.Wave{Name: "rest", Concurrency: like.Concurrency, Soak: like.Soak}
	switch {
	case len(given) == 0:
		rest.Name = "all"
	case waves.TakesTheRest(given[len(given)-1]):
		return given
	case slices.ContainsFunc(given, func(w v1.Wave) bool { return w.Name == rest.Name }):
		rest.Name = fmt.Sprint("wave-", len(given)+1)
	}
	return append(slices.Clone(given), rest)
}
