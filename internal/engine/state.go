package engine

import (
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// State is all that a decision may depend on. Deciding does not change it.
type State struct {
	Name     string
	Spec     v1.SelfManaged
	Deleting bool
	Paused   bool
	Window   Window
	// Secrets holds those of the spec's SecretUses that exist.
	Secrets Secrets

	// Record is nil until the first save.
	Record *Record
	// HadRecord is true if the cluster is known to have had one.
	HadRecord bool
	// Gap is what the server has missed, if it has been restored. SpecHash is then the
	// Cluster's, as a backup plan would state it.
	Gap      protocol.Gap
	SpecHash string
	// Seed is a first record, with fresh keys and the pinned release, offered
	// while there is none. SeedProblem says why there is no seed either.
	Seed        *Record
	SeedProblem string
	// Fetching says what of the cluster's release is being downloaded, if anything.
	Fetching string
	// MorePrograms offers the pinned release's programs for each architecture that
	// a machine has and the pin lacks. ArchProblem says why one is not offered.
	MorePrograms map[string]Programs
	ArchProblem  string

	// Version is the spec's, which may name only a minor, or be empty. Next offers
	// the release of NextVersion, or of a snapshot's version; without it, Fetching or SeedProblem says why.
	// To a cluster that follows its minor, it offers any newer patch.
	Version string
	Next    *Pin

	Offered Offered

	// Requests are oldest first.
	Requests []Request
	// Fresh holds new keys, offered while the operation's next step needs them.
	Fresh Fresh
	Chore ChoreResult
	// Fetched is of the Restore that is under way, or that a new cluster awaits.
	Fetched Fetched
	// Unrestored names a Restore that a cluster with no record was to begin with, and
	// that has ended.
	Unrestored string

	// Machines are sorted by name.
	Machines []Machine
	// PendingPools names the pools whose Machines do not yet match them.
	PendingPools []string
	// PoolProblems say why pools cannot have the machines that they ask for.
	PoolProblems []string
	// Site is what the cluster has in a cloud beside its machines.
	Site Site
}

// Site is a cluster's network and load balancer, which another controller keeps.
type Site struct {
	// Exists is true from before any of it is made until none is left.
	Exists bool
	// Pending says what is being done to it, and Problem why that fails.
	Pending, Problem string
}

// Secrets maps a Secret's name, and then a key, to a value.
type Secrets map[string]map[string][]byte

// Value returns the one that ref names.
func (s Secrets) Value(ref v1.SecretKeyRef) []byte { return s[ref.Name][ref.Key] }

// Machine is what is known of one host.
type Machine struct {
	Name     string
	NodeName string
	Roles    v1.Roles
	Marks    v1.NodeMarks
	// PublicAddress is the name or address by which the user reaches it, if known.
	PublicAddress string
	// ProviderID names its instance to a cloud controller, if it has one.
	ProviderID string
	// Launching says what the cloud has yet to do, until the machine has both enrolled and a ProviderID.
	Launching string
	// Pool names the pool that it is of, if any.
	Pool string
	// Preparation is set for a host that must pass preflight.
	Preparation *v1.HostSettings
	// Labels and Annotations are its Machine's. Overrides pick by the first, and hooks
	// answer in the second.
	Labels, Annotations map[string]string
	// ID is empty until the agent has enrolled.
	ID string
	// Deleting machines must leave the cluster; Released ones have, and only
	// wait for their host to be given back.
	Deleting, Released bool
	// Forced lets its removal skip the drain and hooks.
	Forced bool
	// Drained is true if the user wants its pods kept off it.
	Drained bool
	// Stopped is true if the user has powered it off.
	Stopped bool
	// Problem is why its host could not be provided, or a file not sent to it.
	Problem string

	Link Link
	// Report is set exactly when Link is Up.
	Report *protocol.Report
	// Outcome is that of the latest Cordon or Drain for it since the server started.
	Outcome Outcome
}

// Outcome is how far the work of one stage of a slot has got.
type Outcome struct {
	Token string
	At    time.Time
	// Pending says what is left, and Remedy what would help. With none it is done.
	Pending, Remedy string
	// Began is when a drain was first free to evict. It is zero while that must still wait.
	Began time.Time
	// Skipped is true if a drain is done only because it could never end.
	Skipped bool
}

// After gives the outcome of a round that was free to evict its Began, from the round before.
func (o Outcome) After(before Outcome) Outcome {
	if o.Began = o.At; before.Token == o.Token && !before.Began.IsZero() {
		o.Began = before.Began
	}
	return o
}

// Link is the state of a machine's tunnel.
type Link int

// The states of a tunnel.
const (
	// LinkUnknown means not heard from since the server started, a moment ago.
	// It is never taken for a failure.
	LinkUnknown Link = iota
	LinkUp
	LinkDown
)

// Peer is the machine as others find it. Its link must be up.
func (m *Machine) Peer() Peer {
	return Peer{ID: m.ID, Name: m.Name, Address: m.Report.Host.Address}
}

// Ready reports whether the named process is known to be healthy.
func (m *Machine) Ready(process string) bool {
	return m != nil && m.Link == LinkUp && m.Report.Process(process).State == protocol.Ready
}

// Tolerates reports whether a finding of preflight is only a warning here.
func (m *Machine) Tolerates(f protocol.Finding) bool {
	return f.Warning || m.Preparation != nil && slices.Contains(m.Preparation.IgnoreChecks, v1.Check(f.Check))
}
