// Package engine holds the vocabulary of running a self-managed cluster, and
// the loop of observe, decide, save and do. It does no I/O of its own: that is
// the World's job, which is the real fleet or the model.
package engine

import (
	"maps"
	"net"
	"slices"
	"time"
)

// RecordFormat is the version of Record as it is stored.
const RecordFormat = 1

// Record holds all that cannot be derived about a cluster. Only the loop
// writes it, by compare-and-swap, before it acts.
type Record struct {
	Format int `json:"format"`
	// ID survives restore and export; object UIDs do not.
	ID string `json:"id"`
	// Epoch is raised whenever configs are handed out.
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
	// APIs lists the control-plane machines that nodes may use.
	APIs []Peer `json:"apis,omitempty"`
	// Slots are the machines that have been taken out to restart.
	Slots []Slot `json:"slots,omitempty"`
	// Outage is since when, with a slot held, no API server has answered.
	Outage time.Time `json:"outage,omitzero"`
}

// Clone returns a copy that may be changed. Keys' bytes are shared, since a
// key never changes.
func (r *Record) Clone() *Record {
	c := *r
	c.Keys, c.Pinned.Programs = maps.Clone(r.Keys), maps.Clone(r.Pinned.Programs)
	c.Etcd, c.APIs, c.Slots = slices.Clone(r.Etcd), slices.Clone(r.APIs), slices.Clone(r.Slots)
	if r.Member != nil {
		c.Member = new(*r.Member)
	}
	return &c
}

// Pin fixes what a cluster runs, whatever the server's own version.
type Pin struct {
	Version string `json:"version"`
	// Programs holds the programs of each architecture.
	Programs map[string]Programs `json:"programs"`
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

// PeerURL is where other etcd members reach it. It identifies the member.
func (p Peer) PeerURL() string { return "https://" + net.JoinHostPort(p.Address, "2380") }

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
}

// Slot is a claim on the restart budget, saved before its machine is touched.
type Slot struct {
	// Machine is the machine's ID.
	Machine string `json:"machine"`
	Reason  string `json:"reason"`
	// Epoch and Since are those of the latest restart that it was sent. A report
	// of an earlier epoch says nothing of how that went.
	Epoch int64     `json:"epoch"`
	Since time.Time `json:"since"`
}
