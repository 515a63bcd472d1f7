package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/client"
)

// restoring is one run of "stockman restore".
type restoring struct {
	*app
	snapshot, mode, keyFile    string
	from, endpoint, region, ca string
	file                       *fileFlags
	server                     *serverFlags
	yes                        *bool
	wait                       *waiter

	cluster client.Key
	request v1.Restore
	// given is the data of the restore's own Secret.
	given map[string][]byte
}

var restoreModes = map[string]v1.RestoreMode{"data": v1.RestoreData, "version": v1.RestoreVersion, "all": v1.RestoreAll}

func (a *app) restore() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore NAME (--snapshot SNAPSHOT | --from URL --recovery-key FILE [-f FILE])", Short: "Bring a cluster back from a snapshot",
		Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Replace a cluster's data with a snapshot's. The snapshot is fetched and tried
before anything stops.

--from reads a bucket, and takes the newest good snapshot that the key opens. The
service and its credentials are those of the backup.s3 of the file or the cluster,
or else --s3-endpoint, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.

With -f it starts a server if none runs, and makes the cluster again on the file's
machines, from the snapshot's spec and whatever the file says.`,
		Example: `  stockman restore demo --snapshot demo-20270105-060000-scheduled-x7k2p
  stockman restore demo --snapshot demo-20270105-093012-ordered-m4q2a --mode version
  sudo stockman restore prod --from s3://etcd/prod --recovery-key prod.key -f new-hosts.yaml --listen 192.0.2.1:7443`,
	}
	r := &restoring{app: a, file: addFileFlags(cmd, false).withKeys(), server: addServerFlags(cmd), yes: yesFlag(cmd), wait: a.addWaitFlag(cmd), given: map[string][]byte{}}
	flags := cmd.Flags()
	flags.StringVar(&r.snapshot, "snapshot", "", "the snapshot's name")
	flags.StringVar(&r.mode, "mode", "", "data; version, for its Kubernetes version too; or all, for its settings as well (default: data, or version with -f)")
	flags.StringVar(&r.keyFile, "recovery-key", "", "a `file` with the key that opens it, which another cluster's snapshot needs")
	flags.StringVar(&r.from, "from", "", "s3://BUCKET[/FOLDER][/CLUSTER-ID[/SNAPSHOT.tar]]")
	flags.StringVar(&r.endpoint, "s3-endpoint", "", "the URL of the bucket's service")
	flags.StringVar(&r.region, "s3-region", "", "the bucket's region")
	flags.StringVar(&r.ca, "s3-ca-file", "", "a `file` of PEM certificates to trust for the bucket's service")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.cluster = a.key(args[0])
		if err := r.readFlags(); err != nil {
			return err
		} else if r.file.path != "" {
			return r.ontoFile(cmd.Context())
		}
		return a.connected(r.inPlace)(cmd, args)
	}
	return cmd
}

func (r *restoring) readFlags() error {
	if r.file.path != "" {
		r.mode = cmp.Or(r.mode, "version")
	}
	r.request = v1.Restore{SnapshotName: r.snapshot, Mode: restoreModes[cmp.Or(strings.ToLower(r.mode), "data")]}
	_, _, named := backup.ParseName(r.snapshot)
	switch {
	case r.request.Mode == "":
		return fmt.Errorf("there is no mode %q; use data, version or all", r.mode)
	case r.from == "" && r.snapshot == "":
		return errors.New("say what to restore, with --snapshot or --from; see: stockman get snapshots")
	case r.snapshot != "" && !named:
		return fmt.Errorf("snapshot %.100q is missing, since none has a name of that form; see: stockman get snapshots", r.snapshot)
	case r.from == "" && r.file.path+r.endpoint+r.region+r.ca != "":
		return errors.New("-f, --s3-endpoint, --s3-region and --s3-ca-file are for --from; add that, or leave them out")
	case r.file.path == "" && (r.file.options.Local || r.file.options.KubernetesVersion != ""):
		return errors.New("--local and --kubernetes-version change a file; add -f, or leave them out")
	case r.from != "" && r.keyFile == "":
		return errors.New(`--from needs --recovery-key, with the file that "stockman recovery-key" wrote`)
	case r.keyFile == "":
		return nil
	}
	text, err := readKey(r.keyFile)
	if err != nil {
		return err
	}
	if _, err := backup.ParseKeys(text); err != nil {
		return fmt.Errorf("%s %w", r.keyFile, err)
	}
	r.given["identity"], r.request.RecoveryKeySecretRef = []byte(text), new(client.RestoreSecret(r.cluster.Name))
	return nil
}

