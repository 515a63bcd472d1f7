package boot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Grace is how long a machine's processes have between SIGTERM and its end.
	Grace = 3 * time.Second

	// The pause before the agent is restarted doubles from minPause to
	// maxPause, and starts over once the agent has run for longer than that.
	minPause = 100 * time.Millisecond
	maxPause = 5 * time.Second
)

// supervisor is a machine's PID 1.
type supervisor struct {
	args []string
	// output leads to the log. It is one pipe for the machine's whole life, so
	// it does not matter which of the agent's children keep it open.
	output *os.File
	exits  chan os.Signal

	agent   int // 0 while it is not running
	started time.Time
	pause   time.Duration
	restart <-chan time.Time
}

func supervise(args []string) error {
	log, err := openLog(LogPath, logLimit)
	if err != nil {
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(log, reader) // neither end fails
	}()

	s := &supervisor{args: args, output: writer, exits: make(chan os.Signal, 1)}
	stop := make(chan os.Signal, 1)
	signal.Notify(s.exits, unix.SIGCHLD)
	signal.Notify(stop, unix.SIGTERM)
	// Catching these, unlike ignoring them, is not inherited by the agent.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT)
	if err := detach(); err != nil {
		return err
	}

	s.run(stop)
	s.shutDown()
	err = writer.Close()
	select {
	case <-drained:
	case <-time.After(100 * time.Millisecond): // a survivor still holds the pipe
	}
	return err
}

func (s *supervisor) run(stop <-chan os.Signal) {
	s.startAgent()
	for {
		select {
		case <-stop:
			return
		case <-s.restart:
			s.startAgent()
		case <-s.exits:
			s.reap()
		}
	}
}

func (s *supervisor) startAgent() {
	var err error
	s.started = time.Now()
	s.agent, err = syscall.ForkExec(AgentPath, append([]string{AgentPath}, s.args...), &syscall.ProcAttr{
		Env:   Environment(),
		Files: []uintptr{os.Stdin.Fd(), s.output.Fd(), s.output.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		s.agentEnded("did not start: " + err.Error())
	}
}

func (s *supervisor) agentEnded(how string) {
	if time.Since(s.started) > maxPause {
		s.pause = 0
	}
	s.agent = 0
	s.pause = min(max(2*s.pause, minPause), maxPause)
	s.restart = time.After(s.pause)
	s.say(fmt.Sprintf("the agent %s; restarting it in %s", how, s.pause))
}

// reap collects every child that has ended, and reports whether any remain.
func (s *supervisor) reap() bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case pid <= 0:
			return err == nil
		case pid == s.agent && status.Signaled():
			s.agentEnded("was ended by " + unix.SignalName(status.Signal()))
		case pid == s.agent:
			s.agentEnded(fmt.Sprintf("exited with status %d", status.ExitStatus()))
		}
	}
}

// shutDown leaves the stragglers to the kernel, which kills them when PID 1
// exits.
func (s *supervisor) shutDown() {
	s.say("shutting down")
	s.agent = 0
	// These fail only if no process is left.
	_ = unix.Kill(-1, unix.SIGTERM)
	_ = unix.Kill(-1, unix.SIGCONT)
	deadline := time.After(Grace)
	for s.reap() {
		select {
		case <-s.exits:
		case <-deadline:
			return
		}
	}
}

func (s *supervisor) say(message string) {
	// There is nowhere else to report to.
	_, _ = fmt.Fprintf(s.output, "%s init: %s\n", time.Now().UTC().Format(time.RFC3339), message)
}
