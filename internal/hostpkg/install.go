package hostpkg

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Ensure installs what Missing names, through apt-get on Debian, Ubuntu and
// their kin, and says so on progress. Elsewhere, or without root, it returns
// one sentence that names the programs and their packages.
func Ensure(ctx context.Context, progress io.Writer) error {
	return thisSystem().ensure(ctx, progress)
}

func (s system) ensure(ctx context.Context, progress io.Writer) error {
	missing := s.missing()
	if len(missing) == 0 {
		return nil
	}
	lacks := "this host lacks " + strings.Join(programNames(missing), ", ")
	packages := packageNames(missing)
	list := strings.Join(packages, " ")
	if _, err := exec.LookPath("apt-get"); err != nil || !s.isDebian() {
		return fmt.Errorf("%s: install your system's equivalent of the Debian packages %s", lacks, list)
	}
	if !s.isRoot {
		return fmt.Errorf(`%s: run "sudo apt-get install %s"`, lacks, list)
	}

	// Progress that cannot be shown is no reason to stop.
	_, _ = fmt.Fprintf(progress, "Installing host packages with apt-get: %s\n", list)
	// One unreachable source fails the update, yet the packages may be in another.
	updateErr := aptGet(ctx, "update")
	if err := aptGet(ctx, append([]string{"install", "--yes", "--no-install-recommends", "--no-remove"}, packages...)...); err != nil {
		if updateErr != nil {
			err = fmt.Errorf("%w, after %w", err, updateErr)
		}
		return fmt.Errorf(`%s, and %w: fix that, or run "apt-get install %s" to see more`, lacks, err, list)
	}
	if still := s.missing(); len(still) > 0 {
		return fmt.Errorf(`this host still lacks %s: run "apt-get install --reinstall %s"`,
			strings.Join(programNames(still), ", "), strings.Join(packageNames(still), " "))
	}
	_, _ = fmt.Fprintf(progress, "Installed %s\n", list)
	return nil
}

func (s system) isDebian() bool {
	release, err := os.ReadFile(filepath.Join(s.root, "etc/os-release"))
	if err != nil {
		return false
	}
	for line := range strings.Lines(string(release)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		names := strings.Fields(strings.Trim(value, `"'`))
		if (key == "ID" || key == "ID_LIKE") && (slices.Contains(names, "debian") || slices.Contains(names, "ubuntu")) {
			return true
		}
	}
	return false
}

func aptGet(ctx context.Context, args ...string) error {
	// A machine that has just booted is often busy with its own upgrades.
	cmd := exec.CommandContext(ctx, "apt-get", append([]string{"-q", "-o", "DPkg::Lock::Timeout=300"}, args...)...)
	// needrestart must only list services, and never restart the user's.
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_MODE=l", "LC_ALL=C")
	// An interrupt, unlike a kill, leaves the package database in order.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	for line := range strings.Lines(string(output)) {
		if cause, ok := strings.CutPrefix(strings.TrimSpace(line), "E: "); ok {
			return fmt.Errorf("apt-get %s failed (%s)", args[0], cause)
		}
	}
	return fmt.Errorf("apt-get %s failed (%w)", args[0], err)
}
