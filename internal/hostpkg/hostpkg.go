// Package hostpkg finds the programs that a node takes from its host, and
// installs those that are missing. It is linked into the agent, so it imports
// only the standard library.
package hostpkg

import (
	"os"
	"path/filepath"
	"slices"
)

// requirement is a program, and the package that has it for each manager.
type requirement struct{ program, apt, dnf, zypper string }

var (
	programs = []requirement{
		{"runc", "runc", "runc", "runc"},
		{"nft", "nftables", "nftables", "nftables"},
		{"iptables", "iptables", "iptables-nft", "iptables"},
		{"nsenter", "util-linux", "util-linux", "util-linux"},
		{"mount", "mount", "util-linux", "util-linux"},
		{"umount", "mount", "util-linux", "util-linux"},
	}
	// conntrack is run by kube-proxy up to v1.31. It is installed along with others,
	// but never counts as missing.
	conntrack = requirement{"conntrack", "conntrack", "conntrack-tools", "conntrack-tools"}
	// programDirs stands in for PATH, because a node does not inherit the user's.
	programDirs = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

	plugins    = []string{"bridge", "host-local", "portmap", "loopback"}
	pluginDirs = []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"}
	cni        = requirement{"the CNI plugins", "containernetworking-plugins", "containernetworking-plugins", "cni-plugins"}
)

// System is a host whose files are under Root.
type System struct {
	Root string
	// Privileged is true if packages can be installed.
	Privileged bool
}

func thisSystem() System { return System{Root: "/", Privileged: os.Geteuid() == 0} }

// Missing names the programs that a node needs and the system's folders lack.
func Missing() []string { return programNames(thisSystem().missing()) }

// CNIDir returns the first of the usual folders that has every CNI plugin that
// a node needs.
func CNIDir() (string, bool) { return thisSystem().cniDir() }

func (s System) missing() []requirement {
	var missing []requirement
	for _, r := range programs {
		if !s.hasProgram(r) {
			missing = append(missing, r)
		}
	}
	if _, ok := s.cniDir(); !ok {
		missing = append(missing, cni)
	}
	return missing
}

func (s System) cniDir() (string, bool) {
	for _, dir := range pluginDirs {
		if !slices.ContainsFunc(plugins, func(plugin string) bool { return !s.has(dir, plugin) }) {
			return dir, true
		}
	}
	return "", false
}

func (s System) hasProgram(r requirement) bool {
	return slices.ContainsFunc(programDirs, func(dir string) bool { return s.has(dir, r.program) })
}

func (s System) has(dir, program string) bool {
	info, err := os.Stat(filepath.Join(s.Root, dir, program))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func programNames(list []requirement) []string {
	var names []string
	for _, r := range list {
		names = append(names, r.program)
	}
	return names
}
