package hostpkg

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// manager is a package manager, and how to run it with nobody to answer it.
type manager struct {
	program string
	// systems are values of ID or ID_LIKE in /etc/os-release.
	systems []string
	name    func(requirement) string
	// flags go before the verb. update is the verb that refreshes its lists, if
	// installing does not.
	flags, update, installFlags, reinstall string
	// cause finds the reason for a failure in its output.
	cause *regexp.Regexp
}

// A machine that has just booted is often busy with its own upgrades, so each
// waits for its lock: dnf does by itself, and zypper by a variable.
var (
	apt = manager{
		program: "apt-get", systems: []string{"debian", "ubuntu"}, name: func(r requirement) string { return r.apt },
		flags: "-q -o DPkg::Lock::Timeout=300", update: "update", installFlags: "--yes --no-install-recommends --no-remove",
		reinstall: "install --reinstall", cause: regexp.MustCompile(`(?m)^E: (.+)`),
	}
	managers = []manager{apt, {
		program: "dnf", systems: []string{"fedora", "rhel", "centos"}, name: func(r requirement) string { return r.dnf },
		flags: "--assumeyes", installFlags: "--setopt=install_weak_deps=False",
		reinstall: "reinstall", cause: regexp.MustCompile(`(?m)^(?:Error: *|Failed to resolve the transaction:)\s*(.+)`),
	}, {
		program: "zypper", systems: []string{"suse", "opensuse", "sles"}, name: func(r requirement) string { return r.zypper },
		flags: "--non-interactive", installFlags: "--no-recommends",
		reinstall: "install --force", cause: regexp.MustCompile(`(?m)^((?:No provider of|Problem|Repository .* is invalid|System management is locked).*)`),
	}}
)

func (s System) manager() (manager, bool) {
	release, _ := os.ReadFile(filepath.Join(s.Root, "etc/os-release")) // with none, the system is unknown
	var names []string
	for line := range strings.Lines(string(release)) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key == "ID" || key == "ID_LIKE" {
			names = append(names, strings.Fields(strings.Trim(value, `"'`))...)
		}
	}
	for _, m := range managers {
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(m.systems, name) }) {
			return m, true
		}
	}
	return manager{}, false
}

func (m manager) packages(list []requirement) []string {
	var names []string
	for _, r := range list {
		if !slices.Contains(names, m.name(r)) {
			names = append(names, m.name(r))
		}
	}
	return names
}

func (m manager) run(ctx context.Context, verb string, args ...string) error {
	cmd := exec.CommandContext(ctx, m.program, slices.Concat(strings.Fields(m.flags), []string{verb}, args)...)
	// needrestart must only list services, and never restart the user's.
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_MODE=l", "ZYPP_LOCK_TIMEOUT=300", "LC_ALL=C")
	// An interrupt, unlike a kill, leaves the package database in order.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if found := m.cause.FindSubmatch(output); found != nil {
		return fmt.Errorf("%s %s failed (%s)", m.program, verb, strings.TrimSpace(string(found[1])))
	}
	return fmt.Errorf("%s %s failed (%w)", m.program, verb, err)
}
