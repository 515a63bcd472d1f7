package protocol

// RouteSnapshot takes a SnapshotTask, and answers with a Report as soon as it has
// begun.
const RouteSnapshot = "POST /snapshot"

// SnapshotTask asks an etcd machine for one snapshot. A repeated ID takes no second
// one, even after the agent has restarted.
type SnapshotTask struct {
	// Cluster and Epoch fence off an old server, as they do for a config.
	Cluster string `json:"cluster"`
	Epoch   int64  `json:"epoch"`
	ID      string `json:"id"`
	// Reason says what it is for, in a few words.
	Reason string `json:"reason"`
}

// SnapshotResult is how the latest SnapshotTask is going.
type SnapshotResult struct {
	ID string `json:"id"`
	// Name is the Snapshot's, once it has been tried and every copy is stored.
	// Problem says why it has failed. With neither, it is under way.
	Name    string `json:"name,omitempty"`
	Problem string `json:"problem,omitempty"`
}
