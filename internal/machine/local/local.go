// Package local runs machines made of Linux namespaces on this host.
//
// Each machine has its own root, processes, network and cgroup, and shares the
// host's kernel: it is a real node, and no security boundary. Machines outlive
// the process that started them. All that is known about them is in one folder
// and in the kernel, so any process may open the same folder and act on them.
package local

// Options are a Host's settings. Network and Start apply them; the other
// methods do not look at them.
type Options struct {
	// NAT lets machines reach whatever the host can. Without it they reach only
	// each other and the host's address on their bridge.
	NAT bool
}

// Spec describes a machine. A change takes effect at its next boot.
type Spec struct {
	// ID is unique within the Host and usable as a file name.
	ID       string
	Hostname string
	// Program is the host path of a program that calls boot.Main when its first
	// argument is boot.Subcommand. The machine keeps it running with Args.
	Program string
	Args    []string
	// Init, if set, is the command of PID 1, starting with an absolute path.
	// Program then only builds the machine and is not in it, and Stop cuts the
	// machine's power.
	Init []string
	// Favoured machines get more of the CPU than others, when it is short.
	Favoured bool
	// Files are written at these paths inside on each boot, with mode 0600.
	Files map[string][]byte
	// ReadOnly maps a path inside to the host folder that is shown there.
	ReadOnly map[string]string
}
