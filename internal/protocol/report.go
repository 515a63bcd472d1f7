package protocol

import (
	"slices"
	"time"
)

// AppliedAnnotation holds the hash of what the server last applied to an
// object in a managed cluster. Agents report it back.
const AppliedAnnotation = "stockman.dev/applied"

// Report is a machine's whole state. An agent sends one whenever it changes.
// The server believes it about that machine only.
type Report struct {
	// Seq orders the reports of one connection.
	Seq  uint64 `json:"seq"`
	Host Host   `json:"host"`

	// Cluster, Epoch and Config identify the config that the agent holds.
	Cluster string `json:"cluster,omitempty"`
	Epoch   int64  `json:"epoch,omitempty"`
	Config  string `json:"config,omitempty"`
	// History is that config's number.
	History   int64          `json:"history,omitempty"`
	Prepared  *PrepareResult `json:"prepared,omitempty"`
	Rebooting Rebooting      `json:"rebooting,omitzero"`

	// Refused says why the last config that this agent was sent was not taken.
	Refused *Refusal `json:"refused,omitempty"`
	// Problem says why the agent cannot apply its config.
	Problem       string       `json:"problem,omitempty"`
	MissingBlobs  []string     `json:"missingBlobs,omitempty"`
	MissingImages []string     `json:"missingImages,omitempty"`
	WantedCerts   []WantedCert `json:"wantedCerts,omitempty"`
	// Processes has an entry for each one in the config, and for each that has
	// been dropped from it but still runs.
	Processes []ProcessReport `json:"processes,omitempty"`

	// Survey is the result of the last Survey that this connection was sent.
	Survey *SurveyResult `json:"survey,omitempty"`

	// FullDisk is the agent's folder or etcd's, while its disk is full.
	FullDisk string `json:"fullDisk,omitempty"`

	// EtcdData is true while the machine's disk holds a member's data.
	EtcdData bool `json:"etcdData,omitempty"`
	// External is what the machine has found of the user's etcd, once it has looked.
	External *ExternalView `json:"external,omitempty"`
	// Database is its own member's, while that can tell.
	Database *Database       `json:"database,omitempty"`
	Snapshot *SnapshotResult `json:"snapshot,omitempty"`
	// Backup is there while the machine is a member of etcd.
	Backup *BackupReport `json:"backup,omitempty"`
	// Certs are those of the config that the machine holds.
	Certs []CertReport `json:"certs,omitempty"`
	// Members is etcd's membership, while the machine's own member can tell.
	Members []Member    `json:"members,omitempty"`
	Node    *NodeView   `json:"node,omitempty"`
	System  *SystemView `json:"system,omitempty"`

	// Imported, with Seq, is the whole of a cluster agent's report.
	Imported *ClusterReport `json:"imported,omitempty"`
}

// Process returns the named process's entry, or a zero one.
func (r *Report) Process(name string) ProcessReport {
	if i := slices.IndexFunc(r.Processes, func(p ProcessReport) bool { return p.Name == name }); i >= 0 {
		return r.Processes[i]
	}
	return ProcessReport{}
}

// Refusal is a program's objection to the arguments of a Trial. Nothing was touched.
type Refusal struct {
	Process string `json:"process"`
	// Hash is its ProcessHash in the config that was refused.
	Hash    string `json:"hash"`
	Problem string `json:"problem"`
}

// Concerns reports whether a config would be refused for the same reason. r may be nil.
func (r *Refusal) Concerns(c NodeConfig) bool {
	return r != nil && slices.ContainsFunc(c.Processes, func(p Process) bool { return p.Name == r.Process && c.ProcessHash(p) == r.Hash })
}

