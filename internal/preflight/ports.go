//go:build linux

package preflight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"stockman.dev/stockman/internal/protocol"
)

// An echo differs from its question, so that two machines never answer each other
// without end.
var (
	question = []byte("stockman?")
	echo     = []byte("stockman!")
)

func transport(p protocol.Port) string {
	if p.UDP {
		return "udp"
	}
	return "tcp"
}

func portName(p protocol.Port) string { return fmt.Sprintf("%d/%s", p.Number, transport(p)) }

// checkPorts binds each port, and keeps an echo on those that are UDP. It holds
// the lock, so that no port is bound once Release has returned.
func (s *Surveyor) checkPorts(ctx context.Context, ports []protocol.Port) (found []protocol.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.configured || ctx.Err() != nil {
		return nil
	}
	for _, port := range ports {
		switch err := s.bind(port); {
		case errors.Is(err, syscall.EADDRINUSE):
			found = append(found, problem("ports", "port %s, for %s, is in use by %s: stop that", portName(port), port.Use, holder(port))...)
		case err != nil:
			found = append(found, problem("ports", "port %s, for %s, cannot be opened: %v", portName(port), port.Use, err)...)
		}
	}
	return found
}

func (s *Surveyor) bind(port protocol.Port) error {
	address := ":" + strconv.Itoa(port.Number)
	if !port.UDP {
		// A child that is being started holds a copy of every socket for a moment.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	}
	if s.echoes[port.Number] != nil {
		return nil
	}
	conn, err := net.ListenPacket("udp", address)
	if err == nil {
		s.echoes[port.Number] = conn
		go serveEcho(conn)
	}
	return err
}

func serveEcho(conn net.PacketConn) {
	for buffer := make([]byte, 128); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		if nonce, ok := bytes.CutPrefix(buffer[:n], question); ok {
			_, _ = conn.WriteTo(slices.Concat(echo, nonce), from) // the peer asks again
		}
	}
}

func (s *Surveyor) closeEchoes() {
	for _, conn := range s.echoes {
		_ = conn.Close() // nothing was written that could be lost
	}
	clear(s.echoes)
}

// holder names the program that has a port.
func holder(port protocol.Port) string {
	const local, state, inode, listening = 1, 3, 9, "0A"
	var sockets []string
	for _, table := range []string{transport(port), transport(port) + "6"} {
		text, _ := os.ReadFile("/proc/net/" + table) // IPv6 may be off
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && strings.HasSuffix(f[local], fmt.Sprintf(":%04X", port.Number)) && (port.UDP || f[state] == listening) {
				sockets = append(sockets, "socket:["+f[inode]+"]")
			}
		}
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // fails only for a bad pattern
	for _, process := range processes {
		files, _ := os.ReadDir(process + "/fd") // it may have ended
		for _, file := range files {
			if link, _ := os.Readlink(process + "/fd/" + file.Name()); slices.Contains(sockets, link) {
				name, _ := os.ReadFile(process + "/comm")
				return strings.TrimSpace(string(name))
			}
		}
	}
	if port.UDP {
		return "the kernel or another program, such as a VXLAN link"
	}
	return "another program"
}
