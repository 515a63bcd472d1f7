package model

import (
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// life is what a restored server knows of the one before it.
type life struct {
	gap      protocol.Gap
	specHash string
}

// MissChange restores the server from a backup that predates a change of which only the
// members' backup plans tell. So many configs have since gone to machines that it does not know.
func (w *World) MissChange(configs int64) {
	w.life = life{protocol.Gap{Server: "the former life", Since: w.Now().Add(-time.Second)}, "older"}
	plan := &protocol.BackupReport{Epoch: w.record.Epoch + configs, Stamp: protocol.Stamp{Server: w.life.gap.Server, Time: w.Now(), Spec: "newer"}}
	if configs > 0 {
		plan.Stamp.Spec = w.life.specHash
	}
	for _, m := range w.machines {
		if m.Roles.Has(v1.RoleEtcd) {
			m.plan = plan
		}
	}
	w.RestartServer()
}

// TakeOver gives the server the spec and the epoch that it has missed.
func (w *World) TakeOver() {
	r := w.Record()
	for _, m := range w.machines {
		if m.plan != nil {
			r.Epoch, w.life.specHash, m.plan = max(r.Epoch, m.plan.Epoch), m.plan.Stamp.Spec, nil
		}
	}
	w.PutRecord(r)
}

// checkPlans judges an effect of a server that could know that it has missed a change.
func (w *World) checkPlans(action engine.Action) {
	for _, m := range w.machines {
		if m.plan != nil && m.Link != engine.LinkDown && !w.deleting {
			w.violate(OneHistory, "%s holds a backup plan that the server has missed, yet that went on to %s", m.Name, action.Reason)
		}
	}
}
