// Package protocol holds what the server and an agent say to each other. It
// does no I/O. No shell text crosses the wire: every request is typed.
package protocol

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"

	"stockman.dev/stockman/internal/pki"
)

// ConfigFormat is the version of NodeConfig, on the wire and on disk.
const ConfigFormat = 1

// Names of the processes that the engine and the agent reason about.
const (
	Etcd       = "etcd"
	APIServer  = "kube-apiserver"
	Containerd = "containerd"
	Kubelet    = "kubelet"
	Proxy      = "kube-proxy"
	// VirtualIP holds the API's address. No pod or node depends on it.
	VirtualIP = "virtual-ip"
)

// SelfProgram stands for the agent's own executable as a process's program. It
// has no digest, so a newer agent restarts nothing.
const SelfProgram = "stockman-agent"

// NodeConfig is everything that one machine should hold and run.
type NodeConfig struct {
	Format int `json:"format"`
	// Cluster is the cluster's ID. An agent serves one for its whole life.
	Cluster string `json:"cluster"`
	// Epoch orders configs. An agent refuses one older than its own.
	Epoch int64 `json:"epoch"`

	// APIPort is where the machine's own API server listens, if it has one.
	APIPort int `json:"apiPort,omitempty"`
	// Addresses are held on the loopback interface, for as long as a config lists them.
	Addresses   []string    `json:"addresses,omitempty"`
	Directories Directories `json:"directories,omitzero"`

	// Programs maps a program's name to the digest of its executable.
	Programs map[string]string `json:"programs,omitempty"`
	// Prefetch lists the digests of programs that a later config will need.
	Prefetch []string `json:"prefetch,omitempty"`
	// Modules are kernel modules to load if they are not built in.
	Modules []string `json:"modules,omitempty"`
	// Sysctls maps a path under /proc/sys to its value.
	Sysctls   map[string]string `json:"sysctls,omitempty"`
	Files     []File            `json:"files,omitempty"`
	Certs     []Cert            `json:"certs,omitempty"`
	Processes []Process         `json:"processes,omitempty"`
	Images    []Image           `json:"images,omitempty"`
	Observe   Observe           `json:"observe,omitzero"`
	// DiscardEtcd says that the machine is no member of etcd, which has formed. Any
	// data of a past membership is deleted, once its process has stopped.
	DiscardEtcd bool    `json:"discardEtcd,omitempty"`
	History     History `json:"history,omitzero"`
	Renewal     Renewal `json:"renewal,omitzero"`
	Reboot      Reboot  `json:"reboot,omitzero"`
}

// Directories are the data folders that are not in their usual places.
type Directories struct {
	Etcd       string `json:"etcd,omitempty"`
	Containerd string `json:"containerd,omitempty"`
	Kubelet    string `json:"kubelet,omitempty"`
}

// File is kept on the machine. One outside the agent's folder stands in for whatever
// was at its path, until no config names it.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
	// Mode holds its permissions. If zero, only its owner can read it.
	Mode uint32 `json:"mode,omitempty"`
}

// User is one that a process runs as.
type User struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
}

// Cert asks the machine to keep a current certificate, with a key that never
// leaves it, in one PEM file. It is no part of any process's hash.
type Cert struct {
	Path    string      `json:"path"`
	Request pki.Request `json:"request"`
	// Authority names the CA that signs it.
	Authority string `json:"authority"`
	// Trust is the path of that CA's bundle.
	Trust string `json:"trust"`
	// Signer is the path of the CA's pair. If empty, the server signs, or for a
	// renewal one of Renewal's Signers.
	Signer string `json:"signer,omitempty"`
}

// Process is a program to keep running.
type Process struct {
	Name    string   `json:"name"`
	Program string   `json:"program"`
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"`
	// Helpers are programs that it looks for on its PATH.
	Helpers []string `json:"helpers,omitempty"`
	// Reads are the paths of the Files that it reads once, as it starts.
	Reads []string `json:"reads,omitempty"`
	// Follows names another process, which follows none. This one restarts with it.
	Follows string `json:"follows,omitempty"`

	// User runs it in place of root.
	User *User `json:"user,omitempty"`

	// The fields below are no reason to restart.

	// Trial has the program parse its arguments before any process of the config is
	// touched. It must take --help.
	Trial bool `json:"trial,omitempty"`
	// FirstArgs go before Args, and matter only until the program has state.
	FirstArgs []string `json:"firstArgs,omitempty"`
	// After delays a start, for a bounded time, until this answers. That spares
	// the program its own slow retries.
	After *Endpoint `json:"after,omitempty"`
	// AfterImages likewise delays a start until the images are loaded.
	AfterImages bool `json:"afterImages,omitempty"`
	// Probe answers while the process is healthy. With none, running is enough.
	Probe *Endpoint `json:"probe,omitempty"`
}

