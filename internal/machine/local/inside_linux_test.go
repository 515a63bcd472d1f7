package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/testenv"
)

func TestWhatAMachineSees(t *testing.T) {
	h := newHost(t, Options{})
	shared := filepath.Join(t.TempDir(), "a, b: c")
	testenv.Must(t, os.Mkdir(shared, 0o700))
	testenv.Must(t, os.WriteFile(filepath.Join(shared, "file"), []byte("shared"), 0o600))
	spec := specFor("a")
	spec.Files = map[string][]byte{"/etc/stockman-agent/token": []byte("secret")}
	spec.ReadOnly = map[string]string{"/var/lib/release": shared}
	testenv.Must(t, h.Start(t.Context(), spec))

	for script, want := range map[string]string{
		"uname -n":   "a",
		"pwd":        "/",
		"echo $PATH": boot.SearchPath,
		"cat /etc/stockman-agent/token; stat -c ' %a' /etc/stockman-agent/token": "secret 600",
		"cat /var/lib/release/file; test ! -w /var/lib/release":                  "shared",
		"cat /etc/resolv.conf " + boot.MarkerPath:                                "",
		"readlink /proc/1/exe":                                                   boot.AgentPath,
		"ls /var/lib":                                                            "release",
		"find /root /home /tmp -mindepth 1":                                      "",
		"grep -v shared: /proc/self/mountinfo || true":                           "",
		"sed -E 's,.*:/(init)?$,own,' /proc/self/cgroup | sort -u":               "own",
		"cmp /proc/1/cgroup /proc/self/cgroup":                                   "",
		"stat -f -c %T /usr /etc | sort -u":                                      "overlayfs",
		"unshare --user --map-root-user --pid --fork --mount-proc echo ok":       "ok",
	} {
		equal(t, script, sh(t, h, "a", script), want)
	}
	for _, kind := range []string{"mnt", "pid", "uts", "ipc", "net", "cgroup"} {
		host, err := os.Readlink("/proc/self/ns/" + kind)
		testenv.Must(t, err)
		command := sh(t, h, "a", "readlink /proc/self/ns/"+kind)
		equal(t, kind+" namespace is the host's", command == host, false)
		equal(t, kind+" namespace of PID 1", sh(t, h, "a", "readlink /proc/1/ns/"+kind), command)
	}
}

func TestHostsNodeFilesAreHidden(t *testing.T) {
	testenv.NeedRoot(t)
	// A private /etc plays a host that is a node, with systemd-resolved's stub.
	etc := t.TempDir()
	onHost(t, `cp -a /etc/passwd /etc/alternatives /etc/ld.so.cache `+etc+`; cd `+etc+`
		mkdir -p kubernetes cni/net.d /run/systemd/resolve; touch kubernetes/admin.conf cni/net.d/10.conflist
		echo nameserver 127.0.0.53 >/run/systemd/resolve/stub-resolv.conf
		echo nameserver 192.0.2.53 >/run/systemd/resolve/resolv.conf
		ln -s /run/systemd/resolve/stub-resolv.conf resolv.conf`)
	testenv.Must(t, unix.Mount(etc, "/etc", "", unix.MS_BIND, ""))
	t.Cleanup(func() {
		testenv.Must(t, errors.Join(unix.Unmount("/etc", unix.MNT_DETACH), os.RemoveAll("/run/systemd")))
	})

	h := newHost(t, Options{NAT: true})
	start(t, h, "a")
	equal(t, "the host's node files", sh(t, h, "a", "find /etc/kubernetes /etc/cni -mindepth 1"), "")
	equal(t, "the machine's resolver", sh(t, h, "a", "cat /etc/resolv.conf"), "nameserver 192.0.2.53")
	equal(t, "the host's resolver", onHost(t, "cat /etc/resolv.conf"), "nameserver 127.0.0.53")
}

