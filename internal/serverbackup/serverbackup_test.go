package serverbackup

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/testenv"
)

// oneSecret is a store whose only object names a blob.
type oneSecret struct {
	client.Client
	digest string
}

func (s oneSecret) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if list := list.(*unstructured.UnstructuredList); list.GetKind() == "SecretList" {
		list.Items = []unstructured.Unstructured{{Object: map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "marked-secret", "labels": map[string]any{"blob": s.digest}},
		}}}
	}
	return nil
}

func TestAPlaceKeepsEachServersOwnBackups(t *testing.T) {
	ctx, place, blobs := t.Context(), folder(t.TempDir()), blob.Dir(t.TempDir())
	key, err := age.GenerateX25519Identity()
	testenv.Must(t, err)
	program := filepath.Join(t.TempDir(), "program")
	testenv.Must(t, os.WriteFile(program, []byte("marked-program"), 0o600))
	digest, err := blobs.Add(program)
	testenv.Must(t, err)
	take := func(server string, kind backup.Kind) string {
		taker := &Taker{Store: oneSecret{digest: digest}, Settings: home.DefaultSettings(), Blobs: blobs, CA: []byte(server), Stored: func(time.Time) {}, Log: slog.New(slog.DiscardHandler)}
		taker.Settings.Backup = home.Backup{To: string(place), Recipients: key.Recipient().String(), Retention: "2"}
		where, err := taker.Take(ctx, kind)
		testenv.Must(t, err)
		_, name := Split(where)
		return name
	}
	kept := []string{take("original", backup.Ordered)}
	b, err := Read(ctx, place, "", []age.Identity{key})
	testenv.Must(t, err)
	restored := blob.Dir(t.TempDir())
	if missing, err := b.FetchBlobs(ctx, restored); err != nil || missing != nil || b.Name != kept[0] || b.Objects[0].GetName() != "marked-secret" {
		t.Errorf("it reads %+v, and lacks %v: %v", b, missing, err)
	}
	_, err = restored.Path(digest)
	testenv.Must(t, err)

	kept = append(kept, take("restored", backup.Scheduled))
	for range 3 {
		take("original", backup.Scheduled)
	}
	kept = append(kept, take("original", backup.Scheduled))
	files, err := place.Files(ctx)
	testenv.Must(t, err)
	if names := backups(files); len(names) != 4 || len(files) != 5 || slices.ContainsFunc(kept, func(name string) bool { return !slices.Contains(names, name) }) {
		t.Errorf("want %v, one more and the blob; got %v", kept, files)
	}
	for _, name := range files {
		file, err := place.GetFile(ctx, name)
		testenv.Must(t, err)
		text, err := io.ReadAll(file)
		testenv.Must(t, err)
		if testenv.Must(t, file.Close()); !bytes.HasPrefix(text, []byte("age-encryption.org/")) || bytes.Contains(text, []byte("marked-")) {
			t.Errorf("%s is not encrypted", name)
		}
	}
	if _, err := Read(ctx, place, "", []age.Identity{key}); err == nil || !strings.Contains(err.Error(), kept[1]) {
		t.Errorf("it chose between two servers: %v", err)
	}

	testenv.Must(t, place.RemoveFile(ctx, b.About.Blobs[digest]))
	if missing, err := b.FetchBlobs(ctx, blob.Dir(t.TempDir())); err != nil || !slices.Equal(missing, []string{digest}) {
		t.Errorf("with its blob gone it lacks %v: %v", missing, err)
	}
}
