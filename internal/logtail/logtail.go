// Package logtail sends the end of a log file over HTTP, and what is added to it.
package logtail

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"time"
)

// Serve sends the last ?lines= of the file (all, if that is negative or
// absent), and goes on until the caller leaves if ?follow=true, through
// rotations.
func Serve(w http.ResponseWriter, r *http.Request, path string) {
	lines, err := strconv.Atoi(r.URL.Query().Get("lines"))
	if err != nil {
		lines = -1
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		http.Error(w, "it has not started yet, so it has no log", http.StatusNotFound)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = Copy(r.Context(), Flushing(w), file, lines, r.URL.Query().Get("follow") == "true") // the caller has left
}

// Copy is Serve for any writer. It closes the file.
func Copy(ctx context.Context, out io.Writer, file *os.File, lines int, follow bool) error {
	defer func() { _ = file.Close() }()
	path := file.Name()
	for at := Start(file, lines); ; {
		// Asked first, so that all that was written before the rename is sent.
		renamed := replaced(file, path)
		size, _ := file.Seek(0, io.SeekEnd)
		if size < at { // truncated
			at = 0
		}
		sent, err := io.Copy(out, io.NewSectionReader(file, at, size-at))
		if _, flushErr := out.Write(nil); err != nil || flushErr != nil || !follow {
			return errors.Join(err, flushErr)
		}
		if at += sent; renamed {
			if next, err := os.Open(path); err == nil {
				_ = file.Close()
				file, at = next, 0
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// replaced reports whether path now names another file.
func replaced(file *os.File, path string) bool {
	held, heldErr := file.Stat()
	named, err := os.Stat(path)
	return heldErr == nil && err == nil && !os.SameFile(held, named)
}

// Start returns the offset of the file's last lines, or of them all if lines is negative.
func Start(file *os.File, lines int) int64 {
	size, _ := file.Seek(0, io.SeekEnd)
	if lines == 0 {
		return size
	}
	block := make([]byte, 32<<10)
	// The last byte is left out: a newline there opens no line.
	for end := size - 1; end > 0 && lines > 0; {
		begin := max(0, end-int64(len(block)))
		n, _ := file.ReadAt(block[:end-begin], begin)
		for at := n; lines > 0; {
			if at = bytes.LastIndexByte(block[:at], '\n'); at < 0 {
				break
			}
			if lines--; lines == 0 {
				return begin + int64(at) + 1
			}
		}
		end = begin
	}
	return 0
}

// Flushing sends each write at once.
func Flushing(w http.ResponseWriter) io.Writer { return flusher{w} }

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
