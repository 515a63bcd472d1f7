//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"stockman.dev/stockman/internal/hostfiles"
	"stockman.dev/stockman/internal/loopback"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
)

const hostPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// apply brings the machine to its config, as far as what it has allows.
func (n *Node) apply(ctx context.Context) error {
	n.applying.Lock()
	defer n.applying.Unlock()
	config := n.Config()
	if config.Cluster == "" {
		return nil
	}
	err := n.applyConfig(ctx, config)
	if !n.supervising {
		err = errors.Join(err, n.resume(ctx))
	} else if !n.mayRun(n.started) { // the fence, or a later history, does not wait for a whole config
		err = errors.Join(err, n.run(ctx, n.started))
	}
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	n.update(func() {
		if problem != n.found.Problem && err != nil {
			n.log.Error("cannot apply the config", "error", err)
		}
		n.found.Problem = problem
	})
	return err
}

// applyConfig touches no running process until all that its successor needs is
// in place, unless the config's history is another.
func (n *Node) applyConfig(ctx context.Context, config protocol.NodeConfig) error {
	if err := n.takeDirectories(config); err != nil || !n.mayLeadTo(config) {
		return err
	}
	if taken, err := n.takeUp(config); err != nil || !taken {
		return err
	}
	if complete, err := n.linkPrograms(config); err != nil || !complete {
		return err
	}
	if err := n.prepareKernel(ctx, config); err != nil {
		return err
	}
	own, outside := n.sortFiles(config)
	for _, file := range own {
		if err := statefile.Write(file.Path, file.Content); err != nil {
			return err
		}
	}
	if err := hostfiles.Keep(n.dir, outside); err != nil {
		return err
	}
	if complete, err := n.keepCerts(config, time.Now()); err != nil || !complete {
		return err
	}
	if err := n.leaveProxyMode(ctx, config); err != nil {
		return err
	}
	// A full disk must not keep processes from starting.
	saveErr := statefile.Save(runningPath(n.dir), config)
	if err := n.run(ctx, config); err != nil || saveErr != nil {
		return errors.Join(err, saveErr)
	}
	poke(n.images)
	return errors.Join(n.discardEtcd(config), n.dropOld(config.History), n.prune(config), hostfiles.Release(n.dir, outside), n.reboot(ctx, config))
}

// sortFiles parts the files in the node's own folder from those elsewhere on the machine.
func (n *Node) sortFiles(config protocol.NodeConfig) (own, outside []protocol.File) {
	for _, file := range config.Files {
		if strings.HasPrefix(file.Path, filepath.Clean(n.dir)+"/") {
			own = append(own, file)
		} else {
			outside = append(outside, file)
		}
	}
	return own, outside
}

