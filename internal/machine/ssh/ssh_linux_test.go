package ssh

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

var owner = protocol.Owner{Namespace: "team", Machine: bootstrap.Machine, CA: "sha256:ca", Key: "sha256:key"}

func noUploadIsLeft() error {
	if left := must(filepath.Glob(uploadPrefix + "*")); len(left) > 0 {
		return fmt.Errorf("%q is left", left)
	}
	return nil
}

func TestInstallAndUninstallRunAsRoot(t *testing.T) {
	s := newSite(t)
	d := s.sshd()
	for _, d.Login.User = range []string{"root", "ops"} {
		s.write("calls", "")
		host, err := s.Dial(t.Context(), Route{Host: d.Server})
		check(t, err)
		check(t, host.Install(t.Context(), bootstrap))
		check(t, host.Uninstall(t.Context(), owner))
		host.Close()
		want := fmt.Sprintf("0 install %s\n0 uninstall - %s\n", protocol.JSON(bootstrap), protocol.JSON(owner))
		if got := s.read("calls"); got != want || host.Installed {
			t.Errorf("as %s: installed %v, and the calls were\n%swant\n%s", d.Login.User, host.Installed, got, want)
		}
		check(t, noUploadIsLeft())
	}
}

func TestScriptsSuitEveryLoginShell(t *testing.T) {
	if all := inspectScript + readScript + uploadScript + installScript + uninstallScript; strings.ContainsAny(all, "'\\!\n") {
		t.Errorf("csh or fish would change %s", all)
	}
}

func TestAFullDiskStopsOnlyAnUpload(t *testing.T) {
	s := newSite(t)
	route := Route{Host: s.sshd().Server}
	check(t, os.Mkdir(protocol.AgentDir, 0o700))
	check(t, os.WriteFile(protocol.AgentProgram, []byte(standIn+"# older"), 0o700))
	check(t, os.WriteFile(filepath.Join(protocol.AgentDir, identity.KeyFile), nil, 0o600))
	check(t, syscall.Mount("", "/var/lib", "", syscall.MS_REMOUNT, "size=3200k"))
	s.wantError(s.install(route), NotUploaded, "host "+route.Host.Address, "full disk", "/var/lib")
	check(t, noUploadIsLeft())

	check(t, os.WriteFile(protocol.AgentProgram, []byte(standIn), 0o700))
	host, err := s.Dial(t.Context(), route)
	check(t, err)
	defer host.Close()
	if check(t, host.Uninstall(t.Context(), owner)); !host.Installed || s.read("calls") != fmt.Sprintf("0 uninstall - %s\n", protocol.JSON(owner)) {
		t.Errorf("installed %v, calls %q", host.Installed, s.read("calls"))
	}
}

func TestTheAgentsFailuresAreToldApart(t *testing.T) {
	s := newSite(t)
	host, err := s.Dial(t.Context(), Route{Host: s.sshd().Server})
	check(t, err)
	defer host.Close()
	act := func(script string) error {
		s.write("act", script)
		return host.Install(t.Context(), bootstrap)
	}
	s.wantError(act(`echo noise >&2; echo "Error: read tcp 10.0.0.1:$$->10.0.0.2:7443: reset in $0" >&2; exit 3`), NoServer,
		"is up, but cannot reach the server at https://server.test:7443 (read tcp 10.0.0.2:7443: reset in "+uploadPrefix+"/stockman-agent)")
	s.wantError(act(`yes "$(printf '\033[2J')" | head -c 1000000 >&2; exit 1`), Failed, "cannot install")
	s.wantError(act(`cat /run/site/calls >&2; exit 1`), Failed, "TOKEN")
	s.wantError(act(`echo "Error: it is team/b" >&2; exit 4`), Foreign, "it is team/b")
	check(t, host.Uninstall(t.Context(), owner))
	check(t, syscall.Mount("", "/var/lib", "", syscall.MS_REMOUNT|syscall.MS_NOEXEC, ""))
	s.wantError(act(""), NotUploaded, "noexec")
	check(t, noUploadIsLeft())
}

