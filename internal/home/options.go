package home

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Option is one of the server's settings as text: a flag, and a key of the
// config file.
type Option struct {
	Name, Usage string
	// field points into the Settings: to a netip.AddrPort, a string or a bool.
	field func(*Settings) any
	// clean checks a string that is not empty. A path in it is relative to base.
	clean func(text, base string) (string, error)
}

// Options are all the settings that a user chooses.
var Options = []Option{
	{"listen", "the server's `address`; its store takes the next three ports, on loopback", func(s *Settings) any { return &s.Listen }, nil},
	{"url", "the https `URL` at which other hosts reach the server, if not at --listen", func(s *Settings) any { return &s.PublicURL }, cleanURL},
	{"tls-cert-file", "a PEM `file` with your own certificate for --url, and its chain", func(s *Settings) any { return &s.TLSCert }, cleanPath},
	{"tls-key-file", "a PEM `file` with that certificate's key", func(s *Settings) any { return &s.TLSKey }, cleanPath},
	{"release-mirror", "a `URL` that stands in for Kubernetes' download site", func(s *Settings) any { return &s.ReleaseMirror }, cleanMirror},
	{"ssh-agent", "the `socket` of an SSH agent that pools may sign in with", func(s *Settings) any { return &s.SSHAgent }, cleanPath},
	{"cloud-identity", "the `namespaces` that may use the server's own identity in a cloud, with commas between; NAMESPACE=ROLE allows only that role", func(s *Settings) any { return &s.CloudIdentity }, cleanCloudIdentity},
	{"allow-local-machines", "allow local machines on this host", func(s *Settings) any { return &s.LocalMachines }, nil},
	{"nat", "let local machines reach outside", func(s *Settings) any { return &s.NAT }, nil},
	{"disable-dialects", "the `names` of dialects to switch off, with commas between", func(s *Settings) any { return &s.DisabledDialects }, cleanDialects},
	{"register-cluster-api", "give every Cluster API Cluster a VerrazzanoManagedCluster", func(s *Settings) any { return &s.RegisterClusterAPI }, nil},
	{"store-kubeconfig", "run as one replica, with the store in the cluster of this kubeconfig `file`; " + InCluster + " is a pod's own", func(s *Settings) any { return &s.StoreKubeconfig }, cleanKubeconfig},
	{"webhook-url", "the https `URL` at which that cluster reaches the port after --listen on any replica (default: on the leader)", func(s *Settings) any { return &s.WebhookURL }, cleanURL},
	{"shared-dir", "a `folder` that all replicas have, for releases, images and the audit log", func(s *Settings) any { return &s.SharedDir }, cleanPath},
	{"backup-to", "the `place` for the server's own backups: a folder, or s3://BUCKET[/FOLDER]", func(s *Settings) any { return &s.Backup.To }, BackupPlace},
	{"backup-recipients", "the age public `keys` that those are encrypted to, with commas between", func(s *Settings) any { return &s.Backup.Recipients }, cleanRecipients},
	{"backup-schedule", "when to take them, as a `cron` schedule in UTC (default: hourly)", func(s *Settings) any { return &s.Backup.Schedule }, cleanSchedule},
	{"backup-retention", "the `number` of them to keep (default: " + DefaultBackupRetention + ")", func(s *Settings) any { return &s.Backup.Retention }, cleanRetention},
}

// ConfigFlag names the config file. It is not itself a key of that file.
const ConfigFlag = "config"

// Value is the option's in s: a bool, or else a string.
func (o Option) Value(s Settings) any {
	switch field := o.field(&s).(type) {
	case *bool:
		return *field
	case *string:
		return *field
	default:
		return fmt.Sprint(field)
	}
}

// set's error does not quote the text, since a URL may hold a password.
func (o Option) set(s *Settings, text, base string) (err error) {
	switch field := o.field(s).(type) {
	case *bool:
		if *field, err = strconv.ParseBool(text); err != nil {
			return errors.New("give true or false")
		}
	case *string:
		if *field = ""; text != "" {
			*field, err = o.clean(text, base)
		}
	case *netip.AddrPort:
		if strings.HasPrefix(text, ":") {
			text = "0.0.0.0" + text
		}
		if *field, err = netip.ParseAddrPort(text); err != nil || field.Port() == 0 || field.Port() > 65532 {
			return errors.New("give an IP address and a port from 1 to 65532, such as 127.0.0.1:7443")
		}
	}
	return err
}

func cleanPath(text, base string) (string, error) {
	if !filepath.IsAbs(text) {
		text = filepath.Join(base, text)
	}
	return filepath.Abs(text)
}

func cleanKubeconfig(text, base string) (string, error) {
	if text == InCluster {
		return text, nil
	}
	return cleanPath(text, base)
}

