//go:build linux

// Package node makes a machine match its config, and says how far it has got.
// The agent uses it for a cluster's machines, and the server for its own store.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
)

const (
	// reapplyEvery repairs drift and renews certificates.
	reapplyEvery = time.Minute
	retryEvery   = 2 * time.Second
)

// Node is one state folder, and the processes that run from it.
type Node struct {
	// life is Start's context, for work that outlasts the order that began it.
	life       context.Context
	dir        string
	blobs      blob.Dir
	preload    blob.Dir
	log        *slog.Logger
	supervisor *supervise.Supervisor
	dirty      chan struct{}
	images     chan struct{}
	running    sync.WaitGroup
	gates      singleflight.Group

	// applying orders changes to the folder. It is taken before mu.
	applying sync.Mutex
	// prepareEpoch and prepareTime are those of the last PrepareTask, under applying.
	prepareEpoch int64
	prepareTime  time.Time

	observer observer
	renewer  renewer
	rebooter rebooter
	// directories has a lock of its own. lending guards the copies for etcd's user.
	directories directories
	lending     sync.Mutex
	// supervising is true once the supervisor has been given processes, and started
	// is their config.
	supervising bool
	started     protocol.NodeConfig
	// These are true while etcd's data waits for processes to stop.
	discardDue, takeUpDue atomic.Bool

	// ordering admits one Defragment at a time. It is taken before measuring, and
	// that before mu.
	ordering, measuring sync.Mutex

	mu      sync.Mutex
	changed chan struct{}
	config  protocol.NodeConfig
	// hash is the config's and hashes are its processes', which every report needs.
	hash   string
	hashes []string
	// found is what applying the config, and watching its effect, has found. Its
	// History is the one that is being watched.
	found        protocol.Report
	imageProblem string
	upkeep       upkeep
	sighting     sighting
	// loaded holds the images that the runtime has.
	loaded       map[protocol.Image]bool
	imagesListed time.Time
	// unused is true until a machine that had no config first loads images.
	unused bool
	// nodeHeard is when the kubelet last reported found.Node.
	nodeHeard time.Time
	// history and preparation are written under applying too, so either lock reads them.
	history     history
	preparation *preparation
	// databases are the digests that tasks have named as a snapshot's.
	databases []string
}