func TestAnUnfitHostIsRefusedBeforeAnyChange(t *testing.T) {
	s := newSite(t)
	d := s.sshd("SetEnv PATH=" + siteDir + ":/usr/bin:/bin")
	check(t, os.Chmod(s.write("uname", "#!/bin/sh\necho riscv64"), 0o755))
	s.wantError(s.dial(Route{Host: d.Server}), Failed, "host "+d.Address, "riscv64", "amd64 and arm64")
	d.Login.User = "guest"
	s.wantError(s.dial(Route{Host: d.Server}), Failed, "sudo wants a password", "guest ALL=(ALL) NOPASSWD")

	damaging := s.sshd(`ForceCommand echo welcome; tr p q | sh -c "$SSH_ORIGINAL_COMMAND"`)
	damaging.Login.User = "ops"
	host, err := s.Dial(t.Context(), Route{Host: damaging.Server})
	check(t, err)
	defer host.Close()
	s.wantError(host.Install(t.Context(), bootstrap), NotUploaded, "wrong checksum")
	if calls := s.read("calls"); calls != "" {
		t.Errorf("the agent ran: %s", calls)
	}
}

func TestLogins(t *testing.T) {
	s := newSite(t)
	ca, signed, rsaKey := newKey(), newKey(), must(rsa.GenerateKey(rand.Reader, 2048))
	s.write("authorized_keys", publicLine(s.key)+"\n"+publicLine(rsaKey))
	d := s.sshd("TrustedUserCAKeys " + s.write("ca", publicLine(ca)))
	certificate := func(until uint64) string {
		cert := &ssh.Certificate{Key: public(signed), CertType: ssh.UserCert, ValidPrincipals: []string{"root"}, ValidBefore: until}
		check(t, cert.SignCert(rand.Reader, must(ssh.NewSignerFromSigner(ca))))
		return string(ssh.MarshalAuthorizedKey(cert))
	}
	keys, socket := agent.NewKeyring(), must(net.Listen("unix", siteDir+"/agent.sock"))
	defer socket.Close()
	check(t, keys.Add(agent.AddedKey{PrivateKey: s.key}))
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn) }()
		}
	}()
	const key, passphrase, cert = v1.SSHPrivateKey, v1.SSHPassphrase, v1.SSHCertificate
	locked := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(s.key, "", []byte("MARKED words ")))))
	edited := func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }
	dial := func(login Login) error {
		d.Login = login
		return s.dial(Route{Host: d.Server})
	}

	check(t, dial(secret("root", key, edited(privateText(rsaKey)))))
	check(t, dial(secret("root", key, edited(locked), passphrase, "MARKED words \r\n")))
	check(t, dial(secret("root", key, privateText(signed), cert, edited(certificate(ssh.CertTimeInfinity)))))
	check(t, dial(Login{User: "root", Agent: socket.Addr().String()}))

	s.wantError(dial(secret("root", key, privateText(signed))), Refused, "host "+d.Address, "user root", "Secret prod-ssh", fingerprint(signed), "authorized_keys")
	s.wantError(dial(secret("root", key, privateText(signed), cert, certificate(1))), Refused, "has expired")
	s.wantError(dial(secret("root", key, privateText(s.key), cert, certificate(1))), Failed, "for another key")
	s.wantError(dial(secret("root", key, privateText(s.key), cert, publicLine(s.key))), Failed, "not an OpenSSH certificate")
	s.wantError(dial(secret("root", key, locked)), Failed, "needs a passphrase")
	s.wantError(dial(secret("root", key, locked, passphrase, "MARKED")), Failed, "does not open its key")
	s.wantError(dial(secret("root", key, "-----BEGIN MARKED-----\n-----END MARKED-----")), Failed, "no private key in Secret prod-ssh")
	s.wantError(dial(Login{User: "root", Agent: siteDir + "/none"}), Failed, "SSH agent", "does not answer")
	t.Setenv("SSH_AUTH_SOCK", socket.Addr().String())
	s.wantError(dial(Login{User: "root"}), Failed, "there is no key")
}

