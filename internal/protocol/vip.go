package protocol

// The Lease by which control-plane machines choose the holder of the virtual IP.
const (
	VirtualIPNamespace = "kube-system"
	VirtualIPLease     = "stockman-virtual-ip"
)

// VirtualIPConfig is the file that the VirtualIP process reads as it starts.
type VirtualIPConfig struct {
	Format int `json:"format"`
	// Address is put on the interface that has NodeAddress.
	Address     string `json:"address"`
	NodeAddress string `json:"nodeAddress"`
	// Holder is this machine's name in the Lease. No other machine has it.
	Holder string `json:"holder"`
	// API is the machine's own API server.
	API Endpoint `json:"api"`
	// Others is the path of a JSON list of the other API servers' URLs. It is read
	// when needed, so that a change of control planes restarts nothing.
	Others string `json:"others"`
	// Health is the host and port on which the process answers its probe.
	Health string `json:"health"`
}
