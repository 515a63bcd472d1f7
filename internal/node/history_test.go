//go:build linux

package node_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
)

// in is a config of a history. Its etcd notes its history and the data that it finds.
func (r *rig) in(h protocol.History) protocol.NodeConfig {
	config := r.config(protocol.Etcd, protocol.Containerd)
	config.History = h
	etcd := &config.Processes[0]
	etcd.Env = []string{fmt.Sprint(protocol.HistoryVariable, h.Number)}
	etcd.Args[1] = `cd "$0"; echo "$STOCKMAN_HISTORY:$(cat etcd/member/data)" >>"$1.pids"; read line <never`
	return config
}

func (r *rig) put(folder, data string) {
	r.Helper()
	r.must(statefile.Write(r.path("etcd/"+folder+"/data"), []byte(data)))
}

// awaitDisk waits until etcd's folder holds exactly these, as "FOLDER=DATA".
func (r *rig) awaitDisk(want ...string) {
	r.Helper()
	testenv.Eventually(r, patience, "etcd's folder", func() error {
		var got []string
		_ = filepath.WalkDir(r.path("etcd"), func(path string, _ os.DirEntry, _ error) error {
			if data, err := os.ReadFile(path); err == nil {
				got = append(got, strings.TrimPrefix(filepath.Dir(path), r.path("etcd")+"/")+"="+string(data))
			}
			return nil
		})
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("it holds %v, not %v", got, want)
		}
		return nil
	})
}

// awaitRuns waits until etcd has had exactly these runs, as "HISTORY:DATA".
func (r *rig) awaitRuns(want ...string) {
	r.Helper()
	r.awaitRun(protocol.Etcd, len(want))
	if got := r.pids(protocol.Etcd); fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("one-history: etcd ran as %v, not %v", got, want)
	}
}

func (r *rig) awaitBarred(problem string) {
	r.Helper()
	r.await("only containerd to run, and the problem "+problem, func(report protocol.Report) bool {
		etcd := report.Process(protocol.Etcd)
		return strings.Contains(report.Problem, problem) && !etcd.State.Runs() && etcd.Message == "" &&
			report.Process(protocol.Containerd).State == protocol.Ready
	})
}

func inFirstHistory(t *testing.T) *rig {
	r := newRig(t)
	r.put("member", "old")
	r.configure(r.in(protocol.History{}))
	r.awaitRuns("0:old")
	r.awaitRun(protocol.Containerd, 1)
	return r
}

func TestTheFirstDataStaysAsideUntilItIsLetGo(t *testing.T) {
	r := inFirstHistory(t)
	runs := []string{"0:old"}
	for i, id := range []string{"a", "b", "c"} {
		r.put("prepared/"+id, id)
		r.configure(r.in(protocol.History{Number: int64(i + 9), Data: id, KeepOld: true}))
		runs = append(runs, fmt.Sprint(i+9, ":", id))
		r.awaitRuns(runs...)
	}
	r.awaitDisk("member=c", "set-aside/0=old", "set-aside/10=b")
	r.awaitRun(protocol.Containerd, 1)

	stale := r.in(protocol.History{})
	stale.Epoch = 99
	if err := r.Configure(stale); err == nil || !strings.Contains(err.Error(), "has left history 0") {
		t.Errorf("a config of the first history: %v", err)
	}
	r.powerOff()
	r.must(os.Remove(r.path("history.json")))
	r.restart()
	r.configure(r.in(protocol.History{Number: 11}))
	r.awaitRuns(append(runs, "11:c")...)
	r.awaitDisk("member=c")
}

func TestMissingDataDestroysNothing(t *testing.T) {
	r := inFirstHistory(t)
	r.configure(r.in(protocol.History{Number: 1, Data: "a"}))
	r.awaitBarred("is missing")
	r.powerOff()
	r.restart()
	r.awaitBarred("is missing")
	halted := r.config(protocol.Containerd)
	halted.History.Number = 1
	r.configure(halted)
	r.await("the halt", func(protocol.Report) bool { return !exists(r.path("etc/etcd")) })
	r.restart()
	r.awaitDisk("member=old")
	r.configure(r.in(protocol.History{}))
	r.awaitRuns("0:old", "0:old")
}

