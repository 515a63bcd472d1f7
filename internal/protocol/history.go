package protocol

import "time"

// History is one line of a cluster's data. A restore or a recovery begins another.
type History struct {
	// Number grows with each. It is zero for the first.
	Number int64 `json:"number"`
	// Data is the ID of the PrepareTask whose data this machine's member begins with.
	// A machine that had an earlier history, or none, sets aside what its member held,
	// once that has stopped, and puts this data in its place before it starts anything.
	// With no ID it is left with none.
	Data string `json:"data,omitempty"`
	// KeepOld keeps the first data that was set aside, and the latest. Without it, both
	// are deleted.
	KeepOld bool `json:"keepOld,omitempty"`
}

// HistoryVariable begins an entry in the environment of each process that holds
// something of a history, so that a new one restarts it.
const HistoryVariable = "STOCKMAN_HISTORY="

// Salvage is the program that works on a stopped member's files.
const Salvage = "etcd-salvage"

// RoutePrepare takes a PrepareTask, and answers with a Report as soon as it has begun.
const RoutePrepare = "PUT /prepare"

// PrepareFence is longer than a request can be on its way. It ends, so that a server which
// has been restored is not refused for good.
const PrepareFence = time.Minute

// PrepareTask has a machine make ready for a new history, and changes nothing that
// runs. A machine with no config takes one too. A repeated ID changes nothing, and
// another replaces it. An agent that restarts may forget it, but keeps finished data.
type PrepareTask struct {
	// Cluster and Epoch fence off an old server, as they do for a config. For PrepareFence a
	// task's epoch also fences off earlier tasks, which would delete its data.
	Cluster string `json:"cluster"`
	Epoch   int64  `json:"epoch"`
	// ID is a Hash. If it is empty, all that was prepared and not used is deleted,
	// a snapshot's database too, and the report no longer has a result.
	ID string `json:"id,omitempty"`
	// Programs are those that the machine will run, as a config names them. The task
	// waits until it holds them all, and uses etcd, etcdutl and Salvage from these.
	Programs map[string]string `json:"programs,omitempty"`
	// Directories are as in a config, which the machine may not have yet.
	Directories Directories `json:"directories,omitzero"`
	// Inspect asks how far the log of the machine's stopped member goes.
	Inspect bool `json:"inspect,omitempty"`
	// Member asks for a member's data.
	Member *NewMember `json:"member,omitempty"`
}

// NewMember is one founder of a new history.
type NewMember struct {
	// Database is the digest of a snapshot's, which arrives as a blob of Size bytes.
	// If it is empty, the data is all that the machine's stopped member holds, the
	// writes at the end of its log included.
	Database string `json:"database,omitempty"`
	Size     int64  `json:"size,omitempty"`
	// Name, PeerURL, InitialCluster and Token are etcd's flags of those names.
	Name           string `json:"name"`
	PeerURL        string `json:"peerURL"`
	InitialCluster string `json:"initialCluster"`
	Token          string `json:"token"`
	// Revision is the least that the data will have, with all before it compacted.
	// Every founder comes to the same one. The data has no alarm.
	Revision int64 `json:"revision"`
}

// PrepareResult is how the latest PrepareTask is going.
type PrepareResult struct {
	ID string `json:"id"`
	// Missing lists the digests that it waits for.
	Missing []string `json:"missing,omitempty"`
	// Done is true once it has ended, and Problem says why it has failed.
	Done    bool   `json:"done,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Term and Index are those of the last entry in an inspected log.
	Term  uint64 `json:"term,omitempty"`
	Index uint64 `json:"index,omitempty"`
}
