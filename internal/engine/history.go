package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// History is the line of data that a cluster is on. A restore or a recovery, which
// are both called resets, begins another.
type History struct {
	// Number is the revision that it began at, and zero for the first.
	Number int64 `json:"number"`
	// Data holds, by machine ID, the task that made each founder's data. It is
	// replaced, never changed.
	Data map[string]string `json:"data,omitempty"`
	// KeepOld is true until this history has served.
	KeepOld bool `json:"keepOld,omitempty"`
}

// Reset is the part of a cursor that only a reset has.
type Reset struct {
	Restore *v1.Restore `json:"restore,omitempty"`
	// Source is a Restore's snapshot, once it has been tried.
	Source *Source `json:"source,omitempty"`
	// Number is that of the history to come.
	Number int64 `json:"number,omitempty"`
	// Layout is a hash of the founders and their folders, and Round the epoch in which that last
	// changed. No task is of two rounds, so neither a late one nor its result is taken for another.
	Layout string `json:"layout,omitempty"`
	Round  int64  `json:"round,omitempty"`
	// Survivors are the members that a recovery has found, and Newest is the ID of
	// the one that it goes on from.
	Survivors []Peer `json:"survivors,omitempty"`
	Newest    string `json:"newest,omitempty"`
}

func (r *Reset) clone() *Reset {
	if r == nil {
		return nil
	}
	c := *r
	c.Survivors = slices.Clone(r.Survivors)
	return &c
}

// Source is what a restore needs of a snapshot.
type Source struct {
	// Database is the digest of its database, of Size bytes.
	Database string `json:"database"`
	Size     int64  `json:"size"`
	Revision int64  `json:"revision"`
	Version  string `json:"version"`
	// Keys are those that its Secrets may be under.
	Keys Ring `json:"keys"`
	// Settings are its spec, if that is to be restored.
	Settings v1.SelfManaged `json:"settings"`
}

// Fetched is how the latest Fetch since the server started is going. With neither
// a Source nor a Problem, it is under way.
type Fetched struct {
	UID     types.UID
	Source  *Source
	Problem string
}

// Held is what a restore has put in place of the spec, until its Intent next changes.
type Held struct {
	v1.RestoredStatus
	// For is the Intent that it stands in for.
	For string `json:"for"`
	// Settings are set if they were restored too. The version is the pinned one.
	Settings *v1.SelfManaged `json:"settings,omitempty"`
}

// Intent identifies what a spec asks for, of all that a restore can hold. The rest takes
// effect during a hold, and may change with nobody's edit, so it must not end one.
func Intent(spec v1.SelfManaged, version string) string {
	return protocol.Hash([]any{WithSettings(v1.SelfManaged{}, spec), version})
}

// Wanted returns the settings and the version that a cluster should have, given its
// spec's. The record may be nil.
func (r *Record) Wanted(spec v1.SelfManaged, version string) (v1.SelfManaged, string) {
	switch {
	case r == nil || r.Held == nil || r.Held.For != Intent(spec, version):
		return spec, version
	case r.Held.Settings != nil:
		spec = WithSettings(spec, *r.Held.Settings)
	}
	return spec, r.Pinned.Version
}

// WithSettings returns a spec with a snapshot's settings. Which machines there are,
// how they are joined, laid out and reached, and where snapshots go are of today: a copy
// of a cluster must not claim the original's address. So is all that can name a Secret,
// since nobody's right to the snapshot's has been checked.
func WithSettings(spec, settings v1.SelfManaged) v1.SelfManaged {
	settings.Pools, settings.Network, settings.API, settings.Backup = spec.Pools, spec.Network, spec.API, spec.Backup
	settings.DNS.Address, settings.DataDirectories, settings.Etcd.User = spec.DNS.Address, spec.DataDirectories, spec.Etcd.User
	settings.Etcd.External, settings.Authentication, settings.CloudProvider = spec.Etcd.External, spec.Authentication, spec.CloudProvider
	settings.Registries, settings.HTTPProxy, settings.Files, settings.Overrides = spec.Registries, spec.HTTPProxy, spec.Files, spec.Overrides
	settings.OCI = spec.OCI
	settings.RestartGeneration = spec.RestartGeneration // it is a request, and no setting
	return settings
}

// HasParked reports whether an operation of a kind is yet to go on after a reset.
func (r *Record) HasParked(kind v1.OperationType) bool {
	return slices.ContainsFunc(r.Parked, func(c *Cursor) bool { return c.Running() && c.Type == kind })
}

// IsReset reports whether an operation begins a new history, and so pre-empts others.
func IsReset(kind v1.OperationType) bool {
	return kind == v1.OperationRestore || kind == v1.OperationRecover
}

// NextReset returns the oldest request for a reset that is still wanted and is not
// the one that a cursor is for, or nil.
func NextReset(requests []Request, c *Cursor) *Request {
	if at := slices.IndexFunc(requests, func(r Request) bool { return IsReset(r.Type) && !r.Cancel && (c == nil || c.UID != r.UID) }); at >= 0 {
		return &requests[at]
	}
	return nil
}

// TidyUp is the chore that follows a reset.
const TidyUp Chore = "clear away stale Nodes and system pods"

type (
	// Fetch has the server begin to open and try a snapshot, unless it has for this request.
	Fetch struct {
		UID     types.UID
		Restore v1.Restore
	}
	// Prepare has the machine begin to make ready for a new history.
	Prepare struct{ Task protocol.PrepareTask }
)

func (Fetch) work()   {}
func (Prepare) work() {}
