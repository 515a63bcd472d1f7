package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/window"
)

func (a *app) window() *cobra.Command {
	return group("window", "Open a cluster's maintenance window now, or leave it to its schedule again", a.windowOpen(), a.windowClose())
}

func (a *app) windowOpen() *cobra.Command {
	cmd := &cobra.Command{
		Use: "open CLUSTER", Short: "Open a cluster's maintenance window now, and wait for the work that it held back",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman window open demo --lifetime 2h",
	}
	lifetime, w := cmd.Flags().Duration("lifetime", 4*time.Hour, "how long it stays open"), a.addWaitFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *lifetime < time.Minute {
			return errors.New("--lifetime is under a minute; give one such as 30m or 4h")
		}
		return nil
	}
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		cluster, err := c.Cluster(ctx, a.key(args[0]))
		if err != nil {
			return err
		}
		if err := c.OpenWindow(ctx, cluster, time.Now().Add(*lifetime)); err != nil {
			return err
		}
		fmt.Fprintln(a.out, windowNote(cluster))
		return w.ready(ctx, c, a.key(args[0]))
	})
	return cmd
}

func (a *app) windowClose() *cobra.Command {
	return &cobra.Command{
		Use: "close CLUSTER", Short: "Take back an opening of a cluster's maintenance window",
		Long: "Take back \"stockman window open\". The schedule's own windows still open; to stop work\ninside one, use \"stockman pause\".",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"), Example: "  stockman window close demo",
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			cluster, err := c.Cluster(ctx, a.key(args[0]))
			if err != nil {
				return err
			}
			if err := c.CloseWindow(ctx, cluster); err != nil {
				return err
			}
			fmt.Fprintln(a.out, windowNote(cluster))
			return nil
		}),
	}
}

// windowNote gives a cluster's windows, and how they stand now.
func windowNote(cluster *v1.Cluster) string {
	s, err := window.Of(cluster)
	switch m := s.At(time.Now()); {
	case err != nil:
		return "Maintenance: " + err.Error()
	case m.Until.IsZero():
		return "Maintenance: " + s.String()
	case m.Open:
		return fmt.Sprintf("Maintenance: %s (open until %s)", s, s.Format(m.Until))
	default:
		return fmt.Sprintf("Maintenance: %s (closed until %s)", s, s.Format(m.Until))
	}
}

func (a *app) printWindow(cluster *v1.Cluster) {
	if cluster.Spec.Maintenance != nil {
		fmt.Fprintf(a.out, "\n%s\n", windowNote(cluster))
	}
}
