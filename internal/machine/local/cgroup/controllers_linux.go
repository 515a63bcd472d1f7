package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// required holds the controllers without which a kubelet does not start.
var required = []string{"cpu", "cpuset", "memory", "pids"}

// Lacking returns the controllers that a kubelet needs and g does not have.
func (g Group) Lacking() ([]string, error) {
	var have []string
	for _, f := range g {
		have = append(have, strings.Split(f.Controllers, ",")...)
	}
	if g.Unified() {
		var err error
		if have, err = readWords(g[0].Path, "cgroup.controllers"); err != nil {
			return nil, err
		}
	}
	return without(required, have), nil
}

// Withheld returns the v2 controllers that g has and its children do not.
// On v1 there are none.
func (g Group) Withheld() ([]string, error) {
	if !g.Unified() {
		return nil, nil
	}
	have, err := readWords(g[0].Path, "cgroup.controllers")
	if err != nil {
		return nil, err
	}
	given, err := readWords(g[0].Path, "cgroup.subtree_control")
	return without(have, given), err
}

// Delegate hands g's controllers to its children. Only the loss of one that a
// kubelet needs is an error.
func (g Group) Delegate() error {
	withheld, err := g.Withheld()
	if err != nil {
		return err
	}
	// Domain controllers go first. A cgroup that holds processes refuses them,
	// whereas it would accept cpu or pids and turn into a threaded one.
	if i := slices.Index(withheld, "memory"); i > 0 {
		withheld[0], withheld[i] = withheld[i], withheld[0]
	}
	for _, controller := range withheld {
		err := write(g[0].Path, "cgroup.subtree_control", "+"+controller)
		if errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("cgroup %s cannot hand down its controllers while it holds processes, as in a container: move them into a child cgroup first", g[0].Path)
		}
		if err != nil && slices.Contains(required, controller) {
			return fmt.Errorf("enable the %s cgroup controller: %w", controller, err)
		}
	}
	return nil
}

// Withdraw takes v2 controllers back from g's children, except those that a
// child has since handed further down.
func (g Group) Withdraw(controllers []string) error {
	for _, controller := range controllers {
		err := write(g[0].Path, "cgroup.subtree_control", "-"+controller)
		if err != nil && !errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("disable the %s cgroup controller: %w", controller, err)
		}
	}
	return nil
}

// Weigh gives g so many times the usual share of the CPU, when that is short.
func (g Group) Weigh(times int) error {
	if g.Unified() {
		return write(g[0].Path, "cpu.weight", strconv.Itoa(100*times))
	}
	for _, f := range g {
		if slices.Contains(strings.Split(f.Controllers, ","), "cpu") {
			return write(f.Path, "cpu.shares", strconv.Itoa(1024*times))
		}
	}
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

func readWords(dir, file string) ([]string, error) {
	data, err := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(data)), err
}

// write fails with fs.ErrNotExist if the kernel offers no such file.
func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
