//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/protocol"
)

// prepareLimit keeps a snapshot's database from staying for ever on a machine whose
// server has gone.
const prepareLimit = 6 * time.Hour

var errAbandoned = errors.New("it did not end within six hours")

// A task's ID becomes the name of a folder.
var validID = regexp.MustCompile(`^[\w-]{0,64}$`)

// preparation is one PrepareTask.
type preparation struct {
	protocol.PrepareTask
	// work is its private folder, which goes when it ends. The database arrives there.
	work   string
	life   context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	// n.mu guards these. needs are the digests that it may have to wait for.
	needs  []string
	result protocol.PrepareResult
}

// preparedPath has a member's folder for each task that has made one. Like
// preparingPath it is on etcd's disk, so that a rename puts the data in place.
func (n *Node) preparedPath() string { return n.etcdPath("prepared") }

func (n *Node) preparingPath() string { return n.etcdPath("preparing") }

func (p *preparation) database() string {
	if p == nil || p.Member == nil {
		return ""
	}
	return p.Member.Database
}

func checkTask(task protocol.PrepareTask) error {
	if !validID.MatchString(task.ID) {
		return fmt.Errorf("%q is not the ID of a task", task.ID)
	}
	digests := slices.Collect(maps.Values(task.Programs))
	if m := task.Member; m != nil && m.Database != "" {
		if digests = append(digests, m.Database); m.Size <= 0 {
			return errors.New("a task that names a database must give its size")
		}
	}
	for _, id := range digests {
		if err := digest.Digest(id).Validate(); err != nil {
			return fmt.Errorf("digest %q: %w", id, err)
		}
	}
	return nil
}

// Prepare begins a task in place of the last one, whose data it deletes.
func (n *Node) Prepare(_ context.Context, task protocol.PrepareTask) error {
	n.applying.Lock()
	defer n.applying.Unlock()
	config := n.Config()
	if err := errors.Join(admit(config, task.Cluster, task.Epoch), checkTask(task), n.life.Err()); err != nil {
		return err
	}
	if task.Epoch < n.prepareEpoch && time.Since(n.prepareTime) < protocol.PrepareFence {
		return fmt.Errorf("epoch %d is older than that of this machine's last task, %d", task.Epoch, n.prepareEpoch)
	}
	n.prepareEpoch, n.prepareTime = task.Epoch, time.Now()
	if err := n.keepDirectories(task.Directories); err != nil {
		return err
	}
	if last := n.preparation; last != nil && last.ID == task.ID {
		return nil
	} else if last != nil {
		last.cancel(nil)
		<-last.done
		n.update(func() { n.preparation = nil })
	}
	if err := n.dropPrepared(task.ID, config.History); err != nil || task.ID == "" {
		return err
	}

	p := &preparation{PrepareTask: task, done: make(chan struct{}), result: protocol.PrepareResult{ID: task.ID}}
	p.life, p.cancel = context.WithCancelCause(n.life)
	p.needs = slices.Compact(slices.Sorted(maps.Values(task.Programs)))
	if task.ID == n.history.Data || exists(filepath.Join(n.preparedPath(), task.ID)) {
		p.Member = nil // an earlier run of the agent has made it
	}
	err := n.makeRoom(p)
	n.update(func() {
		if n.preparation = p; p.database() != "" {
			p.needs, n.databases = append(p.needs, p.database()), append(n.databases, p.database())
		}
	})
	if err != nil {
		n.endPreparation(p, protocol.PrepareResult{}, err)
		return nil // the report has it
	}
	n.running.Go(func() {
		defer time.AfterFunc(prepareLimit, func() { p.cancel(errAbandoned) }).Stop()
		result, err := n.prepare(p)
		if p.life.Err() != nil && err != nil {
			err = context.Cause(p.life)
		}
		n.endPreparation(p, result, err)
	})
	return nil
}

// dropPrepared spares one task's data, and what the config has yet to take up.
func (n *Node) dropPrepared(spare string, awaited protocol.History) error {
	entries, _ := os.ReadDir(n.preparedPath()) // it need not exist
	for _, entry := range entries {
		if id := entry.Name(); id != spare && (id != awaited.Data || n.history.holds(awaited.Number)) {
			if err := n.discard(filepath.Join(n.preparedPath(), id)); err != nil {
				return err
			}
		}
	}
	_ = os.Remove(n.preparedPath()) // if it is empty
	return os.RemoveAll(n.preparingPath())
}

// makeRoom gives a task that makes data its folder, if the disk can take the database
// twice: as it arrives or is copied, and as it is restored.
func (n *Node) makeRoom(p *preparation) (err error) {
	if p.Member == nil {
		return nil
	}
	if err := n.takeDirectory(protocol.Etcd); err != nil {
		return err
	}
	size := p.Member.Size
	if info, err := os.Stat(filepath.Join(n.memberPath(), "snap", "db")); err == nil && p.database() == "" {
		size = info.Size()
	}
	if err := os.MkdirAll(n.preparingPath(), 0o700); err != nil {
		return err
	}
	if err := backup.NeedRoom(filepath.Dir(n.memberPath()), "preparing etcd's new data", 2, size); err != nil {
		return err
	}
	p.work, err = os.MkdirTemp(n.preparingPath(), "")
	return err
}

