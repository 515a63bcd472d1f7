package v1

// Keys of the Secret that an SSH login names.
const (
	// SSHPrivateKey holds the private key.
	SSHPrivateKey = "ssh-privatekey"
	// SSHPassphrase opens the key, if it needs that.
	SSHPassphrase = "passphrase"
	// SSHCertificate holds an OpenSSH certificate for the key, if it has one.
	SSHCertificate = "ssh-certificate"
)

// SSHPool lists hosts that exist already.
type SSHPool struct {
	SSHLogin     `json:",inline"`
	HostSettings `json:",inline"`

	// Bastion is a host through which the others are reached.
	// +optional
	Bastion *SSHBastion `json:"bastion,omitempty"`

	// Hosts are the pool's machines.
	// +listType=map
	// +listMapKey=address
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	Hosts []SSHHost `json:"hosts"`
}

// SSHMachine is a host that exists already.
type SSHMachine struct {
	SSHLogin     `json:",inline"`
	SSHAddress   `json:",inline"`
	HostSettings `json:",inline"`

	// Bastion is a host through which this one is reached.
	// +optional
	Bastion *SSHBastion `json:"bastion,omitempty"`
}

// Machine is the source of the Machine for one of the pool's hosts.
func (p *SSHPool) Machine(host *SSHHost) *SSHMachine {
	return &SSHMachine{SSHLogin: p.SSHLogin, SSHAddress: host.SSHAddress, HostSettings: p.HostSettings, Bastion: p.Bastion}
}

// SSHLogin is how to sign in to a host.
type SSHLogin struct {
	// User is the account to sign in as. Any but root needs sudo with no password.
	// +kubebuilder:default=root
	// +kubebuilder:validation:MaxLength=64
	// +optional
	User string `json:"user,omitempty"`

	// KeySecretRef names a Secret in the same namespace that holds the private
	// key under ssh-privatekey and, if need be, passphrase and ssh-certificate.
	// +optional
	KeySecretRef *SecretRef `json:"keySecretRef,omitempty"`

	// UseAgent signs in with the server's SSH agent, if its operator allows that.
	// +optional
	UseAgent bool `json:"useAgent,omitempty"`
}

// SSHBastion is a host through which others are reached. With no key and no
// agent of its own, it takes theirs.
type SSHBastion struct {
	SSHLogin    `json:",inline"`
	SSHEndpoint `json:",inline"`
}

// SSHHost is one host of an SSH pool.
type SSHHost struct {
	Host       `json:",inline"`
	SSHAddress `json:",inline"`
}

// SSHEndpoint is an SSH server.
type SSHEndpoint struct {
	// Address is the host's IP address or DNS name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Address string `json:"address"`

	// Port is the SSH port; 22 if omitted.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// HostKey is the host's public key, as in "ssh-ed25519 AAAA...", or its
	// fingerprint, as in "SHA256:...". Omitted, the first key that it shows is
	// recorded, and no other is accepted.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	HostKey string `json:"hostKey,omitempty"`
}

// SSHAddress is where a node's host is reached.
type SSHAddress struct {
	SSHEndpoint `json:",inline"`

	// InternalAddress is the IP address that other nodes use, if it differs.
	// +kubebuilder:validation:MaxLength=45
	// +optional
	InternalAddress string `json:"internalAddress,omitempty"`
}

// SSHStatus is what has been learnt of a host over SSH.
type SSHStatus struct {
	// HostKey is the key that the host first showed, or the last that matched
	// the spec's hostKey.
	// +optional
	HostKey string `json:"hostKey,omitempty"`

	// Endpoint is the address and port at which it showed that key.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// InstallAttempted is set before anything is put on the host. Until then the
	// Machine can be removed without reaching it.
	// +optional
	InstallAttempted bool `json:"installAttempted,omitempty"`
}
