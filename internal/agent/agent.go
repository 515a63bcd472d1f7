//go:build linux

// Package agent is the node agent: it keeps its machine to the config that it
// holds, with or without a server, and keeps a tunnel open for the next one.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/node"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/tunnel"
)

const (
	minRetry = 200 * time.Millisecond
	maxRetry = 10 * time.Second
)

// Run runs the agent of a state folder until ctx ends. Kubernetes runs on.
func Run(ctx context.Context, dir string, log *slog.Logger) error {
	lock, err := statefile.Lock(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	defer lock.Close()
	n, err := node.Start(ctx, dir, blob.Dir(filepath.Join(dir, protocol.PreloadDir)), log)
	if err != nil {
		return err
	}
	defer n.Wait()

	// Whatever the server says, the only answer is to try again: an agent that
	// it does not know may be the last holder of a cluster.
	var lastError string
	for retry := minRetry; ; retry = min(2*retry, maxRetry) {
		began := time.Now()
		if err := connect(ctx, dir, n, log); ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			log.Warn("no tunnel to the server; trying again until there is", "cause", err)
		}
		if time.Since(began) > maxRetry {
			retry, lastError = minRetry, ""
		}
		if !probe.Sleep(ctx, retry/2+rand.N(retry/2)) {
			return nil
		}
	}
}

// connect serves one tunnel, and returns why it ended.
func connect(ctx context.Context, dir string, n *node.Node, log *slog.Logger) error {
	var bootstrap protocol.Bootstrap
	if err := statefile.Load(filepath.Join(dir, protocol.BootstrapFile), protocol.BootstrapFormat, &bootstrap); err != nil {
		return err
	}
	identity, err := identify(ctx, dir, bootstrap)
	if err != nil {
		return fmt.Errorf("enrol: %w", err)
	}
	conn, address, err := tunnel.Dial(ctx, bootstrap.Server, bootstrap.CA, identity, tunnel.Serve)
	if err != nil {
		return err
	}
	s := &session{node: n, dir: dir, host: describeHost(dir, address), log: log}
	tunnel.Answer(ctx, conn, s.routes())
	if !s.asked.Load() {
		// By the server's clock the certificate may not be current. The key gets
		// another, or else a refusal that says why.
		return errors.Join(errors.New("the server did not accept this machine's certificate"), os.Remove(certPath(dir)))
	}
	return errors.New("the connection was lost")
}
