package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/server"
	"stockman.dev/stockman/internal/serverbackup"
)

// ageKeys reads an age identity file. Its error repeats none of it.
func ageKeys(path string) ([]age.Identity, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	text, _ := readKey(path) // what cannot be read is no key
	keys, err := backup.ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not an age key, or cannot be read: give a file with a line that begins with AGE-SECRET-KEY-1", path)
	}
	return keys, nil
}

// ageRecipient returns the public half of the key in a file, which it makes if there is none.
func ageRecipient(path string) (string, error) {
	keys, err := ageKeys(path)
	if err == nil {
		if key, ok := keys[0].(*age.X25519Identity); ok {
			return key.Recipient().String(), nil
		}
		return "", fmt.Errorf("%s is not an X25519 key; name a new file", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	key, err := age.GenerateX25519Identity()
	user, callerErr := findCaller()
	if err = errors.Join(err, callerErr); err != nil {
		return "", err
	}
	return key.Recipient().String(), user.write(path, fmt.Appendf(nil, "# public key: %s\n%s\n", key.Recipient(), key))
}

func required(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		_ = cmd.MarkFlagRequired(flag) // it fails only for a flag that is not there
	}
}

func (a *app) backupKey() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup-key -o FILE", Short: "Make a key for the server's backups, and print its public half", Args: arguments(0, 0),
		Long: `Make an age key, unless the file holds one, and print its public half, which is
for --backup-recipients. Keep the file away from the server and from its backups.`,
		Example: "  stockman server backup-key -o server.key",
	}
	path := outputFile(cmd, false, "write the key to this `file`, which only you can read")
	required(cmd, "output-file")
	cmd.RunE = func(*cobra.Command, []string) error {
		recipient, err := ageRecipient(*path)
		if err == nil {
			fmt.Fprintln(a.out, recipient)
		}
		return err
	}
	return cmd
}

func (a *app) backUpServer() *cobra.Command {
	return &cobra.Command{
		Use: "backup", Short: "Back the server up now, to the place of its --backup-to", Args: arguments(0, 0), Example: "  sudo stockman server backup",
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			where, err := c.BackUpServer(ctx)
			if err == nil {
				fmt.Fprintln(a.out, where)
			}
			return err
		}),
	}
}

type serverRestore struct {
	*app
	from, keyFile, caFile string
	without               []string
	noPause               bool
	service               serverbackup.Service
	flags                 *serverFlags
}

func (a *app) restoreServer() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore --from PLACE --key-file FILE", Short: "Fill an empty state folder from a backup of a server", Args: arguments(0, 0),
		Long: `Fill an empty state folder from the newest backup in a place, or from the one
that --from names. The settings are the backup's, and the server's flags change them.
A bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. With --store-kubeconfig,
it fills that cluster and --shared-dir instead.

It starts no server. Agents that meet the restored one refuse the old one for good.`,
		Example: `  sudo stockman server restore --from /mnt/backups --key-file server.key
  sudo -E stockman server restore --from s3://backups/stockman --key-file server.key --listen :7443`,
	}
	r, flags := &serverRestore{app: a, flags: addServerFlags(cmd)}, cmd.Flags()
	flags.StringVar(&r.from, "from", "", "a folder or s3://BUCKET[/FOLDER], or one backup in it")
	flags.StringVar(&r.keyFile, "key-file", "", "a `file` with the age key that opens it")
	flags.StringVar(&r.service.Endpoint, "s3-endpoint", "", "the URL of the bucket's service")
	flags.StringVar(&r.service.Region, "s3-region", "", "the bucket's region")
	flags.StringVar(&r.caFile, "s3-ca-file", "", "a `file` of PEM certificates to trust for the bucket's service")
	flags.BoolVar(&r.noPause, "no-pause", false, "pause nothing, since nothing has been changed since the backup")
	flags.StringArrayVar(&r.without, "without", nil, "leave out an `object` that the store refuses, as KIND.GROUP/NAMESPACE/NAME")
	required(cmd, "from", "key-file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) }
	return cmd
}