// Host holds the facts about a machine that its config depends on.
type Host struct {
	// Dir is the agent's state folder.
	Dir     string `json:"dir"`
	Arch    string `json:"arch"`
	Address string `json:"address"`
	// Address6 is its IPv6 address, if it has one that other machines can reach.
	Address6 string `json:"address6,omitempty"`
	CPUs     int    `json:"cpus,omitempty"`
	// CNIDir holds the CNI plugins.
	CNIDir string `json:"cniDir,omitempty"`
	// ResolvConf is a resolver file whose servers pods can reach, if there is one.
	ResolvConf string `json:"resolvConf,omitempty"`
	// Systemd is true if systemd owns the cgroup tree.
	Systemd bool `json:"systemd,omitempty"`
	// SharedKernel is true on a local machine, which must leave host-wide
	// settings alone.
	SharedKernel bool `json:"sharedKernel,omitempty"`
	// NoResourceControl is true without CAP_SYS_RESOURCE, when no process may
	// lower its OOM score.
	NoResourceControl bool `json:"noResourceControl,omitempty"`
}

// WantedCert asks the server to sign one of the config's certificates. The
// names in it come from the config, never from the agent.
type WantedCert struct {
	Path string `json:"path"`
	// PublicKey is in PKIX form.
	PublicKey []byte `json:"publicKey"`
}

// CertReport is one certificate on a machine.
type CertReport struct {
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// ProcessState is how far a process is from running as its config says.
type ProcessState string

// The states of a process.
const (
	// Waiting: it has not been started with the present config.
	Waiting ProcessState = "Waiting"
	// Starting: it runs, and its probe does not pass.
	Starting ProcessState = "Starting"
	// Ready: it runs with the present config, and its probe passes.
	Ready ProcessState = "Ready"
	// Failing: it keeps exiting.
	Failing ProcessState = "Failing"
)

// Runs reports whether the process is up with the present config, healthy or not.
func (s ProcessState) Runs() bool { return s == Starting || s == Ready }

// ProcessReport is the state of one process.
type ProcessReport struct {
	Name string `json:"name"`
	// Hash is its ProcessHash in the config that the agent holds.
	Hash  string       `json:"hash"`
	State ProcessState `json:"state"`
	// Message is the probe's error, or the log line that says why it exited.
	Message string `json:"message,omitempty"`
}

// Member is one member of etcd.
type Member struct {
	PeerURL string `json:"peerURL"`
	Learner bool   `json:"learner,omitempty"`
}

// Database is the storage of one member of etcd.
type Database struct {
	// SizeMiB is the file's size, and UsedMiB the part that defragmenting would
	// keep. Both are rounded up, and are fresh after a task or with an alarm;
	// otherwise they move only in steps, so that a quiet cluster sends no reports.
	SizeMiB  int32 `json:"sizeMiB"`
	UsedMiB  int32 `json:"usedMiB"`
	QuotaMiB int32 `json:"quotaMiB"`
	// Alarms are those of all members, sorted, each kind once.
	Alarms []string `json:"alarms,omitempty"`
	// Task is the ID of the last Defragment that this agent has finished, and
	// TaskProblem why that failed. Busy is true while one runs.
	Task        string `json:"task,omitempty"`
	TaskProblem string `json:"taskProblem,omitempty"`
	Busy        bool   `json:"busy,omitempty"`
}

// NoSpace is the alarm by which etcd refuses writes past its quota.
const NoSpace = "NOSPACE"

// Full reports whether etcd refuses writes for want of space.
func (d *Database) Full() bool { return d != nil && slices.Contains(d.Alarms, NoSpace) }

// Wasteful reports whether defragmenting is worth its pause: a third of the file
// is free, and the file is past a quarter of the quota.
func (d *Database) Wasteful() bool {
	return d != nil && 3*(d.SizeMiB-d.UsedMiB) >= d.SizeMiB && 4*d.SizeMiB > d.QuotaMiB
}

// HasRoom reports whether the file is far enough under the quota to lift NoSpace.
func (d *Database) HasRoom() bool { return d != nil && 10*d.SizeMiB <= 9*d.QuotaMiB }

// NodeView is the machine's own Node.
type NodeView struct {
	Ready   bool   `json:"ready"`
	Message string `json:"message,omitempty"`
	Version string `json:"version,omitempty"`
	Applied string `json:"applied,omitempty"`
}

// SystemView is the state of the objects that Stockman keeps in a cluster.
type SystemView struct {
	Applied string `json:"applied,omitempty"`
	// DNSProblem is empty once cluster DNS has answered this machine.
	DNSProblem string `json:"dnsProblem,omitempty"`
}
