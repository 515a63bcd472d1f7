// Package link is a node agent's side of its tunnel, whatever machine stands behind
// it: coming back after a loss, obeying orders, and reporting.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"stockman.dev/stockman/internal/logtail"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/tunnel"
)

const (
	minRetry = 200 * time.Millisecond
	maxRetry = 10 * time.Second
	// maxBusyRetry thins out a fleet whose tries alone would keep the server busy.
	maxBusyRetry = 30 * time.Second
)

// Keep calls connect, which serves one tunnel and returns why it ended, until ctx ends.
// Whatever the server says, the only answer is to try again: an agent that it does
// not know may be the last holder of a cluster.
func Keep(ctx context.Context, log *slog.Logger, connect func(context.Context) error) {
	var lastError string
	for retry := minRetry / 2; ; {
		began := time.Now()
		err := connect(ctx)
		if ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			log.Warn("no tunnel to the server; trying again until there is", "cause", err)
		}
		switch _, unreached := errors.AsType[*tunnel.UnreachableError](err); {
		case errors.Is(err, tunnel.ErrBusy):
			retry = min(max(2*retry, maxRetry), maxBusyRetry)
		case !unreached && time.Since(began) > maxRetry: // a tunnel that lasted, and not a try that timed out
			retry, lastError = minRetry, ""
		default:
			retry = min(2*retry, maxRetry)
		}
		pause := retry/2 + rand.N(retry/2)
		if busy, _ := errors.AsType[tunnel.BusyError](err); busy.RetryAfter > pause {
			pause = busy.RetryAfter + rand.N(time.Second)
		}
		if !probe.Sleep(ctx, pause) {
			return
		}
	}
}

// Reporter numbers and sends the reports of one tunnel.
type Reporter struct {
	// Take returns the machine's state.
	Take func() protocol.Report

	mu  sync.Mutex
	seq uint64
}

// next numbers and takes a report in one step, so that a higher number is
// never an older state.
func (r *Reporter) next() protocol.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seq++
	report := r.Take()
	report.Seq = r.seq
	return report
}

// Order handles a request whose body is one JSON message.
func Order[T any](reporter *Reporter, obey func(context.Context, T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var message T
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, protocol.MaxMessage)).Decode(&message)
		if err == nil {
			err = obey(r.Context(), message)
		}
		reporter.Answer(w, err)
	}
}

// Answer ends an order. It includes a report, so that the server never decides on a
// state from before its own order.
func (r *Reporter) Answer(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_, _ = w.Write(protocol.JSON(r.next())) // a lost link ends the session anyway
}

// Stream answers protocol.RouteReports until ctx ends. Before each look at the machine it
// calls watch, and afterwards waits with what that returned until there may be news.
func (r *Reporter) Stream(ctx context.Context, w http.ResponseWriter, watch func() (wait func())) {
	out := logtail.Flushing(w)
	var sent []byte
	for sentSeq := uint64(0); ctx.Err() == nil; {
		wait := watch()
		report := r.next()
		answered := report.Seq != sentSeq+1
		sentSeq, report.Seq = report.Seq, 0
		// After an answer, the server's latest is not the last one sent from here.
		if content := protocol.JSON(report); answered || !bytes.Equal(content, sent) {
			sent, report.Seq = content, sentSeq
			if json.NewEncoder(out).Encode(report) != nil {
				return
			}
		}
		wait()
	}
}
