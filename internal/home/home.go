// Package home is the layout of the server's state folder, which the server and
// the command line share.
package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"

	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/statefile"
)

// Dir is a state folder, as an absolute path.
type Dir string

// RootDefault is root's state folder when $STOCKMAN_HOME is not set.
const RootDefault Dir = "/var/lib/stockman"

// Find returns $STOCKMAN_HOME, or the user's default.
func Find() (Dir, error) {
	if dir := os.Getenv("STOCKMAN_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Dir(dir), err
	}
	if os.Geteuid() == 0 {
		return RootDefault, nil
	}
	user, err := os.UserHomeDir()
	return Dir(filepath.Join(user, ".local", "state", "stockman")), err
}

// SudoHint is a clause for a user who finds nothing in their own default folder
// while root has one. It is empty for anyone else.
func (d Dir) SudoHint() string {
	if _, err := os.Stat(string(RootDefault)); err != nil || d == RootDefault || os.Getenv("STOCKMAN_HOME") != "" {
		return ""
	}
	return "but root has a state folder: run this with sudo"
}

// explain says what to do about an error that came of reading the folder.
func (d Dir) explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s belongs to another user: run this with sudo", d)
	}
	return err
}

func (d Dir) join(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// Store is the embedded store's folder.
func (d Dir) Store() string { return d.join("store") }

// Kubeconfig is the administrator's, for Stockman's own API.
func (d Dir) Kubeconfig() string { return d.join("store", "etc", "admin.kubeconfig") }

// Blobs holds programs and images.
func (d Dir) Blobs() blob.Dir { return blob.Dir(d.join("blobs")) }

// Machines holds the local machines.
func (d Dir) Machines() string { return d.join("machines") }

// Log is where a server that "up" started writes.
func (d Dir) Log() string { return d.join("server.log") }

// KubectlCache is for the built-in kubectl.
func (d Dir) KubectlCache() string { return d.join("kubectl-cache") }

// Logins holds the command line's credentials for remote servers.
func (d Dir) Logins() string { return d.join("logins.json") }

func (d Dir) settings() string { return d.join("server.json") }

func (d Dir) marker() string { return d.join("stockman.json") }

// Restoring is a file that is there from the start of a restore until it has succeeded.
func (d Dir) Restoring() string { return d.join("store", "restoring") }

// layout is the marker's content: the version of the folder as a whole.
type layout struct {
	Format int `json:"format"`
}

const layoutFormat = 1

// AuditLog is the newest file of the audit log. The older ones are beside it.
func (d Dir) AuditLog() string { return filepath.Join(d.join("audit"), "audit.log") }

// Claimed reports whether a server has ever made the folder its own.
func (d Dir) Claimed() (bool, error) {
	err := statefile.Load(d.marker(), layoutFormat, &layout{})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, d.explain(err)
}

// Claim marks the folder as a server's. It refuses one where somebody else's
// files have our names, since a purge would delete those.
func (d Dir) Claim() error {
	if claimed, err := d.Claimed(); claimed || err != nil {
		return err
	}
	for _, path := range []string{d.Store(), string(d.Blobs()), d.Machines(), d.KubectlCache(), filepath.Dir(d.AuditLog()), d.settings()} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is not Stockman's: set STOCKMAN_HOME to an empty folder", path)
		}
	}
	return d.explain(statefile.Save(d.marker(), layout{layoutFormat}))
}

// Erase deletes what Stockman put in the folder, and the folder if that leaves
// it empty. The user may have named one that holds other things.
func (d Dir) Erase() error {
	var errs []error
	for _, path := range []string{d.Store(), string(d.Blobs()), d.KubectlCache(), filepath.Dir(d.AuditLog()), d.Log(), d.Log() + ".1", d.settings(), d.join(statefile.LockFile), d.marker()} {
		errs = append(errs, os.RemoveAll(path))
	}
	_ = os.Remove(string(d))
	return errors.Join(errs...)
}

const settingsFormat = 1

