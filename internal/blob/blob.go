// Package blob keeps files by their digest.
package blob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"stockman.dev/stockman/internal/statefile"

	_ "crypto/sha256" // go-digest looks it up
)

// Dir is a folder of blobs. A blob in it is whole, and never changes.
type Dir string

// Path returns where a blob is, or an error that wraps fs.ErrNotExist.
func (d Dir) Path(id string) (string, error) {
	parsed, err := digest.Parse(id)
	if err != nil {
		return "", fmt.Errorf("digest %q: %w", id, err)
	}
	path := filepath.Join(string(d), parsed.Encoded())
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return path, nil
}

// MismatchError refuses content that has another digest than it should.
type MismatchError struct{ Got, Want string }

func (e MismatchError) Error() string {
	return fmt.Sprintf("the content has digest %s, not %s", e.Got, e.Want)
}

// Put stores what r holds, if that has the digest id.
func (d Dir) Put(id string, r io.Reader) (err error) {
	want, err := digest.Parse(id)
	if err != nil {
		return fmt.Errorf("digest %q: %w", id, err)
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(string(d), partial)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	got, err := digest.FromReader(io.TeeReader(r, file))
	if err != nil {
		return err
	}
	if got != want {
		return MismatchError{Got: got.String(), Want: id}
	}
	if err := errors.Join(file.Chmod(0o555), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), filepath.Join(string(d), want.Encoded())); err != nil {
		return err
	}
	return statefile.SyncDir(string(d))
}

// Add stores a copy of a file unless it is already held, and returns its digest.
func (d Dir) Add(path string) (string, error) {
	id, err := FileDigest(path)
	if err != nil {
		return "", err
	}
	if _, err := d.Path(id); !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return id, d.Put(id, file)
}

const partial = "partial-*"

// Sweep deletes what a crash left of unfinished Puts. Call it before any Put.
func (d Dir) Sweep() error {
	names, err := fs.Glob(os.DirFS(string(d)), partial)
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(string(d), name)))
	}
	return err
}

// FileDigest reads a file to find its digest.
func FileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	id, err := digest.FromReader(file)
	return id.String(), err
}
