package converge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
)

// operate moves the cluster's operation on by at most one step, or begins the
// next. It comes after the pass's configs, and what it changes is for the next pass.
func (p *pass) operate() {
	c := p.record.Operation
	if !c.Running() {
		// Until its object shows the end, the cursor is all that keeps it from running again.
		if c == nil || p.request(c) == nil {
			p.record.Operation = nil
			p.beginOperation()
		}
		return
	}
	step, begun := operation.Present(c)
	switch {
	case p.calledOff(c) && (!begun || step.Undo != nil):
		if begun {
			step.Undo(p.record)
		}
		p.end(c, v1.PhaseCancelled, "")
	case !begun || p.reached(c, step):
		p.nextStep(c)
	}
	if !c.Running() {
		p.wait(nil, engine.Configuring, "ending "+title(c), "See the server's log.")
	}
}

func (p *pass) request(c *engine.Cursor) *engine.Request {
	if at := slices.IndexFunc(p.Requests, func(r engine.Request) bool { return r.UID == c.UID }); at >= 0 {
		return &p.Requests[at]
	}
	return nil
}

// calledOff reports whether the user no longer wants an operation.
func (p *pass) calledOff(c *engine.Cursor) bool {
	switch c.Type {
	case engine.Upgrade:
		return !operation.Leads(c.To, &p.record.Pinned, p.wantedVersion())
	case engine.EnableEncryption, engine.DisableEncryption:
		return p.Spec.SecretsEncryption.Disabled != (c.Type == engine.DisableEncryption)
	default:
		request := p.request(c)
		return request == nil || request.Cancel
	}
}

// beginOperation takes up the oldest request, or else what the spec asks for. Restores
// and recoveries have a path of their own.
func (p *pass) beginOperation() {
	at := slices.IndexFunc(p.Requests, func(r engine.Request) bool {
		return !r.Cancel && r.Type != v1.OperationRestore && r.Type != v1.OperationRecover
	})
	next, reseal := operation.NextVersion(p.record.Pinned.Version, p.wantedVersion()), p.encryptionChange()
	switch {
	case !p.record.Formed:
		p.beginUnencrypted()
		return
	case at >= 0:
		r := p.Requests[at]
		p.record.Operation = &engine.Cursor{UID: r.UID, Name: r.Name, Type: r.Type, Services: r.Services, Phase: v1.PhaseRunning}
		if refusal := cmp.Or(p.refuseExternal(r.Type), p.refuseRotation(r.Type), p.beginRoll(p.record.Operation, r)); refusal != "" {
			p.end(p.record.Operation, v1.PhaseFailed, refusal)
			return
		}
	case reseal != nil && p.Window.Closed:
		p.awaitWindow(nil, reseal.Name)
		return
	case reseal != nil:
		p.record.Operation = reseal
	case next == "":
		return
	case p.Next != nil && p.Window.Closed:
		p.awaitWindow(nil, "the upgrade to "+p.Next.Version)
		return
	case p.Next != nil:
		p.record.Operation = &engine.Cursor{Type: engine.Upgrade, To: operation.Moved(p.record.Pinned, *p.Next), Phase: v1.PhaseRunning}
	case p.SeedProblem != "":
		p.wait(nil, engine.StepFailing, "cannot upgrade to "+next+": "+p.SeedProblem, releaseRemedy)
		return
	default:
		p.wait(nil, engine.Transferring, "downloading "+p.Fetching, releaseRemedy)
		return
	}
	p.nextStep(p.record.Operation)
}

func title(c *engine.Cursor) string {
	switch c.Type {
	case engine.Upgrade:
		return "the upgrade to " + c.To.Version
	case engine.EnableEncryption, engine.DisableEncryption:
		return c.Name
	default:
		return "operation " + c.Name
	}
}

func (p *pass) end(c *engine.Cursor, phase v1.OperationPhase, message string) {
	c.Phase, c.Message, c.Ended = phase, message, p.now
}

