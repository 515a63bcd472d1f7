//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/versions"
)

// beyondStockman is harmless in an embedded store, and must not follow it into a cluster.
const beyondStockman = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: all-of-it}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "corp:ops"}]
`

// everyDialect has the replicas use their rights on each dialect's kinds.
const everyDialect = `
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: provisioning.cattle.io/v1, kind: Cluster, metadata: {name: ranch, namespace: team}, spec: {}}
---
{apiVersion: clusters.verrazzano.io/v1alpha1, kind: VerrazzanoManagedCluster, metadata: {name: managed, namespace: team}, spec: {}}
---
{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: converted, namespace: team}, spec: {infrastructureRef: {apiVersion: rke.cattle.io/v1, kind: RKECluster, name: converted}}}
---
{apiVersion: rke.cattle.io/v1, kind: RKECluster, metadata: {name: converted, namespace: team}, spec: {}}
---
{apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1alpha1, kind: Cluster, metadata: {name: crossed, namespace: team}, spec: {forProvider: {name: crossed}}}
---
{apiVersion: stockman.dev/v1, kind: Grant, metadata: {name: team, namespace: team}, spec: {group: "corp:team", role: view, clusterSelector: {}}}
`

// TestReplicas moves a server onto the one cluster that it has made, and has it upgrade that.
func TestReplicas(t *testing.T) {
	onlySoaking(t, "internal/replica and deploy have the election, the passing on and the chart")
	l := newLives(t)
	first, user, last := rig.NewSite(t), rig.NewSite(t), rig.NewSite(t)
	gateway := netip.AddrPortFrom(l.network.Server, rig.GatewayPort)
	chart := rig.Path("deploy", "stockman")
	var recipient, values string

	step(t, "a server with an embedded store makes a cluster, and a backup", func(t *testing.T) {
		recipient = strings.TrimSpace(first.Run(t, "server", "backup-key", "-o", l.key))
		l.serve(t, first, rig.GatewayPort, "--backup-to", l.folder, "--backup-recipients", recipient, "--backup-schedule", "0 0 1 1 *")
		for _, version := range versions.All {
			l.Run(t, "release", "add", versions.Dir(t, version))
		}
		l.setKey(t, "ssh", l.network.Key)
		l.applyHosts(t, "--kubernetes-version", versions.Oldest)
		l.cluster = connect(t, first, "prod")
		l.Run(t, "image", "load", "prod", packServer(t))
		l.Run(t, "kubectl", "--", "apply", "-f", l.File(t, "beyond.yaml", beyondStockman))
		l.mark(t)
		l.backUp(t)
		l.Run(t, "down")
	})
	defer func() {
		if t.Failed() {
			pods, _ := rig.Output(l.kubectlCommand(t, "describe", "pods", "-n", v1.SystemNamespace))
			t.Log(pods, l.replicaLogs(t))
		}
	}()

	step(t, "the chart restores it into that cluster", func(t *testing.T) {
		l.shareBackups(t)
		l.kubectl(t, "apply", "-f", l.File(t, "volume.yaml", sharedVolume))
		l.kubectl(t, "create", "namespace", v1.SystemNamespace)
		l.kubectl(t, "label", "namespace", v1.SystemNamespace, "pod-security.kubernetes.io/enforce=restricted")
		l.kubectl(t, "create", "secret", "generic", "-n", v1.SystemNamespace, "stockman-restore", "--from-file=key="+l.key)
		values = l.File(t, "values.yaml", fmt.Sprintf(`
