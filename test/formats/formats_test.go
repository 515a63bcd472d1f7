//go:build linux

// Package formats gives the readers of stored formats a version that they do not know. Those
// that need a running controller, or a file of their own making, are tested in their packages.
package formats

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/datadir"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hostfiles"
	"stockman.dev/stockman/internal/install"
	"stockman.dev/stockman/internal/loopback"
	"stockman.dev/stockman/internal/node"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/record"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/signin"
	"stockman.dev/stockman/internal/statefile"
)

var newer = []byte(`{"format":2}`)

func wantRefused(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "written by a newer Stockman") || !strings.Contains(err.Error(), what) {
		t.Errorf("a newer %s: %v", what, err)
	}
}

func last[T any](_ T, err error) error { return err }

func TestANewerFileIsRefusedAndKept(t *testing.T) {
	start := func(dir string) error { return last(node.Start(t.Context(), dir, "", slog.New(slog.DiscardHandler))) }
	for name, read := range map[string]func(dir string) error{
		"stockman.json":    func(dir string) error { return home.Dir(dir).Claim() },
		"server.json":      func(dir string) error { return last(home.Dir(dir).Settings()) },
		"bootstrap.json":   func(dir string) error { return last(identity.Bootstrap(dir)) },
		"config.json":      start,
		"history.json":     start,
		"directories.json": func(dir string) error { return last(datadir.Load(dir)) },
		"files.json":       func(dir string) error { return hostfiles.Keep(dir, nil) },
		"addresses.json":   func(dir string) error { return loopback.Hold(dir, nil) },
		"environment.json": install.LoadEnvironment,
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := statefile.Write(path, newer); err != nil {
			t.Fatal(err)
		}
		wantRefused(t, name, read(filepath.Dir(path)))
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, newer) {
			t.Errorf("%s is now %q: %v", name, now, err)
		}
	}
}

func TestANewerSecretIsRefusedAndKept(t *testing.T) {
	ctx := t.Context()
	for _, c := range []struct {
		name, key string
		read      func(client.Client) error
	}{
		{"record.ns.c", "record", func(c client.Client) error {
			return last(record.Of(client.ObjectKey{Namespace: "ns", Name: "c"}).Load(ctx, c))
		}},
		{"gateway-ca-succession", "succession", func(c client.Client) error { return last(gateway.LoadSuccession(ctx, c, pki.Pair{})) }},
		{"access-token-key", "v2", func(c client.Client) error { return last(signin.OpenTokens(ctx, c)) }},
		{"server-life", "life", func(c client.Client) error { return last(serverbackup.LoadLife(ctx, c)) }},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: c.name}, Data: map[string][]byte{c.key: newer}}
		store := fake.NewClientBuilder().WithObjects(secret).Build()
		wantRefused(t, c.name, c.read(store))
		if err := store.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil || len(secret.Data) != 1 || !bytes.Equal(secret.Data[c.key], newer) {
			t.Errorf("%s is now %q: %v", c.name, secret.Data, err)
		}
	}
}

func TestANewerPartOfABackupIsRefused(t *testing.T) {
	wantRefused(t, "state", last(state.Decode(newer, "c-1")))
	wantRefused(t, "format 2", last(home.DecodeSettings(newer)))
}

func TestANewerRestoresMarkIsRefused(t *testing.T) {
	mark := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: "restoring"}, Data: map[string]string{"restoring": string(newer)}}
	wantRefused(t, mark.Name, serverbackup.CheckRestored(t.Context(), fake.NewClientBuilder().WithObjects(mark).Build()))
}
