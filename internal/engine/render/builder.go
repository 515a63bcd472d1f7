// Package render turns a cluster's spec and record into each machine's config,
// and into the objects that Stockman keeps in the cluster. It is pure.
//
// A change here that alters a process's hash would restart every cluster when
// Stockman is upgraded. Such a change needs a new Revision, and must apply only
// to pins of that revision. Golden hashes guard this.
package render

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Revision is the revision of these rules that new clusters are pinned to.
const Revision = 1

const loopback = "127.0.0.1"

// builder collects one machine's config.
type builder struct {
	config protocol.NodeConfig
	// etc and certs are the folders in dir, each with its last slash.
	dir, etc, certs string
	keys            map[engine.KeyUse]engine.Ring
	programs        engine.Programs
	rounds          map[v1.Service]int
	// signs lists the CAs whose keys the machine holds.
	signs []engine.KeyUse
	// dynamic lists the files that programs reread. alsoReads holds, by process, those that
	// no flag names.
	dynamic   []string
	alsoReads map[string][]string
	// profile holds, by process, the flags that hardening adds.
	profile map[string]flags
}

func newBuilder(record *engine.Record, dir, arch string) *builder {
	config := Empty(record)
	programs := record.Pinned.Programs[arch]
	config.Programs = make(map[string]string, len(programs))
	return &builder{config: config, dir: dir, etc: path.Join(dir, "etc") + "/", certs: path.Join(dir, "certs") + "/", keys: record.Keys, rounds: record.Rounds, programs: programs}
}

// Empty is the config of a machine that should run nothing.
func Empty(record *engine.Record) protocol.NodeConfig {
	return protocol.NodeConfig{Format: protocol.ConfigFormat, Cluster: record.ID}
}

// file adds a file in the agent's folder, once, and returns its path.
func (b *builder) file(name string, content []byte) string {
	return b.put(protocol.File{Path: b.etc + name, Content: content})
}

// lazyFile is file for one that is asked for many times.
func (b *builder) lazyFile(name string, content func() []byte) string {
	for i := range b.config.Files {
		if held := b.config.Files[i].Path; len(held) == len(b.etc)+len(name) && held[len(b.etc):] == name && held[:len(b.etc)] == b.etc {
			return held
		}
	}
	return b.file(name, content())
}

// put adds a file unless its path is taken, and returns that. Files are kept in order of
// path, since a process's hash covers their order, which must not depend on what else
// the machine runs.
func (b *builder) put(f protocol.File) string {
	if at, found := slices.BinarySearchFunc(b.config.Files, f.Path, func(f protocol.File, p string) int { return cmp.Compare(f.Path, p) }); !found {
		b.config.Files = slices.Insert(b.config.Files, at, f)
	}
	return f.Path
}

// reserve makes room for so many files, certificates and processes.
func (b *builder) reserve(files, certs, processes int) {
	c := &b.config
	c.Files, c.Certs, c.Processes = slices.Grow(c.Files, files), slices.Grow(c.Certs, certs), slices.Grow(c.Processes, processes)
}

// trust adds a ring's certificates.
func (b *builder) trust(use engine.KeyUse) string {
	return b.lazyFile(string(use)+".crt", func() []byte { return b.keys[use].Bundle() })
}

// signer adds a ring's active pair.
func (b *builder) signer(use engine.KeyUse) string {
	return b.lazyFile(string(use)+".signer", func() []byte { return b.keys[use].Active().PEM() })
}

// cert adds a certificate, once, and returns the path of its pair.
func (b *builder) cert(name string, use engine.KeyUse, request pki.Request) string {
	cert := protocol.Cert{Path: b.certPath(name), Request: request, Authority: string(use)}
	for i := range b.config.Certs {
		if b.config.Certs[i].Path == cert.Path {
			return cert.Path
		}
	}
	cert.Request.Life, cert.Request.Round, cert.Trust = pki.Year, b.rounds[ServiceOf(name)], b.trust(use)
	if slices.Contains(b.signs, use) {
		cert.Signer = b.signer(use)
	}
	b.config.Certs = append(b.config.Certs, cert)
	return cert.Path
}

