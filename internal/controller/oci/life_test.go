package oci

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/oracle/oci-go-sdk/v65/core"
	nlb "github.com/oracle/oci-go-sdk/v65/networkloadbalancer"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/testenv"
	testcloud "stockman.dev/stockman/test/cloud"
	ocifake "stockman.dev/stockman/test/cloud/oci"
)

func newVCN(c *v1.Cluster) { c.Spec.SelfManaged.OCI.Network = v1.OCINetwork{} }

// live makes a cluster, swaps its control plane and deletes it, beside what is someone else's.
func (g *rig) live() {
	g.cloud.MakeInstance("c1", map[string]string{cloud.OwnerTag: "c-another", "stockman-machine": "uid-c1"})
	before := g.cloud.Inventory()
	g.add("c1", "w1")
	g.settle()
	g.wantBackends("instance c1")
	g.add("c2")
	g.remove("c1")
	g.settle()
	g.wantBackends("instance c2")
	if held := g.held("instance"); len(held) != 3 {
		g.t.Errorf("want theirs, c2 and w1, got %q", held)
	}
	g.beginDeletion()
	g.awaitDeletion()
	if after := g.cloud.Inventory(); !slices.Equal(before, after) {
		g.t.Errorf("the account had %v, and has %v", before, after)
	}
	if instances, balancers, vcns := g.cloud.EverMade("instance"), g.cloud.EverMade(ocifake.BalancerKind), g.cloud.EverMade("vcn"); instances != 4 || balancers != 1 || vcns > 2 {
		g.t.Errorf("there have been %d instances, %d load balancers and %d VCNs", instances, balancers, vcns)
	}
}

func TestACrashAfterEachChangeNeitherRepeatsNorLeaks(t *testing.T) {
	inBubble(t, func(g *rig) {
		seen := map[string]bool{}
		g.crashes = func(what string, changes bool) bool {
			defer func() { seen[what] = true }()
			return changes && !seen[what]
		}
		g.edit(newVCN)
		if g.live(); g.crashed < 50 {
			t.Errorf("it crashed only %d times", g.crashed)
		}
	})
}

// Each pass gets one call further than the last, until one ends.
func TestACrashAfterEachCallNeitherRepeatsNorLeaks(t *testing.T) {
	inBubble(t, func(g *rig) {
		if os.Getenv("STOCKMAN_SOAK") == "1" {
			g.edit(newVCN)
		}
		var allowed, made int
		var server *reconciler
		var last time.Time
		g.crashes = func(string, bool) bool {
			if server != g.r {
				server, made, allowed = g.r, 0, allowed+1
			} else if time.Since(last) > 10*time.Second {
				made, allowed = 0, 1
			}
			made, last = made+1, time.Now()
			return made >= allowed
		}
		g.live()
		t.Log(g.crashed, "crashes")
	})
}

func TestADeletionRightAfterALostAnswerLeavesNothing(t *testing.T) {
	for _, call := range []string{"CreateVcn", "CreateNetworkLoadBalancer", "LaunchInstance"} {
		inBubble(t, func(g *rig) {
			before := g.cloud.Inventory()
			if call == "CreateVcn" {
				g.edit(newVCN)
			}
			g.crashes = func(string, bool) bool {
				return slices.ContainsFunc(g.cloud.Calls(testcloud.Mutation), func(c testcloud.Call) bool { return c.Name == call })
			}
			g.add("c1")
			g.until(call+" is lost", func() bool { return g.crashed > 0 })
			g.crashes = nil
			g.beginDeletion()
			if g.awaitDeletion(); !slices.Equal(before, g.cloud.Inventory()) {
				t.Errorf("after %s the account has %v", call, g.cloud.Inventory())
			}
		})
	}
}

func TestASettledClusterIsOnlyRead(t *testing.T) {
	inBubble(t, func(g *rig) {
		g.add("c1", "w1")
		g.settle()
		g.step()
		rounds, writes := 0, 0
		g.crashes = func(what string, changes bool) bool {
			if changes {
				writes++
			} else if what == "GET/20200501/networkLoadBalancers/"+g.status().LoadBalancerID {
				rounds++
			}
			return false
		}
		before := len(g.cloud.Calls())
		g.run(30 * time.Minute)
		// A round is three subnets, the load balancer, and two instances at one to a page.
		if calls := len(g.cloud.Calls()) - before; writes > 0 || rounds < 5 || rounds > 6 || calls != 6*rounds {
			t.Errorf("quiet: half an hour took %d changes, and %d calls in %d rounds", writes, calls, rounds)
		}
	})
}