// inPlace restores into a Cluster that exists.
func (r *restoring) inPlace(ctx context.Context, c *client.Client, _ []string) error {
	cluster, err := c.Cluster(ctx, r.cluster)
	if _, gone := errors.AsType[client.NotFoundError](err); gone {
		return fmt.Errorf("%w\nTo make it again from a bucket, give --from, and -f with a file of its machines", err)
	} else if err = cmp.Or(err, client.CheckAwake(cluster)); err != nil {
		return err
	}
	if r.from != "" {
		if _, _, err := r.search(ctx, cluster.Spec.SelfManaged.Backup.S3, func(key client.Key) (map[string][]byte, error) { return c.Secret(ctx, key) }); err != nil {
			return err
		}
	}
	o, err := r.unfinished(ctx, c)
	if err == nil && o == nil {
		if err = r.confirm(ctx, *r.yes, client.RestoreLoss(r.cluster.Name, r.request)); err == nil {
			o, err = r.create(ctx, c)
		}
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, c, o)
}

// unfinished returns the Operation of an earlier run that was interrupted, if any.
func (r *restoring) unfinished(ctx context.Context, c *client.Client) (*v1.Operation, error) {
	o, err := c.Unfinished(ctx, r.cluster, v1.OperationSpec{Type: v1.OperationRestore, Restore: &r.request})
	if o != nil {
		fmt.Fprintf(r.out, "operation %s is already under way\n", o.Name)
	}
	return o, err
}

func (r *restoring) create(ctx context.Context, c *client.Client) (*v1.Operation, error) {
	o, err := c.Restore(ctx, r.cluster, &r.request, r.given)
	if err == nil {
		fmt.Fprintf(r.out, "operation %s created\n", o.Name)
	}
	return o, err
}

func (r *restoring) follow(ctx context.Context, c *client.Client, o *v1.Operation) error {
	err := r.wait.until(ctx, c, r.cluster, c.Ended(ctx, o, v1.PhaseSucceeded), "Snapshot "+r.request.SnapshotName+" is restored")
	if o.Status.Phase.Ended() && len(r.given) > 0 {
		err = errors.Join(err, c.ForgetRestoreSecret(ctx, r.cluster))
	}
	if err != nil {
		return err
	}
	return r.afterMending(ctx, c, r.wait, r.cluster)
}

// afterMending waits for a cluster to be Ready, if it can be, and says what runs in
// place of its spec.
func (a *app) afterMending(ctx context.Context, c *client.Client, w *waiter, key client.Key) error {
	view, err := c.View(ctx, key)
	if err != nil || w.skip {
		return err
	}
	if away := view.Away(); len(away) > 0 {
		fmt.Fprintf(a.out, "Away: %s. Each is reset and rejoins when it returns, or else: stockman machine remove NAME --force\n", strings.Join(away, ", "))
	} else if err := w.ready(ctx, c, key); err != nil {
		return err
	}
	cluster, err := c.Cluster(ctx, key)
	if held := cluster.Status.Restored; held != nil {
		what := "Kubernetes " + cluster.Status.KubernetesVersion
		if held.Mode == v1.RestoreAll {
			what += " and the snapshot's settings"
		}
		fmt.Fprintf(a.out, "It runs %s, whatever its spec says, until the spec's version or settings change. Make that change say what you want to keep.\n", what)
	}
	return err
}

func (a *app) recover() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover NAME", Short: "Rebuild etcd from its newest surviving member", Args: arguments(1, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Rebuild a cluster's etcd, after it has lost its quorum, from the surviving member
that holds the most. If the lost members can be brought back, do that instead.`,
		Example: "  stockman recover demo",
	}
	yes, w := yesFlag(cmd), a.addWaitFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		key, spec := a.key(args[0]), v1.OperationSpec{Type: v1.OperationRecover}
		cluster, err := c.Cluster(ctx, key)
		if err = cmp.Or(err, client.CheckAwake(cluster)); err != nil {
			return err
		}
		o, err := c.Unfinished(ctx, key, spec)
		if err != nil {
			return err
		} else if o != nil {
			fmt.Fprintf(a.out, "operation %s is already under way\n", o.Name)
			err = w.until(ctx, c, key, c.Ended(ctx, o, v1.PhaseSucceeded), "Operation "+o.Name+" has succeeded")
		} else if err = a.confirm(ctx, *yes, "This rebuilds the etcd of cluster "+key.Name+
			" from its newest surviving member.\nWrites that only the lost members held are lost, and the API is down meanwhile."); err == nil {
			err = a.operate(ctx, c, w, key, spec)
		}
		if err != nil {
			return err
		}
		return a.afterMending(ctx, c, w, key)
	})
	return cmd
}
