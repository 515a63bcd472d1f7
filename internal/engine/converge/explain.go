package converge

import (
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// explain says what a machine still waits for, under the config that it holds.
func (p *pass) explain(m *engine.Machine) {
	report := m.Report
	exiting := slices.IndexFunc(report.Processes, failing)
	starting := slices.IndexFunc(report.Processes, unready)
	switch {
	case report.Problem != "":
		p.wait(m, engine.AgentProblem, report.Problem, logsRemedy(m, ""))
	case exiting >= 0:
		r := report.Processes[exiting]
		p.wait(m, engine.ComponentFailing, r.Name+" keeps exiting: "+r.Message,
			"If a setting is the cause, change it and apply the file again. "+logsRemedy(m, r.Name))
	case len(report.MissingBlobs) > 0 && m.Problem != "":
		p.wait(m, engine.AgentProblem, m.Problem, "It is retried until it works.")
	case len(report.MissingBlobs) > 0:
		p.wait(m, engine.Transferring, "receiving programs and images", logsRemedy(m, ""))
	case len(report.WantedCerts) > 0:
		p.wait(m, engine.Configuring, "receiving certificates", logsRemedy(m, ""))
	case starting >= 0:
		r := report.Processes[starting]
		p.wait(m, engine.Starting, strings.TrimSuffix("starting "+r.Name+": "+r.Message, ": "), logsRemedy(m, r.Name))
	case len(report.MissingImages) > 0:
		p.wait(m, engine.Transferring, "loading "+strings.Join(report.MissingImages, ", "), logsRemedy(m, ""))
	case m.Deleting: // removal says what it waits for
	case m.Roles.Has(v1.RoleEtcd) && !engine.Has(p.record.Etcd, m.ID):
		p.wait(m, engine.MemberChanging, "waiting for a vote in etcd", logsRemedy(m, protocol.Etcd))
	case !m.Roles.Has(v1.RoleEtcd) && engine.Has(p.record.Etcd, m.ID) && p.apisAwaitWindow():
		p.awaitWindow(m, "leave etcd")
	case !m.Roles.Has(v1.RoleEtcd) && engine.Has(p.record.Etcd, m.ID):
		p.wait(m, engine.MemberChanging, "waiting to leave etcd", "See that the other members are healthy.")
	case !m.Roles.Has(v1.RoleControlPlane) && engine.Has(p.record.APIs, m.ID):
		p.wait(m, engine.Removing, "waiting for another control plane to take over", "See that there is one, and that it is healthy.")
	case report.Node == nil:
		p.wait(m, engine.NodeNotReady, "its Node has not registered", logsRemedy(m, protocol.Kubelet))
	case p.lacksNetwork(m):
		p.awaitNetwork(m)
	case !report.Node.Ready:
		p.wait(m, engine.NodeNotReady, "its Node is not Ready: "+report.Node.Message, logsRemedy(m, protocol.Kubelet))
	case p.lostServices(m):
		p.awaitServices(m)
	}
}
