package engine

import (
	"reflect"

	"stockman.dev/stockman/internal/protocol"
)

// Hashed is a config whose hashes are worked out once, since they cost as much as
// rendering it. It is not safe for concurrent use.
type Hashed struct {
	config    protocol.NodeConfig
	hash      string
	processes []string
}

// NewHashed takes over a config, and drops its epoch.
func NewHashed(config protocol.NodeConfig) *Hashed {
	config.Epoch = 0
	return &Hashed{config: config, hash: config.Hash()}
}

// Config must not be changed.
func (h *Hashed) Config() *protocol.NodeConfig { return &h.config }

// Hash is the config's.
func (h *Hashed) Hash() string { return h.hash }

// ProcessHashes are in the order of the config's processes, and must not be changed.
func (h *Hashed) ProcessHashes() []string {
	if h.processes == nil {
		h.processes = make([]string, len(h.config.Processes))
		for i, process := range h.config.Processes {
			h.processes[i] = h.config.ProcessHash(process)
		}
	}
	return h.processes
}

// Configure returns the work of handing out the config under an epoch.
func (h *Hashed) Configure(epoch int64) Configure {
	h.ProcessHashes() // so that two such works are equal whatever was asked before
	work := Configure{Config: h.config, from: h}
	work.Config.Epoch = epoch
	return work
}

// Hashed returns the config with its hashes, which are worked out anew if it has been altered.
func (c Configure) Hashed() *Hashed {
	if c.Config.Epoch = 0; c.from != nil && reflect.DeepEqual(&c.Config, &c.from.config) {
		return c.from
	}
	return NewHashed(c.Config)
}
