package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/logtail"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

// These tests run on synctest's clock, so their sleeps take no time.

const id = "m-1"

// link is a tunnel in memory, between a hub and a handler that plays the agent.
type link struct {
	// cut makes it swallow all that is sent, closes included.
	cut      atomic.Bool
	changes  atomic.Int64
	served   chan error
	answered chan struct{}
}

func connect(t *testing.T, h *Hub, reports, orders http.HandlerFunc) *link {
	l := &link{served: make(chan error, 1), answered: make(chan struct{})}
	server, serverSide := net.Pipe()
	agent, agentSide := net.Pipe()
	relay := func(to, from net.Conn) {
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				break
			}
			if !l.cut.Load() {
				_, _ = to.Write(buffer[:n])
			}
		}
		if !l.cut.Load() {
			_ = to.Close()
		}
	}
	go relay(serverSide, agentSide)
	go relay(agentSide, serverSide)
	mux := http.NewServeMux()
	mux.Handle(protocol.RouteReports, reports)
	mux.Handle("/", orders)
	go func() { tunnel.Answer(t.Context(), agent, mux); close(l.answered) }()
	go func() { l.served <- h.Serve(t.Context(), id, server, func() { l.changes.Add(1) }) }()
	synctest.Wait()
	return l
}

// ended returns why the hub has let go of the link, or nil.
func (l *link) ended() error {
	synctest.Wait()
	select {
	case err := <-l.served:
		return err
	default:
		return nil
	}
}

// say begins an answer and never ends it.
func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(logtail.Flushing(w), text)
		hang(w, r)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

var healthy = say(`{"seq": 5}` + "\n")

func expectLink(t *testing.T, h *Hub, want engine.Link) *Agent {
	t.Helper()
	synctest.Wait()
	got, agent := h.Lookup(id)
	if got != want {
		t.Fatalf("the link is %v, want %v", got, want)
	}
	return agent
}

func TestUnheardMachineIsUnknownAtFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		expectLink(t, h, engine.LinkUnknown)
		time.Sleep(grace)
		expectLink(t, h, engine.LinkDown)
	})
}

func TestEachArrivalGivesTheRestLonger(t *testing.T) {
	for arrives, lasts := range map[time.Duration]time.Duration{0: grace, gracePerAgent / 2: grace + gracePerAgent/2, time.Second: grace + gracePerAgent} {
		synctest.Test(t, func(t *testing.T) {
			h := New()
			time.Sleep(arrives)
			connect(t, h, healthy, hang)
			time.Sleep(lasts - arrives - time.Nanosecond)
			before, _ := h.Lookup("another")
			time.Sleep(time.Nanosecond)
			if after, _ := h.Lookup("another"); before != engine.LinkUnknown || after != engine.LinkDown {
				t.Errorf("with an arrival at %s, the link goes from %v to %v at %s", arrives, before, after, lasts)
			}
		})
	}
}

func TestADialerOutlastsATunnel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		dialer := Dialer{h, id}
		if _, err := dialer.DialAPI(t.Context()); !errors.Is(err, ErrNotConnected) {
			t.Errorf("with no tunnel: %v", err)
		}
		for _, agent := range []string{"old", "new"} {
			connect(t, h, healthy, say(agent))
			conn, err := dialer.DialAPI(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			heard := make([]byte, len(agent))
			if _, err := io.ReadFull(conn, heard); err != nil || string(heard) != agent {
				t.Errorf("heard %q, %v; want %q", heard, err, agent)
			}
			_ = conn.Close()
		}
	})
}

func TestSilentLinkIsNoticedAtBothEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		l := connect(t, h, healthy, hang)
		time.Sleep(time.Hour)
		expectLink(t, h, engine.LinkUp)

		l.cut.Store(true)
		before := l.changes.Load()
		time.Sleep(31 * time.Second)
		expectLink(t, h, engine.LinkDown)
		if l.changes.Load() == before {
			t.Error("nobody was told")
		}
		select {
		case <-l.answered:
		default:
			t.Error("the agent has not noticed")
		}
		connect(t, h, healthy, hang)
		expectLink(t, h, engine.LinkUp)
	})
}

