//go:build linux

// Command stockman-agent makes a machine match the config that the server gives it.
// For an imported cluster, it reports and carries the tunnel.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"stockman.dev/stockman/internal/agent"
	"stockman.dev/stockman/internal/agent/onhost"
	"stockman.dev/stockman/internal/balancer"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/install"
	"stockman.dev/stockman/internal/machine/local/boot"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
	"stockman.dev/stockman/internal/vip"
)

const usage = `usage: stockman-agent COMMAND
  status       show this machine's processes, etcd's members and its certificates
  logs [PROCESS] [-f] [--tail N]
               print the last lines of a process's log, or the agent's own (default 100; -1 for all)
  kubeconfig   on a control-plane machine, print an administrator's kubeconfig that lasts an hour
  etcdctl ARGUMENT...
               run etcdctl with this machine's endpoint and certificates
  join --server URL --ca-digest sha256:HEX --namespace NAMESPACE [--cluster NAME] [--name NODE] [--address IP]
       [--etcd] [--controlplane] [--worker] [--needs-role]
               make this host a machine, with the token on standard input; with no role it has all of the token's
  uninstall [NAMESPACE/MACHINE] [--yes]
               remove the agent, and all that it ran and kept
  run [DIR]    run the agent, with its state in DIR (default ` + protocol.AgentDir + `)
  cluster --kubeconfig FILE --state DIR [--invitation FILE]
               run an imported cluster's agent outside it, at first with what "stockman import --outside" prints
  version      print the version
"install", "leave", "balance", "virtual-ip", "local-init" and "cluster-connected" are started by the agent, the server and the kubelet`

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	status, cause := 1, err.Error()
	if unreachable, ok := errors.AsType[*tunnel.UnreachableError](err); ok {
		if status = protocol.ExitNoServer; os.Args[1] == "install" { // whose caller says the rest
			cause = unreachable.Cause()
		}
	} else if _, ok := errors.AsType[install.ForeignError](err); ok {
		status = protocol.ExitForeign
	}
	fmt.Fprintln(os.Stderr, "Error:", cause)
	os.Exit(status)
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	command, args := args[0], args[1:]
	switch command {
	case "local-init":
		return boot.Main(args)
	case "cluster": // its credential plugins need the user's PATH
		return runClusterAgent(args)
	case "cluster-connected":
		if _, err := os.Stat(protocol.ConnectedPath); err != nil {
			return errors.New("the agent has not connected to the server: see its log")
		}
		return nil
	}
	// A login's PATH often lacks the system's own programs.
	if err := os.Setenv("PATH", install.SearchPath); err != nil {
		return err
	}
	// These may be ended at any point, and run again.
	switch {
	case command == "status" && len(args) == 0:
		return onhost.Status(context.Background(), protocol.AgentDir, os.Stdout)
	case command == "logs":
		return logs(context.Background(), args)
	case command == "kubeconfig" && len(args) == 0:
		return kubeconfig()
	case command == "etcdctl":
		return etcdctl(args)
	case command == "install" && len(args) == 0:
		return installAgent(context.Background())
	case command == "join":
		return join(context.Background(), args)
	case command == "uninstall":
		return uninstall(context.Background(), args)
	case command == install.LeaveCommand && len(args) == 0:
		return install.FinishLeaving(context.Background())
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	switch n := len(args); {
	case n == 0 && command == "run":
		return runAgent(ctx, protocol.AgentDir)
	case n == 1 && command == "run":
		return runAgent(ctx, args[0])
	case n == 1 && command == "balance":
		return balancer.Run(ctx, args[0], log)
	case n == 1 && command == "virtual-ip":
		return vip.Run(ctx, args[0], log)
	case n == 0 && command == "version":
		fmt.Println(buildinfo.Version())
		return nil
	}
	return errors.New(usage)
}

func runAgent(ctx context.Context, dir string) error {
	file := agent.OpenLog(dir)
	err := agent.Run(ctx, dir, slog.New(slog.NewTextHandler(io.MultiWriter(file, os.Stderr), nil)))
	if err != nil {
		fmt.Fprintln(file, "Error:", err)
	}
	return err
}
