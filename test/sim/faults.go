package sim

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
)

// Fault is something that goes wrong at one side effect: a model.Crash, or one of those below.
type Fault string

// The faults that outlast their side effect.
const (
	StaleReads Fault = "reads go stale at"
	Partition  Fault = "a machine is cut off at"
	Death      Fault = "a machine dies at"
)

// Faults lists every kind.
var Faults = func() []Fault {
	faults := []Fault{StaleReads, Partition, Death}
	for _, crash := range model.Crashes {
		faults = append(faults, Fault(crash))
	}
	return faults
}()

// troubles is the part of a Story that is about faults.
type troubles struct {
	// rate, if not zero, has a fault strike at one side effect in so many.
	rate int
	aim  *aim
	// outages are those that will end by themselves.
	outages []outage
	// destroyed holds the machines that will never come back.
	destroyed []string
	// remedy is the latest Operation that status has called for.
	remedy string
}

// aim is a fault that is to strike once in each step of an operation.
type aim struct {
	operation v1.OperationType
	fault     Fault
	struck    map[string]bool
	ended     bool
}

type outage struct {
	until int
	end   func()
}

// strike draws the fault of one side effect, if it has any.
func (s *Story) strike(action engine.Action, stored, saving *engine.Record) model.Crash {
	step := StepOf(stored)
	var fault Fault
	if a := s.aim; a != nil && !a.ended && step.Operation == a.operation && step.Name != "" {
		// The save that ends a step is its last chance.
		if !a.struck[step.Name] && (s.oneIn(4) || saving != nil && StepOf(saving) != step) {
			fault, a.struck[step.Name] = a.fault, true
		}
	} else if a != nil && len(a.struck) > 0 {
		a.ended = true
	}
	if fault == "" && s.rate > 0 && s.oneIn(s.rate) {
		fault = pick(s, Faults)
	}
	if fault == "" || len(s.Machines()) == 0 {
		return ""
	}
	victim := action.Machine
	if victim == "" {
		victim = pick(s, s.Machines())
	}
	s.tell("%s %q (%s; %s)", fault, action.Reason, victim, step)
	s.Met[Meeting{step, fault}]++
	switch crash := model.Crash(fault); {
	case fault == StaleReads:
		s.Lag()
	case fault == Partition:
		s.cutOff(victim)
	case fault == Death:
		s.powerOff(victim)
	case action.Machine == "" && (crash == model.AgentBefore || crash == model.AgentAfter):
		s.RestartAgent(victim) // no agent has a part in this one, so it goes ahead
	default:
		return crash
	}
	return ""
}

func (s *Story) cutOff(name string) {
	s.Partition(name, true)
	s.forAWhile(func() { s.tell("%s is in touch again", name); s.Partition(name, false) })
}

func (s *Story) powerOff(name string) {
	s.PowerOff(name)
	s.forAWhile(func() { s.powerOn(name) })
}

func (s *Story) powerOn(name string) {
	if !slices.Contains(s.destroyed, name) {
		s.tell("%s has power again", name)
		s.PowerOn(name)
	}
}

// forAWhile plans the end of a trouble: before the server can have noticed it, or after
// any of the engine's own time limits.
func (s *Story) forAWhile(end func()) {
	s.outages = append(s.outages, outage{s.tick + 1 + s.rand.IntN(pick(s, []int{3, 20, 20, 100})), end})
}

// heal ends the outages whose time is up.
func (s *Story) heal() {
	s.outages = slices.DeleteFunc(s.outages, func(o outage) bool {
		if o.until <= s.tick {
			o.end()
		}
		return o.until <= s.tick
	})
}

// mend ends them all.
func (s *Story) mend() {
	for _, o := range s.outages {
		o.end()
	}
	s.outages = nil
}

// episodes are what befalls the server of a settled cluster.
var episodes = []func(*Story){
	func(s *Story) {
		s.tell("the server goes down, and every machine loses power")
		s.StopServer(160)
		for _, name := range s.Machines() {
			s.PowerOff(name)
			s.outages = append(s.outages, outage{s.tick + 1 + s.rand.IntN(30), func() { s.PowerOn(name) }})
		}
		s.run(160)
	},
	func(s *Story) {
		s.tell("the record is lost")
		if s.oneIn(2) {
			s.LoseStatus()
		}
		s.withRecord(nil)
	},
	func(s *Story) {
		old := s.Record()
		s.tune("kube-scheduler")
		if s.settle(); s.err == nil && s.Record().Epoch > old.Epoch {
			s.tell("the server is restored from an old backup")
			s.withRecord(old)
		}
	},
	func(s *Story) {
		s.tell("the server is restored from a backup, and only members' backup plans are newer")
		s.MissChange(s.rand.Int64N(2))
		s.tune(pick(s, model.Tunable[1:]))
		s.run(20)
		s.tell("the newer state is taken over")
		s.TakeOver()
	},
}

// withRecord runs the server for a while on another record, with work to do.
func (s *Story) withRecord(other *engine.Record) {
	newest := s.Record()
	s.PutRecord(other)
	s.RestartServer()
	s.tune(pick(s, model.Tunable[1:]))
	s.run(20)
	s.tell("the newest record is put back")
	s.PutRecord(newest)
}
