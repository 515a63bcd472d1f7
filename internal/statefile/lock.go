package statefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLocked means that another process holds the folder.
var ErrLocked = errors.New("in use by another process")

// LockFile is the name of the lock in its folder.
const LockFile = "lock"

// Lock makes a folder if need be, and holds it until the returned file is
// closed or the process ends. Children do not inherit the lock.
func Lock(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, LockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, ErrLocked
		}
		return nil, err
	}
	return file, nil
}

// Holder returns the ID of the process that holds a folder, or 0. The kernel
// keeps it, so it is never stale. The holder itself must not ask: closing the
// file would drop its lock.
func Holder(dir string) (int, error) {
	file, err := os.Open(filepath.Join(dir, LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil || lock.Type == syscall.F_UNLCK {
		return 0, err
	}
	if lock.Pid <= 0 {
		return 0, ErrLocked // the holder is in another process namespace
	}
	return int(lock.Pid), nil
}
