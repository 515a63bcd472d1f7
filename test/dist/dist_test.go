//go:build linux

// Package dist uses what "make dist" has built as a user would, away from the checkout.
// Run it with "make soak-dist" and "make soak-vm".
package dist

import (
	"debug/buildinfo"
	"debug/macho"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/image/archive"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/bundle"
	"stockman.dev/stockman/test/rig"
)

var installed = flag.String("installed", "", "the folder that scripts/install-from-clone has filled")

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

// built returns the path of this architecture's file with an ending, and the release's version.
func built(t *testing.T, ending string) (path, version string) {
	t.Helper()
	if os.Getenv("STOCKMAN_SOAK") != "1" {
		t.Skip(`it needs a release; run it with "make soak-dist"`)
	}
	ending = "_linux_" + runtime.GOARCH + ending
	paths, err := filepath.Glob(rig.Path("dist", "stockman_*"+ending))
	if err != nil || len(paths) != 1 {
		t.Fatalf(`want one file in dist/ that ends in %s, found %v: run "make dist ARCHES=%s"`, ending, paths, runtime.GOARCH)
	}
	return paths[0], "v" + strings.TrimSuffix(strings.TrimPrefix(filepath.Base(paths[0]), "stockman_"), ending)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

func step(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	if !t.Run(name, f) {
		t.FailNow()
	}
}

func TestTheTarballsAndChecksums(t *testing.T) {
	tarball, version := built(t, ".tar.gz")
	sh := func(dir, script string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
		cmd.Dir = dir
		out, err := rig.Output(cmd)
		rig.Must(t, err)
		return out
	}
	if checked, all := sh(rig.Path("dist"), "sha256sum --check SHA256SUMS"), sh(rig.Path("dist"), "ls | grep -vx SHA256SUMS"); strings.Count(checked, ": OK\n") != strings.Count(all, "\n") {
		t.Errorf("of\n%sthe checksums cover\n%s", all, checked)
	}
	dir := t.TempDir()
	contains(t, sh(dir, `tar xf "$1" --strip-components=1; bin/stockman version; bin/stockman-agent version; ls bin deploy; head -n 3 LICENSE`, tarball),
		"Stockman "+version+"\n", ")\n"+version+"\n", "stockman-kube", "stockman-dns", "stockman-shim", "stockman.service", "Apache License")
	// The programs' own word for what they link.
	notices := sh(dir, "cat THIRD-PARTY-NOTICES")
	modules := strings.Fields(sh(dir, `go version -m bin/* | awk '$1 == "dep" {print $2 "@" $3 ":"}' | sort -u`))
	if len(modules) < 100 {
		t.Errorf("the programs list only %v", modules)
	}
	for _, module := range modules {
		if !strings.Contains(notices, "\n"+module) {
			t.Errorf("the notices lack %s", module)
		}
	}
}

func TestThePackagedChartRunsTheReleasesImage(t *testing.T) {
	image, version := built(t, ".oci.tar")
	rendered, err := rig.Output(exec.CommandContext(t.Context(), "helm", "template", "stockman", rig.Path("dist", "stockman-"+version[1:]+".tgz"),
		"--namespace=stockman-system", "--kube-version=1.34.0", "--set=url=https://stockman.example"))
	rig.Must(t, err)
	file, err := os.Open(image)
	rig.Must(t, err)
	defer file.Close()
	names, err := archive.Names(file)
	rig.Must(t, err)
	contains(t, rendered, fmt.Sprintf("image: %q", names[0]))
}

// TestTheCommandLineForMacOS can only look at the program, and not run it.
func TestTheCommandLineForMacOS(t *testing.T) {
	_, version := built(t, ".tar.gz")
	dir := t.TempDir()
	tarball := rig.Path("dist", "stockman_"+version[1:]+"_darwin_amd64.tar.gz")
	listing, err := rig.Output(exec.CommandContext(t.Context(), "tar", "xvf", tarball, "-C", dir, "--strip-components=1"))
	rig.Must(t, err)
	contains(t, listing, "/LICENSE\n", "/THIRD-PARTY-NOTICES\n")

	path := filepath.Join(dir, "bin", "stockman")
	program, err := macho.Open(path)
	rig.Must(t, err)
	defer program.Close()
	if program.Type != macho.TypeExec || program.Cpu != macho.CpuAmd64 {
		t.Errorf("it is a Mach-O %v for %v, want a program for amd64", program.Type, program.Cpu)
	}
	info, err := buildinfo.ReadFile(path)
	rig.Must(t, err)
	contains(t, info.String(), "path\tstockman.dev/stockman/cmd/stockman\n", "GOOS=darwin", "release="+version)
}

const clusterOverSSH = `
apiVersion: v1
kind: Secret
metadata: {name: ssh}
stringData: {ssh-privatekey: %q}
---
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: shop}
spec:
  selfManaged:
    pools:
    - {name: all, roles: [etcd, control-plane, worker], ssh: {keySecretRef: {name: ssh}, hosts: [{name: node, address: "%s"}]}}
`

// TestThePackages installs on a host of namespaces with systemd, which cannot see the
// checkout, and has that server make a cluster of another.
func TestThePackages(t *testing.T) {
	deb, version := built(t, ".deb")
	rpm, _ := built(t, ".rpm")
	network := rig.NewNetwork(t)
	server, node := network.Add(t, rig.HostSpec{Name: "server", Systemd: true}), network.Add(t, rig.HostSpec{Name: "node"})
	for _, path := range []string{deb, rpm} {
		file, err := os.Open(path)
		rig.Must(t, err)
		defer file.Close()
		cmd := server.Command(t, `cat >"/root/stockman$1"`, filepath.Ext(path))
		cmd.Stdin = file
		_, err = rig.Output(cmd)
		rig.Must(t, err)
	}
	server.Run(t, "mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates; touch /var/lib/dpkg/status")
	const state = "cd /var/lib/stockman; find . -type f -printf '%p %s %T@\\n' | sort"
	wantCluster := func(t *testing.T) {
		contains(t, server.Run(t, "stockman up"), "Cluster shop is Ready")
		contains(t, server.Run(t, "stockman kubectl shop -- get nodes"), " Ready ")
	}
	wantRemoved := func(t *testing.T) {
		server.Run(t, `for path in /usr/bin/stockman /usr/lib/stockman /usr/lib/systemd/system/stockman.service /etc/systemd/system/*/stockman.service; do
			[ ! -e "$path" ] && [ ! -L "$path" ] || { echo "$path is left"; exit 1; }
		done
		if pgrep -a 'stockman|etcd|kube'; then exit 1; fi
		test -s /var/lib/stockman/store/record.json`)
		contains(t, node.Run(t, "pgrep -a kube"), "kubelet", "kube-apiserver")
	}
	configure := fmt.Sprintf(`printf 'listen: %s:7443\nallow-local-machines: false\n' >>/etc/stockman/server.yaml; systemctl enable --now stockman`, server.Address)

	step(t, "the .deb installs, and starts nothing", func(t *testing.T) {
		server.Run(t, "dpkg -i /root/stockman.deb")
		contains(t, server.Run(t, "stockman version; stat -c %a /etc/stockman/server.yaml; systemctl is-active stockman || true"), version, "\n600\ninactive")
		contains(t, server.Run(t, "cat /usr/share/stockman/THIRD-PARTY-NOTICES"), "k8s.io/kubernetes@")
	})
	step(t, "its server brings up a cluster", func(t *testing.T) {
		server.Run(t, configure)
		apply := server.Command(t, "stockman apply -f -")
		apply.Stdin = strings.NewReader(fmt.Sprintf(clusterOverSSH, network.Key.PEM(t, ""), node.Address))
		_, err := rig.Output(apply)
		rig.Must(t, err)
		wantCluster(t)
	})
	step(t, "a support bundle has the journal, and the other host's logs", func(t *testing.T) {
		files := bundle.Read(t, server.Run(t, "stockman support-bundle -o - --request-timeout=4m"))
		files.Want(t, "bundle.json", `"missing": []`, version)
		files.Want(t, "server/journal.log", "msg=")
		files.Want(t, "machines/default_shop-node/kubelet.log")
		files.WantNone(t, strings.Split(network.Key.PEM(t, ""), "\n")[3])
	})
	step(t, "an upgrade restarts the server, and nothing of the cluster", func(t *testing.T) {
		const serverPID, nodePIDs = "systemctl show --property=MainPID --value stockman", "pgrep -x 'kubelet|etcd|kube-apiserver|containerd'"
		was, were := server.Run(t, serverPID), node.Run(t, nodePIDs)
		server.Run(t, "dpkg -i /root/stockman.deb; systemctl is-active stockman; systemctl is-enabled stockman; grep ^listen /etc/stockman/server.yaml")
		wantCluster(t)
		if is, are := server.Run(t, serverPID), node.Run(t, nodePIDs); is == was || are != were {
			t.Errorf("the server was %q and is %q; the node's processes were %q and are %q", was, is, were, are)
		}
	})
	step(t, "removing it stops the server, and a purge deletes no state", func(t *testing.T) {
		contains(t, server.Run(t, "dpkg --remove stockman"), "stays in /var/lib/stockman")
		wantRemoved(t)
		before := server.Run(t, state)
		if server.Run(t, "dpkg --purge stockman"); server.Run(t, state) != before {
			t.Errorf("the state has changed from:\n%s", before)
		}
	})
	step(t, "the .rpm takes the same cluster up again", func(t *testing.T) {
		server.Run(t, "rpm --install --nodeps /root/stockman.rpm; rpm --verify --nodeps stockman") // /bin/sh is dpkg's
		server.Run(t, configure)
		wantCluster(t)
	})
	step(t, "erasing it deletes no state", func(t *testing.T) {
		server.Run(t, "systemctl stop stockman")
		before := server.Run(t, state)
		contains(t, server.Run(t, "rpm --erase stockman"), "stays in /var/lib/stockman")
		if wantRemoved(t); server.Run(t, state) != before {
			t.Errorf("the state has changed from:\n%s", before)
		}
	})
}

const localCluster = `
apiVersion: stockman.dev/v1
kind: Cluster
metadata: {name: demo}
spec:
  selfManaged:
    pools:
    - {name: all, roles: [etcd, control-plane, worker], count: 1, local: {}}
`

// TestGoInstall brings up a cluster with the programs from a clone, and runs the image on it.
func TestGoInstall(t *testing.T) {
	image, version := built(t, ".oci.tar")
	if *installed == "" {
		t.Fatal(`it needs -installed: run it with "make soak-dist"`)
	}
	site := rig.NewSite(t)
	try := func(t *testing.T, args ...string) (string, error) {
		cmd := site.Command(t, filepath.Join(*installed, "stockman"), args...)
		cmd.Dir = site.User
		return rig.Output(cmd)
	}
	run := func(t *testing.T, args ...string) string {
		t.Helper()
		out, err := try(t, args...)
		rig.Must(t, err)
		return out
	}
	step(t, "up", func(t *testing.T) {
		contains(t, run(t, "up", "-f", site.File(t, "demo.yaml", localCluster)), "Cluster demo is Ready")
		run(t, "kubectl", "demo", "--", "-n", "kube-system", "rollout", "status", "deployment/coredns")
	})
	step(t, "the image's server runs as a pod", func(t *testing.T) {
		name := "stockman.local/stockman:" + strings.ReplaceAll(version, "+", "_")
		contains(t, run(t, "image", "load", "demo", image), "Every node has "+name)
		run(t, "kubectl", "demo", "--", "run", "server", "--image="+name, "--image-pull-policy=Never", "--restart=Never")
		testenv.Eventually(t, rig.Patience, "the server in the pod", func() error {
			out, err := try(t, "kubectl", "demo", "--", "exec", "server", "--", "stockman", "status")
			if err != nil {
				log, _ := try(t, "kubectl", "demo", "--", "logs", "server", "--tail=20") // it may not have started
				if strings.Contains(log, "\nError: ") || strings.HasPrefix(log, "Error: ") {
					t.Fatal(log)
				}
				return fmt.Errorf("%w\n%s", err, log)
			}
			contains(t, out, "Store: ")
			return nil
		})
		contains(t, run(t, "kubectl", "demo", "--", "exec", "server", "--", "stockman", "version"), version)
	})
}