func TestHostKeysArePinned(t *testing.T) {
	s := newSite(t)
	d, other := s.sshd(), newKey()
	dial := func(given string, m *memory) error {
		d.HostKey, d.Memory = given, m
		return s.dial(Route{Host: d.Server})
	}
	s.wantError(dial("", &memory{broken: errors.New("the store is down")}), Failed, "cannot be recorded")
	s.wantError(dial("", &memory{key: publicLine(other)}), Failed, "host "+d.Address, fingerprint(d.edKey), fingerprint(other), "set its hostKey")
	s.wantError(dial(fingerprint(other), &memory{key: publicLine(d.edKey)}), Failed, fingerprint(d.edKey), fingerprint(other))
	s.wantError(dial(publicLine(other), &memory{}), Failed, fingerprint(d.edKey), fingerprint(other))
	if log := s.read(d.log); strings.Contains(log, "root") {
		t.Fatalf("a host with an unproved key was told the user:\n%s", log)
	}

	for _, test := range []struct{ given, recorded, want string }{
		{"", "", publicLine(d.edKey)},
		{"", publicLine(d.ecKey), publicLine(d.ecKey)},
		{"host.test " + publicLine(d.ecKey) + " a comment\n", "", publicLine(d.ecKey)},
		{fingerprint(d.ecKey), publicLine(other), publicLine(d.ecKey)},
	} {
		m := &memory{key: test.recorded}
		if err := dial(test.given, m); err != nil || m.key != test.want {
			t.Errorf("%+v: recorded %q, %v", test, m.key, err)
		}
	}
}

func TestHostsShareABastion(t *testing.T) {
	s := newSite(t)
	jump, host := s.sshd("MaxStartups 1"), s.sshd()
	jump.Login.User = "guest"
	route := Route{Host: host.Server, Bastion: &jump.Server}
	first, err := s.Dial(t.Context(), route)
	check(t, err)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if err := s.install(route); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	first.Close()
	if log := s.read(jump.log); strings.Count(log, "Accepted") != 1 || len(s.bastions) > 0 || must(jump.Memory.Recall(t.Context())) != publicLine(jump.edKey) {
		t.Errorf("want one sign-in, ended, with the key recorded; the log is\n%s", log)
	}
}

func TestAFaultNamesTheHostOrTheBastion(t *testing.T) {
	s := newSite(t)
	host := s.sshd()
	dead := host.Server
	dead.Address = freeAddress()
	jump := s.sshd("PermitOpen " + dead.Address)
	s.wantError(s.dial(Route{Host: dead}), Unreachable, "host "+dead.Address+" is down or out of reach (connection refused)")
	s.wantError(s.dial(Route{Host: host.Server, Bastion: &dead}), Unreachable, "bastion "+dead.Address+" is down")
	s.wantError(s.dial(Route{Host: dead, Bastion: &jump.Server}), Unreachable, "host "+dead.Address+" is down", "Connection refused")
	s.wantError(s.dial(Route{Host: host.Server, Bastion: &jump.Server}), Failed, "bastion "+jump.Address+" does not forward")

	changed := jump.Server
	changed.HostKey = publicLine(host.edKey)
	s.wantError(s.dial(Route{Host: host.Server, Bastion: &changed}), Failed, "bastion "+jump.Address+" shows the host key")

	jump.Login = secret("ops", v1.SSHPrivateKey, privateText(newKey()))
	for range 3 {
		s.wantError(s.dial(Route{Host: host.Server, Bastion: &jump.Server}), Refused, "bastion "+jump.Address+" does not let user ops in")
	}
	testenv.Eventually(t, time.Minute, "one failed sign-in for three hosts", func() error {
		if log := s.read(jump.log); strings.Count(log, "user ops") != 1 {
			return errors.New(log)
		}
		return nil
	})
}

func TestAHungHostEndsWithItsContext(t *testing.T) {
	s := newSite(t)
	jump, silent := s.sshd(), must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	hung := jump.Server
	hung.Address = silent.Addr().String()
	for _, route := range []Route{{Host: hung}, {Host: hung, Bastion: &jump.Server}, {Host: jump.Server, Bastion: &hung}} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			conn := must(silent.Accept())
			defer conn.Close()
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			<-t.Context().Done()
		}()
		_, err := s.Dial(ctx, route)
		s.wantError(err, Unreachable, hung.Address+" is down")
	}

	host, err := s.Dial(t.Context(), Route{Host: jump.Server})
	check(t, err)
	defer host.Close()
	s.write("act", "while echo; do sleep 0.05; done")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for tick := time.Tick(10 * time.Millisecond); s.read("calls") == "" && t.Context().Err() == nil; {
			<-tick
		}
	}()
	s.wantError(host.Install(ctx, bootstrap), Failed, "did not finish")
	testenv.Eventually(t, time.Minute, "the upload to go", noUploadIsLeft)
}
