//go:build linux

// Package tunnel_test measures the tunnel beside remotedialer, with both ends of
// each in this process. It is a module of its own, so that the product does not
// require its peer. Run it with "make bench". A missed target fails.
package tunnel_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/bench/result"
)

const (
	rounds = 5
	// volume is what one round moves, over all its streams.
	volume = 500e6
	// piece is the size of each read and write, as in io.Copy.
	piece = 32 << 10
)

// order asks the target to take so many bytes, and then to give so many.
type order struct{ Take, Give int64 }

// target stands for an API server.
type target struct {
	address string
	moved   atomic.Int64
}

func newTarget(b *testing.B) *target {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	t := &target{address: listener.Addr().String()}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for o, buffer := (order{}), make([]byte, piece); binary.Read(conn, binary.BigEndian, &o) == nil; {
					if t.move(conn.Read, o.Take, buffer) != nil || t.move(conn.Write, o.Give, buffer) != nil {
						return
					}
				}
			}()
		}
	}()
	return t
}

func (t *target) move(transfer func([]byte) (int, error), size int64, buffer []byte) error {
	for size > 0 {
		n, err := transfer(buffer[:min(size, piece)])
		if err != nil {
			return err
		}
		size -= int64(n)
		t.moved.Add(int64(n))
	}
	return nil
}

func (t *target) ask(conn io.ReadWriter, o order, buffer []byte) error {
	return cmp.Or(binary.Write(conn, binary.BigEndian, o), t.move(conn.Write, o.Take, buffer), t.move(conn.Read, o.Give, buffer))
}

func open(b *testing.B, via dial, n int) (conns []net.Conn, closeAll func()) {
	for range n {
		conn, err := via(b.Context())
		must(b, err)
		conns = append(conns, conn)
	}
	return conns, func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
}

func processorTime(b *testing.B) float64 {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// speeds are in MB for each second, of the clock and of a processor.
type speeds struct{ clock, processor []float64 }

func (s *speeds) measure(b *testing.B, t *target, via dial, streams int, each order) {
	conns, closeAll := open(b, via, streams)
	defer closeAll()
	runtime.GC()
	var all errgroup.Group
	began, used := time.Now(), processorTime(b)
	for _, conn := range conns {
		all.Go(func() error { return t.ask(conn, each, make([]byte, piece)) })
	}
	must(b, all.Wait())
	s.clock = append(s.clock, volume/1e6/time.Since(began).Seconds())
	s.processor = append(s.processor, volume/1e6/(processorTime(b)-used))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func BenchmarkThroughput(b *testing.B) {
	t := newTarget(b)
	stockman, peer := ours(b, t.address), theirs(b, t.address)
	for _, streams := range []int{1, 100} {
		share := volume / int64(streams)
		for i, each := range []order{{Give: share}, {Take: share, Give: 1}} {
			var us, them speeds
			for range rounds { // in turns, so that both meet the same machine
				them.measure(b, t, peer, streams, each)
				us.measure(b, t, stockman, streams, each)
			}
			what := fmt.Sprintf("The tunnel %s a cluster, %d at once, beside remotedialer", []string{"from", "to"}[i], streams)
			result.Add(b, what, fmt.Sprintf("%.0f MB/s", median(us.clock)), fmt.Sprintf("%.0f MB/s", median(them.clock)), median(us.clock)/median(them.clock), "x", result.AtLeast(1.5))
			fmt.Printf("  by processor time: %.2fx\n", median(us.processor)/median(them.processor))
		}
	}
}

// BenchmarkStalled times an exchange of one byte on a tunnel with no other stream,
// and on one with many whose readers have stopped, half of them in both directions.
func BenchmarkStalled(b *testing.B) {
	const stalled, endless, limit = 200, 1 << 50, 1.25
	t := newTarget(b)
	free, jammed := ours(b, t.address), ours(b, t.address)
	conns, closeAll := open(b, jammed, stalled)
	defer closeAll()
	for i, conn := range conns {
		must(b, binary.Write(conn, binary.BigEndian, order{Give: endless}))
		if i%2 == 0 { // the target is busy giving, and takes none of it
			go func() { _ = t.move(conn.Write, endless, make([]byte, piece)) }()
		}
	}
	moved, since := int64(0), time.Now()
	testenv.Eventually(b, 5*time.Minute, "every buffer to fill", func() error {
		if now := t.moved.Load(); now != moved {
			moved, since = now, time.Now()
		}
		if time.Since(since) < 2*time.Second {
			return fmt.Errorf("%d bytes have moved", moved)
		}
		return nil
	})

	alone, closeAlone := open(b, free, 1)
	defer closeAlone()
	beside, closeBeside := open(b, jammed, 1)
	defer closeBeside()
	var times [2][]float64
	buffer := make([]byte, piece)
	for range 2000 {
		for i, conn := range []net.Conn{alone[0], beside[0]} {
			began := time.Now()
			must(b, t.ask(conn, order{Give: 1}, buffer))
			times[i] = append(times[i], time.Since(began).Seconds()*1e6)
		}
	}
	result.Add(b, fmt.Sprintf("An exchange beside %d stalled streams, and beside none", stalled),
		fmt.Sprintf("%.0f µs", median(times[1])), fmt.Sprintf("%.0f µs", median(times[0])), median(times[1])/median(times[0]), "x", result.AtMost(limit))
}
