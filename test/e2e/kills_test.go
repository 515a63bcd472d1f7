//go:build linux

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/versions"
)

// Each list runs on the smallest cluster in which its steps have work to do.
var (
	encryptionStories = []story{
		{v1.OperationRotateEncryptionKeys, (*killer).rotateEncryptionKeys},
		{engine.DisableEncryption, (*killer).switchEncryption},
		{engine.EnableEncryption, (*killer).switchEncryption},
	}
	rotationStories = []story{
		{v1.OperationRotateCertificates, (*killer).rotateCertificates},
		{v1.OperationRotateCA, (*killer).rotateCA},
		{v1.OperationRotateServiceAccountKeys, (*killer).rotateServiceAccountKeys},
	}
	upgradeStories = []story{
		{v1.OperationSnapshot, (*killer).snapshot},
		{v1.OperationReboot, (*killer).reboot},
		{engine.Upgrade, (*killer).upgrade},
	}
	memberStories = []story{
		{v1.OperationRestore, (*killer).restore},
		{v1.OperationRecover, (*killer).recoverQuorum},
		{v1.OperationUpgradeComponents, (*killer).upgradeComponents},
	}
)

const simulated = "the simulator crashes the server and the agents in every step"

func TestNoOperationIsSparedItsKills(t *testing.T) {
	stories := slices.Concat(encryptionStories, rotationStories, upgradeStories, memberStories)
	for _, kind := range operation.Types() {
		if !slices.ContainsFunc(stories, func(s story) bool { return s.kind == kind }) {
			t.Errorf("no story runs %s", kind)
		}
	}
}

func TestKillsInEncryption(t *testing.T) {
	onlySoaking(t, simulated)
	v := startVictim(t, rig.NewSite(t), oneMachine, "")
	v.kubectl(t, "create", "secret", "generic", "kept", "--from-literal=word=swordfish")
	killInEach(t, v, encryptionStories)
}

func TestKillsInRotations(t *testing.T) {
	onlySoaking(t, simulated)
	killInEach(t, startVictim(t, rig.NewSite(t), withWorker, ""), rotationStories)
}

func TestKillsInUpgrades(t *testing.T) {
	onlySoaking(t, simulated)
	site := rig.NewSite(t)
	site.Run(t, "up", "--nat=false", "-f", site.File(t, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: unused}}"))
	for _, version := range []string{versions.Oldest, versions.Older} {
		site.Run(t, "release", "add", versions.Dir(t, version))
	}
	killInEach(t, startVictim(t, site, withWorker, versions.Oldest), upgradeStories)
}

func TestKillsInRestores(t *testing.T) {
	onlySoaking(t, simulated)
	killInEach(t, startVictim(t, rig.NewSite(t), threeMembers, ""), memberStories)
}

// wantOneKey fails unless the Secret can be read, by an API server that has no other key than its.
func (k *killer) wantOneKey(t *testing.T) {
	t.Helper()
	k.awaitWhole(t)
	contains(t, k.kubectl(t, "get", "secret", "kept", "-o", "go-template={{.data.word | base64decode}}"), "swordfish")
	config, err := k.in(t, "hit-a", "cat", agentDir+"/etc/encryption.json")
	rig.Must(t, err)
	if under, keys := k.keptUnder(t), strings.Count(config, `"name"`); under == "" && keys != 0 || under != "" && keys != 1 {
		t.Errorf("readable: the Secret is under %q, and there are %d keys", under, keys)
	}
}

func (k *killer) rotateEncryptionKeys(t *testing.T) {
	old := k.keptUnder(t)
	k.request(t, nil)
	if now := k.keptUnder(t); now == "" || now == old {
		t.Errorf("the Secret was under %q, and is under %q", old, now)
	}
	k.wantOneKey(t)
}

func (k *killer) switchEncryption(t *testing.T) {
	off := k.kind == engine.DisableEncryption
	setting := map[bool]string{true: `{"disabled":true}`, false: "null"}[off]
	k.throughout(t, func() { k.patchSpec(t, `{"secretsEncryption":`+setting+`}`) }, nil)
	if legible := strings.Contains(k.etcdctl(t, "hit-a", "get", "/registry/secrets/default/kept"), "swordfish"); legible != off {
		t.Errorf("the Secret is in the clear: %t", legible)
	}
	k.wantOneKey(t)
}

func (k *killer) rotateCertificates(t *testing.T) {
	if changed, total := k.renewedBy(t, func() { k.request(t, nil) }); len(changed) != total {
		t.Errorf("of %d, only these were rotated: %v", total, changed)
	}
}