// resume runs the processes that ran before this start, while the newest config
// cannot be applied. Otherwise a machine that rebooted in the middle of a change
// would run nothing until the server came back with what it lacks.
func (n *Node) resume(ctx context.Context) error {
	var config protocol.NodeConfig
	if err := statefile.Load(runningPath(n.dir), protocol.ConfigFormat, &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil && n.mayRun(config) {
		return nil // nothing has run, and nothing has to stop
	}
	if err := n.prepareKernel(ctx, config); err != nil {
		return err
	}
	return n.run(ctx, config)
}

// run leaves out the processes of a history that may not run.
func (n *Node) run(ctx context.Context, config protocol.NodeConfig) error {
	allowed, observe := n.mayRun(config), config.Observe
	if !allowed {
		observe = protocol.Observe{}
	}
	var specs []supervise.Spec
	for _, p := range config.Processes {
		spec, err := n.spec(config, p)
		if err != nil {
			return err
		}
		if (allowed || !p.OfHistory()) && (!serves(p) || !n.goingDown()) {
			specs = append(specs, spec)
		}
	}
	n.supervisor.Set(specs)
	n.supervising, n.started = true, config
	var err error
	if halted := len(config.Processes) > 0 && (!allowed || !runsHistory(config)); halted {
		// An API server that has lost etcd, and a member that has lost its peers, would
		// wait for them as they stop, and serve meanwhile. Neither has anything unsaved.
		err = n.supervisor.Kill(protocol.APIServer, protocol.Etcd)
	}
	n.observe(ctx, observe, config.History.Number)
	return errors.Join(err, n.renewLoans(config))
}

// programPath ends in the program's name, which is how one executable knows
// which of its programs to be.
func (n *Node) programPath(config protocol.NodeConfig, name string) string {
	return filepath.Join(n.dir, "programs", protocol.Hash(config.Programs[name]), name)
}

// linkPrograms reports whether every program is here. Each is also linked in
// bin/, for people.
func (n *Node) linkPrograms(config protocol.NodeConfig) (complete bool, err error) {
	for name, digest := range config.Programs {
		path := n.blobPath(digest)
		if path == "" {
			return false, nil
		}
		if err := errors.Join(link(path, n.programPath(config, name)), link(path, filepath.Join(n.dir, "bin", name))); err != nil {
			return false, err
		}
	}
	return true, nil
}

func link(target, path string) error {
	if current, err := os.Readlink(path); err == nil && current == target {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_ = os.Remove(path) // if it is still there, Symlink says so
	return os.Symlink(target, path)
}

func (n *Node) prepareKernel(ctx context.Context, config protocol.NodeConfig) error {
	for _, module := range config.Modules {
		if _, err := os.Stat("/sys/module/" + module); err != nil {
			// It may be built in. If it is not, what needs it says so.
			_ = exec.CommandContext(ctx, "modprobe", module).Run()
		}
	}
	if err := keepRouters(config); err != nil {
		return err
	}
	for name, value := range config.Sysctls {
		path := filepath.Join("/proc/sys", name)
		current, err := os.ReadFile(path)
		if err == nil && strings.TrimSpace(string(current)) != value {
			err = os.WriteFile(path, []byte(value), 0o644)
		}
		if err != nil {
			return fmt.Errorf("set a kernel setting that Kubernetes needs (modules: %s): %w", strings.Join(config.Modules, ", "), err)
		}
	}
	return loopback.Hold(n.dir, config.Addresses)
}

func (n *Node) spec(config protocol.NodeConfig, p protocol.Process) (supervise.Spec, error) {
	args, _ := n.loans(config, p)
	spec := supervise.Spec{
		Name: p.Name, Hash: config.ProcessHash(p), Path: n.programPath(config, p.Program),
		Args: slices.Concat(p.FirstArgs, args), Probe: p.Probe, User: p.User,
		Await:  func(ctx context.Context, note func(string)) { n.await(ctx, p, note) },
		Before: func(ctx context.Context) error { return n.clearWay(ctx, config, p) },
	}
	if p.Name == protocol.Etcd {
		// Stopped together, etcd would fail a request and the virtual IP's move its retry.
		spec.Serves = protocol.APIServer
		// A starting API server takes all the processor there is, and a member that waits a second for it costs an election.
		spec.Urgent = true
	}
	search := hostPath
	for _, helper := range p.Helpers {
		if _, ours := config.Programs[helper]; ours {
			search = filepath.Dir(n.programPath(config, helper)) + ":" + search
		}
	}
	spec.Env = append([]string{"PATH=" + search}, p.Env...)
	var err error
	if p.Program == protocol.SelfProgram {
		spec.Path, err = os.Executable()
	}
	return spec, err
}

// clearWay comes before each start of p, once the last run has gone.
func (n *Node) clearWay(ctx context.Context, config protocol.NodeConfig, p protocol.Process) error {
	switch err := n.takeDirectory(p.Name); {
	case err == nil && p.Name == protocol.Etcd:
		return n.handOver(config, p)
	case err == nil && p.Name == protocol.APIServer:
		return mayServe(ctx, config)
	case err == nil && p.Name == protocol.Proxy && proxyMode(config) == "nftables":
		n.dropEmptyEndpoints(ctx)
		return nil
	default:
		return err
	}
}

// await returns once what p stands on is there.
func (n *Node) await(ctx context.Context, p protocol.Process, note func(string)) {
	for since := time.Now(); p.After != nil && ctx.Err() == nil; note("waiting for " + p.After.URL) {
		// Those that wait for the same thing ask as one. An API server that is
		// starting is slowed by every question.
		if _, err, _ := n.gates.Do(p.After.URL, func() (any, error) {
			err := probe.Check(ctx, *p.After)
			if err != nil {
				probe.Pause(ctx, since)
			}
			return nil, err
		}); err == nil {
			break
		}
	}
	for p.AfterImages {
		changed := n.Changed()
		if report := n.Report(); len(report.MissingImages) == 0 || report.Problem != "" {
			return
		}
		note("waiting for its images")
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// awaitReady waits for a process to be Ready, and reports whether ctx is still live.
func (n *Node) awaitReady(ctx context.Context, process string) bool {
	for ctx.Err() == nil {
		changed := n.Changed()
		if n.supervisor.Statuses()[process].State == protocol.Ready {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
