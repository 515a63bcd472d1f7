package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// maxWaits bounds a large cluster's status. Causes come first, so they are kept.
const maxWaits = 50

// writeStatus writes what has changed, Machines first, so that whoever sees the
// Cluster Ready sees its Machines so too. A brief one leaves those for later, but
// for any that has ceased to be Ready, since a pool that shrinks goes by that.
func (w *world) writeStatus(ctx context.Context, pass engine.Pass, brief bool, now time.Time) error {
	var errs []error
	waits := slices.Clone(pass.Decision.Waits)
	for _, m := range w.lingering {
		waits = append(waits, engine.Wait{Reason: engine.HostProblem, Machine: m.Name, Message: m.Problem})
	}
	causes := causesIn(waits)
	for _, observed := range slices.Concat(pass.State.Machines, w.lingering) {
		m := w.machine(observed.Name)
		status := machineStatus(m, &observed, causes)
		if pass.State.Record != nil {
			status.Maintenance = maintenance(pass.State.Record, m.ID())
		}
		// A machine that is away has not been judged.
		if observed.Link == engine.LinkUp && causes.frozen == nil {
			status.Outdated = pass.Decision.Outdated[m.Name]
		}
		if !equality.Semantic.DeepEqual(status, m.Status) {
			fails := meta.IsStatusConditionTrue(m.Status.Conditions, v1.ConditionReady) && meta.IsStatusConditionFalse(status.Conditions, v1.ConditionReady)
			if m.Status = status; !brief || fails {
				errs = append(errs, w.putStatus(ctx, m.DeepCopy()))
			}
		}
	}
	status := clusterStatus(w.cluster, pass, w.started, now)
	judgeCertificates(conditions{&status.Conditions, w.cluster.Generation}, w.cluster.Name, status.Authorities, w.machines, now)
	if !equality.Semantic.DeepEqual(status, w.cluster.Status) {
		w.cluster.Status = status
		errs = append(errs, w.putStatus(ctx, w.cluster))
	}
	return errors.Join(errs...)
}

func (w *world) putStatus(ctx context.Context, object client.Object) error {
	version := object.GetResourceVersion()
	err := w.cache.Status().Update(ctx, object)
	if err == nil && object.GetResourceVersion() != version {
		w.pace.wrote(client.ObjectKeyFromObject(w.cluster), version)
	}
	return client.IgnoreNotFound(err)
}

// conditions sets those of one object.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
}

// set records a truth. A false one is only unknown if it is in doubt.
func (c conditions) set(kind string, holds, doubt bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	} else if doubt {
		status = metav1.ConditionUnknown
	}
	meta.SetStatusCondition(c.list, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: c.generation})
}

func machineStatus(object *v1.Machine, m *engine.Machine, causes causes) v1.MachineStatus {
	status := *object.Status.DeepCopy()
	status.ObservedGeneration, status.Components = object.Generation, nil
	c, unheard := conditions{&status.Conditions, object.Generation}, m.Link == engine.LinkUnknown
	if m.Link == engine.LinkUp {
		c.set(v1.ConditionAgentConnected, true, false, "Connected", "")
		status.Address, status.Certificates = m.Report.Host.Address, certificates(status.Certificates, m)
		// Later surveys are only of the way to other machines, and say nothing of its host.
		ofHost := func(f protocol.Finding) bool { return f.Peer == "" }
		if survey := m.Report.Survey; survey != nil && survey.Doing == "" && (m.Report.Config == "" || slices.ContainsFunc(survey.Findings, ofHost)) {
			status.Warnings = nil
			for _, f := range survey.Findings {
				if m.Tolerates(f) {
					status.Warnings = append(status.Warnings, f.Check+": "+f.Message)
				}
			}
		}
		if m.Report.Node != nil {
			status.KubernetesVersion = m.Report.Node.Version
		}
		for _, p := range m.Report.Processes {
			status.Components = append(status.Components, v1.ComponentStatus{Name: p.Name, State: string(p.State), Message: p.Message})
		}
	} else {
		c.set(v1.ConditionAgentConnected, false, unheard, "NotConnected", "")
	}
	if wait := causes.of(m); wait != nil {
		c.set(v1.ConditionReady, false, unheard, string(wait.Reason), wait.Message)
	} else {
		c.set(v1.ConditionReady, true, false, "Ready", "")
		status.Joined = status.Joined || m.Link == engine.LinkUp && m.Report.Node != nil
	}
	return status
}

