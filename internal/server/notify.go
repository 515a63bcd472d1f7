//go:build linux

package server

import (
	"context"
	"net"
	"os"
	"time"

	"stockman.dev/stockman/internal/probe"
)

// takeNotifySocket returns systemd's socket, if it gave one, and hides it from
// the programs that the server starts.
func takeNotifySocket() string {
	socket := os.Getenv("NOTIFY_SOCKET")
	_ = os.Unsetenv("NOTIFY_SOCKET") // it cannot fail on Linux
	return socket
}

// notify tells systemd once the command line would be served.
func (s *server) notify(ctx context.Context, ready func(context.Context) error) {
	for ready(ctx) != nil {
		if !probe.Sleep(ctx, 100*time.Millisecond) {
			return
		}
	}
	conn, err := net.Dial("unixgram", s.notifySocket)
	if err == nil {
		defer conn.Close()
		_, err = conn.Write([]byte("READY=1"))
	}
	if err != nil {
		s.log.Warn("cannot tell systemd that the server is ready", "cause", err)
	}
}
