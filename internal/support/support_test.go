//go:build linux

package support

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/bundle"
)

// folder makes the state of a server that has run, and gives its settings.
func folder(t *testing.T, settings home.Settings, files map[string]string) home.Dir {
	dir := home.Dir(t.TempDir())
	testenv.Must(t, dir.Claim())
	testenv.Must(t, dir.SaveSettings(settings))
	for name, text := range files {
		path := filepath.Join(string(dir), name)
		testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func gather(t *testing.T, dir home.Dir, options Options) bundle.Files {
	var packed strings.Builder
	index, err := Write(t.Context(), &packed, dir, options)
	testenv.Must(t, err)
	files := bundle.Read(t, packed.String())
	if len(files) != len(index.Files)+1 {
		t.Errorf("the index lists %v, of %d files", index.Files, len(files))
	}
	return files
}

func TestAServerThatNeverStartedLeavesItsLogs(t *testing.T) {
	settings := home.DefaultSettings()
	settings.ReleaseMirror = "https://ops:planted@mirror.example.com"
	dir := folder(t, settings, map[string]string{
		"server.log": "too old\nproxy http://ops:planted@proxy\nError: the disk is full\n", "server.log.1": "earlier\n",
		"store/logs/etcd.log": "no space\n", "store/record.json": "planted", "audit/audit.log": "planted",
	})
	testenv.Must(t, os.Symlink("../record.json", filepath.Join(dir.Store(), "logs", "link.log")))
	files := gather(t, dir, Options{Lines: 2, Timeout: time.Minute})
	files.WantNone(t, "planted", "too old")
	files.Want(t, "server/server.log", "the disk is full")
	files.Want(t, "server/previous.log", "earlier")
	files.Want(t, "server/store/etcd.log", "no space")
	files.Want(t, "server/settings.json", "mirror.example.com")
	files.Want(t, "server/host.txt", "MiB free", "MemTotal")
	files.Want(t, IndexName, `"format": 1`, "Stockman's objects", "no server is running", "link.log is not a plain file", "only what looks like a secret")
}

func TestPartsThatHangAreGivenUpOn(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer silent.Close()
	ca, err := pki.NewCA("gateway", time.Now())
	testenv.Must(t, err)
	settings := home.DefaultSettings()
	settings.Listen, settings.CA = netip.MustParseAddrPort(silent.Addr().String()), ca.Cert
	dir := folder(t, settings, map[string]string{"server.log": "stuck\n", "store/etc/admin.kubeconfig": `
clusters: [{name: a, cluster: {server: "` + settings.URL() + `"}}]
contexts: [{name: a, context: {cluster: a}}]
current-context: a`})
	files := gather(t, dir, Options{Lines: -1, Timeout: 100 * time.Millisecond})
	files.Want(t, "server/server.log", "stuck")
	files.Want(t, IndexName, "Stockman's objects", "what only the server can give", silent.Addr().String())
}

func TestAFolderWithNoServerIsRefused(t *testing.T) {
	if _, err := Write(t.Context(), io.Discard, home.Dir(t.TempDir()), Options{Timeout: time.Minute}); !errors.Is(err, client.ErrNoServer) {
		t.Errorf("got %v", err)
	}
}

func TestABundleThatCannotBeWrittenIsAnError(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer full.Close()
	if _, err := Write(t.Context(), full, folder(t, home.DefaultSettings(), nil), Options{Timeout: time.Minute}); err == nil || !strings.Contains(err.Error(), "no space") {
		t.Errorf("got %v", err)
	}
}

func TestALogThatBreaksOffIsKeptAndSaidToBeCut(t *testing.T) {
	var packed strings.Builder
	a := newArchive(&packed)
	a.stream(machineLog("m", "../../\x1bx"), func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("begun"), iotest.ErrReader(errors.New("reset by https://ops:planted@peer")))), nil
	})
	_, err := a.close()
	testenv.Must(t, err)
	files := bundle.Read(t, packed.String())
	files.Want(t, "machines/m/.._..__x.log", "begun")
	files.Want(t, IndexName, "the end of machines/m/", "reset by")
	files.WantNone(t, "planted")
}
