//go:build linux

package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
	"stockman.dev/stockman/test/versions"
)

// BenchmarkKubeadm times three ready pods by Stockman and by kubeadm, on the same programs.
func BenchmarkKubeadm(b *testing.B) {
	site, programs := rig.NewSite(b), versions.Dir(b, versions.Older)
	image, images := site.WebImage(b), kubeadmImages(b, programs)
	upEmpty(b, site)
	site.Run(b, "release", "add", programs)
	var ours, theirs []time.Duration
	for range 3 {
		theirs = append(theirs, kubeadmStart(b, programs, image, images))
		ours = append(ours, ourStart(b, site, image, "apply", "-f", site.File(b, "bench.yaml", clusterFile(false)), "--kubernetes-version", versions.Older))
	}
	result.Add(b, "Three ready pods on "+versions.Older+", beside kubeadm", seconds(ours...), seconds(theirs...), median(theirs)/median(ours), "x as fast", result.AtLeast(2))
}

// stage prints a layer that has each argument, NAME=PATH, in /usr/local/bin, with its libraries.
// The shell's bring the loader, which ldd omits for a program that needs nothing else.
const stage = `mkdir -p usr/local/bin
for program; do
	ln -s "${program#*=}" "usr/local/bin/${program%%=*}"
	for library in $({ ldd /bin/sh; ldd "${program#*=}"; } | grep -o '/[^ ]*'); do mkdir -p ".${library%/*}"; ln -sf "$library" ".$library"; done
done
tar -ch *`

// kubeadmImages returns an archive of the images that kubeadmConfig leads to.
func kubeadmImages(b *testing.B, programs string) string {
	images := map[name.Tag]oci.Image{}
	add := func(tag, program, path string, others ...string) {
		cmd := exec.CommandContext(b.Context(), "sh", append([]string{"-ec", stage, "sh", program + "=" + path}, others...)...)
		cmd.Dir = b.TempDir()
		layer, err := cmd.Output()
		rig.Must(b, err)
		image, err := mutate.ConfigFile(empty.Image, &oci.ConfigFile{
			OS: "linux", Architecture: runtime.GOARCH, RootFS: oci.RootFS{Type: "layers"},
			Config: oci.Config{Entrypoint: []string{program}, Env: []string{"PATH=/usr/local/bin"}},
		})
		rig.Must(b, err)
		named, err := name.NewTag("localhost:1/" + program + ":" + tag)
		rig.Must(b, err)
		images[named], err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer))
		rig.Must(b, err)
	}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		add(versions.Older, program, filepath.Join(programs, program))
	}
	nft, err := exec.LookPath("nft")
	rig.Must(b, err)
	add(versions.Older, "kube-proxy", filepath.Join(programs, "kube-proxy"), "nft="+nft)
	add("3.6.0", "etcd", rig.Program(b, "stockman-kube"))
	add("v1.12.0", "coredns", rig.Program(b, "stockman-dns"))
	add("3.10.1", "pause", rig.Program(b, "stockman-shim"))
	path := filepath.Join(b.TempDir(), "images.tar")
	rig.Must(b, tarball.MultiWriteToFile(path, images))
	return path
}

// kubeadmConfig departs from the defaults only as a local machine needs, and so that the first
// machine runs pods, as Stockman's does.
const kubeadmConfig = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %[1]s}
bootstrapTokens: [{token: %[3]s}]
nodeRegistration: {taints: [], imagePullPolicy: Never, ignorePreflightErrors: [all]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %[2]s
imageRepository: localhost:1
etcd: {local: {imageTag: 3.6.0}}
dns: {imageTag: v1.12.0}
networking: {podSubnet: 10.244.0.0/16}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
oomScoreAdj: 0
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
---%[4]s`

const kubeadmToken = "abcdef.0123456789abcdef"

// kubeletUnit stands in for systemd, which kubeadm would have start the kubelet.
const kubeletUnit = `until [ -s /var/lib/kubelet/config.yaml ] && [ -s /var/lib/kubelet/kubeadm-flags.env ]; do sleep 0.05; done
. /var/lib/kubelet/kubeadm-flags.env
exec kubelet $KUBELET_KUBEADM_ARGS --config=/var/lib/kubelet/config.yaml \
	--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --node-ip=`

// kubeadmStart times "kubeadm init", and then both joins at once. Before its clock starts, its
// machines are booted and routed, and containerd runs and has every image.
func kubeadmStart(b *testing.B, programs, image, images string) time.Duration {
	s := newBareSite(b, image, "localhost:1/pause:3.10.1")
	defer s.end()
	first := s.machines[0]
	rig.Must(b, errors.Join(
		os.Link(images, filepath.Join(s.dir, "images.tar")),
		exec.CommandContext(b.Context(), "cp", "-L", filepath.Join(programs, "kubeadm"), filepath.Join(programs, "kubelet"), s.dir).Run(),
		os.WriteFile(filepath.Join(s.dir, "kubeadm.yaml"), fmt.Appendf(nil, kubeadmConfig, first.address, versions.Older, kubeadmToken, bareKubelet), 0o600)))
	s.startContainerd("web.tar images.tar")()
	syscall.Sync()

	began := time.Now()
	for _, n := range s.machines {
		s.start(n, kubeletUnit+n.address.String())
	}
	kubeconfig, err := rig.Output(first.command("kubeadm init --config=kubeadm.yaml >&2; cat /etc/kubernetes/admin.conf"))
	rig.Must(b, err)
	s.onEach(s.machines[1:], fmt.Sprintf("kubeadm join %s:6443 --token=%s --discovery-token-unsafe-skip-ca-verification --ignore-preflight-errors=all", first.address, kubeadmToken))()
	runPods(b, rig.Clientset(b, kubeconfig))
	return time.Since(began)
}
