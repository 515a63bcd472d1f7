package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/machine/local"
)

func (a *app) machine() *cobra.Command {
	return group("machine", "Add, drain, reboot, remove and look into machines",
		a.machineAdd(), a.machineRemove(), a.machineDrain(), a.machineReboot(), a.machineLogs(), a.machinePower(false), a.machinePower(true), a.machineExec())
}

// onMachine runs a command's body on the Machine that its first argument names.
func (a *app) onMachine(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, m *v1.Machine, rest []string) error) *cobra.Command {
	cmd.ValidArgsFunction = a.completeNames("machines")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		m, err := c.Machine(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		return run(ctx, c, m, args[1:])
	})
	return cmd
}

func (a *app) machineAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add CLUSTER", Short: "Add a local machine to a cluster, outside its pools",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"),
		Example: "  stockman machine add demo\n  stockman machine add demo --name cp-2 --roles etcd,control-plane",
	}
	name := cmd.Flags().String("name", "", "the machine's name (default: CLUSTER-1, or the next that is free)")
	names := cmd.Flags().StringSlice("roles", []string{string(v1.RoleWorker)}, "any of etcd, control-plane and worker")
	w := a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		var roles v1.Roles
		for _, role := range *names {
			roles = append(roles, v1.Role(strings.TrimSpace(role)))
		}
		key, err := c.AddMachine(ctx, a.key(args[0]), *name, roles)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "machine %s created\n", key.Name)
		return w.until(ctx, c, a.key(args[0]), client.MachineReady(key.Name), "Machine "+key.Name+" is Ready")
	})
	return cmd
}

func (a *app) machineRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove MACHINE", Short: "Take a machine out of its cluster, and delete it", Args: arguments(1, 1),
		Long: `Take a machine out of etcd, drain it, and delete it: a local machine with its
disk, and from any other host all that Stockman installed. A pool makes a new
machine in its place; to shrink a pool, lower its count or take the host off its
list.`,
		Example: "  stockman machine remove demo-1\n  stockman machine remove prod-cp-2 --force",
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	force := cmd.Flags().Bool("force", false, "skip the drain and its hooks, and leave a host that cannot be cleaned")
	return a.onMachine(cmd, func(ctx context.Context, c *client.Client, m *v1.Machine, _ []string) error {
		if err := a.confirm(ctx, *yes, "This deletes machine "+m.Name+", and what Kubernetes keeps on its disk."); err != nil {
			return err
		}
		if err := c.RemoveMachine(ctx, m, *force); err != nil {
			return err
		}
		if err := w.until(ctx, c, a.key(m.Spec.ClusterName), client.MachineGone(m.Name, m.UID), "Machine "+m.Name+" is removed"); err != nil {
			return err
		}
		return a.printLeftBehind(ctx, c, *m)
	})
}

func (a *app) machineDrain() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drain MACHINE", Short: "Move a machine's pods off it, and keep them off", Args: arguments(1, 1),
		Long:    "Cordon a machine's Node and move its pods off it, with the drain options and\nhooks of its upgrade strategy. It stays so until --undo.",
		Example: "  stockman machine drain demo-work-1\n  stockman machine drain demo-work-1 --undo",
	}
	undo, w := cmd.Flags().Bool("undo", false, "let pods run on it again"), a.addWaitFlag(cmd)
	return a.onMachine(cmd, func(ctx context.Context, c *client.Client, m *v1.Machine, _ []string) error {
		if err := c.SetDrained(ctx, m, !*undo); err != nil {
			return err
		}
		if *undo {
			return w.until(ctx, c, a.key(m.Spec.ClusterName), client.MachineReady(m.Name), "Machine "+m.Name+" is Ready")
		}
		return w.until(ctx, c, a.key(m.Spec.ClusterName), client.MachineDrained(m.Name), "Machine "+m.Name+" is drained")
	})
}