func TestDataMovesOnlyOnceTheOldProcessesHaveGone(t *testing.T) {
	r := newRig(t)
	r.put("member", "old")
	r.put("prepared/a", "a")
	config := r.config(protocol.VirtualIP, protocol.APIServer)
	config.Processes[0].Args[1] = `cd "$0"; trap 'touch stopping; until [ -e go ]; do sleep 0.05; done; exit' TERM; echo $$ >>"$1.pids"; while :; do sleep 0.05; done`
	config.Processes[1].Args[1] = `trap '' TERM; ` + config.Processes[1].Args[1]
	r.configure(config)
	r.awaitRun(protocol.VirtualIP, 1)
	r.awaitRun(protocol.APIServer, 1)

	r.configure(r.in(protocol.History{Number: 1, Data: "a", KeepOld: true}))
	r.await("the API server to be killed", func(report protocol.Report) bool {
		return exists(r.path("stopping")) && report.Process(protocol.APIServer).Name == ""
	})
	r.must(r.Prepare(t.Context(), protocol.PrepareTask{Cluster: "c-1", Epoch: r.epoch}))
	r.awaitDisk("member=old", "prepared/a=a")
	r.must(os.WriteFile(r.path("go"), nil, 0o600))
	r.awaitRuns("1:a")
}

// The agent comes back to each state that a power cut could leave, at first without a
// program of the new config, so that it falls back on the old one.
func TestANewHistoryIsResumable(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]struct{ state, old, fresh string }{
		"before anything":       {`"number":0`, "member", "prepared/a"},
		"before setting aside":  {`"number":0,"stage":"Leaving"`, "member", "prepared/a"},
		"after setting aside":   {`"number":0,"stage":"Leaving"`, "set-aside/0", "prepared/a"},
		"before placing":        {`"number":1,"data":"a","stage":"Entering"`, "set-aside/0", "prepared/a"},
		"after placing":         {`"number":1,"data":"a","stage":"Entering"`, "set-aside/0", "member"},
		"before the first runs": {`"number":1,"data":"a"`, "set-aside/0", "member"},
	} {
		t.Run(name, func(t *testing.T) {
			r := inFirstHistory(t)
			r.powerOff()
			r.must(os.RemoveAll(r.path("etcd")))
			r.put(crash.old, "old")
			r.put(crash.fresh, "a")
			config, late := r.in(protocol.History{Number: 1, Data: "a", KeepOld: true}), digest.FromString("late").String()
			config.Epoch, config.Programs["late"] = 2, late
			r.must(statefile.Save(r.path("config.json"), config))
			r.must(statefile.Write(r.path("history.json"), []byte(`{"format":1,`+crash.state+`}`)))
			r.restart()
			r.awaitRun(protocol.Containerd, 2)
			r.awaitBarred("")
			r.must(r.PutBlob(late, strings.NewReader("late")))
			r.awaitRuns("0:old", "1:a")
			r.awaitDisk("member=a", "set-aside/0=old")
		})
	}
}

// peer shows a certificate of whatever history is stored, and counts those who look.
type peer struct {
	*httptest.Server
	history, looks atomic.Int64
}

func (r *rig) peer(ca pki.Pair) *peer {
	p := &peer{Server: httptest.NewUnstartedServer(http.NotFoundHandler())}
	p.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		p.looks.Add(1)
		pair, err := ca.Issue(pki.Request{Hosts: []string{"127.0.0.1"}, Life: time.Hour, History: p.history.Load()}, time.Now())
		cert, loadErr := pair.TLS()
		return &tls.Config{Certificates: []tls.Certificate{cert}, ClientAuth: tls.RequireAnyClientCert}, errors.Join(err, loadErr)
	}}
	p.StartTLS()
	r.Cleanup(p.Close)
	return p
}

func TestTheFenceHoldsUntilTheLaterHistoryArrives(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"running", "off", "halted"} {
		t.Run(when, func(t *testing.T) {
			r := newRig(t)
			ours, err := pki.NewCA("ours", time.Now())
			r.must(err)
			foreign, err := pki.NewCA("foreign", time.Now())
			r.must(err)
			r.must(statefile.Write(r.path("ca"), ours.Cert))
			member, stranger := r.peer(ours), r.peer(foreign)
			stranger.history.Store(7)
			config := r.in(protocol.History{})
			config.Observe.Members = []protocol.Endpoint{{URL: stranger.URL, Trust: r.path("ca")}, {URL: member.URL, Trust: r.path("ca")}}
			r.put("member", "old")
			r.configure(config)
			r.awaitRuns("0:old")

			switch when {
			case "off":
				r.powerOff()
				member.history.Store(1)
				r.restart()
			case "halted":
				halted := config
				halted.Processes = config.Processes[1:]
				r.configure(halted)
				member.history.Store(1)
				if report := r.await("a look", func(protocol.Report) bool { return exists(r.path("history.json")) }); report.Problem != "" {
					t.Errorf("a halted machine reports %q", report.Problem)
				}
				r.configure(config)
			default:
				member.history.Store(1)
			}
			r.awaitBarred("fenced")
			member.Close()
			r.powerOff()
			r.restart()
			r.awaitBarred("fenced")

			r.configure(r.in(protocol.History{Number: 1}))
			r.awaitRuns("0:old", "1:")
			r.awaitDisk()
			if problem := r.Report().Problem; problem != "" || stranger.looks.Load() == 0 {
				t.Errorf("after %d looks at a foreign certificate, the problem is %q", stranger.looks.Load(), problem)
			}
		})
	}
}