// OfHistory reports whether p holds anything of the cluster's data, as all do but
// those that only carry bytes and run containers.
func (p Process) OfHistory() bool { return p.Name != "balancer" && p.Name != Containerd }

// Endpoint is an HTTP URL, or "unix://" and a socket's path.
type Endpoint struct {
	URL string `json:"url"`
	// Trust and Cert are the paths of a CA bundle and a client's pair.
	Trust string `json:"trust,omitempty"`
	Cert  string `json:"cert,omitempty"`
}

// Image is kept in the container runtime. It comes from an archive, or is
// assembled from one program.
type Image struct {
	Name    string `json:"name"`
	Archive string `json:"archive,omitempty"`
	Program string `json:"program,omitempty"`
}

// Observe lists what the agent watches for its reports.
type Observe struct {
	// Etcd is the machine's own member.
	Etcd *Endpoint `json:"etcd,omitempty"`
	// External is the user's etcd, on a control plane that uses one.
	External *ExternalEtcd `json:"external,omitempty"`
	// Members are the other machines' members. While one's certificate shows a later
	// history than this machine's, the machine is fenced: it runs no process that is
	// OfHistory until it is given a config of that history.
	Members []Endpoint `json:"members,omitempty"`
	// Node lists the machine's own Node.
	Node *Endpoint `json:"node,omitempty"`
	// System lists the DNS Deployment, the last system object to be applied.
	System *Endpoint `json:"system,omitempty"`
	// DNSServer is asked for DNSName, to see that it really answers.
	DNSServer string `json:"dnsServer,omitempty"`
	DNSName   string `json:"dnsName,omitempty"`
}

// Route is one port of the local balancer. A file holds a list of them.
type Route struct {
	Listen string `json:"listen"`
	// Backends are health URLs, most preferred first. Traffic goes to the host
	// and port of the first that is healthy.
	Backends []Endpoint `json:"backends"`
}

// Hash identifies the config's content, whatever its epoch.
func (c NodeConfig) Hash() string {
	c.Epoch = 0
	return Hash(c)
}

// ProcessHash covers p's own inputs and nothing else. A process restarts
// exactly when this changes.
func (c NodeConfig) ProcessHash(p Process) string {
	inputs := struct {
		Programs, Args, Env []string
		Files               []File
		Follows             string `json:",omitempty"`
		User                *User  `json:",omitempty"`
	}{User: p.User}
	if len(p.Args) > 0 { // an empty list reaches the agent as none
		inputs.Args = p.Args
	}
	if len(p.Env) > 0 {
		inputs.Env = p.Env
	}
	for _, other := range c.Processes {
		if p.Follows != "" && other.Name == p.Follows && other.Follows == "" {
			inputs.Follows = c.ProcessHash(other)
		}
	}
	for _, name := range slices.Concat([]string{p.Program}, p.Helpers) {
		inputs.Programs = append(inputs.Programs, name+"@"+c.Programs[name])
	}
	for _, f := range c.Files {
		if slices.Contains(p.Reads, f.Path) {
			inputs.Files = append(inputs.Files, f)
		}
	}
	return Hash(inputs)
}

// Blobs lists the digests that the config needs, programs first.
func (c NodeConfig) Blobs() []string {
	digests := slices.Clone(c.Prefetch)
	for _, digest := range c.Programs {
		digests = append(digests, digest)
	}
	slices.Sort(digests)
	digests = slices.Compact(digests)
	for _, image := range c.Images {
		if image.Archive != "" && !slices.Contains(digests, image.Archive) {
			digests = append(digests, image.Archive)
		}
	}
	return digests
}

// Hash is a short digest of plain data's JSON form.
func Hash(v any) string {
	sum := sha256.New()
	if err := json.NewEncoder(unended{sum}).Encode(v); err != nil {
		panic(err)
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// unended drops the newline by which an Encoder differs from JSON. That would copy the text.
type unended struct{ hash.Hash }

func (u unended) Write(text []byte) (int, error) {
	_, err := u.Hash.Write(bytes.TrimSuffix(text, []byte("\n")))
	return len(text), err
}

// JSON encodes plain data, which cannot fail.
func JSON(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