// Dialects are the names of all that there are.
var Dialects = []string{"capi", "rancher", "verrazzano", "crossplane"}

func cleanDialects(text, _ string) (string, error) {
	names := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(Dialects, name) }) {
		return "", errors.New("give some of " + strings.Join(Dialects, ",") + ", with commas between")
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ","), nil
}

var identityUser = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(=.+)?$`)

func cleanCloudIdentity(text, _ string) (string, error) {
	users := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if slices.ContainsFunc(users, func(user string) bool { return !identityUser.MatchString(user) }) {
		return "", errors.New("give NAMESPACE or NAMESPACE=ROLE, with commas between, such as infra,shop=deploy@shop.iam.gserviceaccount.com")
	}
	slices.Sort(users)
	return strings.Join(slices.Compact(users), ","), nil
}

var hostName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

func cleanURL(text, _ string) (string, error) { return ServerURL(text) }

// ServerURL checks a gateway's URL, and returns its one spelling.
func ServerURL(text string) (string, error) {
	bad := errors.New("give https://HOST or https://HOST:PORT, with no path, such as https://stockman.example.com:7443")
	text = strings.ToLower(strings.TrimSuffix(text, "/"))
	parsed, err := url.Parse(text)
	if err != nil || text != "https://"+parsed.Host || strings.HasSuffix(text, ":") {
		return "", bad
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return "", bad
	}
	if ip, err := netip.ParseAddr(parsed.Hostname()); ip.IsUnspecified() || err != nil && !hostName.MatchString(parsed.Hostname()) {
		return "", bad
	}
	return text, nil
}

func cleanMirror(text, _ string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Host == "" || strings.ContainsAny(text, "?#") {
		return "", errors.New("give an https or http URL with no query, such as https://mirror.example.com/kubernetes")
	}
	return strings.TrimRight(text, "/"), nil
}

// With returns the settings of a start with these flags, by name, where s are
// those of the last one. A config file is read afresh, over the defaults, and
// only the flags given since it was last named win over it.
func (s Settings) With(flags map[string]string) (_ Settings, err error) {
	last := s
	if path, named := flags[ConfigFlag]; named || s.Config != "" {
		s = DefaultSettings()
		if s.CA = last.CA; !named {
			path, flags = last.Config, merged(last.Overrides, flags)
		}
		if path != "" {
			if s.Config, err = filepath.Abs(path); err != nil {
				return s, err
			}
			if err := s.readConfig(); err != nil {
				return s, err
			}
		}
	}
	for _, o := range Options {
		text, given := flags[o.Name]
		if !given {
			continue
		}
		if err := o.set(&s, text, ""); err != nil {
			return s, fmt.Errorf("--%s: %w", o.Name, err)
		}
		if value := fmt.Sprint(o.Value(s)); value != withoutLogin(value) {
			return s, fmt.Errorf("--%s: anyone on this host can read a flag, so give a URL with a user or password in the --config file", o.Name)
		}
		if s.Config != "" {
			s.Overrides = merged(s.Overrides, map[string]string{o.Name: fmt.Sprint(o.Value(s))})
		}
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return s, errors.New("--tls-cert-file and --tls-key-file go together: give both, or set both to \"\"")
	}
	if s.IsReplica() == (s.SharedDir == "") || !s.IsReplica() && s.WebhookURL != "" {
		return s, errors.New("--store-kubeconfig and --shared-dir go together, and --webhook-url needs them: give both, or set all three to \"\"")
	}
	s.LocalMachines = s.LocalMachines && !s.IsReplica() // they would stay behind when another replica leads
	s.CertIsNew = s.TLSCert != last.TLSCert || s.TLSKey != last.TLSKey
	return s, s.Backup.check()
}

// withoutLogin takes the user and password out of text, if it is a URL.
func withoutLogin(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.User == nil {
		return text
	}
	parsed.User = nil
	return parsed.String()
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// Args are the flags that lead to s, whatever the last start's settings were.
func (s Settings) Args() []string {
	args := []string{"--" + ConfigFlag + "=" + s.Config}
	for _, o := range Options {
		if _, overridden := s.Overrides[o.Name]; overridden || s.Config == "" {
			args = append(args, o.flag(s))
		}
	}
	return args
}

// Unlike lists, as flags, those of s's values that other does not share.
func (s Settings) Unlike(other Settings) []string {
	var flags []string
	for _, o := range Options {
		if o.Value(s) != o.Value(other) {
			flags = append(flags, o.flag(s))
		}
	}
	if !slices.Equal(s.Providers, other.Providers) {
		flags = append(flags, "other "+providersKey+" providers")
	}
	return flags
}

func (o Option) flag(s Settings) string {
	return "--" + o.Name + "=" + withoutLogin(fmt.Sprint(o.Value(s)))
}
