//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/supervise"
)

// stopGrace is how long a server has to stop before it is killed.
const stopGrace = time.Minute

// Down stops the server of a state folder, its store and its local machines,
// whichever of them run. With purge it deletes their data too.
func Down(ctx context.Context, dir home.Dir, purge bool) error {
	if claimed, err := dir.Claimed(); !claimed {
		return err
	}
	lock, err := takeOver(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	machines := local.Open(dir.Machines(), local.Options{})
	stop := machines.Down
	if purge {
		stop = machines.Purge
	}
	if _, err := os.Stat(dir.Machines()); err != nil {
		stop = func(context.Context) error { return nil }
	}
	if err := errors.Join(supervise.StopAll(dir.Store()), stop(ctx)); err != nil || !purge {
		return err
	}
	return dir.Erase()
}

// takeOver stops the folder's server, and holds the folder so that no other starts.
func takeOver(ctx context.Context, dir home.Dir) (lock io.Closer, err error) {
	asked := map[int]time.Time{}
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		var err error
		if lock, err = statefile.Lock(string(dir)); !errors.Is(err, statefile.ErrLocked) {
			return true, err
		}
		pid, err := statefile.Holder(string(dir))
		switch {
		case err != nil || pid == 0:
		case asked[pid].IsZero():
			asked[pid], err = time.Now(), syscall.Kill(pid, syscall.SIGTERM)
		case time.Since(asked[pid]) > stopGrace:
			err = syscall.Kill(pid, syscall.SIGKILL)
		}
		if err != nil && !errors.Is(err, syscall.ESRCH) {
			return false, fmt.Errorf("stop the server: %w", err)
		}
		return false, nil
	})
	return lock, err
}

// Purgeable lists the clusters that a purge would delete. It refuses if one has
// a machine that is not local, since that would run on with its keys lost. If
// no server runs, it starts the store for a moment to find out.
func Purgeable(ctx context.Context, dir home.Dir) ([]v1.Cluster, error) {
	if !store.HasData(dir) {
		return nil, nil
	}
	lock, err := statefile.Lock(string(dir))
	if errors.Is(err, statefile.ErrLocked) {
		config, err := clientcmd.BuildConfigFromFlags("", dir.Kubeconfig())
		if err != nil {
			return nil, err
		}
		return onlyLocal(ctx, config)
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	settings, err := dir.Settings()
	if err != nil {
		return nil, err
	}
	st, err := store.Start(ctx, dir, int(settings.Listen.Port()), engine.Pin{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, fmt.Errorf("cannot tell whose keys a purge would delete: %w; if you are sure, run \"stockman down\" and delete %s", err, dir)
	}
	clusters, err := onlyLocal(ctx, st.Config)
	return clusters, errors.Join(err, st.Stop())
}

func onlyLocal(ctx context.Context, config *rest.Config) ([]v1.Cluster, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	var clusters v1.ClusterList
	var machines v1.MachineList
	if err := errors.Join(c.List(ctx, &clusters), c.List(ctx, &machines)); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	var remote []string
	for _, m := range machines.Items {
		if m.Spec.Local == nil {
			remote = append(remote, m.Namespace+"/"+m.Spec.ClusterName)
		}
	}
	for _, cluster := range clusters.Items {
		if site := cluster.Status.OCI; site != nil && site.ID != "" { // its network may have no machine yet
			remote = append(remote, cluster.Namespace+"/"+cluster.Name)
		}
		if imported := cluster.Status.Imported; cluster.Spec.Hosted() != nil || imported != nil && imported.PublicKeyDigest != "" { // it, or its agent, would be left running
			remote = append(remote, cluster.Namespace+"/"+cluster.Name)
		}
	}
	if slices.Sort(remote); len(remote) > 0 {
		return nil, fmt.Errorf("this server holds the keys of clusters that are not on local machines (%s): delete those first, with \"stockman delete cluster\"",
			strings.Join(slices.Compact(remote), ", "))
	}
	return clusters.Items, nil
}