func (r *serverRestore) run(ctx context.Context) error {
	keys, err := ageKeys(r.keyFile)
	if err != nil {
		return err
	}
	from, err := home.BackupPlace(r.from, "")
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	from, name := serverbackup.Split(from)
	place, err := r.open(from)
	if err != nil {
		return err
	}
	defer place.Close()
	b, err := serverbackup.Read(ctx, place, name, keys)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	b.Final = r.noPause
	for _, path := range r.without {
		if err := b.LeaveOut(path); err != nil {
			return fmt.Errorf("--without: %w", err)
		}
	}
	settings, err := r.settings(b)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "Restoring %d objects from %s, which Stockman %s took at %s.\n", len(b.Objects), b.Name, b.Stockman, b.Time.Format(time.RFC3339))
	restored, err := server.Restore(ctx, r.dir, settings, b)
	if err == nil {
		r.report(restored, settings)
	} else if failed, ok := errors.AsType[carry.WriteError](err); ok && ctx.Err() == nil {
		return fmt.Errorf("%w\nTry again. To do without that object, add: --without %s", err, shellWord(carry.Path(failed.Object)))
	}
	return err
}

func (r *serverRestore) open(from string) (serverbackup.Place, error) {
	s := r.service
	s.Endpoint, s.AccessKey, s.SecretKey = cmp.Or(s.Endpoint, os.Getenv("AWS_ENDPOINT_URL")), os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if serverbackup.InBucket(from) && (s.AccessKey == "" || s.SecretKey == "") {
		return nil, fmt.Errorf("there are no credentials for %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (sudo -E keeps them)", from)
	}
	if r.caFile != "" {
		text, err := readCA(r.caFile)
		if err != nil {
			return nil, err
		}
		s.CA = string(text)
	}
	return serverbackup.Open(from, s)
}

// settings keep what the backup's config file said, if this host lacks that file.
func (r *serverRestore) settings(b *serverbackup.Backup) (home.Settings, error) {
	had, err := home.DecodeSettings(b.About.Settings)
	if err != nil {
		return had, fmt.Errorf("the settings in backup %s are %w", b.Name, err)
	}
	if _, err := os.Stat(had.Config); had.Config != "" && err != nil {
		fmt.Fprintf(r.err, "Warning: this host has no %s. Its settings are restored, but no file is.\n", had.Config)
		had.Config, had.Overrides = "", nil
	}
	// Only this command says where the store is. A config file that it names may.
	had.StoreKubeconfig, had.WebhookURL, had.SharedDir = "", "", ""
	return r.flags.over(had)
}

func (r *serverRestore) report(restored serverbackup.Restored, settings home.Settings) {
	list := func(keys []client.Key) string {
		var names []string
		for _, key := range keys {
			names = append(names, key.String())
		}
		return strings.Join(names, ", ")
	}
	if len(restored.MissingBlobs) > 0 {
		fmt.Fprintf(r.err, "Warning: these programs or images are gone from that place, so no new machine can be given them: %s\n", strings.Join(restored.MissingBlobs, ", "))
	}
	if len(restored.Local) > 0 {
		fmt.Fprintf(r.err, "Warning: a backup does not hold the disks of local machines: %s\n", list(restored.Local))
	}
	if len(restored.LeftOut) > 0 {
		fmt.Fprintf(r.err, "Warning: these are left out, since the cluster has its own, or they would rule or open all of it: %s\n", strings.Join(restored.LeftOut, ", "))
	}
	where, how := string(r.dir), `start this one with "stockman server", or by its unit`
	if settings.IsReplica() {
		where, how = "the cluster", "start the replicas"
	}
	fmt.Fprintf(r.out, "Restored to %s (clusters: %d). Logins and tokens must be made again.\n", where, restored.Clusters)
	if len(restored.Paused) > 0 {
		fmt.Fprintf(r.out, "Paused, since the backup's specs may be old: %s\nApply their present files, and then run \"stockman resume\" for each.\n", list(restored.Paused))
	}
	if len(restored.PausedUpgrades) > 0 {
		fmt.Fprintf(r.out, "Fleet upgrades that are paused, since they may have been called off: %s\n", list(restored.PausedUpgrades))
	}
	if url, err := settings.HostsURL(); err == nil {
		fmt.Fprintf(r.out, "Hosts must reach this one at %s.\n", url)
	}
	fmt.Fprintf(r.out, "See that the old server is stopped, and %s.\n", how)
}
