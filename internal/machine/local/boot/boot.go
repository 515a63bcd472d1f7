// Package boot is the part of a local machine that runs in its own program:
// PID 1, and the way in for commands. It is linked into the agent, so it
// imports little.
package boot

const (
	// Subcommand is the first argument with which a program must call Main.
	Subcommand = "local-init"
	// AgentPath is where a machine sees its program.
	AgentPath = "/usr/local/bin/stockman-agent"
	// LogPath holds the agent's output. When it is full it is renamed with the
	// suffix ".1", replacing the one before.
	LogPath = "/var/log/stockman-agent.log"
	// MarkerPath exists only in a local machine, which shares its host's kernel.
	MarkerPath = "/run/stockman-local-machine"
	// SearchPath is the PATH of every process in a machine.
	SearchPath = "/var/lib/stockman-agent/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Environment returns the variables with which a machine's processes start.
func Environment() []string { return []string{"PATH=" + SearchPath, "HOME=/root"} }
