package local

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/machine/local/cgroup"
)

const (
	bootTimeout = time.Minute
	maxReport   = 8 << 10
	// favour is how many times the usual share of the CPU a favoured machine gets.
	favour = 4
)

// Start boots a machine, unless it is running, and returns when its set-up is
// complete. The first call creates its disk and gives it an address for life.
// Like Network, it sets the network up if that has not been done.
//
// The machine outlives ctx and this process.
func (h *Host) Start(ctx context.Context, spec Spec) error {
	return h.act(ctx, spec.ID, func(m machine, ctx context.Context) error { return m.start(ctx, spec) })
}

func (m machine) start(ctx context.Context, spec Spec) error {
	if _, running, err := m.current(); running || err != nil {
		return err
	}
	config, err := m.describe(spec)
	if err != nil {
		return err
	}
	if err := m.stop(ctx); err != nil {
		return err
	}
	var (
		lan  network
		self identity
	)
	if err := withLedger(ctx, func(l *ledger) (err error) {
		if lan, err = m.host.preparedNetwork(ctx, l); err == nil {
			self, err = m.identity(lan.subnet)
		}
		return err
	}); err != nil {
		return err
	}
	config.Public = m.host.systemFiles(spec.Hostname, self)

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := m.boot(ctx, config, spec.Favoured, lan, self.Address); err != nil {
		return errors.Join(err, m.stop(context.WithoutCancel(ctx)))
	}
	return nil
}

// identity makes the machine's on first use. The ledger's lock must be held,
// so that two machines cannot take the same address.
func (m machine) identity(subnet netip.Prefix) (identity, error) {
	var self identity
	found, err := load(m.identityFile(), &self)
	if err != nil {
		return self, err
	}
	if found {
		if !subnet.Contains(self.Address) {
			return self, fmt.Errorf("its address %s is outside the local machines' subnet %s: delete the machine and add it again", self.Address, subnet)
		}
		return self, nil
	}
	if self.Address, err = m.host.freeAddress(subnet); err != nil {
		return self, err
	}
	var random [16]byte
	_, _ = rand.Read(random[:]) // never fails
	self.MachineID = hex.EncodeToString(random[:])
	return self, save(m.identityFile(), self)
}

func (h *Host) freeAddress(subnet netip.Prefix) (netip.Addr, error) {
	ids, err := h.List()
	if err != nil {
		return netip.Addr{}, err
	}
	taken := map[netip.Addr]bool{}
	for _, id := range ids {
		var other identity
		if _, err := load(machine{host: h, id: id}.identityFile(), &other); err != nil {
			return netip.Addr{}, err
		}
		taken[other.Address] = true
	}
	for a := gateway(subnet).Next(); subnet.Contains(a.Next()); a = a.Next() {
		if !taken[a] {
			return a, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the subnet %s has no free address: remove some local machines", subnet)
}

// boot may leave things for stop to remove when it fails.
//
// PID 1 does nothing until it is sent its config, and exits if this process
// dies first. After that it needs no more help. It inherits the machine's lock
// until it is ready, so whoever gets the lock never finds half a machine.
func (m machine) boot(ctx context.Context, config boot.Config, favoured bool, lan network, address netip.Addr) error {
	base, err := cgroup.Base()
	if err != nil {
		return err
	}
	config.Cgroup = base.Child(m.host.cgroupPrefix() + m.id)
	if err := os.MkdirAll(config.Disk, 0o700); err != nil {
		return err
	}
	first, err := spawn(config.Program, m.held.folder)
	if err != nil {
		return err
	}
	defer first.close()

	record := bootRecord{Port: m.host.portName(address), Cgroup: config.Cgroup}
	if len(config.Init) > 0 {
		record.Builder = config.Program
	}
	prepare := func() (err error) {
		if record.Init, err = identify(first.Pid); err != nil {
			return err
		}
		if err := save(m.bootFile(), record); err != nil {
			return err
		}
		if err := withLedger(ctx, func(l *ledger) error { return l.createCgroup(base, config.Cgroup) }); err != nil {
			return err
		}
		if favoured {
			if err := config.Cgroup.Weigh(favour); err != nil {
				return fmt.Errorf("set its share of the CPU: %w", err)
			}
		}
		return lan.attach(first.Pid, record.Port, address)
	}
	if err := prepare(); err != nil {
		_ = first.Kill() // fails only if it has ended
		// If it ended by itself, its last words are the real cause.
		if report := first.report(); report != "" {
			return fmt.Errorf("set-up failed: %s", report)
		}
		return err
	}
	if err := first.configure(ctx, config); err != nil {
		return err
	}
	// Each time that systemd reloads, it takes back the root's v2 controllers that no
	// child has handed down. The machine has handed down its own only just now.
	lacking, err := config.Cgroup.Lacking()
	if err == nil && len(lacking) > 0 {
		err = fmt.Errorf("the host took back the cgroup controllers %s while it booted: start it again", strings.Join(lacking, ", "))
	}
	return err
}

// newborn is a machine's PID 1 until it is ready.
type newborn struct {
	*os.Process
	input  io.WriteCloser
	output *os.File
}

func spawn(program string, held *os.File) (*newborn, error) {
	output, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writer.Close() }()
	cmd := exec.Command(program, boot.Subcommand, boot.StepSetUp)
	cmd.Dir, cmd.Env = "/", boot.Environment()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = writer, writer, []*os.File{held}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWNET,
	}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = output.Close()
		return nil, fmt.Errorf("start its first process: %w", err)
	}
	// Waiting leaves no zombie when the machine ends.
	go func() { _ = cmd.Wait() }()
	return &newborn{cmd.Process, input, output}, nil
}

// configure lets the set-up run, and waits for its outcome.
func (n *newborn) configure(ctx context.Context, config boot.Config) error {
	spare := context.AfterFunc(ctx, func() { _ = n.Kill() })
	// If this fails the process has ended, and its report says why.
	_ = json.NewEncoder(n.input).Encode(config)
	_ = n.input.Close()
	report := n.report()
	switch {
	case !spare():
		return fmt.Errorf("set-up did not finish: %w", ctx.Err())
	case report == "":
		return fmt.Errorf("%s ended without setting the machine up: check that it is stockman-agent", config.Program)
	case !strings.HasSuffix(report, strings.TrimSpace(boot.Ready)):
		return fmt.Errorf("set-up failed: %s", report)
	}
	return nil
}

// report returns all that the process printed before it was ready or ended.
func (n *newborn) report() string {
	text, _ := io.ReadAll(io.LimitReader(n.output, maxReport)) // what was read is all there is to tell
	return strings.TrimSpace(string(text))
}

func (n *newborn) close() {
	_ = n.input.Close()
	_ = n.output.Close()
}