func (a *app) machineReboot() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reboot MACHINE... | --cluster NAME", Short: "Reboot machines in turn, within their upgrade strategy", ValidArgsFunction: a.completeNames("machines"),
		Long:    "Reboot machines of one cluster, or all of them, with the concurrency, drains and\nhooks of their upgrade strategy.",
		Example: "  stockman machine reboot demo-work-1 demo-work-2\n  stockman machine reboot --cluster demo",
	}
	whole, w := cmd.Flags().String("cluster", "", "reboot every machine of this cluster"), a.addWaitFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 0) == (*whole == "") {
			return errors.New("name either machines or a cluster; the form is: " + cmd.UseLine())
		}
		return nil
	}
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, names []string) error {
		cluster := *whole
		for _, name := range names {
			m, err := c.Machine(ctx, a.key(name))
			if err != nil {
				return err
			}
			if cluster != "" && m.Spec.ClusterName != cluster {
				return fmt.Errorf("machine %s is of cluster %s, and %s of %s: reboot each cluster's on their own", names[0], cluster, name, m.Spec.ClusterName)
			}
			cluster = m.Spec.ClusterName
		}
		return a.operate(ctx, c, w, a.key(cluster), v1.OperationSpec{Type: v1.OperationReboot, MachineNames: names})
	})
	return cmd
}

func (a *app) machineLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs MACHINE [COMPONENT]", Short: "Print the log of a machine's agent, or of one of its components", Args: arguments(1, 2),
		Example: "  stockman machine logs demo-work-1\n  stockman machine logs demo-control-1 kube-apiserver -f",
	}
	lines := cmd.Flags().Int("tail", 200, "how many of the last lines; -1 for all")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing what is added")
	return a.onMachine(cmd, func(ctx context.Context, c *client.Client, m *v1.Machine, rest []string) error {
		log, err := c.Log(ctx, m, strings.Join(rest, ""), *lines, *follow)
		if err != nil {
			return err
		}
		defer log.Close()
		if _, err := io.Copy(a.out, log); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

func (a *app) machinePower(on bool) *cobra.Command {
	verb, short, goal, reached := "stop", "Power a local machine off, keeping its disk", client.MachineOff, " is stopped"
	if on {
		verb, short, goal, reached = "start", "Power a local machine on", client.MachineReady, " is Ready"
	}
	cmd := &cobra.Command{Use: verb + " MACHINE", Short: short, Args: arguments(1, 1), Example: "  stockman machine " + verb + " demo-work-1"}
	w := a.addWaitFlag(cmd)
	return a.onMachine(cmd, func(ctx context.Context, c *client.Client, m *v1.Machine, _ []string) error {
		if err := c.SetStopped(ctx, m, !on); err != nil {
			return err
		}
		return w.until(ctx, c, a.key(m.Spec.ClusterName), goal(m.Name), "Machine "+m.Name+reached)
	})
}

// machineExec asks the host and not the server, so it works while that is down.
func (a *app) machineExec() *cobra.Command {
	return &cobra.Command{
		Use: "exec MACHINE [-- COMMAND...]", Short: "Run a command, or a shell, as root in a local machine",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeNames("machines"),
		Example: "  sudo stockman machine exec demo-work-1\n  sudo stockman machine exec demo-work-1 -- ctr -n k8s.io images list",
		RunE: func(cmd *cobra.Command, args []string) error {
			if os.Geteuid() != 0 {
				return errors.New("entering a local machine needs root: run this with sudo")
			}
			m := &v1.Machine{}
			m.Namespace, m.Name = a.namespace, args[0]
			host, argv := local.Open(a.dir.Machines(), local.Options{}), args[1:]
			if !host.Running(machine.LocalID(m)) {
				return fmt.Errorf("no local machine %s is running in namespace %s; see: stockman get machines", m.Name, m.Namespace)
			}
			if len(argv) == 0 {
				argv = []string{"/bin/sh"}
			}
			// An interrupt is for the command, which gets it from the terminal.
			run, err := host.Command(context.WithoutCancel(cmd.Context()), machine.LocalID(m), argv)
			if err != nil {
				return err
			}
			return a.hand(run)
		},
	}
}
