//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"stockman.dev/stockman/internal/agent/onhost"
	"stockman.dev/stockman/internal/install"
	"stockman.dev/stockman/internal/protocol"
)

func logs(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("logs", pflag.ContinueOnError)
	follow, lines := flags.BoolP("follow", "f", false, ""), flags.Int("tail", 100, "")
	if err := parse(flags, args, 1); err != nil {
		return err
	}
	if *lines < -1 {
		return errors.New("--tail takes a number of lines, or -1 for all")
	}
	return onhost.Logs(ctx, protocol.AgentDir, cmp.Or(flags.Arg(0), install.LogName), *lines, *follow, os.Stdout)
}

func kubeconfig() error {
	text, err := onhost.Kubeconfig(protocol.AgentDir, time.Now())
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// etcdctl returns only if it cannot become that program.
func etcdctl(args []string) error {
	cmd, err := onhost.Etcdctl(protocol.AgentDir, args)
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Env))
}
