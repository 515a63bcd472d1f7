package controller

import (
	"testing"

	v1 "stockman.dev/stockman/api/v1"
)

func TestOnlyAnOperationThatHasSucceededLooksHealthy(t *testing.T) {
	for phase, want := range map[v1.OperationPhase]string{
		v1.PhaseRunning:   "Reconciling=True ",
		v1.PhaseSucceeded: "Succeeded=True ",
		v1.PhaseFailed:    "Succeeded=False Stalled=True ",
		v1.PhaseCancelled: "Succeeded=False Stalled=True ",
	} {
		status, got := v1.OperationStatus{}, ""
		for _, status.Phase = range []v1.OperationPhase{v1.PhasePending, phase} {
			JudgeOperation(&status, 1)
		}
		for _, c := range status.Conditions {
			got += c.Type + "=" + string(c.Status) + " "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", phase, got, want)
		}
	}
}
