//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

const noteAddon = `
apiVersion: stockman.dev/v1
kind: Addon
metadata: {name: note}
spec:
  clusterName: prod
  manifests:
  - inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: default}}"
`

// lives is one cluster, and the server that has it at present.
type lives struct {
	*estate
	hosts []*rig.Host
	// folder is for the servers' backups, and key opens them.
	folder, key string
	// running and notes are what wantUnharmed compares with.
	running map[string]int
	notes   []corev1.ConfigMap
}

// newLives has no server yet. Sites must be made after it, so that they end before its network.
func newLives(t *testing.T) *lives {
	network := rig.NewNetwork(t)
	return &lives{
		estate: &estate{cluster: &cluster{name: "prod"}, network: network, passphrase: rand.Text(), secrets: map[string]string{}},
		hosts:  []*rig.Host{network.Add(t, rig.HostSpec{Name: "cp"})}, folder: t.TempDir(), key: filepath.Join(t.TempDir(), "server.key"),
	}
}

// found starts the first server, and makes the cluster with one add-on.
func (l *lives) found(t *testing.T, site *rig.Site) {
	t.Helper()
	recipient := strings.TrimSpace(site.Run(t, "server", "backup-key", "-o", l.key))
	l.serve(t, site, rig.GatewayPort, "--backup-to", l.folder, "--backup-recipients", recipient, "--backup-schedule", "0 0 1 1 *")
	l.setKey(t, "ssh", l.network.Key)
	l.applyHosts(t)
	l.cluster = connect(t, site, "prod")
	l.applyNotes(t, noteAddon, 1)
	l.mark(t)
}

// serve starts a site's server on a port, and makes it the present one.
func (l *lives) serve(t *testing.T, site *rig.Site, port int, flags ...string) {
	t.Helper()
	site.Serve(t, l.network, append(flags, fmt.Sprintf("--listen=%s:%d", l.network.Server, port))...)
	l.use(t, site)
}

func (l *lives) use(t *testing.T, site *rig.Site) {
	t.Helper()
	l.Site, l.store = site, rig.Clientset(t, site.Run(t, "kubeconfig"))
}

func (l *lives) backUp(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(l.Run(t, "server", "backup"))
}

func (l *lives) applyHosts(t *testing.T, flags ...string) {
	t.Helper()
	text := "apiVersion: stockman.dev/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  selfManaged:\n    pools:\n"
	for i, h := range l.hosts {
		text += fmt.Sprintf("    - {name: %s, roles: [%s], ssh: {keySecretRef: {name: ssh}, hosts: [{name: %[1]s, address: %[3]s}]}}\n",
			h.Name, []string{"etcd, control-plane, worker", "worker"}[i], h.Address)
	}
	l.Run(t, append([]string{"apply", "-f", l.File(t, "prod.yaml", text)}, flags...)...)
}

// applyNotes applies the add-on, and waits for its n ConfigMaps.
func (l *lives) applyNotes(t *testing.T, addon string, n int) {
	t.Helper()
	l.Run(t, "apply", "-f", l.File(t, "addon.yaml", addon), "--no-wait")
	testenv.Eventually(t, rig.Patience, "the add-on's objects", func() error {
		list, err := l.api.CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
		if err != nil {
			return err
		} else if l.notes = list.Items; len(l.notes) != n {
			return fmt.Errorf("there are %d", len(l.notes))
		}
		return nil
	})
	l.awaitCluster(t, "the add-on", func(s v1.ClusterStatus) bool { return len(s.Addons) == 1 && s.Addons[0].State == v1.AddonReady })
}

// mark notes the processes that must outlast all that follows.
func (l *lives) mark(t *testing.T) {
	t.Helper()
	l.awaitWhole(t)
	if l.running = components(t); len(l.running) < 6 {
		t.Fatalf("only these run: %v", l.running)
	}
}

func (l *lives) wantUnharmed(t *testing.T) {
	t.Helper()
	wantRestarts(t, l.running)
	l.readyNodes(t, len(l.hosts))
	for _, note := range l.notes {
		if now, err := l.api.CoreV1().ConfigMaps("default").Get(t.Context(), note.Name, metav1.GetOptions{}); err != nil || now.UID != note.UID {
			t.Errorf("the add-on's %s has been replaced or removed: %v", note.Name, err)
		}
	}
}

