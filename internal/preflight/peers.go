//go:build linux

package preflight

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"stockman.dev/stockman/internal/protocol"
)

const (
	// A probe that has failed is made again, so its own limit can be short.
	probeLimit = 2 * time.Second
	resend     = 100 * time.Millisecond
	maxProbes  = 128
)

// target is one port of one peer.
type target struct {
	peer, address string
	port          protocol.Port
}

// checkPeers has one finding for each peer that cannot be reached.
func (s *Surveyor) checkPeers(ctx context.Context, peers []protocol.SurveyPeer) (found []protocol.Finding) {
	reached := func(t target) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.reached[t]
	}
	var probes errgroup.Group
	probes.SetLimit(maxProbes)
	for _, peer := range peers {
		for _, port := range peer.Ports {
			if t := (target{peer.ID, peer.Address, port}); !reached(t) {
				probes.Go(func() error {
					if t.answers(ctx) {
						s.mu.Lock()
						defer s.mu.Unlock()
						s.reached[t] = true
					}
					return nil
				})
			}
		}
	}
	_ = probes.Wait() // none fails
	for _, peer := range peers {
		var shut []string
		for _, port := range peer.Ports {
			if !reached(target{peer.ID, peer.Address, port}) {
				shut = append(shut, fmt.Sprintf("%s (%s)", portName(port), port.Use))
			}
		}
		if len(shut) > 0 {
			found = append(found, protocol.Finding{Check: "peers", Peer: peer.ID, Message: fmt.Sprintf(
				"it cannot reach machine %s at %s on %s: open the way in the firewalls and routes between them", peer.Name, peer.Address, strings.Join(shut, ", "))})
		}
	}
	return found
}

func (t target) answers(ctx context.Context) bool {
	address, err := netip.ParseAddr(t.address)
	if err != nil {
		return false
	}
	to := netip.AddrPortFrom(address, uint16(t.port.Number))
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if t.port.UDP {
		return echoes(ctx, to)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.String())
	if err != nil {
		return errors.Is(err, syscall.ECONNREFUSED)
	}
	_ = conn.Close() // nothing was written
	return true
}

// echoes takes the answer from any address, since the peer may have several.
func echoes(ctx context.Context, to netip.AddrPort) bool {
	conn, err := net.ListenUDP("udp", nil)
	if err != nil {
		return false
	}
	defer conn.Close()
	nonce, buffer := []byte(rand.Text()), make([]byte, 128)
	for ctx.Err() == nil {
		if _, err := conn.WriteToUDPAddrPort(slices.Concat(question, nonce), to); err != nil || conn.SetReadDeadline(time.Now().Add(resend)) != nil {
			return false
		}
		if n, _ := conn.Read(buffer); n > 0 && bytes.Equal(buffer[:n], slices.Concat(echo, nonce)) {
			return true
		}
	}
	return false
}
