package protocol

// The server makes every request of a tunnel; an agent can ask for nothing
// except through its reports. These are the agent's routes.
const (
	// RouteReports streams a Report as a line of JSON whenever it changes.
	RouteReports = "GET /reports"
	// RouteConfig takes a NodeConfig, and answers with a Report once it is on disk.
	RouteConfig = "PUT /config"
	// RouteBlob takes the content of ?digest=.
	RouteBlob = "PUT /blob"
	// RouteCert takes a SignedCert, and answers with a Report.
	RouteCert = "PUT /cert"
	// RouteMember takes a MemberTask, and answers with a Report.
	RouteMember = "POST /member"
	// RouteAPI joins the request and response bodies to the machine's API server.
	RouteAPI = "POST /api"
	// RouteLog streams the log of ?process=, from its last ?lines=, and goes on if ?follow=true.
	RouteLog = "GET /log"
)

// APIPort is where kube-apiserver listens.
const APIPort = 6443

// MaxMessage is the most bytes that either end reads as one JSON message.
const MaxMessage = 4 << 20

// SignedCert answers a WantedCert.
type SignedCert struct {
	Path string `json:"path"`
	PEM  []byte `json:"pem"`
}

// MemberVerb is a change to etcd's membership.
type MemberVerb string

// The changes.
const (
	AddLearner   MemberVerb = "AddLearner"
	Promote      MemberVerb = "Promote"
	RemoveMember MemberVerb = "Remove"
)

// MemberTask asks a machine to change etcd's membership through its own
// member. It names an end state, so it is safe to receive twice.
type MemberTask struct {
	// Cluster and Epoch fence off an old server, as they do for a config.
	Cluster string     `json:"cluster"`
	Epoch   int64      `json:"epoch"`
	Verb    MemberVerb `json:"verb"`
	PeerURL string     `json:"peerURL"`
}

// BootstrapFormat is the version of Bootstrap.
const BootstrapFormat = 1

// Where an installer puts things for an agent.
const (
	// AgentDir is the agent's state folder.
	AgentDir = "/var/lib/stockman-agent"
	// BootstrapFile, in AgentDir, holds a Bootstrap.
	BootstrapFile = "bootstrap.json"
	// PreloadDir, in AgentDir, may hold blobs that need no transfer.
	PreloadDir = "preload"
)

// Bootstrap tells an agent which server to trust and which Machine it is.
type Bootstrap struct {
	Format int `json:"format"`
	// Server is the gateway's URL, and CA the pinned authority.
	Server string `json:"server"`
	CA     []byte `json:"ca"`
	Enrolment
}

// Enrolment asks for an agent's certificate, on the key that the connection
// has proved.
type Enrolment struct {
	Namespace string `json:"namespace"`
	Machine   string `json:"machine"`
	// Token is a JoinToken's name, a dot, and its secret. A key that has already
	// enrolled needs none.
	Token string `json:"token,omitempty"`
}

// Enrolled answers an Enrolment with a certificate or a refusal.
type Enrolled struct {
	Cert    []byte `json:"cert,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}
