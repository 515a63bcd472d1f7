// Package engine holds the vocabulary of running a self-managed cluster, and
// the loop of observe, decide, save and do. It does no I/O of its own: that is
// the World's job, which is the real fleet or the model.
package engine

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// RecordFormat is the version of Record as it is stored.
const RecordFormat = 1

// Record holds all that cannot be derived about a cluster. Only the loop
// writes it, by compare-and-swap, before it acts.
type Record struct {
	Format int `json:"format"`
	// ID survives restore and export; object UIDs do not.
	ID string `json:"id"`
	// Epoch is raised whenever configs are handed out, or a reset gives new tasks.
	Epoch  int64           `json:"epoch"`
	Pinned Pin             `json:"pinned"`
	Keys   map[KeyUse]Ring `json:"keys"`

	// Etcd lists the voting members. The first ones are chosen together.
	Etcd []Peer `json:"etcd,omitempty"`
	// Formed is set once etcd has had quorum. From then on no member is ever
	// told to start a new cluster, so a lost disk cannot fork history.
	Formed bool `json:"formed,omitempty"`
	// Member is the one change to Etcd that is under way.
	Member *MemberChange `json:"member,omitempty"`
	// LeftAt is the epoch in which a member last left. A config that is no later may name
	// none of those that remain.
	LeftAt int64 `json:"leftAt,omitempty"`
	// APIs lists the control-plane machines that nodes may use.
	APIs []Peer `json:"apis,omitempty"`
	// Retiring lists, by ID, those that are off that list and may still run an API
	// server.
	Retiring []string `json:"retiring,omitempty"`
	// Slots are the machines that have been taken out.
	Slots []Slot `json:"slots,omitempty"`
	// Unslotted holds, by machine ID, the restarts and stops that needed no slot and may yet land.
	Unslotted map[string]Order `json:"unslotted,omitempty"`
	// Outage is since when, with a slot held, no API server has answered.
	Outage time.Time `json:"outage,omitzero"`
	// Operation is the one that is under way, or has just ended.
	Operation *Cursor `json:"operation,omitempty"`
	// Rounds counts how often each service's certificates have been rotated.
	Rounds map[v1.Service]int `json:"rounds,omitempty"`
	// Ahead is what control planes run during an upgrade, until nodes may follow.
	Ahead *Pin `json:"ahead,omitempty"`
	// Upkeep is the round of defragmenting that is under way.
	Upkeep *Upkeep `json:"upkeep,omitempty"`
	// Parked are the operations that resets have pre-empted, the latest last.
	Parked []*Cursor `json:"parked,omitempty"`
	// Halted stops all that holds anything of the cluster's data, for a reset.
	Halted  bool    `json:"halted,omitempty"`
	History History `json:"history,omitzero"`
	Held    *Held   `json:"held,omitempty"`
	// Restores counts the histories that began from a snapshot.
	Restores int64 `json:"restores,omitempty"`
	Rekeying
	Rolling
}

// Clone returns a copy that may be changed. Keys' bytes are shared, since a
// key never changes.
func (r *Record) Clone() *Record {
	c := *r
	c.Keys, c.Pinned.Programs = maps.Clone(r.Keys), maps.Clone(r.Pinned.Programs)
	c.Etcd, c.APIs, c.Slots = slices.Clone(r.Etcd), slices.Clone(r.APIs), slices.Clone(r.Slots)
	if c.Retiring = slices.Clone(r.Retiring); r.Member != nil {
		c.Member = new(*r.Member)
	}
	c.Unslotted = maps.Clone(r.Unslotted)
	c.Rounds, c.Operation, c.Parked = maps.Clone(r.Rounds), r.Operation.clone(), nil
	for _, parked := range r.Parked {
		c.Parked = append(c.Parked, parked.clone())
	}
	if r.Upkeep != nil {
		c.Upkeep = new(*r.Upkeep)
		c.Upkeep.Done = slices.Clone(r.Upkeep.Done)
	}
	c.Rekeying, c.Rolling = r.Rekeying.clone(), r.Rolling.clone()
	return &c
}

