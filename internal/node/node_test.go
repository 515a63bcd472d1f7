//go:build linux

package node_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/protocol"
)

func TestConfigIsFencedAcrossARestart(t *testing.T) {
	r := newRig(t)
	held := r.config()
	held.Epoch = 5
	r.must(r.Configure(held))
	r.restart()
	for want, change := range map[string]func(*protocol.NodeConfig){
		"epoch 4 is older":          func(c *protocol.NodeConfig) { c.Epoch = 4 },
		"another config of epoch 5": func(c *protocol.NodeConfig) { c.Files = r.config("a").Files },
		"belongs to cluster c-1":    func(c *protocol.NodeConfig) { c.Cluster, c.Epoch = "c-2", 6 },
		"reads config format":       func(c *protocol.NodeConfig) { c.Format, c.Epoch = c.Format+1, 6 },
	} {
		config := held
		change(&config)
		if err := r.Configure(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if report := r.Report(); report.Config != held.Hash() || report.Epoch != 5 {
		t.Errorf("a refused config was taken: %+v", report)
	}
	r.must(r.Configure(held))

	task := protocol.MemberTask{Cluster: "c-1", Epoch: 4, Verb: protocol.RemoveMember}
	if err := r.ChangeMember(t.Context(), task); err == nil || !strings.Contains(err.Error(), "older") {
		t.Errorf("an old server's task: %v", err)
	}
}

func TestOnlyItsOwnInputsRestartAProcess(t *testing.T) {
	r := newRig(t)
	r.configure(r.config("a", "b", "c"))
	for _, name := range []string{"a", "b", "c"} {
		r.awaitRun(name, 1)
	}
	r.restart()

	next := r.config("a", "b")
	next.Processes[0].AfterImages = true
	next.Files[1].Content = []byte("changed")
	r.configure(next)
	r.awaitRun("b", 2)
	r.await("c and its file to go", func(report protocol.Report) bool { return len(report.Processes) == 2 && !exists(r.path("etc/c")) })
	r.awaitRun("a", 1)
	if content := r.read(r.path("etc/b")); string(content) != "changed" {
		t.Errorf("b's file holds %q", content)
	}
}

func TestOldProcessesRunUntilTheNewProgramArrives(t *testing.T) {
	r := newRig(t)
	r.configure(r.config("a"))
	r.awaitRun("a", 1)

	newer := string(r.shell) + "a newer build"
	next, id := r.config("a"), digest.FromString(newer).String()
	next.Programs["sh"] = id
	r.configure(next)
	r.powerOff()
	r.restart()
	r.await("the old process to be back after a reboot", func(protocol.Report) bool { return len(r.pids("a")) == 2 })

	if err := r.PutBlob(id, strings.NewReader("something else")); err == nil {
		t.Error("a blob with the wrong digest was taken")
	}
	if report := r.Report(); !slices.Equal(report.MissingBlobs, []string{id}) || report.Process("a").State != protocol.Waiting {
		t.Errorf("the report is %+v", report)
	}
	r.must(r.PutBlob(id, strings.NewReader(newer)))
	r.awaitRun("a", 3)
}

func TestProblemIsReportedUntilItIsGone(t *testing.T) {
	r := newRig(t)
	r.must(os.WriteFile(r.path("etc"), nil, 0o600))
	r.configure(r.config("a"))
	r.await("the problem", func(report protocol.Report) bool { return strings.Contains(report.Problem, "not a directory") })
	r.must(os.Remove(r.path("etc")))
	r.awaitRun("a", 1)
	r.await("no problem", func(report protocol.Report) bool { return report.Problem == "" })
}

func TestNodeIsFollowed(t *testing.T) {
	r := newRig(t)
	const object = `{"status": {"conditions": [{"type": "Ready", "status": %q, "message": "no network", "lastHeartbeatTime": %q}]}}`
	events := make(chan [2]string, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !request.URL.Query().Has("watch") {
			fmt.Fprintf(w, `{"items": [`+object+`]}`, "False", "2001-01-01T00:00:00Z")
			return
		}
		for http.NewResponseController(w).Flush() == nil {
			select {
			case event := <-events:
				fmt.Fprintf(w, `{"type": %q, "object": `+object+`}`, event[0], "True", event[1])
			case <-request.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(api.Close)
	config := r.config(protocol.Kubelet)
	config.Observe.Node = &protocol.Endpoint{URL: api.URL + "/nodes?limit=1"}
	r.configure(config)
	r.await("the listed Node", func(report protocol.Report) bool { return report.Node != nil && report.Node.Message == "no network" })
	events <- [2]string{"MODIFIED", "2001-01-01T00:00:00Z"}
	r.await("a Ready from before the kubelet started to be doubted", func(report protocol.Report) bool {
		return strings.Contains(report.Node.Message, "has not reported") && !report.Node.Ready
	})
	now := time.Now().Format(time.RFC3339)
	events <- [2]string{"MODIFIED", now}
	r.await("a Ready Node", func(report protocol.Report) bool { return report.Node != nil && report.Node.Ready })
	events <- [2]string{"DELETED", now}
	r.await("no Node", func(report protocol.Report) bool { return report.Node == nil })
}
