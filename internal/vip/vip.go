// Package vip keeps a cluster's virtual IP on one control-plane machine.
package vip

import (
	"context"
	"errors"
	"log/slog"
)

// Run holds the address whenever it is this machine's turn, until ctx ends.
func Run(_ context.Context, _ string, _ *slog.Logger) error { return errors.ErrUnsupported }
