//go:build linux

package backup

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

// Members share out the schedule through two keys in their own etcd.
const (
	// turnKey is held, under a lease, by the member that is taking a snapshot.
	turnKey = "/stockman/snapshot/turn"
	// doneKey holds the scheduled time of the last one that was taken.
	doneKey     = "/stockman/snapshot/done"
	turnSeconds = 15
)

// follow takes scheduled snapshots, and retries uploads.
func (k *Keeper) follow() {
	var schedule, bucket string
	var due time.Time
	for {
		plan := k.dropPlanIfNoMember()
		if _, err := k.List(); err != nil { // files may have been deleted, or brought
			k.Log.Error("cannot list snapshots", "error", err)
		}
		if plan.Schedule != schedule {
			schedule, due = plan.Schedule, nextTime(plan.Schedule)
			k.update(func() { k.takeProblem = "" })
		}
		k.mu.Lock()
		failed := k.uploadProblem != ""
		k.mu.Unlock()
		if !due.IsZero() && !time.Now().Before(due) {
			k.scheduled(due)
			due = time.Time{}
		} else if now := protocol.Hash(plan.Bucket); (failed || now != bucket) && k.working.TryLock() {
			bucket = now
			_ = k.upload("") // it is in the report
			k.working.Unlock()
		}
		// The clock may have been set back, and a timer does not follow it.
		if next := nextTime(schedule); due.IsZero() || next.Before(due) {
			due = next
		}
		pause := k.retryEvery
		if !due.IsZero() {
			pause = min(pause, time.Until(due))
		}
		select {
		case <-k.life.Done():
			return
		case <-k.replanned:
		case <-time.After(pause):
		}
	}
}

// nextTime is zero for a schedule that is off.
func nextTime(text string) time.Time {
	schedule, err := ParseSchedule(text)
	if err != nil {
		return time.Time{}
	}
	return schedule.Next(time.Now())
}

// dropPlanIfNoMember keeps the bucket's credentials off a machine that has left etcd.
// It returns the plan to follow, which may be empty.
func (k *Keeper) dropPlanIfNoMember() *protocol.BackupPlan {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.plan != nil && k.Config().Observe.Etcd == nil {
		if err := os.Remove(k.planPath()); err != nil {
			k.Log.Error("cannot delete the plan for snapshots", "error", err)
		}
		k.plan = nil
	}
	if k.plan == nil {
		return &protocol.BackupPlan{}
	}
	return k.plan
}

// scheduled takes the snapshot of one scheduled time, unless another member does.
func (k *Keeper) scheduled(due time.Time) {
	k.working.Lock()
	defer k.working.Unlock()
	defer debug.FreeOSMemory()
	var name, problem string
	client, err := k.dial()
	if err == nil {
		defer client.Close()
		err = once(k.life, client, due.UTC().Format(time.RFC3339), func() (err error) {
			name, err = k.take(Scheduled, protocol.SnapshotHeader{Reason: "on schedule"}, 0)
			return err
		})
	}
	if err != nil {
		problem = err.Error()
		k.Log.Error("cannot take the scheduled snapshot", "error", err)
	}
	k.update(func() { k.takeProblem = problem })
	if err := k.upload(name); err != nil {
		k.Log.Error("cannot upload snapshots; trying again until it works", "error", err)
	}
}

// once has members take turns at some work, until it has succeeded for one of them. A
// turn ends with its holder's life. If etcd takes no writes, as when it is full, each
// member does the work: too many snapshots are better than none.
func once(ctx context.Context, client *clientv3.Client, id string, work func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	brief := func(call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, etcdPatience)
		defer cancel()
		return call(ctx)
	}
	var lease clientv3.LeaseID
	if brief(func(limited context.Context) error {
		granted, err := client.Grant(limited, turnSeconds)
		if err == nil {
			lease = granted.ID
			_, err = client.KeepAlive(ctx, lease) // whose answers may go unread
		}
		return err
	}) != nil {
		return work()
	}
	defer func() { // failing that, it expires
		_ = brief(func(ctx context.Context) error { _, err := client.Revoke(ctx, lease); return err })
	}()
	for {
		var turn *clientv3.TxnResponse
		if brief(func(ctx context.Context) (err error) {
			turn, err = client.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(turnKey), "=", 0)).
				Then(clientv3.OpGet(doneKey), clientv3.OpPut(turnKey, id, clientv3.WithLease(lease))).Else(clientv3.OpGet(doneKey)).Commit()
			return err
		}) != nil {
			return work()
		}
		if done := turn.Responses[0].GetResponseRange().Kvs; len(done) > 0 && string(done[0].Value) == id {
			return nil
		} else if turn.Succeeded {
			break
		} else if !probe.Sleep(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
	}
	if err := work(); err != nil {
		return err
	}
	_ = brief(func(ctx context.Context) error { _, err := client.Put(ctx, doneKey, id); return err }) // at worst, another takes one too
	return nil
}
