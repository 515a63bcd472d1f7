//go:build linux

package dist

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

var guestDir = flag.String("guest", "", "the folder that scripts/guest-disk has filled")

const (
	// emulated bounds any one command or wait in a guest, which may be fifty times
	// slower than a busy host.
	emulated = 8 * rig.Patience
	// guestAddress is the one that scripts/guest-disk gives.
	guestAddress = "10.0.2.15"
	// quickToEmulate spares the kernel work that no program can see.
	quickToEmulate = "quiet mitigations=off init_on_alloc=0 tsc=reliable cryptomgr.notests"
)

// guest is a Debian system with a kernel of its own, under QEMU.
type guest struct {
	// dir holds its console's output, and the files of the way in.
	dir string
}

// bootGuest returns once root can log in, and dist/ is at /mnt. The guest has no way
// out, and all that it writes is thrown away when the test ends.
func bootGuest(t *testing.T) guest {
	t.Helper()
	if *guestDir == "" {
		t.Skip(`it needs a guest's disk; run it with "make soak-vm"`)
	}
	testenv.NeedRoot(t)
	g, key := guest{t.TempDir()}, rig.NewKey(t)
	rig.Must(t, os.WriteFile(filepath.Join(g.dir, "key"), []byte(key.PEM(t, "")), 0o600))
	console, err := os.Create(filepath.Join(g.dir, "console"))
	rig.Must(t, err)
	defer console.Close()

	qemu := exec.Command("qemu-system-x86_64", append(processor(t), "-m", "4G",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-device", "virtio-rng-pci",
		"-kernel", "kernel", "-initrd", "initrd", "-append", "root=/dev/vda rw console=ttyS0 panic=-1 "+quickToEmulate,
		"-drive", "file=disk,format=raw,if=virtio,snapshot=on",
		"-virtfs", "local,mount_tag=dist,security_model=none,readonly=on,path="+strings.ReplaceAll(rig.Path("dist"), ",", ",,"),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:22-"+guestAddress+":22",
		"-smbios", "type=11,value=io.systemd.credential:ssh.authorized_keys.root="+key.Public())...)
	qemu.Dir, qemu.Stdout, qemu.Stderr = *guestDir, console, console
	rig.Must(t, qemu.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = qemu.Wait() // its console says why
	}()
	t.Cleanup(func() {
		if t.Failed() {
			g.dumpLogs(t)
		}
		_ = qemu.Process.Kill() // fails only if it has ended
		<-ended
	})
	testenv.Eventually(t, emulated, "the guest's SSH server", func() error {
		select {
		case <-ended:
			t.Fatal("QEMU has ended: ", qemu.ProcessState)
		default:
		}
		_, err := g.try(t, "true", nil)
		return err
	})
	g.run(t, "mount -t 9p -o ro,msize=512000,cache=loose dist /mnt")
	return g
}

// processor returns QEMU's arguments for the quickest that this host can give.
func processor(t *testing.T) []string {
	t.Helper()
	info, err := os.ReadFile("/proc/cpuinfo")
	rig.Must(t, err)
	// Some virtual machines have a /dev/kvm without either flag, under which no stock kernel boots.
	if regexp.MustCompile(`\b(vmx|svm)\b`).Match(info) && unix.Access("/dev/kvm", unix.R_OK|unix.W_OK) == nil {
		t.Log("the guest runs under KVM")
		return []string{"-accel", "kvm", "-cpu", "host", "-smp", "2"}
	}
	// The guest's clock counts a nanosecond for each instruction. So it is the same slow
	// machine to what runs in it, however busy the host is.
	t.Log("the guest is emulated")
	return []string{"-accel", "tcg", "-cpu", "qemu64", "-icount", "shift=0"}
}

// command shares one connection among all scripts, since a login takes seconds.
func (g guest) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", "-F", "none", "-i", "key", "-o", "BatchMode=yes", "-o", "ConnectTimeout=60",
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=known_hosts",
		"-o", "ControlMaster=auto", "-o", "ControlPersist=yes", "-o", "ControlPath=connection",
		"root@127.0.0.1", "set -e; "+script)
	cmd.Dir, cmd.WaitDelay = g.dir, time.Second
	return cmd
}

// try runs a script as root, with any input.
func (g guest) try(t *testing.T, script string, input io.Reader) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), emulated)
	defer cancel()
	cmd := g.command(ctx, script)
	cmd.Stdin = input
	out, err := rig.Output(cmd)
	if err != nil {
		// The way in is long, and says nothing.
		err = errors.New(strings.Replace(err.Error(), strings.Join(cmd.Args, " "), script, 1))
	}
	return out, err
}

// run runs a script that must succeed.
func (g guest) run(t *testing.T, format string, args ...any) string {
	t.Helper()
	out, err := g.try(t, fmt.Sprintf(format, args...), nil)
	rig.Must(t, err)
	return out
}

// await repeats a command until it succeeds. The guest's own clock paces it, or the
// tries would leave an emulated one no time for what they wait for.
func (g guest) await(t *testing.T, format string, args ...any) string {
	t.Helper()
	return g.run(t, "until %s; do sleep 1; done", fmt.Sprintf(format, args...))
}

// write makes a file in root's home folder.
func (g guest) write(t *testing.T, name, content string) {
	t.Helper()
	_, err := g.try(t, "cat >"+name, strings.NewReader(content))
	rig.Must(t, err)
}

func (g guest) dumpLogs(t *testing.T) {
	console, _ := os.ReadFile(filepath.Join(g.dir, "console")) // without it there is less to show
	t.Logf("the end of the guest's console:\n%s", console[max(0, len(console)-4000):])
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), rig.Patience)
	defer cancel()
	logs, err := rig.Output(g.command(ctx, `journalctl --no-pager -n 60
		find /var/lib/stockman* -path '*/logs/*.log' -o -name stockman-agent.log | xargs -r tail -n 20 | cut -c -400`))
	t.Logf("the guest's logs (%v):\n%s", err, logs)
}
