package render

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Ports on a machine, beside the API's and the peer port.
const (
	etcdPort              = 2379
	balancedEtcdPort      = 2378
	balancedAPIPort       = 6444
	controllerManagerPort = 10257
	schedulerPort         = 10259
	kubeletHealthPort     = 10248
	proxyHealthPort       = 10256
	flannelHealthPort     = 10247
	virtualIPHealthPort   = 10246
)

// node renders one machine of a cluster.
type node struct {
	*builder
	spec    *v1.SelfManaged
	secrets engine.Secrets
	// settings are the spec's, with the overrides that pick this machine.
	settings v1.MachineSettings
	record   *engine.Record
	machine  *engine.Machine
	host     protocol.Host
	minor    uint
	// ranks and readiness hold what route and apiReady have worked out.
	ranks     map[string]string
	readiness map[int]*protocol.Endpoint
}

// Node renders the config of a machine whose link is up. Its epoch is zero.
func Node(spec *v1.SelfManaged, secrets engine.Secrets, record *engine.Record, m *engine.Machine) protocol.NodeConfig {
	host := m.Report.Host
	n := node{
		builder: newBuilder(record, host.Dir, host.Arch), spec: spec, secrets: secrets, settings: SettingsOf(spec, m), record: record, machine: m, host: host,
		minor: version.MustParseGeneric(record.Pinned.Version).Minor(), ranks: map[string]string{}, readiness: map[int]*protocol.Endpoint{},
	}
	// A machine that is giving up a role keeps it until the record lets it go.
	controlPlane, members := m.Roles.Has(v1.RoleControlPlane) || engine.Has(record.APIs, m.ID), n.members()
	member := engine.Has(members, m.ID)
	n.config.DiscardEtcd = record.Formed && !member
	n.followUpgrade(controlPlane)
	switch {
	case controlPlane:
		n.signs = engine.Authorities
		n.reserve(24, 20, 10)
	case member || m.Roles.Has(v1.RoleEtcd):
		n.signs = []engine.KeyUse{engine.EtcdCA}
		n.reserve(12, 8, 6)
	default:
		n.reserve(10, 4, 5)
	}

	n.userFiles()
	n.hardenFlags()
	n.directories()

	// The order is that of cause and effect, in which waits are reported.
	if member {
		n.etcd(members)
	}
	routes := []protocol.Route{n.route(balancedAPIPort, record.APIs, n.spec.API.Port(), *n.apiReady(n.spec.API.Port()))}
	if controlPlane {
		routes = slices.Concat(routes, n.controlPlane(), n.metricsRoutes())
	}
	n.balancer(routes)
	n.containerd()
	n.kubelet()
	n.refreshTokens()
	n.proxy()
	n.flannel()
	n.dnsCache()
	if controlPlane {
		n.metricsServer()
	}
	if controlPlane && spec.API.VirtualIP != "" {
		n.virtualIP()
	}
	n.renewal(controlPlane)
	n.roll()
	n.restartGeneration()
	n.history()
	n.hardenKernel()
	return n.config
}

// followUpgrade has the machine fetch the next version's programs before any is
// needed, and lets control planes run theirs ahead of the nodes.
func (n *node) followUpgrade(controlPlane bool) {
	servers, next := []string{protocol.APIServer, "kube-controller-manager", "kube-scheduler"}, []string{protocol.Kubelet, protocol.Proxy}
	if c := n.record.Operation; c.Running() && c.Type == engine.Upgrade && c.To.Version != n.record.Pinned.Version {
		if controlPlane {
			next = append(next, servers...)
		}
		for _, name := range next {
			if digest := c.To.Programs[n.host.Arch][name]; digest != "" {
				n.config.Prefetch = append(n.config.Prefetch, digest)
			}
		}
	}
	if ahead := n.record.Ahead; ahead != nil && ahead.Programs[n.host.Arch] != nil {
		n.programs = maps.Clone(n.programs)
		for _, name := range servers {
			n.programs[name] = ahead.Programs[n.host.Arch][name]
		}
	}
}

// balancer runs the local balancer. It rereads its file, so a change of members
// or control planes restarts nothing.
func (n *node) balancer(routes []protocol.Route) {
	n.config.Processes = slices.Insert(n.config.Processes, 0, protocol.Process{
		Name: "balancer", Program: protocol.SelfProgram,
		Args: []string{"balance", n.file("balancer.json", protocol.JSON(routes))},
	})
}

// route balances over peers, preferring this machine and then, to spread the
// load, in an order of the machine's own.
func (n *node) route(listen int, peers []engine.Peer, port int, health protocol.Endpoint) protocol.Route {
	rank := func(p engine.Peer) string {
		if p.ID == n.machine.ID {
			return ""
		} else if n.ranks[p.Name] == "" {
			n.ranks[p.Name] = protocol.Hash(n.machine.Name + "/" + p.Name)
		}
		return n.ranks[p.Name]
	}
	route := protocol.Route{Listen: hostPort(loopback, listen)}
	for _, peer := range slices.SortedFunc(slices.Values(peers), func(a, b engine.Peer) int { return cmp.Compare(rank(a), rank(b)) }) {
		health.URL = https(peer.Address, port) + "/readyz"
		route.Backends = append(route.Backends, health)
	}
	return route
}

// client adds a certificate and a kubeconfig for a program that calls the API.
func (n *node) client(name string, port int, request pki.Request) (kubeconfig, cert string) {
	request.Client = true
	cert = n.cert(name, engine.ClusterCA, request)
	return n.kubeconfig(name, https(loopback, port), cert), cert
}

// apiReady answers once the API on a local port does. It asks as the kubelet,
// since a hardened API server answers nobody anonymous.
func (n *node) apiReady(port int) *protocol.Endpoint {
	if n.readiness[port] == nil {
		_, cert := n.client(protocol.Kubelet, balancedAPIPort, n.nodeIdentity())
		n.readiness[port] = &protocol.Endpoint{URL: https(loopback, port) + "/readyz", Trust: n.trust(engine.ClusterCA), Cert: cert}
	}
	return n.readiness[port]
}

// Marks are the labels and taints that a machine gives its Node, whatever its cluster's spec.
func Marks(m *engine.Machine) v1.NodeMarks {
	marks := v1.NodeMarks{Labels: map[string]string{}, Taints: slices.Clone(m.Marks.Taints)}
	const prefix = protocol.RoleLabelPrefix
	for _, role := range m.Roles {
		marks.Labels[prefix+string(role)] = "true"
	}
	maps.Copy(marks.Labels, m.Marks.Labels)
	marks.Labels[protocol.MachineLabel] = m.ID
	if !m.Roles.Has(v1.RoleWorker) {
		taint := v1.Taint{Key: prefix + string(v1.RoleEtcd), Effect: corev1.TaintEffectNoExecute}
		if m.Roles.Has(v1.RoleControlPlane) {
			taint = v1.Taint{Key: prefix + string(v1.RoleControlPlane), Effect: corev1.TaintEffectNoSchedule}
		}
		if !slices.ContainsFunc(marks.Taints, taint.Matches) {
			marks.Taints = append(marks.Taints, taint)
		}
	}
	return marks
}
