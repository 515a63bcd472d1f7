//go:build linux

package supervise

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// maxLog is the size at which a log is rotated. One older file is kept.
const maxLog = 20 << 20

// rotate copies and truncates, since the writer keeps its descriptor.
func rotate(path string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || info.Size() < maxLog {
		return err
	}
	from, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path+".1", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	// On a full disk the copy fails, and truncating matters all the more.
	return errors.Join(err, to.Close(), from.Truncate(0))
}

// cause says why the process exited, from what this run logged.
func (c *child) cause() string {
	const window = 256 << 10
	file, err := os.Open(c.log)
	if err != nil {
		return c.ending
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	start := c.logStart
	if start > size { // rotated since
		start = 0
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, max(start, size-window), window))
	if line := fatalLine(string(text)); line != "" && !strings.HasPrefix(c.ending, "signal: killed") {
		return line
	}
	return c.ending
}

var (
	// How Kubernetes, etcd, containerd and Go itself announce their last words.
	fatal = regexp.MustCompile(`^(Error: |error: |F\d{4} |panic: |fatal error: |flag provided but not defined|invalid (boolean )?value )` +
		`|"command failed"|"level":"(fatal|panic)"|level=fatal`)
	// What varies from one run to the next, or says nothing.
	noise = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |"ts":"[^"]*",|"caller":"[^"]*",|,"stacktrace":".*"|^time="[^"]*" `)
)

// fatalLine picks the line of a log that says why its writer gave up: the last
// that looks fatal, or else the last of all.
func fatalLine(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	line := lines[len(lines)-1]
	for _, candidate := range slices.Backward(lines) {
		if fatal.MatchString(candidate) {
			line = candidate
			break
		}
	}
	line = strings.TrimSpace(noise.ReplaceAllString(line, ""))
	return strings.ToValidUTF8(line[:min(len(line), 600)], "")
}
