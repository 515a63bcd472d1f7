//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/hostpkg"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/test/rig"
)

// Bare Kubernetes is the least that works: one administrator's certificate for
// everything, no TLS on etcd, static routes, no DNS, and nothing managing it.

const webImage = "localhost/web:1"

// bareKeys writes the keys of a control plane at an address into dir, and
// returns the administrator's kubeconfig.
func bareKeys(b *testing.B, dir, address string) string {
	now := time.Now()
	ca, err := pki.NewCA("bare", now)
	rig.Must(b, err)
	pair, err := ca.Issue(pki.Request{Name: "admin", Groups: []string{"system:masters"}, Hosts: []string{address}, Client: true, Life: time.Hour}, now)
	rig.Must(b, err)
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{"bare": {Server: "https://" + address + ":6443", CertificateAuthorityData: ca.Cert}},
		AuthInfos:      map[string]*api.AuthInfo{"bare": {ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}},
		Contexts:       map[string]*api.Context{"bare": {Cluster: "bare", AuthInfo: "bare"}},
		CurrentContext: "bare",
	})
	rig.Must(b, err)
	for name, content := range map[string][]byte{"ca.crt": ca.Cert, "admin.crt": pair.Cert, "admin.key": pair.Key, "admin.conf": kubeconfig} {
		rig.Must(b, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return string(kubeconfig)
}

// bareAPIServer is its command, for keys in dir.
func bareAPIServer(dir, address string) []string {
	return strings.Fields(strings.ReplaceAll(`kube-apiserver --etcd-servers=http://127.0.0.1:2379 --authorization-mode=Node,RBAC
		--service-cluster-ip-range=10.96.0.0/16 --advertise-address=`+address+`
		--client-ca-file=@/ca.crt --tls-cert-file=@/admin.crt --tls-private-key-file=@/admin.key
		--service-account-issuer=https://bare --service-account-key-file=@/admin.crt --service-account-signing-key-file=@/admin.key`, "@", dir))
}

func awaitAPI(b *testing.B, cluster kubernetes.Interface) {
	until(b, "the bare API", func() bool {
		return cluster.Discovery().RESTClient().Get().AbsPath("/readyz").Do(b.Context()).Error() == nil
	})
}

// bareStore runs etcd and an API server that serves Stockman's kinds.
func bareStore(b *testing.B) (config *rest.Config, stop func()) {
	dir := b.TempDir()
	kubeconfig := bareKeys(b, dir, "127.0.0.1")
	var running []*exec.Cmd
	for _, args := range [][]string{{"etcd", "--data-dir=etcd"}, append(bareAPIServer(".", "127.0.0.1"), "--endpoint-reconciler-type=none")} {
		cmd := exec.CommandContext(b.Context(), rig.Program(b, "stockman-kube"), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
		rig.Must(b, cmd.Start())
		running = append(running, cmd)
	}
	cluster := rig.Clientset(b, kubeconfig)
	awaitAPI(b, cluster)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	rig.Must(b, err)
	config.QPS = -1
	definitions, err := crds.All()
	rig.Must(b, err)
	for _, crd := range definitions {
		_, err := apiextensions.NewForConfigOrDie(config).ApiextensionsV1().CustomResourceDefinitions().Create(b.Context(), crd, metav1.CreateOptions{})
		rig.Must(b, err)
		until(b, crd.Name, func() bool {
			return cluster.RESTClient().Get().AbsPath("/apis/stockman.dev/v1", crd.Spec.Names.Plural).Do(b.Context()).Error() == nil
		})
	}
	return config, func() {
		for _, cmd := range running {
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}
}

// bareNode is an empty machine, with the programs and a shared folder.
type bareNode struct {
	*testing.B
	host    *local.Host
	name    string
	address netip.Addr
}

const (
	kube   = "/opt/programs/stockman-kube"
	shared = "/opt/shared"
)

func (n bareNode) command(line string) *exec.Cmd {
	cmd, err := n.host.Command(n.Context(), n.name, []string{"sh", "-ec", "cd " + shared + "; PATH=$PWD:$PATH; " + line})
	if err != nil {
		return &exec.Cmd{Err: err}
	}
	return cmd
}

// bareSite is three machines that are booted and routed. Its folder is their shared one.
type bareSite struct {
	*testing.B
	dir      string
	host     *local.Host
	machines []bareNode
	running  sync.WaitGroup
	ending   atomic.Bool
}

// newBareSite's containerd will use the named image for pods' sandboxes. Call end.
func newBareSite(b *testing.B, image, sandbox string) *bareSite {
	s := &bareSite{B: b, dir: b.TempDir(), host: local.Open(b.TempDir(), local.Options{})}
	b.Cleanup(s.end) // if a machine fails to boot
	s.machines = bareMachines(b, s.host, s.dir, image, sandbox)
	return s
}

func (s *bareSite) end() {
	if !s.ending.Swap(true) {
		rig.Must(s, s.host.Purge(context.WithoutCancel(s.Context())))
		s.running.Wait()
	}
}

// start runs a program that must last until the end.
func (s *bareSite) start(n bareNode, line string) {
	s.running.Go(func() {
		if _, err := rig.Output(n.command(line)); !s.ending.Load() {
			s.Errorf("a bare program ended: %v", err)
		}
	})
}

// onEach starts a command on some machines at once, and returns what waits for them all.
func (s *bareSite) onEach(machines []bareNode, line string) (wait func()) {
	var all errgroup.Group
	for _, n := range machines {
		all.Go(func() error { _, err := rig.Output(n.command(line)); return err })
	}
	return func() { rig.Must(s, all.Wait()) }
}

// startContainerd returns what waits until every machine has the images of some archives.
func (s *bareSite) startContainerd(archives string) (wait func()) {
	for _, n := range s.machines {
		s.start(n, "exec "+kube+" containerd --config="+shared+"/containerd.toml")
	}
	return s.onEach(s.machines, "until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done; "+
		"for archive in "+archives+"; do "+kube+" ctr -n k8s.io images import --local $archive; done")
}

// bareStart times a bare cluster to three ready pods. Its machines are booted
// and routed before the clock starts, which only favours it.
func bareStart(b *testing.B, image string) time.Duration {
	s := newBareSite(b, image, webImage)
	defer s.end()
	first, start := s.machines[0], s.start
	cluster := rig.Clientset(b, bareKeys(b, s.dir, first.address.String()))

	began := time.Now()
	start(first, "exec "+kube+" etcd --data-dir=/var/lib/etcd")
	start(first, "exec "+kube+" "+strings.Join(bareAPIServer(shared, first.address.String()), " "))
	imported := s.startContainerd("web.tar")
	awaitAPI(b, cluster)
	imported()
	start(first, "exec "+kube+" kube-controller-manager --kubeconfig=admin.conf --leader-elect=false --root-ca-file=ca.crt --service-account-private-key-file=admin.key")
	start(first, "exec "+kube+" kube-scheduler --kubeconfig=admin.conf --leader-elect=false")
	for _, n := range s.machines {
		start(n, "exec "+kube+" kubelet --kubeconfig=admin.conf --config=kubelet.yaml --node-ip="+n.address.String())
		start(n, "exec "+kube+" kube-proxy --kubeconfig=admin.conf --proxy-mode=nftables --cluster-cidr=10.244.0.0/16 --oom-score-adj=0"+
			" --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0")
	}
	runPods(b, cluster)
	return time.Since(began)
}

const bareKubelet = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%}
`

func bareMachines(b *testing.B, host *local.Host, dir, image, sandbox string) []bareNode {
	cni, _ := hostpkg.CNIDir()
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
	}
	rig.Must(b, errors.Join(
		os.Link(image, filepath.Join(dir, "web.tar")),
		os.Symlink("/opt/programs/stockman-shim", filepath.Join(dir, "containerd-shim-runc-v2")),
		write("routes.json", "[]"),
		write("containerd.toml", fmt.Sprintf(`version = 3
plugins."io.containerd.cri.v1.images".pinned_images.sandbox = %q
plugins."io.containerd.cri.v1.runtime" = {restrict_oom_score_adj = true, disable_apparmor = true, cni = {bin_dirs = [%q]}}
`, sandbox, cni)),
		write("kubelet.yaml", bareKubelet),
	))
	machines := make([]bareNode, nodes)
	for i := range machines {
		n := bareNode{B: b, host: host, name: fmt.Sprint("bare-", i)}
		rig.Must(b, host.Start(b.Context(), local.Spec{
			// A machine must run something, and a balancer with no routes does nothing.
			ID: n.name, Hostname: n.name, Program: rig.Program(b, "stockman-agent"), Args: []string{"balance", shared + "/routes.json"},
			ReadOnly: map[string]string{shared: dir, filepath.Dir(kube): rig.Path("bin")},
			Files: map[string][]byte{"/etc/cni/net.d/pods.conflist": fmt.Appendf(nil, `{"cniVersion": "0.4.0", "name": "pods", "plugins":
[{"type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.%d.0/24"}}]}`, i)},
		}))
		out, err := rig.Output(n.command("echo 1 >/proc/sys/net/ipv4/ip_forward; ip -4 -brief address show scope global"))
		rig.Must(b, err)
		n.address = netip.MustParsePrefix(strings.Fields(out)[2]).Addr()
		machines[i] = n
	}
	for i, to := range machines {
		for _, from := range machines {
			if from.name != to.name {
				_, err := rig.Output(from.command(fmt.Sprintf("ip route add 10.244.%d.0/24 via %s", i, to.address)))
				rig.Must(b, err)
			}
		}
	}
	return machines
}
