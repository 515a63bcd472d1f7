package sim

import (
	"fmt"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
)

// Step is one of an operation's. The zero Step is all work outside them.
type Step struct {
	Operation v1.OperationType
	Name      string
}

func (s Step) String() string {
	if s.Operation == "" {
		return "no operation"
	}
	return fmt.Sprint(s.Operation, "/", s.Name)
}

// StepOf returns the step that a record's operation is at, or the zero Step.
func StepOf(r *engine.Record) Step {
	if r == nil || !r.Operation.Running() || len(r.Operation.Steps) == 0 {
		return Step{}
	}
	return Step{r.Operation.Type, r.Operation.Steps[len(r.Operation.Steps)-1].Name}
}

// Steps lists every step of every operation.
func Steps() []Step {
	var steps []Step
	for _, kind := range operation.Types() {
		for _, step := range operation.Steps(kind) {
			steps = append(steps, Step{kind, step.Name})
		}
	}
	return steps
}

// Meeting is a kind of fault in a step.
type Meeting struct {
	Step  Step
	Fault Fault
}

// Coverage counts how often each has come about.
type Coverage map[Meeting]int

// Add adds another's counts to c.
func (c Coverage) Add(other Coverage) {
	for meeting, n := range other {
		c[meeting] += n
	}
}

// Missed lists the meetings that have never come about.
func (c Coverage) Missed() []Meeting {
	var missed []Meeting
	for _, step := range Steps() {
		for _, fault := range Faults {
			if c[Meeting{step, fault}] == 0 {
				missed = append(missed, Meeting{step, fault})
			}
		}
	}
	return missed
}