func (b *builder) certPath(name string) string { return b.certs + name + ".pem" }

// kubeconfig adds a kubeconfig that names its certificate by path, so that a
// renewal changes no file.
func (b *builder) kubeconfig(name, server, cert string) string {
	return b.lazyFile(name+".kubeconfig", func() []byte { return kubeconfig(name, server, b.trust(engine.ClusterCA), cert) })
}

func kubeconfig(name, server, trust, cert string) []byte {
	type cluster struct {
		Server string `json:"server"`
		CA     string `json:"certificate-authority"`
	}
	type user struct {
		Cert string `json:"client-certificate"`
		Key  string `json:"client-key"`
	}
	type context struct {
		Cluster string `json:"cluster"`
		User    string `json:"user"`
	}
	type named struct {
		Name    string  `json:"name"`
		Cluster cluster `json:"cluster,omitzero"`
		User    user    `json:"user,omitzero"`
		Context context `json:"context,omitzero"`
	}
	return protocol.JSON(struct {
		header
		Current  string  `json:"current-context"`
		Clusters []named `json:"clusters"`
		Users    []named `json:"users"`
		Contexts []named `json:"contexts"`
	}{
		header{"v1", "Config"}, name,
		[]named{{Name: name, Cluster: cluster{server, trust}}},
		[]named{{Name: name, User: user{cert, cert}}},
		[]named{{Name: name, Context: context{name, name}}},
	})
}

// header opens a Kubernetes config file. Such files have types of their own
// here, since upstream's would change their bytes as the library moves on.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// flags maps a flag's name to its value.
type flags map[string]string

// run adds a process. The user's flags replace ours. Every file that a flag names
// counts as read at start, unless the user says otherwise.
func (b *builder) run(p protocol.Process, ours flags, theirs v1.Component) {
	if p.Program == "" {
		p.Program = p.Name
	}
	profile := b.profile[p.Name]
	names := make([]string, 0, len(ours)+len(profile)+len(theirs.ExtraArgs)+len(theirs.RepeatedArgs))
	for _, single := range []flags{ours, profile, theirs.ExtraArgs} {
		for name := range single {
			names = append(names, name)
		}
	}
	names = slices.AppendSeq(names, maps.Keys(theirs.RepeatedArgs))
	slices.Sort(names)
	p.Args = slices.Grow(p.Args, len(names))
	give := func(name, value string) {
		if p.Args = append(p.Args, "--"+name+"="+value); b.holds(value) && !slices.Contains(b.dynamic, value) {
			p.Reads = append(p.Reads, value)
		}
	}
	for _, name := range slices.Compact(names) {
		if values, repeated := theirs.RepeatedArgs[name]; repeated {
			for _, value := range values {
				give(name, value)
			}
		} else if value, given := theirs.ExtraArgs[name]; given {
			give(name, value)
		} else if value, given := profile[name]; given {
			give(name, value)
		} else {
			give(name, ours[name])
		}
	}
	for _, variable := range theirs.Env {
		p.Env = append(p.Env, variable.Name+"="+variable.Value)
	}
	p.Reads = append(p.Reads, b.alsoReads[p.Name]...)
	p.Trial = len(theirs.ExtraArgs)+len(theirs.RepeatedArgs) > 0
	b.need(p.Program)
	b.need(p.Helpers...)
	b.config.Processes = append(b.config.Processes, p)
}

func (b *builder) holds(path string) bool {
	return slices.ContainsFunc(b.config.Files, func(f protocol.File) bool { return f.Path == path })
}

// need adds those of the named programs that the release has.
func (b *builder) need(names ...string) {
	for _, name := range names {
		if digest, ok := b.programs[name]; ok {
			b.config.Programs[name] = digest
		}
	}
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func https(host string, port int) string { return "https://" + hostPort(host, port) }
