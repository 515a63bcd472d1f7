package converge

import (
	"cmp"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// refuseRecovery says why there is nothing to recover, or nothing to recover from.
func (p *pass) refuseRecovery(c *engine.Cursor) string {
	switch p.findSurvivors(c); {
	case !p.record.Formed:
		return "etcd has never formed, so it has no data; see: stockman status " + p.Name
	case p.healthyVoters() > 0:
		return "etcd has its quorum, so there is nothing to recover; to replace a member, remove its machine"
	case len(c.Reset.Survivors) == 0:
		return "no machine that has etcd's data can be reached; bring one back, or else: " + p.restoreRemedy()
	}
	return ""
}

// findSurvivors adds to those that are known, and reports whether it has. None is ever
// struck off, since an agent that blinks must not cost the writes that only it holds.
func (p *pass) findSurvivors(c *engine.Cursor) (more bool) {
	for _, m := range p.reachable() {
		member := engine.Has(p.record.Etcd, m.ID) || p.record.Member != nil && p.record.Member.Admitted && p.record.Member.Peer.ID == m.ID
		if member && m.Report.EtcdData && m.Report.History == p.record.History.Number && !engine.Has(c.Reset.Survivors, m.ID) {
			c.Reset.Survivors, more = append(c.Reset.Survivors, m.Peer()), true
		}
	}
	return more
}

// present reports whether a survivor can be reached. If not, it says so.
func (p *pass) present(c *engine.Cursor, survivor engine.Peer) bool {
	there := p.isReachable(p.byID[survivor.ID])
	if !there {
		p.progress(c, engine.StepFailing, "machine "+survivor.Name+" may hold the newest data, and has gone away",
			"Bring it back. To do without it, cancel the operation and run: stockman recover "+p.Name)
	}
	return there
}

// inspected reports whether the newest survivor is known: as in an election, the one
// whose last entry has the highest term, and then index.
func (p *pass) inspected(c *engine.Cursor) bool {
	p.findSurvivors(c)
	var best *protocol.PrepareResult
	var behind []*engine.Machine
	var newest string
	var problems []string
	for _, survivor := range c.Reset.Survivors {
		if !p.present(c, survivor) {
			return false
		}
		m := p.byID[survivor.ID]
		task := p.task(c, m, nil)
		task.ID, task.Inspect = c.Token(), true
		switch result := p.ask(c, m, task); {
		case result == nil:
			behind = append(behind, m)
		case result.Problem != "":
			problems = append(problems, "machine "+m.Name+": "+result.Problem)
		case best == nil || cmp.Or(cmp.Compare(result.Term, best.Term), cmp.Compare(result.Index, best.Index)) > 0:
			best, newest = result, m.ID
		}
	}
	switch {
	case len(behind) > 0:
		p.progress(c, engine.Operating, "waiting for "+list(behind), logsRemedy(behind[0], ""))
	case best == nil:
		p.abandon(c, v1.PhaseFailed, "no member's log can be read: "+strings.Join(problems, "; ")+". "+p.restoreRemedy())
	default:
		c.Reset.Newest, c.Message = newest, "it goes on from the data of machine "+p.byID[newest].Name
		if problems != nil {
			c.Message += "; passed over: " + strings.Join(problems, "; ")
		}
		return true
	}
	return false
}

// survivorsStand reports whether the choice of the newest still holds. If another has
// come back, it is made again.
func (p *pass) survivorsStand(c *engine.Cursor) bool {
	if p.findSurvivors(c) {
		c.Steps, c.Tried, c.Reset.Newest, c.Reset.Layout = c.Steps[:len(c.Steps)-1], p.now, "", ""
		p.working(c, "another member has come back", "See the server's log.")
		return false
	}
	return p.present(c, c.Reset.Survivors[slices.IndexFunc(c.Reset.Survivors, func(peer engine.Peer) bool { return peer.ID == c.Reset.Newest })])
}
