package model

import (
	"errors"
	"slices"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// Flags that break any program which is given them as an extra argument.
const (
	// Poison makes it exit as it starts.
	Poison = "poison"
	// Unknown does too, and is refused in a trial.
	Unknown = "unknown"
	// Hang lets it run, but never work.
	Hang = "hang"
)

const (
	// awaitLimit is how long a start waits for what the process stands on.
	awaitLimit = 60
	// etcdPatience is how long a new API server does without etcd before it exits.
	etcdPatience = 20
	// As in the real supervisor, a process is Failing from its second exit in a
	// row until it has been healthy for a while.
	failingAfter = 2
	steadyAfter  = 5
)

// process is one program with one hash, from when it is wanted until it has gone.
type process struct {
	name, hash string
	// of is the config that it was started from.
	of   *config
	args []string
	// since is when it last started or exited. A start is tried from startAt on,
	// gets it working from warmAt on, and a stop ends it at stopAt.
	since, startAt, warmAt, stopAt int
	running, hangs                 bool
	// fatal is why this start will end in an exit.
	fatal error
	exits int
	cause string
	// healthyFor counts the ticks in a row in which it has worked, and probed is
	// what its agent last saw of that, if it has looked.
	healthyFor             int
	worked, probed, looked bool
	// registered is set once a kubelet has made its Node, which it does only once.
	registered bool
	// minor is that of its Kubernetes, once it has been asked for.
	minor int
}

func (p *process) reported() (protocol.ProcessState, string) {
	switch {
	case p.exits >= failingAfter:
		return protocol.Failing, p.cause
	case !p.running:
		return protocol.Waiting, ""
	case !p.probed && p.looked:
		return protocol.Starting, "no answer"
	case !p.probed:
		return protocol.Starting, ""
	}
	return protocol.Ready, ""
}

func (m *machine) process(name string) *process {
	for _, p := range m.processes {
		if p.name == name {
			return p
		}
	}
	return nil
}

// ready reports whether a process truly works.
func (m *machine) ready(name string) bool {
	p := m.process(name)
	return p != nil && p.healthyFor > 0
}

// up reports whether a process does its own part, whatever it stands on.
func (w *World) up(p *process) bool {
	return p != nil && p.running && p.stopAt == 0 && p.fatal == nil && !p.hangs && w.tick >= p.warmAt
}

// supervise stops the processes whose hash is no longer wanted, and starts the
// wanted ones once their predecessors have gone. Unless the machine is on its config's
// history, none that is of a history is wanted.
func (w *World) supervise(m *machine, onHistory bool) {
	barred := func(name string) bool { return !onHistory && protocol.Process{Name: name}.OfHistory() }
	m.processes = slices.DeleteFunc(m.processes, func(p *process) bool {
		if p.stopAt == 0 && (p.of != m.applied && m.applied.process(p.name) != p.hash || barred(p.name)) {
			p.stopAt, p.healthyFor = w.tick+w.within(3), 0
		}
		return p.stopAt != 0 && (!p.running || w.tick >= p.stopAt)
	})
	for i := range m.applied.Processes {
		wanted := &m.applied.Processes[i]
		p := m.process(wanted.Name)
		if barred(wanted.Name) {
			continue
		} else if p == nil {
			p = &process{name: wanted.Name, hash: m.applied.hashes[i], of: m.applied, args: wanted.Args, since: w.tick}
			m.processes = append(m.processes, p)
		}
		if !p.running && w.tick >= p.startAt && (wanted.After == nil || w.supported(m, p.name) || w.tick >= p.since+awaitLimit) {
			w.start(m, p, wanted)
		}
		if !p.probed || (w.tick+m.serial)%pollEvery == 0 {
			p.probed, p.looked = p.healthyFor > 0, true
		}
		if p.healthyFor >= steadyAfter {
			p.exits = 0
		}
	}
}

func (w *World) start(m *machine, p *process, wanted *protocol.Process) {
	p.running, p.worked, p.fatal, p.since, p.warmAt = true, false, nil, w.tick, w.tick+w.within(3)
	_, p.hangs = flag(wanted.Args, Hang)
	if _, poisoned := flag(wanted.Args, Poison); poisoned {
		p.fatal = errors.New("unknown flag: --" + Poison)
	} else if _, unknown := flag(wanted.Args, Unknown); unknown {
		p.fatal = errUnknownFlag
	} else if p.name == protocol.APIServer && w.serveFromExternal(m, p) {
		p.fatal = errors.New("the external etcd cannot be used")
	} else if p.name == protocol.Etcd && m.member == nil {
		p.fatal = w.bootstrap(m, slices.Concat(wanted.FirstArgs, wanted.Args))
	}
}

var errUnknownFlag = errors.New("unknown flag: --" + Unknown)

// try is an agent's trial of a config's arguments, which needs the program at hand.
func (w *World) try(m *machine, c *config) *protocol.Refusal {
	for i, p := range c.Processes {
		arrives, sent := m.blobs[c.Programs[p.Program]]
		if _, unknown := flag(p.Args, Unknown); unknown && p.Trial && sent && arrives <= w.tick && m.held.process(p.Name) != c.hashes[i] {
			return &protocol.Refusal{Process: p.Name, Hash: c.hashes[i], Problem: errUnknownFlag.Error()}
		}
	}
	return nil
}

func flag(args []string, name string) (value string, given bool) {
	prefix := "--" + name + "="
	for _, arg := range slices.Backward(args) {
		if value, given = strings.CutPrefix(arg, prefix); given {
			return value, true
		}
	}
	return "", false
}

// runProcesses is one tick of a machine's processes, which need no agent.
func (w *World) runProcesses(m *machine) {
	for _, p := range m.processes {
		switch {
		case !p.running || p.stopAt != 0 || w.tick < p.warmAt:
		case p.fatal != nil:
			w.exit(p, p.fatal.Error())
		case p.name == protocol.Etcd && m.member.removed:
			w.exit(p, "the member has been permanently removed from the cluster")
		case p.name == protocol.APIServer && !p.worked && !w.supported(m, p.name) && w.tick >= p.since+etcdPatience:
			w.exit(p, "cannot reach etcd")
		// Of the programs that call the API, none but it fails its probe without what it calls.
		case w.up(p) && (w.supported(m, p.name) || p.name == protocol.Kubelet || p.worked && p.name != protocol.Etcd && p.name != protocol.APIServer):
			p.healthyFor, p.worked = p.healthyFor+1, true
		default:
			p.healthyFor = 0
		}
	}
	if !w.reaches(m, protocol.APIServer) {
		return
	}
	if kubelet := m.process(protocol.Kubelet); m.ready(protocol.Kubelet) && !kubelet.registered {
		if kubelet.registered = true; w.nodes[m.NodeName] == nil {
			w.nodes[m.NodeName] = &node{}
		}
	}
	if n := w.nodes[m.NodeName]; n != nil {
		n.ready = m.ready(protocol.Kubelet) && m.ready(protocol.Containerd) && !w.lacksNetwork()
	}
}

func (w *World) lacksNetwork() bool { return w.noAddons && w.spec.Network.Backend == v1.BackendNone }

// servesServices reports whether a machine can reach a pod through a Service.
func (w *World) servesServices(m *machine) bool {
	return !w.lacksNetwork() && (m.ready(protocol.Proxy) || !w.noAddons && w.spec.Network.KubeProxyMode == v1.KubeProxyNone)
}

func (w *World) exit(p *process, cause string) {
	p.running, p.probed, p.healthyFor, p.cause, p.since = false, false, 0, cause, w.tick
	p.exits++
	p.startAt = w.tick + min(p.exits, 10)
}

// supported reports whether what a process stands on works.
func (w *World) supported(m *machine, process string) bool {
	switch process {
	case protocol.Etcd:
		return m.member != nil && !m.member.learner && w.hasQuorum(m.member.of)
	case protocol.APIServer:
		if e := w.externalOf(m.process(process)); e != nil {
			return !e.down
		}
		return w.reaches(m, protocol.Etcd)
	case "kube-controller-manager", "kube-scheduler":
		return m.ready(protocol.APIServer)
	case "balancer", render.DNSCache, protocol.Containerd:
		return true
	}
	return w.reaches(m, protocol.APIServer)
}

// reaches reports whether m's balancer leads to a working etcd or API server.
func (w *World) reaches(m *machine, service string) bool {
	port := 2379
	if service == protocol.APIServer {
		port = w.spec.API.Port()
	}
	return m.ready("balancer") && slices.ContainsFunc(w.machines, func(server *machine) bool {
		return server.ready(service) && slices.Contains(m.applied.backends, backend{server.host.Address, port})
	})
}
