//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dist"
	"stockman.dev/stockman/internal/replica"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

const (
	serverImage = "stockman.local/stockman:v0.0.0"
	nodePort    = 30443
	// sharedFolder is the host's, behind the replicas' volume.
	sharedFolder = "/var/lib/shared"
)

const sharedVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: ` + sharedFolder + `}
`

// packServer makes the server's image from bin/, as "make dist" does from a release's programs.
func packServer(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	_, err := rig.Output(exec.Command("sh", "-ec", `tar -C "$1" --transform 's,^,usr/bin/,' -c stockman stockman-agent stockman-kube stockman-dns stockman-shim | gzip -1 >"$2"/root`,
		"-", rig.Path("bin"), dir))
	rig.Must(t, err)
	layout, archive := filepath.Join(dir, "layout"), filepath.Join(dir, "image.tar")
	rig.Must(t, dist.Image{Name: serverImage, Arch: runtime.GOARCH, Root: filepath.Join(dir, "root")}.WriteLayout(layout))
	_, err = rig.Output(exec.Command("tar", "-C", layout, "-cf", archive, "oci-layout", "index.json", "blobs"))
	rig.Must(t, err)
	return archive
}

// relay stands in for a load balancer at an address, until the test ends.
func relay(t *testing.T, at, to netip.AddrPort) {
	t.Helper()
	listener, err := net.Listen("tcp", at.String())
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				defer near.Close()
				if far, err := net.Dial("tcp", to.String()); err == nil {
					go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
					_, _ = io.Copy(near, far)
				}
			}()
		}
	}()
}

// helm runs a command on the chart's release.
func (c *cluster) helm(t *testing.T, verb string, args ...string) {
	t.Helper()
	_, err := rig.Output(c.Command(t, "helm", append([]string{verb, "--kubeconfig", c.kubeconfig, "-n", v1.SystemNamespace, "stockman"}, args...)...))
	rig.Must(t, err)
}

// shareBackups puts the servers' backups on the replicas' volume.
func (l *lives) shareBackups(t *testing.T) {
	t.Helper()
	pack := exec.Command("tar", "-C", l.folder, "-c", ".")
	unpack := l.hosts[0].Command(t, `mkdir -p "$1"/backups && tar -C "$1"/backups -x && chown -R 65532:65532 "$1"`, sharedFolder)
	var err error
	unpack.Stdin, err = pack.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, pack.Start())
	_, err = rig.Output(unpack)
	rig.Must(t, err)
	rig.Must(t, pack.Wait())
}

// replicas returns the server's pods that are not on their way out.
func (c *cluster) replicas(t *testing.T) (pods []corev1.Pod) {
	t.Helper()
	for _, pod := range c.pods(t, "app.kubernetes.io/component=server") {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// leader waits for a holder of the Lease other than last, and returns it and its pod's name.
func (c *cluster) leader(t *testing.T, last string) (holder, pod string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, "a leader", func() error {
		lease, err := c.api.CoordinationV1().Leases(v1.SystemNamespace).Get(t.Context(), replica.LeaseName, metav1.GetOptions{})
		if err != nil {
			return err
		} else if holder = *lease.Spec.HolderIdentity; holder == last || !replica.AddressOf(holder).IsValid() {
			return fmt.Errorf("the holder is %q", holder)
		}
		return nil
	})
	pod, _, _ = strings.Cut(holder, "_")
	return holder, pod
}

// serverOf returns the ID of the server's process in a pod.
func serverOf(t *testing.T, pod string) int {
	t.Helper()
	environments, err := filepath.Glob("/proc/[0-9]*/environ")
	rig.Must(t, err)
	for _, path := range environments {
		var pid int
		variables, _ := os.ReadFile(path) // it may have ended
		args, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
		if _, err := fmt.Sscanf(path, "/proc/%d", &pid); err == nil && strings.Contains(string(variables), "HOSTNAME="+pod+"\x00") && strings.Contains(string(args), "\x00server\x00") {
			return pid
		}
	}
	t.Fatal("no server runs in pod ", pod)
	return 0
}

// inPod runs the command line beside one replica.
func (c *cluster) inPod(t *testing.T, pod string, args ...string) (out string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, "the server, from "+pod, func() (err error) {
		out, err = rig.Output(c.kubectlCommand(t, append([]string{"exec", "-n", v1.SystemNamespace, pod, "--", "stockman"}, args...)...))
		return err
	})
	return out
}

const anyPod = "deploy/stockman"

func (c *cluster) loginLine(t *testing.T) []string {
	t.Helper()
	return strings.Fields(regexp.MustCompile(`stockman (login .*)`).FindStringSubmatch(c.inPod(t, anyPod, "whoami"))[1])
}

// signIn makes a site's user the replicas' administrator, as the chart's notes say to.
func (l *lives) signIn(t *testing.T, site *rig.Site) {
	t.Helper()
	site.Run(t, append(l.loginLine(t), "--token-file", site.File(t, "token", l.inPod(t, anyPod, "token", "create")))...)
	l.Site, l.store = site, l.api
}

// replicaLogs returns what every replica has logged, before its last restart too.
func (c *cluster) replicaLogs(t *testing.T) (all string) {
	for _, flag := range []string{"--previous=true", "--previous=false"} {
		out, _ := rig.Output(c.kubectlCommand(t, "logs", "-n", v1.SystemNamespace, "-l", "app.kubernetes.io/name=stockman", "--tail=-1", "--prefix", "--ignore-errors", flag))
		all += out
	}
	return all
}
