package home

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func writeConfig(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsWinOverAFileThatIsReadAtEachStart(t *testing.T) {
	dir := t.TempDir()
	path, s := filepath.Join(dir, "server.yaml"), DefaultSettings()
	start := func(flags map[string]string, want ...string) {
		t.Helper()
		var err error
		if s, err = s.With(flags); err != nil {
			t.Fatal(err)
		}
		if got := s.Unlike(DefaultSettings()); !reflect.DeepEqual(got, want) {
			t.Fatalf("after %v the settings are %q, want %q", flags, got, want)
		}
	}
	start(map[string]string{"allow-local-machines": "false"}, "--allow-local-machines=false")
	start(nil, "--allow-local-machines=false")

	writeConfig(t, path, "\ufeff# ours\r\nlisten: :8443\r\nurl: https://Fleet.example/\r\nssh-agent: my agent\r\nnat: false\r\n")
	start(map[string]string{"config": path, "listen": "127.0.0.1:9443"},
		"--listen=127.0.0.1:9443", "--url=https://fleet.example", "--ssh-agent="+filepath.Join(dir, "my agent"), "--nat=false")
	writeConfig(t, path, "listen: :8443\nnat: false\nurl:\n")
	start(nil, "--listen=127.0.0.1:9443", "--nat=false")
	start(map[string]string{"config": path}, "--listen=0.0.0.0:8443", "--nat=false")
	writeConfig(t, path, "")
	start(nil)
	start(map[string]string{"config": "", "nat": "false"}, "--nat=false")
}

func TestABadConfigIsNamedByLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.yaml")
	for text, wants := range map[string][]string{
		"nat: true\nlisen: :1\nnat: false\n":          {":2: lisen: is not a setting; did you mean listen?", ":3: nat: is set on line 1"},
		"\r\nlisten: 7443\r\nnat: perhaps\r\n":        {":2: listen: give an IP address", ":3: nat: give true or false"},
		"config: other.yaml":                          {":1: config: is not a setting; those are listen, url"},
		"url: [https://a]":                            {":1: url: give one value"},
		"release-mirror: https://me:hunter2@mirror?a": {":1: release-mirror: give an https or http URL"},
		"cloud-identity: infra,*":                     {":1: cloud-identity: give NAMESPACE"},
		"- listen":                                    {":1: write one setting on each line"},
		"nat: true\n---\nnat: false":                  {":3: a second document"},
		"nat: true\nurl: a: b":                        {"line 2"},
		"```yaml\nnat: true\n```":                     {"remove the lines of ```"},
		"// ours\n{\n\"nat\": true}":                  {"start them with #"},
		"nat:\u00a0true\nurl: a":                      {"no-break space"},
		"tls-cert-file: a.pem":                        {"go together"},
		"#" + strings.Repeat("x", maxConfig):          {"64 KiB"},
	} {
		_, err := DefaultSettings().With(map[string]string{"config": writeConfig(t, path, text)})
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%.50q: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestAMirrorsPasswordStaysInTheConfigFile(t *testing.T) {
	const mirror = "https://me:hunter2@mirror.example"
	if _, err := DefaultSettings().With(map[string]string{"release-mirror": mirror}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("as a flag: %v", err)
	}
	s, err := DefaultSettings().With(map[string]string{"config": writeConfig(t, filepath.Join(t.TempDir(), "a.yaml"), "release-mirror: "+mirror)})
	if shown := strings.Join(append(s.Args(), s.Unlike(DefaultSettings())...), " "); err != nil || s.ReleaseMirror != mirror || strings.Contains(shown, "hunter2") {
		t.Errorf("got %+v, %v, shown as %s", s, err, shown)
	}
}

func TestACertificateIsNewOnlyOnce(t *testing.T) {
	s, given := DefaultSettings(), map[string]string{"config": writeConfig(t, filepath.Join(t.TempDir(), "a.yaml"), "tls-cert-file: a\ntls-key-file: b")}
	for _, want := range []bool{true, false} {
		var err error
		if s, err = s.With(given); err != nil || s.CertIsNew != want {
			t.Errorf("got %+v, %v; want new: %t", s, err, want)
		}
	}
}

func TestURLIsOnlyAHostAndPort(t *testing.T) {
	for text, good := range map[string]bool{
		"https://a.example": true, "https://192.0.2.1:7443/": true, "https://[2001:db8::1]:443": true,
		"http://a.example": false, "a.example:7443": false, "https://": false, "https://a/b": false, "https://a?b": false, "https://u:p@a": false,
		"https://a:": false, "https://a:0": false, "https://a:70000": false, "https://0.0.0.0": false, "https://a$(b)": false,
	} {
		if _, err := DefaultSettings().With(map[string]string{"url": text}); (err == nil) != good {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// A server that "up" starts has the settings that "up" worked out.
func TestArgsLeadToTheSameSettings(t *testing.T) {
	config := writeConfig(t, filepath.Join(t.TempDir(), "a b.yaml"), "url: https://file.example\nnat: false")
	given := rapid.SliceOfN(rapid.SampledFrom([]string{
		"--config=" + config, "--config=", "--url=https://flag.example", "--url=", "--nat=true", "--listen=:8443", "--ssh-agent=my = agent",
	}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		start := func(last Settings, args []string) Settings {
			flags := map[string]string{}
			for _, arg := range args {
				name, value, _ := strings.Cut(arg[2:], "=")
				flags[name] = value
			}
			s, err := last.With(flags)
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		last := start(DefaultSettings(), given.Draw(t, "last"))
		want := start(last, given.Draw(t, "next"))
		if got := start(last, want.Args()); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gave %+v, want %+v", want.Args(), got, want)
		}
	})
}
