package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/statefile"
)

func (a *app) release() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the Kubernetes versions that the server holds", Args: arguments(0, 0), Example: "  stockman release list",
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.print(ctx, c, client.Query{Kind: "releases", Namespace: a.namespace}, "")
		}),
	}
	return group("release", "Manage the Kubernetes versions that the server holds", a.releaseAdd(), list, a.releaseExport())
}

func (a *app) releaseAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add VERSION|FILE|DIR", Short: "Add a Kubernetes version: download it, or take it from a file or a folder", Args: arguments(1, 1),
		Long: `Add a Kubernetes version.

Given a version, or a minor for its newest patch, the server downloads the
official programs and checks their published checksums. A file is one that
"release export" wrote. A folder holds kube-apiserver, kube-controller-manager,
kube-scheduler, kubelet and kube-proxy, for one architecture; write ./v1.34.3
for one that is named like a version.

Whichever of etcd, containerd and the other programs a release lacks come from
the built-in one.`,
		Example: `  stockman release add v1.34.3
  stockman release add v1.34 --arch amd64,arm64
  stockman release add kubernetes-v1.34.3.tar.zst
  stockman release add kubernetes/server/bin`,
	}
	archs := cmd.Flags().StringSlice("arch", nil, "the architectures to download: amd64, arm64 (default: the server's)")
	version := cmd.Flags().String("kubernetes-version", "", "the version of a folder's programs, if they cannot run on this host")
	w := a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		_, notVersion := kubeversion.Parse(args[0])
		info, notPath := os.Stat(args[0])
		isFolder := notVersion != nil && notPath == nil && info.IsDir()
		var added client.Added
		var err error
		switch {
		case notVersion != nil && notPath != nil:
			return fmt.Errorf("%w; give a version such as v1.34.3, an exported file, or a folder of programs", notPath)
		case *version != "" && !isFolder:
			return errors.New("--kubernetes-version is only for a folder")
		case notVersion == nil:
			return a.download(ctx, c, client.Download{Version: args[0], Architectures: *archs}, w)
		case len(*archs) > 0:
			return errors.New("--arch is only for a download; a file or a folder says what it is for")
		case isFolder:
			added, err = c.AddReleaseFolder(ctx, args[0], *version)
		default:
			added, err = c.AddReleaseFile(ctx, args[0])
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "release %s added, with %s\n", added.Release.Name, programsOf(added.Release))
		if len(added.Replaced) > 0 {
			fmt.Fprintf(a.out, "They replace its earlier ones for %s. Existing clusters keep theirs.\n", strings.Join(added.Replaced, " and "))
		}
		return nil
	})
	return cmd
}

func programsOf(r *v1.Release) string {
	return fmt.Sprintf("%d programs for %s", len(r.Spec.Programs), strings.Join(r.Architectures(), " and "))
}

func (a *app) download(ctx context.Context, c *client.Client, d client.Download, w *waiter) error {
	if err := c.DownloadRelease(ctx, d); err != nil {
		return err
	}
	if w.skip {
		fmt.Fprintf(a.out, "release %s asked for; see: stockman release list\n", kubeversion.Canonical(d.Version))
		return nil
	}
	began, last := time.Now(), map[string]string{}
	r, err := c.WaitForRelease(ctx, d, func(r *v1.Release) {
		for _, p := range r.Status.Pending {
			if p.Progress != "" && p.Progress != last[p.Arch] {
				last[p.Arch] = p.Progress
				fmt.Fprintf(a.out, "%6.1fs  %s %s  %s\n", time.Since(began).Seconds(), r.Name, p.Arch, p.Progress)
			}
		}
	})
	if err != nil {
		return err
	}
	state := "held for " + strings.Join(r.Architectures(), " and ")
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1.ConditionReady); ready != nil && len(r.Status.Pending) == 0 {
		state = ready.Message // which also says what an architecture still needs
	}
	fmt.Fprintf(a.out, "release %s is %s\n", r.Name, state)
	return nil
}

func (a *app) releaseExport() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export VERSION -o FILE", Short: "Write a release as one file, for a server in an air gap", Args: arguments(1, 1),
		Long: `Write a release's programs, for every architecture that the server holds, as one
file. Add it to another server with "release add FILE".`,
		Example: "  stockman release export v1.34.3 -o kubernetes-v1.34.3.tar.zst",
	}
	path := outputFile(cmd, true, "the `file` to write; - is standard output")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		if _, isTerminal := terminal(a.out); *path == "" || *path == "-" && isTerminal {
			return errors.New("name the file to write with -o FILE")
		}
		if *path == "-" {
			_, err := c.ExportRelease(ctx, args[0], a.out)
			return err
		}
		if info, err := os.Lstat(*path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file; name one, or use -o - for standard output", *path)
		}
		// The file appears whole or not at all, and an older one lasts until then.
		file, err := os.CreateTemp(filepath.Dir(*path), ".stockman-export-*")
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", *path, errors.Unwrap(err))
		}
		defer os.Remove(file.Name())
		defer file.Close()
		r, err := c.ExportRelease(ctx, args[0], file)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), *path); err != nil {
			return err
		}
		fmt.Fprintf(a.out, "release %s written to %s, with %s\n", r.Name, *path, programsOf(r))
		return statefile.SyncDir(filepath.Dir(*path))
	})
	return cmd
}
