package hostpkg

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// Ensure installs what Missing names, through apt-get, dnf or zypper, and says
// so on progress. With none of them, or without root, it returns one sentence
// that names the programs and their packages.
func Ensure(ctx context.Context, progress io.Writer) error {
	return thisSystem().Ensure(ctx, progress)
}

// Lack says what is missing and how to install it by hand, or is nil.
func (s System) Lack() error {
	missing := s.missing()
	if len(missing) == 0 {
		return nil
	}
	m, ok := s.manager()
	if !ok {
		return fmt.Errorf("%s: install your system's equivalent of the Debian packages %s", lacks(missing), strings.Join(apt.packages(missing), " "))
	}
	return fmt.Errorf(`%s: run "sudo %s install %s"`, lacks(missing), m.program, strings.Join(m.packages(missing), " "))
}

func lacks(missing []requirement) string {
	return "this host lacks " + strings.Join(programNames(missing), ", ")
}

// Ensure is the package's Ensure, for this System.
func (s System) Ensure(ctx context.Context, progress io.Writer) error {
	missing := s.missing()
	m, ok := s.manager()
	if _, err := exec.LookPath(m.program); len(missing) == 0 || !ok || err != nil || !s.Privileged {
		return s.Lack()
	}
	packages := m.packages(missing)
	needed := len(packages)
	if !s.hasProgram(conntrack) {
		packages = append(packages, m.name(conntrack))
	}
	list := strings.Join(packages, " ")

	// Progress that cannot be shown is no reason to stop.
	_, _ = fmt.Fprintf(progress, "Installing host packages with %s: %s\n", m.program, list)
	// One unreachable source fails the update, yet the packages may be in another.
	var updateErr error
	if m.update != "" {
		updateErr = m.run(ctx, m.update)
	}
	err := m.run(ctx, "install", append(strings.Fields(m.installFlags), packages...)...)
	if err != nil && len(packages) > needed && len(s.missing()) > 0 { // its sources may lack only conntrack
		list = strings.Join(packages[:needed], " ")
		err = m.run(ctx, "install", append(strings.Fields(m.installFlags), packages[:needed]...)...)
	}
	still := s.missing()
	switch {
	case len(still) == 0: // zypper also exits non-zero to tell of a source that it skipped
		_, _ = fmt.Fprintf(progress, "Installed %s\n", list)
		return nil
	case err == nil:
		return fmt.Errorf(`this host still lacks %s: run "%s %s %s"`,
			strings.Join(programNames(still), ", "), m.program, m.reinstall, strings.Join(m.packages(still), " "))
	case updateErr != nil:
		err = fmt.Errorf("%w, after %w", err, updateErr)
	}
	return fmt.Errorf(`%s, and %w: fix that, or run "%s install %s" to see more`, lacks(missing), err, m.program, list)
}