func (k *killer) rotateCA(t *testing.T) {
	outdated := k.api
	k.request(t, map[string]func(){engine.StepPublish: func() { // a kubeconfig from here on outlasts the rotation
		k.cluster = connect(t, k.Site, k.name)
		k.writer.api.Store(k.api)
	}})
	k.awaitWhole(t)
	if _, err := outdated.Discovery().ServerVersion(); err == nil {
		t.Error("an old kubeconfig still works")
	}
	k.kubectl(t, "get", "--raw", "/api/v1/nodes/b/proxy/healthz") // the API server and the kubelet trust each other
}

func (k *killer) rotateServiceAccountKeys(t *testing.T) {
	old := k.kubectl(t, "create", "token", "default")
	k.request(t, nil)
	if k.awaitWhole(t); k.accepts(t, old) || !k.accepts(t, k.kubectl(t, "create", "token", "default")) {
		t.Error("a new token should be accepted, and the old one refused")
	}
}

func (k *killer) snapshot(t *testing.T) {
	k.request(t, nil)
	name := k.Run(t, "kubectl", "--", "get", "operation", "snapshot", "-o", "jsonpath={.status.snapshotName}")
	k.Run(t, "kubectl", "--", "wait", "--for=create", "--timeout=4m", "snapshot/"+name)
	contains(t, k.Run(t, "snapshot", "verify", k.name, "--snapshot", name), "is good")
}

func (k *killer) reboot(t *testing.T) {
	k.request(t, nil)
	for _, host := range k.hosts {
		log, err := k.in(t, "hit-"+host, "cat", "/var/log/stockman-agent.log")
		rig.Must(t, err)
		if n := strings.Count(log, "init: shutting down"); n != 1 {
			t.Errorf("intent: %s has rebooted %d times", host, n)
		}
	}
}

func (k *killer) upgrade(t *testing.T) {
	k.throughout(t, func() { k.Run(t, "upgrade", k.name, "--to", versions.Older, "--no-wait") }, nil)
	k.awaitWhole(t)
	served, err := k.api.Discovery().ServerVersion()
	rig.Must(t, err)
	contains(t, served.GitVersion, versions.Older)
	for _, node := range k.readyNodes(t, len(k.hosts)) {
		contains(t, node.Status.NodeInfo.KubeletVersion, versions.Older)
	}
}

// restore may lose only the writes between its snapshot and its step Start.
func (k *killer) restore(t *testing.T) {
	saved := k.writer.count()
	name := regexp.MustCompile(`took snapshot (\S+)\.`).FindStringSubmatch(k.Run(t, "snapshot", "create", k.name))[1]
	k.kubectl(t, "create", "configmap", "undone")
	k.request(t, map[string]func(){operation.Start: func() { k.writer.forgo(saved) }}, "restore: {snapshotName: "+name+"}")
	k.awaitWhole(t)
	if left := k.kubectl(t, "get", "configmap", "undone", "--ignore-not-found"); left != "" {
		t.Errorf("a write from after the snapshot is left:\n%s", left)
	}
	k.wantVoters(t, "hit-a", 3)
}

// recoverQuorum may lose nothing, since the member that survives has been in every quorum since b stopped.
func (k *killer) recoverQuorum(t *testing.T) {
	k.Run(t, "machine", "stop", "hit-b")
	k.writer.awaitMore(t)
	k.Run(t, "machine", "stop", "hit-c")
	k.off = []string{"b", "c"}
	k.waitsFor(t, "stockman recover hit")
	k.request(t, nil)
	k.writer.awaitMore(t)
	k.wantVoters(t, "hit-a", 1)
	k.off = nil
	k.Run(t, "machine", "start", "hit-b", "--no-wait")
	k.Run(t, "machine", "start", "hit-c", "--no-wait")
	k.awaitWhole(t)
	k.wantVoters(t, "hit-a", 3)
}

func (k *killer) upgradeComponents(t *testing.T) {
	image := func() string {
		return k.kubectl(t, "-n", "kube-system", "get", "deployment/coredns", "-o", "jsonpath={..image}")
	}
	dns, before := image(), components(t)
	offerRebuilt(t, k.Site)
	k.request(t, nil)
	k.awaitWhole(t)
	wantRestarts(t, before, "a/containerd", "a/etcd", "b/containerd", "b/etcd", "c/containerd", "c/etcd")
	if image() == dns {
		t.Errorf("CoreDNS still runs %s", dns)
	}
}
