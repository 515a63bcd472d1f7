package model

import (
	"fmt"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
)

// The methods here are what a user does. One that names a machine which does
// not exist does nothing.

// Add creates a Machine. Its agent enrols a few ticks later.
func (w *World) Add(name string, roles ...v1.Role) {
	if w.find(name) != nil || w.deleting {
		return
	}
	arch := "amd64"
	if w.record != nil {
		arch = w.record.Pinned.Arch
	}
	w.created++
	w.machines = append(w.machines, &machine{
		Machine: engine.Machine{Name: name, NodeName: name, Roles: roles, Link: engine.LinkDown},
		host: protocol.Host{
			Dir: protocol.AgentDir, Arch: arch, CPUs: 2, Address: fmt.Sprintf("198.18.%d.%d", w.created/250, 1+w.created%250),
			Address6: fmt.Sprintf("2001:2::%x", w.created), CNIDir: "/opt/cni/bin", ResolvConf: "/etc/resolv.conf",
		},
		serial: w.created, enrolAt: w.tick + w.within(3), blobs: map[string]int{}, certs: map[certKey]bool{},
	})
	slices.SortFunc(w.machines, func(a, b *machine) int { return strings.Compare(a.Name, b.Name) })
	w.disturb()
}

// Delete asks for a Machine to be deleted. Its finalizers hold it.
func (w *World) Delete(name string) { w.with(name, func(m *machine) { m.Deleting = true }) }

// Force lets a machine's removal skip its drain.
func (w *World) Force(name string) { w.with(name, func(m *machine) { m.Forced = true }) }

// SetRoles changes a machine's roles in place.
func (w *World) SetRoles(name string, roles ...v1.Role) {
	w.with(name, func(m *machine) {
		m.conduct.demoted = m.conduct.demoted || slices.ContainsFunc(m.Roles, func(r v1.Role) bool { return !slices.Contains(roles, r) })
		m.Roles = roles
		w.noteChange()
	})
}

// SetPool puts a machine in a pool, whose strategy is in the spec.
func (w *World) SetPool(name, pool string) { w.with(name, func(m *machine) { m.Pool = pool }) }

// SetStrategy replaces the cluster's upgrade strategy.
func (w *World) SetStrategy(strategy v1.UpgradeStrategy) {
	w.Edit(func(spec *v1.SelfManaged) { spec.UpgradeStrategy = strategy })
	w.noteChange()
}

func (w *World) noteChange() {
	for _, m := range w.machines {
		_, held := w.slot(m)
		m.conduct.upset = m.conduct.upset || held
	}
}

// Pause pauses the cluster, or resumes it.
func (w *World) Pause(on bool) {
	w.paused = on
	w.disturb()
}

// Mark sets a Machine's labels and taints.
func (w *World) Mark(name string, marks v1.NodeMarks) {
	w.with(name, func(m *machine) { m.Marks = marks })
}

// EditHost changes the facts that a machine's agent reports about its host.
func (w *World) EditHost(name string, edit func(*protocol.Host)) {
	w.with(name, func(m *machine) { edit(&m.host) })
}

// Edit changes the cluster's spec.
func (w *World) Edit(edit func(*v1.SelfManaged)) {
	w.spec = *w.spec.DeepCopy()
	edit(&w.spec)
	w.disturb()
}

// WithholdAddons takes away, or gives, the add-ons that stand in for flannel and kube-proxy
// where the spec has none of those. At first they are there.
func (w *World) WithholdAddons(on bool) {
	w.noAddons = on
	w.disturb()
}

// SetSecrets replaces the Secrets of the cluster's namespace.
func (w *World) SetSecrets(secrets engine.Secrets) {
	w.secrets = secrets
	w.disturb()
}

// SetArgs replaces the extra arguments of one of Tunable.
func (w *World) SetArgs(process string, args map[string]string) {
	w.Edit(func(spec *v1.SelfManaged) { Component(&spec.Components, process).ExtraArgs = args })
}

// DeleteCluster asks for the Cluster to be deleted.
func (w *World) DeleteCluster() {
	w.deleting = true
	w.disturb()
}

// Tunable names the processes that take extra arguments.
var Tunable = []string{protocol.Etcd, protocol.APIServer, "kube-controller-manager", "kube-scheduler", protocol.Kubelet, protocol.Proxy}

// Component returns a process's settings in c. Those of one that is not Tunable
// are empty.
func Component(c *v1.Components, process string) *v1.Component {
	if at := slices.Index(Tunable, process); at >= 0 {
		return []*v1.Component{&c.Etcd, &c.APIServer, &c.ControllerManager, &c.Scheduler, &c.Kubelet, &c.KubeProxy}[at]
	}
	return &v1.Component{}
}

func (w *World) with(name string, change func(*machine)) {
	if m := w.find(name); m != nil {
		change(m)
		w.disturb()
	}
}

func (w *World) disturb() {
	w.server.due, w.judge.settledFor, w.stale = true, 0, nil
	w.changes++
	w.disturbances++
}
