// Package serverbackup backs a server up, and reads such backups.
//
// A place holds one small file for each backup, and one for each program and image that
// any backup has named. All are encrypted with age, to keys of which the server has only
// the public halves.
package serverbackup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

const (
	extension = ".age"
	// retryEvery is how soon a scheduled backup that failed is tried again.
	retryEvery = time.Minute
)

// About is the part of a backup's manifest that is not objects.
type About struct {
	// Server names the life that took it.
	Server string `json:"server"`
	// Settings are the server's, as it saves them.
	Settings json.RawMessage `json:"settings"`
	// Blobs names the file in the same place of each program and image, by its digest.
	Blobs map[string]string `json:"blobs"`
}

// Taker takes a server's backups, one at a time. Set its exported fields before use.
type Taker struct {
	// Store must not read from a cache. Installer is the field manager of what the server
	// puts in it for itself.
	Store     client.Client
	Installer string
	Settings  home.Settings
	Blobs     blob.Dir
	// Scratch is a folder for what is on its way to a bucket.
	Scratch string
	// CA is the gateway's. With Life, it tells this server's backups from all others.
	CA   []byte
	Life Life
	// Stored is told the time of the newest backup, as it is made or found.
	Stored func(time.Time)
	Log    *slog.Logger

	taking sync.Mutex
}

var serviceSecret = client.ObjectKey{Namespace: v1.SystemNamespace, Name: "server-backup"}

func (t *Taker) open(ctx context.Context) (Place, error) {
	to := t.Settings.Backup.To
	if to == "" {
		return nil, errors.New("the server has no place for backups: start it with --backup-to and --backup-recipients")
	} else if !InBucket(to) {
		return Open(to, Service{})
	}
	var secret corev1.Secret
	if err := t.Store.Get(ctx, serviceSecret, &secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	s := Service{Endpoint: value("endpoint"), Region: value("region"), CA: value(v1.CAKey), AccessKey: value("accessKey"), SecretKey: value("secretKey")}
	if s.AccessKey == "" || s.SecretKey == "" {
		return nil, fmt.Errorf("there are no credentials for %s: give Secret %s the keys accessKey and secretKey", to, serviceSecret)
	}
	return Open(to, s)
}

// Take stores a backup, deletes those that retention no longer keeps, and returns where it is.
func (t *Taker) Take(ctx context.Context, kind backup.Kind) (string, error) {
	t.taking.Lock()
	defer t.taking.Unlock()
	place, err := t.open(ctx)
	if err != nil {
		return "", err
	}
	defer place.Close()
	files, err := place.Files(ctx)
	if err != nil {
		return "", err
	}
	t.yield(ctx, files)
	recipients := strings.Split(t.Settings.Backup.Recipients, ",")
	if err := t.mark(ctx, place, files, recipients); err != nil {
		return "", err
	}
	// Its time comes first, so that it holds all that was done before then.
	archive := carry.New(carry.ServerBackup, About{Server: t.Life.Name(t.CA), Settings: protocol.JSON(t.Settings), Blobs: map[string]string{}}, nil)
	collect := carry.Everything
	if t.Settings.IsReplica() {
		collect = carry.Ours
	}
	if archive.Objects, err = collect(ctx, t.Store, t.Installer); err != nil {
		return "", err
	}
	for digest, path := range carry.Blobs(archive.Objects, t.Blobs) {
		name := "blob-" + protocol.Hash(recipients)[:8] + "-" + strings.TrimPrefix(digest, "sha256:") + extension
		if archive.About.Blobs[digest] = name; !slices.Contains(files, name) {
			if err := put(ctx, place, t.Scratch, name, recipients, func(w io.Writer) error { return copyFile(w, path) }); err != nil {
				return "", err
			}
		}
	}
	name := backup.NewName(t.prefix(), archive.Time, kind)
	if err := put(ctx, place, t.Scratch, name+extension, recipients, func(w io.Writer) error { return archive.Write(w, nil) }); err != nil {
		return "", err
	}
	where := t.Settings.Backup.To + "/" + name + extension
	t.Log.Info("backed the server up", "to", where, "objects", len(archive.Objects))
	t.Stored(archive.Time)

	keep, _ := strconv.Atoi(cmp.Or(t.Settings.Backup.Retention, home.DefaultBackupRetention)) // the settings have been checked
	earlier := t.own(files, kind)
	for _, old := range earlier[:max(0, len(earlier)-(keep-1))] {
		if err := place.RemoveFile(ctx, old+extension); err != nil { // the backup is good all the same
			t.Log.Error("cannot delete an old backup of the server", "name", old, "error", err)
		}
	}
	if f, local := place.(folder); local {
		f.sweep(files)
	}
	return where, nil
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

const (
	namePrefix = "server-"
	// serverLength is that of the part of a name that says whose it is.
	serverLength = len(namePrefix) + 8
)

func (t *Taker) prefix() string {
	return (namePrefix + protocol.Hash(t.Life.Name(t.CA)))[:serverLength]
}

// backups names those among a place's files, oldest first.
func backups(files []string) (names []string) {
	for _, file := range files {
		name, cut := strings.CutSuffix(file, extension)
		if _, _, ok := backup.ParseName(name); ok && cut && strings.HasPrefix(name, namePrefix) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, backup.Compare)
	return names
}

// own names this server's backups of one kind, oldest first.
func (t *Taker) own(files []string, kind backup.Kind) []string {
	return slices.DeleteFunc(backups(files), func(name string) bool {
		_, its, _ := backup.ParseName(name)
		return its != kind || !strings.HasPrefix(name, t.prefix())
	})
}

// Start follows the schedule until ctx ends. A backup that fell due while the server
// was down is taken at once, as is the first.
func (t *Taker) Start(ctx context.Context) error {
	schedule, err := backup.ParseSchedule(cmp.Or(t.Settings.Backup.Schedule, home.DefaultBackupSchedule))
	if err != nil {
		return fmt.Errorf("--backup-schedule: %w", err)
	}
	next := time.Now()
	if last := t.lastScheduled(ctx); !last.IsZero() && last.Before(next) {
		t.Stored(last)
		next = schedule.Next(last)
	}
	for probe.Sleep(ctx, time.Until(next)) {
		_, err := t.Take(ctx, backup.Scheduled)
		if next = schedule.Next(time.Now()); err != nil && ctx.Err() == nil {
			t.Log.Error("cannot back the server up", "error", err)
			next = time.Now().Add(min(retryEvery, time.Until(next)))
		}
	}
	return nil
}

// lastScheduled is zero if it cannot tell. Take then says why.
func (t *Taker) lastScheduled(ctx context.Context) (last time.Time) {
	t.taking.Lock()
	defer t.taking.Unlock()
	if place, err := t.open(ctx); err == nil {
		defer place.Close()
		files, _ := place.Files(ctx)
		for _, name := range t.own(files, backup.Scheduled) {
			last, _, _ = backup.ParseName(name)
		}
	}
	return last
}