func (l *lives) object(t *testing.T, name string) (c v1.Cluster) {
	t.Helper()
	rig.Must(t, l.read(t, "clusters/"+name, &c))
	return c
}

func (l *lives) record(t *testing.T) *engine.Record {
	t.Helper()
	secret, err := l.store.CoreV1().Secrets(v1.SystemNamespace).Get(t.Context(), "record.default.prod", metav1.GetOptions{})
	rig.Must(t, err)
	rec, err := record.In(secret)
	rig.Must(t, err)
	return rec
}

// held reads one of the files of the control plane's agent.
func (l *lives) held(t *testing.T, name string, into any) error {
	text, err := l.hosts[0].Try(t, "cat "+agentDir+"/"+name)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

// awaitWhole waits until the cluster is Ready by its agents' word, and they hold its present plan.
func (l *lives) awaitWhole(t *testing.T) {
	t.Helper()
	l.awaitCluster(t, "every agent, and the cluster to be Ready", func(s v1.ClusterStatus) bool {
		return meta.IsStatusConditionTrue(s.Conditions, v1.ConditionReady) && meta.IsStatusConditionTrue(s.Conditions, v1.ConditionAgentConnected) &&
			int(s.ReadyMachines) == len(l.hosts)
	})
	testenv.Eventually(t, rig.Patience, "the plan to reach the control plane", func() error {
		var plan protocol.BackupPlan
		err := l.held(t, "backup.json", &plan)
		if err == nil && (plan.Epoch != l.record(t).Epoch || plan.Stamp.Spec != controller.SpecHash(new(l.object(t, "prod")))) {
			err = fmt.Errorf("it has that of epoch %d, with %+v", plan.Epoch, plan.Stamp)
		}
		return err
	})
}

func (l *lives) awaitFrozen(t *testing.T) {
	t.Helper()
	l.awaitCluster(t, "the cluster to freeze", func(s v1.ClusterStatus) bool {
		return meta.IsStatusConditionTrue(s.Conditions, v1.ConditionStalled) && strings.Contains(waits(s, ""), "a newer config than this server knows of")
	})
	contains(t, l.Run(t, "status", "prod"), "stockman take-over prod")
}

// expireAuthoritiesAndStop stops the server, and ages it and the agents' copies of its CA by eleven years.
func (l *lives) expireAuthoritiesAndStop(t *testing.T) {
	aged := func(ca pki.Pair) []byte {
		pair, err := ca.TLS()
		rig.Must(t, err)
		cert := pair.Leaf
		cert.NotBefore, cert.NotAfter = time.Now().Add(-11*pki.Year), time.Now().Add(-pki.Year)
		der, err := x509.CreateCertificate(rand.Reader, cert, cert, cert.PublicKey, pair.PrivateKey)
		rig.Must(t, err)
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	secrets := l.store.CoreV1().Secrets(v1.SystemNamespace)
	secret, err := secrets.Get(t.Context(), "gateway-ca", metav1.GetOptions{})
	rig.Must(t, err)
	pinned := secret.Data[corev1.TLSCertKey]
	secret.Data[corev1.TLSCertKey] = aged(pki.Pair{Cert: pinned, Key: secret.Data[corev1.TLSPrivateKeyKey]})
	_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	rig.Must(t, err)
	for _, h := range l.hosts {
		h.Run(t, `grep -qF "$1" "$3" && sed -i "s|$1|$2|" "$3"`,
			base64.StdEncoding.EncodeToString(pinned), base64.StdEncoding.EncodeToString(secret.Data[corev1.TLSCertKey]), agentDir+"/"+protocol.BootstrapFile)
	}
	l.Run(t, "down")

	expireCertificates(t, l.Home.Store())
	var rec engine.Record
	var config protocol.NodeConfig
	recordPath, configPath := filepath.Join(l.Home.Store(), "record.json"), filepath.Join(l.Home.Store(), "config.json")
	rig.Must(t, statefile.Load(recordPath, engine.RecordFormat, &rec))
	rig.Must(t, statefile.Load(configPath, protocol.ConfigFormat, &config))
	for _, use := range engine.Authorities {
		ca := &rec.Keys[use][0]
		expired := aged(ca.Pair)
		for i, file := range config.Files {
			config.Files[i].Content = bytes.ReplaceAll(file.Content, ca.Cert, expired)
		}
		ca.Cert = expired
	}
	rig.Must(t, statefile.Save(recordPath, rec))
	rig.Must(t, statefile.Save(configPath, config))
}
