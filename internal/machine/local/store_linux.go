package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/sys/unix"
)

// format is the version of every file that this package stores.
const format = 1

var errNewerFormat = errors.New("written by a newer Stockman")

type stored[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// load reports whether the file exists, and fills record if it does.
func load[T any](path string, record *T) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var file stored[json.RawMessage]
	err = json.Unmarshal(data, &file)
	if file.Format > format {
		return false, fmt.Errorf("%s was %w (format %d, and this one reads %d): upgrade stockman", path, errNewerFormat, file.Format, format)
	}
	if err == nil {
		err = json.Unmarshal(file.Data, record)
	}
	if err != nil {
		return false, fmt.Errorf("%s is damaged (%w): restore it from a backup, or delete it", path, err)
	}
	return true, nil
}

// save replaces the file whole or not at all.
func save[T any](path string, record T) error {
	data, err := json.MarshalIndent(stored[T]{format, record}, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(path, append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

func removeFile(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// lock is a flock on a folder. It binds goroutines as well as processes, and
// lasts until every process that has inherited it lets go or dies.
type lock struct{ folder *os.File }

// lockFolder creates the folder if need be. The holder may delete or rename
// it, and then those who were waiting start over with a new one.
func lockFolder(ctx context.Context, path string, how int) (*lock, error) {
	var held *lock
	err := await(ctx, func() (done bool, err error) {
		held, err = tryLock(path, how)
		return held != nil, err
	})
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return held, nil
}

// tryLock returns neither a lock nor an error if it is worth trying again.
func tryLock(path string, how int) (*lock, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		// The folder may have been made and removed again in the middle of the call.
		if _, gone := os.Lstat(path); errors.Is(err, fs.ErrExist) && errors.Is(gone, fs.ErrNotExist) {
			return nil, nil
		}
		return nil, err
	}
	folder, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	held := &lock{folder}
	err = unix.Flock(int(folder.Fd()), how|unix.LOCK_NB)
	if err == nil && held.inPlace() {
		return held, nil
	}
	held.release()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, err
}

func (l *lock) inPlace() bool {
	locked, err := l.folder.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(l.folder.Name())
	return err == nil && os.SameFile(locked, current)
}

func (l *lock) release() { _ = l.folder.Close() }

// releaseAndTidy also removes the folder of an exclusive lock if it is empty.
func (l *lock) releaseAndTidy() {
	if l.inPlace() {
		_ = unix.Rmdir(l.folder.Name())
	}
	l.release()
}

// await polls until check is done or fails, or ctx ends.
func await(ctx context.Context, check func() (done bool, err error)) error {
	for ctx.Err() == nil {
		if done, err := check(); done || err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return ctx.Err()
}
