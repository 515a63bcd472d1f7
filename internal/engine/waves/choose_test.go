package waves

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
)

func TestEachKindOfClusterGetsItsOwnSpellingOrAReason(t *testing.T) {
	type edit = func(*v1.Cluster)
	own := func(*v1.Cluster) {}
	imported := func(distribution string, kubelets ...string) edit {
		return func(c *v1.Cluster) {
			c.Spec = v1.ClusterSpec{Imported: &v1.Imported{}}
			c.Status.Imported = &v1.ImportedStatus{Distribution: distribution, KubeletVersions: map[string]int32{}}
			for _, version := range kubelets {
				c.Status.Imported.KubeletVersions[version] = 1
			}
		}
	}
	eks := func(controlPlane, pool, heldAt string) edit {
		return func(c *v1.Cluster) {
			c.Spec = v1.ClusterSpec{EKS: &v1.EKS{Pools: []v1.EKSPool{{HostedPool: v1.HostedPool{Name: "p", KubernetesVersion: heldAt}}}}}
			c.Status.KubernetesVersion, c.Status.Hosted = controlPlane, &v1.HostedStatus{Pools: []v1.HostedPoolStatus{{Name: "p", KubernetesVersion: pool}}}
		}
	}
	k3s := imported("k3s", "v1.33.1+k3s1")
	releases := []v1.Release{{ObjectMeta: metav1.ObjectMeta{Name: "v1.33.7"}, Spec: v1.ReleaseSpec{Programs: []v1.Program{{}}}}, {ObjectMeta: metav1.ObjectMeta{Name: "v1.33.9"}}}
	for _, c := range []struct {
		version string
		edit    edit
		want    string
	}{
		{"1.34", own, "v1.34"},
		{"v1.34.2+k3s2", own, to},
		{"v1.33", own, "v1.33.7"},
		{"v1.33", func(c *v1.Cluster) { c.Spec.KubernetesVersion, c.Spec.Maintenance = "v1.33", &v1.MaintenanceSchedule{} }, "skip: already runs"},
		{"v1.32", own, "skip: already runs v1.33.1"},
		{"v1.99", own, "skip: cannot run Kubernetes v1.99"},
		{to, func(c *v1.Cluster) { c.Spec.KubernetesVersion = "v1.35" }, "skip: already names v1.35"},
		{to, func(c *v1.Cluster) { c.Spec.Paused = true }, "skip: paused"},
		{to, func(c *v1.Cluster) { c.Status.KubernetesVersion = "" }, "skip: yet to report"},
		{to, func(c *v1.Cluster) { c.Status.Restored = &v1.RestoredStatus{SnapshotName: "s"} }, "skip: snapshot s"},
		{to, func(c *v1.Cluster) { c.Spec.ManagedBy = &v1.ManagedBy{APIGroup: "g", Kind: "K", Name: "n"} }, "skip: belongs to K.g/n"},
		{to, func(c *v1.Cluster) { c.Spec = v1.ClusterSpec{GKE: &v1.GKE{}, KubernetesVersion: "1.33.1-gke.100"} }, to},
		{to, eks("v1.33", "v1.33", ""), "v1.34"},
		{to, eks("v1.34", "v1.33", ""), "v1.34"},
		{to, eks("v1.35", "v1.33", ""), "skip: control plane already runs v1.35"},
		{to, eks("v1.34", "v1.33", "v1.33"), "skip: already runs v1.34"},
		{to, k3s, "v1.34.2+k3s1"},
		{"v1.34.2+k3s2", k3s, "v1.34.2+k3s2"},
		{"v1.34.2+k3s2", imported("rke2", "v1.33.1+rke2r1", "v1.34.2+rke2r1"), "v1.34.2+rke2r1"},
		{"v1.34", k3s, "skip: which patches"},
		{"v1.35.1", k3s, "skip: one minor at a time"},
		{to, func(c *v1.Cluster) { k3s(c); c.Spec.Imported.ReadOnly = true }, "skip: read-only"},
		{to, imported("talos", from), "skip: only k3s and RKE2"},
	} {
		cluster := newCluster("a", nil)
		c.edit(&cluster)
		status, err := Choose(&v1.FleetUpgrade{Spec: v1.FleetUpgradeSpec{KubernetesVersion: c.version}}, Fleet{Clusters: []v1.Cluster{cluster}, Releases: releases})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Concat(status.Waves[0].Clusters, status.Skipped)[0]
		if why, skip := strings.CutPrefix(c.want, "skip: "); skip && !strings.Contains(got.Message, why) || !skip && got.ToVersion != c.want {
			t.Errorf("to %s: want %s, got %+v", c.version, c.want, got)
		}
	}
}

func TestAPercentageIsOfAllAndRoundsUp(t *testing.T) {
	w := newWorld(t, []v1.Wave{{Name: "a", Count: new(intstr.Parse("1%"))}, {Name: "b", Count: new(intstr.Parse("50%"))}, {Name: "c"}}, named(11)...)
	for i, want := range []int{1, 6, 4} {
		if got := len(w.u.Status.Waves[i].Clusters); got != want {
			t.Errorf("wave %d has %d, want %d", i, got, want)
		}
	}
}

func TestAClusterIsInOneUpgradeAtATime(t *testing.T) {
	w := canary(t)
	w.u.Spec.Waves[1].NeedsApproval, w.u.Spec.SkippedClusterNames = true, []string{"c"}
	w.runUntil(v1.FleetAwaitingApproval)
	status, err := Choose(&v1.FleetUpgrade{Spec: v1.FleetUpgradeSpec{KubernetesVersion: to}}, Fleet{Clusters: named(3), Upgrades: []v1.FleetUpgrade{*w.u}})
	if err != nil || len(status.Skipped) != 1 || status.Skipped[0].Name != "b" || !strings.Contains(status.Skipped[0].Message, "fleet upgrade spring") {
		t.Errorf("%+v, %v", status, err)
	}
}