func (p *pass) nextStep(c *engine.Cursor) {
	step, more := operation.Following(c)
	switch {
	case !more && len(c.Steps) == 0:
		p.end(c, v1.PhaseFailed, fmt.Sprintf("this server does not know the operation %s", c.Type))
		return
	case !more:
		p.end(c, v1.PhaseSucceeded, c.Warnings())
		return
	case step.Needs == nil || p.Fresh != nil:
		c.Steps, c.Via, c.Tried, c.Tries = append(c.Steps, engine.Began{Name: step.Name, At: p.now}), "", p.now, 0
		if step.Begin != nil {
			step.Begin(p.record, p.Fresh)
		}
	}
	if len(c.Steps) > 0 {
		p.working(c, "beginning", "See the server's log.")
	}
}

// progress says what an operation's step waits for.
func (p *pass) progress(c *engine.Cursor, reason engine.Reason, message, remedy string) {
	p.wait(nil, reason, fmt.Sprintf("%s, step %s: %s", title(c), c.Steps[len(c.Steps)-1].Name, message), remedy)
}

// working says that a step is at work, unless it is only trying again.
func (p *pass) working(c *engine.Cursor, message, remedy string) {
	if c.Failure != "" {
		p.progress(c, engine.StepFailing, c.Failure, "It is retried until it works.")
	} else {
		p.progress(c, engine.Operating, message, remedy)
	}
}

// reached reports whether a step is done. If not, it sees to that, or says why not.
func (p *pass) reached(c *engine.Cursor, step operation.Step) bool {
	switch step.Until {
	case operation.SnapshotTaken:
		return p.takeSnapshot(c)
	case operation.ChoreDone:
		return p.doChore(c, step.Chore)
	case operation.OwnGoal:
		return false
	case operation.ServersSettled, operation.AllSettled, operation.AllSupplied:
	}
	var behind []string
	explained := true
	for i := range p.Machines {
		if m := &p.Machines[i]; p.isBehind(m, step.Until) {
			behind, explained = append(behind, m.Name), explained && p.explained[m.Name]
		}
	}
	if len(behind) == 0 {
		return true
	}
	message := "waiting for " + strings.Join(behind[:min(len(behind), 5)], ", ")
	if len(behind) > 5 {
		message += " and others"
	}
	if explained {
		p.progress(c, engine.Queued, message, "")
	} else {
		p.progress(c, engine.Operating, message, "See: stockman status "+p.Name)
	}
	return false
}

func (p *pass) hasAPIServer(m *engine.Machine) bool {
	return m.Roles.Has(v1.RoleControlPlane) || engine.Has(p.record.APIs, m.ID) || slices.Contains(p.record.Retiring, m.ID)
}

// isBehind reports whether a machine has yet to reach a goal.
func (p *pass) isBehind(m *engine.Machine, goal operation.Goal) bool {
	t := p.targetOf(m)
	switch {
	case m.ID == "" || m.Released || m.Link == engine.LinkUp && m.Report.Config == "" && t == nil:
		return false // its first config will be of the present record
	case goal == operation.ServersSettled && !p.hasAPIServer(m) || m.Deleting && goal == operation.AllSupplied:
		return false
	case t == nil || !t.current:
		return true
	case m.Report.Problem != "" || len(m.Report.MissingBlobs) > 0 || len(m.Report.Certs) < len(t.config().Certs):
		return true
	}
	return goal != operation.AllSupplied && (p.restartSlot(m.ID) >= 0 || slices.ContainsFunc(m.Report.Processes, unready))
}

// occasion says what restarts are for at present.
func (p *pass) occasion() string {
	if c := p.record.Operation; c.Running() && len(c.Steps) > 0 {
		if step, _ := operation.Present(c); step.Begin != nil {
			return "for " + title(c)
		}
	}
	return "with new settings"
}
