//go:build linux

package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// memberPath holds all of a member's data. The folder above it may be the mount
// point of a disk, and so stays.
func (n *Node) memberPath() string { return filepath.Join(n.dir, "etcd", "member") }

// hasEtcdData errs towards yes.
func (n *Node) hasEtcdData() bool {
	_, err := os.Lstat(n.memberPath())
	return !errors.Is(err, fs.ErrNotExist)
}

// discardEtcd deletes a past member's data if the config says so, once its process
// has gone. The config must be the one that a reboot would fall back on. The data
// is renamed first, so that a crash leaves etcd all of it or none.
func (n *Node) discardEtcd(config protocol.NodeConfig) error {
	dir := filepath.Dir(n.memberPath())
	trash := filepath.Join(dir, "discarded")
	err := os.RemoveAll(trash)
	runsEtcd := slices.ContainsFunc(config.Processes, func(p protocol.Process) bool { return p.Name == protocol.Etcd })
	due := config.DiscardEtcd && !runsEtcd && n.hasEtcdData()
	n.discardDue.Store(due) // before the look at the process, or its end could be missed
	if _, stopping := n.supervisor.Statuses()[protocol.Etcd]; err == nil && due && !stopping {
		n.log.Info("deleting the data of a past etcd member")
		if err = os.Rename(n.memberPath(), trash); err == nil {
			err = statefile.SyncDir(dir)
		}
		if err == nil {
			n.discardDue.Store(false)
			n.update(func() {})
			err = os.RemoveAll(trash)
		}
	}
	if err != nil {
		return fmt.Errorf("delete the data of a past etcd member: %w", err)
	}
	return nil
}
