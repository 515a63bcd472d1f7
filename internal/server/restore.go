//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/release"
	"stockman.dev/stockman/internal/replica"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/supervise"
)

// Restore fills a state folder from a backup, and runs only the store to do so. No server
// starts on the folder until it has succeeded. After a failure it begins afresh.
func Restore(ctx context.Context, dir home.Dir, settings home.Settings, b *serverbackup.Backup) (restored serverbackup.Restored, err error) {
	if settings.IsReplica() {
		return restoreBeside(ctx, settings, b)
	}
	if err := dir.Claim(); err != nil {
		return restored, err
	}
	lock, err := statefile.Lock(string(dir))
	if errors.Is(err, statefile.ErrLocked) {
		return restored, fmt.Errorf("a server is using %s: set STOCKMAN_HOME to an empty folder", dir)
	} else if err != nil {
		return restored, fmt.Errorf("cannot use the state folder: %w", err)
	}
	defer lock.Close()
	if store.HasData(dir) && checkRestored(dir) == nil {
		return restored, fmt.Errorf("%s holds a server's state, which a restore never replaces: move it away, or set STOCKMAN_HOME to an empty folder", dir)
	}
	if err := emptyStore(dir); err != nil {
		return restored, err
	}
	builtIn, err := release.BuiltIn(dir.Blobs(), home.ProgramFor)
	if err != nil {
		return restored, err
	}
	missing, err := b.FetchBlobs(ctx, dir.Blobs())
	if err != nil {
		return restored, err
	}
	st, err := store.Start(ctx, dir, int(settings.Listen.Port()), release.Pin(builtIn, builtIn), slog.New(slog.DiscardHandler))
	if err != nil {
		return restored, err
	}
	c, err := newClient(st.Config)
	if err == nil {
		restored, err = fill(ctx, c, settings, b)
	}
	restored.MissingBlobs = missing
	if err := errors.Join(err, st.Stop()); err != nil {
		return restored, err
	}
	if err := dir.SaveSettings(settings); err != nil {
		return restored, err
	}
	return restored, errors.Join(os.Remove(dir.Restoring()), statefile.SyncDir(dir.Store()))
}

// leaseLimit is how long a restore waits for the replicas to stop.
const leaseLimit = 2 * time.Minute

// restoreBeside fills an existing cluster, and the replicas' shared folder. It holds their
// Lease meanwhile.
func restoreBeside(ctx context.Context, settings home.Settings, b *serverbackup.Backup) (restored serverbackup.Restored, err error) {
	config, err := store.Existing(settings.StoreKubeconfig)
	if err != nil {
		return restored, err
	}
	c, err := newClient(config)
	if err != nil {
		return restored, err
	}
	user, err := store.Enter(ctx, c)
	if err != nil {
		return restored, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	var election replica.Election
	if election.Leases, err = coordination.NewForConfig(config); err != nil {
		return restored, err
	}
	klog.SetLogger(logr.Discard())
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	waiting := time.AfterFunc(leaseLimit, func() { giveUp(errors.New("a server runs on this cluster: stop all its replicas first")) })
	defer waiting.Stop()
	err = election.Lead(ctx, func(ctx context.Context) error {
		waiting.Stop()
		leftOut, err := b.BeginBeside(ctx, c)
		if err != nil {
			return err
		}
		missing, err := b.FetchBlobs(ctx, home.Dir(settings.SharedDir).Blobs())
		if err != nil {
			return err
		}
		// The cluster's users must write nothing unchecked, until a replica announces its webhooks.
		s := &server{settings: settings, log: slog.New(slog.DiscardHandler)}
		if err := s.surveyDialects(ctx, c); err != nil {
			return err
		} else if err := store.Apply(ctx, c, admission.Closed(user, s.checked()...)); err != nil {
			return err
		}
		if restored, err = fill(ctx, c, settings, b); err != nil {
			return err
		}
		restored.MissingBlobs, restored.LeftOut = missing, leftOut
		return serverbackup.EndBeside(ctx, c)
	})
	return restored, cmp.Or(context.Cause(ctx), err)
}

// emptyStore deletes all that an unfinished restore has left, but for its mark.
func emptyStore(dir home.Dir) error {
	if err := errors.Join(statefile.Write(dir.Restoring(), nil), supervise.StopAll(dir.Store())); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir.Store())
	for _, entry := range entries {
		if path := filepath.Join(dir.Store(), entry.Name()); path != dir.Restoring() {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// checkRestored keeps controllers off half of a backup.
func checkRestored(dir home.Dir) error {
	if _, err := os.Stat(dir.Restoring()); err == nil {
		return fmt.Errorf("a restore into %s has not finished: run \"stockman server restore\" again", dir)
	}
	return nil
}

func fill(ctx context.Context, c client.Client, settings home.Settings, b *serverbackup.Backup) (none serverbackup.Restored, err error) {
	// The server's first start adds the kinds that have no objects. A definition that is
	// in the backup is another controller's.
	used, foreign := map[schema.GroupKind]bool{}, map[string]bool{}
	for _, o := range b.Objects {
		if used[o.GroupVersionKind().GroupKind()] = true; o.GetKind() == "CustomResourceDefinition" {
			foreign[o.GetName()] = true
		}
	}
	var needed []*store.Dialect
	for _, d := range all.Dialects {
		definitions, err := crds.Of(d.Name)
		if err != nil {
			return none, err
		}
		if slices.ContainsFunc(definitions, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
			return used[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] && !foreign[crd.Name]
		}) {
			needed = append(needed, &store.Dialect{Name: d.Name, CRDs: definitions})
		}
	}
	if err := store.Survey(ctx, c, needed...); err != nil { // an existing cluster may have another's
		return none, err
	}
	if err := errors.Join(installer(settings)(ctx, c), store.InstallDialects(ctx, c, needed...)); err != nil {
		return none, err
	}
	return b.Restore(ctx, c)
}