// prepare hands over a task and what it misses of the database.
func (r *rig) prepare(task protocol.PrepareTask, database string) {
	r.Helper()
	task.Cluster, task.Epoch = r.Config().Cluster, r.epoch
	r.must(r.Prepare(r.Context(), task))
	for _, id := range r.Report().Prepared.Missing {
		r.must(r.PutBlob(id, strings.NewReader(database)))
	}
}

func (r *rig) awaitPrepared(problem string) *protocol.PrepareResult {
	r.Helper()
	result := r.await("the task", func(report protocol.Report) bool { return report.Prepared.Done }).Prepared
	if !strings.Contains(result.Problem, problem) || problem == "" && result.Problem != "" || len(result.Missing) > 0 {
		r.Fatalf("the result is %+v, and should have the problem %q", result, problem)
	}
	return result
}

func TestASnapshotsDatabaseNeverStays(t *testing.T) {
	r := newRig(t)
	database, late := digest.FromString("data").String(), digest.FromString("late").String()
	task := protocol.PrepareTask{ID: "a", Programs: map[string]string{"late": late}, Member: &protocol.NewMember{Database: database, Size: 4}}
	for _, end := range []func(){r.restart, func() { r.must(r.Prepare(t.Context(), protocol.PrepareTask{})) }} {
		r.must(r.Prepare(t.Context(), task))
		r.must(r.PutBlob(database, strings.NewReader("data")))
		if got := r.Report().Prepared; got.Done || fmt.Sprint(got.Missing) != "["+late+"]" {
			t.Errorf("the task is at %+v", got)
		}
		end()
		r.awaitDisk()
	}
	r.must(r.PutBlob(database, strings.NewReader("data")))
	if r.awaitDisk(); r.Report().Prepared != nil || exists(r.path("blobs")) {
		t.Error("something is left of the task")
	}
	if err := r.Prepare(t.Context(), protocol.PrepareTask{ID: "../member"}); err == nil {
		t.Error("a path was taken for an ID")
	}
}

func TestALateTaskDoesNotReplaceANewerOne(t *testing.T) {
	r := newRig(t)
	r.must(r.Prepare(t.Context(), protocol.PrepareTask{Epoch: 2, ID: "new"}))
	for _, id := range []string{"old", ""} {
		if err := r.Prepare(t.Context(), protocol.PrepareTask{Epoch: 1, ID: id}); err == nil || r.Report().Prepared.ID != "new" {
			t.Errorf("task %q of an earlier epoch ends with %v", id, err)
		}
	}
	r.must(r.Prepare(t.Context(), protocol.PrepareTask{Epoch: 2}))
}

func TestAFullDiskFailsTheTask(t *testing.T) {
	testenv.NeedRoot(t)
	r := newRig(t)
	r.must(os.Mkdir(r.path("etcd"), 0o700))
	r.must(unix.Mount("etcd", r.path("etcd"), "tmpfs", 0, "size=300m"))
	t.Cleanup(func() { r.must(unix.Unmount(r.path("etcd"), unix.MNT_DETACH)) })
	r.put("member", "old")
	data := strings.Repeat("x", 2<<20)
	member := protocol.NewMember{Database: digest.FromString(data).String(), Size: 100 << 20}
	r.must(r.Prepare(t.Context(), protocol.PrepareTask{ID: "a", Member: &member}))
	r.awaitPrepared("is too full: it has 299 MiB free, and preparing etcd's new data needs 456 MiB")

	member.Size = int64(len(data))
	r.must(r.Prepare(t.Context(), protocol.PrepareTask{ID: "b", Member: &member}))
	r.must(unix.Mount("", r.path("etcd"), "", unix.MS_REMOUNT, "size=1m"))
	if err := r.PutBlob(member.Database, strings.NewReader(data)); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("the transfer ends with %v", err)
	}
	r.awaitPrepared("the disk is full")
	r.awaitDisk("member=old")
}
