package protocol

import (
	"errors"
	"time"
)

// The gateway's routes for the command line: what Stockman's Kubernetes API
// cannot carry. Each is authorized by that API's RBAC.
const (
	// RouteReady answers 200 once every Cluster's status is this server's own.
	RouteReady = "GET /readyz"
	// RouteUpload stores a program or an image archive.
	RouteUpload = "PUT /v1/blobs/{digest}"
	// RouteCredential takes a CredentialRequest and answers with a Credential.
	RouteCredential = "POST /v1/namespaces/{namespace}/clusters/{name}/credential"
	// RouteMachineLog takes the query of RouteLog. With no process, it is the
	// agent's own log.
	RouteMachineLog = "GET /v1/namespaces/{namespace}/machines/{name}/log"
	// RouteStore answers with a Store. It takes no write, so it works while that is full.
	RouteStore = "GET /v1/store"
	// RouteJoining answers with a Joining.
	RouteJoining = "GET /v1/namespaces/{namespace}/joining"
)

// Joining is what a host must be told of the server before it can trust it.
type Joining struct {
	// Server is the gateway's URL for hosts.
	Server string `json:"server"`
	// CADigest is that of RouteCA's body, as "sha256:HEX".
	CADigest string `json:"caDigest"`
	// Agents holds the SHA-256, in hex, of each body of RouteAgentProgram, by
	// "uname -m"'s name of its architecture.
	Agents map[string]string `json:"agents"`
}

// MaxUpload is the most bytes in one program or image archive.
const MaxUpload = 20 << 30

// ErrTooLarge refuses more than MaxUpload.
var ErrTooLarge = errors.New("the file is larger than the limit of 20 GiB")

// CredentialRequest asks for a certificate for a cluster, in the caller's name.
type CredentialRequest struct {
	// PublicKey is in PKIX form.
	PublicKey []byte `json:"publicKey"`
	// Life is the most that it is to last.
	Life time.Duration `json:"life"`
}

// Credential is all that a kubeconfig needs but the private key.
type Credential struct {
	Server string `json:"server"`
	CA     []byte `json:"ca"`
	Cert   []byte `json:"cert"`
	// Key replaces the caller's, if the cluster itself has signed Cert.
	Key []byte `json:"key,omitempty"`
}

// Store describes the server's own. Database is the embedded one's. With none, the store
// is an existing cluster, and Leader is the host name of the replica that leads.
type Store struct {
	Database *Database `json:"database,omitempty"`
	Leader   string    `json:"leader,omitempty"`
}
