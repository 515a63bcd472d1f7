//go:build linux

// Package store runs the server's own Kubernetes API: etcd, kube-apiserver and
// a few controllers, as a one-machine node config applied by the agent's code.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/node"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
)

const startLimit = 5 * time.Minute

// collectSooner lets a heap grow by 40% between collections, where Go's default is
// to double. Most of the store's heap is schemas that never change, and it makes
// little garbage, so this saves much memory for little time.
const collectSooner = "GOGC=40"

// oursFirst has stockman-kube's API server list our group before those of the dialects,
// which have kinds called Cluster too.
var oursFirst = "STOCKMAN_FIRST_GROUP=" + v1.GroupVersion.Group

// Store is a running store.
type Store struct {
	// Config is the administrator's.
	Config *rest.Config
	// ClientCA signs the certificates of the store's users.
	ClientCA []byte

	dir     string
	node    *node.Node
	release context.CancelFunc
	keeping sync.WaitGroup
}

// HasData reports whether a store has ever run in the state folder.
func HasData(dir home.Dir) bool {
	_, err := os.Stat(filepath.Join(dir.Store(), "etcd"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Start runs the store on the three loopback ports after the gateway's, or
// adopts the one that a killed server left, and returns once it answers. A new
// store is pinned to pin for life, as a cluster is.
func Start(ctx context.Context, dir home.Dir, gatewayPort int, pin engine.Pin, log *slog.Logger) (*Store, error) {
	ports := render.StorePorts{API: gatewayPort + 1, Etcd: gatewayPort + 2, EtcdPeer: gatewayPort + 3}
	if err := checkPorts(dir.Store(), ports); err != nil {
		return nil, err
	}
	rec, err := openRecord(dir, pin)
	if err != nil {
		return nil, err
	}
	life, release := context.WithCancel(context.WithoutCancel(ctx))
	n, err := node.Start(life, dir.Store(), dir.Blobs(), log)
	if err != nil {
		release()
		return nil, err
	}
	s := &Store{ClientCA: rec.Keys[engine.ClusterCA].Bundle(), dir: dir.Store(), node: n, release: release}

	config := render.Store(rec, dir.Store(), runtime.GOARCH, ports, quotaMiB)
	for i := range config.Processes {
		config.Processes[i].Env = append(config.Processes[i].Env, collectSooner, oursFirst)
	}
	if held := n.Config(); held.Hash() != config.Hash() {
		config.Epoch = held.Epoch + 1
		err = n.Configure(config)
	}
	if err == nil {
		s.keeping.Go(func() { s.keep(life, log) }) // first, since an API server may need a write to start
		err = s.await(ctx)
	}
	if err == nil {
		s.Config, err = clientcmd.BuildConfigFromFlags("", dir.Kubeconfig())
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.Config.QPS = -1 // the API server's own fairness does this better
	return s, nil
}

// Stop ends the store's processes. Its data stays.
func (s *Store) Stop() error {
	s.release()
	s.keeping.Wait()
	s.node.Wait()
	return supervise.StopAll(s.dir)
}

func checkPorts(dir string, ports render.StorePorts) error {
	if running, err := supervise.Running(dir); running || err != nil {
		return err
	}
	for _, port := range []int{ports.API, ports.Etcd, ports.EtcdPeer} {
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if err != nil {
			return fmt.Errorf("port %d is taken, and the store needs the three ports after the server's own: free it, or move all four with --listen", port)
		}
		_ = listener.Close()
	}
	return nil
}

func openRecord(dir home.Dir, pin engine.Pin) (*engine.Record, error) {
	path := filepath.Join(dir.Store(), "record.json")
	text, err := os.ReadFile(path)
	switch {
	case err == nil:
		rec, err := record.Decode(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, use := range engine.Authorities {
			ca := &rec.Keys[use][0]
			if ca.Pair, err = ca.Extended(time.Now()); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", path, use, err)
			}
		}
		return rec, statefile.Save(path, rec)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case HasData(dir):
		return nil, fmt.Errorf("%s is gone, and new keys would not open the store's data: put it back from a backup", path)
	}
	rec, err := record.New(pin, time.Now())
	if err != nil {
		return nil, err
	}
	return rec, statefile.Save(path, rec)
}

func (s *Store) await(ctx context.Context) error {
	for limit := time.After(startLimit); ; {
		changed, report := s.node.Changed(), s.node.Report()
		for _, p := range report.Processes {
			if p.State == protocol.Failing && report.FullDisk != "" { // it may have been unable to log that
				return fmt.Errorf("the store's %s will not start, and the disk of %s is full: free some space there", p.Name, report.FullDisk)
			} else if p.State == protocol.Failing {
				return fmt.Errorf("the store's %s will not start: %s (its log is %s)", p.Name, p.Message, supervise.LogPath(s.dir, p.Name))
			}
		}
		api := report.Process(protocol.APIServer)
		switch {
		case report.Problem != "":
			return errors.New("the store cannot start: " + report.Problem)
		case len(report.MissingBlobs) > 0:
			return fmt.Errorf("the store's program, %s, is gone from the state folder: put it back from a backup", report.MissingBlobs[0])
		case api.State == protocol.Ready:
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-limit:
			return fmt.Errorf("the store's API has not answered in %s: %s (its log is %s)", startLimit, api.Message, supervise.LogPath(s.dir, api.Name))
		}
	}
}
