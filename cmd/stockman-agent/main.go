//go:build linux

// Command stockman-agent makes a machine match the config that the server gives it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"stockman.dev/stockman/internal/agent"
	"stockman.dev/stockman/internal/balancer"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/vip"
)

const usage = `usage: stockman-agent COMMAND
  run [DIR]    run the agent, with its state in DIR (default ` + protocol.AgentDir + `)
  version      print the version
"balance", "virtual-ip" and "local-init" are started by the agent and the server`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 0 && args[0] == "local-init" {
		return boot.Main(args[1:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	switch n := len(args); {
	case n == 1 && args[0] == "run":
		return agent.Run(ctx, protocol.AgentDir, log)
	case n == 2 && args[0] == "run":
		return agent.Run(ctx, args[1], log)
	case n == 2 && args[0] == "balance":
		return balancer.Run(ctx, args[1], log)
	case n == 2 && args[0] == "virtual-ip":
		return vip.Run(ctx, args[1], log)
	case n == 1 && args[0] == "version":
		fmt.Println(buildinfo.Version())
		return nil
	}
	return errors.New(usage)
}
