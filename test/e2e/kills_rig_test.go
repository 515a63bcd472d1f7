//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/rig"
)

const theServer = "the server"

// killer kills the server and each agent, once each, in every step of an operation.
type killer struct {
	*victim
	gate *gate
	rand *rand.Rand
	// kind is the operation whose turn it is.
	kind v1.OperationType
	// off are the hosts that the test has powered off.
	off []string

	// These count what has struck. midway are the kills that came before the server
	// had tried to end their step.
	steps, servers, agents, midway int
}

// story brings about one operation, calls k.throughout, and checks what it has done.
type story struct {
	kind v1.OperationType
	run  func(k *killer, t *testing.T)
}

func killInEach(t *testing.T, v *victim, stories []story) {
	seed, err := strconv.ParseUint(os.Getenv("STOCKMAN_SEED"), 10, 64)
	if err != nil {
		seed = rand.Uint64N(1e6)
	}
	t.Logf("STOCKMAN_SEED=%d repeats the order of the kills, and the pauses before them", seed)
	k := &killer{victim: v, gate: startGate(t, v), rand: rand.New(rand.NewPCG(seed, 0))}
	for _, s := range stories {
		v.suffers(t, string(s.kind), func(t *testing.T) {
			k.kind = s.kind
			before := k.steps
			if s.run(k, t); k.steps-before != len(operation.Steps(s.kind)) {
				t.Errorf("only %d steps have met their kills", k.steps-before)
			}
		})
	}
	t.Logf("%d steps met %d kills of the server and %d of agents; %d came before the server had tried to end the step", k.steps, k.servers, k.agents, k.midway)
}

// request runs the operation from an object, whose spec may have more fields.
func (k *killer) request(t *testing.T, at map[string]func(), more ...string) {
	t.Helper()
	name := strings.ToLower(string(k.kind))
	k.throughout(t, func() { k.operate(t, name, string(k.kind), more...) }, at)
	k.awaitSuccess(t, name)
}

// throughout strikes in each step of the operation that begin brings about, and returns
// once it has succeeded. at has what else to do as some steps begin.
func (k *killer) throughout(t *testing.T, begin func(), at map[string]func()) {
	t.Helper()
	knocked := k.gate.holdAt(k.kind, 0)
	begin()
	for i, step := range operation.Steps(k.kind) {
		k.gate.await(t, "step "+step.Name, func(c *engine.Cursor) bool { return c.Running() && len(c.Steps) == i+1 })
		testenv.Eventually(t, rig.Patience, "the store to hold the step", func() error { return k.isAt(t, step.Name) })
		if also := at[step.Name]; also != nil {
			also()
		}
		k.strike(t, step.Name, knocked, func() { knocked = k.gate.holdAt(k.kind, i+1) })
	}
	k.gate.await(t, "its success", func(c *engine.Cursor) bool { return c.Phase == v1.PhaseSucceeded })
}

func (k *killer) isAt(t *testing.T, step string) error {
	if kind, present := k.gate.stored(t); kind != k.kind || present != step {
		return fmt.Errorf("the record is at %s/%s, not at %s/%s", kind, present, k.kind, step)
	}
	return nil
}

// strike kills each in turn, in a random order, once the one before is back. It calls
// release straight after the last, so that the server decides with that one dead.
func (k *killer) strike(t *testing.T, step string, knocked <-chan struct{}, release func()) {
	t.Helper()
	up := slices.DeleteFunc(slices.Clone(k.hosts), func(host string) bool { return slices.Contains(k.off, host) })
	targets := append([]string{theServer}, up...)
	k.rand.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	began := time.Now()
	var told []string
	for i, target := range targets {
		awaitAgents(t, up...)
		// Steps take from milliseconds to a minute, so pauses are drawn from 10 ms to 5 s.
		select {
		case <-knocked:
		case <-time.After(10 * time.Millisecond << k.rand.IntN(10)):
		}
		if target == theServer {
			k.killServer(t)
			k.servers++
		} else {
			killAgent(t, target)
			k.agents++
		}
		when := "at its end"
		select {
		case <-knocked:
		default:
			when = "midway"
			k.midway++
		}
		rig.Must(t, k.isAt(t, step))
		told = append(told, fmt.Sprintf("%s after %.2f s, %s", target, time.Since(began).Seconds(), when))
		if i == len(targets)-1 {
			release()
		}
		if target == theServer {
			k.Run(t, "up", "--no-wait")
		}
	}
	k.steps++
	t.Logf("%s %s: killed %s", began.Format(time.TimeOnly), step, strings.Join(told, "; "))
}

// killAgent returns once the agent has gone. It tries again if a reboot takes it first.
func killAgent(t *testing.T, host string) {
	t.Helper()
	var pid int
	testenv.Eventually(t, rig.Patience, "an agent to kill", func() error {
		pid = awaitAgents(t, host)[host]
		return syscall.Kill(pid, syscall.SIGKILL)
	})
	testenv.Eventually(t, rig.Patience, "the agent to be gone", func() error {
		if syscall.Kill(pid, 0) == nil {
			return fmt.Errorf("process %d is there", pid)
		}
		return nil
	})
}