func TestMachineHoldsAtMostTwoTunnels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		expectEnd := func(l *link, want error) {
			t.Helper()
			if err := l.ended(); !errors.Is(err, want) {
				t.Errorf("the tunnel ended with %v, want %v", err, want)
			}
		}
		old := connect(t, h, healthy, hang)
		mute, muter := connect(t, h, hang, hang), connect(t, h, say(""), hang)
		expectEnd(mute, errReplaced)
		time.Sleep(firstReportLimit)
		expectEnd(muter, errSilent)
		expectEnd(old, nil)

		newer := connect(t, h, healthy, hang)
		expectEnd(old, errReplaced)
		expectLink(t, h, engine.LinkUp)

		h.Forget(id)
		expectEnd(newer, errRemoved)
		expectEnd(connect(t, h, healthy, hang), errRemoved)
		time.Sleep(time.Hour)
		if expectLink(t, h, engine.LinkDown); len(h.machines) > 0 {
			t.Error("the removed machine is still held")
		}
	})
}

func TestBadReportEndsTheTunnel(t *testing.T) {
	for want, text := range map[string]string{"a bad report": "[]\n", "too long": strings.Repeat(" ", maxReport+1)} {
		synctest.Test(t, func(t *testing.T) {
			if err := connect(t, New(), say(text), hang).ended(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestFloodOfReportsIsSlowedAcrossTunnels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		var links []*link
		for range 10 {
			links = append(links, connect(t, h, say(strings.Repeat("{}\n", 5000)), hang))
			time.Sleep(time.Second)
		}
		var total int64
		for _, l := range links {
			total += l.changes.Load()
		}
		if total < 200 || total > 750 {
			t.Errorf("%d wake-ups in ten seconds", total)
		}
	})
}

func TestOrderEndsWithItsContext(t *testing.T) {
	for name, orders := range map[string]http.HandlerFunc{"no answer": hang, "half an answer, and the order unread": say("{")} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := New()
				connect(t, h, healthy, orders)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				done := make(chan error, 1)
				go func() { done <- expectLink(t, h, engine.LinkUp).Order(ctx, protocol.RouteConfig, make([]byte, 1<<20)) }()
				select {
				case err := <-done:
					if !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("got %v", err)
					}
				case <-time.After(time.Minute):
					t.Error("the agent holds the caller")
				}
			})
		})
	}
}

func TestNewestReportWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		connect(t, h, healthy, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
		agent := expectLink(t, h, engine.LinkUp)
		for _, c := range []struct{ answer, want uint64 }{{4, 5}, {7, 7}, {6, 7}} {
			err := agent.Order(t.Context(), protocol.RouteConfig, protocol.Report{Seq: c.answer})
			if report, _ := agent.Report(); err != nil || report.Seq != c.want {
				t.Errorf("after %d it holds %d (%v), want %d", c.answer, report.Seq, err, c.want)
			}
		}
	})
}

func TestFailedBlobIsExplainedAndCanBeSentAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blob")
	if err := os.WriteFile(path, []byte("content"), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		h := New()
		var tries atomic.Int64
		l := connect(t, h, healthy, func(w http.ResponseWriter, _ *http.Request) {
			tries.Add(1)
			http.Error(w, "disk\x1bfull", http.StatusConflict)
		})
		agent := expectLink(t, h, engine.LinkUp)
		for round := range int64(2) {
			for range 3 {
				agent.SendBlob("d", path)
				synctest.Wait()
			}
			if _, problem := agent.Report(); tries.Load() != round+1 || !strings.HasSuffix(problem, "disk full") {
				t.Fatalf("%d tries; the problem is %q", tries.Load(), problem)
			}
			before := l.changes.Load()
			if time.Sleep(time.Minute); l.changes.Load() == before {
				t.Error("nobody was woken for another try")
			}
		}
	})
}

func TestAPIStreamCarriesBytesAndEndsWithoutTheAgentsHelp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		var open atomic.Int64
		connect(t, h, healthy, func(w http.ResponseWriter, r *http.Request) {
			open.Add(1)
			defer open.Add(-1)
			out := logtail.Flushing(w)
			_, _ = out.Write(nil)
			_, _ = io.Copy(out, r.Body)
			hang(w, r)
		})
		ctx, cancel := context.WithCancel(t.Context())
		conn, err := expectLink(t, h, engine.LinkUp).DialAPI(ctx)
		if cancel(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "ping")
		if echo, err := io.ReadAll(io.LimitReader(conn, 4)); string(echo) != "ping" {
			t.Errorf("got %q, %v", echo, err)
		}
		_ = conn.Close()
		if synctest.Wait(); open.Load() != 0 {
			t.Error("the stream is still open")
		}
	})
}