// Start takes up the config saved in dir, if any, and keeps the machine to it
// until ctx ends. Its processes run on after that. Blobs in preload need no
// transfer.
func Start(ctx context.Context, dir string, preload blob.Dir, log *slog.Logger) (*Node, error) {
	n := &Node{
		life: ctx, dir: dir, blobs: blob.Dir(filepath.Join(dir, "blobs")), preload: preload, log: log,
		dirty: make(chan struct{}, 1), images: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	var config protocol.NodeConfig
	if err := statefile.Load(n.configPath(), protocol.ConfigFormat, &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	n.hold(config)
	n.unused = config.Cluster == ""
	if err := errors.Join(n.keepDirectories(config.Directories), n.blobs.Sweep(), os.RemoveAll(n.preparingPath())); err != nil {
		return nil, err
	}
	var err error
	if n.history, err = loadHistory(dir); err != nil {
		return nil, err
	}
	if n.supervisor, err = supervise.New(ctx, dir, n.processChanged, log); err != nil {
		return nil, err
	}
	n.running.Go(func() {
		if config.Cluster != "" { // the machine may have been off during a restore
			n.lookAround(ctx)
		}
		repeat(ctx, n.dirty, n.apply)
	})
	n.running.Go(func() { n.guard(ctx) })
	n.running.Go(func() { n.watchExternal(ctx) })
	n.running.Go(func() { n.watchDisks(ctx) })
	n.running.Go(func() { repeat(ctx, n.images, n.loadImages) })
	return n, nil
}

func (n *Node) processChanged() {
	n.update(func() {})
	if n.discardDue.Load() || n.takeUpDue.Load() {
		poke(n.dirty)
	}
}

func (n *Node) hold(config protocol.NodeConfig) {
	n.config, n.hash, n.hashes, n.found.Problem, n.found.Certs = config, config.Hash(), nil, "", nil
	n.found.Refused = nil
	for _, p := range config.Processes {
		n.hashes = append(n.hashes, config.ProcessHash(p))
	}
}

// Wait returns once Start's context has ended and the node has let go.
func (n *Node) Wait() {
	n.running.Wait()
	n.observer.running.Wait()
	n.supervisor.Wait()
}

// repeat runs work when poked, soon after it fails, and now and then anyway.
func repeat(ctx context.Context, poked <-chan struct{}, work func(context.Context) error) {
	for {
		pause := reapplyEvery
		if work(ctx) != nil {
			pause = retryEvery
		}
		select {
		case <-ctx.Done():
			return
		case <-poked:
		case <-time.After(pause):
		}
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (n *Node) configPath() string { return filepath.Join(n.dir, "config.json") }

// runningPath holds the last config whose processes were started.
func runningPath(dir string) string { return filepath.Join(dir, "running.json") }

// update makes a change under the lock, and wakes those who wait for one.
func (n *Node) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	close(n.changed)
	n.changed = make(chan struct{})
}

// Changed returns a channel that is closed when the report may have changed.
// Take it before the report, or a change could slip between the two.
func (n *Node) Changed() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.changed
}

// Config returns the config that the node holds. It must not be changed.
func (n *Node) Config() protocol.NodeConfig {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.config
}

// admit refuses orders from another cluster's server, or from an old one.
func admit(held protocol.NodeConfig, cluster string, epoch int64) error {
	switch {
	case held.Cluster != "" && cluster != held.Cluster:
		return fmt.Errorf("this machine belongs to cluster %s, not %s", held.Cluster, cluster)
	case epoch < held.Epoch:
		return fmt.Errorf("epoch %d is older than this machine's, %d", epoch, held.Epoch)
	}
	return nil
}

// Configure saves a config, which is applied afterwards. One that fails its trial is
// dropped, and the report says why.
func (n *Node) Configure(config protocol.NodeConfig) error {
	n.applying.Lock()
	defer n.applying.Unlock()
	held := n.Config()
	if config.Format != protocol.ConfigFormat {
		return fmt.Errorf("this agent reads config format %d, not %d", protocol.ConfigFormat, config.Format)
	}
	if err := admit(held, config.Cluster, config.Epoch); err != nil {
		return err
	}
	if held.Cluster != "" && config.Epoch == held.Epoch && config.Hash() != held.Hash() {
		return fmt.Errorf("this machine already holds another config of epoch %d", held.Epoch)
	}
	if runsHistory(config) && n.history.left(config.History.Number) {
		return fmt.Errorf("this machine has left history %d for a later one, by a restore or a recovery", config.History.Number)
	}
	if !validID.MatchString(config.History.Data) {
		return fmt.Errorf("%q is not the ID of a task", config.History.Data)
	}
	if refusal := n.try(held, config); refusal != nil {
		n.update(func() { n.found.Refused = refusal })
		return nil
	}
	if err := n.keepDirectories(config.Directories); err != nil {
		return err
	}
	if err := statefile.Save(n.configPath(), config); err != nil {
		return err
	}
	n.update(func() { n.hold(config) })
	poke(n.dirty)
	return nil
}

// PutBlob stores a program, an image archive or a snapshot's database.
func (n *Node) PutBlob(digest string, content io.Reader) error {
	if err := n.putBlob(digest, content); err != nil {
		return err
	}
	n.update(func() {})
	poke(n.dirty)
	return nil
}

// blobPath returns where a blob is, or "".
func (n *Node) blobPath(digest string) string {
	for _, dir := range []blob.Dir{n.blobs, n.preload} {
		if path, err := dir.Path(digest); err == nil {
			return path
		}
	}
	return ""
}

// Report says how far the machine matches its config. Host and Seq are left to
// the caller.
func (n *Node) Report() protocol.Report {
	statuses, etcdData := n.supervisor.Statuses(), n.hasEtcdData()
	n.mu.Lock()
	defer n.mu.Unlock()
	report := n.found
	report.EtcdData, report.Database, report.Prepared = etcdData, n.reportedDatabase(), n.prepared()
	if report.History != n.config.History.Number {
		report.Members, report.Database, report.Node, report.System = nil, nil, nil, nil
	}
	if n.config.Cluster == "" {
		return report
	}
	report.Cluster, report.Epoch, report.Config = n.config.Cluster, n.config.Epoch, n.hash
	report.History, report.Rebooting, report.External = n.config.History.Number, n.rebooting(), n.externalView()
	report.Problem = cmp.Or(n.history.fenced(n.config), report.Problem, n.imageProblem)
	for _, digest := range n.config.Blobs() {
		if n.blobPath(digest) == "" {
			report.MissingBlobs = append(report.MissingBlobs, digest)
		}
	}
	for _, image := range n.config.Images {
		if !n.loaded[image] {
			report.MissingImages = append(report.MissingImages, image.Name)
		}
	}
	// A Node keeps its last state for a while, whatever became of its kubelet.
	if node := report.Node; node != nil && node.Ready && n.nodeHeard.Before(statuses[protocol.Kubelet].Started.Truncate(time.Second)) {
		report.Node = &protocol.NodeView{Message: "the kubelet has not reported since it started", Version: node.Version, Applied: node.Applied}
	}
	for i, p := range n.config.Processes {
		status, hash := statuses[p.Name].ProcessReport, n.hashes[i]
		if status.Hash != hash {
			status = protocol.ProcessReport{Name: p.Name, Hash: hash, State: protocol.Waiting}
		}
		report.Processes = append(report.Processes, status)
		delete(statuses, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(statuses)) {
		report.Processes = append(report.Processes, protocol.ProcessReport{Name: name, Hash: statuses[name].Hash, State: protocol.Waiting, Message: "stopping"})
	}
	return report
}