url: https://%s
service: {type: NodePort, nodePort: %d}
settings: {backup-to: /mnt/shared/later, backup-recipients: %s, backup-schedule: 0 0 1 1 *}
restore: {from: /mnt/shared/backups, args: [--no-pause]}
`, gateway, nodePort, recipient))
		l.helm(t, "install", chart, "--wait", "--wait-for-jobs", "-f", values)
		contains(t, l.replicaLogs(t), "clusters: 1", "left out", "ClusterRoleBinding all-of-it")
		l.kubectl(t, "delete", "secret", "-n", v1.SystemNamespace, "stockman-restore")
		refusedWith(t, "no-replica-of-stockman-has-started")(rig.Output(l.kubectlCommand(t, "delete", "smc/prod")))
	})

	relay(t, gateway, netip.AddrPortFrom(l.hosts[0].Address, nodePort))
	step(t, "intent: three replicas take the cluster up, and nothing restarts", func(t *testing.T) {
		l.helm(t, "upgrade", chart, "--wait", "--reuse-values", "--set", "restore.from=")
		l.signIn(t, user)
		l.awaitWhole(t)
		l.wantUnharmed(t)
		if bindings := l.kubectl(t, "get", "clusterrolebindings"); strings.Contains(bindings, "stockman:restore") || strings.Contains(bindings, "all-of-it") {
			t.Errorf("more is bound than should be:\n%s", bindings)
		}
	})

	// These build on nothing of each other's.
	t.Run("each replica reaches the one tunnel", func(t *testing.T) {
		_, leader := l.leader(t, "")
		pods := l.replicas(t)
		if len(pods) != 3 {
			t.Fatalf("there are %d", len(pods))
		}
		for _, pod := range pods {
			contains(t, l.inPod(t, pod.Name, "kubectl", "prod", "--", "get", "nodes"), "cp")
			contains(t, l.inPod(t, pod.Name, "status"), "Leader: "+leader)
		}
	})

	t.Run("the chart's rights are enough for every dialect", func(t *testing.T) {
		l.kubectl(t, "apply", "-f", l.File(t, "dialects.yaml", everyDialect))
		testenv.Eventually(t, rig.Patience, "their Clusters, the Grant's role and the namespace's label", func() error {
			_, err := rig.Output(l.kubectlCommand(t, "get", "-n", "team", "smc/ranch", "smc/managed", "smc/crossed", "role/stockman:grant:team"))
			if labelled := l.kubectl(t, "get", "namespaces", "-l", v1.LabelInUse); err == nil && !strings.Contains(labelled, "team") {
				err = fmt.Errorf("only these are labelled: %s", labelled)
			}
			return err
		})
		refusedWith(t, "no local machines")(l.Try(t, "apply", "-f", l.File(t, "local.yaml",
			"{apiVersion: stockman.dev/v1, kind: Cluster, metadata: {name: here}, spec: {selfManaged: {pools: [{name: a, roles: [etcd, control-plane, worker], count: 1, local: {}}]}}}")))
		l.Run(t, "delete", "cluster", "here", "--yes")
	})

	t.Run("it refuses to restore or delete the cluster that it runs on", func(t *testing.T) {
		l.Run(t, "snapshot", "create", "prod")
		snapshot := l.kubectl(t, "get", "snapshots", "-o", "jsonpath={.items[0].metadata.name}")
		const why = "Stockman itself runs on cluster prod"
		refusedWith(t, why)(l.Try(t, "restore", "prod", "--snapshot", snapshot, "--yes"))
		refusedWith(t, why)(l.Try(t, "delete", "cluster", "prod", "--yes", "--force"))
		if c := l.object(t, "prod"); !*c.Spec.DeletionProtection || c.Annotations[v1.AnnotationForce] != "" {
			t.Error("the refused deletion has changed it")
		}
		l.kubectl(t, "patch", "smc/prod", "--type=merge", "-p", `{"spec":{"deletionProtection":false}}`)
		refusedWith(t, why)(rig.Output(l.kubectlCommand(t, "delete", "smc/prod")))
	})

	t.Run("a pod's own token does not sign in", func(t *testing.T) {
		pod := rig.NewSite(t)
		login := func(flags ...string) (string, error) {
			token := l.kubectl(t, append([]string{"create", "token", "default"}, flags...)...)
			return pod.Try(t, append(l.loginLine(t), "--token-file", l.File(t, "pod-token", token))...)
		}
		refusedWith(t, "does not accept the token")(login())
		_, err := login("--audience=stockman")
		rig.Must(t, err)
	})

	step(t, "resumable: the leader is killed during an upgrade", func(t *testing.T) {
		holder, pod := l.leader(t, "")
		server := serverOf(t, pod)
		l.Run(t, "upgrade", "prod", "--to", versions.Older, "--no-wait")
		testenv.Eventually(t, rig.Patience, "the upgrade to begin", func() error {
			if l.record(t).Operation == nil {
				return errors.New("no operation runs")
			}
			return nil
		})
		rig.Must(t, syscall.Kill(server, syscall.SIGKILL))
		killed := time.Now()
		if l.record(t).Operation == nil {
			t.Fatal("the upgrade ended before the kill")
		}
		_, next := l.leader(t, holder)
		chosen := time.Since(killed)
		l.inPod(t, next, "kubectl", "prod", "--", "get", "nodes")
		t.Logf("another led after %.0f s, and reached the cluster through its tunnel after %.0f s", chosen.Seconds(), time.Since(killed).Seconds())
		l.awaitCluster(t, "the upgrade", func(s v1.ClusterStatus) bool {
			return s.KubernetesVersion == versions.Older && meta.IsStatusConditionTrue(s.Conditions, v1.ConditionReady)
		})
		contains(t, l.readyNodes(t, 1)["cp"].Status.NodeInfo.KubeletVersion, versions.Older)
		l.mark(t)
	})

	t.Run("its backup holds nothing of the cluster's own, and restores into an embedded store", func(t *testing.T) {
		l.kubectl(t, "create", "secret", "generic", "-n", "kube-system", "not-ours")
		where := strings.TrimSpace(l.inPod(t, anyPod, "server", "backup"))
		file := last.File(t, where[strings.LastIndex(where, "/")+1:], l.hosts[0].Run(t, `cat "$1"`, strings.Replace(where, "/mnt/shared", sharedFolder, 1)))
		for _, absent := range []string{"Secret/kube-system/not-ours", "Secret/stockman-system/sh.helm.release.v1.stockman.v2", "ServiceAccount/stockman-system/stockman"} {
			refusedWith(t, "has no")(last.Try(t, "server", "restore", "--from", file, "--key-file", l.key, "--without", absent))
		}
		contains(t, last.Run(t, "server", "restore", "--from", file, "--key-file", l.key, "--listen", "127.0.0.1:7453"), "clusters: 4")
	})

	step(t, "uninstalling deletes no definition and no cluster, and holds up no other namespace", func(t *testing.T) {
		for line := range strings.Lines(l.replicaLogs(t)) {
			if strings.Contains(line, "is forbidden") {
				t.Error("the chart lacks a right: ", line)
			}
		}
		kept := func() string {
			return l.kubectl(t, "get", "crds,smc,smm,pvc", "-A", "-o", "jsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp} {end}")
		}
		before, record := kept(), l.record(t)
		l.helm(t, "uninstall", "--wait")
		l.kubectl(t, "wait", "--for=delete", "pods", "--all", "-n", v1.SystemNamespace, "--timeout=3m")
		if after := kept(); after != before || l.record(t).ID != record.ID {
			t.Errorf("there were %s\nand there are %s", before, after)
		}
		l.kubectl(t, "create", "namespace", "other")
		l.kubectl(t, "delete", "namespace", "other", "--wait=false")
		refusedWith(t, "webhook")(rig.Output(l.kubectlCommand(t, "delete", "namespace", "team")))
		l.wantUnharmed(t)
	})

	step(t, "installing it again takes all up again", func(t *testing.T) {
		l.helm(t, "install", chart, "--wait", "-f", values, "--set", "restore.from=,replicas=1")
		contains(t, l.inPod(t, anyPod, "kubectl", "prod", "--", "get", "nodes"), "cp")
		l.wantUnharmed(t)
	})
}
