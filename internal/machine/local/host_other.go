//go:build !linux

package local

import (
	"context"
	"errors"
	"net/netip"
	"os/exec"
)

var errNeedsLinux = errors.New("a local machine needs Linux: run this command on a Linux host or virtual machine")

// Check says that local machines need Linux.
func Check() error { return errNeedsLinux }

// Host has no machines on this system.
type Host struct{}

// Open returns a Host whose methods all fail as Check does.
func Open(string, Options) *Host { return &Host{} }

// Network fails as Check does.
func (*Host) Network(context.Context) (netip.Addr, error) { return netip.Addr{}, errNeedsLinux }

// Start fails as Check does.
func (*Host) Start(context.Context, Spec) error { return errNeedsLinux }

// Running reports false.
func (*Host) Running(string) bool { return false }

// Stop fails as Check does.
func (*Host) Stop(context.Context, string) error { return errNeedsLinux }

// Destroy fails as Check does.
func (*Host) Destroy(context.Context, string) error { return errNeedsLinux }

// List fails as Check does.
func (*Host) List() ([]string, error) { return nil, errNeedsLinux }

// Command fails as Check does.
func (*Host) Command(context.Context, string, []string) (*exec.Cmd, error) {
	return nil, errNeedsLinux
}

// Path fails as Check does.
func (*Host) Path(string, string) (string, error) { return "", errNeedsLinux }

// Down fails as Check does.
func (*Host) Down(context.Context) error { return errNeedsLinux }

// Purge fails as Check does.
func (*Host) Purge(context.Context) error { return errNeedsLinux }
