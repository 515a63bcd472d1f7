//go:build linux

package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

const (
	defragmentLimit = 30 * time.Minute
	// noQuotaMiB stands for a quota that has been switched off.
	noQuotaMiB = 1 << 24
)

// upkeep is the state of Defragment tasks.
type upkeep struct {
	// running and done are IDs. problem is why the one that is done failed.
	running, done, problem string
}

// memberStatus needs no quorum, and writes nothing.
func memberStatus(ctx context.Context, client *clientv3.Client) (*etcdserverpb.StatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout)
	defer cancel()
	// The client's own method would make a new connection each time.
	return etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
}

func describeDatabase(status *etcdserverpb.StatusResponse, config protocol.NodeConfig) *protocol.Database {
	const mib = 1 << 20
	d := &protocol.Database{SizeMiB: int32((status.DbSize + mib - 1) / mib), UsedMiB: int32((status.DbSizeInUse + mib - 1) / mib), QuotaMiB: noQuotaMiB}
	if quota := cmp.Or(status.DbSizeQuota, givenQuota(config)); quota > 0 {
		d.QuotaMiB = int32(min(quota/mib, noQuotaMiB))
	}
	// Asking for the list of alarms would be a write to every member's log.
	for _, alarm := range []string{etcdserverpb.AlarmType_CORRUPT.String(), protocol.NoSpace} {
		if slices.ContainsFunc(status.Errors, func(text string) bool { return strings.Contains(text, alarm) }) {
			d.Alarms = append(d.Alarms, alarm)
		}
	}
	return d
}

// givenQuota is for an etcd before 3.6, which does not tell its own.
func givenQuota(config protocol.NodeConfig) (bytes int64) {
	for _, p := range config.Processes {
		for _, arg := range p.Args {
			if value, ok := strings.CutPrefix(arg, "--quota-backend-bytes="); ok && p.Name == protocol.Etcd {
				bytes, _ = strconv.ParseInt(value, 10, 64) // etcd has accepted it
			}
		}
	}
	return bytes
}

// isNews reports whether a measurement is worth a report. Even an idle cluster's
// sizes rise and fall with each compaction.
func isNews(shown, fresh *protocol.Database) bool {
	if shown == nil || shown.QuotaMiB != fresh.QuotaMiB || !slices.Equal(shown.Alarms, fresh.Alarms) {
		return true
	}
	step := max(2, min(shown.QuotaMiB/16, 16), shown.SizeMiB/8)
	if len(fresh.Alarms) > 0 || fresh.Wasteful() && !shown.Wasteful() {
		step = 1
	}
	return max(fresh.SizeMiB-shown.SizeMiB, shown.SizeMiB-fresh.SizeMiB, fresh.UsedMiB-shown.UsedMiB, shown.UsedMiB-fresh.UsedMiB) >= step
}

// measure passes the database, or nil with an error, to publish. Measurements
// take turns, so that an older one never replaces a newer.
func (n *Node) measure(ctx context.Context, client *clientv3.Client, publish func(*protocol.Database)) error {
	n.measuring.Lock()
	defer n.measuring.Unlock()
	var fresh *protocol.Database
	status, err := memberStatus(ctx, client)
	if err == nil {
		fresh = describeDatabase(status, n.Config())
	}
	publish(fresh)
	return err
}

// showDatabase puts a measurement in the report if it is news. A member that is
// being defragmented cannot answer, so its last one stands until the task ends.
func (n *Node) showDatabase(fresh *protocol.Database) {
	n.mu.Lock()
	shown := n.found.Database
	n.mu.Unlock()
	if fresh == nil && shown != nil || fresh != nil && isNews(shown, fresh) {
		n.update(func() {
			if n.upkeep.running == "" {
				n.found.Database = fresh
			}
		})
	}
}

// reportedDatabase needs n.mu.
func (n *Node) reportedDatabase() *protocol.Database {
	if n.found.Database == nil || n.config.Observe.Etcd == nil {
		return nil
	}
	d := *n.found.Database
	d.Task, d.TaskProblem, d.Busy = n.upkeep.done, n.upkeep.problem, n.upkeep.running != ""
	return &d
}

// startDefragment returns once the report says that the task is under way.
func (n *Node) startDefragment(ctx context.Context, e protocol.Endpoint, id string) error {
	n.ordering.Lock()
	defer n.ordering.Unlock()
	n.mu.Lock()
	state := n.upkeep
	n.mu.Unlock()
	switch {
	case id == "":
		return errors.New("a task to defragment etcd needs an ID")
	case id == state.running || id == state.done:
		return nil
	case state.running != "":
		return fmt.Errorf("etcd is still being defragmented, by task %s", state.running)
	}
	client, err := probe.DialEtcd(e)
	if err != nil {
		return err
	}
	if err := n.measure(ctx, client, func(before *protocol.Database) {
		if before != nil {
			n.update(func() { n.found.Database, n.upkeep.running = before, id })
		}
	}); err != nil {
		return errors.Join(err, client.Close())
	}
	n.running.Go(func() {
		defer client.Close()
		done := upkeep{done: id}
		if err := n.defragment(n.life, client, e); err != nil {
			done.problem = err.Error()
			n.log.Error("cannot defragment etcd", "error", err)
		}
		// If this fails, the task is reported with the next measurement.
		_ = n.measure(n.life, client, func(after *protocol.Database) {
			n.update(func() { n.found.Database, n.upkeep = after, done })
		})
	})
	return nil
}

func (n *Node) defragment(ctx context.Context, client *clientv3.Client, e protocol.Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, defragmentLimit)
	defer cancel()
	status, err := memberStatus(ctx, client)
	if err != nil {
		return err
	}
	// kube-apiserver compacts only after a write, which etcd now refuses.
	if describeDatabase(status, n.Config()).Full() {
		if _, err := client.Compact(ctx, status.Header.Revision, clientv3.WithCompactPhysical()); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return fmt.Errorf("compact its history: %w", err)
		}
	}
	yieldLeadership(ctx, client)
	_, err = client.Defragment(ctx, e.URL)
	return err
}

// yieldLeadership keeps this member's pause from being the whole cluster's. If no
// other member takes over, the pause is still better than a full database.
func yieldLeadership(ctx context.Context, own *clientv3.Client) {
	members, _ := listMembers(ctx, own) // without a quorum there is no leader
	for _, heir := range members {
		status, err := memberStatus(ctx, own)
		if err != nil || status.Leader != status.Header.MemberId {
			return
		}
		if heir.ID != status.Leader && !heir.IsLearner {
			ctx, cancel := context.WithTimeout(ctx, probe.Timeout)
			_, _ = own.MoveLeader(ctx, heir.ID)
			cancel()
		}
	}
}

// disarm lifts NoSpace, and no other alarm.
func (n *Node) disarm(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 3*probe.Timeout)
	defer cancel()
	raised, err := client.AlarmList(ctx)
	if err != nil {
		return err
	}
	for _, alarm := range raised.Alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE {
			if _, err := client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
				return err
			}
		}
	}
	return n.measure(ctx, client, func(fresh *protocol.Database) {
		if fresh != nil {
			n.update(func() { n.found.Database = fresh })
		}
	})
}