func maintenance(record *engine.Record, id string) *v1.Maintenance {
	for _, slot := range record.Slots {
		if slot.Machine == id {
			return &v1.Maintenance{Reason: slot.Reason, Stage: slot.Stage, Drained: slot.Drained, Since: metav1.NewTime(slot.Since).Rfc3339Copy(), Token: slot.Token()}
		}
	}
	return nil
}

// causes holds what keeps each machine from being Ready, by its name.
type causes struct {
	own map[string]*engine.Wait
	// frozen stands for all the rest, since a frozen cluster's machines have not been judged at all.
	frozen *engine.Wait
}

func causesIn(waits []engine.Wait) causes {
	c := causes{own: map[string]*engine.Wait{}}
	for i := range slices.Backward(waits) { // the first counts
		w := &waits[i]
		if w.Reason != engine.ActionFailing {
			c.own[w.Machine] = w
		}
		if w.Reason.Freezes() {
			c.frozen = w
		}
	}
	return c
}

func (c causes) of(m *engine.Machine) *engine.Wait { return cmp.Or(c.own[m.Name], c.frozen) }

func clusterStatus(cluster *v1.Cluster, pass engine.Pass, started, now time.Time) v1.ClusterStatus {
	status := *cluster.Status.DeepCopy()
	status.ObservedGeneration, status.WaitingFor = cluster.Generation, timeWaits(cluster, pass.Decision.Waits, started, now)
	status.Machines, status.ReadyMachines = int32(len(pass.State.Machines)), 0
	away, unheard, causes := 0, 0, causesIn(pass.Decision.Waits)
	for i := range pass.State.Machines {
		m := &pass.State.Machines[i]
		if causes.of(m) == nil {
			status.ReadyMachines++
		}
		switch m.Link {
		case engine.LinkDown:
			away++
		case engine.LinkUnknown:
			unheard++
		case engine.LinkUp:
		}
	}
	if record := pass.State.Record; record != nil {
		describe(&status, record, pass)
	}

	c, doubt := conditions{&status.Conditions, cluster.Generation}, unheard > 0
	if away+unheard == 0 {
		c.set(v1.ConditionAgentConnected, true, false, "Connected", "")
	} else {
		c.set(v1.ConditionAgentConnected, false, away == 0, "NotConnected", fmt.Sprintf("%d of %d agents are not connected", away+unheard, status.Machines))
	}
	reason, message := "Ready", ""
	stalled := slices.IndexFunc(status.WaitingFor, func(w v1.Wait) bool { return w.Stalled })
	if len(status.WaitingFor) > 0 {
		first := status.WaitingFor[max(stalled, 0)]
		reason, message = first.Reason, first.Object+": "+first.Message
	}
	if pass.Decision.Available {
		c.set(v1.ConditionAvailable, true, false, "Available", "")
	} else {
		c.set(v1.ConditionAvailable, false, doubt || pass.Decision.Frozen(), reason, "no API server is known to answer with a quorum of etcd behind it")
	}
	c.set(v1.ConditionReady, len(status.WaitingFor) == 0, doubt && away == 0 && stalled < 0, reason, message)
	c.set(v1.ConditionReconciling, len(status.WaitingFor) > 0 && stalled < 0, false, reason, "")
	if stalled >= 0 {
		c.set(v1.ConditionStalled, true, false, reason, message)
	} else {
		c.set(v1.ConditionStalled, false, false, "NotStalled", "")
	}
	return status
}

func waitObject(cluster *v1.Cluster, wait engine.Wait) string {
	if wait.Machine != "" {
		return v1.MachineObject(wait.Machine)
	}
	return "cluster " + cluster.Name
}

// timeWaits gives each wait the time it began, and marks those past their
// deadline. A new spec restarts every clock, since it may be the remedy, and so
// does the server's start, since nothing was being done before it.
func timeWaits(cluster *v1.Cluster, waits []engine.Wait, started, now time.Time) []v1.Wait {
	var timed []v1.Wait
	for _, wait := range waits[:min(len(waits), maxWaits)] {
		w := v1.Wait{
			Reason: string(wait.Reason), Object: waitObject(cluster, wait), Message: wait.Message, Remedy: wait.Remedy,
			Since: metav1.NewTime(now).Rfc3339Copy(),
		}
		if at := slices.IndexFunc(cluster.Status.WaitingFor, func(old v1.Wait) bool {
			return old.Reason == w.Reason && old.Object == w.Object && !old.Since.Time.Before(started.Truncate(time.Second))
		}); at >= 0 && cluster.Status.ObservedGeneration == cluster.Generation {
			w.Since = cluster.Status.WaitingFor[at].Since
		}
		limit, ok := wait.Patience()
		w.Stalled = ok && now.Sub(w.Since.Time) >= limit
		timed = append(timed, w)
	}
	return timed
}
