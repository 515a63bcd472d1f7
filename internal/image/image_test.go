package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"stockman.dev/stockman/internal/testenv"
)

// A dynamically linked program, as a build with cgo is, must run from its image alone.
func TestTheImageIsValidAndRuns(t *testing.T) {
	testenv.NeedRoot(t)
	var archive bytes.Buffer
	testenv.Must(t, Write(&archive, Image{"localhost/echo:1", "/bin/echo"}))
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }, nil)
	testenv.Must(t, err)
	testenv.Must(t, validate.Image(image))

	root := t.TempDir()
	for files := tar.NewReader(mutate.Extract(image)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		testenv.Must(t, err)
		content, err := io.ReadAll(files)
		path := filepath.Join(root, header.Name)
		testenv.Must(t, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, header.FileInfo().Mode())))
	}
	config, err := image.ConfigFile()
	testenv.Must(t, err)
	cmd := exec.Command(config.Config.Entrypoint[0], "hello")
	cmd.Env, cmd.Dir, cmd.SysProcAttr = config.Config.Env, "/", &syscall.SysProcAttr{Chroot: root}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "hello\n" {
		t.Errorf("it said %q: %v", out, err)
	}
}
