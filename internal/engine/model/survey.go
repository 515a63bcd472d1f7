package model

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// Prepare makes a machine a host that must pass preflight.
func (w *World) Prepare(name string, settings v1.HostSettings) {
	w.with(name, func(m *machine) { m.Preparation = &settings })
}

// Flaw sets the checks that a host fails.
func (w *World) Flaw(name string, checks ...string) {
	w.with(name, func(m *machine) { m.flaws = checks })
}

// Firewall keeps other machines' surveys from reaching a host, or lets them.
func (w *World) Firewall(name string, on bool) { w.with(name, func(m *machine) { m.firewalled = on }) }

func (w *World) takeSurvey(m *machine, s protocol.Survey) {
	if m.survey == nil || m.survey.ID != s.ID {
		m.survey, m.surveyAt = &s, w.tick+w.within(2)
	}
}

func (w *World) surveyResult(m *machine) *protocol.SurveyResult {
	if m.survey == nil {
		return nil
	}
	result := &protocol.SurveyResult{ID: m.survey.ID}
	if w.tick < m.surveyAt {
		result.Doing = "checking"
		return result
	}
	for _, check := range m.flaws {
		if m.survey.Host != nil {
			result.Findings = append(result.Findings, protocol.Finding{Check: check, Message: "it is amiss"})
		}
	}
	for _, peer := range m.survey.Peers {
		if other := w.find(peer.Name); other == nil || other.off || other.firewalled {
			result.Findings = append(result.Findings, protocol.Finding{Check: "peers", Message: "no way to " + peer.Name, Peer: peer.ID})
		}
	}
	return result
}

// checkFirstConfig judges a host as it is first used.
func (w *World) checkFirstConfig(m *machine) {
	if m.Preparation == nil || m.Deleting {
		return
	}
	if at := slices.IndexFunc(m.flaws, func(check string) bool { return !slices.Contains(m.Preparation.IgnoreChecks, v1.Check(check)) }); at >= 0 {
		w.violate(CheckFirst, "%s was used, though it fails the check %q", m.Name, m.flaws[at])
	}
}