func TestMachineLeavesItsHostAlone(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	awaitSh(t, h, "grep started "+boot.LogPath)
	before := testenv.Footprint(t)

	// A mask is written only once it is known to be a plain file.
	equal(t, "kernel.panic", sh(t, h, "a", `test $(stat -f -c %T /proc/sys/kernel/panic) = tmpfs
		cat /proc/sys/kernel/panic; echo 11 >/proc/sys/kernel/panic`), "10")
	for _, path := range []string{"/proc/sys/vm", "/proc/sys/kernel", "/proc/sys/fs", "/sys/kernel", "/sys/module"} {
		var stat unix.Statfs_t
		testenv.Must(t, unix.Statfs(fmt.Sprintf("/proc/%d/root%s", initOf(t, h, "a").PID, path), &stat))
		equal(t, path+" is read-only", stat.Flags&unix.ST_RDONLY != 0, true)
	}
	sh(t, h, "a", `echo 1 >/proc/sys/net/ipv4/ip_forward
		unshare --net sh -ec 'echo 1 >/proc/sys/net/ipv4/conf/lo/forwarding'
		mount -t tmpfs tmpfs /mnt; touch /usr/only-in-a-machine; nft add table ip inside`)

	testenv.AssertUnchanged(t, before)
	onHost(t, "test ! -e /usr/only-in-a-machine")
}

func TestContainerWithAMemoryLimit(t *testing.T) {
	h := newHost(t, Options{})
	spec := specFor("a")
	spec.Files = map[string][]byte{"/var/bundle/config.json": []byte(`{
		"ociVersion": "1.0.2",
		"root": {"path": "rootfs"},
		"process": {"cwd": "/", "args": ["/busybox", "sh", "-c",
			"/busybox dd if=/dev/zero of=/dev/null bs=4M count=1; echo small $?; /busybox dd if=/dev/zero of=/dev/null bs=256M count=1; echo large $?"]},
		"mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}, {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
		"linux": {
			"cgroupsPath": "/kubepods/pod",
			"namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "network"}],
			"sysctl": {"net.ipv4.ip_unprivileged_port_start": "0"},
			"resources": {"memory": {"limit": 33554432, "swap": 33554432}, "cpu": {"shares": 512}, "pids": {"limit": 100}}
		}}`)}
	testenv.Must(t, h.Start(t.Context(), spec))
	// The root file system is an overlay under /var, as containerd's are.
	got := sh(t, h, "a", `cd /var/bundle; mkdir lower upper work rootfs; cp /bin/busybox lower
		mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work rootfs
		runc run pod`)
	if !strings.Contains(got, "small 0") || !strings.Contains(got, "large 137") {
		t.Errorf("want only the large allocation to be killed, got:\n%s", got)
	}

	// Purge must cope with a container that is frozen.
	sh(t, h, "a", `cd /var/bundle; sed -i 's,"/busybox dd.*","/busybox sleep 1000",' config.json
		runc run --detach pod </dev/null >/dev/null 2>&1; runc pause pod`)
}

func TestCommand(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")

	cmd, err := h.Command(t.Context(), "a", []string{"sh", "-c", "cat; exit 7"})
	testenv.Must(t, err)
	cmd.Stdin = strings.NewReader("input")
	text, _ := output(cmd)
	equal(t, "output", text, "input")
	equal(t, "exit code", cmd.ProcessState.ExitCode(), 7)

	cmd, err = h.Command(t.Context(), "a", []string{"absent"})
	testenv.Must(t, err)
	_, err = output(cmd)
	wantError(t, err, `"absent": executable file not found`)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd, pid := startSleeper(ctx, t, h)
	cancel()
	equal(t, "a cancelled command fails", cmd.Wait() != nil, true)
	sh(t, h, "a", "test ! -e /proc/"+pid)

	cmd, _ = startSleeper(t.Context(), t, h)
	testenv.Must(t, h.Stop(t.Context(), "a"))
	equal(t, "a command fails when its machine stops", cmd.Wait() != nil, true)
}

func startSleeper(ctx context.Context, t *testing.T, h *Host) (cmd *exec.Cmd, pid string) {
	t.Helper()
	cmd, err := h.Command(ctx, "a", []string{"sh", "-c", "echo $$; exec sleep 1000"})
	testenv.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, cmd.Start())
	pid, err = bufio.NewReader(stdout).ReadString('\n')
	testenv.Must(t, err)
	return cmd, strings.TrimSpace(pid)
}

func TestPathStaysOnTheDisk(t *testing.T) {
	h := newHost(t, Options{})
	start(t, h, "a")
	sh(t, h, "a", "echo inside >/var/lib/file; ln -s /var/lib/file /var/log/link; ln -s ../../../../../../../../etc /var/out")
	path, err := h.Path("a", "/var/log/link")
	testenv.Must(t, err)
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	equal(t, "content", string(data), "inside\n")
	for _, outside := range []string{"/etc/passwd", "/var/../etc/passwd", "/var/out/passwd", "/var/run/x", "/variable", "var/log"} {
		_, err := h.Path("a", outside)
		wantError(t, err, "does not lead to a place under /var")
	}
}