func TestEverySettingReachesTheCloud(t *testing.T) {
	inBubble(t, func(g *rig) {
		testenv.Must(t, g.store.Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: prod.Namespace, Name: "proxy"}, Data: map[string][]byte{"username": []byte("ann"), "password": []byte("pw")},
		}))
		g.edit(func(c *v1.Cluster) {
			spec := c.Spec.SelfManaged
			spec.API.BindPort, spec.OCI.LoadBalancer = 7443, v1.OCILoadBalancerPrivate
			spec.HTTPProxy = v1.HTTPProxy{HTTPS: "http://proxy.test:3128", CredentialsSecretRef: &v1.SecretRef{Name: "proxy"}}
		})
		g.add("c1", "w1")
		g.editMachine("c1", func(m *v1.Machine) {
			m.Spec.OCI = &v1.OCIMachine{FaultDomain: "FAULT-DOMAIN-3", OCIInstance: v1.OCIInstance{
				Shape: "VM.Standard.E5.Flex", ShapeConfig: v1.OCIShapeConfig{OCPUs: 3, MemoryInGBs: 24}, BootVolumeSizeInGBs: 80,
				Image: v1.OCIResource{DisplayName: ocifake.CustomImage}, AvailabilityDomain: "ad-2", SSHPublicKey: "ssh-ed25519 AAAA",
			}}
		})
		g.settle()
		network, c, w := g.cluster().Spec.SelfManaged.OCI.Network, g.cloud.Launched(g.instance("c1")), g.cloud.Launched(g.instance("w1"))
		disk, usual := c.SourceDetails.(core.InstanceSourceViaImageDetails), w.SourceDetails.(core.InstanceSourceViaImageDetails)
		b := ocifake.Describe[nlb.NetworkLoadBalancer](g.cloud, ocifake.BalancerKind, "prod-api")
		for _, pair := range [][2]any{
			{*c.Shape, "VM.Standard.E5.Flex"}, {*c.ShapeConfig.Ocpus, float32(3)}, {*c.ShapeConfig.MemoryInGBs, float32(24)}, {*disk.BootVolumeSizeInGBs, int64(80)},
			{*disk.ImageId, ocifake.ImageID(ocifake.CustomImage)}, {*c.AvailabilityDomain, ocifake.AvailabilityDomains[1]}, {*c.FaultDomain, "FAULT-DOMAIN-3"},
			{c.Metadata["ssh_authorized_keys"], "ssh-ed25519 AAAA"}, {c.FreeformTags["team"], "shop"}, {*c.CreateVnicDetails.SubnetId, network.Subnets[0].ID},
			{*w.CreateVnicDetails.SubnetId, network.Subnets[1].ID}, {*usual.ImageId, ocifake.ImageID("Oracle-Linux-8.10-2025.09.16-0")}, {*w.ShapeConfig.Ocpus, float32(2)},
			{*b.IsPrivate, true}, {g.status().Address, *b.IpAddresses[0].IpAddress}, {*b.BackendSets["kubernetes-api"].Backends[0].Port, 7443},
			{g.cluster().InEffect().API.Endpoint, g.status().Address + ":6443"},
		} {
			if pair[0] != pair[1] {
				t.Errorf("got %v, want %v", pair[0], pair[1])
			}
		}
		wantParts(t, g.userData(g.instance("w1")), "HTTPS_PROXY='http://ann:pw@proxy.test:3128'", "https://server.test")
	})
}

func TestALeavingControlPlaneIsABackendOnlyWhileNoOtherServes(t *testing.T) {
	inBubble(t, func(g *rig) {
		g.add("c1")
		g.settle()
		g.editMachine("c1", func(m *v1.Machine) { m.Finalizers = append(m.Finalizers, v1.FinalizerMember) })
		g.remove("c1")
		g.mute = true
		g.add("c2")
		g.run(3 * time.Minute)
		g.wantBackends("instance c1, instance c2")
		g.mute = false
		g.run(3 * time.Minute)
		if g.wantBackends("instance c2"); len(g.held("instance")) != 2 {
			t.Error("quorum: an instance was ended before its machine had left the cluster")
		}
	})
}

func TestWhatIsNotAskedForIsNotMade(t *testing.T) {
	inBubble(t, func(g *rig) {
		g.edit(func(c *v1.Cluster) { c.Spec.Paused, c.Spec.SelfManaged.OCI.LoadBalancer = true, v1.OCILoadBalancerNone })
		g.add("c1")
		g.run(2 * time.Minute)
		if wantParts(t, g.status().Pending, "paused at"); len(g.cloud.Calls(testcloud.Mutation)) > 0 {
			t.Error("a paused cluster was changed")
		}
		g.edit(func(c *v1.Cluster) { c.Spec.Paused = false })
		if g.settle(); g.cloud.EverMade(ocifake.BalancerKind) > 0 || g.cluster().InEffect().API.Endpoint != "" {
			t.Error("it has a load balancer")
		}

		before := len(g.cloud.Calls())
		g.edit(func(c *v1.Cluster) { c.Spec.DeletionPolicy = v1.DeletionPolicyOrphan })
		id := g.instance("c1")
		g.beginDeletion()
		if g.awaitDeletion(); len(g.cloud.Calls()) > before {
			t.Error("an orphan's cloud was called")
		}
		wantParts(t, g.events(), "Machine: instance "+id, "Cluster: all that has the tag")
	})
}
