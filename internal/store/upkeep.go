//go:build linux

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// quotaMiB is a variable so that a test can fill the store.
var quotaMiB int32 = v1.DefaultQuotaMiB

// Defragmenting pauses the store. So after each time it rests, for restFactor
// times as long as that took and for at least minRest.
const (
	restFactor = 20
	minRest    = 5 * time.Second
)

// Database describes the store's etcd, or is nil while that does not answer. It
// works while the store refuses writes.
func (s *Store) Database() *protocol.Database { return s.node.Report().Database }

// Trouble is an error while a full disk keeps the store from working, which no status
// can then show. Anyone may read it, so it names no path.
func (s *Store) Trouble() error {
	report := s.node.Report()
	if report.FullDisk != "" && (report.Process(protocol.Etcd).State != protocol.Ready || report.Process(protocol.APIServer).State != protocol.Ready) {
		return errors.New("the disk of the server's state folder is full, and its store has stopped: free some space there; clusters run on meanwhile")
	}
	return nil
}

// keep defragments the store and lifts its alarm, until ctx ends. While the store
// stays full it tries again and again, since only compacting shows whether enough
// has been deleted.
func (s *Store) keep(ctx context.Context, log *slog.Logger) {
	var logged string
	var resting <-chan time.Time
	for ctx.Err() == nil {
		changed, d := s.node.Changed(), s.Database()
		if d != nil {
			if state := protocol.Hash([]any{d.SizeMiB, d.QuotaMiB, d.Alarms}); state != logged {
				logged = state
				logDatabase(log, d)
			}
		}
		if resting == nil && (d.Full() || d.Wasteful()) {
			began := time.Now()
			if err := s.tidy(ctx, log, d); err != nil && ctx.Err() == nil {
				log.Error("cannot free space in the store", "error", err)
			}
			resting = time.After(max(minRest, restFactor*time.Since(began)))
		}
		select {
		case <-changed:
		case <-resting:
			resting = nil
		case <-ctx.Done():
		}
	}
}

func logDatabase(log *slog.Logger, d *protocol.Database) {
	log = log.With("sizeMiB", d.SizeMiB, "usedMiB", d.UsedMiB, "quotaMiB", d.QuotaMiB)
	switch {
	case d.Full():
		log.Error("the store is full and refuses writes; if defragmenting frees too little, delete objects from it", "alarms", d.Alarms)
	case len(d.Alarms) > 0:
		log.Error("the store's etcd has raised an alarm; see its log", "alarms", d.Alarms)
	default:
		log.Info("the store's size")
	}
}

func (s *Store) tidy(ctx context.Context, log *slog.Logger, before *protocol.Database) error {
	config := s.node.Config()
	task := protocol.MemberTask{Cluster: config.Cluster, Epoch: config.Epoch, Verb: protocol.Defragment, ID: rand.Text()}
	if err := s.node.ChangeMember(ctx, task); err != nil {
		return err
	}
	after, err := s.awaitTask(ctx, task.ID)
	if err != nil {
		return err
	}
	if after.SizeMiB < before.SizeMiB {
		log.Info("defragmented the store", "fromMiB", before.SizeMiB, "toMiB", after.SizeMiB)
	}
	if !after.Full() || !after.HasRoom() {
		return nil
	}
	task.Verb = protocol.Disarm
	if err := s.node.ChangeMember(ctx, task); err != nil {
		return err
	}
	log.Info("the store takes writes again")
	return nil
}

func (s *Store) awaitTask(ctx context.Context, id string) (*protocol.Database, error) {
	for {
		changed := s.node.Changed()
		switch d := s.Database(); {
		case d == nil:
			return nil, errors.New("etcd does not answer")
		case d.Task == id && d.TaskProblem != "":
			return nil, errors.New(d.TaskProblem)
		case d.Task == id:
			return d, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
