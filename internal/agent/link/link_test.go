package link

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

func TestAnAgentHurriesBackOnlyAfterATunnelThatLasted(t *testing.T) {
	for name, c := range map[string]struct {
		takes       time.Duration
		err         error
		least, most time.Duration
	}{
		"lost":      {time.Hour, io.EOF, 0, minRetry},
		"refused":   {0, &tunnel.UnreachableError{Err: io.EOF}, maxRetry / 2, maxRetry},
		"timed out": {tunnel.HandshakeTimeout, &tunnel.UnreachableError{Err: context.DeadlineExceeded}, maxRetry / 2, maxRetry},
		"busy":      {0, &tunnel.UnreachableError{Err: tunnel.ErrBusy}, maxBusyRetry / 2, maxBusyRetry},
		"booked":    {0, &tunnel.UnreachableError{Err: tunnel.BusyError{RetryAfter: time.Minute}}, time.Minute, time.Minute + time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tries, ended := 0, time.Now()
			Keep(ctx, slog.New(slog.DiscardHandler), func(context.Context) error {
				if tries++; tries == 10 {
					if pause := time.Since(ended); pause < c.least || pause > c.most {
						t.Errorf("%s: it pauses for %v", name, pause)
					}
					cancel()
				}
				time.Sleep(c.takes)
				ended = time.Now()
				return c.err
			})
		})
	}
}

// order returns the config that an agent would obey, if any.
func order(t *testing.T, body []byte) (obeyed *protocol.NodeConfig) {
	reporter, answer := &Reporter{Take: func() protocol.Report { return protocol.Report{} }}, httptest.NewRecorder()
	Order(reporter, func(_ context.Context, c protocol.NodeConfig) error {
		obeyed = &c
		return nil
	})(answer, httptest.NewRequest(http.MethodPut, "/", bytes.NewReader(body)))
	var report protocol.Report
	if reported := json.Unmarshal(answer.Body.Bytes(), &report) == nil && report.Seq == 1; reported != (obeyed != nil) || reported != (answer.Code == http.StatusOK) {
		t.Fatalf("obeyed: %t, and the answer is %d %.200s", obeyed != nil, answer.Code, answer.Body)
	}
	return obeyed
}

func TestAnOversizedOrDeepOrderIsNotObeyed(t *testing.T) {
	for _, body := range []string{`{"cluster": "` + strings.Repeat("c", protocol.MaxMessage) + `"}`, `{"a": ` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + "}"} {
		if order(t, []byte(body)) != nil {
			t.Errorf("%.20s was obeyed", body)
		}
	}
}

// An order is obeyed and answered by a report, or neither. One that is obeyed has the same
// hashes once it has been saved and read again, or the agent's restart would restart its processes.
func FuzzOrder(f *testing.F) {
	f.Add(protocol.JSON(protocol.NodeConfig{
		Format: protocol.ConfigFormat, Cluster: "c-1", Epoch: 2, Programs: map[string]string{"sh": "sha256:0"},
		Processes: []protocol.Process{{Name: "p", Program: "sh", Args: []string{"-c", "true"}}},
	}))
	for _, seed := range []string{"", "null", `{"epoch": "1"}`, `{"programs": {}, "files": [{}], "certs": [{}], "processes": [{"args": []}, null]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		config := order(t, body)
		if config == nil {
			return
		}
		again := order(t, protocol.JSON(config))
		if again == nil || again.Hash() != config.Hash() {
			t.Fatalf("it reads back as %+v", again)
		}
		for i, p := range config.Processes {
			if again.ProcessHash(again.Processes[i]) != config.ProcessHash(p) {
				t.Fatalf("process %d has another hash", i)
			}
		}
	})
}