func (n *Node) endPreparation(p *preparation, result protocol.PrepareResult, err error) {
	p.cancel(nil)
	_ = os.RemoveAll(n.preparingPath()) // the next task, or start, has another try
	if result.ID, result.Done = p.ID, true; err != nil {
		result.Problem = err.Error()
	}
	if !errors.Is(err, context.Canceled) { // one that is replaced, or whose agent stops, has not failed
		if err != nil {
			n.log.Error("cannot prepare for a new history", "error", err)
		}
		n.update(func() { p.result, p.needs = result, nil })
	}
	close(p.done)
}

// missing needs n.mu.
func (n *Node) missing(p *preparation) (digests []string) {
	for _, id := range p.needs {
		if id == p.database() {
			if _, err := blob.Dir(p.work).Path(id); err != nil {
				digests = append(digests, id)
			}
		} else if n.blobPath(id) == "" {
			digests = append(digests, id)
		}
	}
	return digests
}

// prepared needs n.mu.
func (n *Node) prepared() *protocol.PrepareResult {
	if n.preparation == nil {
		return nil
	}
	result := n.preparation.result
	result.Missing = n.missing(n.preparation)
	return &result
}

// putBlob keeps a snapshot's database apart from programs, which are never deleted. A
// full disk ends the task that waits for the blob.
func (n *Node) putBlob(id string, content io.Reader) (err error) {
	n.mu.Lock()
	p, isDatabase := n.preparation, slices.Contains(n.databases, id)
	awaited := p != nil && slices.Contains(n.missing(p), id)
	n.mu.Unlock()
	switch {
	case !isDatabase:
		err = n.blobs.Put(id, content)
	case awaited:
		err = blob.Dir(p.work).Put(id, io.LimitReader(content, p.Member.Size))
		if p.life.Err() != nil {
			err = errors.Join(err, os.RemoveAll(p.work))
		}
	}
	if awaited && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		p.cancel(fmt.Errorf("the disk is full (%w): free some space", err))
	}
	return err
}

// until waits for a condition, which is tested under n.mu.
func (n *Node) until(ctx context.Context, holds func() bool) error {
	for {
		n.mu.Lock()
		met, changed := holds(), n.changed
		n.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (n *Node) prepare(p *preparation) (result protocol.PrepareResult, err error) {
	ctx := p.life
	if err := n.until(ctx, func() bool { return len(n.missing(p)) == 0 }); err != nil {
		return result, err
	}
	n.update(func() { p.needs = nil })
	if p.Member == nil && !p.Inspect {
		return result, nil
	}
	for _, name := range []string{protocol.Etcd, "etcdutl", protocol.Salvage} {
		if p.Programs[name] == "" {
			return result, fmt.Errorf("the cluster's release lacks the program %s", name)
		}
	}
	programs := backup.Programs{
		Etcd: n.blobPath(p.Programs[protocol.Etcd]), Etcdutl: n.blobPath(p.Programs["etcdutl"]), Salvage: n.blobPath(p.Programs[protocol.Salvage]),
	}
	if p.Inspect || p.database() == "" {
		if err := n.awaitStoppedMember(ctx); err != nil {
			return result, err
		}
	}
	if p.Inspect {
		if result.Term, result.Index, err = programs.Inspect(ctx, n.memberPath()); err != nil || p.Member == nil {
			return result, err
		}
	}
	database := filepath.Join(p.work, "etcd.db")
	if p.database() == "" {
		err = programs.Rescue(ctx, n.memberPath(), database)
	} else if database, err = blob.Dir(p.work).Path(p.database()); err == nil { // programs have arrived since the first look
		err = backup.NeedRoom(filepath.Dir(n.memberPath()), "preparing etcd's new data", 1, p.Member.Size)
	}
	if err != nil {
		return result, err
	}
	member, err := programs.Found(ctx, database, *p.Member)
	if err != nil {
		return result, err
	}
	return result, move(member, filepath.Join(n.preparedPath(), p.ID))
}

// awaitStoppedMember waits for a member that is stopping, and refuses one that is to run.
func (n *Node) awaitStoppedMember(ctx context.Context) error {
	for {
		n.mu.Lock()
		config, h, changed := n.config, n.history, n.changed
		n.mu.Unlock()
		_, running := n.supervisor.Statuses()[protocol.Etcd]
		switch {
		case runsEtcd(config):
			return errors.New("this machine's etcd has not been stopped, so its files cannot be read")
		case running:
		case !n.hasEtcdData():
			return errors.New("this machine holds no data of etcd")
		case !h.holds(config.History.Number):
			return errors.New("this machine's data of etcd is from before the last restore or recovery")
		default:
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