// Settings are those that the server last started with. The next start keeps
// them unless told otherwise.
type Settings struct {
	Format int `json:"format"`
	// Listen is the gateway's address. The store takes the next three ports, on
	// loopback.
	Listen netip.AddrPort `json:"listen"`
	// PublicURL is where hosts reach the gateway, if that is not at Listen.
	PublicURL string `json:"url,omitempty"`
	// TLSCert and TLSKey are the files of the user's own certificate.
	TLSCert string `json:"tlsCert,omitempty"`
	TLSKey  string `json:"tlsKey,omitempty"`
	// CertIsNew is true if the last start did not have those files.
	CertIsNew bool `json:"-"`
	// ReleaseMirror stands in for the official download site.
	ReleaseMirror string `json:"releaseMirror,omitempty"`
	// SSHAgent is the socket of an SSH agent that pools may use.
	SSHAgent string `json:"sshAgent,omitempty"`
	// CloudIdentity says which namespaces may use the server's own identity in a cloud.
	CloudIdentity string `json:"cloudIdentity,omitempty"`
	// LocalMachines allows local machines, and NAT lets them reach outside.
	LocalMachines bool `json:"localMachines"`
	NAT           bool `json:"nat"`
	// DisabledDialects are the names of those that are switched off, with commas between.
	DisabledDialects string `json:"disabledDialects,omitempty"`
	// RegisterClusterAPI gives every Cluster API Cluster a VerrazzanoManagedCluster.
	RegisterClusterAPI bool `json:"registerClusterAPI,omitempty"`
	// StoreKubeconfig, a file or InCluster, makes the server one replica on an existing
	// cluster. That calls the webhooks at WebhookURL, and all replicas have SharedDir.
	StoreKubeconfig string `json:"storeKubeconfig,omitempty"`
	WebhookURL      string `json:"webhookURL,omitempty"`
	SharedDir       string `json:"sharedDir,omitempty"`
	// Backup is that of the server itself.
	Backup Backup `json:"backup,omitzero"`
	// Providers come from the config file alone.
	Providers []Provider `json:"providers,omitempty"`
	// Config is the file that the settings came from, and Overrides are the
	// flags, by name, that won over it.
	Config    string            `json:"config,omitempty"`
	Overrides map[string]string `json:"overrides,omitempty"`
	// CA is the gateway's authority, once it has one.
	CA []byte `json:"ca,omitempty"`
}

// DefaultSettings are those of a new state folder.
func DefaultSettings() Settings {
	return Settings{Format: settingsFormat, Listen: netip.MustParseAddrPort("127.0.0.1:7443"), LocalMachines: true, NAT: true}
}

// InCluster is the StoreKubeconfig that stands for a pod's own service account.
const InCluster = "in-cluster"

// IsReplica reports whether the store is an existing cluster.
func (s Settings) IsReplica() bool { return s.StoreKubeconfig != "" }

// Shared returns the folder that has a server's Blobs and its AuditLog.
func (s Settings) Shared(own Dir) Dir { return cmp.Or(Dir(s.SharedDir), own) }

// PrivateAddress is a loopback address at which the gateway always shows its
// own certificate, whatever names the user's covers.
const PrivateAddress = "127.74.43.1"

// Loopback is where the store's webhook and the command line reach the gateway.
func (s Settings) Loopback() netip.AddrPort {
	switch address := s.Listen.Addr(); {
	case s.TLSCert != "":
		return netip.AddrPortFrom(netip.MustParseAddr(PrivateAddress), s.Listen.Port())
	case address.IsLoopback():
		return s.Listen
	}
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), s.Listen.Port())
}

// URL is where the gateway is reached from its own host.
func (s Settings) URL() string { return "https://" + s.Loopback().String() }

// PublicHost is the name or IP address in PublicURL, if that is set.
func (s Settings) PublicHost() string {
	parsed, err := url.Parse(s.PublicURL)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// HostsURL is where hosts other than local machines reach the gateway. Its
// error says why they cannot.
func (s Settings) HostsURL() (string, error) {
	switch address := s.Listen.Addr(); {
	case s.PublicURL != "":
		return s.PublicURL, nil
	case address.IsLoopback():
		return "", errors.New("the server listens only on loopback, where no other host can reach it: start it with --listen ADDRESS:7443")
	case address.IsUnspecified():
		return "", errors.New("the server does not know by which address other hosts reach it: start it with --url https://HOST:PORT")
	}
	return "https://" + s.Listen.String(), nil
}

// Settings returns the saved settings, or the defaults.
func (d Dir) Settings() (Settings, error) {
	settings := DefaultSettings()
	if err := statefile.Load(d.settings(), settingsFormat, &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, d.explain(err)
	}
	return settings, nil
}

// DecodeSettings reads settings as they are saved.
func DecodeSettings(text []byte) (Settings, error) {
	settings := DefaultSettings()
	err := statefile.Decode(text, settingsFormat, &settings)
	return settings, err
}

// SaveSettings stores them for the next start, and for the command line.
func (d Dir) SaveSettings(s Settings) error { return statefile.Save(d.settings(), s) }
