package ssh

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn takes the agent's place, and notes how it was called. Its padding is
// more than a session's window.
var standIn = `#!/bin/sh
printf '%s\n' "$(id -u) $* $(cat)" >>/run/site/calls
test -e /run/site/act && . /run/site/act
exit 0
` + strings.Repeat("# padding\n", 300_000)

// site is the test's own view of this machine, with its own accounts and /var/lib.
type site struct {
	*testing.T
	Dialer
	key crypto.Signer
}

const siteDir = "/run/site"

func newSite(t *testing.T) *site {
	testenv.NeedRoot(t)
	s := &site{T: t, key: newKey()}
	s.Program = func(string) (string, error) { return siteDir + "/agent", nil }
	check(t, os.MkdirAll(siteDir, 0o755))
	check(t, os.MkdirAll("/run/sshd", 0o755))
	s.mount("tmpfs", siteDir, 0, "mode=755")
	s.mount("tmpfs", "/var/lib", 0, "mode=755")
	s.write("agent", standIn)
	s.write("authorized_keys", publicLine(s.key))
	for name, text := range map[string]string{
		"passwd": "root:x:0:0::/run/site:/bin/sh\nsshd:x:100:65534::/run/sshd:/bin/false\n" +
			"ops:x:1001:65534::/run/site:/bin/sh\nguest:x:1002:65534::/run/site:/bin/sh\n",
		"shadow":  "root:*:::::::\nops:*:::::::\nguest:*:::::::\n",
		"sudoers": "Defaults !fqdn\nops ALL=(ALL) NOPASSWD: ALL\nguest ALL=(ALL) ALL\n",
	} {
		s.mount(s.write(name, text), "/etc/"+name, syscall.MS_BIND, "")
	}
	return s
}

func (s *site) mount(source, target string, flags uintptr, options string) {
	check(s.T, syscall.Mount(source, target, "tmpfs", flags, options))
	s.Cleanup(func() { check(s.T, syscall.Unmount(target, syscall.MNT_DETACH)) })
}

func (s *site) write(name, text string) string {
	path := filepath.Join(siteDir, name)
	check(s.T, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(siteDir, name)) // what is missing is empty
	return string(text)
}

func newKey() crypto.Signer { return ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:32]) }

func public(key crypto.Signer) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

func publicLine(key crypto.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public(key))))
}

func fingerprint(key crypto.Signer) string { return ssh.FingerprintSHA256(public(key)) }

func privateText(key crypto.Signer) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
}

func secret(user string, pairs ...string) Login {
	login := Login{User: user, Secret: "prod-ssh", Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		login.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return login
}

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// sshd is a running OpenSSH server.
type sshd struct {
	Server
	edKey, ecKey crypto.Signer
	log          string
}

// sshd starts a server, with the given lines in its configuration.
func (s *site) sshd(config ...string) *sshd {
	name := rand.Text()
	d := &sshd{
		Server: Server{Address: freeAddress(), Login: secret("root", v1.SSHPrivateKey, privateText(s.key)), Memory: &memory{}},
		edKey:  newKey(), ecKey: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), log: name + ".log",
	}
	for i, key := range []crypto.Signer{d.edKey, d.ecKey} {
		path := s.write(fmt.Sprint(name, i), privateText(key))
		check(s.T, os.Chmod(path, 0o600))
		config = append(config, "HostKey "+path)
	}
	config = append(config, "ListenAddress "+d.Address, "AuthorizedKeysFile "+siteDir+"/authorized_keys", "StrictModes no", "PidFile none")
	cmd := exec.Command("/usr/sbin/sshd", "-D", "-f", s.write(name, strings.Join(config, "\n")+"\n"), "-E", filepath.Join(siteDir, d.log))
	check(s.T, cmd.Start())
	s.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	testenv.Eventually(s.T, time.Minute, "sshd", func() error {
		if log := s.read(d.log); !strings.Contains(log, "Server listening") {
			return fmt.Errorf("its log is %q", log)
		}
		return nil
	})
	return d
}

var bootstrap = protocol.Bootstrap{
	Server:    "https://server.test:7443",
	Enrolment: protocol.Enrolment{Namespace: "team", Machine: `it's $(reboot) \n %s`, Token: "machine-a.MARKED"},
}

func (s *site) dial(route Route) error {
	host, err := s.Dial(s.Context(), route)
	if err == nil {
		host.Close()
	}
	return err
}

func (s *site) install(route Route) error {
	host, err := s.Dial(s.Context(), route)
	if err != nil {
		return err
	}
	defer host.Close()
	return host.Install(s.Context(), bootstrap)
}

// wantError also checks what holds for every error.
func (s *site) wantError(err error, kind Kind, parts ...string) {
	s.Helper()
	if err == nil {
		s.Fatalf("no error; want %q", parts)
	}
	text := err.Error()
	if KindOf(err) != kind || len(text) > 2*maxQuote || strings.ContainsAny(text, "\n\x1b") || strings.Contains(text, "MARKED") {
		s.Errorf("kind %d, %q; want kind %d, and short, plain text with no secret", KindOf(err), text, kind)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q lacks %q", text, part)
		}
	}
}

type memory struct {
	mu     sync.Mutex
	key    string
	broken error
}

func (m *memory) Recall(context.Context) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.key, nil
}

func (m *memory) Record(_ context.Context, _, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.broken == nil {
		m.key = key
	}
	return m.broken
}
