// Package operation lists the steps of each operation. A step changes the record,
// and then waits for something; convergence does the rest, with its care for
// quorum and budgets. The steps' names are part of the API.
package operation

import (
	"maps"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

// Step is one step of an operation.
type Step struct {
	Name string
	// Begin, if set, changes the record as the step begins. fresh has a new key for
	// each ring that Needs names.
	Begin func(r *engine.Record, fresh engine.Fresh)
	Needs []engine.KeyUse
	// Until, or else Chore, is what ends it.
	Until Goal
	Chore engine.Chore
	// Undo, if set, makes it safe to cancel the operation during this step. If not,
	// Binding says why.
	Undo    func(r *engine.Record)
	Binding string
}

// Goal is what a step waits for.
type Goal int

// The goals. A machine has settled once it runs the config of the present record.
const (
	ChoreDone Goal = iota
	SnapshotTaken
	// ServersSettled is of the machines that have an API server.
	ServersSettled
	AllSettled
	// AllSupplied is less than settled: each machine holds the programs and
	// certificates that the record asks for, whether or not it is healthy.
	AllSupplied
	// OwnGoal is that of a step of a restore or a recovery, which judge their own.
	OwnGoal
)

// Steps returns an operation's, in order.
func Steps(kind v1.OperationType) []Step { return stepsOf[kind] }

// Types lists every operation, those that have no object included.
func Types() []v1.OperationType { return slices.Sorted(maps.Keys(stepsOf)) }

var stepsOf = map[v1.OperationType][]Step{
	v1.OperationSnapshot:                 {snapshot},
	v1.OperationRotateCertificates:       rotateCertificates,
	v1.OperationRotateEncryptionKeys:     rotateEncryptionKeys,
	v1.OperationRestore:                  restore,
	v1.OperationRecover:                  recovery,
	v1.OperationReboot:                   reboot,
	v1.OperationUpgradeComponents:        upgradeComponents,
	v1.OperationRotateCA:                 rotateCA,
	v1.OperationRotateServiceAccountKeys: rotateServiceAccountKeys,
	engine.EnableEncryption:              rotateEncryptionKeys,
	engine.DisableEncryption:             disableEncryption,
	engine.Upgrade:                       upgrade,
}

// Present returns the step that a cursor is at. ok is false before the first.
func Present(c *engine.Cursor) (step Step, ok bool) { return at(c, len(c.Steps)-1) }

// Following returns the next step. ok is false at the last. Keys are slow to make, so
// it has no Needs while the snapshot before it is yet to be taken.
func Following(c *engine.Cursor) (step Step, ok bool) {
	step, ok = at(c, len(c.Steps))
	if present, _ := Present(c); present.Until == SnapshotTaken && c.Snapshot == "" && !c.SkippedSnapshot {
		step.Needs = nil
	}
	return step, ok
}

func at(c *engine.Cursor, i int) (Step, bool) {
	if steps := Steps(c.Type); i >= 0 && i < len(steps) {
		return steps[i], true
	}
	return Step{}, false
}

var snapshot = Step{Name: v1.StepSnapshot, Until: SnapshotTaken, Undo: nothing}

func nothing(*engine.Record) {}
