// Package statefile reads and writes the files that a server or an agent keeps.
// Each is private to its owner and replaced in one step; a JSON one states its
// format.
package statefile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// Write makes path hold content. It leaves an equal, private file untouched.
func Write(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 == 0 {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes a rename into a folder survive a power cut.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Save writes v, which has a "format" field, as JSON.
func Save(path string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return Write(path, text)
}

// Load reads what Save wrote. A missing file's error wraps fs.ErrNotExist.
func Load(path string, format int, v any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := Decode(text, format, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Decode reads JSON into v, unless it states another format than the given one.
func Decode(text []byte, format int, v any) error {
	var head struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil:
		return fmt.Errorf("damaged: %w", err)
	case head.Format > format:
		return fmt.Errorf("written by a newer Stockman (format %d; this one reads %d): run that version", head.Format, format)
	case head.Format != format:
		return fmt.Errorf("damaged: it states format %d, not %d", head.Format, format)
	}
	if err := json.Unmarshal(text, v); err != nil {
		return fmt.Errorf("damaged: %w", err)
	}
	return nil
}
