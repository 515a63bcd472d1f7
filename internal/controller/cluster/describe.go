package cluster

import (
	"slices"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// describe fills in what runs.
func describe(status *v1.ClusterStatus, record *engine.Record, pass engine.Pass) {
	status.ID, status.EtcdMembers, status.Etcd = record.ID, nil, nil
	for _, voter := range record.Etcd {
		if record.Formed {
			status.EtcdMembers = append(status.EtcdMembers, voter.Name)
		}
	}
	var serving []*engine.Machine
	for i := range pass.State.Machines {
		m := &pass.State.Machines[i]
		if engine.Has(record.APIs, m.ID) && m.Ready(protocol.APIServer) {
			serving = append(serving, m)
		}
		if !engine.Has(record.Etcd, m.ID) || m.Link != engine.LinkUp {
			continue
		}
		if d := m.Report.Database; d != nil && (status.Etcd == nil || d.SizeMiB > status.Etcd.SizeMiB) {
			status.Etcd = &v1.EtcdStatus{SizeMiB: d.SizeMiB, QuotaMiB: d.QuotaMiB, Alarms: d.Alarms}
		}
	}
	// The version and endpoint wait for the API's first answer.
	if len(serving) > 0 {
		status.KubernetesVersion = record.Pinned.Version
		chooseEndpoint(status, pass.State.Spec.API, serving)
	}
}

// chooseEndpoint moves off a machine only if that stops answering.
func chooseEndpoint(status *v1.ClusterStatus, api v1.API, serving []*engine.Machine) {
	if shared := render.SharedEndpoint(api); shared != "" {
		status.Endpoint, status.EndpointMachine = shared, ""
		return
	}
	m := serving[max(0, slices.IndexFunc(serving, func(m *engine.Machine) bool { return m.Name == status.EndpointMachine }))]
	status.Endpoint, status.EndpointMachine = render.Endpoint(m), m.Name
}
