package v1

// Condition types. A Machine has Ready and AgentConnected; a Cluster has all.
const (
	// ConditionAvailable is true while the API answers and etcd has quorum.
	ConditionAvailable = "Available"
	// ConditionReady is true when the object matches its spec and is healthy.
	ConditionReady = "Ready"
	// ConditionReconciling is true while work is under way.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when a wait has passed its deadline.
	ConditionStalled = "Stalled"
	// ConditionAgentConnected is true while every agent holds its tunnel.
	ConditionAgentConnected = "AgentConnected"
	// ConditionBackupCurrent is true while the newest good snapshot is recent enough
	// for the schedule. It has no bearing on ConditionReady.
	ConditionBackupCurrent = "BackupCurrent"
)

// Labels that Stockman puts on the objects that it makes.
const (
	// LabelCluster holds the name of the Cluster that the object belongs to.
	LabelCluster = "stockman.dev/cluster"
	// LabelPool holds the name of the pool that made a Machine.
	LabelPool = "stockman.dev/pool"
	// LabelInUse marks, where the store is an existing cluster, each namespace that
	// Stockman protects and backs up.
	LabelInUse = "stockman.dev/in-use"
)

// AnnotationForce lets the removal of a Machine that has it as "true" skip the
// drain and its hooks, and leave a host that cannot be cleaned. On a Cluster that
// is being deleted it does so for every Machine.
const AnnotationForce = "stockman.dev/force"

// EventLeftBehind is the reason of the Event, that says what a Machine's forced removal
// left on its host, or what an imported Cluster's deletion left in the cluster.
const EventLeftBehind = "LeftBehind"

// Finalizers. A Machine loses FinalizerMember before FinalizerHost, so that
// its etcd member is gone before its host is.
const (
	// FinalizerCluster holds a Cluster until its machines and record are gone.
	FinalizerCluster = "stockman.dev/cluster"
	// FinalizerMember holds a Machine until it has left its cluster.
	FinalizerMember = "stockman.dev/member"
	// FinalizerHost holds a Machine until its host has been given back.
	FinalizerHost = "stockman.dev/host"
)

// SystemNamespace holds the server's own objects, such as clusters' records.
const SystemNamespace = "stockman-system"

// The ClusterRoles that a team is bound to.
const (
	ViewerRole  = "stockman-viewer"
	GranterRole = "stockman-granter"
	ManagerRole = "stockman-manager"
)

// ClusterNameField is the field selector that picks a Cluster's Machines.
const ClusterNameField = "spec.clusterName"

// MachineObject is how a Wait names a Machine.
func MachineObject(name string) string { return "machine " + name }

// BastionKeysName is that of the ConfigMap which holds the host keys of a cluster's bastions.
func BastionKeysName(cluster string) string { return cluster + "-bastion-keys" }