// Pin fixes what a cluster runs, whatever the server's own version.
type Pin struct {
	Version string `json:"version"`
	// Programs holds the programs of each architecture.
	Programs map[string]Programs `json:"programs"`
	// Born is the version that the cluster was created with, if it has moved on. A
	// default that would disturb a running cluster goes by that.
	Born string `json:"born,omitempty"`
	// Arch is the architecture after whose programs images are named, so that
	// adding another later restarts nothing.
	Arch string `json:"arch"`
	// Renderer is the revision of the rules that turn a spec into configs.
	Renderer int `json:"renderer"`
}

// Programs maps a program's name to its digest.
type Programs map[string]string

// Peer is a machine that others must be able to find even while its agent is
// away.
type Peer struct {
	// ID is the machine's identity, and Name its Machine's name.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
}

// PeerPort is where members of etcd reach each other.
const PeerPort = 2380

// PeerURL is where other etcd members reach it. It identifies the member.
func (p Peer) PeerURL() string {
	return "https://" + net.JoinHostPort(p.Address, strconv.Itoa(PeerPort))
}

// Has reports whether a machine, by its ID, is among peers.
func Has(peers []Peer, id string) bool {
	return slices.ContainsFunc(peers, func(p Peer) bool { return p.ID == id })
}

// MemberChange is a member on its way into or out of etcd.
type MemberChange struct {
	Peer    Peer `json:"peer"`
	Leaving bool `json:"leaving,omitempty"`
	// Admitted is set once a joining member is a learner, and so may start.
	Admitted bool      `json:"admitted,omitempty"`
	Since    time.Time `json:"since"`
	// Unasked is since when no vote has been asked for a learner, or zero while one is.
	Unasked time.Time `json:"unasked,omitzero"`
}

// Upkeep is one round in which members of etcd are defragmented, one at a time.
type Upkeep struct {
	// Machine is the ID of the one whose turn it is, if any, and Done those that
	// have had theirs.
	Machine string   `json:"machine,omitempty"`
	Done    []string `json:"done,omitempty"`
	// Since is when the latest turn began or ended.
	Since time.Time `json:"since"`
}

// Task is the ID of the present turn's task.
func (u *Upkeep) Task() string { return protocol.Hash([]any{u.Machine, u.Since.UnixNano()}) }

// Order is a config that was sent under an epoch. A report of an earlier one says nothing of it.
type Order struct {
	Epoch int64     `json:"epoch"`
	Sent  time.Time `json:"sent"`
}

// Slot is a claim on the budget, saved before its machine is touched.
type Slot struct {
	// Machine is the machine's ID.
	Machine string   `json:"machine"`
	Purpose Purpose  `json:"purpose"`
	Reason  string   `json:"reason"`
	Stage   v1.Stage `json:"stage"`
	// Since is when the stage began, or the latest restart was sent.
	Since time.Time `json:"since"`
	// Epoch is that restart's. A report of an earlier epoch says nothing of how
	// it went.
	Epoch int64 `json:"epoch,omitempty"`
	// Rushed is the epoch of the first restart, if that did not wait for a drain.
	Rushed int64 `json:"rushed,omitempty"`
	// Hooked is true from when its pre-drain hooks are asked until its post-drain hooks have
	// answered, even if the slot starts over.
	Hooked bool `json:"hooked,omitempty"`
	// Spared is true if it has passed the drain with no call to evict its pods.
	Spared bool `json:"spared,omitempty"`
	// Cordoned is set before the Node is cordoned. The Node itself says whether
	// the cordon is ours. Drained is set once its pods have gone.
	Cordoned bool `json:"cordoned,omitempty"`
	Drained  bool `json:"drained,omitempty"`
}

// Token names this visit to this stage, so that no answer to an earlier one counts.
func (s Slot) Token() string { return protocol.Hash([]any{s.Machine, s.Stage, s.Since.UnixNano()}) }

// Purpose is what a machine has been taken out for.
type Purpose string

// The purposes.
const (
	ForRestart Purpose = "Restart"
	ForRemoval Purpose = "Removal"
	// ForUser is a drain that the user has asked for. Like the user's own cordon,
	// it is outside the budget.
	ForUser Purpose = "User"
)
